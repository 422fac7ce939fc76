//! Reads the model that a request names.

use sha2::{Digest, Sha256};

use super::run::Sources;
use crate::message::{Result, ensure};
use crate::model::{Classifier, Model, OnnxContext};
use crate::settings::{CLASSES, ModelSource};
use crate::words::{self, counted};

/// The model in `name`, and the hash of its files.
pub(crate) fn read(
    sources: &Sources,
    name: &str,
    source: &ModelSource,
    row_shape: Option<&[usize]>,
) -> Result<(Model, String)> {
    read_noting(sources, name, source, row_shape, &mut Vec::new())
}

/// The same, with the name of each side file that it asks for added to `side_files`.
pub(crate) fn read_noting(
    sources: &Sources,
    name: &str,
    source: &ModelSource,
    row_shape: Option<&[usize]>,
    side_files: &mut Vec<String>,
) -> Result<(Model, String)> {
    let Sources { files, limits, device, .. } = sources;
    let bytes = files.read(name, limits).map_err(|error| error.within(name))?;
    let mut hasher = Sha256::new_with_prefix(&bytes);
    let mut side_file = |side: &str| {
        side_files.push(side.to_owned());
        files.read_beside(name, side, limits).inspect(|bytes| hasher.update(bytes))
    };
    let context =
        OnnxContext { device, limits, row_shape, output: source.output.as_deref(), side_file: &mut side_file };
    let mut model = Model::read(&bytes, context).map_err(|error| error.within(name))?;
    if !source.mean.is_empty() || !source.std.is_empty() {
        model = model.behind_scaling(&source.mean, &source.std)?;
    }
    if let Some(list) = &source.classes {
        model.classes =
            Some(class_names(sources, list, model.network.classes()).map_err(|error| error.within(CLASSES))?);
    }
    Ok((model, words::hex(&hasher.finalize())))
}

fn class_names(sources: &Sources, list: &str, classes: usize) -> Result<Vec<String>> {
    let bytes = match list.eq_ignore_ascii_case("imagenet") {
        true => include_bytes!("imagenet.txt").to_vec(),
        false => sources.files.read(list, &sources.limits).map_err(|error| error.within(list))?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let names: Vec<String> = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
    ensure!(
        names.len() == classes,
        Data,
        "{list} has {}, and the model has {classes} classes",
        counted(names.len(), "name")
    );
    Ok(names)
}
