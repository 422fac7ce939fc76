//! Layer normalisation and softmax, which work on each run of `length` values.

use super::elementwise::{CHUNK, decay};
use super::{filled_in_chunks, vectorized};

const LANES: usize = 16;
/// A long run is summed in blocks, whose sums are added in float64.
const BLOCK: usize = 64 * LANES;

/// `Σ term(a, b)`, in an order that the compiler can vectorise.
#[inline(always)]
fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut total = 0.0;
    for (a, b) in a.chunks(BLOCK).zip(b.chunks(BLOCK)) {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                sums[lane] += term(a[lane], b[lane]);
            }
        }
        let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
        total += f64::from(sums.iter().sum::<f32>() + rest);
    }
    total as f32
}

/// Has `work` fill each run of the output from the same run of `a` and of `b`.
fn each_run(a: &[f32], b: &[f32], length: usize, work: impl Fn(&[f32], &[f32], &mut [f32]) + Sync) -> Vec<f32> {
    let chunk = CHUNK.next_multiple_of(length);
    filled_in_chunks(a.len(), chunk, a.len().saturating_mul(8), |index, out| {
        let runs = a[index * chunk..].chunks_exact(length).zip(b[index * chunk..].chunks_exact(length));
        vectorized(
            #[inline(always)]
            || {
                for (out, (a, b)) in out.chunks_exact_mut(length).zip(runs) {
                    work(a, b, out);
                }
            },
        );
    })
}

/// The mean, and one over the deviation.
#[inline(always)]
fn moments(x: &[f32], epsilon: f32) -> (f32, f32) {
    let mean = sum_of(x, x, |x, _| x) / x.len() as f32;
    (mean, 1.0 / (sum_of(x, x, |x, _| (x - mean) * (x - mean)) / x.len() as f32 + epsilon).sqrt())
}

pub fn normalize(x: &[f32], length: usize, epsilon: f32) -> Vec<f32> {
    each_run(
        x,
        x,
        length,
        #[inline(always)]
        |x, _, y| {
            let (mean, scale) = moments(x, epsilon);
            for (y, x) in y.iter_mut().zip(x) {
                *y = (x - mean) * scale;
            }
        },
    )
}

pub fn normalize_back(x: &[f32], dy: &[f32], length: usize, epsilon: f32) -> Vec<f32> {
    each_run(
        x,
        dy,
        length,
        #[inline(always)]
        |x, dy, dx| {
            let (mean, scale) = moments(x, epsilon);
            let level = sum_of(dy, dy, |dy, _| dy) / length as f32;
            let along_y = sum_of(x, dy, |x, dy| (x - mean) * dy) * scale / length as f32;
            for ((dx, x), dy) in dx.iter_mut().zip(x).zip(dy) {
                *dx = (dy - level - (x - mean) * scale * along_y) * scale;
            }
        },
    )
}

pub fn softmax(x: &[f32], length: usize) -> Vec<f32> {
    each_run(
        x,
        x,
        length,
        #[inline(always)]
        |x, _, y| {
            let top = x.iter().fold(f32::NEG_INFINITY, |top, &x| top.max(x));
            for (y, x) in y.iter_mut().zip(x) {
                *y = decay(x - top);
            }
            let scale = 1.0 / sum_of(y, y, |y, _| y);
            for y in y {
                *y *= scale;
            }
        },
    )
}

pub fn softmax_back(y: &[f32], dy: &[f32], length: usize) -> Vec<f32> {
    each_run(
        y,
        dy,
        length,
        #[inline(always)]
        |y, dy, dx| {
            let level = sum_of(y, dy, |y, dy| y * dy);
            for ((dx, y), dy) in dx.iter_mut().zip(y).zip(dy) {
                *dx = y * (dy - level);
            }
        },
    )
}
