//! The settings as Python's keywords, both in a call and in messages.

use std::collections::BTreeMap;

use crate::Error;
use crate::message::{Fault, Mention, Result, bail, ensure, fault};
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
pub fn keywords(command: &str) -> crate::Result<Vec<Keyword>> {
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
        outcomes.push(set.map_err(|need| fault!(Settings, "{} is no valid value for {setting}: {need}", typed())));
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    if let Task::Explain(task) | Task::Report(ReportTask { explain: task, .. }) = &mut request.task {
        let is_named = given.contains_key(BASELINE.name);
        ensure!(!is_named || task.baseline_point.is_none(), Settings, "give {BASELINE} or {BASELINE_POINT}, not both");
        task.settle_baseline(is_named)?;
        task.readings = readings;
    }
    Ok(request)
}

fn term(Mention { setting, value }: &Mention) -> String {
    match value.as_deref() {
        None if setting == OUT.name => "save()".into(),
        Some(path) if setting == OUT.name => path.into(),
        None => format!("{}=", keyword(setting)),
        Some(number) if number.parse().is_ok_and(f64::is_finite) => format!("{}={number}", keyword(setting)),
        // Any quotes in it were for a shell.
        Some(text) => format!("{}=\"{}\"", keyword(setting), text.trim_matches('\'').replace('"', "")),
    }
}

/// Puts keywords in the places of the flags that a text names.
pub(super) fn reword(text: &mut String, mentions: &[Mention]) {
    if !mentions.is_empty() {
        // A keyword that stands in front of a message needs no equals sign.
        *text = Mention::reword(text, mentions, &term).replace("=: ", ": ");
    }
}

pub(super) fn reworded(Fault { mut error, mentions }: Fault) -> Error {
    error.text_mut().into_iter().for_each(|text| reword(text, &mentions));
    error
}
