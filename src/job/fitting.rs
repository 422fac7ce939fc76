//! Fits data to a model: the shape of its rows and the names of its classes. A wrongly fed model gives confident nonsense.

use super::Note;
use crate::data::{Dataset, Labels, Schema, find_class};
use crate::error::{bail, ensure};
use crate::model::{Classifier, Model};
use crate::random::subset;
use crate::words::{self, counted, names};
use crate::{Matrix, Result};

/// The rows under the `wanted` shape, if that moves no number to another meaning. `who` wants it: "the model takes".
pub(super) fn reshaped(mut data: Dataset, wanted: &[usize], who: &str) -> Result<Dataset> {
    let without_ones = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    let (own, target) = (without_ones(&data.schema.shape), without_ones(wanted));
    let size: usize = wanted.iter().product();
    if data.is_image && data.schema.shape[0] == 1 && wanted.first() == Some(&3) && wanted[1..] == data.schema.shape[1..]
    {
        data.rows = Matrix::from_rows(size, data.rows.rows().map(|grey| grey.repeat(3)));
    } else if data.rows.columns() != size || (own != target && own.len() > 1 && target.len() > 1) {
        let describe = |shape: &[usize]| {
            if let [features] = shape {
                counted(*features, "feature")
            } else {
                format!("rows of {}", words::shape(shape))
            }
        };
        let hint = match (&own[..], &target[..]) {
            ([height, width, channels], _) if target == [*channels, *height, *width] => {
                ". Put the channels first: x.transpose(0, 3, 1, 2)".into()
            }
            (_, [.., height, width]) if data.is_image => format!(
                ". --resize {height}x{width} changes the images' size; their colours must match the model's channels"
            ),
            _ if data.is_named => format!(
                ": {}. Name a label column with --label, and leave others out with --id or --ignore",
                names(&data.schema.features)
            ),
            _ => String::new(),
        };
        bail!(Data, "{who} {}, but this has {}{hint}", describe(wanted), describe(&data.schema.shape));
    }
    // An image that a model takes flat is still shown as an image.
    if data.rows.columns() != data.schema.features.len() || (wanted.len() > 1 && target.len() > 1 && !data.is_named) {
        data.schema = Schema::unnamed(wanted);
    } else if target.len() > 1 {
        data.schema.shape = wanted.to_vec();
    }
    Ok(data)
}

/// A sigmoid or softmax written out by hand is not recognised as one, and its probabilities would pass for logits.
pub(super) fn check_logits(model: &Model, data: &Dataset, note: impl Fn(Note)) -> Result<()> {
    let rows = subset(0, data.rows.len(), (2_000_000_000 / model.network.cost()).clamp(2, 256));
    let logits = model.network.logits(&data.rows.select(&rows))?;
    if !logits.values().iter().all(|value| (0.0..=1.0).contains(value)) {
        return Ok(());
    }
    let advice = "Export its logits, or end it with its framework's own Sigmoid or Softmax";
    if model.network.outputs() == 1 {
        note(Note::warning(format!(
            "The model's output is read as a logit, but lies between 0 and 1 for every row tried. If it is a probability, all results are wrong. {advice}."
        )));
    } else {
        ensure!(
            logits.rows().any(|row| (row.iter().sum::<f32>() - 1.0).abs() > 1e-3),
            Model,
            "the model puts out probabilities whose logits cannot be recovered. {advice}"
        );
    }
    Ok(())
}

/// The model's own labels if it has any, else the data's if they are as many as its classes, else indices.
pub(super) fn classes(model: &Model, labels: Option<&Labels>) -> Vec<String> {
    let count = model.network.classes();
    let from_data = || labels.map(|labels| labels.classes.clone()).filter(|classes| classes.len() == count);
    model.classes.clone().or_else(from_data).unwrap_or_else(|| (0..count).map(|class| class.to_string()).collect())
}

/// Each row's label as an index into `classes`, or `None` with a note if the labels cannot be placed among them.
pub(super) fn place_labels(
    labels: &Labels,
    classes: &[String],
    are_models_own: bool,
    note: impl Fn(Note),
) -> Result<Option<Vec<usize>>> {
    let by_name: Option<Vec<usize>> = labels.classes.iter().map(|label| find_class(classes, label)).collect();
    let by_index = || {
        let numbers: Vec<String> = (0..classes.len()).map(|index| index.to_string()).collect();
        let indices: Vec<usize> =
            labels.classes.iter().map(|label| find_class(&numbers, label)).collect::<Option<_>>()?;
        note(Note::plain(format!("The labels are read as indices of the model's classes {}.", names(classes))));
        Some(indices)
    };
    let is_numbered = classes.iter().any(|class| class.parse::<f64>().is_ok());
    if let Some(places) = by_name.or_else(|| if is_numbered { None } else { by_index() }) {
        if !are_models_own && labels.classes.len() < classes.len() {
            note(Note::plain(format!(
                "The model names none of its {} classes, so the labels are read as indices from 0.",
                classes.len()
            )));
        }
        return Ok(Some(labels.of_row.iter().map(|&label| places[label]).collect()));
    }
    let both = format!(
        "the model has {} ({}), but the data has the labels {}",
        counted(classes.len(), "class"),
        names(classes),
        names(&labels.classes)
    );
    ensure!(
        !are_models_own && labels.classes.len() < classes.len(),
        Data,
        "{both}. Make them agree, or leave the label column out with --ignore in place of --label"
    );
    note(Note::warning(format!("The labels are not used, and the predictions are not checked: {both}.")));
    Ok(None)
}
