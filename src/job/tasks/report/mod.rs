//! The `report` task. The rows pass through a summary, and are not kept.

mod fresh;
mod groups;
mod other_baseline;
mod pool;
mod relay;
mod rows;
mod saved;

use crate::error::{Result, ensure};
use crate::job::sources::Run;
use crate::job::workspace::Cache;
use crate::results::Report;
use crate::settings::{AGGREGATE, IDS, ReportTask, Request};

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, task: &ReportTask) -> Result<Report> {
    ensure!(
        !task.aggregate || task.explain.ids.is_empty(),
        Settings,
        [IDS, " shows single rows, which ", AGGREGATE, " leaves out"]
    );
    let report = match task.results.is_empty() {
        true => fresh::report(run, cache, request, task).await?,
        false => saved::report(run, request, task).await?,
    };
    run.repeat(&run.tally.borrow().doubts().collect::<Vec<_>>());
    Ok(report)
}
