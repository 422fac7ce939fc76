//! The search's samples against the exact boundary of two features.

use serde::{Deserialize, Serialize};

use super::lab::Lab;
use crate::Matrix;
use crate::error::Result;
use crate::numeric::{dot, extent, quantile, squared_distance};
use crate::results::Map;

/// As shares of the data's width: the inner boundary is this near a row, and a sample covers this much around it.
const INNER: f64 = 0.05;
const COVERED: f64 = 0.01;
/// The boundary's length is measured in pieces of at most this share of the width.
const PIECE: f64 = 0.001;

type Segment = [[f64; 2]; 2];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Exactness {
    pub walks: usize,
    pub samples: usize,
    /// The larger of the two features' ranges.
    pub data_width: f64,
    /// From the samples to the exact boundary.
    pub median_distance: f64,
    pub largest_distance: f64,
    /// The share of the inner boundary's length that has a sample nearby.
    pub coverage: Option<f64>,
}

impl Exactness {
    /// `None` if no walk arrived.
    pub fn new(lab: &Lab, plane: &Map) -> Result<Option<Self>> {
        let (found, segments) = (lab.search(&lab.search_settings())?, plane.segments.as_deref().unwrap_or_default());
        let (samples, inner) = (places(&found.baselines), Inner::new(lab.data.rows()));
        let to_boundary =
            |at: &[f64; 2]| segments.iter().map(|segment| distance(segment, at)).fold(f64::INFINITY, f64::min);
        let mut distances: Vec<f64> = samples.iter().map(to_boundary).collect();
        distances.sort_by(f64::total_cmp);
        let (mut length, mut covered) = (0.0, 0.0);
        for (at, piece) in inner.pieces(segments).filter(|(at, _)| inner.contains(at)) {
            length += piece;
            covered += piece * f64::from(is_near(&at, &samples, COVERED * inner.width));
        }
        Ok(distances.last().map(|&largest_distance| Self {
            walks: found.samples.len() + found.failures.len(),
            samples: samples.len(),
            data_width: inner.width,
            median_distance: quantile(&distances, 0.5),
            largest_distance,
            coverage: (length > 0.0).then(|| covered / length),
        }))
    }
}

/// The part of the plane that is near the data.
pub(super) struct Inner {
    rows: Vec<[f64; 2]>,
    width: f64,
}

impl Inner {
    pub fn new(rows: &Matrix) -> Self {
        let ranges = [0, 1].map(|feature| extent(rows.column(feature).map(f64::from)));
        Self { rows: places(rows), width: ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max) }
    }

    pub fn contains(&self, at: &[f64; 2]) -> bool {
        is_near(at, &self.rows, INNER * self.width)
    }

    /// Whether a place is twice as far from the data as the inner boundary may be.
    pub fn is_far_from(&self, at: &[f64; 2]) -> bool {
        !is_near(at, &self.rows, 2.0 * INNER * self.width)
    }

    /// The middle and the length of each short piece of the segments.
    pub fn pieces(&self, segments: &[Segment]) -> impl Iterator<Item = ([f64; 2], f64)> {
        segments.iter().flat_map(|[a, b]| {
            let length = squared_distance(a, b).sqrt();
            let count = (length / (PIECE * self.width)).ceil();
            let middle =
                move |piece: usize| [0, 1].map(|axis| a[axis] + (piece as f64 + 0.5) / count * (b[axis] - a[axis]));
            (0..count as usize).map(move |piece| (middle(piece), length / count))
        })
    }
}

fn places(rows: &Matrix) -> Vec<[f64; 2]> {
    rows.rows().map(|row| [row[0].into(), row[1].into()]).collect()
}

fn is_near(at: &[f64; 2], others: &[[f64; 2]], radius: f64) -> bool {
    others.iter().any(|other| squared_distance(at, other) <= radius * radius)
}

fn distance([a, b]: &Segment, at: &[f64; 2]) -> f64 {
    let (along, to) = ([b[0] - a[0], b[1] - a[1]], [at[0] - a[0], at[1] - a[1]]);
    let share = (dot(&along, &to) / dot(&along, &along).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    squared_distance(&to, &along.map(|along| share * along)).sqrt()
}
