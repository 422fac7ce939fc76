//! Attributions from a chosen baseline, by Integrated Gradients or another method, with the measures that say how far
//! to trust them.

mod assessor;
mod axioms;
mod baseline;
mod batch;
mod choice;
mod chooser;
mod contrast;
mod counterfactual;
mod diagnostics;
mod doubt;
mod explainer;
mod explanation;
mod leaning;
mod methods;
mod numbers;
mod peers;
pub(crate) mod quality;
mod reading;
mod settings;
mod spacing;
mod state;

pub use axioms::{Axiom, Verdict, check_axioms};
pub(crate) use baseline::Circumstances;
pub(crate) use batch::Batch;
pub(crate) use doubt::Doubt;
pub use explainer::{Explainer, explain};
pub use explanation::{Attribution, Counterfactual, Explanation, Outcome, PathPoint, Reading, Reference};
pub(crate) use methods::from_zero;
pub(crate) use numbers::{Lines, Measures};
pub(crate) use reading::Reader;
pub(crate) use settings::AllowedChange;
pub use settings::ExplainSettings;
pub(crate) use state::ExplainerState;

pub use crate::settings::{Baseline, Method, Route, Score, Toward};
