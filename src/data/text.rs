//! Texts as rows. The front end that has the model's embedding gives the features their meaning.
//!
//! A token's feature is 1 for its own vector and 0 for a blank's, so IG on it equals the sum over its vector. A token that
//! never moves, such as `[CLS]`, has 0 too, and the model ignores that. Four more parts follow: a feature for what is
//! absent, the text's number, whether the text's class is due to what is absent, and how far the blank leans.

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) const ABSENT: &str = "(absent)";

/// Where the features after the tokens' lie, in rows that have room for this many tokens.
#[derive(Clone, Copy)]
pub(crate) struct TextLayout(pub usize);

impl TextLayout {
    pub fn absent(self) -> usize {
        self.0
    }

    pub fn number(self) -> usize {
        self.0 + 1
    }

    pub fn is_absent(self) -> usize {
        self.0 + 2
    }

    /// One for each of the model's outputs, up to the row's end.
    pub fn first_lean(self) -> usize {
        self.0 + 3
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Text {
    pub tokens: Vec<String>,
    /// The text as it was written, cut into words and what lies between them. Each word has its tokens' places.
    pub pieces: Vec<(String, Range<usize>)>,
    /// The tokens that its row has room for.
    pub room: usize,
}

impl Text {
    pub fn words(&self) -> impl Iterator<Item = &(String, Range<usize>)> {
        self.pieces.iter().filter(|(_, tokens)| !tokens.is_empty())
    }

    /// Each piece with the sum of its tokens' values.
    pub fn sums<'a>(&'a self, values: &'a [f32]) -> impl Iterator<Item = (&'a str, f32)> {
        let sum = |tokens: &Range<usize>| {
            values.get(tokens.clone()).unwrap_or_default().iter().fold(0.0, |sum, value| sum + value)
        };
        self.pieces.iter().map(move |(piece, tokens)| (piece.as_str(), sum(tokens)))
    }
}

/// All texts of a data set.
#[derive(Debug, Deserialize)]
pub struct Texts {
    pub(crate) rows: Vec<Text>,
    pub(crate) ids: Option<Vec<String>>,
    /// For each of the model's outputs, some words that raise it. Then the same for those that lower it.
    pub(crate) typical: Vec<Vec<String>>,
}
