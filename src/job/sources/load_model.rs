//! Reads the model that a request names.

use sha2::{Digest, Sha256};

use super::run::Sources;
use crate::message::Result;
use crate::model::{Model, OnnxContext};
use crate::settings::ModelSource;
use crate::words;

/// The model in `name`, and the hash of its files.
pub(crate) fn read(
    sources: &Sources,
    name: &str,
    source: &ModelSource,
    row_shape: Option<&[usize]>,
) -> Result<(Model, String)> {
    let Sources { files, limits, device, .. } = sources;
    let bytes = files.read(name, limits).map_err(|error| error.within(name))?;
    let mut hasher = Sha256::new_with_prefix(&bytes);
    let mut side_file = |side: &str| files.read_beside(name, side, limits).inspect(|bytes| hasher.update(bytes));
    let context =
        OnnxContext { device, limits, row_shape, output: source.output.as_deref(), side_file: &mut side_file };
    let mut model = Model::read(&bytes, context).map_err(|error| error.within(name))?;
    if !source.mean.is_empty() || !source.std.is_empty() {
        model = model.behind_scaling(&source.mean, &source.std)?;
    }
    Ok((model, words::hex(&hasher.finalize())))
}
