//! The `train` task.

use crate::error::{Result, bail};
use crate::job::results::Trained;
use crate::job::sources::Run;
use crate::job::workspace::Kept;
use crate::settings::Request;

pub(super) async fn run(run: &Run, kept: &Kept, request: &Request) -> Result<Trained> {
    let setup = kept.setup(run, request, &|_, _| Ok(())).await?;
    let (Some(training), Some(model)) = (setup.training.clone(), setup.model.own()) else {
        bail!(Settings, "there is nothing to train, since a model is given")
    };
    Ok(Trained { file: model.to_bytes()?, training })
}
