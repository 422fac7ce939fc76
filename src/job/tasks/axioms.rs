//! The `axioms` task: the table of methods against axioms, computed.

use crate::attribution::{Method, check_axioms, from_zero};
use crate::error::Result;
use crate::job::results::{AxiomRow, AxiomTable, FORMAT};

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
