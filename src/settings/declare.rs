//! How a setting is declared.

use super::notation::Field;
use crate::message::{Mention, Phrase};
use crate::words::shortened;

/// What a setting belongs to. On the page it comes and goes with that.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Data,
    Model,
    View,
}

/// What a setting does to the results. It decides which runs can be resumed, merged or pooled, and what a report says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bearing {
    /// It changes the numbers. A methods paragraph gives it, and so does an aggregate report.
    Numbers,
    /// It changes the numbers, and may hold a row's own values, which no aggregate report gives.
    Values,
    /// It says where an input is, or how to find it. Runs are compared by what they have read, and not by this.
    Input,
    /// It chooses among the rows, and changes the numbers of none.
    Rows,
    /// It adds to the output, or arranges it.
    Extras,
}

/// Each front end reads only the fields that it needs.
#[allow(dead_code)]
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    /// Its flag without the dashes, which is also its control's id and its key in a link.
    pub name: &'static str,
    /// What stands for its value in the help. With `FILE` in it, the value may name an input, which no output may replace.
    pub placeholder: &'static str,
    pub owner: Owner,
    pub bearing: Bearing,
    /// Whether a value can begin with a minus sign without being a single number.
    pub is_signed: bool,
    pub heading: &'static str,
    pub help: &'static str,
}

/// Called with each setting and its field.
pub(crate) type Visitor<'a> = dyn FnMut(&'static Setting, &mut dyn Field) + 'a;

impl Owner {
    pub(super) const fn flag(self, name: &'static str, placeholder: &'static str, bearing: Bearing) -> Setting {
        Setting { name, placeholder, bearing, owner: self, is_signed: false, heading: "", help: "" }
    }

    pub(super) const fn switch(self, name: &'static str, bearing: Bearing) -> Setting {
        self.flag(name, "", bearing)
    }
}

impl Setting {
    /// Whether its value may be the path of a file.
    pub fn names_files(&self) -> bool {
        self.placeholder.contains("FILE")
    }

    pub(super) const fn signed(self) -> Self {
        Self { is_signed: true, ..self }
    }

    /// For a message: this setting, as the place of what follows.
    pub fn place(self) -> Mention {
        Mention { is_place: true, ..self.into() }
    }

    /// For a message: this setting with a value.
    pub fn is(self, value: impl std::fmt::Display) -> Mention {
        Mention { value: Some(shortened(&value.to_string(), 400)), ..self.into() }
    }
}

impl From<Setting> for Mention {
    fn from(setting: Setting) -> Self {
        Self { setting: setting.name.into(), value: None, is_place: false }
    }
}

impl From<Setting> for Phrase {
    fn from(setting: Setting) -> Self {
        Mention::from(setting).into()
    }
}

/// Declares a struct of settings, its `Default`, a constant for each setting, and `visit`, which goes through them.
///
/// A field is `name: Type = default => CONSTANT: declaration`. Its documentation is its help. Without `= default` it has
/// its type's, and without `=> …` it is no setting that a user types.
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        pub struct $Settings:ident under $heading:literal {
            $(
                $(#[doc = $help:literal])+
                $(#[serde($($serde:tt)+)])?
                $visibility:vis $field:ident: $Type:ty $(= $default:expr)? $(=> $CONSTANT:ident: $declaration:expr)?,
            )*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $Settings {
            $($(#[doc = $help])+ $(#[serde($($serde)+)])? $visibility $field: $Type,)*
        }

        impl Default for $Settings {
            fn default() -> Self {
                Self { $($field: settings!(@default $($default)?),)* }
            }
        }

        impl $Settings {
            pub(crate) fn visit(&mut self, visitor: &mut super::Visitor) {
                $($(visitor(&$CONSTANT, &mut self.$field);)?)*
            }
        }

        $(settings!(@constant $heading, concat!($($help),+) $(, $CONSTANT, $declaration)?);)*
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@constant $heading:literal, $help:expr) => {};
    (@constant $heading:literal, $help:expr, $CONSTANT:ident, $declaration:expr) => {
        pub(crate) const $CONSTANT: super::Setting = super::Setting { heading: $heading, help: $help, ..$declaration };
    };
}

pub(super) use settings;
