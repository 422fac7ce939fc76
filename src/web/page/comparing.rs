//! The panel that sets baselines or methods side by side, or checks the axioms.

use super::canvas;
use super::dom::{self, Done};
use crate::job::{CompareTask, ExplainTask, Output, Task};
use crate::plot::Chart;
use crate::report::{axioms, comparison};
use crate::table::Table;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    Baselines,
    Methods,
    Axioms,
}

impl Question {
    /// Each with its button.
    pub const ALL: [(&str, Self); 3] =
        [("compare-baselines", Self::Baselines), ("compare-methods", Self::Methods), ("check-axioms", Self::Axioms)];

    /// All baselines under the chosen method, or all methods from the chosen baseline.
    pub fn task(self, chosen: ExplainTask) -> Task {
        let has_baseline = chosen.checked_method().is_ok_and(|method| method.takes_baseline());
        let (baselines, methods) = match self {
            Self::Baselines => ("all", if has_baseline { chosen.method.as_str() } else { "ig" }),
            Self::Methods => (chosen.baseline.as_str(), "all"),
            Self::Axioms => return Task::Axioms(Vec::new()),
        };
        Task::Compare(CompareTask {
            baselines: vec![baselines.into()],
            methods: vec![methods.into()],
            explain: ExplainTask { rows: None, ..chosen },
            ..CompareTask::default()
        })
    }
}

pub(super) fn show(answer: Option<&(Question, Output)>) -> Done {
    for (id, question) in Question::ALL {
        let is_shown = answer.is_some_and(|(asked, _)| *asked == question);
        dom::element(id).set_attribute("aria-pressed", if is_shown { "true" } else { "false" })?;
    }
    dom::show("comparison", answer.is_some())?;
    let (lead, table, findings, key, charts) = match answer {
        Some((_, Output::Comparison(compared))) => {
            let warnings = compared.notes.iter().filter(|note| note.is_warning).map(|note| note.text.clone());
            (
                format!("{} {}", comparison::lead(compared), comparison::BOLD),
                comparison::table(compared),
                comparison::findings(compared).into_iter().chain(warnings).collect(),
                comparison::key(compared),
                Chart::of_comparison(compared),
            )
        }
        Some((_, Output::Axioms(table))) => {
            (axioms::LEAD.into(), axioms::table(table), axioms::examples(table), Vec::new(), None)
        }
        _ => return Ok(()),
    };
    dom::set_text("comparison-lead", &lead);
    fill_table(&table)?;
    dom::set_children("findings", "li", findings)?;
    dom::show("comparison-key", !key.is_empty())?;
    dom::set_children("comparison-key", "li", key)?;
    dom::show("curves", charts.is_some())?;
    ["deletion", "insertion"]
        .into_iter()
        .zip(charts.iter().flatten())
        .try_for_each(|(id, chart)| canvas::draw(id, chart))
}

fn fill_table(table: &Table) -> Done {
    dom::set_text("comparison-table", "");
    let line = || dom::append(&dom::element("comparison-table"), "tr", "");
    let header = line()?;
    table
        .header
        .iter()
        .try_for_each(|text| dom::append(&header, if text.is_empty() { "td" } else { "th" }, text).map(drop))?;
    for row in &table.rows {
        let line = line()?;
        for (column, cell) in row.iter().enumerate() {
            dom::append(&line, if column == 0 { "th" } else { "td" }, &cell.text)?.set_class_name(cell.tone.class());
        }
    }
    Ok(())
}
