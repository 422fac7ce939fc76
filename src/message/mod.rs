//! Notes, warnings and errors as values, so that nothing has to be learnt from their English.
//!
//! Each has a [`Code`] or an [`Error`](crate::Error)'s variant, its text, and the settings that it names. The text
//! names a setting by its flag, and another front end puts its own term there.

mod code;
mod fault;
mod mention;

pub use code::Code;
pub(crate) use fault::{Fault, Result, bail, ensure, fault};
pub(crate) use mention::Mention;
use serde::{Deserialize, Serialize};

/// Something that the user should know about a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredNote")]
#[non_exhaustive]
pub struct Note {
    /// Whether it casts doubt on the results.
    pub is_warning: bool,
    /// In plain words, which may change from one release to the next.
    pub text: String,
    /// What kind of note it is.
    pub code: Code,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) mentions: Vec<Mention>,
}

impl Note {
    pub(crate) fn new(code: Code, marked: impl AsRef<str>) -> Self {
        let (text, mentions) = Mention::extract(marked.as_ref());
        Self { is_warning: code.is_warning(), text, code, mentions }
    }

    /// Its text, ready to be quoted in another message.
    pub(crate) fn marked(&self) -> String {
        Mention::reword(&self.text, &self.mentions, &Mention::to_string)
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.is_warning { "warning: " } else { "" }, self.text)
    }
}

#[derive(Deserialize)]
struct StoredNote {
    is_warning: bool,
    text: String,
    code: Option<Code>,
    #[serde(default)]
    mentions: Vec<Mention>,
}

/// The first release stored no codes. Those that decide something are recovered from its words, which cannot change.
impl From<StoredNote> for Note {
    fn from(StoredNote { is_warning, text, code, mentions }: StoredNote) -> Self {
        let first_words = [
            ("These classes have fewer than 4 rows", Code::TinyClasses),
            ("The rows are from different versions", Code::MixedVersions),
            ("All rows share nearly one profile", Code::OneProfile),
        ];
        let recovered = || first_words.iter().find(|(words, _)| text.starts_with(words)).map(|&(_, code)| code);
        Self { is_warning, code: code.or_else(recovered).unwrap_or(Code::Unknown), text, mentions }
    }
}
