//! Attributions from a chosen baseline, by Integrated Gradients or another method, with the measures that say how far
//! to trust them.

mod axioms;
mod baselines;
mod choices;
mod contrast;
mod counterfactual;
mod diagnostics;
mod explainer;
mod explanation;
mod methods;
mod peers;
pub(crate) mod quality;
mod reading;
mod settings;
mod spacing;

pub use axioms::{Axiom, Verdict, check_axioms};
pub use choices::{Baseline, Method, Route, Toward};
pub(crate) use diagnostics::MEASURED_DOUBTS;
pub(crate) use explainer::Explainer;
pub use explainer::explain;
pub use explanation::{Attribution, Counterfactual, Explanation, Outcome, PathPoint, Reading, Reference};
pub(crate) use methods::from_zero;
pub(crate) use reading::Reader;
pub use settings::{ExplainSettings, Score};
