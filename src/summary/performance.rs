//! How well the model predicts the labels of the explained rows.
//!
//! Each measure is nearly a sum over the rows, whose terms give its variance. The terms of rows with one id are added up
//! first. For the AUC that is the method of DeLong, as Obuchowski extended it to clusters.

use std::collections::BTreeMap;

use crate::attribution::Explanation;
use crate::numeric::{logit, mid_rank, sigmoid};
use crate::results::{CalibrationBin, LEAST_ROWS, Performance};

/// With more classes, only the accuracy is given.
const MOST_CLASSES: usize = 20;
const MOST_BINS: usize = 10;
/// The fewest rows in a bin of the calibration.
const LEAST_IN_BIN: usize = 20;
/// Of a 95% interval.
const Z: f64 = 1.96;

/// For each labelled row.
#[derive(Default)]
pub(super) struct Predictions {
    units: Vec<u64>,
    /// The label and the predicted class.
    classes: Vec<[usize; 2]>,
    /// Its probabilities or, for a regression, its prediction and its label.
    values: Vec<f64>,
}

/// A value, and each row's term in its error.
struct Estimate(f64, Vec<f64>);

/// The mean of the values that there are.
fn mean(values: impl Iterator<Item = Option<f64>>) -> Estimate {
    let values = Vec::from_iter(values);
    let count = values.iter().flatten().count() as f64;
    let mean = values.iter().flatten().sum::<f64>() / count;
    Estimate(mean, values.iter().map(|value| value.map_or(0.0, |value| (value - mean) / count)).collect())
}

impl Predictions {
    pub fn add(&mut self, one: &Explanation, unit: u64) {
        let prediction = one.attribution().or(one.from_mean.as_deref()).map(|numbers| numbers.score);
        let values = one.measured.zip(prediction).map_or(one.probabilities.clone(), |(label, own)| vec![own, label]);
        if let Some(classes) = one.label.zip(one.predicted).filter(|_| (2..=MOST_CLASSES).contains(&values.len())) {
            self.units.push(unit);
            self.classes.push(classes.into());
            self.values.extend(values);
        }
    }

    fn rows(&self) -> impl Iterator<Item = (&[f64], [usize; 2])> {
        self.values.chunks(self.values.len() / self.units.len()).zip(self.classes.iter().copied())
    }

    fn error(&self, Estimate(_, terms): &Estimate) -> f64 {
        let mut by_unit = BTreeMap::<u64, f64>::new();
        self.units.iter().zip(terms).for_each(|(&unit, term)| *by_unit.entry(unit).or_default() += term);
        let units = by_unit.len() as f64;
        (by_unit.values().map(|term| term * term).sum::<f64>() * units / (units - 1.0).max(1.0)).sqrt()
    }

    fn plain(&self, estimate: Estimate) -> [f64; 3] {
        [0.0, -Z, Z].map(|times| estimate.0 + times * self.error(&estimate))
    }

    /// Wilson's interval, for as many independent rows as would give this error.
    fn share(&self, hits: impl Iterator<Item = Option<bool>>) -> [f64; 3] {
        let hits = Vec::from_iter(hits);
        let (estimate, rows) = (mean(hits.iter().map(|hit| hit.map(f64::from))), hits.iter().flatten().count() as f64);
        let share = estimate.0;
        wilson(share, (share * (1.0 - share) / self.error(&estimate).powi(2)).min(rows))
    }

    /// Of one class against the rest.
    fn auc(&self, class: usize) -> Option<Estimate> {
        let [others, own] = [false, true].map(|is_own| {
            let mut scores = Vec::from_iter(
                self.rows().filter(|(_, [label, _])| (*label == class) == is_own).map(|(row, _)| row[class]),
            );
            scores.sort_by(f64::total_cmp);
            scores
        });
        let placed = |is_own: bool| {
            let place = |score: &f64| if is_own { mid_rank(&others, score) } else { 1.0 - mid_rank(&own, score) };
            mean(self.rows().map(|(row, [label, _])| ((label == class) == is_own).then(|| place(&row[class]))))
        };
        (!own.is_empty() && !others.is_empty()).then(|| {
            let [Estimate(auc, of_own), Estimate(_, of_others)] = [true, false].map(placed);
            Estimate(auc, of_own.iter().zip(of_others).map(|(a, b)| a + b).collect())
        })
    }

    fn calibration(&self, event: usize) -> Vec<CalibrationBin> {
        let mut rows = Vec::from_iter(self.rows().map(|(row, [label, _])| (row[event], f64::from(label == event))));
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let bins = (rows.len() / LEAST_IN_BIN).min(MOST_BINS);
        // No tie is parted, so the order of the rows does not count.
        let mut ends = Vec::from_iter(
            (1..=bins).map(|bin| rows.partition_point(|row| row.0 <= rows[bin * rows.len() / bins - 1].0)),
        );
        ends.dedup();
        let bin = |(&start, &end): (&usize, &usize)| {
            let (own, count) = (&rows[start..end], (end - start) as f64);
            let [observed, low, high] = wilson(own.iter().map(|row| row.1).sum::<f64>() / count, count);
            CalibrationBin {
                rows: own.len(),
                predicted: own.iter().map(|row| row.0).sum::<f64>() / count,
                observed,
                low,
                high,
            }
        };
        [0].iter().chain(&ends).zip(&ends).map(bin).filter(|bin| bin.rows >= LEAST_ROWS).collect()
    }

    /// `event` is the class that the sensitivity is of. A measure that rests on fewer than `least` rows is left out.
    pub fn finish(&self, event: usize, is_quantity: bool, least: usize) -> Performance {
        let mut found = Performance::default();
        if self.units.len() < LEAST_ROWS.max(least) {
            return found;
        }
        if is_quantity {
            let errors = || self.rows().map(|(row, _)| row[0] - row[1]);
            let (squares, centre) =
                (mean(errors().map(|error| Some(error * error))), mean(self.rows().map(|(row, _)| Some(row[1]))).0);
            let spread = mean(self.rows().map(|(row, _)| Some((row[1] - centre).powi(2))));
            let terms = squares.1.iter().zip(&spread.1).map(|(own, all)| (squares.0 / spread.0 * all - own) / spread.0);
            found.put(
                "r2",
                self.plain(Estimate(1.0 - squares.0 / spread.0, terms.collect())).map(|value| value.min(1.0)),
            );
            found.put(
                "mean_absolute_error",
                self.plain(mean(errors().map(|error| Some(error.abs())))).map(|value| value.max(0.0)),
            );
            found.put("root_mean_squared_error", self.plain(squares).map(|value| value.max(0.0).sqrt()));
            return found;
        }
        let (classes, events) =
            (self.values.len() / self.units.len(), self.classes.iter().filter(|own| own[0] == event).count());
        found.is_one_sided = self.classes.iter().all(|own| own[1] == self.classes[0][1]);
        if events.min(self.units.len() - events) < least.max(1) {
            return found;
        }
        let each = Vec::from_iter(
            (0..classes).filter(|&class| classes > 2 || class == event).filter_map(|class| self.auc(class)),
        );
        let over = |of: &dyn Fn(&Estimate) -> f64| each.iter().map(of).sum::<f64>() / each.len() as f64;
        let auc = Estimate(over(&|own| own.0), (0..self.units.len()).map(|row| over(&|own| own.1[row])).collect());
        // On the logit's scale the interval stays between 0 and 1. Where the classes part perfectly, the error is 0.
        let reach = Z * self.error(&auc) / (auc.0 * (1.0 - auc.0));
        let rarer = events.min(self.units.len() - events) as f64;
        found.put(
            "auc",
            if reach.is_normal() {
                [auc.0, sigmoid(logit(auc.0) - reach), sigmoid(logit(auc.0) + reach)]
            } else {
                wilson(auc.0, rarer)
            },
        );
        for (name, is_event) in [("sensitivity", true), ("specificity", false)] {
            let hit = |&[label, predicted]: &[usize; 2]| {
                ((label == event) == is_event).then_some((predicted == event) == is_event)
            };
            found.put(name, self.share(self.classes.iter().map(hit)));
        }
        let miss = |(row, [label, _]): (&[f64], [usize; 2])| {
            let squares: f64 =
                row.iter().enumerate().map(|(class, own)| (own - f64::from(class == label)).powi(2)).sum();
            Some(if classes == 2 { squares / 2.0 } else { squares })
        };
        found.put("brier", self.plain(mean(self.rows().map(miss))).map(|value| value.max(0.0)));
        (found.events, found.calibration) = (Some(events), self.calibration(event));
        found
    }
}

/// The share, and the ends of its interval.
fn wilson(share: f64, rows: f64) -> [f64; 3] {
    let (centre, reach) =
        (share + Z * Z / (2.0 * rows), Z * (share * (1.0 - share) / rows + (Z / (2.0 * rows)).powi(2)).sqrt());
    let [low, high] = [-reach, reach].map(|reach| ((centre + reach) / (1.0 + Z * Z / rows)).clamp(0.0, 1.0));
    [share, low, high]
}
