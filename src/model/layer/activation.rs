//! Functions of one value. At a kink the derivative is PyTorch's.

use candle_core::{DType, Tensor};
use candle_nn::ops::sigmoid;

use super::{Engine, Layer, by_kernel, by_kernel_of_two};
use crate::error::Result;
use crate::model::kernels::elementwise;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Nonlinearity {
    Relu,
    /// With this slope below zero.
    LeakyRelu(f64),
    /// To this range, either end of which may be infinite.
    Clip(f64, f64),
    Tanh,
    Sigmoid,
}

impl From<Nonlinearity> for Layer {
    fn from(activation: Nonlinearity) -> Self {
        Self::Activation(activation)
    }
}

impl Nonlinearity {
    /// NaN stays NaN, so that its row fails. candle's `relu`, and on a GPU its `clamp`, would make a number of it.
    pub fn forward(self, x: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::Relu => x.lt(0.0)?.where_cond(&x.zeros_like()?, x)?,
            Self::LeakyRelu(slope) => x.gt(0.0)?.where_cond(x, &(x * slope)?)?,
            Self::Clip(low, high) => x.ne(x)?.where_cond(x, &x.clamp(low, high)?)?,
            Self::Tanh => x.tanh()?,
            Self::Sigmoid => sigmoid(x)?,
        })
    }

    /// The functions with kinks have kernels: candle's comparison with a number takes longer than a small convolution.
    pub(super) fn forward_on(self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        match (self, engine.has_kernels()) {
            (Self::Relu, true) => each(x, |x| if x < 0.0 { 0.0 } else { x }),
            (Self::LeakyRelu(slope), true) => each(x, move |x| if x > 0.0 { x } else { x * slope as f32 }),
            (Self::Clip(low, high), true) => {
                each(x, move |x| if x.is_nan() { x } else { x.max(low as f32).min(high as f32) })
            }
            _ => self.forward(x),
        }
    }

    pub(super) fn backward(self, engine: Engine, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
        match (self, engine.has_kernels()) {
            (Self::Relu, true) => each_back(x, dy, |x, dy| if x > 0.0 { dy } else { 0.0 }),
            (Self::LeakyRelu(slope), true) => {
                each_back(x, dy, move |x, dy| if x > 0.0 { dy } else { dy * slope as f32 })
            }
            (Self::Clip(low, high), true) => {
                each_back(x, dy, move |x, dy| if x > low as f32 && x < high as f32 { dy } else { 0.0 })
            }
            _ => self.back_by_candle(x, y, dy),
        }
    }

    fn back_by_candle(self, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
        // A unit that is off passes nothing back, not even infinity.
        let gated = |is_on: Tensor| Ok(is_on.where_cond(dy, &dy.zeros_like()?)?);
        let slope = match self {
            Self::Relu => return gated(x.gt(0.0)?),
            Self::Clip(low, high) => return gated((x.gt(low)? * x.lt(high)?)?),
            Self::LeakyRelu(slope) => x.gt(0.0)?.to_dtype(DType::F32)?.affine(1.0 - slope, slope)?,
            Self::Tanh => y.sqr()?.affine(-1.0, 1.0)?,
            Self::Sigmoid => (y * y.affine(-1.0, 1.0)?)?,
        };
        Ok((slope * dy)?)
    }

    /// Where a piecewise-linear function bends, with its slope below zero and its range. `None` for a curved one.
    pub fn piecewise(self) -> Option<(Vec<f64>, [f64; 3])> {
        let (kinks, slope_below_zero, low, high) = match self {
            Self::Relu => (vec![0.0], 0.0, f64::NEG_INFINITY, f64::INFINITY),
            Self::LeakyRelu(slope) => (vec![0.0], slope, f64::NEG_INFINITY, f64::INFINITY),
            Self::Clip(low, high) => ([low, high].into_iter().filter(|end| end.is_finite()).collect(), 1.0, low, high),
            _ => return None,
        };
        Some((kinks, [slope_below_zero, low, high]))
    }
}

fn each(x: &Tensor, rule: impl Fn(f32) -> f32) -> Result<Tensor> {
    by_kernel(x, |x| elementwise::forward(x, rule))
}

fn each_back(x: &Tensor, dy: &Tensor, rule: impl Fn(f32, f32) -> f32 + Sync) -> Result<Tensor> {
    by_kernel_of_two(x, dy, |x, dy| elementwise::backward(x, dy, rule))
}
