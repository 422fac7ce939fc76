//! Runs a GPU kernel's source on the CPU, under the C++ compiler's check of every read and write.

use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use candle_core::{Device, Tensor};

use crate::error::Result;

const PRELUDE: &str = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#define __device__\n";
/// What no thread writes stays NaN.
const MAIN: &str = "
int main(int, char** sizes) {
  float* arrays[4];
  for (int i = 0; i < 4; i++) {
    const size_t size = atoll(sizes[i + 1]);
    arrays[i] = (float*)malloc(4 * size);
    for (size_t j = 0; j < size; j++) arrays[i][j] = NAN;
    if (i < 3 && fread(arrays[i], 4, size, stdin) != size) return 1;
  }
  for (long long thread = atoll(sizes[5]); thread--;) work(thread, arrays[0], arrays[1], arrays[2], arrays[3]);
  fwrite(arrays[3], 4, atoll(sizes[4]), stdout);
}
";

thread_local! {
    pub(crate) static TRAFFIC: Cell<Traffic> = Cell::default();
    /// Text of a kernel, and what an emulated card that computes wrongly runs in its place.
    pub(crate) static FLAW: Cell<Option<(&'static str, &'static str)>> = const { Cell::new(None) };
}

/// What one thread has asked of a device.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    /// Of our own kernels.
    pub launches: usize,
    pub transfers: usize,
    /// In all transfers.
    pub values: usize,
}

impl Traffic {
    pub(super) fn count(launches: usize, values: usize) {
        TRAFFIC.with(|all| {
            all.update(|all| Self {
                launches: all.launches + launches,
                transfers: all.transfers + usize::from(values > 0),
                values: all.values + values,
            })
        });
    }
}

/// The GPU in a CUDA build, unless `FOOTPOINT_NO_GPU` is set. On the CPU, kernels are emulated.
pub(crate) fn test_device() -> Device {
    let has_gpu = cfg!(feature = "cuda") && std::env::var_os("FOOTPOINT_NO_GPU").is_none();
    if has_gpu { Device::new_cuda_with_stream(0).unwrap() } else { Device::Cpu }
}

/// The program is kept beside the tests' own, since compiling takes far longer than running.
fn compiled(source: &str) -> PathBuf {
    let name = format!("kernel-{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(source));
    let program = std::env::current_exe().unwrap().with_file_name(name);
    if !program.exists() {
        let folder = tempfile::tempdir_in(program.parent().unwrap()).unwrap();
        let (code, fresh) = (folder.path().join("kernel.cpp"), folder.path().join("kernel"));
        std::fs::write(&code, source).unwrap();
        let flags = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-o"];
        assert!(Command::new("c++").args(flags).args([&fresh, &code]).status().unwrap().success());
        std::fs::rename(fresh, &program).unwrap();
    }
    program
}

pub(super) fn launch(source: &str, inputs: &[Tensor; 3], threads: usize, shape: (usize, usize)) -> Result<Tensor> {
    #[cfg(feature = "cuda")]
    super::cuda::compiled(source)?;
    let source = FLAW.get().map_or(source.into(), |(right, wrong)| source.replace(right, wrong));
    let program = compiled(&format!("{PRELUDE}{source}{MAIN}"));
    let mut values = tempfile::tempfile().unwrap();
    for input in inputs {
        values
            .write_all(
                &input.flatten_all()?.to_vec1::<f32>()?.into_iter().flat_map(f32::to_ne_bytes).collect::<Vec<_>>(),
            )
            .unwrap();
    }
    values.rewind().unwrap();
    let sizes = inputs.iter().map(Tensor::elem_count).chain([shape.0 * shape.1, threads]).map(|size| size.to_string());
    let output =
        Command::new(&program).args(sizes).env("ASAN_OPTIONS", "detect_leaks=0").stdin(values).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(Tensor::from_iter(output.stdout.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)), &Device::Cpu)?
        .reshape(shape)?)
}
