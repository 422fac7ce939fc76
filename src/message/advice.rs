//! A cause and its remedies.

use serde::{Deserialize, Serialize};

use super::phrase::{Mention, Phrase, Piece, Terms};

/// What is wrong or worth knowing, and what can be done about it. It is displayed with the command line's flags.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// What was found, and where.
    pub cause: Phrase,
    /// Each is a sentence that makes sense without the others, and has no full stop.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<Phrase>,
    /// Where the cause only counts several problems, each of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Message>,
}

impl Message {
    /// The settings that it names, apart from those of its parts.
    pub fn mentions(&self) -> impl Iterator<Item = &Mention> {
        [&self.cause].into_iter().chain(&self.remedies).flat_map(Phrase::mentions)
    }

    /// In a front end's terms, and with only the remedies that it can offer.
    pub(crate) fn worded(&self, terms: Terms) -> String {
        let is_offered = |remedy: &&Phrase| remedy.mentions().all(|mention| terms(mention).is_some());
        let (cause, remedies) = (self.cause.worded(terms), self.remedies.iter().filter(is_offered));
        // A note ends with a full stop, and an error does not.
        let (before, after) = if cause.ends_with('.') { (" ", ".") } else { (". ", "") };
        let whole = remedies.fold(cause, |text, remedy| format!("{text}{before}{}{after}", remedy.worded(terms)));
        self.parts.iter().fold(whole, |text, part| format!("{text}\n- {}", part.worded(terms)))
    }

    /// Drops the remedies that name a setting which is not among these.
    pub(crate) fn offer_only(&mut self, settings: &[&str]) {
        self.remedies.retain(|remedy| remedy.mentions().all(|mention| settings.contains(&&*mention.setting)));
        self.parts.iter_mut().for_each(|part| part.offer_only(settings));
    }

    /// With more words on both sides of its cause.
    pub(crate) fn between(self, before: impl Into<Phrase>, after: &str) -> Self {
        let after = (!after.is_empty()).then(|| after.into());
        Self { cause: [before.into(), self.cause].into_iter().chain(after).collect(), ..self }
    }

    /// As the details of a row's warning, after words that are the same for all rows.
    pub(crate) fn headed(self, headline: &str) -> Self {
        let rest = if self.cause.0.is_empty() { "." } else { ": " };
        self.between(Phrase::from_iter([headline.into(), rest.into()]), "")
    }

    /// What it was [`Self::headed`] with.
    pub(crate) fn headline(&self) -> &str {
        if let Some(Piece::Words(words)) = self.cause.0.first() { words } else { "" }
    }

    /// Changes all of its words and values.
    pub(crate) fn edit(&mut self, edit: impl Fn(&mut String)) {
        for piece in [&mut self.cause].into_iter().chain(&mut self.remedies).flat_map(|phrase| &mut phrase.0) {
            if let Piece::Words(text) | Piece::Setting(Mention { value: Some(text), .. }) = piece {
                edit(text);
            }
        }
    }

    /// From a row's warning or reason as an earlier release stored it, in which a colon ends the headline.
    pub(crate) fn recovered_for_row(text: &str, mentions: &[Mention]) -> Self {
        let (headline, rest) = text.split_at(text.find(':').unwrap_or(text.trim_end_matches('.').len()));
        Self::from(Phrase::recovered(rest, mentions)).between(headline, "")
    }
}

impl std::fmt::Display for Message {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.worded(&|mention| Some(mention.to_string())))
    }
}

/// As its text, which is what `unwrap` and a failing `main` should show.
impl std::fmt::Debug for Message {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.to_string().fmt(formatter)
    }
}

impl<T: Into<Phrase>> From<T> for Message {
    fn from(cause: T) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }
}

/// A [`Message`]: what `format!` takes or, in brackets, the [`phrase!`](super::phrase) of its cause and of each remedy.
/// In a remedy's place may stand a variable that holds any number of them.
macro_rules! message {
    (@remedies [$($part:tt)+]) => { [$crate::message::phrase![$($part)+]] };
    (@remedies $others:ident) => { $others };
    ([$($cause:tt)+] $(, $remedy:tt)* $(,)?) => {
        $crate::message::Message {
            cause: $crate::message::phrase![$($cause)+],
            remedies: std::iter::empty()$(.chain($crate::message::message!(@remedies $remedy)))*.collect(),
            parts: Vec::new(),
        }
    };
    ($($format:tt)+) => { $crate::message::Message::from(format!($($format)+)) };
}

pub(crate) use message;
