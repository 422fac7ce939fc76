//! The row on show, with its numbers.

use crate::attribution::{Attribution, Explanation};
use crate::results::Results;

/// One row's numbers, with what they belong to.
#[derive(Clone, Copy)]
pub(crate) struct Explained<'a> {
    pub results: &'a Results,
    pub explanation: &'a Explanation,
    pub numbers: &'a Attribution,
}

impl<'a> Explained<'a> {
    pub fn of(results: &'a Results) -> Option<Self> {
        let explanation = results.explanations.first()?;
        Some(Self { results, explanation, numbers: explanation.attribution()? })
    }
}
