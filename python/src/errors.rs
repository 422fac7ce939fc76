//! Errors, on their way to Python and through the core.

use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(footpoint, Error, PyValueError, "The data, the model or a setting cannot be used.");

/// An exception that went through the core comes back as it was, with its traceback.
pub fn raised(error: footpoint::Error) -> PyErr {
    match &error {
        footpoint::Error::Classifier(own) => match own.get().downcast_ref::<PyErr>() {
            Some(exception) => Python::attach(|py| exception.clone_ref(py)),
            None => Error::new_err(error.to_string()),
        },
        footpoint::Error::File(_) => PyOSError::new_err(error.to_string()),
        footpoint::Error::Memory(_) => PyMemoryError::new_err(error.to_string()),
        _ => Error::new_err(error.to_string()),
    }
}

/// Takes the interpreter's lock for some work inside a job, which an exception then ends.
pub fn in_python<T>(work: impl FnOnce(Python) -> PyResult<T>) -> footpoint::Result<T> {
    Python::attach(work).map_err(footpoint::Error::from_classifier)
}

pub fn as_json(written: serde_json::Result<String>) -> PyResult<String> {
    written.map_err(|error| Error::new_err(error.to_string()))
}
