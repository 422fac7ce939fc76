//! Reads the model that a request names.

use sha2::{Digest, Sha256};

use super::in_memory::{ExternalModel, InMemoryInput};
use super::run::{Run, Sources};
use crate::data::{Dataset, Intake, Schema};
use crate::error::{Result, ensure};
use crate::message::{Code, Note};
use crate::model::{AnyClassifier, AnyModel, Classifier, Declared, Model, OnnxContext, Origin};
use crate::settings::{CLASSES, ModelSource, REGRESSION};
use crate::words::{self, counted};

/// The model in `name`, and the hash of its files. The `data` settles the sizes that the model leaves open.
pub(crate) fn read(run: &Run, name: &str, source: &ModelSource, data: Option<&Dataset>) -> Result<(AnyModel, String)> {
    let (sources, rows) = (&run.sources, data.map(|data| &data.schema));
    let (held, as_any) = (sources.files.in_memory(name), |(model, hash): (Model, _)| (model.into(), hash));
    let (Some(InMemoryInput::Model { lend, intake }), Some(data)) = (held.as_deref(), data) else {
        return read_noting(sources, name, source, rows, &mut Vec::new()).map(as_any);
    };
    let (loan, how_it_runs) = lend(data)?;
    run.note(Note::new(Code::Feeding, how_it_runs));
    match loan {
        ExternalModel::Onnx(bytes) => {
            let (mut model, hash) = from_bytes(sources, name, &bytes, source, rows, &mut Vec::new())?;
            // The lender has applied what the user said of the outputs.
            if let (Origin::Imported(output), Some(_)) = (&mut model.origin, source.returns) {
                output.declared = Declared::Logits;
            }
            Ok((model.into(), hash))
        }
        ExternalModel::Classifier { classifier, outputs, is_probability, are_labels, classes, sha256 } => {
            ensure!(
                !source.regression || !is_probability,
                Output,
                ["with ", REGRESSION, ", the model must put out measurements"]
            );
            let classifier = AnyClassifier::Lent { classifier, outputs };
            let shape = if intake.is_some() { &[data.rows.columns()][..] } else { &data.schema.shape };
            let mut model =
                AnyModel::lent(classifier, shape, Declared::of(is_probability, are_labels, source.regression));
            (model.schema, model.classes) = (intake.as_ref().filter(|own| own.is_named).map(Intake::schema), classes);
            Ok((with_class_names(sources, model, source)?, sha256))
        }
    }
}

/// The model in a file, with the name of each side file that it asks for added to `side_files`.
pub(crate) fn read_noting(
    sources: &Sources,
    name: &str,
    source: &ModelSource,
    rows: Option<&Schema>,
    side_files: &mut Vec<String>,
) -> Result<(Model, String)> {
    let bytes = sources.files.read(name, &sources.limits).map_err(|error| error.within(name))?;
    from_bytes(sources, name, &bytes, source, rows, side_files)
}

fn from_bytes(
    sources: &Sources,
    name: &str,
    bytes: &[u8],
    source: &ModelSource,
    rows: Option<&Schema>,
    side_files: &mut Vec<String>,
) -> Result<(Model, String)> {
    let Sources { files, limits, device, .. } = sources;
    let mut hasher = Sha256::new_with_prefix(bytes);
    let mut side_file = |side: &str| {
        side_files.push(side.to_owned());
        files.read_beside(name, side, limits).inspect(|bytes| hasher.update(bytes))
    };
    let context = OnnxContext {
        device,
        limits,
        row_shape: rows.map(|rows| &rows.shape[..]),
        inputs: rows.filter(|rows| rows.shape.len() == 1).map_or(&[], |rows| &rows.inputs),
        output: source.output.as_deref(),
        is_regression: source.regression,
        side_file: &mut side_file,
    };
    let mut model = Model::read(bytes, context).map_err(|error| error.within(name))?;
    if !source.mean.is_empty() || !source.std.is_empty() {
        model = model.behind_scaling(&source.mean, &source.std)?;
    }
    Ok((with_class_names(sources, model, source)?, words::hex(&hasher.finalize())))
}

fn with_class_names<N: Classifier>(sources: &Sources, mut model: Model<N>, source: &ModelSource) -> Result<Model<N>> {
    if let Some(list) = &source.classes {
        model.classes =
            Some(class_names(sources, list, model.network.classes()).map_err(|error| error.blaming(CLASSES))?);
    }
    Ok(model)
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
