//! From a place on the map back to an input, by kernel regression.

use crate::Matrix;
use crate::numeric::{quantile, squared_distance};

/// A point with a smaller share of the weight changes nothing that float32 can hold.
const LEAST_SHARE: f64 = 1e-7;

pub(crate) struct InverseMap<'a> {
    places: &'a [[f64; 2]],
    points: &'a Matrix,
    /// The median squared distance from a place to the nearest other.
    spacing: f64,
}

impl<'a> InverseMap<'a> {
    pub(super) fn new(places: &'a [[f64; 2]], points: &'a Matrix) -> Self {
        let gap = |own: &[f64; 2]| {
            places.iter().map(|other| squared_distance(own, other)).filter(|&gap| gap > 0.0).fold(1.0, f64::min)
        };
        let mut gaps: Vec<f64> = places.iter().map(gap).collect();
        gaps.sort_by(f64::total_cmp);
        Self { places, points, spacing: quantile(&gaps, 0.5) }
    }

    /// A blend of the points that `is_used`. The kernel has a heavy tail, so that clusters blend across the gap between them.
    pub fn input_at(&self, at: [f64; 2], is_used: impl Fn(usize) -> bool) -> Vec<f32> {
        let weight = |(point, place): (usize, &[f64; 2])| {
            f64::from(is_used(point)) / (1.0 + squared_distance(&at, place) / self.spacing).powi(2)
        };
        let weights: Vec<f64> = self.places.iter().enumerate().map(weight).collect();
        let (total, mut input) = (weights.iter().sum::<f64>(), vec![0.0; self.points.columns()]);
        for (weight, point) in
            weights.iter().zip(self.points.rows()).filter(|(weight, _)| **weight > LEAST_SHARE * total)
        {
            input.iter_mut().zip(point).for_each(|(sum, &value)| *sum += weight / total * f64::from(value));
        }
        input.into_iter().map(|value| value as f32).collect()
    }
}
