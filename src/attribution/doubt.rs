//! A row's warning, and the reason why a row gets no explanation.

use std::borrow::Cow;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::explanation::Outcome;
use crate::data::Schema;
use crate::message::{Code, Message};

/// A warning about one row. It is counted by its headline, and put into words only if someone asks for them.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub code: Code,
    pub headline: Cow<'static, str>,
    words: Arc<dyn Fn(&Schema) -> Message + Send + Sync + RefUnwindSafe>,
}

impl Doubt {
    pub fn new(
        code: Code,
        headline: &'static str,
        details: impl Fn(&Schema) -> Message + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { code, headline: headline.into(), words: Arc::new(move |schema| details(schema).headed(headline)) }
    }

    pub fn worded(code: Code, message: Message) -> Self {
        Self { code, headline: message.headline().to_owned().into(), words: Arc::new(move |_| message.clone()) }
    }

    pub fn message(&self, schema: &Schema) -> Message {
        (self.words)(schema)
    }
}

impl std::fmt::Debug for Doubt {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.headline)
    }
}

/// The three ways in which a row can be left without an explanation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Obstacle {
    NoBoundary,
    Skipped,
    Failed,
}

/// Why a row gets no explanation.
#[derive(Clone, Debug)]
pub(crate) struct Refusal(pub Obstacle, pub Message);

impl Refusal {
    pub fn no_boundary(headline: &str, details: Message) -> Self {
        Self(Obstacle::NoBoundary, details.headed(headline))
    }

    pub fn outcome(&self) -> Outcome {
        let reason = self.1.to_string();
        match self.0 {
            Obstacle::NoBoundary => Outcome::NoBoundary { reason },
            Obstacle::Skipped => Outcome::Skipped { reason },
            Obstacle::Failed => Outcome::Failed { reason },
        }
    }

    pub fn not_finite() -> Self {
        Self(
            Obstacle::Failed,
            Message::default().headed("The model puts out NaN or infinity at this row or on its path"),
        )
    }
}
