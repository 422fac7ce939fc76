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
                if is_two_by_two(window) {
                    for (line, y) in y.chunks_exact_mut(window.output[2]).enumerate() {
                        for (y, (above, below)) in y.iter_mut().zip(squares(window, x, line)) {
                            *y = [above[0], above[1], below[0], below[1]].into_iter().fold(f32::NEG_INFINITY, larger);
                        }
                    }
                    return;
                }
                y.fill(f32::NEG_INFINITY);
                for_each_run(window, |outputs, first| {
                    let y = &mut y[outputs];
                    for_each_read(x, first, window.stride[2], y.iter_mut(), |y, _, x| *y = larger(*y, x));
                });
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
            if is_two_by_two(window) {
                let (length, width) = (window.output[2], window.input[2] as u32);
                for (line, (winners, y)) in winners.chunks_exact_mut(length).zip(y.chunks_exact(length)).enumerate() {
                    let mut first = 2 * line as u32 * width;
                    for ((winner, &y), (above, below)) in winners.iter_mut().zip(y).zip(squares(window, x, line)) {
                        *winner = (if_equal(above[0], y, first).min(if_equal(above[1], y, first + 1)))
                            .min(if_equal(below[0], y, first + width).min(if_equal(below[1], y, first + width + 1)));
                        first += 2;
                    }
                }
                return;
            }
            winners.fill(u32::MAX);
            for_each_run(window, |outputs, first| {
                let outputs = winners[outputs.clone()].iter_mut().zip(&y[outputs]);
                for_each_read(x, first, window.stride[2], outputs, |(winner, &y), place, x| {
                    *winner = (*winner).min(if_equal(x, y, place as u32));
                });
            });
        },
    );
}

/// The usual pooling of an image: whole squares of four, side by side.
fn is_two_by_two(window: &Window) -> bool {
    [window.kernel, window.stride, window.dilation, window.padding] == [[1, 2, 2], [1, 2, 2], [1; 3], [0; 3]]
        && (window.input[0], window.output[0]) == (1, 1)
        && (1..3).all(|axis| 2 * window.output[axis] <= window.input[axis])
}

/// The upper and the lower half of each square on a line of the output.
#[inline(always)]
fn squares<'a>(window: &Window, x: &'a [f32], line: usize) -> impl Iterator<Item = (&'a [f32; 2], &'a [f32; 2])> {
    let pairs = |line: usize| x[line * window.input[2]..][..window.input[2]].as_chunks::<2>().0;
    pairs(2 * line).iter().zip(pairs(2 * line + 1))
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
