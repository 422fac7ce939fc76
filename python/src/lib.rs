//! The module `footpoint._core`, which joins the interpreter to `footpoint::python`. `_core.pyi` gives its types.

mod errors;
mod lent;
mod output;
mod session;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    use std::ffi::OsString;

    use footpoint::Matrix;
    use footpoint::candle_core::Device;
    use footpoint::model::{Classifier, Model};
    use pyo3::buffer::PyBuffer;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::errors::Error;
    use super::errors::{as_json, raised};
    #[pymodule_export]
    use super::output::Output;
    #[pymodule_export]
    use super::session::Session;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The keywords that a command takes, as JSON.
    #[pyfunction]
    fn keywords(command: &str) -> PyResult<String> {
        as_json(serde_json::to_string(&footpoint::python::keywords(command).map_err(raised)?))
    }

    fn read_model(onnx: &[u8]) -> footpoint::Result<Model> {
        Model::from_bytes(onnx, &Device::Cpu, |name| Err(footpoint::Error::File(format!("{name} is missing"))))
    }

    /// An ONNX model's logits on footpoint's own kernels, flat.
    #[pyfunction]
    fn logits(py: Python, onnx: &[u8], rows: PyBuffer<f32>) -> PyResult<Vec<f32>> {
        let values = rows.to_vec(py)?;
        let logits = py.detach(|| {
            super::session::use_own_threads();
            let model = read_model(onnx)?;
            model.network().logits(&Matrix::new(model.network().features(), values)?)
        });
        Ok(logits.map_err(raised)?.values().to_vec())
    }

    /// The raw columns that an ONNX model takes, as JSON. It is `null` for one that takes an array.
    #[pyfunction]
    fn intake(onnx: &[u8]) -> PyResult<String> {
        as_json(serde_json::to_string(&footpoint::python::intake_of(&read_model(onnx).map_err(raised)?)))
    }

    /// How a model's outputs, with this many in a row, become logits, as JSON. `said` may hold `returns` and `multi_label`.
    #[pyfunction]
    fn reading_of(values: Vec<f32>, outputs: usize, said: footpoint::python::Keywords) -> PyResult<String> {
        let reading = Matrix::new(outputs, values).and_then(|outputs| footpoint::python::reading_of(&outputs, &said));
        as_json(serde_json::to_string(&reading.map_err(raised)?))
    }

    #[pyfunction]
    fn class_color(index: usize) -> (u8, u8, u8) {
        footpoint::python::class_color(index)
    }

    #[pyfunction]
    fn kind_of(shape: Vec<usize>, has_names: bool) -> &'static str {
        footpoint::python::kind_of(&shape, has_names)
    }

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn main(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| footpoint::cli::run_line(words))
    }
}
