//! Compiles a kernel with NVRTC, and launches it on candle's stream.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::cuda_backend::WrapErr;
use candle_core::cuda_backend::cudarc::driver::sys::{CUDA_VERSION, CUresult, cuDriverGetVersion};
use candle_core::cuda_backend::cudarc::driver::{LaunchConfig, PushKernelArg};
use candle_core::cuda_backend::cudarc::nvrtc::compile_ptx;
use candle_core::op::BackpropOp;
use candle_core::{CudaDevice, CudaStorage, Storage, Tensor};

use crate::error::{Error, Result, bail};

const BLOCK: usize = 128;
const ENTRY: &str = r#"
extern "C" __global__ void run(const float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c,
                               float* __restrict__ out, long long threads) {
  const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (thread < threads) work(thread, a, b, c, out);
}
"#;

pub(super) struct Compiled {
    /// What candle keeps the loaded module under.
    name: String,
    ptx: String,
}

/// This needs no GPU.
pub(super) fn compiled(source: &str) -> Result<Arc<Compiled>> {
    static KEPT: Mutex<BTreeMap<String, Arc<Compiled>>> = Mutex::new(BTreeMap::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(compiled) = kept.get(source) {
        return Ok(compiled.clone());
    }
    let ptx = compile_ptx(format!("{source}{ENTRY}"))
        .map_err(|error| Error::Model(format!("a GPU kernel does not compile: {error}")))?;
    let compiled = Arc::new(Compiled { name: format!("footpoint-{}", kept.len()), ptx: ptx.to_src() });
    kept.insert(source.to_owned(), compiled.clone());
    Ok(compiled)
}

pub(super) fn launch(
    device: &CudaDevice,
    source: &str,
    inputs: &[Tensor; 3],
    threads: usize,
    shape: (usize, usize),
) -> Result<Tensor> {
    let compiled = compiled(source)?;
    let function = device.get_or_load_custom_func("run", &compiled.name, &compiled.ptx)?;
    let (storages, mut views) = (inputs.each_ref().map(Tensor::storage_and_layout), Vec::new());
    for (storage, layout) in &storages {
        let Storage::Cuda(storage) = &**storage else {
            bail!(Model, "a GPU kernel was given a tensor that is not on the GPU")
        };
        views.push(storage.as_cuda_slice::<f32>()?.slice(layout.start_offset()..));
    }
    // SAFETY: the kernel writes every value before anything reads it.
    let mut out = unsafe { device.alloc::<f32>(shape.0 * shape.1) }?;
    let (count, mut arguments) = (threads as i64, function.builder());
    arguments.arg(&views[0]).arg(&views[1]).arg(&views[2]).arg(&mut out).arg(&count);
    let config = LaunchConfig {
        grid_dim: (threads.div_ceil(BLOCK) as u32, 1, 1),
        block_dim: (BLOCK as u32, 1, 1),
        shared_mem_bytes: 0,
    };
    // SAFETY: the arguments are those of `ENTRY`, and the tests check each kernel's reads and writes against these sizes.
    unsafe { arguments.launch(config) }.w()?;
    let storage = Storage::Cuda(CudaStorage::wrap_cuda_slice(out, device.clone()));
    Ok(Tensor::from_storage(storage, shape, BackpropOp::none(), false))
}

pub(super) fn free_bytes(device: &CudaDevice) -> Result<usize> {
    Ok(device.cuda_stream().context().mem_get_info().w()?.0)
}

/// What to do about a GPU that failed with this error, if the build is to blame.
///
/// The driver compiles the PTX of candle's kernels and ours, and cannot read that of a later toolkit, even a minor one.
pub(crate) fn advice(error: &str) -> Option<String> {
    let mut driver = 0;
    // SAFETY: it writes one integer, and needs no context.
    let has_driver = unsafe { cuDriverGetVersion(&raw mut driver) } == CUresult::CUDA_SUCCESS && driver > 0;
    if has_driver && (driver as u32) < CUDA_VERSION {
        let [driver, built] = [driver as u32, CUDA_VERSION].map(|code| format!("{}.{}", code / 1000, code % 1000 / 10));
        return Some(format!(
            "This build is for CUDA {built}, and the driver supports only {driver}: build it again with a toolkit of {driver} or earlier"
        ));
    }
    let is_for_other_card = ["NO_BINARY_FOR_GPU", "INVALID_PTX"].iter().any(|name| error.contains(name));
    is_for_other_card
        .then(|| "This build may be for another kind of card: build it again with this one's CUDA_COMPUTE_CAP".into())
}
