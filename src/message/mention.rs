//! A setting as a message names it.
//!
//! Formatting a setting or a [`Mention`] gives *marked* text, in which it stands between two NULs. So `format!` can
//! compose a message, and [`Mention::extract`] takes the settings out again when that becomes a note or a fault.

use serde::{Deserialize, Serialize};

/// No file's name holds it, and `words::shortened` takes it out of any other text of the user's.
const MARK: char = '\0';

/// A setting that a message blames or recommends, with the value that it recommends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mention {
    pub setting: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

impl Mention {
    fn words(&self) -> String {
        [Some(self.setting.as_str()), self.value.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// As it is typed on the command line, and as a message's text has it.
    pub fn flag(&self) -> String {
        format!("--{}", self.words())
    }

    /// Marked text with flags in place of its marks, and the settings that it names.
    pub fn extract(marked: &str) -> (String, Vec<Self>) {
        let (mut text, mut mentions, mut parts) = (String::new(), Vec::new(), marked.split(MARK));
        while let Some(plain) = parts.next() {
            text += plain;
            if let Some(words) = parts.next() {
                let (setting, value) = words.split_once(' ').map_or((words, None), |(name, value)| (name, Some(value)));
                let mention = Self { setting: setting.into(), value: value.map(str::to_owned) };
                text += &mention.flag();
                mentions.push(mention);
            }
        }
        (text, mentions)
    }

    /// A message's text with a front end's own `term` for each of its mentions.
    pub fn reword(text: &str, mentions: &[Self], term: &dyn Fn(&Self) -> String) -> String {
        // The longest first, since `--missing` is how `--missing-codes` begins.
        let Some(longest) = mentions.iter().max_by_key(|mention| mention.flag().len()) else { return text.into() };
        let others: Vec<Self> = mentions.iter().filter(|&other| other != longest).cloned().collect();
        let between: Vec<String> = text.split(&longest.flag()).map(|part| Self::reword(part, &others, term)).collect();
        between.join(&term(longest))
    }
}

impl std::fmt::Display for Mention {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{MARK}{}{MARK}", self.words())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_that_a_message_names_are_reworded() {
        let [missing, codes] = [("missing", Some("drop")), ("missing-codes", None)]
            .map(|(setting, value)| Mention { setting: setting.into(), value: value.map(str::to_owned) });
        let (text, mentions) = Mention::extract(&format!("column \"--label\": add {codes} 9 with {missing}."));
        assert_eq!(text, "column \"--label\": add --missing-codes 9 with --missing drop.");
        assert_eq!(mentions, [codes, missing]);
        let keyword = |mention: &Mention| format!("{}={:?}", mention.setting.replace('-', "_"), mention.value);
        assert_eq!(
            Mention::reword(&text, &mentions, &keyword),
            "column \"--label\": add missing_codes=None 9 with missing=Some(\"drop\")."
        );
    }
}
