//! A row's warning, and the reason why a row gets no explanation.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use crate::data::Schema;
use crate::message::{Code, Message};

/// A warning about one row. It is counted by its headline, and put into words only if someone asks for them.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub code: Code,
    pub headline: &'static str,
    details: Arc<dyn Fn(&Schema) -> Message + Send + Sync + RefUnwindSafe>,
}

impl Doubt {
    pub fn new(
        code: Code,
        headline: &'static str,
        details: impl Fn(&Schema) -> Message + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { code, headline, details: Arc::new(details) }
    }

    pub fn message(&self, schema: &Schema) -> Message {
        (self.details)(schema).headed(self.headline)
    }
}

/// The three ways in which a row can be left without an explanation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Obstacle {
    NoBoundary,
    Skipped,
    Failed,
}

/// Why a row gets no explanation.
#[derive(Clone)]
pub(crate) struct Refusal(pub Obstacle, pub Message);

impl Refusal {
    pub fn no_boundary(headline: &str, details: Message) -> Self {
        Self(Obstacle::NoBoundary, details.headed(headline))
    }

    pub fn not_finite() -> Self {
        Self(
            Obstacle::Failed,
            Message::default().headed("The model puts out NaN or infinity at this row or on its path"),
        )
    }
}
