//! Portable random streams, keyed so that a row's draws depend on nothing but its own number.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub(crate) type Stream = Xoshiro256PlusPlus;

/// What a stream is for. The numbers key stored results, so they never change.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Data = 1,
    Split = 2,
    Weights = 3,
    Batches = 4,
    Dropout = 5,
    Walk = 6,
    Probes = 7,
    Subset = 8,
    Bootstrap = 9,
    Layout = 10,
    #[cfg(not(target_arch = "wasm32"))]
    Folds = 11,
    Baseline = 12,
    Orders = 13,
    Axioms = 14,
    Comparison = 15,
}

fn scramble(key: u64) -> u64 {
    rand::RngCore::next_u64(&mut SplitMix64::seed_from_u64(key))
}

/// What the streams of one purpose share.
pub(crate) fn stream_key(seed: u64, purpose: Purpose) -> u64 {
    scramble(scramble(seed) ^ purpose as u64)
}

/// A key that is the same for equal rows, and fits a browser's 32 bits.
pub(crate) fn key_of(row: &[f32]) -> usize {
    row.iter().fold(0, |key, value| scramble(key ^ u64::from((value + 0.0).to_bits()))) as u32 as usize
}

pub(crate) fn stream(seed: u64, purpose: Purpose, index: u64) -> Stream {
    keyed_stream(stream_key(seed, purpose), index)
}

/// What `Stream::seed_from_u64` gives, in a form that can be inlined.
#[inline(always)]
pub(crate) fn keyed_stream(key: u64, index: u64) -> Stream {
    let (mut mixer, mut seed) = (SplitMix64::seed_from_u64(scramble(key ^ index)), [0; 32]);
    seed.as_chunks_mut().0.iter_mut().for_each(|word| *word = rand::RngCore::next_u64(&mut mixer).to_le_bytes());
    Stream::from_seed(seed)
}

/// At most `most` of the indices below `count`, in ascending order.
pub(crate) fn subset(seed: u64, count: usize, most: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    if count > most {
        indices = indices.partial_shuffle(&mut stream(seed, Purpose::Subset, 0), most).0.to_vec();
        indices.sort_unstable();
    }
    indices
}
