//! The `train` task.

use crate::error::{Result, bail};
use crate::job::sources::Run;
use crate::job::workspace::Cache;
use crate::results::Trained;
use crate::settings::Request;

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request) -> Result<Trained> {
    let setup = cache.setup(run, request, &|_, _| Ok(())).await?;
    let (Some(training), Some(model)) = (setup.training.clone(), setup.model.own()) else {
        bail!(Settings, "there is nothing to train, since a model is given")
    };
    Ok(Trained { file: model.to_bytes()?, training })
}
