//! Dense layers of any width. The weight is `[inputs, outputs]`.

use super::elementwise::relu_in_place;
use super::for_each_chunk;
use super::product::{Combine, Correlate, Start, Terms};

/// Rows that share one pass over the weights.
const ROW_BLOCK: usize = 32;
/// Weights that stay in the second-level cache while a block of rows uses them.
const WEIGHT_BLOCK: usize = 1 << 14;

pub fn forward(x: &[f32], weight: &[f32], bias: &[f32], relu: bool) -> Vec<f32> {
    let outputs = bias.len();
    let inputs = weight.len() / outputs;
    let mut y = bias.repeat(x.len() / inputs);
    let depth = (WEIGHT_BLOCK / outputs).clamp(16, 1024).min(inputs);
    let terms_of = |depth: usize| (0..depth).map(|k| (k, k * outputs)).collect::<Terms>();
    let (whole, last) = (terms_of(depth), terms_of(inputs % depth));
    for_each_chunk(&mut y, ROW_BLOCK * outputs, x.len().saturating_mul(outputs), |block, y| {
        for first in (0..inputs).step_by(depth) {
            Combine {
                terms: if first + depth <= inputs { &whole } else { &last },
                factors: &x[block * ROW_BLOCK * inputs + first..],
                factor_stride: inputs,
                runs: &weight[first * outputs..],
                start: Start::Output,
                relu: false,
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
    for_each_chunk(&mut dx, ROW_BLOCK * inputs, dy.len().saturating_mul(inputs), |block, dx| {
        Correlate {
            terms: &terms,
            left: &dy[block * ROW_BLOCK * outputs..],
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
            relu: false,
            rows: gradient.len() / outputs,
            width: outputs,
            pitch: outputs,
            out: gradient,
        }
        .run();
    });
    gradient
}
