//! Convolution with stride, padding, dilation and groups.

use std::sync::Arc;

use candle_core::Tensor;

use super::window::Unfolding;
use super::{Engine, Window, batch_like, flat_like};
use crate::Result;
use crate::model::kernels::conv::Plan;
use crate::model::kernels::with_values;

#[derive(Clone, Debug)]
pub(crate) struct Conv {
    /// `[output channels, input channels / groups, height, width]`
    pub weight: Tensor,
    /// `[output channels]`
    pub bias: Tensor,
    groups: usize,
    unfolding: Unfolding,
    plan: Arc<Plan>,
}

impl Conv {
    pub fn new(window: Window, groups: usize, weight: Tensor, bias: Tensor) -> Self {
        let plan = Plan::new(window, groups, weight.dims()[1] * groups, weight.dims()[0]);
        Self { weight, bias, groups, unfolding: Unfolding::new(window), plan: Arc::new(plan) }
    }

    /// The weights of one output channel.
    pub fn depth(&self) -> usize {
        self.weight.elem_count() / self.bias.elem_count()
    }

    /// `[groups, a group's output channels, depth]`
    fn grouped_weight(&self) -> Result<Tensor> {
        Ok(self.weight.reshape((self.groups, (), self.depth()))?)
    }

    /// `[rows, groups, anything, positions]`
    fn grouped(&self, rows: usize, values: &Tensor) -> Result<Tensor> {
        Ok(values.reshape((rows, self.groups, (), self.unfolding.window.output_size()))?)
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor, relu: bool) -> Result<Tensor> {
        if engine.has_kernels() {
            let bias = self.bias.to_vec1()?;
            return batch_like(
                x,
                with_values(x, |x| with_values(&self.weight, |weight| self.plan.forward(x, weight, &bias, relu)))??,
            );
        }
        let patches = self.grouped(x.dim(0)?, &self.unfolding.unfold(x, 0.0)?)?;
        let y = self.grouped_weight()?.broadcast_matmul(&patches)?.broadcast_add(&self.bias.reshape((
            self.groups,
            (),
            1,
        ))?)?;
        flat_like(x, &if relu { y.relu()? } else { y })
    }

    pub(super) fn backward(&self, engine: Engine, dy: &Tensor) -> Result<Tensor> {
        if engine.has_kernels() {
            return batch_like(
                dy,
                with_values(dy, |dy| with_values(&self.weight, |weight| self.plan.backward(dy, weight)))??,
            );
        }
        let patches = self.grouped_weight()?.t()?.broadcast_matmul(&self.grouped(dy.dim(0)?, dy)?)?;
        flat_like(dy, &self.unfolding.fold(&patches)?)
    }

    pub(super) fn weight_gradients(&self, engine: Engine, x: &Tensor, dy: &Tensor) -> Result<[Tensor; 2]> {
        let rows = x.dim(0)?;
        let of_each_row = match engine.has_kernels() {
            true => batch_like(x, with_values(x, |x| with_values(dy, |dy| self.plan.weight_gradients(x, dy)))??)?,
            false => self.grouped(rows, dy)?.matmul(&self.grouped(rows, &self.unfolding.unfold(x, 0.0)?)?.t()?)?,
        };
        let by_bias = dy.reshape((rows, self.bias.elem_count(), ()))?.sum(2)?.sum(0)?;
        Ok([of_each_row.sum(0)?.reshape(self.weight.shape())?, by_bias])
    }
}
