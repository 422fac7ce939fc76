//! Runs a network on any number of rows, in chunks that suit the CPU's cache or the GPU's memory.

use std::ops::Range;

use candle_core::Tensor;
use rayon::prelude::*;

use super::classifier::{check_rows, logits_of, margin_seed};
use super::kernels::WORTH_A_THREAD;
use super::kernels::chain::Chain;
use super::kernels::dense::LEAST_LANES;
use super::{ClassPair, Classifier, Network, gpu};
use crate::Matrix;
use crate::error::Result;

/// The values of all threads' forward passes together, which take a gigabyte.
const MOST_HELD: usize = 1 << 28;

/// The outputs, and the gradients if they were asked for.
type Answers = (Vec<f32>, Vec<f32>);

impl Network {
    /// The outputs for some rows and, with a seed, the gradients by them. Memory is that of one chunk for each thread.
    fn run(&self, rows: &Matrix, seed: Option<&[f32]>) -> Result<Answers> {
        check_rows(self, rows)?;
        let run_chunk = |chunk: Range<usize>| {
            let x = &rows.values()[chunk.start * self.features..chunk.end * self.features];
            let seed = seed.map(|seed| &seed[chunk.start * self.outputs()..chunk.end * self.outputs()]);
            match self.chain()?.filter(|_| self.engine().has_kernels()) {
                Some(chain) => Ok(chain.run(x, seed)),
                None => self.run_layers(gpu::to_device(x, self.features, self.device())?, seed),
            }
        };
        if !self.engine().has_kernels() {
            return self.within_memory(rows.len(), run_chunk).map(joined);
        }
        match self.chunk_rows(rows.len()) {
            chunk if (1..=chunk).contains(&rows.len()) => run_chunk(0..rows.len()),
            chunk => {
                let chunks = crate::progress::pieces(0..rows.len(), chunk);
                let mut answers = Vec::new();
                for wave in chunks.chunks(self.most_abreast().unwrap_or(usize::MAX)) {
                    answers.extend(wave.par_iter().cloned().map(run_chunk).collect::<Result<Vec<_>>>()?);
                }
                Ok(joined(answers))
            }
        }
    }

    /// The logits of rows that are on the network's device already.
    pub(crate) fn logits_of_tensor(&self, rows: &Tensor) -> Result<Matrix> {
        let run_chunk = |chunk: Range<usize>| self.run_layers(rows.narrow(0, chunk.start, chunk.len())?, None);
        logits_of(self.outputs(), joined(self.within_memory(rows.dim(0)?, run_chunk)?).0)
    }

    pub(super) fn within_memory<T>(&self, rows: usize, run: impl FnMut(Range<usize>) -> Result<T>) -> Result<Vec<T>> {
        let _turn = gpu::take_turn(self.device());
        gpu::in_shrinking_chunks(0..rows, gpu::rows_that_fit(self.device(), self.held())?, run)
    }

    /// The values of one row's forward pass.
    fn held(&self) -> usize {
        self.features + self.nodes().iter().map(|node| node.size).sum::<usize>()
    }

    /// How many rows may pass through at once, if memory has no room for one on each thread.
    pub(crate) fn most_abreast(&self) -> Option<usize> {
        Some((MOST_HELD / self.held()).max(1)).filter(|&most| most < rayon::current_num_threads())
    }

    fn chunk_rows(&self, rows: usize) -> usize {
        let for_all_threads = rows.div_ceil(rayon::current_num_threads()).max(8 * WORTH_A_THREAD / self.cost()).max(1);
        let in_cache = ((1 << 22) / self.held()).max(1);
        // Whole vectors of rows, unless one row alone is large.
        for_all_threads.min(if in_cache < LEAST_LANES / 2 { in_cache } else { in_cache.next_multiple_of(LEAST_LANES) })
    }

    fn run_layers(&self, x: Tensor, seed: Option<&[f32]>) -> Result<Answers> {
        let Some(seed) = seed else { return Ok((gpu::to_host(self.forward(x, None)?.output())?, Vec::new())) };
        let (outputs, gradients) = self.there_and_back(x, seed)?;
        Ok((outputs, gpu::to_host(&gradients)?))
    }

    /// The outputs, and the gradients, which stay on the device.
    pub(super) fn there_and_back(&self, x: Tensor, seed: &[f32]) -> Result<(Vec<f32>, Tensor)> {
        let (seed, tape) = (gpu::to_device(seed, self.outputs(), self.device())?, self.forward(x.clone(), None)?);
        let outputs = tape.output().clone();
        let gradients = self.backward(tape, seed, None)?.map_or_else(|| x.zeros_like(), Ok)?;
        // Fetching waits for the device, so the backward pass is queued first.
        Ok((gpu::to_host(&outputs)?, gradients))
    }

    /// For a GPU kernel: the C++ function `forward(x, out)`, if the network is a very small chain.
    pub(crate) fn as_source(&self) -> Result<Option<String>> {
        Ok(self.chain()?.and_then(Chain::as_source))
    }

    fn chain(&self) -> Result<Option<&Chain>> {
        if let Some(chain) = self.chain.get() {
            return Ok(chain.as_ref());
        }
        let chain = Chain::new(self.features, self.nodes())?;
        Ok(self.chain.get_or_init(|| chain).as_ref())
    }
}

fn joined(parts: Vec<Answers>) -> Answers {
    let (outputs, gradients): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    (outputs.concat(), gradients.concat())
}

impl Classifier for Network {
    fn features(&self) -> usize {
        self.features
    }

    fn classes(&self) -> usize {
        self.outputs().max(2)
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        logits_of(self.outputs(), self.run(rows, None)?.0)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let (outputs, gradients) = self.run(rows, Some(&margin_seed(self.outputs(), rows.len(), pairs)?))?;
        Ok((logits_of(self.outputs(), outputs)?, Matrix::new(self.features, gradients)?))
    }

    fn network(&self) -> Option<&Network> {
        Some(self)
    }
}
