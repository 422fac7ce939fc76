//! Layers that only move values.

use std::sync::{Arc, OnceLock};

use candle_core::{Device, Tensor};

use super::{Engine, by_kernel, flat_like};
use crate::error::Result;

/// Each output is one of the inputs: a transpose, a slice or a broadcast.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    /// The first input of each stretch of outputs that are neighbours in the input too. All stretches are `run` long.
    starts: Arc<[u32]>,
    run: usize,
    /// The sources on a device and, if they are a permutation, its inverse. Adding gradients up instead would take one
    /// GPU thread for a whole row.
    tables: Arc<OnceLock<(Tensor, Option<Tensor>)>>,
}

impl Gather {
    /// Output `i` is input `sources[i]`.
    pub fn new(sources: &[u32]) -> Self {
        let mut run = sources.len();
        for mut gap in (1..sources.len()).filter(|&place| sources[place] != sources[place - 1] + 1) {
            // Euclid's greatest common divisor.
            while gap > 0 {
                (run, gap) = (gap, run % gap);
            }
        }
        Self { starts: sources.iter().copied().step_by(run).collect(), run, tables: Arc::default() }
    }

    pub fn source(&self, output: usize) -> usize {
        self.starts[output / self.run] as usize + output % self.run
    }

    fn tables(&self, device: &Device) -> Result<&(Tensor, Option<Tensor>)> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let sources: Vec<u32> = (0..self.starts.len() * self.run).map(|output| self.source(output) as u32).collect();
        let mut inverse = vec![None; sources.len()];
        for (output, &source) in (0_u32..).zip(&sources) {
            inverse.get_mut(source as usize).into_iter().for_each(|place| *place = Some(output));
        }
        let inverse = inverse.into_iter().collect::<Option<Vec<u32>>>().map(|inverse| Tensor::new(inverse, device));
        let tables = (Tensor::new(sources, device)?, inverse.transpose()?);
        Ok(self.tables.get_or_init(|| tables))
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        if !engine.has_kernels() {
            return Ok(x.contiguous()?.index_select(&self.tables(x.device())?.0, 1)?);
        }
        let (rows, size) = x.dims2()?;
        by_kernel(x, |x| {
            let mut y = Vec::with_capacity(rows * self.starts.len() * self.run);
            for x in x.chunks_exact(size) {
                match self.run {
                    1 => y.extend(self.starts.iter().map(|&start| x[start as usize])),
                    run => self.starts.iter().for_each(|&start| y.extend_from_slice(&x[start as usize..][..run])),
                }
            }
            y
        })
    }

    pub(super) fn backward(&self, engine: Engine, x: &Tensor, dy: &Tensor) -> Result<Tensor> {
        if !engine.has_kernels() {
            return Ok(match self.tables(x.device())? {
                (_, Some(inverse)) if x.dims() == dy.dims() => dy.contiguous()?.index_select(inverse, 1)?,
                (sources, _) => x.zeros_like()?.index_add(sources, &dy.contiguous()?, 1)?,
            });
        }
        let (rows, size) = x.dims2()?;
        by_kernel(dy, |dy| {
            let mut dx = vec![0.0; rows * size];
            for (dx, dy) in dx.chunks_exact_mut(size).zip(dy.chunks_exact(self.starts.len() * self.run)) {
                match self.run {
                    1 => self.starts.iter().zip(dy).for_each(|(&start, dy)| dx[start as usize] += dy),
                    run => self.starts.iter().zip(dy.chunks_exact(run)).for_each(|(&start, dy)| {
                        dx[start as usize..].iter_mut().zip(dy).for_each(|(dx, dy)| *dx += dy);
                    }),
                }
            }
            dx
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
