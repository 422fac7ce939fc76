//! Our own GPU kernels, and the sizing of batches to a GPU's memory.
//!
//! A kernel is C++ that defines `work(thread, a, b, c, out)`, with its sizes as constants, and is compiled when first used.
//! Its threads share nothing, so the tests can run the same source on the CPU, one thread after another.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) mod emulation;
mod paths;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod self_check;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
pub(super) mod windows;

use std::fmt::Display;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::{Device, Tensor};
#[cfg(feature = "cuda")]
pub(crate) use cuda::advice;
pub(crate) use paths::Stretch;

use crate::error::{Error, Result};

/// Kernels count values in 32 bits.
const MOST_VALUES: usize = 1 << 30;
/// A value has a gradient, and candle's operations make copies of both.
const BYTES_PER_VALUE: usize = 32;

pub(crate) struct Kernel(String);

impl Kernel {
    pub fn new<T: Display>(constants: impl IntoIterator<Item = (&'static str, T)>, source: &str) -> Self {
        Self(
            constants.into_iter().map(|(name, value)| format!("#define {name} {value}\n")).collect::<String>() + source,
        )
    }

    /// The inputs are float32 on one device. The threads together write every value of the output.
    pub fn launch(&self, inputs: [&Tensor; 3], threads: usize, shape: (usize, usize)) -> Result<Tensor> {
        #[cfg(all(test, not(target_arch = "wasm32")))]
        emulation::Traffic::count(1, 0);
        let [a, b, c] = inputs.map(Tensor::contiguous);
        self.launch_contiguous([a?, b?, c?], threads, shape)
    }

    #[cfg_attr(not(any(feature = "cuda", all(test, not(target_arch = "wasm32")))), expect(unused_variables))]
    fn launch_contiguous(&self, inputs: [Tensor; 3], threads: usize, shape: (usize, usize)) -> Result<Tensor> {
        match inputs[0].device() {
            #[cfg(feature = "cuda")]
            Device::Cuda(device) => cuda::launch(device, &self.0, &inputs, threads, shape),
            #[cfg(all(test, not(target_arch = "wasm32")))]
            Device::Cpu => emulation::launch(&self.0, &inputs, threads, shape),
            _ => Err(Error::Model(format!("a kernel of {} bytes needs a CUDA device", self.0.len()))),
        }
    }
}

pub(super) fn to_device(values: &[f32], columns: usize, device: &Device) -> Result<Tensor> {
    #[cfg(all(test, not(target_arch = "wasm32")))]
    emulation::Traffic::count(0, values.len());
    Ok(Tensor::from_slice(values, (values.len() / columns, columns), device)?)
}

pub(super) fn to_host(values: &Tensor) -> Result<Vec<f32>> {
    #[cfg(all(test, not(target_arch = "wasm32")))]
    emulation::Traffic::count(0, values.elem_count());
    Ok(values.flatten_all()?.to_vec1()?)
}

/// One pass of a network at a time: threads would share cuBLAS's workspace, and each would count on all the free memory.
pub(super) fn take_turn(device: &Device) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    device.is_cuda().then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// How many rows that each hold this many values fit the device now.
pub(crate) fn rows_that_fit(device: &Device, values: usize) -> Result<usize> {
    let free_bytes = match device {
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => cuda::free_bytes(device)?,
        _ => 1 << 30,
    };
    Ok(((free_bytes / BYTES_PER_VALUE).min(MOST_VALUES) / values).max(1))
}

/// Refuses a tensor that a GPU's kernels could not count, as if it did not fit.
pub(super) fn check_size(device: &Device, shape: &[usize]) -> Result<()> {
    let fits = device.is_cpu() || crate::limits::product(shape) <= MOST_VALUES as u64;
    if fits { Ok(()) } else { Err(Error::out_of_memory()) }
}

/// Works through the rows in chunks of `most`, which is halved whenever memory runs out.
pub(crate) fn in_shrinking_chunks<T>(
    rows: Range<usize>,
    mut most: usize,
    mut work: impl FnMut(Range<usize>) -> Result<T>,
) -> Result<Vec<T>> {
    let (mut first, mut parts) = (rows.start, Vec::new());
    while first < rows.end {
        let count = most.min(rows.end - first);
        match work(first..first + count) {
            Err(Error::Memory(_)) if count > 1 => most = count / 2,
            part => {
                parts.push(part?);
                first += count;
            }
        }
    }
    Ok(parts)
}
