//! How a synthetic set departs from the paper's recipe.

use crate::error::{Result, ensure};
use crate::settings::{Draw, NOISE, SIZE};

impl Draw {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(self.size.is_none_or(|size| size >= 8), Settings, [SIZE, " must be at least 8"]);
        ensure!((0.0..=100.0).contains(&self.noise()), Settings, [NOISE, " must be from 0 to 100"]);
        Ok(())
    }

    pub(super) fn noise(&self) -> f64 {
        self.noise.unwrap_or(1.0)
    }
}
