//! What a job gives back, and how the parts of one run are counted and joined.

mod axioms;
mod comparison;
#[cfg(not(target_arch = "wasm32"))]
mod concat;
mod early;
mod explanations;
mod inputs;
mod labels;
mod map;
#[cfg(not(target_arch = "wasm32"))]
mod merge;
mod output;
mod parts;
mod private;
mod provenance;
#[cfg(not(target_arch = "wasm32"))]
mod relayout;
mod report;
mod stored;
mod tally;

pub use axioms::{AxiomRow, AxiomTable};
pub use comparison::{Comparison, Curves, Entry, Estimate};
pub(crate) use early::{EarlyResult, Prediction, Sketch};
pub use explanations::Results;
pub use map::{EmbeddingChecks, Map, MapPath, PaleBand};
pub(crate) use map::{MapStep, MapWalk, SolidRows, TrainingFrame};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use merge::Merger;
pub(crate) use output::ModelFacts;
pub use output::{BoundaryResults, Columns, DataRows, FeatureValues, Output, Trained};
pub(crate) use private::WITHHELD;
pub(crate) use provenance::FORMAT;
pub use provenance::Settings;
pub use report::Report;
pub(crate) use report::*;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use stored::read_stored;
pub(crate) use tally::{Tally, one_profile};
