//! The command line that repeats a request to explain.

use crate::message::Mention;
use crate::settings::{Arity, ExplainTask, Field, Request, SEED, Setting, Task};

/// Quoted for a POSIX shell, with only the flags that differ from their defaults.
pub(crate) fn command(request: &Request, task: &ExplainTask) -> String {
    let (mut task, default) = (task.clone(), ExplainTask::default());
    // The command line refuses what would have no effect.
    if !task.checked_method().is_ok_and(|method| method.takes_baseline()) {
        (task.baseline, task.baseline_point) = (default.baseline.clone(), None);
    }
    if task.baseline_point.is_some() {
        task.baseline = default.baseline.clone();
    }
    task.rows.take_if(|_| task.point.is_some() || task.samples.is_some());
    let defaults = flags(Request::new("", Task::Explain(default)));
    let mut words = flags(Request { task: Task::Explain(task), ..request.clone() });
    words.retain(|flag| !defaults.contains(flag));
    format!("footpoint explain {}", words.join(" "))
}

fn flags(mut request: Request) -> Vec<String> {
    let mut flags = Vec::new();
    let mut add = |&setting: &Setting, value: &mut dyn Field| {
        let items = value.items();
        let flag = |value: &str| Mention { value: Some(value.into()), ..setting.into() }.to_string();
        match value.arity() {
            _ if items.is_empty() => {}
            Arity::Switch => flags.push(Mention::from(setting).to_string()),
            Arity::One | Arity::List => flags.push(flag(&items.join(","))),
            Arity::Repeated => flags.extend(items.iter().map(|item| flag(item))),
        }
    };
    request.visit(&mut add);
    add(&SEED, &mut request.seed);
    flags
}
