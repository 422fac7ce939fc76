//! Convolution and pooling on a GPU, where candle's way back to the input adds up one index at a time.

use candle_core::Tensor;

use super::Kernel;
use crate::error::Result;
use crate::model::layer::Window;

/// The places and the most channels that one thread of a convolution computes.
const PLACES: usize = 4;
const MOST_TILE: usize = 16;

fn kernel(window: &Window, own: &[(&'static str, usize)]) -> Kernel {
    let geometry = [
        (["IN_Z", "IN_Y", "IN_X"], window.input),
        (["OUT_Z", "OUT_Y", "OUT_X"], window.output),
        (["KERNEL_Z", "KERNEL_Y", "KERNEL_X"], window.kernel),
        (["STRIDE_Z", "STRIDE_Y", "STRIDE_X"], window.stride),
        (["DILATION_Z", "DILATION_Y", "DILATION_X"], window.dilation),
        (["PADDING_Z", "PADDING_Y", "PADDING_X"], window.padding),
    ];
    let geometry = geometry.into_iter().flat_map(|(names, values)| names.into_iter().zip(values));
    Kernel::new(geometry.chain(own.iter().copied()), include_str!("windows.cu"))
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum Pass {
    Forward { relu: bool },
    Backward,
}

/// `inputs` are the values or their gradient, the weight and the bias.
pub(in crate::model) fn convolve(window: &Window, groups: usize, inputs: [&Tensor; 3], pass: Pass) -> Result<Tensor> {
    let (rows, channels) = (inputs[0].dim(0)?, [inputs[1].dim(1)?, inputs[1].dim(0)? / groups]);
    let (from, to, size) = match pass {
        Pass::Forward { .. } => (channels[0], channels[1], window.output_size()),
        Pass::Backward => (channels[1], channels[0], window.input_size()),
    };
    let tile = (1..=MOST_TILE).rfind(|&tile| to.is_multiple_of(tile)).unwrap_or(1);
    let constants = [
        ("CONVOLUTION", 1),
        ("BACKWARD", usize::from(pass == Pass::Backward)),
        ("RELU", usize::from(pass == Pass::Forward { relu: true })),
        ("GROUPS", groups),
        ("FROM", from),
        ("TO", to),
        ("TILE", tile),
        ("PLACES", PLACES),
    ];
    kernel(window, &constants).launch(
        inputs,
        rows * groups * to / tile * size.div_ceil(PLACES),
        (rows, groups * to * size),
    )
}

/// One thread for each value of the result, whose planes have `sizes[1]` values where those of `inputs[0]` have `sizes[0]`.
fn on_planes(kind: &'static str, window: &Window, inputs: [&Tensor; 3], sizes: [usize; 2]) -> Result<Tensor> {
    let (rows, values) = (inputs[0].dim(0)?, inputs[0].elem_count() / sizes[0] * sizes[1]);
    kernel(window, &[(kind, 1)]).launch(inputs, values, (rows, values / rows))
}

pub(in crate::model) fn max_pool(window: &Window, x: &Tensor) -> Result<Tensor> {
    on_planes("MAX_POOL", window, [x; 3], [window.input_size(), window.output_size()])
}

pub(in crate::model) fn max_pool_backward(window: &Window, x: &Tensor, y: &Tensor, dy: &Tensor) -> Result<Tensor> {
    on_planes("MAX_POOL_BACKWARD", window, [x, y, dy], [1, 1])
}

/// Gives each input the sum of the values of the windows that it lies in.
pub(in crate::model) fn spread(window: &Window, values: &Tensor) -> Result<Tensor> {
    on_planes("SPREAD", window, [values; 3], [window.output_size(), window.input_size()])
}
