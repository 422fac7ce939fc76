//! The panel that sets baselines or methods side by side, or checks the axioms.

use super::dom::{self, Done};
use crate::job::{CompareTask, ExplainTask, Output, Task};
use crate::report::{axioms, comparison};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Baselines,
    Methods,
    Axioms,
}

impl Question {
    /// Each with its value of the control `compare`, and its button.
    pub const ALL: [(Self, &str, &str); 3] = [
        (Self::Baselines, "baselines", "compare-baselines"),
        (Self::Methods, "methods", "compare-methods"),
        (Self::Axioms, "axioms", "check-axioms"),
    ];

    pub fn asked() -> Option<Self> {
        Self::ALL.into_iter().find(|(_, value, _)| *value == dom::value("compare")).map(|(question, ..)| question)
    }

    /// All baselines under the chosen method, or all methods from the chosen baseline.
    pub fn task(self, chosen: &ExplainTask) -> Task {
        let has_baseline = chosen.checked_method().is_ok_and(|method| method.takes_baseline());
        let (baselines, methods) = match self {
            Self::Baselines => ("all", if has_baseline { chosen.method.as_str() } else { "ig" }),
            Self::Methods => (chosen.baseline.as_str(), "all"),
            Self::Axioms => return Task::Axioms(crate::job::AxiomsTask::default()),
        };
        Task::Compare(CompareTask {
            baselines: vec![baselines.into()],
            methods: vec![methods.into()],
            explain: chosen.unplaced(),
            ..CompareTask::default()
        })
    }
}

pub(super) fn show(answer: Option<&Output>) -> Done {
    for (question, _, id) in Question::ALL {
        dom::element(id).set_attribute("aria-pressed", &(Question::asked() == Some(question)).to_string())?;
    }
    dom::show("comparison", answer.is_some())?;
    let (lead, table, findings, key) = match answer {
        Some(Output::Comparison(compared)) => {
            let warnings = compared.notes.iter().filter(|note| note.is_warning).map(|note| note.text.clone());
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
    dom::set_children("findings", "li", findings.into_iter().map(super::status::in_page_terms))?;
    dom::set_children("comparison-key", "li", key)
}
