//! What the page does when the user acts or the worker answers. After any change [`work`] asks for what is missing,
//! and [`view`] draws what has come.

mod authoring;
mod events;
mod gestures;
mod link;
mod opening;
mod pad;
mod page;
mod player;
mod saving;
mod share;
mod single_file;
mod view;
mod what_if;
mod work;

use page::{Extent, Page, Reveal, with_page};
use wasm_bindgen::JsValue;

use super::state::fragment::Fragment;
use super::state::rules;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::layout;
use crate::web::page::show::{self, classes, status};
use crate::web::page::state::answers::Need;
use crate::web::page::state::lesson::{self, Lesson};
use crate::web::page::state::owners::{Keeper, Store};
use crate::web::page::state::shelf::{Role, name_of};
use crate::web::page::state::{address, controls, embed, request, site, toward};

/// Wires the controls, and starts the job that the link describes.
pub fn start() {
    console_error_panic_hook::set_once();
    // www/support.js sets the first flag and reads the second.
    if dom::element("body").has_attribute("data-unsupported") || dom::set_flag("body", "data-started", true).is_err() {
        return;
    }
    let follow_link = || with_page(|page| page.follow(address::of_location(), false));
    if let Err(fault) = events::connect().and_then(|()| embed::when_seen(follow_link)) {
        with_page(|_| Err(fault));
    }
}

impl Page {
    /// Sets the whole view from a link, once its lesson is there.
    fn follow(&mut self, query: Fragment, is_new_entry: bool) -> Done {
        self.links_followed += 1;
        let name = query.get("lesson").unwrap_or_default().to_owned();
        if name.is_empty() || self.lesson.as_ref().is_some_and(|lesson| lesson.name == name) {
            let lesson = self.lesson.take().filter(|_| !name.is_empty());
            return self.arrive(&query, lesson.map(Ok), is_new_entry);
        }
        let opened = self.shelf.get(name_of(&name)).filter(|entry| entry.is_opened);
        let (opened, number) = (opened.and_then(|entry| entry.files.first().cloned()), self.links_followed);
        self.is_following_link = true;
        wasm_bindgen_futures::spawn_local(async move {
            let lesson = Lesson::load(&name, opened).await;
            with_page(|page| {
                if page.links_followed == number { page.arrive(&query, Some(lesson), is_new_entry) } else { Ok(()) }
            });
        });
        self.drop_job().and_then(|()| status::busy("Loading the lesson…", true))
    }

    fn arrive(&mut self, query: &Fragment, lesson: Option<Result<Lesson, String>>, is_new_entry: bool) -> Done {
        let mut notices: Vec<String> = lesson.clone().and_then(Result::err).into_iter().collect();
        self.lesson = lesson.and_then(Result::ok);
        if let Some(lesson) = &mut self.lesson {
            let step = query.get("step").unwrap_or("1");
            notices.extend((!lesson.turn_to(step)).then(|| address::unusable("step", step)));
            if !lesson.is_built_in() {
                self.shelf.expect(&lesson.name, Role::Lesson)?;
            }
            // A step may ask the student to choose among them.
            for view in lesson.all_views() {
                let mut models = view.paths().filter(|&(path, role, _)| role == Role::Model && site::is_own(path));
                models.try_for_each(|(path, role, _)| self.shelf.expect(path, role))?;
            }
        }
        notices.extend(self.set_controls(query)?);
        status::clear_messages();
        dom::set_children("notices", "p", notices)?;
        show::lesson::show(self.lesson.as_ref())?;
        share::follow_page();
        self.pause();
        layout::let_go()?;
        self.to_reveal = self.lesson.as_ref().map(|_| Reveal::Subject);
        (self.is_following_link, self.is_from_link) = (false, true);
        self.update(is_new_entry)
    }

    /// Sets every control from a link and the lesson's step. Gives a notice for each part that is not valid.
    fn set_controls(&mut self, query: &Fragment) -> Result<Vec<String>, JsValue> {
        let view = query.over(self.lesson.as_ref().map(Lesson::view).unwrap_or_default());
        self.store.put_away();
        let notices = address::apply(&view, &mut self.shelf)?;
        self.store.follow_lists();
        // Every link names its baseline, so only another than the data's own is a choice.
        self.is_baseline_chosen = view.get("baseline").is_some() && !controls::is_default("baseline");
        self.trial = None;
        Ok(notices)
    }

    /// Adds the theme and the hidden parts to a link, unless it was the lesson's step that set them.
    fn with_host_keys(&self, query: Fragment) -> Fragment {
        let own = address::current(&self.shelf, self.lesson.as_ref());
        let kept = Keeper::Host.keys().filter_map(|key| Some((key, own.get(key)?)));
        kept.fold(query, |query, (key, value)| query.with(key, value))
    }

    fn go_to(&mut self, query: Fragment) -> Done {
        self.follow(self.with_host_keys(query), true)
    }

    fn leave_lesson(&mut self) -> Done {
        self.lesson = None;
        show::lesson::show(None).and_then(|()| self.changed())
    }

    /// A lesson's words and settings are about its own data.
    fn leave_lesson_behind(&mut self) -> Done {
        let plain = self.with_host_keys(Fragment::default());
        if self.lesson.take().is_some() {
            self.set_controls(&plain).and_then(|_| show::lesson::show(None))?;
        }
        Ok(())
    }

    /// Turns to other data, which ends a lesson unless its step offers the choice.
    fn turn_to_data(&mut self, name: &str) -> Done {
        if !self.lesson.as_ref().is_some_and(|own| own.offers("dataset") || own.offers("data")) {
            self.leave_lesson_behind()?;
        }
        dom::set_value("dataset", name);
        if !self.is_baseline_chosen {
            controls::reset(&["baseline"]);
        }
        Ok(())
    }

    fn on_change(&mut self, id: &str) -> Done {
        layout::let_go()?;
        controls::reset_followers(id);
        match id {
            "dataset" => {
                self.turn_to_data(&dom::value(id))?;
                return self.change_owners(|store, spare| store.choose(None, spare));
            }
            // A network that is trained for other labels is another model.
            "model" | "label" | "no-header" => {
                return self.change_owners(|store, _| store.choose(Some(dom::value("model")), None));
            }
            _ if toward::PARTS.contains(&id) => toward::join(id),
            "row" | "ids" => controls::name_sample(id, &dom::value(id)),
            "baseline" => self.is_baseline_chosen = true,
            _ => {}
        }
        classes::QUESTION.iter().filter(|own| own.0 == id).for_each(|own| dom::set_value(own.1, &dom::value(id)));
        // Any other change gives a new replay, which starts at its beginning.
        if !matches!(id, "theme" | "boundary" | "regions" | "compare") {
            self.pause();
            controls::reset(&["frame"]);
        }
        self.changed()
    }

    /// After the user has changed something.
    fn changed(&mut self) -> Done {
        status::clear_messages();
        (self.is_from_link, self.is_following_link, self.to_reveal) = (false, false, None);
        self.links_followed += 1;
        self.update(true)
    }

    /// Makes the whole page follow from the controls, whatever it showed before.
    fn update(&mut self, is_new_entry: bool) -> Done {
        rules::settle();
        self.shelf.tidy(|name| self.lesson.as_ref().is_some_and(|lesson| lesson.uses(name)))?;
        self.held.keep_map_if(|setup| setup.data.name == request::data_name());
        // Changes are to one row, so the page must not pick another for new settings.
        let is_changed = !["what-if", "retouch"].into_iter().all(controls::is_default);
        let picked =
            self.held.map.as_ref().and_then(|map| map.explanation()).filter(|_| is_changed && !self.is_from_link);
        if let Some(one) = picked.filter(|_| controls::SAMPLE.into_iter().all(controls::is_default)) {
            dom::set_value("row", &one.row.to_string());
        }
        self.held.lacks(Need::Columns, request::of_columns().as_ref());
        (self.undrawn, self.held.early) = (Extent::All, None);
        view::offer_columns(self.held.columns())?;
        embed::apply_theme_and_hiding(&lesson::hidden_parts(self.lesson.as_ref()))?;
        dom::set_text("next-step", self.lesson.as_ref().map_or("", |lesson| lesson.next().1));
        self.show_controls()?;
        if self.held.map.is_none() {
            self.held.notes.clear();
            self.draw(Extent::All)?;
        }
        self.record(is_new_entry).and_then(|()| self.advance())
    }

    fn record(&self, is_new_entry: bool) -> Done {
        address::record(&self.shelf, self.lesson.as_ref(), is_new_entry)?;
        share::show(&self.shelf, self.lesson.as_ref())
    }

    /// Switches to other data or another model. `choose` stores the old one's settings and restores the new one's.
    fn change_owners(&mut self, choose: impl FnOnce(&mut Store, Option<String>)) -> Done {
        self.pause();
        choose(&mut self.store, self.shelf.spare_model());
        self.changed()
    }
}
