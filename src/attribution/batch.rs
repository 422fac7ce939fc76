//! The results of some rows, as arrays. A row's struct and its words are made only when something asks for them.

use std::collections::BTreeMap;

use super::doubt::{Doubt, Obstacle, Refusal};
use super::explanation::{Explanation, Outcome};
use super::numbers::{Lines, Numbers};
use crate::data::{Schema, Text};
use crate::matrix::Matrix;
use crate::message::Message;

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    /// Each row's number.
    pub rows: Vec<usize>,
    /// Empty if the rows have none.
    pub ids: Vec<String>,
    pub texts: Vec<Text>,
    /// Each as the row and the feature.
    pub filled: Vec<(usize, usize)>,
    pub measured: Vec<f64>,
    pub labels: Vec<Option<usize>>,
    pub predicted: Vec<Option<usize>>,
    pub probabilities: Lines<f64>,
    pub samples: Matrix,
    pub own: Numbers,
    /// These two have the meaning that they have in an [`Explanation`], and are empty unless some row has them.
    pub from_mean: Numbers,
    pub nearest: Numbers,
    pub doubts: Vec<Vec<Doubt>>,
    /// For each row that has no numbers of its own.
    pub refusals: BTreeMap<usize, Refusal>,
}

impl Batch {
    pub(super) fn new(rows: Vec<usize>, samples: Matrix) -> Self {
        let (count, (ids, probabilities, from_mean, nearest, refusals)) = (rows.len(), Default::default());
        let (labels, predicted, own, doubts) =
            (vec![None; count], vec![None; count], Numbers::new(count), vec![Vec::new(); count]);
        Self {
            rows,
            ids,
            texts: Vec::new(),
            filled: Vec::new(),
            measured: Vec::new(),
            labels,
            predicted,
            probabilities,
            samples,
            own,
            from_mean,
            nearest,
            doubts,
            refusals,
        }
    }

    /// Rows of a label that the data has no boundary for.
    pub fn without_boundary(rows: Vec<usize>, samples: Matrix, predicted: Vec<Option<usize>>, why: &Message) -> Self {
        let refusal =
            Refusal::no_boundary("The data has no boundary for the row's label", why.clone().between("", "."));
        Self {
            refusals: (0..rows.len()).map(|row| (row, refusal.clone())).collect(),
            predicted,
            ..Self::new(rows, samples)
        }
    }

    /// What NumPy's arrays hold of rows that have been made, or read from a file.
    pub fn of(explanations: &[Explanation], features: usize) -> Self {
        let samples = Matrix::from_rows(features, explanations.iter().map(|one| &one.sample));
        let mut batch = Self::new(explanations.iter().map(|one| one.row).collect(), samples);
        batch.ids = explanations.iter().filter_map(|one| one.id.clone()).collect();
        batch.texts = explanations.iter().filter_map(|one| one.text.as_deref().cloned()).collect();
        batch.from_mean = Numbers::new(explanations.len());
        for (row, one) in explanations.iter().enumerate() {
            batch.filled.extend(one.filled.iter().map(|&feature| (row, feature)));
            (batch.labels[row], batch.predicted[row]) = (one.label, one.predicted);
            batch.probabilities.set(row, explanations.len(), one.probabilities.iter().copied());
            batch.doubts[row] = one.doubts().map(|(code, message)| Doubt::worded(code, message.into_owned())).collect();
            one.from_mean.iter().for_each(|numbers| batch.from_mean.set_row(row, numbers));
            let obstacle = match &one.outcome {
                Outcome::Ok(numbers) => {
                    batch.own.set_row(row, numbers);
                    continue;
                }
                Outcome::NoBoundary { .. } => Obstacle::NoBoundary,
                Outcome::Skipped { .. } => Obstacle::Skipped,
                Outcome::Failed { .. } => Obstacle::Failed,
            };
            batch.refusals.insert(row, Refusal(obstacle, one.reason().unwrap_or_default().into_owned()));
        }
        batch
    }

    pub fn filled_in(&self, row: usize) -> impl Iterator<Item = usize> + Clone {
        let later = &self.filled[self.filled.partition_point(|own| own.0 < row)..];
        later.iter().take_while(move |own| own.0 == row).map(|own| own.1)
    }

    pub fn explanations(self, schema: &Schema) -> impl Iterator<Item = Explanation> {
        (0..self.rows.len()).map(move |row| self.explanation(row, schema))
    }

    fn explanation(&self, row: usize, schema: &Schema) -> Explanation {
        let warning_messages = Vec::from_iter(self.doubts[row].iter().map(|doubt| doubt.message(schema)));
        let (outcome, reason_message) = match self.own.row(row) {
            Some(mut numbers) => {
                numbers.nearest = self.nearest.row(row);
                (Outcome::Ok(numbers), None)
            }
            None => (self.refusals[&row].outcome(), Some(Box::new(self.refusals[&row].1.clone()))),
        };
        Explanation {
            row: self.rows[row],
            id: self.ids.get(row).cloned(),
            text: self.texts.get(row).cloned().map(Box::new),
            filled: self.filled_in(row).collect(),
            measured: self.measured.get(row).copied(),
            label: self.labels[row],
            predicted: self.predicted[row],
            probabilities: self.predicted[row].map(|_| self.probabilities.get(row).to_vec()).unwrap_or_default(),
            sample: self.samples.row(row).to_vec(),
            outcome,
            from_mean: self.from_mean.row(row),
            warnings: warning_messages.iter().map(ToString::to_string).collect(),
            warning_codes: self.doubts[row].iter().map(|doubt| doubt.code).collect(),
            mentions: warning_messages
                .iter()
                .chain(reason_message.as_deref())
                .flat_map(Message::mentions)
                .cloned()
                .collect(),
            warning_messages,
            reason_message,
        }
    }
}
