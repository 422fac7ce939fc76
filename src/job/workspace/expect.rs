//! Checks our predictions against those that the model's own framework saved.

use super::setup::Setup;
use crate::Matrix;
use crate::boundary::Decision;
use crate::data::{Dataset, Grid, find_class};
use crate::error::{Error, Result, ensure, fault};
use crate::head::OutputScale;
use crate::job::sources::Run;
use crate::message::{Code, Note, phrase};
use crate::numeric::{argmax, sigmoid, softmax};
use crate::settings::{EXIF_ORIENTATION, MEAN, PIXEL_MAX, RESIZE, STD};
use crate::words::{counted, names, number, quoted, significant};

/// Far above float32's rounding, and far below any mistake in feeding a model.
const TOLERANCE: f64 = 1e-3;
/// A larger difference in probability is seldom the work of another way of resizing alone.
const MOST_FROM_RESIZING: f64 = 0.1;
const FEEDING: &str = "The model is probably fed otherwise than in training";

enum Predictions {
    Classes(Vec<usize>),
    Probabilities(Vec<Vec<f64>>),
}

/// The file has one row for each of the `samples` or, failing that, of the data.
pub(crate) async fn check(
    run: &Run,
    name: Option<&str>,
    setup: &Setup,
    decision: &Decision<'_>,
    samples: Option<&Dataset>,
) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let sets: Vec<&Dataset> = samples.into_iter().chain([&*setup.data]).collect();
    let (rows, mut cells) =
        (run.sources.readers()?.predictions)(run, name, &sets).map_err(|error| error.within(name))?;
    if let Some((all, own)) = &setup.among {
        let of_all = cells.iter_mut().filter(|row| row.len() == all.several.names.len());
        of_all.for_each(|row| *row = vec![row.swap_remove(*own)]);
    }
    let logits = match std::ptr::eq(rows, &*setup.data) {
        true => setup.logits(run, decision).await?.clone(),
        false => decision.logits_paced(&rows.rows, &run.pace).await?,
    };
    let agreement = match setup.head.scale() {
        Some(scale) => compare_outputs(&cells, rows, &logits, scale),
        None => interpret(&cells, &setup.classes)
            .and_then(|expected| compare(&expected, rows, &logits, decision, &setup.classes)),
    };
    let agreement = agreement.map_err(|error| error.within(name))?;
    run.note(Note::new(
        Code::PredictionsAgree,
        format!("The predictions agree with {name} on {}{agreement}.", counted(rows.rows.len(), "row")),
    ));
    Ok(())
}

/// A regression's predictions, to a thousandth of their spread or to float32's precision.
fn compare_outputs(cells: &[Vec<String>], rows: &Dataset, logits: &Matrix, scale: OutputScale) -> Result<String> {
    let mut worst = 0.0_f64;
    for (row, (cells, logit)) in cells.iter().zip(logits.column(1)).enumerate() {
        let (ours, theirs) =
            (scale.output(logit.into()), if let [cell] = &cells[..] { Grid::plain_number(cell) } else { None });
        let gap = theirs.map_or(f64::NAN, |theirs| (ours - theirs).abs());
        if gap.is_nan() || gap > TOLERANCE * scale.unit + 1e-5 * ours.abs() {
            let finding = format!(
                "for row {}, we predict {} and the file has {}",
                rows.row_numbers[row],
                ours as f32,
                names(cells)
            );
            return Err(disagreement(finding, rows, &[(row, gap / scale.unit)]));
        }
        worst = worst.max(gap);
    }
    Ok(format!("; they differ by at most {}", significant(worst, 1)))
}

/// Classes, the second class's probability or logit, or a probability or logit for each class.
fn interpret(cells: &[Vec<String>], classes: &[String]) -> Result<Predictions> {
    let class_of = |row: &Vec<String>| match &row[..] {
        [cell] => find_class(classes, cell).or_else(|| {
            Grid::plain_number(cell)
                .filter(|index| index.fract() == 0.0 && (0.0..classes.len() as f64).contains(index))
                .map(|index| index as usize)
        }),
        _ => None,
    };
    if let Some(expected) = cells.iter().map(class_of).collect() {
        return Ok(Predictions::Classes(expected));
    }
    let width = if cells[0].len() == 1 && classes.len() == 2 { 1 } else { classes.len() };
    let mut values = Vec::new();
    for (row, cells) in cells.iter().enumerate() {
        ensure!(
            cells.len() == width,
            Data,
            "row {row} has {}; it needs a class, or a probability or logit for each of the {} classes",
            counted(cells.len(), "value"),
            classes.len()
        );
        for cell in cells {
            let value = Grid::plain_number(cell).filter(|value| value.is_finite());
            values.push(
                value.ok_or_else(|| fault!(Data, "row {row}: {} is neither a number nor a class", quoted(cell)))?,
            );
        }
    }
    let are_probabilities = values.iter().all(|value| (0.0..=1.0).contains(value))
        && (width == 1 || values.chunks(width).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 0.01));
    let probabilities = |row: &[f64]| match (row, are_probabilities) {
        (&[second], true) => vec![1.0 - second, second],
        (&[logit], false) => vec![sigmoid(-logit), sigmoid(logit)],
        (_, true) => row.to_vec(),
        (_, false) => softmax(&row.iter().map(|&logit| logit as f32).collect::<Vec<_>>()),
    };
    Ok(Predictions::Probabilities(values.chunks(width).map(probabilities).collect()))
}

/// What is found, with its likely causes. `gaps` are the rows that differ, each with its difference in probability.
fn disagreement(finding: String, rows: &Dataset, gaps: &[(usize, f64)]) -> Error {
    let is_small = rows.is_resized && gaps.iter().all(|&(_, gap)| gap < MOST_FROM_RESIZING);
    let (cause, check) = match rows.is_image {
        _ if is_small => ("The differences are small, so the likely cause is the resizing", None),
        _ if rows.space.is_some() => {
            (FEEDING, Some(phrase!["Check ", MEAN, ", ", STD, ", the order of the axes and the order of the files"]))
        }
        true => (
            FEEDING,
            Some(phrase![
                "Check ",
                PIXEL_MAX,
                ", ",
                MEAN,
                ", ",
                STD,
                ", ",
                EXIF_ORIENTATION.is("off"),
                " and the order of the files"
            ]),
        ),
        false => (FEEDING, Some(phrase!["Check the scaling, the order of the columns and the order of the rows"])),
    };
    let resizing = rows.is_resized.then(|| phrase![RESIZE, " stretches without cropping, as Pillow 13's bilinear resize does. Resizing a tensor, OpenCV and, at some sizes, an older Pillow give other pixels. Save the images as PNG after your own resizing, and leave out ", RESIZE]);
    fault!(Data, ["{finding}. {cause}"], check, resizing)
}

/// How closely they agree, in words, or an error that shows where they do not.
fn compare(
    expected: &Predictions,
    rows: &Dataset,
    logits: &Matrix,
    decision: &Decision,
    classes: &[String],
) -> Result<String> {
    let ours = |row: usize| decision.probabilities(logits.row(row));
    let disagree = |gaps: &[(usize, f64)], row: usize, detail: String| {
        let (some, all, row) = (gaps.len(), counted(logits.len(), "row"), rows.row_numbers[row]);
        Err(disagreement(
            format!("our predictions differ from these on {some} of {all}; for row {row}, {detail}"),
            rows,
            gaps,
        ))
    };
    match expected {
        Predictions::Classes(expected) => {
            let differing: Vec<(usize, f64)> = (0..expected.len())
                .filter(|&row| expected[row] != argmax(logits.row(row)))
                .map(|row| (row, ours(row)[argmax(&ours(row))] - ours(row)[expected[row]]))
                .filter(|&(_, gap)| gap > TOLERANCE)
                .collect();
            differing.first().map_or(Ok(String::new()), |&(row, _)| {
                disagree(
                    &differing,
                    row,
                    format!(
                        "we predict {} and the file has {}",
                        quoted(&classes[argmax(logits.row(row))]),
                        quoted(&classes[expected[row]])
                    ),
                )
            })
        }
        Predictions::Probabilities(expected) => {
            let gaps = |row: usize| {
                ours(row).iter().zip(&expected[row]).map(|(ours, theirs)| (ours - theirs).abs()).collect::<Vec<_>>()
            };
            let worst: Vec<f64> =
                (0..expected.len()).map(|row| gaps(row).into_iter().max_by(f64::total_cmp).unwrap_or(0.0)).collect();
            let row = argmax(&worst);
            let differing: Vec<(usize, f64)> =
                worst.iter().copied().enumerate().filter(|&(_, gap)| gap.is_nan() || gap > TOLERANCE).collect();
            if differing.is_empty() {
                return Ok(format!("; probabilities differ by at most {}", significant(worst[row], 1)));
            }
            let class = argmax(&gaps(row));
            disagree(
                &differing,
                row,
                format!(
                    "we give {} the probability {} and the file gives {}",
                    quoted(&classes[class]),
                    number(ours(row)[class]),
                    number(expected[row][class])
                ),
            )
        }
    }
}
