//! Chooses where tensors live. Asking for a GPU never falls back to the CPU.

use candle_core::Device;

use crate::boundary::check_walks;
use crate::error::{Error, Result, ensure};
use crate::model::gpu::self_check::check_kernels;

#[derive(Clone, Copy, Debug)]
pub(super) enum Choice {
    Cpu,
    Cuda(usize),
}

impl std::str::FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse().ok())
                .map(Self::Cuda)
                .ok_or("use cpu, cuda or cuda:N"),
        }
    }
}

/// The device, and its description. A CUDA build takes the first GPU by default, if there is one.
pub(super) fn open(choice: Option<Choice>) -> Result<(Device, String)> {
    let cpu = |remark: &str| {
        (Device::Cpu, format!("cpu, {}{remark}", crate::words::counted(rayon::current_num_threads(), "thread")))
    };
    match choice {
        Some(Choice::Cpu) => Ok(cpu("")),
        Some(Choice::Cuda(index)) => cuda(index),
        None if cfg!(feature = "cuda") => Ok(cuda(0).unwrap_or_else(|error| cpu(&format!(" ({error})")))),
        None => Ok(cpu(" (this build has no CUDA)")),
    }
}

fn cuda(index: usize) -> Result<(Device, String)> {
    ensure!(
        cfg!(feature = "cuda"),
        Model,
        "this build has no CUDA; rebuild it with --features cuda, or use --device cpu"
    );
    let open = || -> Result<Device> {
        // With its default stream for each thread, candle would not order one thread's work after another's.
        let device = Device::new_cuda_with_stream(index).map_err(|error| Error::Model(error.to_string()))?;
        check_kernels(&device)?;
        check_walks(&device)?;
        Ok(device)
    };
    let device = open().map_err(|error| {
        let cause = error.to_string();
        #[cfg(feature = "cuda")]
        let cause = crate::model::gpu::advice(&cause).map_or(cause.clone(), |advice| format!("{cause}. {advice}"));
        Error::Model(format!("the GPU cuda:{index} cannot be opened: {cause}"))
    })?;
    Ok((device, format!("cuda:{index}")))
}
