//! One of a row's several inputs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::scans::Space;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Input {
    pub name: String,
    /// The place of its first feature in the row.
    pub first: usize,
    pub shape: Vec<usize>,
    /// Whether the model gets it by its name, and not by its place.
    pub is_keyword: bool,
    /// Whether it was given as one code for each category column.
    pub is_encoded: bool,
    /// Those of its own features that reach the model as they are, and are not explained.
    pub passed: Vec<usize>,
    pub space: Option<Space>,
}

impl Input {
    pub fn features(&self) -> Range<usize> {
        self.first..self.first + self.shape.iter().product::<usize>()
    }

    pub fn is_explained(&self) -> bool {
        self.passed.len() < self.features().len()
    }

    /// The sum of its values that are assessed, or NaN if none is.
    pub fn sum(&self, values: &[f32]) -> f32 {
        let assessed = values[self.features()].iter().filter(|value| !value.is_nan());
        assessed.map(|&value| f64::from(value)).reduce(|a, b| a + b).unwrap_or(f64::NAN) as f32
    }
}
