//! `y = x · weight + bias`, on each run of `inputs` values.

use candle_core::Tensor;

use super::{Engine, Nonlinearity, batch_like, flat_like};
use crate::error::Result;
use crate::model::kernels::{dense as kernel, with_values};

#[derive(Clone, Debug)]
pub(crate) struct Dense {
    /// `[inputs, outputs]`
    pub weight: Tensor,
    /// `[outputs]`
    pub bias: Tensor,
}

impl Dense {
    pub fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    pub fn outputs(&self) -> usize {
        self.weight.dims()[1]
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor, relu: bool) -> Result<Tensor> {
        if engine.has_kernels() {
            let bias = self.bias.to_vec1()?;
            return batch_like(
                x,
                with_values(x, |x| with_values(&self.weight, |weight| kernel::forward(x, weight, &bias, relu)))??,
            );
        }
        let y = x.reshape(((), self.inputs()))?.matmul(&self.weight)?.broadcast_add(&self.bias)?;
        flat_like(x, &if relu { Nonlinearity::Relu.forward(&y)? } else { y })
    }

    pub(super) fn backward(&self, engine: Engine, dy: &Tensor) -> Result<Tensor> {
        if engine.has_kernels() {
            return batch_like(
                dy,
                with_values(dy, |dy| {
                    with_values(&self.weight, |weight| kernel::backward(dy, weight, self.outputs()))
                })??,
            );
        }
        flat_like(dy, &dy.reshape(((), self.outputs()))?.matmul(&self.weight.t()?)?)
    }

    pub(super) fn weight_gradients(&self, engine: Engine, x: &Tensor, dy: &Tensor) -> Result<[Tensor; 2]> {
        let (inputs, outputs) = (self.inputs(), self.outputs());
        let dy = dy.reshape(((), outputs))?;
        if engine.has_kernels() {
            let ones = vec![1.0; dy.dim(0)?];
            let by_weight =
                with_values(x, |x| with_values(&dy, |dy| kernel::weight_gradient(x, dy, inputs, outputs)))??;
            let by_bias = with_values(&dy, |dy| kernel::weight_gradient(&ones, dy, 1, outputs))?;
            return Ok([
                Tensor::from_vec(by_weight, (inputs, outputs), x.device())?,
                Tensor::from_vec(by_bias, outputs, x.device())?,
            ]);
        }
        Ok([x.reshape(((), inputs))?.t()?.matmul(&dy)?, dy.sum(0)?])
    }
}
