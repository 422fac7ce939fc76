//! The panel that sets baselines or methods side by side, or checks the axioms.

use super::terms;
use crate::job::Output;
use crate::report::{axioms, comparison};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::question::Question;

pub(crate) fn show(answer: Option<&Output>) -> Done {
    for (question, _, id) in Question::ALL {
        dom::element(id).set_attribute("aria-pressed", &(Question::asked() == Some(question)).to_string())?;
    }
    dom::show("comparison", answer.is_some())?;
    let (lead, table, findings, key) = match answer {
        Some(Output::Comparison(compared)) => {
            let warnings = compared.notes.iter().filter(|note| note.is_warning).map(terms::of_note);
            (
                format!("{} {}", comparison::lead(compared), comparison::BOLD),
                comparison::table(compared),
                comparison::findings(compared).into_iter().chain(warnings).collect(),
                comparison::key(compared),
            )
        }
        Some(Output::Axioms(table)) => (axioms::LEAD.into(), axioms::table(table), axioms::examples(table), Vec::new()),
        _ => return Ok(()),
    };
    dom::set_text("comparison-lead", &lead);
    dom::set_table("comparison-table", &table)?;
    dom::set_children("findings", "li", findings)?;
    dom::set_children("comparison-key", "li", key)
}
