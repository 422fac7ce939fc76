//! What happens to files that the user drops or opens. They are on trial until the worker has looked at them, and if
//! they are of no use, the page goes back to how it was.

use wasm_bindgen::JsValue;

use super::page::{Before, Page, Reveal, Trial, with_page};
use crate::data::{Builtin, Planes, is_image};
use crate::results::Columns;
use crate::settings::DEFAULT_BASELINE;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::files::DIGIT;
use crate::web::page::show::status;
use crate::web::page::state::fragment::{Fragment, IMAGENET};
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::shelf::{FILE_LISTS, Role};
use crate::web::page::state::sorting::Sorted;
use crate::web::page::state::{address, controls, request};
use crate::words::{listed, names, quoted};

/// Sorts the files and reads any lesson among them, and then opens them.
pub(super) fn open(files: impl Future<Output = Result<Vec<UserFile>, JsValue>> + 'static) {
    with_page(|page| {
        page.drops_being_read += 1;
        status::busy("Reading…", true)
    });
    wasm_bindgen_futures::spawn_local(async {
        let read = async {
            let (sorted, mut lesson) = (Sorted::of(files.await?).await, Ok(None));
            for (name, _, files) in sorted.entries.iter().filter(|entry| entry.1 == Role::Lesson) {
                lesson = lesson.and(Lesson::load(name, files.first().cloned()).await.map(Some));
            }
            Ok::<_, JsValue>((sorted, lesson))
        };
        let read = read.await;
        with_page(|page| {
            page.drops_being_read -= 1;
            match read? {
                (sorted, Ok(lesson)) => page.open(sorted, lesson),
                (_, Err(fault)) => {
                    page.changed().and_then(|()| status::add_notice(&format!("{fault} Nothing was changed.")))
                }
            }
        });
    });
}

impl Page {
    fn open(&mut self, sorted: Sorted, lesson: Option<Lesson>) -> Done {
        let before = self.trial.take().map(|earlier| earlier.before).unwrap_or_else(|| Before {
            view: address::current(&self.shelf, self.lesson.as_ref()),
            lesson: self.lesson.clone(),
            shelf: self.shelf.clone(),
            store: self.store.clone(),
            is_baseline_chosen: self.is_baseline_chosen,
        });
        let mut notices = self.forget_replaced_models(&sorted);
        if !sorted.left_out.is_empty() {
            notices.push(format!(
                "Left out, as no data, model or image that the page can read: {}.",
                names(&sorted.left_out)
            ));
        }
        sorted.entries.iter().try_for_each(|(name, role, files)| self.shelf.open(name, *role, files.clone()))?;
        self.send_files(sorted.entries.iter().flat_map(|entry| entry.2.clone()).collect())?;
        let opened: Vec<String> =
            sorted.entries.iter().filter(|entry| entry.1 != Role::Lesson).map(|entry| entry.0.clone()).collect();
        let has_own_data = controls::own_data().is_some() && !self.lesson.as_ref().is_some_and(Lesson::is_built_in);
        let ((data, further), model) =
            (sorted.uses(has_own_data), sorted.names(Role::Model).next_back().map(str::to_owned));
        // An image that came before its model was taken for a digit.
        let data = data
            .or(controls::text("samples").filter(|name| is_image(name) && controls::is_digits() && model.is_some()));
        let awaits_them = |own: &&Lesson| !own.is_built_in() && opened.iter().any(|name| own.uses(name));
        // Each of a lesson's steps chooses its own files.
        if let Some(lesson) = lesson.or(self.lesson.as_ref().filter(awaits_them).cloned()) {
            let unused: Vec<&String> = opened.iter().filter(|name| !lesson.uses(name)).collect();
            notices.extend((!unused.is_empty()).then(|| {
                format!("No step of the lesson names {}. To show a file, put data=, model= or weights= and its name in a step's view.", names(unused))
            }));
            self.start_lesson(lesson)?;
            return notices.iter().try_for_each(|notice| status::add_notice(notice));
        }
        if data.is_some() || model.is_some() {
            self.leave_lesson_behind()?;
            self.held.keep_map_if(|_| false);
        }
        data.iter().for_each(|name| dom::set_value("dataset", name));
        if (data.is_some() || model.is_some()) && !self.is_baseline_chosen {
            dom::set_value("baseline", DEFAULT_BASELINE);
        }
        self.trial = Some(Trial { before, opened });
        self.change_owners(|store, spare| {
            store.open(data.is_some(), model, spare);
            further.iter().for_each(|(list, name)| dom::set_value(list, name));
            further.iter().filter(|(list, _)| *list == "samples").for_each(|_| controls::reset_followers("samples"));
        })?;
        self.to_reveal = Some(Reveal::Answer);
        if request::of_columns().is_none() {
            self.accept_files(&Columns::default())?;
        }
        notices.iter().try_for_each(|notice| status::add_notice(notice))
    }

    pub(super) fn start_lesson(&mut self, lesson: Lesson) -> Done {
        let place = self.with_host_keys(lesson.place());
        self.links_followed += 1;
        self.arrive(&place, Some(Ok(lesson)), true)
    }

    /// Takes an opened file for what this list of files is for, or for nothing.
    pub(super) fn use_file(&mut self, name: &str, list: &str) -> Done {
        let Some(file) = self.shelf.get(name).cloned() else { return Ok(()) };
        if file.role == Role::Lesson {
            return if list.is_empty() {
                self.leave_lesson()
            } else {
                self.go_to(Fragment::default().with("lesson", name))
            };
        }
        let other = self.shelf.opened().filter(|own| own.role == Role::Data && own.name() != name).last();
        let data = match list {
            "dataset" => Some(name.to_owned()),
            DIGIT => Some(Builtin::Digits.name().into()),
            _ => (dom::value("dataset") == name)
                .then(|| other.map_or(controls::default_of("dataset"), |own| own.name().into())),
        };
        let further = FILE_LISTS.into_iter().skip(2).map(|(id, ..)| id);
        let release =
            |name: &str| further.clone().filter(|id| dom::value(id) == name).for_each(|id| controls::reset(&[id]));
        release(name);
        data.iter().try_for_each(|data| self.turn_to_data(data))?;
        let model = (file.role == Role::Model).then(|| if list.is_empty() { "" } else { name }.to_owned());
        if model.is_none() {
            self.shelf.open(name, if list == "classes" { Role::ClassNames } else { Role::Data }, file.files)?;
        }
        self.change_owners(|store, spare| {
            store.choose(model, spare);
            release(&dom::value("dataset"));
            if let Some(id) = further.clone().find(|&id| id == list || (id, list) == ("samples", DIGIT)) {
                dom::set_value(id, name);
                controls::reset_followers(id);
            }
        })
    }

    /// Ends a trial, given what the worker saw, and fills in what images need.
    pub(super) fn accept_files(&mut self, seen: &Columns) -> Done {
        if self.trial.take().is_none() {
            return Ok(());
        }
        if seen.kind.is_large {
            if controls::is_default("versus") {
                dom::set_value("versus", "none");
            }
            return self.record(false);
        }
        let Some(model) = seen.model.as_ref().filter(|model| self.shelf.has_own_images() && model.shape.len() > 1)
        else {
            return Ok(());
        };
        let Planes { height, width, .. } = Planes::new(&model.shape);
        let is_photo = Planes::new(&model.shape).is_photo();
        let (size, is_imagenet) = (format!("{height}x{width}"), model.seems_for_imagenet);
        let needs_scaling = is_imagenet && model.own_white.is_none();
        let presets = [
            (is_photo && (model.has_fixed_shape || is_imagenet), "resize", size.as_str()),
            (needs_scaling, "mean", "0.485, 0.456, 0.406"),
            (needs_scaling, "std", "0.229, 0.224, 0.225"),
            (is_imagenet, "classes", IMAGENET),
            (is_imagenet && model.own_white == Some(255.0), "pixel-max", "255"),
            (is_photo || is_image(&dom::value("dataset")), "versus", "none"),
        ];
        let mut filled = Vec::new();
        for (_, id, value) in presets.into_iter().filter(|&(applies, id, _)| applies && controls::is_default(id)) {
            dom::set_value(id, value);
            filled.push(id);
        }
        let resizing = format!("Images are resized to {height} × {width}, without cropping.");
        let assumed = [
            (filled.contains(&"resize"), resizing.as_str()),
            (
                filled.contains(&"mean"),
                "The model gets ImageNet's class names, mean and std, which “More settings” can change.",
            ),
            (
                filled.contains(&"classes") && !needs_scaling,
                "The model gets ImageNet's class names. It scales its input itself.",
            ),
        ];
        let assumed = Vec::from_iter(assumed.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words));
        if !assumed.is_empty() {
            status::add_notice(&assumed.join(" "))?;
        }
        self.record(false)
    }

    /// Ends a trial of files that cannot be used. False if there is none.
    pub(super) fn refuse_files(&mut self, cause: &str) -> Result<bool, JsValue> {
        let Some(Trial { before, opened }) = self.trial.take() else { return Ok(false) };
        self.shelf = before.shelf;
        self.shelf.offer()?;
        let replaced = opened.iter().filter_map(|name| self.shelf.get(name)).flat_map(|entry| entry.files.clone());
        self.send_files(replaced.collect())?;
        self.arrive(&before.view, before.lesson.map(Ok), false)?;
        (self.store, self.is_baseline_chosen) = (before.store, before.is_baseline_chosen);
        status::add_notice(&format!("{}. Nothing was changed.", cause.trim_end_matches('.'))).map(|()| true)
    }

    /// Drops the settings of each model that one of these files replaces, and gives a notice for it. The new model may
    /// scale its input itself, and the old mean and std would then scale it twice.
    fn forget_replaced_models(&mut self, sorted: &Sorted) -> Vec<String> {
        let models = sorted.entries.iter().filter(|entry| entry.1 == Role::Model).flat_map(|entry| &entry.2);
        let replacing = models.filter(|file| self.shelf.would_replace(file));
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
