//! The named parts of a row that a report ranks.

use crate::data::{Channels, Schema};

/// A table's columns, in the order of [`Schema::columns`], or a signal's channels. An image has none.
pub(crate) struct Columns {
    pub names: Vec<String>,
    features: Vec<Vec<usize>>,
}

impl Columns {
    pub fn of(schema: &Schema) -> Self {
        let (names, features) = match Channels::of(&schema.shape) {
            _ if schema.is_table() => {
                schema.columns().iter().map(|column| (column.name().to_owned(), column.features().to_vec())).unzip()
            }
            Some(signal) if signal.count > 1 => {
                (0..signal.count).map(|channel| (Channels::name(channel), signal.features(channel).collect())).unzip()
            }
            _ => Default::default(),
        };
        Self { names, features }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn features(&self, column: usize) -> &[usize] {
        &self.features[column]
    }

    /// Each column's attribution. One whose features are all held fixed has NaN.
    pub fn sums(&self, attributions: &[f32]) -> Vec<f32> {
        let sum = |features: &Vec<usize>| {
            let assessed = features.iter().map(|&feature| attributions[feature]).filter(|value| !value.is_nan());
            assessed.reduce(|a, b| a + b).unwrap_or(f32::NAN)
        };
        self.features.iter().map(sum).collect()
    }
}
