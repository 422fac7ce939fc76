//! Layers that only move values.

use std::sync::{Arc, OnceLock};

use candle_core::Tensor;

use super::{Engine, by_kernel, flat_like};
use crate::error::Result;

/// Each output is one of the inputs: a transpose, a slice or a broadcast.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    /// The first input of each stretch of outputs that are neighbours in the input too. All stretches are `run` long.
    starts: Arc<[u32]>,
    run: usize,
    tables: Arc<OnceLock<Tables>>,
}

/// For a device. The way back picks values and sums them, since candle's `index_add` takes one GPU thread for a whole row.
#[derive(Debug)]
struct Tables {
    sources: Tensor,
    /// For each set of inputs that have equally many readers: those readers, input after input, and their number.
    readers: Vec<(Tensor, usize)>,
    /// Each input's place among the sets' sums, which a zero follows for the inputs that nothing reads.
    places: Tensor,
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

    /// `x` is the layer's input.
    fn tables(&self, x: &Tensor) -> Result<&Tables> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let sources: Vec<u32> = (0..self.starts.len() * self.run).map(|output| self.source(output) as u32).collect();
        let mut counts = vec![0; x.dim(1)?];
        sources.iter().for_each(|&source| counts[source as usize] += 1);
        let count_at = |output: u32| counts[sources[output as usize] as usize];
        let mut outputs = Vec::from_iter(0..sources.len() as u32);
        outputs.sort_by_key(|&output| (count_at(output), sources[output as usize]));
        let mut places = vec![counts.iter().filter(|&&count| count > 0).count() as u32; counts.len()];
        let of_inputs = outputs.chunk_by(|&a, &b| sources[a as usize] == sources[b as usize]);
        (0..).zip(of_inputs).for_each(|(place, own)| places[sources[own[0] as usize] as usize] = place);
        let sets = outputs.chunk_by(|&a, &b| count_at(a) == count_at(b));
        let readers = sets.map(|set| Ok((Tensor::new(set, x.device())?, count_at(set[0])))).collect::<Result<_>>()?;
        let tables =
            Tables { readers, places: Tensor::new(places, x.device())?, sources: Tensor::new(sources, x.device())? };
        Ok(self.tables.get_or_init(|| tables))
    }

    pub(super) fn forward(&self, engine: Engine, x: &Tensor) -> Result<Tensor> {
        if !engine.has_kernels() {
            return Ok(x.contiguous()?.index_select(&self.tables(x)?.sources, 1)?);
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
            let (Tables { readers, places, .. }, rows, dy) = (self.tables(x)?, dy.dim(0)?, dy.contiguous()?);
            let summed = |(readers, count): &(Tensor, usize)| match (dy.index_select(readers, 1)?, *count) {
                (picked, 1) => Ok(picked),
                (picked, count) => picked.reshape((rows, (), count))?.sum(2),
            };
            let sums = readers.iter().map(summed).chain([Tensor::zeros((rows, 1), dy.dtype(), dy.device())]);
            return Ok(Tensor::cat(&sums.collect::<candle_core::Result<Vec<_>>>()?, 1)?
                .contiguous()?
                .index_select(places, 1)?);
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
