//! An error inside the crate, where it still knows which settings it names.

use super::Mention;
use crate::Error;

/// A public function returns only the [`Error`], whose text names the settings by their flags.
#[derive(Debug)]
pub(crate) struct Fault {
    pub error: Error,
    pub mentions: Vec<Mention>,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// `kind` is a variant of [`Error`].
    pub fn new(kind: fn(String) -> Error, marked: &str) -> Self {
        let (text, mentions) = Mention::extract(marked);
        Self { error: kind(text), mentions }
    }

    /// The same fault, with the file, node or setting that it concerns in front.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        let (place, mentions) = Mention::extract(&place.to_string());
        Self { error: self.error.within(place), mentions: [mentions, self.mentions].concat() }
    }

    /// The same fault, as one of a setting that its text does not name.
    pub fn blaming(mut self, setting: Mention) -> Self {
        self.mentions.push(setting);
        self
    }

    /// Its text, ready to be quoted in another message.
    pub fn marked(&self) -> String {
        Mention::reword(&self.error.to_string(), &self.mentions, &Mention::to_string)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, mentions: Vec::new() }
    }
}

impl From<candle_core::Error> for Fault {
    fn from(error: candle_core::Error) -> Self {
        Error::from(error).into()
    }
}

/// A [`Fault`] of the given kind.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::message::Fault::new($crate::Error::$kind, &format!($($message)+))
    };
}

/// Returns early with a [`Fault`] of the given kind, or with its [`Error`].
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::message::fault!($kind, $($message)+).into())
    };
}

/// The same, unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::message::bail!($kind, $($message)+);
        }
    };
}

pub(crate) use {bail, ensure, fault};
