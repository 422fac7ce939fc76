//! Convolution with stride, padding, dilation and groups.

use std::sync::{Arc, OnceLock};

use candle_core::Tensor;

use super::window::Unfolding;
use super::{Engine, Nature, Nonlinearity, Rule, Window, batch_like, by_kernel, flat_like};
use crate::error::Result;
use crate::model::gpu::in_shrinking_chunks;
use crate::model::gpu::windows::{Pass, convolve};
use crate::model::kernels::conv::ConvPlan;
use crate::model::kernels::winograd::Winograd;
use crate::model::kernels::{sparse, with_values};

/// What float32 can lose in a filter's sum, as a share of its terms' sizes.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(crate) struct Conv {
    /// `[output channels, input channels / groups]`, and then the kernel's axes
    weight: Tensor,
    /// `[output channels]`
    bias: Tensor,
    groups: usize,
    unfolding: Unfolding,
    plan: Arc<ConvPlan>,
    sparse_plan: Option<Arc<sparse::SparsePlan>>,
    /// The weight in the order of each plan's backward pass.
    reordered: Arc<[OnceLock<Vec<f32>>; 2]>,
    /// For the forward and the backward pass.
    winograd: Arc<[OnceLock<Option<Winograd>>; 2]>,
    /// `[1, output channels, 1]`, if any filter sees only edges: its rounding error for inputs of size 1, and 0 for the others.
    rounding: Option<Tensor>,
}

impl Conv {
    pub fn new(window: Window, groups: usize, weight: Tensor, bias: Tensor) -> Self {
        let (inputs, outputs) = (weight.dims()[1] * groups, weight.dims()[0]);
        Self {
            weight,
            bias,
            groups,
            unfolding: Unfolding::new(window),
            plan: Arc::new(ConvPlan::new(window, groups, inputs, outputs)),
            sparse_plan: sparse::SparsePlan::new(window, groups, inputs, outputs).map(Arc::new),
            reordered: Arc::default(),
            winograd: Arc::default(),
            rounding: None,
        }
    }

    /// A filter that sums to zero and has no bias puts out only its rounding error on a flat patch, and the sign of that
    /// would switch the next ReLU on or off. With this, such an output is 0, as it is without rounding.
    pub fn with_flat_patches_at_zero(self) -> Result<Self> {
        let (weights, biases) = (self.weight.flatten_all()?.to_vec1::<f32>()?, self.bias.to_vec1::<f32>()?);
        let rounding = |(filter, bias): (&[f32], f32)| {
            let weights = || filter.iter().map(|&weight| f64::from(weight));
            let error = ROUNDING * weights().map(f64::abs).sum::<f64>();
            if weights().sum::<f64>().abs() + f64::from(bias.abs()) <= error { error as f32 } else { 0.0 }
        };
        let errors: Vec<f32> = weights.chunks(self.depth()).zip(biases).map(rounding).collect();
        let to_tensor = || Tensor::from_slice(&errors, (1, errors.len(), 1), self.weight.device());
        Ok(Self { rounding: errors.iter().any(|&error| error > 0.0).then(to_tensor).transpose()?, ..self })
    }

    pub(super) fn weights_mut(&mut self) -> [&mut Tensor; 2] {
        (self.reordered, self.winograd, self.rounding) = Default::default();
        [&mut self.weight, &mut self.bias]
    }

    fn winograd(&self, is_backward: bool) -> Result<Option<&Winograd>> {
        let (window, outputs) = (self.unfolding.window, self.bias.elem_count());
        with_values(&self.weight, |weight| {
            let new = || (self.groups == 1).then(|| Winograd::new(window, weight, outputs, is_backward))?;
            self.winograd[usize::from(is_backward)].get_or_init(new).as_ref()
        })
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
        let y = self.convolve(engine, x, relu)?;
        let Some(rounding) = &self.rounding else { return Ok(y) };
        let errors = x.abs()?.max_keepdim(1)?.unsqueeze(2)?.broadcast_mul(rounding)?;
        let y = y.reshape((x.dim(0)?, rounding.elem_count(), ()))?;
        flat_like(x, &y.abs()?.broadcast_lt(&errors)?.where_cond(&y.zeros_like()?, &y)?)
    }

    fn convolve(&self, engine: Engine, x: &Tensor, relu: bool) -> Result<Tensor> {
        if engine.has_kernels() {
            let bias = self.bias.to_vec1()?;
            if let Some(winograd) = self.winograd(false)? {
                return by_kernel(x, |x| winograd.run(x, Some(&bias), relu));
            }
            return batch_like(
                x,
                with_values(x, |x| with_values(&self.weight, |weight| self.plan.forward(x, weight, &bias, relu)))??,
            );
        }
        if engine.is_gpu() {
            return convolve(
                &self.unfolding.window,
                self.groups,
                [x, &self.weight, &self.bias],
                Pass::Forward { relu },
            );
        }
        let patches = self.grouped(x.dim(0)?, &self.unfolding.unfold(x, 0.0)?)?;
        let y = self.grouped_weight()?.broadcast_matmul(&patches)?.broadcast_add(&self.bias.reshape((
            self.groups,
            (),
            1,
        ))?)?;
        flat_like(x, &if relu { Nonlinearity::Relu.forward(&y)? } else { y })
    }

    pub(super) fn backward(&self, engine: Engine, dy: &Tensor) -> Result<Tensor> {
        if engine.has_kernels() {
            if let Some(winograd) = self.winograd(true)? {
                return by_kernel(dy, |dy| winograd.run(dy, None, false));
            }
            let weight =
                with_values(&self.weight, |weight| self.reordered[0].get_or_init(|| self.plan.by_input(weight)))?;
            return batch_like(dy, with_values(dy, |dy| self.plan.backward(dy, weight))?);
        }
        if engine.is_gpu() {
            return convolve(&self.unfolding.window, self.groups, [dy, &self.weight, &self.bias], Pass::Backward);
        }
        let patches = self.grouped_weight()?.t()?.broadcast_matmul(&self.grouped(dy.dim(0)?, dy)?)?;
        flat_like(dy, &self.unfolding.fold(&patches)?)
    }

    pub(super) fn weight_gradients(&self, engine: Engine, x: &Tensor, dy: &Tensor) -> Result<[Tensor; 2]> {
        if engine.has_kernels() {
            return self.summed(&with_values(x, |x| with_values(dy, |dy| self.plan.weight_gradients(x, dy)))??);
        }
        let rows = x.dim(0)?;
        let of_chunks = in_shrinking_chunks(0..rows, rows, |chunk| {
            let [x, dy] = [x, dy].map(|values| values.narrow(0, chunk.start, chunk.len()));
            let patches = self.grouped(chunk.len(), &self.unfolding.unfold(&x?, 0.0)?)?;
            Ok(self.grouped(chunk.len(), &dy?)?.matmul(&patches.t()?)?.sum(0)?)
        })?;
        let by_bias = dy.reshape((rows, self.bias.elem_count(), ()))?.sum(2)?.sum(0)?;
        Ok([Tensor::stack(&of_chunks, 0)?.sum(0)?.reshape(self.weight.shape())?, by_bias])
    }

    /// Adds up, in the rows' order, what a kernel gives for each row and group.
    fn summed(&self, of_each_row: &[f32]) -> Result<[Tensor; 2]> {
        let mut sums = [&self.weight, &self.bias].map(|like| vec![0.0_f32; like.elem_count()]);
        let sizes = sums.each_ref().map(|sums| sums.len() / self.groups);
        for (index, own) in of_each_row.chunks_exact(sizes[0] + sizes[1]).enumerate() {
            let own: [&[f32]; 2] = own.split_at(sizes[0]).into();
            for (sums, own) in sums.iter_mut().zip(own) {
                sums[index % self.groups * own.len()..].iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
            }
        }
        let [by_weight, by_bias] = sums;
        let like = |like: &Tensor, values| Tensor::from_vec(values, like.shape(), like.device());
        Ok([like(&self.weight, by_weight)?, like(&self.bias, by_bias)?])
    }

    /// The backward pass through a max-pooling of this layer's output and then this layer, if a kernel has one.
    ///
    /// `pooled` holds the pooling's input, its output, and the gradient by that. `relu` lies between the two layers.
    pub fn behind_pooling(
        &self,
        pooling: &Window,
        pooled: [&Tensor; 3],
        relu: bool,
    ) -> Result<Option<BehindPooling<'_>>> {
        // A reshape is no layer, so the pooling may see other planes than this layer puts out.
        let plan = self.sparse_plan.as_ref().filter(|_| pooling.input_size() == self.unfolding.window.output_size());
        let (Some(plan), [x, y, dy]) = (plan, pooled) else { return Ok(None) };
        let entries =
            with_values(x, |x| with_values(y, |y| with_values(dy, |dy| plan.entries(pooling, x, y, dy, relu))))???;
        Ok(Some(BehindPooling { conv: self, plan, entries }))
    }
}

/// A convolution with the few gradients that reach it through a max-pooling.
pub(crate) struct BehindPooling<'a> {
    conv: &'a Conv,
    plan: &'a sparse::SparsePlan,
    entries: sparse::Entries,
}

impl BehindPooling<'_> {
    /// The gradient by the convolution's input `x`.
    pub fn backward(&self, x: &Tensor) -> Result<Tensor> {
        let Conv { weight, reordered, .. } = self.conv;
        let weight = with_values(weight, |weight| reordered[1].get_or_init(|| self.plan.channels_last(weight)))?;
        batch_like(x, self.plan.backward(&self.entries, weight))
    }

    pub fn weight_gradients(&self, x: &Tensor) -> Result<[Tensor; 2]> {
        self.conv.summed(&with_values(x, |x| self.plan.weight_gradients(&self.entries, x))?)
    }
}

/// A transposed convolution is a convolution without a bias, whose two passes have changed places.
#[derive(Debug)]
pub(crate) struct Transposed(pub Conv);

impl Rule for Transposed {
    fn nature(&self) -> Nature<'_> {
        Nature::Window("convolution")
    }

    fn forward(&self, engine: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        self.0.backward(engine, inputs[0])
    }

    fn backward(&self, engine: Engine, _: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        Ok(vec![self.0.forward(engine, dy, false)?])
    }

    fn cost_per_value(&self) -> usize {
        self.0.depth()
    }
}
