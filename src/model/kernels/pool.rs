//! Max-pooling, one channel at a time.

use super::filled_in_chunks;
use super::product::vectorized;
use crate::model::layer::{AXES, Window, ravel, unravel};

pub fn forward(window: &Window, x: &[f32]) -> Vec<f32> {
    let (x_size, y_size) = (window.input_size(), window.output_size());
    let larger = |kept: f32, x: f32| if x > kept { x } else { kept };
    filled_in_chunks(x.len() / x_size * y_size, y_size, 4 * x.len(), |channel, y| {
        let x = &x[channel * x_size..][..x_size];
        vectorized(
            #[inline(always)]
            || {
                y.fill(f32::NEG_INFINITY);
                if is_two_by_two(window) {
                    return for_each_line(
                        window,
                        #[inline(always)]
                        |outputs, first| {
                            for (y, (above, below)) in y[outputs].iter_mut().zip(squares(window, x, first)) {
                                *y = larger(larger(larger(larger(*y, above[0]), above[1]), below[0]), below[1]);
                            }
                        },
                    );
                }
                for_each_run(
                    window,
                    #[inline(always)]
                    |outputs, first| {
                        let y = &mut y[outputs];
                        for_each_read(x, first, window.stride[2], y.iter_mut(), |y, _, x| *y = larger(*y, x));
                    },
                );
            },
        );
    })
}

pub fn backward(window: &Window, x: &[f32], y: &[f32], dy: &[f32]) -> Vec<f32> {
    let (x_size, y_size) = (window.input_size(), window.output_size());
    let channels = (4096 / y_size).max(1);
    filled_in_chunks(x.len(), channels * x_size, 4 * x.len(), |block, dx| {
        let mut winners = vec![0; y_size];
        for (channel, dx) in (block * channels..).zip(dx.chunks_exact_mut(x_size)) {
            find_winners(window, &x[channel * x_size..][..x_size], &y[channel * y_size..][..y_size], &mut winners);
            for (&winner, dy) in winners.iter().zip(&dy[channel * y_size..]) {
                if let Some(dx) = dx.get_mut(winner as usize) {
                    *dx += dy;
                }
            }
        }
    })
}

/// For each output of one channel, the first of its inputs that equals it, as in PyTorch. `u32::MAX` if none does.
pub(super) fn find_winners(window: &Window, x: &[f32], y: &[f32], winners: &mut [u32]) {
    let if_equal = |x: f32, y: f32, place: u32| if x == y { place } else { u32::MAX };
    vectorized(
        #[inline(always)]
        || {
            winners.fill(u32::MAX);
            if is_two_by_two(window) {
                return for_each_line(
                    window,
                    #[inline(always)]
                    |outputs, first| {
                        let outputs =
                            winners[outputs.clone()].iter_mut().zip(&y[outputs]).zip(squares(window, x, first));
                        let (mut first, width) = (first as u32, window.input[2] as u32);
                        for ((winner, &y), (above, below)) in outputs {
                            *winner =
                                (*winner).min(if_equal(above[0], y, first).min(if_equal(above[1], y, first + 1))).min(
                                    if_equal(below[0], y, first + width).min(if_equal(below[1], y, first + width + 1)),
                                );
                            first += 2;
                        }
                    },
                );
            }
            for_each_run(
                window,
                #[inline(always)]
                |outputs, first| {
                    let outputs = winners[outputs.clone()].iter_mut().zip(&y[outputs]);
                    for_each_read(x, first, window.stride[2], outputs, |(winner, &y), place, x| {
                        *winner = (*winner).min(if_equal(x, y, place as u32));
                    });
                },
            );
        },
    );
}

/// The usual pooling: whole squares of four or cubes of eight, side by side.
fn is_two_by_two(window: &Window) -> bool {
    [window.stride, window.dilation, window.padding] == [window.kernel, [1; 3], [0; 3]]
        && window.kernel[1..] == [2, 2]
        && AXES.into_iter().all(|axis| window.kernel[axis] * window.output[axis] <= window.input[axis])
}

/// For that pooling, each line of the output with the first input of its squares, once for each tap in depth.
#[inline(always)]
fn for_each_line(window: &Window, mut visit: impl FnMut(std::ops::Range<usize>, usize)) {
    let [depth, height, width] = window.output;
    for slice in 0..depth * window.kernel[0] {
        let start = slice / window.kernel[0] * height * width;
        for line in 0..height {
            visit(start + line * width..start + (line + 1) * width, ravel([slice, 2 * line, 0], window.input));
        }
    }
}

/// The upper and the lower half of each square on a line.
#[inline(always)]
fn squares<'a>(window: &Window, x: &'a [f32], first: usize) -> impl Iterator<Item = (&'a [f32; 2], &'a [f32; 2])> {
    let pairs = |first: usize| x[first..][..window.input[2]].as_chunks::<2>().0;
    pairs(first).iter().zip(pairs(first + window.input[2]))
}

/// Shows `visit` each output with the place and the value of the input that it reads.
#[inline(always)]
fn for_each_read<T>(
    x: &[f32],
    first: usize,
    stride: usize,
    mut outputs: impl ExactSizeIterator<Item = T> + DoubleEndedIterator,
    mut visit: impl FnMut(T, usize, f32),
) {
    let Some(last) = outputs.next_back() else { return };
    let length = outputs.len() * stride;
    match stride {
        // A constant stride lets the compiler vectorise.
        2 => (outputs.zip(x[first..][..length].as_chunks::<2>().0).enumerate())
            .for_each(|(index, (output, pair))| visit(output, first + 2 * index, pair[0])),
        _ => outputs.zip((first..).step_by(stride)).for_each(|(output, place)| visit(output, place, x[place])),
    }
    visit(last, first + length, x[first + length]);
}

/// For each tap and output line: the outputs for which the tap is inside the image, and the first input it reads.
#[inline(always)]
fn for_each_run(window: &Window, mut visit: impl FnMut(std::ops::Range<usize>, usize)) {
    for tap in (0..window.taps()).map(|tap| unravel(tap, window.kernel)) {
        let [slices, lines, columns] = AXES.map(|axis| window.outputs_inside(axis, tap[axis]));
        if columns.is_empty() {
            continue;
        }
        for z in slices {
            for first in lines.clone().map(|y| [z, y, columns.start]) {
                let (start, source) =
                    (ravel(first, window.output), AXES.map(|axis| window.source(axis, first[axis], tap[axis])));
                visit(start..start + columns.len(), ravel(source, window.input));
            }
        }
    }
}
