//! The contrast's reference. The control `toward` holds it as the flag takes it, and a list and a number show it.

use super::controls::{self, text};
use crate::web::page::browser::dom::{self, Done};

/// The list and the number.
pub(crate) const PARTS: [&str; 2] = ["toward-kind", "toward-amount"];
const ROW: &str = "row";
/// The kinds that take a number, each with what that is and its default.
const AMOUNTS: [[&str; 3]; 3] = [["nearest", "Rows", "1"], ["blur", "Pixels", "5"], [ROW, "Its number", "0"]];

/// Shows the control in its parts. False if they cannot hold it.
pub(crate) fn split() -> bool {
    let value = dom::value("toward");
    let (kind, amount) = match value.split_once(':') {
        None if value.parse::<u32>().is_ok() => (ROW, value.as_str()),
        parts => parts.unwrap_or((&value, "")),
    };
    let takes_amount = AMOUNTS.iter().any(|[own, ..]| *own == kind);
    controls::hold(PARTS[0], kind)
        && controls::hold(PARTS[1], amount)
        && (takes_amount || amount.is_empty())
        && !value.starts_with(ROW)
}

/// After the user has changed this part.
pub(crate) fn join(part: &str) {
    let amount = text(PARTS[1]).filter(|_| part == PARTS[1]);
    let value = match (dom::value(PARTS[0]), amount) {
        (kind, amount) if kind == ROW => amount.unwrap_or("0".into()),
        (kind, Some(amount)) => format!("{kind}:{amount}"),
        (kind, None) => kind,
    };
    dom::set_value("toward", &value);
    if !split() {
        join(PARTS[0]);
    }
}

pub(crate) fn show(applies: bool) -> Done {
    let amount = AMOUNTS.into_iter().find(|[kind, ..]| *kind == dom::value(PARTS[0]));
    if let Some([_, name, default]) = amount {
        dom::set_text("toward-amount-name", name);
        dom::element(PARTS[1]).set_attribute("placeholder", default)?;
    }
    dom::show("toward-control", applies)?;
    dom::show("toward-amount-control", applies && amount.is_some())
}
