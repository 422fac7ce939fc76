//! Dense layers of any width. The weight is `[inputs, outputs]`.

use super::elementwise::relu_in_place;
use super::product::{Combine, End, Start, Terms};
use super::{aligned, filled_in_chunks};

/// The most rows that share one pass over the weights.
const ROW_BLOCK: usize = 64;
/// From this many rows on, the weights are first copied in panels of these outputs and inputs, which fit the first-level cache.
const ROWS_FOR_PANELS: usize = 40;
const PANEL: (usize, usize) = (64, 96);
/// Weights that stay in the second-level cache while a block of rows uses them.
const WEIGHT_BLOCK: usize = 1 << 14;
/// The inputs whose gradients are summed at a time.
const INPUT_BLOCK: usize = 48;
/// Rows on their side are padded to a multiple of this.
pub const LEAST_LANES: usize = 8;

fn idle_threads() -> usize {
    if rayon::current_thread_index().is_some() { 1 } else { rayon::current_num_threads() }
}

/// Few rows still give each thread a block.
fn row_block(rows: usize) -> usize {
    rows.div_ceil(idle_threads()).clamp(4, ROW_BLOCK)
}

pub fn forward(x: &[f32], weight: &[f32], bias: &[f32], relu: bool) -> Vec<f32> {
    let outputs = bias.len();
    let inputs = weight.len() / outputs;
    if x.len() / inputs >= ROWS_FOR_PANELS && outputs > PANEL.0 {
        return forward_in_panels(x, weight, bias, relu);
    }
    let depth = (WEIGHT_BLOCK / outputs).clamp(16, 1024).min(inputs);
    let terms_of = |depth: usize| (0..depth).map(|k| (k, k * outputs)).collect::<Terms>();
    let (whole, last) = (terms_of(depth), terms_of(inputs % depth));
    let rows = row_block(x.len() / inputs);
    filled_in_chunks(x.len() / inputs * outputs, rows * outputs, x.len().saturating_mul(outputs), |block, y| {
        y.chunks_exact_mut(outputs).for_each(|y| y.copy_from_slice(bias));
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
    })
}

/// The same sums in the same order.
fn forward_in_panels(x: &[f32], weight: &[f32], bias: &[f32], relu: bool) -> Vec<f32> {
    let (outputs, inputs, (across, down)) = (bias.len(), weight.len() / bias.len(), PANEL);
    let terms_of = |depth: usize| (0..depth).map(|k| (k, k * across)).collect::<Terms>();
    let (whole, last, all) = (terms_of(down), terms_of(inputs % down), x.len() / inputs);
    let rows = all.div_ceil(all.div_ceil(4 * row_block(all)).max(idle_threads()));
    filled_in_chunks(all * outputs, rows * outputs, x.len().saturating_mul(outputs), |block, y| {
        y.chunks_exact_mut(outputs).for_each(|y| y.copy_from_slice(bias));
        let mut room = Vec::new();
        let panel = aligned(&mut room, across * down);
        for first in (0..inputs).step_by(down) {
            for column in (0..outputs).step_by(across) {
                let width = across.min(outputs - column);
                for (panel, weight) in
                    panel.chunks_exact_mut(across).zip(weight[first * outputs..].chunks_exact(outputs))
                {
                    panel[..width].copy_from_slice(&weight[column..][..width]);
                }
                Combine {
                    terms: if first + down <= inputs { &whole } else { &last },
                    factors: &x[block * rows * inputs + first..],
                    factor_stride: inputs,
                    runs: panel,
                    start: Start::Output,
                    end: End::Plain,
                    rows: y.len() / outputs,
                    width,
                    pitch: outputs,
                    out: &mut y[column..],
                }
                .run();
            }
        }
        if relu {
            relu_in_place(y);
        }
    })
}

/// A block of rows is turned on its side, so that the weights are read as they lie.
pub fn backward(dy: &[f32], weight: &[f32], outputs: usize) -> Vec<f32> {
    let inputs = weight.len() / outputs;
    let rows = row_block(dy.len() / outputs).next_multiple_of(LEAST_LANES);
    filled_in_chunks(dy.len() / outputs * inputs, rows * inputs, dy.len().saturating_mul(inputs), |block, dx| {
        let dy = &dy[block * rows * outputs..][..dx.len() / inputs * outputs];
        let lanes = (dx.len() / inputs).next_multiple_of(LEAST_LANES);
        let mut room = Vec::new();
        let sideways = aligned(&mut room, outputs * lanes);
        for (row, dy) in dy.chunks_exact(outputs).enumerate() {
            sideways[row..].iter_mut().step_by(lanes).zip(dy).for_each(|(lane, dy)| *lane = *dy);
        }
        // After a ReLU, many units have no gradient in any row.
        let is_live = |unit: &usize| sideways[unit * lanes..][..lanes].iter().any(|&dy| dy != 0.0);
        let terms: Terms = (0..outputs).filter(is_live).map(|unit| (unit, unit * lanes)).collect();
        let mut sums = vec![0.0; INPUT_BLOCK * lanes];
        for first in (0..inputs).step_by(INPUT_BLOCK).filter(|_| !terms.is_empty()) {
            let count = INPUT_BLOCK.min(inputs - first);
            Combine {
                terms: &terms,
                factors: &weight[first * outputs..],
                factor_stride: outputs,
                runs: sideways,
                start: Start::Zero,
                end: End::Plain,
                rows: count,
                width: lanes,
                pitch: lanes,
                out: &mut sums,
            }
            .run();
            for (row, dx) in dx.chunks_exact_mut(inputs).enumerate() {
                dx[first..][..count].iter_mut().zip(sums.chunks_exact(lanes)).for_each(|(dx, sums)| *dx = sums[row]);
            }
        }
    })
}

pub fn weight_gradient(x: &[f32], dy: &[f32], inputs: usize, outputs: usize) -> Vec<f32> {
    let terms: Terms = (0..x.len() / inputs).map(|row| (row * inputs, row * outputs)).collect();
    filled_in_chunks(inputs * outputs, ROW_BLOCK * outputs, x.len().saturating_mul(outputs), |block, gradient| {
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
    })
}
