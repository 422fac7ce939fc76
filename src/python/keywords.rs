//! The settings as Python's keywords, both in a call and in messages.

use std::collections::BTreeMap;

use crate::error::{Error, Result, bail, ensure, fault};
use crate::message::Mention;
use crate::settings::{
    Arity, BASELINE, BASELINE_POINT, CompareTask, ExplainTask, OUT, ReportTask, Request, SEED, Task, Visitor,
};
use crate::words::quoted;

/// Each keyword with its items, written as after a flag.
pub type Keywords = BTreeMap<String, Vec<String>>;

/// A setting that a command takes.
#[derive(serde::Serialize)]
pub struct Keyword {
    name: String,
    /// `switch`, `one`, `list` or `repeated`.
    arity: &'static str,
    placeholder: &'static str,
    help: &'static str,
    default: Vec<String>,
}

fn default_request(command: &str) -> Result<Request> {
    let task = match command {
        "explain" => Task::Explain(ExplainTask::default()),
        "compare" => Task::Compare(CompareTask::default()),
        "report" => Task::Report(ReportTask::default()),
        _ => bail!(Settings, "there is no command {}", quoted(command)),
    };
    Ok(Request::new("", task))
}

fn visit(request: &mut Request, visitor: &mut Visitor) {
    request.visit(visitor);
    visitor(&SEED, &mut request.seed);
}

fn keyword(setting: &str) -> String {
    setting.replace('-', "_")
}

/// The keywords that a command takes.
pub fn keywords(command: &str) -> Result<Vec<Keyword>> {
    let mut all = Vec::new();
    visit(&mut default_request(command)?, &mut |setting, field| {
        let arity = match field.arity() {
            Arity::Switch => "switch",
            Arity::One => "one",
            Arity::List => "list",
            Arity::Repeated => "repeated",
        };
        let (name, placeholder, help) = (keyword(setting.name), setting.placeholder, setting.help.trim());
        all.push(Keyword { name, arity, placeholder, help, default: field.items() });
    });
    Ok(all)
}

/// `readings` says whether explanations are put into words.
pub(super) fn request(command: &str, given: &Keywords, readings: bool) -> Result<Request> {
    let (mut request, mut outcomes) = (default_request(command)?, Vec::new());
    visit(&mut request, &mut |setting, field| {
        let Some(items) = given.get(&keyword(setting.name)) else { return };
        let set = match items.iter().map(String::as_str).collect::<Vec<_>>() {
            items if items.is_empty() => Err("it needs at least one item".into()),
            items => field.set(&items),
        };
        let typed = || quoted(&items.join(","));
        outcomes.push(set.map_err(|need| {
            fault!(Settings, [format!("{} is no valid value for ", typed()), setting.place(), ": {need}"])
        }));
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    crate::disk::refuse_shadowed(&request.data.name)?;
    if let Task::Explain(task) | Task::Report(ReportTask { explain: task, .. }) = &mut request.task {
        let is_named = given.contains_key(BASELINE.name);
        ensure!(
            !is_named || task.baseline_point.is_none(),
            Settings,
            ["give ", BASELINE, " or ", BASELINE_POINT, ", not both"]
        );
        task.settle_baseline(is_named)?;
        task.readings = readings;
    }
    Ok(request)
}

/// A setting as Python source. A new item of a list comes after those that are `given` already, which it would replace.
fn term(given: &Keywords, Mention { setting, value, is_place }: &Mention) -> String {
    let (name, literal) = (keyword(setting), |text: &str| serde_json::json!(text).to_string());
    let mut arity = Arity::One;
    Request::new("", Task::Report(ReportTask::default())).visit(&mut |own, field| {
        if own.name == setting {
            arity = field.arity();
        }
    });
    match (value.as_deref(), given.get(&name)) {
        (path, _) if setting == OUT.name => format!("save({})", path.map(literal).unwrap_or_default()),
        _ if *is_place => name,
        (state, _) if arity == Arity::Switch => {
            format!("{name}={}", if state == Some("off") { "False" } else { "True" })
        }
        (None, _) => format!("{name}="),
        (Some(item), Some(earlier)) if arity == Arity::List => {
            format!("{name}={}", literal(&format!("{},{item}", earlier.join(","))))
        }
        (Some(item), Some(earlier)) if arity == Arity::Repeated => {
            format!("{name}={}", serde_json::json!([&earlier[..], &[item.into()]].concat()))
        }
        (Some(number), _) if number.parse::<f64>().is_ok_and(|own| own.is_finite() && own.to_string() == number) => {
            format!("{name}={number}")
        }
        (Some(text), _) => format!("{name}={}", literal(text)),
    }
}

/// Python's terms, in a call with these keywords.
pub(super) fn terms(given: &Keywords) -> impl Fn(&Mention) -> Option<String> {
    |mention| Some(term(given, mention))
}

pub(super) fn reworded(error: Error) -> Error {
    error.worded(&terms(&Keywords::new()))
}
