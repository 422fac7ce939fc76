//! How the attributions would change if the mean rows that their baselines come from were resampled too.
//!
//! All rows share those means, so their noise does not average out. Intervals that leave it out are too
//! narrow. The change is taken to first order, which needs no second explanation.

use std::collections::BTreeMap;

use super::bootstrap::{Buckets, Resample, Slot};
use super::columns::Columns;
use crate::attribution::{Attribution, Explanation};
use crate::numeric::logit;
use crate::results::Results;
use crate::settings::{Baseline, Score, Task};

/// The rows of a mean: those that are predicted as a class, or else all.
type Source = Option<usize>;

/// How far each mean is from its usual place in one resample.
pub(super) type Shifts = BTreeMap<Source, Vec<f64>>;

/// One row's attributions as a linear function of its mean row.
pub(super) struct Pull {
    source: Source,
    /// The derivative of each column's attribution by each of its features in the mean row.
    slopes: Vec<f32>,
    /// What one column gains, all lose in these shares: a contrast stays on the boundary, and a probability's slope
    /// changes with the baseline's.
    givers: Vec<f32>,
}

impl Pull {
    /// Adds the change in each absolute attribution, times `weight`, to `to`.
    pub fn add_change(&self, columns: &Columns, own: &[f32], shifts: &Shifts, weight: f64, to: &mut [f64]) {
        let Some(shift) = shifts.get(&self.source) else { return };
        let signed = |column: usize| if own[column] == 0.0 { 0.0 } else { weight.copysign(own[column].into()) };
        let mut gained = 0.0;
        for (column, to) in to.iter_mut().enumerate() {
            let gain: f64 =
                columns.features(column).iter().map(|&feature| f64::from(self.slopes[feature]) * shift[feature]).sum();
            *to += signed(column) * gain;
            gained += gain;
        }
        for (column, &share) in self.givers.iter().enumerate() {
            to[column] -= signed(column) * f64::from(share) * gained;
        }
    }
}

/// Attributions to a probability are those to its logit times the mean slope S between the two logits. This is S′ / S², by
/// the baseline's logit.
fn flattening(numbers: &Attribution) -> f32 {
    const STEP: f64 = 1e-3;
    let [from, to] = [numbers.baseline_score, numbers.score].map(|score| logit(score.clamp(1e-12, 1.0 - 1e-12)));
    let [before, after] = [from - STEP, from + STEP].map(|from| Score::Probability.mean_slope(from, to));
    ((after - before) / (2.0 * STEP * before * after)) as f32
}

pub(super) struct Drift {
    is_of_probability: bool,
    /// For stored contrasts that have no attributions from the data's mean.
    is_by_class: bool,
    /// Whether the run named its rows, which may then be only some of those that made the means.
    names_rows: bool,
    samples: BTreeMap<Source, Buckets>,
    /// The means that the run used.
    used: BTreeMap<Source, Vec<f32>>,
}

impl Drift {
    /// `None` unless the baselines come from means of the explained table.
    pub fn new(run: &Results) -> Option<Self> {
        let Task::Explain(task) = &run.settings.request.task else { return None };
        let is_by_class = run.has_unequal_shares();
        let is_of_means = is_by_class || run.has_from_mean || run.baseline() == Some(Baseline::Mean);
        (is_of_means && run.kind().has_columns && task.samples.is_none()).then(|| Self {
            is_of_probability: run.score == Score::Probability,
            is_by_class,
            names_rows: task.rows.is_some() || !task.ids.is_empty() || task.shard.is_some(),
            samples: BTreeMap::new(),
            used: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, slot: Slot, explanation: &Explanation) {
        let source = explanation.predicted.filter(|_| self.is_by_class);
        self.samples.entry(source).or_default().add(slot, 1.0, explanation.sample.iter().map(|&value| value.into()));
    }

    /// `own` are the row's attributions by column. `None` if it has no gradients, or went toward no such mean.
    pub fn pull(&mut self, columns: &Columns, numbers: &Attribution, own: &[f32]) -> Option<Pull> {
        let known = |value: f32| if value.is_nan() { 0.0 } else { value };
        let mut slopes: Vec<f32> = numbers.cumulated_gradients.iter().map(|&gradient| -known(gradient)).collect();
        if slopes.is_empty() {
            return None;
        }
        let Some(reference) = &numbers.reference else {
            self.used.entry(None).or_insert_with(|| numbers.baseline.clone());
            let factor = if self.is_of_probability { flattening(numbers) } else { 0.0 };
            return Some(Pull { source: None, slopes, givers: own.iter().map(|&own| known(own) * factor).collect() });
        };
        let source = Some(reference.class.filter(|_| reference.nearest.is_none())?);
        self.used.entry(source).or_insert_with(|| reference.point.clone());
        // Under a linear model a column's attribution is m·u, where u is its gradient times its way to the reference,
        // and its share is m = min(1, λu). So its derivative by u is 2m, or 1 once it has gone all the way.
        let mut givers = vec![0.0; own.len()];
        for (column, &share) in reference.shares.iter().enumerate() {
            let can_move = share < 0.999;
            let factor = if can_move { 2.0 * share } else { 1.0 };
            columns.features(column).iter().for_each(|&feature| slopes[feature] *= factor);
            givers[column] = if can_move { known(own[column]).abs() } else { 0.0 };
        }
        let total: f32 = givers.iter().sum();
        givers.iter_mut().for_each(|share| *share /= total);
        (total > 0.0).then_some(Pull { source, slopes, givers })
    }

    /// The shifts in each resample. `None` if the means were not made from the explained rows.
    pub fn shifts(&self, resamples: &[Resample], deviations: &[f32]) -> Option<Vec<Shifts>> {
        let mut shifts = vec![Shifts::new(); resamples.len()];
        for (source, used) in &self.used {
            let samples = self.samples.get(source)?;
            let mean = samples.mean()?;
            // Fixed features and wild cells set a few features apart in any case.
            let is_same = |&at: &usize| (mean[at] - f64::from(used[at])).abs() <= 1e-4 * f64::from(deviations[at]);
            if self.names_rows && 2 * (0..mean.len()).filter(is_same).count() <= mean.len() {
                return None;
            }
            for (shifts, resample) in shifts.iter_mut().zip(resamples) {
                let moved = samples.weighted_mean(|slot| resample.weight_of_rows(slot));
                shifts.extend(moved.map(|moved| (*source, moved.iter().zip(&mean).map(|(a, b)| a - b).collect())));
            }
        }
        (!self.used.is_empty()).then_some(shifts)
    }
}
