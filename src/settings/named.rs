//! A baseline, a reference or a method as a user types it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, fault};
use crate::message::Message;
use crate::words::quoted;

/// What a name such as `blur:2` can stand for.
pub trait Meaning: Clone {
    /// What this text stands for.
    fn read(text: &str) -> Result<Self>;

    /// Whether it stands for rows that the user gives, and not for one of footpoint's own.
    fn is_given(&self) -> bool {
        false
    }
}

/// A text together with what it stands for. Make one with `"blur:2".into()`. It is stored, shown and compared as its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String", bound = "T: Meaning")]
pub struct Named<T> {
    text: String,
    /// A stored name that only a later release knows must still open, so the error waits until the name is used.
    meaning: std::result::Result<T, Message>,
}

impl<T: Meaning> Named<T> {
    /// What it stands for.
    pub fn get(&self) -> Result<&T> {
        self.meaning.as_ref().map_err(|message| Error::Settings(message.clone()))
    }

    pub(crate) fn is(&self, test: impl Fn(&T) -> bool) -> bool {
        self.meaning.as_ref().is_ok_and(test)
    }

    pub(crate) fn is_given(&self) -> bool {
        self.is(T::is_given)
    }

    /// In a list, this stands for all names.
    pub(crate) fn is_all(&self) -> bool {
        self.text.eq_ignore_ascii_case("all")
    }
}

impl<T: Meaning> From<String> for Named<T> {
    fn from(text: String) -> Self {
        Self { meaning: T::read(&text).map_err(|error| error.message()), text }
    }
}

impl<T: Meaning> From<&str> for Named<T> {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T> From<Named<T>> for String {
    fn from(named: Named<T>) -> Self {
        named.text
    }
}

impl<T> std::ops::Deref for Named<T> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl<T> std::fmt::Display for Named<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl<T> PartialEq for Named<T> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// `name` or `name:value`.
pub(super) struct Typed<'a> {
    pub name: String,
    pub value: Option<&'a str>,
}

impl<'a> Typed<'a> {
    pub fn new(text: &'a str) -> Self {
        let (name, value) = text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value.trim())));
        Self { name: name.trim().to_ascii_lowercase().replace('_', "-"), value }
    }

    pub fn value<T: FromStr>(&self) -> Result<Option<T>> {
        let invalid = |text| fault!(Settings, "{} is no valid value for {}", quoted(text), self.name);
        self.value.map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }
}
