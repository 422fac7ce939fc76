//! The one error type of the crate.

use std::panic::AssertUnwindSafe;

/// Why something could not be done. The message names the cause and, where there is one, the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data cannot be read, or does not fit the model.
    #[error("{0}")]
    Data(String),
    /// The model cannot be read or run.
    #[error("{0}")]
    Model(String),
    /// A setting is out of range, or contradicts another.
    #[error("{0}")]
    Settings(String),
    /// The model puts all the data in one class.
    #[error("{0}")]
    NoBoundary(String),
    /// The input is past one of the stated [`Limits`](crate::Limits).
    #[error("{0}")]
    Limit(String),
    /// The GPU has too little memory, even for one row.
    #[error("{0}")]
    Memory(String),
    /// A file cannot be opened or written.
    #[error("{0}")]
    File(String),
    /// A [`Classifier`](crate::model::Classifier) failed with an error of its own, made by [`Error::from_classifier`].
    /// That ends a run at once, where [`Self::Model`] and [`Self::Data`] fail only the rows that cause them.
    #[error("the classifier failed: {}", .0.get())]
    Classifier(ClassifierError),
    /// The caller cancelled the run.
    #[error("the run was cancelled")]
    Cancelled,
}

/// A classifier's own error, as it was returned.
// Without the wrapper, the box would stop `Error` from being unwind safe.
#[derive(Debug)]
pub struct ClassifierError(AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>);

impl ClassifierError {
    /// The error, which `downcast_ref` turns back into its own type.
    pub fn get(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &**self.0
    }
}

/// A result whose error is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Wraps a classifier's own error, so that it reaches the caller whole.
    pub fn from_classifier(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Classifier(ClassifierError(AssertUnwindSafe(error.into())))
    }

    pub(crate) fn out_of_memory() -> Self {
        Self::Memory("the GPU is out of memory; free some, use the CPU or, in training, a smaller batch size".into())
    }

    /// The same error, with the file or node that it concerns in front.
    pub(crate) fn within(mut self, place: impl std::fmt::Display) -> Self {
        self.text_mut().into_iter().for_each(|text| *text = format!("{place}: {text}"));
        self
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Data(text)
            | Self::Model(text)
            | Self::Settings(text)
            | Self::NoBoundary(text)
            | Self::Limit(text)
            | Self::Memory(text)
            | Self::File(text) => Some(text),
            Self::Classifier(_) | Self::Cancelled => None,
        }
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        // candle boxes the driver's and cuBLAS's errors, and leaves only their names to tell them by.
        let message = error.to_string();
        match ["CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED"].iter().any(|name| message.contains(name)) {
            true => Self::out_of_memory(),
            false => Self::Model(format!("a tensor operation failed: {message}")),
        }
    }
}
