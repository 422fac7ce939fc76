//! Keeps a wild cell, such as 999 for a missing value, from flattening its column in training.

use crate::Matrix;
use crate::data::Fences;
use crate::numeric::{extent, mean_and_deviation};

/// A column that has wild cells, measured without them.
pub(super) struct Tamed {
    pub feature: usize,
    pub mean: f32,
    pub deviation: f32,
}

/// Pulls each wild cell in to half its column's range beyond the other values.
///
/// There it no longer swamps its batch, and still stands apart, since it may be just what marks a class.
pub(super) fn tame(rows: &mut Matrix, fences: &Fences) -> Vec<Tamed> {
    let features = 0..rows.columns();
    let of_feature = |feature: usize| {
        rows.column(feature).find(|&value| fences.is_wild(feature, value))?;
        let others: Vec<f64> =
            rows.column(feature).filter(|&value| !fences.is_wild(feature, value)).map(f64::from).collect();
        let (mean, deviation) = mean_and_deviation(&others)?;
        let deviation = deviation.filter(|&deviation| deviation > 0.0)?;
        let (low, high) = extent(others);
        let reach = (high - low) / 2.0;
        rows.rows_mut().for_each(|row| row[feature] = row[feature].clamp((low - reach) as f32, (high + reach) as f32));
        Some(Tamed { feature, mean: mean as f32, deviation: deviation as f32 })
    };
    features.filter_map(of_feature).collect()
}
