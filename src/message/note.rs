//! What a run tells on its way, and how that is stored.

use serde::{Deserialize, Serialize};

use super::advice::Message;
use super::code::Code;
use super::phrase::{Mention, Phrase};

/// Something that the user should know about a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredNote", into = "StoredNote")]
#[non_exhaustive]
pub struct Note {
    /// Whether it casts doubt on the results.
    pub is_warning: bool,
    /// In plain words, which may change from one release to the next.
    pub text: String,
    /// What kind of note it is.
    pub code: Code,
    /// The cause and the remedies that the text is made from.
    pub message: Message,
}

impl Note {
    pub(crate) fn new(code: Code, message: impl Into<Message>) -> Self {
        let message = message.into();
        Self { is_warning: code.is_warning(), text: message.to_string(), code, message }
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.is_warning { "warning: " } else { "" }, self.text)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredNote {
    is_warning: bool,
    text: String,
    code: Option<Code>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    mentions: Vec<Mention>,
    /// Only if it names a setting, since the text says all otherwise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

impl From<Note> for StoredNote {
    fn from(Note { is_warning, text, code, message }: Note) -> Self {
        let mentions = Vec::from_iter(message.mentions().cloned());
        Self { is_warning, text, code: Some(code), message: (!mentions.is_empty()).then_some(message), mentions }
    }
}

/// The first release stored no codes. Those that decide something are recovered from its words, which cannot change.
impl From<StoredNote> for Note {
    fn from(StoredNote { is_warning, text, code, mentions, message }: StoredNote) -> Self {
        let first_words = [
            ("These classes have fewer than 4 rows", Code::TinyClasses),
            ("The rows are from different versions", Code::MixedVersions),
            ("All rows share nearly one profile", Code::OneProfile),
        ];
        let recovered = || first_words.iter().find(|(words, _)| text.starts_with(words)).map(|&(_, code)| code);
        let message = message.unwrap_or_else(|| Phrase::recovered(&text, &mentions).into());
        Self { is_warning, code: code.or_else(recovered).unwrap_or(Code::Unknown), text, message }
    }
}
