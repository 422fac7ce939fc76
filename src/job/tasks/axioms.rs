//! The `axioms` task: the table of methods against axioms, computed.

use crate::attribution::{check_axioms, from_zero};
use crate::error::Result;
use crate::results::{AxiomRow, AxiomTable, FORMAT};
use crate::settings::{Method, Named};

pub(super) fn table(names: &[Named<Method>], seed: u64) -> Result<AxiomTable> {
    let is_all = names.is_empty() || names.iter().any(Named::is_all);
    let names = if is_all { Method::NAMES.map(Named::from).to_vec() } else { names.to_vec() };
    let row = |name: Named<Method>| {
        let method = name.get()?;
        Ok(AxiomRow {
            verdicts: check_axioms(|network, sample| from_zero(method, network, sample), seed)?,
            method: name.into(),
        })
    };
    Ok(AxiomTable { format: FORMAT, seed, methods: names.into_iter().map(row).collect::<Result<_>>()? })
}
