//! The layers that only imported models have.
//!
//! They are reached through a trait object, so the page's first worker, which imports nothing, does not link them.

use std::fmt::Debug;
use std::sync::Arc;

use candle_core::Tensor;

use super::{Engine, Layer};
use crate::error::Result;

pub(crate) trait Rule: Debug + Send + Sync {
    fn nature(&self) -> Nature<'_>;

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor>;

    /// The gradient by each input, given the output `y` and the gradient `dy` by it.
    fn backward(&self, engine: Engine, inputs: &[&Tensor], y: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>>;

    /// Roughly, the multiply-adds for one value of the output.
    fn cost_per_value(&self) -> usize {
        4
    }
}

/// What the methods that look inside a network need to know of a layer. A text is its name in a sentence.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nature<'a> {
    /// Linear, over a sliding window.
    Window(&'static str),
    Curve(Curve),
    /// Holds each value between its own two bounds.
    Clamp(&'a [[f32; 2]]),
    /// Over each run of this many values.
    Softmax(usize),
    Other(&'static str),
}

impl<R: Rule + 'static> From<R> for Layer {
    fn from(rule: R) -> Self {
        Self::Imported(Arc::new(rule))
    }
}

impl Layer {
    pub fn nature(&self) -> Option<Nature<'_>> {
        if let Self::Imported(rule) = self { Some(rule.nature()) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    /// With this α.
    Elu(f64),
    Gelu,
    GeluTanh,
    Softplus,
    Erf,
    Exp,
    Log,
    Sine,
    Cosine,
    Power(f64),
    /// 1 above zero, else 0.
    Step,
}
