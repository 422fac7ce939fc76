//! Layers that only move values.

use candle_core::{Device, Tensor};

use super::flat_like;
use crate::Result;

/// Output `i` is input `sources[i]`: a transpose, a slice or a broadcast.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    pub sources: Tensor,
    /// If the sources are a permutation. Adding gradients up instead would take one GPU thread for a whole row.
    inverse: Option<Tensor>,
}

impl Gather {
    pub fn new(sources: Vec<u32>, device: &Device) -> Result<Self> {
        let mut inverse = vec![None; sources.len()];
        for (output, &source) in (0_u32..).zip(&sources) {
            inverse.get_mut(source as usize).into_iter().for_each(|place| *place = Some(output));
        }
        let inverse = inverse.into_iter().collect::<Option<Vec<u32>>>().map(|inverse| Tensor::new(inverse, device));
        Ok(Self { sources: Tensor::new(sources, device)?, inverse: inverse.transpose()? })
    }

    pub(super) fn forward(&self, x: &Tensor) -> Result<Tensor> {
        Ok(x.contiguous()?.index_select(&self.sources, 1)?)
    }

    pub(super) fn backward(&self, x: &Tensor, dy: &Tensor) -> Result<Tensor> {
        Ok(match &self.inverse {
            Some(inverse) if x.dims() == dy.dims() => dy.contiguous()?.index_select(inverse, 1)?,
            _ => x.zeros_like()?.index_add(&self.sources, &dy.contiguous()?, 1)?,
        })
    }
}

/// Joins its inputs along an axis that has `outer` values' worth of axes before it.
#[derive(Clone, Debug)]
pub(crate) struct Concat {
    pub outer: usize,
}

impl Concat {
    fn split(&self, values: &Tensor) -> Result<Tensor> {
        Ok(values.reshape((values.dim(0)?, self.outer, ()))?)
    }

    pub(super) fn forward(&self, inputs: &[&Tensor]) -> Result<Tensor> {
        let parts: Vec<Tensor> = inputs.iter().map(|x| self.split(x)).collect::<Result<_>>()?;
        flat_like(inputs[0], &Tensor::cat(&parts, 2)?)
    }

    pub(super) fn backward(&self, inputs: &[&Tensor], dy: &Tensor) -> Result<Vec<Tensor>> {
        let (joined, mut start) = (self.split(dy)?, 0);
        let part_of = |x: &&Tensor| {
            let length = x.dim(1)? / self.outer;
            start += length;
            flat_like(dy, &joined.narrow(2, start - length, length)?)
        };
        inputs.iter().map(part_of).collect()
    }
}
