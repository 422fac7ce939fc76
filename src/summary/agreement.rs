//! How far two rankings agree, as those of two models or of two baselines.

use super::bootstrap::ranks;
use super::columns::Columns;
use crate::attribution::Attribution;
use crate::attribution::quality::rank_correlation;
use crate::data::Schema;
use crate::results::Agreement;

const LEADING_COLUMNS: usize = 5;
/// Of pixels, one in this many leads.
const LEADING_PIXELS: usize = 10;

/// The sums of the absolute attributions: of each column, channel or region that a report ranks, or else of each feature.
pub(crate) struct Ranking {
    columns: Columns,
    sums: Vec<f64>,
    is_of_features: bool,
}

impl Ranking {
    pub fn new(schema: &Schema) -> Self {
        Self { columns: Columns::of(schema), sums: Vec::new(), is_of_features: false }
    }

    pub fn add(&mut self, numbers: &Attribution) {
        let of_columns = self.columns.sums(numbers);
        self.is_of_features = of_columns.is_empty();
        let values = if self.is_of_features { &numbers.attributions } else { &of_columns };
        self.sums.resize(values.len(), 0.0);
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += f64::from(value.abs()));
    }

    /// `None` if either has all its columns level.
    pub fn agreement(&self, other: &Self) -> Option<Agreement> {
        let assessed = self.sums.iter().zip(&other.sums).filter(|(a, b)| !a.is_nan() && !b.is_nan());
        let (own, others): (Vec<f64>, Vec<f64>) = assessed.unzip();
        let leading = match self.is_of_features {
            false => (own.len() / 2).clamp(1, LEADING_COLUMNS),
            true => own.len().div_ceil(LEADING_PIXELS),
        };
        // Columns without any attribution tie, which must not count as leading.
        let leads =
            |sums: &[f64]| Vec::from_iter(ranks(sums).iter().zip(sums).map(|(&at, &sum)| at <= leading && sum > 0.0));
        let shared = leads(&own).into_iter().zip(leads(&others)).filter(|&(a, b)| a && b).count().min(leading);
        Some(Agreement { rank_correlation: rank_correlation(&own, &others)?, leading, shared })
    }
}
