//! What a check of the axioms gives.

use serde::{Deserialize, Serialize};

use crate::attribution::Verdict;

/// The results of `axioms`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AxiomTable {
    /// The version of this format.
    pub format: u32,
    /// What drew the random networks.
    pub seed: u64,
    /// One for each method.
    pub methods: Vec<AxiomRow>,
}

/// One method against the axioms.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AxiomRow {
    /// Its name.
    pub method: String,
    /// One for each axiom.
    pub verdicts: Vec<Verdict>,
}
