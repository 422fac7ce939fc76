//! What the comparison panel is asked.

use crate::settings::{CompareTask, ExplainTask, Task};
use crate::web::page::browser::dom;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Question {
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
            Self::Baselines => ("all", if has_baseline { &*chosen.method } else { "ig" }),
            Self::Methods => (&*chosen.baseline, "all"),
            Self::Axioms => return Task::Axioms(crate::settings::AxiomsTask::default()),
        };
        Task::Compare(CompareTask {
            baselines: vec![baselines.into()],
            methods: vec![methods.into()],
            explain: chosen.unplaced(),
            is_brief: true,
            ..CompareTask::default()
        })
    }
}
