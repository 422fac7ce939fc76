//! What the page does when the user acts or the worker answers. After any change [`work`] asks for what is missing,
//! and [`view`] draws what has come.

mod events;
mod gestures;
mod link;
mod player;
mod saving;
mod share;
mod view;
mod work;

use std::cell::RefCell;

use link::{Link, Signal};
use view::Extent;

use crate::data::Builtin;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::files::Role;
use crate::web::page::show::status;
use crate::web::page::state::address::{self, Fragment};
use crate::web::page::state::held::Held;
use crate::web::page::state::lesson::{self, Lesson};
use crate::web::page::state::owners::{Keeper, Store};
use crate::web::page::state::shelf::{Shelf, name_of};
use crate::web::page::state::{controls, embed, toward};
use crate::words::{listed, quoted};

#[derive(Default)]
struct Page {
    link: Link,
    shelf: Shelf,
    store: Store,
    lesson: Option<Lesson>,
    held: Held,
    undrawn: Extent,
    running: Option<work::Running>,
    saving: Option<work::Saving>,
    /// The path of the file that is being fetched.
    fetching: Option<String>,
    /// Counts the links followed, so that a slow lesson does not replace a later one.
    links_followed: u32,
    /// Whether a link's lesson is on its way, and the controls are not set yet.
    is_following_link: bool,
    /// Whether the controls are as a link set them, and have given no result yet.
    is_from_link: bool,
    gesture: Option<gestures::Gesture>,
    /// The id of the timer that advances a replay, while one is playing.
    timer: Option<i32>,
}

thread_local! {
    static PAGE: RefCell<Page> = RefCell::default();
}

fn with_page(act: impl FnOnce(&mut Page) -> Done) {
    if let Err(fault) = PAGE.with_borrow_mut(act) {
        drop(status::error(&fault.as_string().unwrap_or_else(|| format!("The page failed: {fault:?}")), true));
    }
}

fn on_signal(from: &web_sys::Worker, signal: Signal) {
    with_page(|page| page.link.receive(from, signal)?.map_or(Ok(()), |event| page.on_job_event(event)));
}

/// Wires the controls, and starts the job that the link describes.
pub fn start() {
    console_error_panic_hook::set_once();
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
            if !lesson::built_in().contains(&lesson.name) {
                self.shelf.expect(&lesson.name, Role::Lesson)?;
            }
        }
        let view = query.over(self.lesson.as_ref().map(Lesson::view).unwrap_or_default());
        self.store.put_away();
        dom::element("row").remove_attribute("max")?;
        notices.extend(address::apply(&view, &mut self.shelf)?);
        self.store.follow_lists();
        dom::set_children("notices", "p", notices)?;
        self.held.columns().map_or(Ok(()), view::offer_columns)?;
        lesson::show(self.lesson.as_ref())?;
        share::follow_page();
        self.pause();
        (self.is_following_link, self.is_from_link, self.undrawn) = (false, true, Extent::All);
        self.update(is_new_entry)
    }

    /// Follows a link to a lesson's step, but keeps the theme and the hidden parts, which the host page chose.
    fn go_to(&mut self, query: Fragment) -> Done {
        let kept = Keeper::Host.keys().filter(|key| !controls::is_default(key));
        self.follow(kept.fold(query, |query, key| query.with(key, &dom::value(key))), true)
    }

    fn leave_lesson(&mut self) -> Done {
        self.lesson = None;
        lesson::show(None).and_then(|()| self.changed())
    }

    fn on_change(&mut self, id: &str) -> Done {
        match id {
            "dataset" => return self.change_owners(|store, spare| store.choose(None, spare)),
            "model" => return self.change_owners(|store, _| store.choose(Some(dom::value("model")), None)),
            // The columns get other names.
            "no-header" => controls::reset(&["label", "id", "ignore", "category", "fix", "order"]),
            _ if toward::PARTS.contains(&id) => toward::join(id),
            "row" => controls::reset(&["point"]),
            "baseline" => controls::reset(&["amount", "baseline-point"]),
            "method" | "order" => controls::reset(&["via-point"]),
            "theme" | "boundary" | "chart" | "truth" | "view" | "compare" => self.undrawn = Extent::All,
            _ => {}
        }
        // Any other change gives a new replay, which starts at its beginning.
        if !matches!(id, "theme" | "boundary" | "regions" | "compare") {
            self.pause();
            controls::reset(&["frame"]);
        }
        self.changed()
    }

    /// After the user has changed something.
    fn changed(&mut self) -> Done {
        dom::set_text("notices", "");
        (self.is_from_link, self.is_following_link, self.saving) = (false, false, None);
        self.links_followed += 1;
        self.update(true)
    }

    fn update(&mut self, is_new_entry: bool) -> Done {
        controls::settle()?;
        let has_images = self.shelf.has_own_images();
        let has_table = controls::own_data().is_some() && !has_images;
        for (id, applies) in [
            ("model-control", self.shelf.offers_models()),
            ("data-options", has_table),
            ("file-options", has_table),
            ("image-options", has_images),
        ] {
            dom::show(id, applies)?;
        }
        embed::apply_theme_and_hiding()?;
        self.record(is_new_entry).and_then(|()| self.advance())
    }

    fn record(&self, is_new_entry: bool) -> Done {
        address::record(&self.shelf, self.lesson.as_ref(), is_new_entry)?;
        share::show(&self.shelf, self.lesson.as_ref())
    }

    /// Switches to other data or another model. `choose` stores the old one's settings and restores the new one's.
    fn change_owners(&mut self, choose: impl FnOnce(&mut Store, Option<String>)) -> Done {
        self.pause();
        // The last data's number of rows would refuse a row of the next.
        dom::element("row").remove_attribute("max")?;
        dom::element("row").remove_attribute("placeholder")?;
        choose(&mut self.store, self.shelf.spare_model());
        self.held.columns().map_or(Ok(()), view::offer_columns)?;
        self.undrawn = Extent::All;
        self.changed()
    }

    fn open(&mut self, mut files: Vec<UserFile>) -> Done {
        // Under its own name, such a folder would be taken for the built-in set.
        for file in files.iter_mut().filter(|file| Builtin::named(file.root()).is_some()) {
            file.path.insert_str(file.root().len(), " (yours)");
        }
        let newest =
            |role: Role| files.iter().map(UserFile::root).rfind(|name| Role::of(name) == role).map(str::to_owned);
        let [data, model, lesson] = [Role::Data, Role::Model, Role::Lesson].map(newest);
        let notices = self.forget_replaced_models(&files);
        self.shelf.open(&files, Role::of)?;
        self.send_files(files)?;
        // A built-in lesson's words and settings are about its own data.
        let is_in_built_in = self.lesson.as_ref().is_some_and(|own| lesson::built_in().contains(&own.name));
        if lesson.is_some() || (is_in_built_in && (data.is_some() || model.is_some())) {
            self.lesson = None;
            let own = [("lesson", lesson), ("data", data), ("model", model)];
            let own = own.into_iter().filter_map(|(key, name)| Some((key, name?)));
            self.go_to(own.fold(Fragment::default(), |query, (key, name)| query.with(key, &name)))?;
        } else {
            data.iter().for_each(|name| dom::set_value("dataset", name));
            self.change_owners(|store, spare| store.open(data.is_some(), model, spare))?;
        }
        notices.iter().try_for_each(|notice| status::add_notice(notice))
    }

    /// Drops the settings of each model that one of these files replaces, and gives a notice for it. The new model may
    /// scale its input itself, and the old mean and std would then scale it twice.
    fn forget_replaced_models(&mut self, files: &[UserFile]) -> Vec<String> {
        let replacing =
            files.iter().filter(|file| Role::of(&file.path) == Role::Model && self.shelf.would_replace(file));
        let notice = |UserFile { path, .. }: &UserFile| {
            let lost = self.store.forget_model(path).into_iter().map(|(id, value)| format!("{id} {}", quoted(&value)));
            let lost: Vec<String> = lost.collect();
            (!lost.is_empty()).then(|| {
                format!(
                    "{} has replaced a model of the same name, and starts without that one's {}. If it needs the same, fill that in again.",
                    quoted(path),
                    listed(&lost)
                )
            })
        };
        replacing.filter_map(notice).collect()
    }
}
