//! Winograd's F(2 × 2, 3 × 3) for wide convolutions (Lavin and Gray, 2016): 16 products for four outputs in place of 36.
//!
//! Larger tiles save more, but round worse than the direct sum, and would break the ties that max-pooling meets in a
//! flat region. This one does neither. A volume's taps in depth count as further input channels.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::product::{Combine, End, Start, Terms, vectorized};
use super::{aligned, filled_in_chunks, parts_for_threads};
use crate::model::layer::{AXES, Extent, Window, ravel};
use crate::progress::pieces;

/// The channels that are handled as one vector.
const LANES: usize = 16;
type Block = [f32; LANES];
/// The values of a transformed tile.
const SPOTS: usize = 16;
/// The output channels and the tiles that are worked on together.
const PANEL: usize = 64;
const MOST_TILES: usize = 66;
/// With fewer products for each tap, moving the channels to the last axis costs more than is saved.
const LEAST_PRODUCTS: usize = 64 * 64;

thread_local! {
    static SCRATCH: RefCell<[Vec<f32>; 2]> = RefCell::default();
    /// It is taken out while in use, since a thread that waits for others may begin another row.
    static IMAGE: Cell<Vec<f32>> = Cell::default();
}

/// One direction of a convolution, with its weights transformed.
#[derive(Debug)]
pub struct Winograd {
    window: Window,
    /// The channels that it reads and writes.
    from: usize,
    to: usize,
    /// `[panels, spots, taps in depth, from, a panel's channels]`
    weight: Vec<f32>,
}

impl Winograd {
    /// `weight` is `[outputs, inputs, taps]`, of one group. `None` where the direct sum is needed, or is faster.
    pub fn new(window: Window, weight: &[f32], outputs: usize, is_backward: bool) -> Option<Self> {
        let Window { input, output, kernel, padding, .. } = window;
        let (taps, inputs) = (window.taps(), weight.len() / outputs / window.taps());
        let has_usual_padding =
            |axis: usize| padding[axis] < kernel[axis] && output[axis] <= input[axis] + padding[axis];
        let suits = [window.stride, window.dilation] == [[1; 3]; 2]
            && kernel[1..] == [3, 3]
            && AXES.into_iter().all(has_usual_padding)
            && inputs.is_multiple_of(LANES)
            && outputs.is_multiple_of(LANES)
            && inputs * outputs * kernel[0] >= LEAST_PRODUCTS;
        if !suits {
            return None;
        }
        // The way back is the convolution with the mirrored kernel.
        let padding = AXES.map(|axis| kernel[axis] - 1 - padding[axis]);
        let (window, from, to) = match is_backward {
            true => (Window { input: output, output: input, padding, ..window }, outputs, inputs),
            false => (window, inputs, outputs),
        };
        let (depth, mut transformed) = (kernel[0] * from, vec![0.0; SPOTS * kernel[0] * from * to]);
        for (panel, transformed) in transformed.chunks_mut(SPOTS * depth * PANEL).enumerate() {
            let width = transformed.len() / (SPOTS * depth);
            for (term, first) in (0..depth).flat_map(|term| (0..width).step_by(LANES).map(move |first| (term, first))) {
                let tap = |tap: usize| -> Block {
                    std::array::from_fn(|lane| {
                        let (from, to, tap) = (term % from, panel * PANEL + first + lane, term / from * 9 + tap);
                        match is_backward {
                            true => weight[(from * inputs + to) * taps + taps - 1 - tap],
                            false => weight[(to * inputs + from) * taps + tap],
                        }
                    })
                };
                let lines = [0, 3, 6].map(|line| of_weights([0, 1, 2].map(|column| tap(line + column))));
                for column in 0..4 {
                    for (line, block) in of_weights(lines.map(|line| line[column])).iter().enumerate() {
                        transformed[((4 * line + column) * depth + term) * width + first..][..LANES]
                            .copy_from_slice(block);
                    }
                }
            }
        }
        Some(Self { window, from, to, weight: transformed })
    }

    /// The tiles along each axis of one row's output.
    fn tiles(&self) -> Extent {
        let [depth, height, width] = self.window.output;
        [depth, height.div_ceil(2), width.div_ceil(2)]
    }

    /// The shape of one row's padded input.
    fn shape(&self) -> Extent {
        let [depth, down, across] = self.tiles();
        [depth + self.window.kernel[0] - 1, 2 * down + 2, 2 * across + 2]
    }

    pub fn run(&self, x: &[f32], bias: Option<&[f32]>, relu: bool) -> Vec<f32> {
        let (x_size, y_size) = (self.from * self.window.input_size(), self.to * self.window.output_size());
        let ([slices, down, across], depth) = (self.tiles(), self.window.kernel[0] * self.from);
        // Small images share one pass over the weights.
        let (per_row, total) = (slices * down * across, x.len() / x_size * y_size);
        let together = (MOST_TILES / per_row).max(1);
        let (cost, panels) = (total.saturating_mul(4 * depth), self.to.div_ceil(PANEL));
        let parts = parts_for_threads(total.div_ceil(together * y_size), cost);
        filled_in_chunks(total, together * y_size, cost, |index, y| {
            let (rows, mut room, y) = (y.len() / y_size, IMAGE.take(), Mutex::new(y));
            let image = self.channels_last(&x[index * together * x_size..][..rows * x_size], &mut room);
            let corner = |tile: usize| {
                (tile / per_row, [tile % per_row / across / down, tile / across % down * 2, tile % across * 2])
            };
            let corners: Vec<(usize, Extent)> = (0..rows * per_row).map(corner).collect();
            let runs = Vec::from_iter(corners.chunks(corners.len().div_ceil(corners.len().div_ceil(MOST_TILES))));
            let sets = pieces(0..panels, panels.div_ceil(parts.div_ceil(runs.len())));
            let work = |task: usize| {
                self.run_tiles(image, runs[task / sets.len()], sets[task % sets.len()].clone(), (bias, relu), &y)
            };
            match parts {
                1 => (0..runs.len()).for_each(work),
                _ => (0..runs.len() * sets.len()).into_par_iter().for_each(work),
            }
            IMAGE.set(room);
        })
    }

    /// Some tiles of some panels.
    fn run_tiles(
        &self,
        image: &[Block],
        corners: &[(usize, Extent)],
        panels: Range<usize>,
        end: (Option<&[f32]>, bool),
        y: &Mutex<&mut [f32]>,
    ) {
        let depth = self.window.kernel[0] * self.from;
        SCRATCH.with_borrow_mut(|[spread, products]| {
            // One more block between the spots keeps them out of each other's cache sets.
            let pitches = [depth, PANEL].map(|width| corners.len() * width + LANES);
            let (spread, products) = (aligned(spread, SPOTS * pitches[0]), aligned(products, SPOTS * pitches[1]));
            self.transform_inputs(image, corners, spread.as_chunks_mut().0);
            for (panel, weight) in panels.clone().zip(self.weight.chunks(SPOTS * depth * PANEL).skip(panels.start)) {
                let width = weight.len() / (SPOTS * depth);
                let terms: Terms = (0..depth).map(|term| (term, term * width)).collect();
                for (spot, weight) in weight.chunks_exact(depth * width).enumerate() {
                    Combine {
                        terms: &terms,
                        factors: &spread[spot * pitches[0]..],
                        factor_stride: depth,
                        runs: weight,
                        start: Start::Zero,
                        end: End::Plain,
                        rows: corners.len(),
                        width,
                        pitch: PANEL,
                        out: &mut products[spot * pitches[1]..],
                    }
                    .run();
                }
                self.transform_outputs(products.as_chunks().0, corners, panel * PANEL..panel * PANEL + width, end, y);
            }
        });
    }

    /// The rows with their padding, as `[rows, blocks of channels, places]`.
    fn channels_last<'a>(&self, x: &[f32], image: &'a mut Vec<f32>) -> &'a [Block] {
        let (Window { input: [_, height, width], padding: [front, top, left], .. }, shape) =
            (self.window, self.shape());
        let (size, padded) = (self.window.input_size(), shape.iter().product::<usize>());
        let image: &mut [Block] = aligned(image, x.len() / size * padded).as_chunks_mut().0;
        for (x, image) in x.chunks_exact(LANES * size).zip(image.chunks_exact_mut(padded)) {
            image.fill([0.0; LANES]);
            for line in 0..size / width {
                let blocks = &mut image[ravel([line / height + front, line % height + top, left], shape)..][..width];
                for lane in 0..LANES {
                    blocks.iter_mut().zip(&x[lane * size + line * width..]).for_each(|(block, x)| block[lane] = *x);
                }
            }
        }
        image
    }

    fn transform_inputs(&self, image: &[Block], corners: &[(usize, Extent)], spread: &mut [Block]) {
        let (shape, blocks, taps, pitch) =
            (self.shape(), self.from / LANES, self.window.kernel[0], spread.len() / SPOTS);
        let slice = shape[1] * shape[2];
        vectorized(
            #[inline(always)]
            || {
                for (tile, &(row, corner)) in corners.iter().enumerate() {
                    for tap in 0..taps {
                        for block in 0..blocks {
                            let image =
                                &image[((row * blocks + block) * shape[0] + tap) * slice + ravel(corner, shape)..];
                            let mut lines = [[[0.0; LANES]; 4]; 4];
                            for (line, transformed) in lines.iter_mut().enumerate() {
                                let seen = &image[line * shape[2]..][..4];
                                *transformed = of_inputs([seen[0], seen[1], seen[2], seen[3]]);
                            }
                            let spread = &mut spread[(tile * taps + tap) * blocks + block..];
                            for column in 0..4 {
                                let spots =
                                    of_inputs([lines[0][column], lines[1][column], lines[2][column], lines[3][column]]);
                                for line in 0..4 {
                                    spread[(4 * line + column) * pitch] = spots[line];
                                }
                            }
                        }
                    }
                }
            },
        );
    }

    fn transform_outputs(
        &self,
        products: &[Block],
        corners: &[(usize, Extent)],
        channels: Range<usize>,
        (bias, relu): (Option<&[f32]>, bool),
        y: &Mutex<&mut [f32]>,
    ) {
        let (output, size, pitch) = (self.window.output, self.window.output_size(), products.len() / SPOTS);
        let floor = if relu { 0.0 } else { f32::NEG_INFINITY };
        for (block, channel) in channels.step_by(LANES).enumerate() {
            let bias: Block = std::array::from_fn(|lane| bias.map_or(0.0, |bias| bias[channel + lane]));
            let mut squares = [[[[0.0; LANES]; 2]; 2]; MOST_TILES];
            vectorized(
                #[inline(always)]
                || {
                    for (tile, square) in squares[..corners.len()].iter_mut().enumerate() {
                        let products = &products[tile * PANEL / LANES + block..];
                        let mut lines = [[[0.0; LANES]; 2]; 4];
                        for (line, transformed) in lines.iter_mut().enumerate() {
                            let at = 4 * line * pitch;
                            *transformed = of_products([
                                products[at],
                                products[at + pitch],
                                products[at + 2 * pitch],
                                products[at + 3 * pitch],
                            ]);
                        }
                        for column in 0..2 {
                            let sums =
                                of_products([lines[0][column], lines[1][column], lines[2][column], lines[3][column]]);
                            for line in 0..2 {
                                square[line][column] =
                                    each(
                                        sums[line],
                                        bias,
                                        |sum, bias| if sum + bias < floor { floor } else { sum + bias },
                                    );
                            }
                        }
                    }
                },
            );
            let mut y = y.lock().unwrap_or_else(PoisonError::into_inner);
            for (&(row, corner), square) in corners.iter().zip(&squares) {
                let y = &mut y[(row * self.to + channel) * size..][..LANES * size];
                for (line, pair) in square.iter().enumerate().take(output[1] - corner[1]) {
                    let place = ravel(corner, output) + line * output[2];
                    for (column, block) in pair.iter().enumerate().take(output[2] - corner[2]) {
                        y.chunks_exact_mut(size).zip(block).for_each(|(y, value)| y[place + column] = *value);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn each(mut a: Block, b: Block, rule: impl Fn(f32, f32) -> f32) -> Block {
    for lane in 0..LANES {
        a[lane] = rule(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn plus(a: Block, b: Block) -> Block {
    each(a, b, |a, b| a + b)
}

#[inline(always)]
fn minus(a: Block, b: Block) -> Block {
    each(a, b, |a, b| a - b)
}

/// The three transforms along one axis.
#[inline(always)]
fn of_weights([a, b, c]: [Block; 3]) -> [Block; 4] {
    [a, each(plus(a, c), b, |ends, b| 0.5 * (ends + b)), each(plus(a, c), b, |ends, b| 0.5 * (ends - b)), c]
}

#[inline(always)]
fn of_inputs([a, b, c, d]: [Block; 4]) -> [Block; 4] {
    [minus(a, c), plus(b, c), minus(c, b), minus(b, d)]
}

#[inline(always)]
fn of_products([a, b, c, d]: [Block; 4]) -> [Block; 2] {
    [plus(plus(a, b), c), minus(minus(b, c), d)]
}
