//! Means over part of a row, layer normalisation, and softmax.

use candle_core::Tensor;

use super::{Engine, Nature, Rule, by_kernel, by_kernel_of_two, flat_like};
use crate::error::Result;
use crate::model::kernels::runs;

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
}

impl Rule for LayerNorm {
    fn nature(&self) -> Nature<'_> {
        Nature::Other("layer normalisation")
    }

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        if engine.has_kernels() {
            return by_kernel(inputs[0], |x| runs::normalize(x, self.length, self.epsilon as f32));
        }
        let (centred, deviation) = self.moments(inputs[0])?;
        flat_like(inputs[0], &centred.broadcast_div(&deviation)?)
    }

    /// `(dy − mean(dy) − y · mean(dy · y)) / deviation`
    fn backward(&self, engine: Engine, inputs: &[&Tensor], y: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let (x, length) = (inputs[0], self.length);
        if engine.has_kernels() {
            return Ok(vec![by_kernel_of_two(x, dy, |x, dy| {
                runs::normalize_back(x, dy, length, self.epsilon as f32)
            })?]);
        }
        let (y, dy) = (y.reshape(((), length))?, dy.reshape(((), length))?);
        let along_y = y.broadcast_mul(&(&dy * &y)?.mean_keepdim(1)?)?;
        Ok(vec![flat_like(
            x,
            &(dy.broadcast_sub(&dy.mean_keepdim(1)?)? - along_y)?.broadcast_div(&self.moments(x)?.1)?,
        )?])
    }
}

/// Over each run of `length` values.
#[derive(Debug)]
pub(crate) struct Softmax {
    pub length: usize,
}

impl Rule for Softmax {
    fn nature(&self) -> Nature<'_> {
        Nature::Softmax(self.length)
    }

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        if engine.has_kernels() {
            return by_kernel(inputs[0], |x| runs::softmax(x, self.length));
        }
        flat_like(inputs[0], &candle_nn::ops::softmax(&inputs[0].reshape(((), self.length))?, 1)?)
    }

    /// `y · (dy − Σ dy · y)`
    fn backward(&self, engine: Engine, _: &[&Tensor], y: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        if engine.has_kernels() {
            return Ok(vec![by_kernel_of_two(y, dy, |y, dy| runs::softmax_back(y, dy, self.length))?]);
        }
        let (shares, above) = (y.reshape(((), self.length))?, dy.reshape(((), self.length))?);
        Ok(vec![flat_like(y, &(above.broadcast_sub(&(&above * &shares)?.sum_keepdim(1)?)? * shares)?)?])
    }
}
