//! The buttons that save results, and the command that repeats the page's run.

use super::Page;
use super::work::Saving;
use crate::job::{ExplainTask, Task};
use crate::report::Format;
use crate::report::command::command;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::painting;
use crate::web::page::state::question::Question;
use crate::web::page::state::request::Wanted;

#[derive(Clone, Copy)]
pub(super) enum Content {
    ThisRow,
    AllRows,
    Data,
    Model,
    Comparison,
}

/// Each button, with what it saves, how, and under which name.
pub(super) const DOWNLOADS: [(&str, Content, Format, &str); 8] = [
    ("save-row", Content::ThisRow, Format::Json, "footpoint.json"),
    ("save-csv", Content::AllRows, Format::Csv, "footpoint.csv"),
    ("save-json", Content::AllRows, Format::Json, "footpoint.json"),
    ("save-report", Content::AllRows, Format::Html, "report.html"),
    ("save-aggregate", Content::AllRows, Format::AggregateHtml, "report.html"),
    ("save-data", Content::Data, Format::Csv, painting::FILE),
    ("save-model", Content::Model, Format::Safetensors, "footpoint.safetensors"),
    ("save-comparison", Content::Comparison, Format::Html, "comparison.html"),
];

impl Page {
    /// The task that explains the row on show. It names that row, even if the page picked it.
    fn this_row(&self, wanted: &Wanted) -> ExplainTask {
        let shown = self.held.map.as_ref().and_then(|map| map.results.as_ref()?.explanations.first());
        let picked = shown.filter(|_| wanted.explain.point.is_none()).map(|one| vec![one.row..=one.row]);
        ExplainTask { rows: wanted.explain.rows.clone().or(picked), ..wanted.explain.clone() }
    }

    pub(super) fn save(&mut self, content: Content, format: Format, name: &'static str) -> Done {
        let wanted = self.wanted()?;
        let given = wanted.with(Task::Train).model.file.and_then(|name| self.shelf.get(&name)?.files.first());
        let task = match (content, given) {
            (Content::Model, Some(given)) => return dom::download(&given.path, &given.file),
            (Content::Model, None) => Some(Task::Train),
            (Content::Data, _) => return dom::download_bytes(name, painting::to_csv().as_bytes()),
            (Content::ThisRow, _) => Some(Task::Explain(self.this_row(&wanted))),
            (Content::AllRows, _) => {
                Some(Task::Explain(ExplainTask { rows: None, point: None, ..wanted.explain.clone() }))
            }
            (Content::Comparison, _) => Question::asked().map(|question| question.task(&wanted.explain)),
        };
        self.saving = task.map(|task| Saving { name, format, request: wanted.with(task) });
        self.advance()
    }

    pub(super) fn show_command(&self) -> Done {
        let Ok(wanted) = self.wanted() else { return Ok(()) };
        let request = wanted.with(Task::Data);
        dom::set_text("command", &command(&request, &self.this_row(&wanted)));
        dom::show("command-caution", request.model.file.is_none())?;
        dom::show("save-data", crate::web::page::state::controls::is_painted())
    }
}
