//! How a synthetic set departs from the paper's recipe.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;

/// Changes to a synthetic set. What is `None` stays as in the paper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Draw {
    /// The number of rows.
    pub size: Option<usize>,
    /// The noise, as a multiple of the paper's.
    pub noise: Option<f64>,
}

impl Draw {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(self.size.is_none_or(|size| size >= 8), Settings, "--size must be at least 8");
        ensure!((0.0..=100.0).contains(&self.noise()), Settings, "--noise must be from 0 to 100");
        Ok(())
    }

    pub(super) fn noise(&self) -> f64 {
        self.noise.unwrap_or(1.0)
    }
}
