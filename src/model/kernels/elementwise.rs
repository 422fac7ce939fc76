//! The element-by-element steps that every network spends time in.

use super::filled_in_chunks;

/// Values that fit the first-level cache.
pub(super) const CHUNK: usize = 1 << 12;

#[inline]
pub fn relu_in_place(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = if *value < 0.0 { 0.0 } else { *value });
}

/// The gradient by each of `x`, which `rule` makes from that value and the gradient by its output.
pub fn backward(x: &[f32], dy: &[f32], rule: impl Fn(f32, f32) -> f32 + Sync) -> Vec<f32> {
    filled_in_chunks(x.len(), CHUNK, 2 * x.len(), |index, dx| {
        for ((dx, &x), &dy) in dx.iter_mut().zip(&x[index * CHUNK..]).zip(&dy[index * CHUNK..]) {
            *dx = rule(x, dy);
        }
    })
}

/// Eight running sums, which the compiler can keep in vector registers.
pub fn sum(values: &[f32]) -> f32 {
    let (eights, rest) = values.as_chunks::<8>();
    let sums = eights.iter().fold([0.0; 8], |sums, eight| std::array::from_fn(|lane| sums[lane] + eight[lane]));
    sums.iter().chain(rest).sum()
}

/// candle would hand a large sum to a thread pool of its own, which then spins against ours.
pub fn add(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

pub fn forward(x: &[f32], rule: impl Fn(f32) -> f32) -> Vec<f32> {
    x.iter().map(|&x| rule(x)).collect()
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

/// `exp(x)` for `x ≤ 0`, to float32's precision, in a form that the compiler can vectorise. NaN stays NaN.
#[inline(always)]
pub(super) fn decay(x: f32) -> f32 {
    // Adding 1.5 · 2²³ rounds to a whole number, which is then the sum's low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // ln 2 in two parts, the first of which has an exact product with that number.
    const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2[0] - (rounded - ROUNDER) * LN_2[1];
    let square = r * r;
    let high = (1.0 / 24.0 + r * (1.0 / 120.0)) + square * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let series = 1.0 + (r + square * ((0.5 + r * (1.0 / 6.0)) + square * high));
    if x < -87.0 { 0.0 } else { series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23) }
}
