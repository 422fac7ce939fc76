//! The coordinates in which a foot point is sought: steps from the sample, in the free features, over their scales.

use nalgebra::{DMatrix, DVectorView};

use crate::data::Domain;
use crate::numeric::{dot, norm};
use crate::{Error, Result};

/// The features that may move, and the metric on them.
pub(super) struct Space {
    pub free: Vec<usize>,
    scales: Vec<f64>,
    /// For Mahalanobis: the precision of the free features, and its inverse, their covariance given the held ones.
    correlated: Option<(DMatrix<f64>, DMatrix<f64>)>,
}

impl Space {
    pub fn new(domain: &Domain, held: &[usize]) -> Result<Self> {
        let held: std::collections::HashSet<_> = held.iter().collect();
        let places: Vec<usize> =
            (0..domain.varying.len()).filter(|&place| !held.contains(&domain.varying[place])).collect();
        let free: Vec<usize> = places.iter().map(|&place| domain.varying[place]).collect();
        let correlated = domain.precision().filter(|_| !free.is_empty()).map(|precision| {
            let precision = precision.select_rows(&places).select_columns(&places);
            let covariance = precision
                .clone()
                .cholesky()
                .ok_or_else(|| Error::Data("the features' covariance is singular; use another metric".into()))?;
            Ok::<_, Error>((precision, covariance.inverse()))
        });
        Ok(Self {
            scales: free.iter().map(|&feature| domain.scale(feature)).collect(),
            free,
            correlated: correlated.transpose()?,
        })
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

    pub fn gradient(&self, by_features: &[f32]) -> Vec<f64> {
        self.free.iter().zip(&self.scales).map(|(&feature, scale)| f64::from(by_features[feature]) * scale).collect()
    }
}

fn times(matrix: &DMatrix<f64>, vector: &[f64]) -> Vec<f64> {
    (matrix * DVectorView::from_slice(vector, vector.len())).data.into()
}

/// That space around one sample, with the data's range as bounds.
pub(super) struct Frame<'a> {
    pub space: &'a Space,
    domain: &'a Domain,
    sample: &'a [f32],
    pub low: Vec<f64>,
    pub high: Vec<f64>,
}

impl<'a> Frame<'a> {
    pub fn new(space: &'a Space, domain: &'a Domain, sample: &'a [f32]) -> Self {
        let mut frame = Self { space, domain, sample, low: Vec::new(), high: Vec::new() };
        (frame.low, frame.high) = (frame.step_to(&domain.low), frame.step_to(&domain.high));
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

    /// The point that a step leads to, clipped to the data's range.
    pub fn point(&self, step: impl IntoIterator<Item = f64>) -> Vec<f32> {
        let mut point = self.sample.to_vec();
        for ((&feature, scale), step) in self.space.free.iter().zip(&self.space.scales).zip(step) {
            point[feature] = ((f64::from(point[feature]) + step * scale) as f32)
                .max(self.domain.low[feature])
                .min(self.domain.high[feature]);
        }
        point
    }

    /// The sample, or the nearest point to it within the range.
    pub fn anchor(&self) -> Vec<f32> {
        self.point(std::iter::repeat(0.0))
    }

    pub fn distance(&self, point: &[f32]) -> f64 {
        self.space.length(&self.step_to(point))
    }
}
