//! A baseline's or a method's name as a user types it.

use std::str::FromStr;

use crate::error::{Result, fault};
use crate::words::quoted;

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
