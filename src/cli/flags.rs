//! Turns the declared settings into flags, and what was typed after them into values.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches};

use crate::error::{Result, fault};
use crate::settings::{Arity, BASELINE, Baseline, DATA, Field, Meaning, Request, Setting};

/// `default` is the field of a request that nothing has been set in.
pub(super) fn flag(setting: &Setting, default: &dyn Field) -> Arg {
    let mut help = setting.help.trim().to_owned();
    let is_on = default.arity() == Arity::Switch && default.items() == ["on"];
    if let (true, [default]) = (default.arity() == Arity::One || is_on, &default.items()[..])
        && !default.is_empty()
    {
        help += &format!(" By default it is {default}.");
    }
    let arg = Arg::new(setting.name).long(setting.name).help(&help);
    let arg = arg.help_heading(Some(setting.heading).filter(|heading| !heading.is_empty()));
    let arg = if setting.name == BASELINE.name { arg.long_help(help + &baselines()) } else { arg };
    let arg = match default.arity() {
        Arity::Switch if is_on => {
            return arg
                .num_args(0..=1)
                .value_name("on|off")
                .value_parser(["on", "off"])
                .default_missing_value("on")
                .require_equals(true);
        }
        Arity::Switch => return arg.num_args(0).action(ArgAction::Set).default_missing_value("on"),
        Arity::One => arg.required(setting.name == DATA.name),
        Arity::List => arg.action(ArgAction::Append).value_delimiter(','),
        Arity::Repeated => arg.action(ArgAction::Append),
    };
    let arg = arg.value_name(setting.placeholder).allow_negative_numbers(true).allow_hyphen_values(setting.is_signed);
    match default.choices() {
        choices if choices.is_empty() => arg,
        choices => arg.value_parser(PossibleValuesParser::new(choices)).ignore_case(true),
    }
}

/// Each baseline with the question that it answers.
fn baselines() -> String {
    let named = Baseline::NAMES.into_iter().chain(["constant"]).filter_map(|name| Baseline::read(name).ok());
    named
        .map(|baseline| baseline.question())
        .fold("\n".into(), |list, (name, asks)| format!("{list}\n- {name}: {asks}"))
}

pub(super) fn flags(request: &mut Request) -> Vec<Arg> {
    let mut all = Vec::new();
    request.visit(&mut |setting, default| all.push(flag(setting, default)));
    all
}

/// Sets a field if its flag was given.
pub(super) fn read(matches: &ArgMatches, setting: &Setting, value: &mut dyn Field) -> Result<()> {
    let items: Vec<&str> = matches.get_many::<String>(setting.name).into_iter().flatten().map(String::as_str).collect();
    if items.is_empty() {
        return Ok(());
    }
    let typed = crate::words::quoted(&items.join(","));
    value.set(&items).map_err(|need| fault!(Settings, ["{typed} is no valid value for ", *setting, ": {need}"]))
}

pub(super) fn read_all(matches: &ArgMatches, request: &mut Request) -> Result<()> {
    let mut outcomes = Vec::new();
    request.visit(&mut |setting, value| outcomes.push(read(matches, setting, value)));
    outcomes.into_iter().collect()
}
