//! How far a point is from real rows, relative to how far those are from each other.

use crate::data::{Dataset, Domain, Schema};
use crate::error::Result;
use crate::model::vectorized;
use crate::numeric::quantile;
use crate::random::subset;

const MOST_ROWS: usize = 1_000;

/// A point is far if it is this many spacings from every row, and farther than all but a hundredth of the rows are from a neighbour.
const FAR: f64 = 3.0;
/// It must also be this share of the data's radius away. With few features the rows lie so close together that any gap
/// between two classes would otherwise count as far.
const SHARE_OF_RADIUS: f64 = 0.3;
/// The rows whose distances from a point are worked out side by side.
const LANES: usize = 8;

/// How many rows can have all their distances from each other measured in a moment.
pub(super) fn rows_to_measure(schema: &Schema) -> usize {
    let features = schema.size().min(schema.kind().most_measured);
    (200_000_000 / features).isqrt().clamp(32, MOST_ROWS)
}

/// Points on their side: for each coordinate, its value in several points.
#[derive(Default)]
pub(super) struct Points {
    blocks: Vec<Vec<[f64; LANES]>>,
    count: usize,
}

impl Points {
    pub fn push(&mut self, point: &[f64]) {
        if self.count.is_multiple_of(LANES) {
            self.blocks.push(vec![[0.0; LANES]; point.len()]);
        }
        let block = &mut self.blocks[self.count / LANES];
        block.iter_mut().zip(point).for_each(|(lanes, value)| lanes[self.count % LANES] = *value);
        self.count += 1;
    }

    pub fn squared_distances(&self, point: &[f64]) -> Vec<f64> {
        let mut all = vec![[0.0; LANES]; self.blocks.len()];
        vectorized(
            #[inline(always)]
            || {
                for (squares, block) in all.iter_mut().zip(&self.blocks) {
                    let mut sums = [0.0; LANES];
                    for (lanes, value) in block.iter().zip(point) {
                        for lane in 0..LANES {
                            sums[lane] += (lanes[lane] - value) * (lanes[lane] - value);
                        }
                    }
                    *squares = sums;
                }
            },
        );
        let mut all = all.into_flattened();
        all.truncate(self.count);
        all
    }
}

/// Four running minima, which the compiler can keep in vector registers.
fn least(values: &[f64]) -> f64 {
    let (lesser, (fours, rest)) = (|a: f64, b: f64| if b < a { b } else { a }, values.as_chunks::<4>());
    let leasts =
        fours.iter().fold([f64::INFINITY; 4], |leasts, four| std::array::from_fn(|at| lesser(leasts[at], four[at])));
    leasts.iter().chain(rest).copied().fold(f64::INFINITY, lesser)
}

pub(super) struct Spacing {
    /// In the default metric, whichever chose the baseline: raw units would hide a long move in a feature with small values.
    domain: Domain,
    /// A seeded subset of the rows, in the metric's Euclidean space.
    rows: Points,
    /// The median distance from one of them to the nearest other that differs from it.
    median: Option<f64>,
    far: f64,
}

impl Spacing {
    pub fn new(data: &Dataset, seed: u64) -> Result<Self> {
        let mut domain = Domain::new(data, data.schema.kind().metric)?;
        if data.schema.kind().is_large {
            let some = subset(seed, domain.varying.len(), data.schema.kind().most_measured)
                .into_iter()
                .map(|place| domain.varying[place]);
            domain.varying = some.collect();
        }
        let (mut rows, mut gaps) = (Points::default(), Vec::<f64>::new());
        data.rows.visit(&subset(seed, data.rows.len(), rows_to_measure(&data.schema)), |row| {
            let point = domain.embed(row);
            let mut own = rows.squared_distances(&point);
            for (own, gap) in own.iter_mut().zip(&mut gaps) {
                *own = if *own > 0.0 { *own } else { f64::INFINITY };
                *gap = if *own < *gap { *own } else { *gap };
            }
            gaps.push(least(&own));
            rows.push(&point);
        })?;
        let mut gaps: Vec<f64> = gaps.into_iter().filter(|gap| gap.is_finite()).map(f64::sqrt).collect();
        gaps.sort_by(f64::total_cmp);
        let median = (!gaps.is_empty()).then(|| quantile(&gaps, 0.5));
        let centre = domain.embed(&domain.mean_row());
        let radius = (rows.squared_distances(&centre).iter().sum::<f64>() / rows.count as f64).sqrt();
        let far = median.map_or(FAR, |median| FAR.max(quantile(&gaps, 0.99).max(SHARE_OF_RADIUS * radius) / median));
        Ok(Self { domain, rows, median, far })
    }

    /// `None` if the data has no two different rows.
    pub fn remoteness(&self, point: &[f32]) -> Option<f64> {
        let (median, point) = (self.median?, self.domain.embed(point));
        Some(least(&self.rows.squared_distances(&point)).sqrt() / median)
    }

    pub fn is_far(&self, remoteness: f64) -> bool {
        remoteness > self.far
    }
}
