//! The `values` task: one feature across the data.

use crate::error::{Result, ensure};
use crate::job::sources::Run;
use crate::job::workspace::Cache;
use crate::numeric::argmax;
use crate::results::FeatureValues;
use crate::settings::Request;

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, feature: usize) -> Result<FeatureValues> {
    let setup = cache.setup(run, request, &|_, _| Ok(())).await?;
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
