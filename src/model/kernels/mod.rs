//! Tuned CPU kernels behind the layers.
//!
//! Each output is summed in an order that depends on the layer alone, so neither the size of a batch nor the number of
//! threads changes a bit. The layers' plain candle rules are the reference that these are tested against.

pub(super) mod chain;
pub(super) mod conv;
pub(super) mod dense;
pub(super) mod elementwise;
pub(super) mod pool;
mod product;

use candle_core::{CpuStorage, Storage, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::error::bail;

/// Multiply-adds below which handing work to another thread costs more than it saves.
pub(super) const WORTH_A_THREAD: usize = 1 << 19;

/// Runs `work` on the numbers of a CPU tensor, without copying them.
pub(crate) fn with_values<T>(tensor: &Tensor, work: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(CpuStorage::F32(values)) = &*storage else {
        bail!(Model, "a CPU kernel was given a tensor that is not float32 on the CPU");
    };
    Ok(work(&values[layout.start_offset()..][..tensor.elem_count()]))
}

/// Calls `work` with the index and the contents of each chunk, on several threads if `cost` in all is worth it.
fn for_each_chunk(values: &mut [f32], length: usize, cost: usize, work: impl Fn(usize, &mut [f32]) + Sync) {
    if cost < 2 * WORTH_A_THREAD {
        values.chunks_mut(length).enumerate().for_each(|(index, chunk)| work(index, chunk));
    } else {
        values.par_chunks_mut(length).enumerate().for_each(|(index, chunk)| work(index, chunk));
    }
}
