//! The named parts of a row that a report ranks.

use crate::attribution::Attribution;
use crate::data::Schema;
use crate::results::Results;

/// A table's columns, in the order of [`Schema::columns`], channels, an atlas's regions, or whole inputs. An image has none.
#[derive(Default)]
pub(crate) struct Columns {
    pub names: Vec<String>,
    /// Regions have none, since each result holds their sums.
    features: Vec<Vec<usize>>,
}

impl Columns {
    pub fn of_run(run: &Results) -> Self {
        match run.space {
            Some(_) if !run.columns.is_empty() => Self { names: run.columns.clone(), features: Vec::new() },
            _ => Self::of(&run.schema()),
        }
    }

    pub fn of(schema: &Schema) -> Self {
        let (names, features) = (schema.kind().parts)(schema).into_iter().unzip();
        Self { names, features }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn features(&self, column: usize) -> &[usize] {
        &self.features[column]
    }

    /// Each column's attribution. One whose features are all held fixed has NaN.
    pub fn sums(&self, numbers: &Attribution) -> Vec<f32> {
        if self.features.is_empty() {
            return numbers.column_attributions.clone();
        }
        let sum = |features: &Vec<usize>| {
            let assessed =
                features.iter().map(|&feature| numbers.attributions[feature]).filter(|value| !value.is_nan());
            assessed.reduce(|a, b| a + b).unwrap_or(f32::NAN)
        };
        self.features.iter().map(sum).collect()
    }
}
