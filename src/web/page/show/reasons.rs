//! For the simulated cohort: a quiz on a patient's main reason, and that patient's true reasons.

use super::explained::Explained;
use super::terms;
use crate::data::{Cohort, Column, find_class};
use crate::numeric::quantile;
use crate::results::DataRows;
use crate::settings::Task;
use crate::table::Table;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::answers::Answers;
use crate::web::page::state::controls;
use crate::words;

/// One of the cohort's rows, explained.
#[derive(Clone, Copy)]
pub(crate) struct Patient<'a> {
    own: Explained<'a>,
    cohort: &'a DataRows,
    terms: &'a [f32],
}

impl<'a> Patient<'a> {
    pub fn of(held: &'a Answers) -> Option<Self> {
        let (own, cohort) = (Explained::of(held.shown()?)?, held.truth()?);
        let Task::Explain(task) = &own.results.settings.request.task else { return None };
        let is_of_cohort =
            task.samples.is_none() && task.point.is_none() && cohort.schema.features == own.results.features;
        let terms = cohort.truth.as_ref().filter(|_| is_of_cohort)?.rows().nth(own.explanation.row)?;
        Some(Self { own, cohort, terms })
    }

    /// Whether the answer is held back until the user has guessed.
    pub fn is_asked(self) -> bool {
        dom::is_on("quiz") && controls::is_default("guess")
    }

    /// Each feature's true effect toward the class that is explained.
    pub fn effects(self) -> Vec<f32> {
        let is_outcome = find_class(&self.own.results.classes, Cohort::OUTCOME) == Some(self.own.numbers.target);
        self.terms.iter().map(|&term| if is_outcome { term } else { -term }).collect()
    }

    pub fn baseline(self) -> String {
        self.own
            .results
            .baseline_name()
            .map_or(self.own.results.method().title().into(), |name| terms::name_in("baseline", name))
    }

    /// "66 (54 to 79)", or the share of patients in this one's category.
    fn others(self, column: &Column) -> String {
        let (rows, sample) = (&self.cohort.rows, &self.own.explanation.sample);
        let mut values: Vec<f32> = rows.column(column.features()[0]).collect();
        values.sort_by(f32::total_cmp);
        if matches!(column, Column::Category(_)) || values.iter().all(|value| [0.0, 1.0].contains(value)) {
            let same =
                rows.rows().filter(|row| column.features().iter().all(|&feature| row[feature] == sample[feature]));
            return format!("{:.0}% have the same", 100.0 * same.count() as f64 / rows.len() as f64);
        }
        let [low, high] = [0.1, 0.9].map(|share| words::significant(quantile(&values, share), 3));
        format!("{low} to {high}")
    }

    pub fn show_quiz(self) -> Done {
        let (Explained { results, explanation, numbers }, schema) = (self.own, self.own.results.schema());
        let predicted = words::class(&results.classes[numbers.target]);
        dom::set_text("quiz-title", &format!("Why does the network say “{predicted}” for row {}?", explanation.row));
        dom::set_options("guess", schema.columns().iter().map(Column::name))?;

        let line = |column: Column| {
            [column.name().into(), column.describe(&explanation.sample).unwrap_or_default(), self.others(&column)]
        };
        dom::set_table(
            "quiz-table",
            &Table::new(["", "this patient", "most patients"], schema.columns().into_iter().map(line)),
        )
    }

    /// The guess, the truth and the baseline's answer.
    pub fn verdict(self) -> String {
        let schema = self.own.results.schema();
        let leading = |values: &[f32], size: fn(f32) -> f32| {
            let assessed = schema.columns().into_iter().filter(|column| !column.sum(values).is_nan());
            assessed
                .max_by(|a, b| size(a.sum(values)).total_cmp(&size(b.sum(values))))
                .map_or("", |column| column.name())
        };
        let (truth, found) = (leading(&self.effects(), |size| size), &self.own.numbers.attributions);
        let (blamed, longest) = (leading(found, |size| size), leading(found, f32::abs));
        let guess = controls::text("guess").map(|guess| format!("You guessed {guess}. ")).unwrap_or_default();
        let outcome = match (longest == blamed, blamed == truth) {
            (true, true) => "finds it".into(),
            (true, false) => format!("blames {blamed} most"),
            (false, _) => format!("gives its longest bar to {longest}, against the prediction"),
        };
        format!("{guess}The true main reason is {truth}. “{}” {outcome}.", self.baseline())
    }
}
