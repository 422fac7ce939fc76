//! Direct convolution.
//!
//! An image is padded and dealt into one plane for each phase of the stride. Every tap of the kernel is then a fixed
//! offset into those planes, and a whole output channel is one long run, with a few wasted columns on each line.
//! A volume's planes have its three axes, and its run has a few wasted lines on each slice too.

use std::cell::RefCell;

use super::elementwise::sum;
use super::product::{Combine, Correlate, End, Start, Terms};
use super::{filled_in_chunks, parts_for_threads};
use crate::model::layer::{AXES, Extent, Window, ravel, unravel};

thread_local! {
    static SCRATCH: RefCell<(Vec<f32>, Vec<f32>)> = RefCell::default();
}

/// The offsets of one convolution, worked out once.
#[derive(Debug)]
pub struct ConvPlan {
    window: Window,
    groups: usize,
    /// Channels in and out of one group.
    inputs: usize,
    outputs: usize,
    /// The shape of a plane, and its size.
    shape: Extent,
    plane: usize,
    /// The largest offset of a tap, which is also the zero margin before a gradient's plane.
    reach: usize,
    forward: Terms,
    /// For each phase, the taps that read it.
    backward: Vec<Terms>,
    /// Where the first input channel's weight for each of those terms lies.
    backward_order: Vec<usize>,
}

impl ConvPlan {
    /// The planes' size for one channel, which the importer holds against its limits before it makes a plan.
    pub fn padded_size(window: &Window) -> u64 {
        crate::limits::product([Self::plane_shape(window), window.stride].as_flattened())
    }

    fn plane_shape(window: &Window) -> Extent {
        AXES.map(|axis| window.output[axis] + (window.kernel[axis] - 1) * window.dilation[axis] / window.stride[axis])
    }

    pub fn new(window: Window, groups: usize, inputs: usize, outputs: usize) -> Self {
        let (inputs, outputs) = (inputs / groups, outputs / groups);
        let (shape, Window { stride, .. }) = (Self::plane_shape(&window), window);
        let (plane, phases, taps) = (shape.iter().product(), stride.iter().product(), window.taps());
        let reach = ravel(AXES.map(|axis| shape[axis] - window.output[axis]), shape);
        let phase_and_offset = |tap: usize| {
            let at = AXES.map(|axis| unravel(tap, window.kernel)[axis] * window.dilation[axis]);
            (
                ravel(AXES.map(|axis| at[axis] % stride[axis]), stride),
                ravel(AXES.map(|axis| at[axis] / stride[axis]), shape),
            )
        };
        let forward = (0..inputs * taps).map(|k| {
            let (phase, offset) = phase_and_offset(k % taps);
            (k, (k / taps * phases + phase) * plane + offset)
        });
        let mut backward = vec![Vec::new(); phases];
        for (channel, tap) in (0..outputs * taps).map(|k| (k / taps, k % taps)) {
            let (phase, offset) = phase_and_offset(tap);
            backward[phase].push((channel * inputs * taps + tap, channel * plane + reach - offset));
        }
        let backward_order = backward.iter().flatten().map(|&(weight, _)| weight).collect();
        let mut numbers = 0..;
        let mut numbered =
            |terms: &Vec<(usize, usize)>| terms.iter().zip(&mut numbers).map(|(&(_, run), k)| (k, run)).collect();
        let backward = backward.iter().map(&mut numbered).collect();
        Self {
            window,
            groups,
            inputs,
            outputs,
            shape,
            plane,
            reach,
            forward: forward.collect(),
            backward,
            backward_order,
        }
    }

    fn phases(&self) -> usize {
        self.backward.len()
    }

    /// The weights of one output channel.
    fn depth(&self) -> usize {
        self.inputs * self.window.taps()
    }

    /// The run from a channel's first output to its last.
    fn width(&self) -> usize {
        self.plane - self.reach
    }

    /// The size of one slice of a plane, and how many slices are worked on at a time, so that their sums stay in the cache.
    fn slab(&self) -> (usize, usize) {
        let slice = self.shape[1] * self.shape[2];
        (slice, (SLAB / slice).clamp(1, self.shape[0]))
    }

    /// The numbers in one group of one row, going in and coming out.
    fn sizes(&self) -> (usize, usize) {
        (self.inputs * self.window.input_size(), self.outputs * self.window.output_size())
    }

    pub fn forward(&self, x: &[f32], weight: &[f32], bias: &[f32], relu: bool) -> Vec<f32> {
        let (x_size, y_size) = self.sizes();
        let total = x.len() / x_size * y_size;
        let cost = total.saturating_mul(self.depth());
        let parts = (1..=parts_for_threads(total / y_size, cost)).rfind(|&parts| self.outputs.is_multiple_of(parts));
        let (parts, channels) = parts.map_or((1, self.outputs), |parts| (parts, self.outputs / parts));
        filled_in_chunks(total, y_size / parts, cost, |index, y| {
            SCRATCH.with_borrow_mut(|(planes, sums)| {
                let first_channel = index % (self.groups * parts) * channels;
                let planes = self.deal(&x[index / parts * x_size..], planes);
                let ([depth, height, width], (slice, slab)) = (self.window.output, self.slab());
                let pitch = slab * slice + SLACK;
                for first in (0..depth).step_by(slab) {
                    let count = slab.min(depth - first);
                    Combine {
                        terms: &self.forward,
                        factors: &weight[first_channel * self.depth()..],
                        factor_stride: self.depth(),
                        runs: &planes[first * slice..],
                        start: Start::Bias(&bias[first_channel..]),
                        end: if relu { End::Relu } else { End::Plain },
                        rows: channels,
                        width: ravel([count - 1, height - 1, width], self.shape).next_multiple_of(SLACK),
                        pitch,
                        out: at_least(sums, channels * pitch),
                    }
                    .run();
                    for (y, sums) in y.chunks_exact_mut(self.window.output_size()).zip(sums.chunks(pitch)) {
                        let slices = y.chunks_exact_mut(height * width).skip(first).take(count);
                        for (y, sums) in slices.zip(sums.chunks(slice)) {
                            for (y, sums) in y.chunks_exact_mut(width).zip(sums.chunks(self.shape[2])) {
                                y.copy_from_slice(&sums[..width]);
                            }
                        }
                    }
                }
            });
        })
    }

    /// The weights as the backward pass reads them: for each input channel, its output channels' taps, phase by phase.
    pub fn by_input(&self, weight: &[f32]) -> Vec<f32> {
        let mut by_input = Vec::with_capacity(weight.len());
        for group in weight.chunks_exact(self.outputs * self.depth()) {
            for input in 0..self.inputs {
                by_input.extend(self.backward_order.iter().map(|place| group[place + input * self.window.taps()]));
            }
        }
        by_input
    }

    /// `weight` is from [`Self::by_input`].
    pub fn backward(&self, dy: &[f32], weight: &[f32]) -> Vec<f32> {
        let (x_size, y_size) = self.sizes();
        // Lines that hold nothing but padding need no gradient.
        let Window { input, stride, padding, .. } = self.window;
        let first = ravel([padding[0] / stride[0], padding[1] / stride[1], 0], self.shape).min(self.plane - 1);
        let last_line = |axis: usize| (padding[axis] + input[axis] - 1) / stride[axis];
        let end = ravel([last_line(0), last_line(1) + 1, 0], self.shape).clamp(first + 1, self.plane);
        let (spaced, (slice, slab)) = (self.plane + SLACK, self.slab());
        let stretch = (slab * slice).next_multiple_of(SLACK);
        let channel = self.phases() * spaced;
        filled_in_chunks(dy.len() / y_size * x_size, x_size, dy.len().saturating_mul(self.depth()), |index, dx| {
            SCRATCH.with_borrow_mut(|(planes, spread)| {
                self.spread(&dy[index * y_size..][..y_size], spread);
                let planes = at_least(planes, self.inputs * channel);
                let parts = (first..end)
                    .step_by(stretch)
                    .flat_map(|first| self.backward.iter().enumerate().map(move |phase| (first, phase)));
                for (first, (phase, terms)) in parts {
                    let (out, width) =
                        (&mut planes[phase * spaced..], stretch.min(end - first).next_multiple_of(SLACK));
                    if terms.is_empty() {
                        out.chunks_mut(channel).for_each(|plane| plane[first..][..width].fill(0.0));
                        continue;
                    }
                    Combine {
                        terms,
                        factors: &weight[index % self.groups * self.outputs * self.depth()..],
                        factor_stride: self.backward_order.len(),
                        runs: &spread[first..],
                        start: Start::Zero,
                        end: End::Plain,
                        rows: self.inputs,
                        width,
                        pitch: channel,
                        out: &mut out[first..],
                    }
                    .run();
                }
                self.for_each_line(spaced, |image, plane, length| match self.window.stride[2] {
                    1 => dx[image..][..length].copy_from_slice(&planes[plane..][..length]),
                    stride => dx[image..]
                        .iter_mut()
                        .step_by(stride)
                        .zip(&planes[plane..][..length])
                        .for_each(|(dx, value)| *dx = *value),
                });
            });
        })
    }

    /// For each row and group, the gradient by the weight and then that by the bias.
    pub fn weight_gradients(&self, x: &[f32], dy: &[f32]) -> Vec<f32> {
        let ((x_size, y_size), size) = (self.sizes(), self.outputs * (self.depth() + 1));
        filled_in_chunks(x.len() / x_size * size, size, dy.len().saturating_mul(self.depth()), |index, gradients| {
            let (by_weight, by_bias) = gradients.split_at_mut(size - self.outputs);
            let dy = &dy[index * y_size..][..y_size];
            by_bias.iter_mut().zip(dy.chunks_exact(self.window.output_size())).for_each(|(bias, dy)| *bias = sum(dy));
            SCRATCH.with_borrow_mut(|(planes, spread)| {
                let planes = self.deal(&x[index * x_size..], planes);
                self.spread(dy, spread);
                // Stretches short enough for their operands to stay in the first-level cache.
                for first in (0..self.width()).step_by(STRETCH) {
                    Correlate {
                        terms: &self.forward,
                        left: &spread[self.reach + first..],
                        left_stride: self.plane,
                        runs: &planes[first..],
                        rows: self.outputs,
                        width: STRETCH.min(self.width() - first),
                        out_stride: self.depth(),
                        out: by_weight,
                    }
                    .run();
                }
            });
        })
    }

    /// Pads the first image of `x` and deals it into the planes. What lies past them reaches only wasted columns.
    fn deal<'a>(&self, x: &'a [f32], planes: &'a mut Vec<f32>) -> &'a [f32] {
        let length = self.inputs * self.phases() * self.plane + SLACK;
        let is_dealt = self.phases() == 1 && self.window.padding == [0; 3] && self.shape == self.window.input;
        if is_dealt && x.len() >= length {
            return &x[..length];
        }
        planes.clear();
        planes.resize(length, 0.0);
        self.for_each_line(self.plane, |image, plane, length| match self.window.stride[2] {
            1 => planes[plane..][..length].copy_from_slice(&x[image..][..length]),
            stride => planes[plane..][..length]
                .iter_mut()
                .zip(x[image..].iter().step_by(stride))
                .for_each(|(value, x)| *value = *x),
        });
        planes
    }

    /// Lays an output's gradient out at the planes' pitch, with `reach` zeros before and after each channel.
    fn spread(&self, dy: &[f32], spread: &mut Vec<f32>) {
        spread.clear();
        spread.resize(self.outputs * self.plane + self.reach + SLACK, 0.0);
        let ([_, height, width], slice) = (self.window.output, self.slab().0);
        for (dy, plane) in dy.chunks_exact(self.window.output_size()).zip(spread[self.reach..].chunks_mut(self.plane)) {
            for (dy, slice) in dy.chunks_exact(height * width).zip(plane.chunks_mut(slice)) {
                for (dy, out) in dy.chunks_exact(width).zip(slice.chunks_mut(self.shape[2])) {
                    out[..width].copy_from_slice(dy);
                }
            }
        }
    }

    /// Visits each phase of each image line: its start in the image, its start in planes `spacing` apart, and its length.
    #[inline]
    fn for_each_line(&self, spacing: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let Window { input: [depth, height, width], stride, padding, .. } = self.window;
        let ([inward, down, across], [front, top, left]) = (stride, padding);
        // The input's end may lie past all windows.
        let read =
            |axis: usize| self.window.input[axis].min((self.shape[axis] * stride[axis]).saturating_sub(padding[axis]));
        for x in 0..across.min(width) {
            let (phase_x, column) = ((x + left) % across, (x + left) / across);
            let length = (width - x).div_ceil(across).min(self.shape[2].saturating_sub(column));
            if length == 0 {
                continue;
            }
            for z in 0..read(0) {
                let (phase_z, slice) = ((z + front) % inward, (z + front) / inward);
                for channel in 0..self.inputs {
                    let (mut phase_y, mut line) = (top % down, top / down);
                    for y in 0..read(1) {
                        let plane = channel * self.phases() + ravel([phase_z, phase_y, phase_x], stride);
                        let start = plane * spacing + ravel([slice, line, column], self.shape);
                        visit(((channel * depth + z) * height + y) * width + x, start, length);
                        (phase_y, line) = if phase_y + 1 == down { (0, line + 1) } else { (phase_y + 1, line) };
                    }
                }
            }
        }
    }
}

/// Spare room after a run, so that it can end on a whole vector.
const SLACK: usize = 16;
const STRETCH: usize = 1024;
const SLAB: usize = 2048;

fn at_least(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    if buffer.len() < length {
        buffer.resize(length, 0.0);
    }
    &mut buffer[..length]
}
