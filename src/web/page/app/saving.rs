//! The buttons that save results, and the command that repeats the page's run. A file is made in the background, so
//! the user can go on meanwhile.

use web_sys::Event;

use super::page::{Page, Saving, with_page};
use crate::data::scans::unique_stem;
use crate::report::Format;
use crate::report::command::command;
use crate::settings::{ExplainTask, Task};
use crate::web::listen;
use crate::web::messages::{Export, JobEvent};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::{figures, status, terms};
use crate::web::page::state::question::Question;
use crate::web::page::state::request::Wanted;
use crate::web::page::state::{controls, painting};
use crate::words::names;

#[derive(Clone, Copy)]
pub(super) enum Content {
    ThisRow,
    AllRows,
    Data,
    Model,
    Comparison,
}

/// Each button, with what it saves, how, and under which name.
pub(super) const DOWNLOADS: [(&str, Content, Format, &str); 9] = [
    ("save-map", Content::ThisRow, Format::Nifti, "nii.gz"),
    ("save-row", Content::ThisRow, Format::Json, "json"),
    ("save-csv", Content::AllRows, Format::Csv, "footpoint.csv"),
    ("save-json", Content::AllRows, Format::Json, "footpoint.json"),
    ("save-report", Content::AllRows, Format::Html, "report.html"),
    ("save-aggregate", Content::AllRows, Format::AggregateHtml, "report-without-rows.html"),
    ("save-data", Content::Data, Format::Csv, painting::FILE),
    ("save-model", Content::Model, Format::Safetensors, "footpoint.safetensors"),
    ("save-comparison", Content::Comparison, Format::Html, "comparison.html"),
];

impl Page {
    /// The task that explains the row on show. It names that row, even if the page picked it.
    pub(super) fn this_row(&self, wanted: &Wanted) -> ExplainTask {
        let shown = self.held.map.as_ref().and_then(|map| map.explanation());
        let picked = shown.filter(|_| wanted.explain.point.is_none()).map(|one| vec![one.row..=one.row]);
        match self.held.changed.as_ref().and_then(|(_, results)| results.explanations.first()) {
            Some(changed) => wanted.explain.clone().at(changed.sample.clone()),
            // An id may have several rows.
            None => {
                ExplainTask { rows: wanted.explain.rows.clone().or(picked), ids: Vec::new(), ..wanted.explain.clone() }
            }
        }
    }

    pub(super) fn save(&mut self, content: Content, format: Format, name: &str) -> Done {
        let wanted = self.wanted()?;
        let given = wanted.with(Task::Train).model.file.and_then(|name| self.shelf.get(&name));
        let (map, mut name) = (self.held.map.as_deref(), name.to_owned());
        let task = match (content, given) {
            (Content::Model, Some(model)) => {
                let files: Vec<_> =
                    [model].into_iter().chain(self.shelf.side_files()).flat_map(|own| &own.files).collect();
                if files.len() > 1 {
                    let all = names(files.iter().map(|own| &own.path));
                    dom::set_children(
                        "notices",
                        "p",
                        [format!("The model is in several files, which belong in one folder: {all}.")],
                    )?;
                }
                return files.into_iter().try_for_each(|own| dom::download(&own.path, &own.file));
            }
            (Content::Model, None) => Task::Train,
            (Content::Data, _) => return dom::download_bytes(&name, painting::to_csv().as_bytes()),
            (Content::ThisRow, _) => {
                let scan = map.and_then(|map| map.explanation()?.id.as_deref().or(Some(map.data())));
                name = match scan.filter(|_| format == Format::Nifti) {
                    Some(scan) => format!("{}_attributions.{name}", unique_stem(0, Some(scan), false)),
                    None => format!("{}.{name}", figures::file_stem(self.held.shown())),
                };
                Task::Explain(self.this_row(&wanted))
            }
            (Content::AllRows, _) => {
                Task::Explain(ExplainTask { rows: None, ids: Vec::new(), point: None, ..wanted.explain.clone() })
            }
            (Content::Comparison, _) => match Question::asked() {
                Some(question) => question.task(&wanted.explain),
                None => return Ok(()),
            },
        };
        let is_reported = format == Format::Html && wanted.explain.point.is_none();
        let first_row = map.and_then(|map| map.explanation()).filter(|_| is_reported).map(|one| one.row);
        let was_running = self.running.is_some();
        self.drop_job()?;
        let number = self.link.save(&self.shelf, Export { request: wanted.with(task), format, first_row })?;
        let line = dom::append(&dom::element("saves"), "p", &format!("Preparing {name}…"))?;
        let progress = dom::append(&line, "progress", "")?;
        progress.set_attribute("aria-label", "Progress")?;
        listen(&dom::append(&line, "button", "Stop")?.into(), "click", move |_: Event| {
            with_page(|page| page.end_save(number))
        });
        self.saving.push(Saving { number, name, line, progress });
        if was_running { self.advance() } else { Ok(()) }
    }

    pub(super) fn on_save_event(&mut self, number: u32, event: JobEvent) -> Done {
        let Some(Saving { name, progress, .. }) = self.saving.iter().find(|own| own.number == number) else {
            return Ok(());
        };
        match event {
            JobEvent::Progress(done) => return status::set_progress(progress, done),
            JobEvent::Exported(bytes) => dom::download_bytes(name, &bytes)?,
            JobEvent::Failed(cause) => {
                let line = format!("{name} could not be made: {}", terms::worded(&cause));
                dom::append(&dom::element("saves"), "p", &line)?.set_class_name("bad");
            }
            JobEvent::Note(_) | JobEvent::EarlyResult(_) | JobEvent::Done(_) => return Ok(()),
        }
        self.end_save(number)
    }

    fn end_save(&mut self, number: u32) -> Done {
        self.saving.extract_if(.., |own| own.number == number).for_each(|own| own.line.remove());
        self.link.end_save(number)
    }

    pub(super) fn show_command(&self) -> Done {
        let Ok(wanted) = self.wanted() else { return Ok(()) };
        let request = wanted.with(Task::Data);
        dom::set_text("command", &command(&request, &self.this_row(&wanted)));
        dom::show("command-caution", request.model.file.is_none())?;
        dom::show("save-data", controls::is_painted())
    }
}
