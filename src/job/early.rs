//! Finds a task's mistakes before a model is trained for it.

use super::run::Run;
use super::{ExplainTask, Request, Task, load, map, resolve};
use crate::Result;
use crate::data::{Dataset, Domain};

/// `classes` are those that the model will have.
pub(super) fn check(run: &Run, request: &Request, data: &Dataset, classes: &[String]) -> Result<()> {
    resolve::threshold(request, classes)?;
    let earlier_notes = run.notes.borrow().len();
    let checked = match &request.task {
        Task::Explain(task) => explaining(run, request, data, classes, task),
        Task::Map(task) => {
            map::named_features(data, task).and_then(|_| explaining(run, request, data, classes, &task.explain))
        }
        Task::Compare(task) => rows(run, request, data, &task.explain)
            .and_then(|_| (run.workspace.extras()?.check_comparison)(run, request, data, classes, task)),
        Task::Boundary(task) => resolve::class(classes, task.against.as_deref(), "--against").map(drop),
        Task::Columns | Task::Data | Task::Train | Task::Values(_) | Task::Axioms(_) => Ok(()),
    };
    // The task reads its files again, and tells of them then.
    run.notes.borrow_mut().truncate(earlier_notes);
    checked
}

/// How many rows the task names.
fn rows(run: &Run, request: &Request, data: &Dataset, task: &ExplainTask) -> Result<usize> {
    let samples = task.samples.as_ref().map(|name| load::rows_like(run, name, request, data)).transpose()?;
    Ok(resolve::select(samples.as_ref().unwrap_or(data), task.rows.as_deref())?.len())
}

fn explaining(run: &Run, request: &Request, data: &Dataset, classes: &[String], task: &ExplainTask) -> Result<()> {
    let (rows, [point, ..]) = (rows(run, request, data, task)?, resolve::points(task, &data.schema)?);
    let settings = resolve::settings(run, request, data, classes, task)?.settings;
    settings.validate(data, classes.len())?;
    if let Task::Explain(_) = request.task {
        settings.baseline.check_count(if point.is_some() { 1 } else { rows })?;
    }
    task.metric.map_or(Ok(()), |metric| Domain::new(data, metric).map(drop))
}
