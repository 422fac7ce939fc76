//! The rows of several runs in one summary, if those runs asked the same question.

use crate::error::{Result, bail, fault};
use crate::job::sources::Run;
use crate::results::{Report, Results};
use crate::summary::{Plan, Summary};

pub(super) struct Pool {
    plan: Plan,
    /// With the first run's name and its results without their rows.
    started: Option<(Summary, String, Results)>,
}

impl Pool {
    pub fn new(plan: Plan) -> Self {
        Self { plan, started: None }
    }

    /// The summary, ready for the rows of this run.
    pub fn begin(&mut self, name: &str, run: &Results, fold: Option<String>) -> Result<&mut Summary> {
        let start =
            || (Summary::new(run, std::mem::take(&mut self.plan)), name.into(), run.with_explanations(Vec::new()));
        let (summary, first_name, first) = self.started.get_or_insert_with(start);
        if let Some(difference) = first.other_question(run) {
            bail!(Data, "{first_name} and {name} cannot be pooled: {difference}");
        }
        summary.begin_model(run, fold);
        Ok(summary)
    }

    pub fn summary(&mut self) -> Option<&mut Summary> {
        self.started.as_mut().map(|(summary, ..)| summary)
    }

    pub fn finish(self, run: &Run, request: &crate::settings::Request) -> Result<Report> {
        let (summary, ..) = self.started.ok_or_else(|| fault!(Data, "there are no rows to report on"))?;
        Ok(summary.finish(run.notes_since(0), Some(request)))
    }
}
