//! What is counted over all rows: labels, warnings, references, and how the integrals went.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::groups::Marks;
use super::performance::Predictions;
use super::sample::{Measures, measures};
use crate::attribution::Explanation;
use crate::message::Code;
use crate::results::{Computation, Count, LEAST_ROWS, Trust};

const MOST_REFERENCES: usize = 4;

#[derive(Default)]
struct Kinds(BTreeMap<String, usize>);

impl Kinds {
    fn add(&mut self, kind: &str) {
        match self.0.get_mut(kind) {
            Some(count) => *count += 1,
            None => drop(self.0.insert(kind.to_owned(), 1)),
        }
    }

    fn falling(&self) -> Vec<(&str, usize)> {
        let mut counts: Vec<_> = self.0.iter().map(|(kind, &count)| (kind.as_str(), count)).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

fn withholding(counts: Vec<(&str, usize)>, least: usize) -> Vec<Count> {
    counts
        .into_iter()
        .map(|(kind, count)| Count { kind: kind.into(), count: (count >= least).then_some(count) })
        .collect()
}

#[derive(Default)]
pub(super) struct Counts {
    pub explanations: usize,
    explained: usize,
    marks: Marks,
    pub predictions: Predictions,
    /// The unit of the first row with each hash of values.
    values: HashMap<u64, u64>,
    copies: usize,
    labels: BTreeMap<usize, usize>,
    unexplained: Kinds,
    warnings: Kinds,
    references: Kinds,
    has_typical_reference: bool,
    has_ids: bool,
    filled: usize,
    has_estimates: bool,
    most_nodes: usize,
    pub largest: Measures,
}

impl Counts {
    pub fn add(&mut self, explanation: &Explanation) {
        self.explanations += 1;
        self.marks.add(explanation);
        explanation.label.into_iter().for_each(|label| *self.labels.entry(label).or_default() += 1);
        explanation.doubts().for_each(|(_, message)| self.warnings.add(message.headline()));
        self.filled += usize::from(explanation.warning_codes.contains(&Code::FilledValues));
        self.has_ids |= explanation.id.is_some();
        explanation.reason().into_iter().for_each(|reason| self.unexplained.add(reason.headline()));
        let Some(numbers) = explanation.attribution() else { return };
        self.explained += 1;
        self.has_estimates |= !numbers.exact;
        self.most_nodes = self.most_nodes.max(numbers.nodes);
        for (largest, value) in self.largest.iter_mut().zip(measures(numbers)) {
            *largest = largest.iter().copied().chain(value).reduce(f64::max);
        }
        if let Some(reference) = &numbers.reference {
            // The nearest rows' own name can give a row's number.
            let is_nearest = reference.nearest.is_some();
            self.references.add(if is_nearest {
                "nearby rows that are predicted as the other class"
            } else {
                &reference.name
            });
            self.has_typical_reference |= reference.class.is_some() && !is_nearest;
        }
    }

    /// The least count that is told.
    fn least(&self, rows: usize, is_aggregate: bool) -> usize {
        if is_aggregate { (LEAST_ROWS * self.explanations).div_ceil(rows.max(1)) } else { 0 }
    }

    /// For a row that has not come before. Rows with one `unit` are resampled together, so they count as no copies.
    pub fn add_values(&mut self, explanation: &Explanation, unit: u64) {
        let mut hasher = DefaultHasher::new();
        (explanation.label, explanation.text.as_ref().map(|text| &text.tokens)).hash(&mut hasher);
        explanation
            .sample
            .iter()
            .filter(|_| explanation.text.is_none())
            .for_each(|value| hasher.write_u32(value.to_bits()));
        self.copies += usize::from(*self.values.entry(hasher.finish()).or_insert(unit) != unit);
    }

    /// `event` is the class that the report points toward.
    pub fn trust(&self, rows: usize, is_aggregate: bool, event: usize, is_quantity: bool) -> Trust {
        let least = self.least(rows, is_aggregate);
        let accuracy = self.marks.accuracy().filter(|_| self.marks.labelled >= least);
        let majority = accuracy.and(self.labels.values().max());
        Trust {
            rows,
            explanations: self.explanations,
            performance: self.predictions.finish(event, is_quantity, least),
            copies: if self.copies < least { 0 } else { self.copies },
            accuracy,
            majority_accuracy: majority.map(|&most| most as f64 / self.marks.labelled as f64),
            unexplained: withholding(self.unexplained.falling(), least),
            warnings: withholding(self.warnings.falling(), least),
            other_baseline: None,
        }
    }

    /// Without what the bootstrap and the sample add.
    pub fn computation(&self, rows: usize, is_aggregate: bool) -> Computation {
        let (least, mut references) = (self.least(rows, is_aggregate), self.references.falling());
        // A reference names a class, which may be a rare one.
        let named = references.iter().take(MOST_REFERENCES).filter(|(_, count)| *count >= least).count();
        let rest = references.split_off(named).iter().map(|(_, count)| count).sum();
        references.extend((rest > 0).then_some(("another", rest)));
        Computation {
            explained: self.explained,
            is_exact: !self.has_estimates,
            most_nodes: self.most_nodes,
            references: withholding(references, least),
            resamples: 0,
            resamples_reference: false,
            sampled_rows: 0,
            has_typical_reference: self.has_typical_reference,
            has_ids: self.has_ids,
            filled: withholding(vec![("filled", self.filled)], least).pop().filter(|_| self.filled > 0),
        }
    }
}
