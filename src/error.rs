//! The one error type of the crate.

use std::panic::AssertUnwindSafe;

use crate::message::{Mention, Message, Phrase};

/// Why something could not be done. The message names the cause and, where there is one, the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data cannot be read, or does not fit the model.
    #[error("{0}")]
    Data(Message),
    /// The model cannot be read or run.
    #[error("{0}")]
    Model(String),
    /// It is not settled which of the model's outputs is meant, or what it stands for.
    #[error("{0}")]
    Output(Message),
    /// A setting is out of range, or contradicts another.
    #[error("{0}")]
    Settings(Message),
    /// The model puts all the data in one class.
    #[error("{0}")]
    NoBoundary(Message),
    /// The input is past one of the stated [`Limits`](crate::Limits).
    #[error("{0}")]
    Limit(Message),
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

    /// Fails with all the problems of some data at once, if there are any.
    pub(crate) fn of_all(mut problems: Vec<Self>) -> Result<()> {
        problems.pop().map_or(Ok(()), |last| Err(last.after(problems)))
    }

    /// This problem with some data, together with those that were found before it.
    pub(crate) fn after(self, earlier: Vec<Self>) -> Self {
        const MOST_LISTED: usize = 20;
        let cause = match earlier.len() + 1 {
            1 => return self,
            count @ ..=MOST_LISTED => format!("there are {count} problems:"),
            count => format!("there are {count} problems, of which these are the first:"),
        };
        let parts = earlier.iter().chain([&self]).take(MOST_LISTED).map(Self::message).collect();
        Self::Data(Message { parts, ..cause.into() })
    }

    pub(crate) fn out_of_memory() -> Self {
        Self::Memory("the GPU is out of memory; free some, use the CPU or, in training, a smaller batch size".into())
    }

    /// The same error, with the file or node that it concerns in front.
    pub(crate) fn within(mut self, place: impl std::fmt::Display) -> Self {
        if let Self::Model(text) | Self::Memory(text) | Self::File(text) = &mut self {
            *text = format!("{place}: {text}");
        }
        self.changed(|message| message.between(format!("{place}: "), ""))
    }

    /// The same error, with the setting that it concerns in front, unless it is about a file or a model.
    pub(crate) fn blaming(self, setting: impl Into<Mention>) -> Self {
        let place = Mention { is_place: true, ..setting.into() };
        self.changed(|message| message.between(Phrase::from_iter([place.into(), ": ".into()]), ""))
    }

    /// The same error, put into a front end's terms for good.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn worded(self, terms: crate::message::Terms) -> Self {
        self.changed(|message| message.worded(terms).into())
    }

    /// Its cause and its remedies.
    pub fn message(&self) -> Message {
        match self {
            Self::Data(own) | Self::Output(own) | Self::Settings(own) | Self::NoBoundary(own) | Self::Limit(own) => {
                own.clone()
            }
            _ => self.to_string().into(),
        }
    }

    pub(crate) fn changed(mut self, change: impl FnOnce(Message) -> Message) -> Self {
        if let Self::Data(own) | Self::Output(own) | Self::Settings(own) | Self::NoBoundary(own) | Self::Limit(own) =
            &mut self
        {
            *own = change(std::mem::take(own));
        }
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

/// An [`Error`] of the given kind, from what [`message!`](crate::message::message) takes.
macro_rules! fault {
    ($kind:ident, [$($cause:tt)+] $($remedies:tt)*) => {
        $crate::Error::$kind($crate::message::message!([$($cause)+] $($remedies)*))
    };
    ($kind:ident, $($format:tt)+) => { $crate::Error::$kind(format!($($format)+).into()) };
}

/// Returns early with such an error.
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error::fault!($($error)+)) };
}

/// The same, unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($error:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::error::bail!($($error)+);
        }
    };
}

pub(crate) use bail;
pub(crate) use ensure;
pub(crate) use fault;
