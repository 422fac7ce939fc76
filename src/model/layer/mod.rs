//! The layers of a [`Network`](super::Network).
//!
//! Every value is a `[rows, size]` tensor and each layer carries its own geometry, so a reshape is no layer at all.
//! A layer states in one place its forward rule, its vector-Jacobian product by the input and, if it has weights,
//! the one by those.

mod activation;
mod affine;
mod conv;
mod curve;
mod dense;
mod normalize;
mod pool;
mod products;
mod routing;
mod rule;
mod window;

use std::sync::Arc;

pub(crate) use activation::Nonlinearity;
pub(crate) use affine::Affine;
use candle_core::Tensor;
pub(crate) use conv::{BehindPooling, Conv, Transposed};
pub(crate) use curve::Clamp;
pub(crate) use dense::Dense;
pub(crate) use normalize::{LayerNorm, Mean, Softmax};
pub(crate) use pool::{AveragePool, MaxPool};
pub(crate) use products::{MatrixProduct, Multiply, Select};
pub(crate) use routing::{Concat, Gather};
pub(crate) use rule::{Curve, Nature, Rule};
pub(crate) use window::{AXES, Extent, Window, ravel, unravel};

use super::kernels::{elementwise, with_values};
use crate::error::Result;

/// Which code computes a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Engine {
    /// candle's operations, on any device. The reference.
    Candle,
    /// The CPU kernels, where a layer has one.
    Kernels,
    /// Our GPU kernels where a layer has one, and candle's operations elsewhere.
    Gpu,
}

impl Engine {
    /// A browser has only its CPU, and saying so here keeps candle's matrix products out of the download.
    #[inline(always)]
    pub fn has_kernels(self) -> bool {
        cfg!(target_arch = "wasm32") || self == Self::Kernels
    }

    #[inline(always)]
    pub fn is_gpu(self) -> bool {
        !self.has_kernels() && self == Self::Gpu
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Layer {
    Dense(Dense),
    Conv(Conv),
    MaxPool(MaxPool),
    Affine(Affine),
    Activation(Nonlinearity),
    Mean(Mean),
    Gather(Gather),
    Concat(Concat),
    Add,
    /// Zeroes this share of the values in training. The network draws the mask.
    Dropout(f32),
    Imported(Arc<dyn Rule>),
}

impl Layer {
    /// With `relu`, a layer that [`Self::fuses_relu`] applies it too.
    pub fn forward(&self, engine: Engine, inputs: &[&Tensor], relu: bool) -> Result<Tensor> {
        let x = inputs[0];
        match self {
            Self::Dense(dense) => dense.forward(engine, x, relu),
            Self::Conv(conv) => conv.forward(engine, x, relu),
            Self::MaxPool(pool) => pool.forward(engine, x),
            Self::Affine(affine) => affine.forward(engine, x),
            Self::Activation(activation) => activation.forward_on(engine, x),
            Self::Mean(mean) => mean.forward(x),
            Self::Gather(gather) => gather.forward(engine, x),
            Self::Concat(concat) => concat.forward(inputs),
            Self::Add => add(engine, x, inputs[1]),
            Self::Imported(rule) => rule.forward(engine, inputs),
            Self::Dropout(_) => Ok(x.clone()),
        }
    }

    /// The gradient by each input, given the output `y` and the gradient `dy` by it.
    pub fn backward(&self, engine: Engine, inputs: &[&Tensor], y: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let x = inputs[0];
        Ok(match self {
            Self::Dense(dense) => vec![dense.backward(engine, dy)?],
            Self::Conv(conv) => vec![conv.backward(engine, dy)?],
            Self::MaxPool(pool) => vec![pool.backward(engine, x, y, dy)?],
            Self::Affine(affine) => vec![affine.backward(engine, dy)?],
            Self::Activation(activation) => vec![activation.backward(engine, x, y, dy)?],
            Self::Mean(mean) => vec![mean.backward(dy)?],
            Self::Gather(gather) => vec![gather.backward(engine, x, dy)?],
            Self::Concat(concat) => concat.backward(inputs, dy)?,
            Self::Add => vec![dy.clone(), dy.clone()],
            Self::Imported(rule) => rule.backward(engine, inputs, y, dy)?,
            Self::Dropout(_) => vec![dy.clone()],
        })
    }

    /// The gradients by the weight and by the bias, summed over the rows.
    pub fn weight_gradients(&self, engine: Engine, x: &Tensor, dy: &Tensor) -> Result<Option<[Tensor; 2]>> {
        match self {
            Self::Dense(dense) => dense.weight_gradients(engine, x, dy).map(Some),
            Self::Conv(conv) => conv.weight_gradients(engine, x, dy).map(Some),
            _ => Ok(None),
        }
    }

    /// The weight and the bias.
    pub fn weights_mut(&mut self) -> Option<[&mut Tensor; 2]> {
        match self {
            Self::Dense(Dense { weight, bias }) => Some([weight, bias]),
            Self::Conv(conv) => Some(conv.weights_mut()),
            _ => None,
        }
    }

    pub fn fuses_relu(&self) -> bool {
        matches!(self, Self::Dense(_) | Self::Conv(_))
    }

    /// Roughly, the multiply-adds for one value of the output.
    pub fn cost_per_value(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.inputs(),
            Self::Conv(conv) => conv.depth(),
            Self::Imported(rule) => rule.cost_per_value(),
            _ => 4,
        }
    }
}

/// Adds one more reader's gradient to a value's.
pub(super) fn accumulate(engine: Engine, gradient: &mut Option<Tensor>, more: Tensor) -> Result<()> {
    *gradient = Some(match gradient.take() {
        Some(earlier) => add(engine, &earlier, &more)?,
        None => more,
    });
    Ok(())
}

fn add(engine: Engine, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if engine.has_kernels() { by_kernel_of_two(a, b, elementwise::add) } else { Ok((a + b)?) }
}

fn by_kernel(x: &Tensor, kernel: impl FnOnce(&[f32]) -> Vec<f32>) -> Result<Tensor> {
    batch_like(x, with_values(x, kernel)?)
}

fn by_kernel_of_two(a: &Tensor, b: &Tensor, kernel: impl FnOnce(&[f32], &[f32]) -> Vec<f32>) -> Result<Tensor> {
    batch_like(a, with_values(a, |a| with_values(b, |b| kernel(a, b)))??)
}

/// Wraps a kernel's output as a batch with the rows of `like`.
fn batch_like(like: &Tensor, values: Vec<f32>) -> Result<Tensor> {
    let rows = like.dim(0)?;
    let size = values.len() / rows;
    Ok(Tensor::from_vec(values, (rows, size), like.device())?)
}

/// Flattens a tensor back into a batch with the rows of `like`.
fn flat_like(like: &Tensor, tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.reshape((like.dim(0)?, ()))?)
}

/// Value 0 is the network's input, and value `i + 1` is the output of node `i`.
pub(crate) type ValueId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub layer: Layer,
    pub inputs: Vec<ValueId>,
    /// The numbers that it puts out for one row.
    pub size: usize,
}
