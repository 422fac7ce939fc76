//! Tuned CPU kernels behind the layers.
//!
//! Each output is summed in an order that depends on the layer alone, so neither the size of a batch nor the number of
//! threads changes a bit. The layers' plain candle rules are the reference that these are tested against.

pub(super) mod chain;
pub(super) mod conv;
pub(super) mod dense;
pub(super) mod elementwise;
pub(super) mod gelu;
pub(super) mod matrices;
pub(super) mod pool;
mod product;
pub(super) mod runs;
pub(super) mod sparse;
pub(super) mod winograd;

use std::mem::MaybeUninit;

use candle_core::{CpuStorage, Storage, Tensor};
pub(crate) use product::vectorized;
use rayon::prelude::*;

use crate::error::{Result, bail};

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

/// `total` values, of which `work` fills one chunk at a time, on several threads if `cost` in all is worth it.
///
/// A chunk is zeroed just before its turn, by the thread that fills it, so it is still in that thread's cache.
pub(crate) fn filled_in_chunks(
    total: usize,
    length: usize,
    cost: usize,
    work: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<f32> {
    let mut values = Vec::with_capacity(total);
    let room = &mut values.spare_capacity_mut()[..total];
    let fill = |(index, chunk): (usize, &mut [MaybeUninit<f32>])| {
        chunk.fill(MaybeUninit::new(0.0));
        // SAFETY: the line above initialised all of it.
        work(index, unsafe { chunk.assume_init_mut() });
    };
    if cost < 2 * WORTH_A_THREAD {
        room.chunks_mut(length).enumerate().for_each(fill);
    } else {
        room.par_chunks_mut(length).enumerate().for_each(fill);
    }
    // SAFETY: the chunks cover the first `total` values, and `fill` initialised each.
    unsafe { values.set_len(total) };
    values
}

/// Into how many parts to cut each of some pieces of work, so that every thread has one. `cost` is that of them all.
fn parts_for_threads(pieces: usize, cost: usize) -> usize {
    (rayon::current_num_threads().min(cost / (8 * WORTH_A_THREAD)) / pieces.max(1)).max(1)
}

/// What `work` makes of each row, on several threads if `cost` in all is worth it.
fn map_rows<T: Send>(rows: usize, cost: usize, work: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if cost < 2 * WORTH_A_THREAD {
        (0..rows).map(work).collect()
    } else {
        (0..rows).into_par_iter().map(work).collect()
    }
}

/// Room that starts on a cache line, since a vector that straddles two takes two loads. New room holds zeros.
fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    const LINE: usize = 16;
    if buffer.len() < length + LINE {
        buffer.resize(length + LINE, 0.0);
    }
    let skipped = buffer.as_ptr().align_offset(4 * LINE).min(LINE);
    &mut buffer[skipped..][..length]
}
