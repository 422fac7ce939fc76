//! The `values` task: one feature across the data.

use serde::{Deserialize, Serialize};

use super::Request;
use super::run::Run;
use super::setup::Setup;
use crate::Result;
use crate::error::ensure;
use crate::numeric::argmax;

/// One feature's values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeatureValues {
    /// Its index.
    pub feature: usize,
    /// For each class, its values in the rows with that label or, without labels, that prediction.
    pub of_class: Vec<Vec<f32>>,
}

pub(super) async fn run(run: &Run, request: &Request, feature: usize) -> Result<FeatureValues> {
    let setup = Setup::get(run, request).await?;
    let (rows, logits) = (&setup.data.rows, setup.logits(run, &setup.decision()?).await?);
    ensure!(
        feature < rows.columns(),
        Settings,
        "there is no pixel {feature}; they are numbered from 0 to {}",
        rows.columns() - 1
    );
    let mut of_class = vec![Vec::new(); setup.classes.len()];
    for (row, value) in rows.column(feature).enumerate() {
        of_class[setup.labels.as_ref().map_or_else(|| argmax(logits.row(row)), |labels| labels[row])].push(value);
    }
    Ok(FeatureValues { feature, of_class })
}
