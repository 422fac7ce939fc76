//! Means over part of a row, and layer normalisation.

use candle_core::Tensor;

use super::flat_like;
use crate::Result;

/// The mean of each run of `length` values.
#[derive(Clone, Debug)]
pub(crate) struct Mean {
    pub length: usize,
}

impl Mean {
    pub(super) fn forward(&self, x: &Tensor) -> Result<Tensor> {
        flat_like(x, &x.reshape(((), self.length))?.mean(1)?)
    }

    pub(super) fn backward(&self, dy: &Tensor) -> Result<Tensor> {
        let shared = (dy.reshape(((), 1))? / self.length as f64)?;
        flat_like(dy, &shared.broadcast_as((shared.dim(0)?, self.length))?)
    }
}

/// Gives each run of `length` values mean 0 and variance 1. Its gain and bias are an [`Affine`](super::Affine) after it.
#[derive(Clone, Debug)]
pub(crate) struct LayerNorm {
    pub length: usize,
    pub epsilon: f64,
}

impl LayerNorm {
    /// The centred runs and their deviations.
    fn moments(&self, x: &Tensor) -> Result<(Tensor, Tensor)> {
        let runs = x.reshape(((), self.length))?;
        let centred = runs.broadcast_sub(&runs.mean_keepdim(1)?)?;
        let deviation = (centred.sqr()?.mean_keepdim(1)? + self.epsilon)?.sqrt()?;
        Ok((centred, deviation))
    }

    pub(super) fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let (centred, deviation) = self.moments(x)?;
        flat_like(x, &centred.broadcast_div(&deviation)?)
    }

    /// `(dy − mean(dy) − y · mean(dy · y)) / deviation`
    pub(super) fn backward(&self, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
        let (y, dy) = (y.reshape(((), self.length))?, dy.reshape(((), self.length))?);
        let along_y = y.broadcast_mul(&(&dy * &y)?.mean_keepdim(1)?)?;
        flat_like(x, &(dy.broadcast_sub(&dy.mean_keepdim(1)?)? - along_y)?.broadcast_div(&self.moments(x)?.1)?)
    }
}
