//! Where the bytes are, and how the names in a request become data, a model and settings.

mod files;
pub(super) mod fitting;
mod handover;
mod in_memory;
pub(super) mod inputs;
pub(super) mod load;
pub(super) mod load_model;
pub(crate) mod outputs;
pub(super) mod quantity;
pub(super) mod regions;
pub(super) mod resolve;
mod run;
mod several;
mod truth;

pub use files::{Files, MemoryFiles};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use handover::Handover;
pub use in_memory::{Composed, ExternalModel, InMemoryInput};
pub(super) use run::{Readers, Run, Settled, Sources};
pub(super) use several::Several;
pub(super) use truth::Truth;
