//! Dense layers of any width. The weight is `[inputs, outputs]`.

use super::elementwise::relu_in_place;
use super::for_each_chunk;
use super::product::{Combine, Correlate, End, Start, Terms};

/// The most rows that share one pass over the weights.
const ROW_BLOCK: usize = 48;
/// Weights that stay in the second-level cache while a block of rows uses them.
const WEIGHT_BLOCK: usize = 1 << 14;

/// Few rows still give each thread a block.
fn row_block(rows: usize) -> usize {
    let idle_threads = if rayon::current_thread_index().is_some() { 1 } else { rayon::current_num_threads() };
    rows.div_ceil(idle_threads).clamp(4, ROW_BLOCK)
}

pub fn forward(x: &[f32], weight: &[f32], bias: &[f32], relu: bool) -> Vec<f32> {
    let outputs = bias.len();
    let inputs = weight.len() / outputs;
    let mut y = bias.repeat(x.len() / inputs);
    let depth = (WEIGHT_BLOCK / outputs).clamp(16, 1024).min(inputs);
    let terms_of = |depth: usize| (0..depth).map(|k| (k, k * outputs)).collect::<Terms>();
    let (whole, last) = (terms_of(depth), terms_of(inputs % depth));
    let rows = row_block(x.len() / inputs);
    for_each_chunk(&mut y, rows * outputs, x.len().saturating_mul(outputs), |block, y| {
        for first in (0..inputs).step_by(depth) {
            Combine {
                terms: if first + depth <= inputs { &whole } else { &last },
                factors: &x[block * rows * inputs + first..],
                factor_stride: inputs,
                runs: &weight[first * outputs..],
                start: Start::Output,
                end: End::Plain,
                rows: y.len() / outputs,
                width: outputs,
                pitch: outputs,
                out: y,
            }
            .run();
        }
        if relu {
            relu_in_place(y);
        }
    });
    y
}

pub fn backward(dy: &[f32], weight: &[f32], outputs: usize) -> Vec<f32> {
    let inputs = weight.len() / outputs;
    let mut dx = vec![0.0; dy.len() / outputs * inputs];
    let terms: Terms = (0..inputs).map(|input| (input, input * outputs)).collect();
    let rows = row_block(dy.len() / outputs);
    for_each_chunk(&mut dx, rows * inputs, dy.len().saturating_mul(inputs), |block, dx| {
        Correlate {
            terms: &terms,
            left: &dy[block * rows * outputs..],
            left_stride: outputs,
            runs: weight,
            rows: dx.len() / inputs,
            width: outputs,
            out_stride: inputs,
            out: dx,
        }
        .run();
    });
    dx
}

pub fn weight_gradient(x: &[f32], dy: &[f32], inputs: usize, outputs: usize) -> Vec<f32> {
    let mut gradient = vec![0.0; inputs * outputs];
    let terms: Terms = (0..x.len() / inputs).map(|row| (row * inputs, row * outputs)).collect();
    for_each_chunk(&mut gradient, ROW_BLOCK * outputs, x.len().saturating_mul(outputs), |block, gradient| {
        Combine {
            terms: &terms,
            factors: &x[block * ROW_BLOCK..],
            factor_stride: 1,
            runs: dy,
            start: Start::Zero,
            end: End::Plain,
            rows: gradient.len() / outputs,
            width: outputs,
            pitch: outputs,
            out: gradient,
        }
        .run();
    });
    gradient
}
