//! One module for each task.

mod axioms;
mod boundary;
pub(super) mod columns;
mod compare;
mod data;
mod explain;
mod labels;
mod map;
#[cfg(not(target_arch = "wasm32"))]
mod report;
mod train;
mod values;
mod watched;

use crate::error::{Result, bail};
use crate::job::sources::Run;
use crate::job::workspace::Cache;
use crate::results::Output;
use crate::settings::{Request, Task};

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request) -> Result<Output> {
    Ok(match &request.task {
        Task::Explain(_) | Task::Map(_) => run_starter(run, cache, request).await?,
        Task::Columns => Output::Columns(columns::run(run, request)?),
        Task::Data => Output::Data(data::run(run, request)?),
        Task::Train => Output::Model(train::run(run, cache, request).await?),
        Task::Boundary(task) => Output::Boundary(Box::new(boundary::run(run, cache, request, task).await?)),
        Task::Compare(task) => Output::Comparison(Box::new(compare::run(run, cache, request, task).await?)),
        &Task::Values(feature) => Output::Values(values::run(run, cache, request, feature).await?),
        #[cfg(not(target_arch = "wasm32"))]
        Task::Report(task) => Output::Report(Box::new(report::run(run, cache, request, task).await?)),
        Task::Axioms(task) => Output::Axioms(axioms::table(&task.methods, request.seed)?),
    })
}

/// Only the tasks of the page's first picture, so that its first worker links no others.
pub(super) async fn run_starter(run: &Run, cache: &Cache, request: &Request) -> Result<Output> {
    Ok(match &request.task {
        Task::Explain(task) => Output::Explanations(Box::new(explain::run(run, cache, request, task).await?)),
        Task::Map(task) => Output::Map(Box::new(map::run(run, cache, request, task).await?)),
        _ => bail!(Settings, "this request needs the full worker"),
    })
}
