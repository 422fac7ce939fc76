//! A bootstrap whose memory does not grow with the rows.
//!
//! Each row falls into a bucket by its hash, and only the buckets' sums are kept. The buckets are independent draws
//! just as the rows are, so resampling them estimates the same spread.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;

use crate::numeric::quantile;
use crate::random::Stream;

/// Where a row's values are summed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub model: usize,
    pub bucket: usize,
}

/// The number of rows in each slot, and the sums of their values.
#[derive(Default)]
pub(super) struct Buckets(BTreeMap<Slot, (f64, Vec<f64>)>);

impl Buckets {
    pub fn add(&mut self, slot: Slot, rows: f64, values: impl ExactSizeIterator<Item = f64>) {
        let (count, sums) = self.0.entry(slot).or_insert_with(|| (0.0, vec![0.0; values.len()]));
        *count += rows;
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(slot, (rows, sums))| self.add(slot, rows, sums.into_iter()));
    }

    pub fn mean(&self) -> Option<Vec<f64>> {
        self.weighted_mean(|_| 1.0)
    }

    /// `None` if no row has any weight.
    pub fn weighted_mean(&self, weight_of: impl Fn(Slot) -> f64) -> Option<Vec<f64>> {
        let (mut total, mut means) = (0.0, Vec::new());
        for (&slot, (rows, sums)) in &self.0 {
            let weight = weight_of(slot);
            if weight > 0.0 {
                means.resize(sums.len(), 0.0);
                means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean += weight * sum);
                total += weight * rows;
            }
        }
        means.iter_mut().for_each(|mean| *mean /= total);
        (total > 0.0).then_some(means)
    }

    /// Resamples of the buckets and the models that these sums have.
    pub fn resamples(&self, count: usize, mut stream: Stream) -> Vec<Resample> {
        let used = |part: fn(&Slot) -> usize| Vec::from_iter(BTreeSet::from_iter(self.0.keys().map(part)));
        let (buckets, models) = (used(|slot| slot.bucket), used(|slot| slot.model));
        let mut draw = |from: &[usize], draws: usize| {
            let mut times = vec![0; from.last().map_or(0, |last| last + 1)];
            (0..draws).for_each(|_| times[from[stream.random_range(0..from.len() as u32) as usize]] += 1);
            times
        };
        // Drawing all m models would understate their variance by (m − 1)/m, which matters since they are so few.
        let drawn_models = models.len() - usize::from(models.len() > 1);
        (0..count)
            .map(|_| Resample { buckets: draw(&buckets, buckets.len()), models: draw(&models, drawn_models) })
            .collect()
    }
}

/// How often each bucket and each model was drawn.
pub(super) struct Resample {
    buckets: Vec<u16>,
    models: Vec<u16>,
}

impl Resample {
    pub fn weight(&self, slot: Slot) -> f64 {
        self.weight_of_rows(slot) * f64::from(self.models.get(slot.model).copied().unwrap_or(0))
    }

    pub fn weight_of_rows(&self, slot: Slot) -> f64 {
        self.buckets.get(slot.bucket).copied().unwrap_or(0).into()
    }
}

/// The ends of the middle 95% of some values.
pub(super) fn interval(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    (!sorted.is_empty()).then(|| [0.025, 0.975].map(|share| quantile(&sorted, share)))
}

/// Each value's rank from 1, the largest first. Equal values share the best of their ranks, and NaN does not count.
pub(super) fn ranks(values: &[f64]) -> Vec<usize> {
    let mut falling: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    falling.sort_by(|a, b| b.total_cmp(a));
    values.iter().map(|value| 1 + falling.partition_point(|other| other > value)).collect()
}
