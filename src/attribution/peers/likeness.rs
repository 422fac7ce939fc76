//! Whether a mean is like a real row: about as near to rows as those are to each other.
//!
//! The mean of two clusters lies in the gap between them, and that of unaligned heartbeats is a flat line.

use crate::attribution::spacing::Points;
use crate::data::Dataset;
use crate::error::Result;
use crate::random::subset;

const USUAL_GAPS: f64 = 2.0;
/// Scans are not kept in memory, and this many of their voxels tell whether one distance is twice another.
const VOXELS: usize = 1 << 13;
const MOST_FEATURES: usize = 1 << 17;
/// A table's column with no more values than these is a kind of category, whose mean lies between them in any case.
const FEW_VALUES: usize = 10;
/// With up to this many columns, the distance to the very nearest row is a matter of chance, so a later one counts.
const NARROW: usize = 100;

pub(super) struct Likeness {
    /// The features that count, each with its factor.
    features: Vec<(usize, f64)>,
    rows: Points,
    /// How many rows are nearer than the one that counts.
    rank: usize,
    /// The median of the rows' own squared distances to theirs, if they have any.
    usual: Option<f64>,
}

impl Likeness {
    /// `weights` are those of the features' squared differences.
    pub fn new(data: &Dataset, rows: &[usize], weights: &[f64]) -> Result<Self> {
        let has_many_values = |feature: usize| {
            let mut values: Vec<u32> = rows.iter().map(|&row| data.rows.row(row)[feature].to_bits()).collect();
            values.sort_unstable();
            values.chunk_by(|a, b| a == b).count() > FEW_VALUES
        };
        let some =
            subset(0, weights.len(), if data.schema.kind().is_large { VOXELS } else { MOST_FEATURES }).into_iter();
        let counted = some.filter(|&feature| !data.schema.kind().has_columns || has_many_values(feature));
        let features: Vec<_> = counted.map(|feature| (feature, weights[feature].sqrt())).collect();
        let is_narrow = data.schema.kind().has_columns && features.len() <= NARROW;
        let rank = if is_narrow { (rows.len() / 50).max((rows.len() / 4).min(10)) } else { 0 };
        let mut own = Self { features, rows: Points::default(), rank, usual: None };
        let mut distances: Vec<Vec<f64>> = Vec::new();
        data.rows.visit(rows, |row| {
            let point = own.embed(row);
            let to_earlier = own.rows.squared_distances(&point);
            distances.iter_mut().zip(&to_earlier).for_each(|(earlier, &distance)| earlier.push(distance));
            distances.push([&to_earlier[..], &[0.0]].concat());
            own.rows.push(&point);
        })?;
        // Copies of a row, and other visits of its patient, would make the usual gap seem tiny.
        let is_stranger = |a: usize, b: usize| data.ids.as_ref().is_none_or(|ids| ids[a] != ids[b]);
        let gap = |(distances, &row): (Vec<f64>, &usize)| {
            let others = distances.into_iter().zip(rows).filter(|&(to, &other)| to > 0.0 && is_stranger(row, other));
            at_rank(others.map(|(to, _)| to).collect(), rank)
        };
        let gaps: Vec<f64> = distances.into_iter().zip(rows).filter_map(gap).collect();
        let middle = gaps.len() / 2;
        Ok(Self { usual: at_rank(gaps, middle), ..own })
    }

    /// A value that is not known is left at zero.
    fn embed(&self, row: &[f32]) -> Vec<f64> {
        let known = |value: f32| if value.is_nan() { 0.0 } else { f64::from(value) };
        self.features.iter().map(|&(feature, factor)| factor * known(row[feature])).collect()
    }

    pub fn admits(&self, point: &[f32]) -> bool {
        let own = at_rank(self.rows.squared_distances(&self.embed(point)), self.rank);
        own.zip(self.usual).is_none_or(|(own, usual)| own <= USUAL_GAPS.powi(2) * usual)
    }
}

fn at_rank(mut values: Vec<f64>, rank: usize) -> Option<f64> {
    (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f64::total_cmp).1)
}
