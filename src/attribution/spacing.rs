//! How far a point is from real rows, relative to how far those are from each other.

use crate::data::{Dataset, Domain, Metric, squared_distance};
use crate::message::Result;
use crate::numeric::quantile;
use crate::random::subset;

const MOST_ROWS: usize = 1_000;
/// Remoteness is a ratio of distances, which this many of a scan's voxels estimate well.
const MOST_VOXELS: usize = 1 << 17;
/// A point is far if it is this many spacings from every row, and farther than all but a hundredth of the rows are from a neighbour.
const FAR: f64 = 3.0;
/// It must also be this share of the data's radius away. With few features the rows lie so close together that any gap
/// between two classes would otherwise count as far.
const SHARE_OF_RADIUS: f64 = 0.3;

pub(super) struct Spacing {
    /// In the default metric, whichever chose the baseline: raw units would hide a long move in a feature with small values.
    domain: Domain,
    /// A seeded subset of the rows, in the metric's Euclidean space.
    rows: Vec<Vec<f64>>,
    /// The median distance from one of them to the nearest other that differs from it.
    median: Option<f64>,
    far: f64,
}

impl Spacing {
    pub fn new(data: &Dataset, seed: u64) -> Result<Self> {
        let (mut domain, mut features) = (Domain::new(data, Metric::default_for(&data.schema))?, data.rows.columns());
        if data.schema.is_scan() {
            let some = subset(seed, domain.varying.len(), MOST_VOXELS).into_iter().map(|place| domain.varying[place]);
            (domain.varying, features) = (some.collect(), features.min(MOST_VOXELS));
        }
        let (most, mut rows) = ((200_000_000 / features).isqrt().clamp(32, MOST_ROWS), Vec::new());
        data.rows.visit(&subset(seed, data.rows.len(), most), |row| rows.push(domain.embed(row)))?;
        let mut gaps = vec![f64::INFINITY; rows.len()];
        for (a, b) in (0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let gap = squared_distance(&rows[a], &rows[b]);
            if gap > 0.0 {
                (gaps[a], gaps[b]) = (gaps[a].min(gap), gaps[b].min(gap));
            }
        }
        let mut gaps: Vec<f64> = gaps.into_iter().filter(|gap| gap.is_finite()).map(f64::sqrt).collect();
        gaps.sort_by(f64::total_cmp);
        let median = (!gaps.is_empty()).then(|| quantile(&gaps, 0.5));
        let centre = domain.embed(&domain.mean_row());
        let radius = (rows.iter().map(|row| squared_distance(row, &centre)).sum::<f64>() / rows.len() as f64).sqrt();
        let far = median.map_or(FAR, |median| FAR.max(quantile(&gaps, 0.99).max(SHARE_OF_RADIUS * radius) / median));
        Ok(Self { domain, rows, median, far })
    }

    /// `None` if the data has no two different rows.
    pub fn remoteness(&self, point: &[f32]) -> Option<f64> {
        let (median, point) = (self.median?, self.domain.embed(point));
        Some(self.rows.iter().map(|row| squared_distance(row, &point)).fold(f64::INFINITY, f64::min).sqrt() / median)
    }

    pub fn is_far(&self, remoteness: f64) -> bool {
        remoteness > self.far
    }
}
