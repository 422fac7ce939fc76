//! Integrated Gradients from a chosen baseline, with the measures that say how far to trust it.

mod baselines;
mod crossings;
mod diagnostics;
mod explainer;
mod explanation;
mod integral;
mod reading;
mod settings;
mod spacing;

pub(crate) use explainer::Explainer;
pub use explainer::explain;
pub use explanation::{Attribution, Explanation, Outcome, PathPoint, Reading};
pub(crate) use reading::Reader;
pub use settings::{Baseline, ExplainSettings, Score};
