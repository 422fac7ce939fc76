//! What happens to files that the user drops or opens. They are on trial until the worker has looked at them, and if
//! they are of no use, the page goes back to how it was.

use wasm_bindgen::JsValue;

use super::page::{Before, Page, Trial, with_page};
use crate::data::{Planes, is_image};
use crate::results::Columns;
use crate::settings::DEFAULT_BASELINE;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::status;
use crate::web::page::state::fragment::{Fragment, IMAGENET};
use crate::web::page::state::lesson::{self, Lesson};
use crate::web::page::state::shelf::Role;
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
        let is_built_in = |lesson: &Lesson| lesson::built_in().contains(&lesson.name);
        let has_own_data = controls::own_data().is_some() && !self.lesson.as_ref().is_some_and(is_built_in);
        let ((data, further), model) =
            (sorted.uses(has_own_data), sorted.names(Role::Model).next_back().map(str::to_owned));
        let awaits_them = |own: &&Lesson| !is_built_in(own) && opened.iter().any(|name| own.uses(name));
        // Each of a lesson's steps chooses its own files.
        if let Some(lesson) = lesson.or(self.lesson.as_ref().filter(awaits_them).cloned()) {
            let unused: Vec<&String> = opened.iter().filter(|name| !lesson.uses(name)).collect();
            notices.extend((!unused.is_empty()).then(|| {
                format!("No step of the lesson names {}. To show a file, put data=, model= or weights= and its name in a step's view.", names(unused))
            }));
            let place = self.with_host_keys(lesson.place());
            self.links_followed += 1;
            self.arrive(&place, Some(Ok(lesson)), true)?;
            return notices.iter().try_for_each(|notice| status::add_notice(notice));
        }
        // A built-in lesson's words and settings are about its own data.
        if self.lesson.as_ref().is_some_and(is_built_in) && (data.is_some() || model.is_some()) {
            let plain = self.with_host_keys(Fragment::default());
            self.lesson = None;
            self.set_controls(&plain).and_then(|_| lesson::show(None))?;
        }
        data.iter().for_each(|name| dom::set_value("dataset", name));
        if (data.is_some() || model.is_some()) && !self.is_baseline_chosen {
            dom::set_value("baseline", DEFAULT_BASELINE);
        }
        self.trial = Some(Trial { before, opened });
        self.change_owners(|store, spare| {
            store.open(data.is_some(), model, spare);
            further.iter().for_each(|(list, name)| dom::set_value(list, name));
            further.iter().filter(|(list, _)| *list == "samples").for_each(|_| controls::reset(&controls::SAMPLE));
        })?;
        if request::of_columns().is_none() {
            self.accept_files(&Columns::default())?;
        }
        notices.iter().try_for_each(|notice| status::add_notice(notice))
    }

    /// Ends a trial, given what the worker saw. It fills in what images need, and lists the files that are not in use.
    pub(super) fn accept_files(&mut self, seen: &Columns) -> Done {
        let Some(Trial { opened, .. }) = self.trial.take() else { return Ok(()) };
        let in_use = self.shelf.in_use();
        let unused: Vec<&String> =
            opened.iter().filter(|name| in_use.iter().all(|entry| entry.path != **name)).collect();
        if !unused.is_empty() {
            let are_weights =
                unused.iter().all(|name| self.shelf.get(name).is_some_and(|own| own.role == Role::SideFile));
            let advice = if are_weights {
                "An ONNX model that names such a file finds it here"
            } else {
                "Choose each in the list that it is meant for"
            };
            status::add_notice(&format!("Opened, but not in use: {}. {advice}.", names(unused)))?;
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
        if filled.contains(&"resize") {
            status::add_notice(&format!("Images are resized to {height} × {width} for this model, without cropping."))?;
        }
        if filled.contains(&"mean") {
            status::add_notice(
                "The model seems to be for ImageNet, so it gets ImageNet's class names, mean and std. If it scales its input itself, clear the mean and the std under “More settings”.",
            )?;
        } else if filled.contains(&"classes") && !needs_scaling {
            status::add_notice(
                "The model seems to be for ImageNet, so it gets ImageNet's class names. It scales its input itself.",
            )?;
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
