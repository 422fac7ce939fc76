//! `y = (x − center) · scale + shift`: standardisation, batch normalisation, and arithmetic with a constant.
//!
//! Subtracting first keeps the digits of a feature whose mean is far larger than its spread.

use candle_core::{Device, Tensor};

use super::{Engine, batch_like, flat_like};
use crate::error::Result;
use crate::model::kernels::elementwise::map_periodic;
use crate::model::kernels::with_values;

#[derive(Clone, Debug)]
pub(crate) struct Affine {
    /// `[period, 3]`: center, scale and shift. They repeat along a row.
    parameters: Tensor,
    /// How many neighbouring values share their parameters: a channel's pixels, say.
    run: usize,
}

impl Affine {
    pub fn new(parameters: &[[f32; 3]], run: usize, device: &Device) -> Result<Self> {
        Ok(Self { parameters: Tensor::from_slice(parameters.as_flattened(), (parameters.len(), 3), device)?, run })
    }

    /// Center, scale and shift for each of `size` values.
    pub fn per_value(&self, size: usize) -> Result<Vec<[f32; 3]>> {
        let flat = self.parameters.flatten_all()?.to_vec1::<f32>()?;
        let parameters = flat.as_chunks::<3>().0;
        Ok((0..size).map(|index| parameters[index / self.run % parameters.len()]).collect())
    }

    /// Center, scale and shift, if all values have the same.
    pub fn uniform(&self) -> Option<[f32; 3]> {
        (self.parameters.elem_count() == 3).then(|| self.per_value(1).ok()?.pop())?
    }

    fn with_kernel(&self, x: &Tensor, map: impl Fn(f32, [f32; 3]) -> f32) -> Result<Tensor> {
        let apply = |x: &[f32], flat: &[f32]| {
            let parameters = flat.as_chunks::<3>().0;
            map_periodic(x, parameters.len(), self.run, |x, index| map(x, parameters[index]))
        };
        batch_like(x, with_values(x, |x| with_values(&self.parameters, |flat| apply(x, flat)))??)
    }

    /// `[anything, period, run]`, which a column of the parameters broadcasts over.
    fn periodic(&self, x: &Tensor) -> Result<Tensor> {
        Ok(x.reshape(((), self.parameters.dim(0)?, self.run))?)
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        if engine.has_kernels() {
            return self.with_kernel(x, |x, [center, scale, shift]| (x - center) * scale + shift);
        }
        let column = |index| self.parameters.narrow(1, index, 1);
        flat_like(
            x,
            &self.periodic(x)?.broadcast_sub(&column(0)?)?.broadcast_mul(&column(1)?)?.broadcast_add(&column(2)?)?,
        )
    }

    pub(super) fn backward(&self, engine: Engine, dy: &Tensor) -> Result<Tensor> {
        match engine.has_kernels() {
            true => self.with_kernel(dy, |dy, [_, scale, _]| dy * scale),
            false => flat_like(dy, &self.periodic(dy)?.broadcast_mul(&self.parameters.narrow(1, 1, 1)?)?),
        }
    }
}
