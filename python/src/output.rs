//! A job's output, which stays on this side until Python asks for a form of it.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;

use footpoint::{job, python};
use pyo3::prelude::*;

use crate::errors::raised;

#[pyclass(frozen, module = "footpoint._core")]
pub struct Output {
    output: job::Output,
    /// The same with its rows spelled out, if it had only their arrays.
    with_rows: OnceLock<Option<job::Output>>,
    inputs: python::Inputs,
}

impl Output {
    pub fn of(output: job::Output, inputs: python::Inputs) -> Self {
        Self { output, with_rows: OnceLock::new(), inputs }
    }

    fn stored(output: job::Output) -> Self {
        Self::of(output, python::Inputs::default())
    }

    fn rows(&self) -> &job::Output {
        self.with_rows.get_or_init(|| python::with_rows(&self.output)).as_ref().unwrap_or(&self.output)
    }

    fn for_ending(&self, ending: Option<&OsStr>) -> &job::Output {
        if ending.is_some_and(|ending| ending == "npz") { &self.output } else { self.rows() }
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
        py.detach(|| {
            python::save(self.for_ending(path.extension().filter(|_| !path.is_dir())), &path, aggregate, &self.inputs)
        })
        .map_err(raised)
    }

    fn to_bytes(&self, py: Python, ending: &str) -> PyResult<Vec<u8>> {
        py.detach(|| python::to_bytes(self.for_ending(Some(ending.as_ref())), ending)).map_err(raised)
    }

    fn to_text(&self, py: Python, has_colours: bool) -> String {
        py.detach(|| python::to_text(self.rows(), has_colours))
    }

    fn select(&self, places: Vec<usize>) -> PyResult<Self> {
        python::select(self.rows(), &places).map(|some| Self::of(some, self.inputs.clone())).map_err(raised)
    }

    #[staticmethod]
    fn concat(py: Python, parts: Vec<Py<Self>>) -> PyResult<Self> {
        let parts = Vec::from_iter(parts.iter().map(Py::get));
        let whole = py.detach(|| python::concat(&Vec::from_iter(parts.iter().map(|own| own.rows()))));
        Ok(Self::of(whole.map_err(raised)?, parts[0].inputs.clone()))
    }

    fn report_files(&self, py: Python) -> PyResult<(String, python::Written)> {
        py.detach(|| python::report_files(&self.output)).map_err(raised)
    }

    #[staticmethod]
    fn save_report_files(
        request: &str,
        files: python::Written,
        single: python::Written,
        path: PathBuf,
    ) -> PyResult<()> {
        python::save_report_files(request, (files, single), &path).map_err(raised)
    }

    /// The JSON, without the explanations.
    fn header(&self) -> PyResult<Vec<u8>> {
        python::header(&self.output).map_err(raised)
    }

    /// For each row, as JSON: what arrays cannot hold.
    fn words(&self) -> String {
        python::words(self.rows())
    }
}
