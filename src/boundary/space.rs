//! The coordinates in which a foot point is sought: steps from the sample, in the free features, over their scales.

use nalgebra::{DMatrix, DVectorView};

use super::simplex::{Member, SLACK, Simplex, remove_part_along, shift_to_sum};
use crate::data::Domain;
use crate::error::{Error, Result, fault};
use crate::numeric::{dot, norm};
use crate::settings::METRIC;

/// A category's share is 0 or 1 if it is this close, so that rounding makes no blend of a real category.
const LEAST_SHARE: f64 = 3e-7;

/// A simplex's sum, as a linear function of a step.
pub(super) struct Sum {
    pub simplex: Simplex,
    /// Where its free features stand in a step.
    pub places: Vec<usize>,
    /// Their coefficients.
    pub normal: Vec<f64>,
}

impl Sum {
    pub fn of(&self, step: &[f64]) -> f64 {
        self.places.iter().zip(&self.normal).map(|(&place, weight)| weight * step[place]).sum()
    }

    /// Moves a step along the normal until, clipped to the bounds, it adds `room`. Returns whether the sum binds.
    fn shift(&self, step: &mut [f64], bounds: impl Fn(usize) -> (f64, f64), room: f64) -> bool {
        let member = |(&place, &weight): (&usize, &f64)| {
            let (low, high) = bounds(place);
            Member { value: step[place], weight, low, high }
        };
        let shift = shift_to_sum(&self.places.iter().zip(&self.normal).map(member).collect::<Vec<_>>(), room);
        let binds = shift > 0.0 || !self.simplex.has_reference;
        if binds {
            self.places.iter().zip(&self.normal).for_each(|(&place, weight)| step[place] -= shift * weight);
        }
        binds
    }
}

/// The features that may move, and the metric on them.
pub(super) struct Space {
    pub free: Vec<usize>,
    scales: Vec<f64>,
    pub sums: Vec<Sum>,
    /// For Mahalanobis: the precision of the free features, and its inverse, their covariance given the held ones.
    correlated: Option<(DMatrix<f64>, DMatrix<f64>)>,
}

impl Space {
    pub fn new(domain: &Domain, held: &[usize], simplexes: Vec<Simplex>) -> Result<Self> {
        let held: std::collections::HashSet<_> = held.iter().collect();
        let places: Vec<usize> =
            (0..domain.varying.len()).filter(|&place| !held.contains(&domain.varying[place])).collect();
        let free: Vec<usize> = places.iter().map(|&place| domain.varying[place]).collect();
        let correlated = domain.precision().filter(|_| !free.is_empty()).map(|precision| {
            let precision = precision.select_rows(&places).select_columns(&places);
            let covariance = precision.clone().cholesky().ok_or_else(|| {
                fault!(Data, ["the features' covariance is singular"], ["Use ", METRIC.is("standardized")])
            })?;
            Ok::<_, Error>((precision, covariance.inverse()))
        });
        let sum = |simplex: Simplex| {
            let members = simplex.features.iter().zip(&simplex.weights);
            let (places, normal): (Vec<usize>, _) = members
                .filter_map(|(feature, weight)| {
                    Some((free.binary_search(feature).ok()?, weight * domain.scale(*feature)))
                })
                .unzip();
            (!places.is_empty()).then_some(Sum { simplex, places, normal })
        };
        Ok(Self {
            sums: simplexes.into_iter().filter_map(sum).collect(),
            scales: free.iter().map(|&feature| domain.scale(feature)).collect(),
            free,
            correlated: correlated.transpose()?,
        })
    }

    /// The number of independent directions in which a step can go.
    pub fn dimensions(&self) -> usize {
        self.free.len() - self.fixed_sums().count()
    }

    fn fixed_sums(&self) -> impl Iterator<Item = &Sum> {
        self.sums.iter().filter(|sum| !sum.simplex.has_reference)
    }

    /// A direction without the parts that would change a fixed sum.
    pub fn keeping_sums(&self, mut direction: Vec<f64>) -> Vec<f64> {
        for sum in self.fixed_sums() {
            let mut own: Vec<f64> = sum.places.iter().map(|&place| direction[place]).collect();
            remove_part_along(&sum.normal, &mut own);
            sum.places.iter().zip(own).for_each(|(&place, value)| direction[place] = value);
        }
        direction
    }

    pub fn is_correlated(&self) -> bool {
        self.correlated.is_some()
    }

    pub fn length(&self, step: &[f64]) -> f64 {
        self.correlated
            .as_ref()
            .map_or_else(|| norm(step), |(precision, _)| dot(step, &times(precision, step)).max(0.0).sqrt())
    }

    /// The direction in which a function with this gradient rises fastest in the metric.
    pub fn steepest(&self, gradient: &[f64]) -> Vec<f64> {
        self.correlated.as_ref().map_or_else(|| gradient.to_vec(), |(_, covariance)| times(covariance, gradient))
    }

    /// The rise along [`Self::steepest`] for each unit of length.
    pub fn slope(&self, gradient: &[f64]) -> f64 {
        self.correlated.as_ref().map_or_else(
            || norm(gradient),
            |(_, covariance)| dot(gradient, &times(covariance, gradient)).max(0.0).sqrt(),
        )
    }

    /// A gradient by the step. How the model changes off a simplex is left out, so that it cannot steer the search.
    pub fn gradient(&self, by_features: &[f32]) -> Vec<f64> {
        let scaled =
            self.free.iter().zip(&self.scales).map(|(&feature, scale)| f64::from(by_features[feature]) * scale);
        self.keeping_sums(scaled.collect())
    }
}

fn times(matrix: &DMatrix<f64>, vector: &[f64]) -> Vec<f64> {
    (matrix * DVectorView::from_slice(vector, vector.len())).data.into()
}

/// That space around one sample, with the data's range and the simplexes as bounds.
pub(super) struct Frame<'a> {
    pub space: &'a Space,
    domain: &'a Domain,
    sample: &'a [f32],
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// What a step has to add to each sum, or may add at most. It is 0 for a sample of a real category with a feature.
    pub rooms: Vec<f64>,
}

impl<'a> Frame<'a> {
    pub fn new(space: &'a Space, domain: &'a Domain, sample: &'a [f32]) -> Self {
        let rooms = space.sums.iter().map(|sum| -sum.simplex.excess(|feature| sample[feature].into()));
        let rooms = rooms.map(|room| if room.abs() <= SLACK { 0.0 } else { room }).collect();
        let mut frame = Self { space, domain, sample, low: Vec::new(), high: Vec::new(), rooms };
        (frame.low, frame.high) = (frame.step_to(&domain.low), frame.step_to(&domain.high));
        // Held features can put a sum out of reach.
        for (room, sum) in frame.rooms.iter_mut().zip(&space.sums) {
            *room = room.max(sum.of(&frame.low)).min(sum.of(&frame.high));
        }
        frame
    }

    pub fn step_to(&self, point: &[f32]) -> Vec<f64> {
        self.space
            .free
            .iter()
            .zip(&self.space.scales)
            .map(|(&feature, scale)| (f64::from(point[feature]) - f64::from(self.sample[feature])) / scale)
            .collect()
    }

    /// Shifts a step so that clipping it to the range gives the nearest allowed step. Returns the sums that bind.
    pub fn shift_to_sums(&self, step: &mut [f64]) -> Vec<usize> {
        let bounds = |place: usize| (self.low[place], self.high[place]);
        (0..self.rooms.len()).filter(|&index| self.space.sums[index].shift(step, bounds, self.rooms[index])).collect()
    }

    /// The nearest step that keeps to the range and the simplexes, leaving correlation aside.
    pub fn confine(&self, step: &mut [f64]) {
        self.shift_to_sums(step);
        for ((value, &low), &high) in step.iter_mut().zip(&self.low).zip(&self.high) {
            *value = value.max(low).min(high);
        }
    }

    /// The nearest direction in which a move from `step` stays on the simplexes. Other features keep their parts.
    pub fn along_simplexes(&self, step: &[f64], mut direction: Vec<f64>) -> Vec<f64> {
        for (sum, room) in self.space.sums.iter().zip(&self.rooms) {
            // No part of the result is longer than the whole, so this is as good as no bound.
            let far: f64 = sum.places.iter().map(|&place| direction[place].abs()).sum();
            let bounds = |place: usize| {
                let least = LEAST_SHARE * (self.high[place] - self.low[place]);
                let reach = |gap: f64| if gap <= least { 0.0 } else { far };
                (-reach(step[place] - self.low[place]), reach(self.high[place] - step[place]))
            };
            if !sum.simplex.has_reference || sum.of(step) >= room - SLACK {
                sum.shift(&mut direction, bounds, 0.0);
            }
            for &place in &sum.places {
                direction[place] = direction[place].max(bounds(place).0).min(bounds(place).1);
            }
        }
        direction
    }

    /// The point that a step leads to, or the nearest to it within the range and on the simplexes.
    pub fn point(&self, step: impl IntoIterator<Item = f64>) -> Vec<f32> {
        let mut step: Vec<f64> = step.into_iter().collect();
        self.shift_to_sums(&mut step);
        let mut point = self.sample.to_vec();
        for ((&feature, scale), step) in self.space.free.iter().zip(&self.space.scales).zip(step) {
            point[feature] = ((f64::from(point[feature]) + step * scale) as f32)
                .max(self.domain.low[feature])
                .min(self.domain.high[feature]);
        }
        for feature in self.space.sums.iter().flat_map(|sum| &sum.places).map(|&place| self.space.free[place]) {
            let ends = [self.domain.low[feature], self.domain.high[feature]];
            let is_near = |end: &f32| (point[feature] - end).abs() <= LEAST_SHARE as f32 * (ends[1] - ends[0]);
            point[feature] = ends.into_iter().find(is_near).unwrap_or(point[feature]);
        }
        point
    }

    /// The sample, or the nearest point to it within the range and on the simplexes.
    pub fn anchor(&self) -> Vec<f32> {
        self.point(std::iter::repeat_n(0.0, self.low.len()))
    }

    pub fn distance(&self, point: &[f32]) -> f64 {
        self.space.length(&self.step_to(point))
    }
}
