//! The element-by-element steps that every network spends time in.

use super::product::vectorized;

#[inline]
pub fn relu_in_place(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value });
}

pub fn relu_backward(x: &[f32], dy: &[f32]) -> Vec<f32> {
    vectorized(|| x.iter().zip(dy).map(|(&x, &dy)| if x > 0.0 { dy } else { 0.0 }).collect())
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
