//! Words, with the settings that they name kept apart from them.

use serde::{Deserialize, Serialize};

/// A setting that a message blames or recommends, with the value that it recommends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mention {
    /// Its flag, without the dashes.
    pub setting: String,
    /// As the flag takes it, without any quotes for a shell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Whether it stands in front of a message, as a file's name would.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_place: bool,
}

/// As it is typed in a POSIX shell.
impl std::fmt::Display for Mention {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Some(value) = &self.value else { return write!(formatter, "--{}", self.setting) };
        let is_plain = value.chars().all(|letter| letter.is_alphanumeric() || "-_.,:/=".contains(letter));
        let word = if is_plain { value.clone() } else { format!("'{}'", value.replace('\'', r"'\''")) };
        write!(
            formatter,
            "--{}{}{word}",
            self.setting,
            if value.starts_with('-') || value == "off" { '=' } else { ' ' }
        )
    }
}

/// A front end's words for a setting, or `None` if it does not have that setting.
pub(crate) type Terms<'a> = &'a dyn Fn(&Mention) -> Option<String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Piece {
    Words(String),
    Setting(Mention),
}

/// A cause or a remedy. It is displayed with the command line's flags.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Phrase(pub(super) Vec<Piece>);

impl Phrase {
    /// The settings that it names.
    pub fn mentions(&self) -> impl Iterator<Item = &Mention> {
        self.0.iter().filter_map(|piece| if let Piece::Setting(mention) = piece { Some(mention) } else { None })
    }

    /// A setting that has no term is called by its bare name.
    pub(super) fn worded(&self, terms: Terms) -> String {
        let words = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Setting(mention) => terms(mention).unwrap_or_else(|| format!("“{}”", mention.setting)),
        };
        self.0.iter().map(words).collect()
    }

    /// An earlier release stored a text with flags in it, and beside it the settings that those stand for.
    pub(super) fn recovered(text: &str, mentions: &[Mention]) -> Self {
        let flag = |own: &Mention| {
            format!("--{}{}", own.setting, own.value.as_ref().map(|value| format!(" {value}")).unwrap_or_default())
        };
        // The longest first, since `--missing` is how `--missing-codes` begins.
        let named = mentions.iter().filter_map(|mention| Some((mention, text.split_once(&flag(mention))?)));
        let Some((mention, (before, after))) = named.max_by_key(|(mention, _)| flag(mention).len()) else {
            return text.into();
        };
        let value = mention.value.as_ref().map(|value| value.trim_matches(['\'', '"']).to_owned());
        let others = Vec::from_iter(mentions.iter().filter(|&other| !std::ptr::eq(other, mention)).cloned());
        let setting = Mention { value, is_place: after.starts_with(':'), ..mention.clone() };
        Self::from_iter([Self::recovered(before, &others), setting.into(), Self::recovered(after, &others)])
    }
}

impl std::fmt::Display for Phrase {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.worded(&|mention| Some(mention.to_string())))
    }
}

impl From<String> for Phrase {
    fn from(words: String) -> Self {
        Self(vec![Piece::Words(words)])
    }
}

impl From<&str> for Phrase {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl From<Mention> for Phrase {
    fn from(mention: Mention) -> Self {
        Self(vec![Piece::Setting(mention)])
    }
}

impl FromIterator<Phrase> for Phrase {
    fn from_iter<T: IntoIterator<Item = Phrase>>(parts: T) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

/// A [`Phrase`] of settings, other phrases and texts, as in `phrase!["Raise ", STEPS, " to {more}"]`.
macro_rules! phrase {
    (@part $words:literal) => { $crate::message::Phrase::from(format!($words)) };
    (@part $other:expr) => { $crate::message::Phrase::from($other) };
    ($($part:expr),+ $(,)?) => { $crate::message::Phrase::from_iter([$($crate::message::phrase!(@part $part)),+]) };
}

pub(crate) use phrase;
