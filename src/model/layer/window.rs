//! The geometry that convolution and pooling share: a window that slides through a volume.
//!
//! An image is a volume of depth 1, and a signal is an image of height 1.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use candle_core::{DType, Tensor};

use crate::error::Result;
use crate::model::gpu::check_size;

/// One number for each axis: depth, height and width.
pub(crate) type Extent = [usize; 3];
pub(crate) const AXES: Extent = [0, 1, 2];

/// The place of a position among all those of a shape.
#[inline]
pub(crate) fn ravel([z, y, x]: Extent, [_, height, width]: Extent) -> usize {
    (z * height + y) * width + x
}

/// The position at a place.
#[inline]
pub(crate) fn unravel(place: usize, [_, height, width]: Extent) -> Extent {
    [place / width / height, place / width % height, place % width]
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub input: Extent,
    pub output: Extent,
    pub kernel: Extent,
    pub stride: Extent,
    pub dilation: Extent,
    /// Before the input's start. What lies after its end follows from `output`.
    pub padding: Extent,
}

impl Window {
    /// One window over a whole signal.
    pub fn whole(length: usize) -> Self {
        let (all, ones) = ([1, 1, length], [1; 3]);
        Self { input: all, output: ones, kernel: all, stride: ones, dilation: ones, padding: [0; 3] }
    }

    pub fn input_size(&self) -> usize {
        self.input.iter().product()
    }

    pub fn output_size(&self) -> usize {
        self.output.iter().product()
    }

    pub fn taps(&self) -> usize {
        self.kernel.iter().product()
    }

    /// The outputs along an axis for which a tap falls inside the input.
    #[inline]
    pub fn outputs_inside(&self, axis: usize, tap: usize) -> Range<usize> {
        let first_reaching =
            |position: usize| position.saturating_sub(tap * self.dilation[axis]).div_ceil(self.stride[axis]);
        first_reaching(self.padding[axis])..first_reaching(self.padding[axis] + self.input[axis]).min(self.output[axis])
    }

    /// The input that a tap reads for one of [`Self::outputs_inside`].
    #[inline]
    pub fn source(&self, axis: usize, output: usize, tap: usize) -> usize {
        output * self.stride[axis] + tap * self.dilation[axis] - self.padding[axis]
    }

    /// `[taps, outputs]`: the input that each tap reads, or one past the last input for padding.
    fn sources(&self) -> Vec<u32> {
        let mut sources = vec![self.input_size() as u32; self.taps() * self.output_size()];
        for (tap, sources) in sources.chunks_exact_mut(self.output_size()).enumerate() {
            let tap = unravel(tap, self.kernel);
            for z in self.outputs_inside(0, tap[0]) {
                for y in self.outputs_inside(1, tap[1]) {
                    for output in self.outputs_inside(2, tap[2]).map(|x| [z, y, x]) {
                        let source = AXES.map(|axis| self.source(axis, output[axis], tap[axis]));
                        sources[ravel(output, self.output)] = ravel(source, self.input) as u32;
                    }
                }
            }
        }
        sources
    }
}

/// A window on candle tensors: it copies out what each tap sees, and adds gradients back.
#[derive(Clone, Debug)]
pub(super) struct Unfolding {
    pub window: Window,
    sources: Arc<OnceLock<Tensor>>,
}

impl Unfolding {
    pub fn new(window: Window) -> Self {
        Self { window, sources: Arc::default() }
    }

    fn sources(&self, like: &Tensor) -> Result<&Tensor> {
        if let Some(sources) = self.sources.get() {
            return Ok(sources);
        }
        let sources = Tensor::new(self.window.sources(), like.device())?;
        Ok(self.sources.get_or_init(|| sources))
    }

    /// From a batch of planes to `[planes, taps, outputs]`, with `padding` outside the input.
    pub fn unfold(&self, x: &Tensor, padding: f32) -> Result<Tensor> {
        let planes = x.reshape(((), self.window.input_size()))?;
        check_size(x.device(), &[planes.dim(0)?, self.window.taps(), self.window.output_size()])?;
        let outside = Tensor::full(padding, (planes.dim(0)?, 1), x.device())?;
        let taps = Tensor::cat(&[&planes, &outside], 1)?.contiguous()?.index_select(self.sources(x)?, 1)?;
        Ok(taps.reshape(((), self.window.taps(), self.window.output_size()))?)
    }

    /// The transpose of [`Self::unfold`]: `[planes, inputs]`.
    pub fn fold(&self, taps: &Tensor) -> Result<Tensor> {
        let taps = taps.reshape(((), self.window.taps() * self.window.output_size()))?.contiguous()?;
        let planes = Tensor::zeros((taps.dim(0)?, self.window.input_size() + 1), DType::F32, taps.device())?;
        Ok(planes.index_add(self.sources(&taps)?, &taps, 1)?.narrow(1, 0, self.window.input_size())?)
    }
}
