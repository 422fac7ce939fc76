//! Max and average pooling, with padding and overlap.

use candle_core::{DType, Device, Tensor};

use super::window::Unfolding;
use super::{AXES, Engine, Extent, Nature, Rule, Window, batch_like, flat_like, unravel};
use crate::error::Result;
use crate::model::gpu::windows as gpu;
use crate::model::kernels::{pool as kernel, with_values};

#[derive(Clone, Debug)]
pub(crate) struct MaxPool(Unfolding);

impl MaxPool {
    pub fn new(window: Window) -> Self {
        Self(Unfolding::new(window))
    }

    pub fn window(&self) -> &Window {
        &self.0.window
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        match engine.has_kernels() {
            true => batch_like(x, with_values(x, |x| kernel::forward(&self.0.window, x))?),
            false if engine.is_gpu() => gpu::max_pool(&self.0.window, x),
            false => flat_like(x, &self.0.unfold(x, f32::NEG_INFINITY)?.max(1)?),
        }
    }

    /// At a tie the first tap gets the whole gradient, as in PyTorch.
    pub(super) fn backward(&self, engine: Engine, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
        let window = &self.0.window;
        if engine.has_kernels() {
            return batch_like(
                x,
                with_values(x, |x| with_values(y, |y| with_values(dy, |dy| kernel::backward(window, x, y, dy))))???,
            );
        }
        if engine.is_gpu() {
            return gpu::max_pool_backward(window, x, y, dy);
        }
        let per_plane = |values: &Tensor| values.reshape(((), 1, window.output_size()));
        let is_largest = self.0.unfold(x, f32::NEG_INFINITY)?.broadcast_eq(&per_plane(y)?)?.to_dtype(DType::F32)?;
        // Earlier taps rank higher, so the top rank among the largest is the first of them.
        let rank =
            Tensor::from_iter((1..=window.taps()).rev().map(|rank| rank as f32), x.device())?.reshape((1, (), 1))?;
        let ranked = is_largest.broadcast_mul(&rank)?;
        let is_first = ranked.broadcast_eq(&ranked.max_keepdim(1)?)?.to_dtype(DType::F32)?;
        flat_like(x, &self.0.fold(&is_first.broadcast_mul(&per_plane(dy)?)?)?)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct AveragePool {
    unfolding: Unfolding,
    /// `[1, outputs]`: one over the number of taps that count.
    shares: Tensor,
}

impl AveragePool {
    /// With `counted_padding` (what lies after the input's end), padding counts as zeros. A tap beyond the
    /// padding, which ceil mode can cause, never counts.
    pub fn new(window: Window, counted_padding: Option<Extent>, device: &Device) -> Result<Self> {
        let counted = counted_padding.map_or(window, |after| Window {
            input: AXES.map(|axis| window.padding[axis] + window.input[axis] + after[axis]),
            padding: [0; 3],
            ..window
        });
        let counts = AXES.map(|axis| {
            let mut counts = vec![0.0_f32; window.output[axis]];
            (0..window.kernel[axis])
                .flat_map(|tap| counted.outputs_inside(axis, tap))
                .for_each(|output| counts[output] += 1.0);
            counts
        });
        let count = |[z, y, x]: Extent| counts[0][z] * counts[1][y] * counts[2][x];
        let shares = (0..window.output_size()).map(|place| 1.0 / count(unravel(place, window.output)).max(1.0));
        Ok(Self { unfolding: Unfolding::new(window), shares: Tensor::from_iter(shares, device)?.unsqueeze(0)? })
    }
}

impl Rule for AveragePool {
    fn nature(&self) -> Nature<'_> {
        Nature::Window("pooling")
    }

    fn forward(&self, _: Engine, inputs: &[&Tensor]) -> Result<Tensor> {
        flat_like(inputs[0], &self.unfolding.unfold(inputs[0], 0.0)?.sum(1)?.broadcast_mul(&self.shares)?)
    }

    fn backward(&self, engine: Engine, _: &[&Tensor], _: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
        let window = &self.unfolding.window;
        let shared = dy.reshape(((), 1, window.output_size()))?.broadcast_mul(&self.shares)?;
        if engine.is_gpu() {
            return Ok(vec![gpu::spread(window, &flat_like(dy, &shared)?)?]);
        }
        let taps = shared.broadcast_as((shared.dim(0)?, window.taps(), window.output_size()))?;
        Ok(vec![flat_like(dy, &self.unfolding.fold(&taps)?)?])
    }
}
