//! Fits data to a model: the shape of its rows and the names of its classes. A wrongly fed model gives confident nonsense.

use crate::Matrix;
use crate::data::{Dataset, Labels, Planes, Schema, find_class};
use crate::error::{Result, bail, ensure};
use crate::matrix::batch_rows;
use crate::message::{Code, Note, Phrase, phrase};
use crate::model::{AnyModel, Classifier};
use crate::settings::{ID, IGNORE, LABEL, RESIZE};
use crate::words::{self, counted, names};

/// The rows under the `wanted` shape, if that moves no number to another meaning. `who` wants it: "the model takes".
pub(crate) fn reshaped(mut data: Dataset, wanted: &[usize], who: &str) -> Result<Dataset> {
    let without_ones = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    let (own, target) = (without_ones(&data.schema.shape), without_ones(wanted));
    let size: usize = wanted.iter().product();
    if let Some((own, schema)) = data.schema.letters().zip(data.schema.with_letters_in(wanted))
        && let Some(to) = schema.letters().filter(|to| {
            (to.length, to.are_last) == (own.length, own.are_last) || data.is_fasta && to.length >= own.length
        })
    {
        let relaid = |row: &[f32]| {
            let mut sequence = vec![0.0; size];
            let pairs = (0..own.length).flat_map(|position| own.features(position).zip(to.features(position)));
            pairs.for_each(|(from, to)| sequence[to] = row[from]);
            sequence
        };
        (data.rows, data.schema) = (Matrix::from_rows(size, data.rows.rows().map(relaid)).into(), schema);
        return Ok(data);
    } else if let Some(rows) = data.is_image.then(|| relaid_images(&data, wanted)).flatten() {
        (data.rows, data.schema) = (rows.into(), Schema::unnamed(wanted));
    } else if data.rows.columns() != size || (own != target && own.len() > 1 && target.len() > 1) {
        let describe = |shape: &[usize]| {
            if let [features] = shape {
                counted(*features, "feature")
            } else {
                format!("rows of {}", words::shape(shape))
            }
        };
        let remedy = how_to_fit(&data, wanted);
        let features = if data.is_named { format!(": {}", names(&data.schema.features)) } else { String::new() };
        bail!(
            Data,
            [format!("{who} {}, but this has {}{features}", describe(wanted), describe(&data.schema.shape))],
            remedy
        );
    }
    // A model may take a sequence flat.
    if data.space.is_some() || data.schema.letters().is_some() {
        return Ok(data);
    }
    // An image that a model takes flat is still shown as an image.
    if wanted.len() > 1 && target.len() > 1 && !data.is_named {
        data.schema = Schema::unnamed(wanted);
    } else if target.len() > 1 {
        data.schema.shape = wanted.to_vec();
    }
    Ok(data)
}

/// Image files have no layout of their own, so they get the wanted one: grey is repeated in three channels, and the
/// channels may come last.
fn relaid_images(data: &Dataset, wanted: &[usize]) -> Option<Matrix> {
    let (&[channels, height, width], to) = (&data.schema.shape[..], Planes::new(wanted)) else { return None };
    let is_alike = wanted.len() == 3 && (to.height, to.width) == (height, width) && to.channels == 3;
    (is_alike && wanted != data.schema.shape).then(|| {
        let relaid = |row: &[f32]| {
            let mut image = vec![0.0; 3 * height * width];
            for (channel, plane) in row.chunks(row.len() / channels).cycle().take(3).enumerate() {
                to.pixels().for_each(|pixel| image[to.feature(channel, pixel)] = plane[pixel]);
            }
            image
        };
        Matrix::from_rows(3 * height * width, data.rows.rows().map(relaid))
    })
}

/// What would give the data the `wanted` shape.
fn how_to_fit(data: &Dataset, wanted: &[usize]) -> Option<Phrase> {
    let (own, size) = (&data.schema.shape, wanted.iter().product::<usize>());
    if data.is_image {
        return how_to_fit_images(own, wanted);
    }
    if data.is_fasta {
        return Some("Cut the sequences as for the model's training".into());
    }
    if data.space.is_some() {
        return Some("Voxels reach the model in the order that nibabel gives them. Crop, resample or transpose the scans as for its training, or make that the model's first step".into());
    }
    if data.is_named {
        return Some(match data.rows.columns() > size {
            true => phrase!["Name a label column with ", LABEL, ", and leave others out with ", ID, " or ", IGNORE],
            false => {
                "Give it every column that the model was trained on, with categories encoded as they were then".into()
            }
        });
    }
    let orders: [&[usize]; 3] = [&[3, 1, 2], &[2, 3, 1], &[2, 1]];
    let fits = |order: &&[usize]| order.len() == own.len() && order.iter().map(|axis| &own[axis - 1]).eq(wanted);
    let order: Vec<String> = orders.into_iter().find(fits)?.iter().map(usize::to_string).collect();
    Some(phrase![format!("Put the axes in that order: x.transpose(0, {})", order.join(", "))])
}

fn how_to_fit_images(own: &[usize], wanted: &[usize]) -> Option<Phrase> {
    let to = match *wanted {
        // A flat input is most likely a square image.
        [size] => {
            let square = |channels: usize| [channels, (size / channels).isqrt(), (size / channels).isqrt()];
            let shape = [own[0], 1].into_iter().map(square).find(|shape| shape.iter().product::<usize>() == size)?;
            Planes::new(&shape)
        }
        _ => Planes::new(wanted),
    };
    let resize = RESIZE.is(format!("{}x{}", to.height, to.width));
    Some(match (to.channels, own[0], own[1..] == [to.height, to.width]) {
        (1, 3, true) => "Convert the images to grey".into(),
        (1, 3, false) => phrase!["Convert the images to grey, and add ", resize],
        (1 | 3, _, false) => phrase![resize, " changes the images' size"],
        _ => "Image files are read as grey or as red, green and blue, so give these rows as a NumPy array".into(),
    })
}

/// The logits of some rows, of which few are in memory at a time.
pub(super) fn logits_of(model: &AnyModel, data: &Dataset, rows: &[usize]) -> Result<Matrix> {
    let mut logits = Matrix::empty(model.network.classes());
    for some in rows.chunks(batch_rows(data.rows.columns())) {
        logits.append(&model.network.logits(&data.rows.fetch(some)?)?);
    }
    Ok(logits)
}

/// The model's own labels if it has any, else the data's if they are as many as its classes, else indices.
pub(crate) fn classes(model: &AnyModel, labels: Option<&Labels>) -> Vec<String> {
    let count = model.network.classes();
    let from_data = || labels.map(|labels| labels.classes.clone()).filter(|classes| classes.len() == count);
    model.classes.clone().or_else(from_data).unwrap_or_else(|| (0..count).map(|class| class.to_string()).collect())
}

/// Each row's label as an index into `classes`, or `None` with a note if the labels cannot be placed among them.
pub(crate) fn place_labels(
    rows: &Dataset,
    classes: &[String],
    are_named: bool,
    note: impl Fn(Note),
) -> Result<Option<Vec<usize>>> {
    let Some(labels) = &rows.labels else { return Ok(None) };
    let by_name: Option<Vec<usize>> = labels.classes.iter().map(|label| find_class(classes, label)).collect();
    let by_index = || {
        let numbers: Vec<String> = (0..classes.len()).map(|index| index.to_string()).collect();
        let indices: Vec<usize> =
            labels.classes.iter().map(|label| find_class(&numbers, label)).collect::<Option<_>>()?;
        note(Note::new(
            Code::Labels,
            format!("The labels are read as indices of the model's classes {}.", names(classes)),
        ));
        Some(indices)
    };
    let is_numbered = classes.iter().any(|class| class.parse::<f64>().is_ok());
    if let Some(places) = by_name.or_else(|| if is_numbered { None } else { by_index() }) {
        if !are_named && labels.classes.len() < classes.len() {
            note(Note::new(
                Code::Labels,
                format!(
                    "The model names none of its {} classes, so the labels are read as indices from 0.",
                    classes.len()
                ),
            ));
        }
        return Ok(Some(labels.of_row.iter().map(|&label| places[label]).collect()));
    }
    let both = format!(
        "the model has {} ({}), but the data has the labels {}",
        counted(classes.len(), "class"),
        names(classes),
        names(&labels.classes)
    );
    let advice = match (rows.is_image, rows.is_named) {
        _ if rows.space.is_some() => "Give the scans the labels, or the folders, that the model's classes have".into(),
        (true, _) => {
            "Give each of the model's classes one folder of its name, or put all images in a single folder".into()
        }
        (_, true) => phrase!["Make them agree, or leave the label column out with ", IGNORE, " in place of ", LABEL],
        _ => "Make them agree, or save the rows without them".into(),
    };
    ensure!(!are_named && labels.classes.len() < classes.len(), Data, ["{both}"], [advice]);
    note(Note::new(
        Code::LabelsUnused,
        format!("The labels are not used, and the predictions are not checked: {both}."),
    ));
    Ok(None)
}
