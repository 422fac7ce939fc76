//! Products of two stacks of matrices, as attention takes them.

use super::filled_in_chunks;
use super::product::{Combine, End, Start, Terms};

/// Each `[height, depth]` matrix of `a` times its `[depth, width]` matrix of `b`. Those of `a` may be stored transposed.
pub fn product(a: &[f32], is_transposed: bool, b: &[f32], [height, depth, width]: [usize; 3]) -> Vec<f32> {
    let (down, across) = if is_transposed { (1, height) } else { (depth, 1) };
    let terms: Terms = (0..depth).map(|k| (k * across, k * width)).collect();
    filled_in_chunks(a.len() / depth * width, height * width, a.len().saturating_mul(width), |index, out| {
        Combine {
            terms: &terms,
            factors: &a[index * height * depth..],
            factor_stride: down,
            runs: &b[index * depth * width..],
            start: Start::Zero,
            end: End::Plain,
            rows: height,
            width,
            pitch: width,
            out,
        }
        .run();
    })
}

/// Each `[height, width]` matrix, column by column.
pub fn transposed(matrices: &[f32], [height, width]: [usize; 2]) -> Vec<f32> {
    let mut turned = Vec::with_capacity(matrices.len());
    for matrix in matrices.chunks_exact(height * width) {
        (0..width).for_each(|column| turned.extend(matrix.chunks_exact(width).map(|line| line[column])));
    }
    turned
}
