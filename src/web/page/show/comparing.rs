//! The panel that sets baselines or methods side by side, or checks the axioms.

use super::terms::{self, name_in};
use crate::report::{axioms, comparison};
use crate::results::Output;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::question::Question;

/// Calls an answer's baselines and methods what the page's lists call them.
pub(crate) fn rename(answer: &mut Output) {
    match answer {
        Output::Comparison(compared) => {
            compared.fill = name_in("baseline", &compared.fill);
            for entry in &mut compared.entries {
                entry.name = name_in(if entry.name == entry.method { "method" } else { "baseline" }, &entry.name);
                entry.method = name_in("method", &entry.method);
                entry.baseline = entry.baseline.as_deref().map(|name| name_in("baseline", name));
            }
        }
        Output::Axioms(table) => table.methods.iter_mut().for_each(|row| row.method = name_in("method", &row.method)),
        _ => {}
    }
}

/// An answer that is not `is_whole` shows its rows so far, and no conclusions.
pub(crate) fn show(answer: Option<&Output>, is_whole: bool) -> Done {
    for (question, _, id) in Question::ALL {
        dom::element(id).set_attribute("aria-pressed", &(Question::asked() == Some(question)).to_string())?;
    }
    dom::show("comparison", answer.is_some())?;
    let (lead, table, findings, key, advice) = match answer {
        Some(Output::Comparison(compared)) => {
            let notes =
                compared.notes.iter().filter(|note| note.is_warning || note.code == crate::message::Code::LeftOut);
            (
                format!("{} {}", comparison::lead(compared), comparison::BOLD),
                comparison::table(compared),
                comparison::findings(compared)
                    .into_iter()
                    .chain(notes.map(|note| terms::worded(&note.message)))
                    .collect(),
                comparison::key(compared),
                comparison::advice(compared),
            )
        }
        Some(Output::Axioms(table)) => {
            (axioms::LEAD.into(), axioms::table(table), axioms::examples(table), axioms::key(), axioms::advice(table))
        }
        _ => return Ok(()),
    };
    dom::set_text("comparison-lead", &lead);
    dom::set_table("comparison-table", &table)?;
    dom::set_children("findings", "li", findings.iter().filter(|_| is_whole))?;
    dom::set_text("comparison-advice", if is_whole { &advice } else { "" });
    dom::set_children("comparison-key", "li", key)
}
