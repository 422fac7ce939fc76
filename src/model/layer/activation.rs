//! Functions of one value. At a kink the derivative is PyTorch's.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use candle_core::{DType, Tensor};
use candle_nn::ops::sigmoid;

use super::{Engine, batch_like};
use crate::Result;
use crate::model::kernels::{elementwise, with_values};

const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
/// The cubic term in GELU's tanh approximation.
const GELU_CUBIC: f64 = 0.044_715;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Nonlinearity {
    Relu,
    /// With this slope below zero.
    LeakyRelu(f64),
    /// To this range, either end of which may be infinite.
    Clip(f64, f64),
    /// With this α.
    Elu(f64),
    Gelu,
    GeluTanh,
    Tanh,
    Sigmoid,
    Softplus,
    Erf,
    Exp,
    Log,
    Power(f64),
    /// 1 above zero, else 0.
    Step,
}

impl Nonlinearity {
    /// NaN stays NaN, so that its row fails. candle's `relu`, and on a GPU its `clamp`, would make a number of it.
    pub fn forward(self, x: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::Relu => x.lt(0.0)?.where_cond(&x.zeros_like()?, x)?,
            Self::LeakyRelu(slope) => x.gt(0.0)?.where_cond(x, &(x * slope)?)?,
            Self::Clip(low, high) => x.ne(x)?.where_cond(x, &x.clamp(low, high)?)?,
            Self::Elu(alpha) => x.elu(alpha)?,
            Self::Gelu => x.gelu_erf()?,
            Self::GeluTanh => x.gelu()?,
            Self::Tanh => x.tanh()?,
            Self::Sigmoid => sigmoid(x)?,
            Self::Softplus => (x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?)?,
            Self::Erf => x.erf()?,
            Self::Exp => x.exp()?,
            Self::Log => x.log()?,
            Self::Power(exponent) => power(x, exponent)?,
            Self::Step => x.gt(0.0)?.to_dtype(x.dtype())?,
        })
    }

    /// The functions with kinks have kernels: candle's comparison with a number takes longer than a small convolution.
    pub(super) fn forward_on(self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        match (self, engine.has_kernels()) {
            (Self::Relu, true) => by_kernel(x, |x| if x < 0.0 { 0.0 } else { x }),
            (Self::LeakyRelu(slope), true) => by_kernel(x, move |x| if x > 0.0 { x } else { x * slope as f32 }),
            (Self::Clip(low, high), true) => {
                by_kernel(x, move |x| if x.is_nan() { x } else { x.max(low as f32).min(high as f32) })
            }
            _ => self.forward(x),
        }
    }

    pub(super) fn backward(self, engine: Engine, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
        match (self, engine.has_kernels()) {
            (Self::Relu, true) => back_by_kernel(x, dy, |x, dy| if x > 0.0 { dy } else { 0.0 }),
            (Self::LeakyRelu(slope), true) => {
                back_by_kernel(x, dy, move |x, dy| if x > 0.0 { dy } else { dy * slope as f32 })
            }
            (Self::Clip(low, high), true) => {
                back_by_kernel(x, dy, move |x, dy| if x > low as f32 && x < high as f32 { dy } else { 0.0 })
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
            Self::Elu(alpha) => x.gt(0.0)?.where_cond(&x.ones_like()?, &(y + alpha)?)?,
            Self::Gelu => {
                let density = ((x.sqr()? * -0.5)?.exp()? * (SQRT_2_OVER_PI / 2.0))?;
                ((x * FRAC_1_SQRT_2)?.erf()?.affine(0.5, 0.5)? + (x * density)?)?
            }
            Self::GeluTanh => {
                let square = x.sqr()?;
                let tanh = (x * square.affine(SQRT_2_OVER_PI * GELU_CUBIC, SQRT_2_OVER_PI)?)?.tanh()?;
                let inner_slope = square.affine(3.0 * SQRT_2_OVER_PI * GELU_CUBIC, SQRT_2_OVER_PI)?;
                (tanh.affine(0.5, 0.5)? + ((x * tanh.sqr()?.affine(-0.5, 0.5)?)? * inner_slope)?)?
            }
            Self::Tanh => y.sqr()?.affine(-1.0, 1.0)?,
            Self::Sigmoid => (y * y.affine(-1.0, 1.0)?)?,
            Self::Softplus => sigmoid(x)?,
            Self::Erf => (x.sqr()?.neg()?.exp()? * FRAC_2_SQRT_PI)?,
            Self::Exp => y.clone(),
            Self::Log => x.recip()?,
            Self::Power(exponent) => (power(x, exponent - 1.0)? * exponent)?,
            Self::Step => x.zeros_like()?,
        };
        Ok((slope * dy)?)
    }

    /// Where a piecewise-linear function bends, with the function itself. `None` for a curved one.
    pub fn piecewise(self) -> Option<(Vec<f64>, impl Fn(f64) -> f64 + Send + Sync + use<>)> {
        let (kinks, slope_below_zero, low, high) = match self {
            Self::Relu => (vec![0.0], 0.0, f64::NEG_INFINITY, f64::INFINITY),
            Self::LeakyRelu(slope) => (vec![0.0], slope, f64::NEG_INFINITY, f64::INFINITY),
            Self::Clip(low, high) => ([low, high].into_iter().filter(|end| end.is_finite()).collect(), 1.0, low, high),
            _ => return None,
        };
        Some((kinks, move |x: f64| if x > 0.0 { x } else { x * slope_below_zero }.max(low).min(high)))
    }
}

fn by_kernel(x: &Tensor, rule: impl Fn(f32) -> f32) -> Result<Tensor> {
    batch_like(x, with_values(x, |x| elementwise::forward(x, rule))?)
}

fn back_by_kernel(x: &Tensor, dy: &Tensor, rule: impl Fn(f32, f32) -> f32 + Sync) -> Result<Tensor> {
    batch_like(x, with_values(x, |x| with_values(dy, |dy| elementwise::backward(x, dy, rule)))??)
}

fn power(x: &Tensor, exponent: f64) -> candle_core::Result<Tensor> {
    match exponent {
        1.0 => Ok(x.clone()),
        2.0 => x.sqr(),
        0.5 => x.sqrt(),
        -1.0 => x.recip(),
        _ => x.powf(exponent),
    }
}
