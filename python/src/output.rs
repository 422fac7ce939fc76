//! A job's output, which stays on this side until Python asks for a form of it.

use std::path::PathBuf;

use footpoint::{job, python};
use pyo3::prelude::*;

use crate::errors::raised;

#[pyclass(frozen, module = "footpoint._core")]
pub struct Output(pub job::Output, pub python::Inputs);

impl Output {
    fn stored(output: job::Output) -> Self {
        Self(output, python::Inputs::default())
    }
}

#[pymethods]
impl Output {
    #[new]
    fn new(py: Python, json: &[u8]) -> PyResult<Self> {
        py.detach(|| python::read(json)).map(Self::stored).map_err(raised)
    }

    #[staticmethod]
    fn load(py: Python, path: &str) -> PyResult<Self> {
        py.detach(|| python::load(path)).map(Self::stored).map_err(raised)
    }

    /// For pickle.
    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        Ok((self.to_bytes(py, "json")?,))
    }

    fn save(&self, py: Python, path: PathBuf, aggregate: bool) -> PyResult<()> {
        py.detach(|| python::save(&self.0, &path, aggregate, &self.1)).map_err(raised)
    }

    fn to_bytes(&self, py: Python, ending: &str) -> PyResult<Vec<u8>> {
        py.detach(|| python::to_bytes(&self.0, ending)).map_err(raised)
    }

    fn to_text(&self, py: Python) -> String {
        py.detach(|| python::to_text(&self.0))
    }

    fn select(&self, places: Vec<usize>) -> PyResult<Self> {
        python::select(&self.0, &places).map(|some| Self(some, self.1.clone())).map_err(raised)
    }

    /// The JSON, without the explanations.
    fn header(&self) -> PyResult<Vec<u8>> {
        python::header(&self.0).map_err(raised)
    }

    /// For each row, as JSON: what arrays cannot hold.
    fn words(&self) -> String {
        python::words(&self.0)
    }
}
