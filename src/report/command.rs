//! The command line that repeats a request to explain.

use crate::settings::{ExplainTask, Request, SEED, Task};

/// Quoted for a POSIX shell, with only the flags that differ from their defaults.
pub(crate) fn command(request: &Request, task: &ExplainTask) -> String {
    let (mut task, default) = (task.clone(), ExplainTask::default());
    // The command line refuses what would have no effect.
    if !task.checked_method().is_ok_and(|method| method.takes_baseline()) {
        (task.baseline, task.baseline_point) = (default.baseline.clone(), None);
    }
    if task.baseline_point.is_some() {
        task.baseline = default.baseline;
    }
    task.rows.take_if(|_| task.point.is_some() || task.samples.is_some());
    let changes = Request { task: Task::Explain(task), ..request.clone() }.changes();
    let flags = changes.into_iter().chain((request.seed != 0).then(|| SEED.is(request.seed)));
    flags.fold("footpoint explain".into(), |line, flag| format!("{line} {flag}"))
}
