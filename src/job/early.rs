//! Finds a task's mistakes before a model is trained for it.

use super::run::Run;
use super::{ExplainTask, Request, Task, load, resolve};
use crate::Result;
use crate::data::Dataset;

/// `classes` are those that the model will have.
pub(super) fn check(run: &Run, request: &Request, data: &Dataset, classes: &[String]) -> Result<()> {
    resolve::threshold(request, classes)?;
    let explaining = |task: &ExplainTask| -> Result<()> {
        let samples = task.samples.as_ref().map(|name| load::rows_like(run, name, request, data)).transpose()?;
        resolve::select(samples.as_ref().unwrap_or(data), task.rows.as_deref()).map(drop)
    };
    match &request.task {
        Task::Explain(task) => explaining(task),
        _ => Ok(()),
    }
}
