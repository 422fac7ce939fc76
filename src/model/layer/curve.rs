//! Functions of one value that only imported models have.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use candle_core::{Device, Tensor};
use candle_nn::ops::sigmoid;

use super::rule::Curve;
use super::{Engine, Nature, Rule, by_kernel, by_kernel_of_two};
use crate::error::Result;
use crate::model::kernels::gelu;

const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
/// The cubic term in GELU's tanh approximation.
const GELU_CUBIC: f64 = 0.044_715;

impl Curve {
    /// On any device, and in any precision.
    pub fn plain(self, x: &Tensor) -> Result<Tensor> {
        Ok(match self {
            Self::Elu(alpha) => x.elu(alpha)?,
            Self::Gelu => x.gelu_erf()?,
            Self::GeluTanh => x.gelu()?,
            Self::Softplus => (x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?)?,
            Self::Erf => x.erf()?,
            Self::Exp => x.exp()?,
            Self::Log => x.log()?,
            Self::Sine => x.sin()?,
            Self::Cosine => x.cos()?,
            Self::Power(exponent) => power(x, exponent)?,
            Self::Step => x.gt(0.0)?.to_dtype(x.dtype())?,
        })
    }

    fn slope(self, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        Ok(match self {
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
            Self::Softplus => sigmoid(x)?,
            Self::Erf => (x.sqr()?.neg()?.exp()? * FRAC_2_SQRT_PI)?,
            Self::Exp => y.clone(),
            Self::Log => x.recip()?,
            Self::Sine => x.cos()?,
            Self::Cosine => x.sin()?.neg()?,
            Self::Power(exponent) => (power(x, exponent - 1.0)? * exponent)?,
            Self::Step => x.zeros_like()?,
        })
    }
}

impl Rule for Curve {
    fn nature(&self) -> Nature<'_> {
        Nature::Curve(*self)
    }

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        match self {
            Self::Gelu if engine.has_kernels() => by_kernel(inputs[0], gelu::forward),
            _ => self.plain(inputs[0]),
        }
    }

    fn backward(&self, engine: Engine, inputs: &[&Tensor], y: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        Ok(vec![match self {
            Self::Gelu if engine.has_kernels() => by_kernel_of_two(inputs[0], dy, gelu::backward)?,
            _ => (self.slope(inputs[0], y)? * dy)?,
        }])
    }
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

/// Holds each value between its own two bounds, either of which may be infinite. At a bound the slope is 0.
#[derive(Debug)]
pub(crate) struct Clamp {
    bounds: Vec<[f32; 2]>,
    low: Tensor,
    high: Tensor,
}

impl Clamp {
    pub fn new(bounds: Vec<[f32; 2]>, device: &Device) -> Result<Self> {
        let side = |side: usize| Tensor::from_iter(bounds.iter().map(|pair| pair[side]), device)?.unsqueeze(0);
        Ok(Self { low: side(0)?, high: side(1)?, bounds })
    }
}

impl Rule for Clamp {
    fn nature(&self) -> Nature<'_> {
        Nature::Clamp(&self.bounds)
    }

    /// NaN stays NaN, so that its row fails.
    fn forward(&self, _: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        let x = inputs[0];
        Ok(x.ne(x)?.where_cond(x, &x.broadcast_maximum(&self.low)?.broadcast_minimum(&self.high)?)?)
    }

    fn backward(&self, _: Engine, inputs: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let is_inside = (inputs[0].broadcast_gt(&self.low)? * inputs[0].broadcast_lt(&self.high)?)?;
        Ok(vec![is_inside.where_cond(dy, &dy.zeros_like()?)?])
    }
}
