//! The `axioms` task: the table of methods against axioms, computed.

use serde::{Deserialize, Serialize};

use super::output::FORMAT;
use crate::Result;
use crate::attribution::{Method, Verdict, check_axioms, from_zero};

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

pub(super) fn table(names: &[String], seed: u64) -> Result<AxiomTable> {
    let is_all = names.is_empty() || names.iter().any(|name| name.eq_ignore_ascii_case("all"));
    let names = if is_all { Method::NAMES.map(str::to_owned).to_vec() } else { names.to_vec() };
    let row = |name: String| {
        let method = Method::named(&name)?;
        Ok(AxiomRow {
            verdicts: check_axioms(|network, sample| from_zero(&method, network, sample), seed)?,
            method: name,
        })
    };
    Ok(AxiomTable { format: FORMAT, seed, methods: names.into_iter().map(row).collect::<Result<_>>()? })
}
