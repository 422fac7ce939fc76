//! Makes a classifier of a regression: its two classes are the sides of a threshold.

use super::fitting::logits_of;
use super::run::Run;
use crate::data::{Dataset, Grid, Labels};
use crate::error::{Result, bail, ensure};
use crate::head::OutputScale;
use crate::message::{Code, Note};
use crate::model::{AnyModel, Declared, Origin};
use crate::numeric::mean_and_deviation;
use crate::random::subset;
use crate::settings::{CLASSES, IGNORE, LABEL, REGRESSION, Request, THRESHOLD};
use crate::train::{like_regression, numbers_in, regression_in};
use crate::words::{self, counted, number, quoted};

/// The most rows that the output's spread and its error are measured on.
const MOST_ROWS: usize = 10_000;

/// Fewer different labels may be classes that the model does not fit.
const FEWEST_MEASUREMENTS: usize = 11;

/// If the model is a regression, it gets the logit that the returned scale describes, and its classes.
pub(super) fn fit(
    run: &Run,
    request: &Request,
    model: &mut AnyModel,
    data: &Dataset,
    is_one_of_several: bool,
) -> Result<Option<OutputScale>> {
    let Some(sign) = sign_of_one(request, model, data)? else { return Ok(None) };
    ensure!(request.model.classes.is_none() || is_one_of_several, Settings, ["a regression has no ", CLASSES]);
    ensure!(
        request.threshold_class.is_none() && request.threshold.is_none_or(|value| (value as f32).is_finite()),
        Settings,
        ["a regression's ", THRESHOLD, " is one number in the units of its output, such as 60"]
    );
    let rows = subset(0, data.rows.len(), (2_000_000_000 / model.network.cost()).clamp(8, MOST_ROWS));
    let outputs: Vec<f64> = logits_of(model, data, &rows)?.column(1).map(f64::from).collect();
    let finite: Vec<f64> = outputs.iter().copied().filter(|output| output.is_finite()).collect();
    let Some((mean, _)) = mean_and_deviation(&finite) else {
        bail!(Model, "the model puts out NaN or infinity for every row tried")
    };
    let written = request.threshold.map_or_else(|| number(mean), |threshold| threshold.to_string());
    let centre: f32 = written.parse().unwrap_or(mean as f32);
    let squares = finite.iter().map(|output| (output - f64::from(centre)).powi(2));
    let spread = Some((squares.sum::<f64>() / finite.len() as f64).sqrt()).filter(|&spread| spread > 1e-30);
    // A power of two changes no digit, and this one gives the rows logits of a classifier's usual size.
    let unit = spread.map_or(1.0, |spread| libm::exp2(libm::log2(spread / 2.0).round()));

    model.network = model.network.shifted(centre, unit.recip() as f32)?;
    model.classes = Some(["below", "above"].map(|side| format!("{side} {written}")).into());
    let sides = request
        .threshold
        .is_none()
        .then(|| format!(" With no threshold, rows are called below or above its mean, {written}."));
    run.note(Note::new(
        Code::Feeding,
        format!("The model is read as a regression{sign}. Attributions are in its output's units, and positive ones raise it.{}", sides.unwrap_or_default()),
    ));
    if let Some(labels) = &data.labels {
        let measured = measurements(labels).map_err(|error| error.within(&request.data.name))?;
        let measured: Vec<f64> = rows.iter().map(|&row| measured[labels.of_row[row]]).collect();
        report_error(run, &outputs, &measured, &request.data.name, data.rows.len());
    }
    Ok(Some(OutputScale { centre: centre.into(), unit }))
}

/// What shows that the model is a regression, in words that follow a statement of that.
fn sign_of_one(request: &Request, model: &AnyModel, data: &Dataset) -> Result<Option<String>> {
    let Origin::Imported(output) = &model.origin else {
        ensure!(!request.model.regression, Settings, ["footpoint trains only classifiers"], ["Leave out ", REGRESSION]);
        return Ok(None);
    };
    let (outputs, labels) = (model.network.outputs(), data.labels.as_ref());
    match output.declared {
        Declared::Quantity => return Ok(Some(String::new())),
        Declared::Nothing
            if model.classes.is_none() && request.model.returns.is_none() && !request.model.multi_label => {}
        Declared::Nothing | Declared::Logits | Declared::Probabilities | Declared::Labels => return Ok(None),
    }
    if outputs > 1 {
        let Some(finding) = labels.and_then(|labels| regression_in(labels, FEWEST_MEASUREMENTS.max(outputs + 1)))
        else {
            return Ok(None);
        };
        bail!(
            Data,
            [format!("{}: the {finding}, but the model has {outputs} outputs", request.data.name)],
            ["If they are quantities, give ", LABEL, " one column for each"]
        );
    }
    let is_no_probability = request.threshold.is_some_and(|threshold| threshold <= 0.0 || threshold >= 1.0);
    let Some(labels) = labels else {
        return Ok((is_no_probability && request.threshold_class.is_none())
            .then(|| ", since its threshold is no probability".into()));
    };
    let Some(numbers) = numbers_in(labels).filter(|numbers| numbers.len() > 2) else { return Ok(None) };
    ensure!(
        is_no_probability || numbers.len() >= FEWEST_MEASUREMENTS,
        Data,
        [format!("{}: the {}", request.data.name, like_regression(&numbers))],
        ["If it is, add ", REGRESSION],
        ["If the labels are classes, the model has only two"]
    );
    Ok(Some(", since its labels are measurements".into()))
}

/// The number that each different label is.
fn measurements(labels: &Labels) -> Result<Vec<f64>> {
    let value = |label: &String| match Grid::plain_number(label).filter(|value| value.is_finite()) {
        Some(value) => Ok(value),
        None => bail!(
            Data,
            [format!("a regression's labels are numbers, and {} is none", quoted(label))],
            ["Leave that column out with ", IGNORE, " in place of ", LABEL]
        ),
    };
    labels.classes.iter().map(value).collect()
}

/// The side of the threshold that each row's label is on.
pub(crate) fn sides(labels: &Labels, scale: OutputScale) -> Result<Vec<usize>> {
    let measured = measurements(labels)?;
    Ok(labels.of_row.iter().map(|&label| usize::from(f64::from(measured[label] as f32) > scale.centre)).collect())
}

fn report_error(run: &Run, outputs: &[f64], measured: &[f64], source: &str, all: usize) {
    let errors = || outputs.iter().zip(measured).map(|(output, measured)| (output - measured).abs());
    let (count, mean) = (outputs.len() as f64, measured.iter().sum::<f64>() / measured.len() as f64);
    let variation: f64 = measured.iter().map(|measured| (measured - mean).powi(2)).sum();
    let explained = (variation > 0.0).then(|| 1.0 - errors().map(|error| error * error).sum::<f64>() / variation);
    let some = if outputs.len() < all { format!("{} of ", words::count(outputs.len())) } else { String::new() };
    run.note(Note::new(
        Code::Accuracy,
        format!(
            "Mean absolute error {}{}, on {some}the {} of {source}.",
            number(errors().sum::<f64>() / count),
            explained.map(|explained| format!(", R² {explained:.3}")).unwrap_or_default(),
            counted(all, "row")
        ),
    ));
    if outputs.len() >= 20 && explained.is_some_and(|explained| explained <= 0.0) {
        run.note(Note::new(
            Code::LowAccuracy,
            "The model predicts the labels no better than their mean does, so its explanations may mean nothing. Check the data's scaling, the order of its columns, and the labels' units.",
        ));
    }
}
