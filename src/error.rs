//! The one error type of the crate.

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
}

/// A result whose error is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn out_of_memory() -> Self {
        Self::Memory("the GPU is out of memory; free some, use --device cpu or, in training, lower --batch-size".into())
    }

    /// The same error, with the file or node that it concerns in front.
    pub(crate) fn within(mut self, place: impl std::fmt::Display) -> Self {
        let (Self::Data(message)
        | Self::Model(message)
        | Self::Settings(message)
        | Self::NoBoundary(message)
        | Self::Limit(message)
        | Self::Memory(message)
        | Self::File(message)) = &mut self;
        *message = format!("{place}: {message}");
        self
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

/// Returns early with an [`Error`] of the given kind.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}

/// Returns early with an [`Error`] of the given kind unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::error::bail!($kind, $($message)+);
        }
    };
}

pub(crate) use {bail, ensure};
