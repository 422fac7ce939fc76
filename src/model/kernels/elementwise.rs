//! The element-by-element steps that every network spends time in.

use rayon::prelude::*;

use super::WORTH_A_THREAD;

#[inline]
pub fn relu_in_place(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value });
}

pub fn relu_backward(x: &[f32], dy: &[f32]) -> Vec<f32> {
    let gate = |(&x, &dy): (&f32, &f32)| if x > 0.0 { dy } else { 0.0 };
    // Within the pool, the other threads have chunks of their own.
    if x.len() < WORTH_A_THREAD || rayon::current_thread_index().is_some() {
        x.iter().zip(dy).map(gate).collect()
    } else {
        x.par_iter().zip(dy).with_min_len(1 << 16).map(gate).collect()
    }
}

/// candle would hand a large sum to a thread pool of its own, which then spins against ours.
pub fn add(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

pub fn relu(x: &[f32]) -> Vec<f32> {
    x.iter().map(|&x| if x < 0.0 { 0.0 } else { x }).collect()
}

/// Maps each value with the index of its parameter, which moves on after `run` values and wraps at `period`.
#[inline]
pub fn map_periodic(x: &[f32], period: usize, run: usize, map: impl Fn(f32, usize) -> f32) -> Vec<f32> {
    let mut y = Vec::with_capacity(x.len());
    for cycle in x.chunks_exact(period * run) {
        if run == 1 {
            y.extend(cycle.iter().enumerate().map(|(index, &x)| map(x, index)));
        } else {
            for (index, values) in cycle.chunks_exact(run).enumerate() {
                y.extend(values.iter().map(|&x| map(x, index)));
            }
        }
    }
    y
}
