//! The shrunk correlation behind the Mahalanobis metric.

use nalgebra::DMatrix;

use crate::numeric::dot;

/// The least shrinkage, which keeps duplicate columns from making the matrix singular however many rows there are.
const LEAST_SHRINKAGE: f64 = 1e-3;

/// The correlation of standardised rows, shrunk toward the identity by Ledoit and Wolf's (2004) rule.
pub(super) fn shrunk_correlation(rows: impl ExactSizeIterator<Item = Vec<f64>>, features: usize) -> DMatrix<f64> {
    let count = rows.len() as f64;
    let (mut products, mut fourth_powers) = (vec![0.0; features * features], 0.0);
    for row in rows {
        for (sums, a) in products.chunks_exact_mut(features).zip(&row) {
            sums.iter_mut().zip(&row).for_each(|(sum, b)| *sum += a * b);
        }
        fourth_powers += dot(&row, &row).powi(2);
    }
    let correlation = DMatrix::from_vec(features, features, products) / count;
    let identity = DMatrix::identity(features, features);
    let sampling_error = (fourth_powers / count - correlation.norm_squared()) / count;
    let shrinkage = (sampling_error / (&correlation - &identity).norm_squared()).clamp(LEAST_SHRINKAGE, 1.0);
    if shrinkage.is_nan() { identity } else { correlation * (1.0 - shrinkage) + identity * shrinkage }
}
