//! The class that a sample is set against.
//!
//! The runner-up of a photo is mostly the same object under another name, so a map of the difference shows nothing.
//! "Why this class at all?" is answered against a class that the model clearly rejects.

use crate::boundary::Query;
use crate::data::Schema;
use crate::numeric::{argmax, argmax_except};

/// With more classes than these, the runner-up is taken for a near synonym.
pub(super) const FEW_CLASSES: usize = 10;
/// In logits: the lead under which a runner-up is as good as tied, and the one from which a class is clearly rejected.
const CLOSE: f32 = 0.25;
const CLEAR: f32 = 3.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rival {
    /// The runner-up, or any class that comes to lead before it.
    Nearest,
    /// The user's classes settle which one to reach.
    Named,
    /// One that stands for all that the model clearly rejects.
    Rejected,
}

impl Rival {
    pub fn of(query: &Query, logits: &[f32], schema: &Schema) -> Self {
        let lead = logits[query.target] - logits[argmax_except(logits, query.target)];
        let has_twin = logits.len() > FEW_CLASSES || (logits.len() > 2 && (0.0..CLOSE).contains(&lead));
        match query.against.is_none() && has_twin && schema.kind().has_lookalikes {
            true if rejected(logits, query.target).next().is_some() => Self::Rejected,
            _ => Self::across_boundary(query, logits),
        }
    }

    pub fn across_boundary(query: &Query, logits: &[f32]) -> Self {
        if query.against.is_some() || query.target != argmax(logits) { Self::Named } else { Self::Nearest }
    }
}

/// The classes that lie clearly below the target, or at least half as far as the last one does.
pub(super) fn rejected(logits: &[f32], target: usize) -> impl Iterator<Item = usize> {
    let lead = move |class: usize| logits[target] - logits[class];
    let least = (0..logits.len()).map(lead).fold(0.0, f32::max).min(2.0 * CLEAR) / 2.0;
    (0..logits.len()).filter(move |&class| lead(class) >= least && lead(class) > 0.0)
}

pub(super) fn likeliest(logits: &[f32], classes: impl Iterator<Item = usize>) -> Option<usize> {
    classes.max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
}
