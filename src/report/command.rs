//! The command line that makes the same explanation as a request.

use serde::Serialize;
use serde_json::Value;

use crate::job::{ExplainTask, Request, Task};

/// Quoted for a POSIX shell, with only the flags that differ from their defaults.
pub(crate) fn command(request: &Request, task: &ExplainTask) -> String {
    let defaults = flags(&Request::new("", Task::Data), &ExplainTask::default());
    let changed = flags(request, task).into_iter().filter(|flag| !defaults.contains(flag) && !flag.1.is_empty());
    let options = &request.data.options;
    let switches = [(" --no-header", options.no_header), (" --exif-orientation", options.exif_orientation)];
    let switches: String = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch).collect();
    let line = changed.fold("footpoint explain".to_owned(), |line, (name, value)| {
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        format!("{line} --{name}{joint}{}", quoted(&value))
    });
    line + &switches
}

fn flags(request: &Request, task: &ExplainTask) -> Vec<(&'static str, String)> {
    let (data, model, training) = (&request.data, &request.model, &request.model.training);
    let rows = task.rows.iter().flatten().map(|rows| match rows.start() == rows.end() {
        true => rows.start().to_string(),
        false => format!("{}-{}", rows.start(), rows.end()),
    });
    let takes_baseline = task.checked_method().is_ok_and(|method| method.takes_baseline());
    let floats = |values: &[f32]| values.iter().map(f32::to_string).collect::<Vec<_>>().join(",");
    let point = |point: &Option<Vec<f32>>| floats(point.as_deref().unwrap_or_default());
    let class = request.threshold_class.as_ref().map(|class| format!("{class}=")).unwrap_or_default();
    let named = [
        ("data", data.name.clone()),
        ("seed", typed(request.seed)),
        ("size", typed(data.draw.size)),
        ("noise", typed(data.draw.noise)),
        ("label", typed(&data.options.label)),
        ("id", typed(&data.options.id)),
        ("ignore", typed(&data.options.ignore)),
        ("category", typed(&data.options.categories)),
        ("missing", typed(data.options.missing)),
        ("missing-codes", typed(&data.options.missing_codes)),
        ("decimal", typed(data.options.decimal)),
        ("resize", typed(data.options.resize).replace(',', "x")),
        ("pixel-max", floats(data.options.pixel_max.as_slice())),
        ("model", typed(&model.file)),
        ("output", typed(&model.output)),
        ("mean", floats(&model.mean)),
        ("std", floats(&model.std)),
        ("hidden", typed(&training.hidden)),
        ("channels", typed(&training.channels)),
        ("activation", typed(training.activation)),
        ("epochs", typed(training.epochs)),
        ("holdout", typed(training.holdout)),
        ("learning-rate", typed(training.learning_rate)),
        ("threshold", class + &typed(request.threshold)),
        ("rows", typed(rows.filter(|_| task.point.is_none()).collect::<Vec<_>>())),
        ("point", point(&task.point)),
        ("baseline", typed((takes_baseline && task.baseline_point.is_none()).then_some(&task.baseline))),
        ("toward", typed(&task.toward)),
        ("baseline-point", if takes_baseline { point(&task.baseline_point) } else { String::new() }),
        ("method", task.method.clone()),
        ("order", typed(&task.order)),
        ("via-point", point(&task.via_point)),
        ("metric", typed(task.metric)),
        ("score", typed(task.score)),
        ("target", typed(&task.target)),
        ("against", typed(&task.against)),
        ("fix", typed(&task.fixed)),
        ("steps", typed(task.steps)),
        ("count", typed(task.search.count)),
        ("tolerance", typed(task.search.tolerance)),
        ("step-scale", typed(task.search.step_scale)),
        ("gamma", typed(task.search.gamma)),
    ];
    let groups = model.groups.iter().map(|(name, members)| ("group", format!("{name}={}", members.join(","))));
    named.into_iter().chain(groups).collect()
}

/// A value as it is typed after its flag. One that is absent is empty.
fn typed(value: impl Serialize) -> String {
    fn written(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(written).collect::<Vec<_>>().join(","),
            other => other.to_string(),
        }
    }
    written(&serde_json::to_value(value).unwrap_or_default())
}

fn quoted(value: &str) -> String {
    let is_plain = value.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.,:/=".contains(letter));
    if is_plain { value.to_owned() } else { format!("'{}'", value.replace('\'', r"'\''")) }
}
