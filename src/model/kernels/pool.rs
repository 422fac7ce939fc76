//! Max-pooling, one channel at a time.

use super::for_each_chunk;
use super::product::vectorized;
use crate::model::layer::Window;

pub fn forward(window: &Window, x: &[f32]) -> Vec<f32> {
    let mut y = vec![f32::NEG_INFINITY; x.len() / window.input_size() * window.output_size()];
    for_each_chunk(&mut y, window.output_size(), 4 * x.len(), |channel, y| {
        let x = &x[channel * window.input_size()..][..window.input_size()];
        vectorized(
            #[inline(always)]
            || {
                for_each_run(window, |outputs, first| {
                    let keep_larger = |(y, &x): (&mut f32, &f32)| *y = if x > *y { x } else { *y };
                    let y = &mut y[outputs];
                    match window.stride[1] {
                        // A constant stride lets the compiler vectorise the usual case.
                        2 => {
                            let (last, length) = (y.len() - 1, 2 * (y.len() - 1));
                            y.iter_mut()
                                .zip(x[first..][..length].chunks_exact(2).map(|pair| &pair[0]))
                                .for_each(keep_larger);
                            keep_larger((&mut y[last], &x[first + length]));
                        }
                        stride => y.iter_mut().zip(x[first..].iter().step_by(stride)).for_each(keep_larger),
                    }
                });
            },
        );
    });
    y
}

/// Each output's gradient goes to the first of its inputs that equals it, as in PyTorch.
pub fn backward(window: &Window, x: &[f32], y: &[f32], dy: &[f32]) -> Vec<f32> {
    let mut dx = vec![0.0; x.len()];
    let (x_size, y_size) = (window.input_size(), window.output_size());
    let channels = (4096 / y_size).max(1);
    for_each_chunk(&mut dx, channels * x_size, 4 * x.len(), |block, dx| {
        let mut winners = vec![0_u32; y_size];
        for (channel, dx) in (block * channels..).zip(dx.chunks_exact_mut(x_size)) {
            let (x, y) = (&x[channel * x_size..][..x_size], &y[channel * y_size..][..y_size]);
            winners.fill(u32::MAX);
            vectorized(
                #[inline(always)]
                || {
                    for_each_run(window, |outputs, first| {
                        let (winners, y) = (&mut winners[outputs.clone()], &y[outputs]);
                        let stride = window.stride[1];
                        let keep_first = |index: usize, winner: &mut u32, x: f32, y: f32| {
                            *winner = (*winner).min(if x == y { (first + index * stride) as u32 } else { u32::MAX });
                        };
                        let last = y.len() - 1;
                        let pairs = if stride == 2 { &x[first..][..2 * last] } else { &[] };
                        for (index, ((winner, &y), pair)) in
                            winners.iter_mut().zip(y).zip(pairs.chunks_exact(2)).enumerate()
                        {
                            keep_first(index, winner, pair[0], y);
                        }
                        for index in pairs.len() / 2..=last {
                            keep_first(index, &mut winners[index], x[first + index * stride], y[index]);
                        }
                    });
                },
            );
            for (&winner, dy) in winners.iter().zip(&dy[channel * y_size..]) {
                if let Some(dx) = dx.get_mut(winner as usize) {
                    *dx += dy;
                }
            }
        }
    });
    dx
}

/// For each tap and output line: the outputs for which the tap is inside the image, and the first input it reads.
#[inline(always)]
fn for_each_run(window: &Window, mut visit: impl FnMut(std::ops::Range<usize>, usize)) {
    for tap_y in 0..window.kernel[0] {
        let lines = window.outputs_inside(0, tap_y);
        for tap_x in 0..window.kernel[1] {
            let columns = window.outputs_inside(1, tap_x);
            if columns.is_empty() {
                continue;
            }
            let first_x = window.source(1, columns.start, tap_x);
            for line in lines.clone() {
                let start = line * window.output[1];
                visit(
                    start + columns.start..start + columns.end,
                    window.source(0, line, tap_y) * window.input[1] + first_x,
                );
            }
        }
    }
}
