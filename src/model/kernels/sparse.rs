//! The backward pass of a convolution whose output is max-pooled.
//!
//! Pooling passes a gradient to one value of each window, and a ReLU stops more, so five sixths of the products of a
//! dense pass would be with zero. Here an image has its channels last. Each gradient that is left then touches a few
//! contiguous runs of it, one for each line of the kernel.

use std::cell::RefCell;

use super::product::vectorized;
use super::{filled_in_chunks, pool};
use crate::model::layer::{AXES, Extent, Window, ravel, unravel};

/// The channels that are handled as one vector.
const LANES: usize = 8;
type Block = [f32; LANES];

thread_local! {
    static IMAGE: RefCell<Vec<Block>> = RefCell::default();
}

/// One gradient by the convolution's output.
#[derive(Clone, Copy, Default)]
struct SparseEntry {
    /// The first block of its window in the padded image.
    place: u32,
    channel: u32,
    value: f32,
}

/// The gradients that pooling leaves, for each row.
pub struct Entries(Vec<Vec<SparseEntry>>);

#[derive(Debug)]
pub struct SparsePlan {
    window: Window,
    outputs: usize,
    /// The blocks in one pixel.
    pixel: usize,
    /// The shape of the padded image.
    shape: Extent,
    /// The first block of each line of the kernel, from that of its window.
    lines: Vec<usize>,
}

impl SparsePlan {
    /// `None` unless each line of the kernel covers whole, contiguous blocks.
    pub fn new(window: Window, groups: usize, inputs: usize, outputs: usize) -> Option<Self> {
        let (pixel, Window { input, output, kernel, stride, padding, .. }) = (inputs / LANES, window);
        let shape =
            AXES.map(|axis| ((output[axis] - 1) * stride[axis] + kernel[axis]).max(padding[axis] + input[axis]));
        let fits = u32::try_from(crate::limits::product(&[shape[0], shape[1], shape[2], pixel])).is_ok();
        (groups == 1 && window.dilation == [1; 3] && inputs.is_multiple_of(LANES) && fits).then(|| {
            let lines = (0..window.taps()).step_by(kernel[2]).map(|tap| ravel(unravel(tap, kernel), shape) * pixel);
            Self { window, outputs, pixel, shape, lines: lines.collect() }
        })
    }

    /// The blocks in one line of the kernel, and in one output channel's weights.
    fn run_and_depth(&self) -> (usize, usize) {
        let run = self.window.kernel[2] * self.pixel;
        (run, run * self.lines.len())
    }

    /// From `[outputs, inputs, taps]` to `[outputs, taps, inputs]`.
    pub fn channels_last(&self, weight: &[f32]) -> Vec<f32> {
        weight.chunks_exact(weight.len() / self.outputs).flat_map(|own| transposed(own, self.window.taps())).collect()
    }

    /// `x` and `y` are the pooling's input and output. With `relu`, only a positive maximum passes its gradient on.
    pub fn entries(&self, pooling: &Window, x: &[f32], y: &[f32], dy: &[f32], relu: bool) -> Entries {
        let (x_size, y_size) = (pooling.input_size(), pooling.output_size());
        let ([slices, lines, columns], [inward, down, across]) = (self.window.output, self.window.stride);
        let starts = (0..slices * lines).map(|line| ravel([line / lines * inward, line % lines * down, 0], self.shape));
        let places: Vec<u32> =
            starts.flat_map(|start| (0..columns).map(move |x| ((start + x * across) * self.pixel) as u32)).collect();
        let floor = if relu { 0.0 } else { f32::NEG_INFINITY };
        let of_row = |row: usize| {
            let first = row * self.outputs;
            let (y, dy) = (&y[first * y_size..], &dy[first * y_size..]);
            let mut winners = vec![0; self.outputs * y_size];
            for (channel, winners) in winners.chunks_exact_mut(y_size).enumerate() {
                let (x, y) = (&x[(first + channel) * x_size..][..x_size], &y[channel * y_size..][..y_size]);
                pool::find_winners(pooling, x, y, winners);
            }
            let (mut entries, mut count) = (vec![SparseEntry::default(); winners.len()], 0);
            // Line by line, so that the part of the image at work stays in the first-level cache.
            for line in (0..y_size).step_by(pooling.output[2]) {
                for channel in 0..self.outputs {
                    let cells = channel * y_size + line..channel * y_size + line + pooling.output[2];
                    for ((&winner, &y), &value) in winners[cells.clone()].iter().zip(&y[cells.clone()]).zip(&dy[cells])
                    {
                        let Some(&place) = places.get(winner as usize) else { continue };
                        entries[count] = SparseEntry { place, channel: channel as u32, value };
                        count += usize::from((y > floor) & (value != 0.0));
                    }
                }
            }
            entries.truncate(count);
            entries
        };
        Entries(super::map_rows(y.len() / (self.outputs * y_size), 4 * x.len(), of_row))
    }

    /// `weight` is from [`Self::channels_last`].
    pub fn backward(&self, Entries(rows): &Entries, weight: &[f32]) -> Vec<f32> {
        let ((run, depth), weight) = (self.run_and_depth(), weight.as_chunks::<LANES>().0);
        filled_in_chunks(rows.len() * self.x_size(), self.x_size(), self.cost(rows), |row, dx| {
            self.with_blank_image(|image| {
                vectorized(
                    #[inline(always)]
                    || {
                        for &SparseEntry { place, channel, value } in &rows[row] {
                            for (line, start) in self.lines.iter().enumerate() {
                                let weight = &weight[channel as usize * depth + line * run..][..run];
                                add_scaled(&mut image[place as usize + start..][..run], value, weight);
                            }
                        }
                    },
                );
                self.for_each_line(|line, first, lane| {
                    let blocks = image[first..].iter().step_by(self.pixel);
                    dx[line].iter_mut().zip(blocks).for_each(|(dx, block)| *dx = block[lane]);
                });
            });
        })
    }

    /// For each row, the gradient by the weight and then that by the bias.
    pub fn weight_gradients(&self, Entries(rows): &Entries, x: &[f32]) -> Vec<f32> {
        let (run, depth) = self.run_and_depth();
        let size = self.outputs * (depth * LANES + 1);
        filled_in_chunks(rows.len() * size, size, self.cost(rows), |row, gradients| {
            let (by_weight, by_bias) = gradients.split_at_mut(size - self.outputs);
            let (x, mut sums) = (&x[row * self.x_size()..], vec![[0.0; LANES]; self.outputs * depth]);
            self.with_blank_image(|image| {
                self.for_each_line(|line, first, lane| {
                    let blocks = image[first..].iter_mut().step_by(self.pixel);
                    x[line].iter().zip(blocks).for_each(|(x, block)| block[lane] = *x);
                });
                vectorized(
                    #[inline(always)]
                    || {
                        for &SparseEntry { place, channel, value } in &rows[row] {
                            by_bias[channel as usize] += value;
                            for (line, start) in self.lines.iter().enumerate() {
                                let seen = &image[place as usize + start..][..run];
                                add_scaled(&mut sums[channel as usize * depth + line * run..][..run], value, seen);
                            }
                        }
                    },
                );
            });
            let sums = sums.chunks_exact(depth).flat_map(|own| transposed(own.as_flattened(), self.pixel * LANES));
            by_weight.iter_mut().zip(sums).for_each(|(gradient, sum)| *gradient = sum);
        })
    }

    fn x_size(&self) -> usize {
        self.pixel * LANES * self.window.input_size()
    }

    fn cost(&self, rows: &[Vec<SparseEntry>]) -> usize {
        rows.iter().map(Vec::len).sum::<usize>().saturating_mul(self.run_and_depth().1 * LANES)
    }

    fn with_blank_image(&self, work: impl FnOnce(&mut [Block])) {
        IMAGE.with_borrow_mut(|image| {
            image.clear();
            image.resize(self.shape.iter().product::<usize>() * self.pixel, [0.0; LANES]);
            work(image);
        });
    }

    /// Visits each line of each channel: its range in a row, and its first block and its lane in the padded image.
    #[inline(always)]
    fn for_each_line(&self, mut visit: impl FnMut(std::ops::Range<usize>, usize, usize)) {
        let Window { input: [depth, height, width], padding: [front, top, left], .. } = self.window;
        for line in 0..depth * height {
            let first = ravel([line / height + front, line % height + top, left], self.shape) * self.pixel;
            for channel in 0..self.pixel * LANES {
                let start = (channel * depth * height + line) * width;
                visit(start..start + width, first + channel / LANES, channel % LANES);
            }
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [Block], factor: f32, values: &[Block]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        let (before, value) = (*sum, *value);
        *sum = std::array::from_fn(|lane| before[lane] + factor * value[lane]);
        // Keeps the compiler from vectorising across the blocks, which takes shuffles.
        std::hint::black_box(());
    }
}

/// A row-major matrix with this many columns, column by column.
fn transposed(values: &[f32], columns: usize) -> impl Iterator<Item = f32> {
    (0..columns).flat_map(move |column| values[column..].iter().step_by(columns).copied())
}
