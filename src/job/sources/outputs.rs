//! Settles what a given model's outputs mean, for every front end. What the model leaves open, the user must say.

use super::fitting::logits_of;
use super::{Run, Settled, Several, quantity};
use crate::data::{Dataset, Labels};
use crate::error::{Result, bail, ensure, fault};
use crate::matrix::Matrix;
use crate::message::{Code, Note, message, phrase};
use crate::model::{AnyClassifier, AnyModel, ClassPair, Classifier, Declared, Network, Origin};
use crate::random::subset;
use crate::settings::{MULTI_LABEL, OUTPUT, REGRESSION, RETURNS, Request, Returns};
use crate::words::{self, names, quoted};

/// The outputs for fewer rows say little about what they are.
const FEWEST_ROWS: usize = 20;

/// How outputs become logits, where the model's last layer does not tell.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// They are logits, or the logarithms of several classes' probabilities.
    Logits,
    /// They are those of competing classes.
    Probabilities,
    /// Each is the probability of a yes.
    Sigmoids,
    /// Each is the logarithm of that.
    LogSigmoids,
}

/// Leaves the model in `file` putting out logits: all of them for labels, and otherwise those that are explained.
pub(crate) fn settle(
    run: &Run,
    request: &Request,
    file: &str,
    model: &mut AnyModel,
    data: &mut Dataset,
) -> Result<Settled> {
    let source = &request.model;
    ensure!(
        !source.regression || source.returns.is_none() && !source.multi_label,
        Settings,
        ["give ", REGRESSION, " or ", if source.multi_label { MULTI_LABEL } else { RETURNS }, ", not both"]
    );
    let declared = if let Origin::Imported(output) = &model.origin { output.declared } else { Declared::Probabilities };
    let (has_flags, has_measurements) =
        data.joint.as_ref().map_or((false, false), |joint| (joint.are_flags, !joint.are_flags));
    let as_quantities = (!source.multi_label).then(|| phrase!["If the outputs are measurements, add ", REGRESSION]);
    let not_flags = || {
        fault!(
            Data,
            [format!(
                "{}: the model seems to have several labels, but the rows' labels are not all 0 or 1",
                request.data.name
            )],
            ["Make them 0 or 1, or leave them out"],
            as_quantities
        )
    };
    let are_codes = data.joint.as_ref().is_some_and(|joint| joint.are_codes) && declared != Declared::Quantity;
    if has_measurements && (source.multi_label || declared == Declared::Labels || are_codes) {
        return Err(not_flags());
    }
    let mut several = None;
    if model.network.outputs() > 1
        && (declared == Declared::Quantity || has_measurements && declared == Declared::Nothing)
    {
        let (all, chosen) = Several::new(request, model, data, false)?;
        let labels = data.labels_for(chosen, &all.names, false).map_err(|error| error.within(&request.data.name))?;
        (data.labels, data.joint, model.network, model.classes) = (labels, None, all.network.only(chosen), None);
        if let Origin::Imported(output) = &mut model.origin {
            (output.declared, output.name) = (Declared::Quantity, all.names[chosen].clone());
        }
        several = Some((all, chosen));
    }
    let (is_single, mut are_labels) =
        (model.network.outputs() == 1, source.multi_label || has_flags && several.is_none());
    ensure!(
        !are_labels || !is_single && declared != Declared::Probabilities,
        Output,
        [
            "{file}: the model's classes compete, but ",
            if source.multi_label {
                phrase![MULTI_LABEL, " is given"]
            } else {
                phrase!["some rows have several labels, or none"]
            }
        ]
    );
    let scale = quantity::fit(run, request, model, data, several.is_some())?;
    let Origin::Imported(output) = model.origin.clone() else { return Ok(Settled::default()) };
    let mut reading = "";
    if scale.is_none() && output.declared == Declared::Nothing {
        let rows = subset(0, data.rows.len(), (2_000_000_000 / model.network.cost()).clamp(2, 256));
        let logits = logits_of(model, data, &rows)?;
        let outputs =
            Matrix::from_rows(model.network.outputs(), logits.rows().map(|row| &row[usize::from(is_single)..]));
        // A few logits may well lie between 0 and 1.
        let is_plainly_logit = rows.len() < FEWEST_ROWS && source.returns.is_none() && ends_in_weights(model);
        let found = match is_plainly_logit {
            true => Reading::Logits,
            false => read(&outputs, source.returns, are_labels).map_err(|error| error.within(file))?,
        };
        if found != Reading::Logits {
            let AnyClassifier::Own(network) = &model.network else {
                bail!(Model, "the model puts out probabilities for some rows only; return its logits")
            };
            model.network = AnyClassifier::Own(match found {
                Reading::Probabilities => network.with_logarithm(),
                _ => network.with_log_odds(found == Reading::LogSigmoids)?,
            });
            are_labels |= found != Reading::Probabilities && !is_single;
            reading = if found == Reading::LogSigmoids { ", as a log-probability" } else { ", as probabilities" };
        } else if is_single {
            ensure!(
                source.returns.is_some() || rises_above_zero(model, data, &rows, &outputs)?,
                Output,
                [
                    "{file}: the model's one output never rises above 0, so it may be a log-probability, a rare outcome's logit or a measurement"
                ],
                ["If it is a log-probability, add ", RETURNS.is("log-probabilities")],
                ["If it is a logit, add ", RETURNS.is("logits")],
                ["If it is a measurement, add ", REGRESSION]
            );
            if let Some(doubt) =
                unlike_logits(outputs.values().to_vec(), data.labels.as_ref()).filter(|_| source.returns.is_none())
            {
                bail!(
                    Output,
                    [
                        "{file}: the model's one output would be read as a logit, but {doubt}. So this looks like regression, or like input that is not scaled as in training"
                    ],
                    ["If it is a measurement, add ", REGRESSION],
                    ["If it is a logit and the input is right, add ", RETURNS.is("logits")]
                );
            }
            reading = ", as the logit of the second class";
        }
    }
    if are_labels || declared == Declared::Labels {
        several = Some(Several::new(request, model, data, true)?);
        reading = ", as one yes or no for each label";
    }
    let others = output.others.first().map(|other| {
        phrase![format!("It also puts out {}, which you can choose as with ", names(&output.others)), OUTPUT.is(other)]
    });
    run.note(Note::new(
        Code::Feeding,
        message!([format!("The model's output {} is explained{reading}.", quoted(&output.name))], others),
    ));
    Ok(Settled { scale, several })
}

fn ends_in_weights(model: &AnyModel) -> bool {
    model.network.network().is_some_and(Network::ends_in_weights)
}

/// A logit does so a good way along its gradient, however rare the outcome is. A log-probability never does.
fn rises_above_zero(model: &AnyModel, data: &Dataset, rows: &[usize], outputs: &Matrix) -> Result<bool> {
    let is_above = |output: f32| output > 1e-4;
    let mut order = Vec::from_iter((0..rows.len()).filter(|&at| outputs.row(at)[0].is_finite()));
    if order.is_empty() || ends_in_weights(model) || outputs.column(0).any(is_above) {
        return Ok(true);
    }
    order.sort_by(|&a, &b| outputs.row(b)[0].total_cmp(&outputs.row(a)[0]));
    for at in order.into_iter().take(4) {
        let row = data.rows.fetch(&rows[at..=at])?;
        let (_, gradient) = model.network.logits_and_gradients(&row, &[ClassPair { target: 1, against: 0 }])?;
        let squares: f32 = gradient.values().iter().map(|slope| slope * slope).sum();
        for overshoot in [2.0, 16.0, 256.0].into_iter().filter(|_| squares.is_normal()) {
            let step = overshoot * (1.0 - outputs.row(at)[0]) / squares;
            let moved = row.values().iter().zip(gradient.values()).map(|(value, slope)| value + step * slope);
            if is_above(model.network.logits(&Matrix::new(row.columns(), moved.collect())?)?.row(0)[1]) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// For a model whose last layer does not tell: a sigmoid or a softmax that is written out by hand is not recognised.
pub(crate) fn read(outputs: &Matrix, returns: Option<Returns>, are_labels: bool) -> Result<Reading> {
    let finite = || outputs.rows().filter(|row| row.iter().all(|value| value.is_finite()));
    let (is_single, is_whole) = (outputs.columns() == 1, |row: &[f32]| (row.iter().sum::<f32>() - 1.0).abs() <= 1e-3);
    let are_shares = finite().next().is_some() && finite().flatten().all(|value| (0.0..=1.0).contains(value));
    Ok(match (returns, are_shares) {
        (Some(Returns::LogProbabilities), _) => {
            let is_at_most_one = finite().flatten().all(|&value| value <= 1e-6);
            ensure!(
                is_at_most_one,
                Output,
                [RETURNS.is("log-probabilities"), " is given, but some outputs are above 0"]
            );
            if is_single || are_labels { Reading::LogSigmoids } else { Reading::Logits }
        }
        (Some(Returns::Probabilities), false) => {
            bail!(Output, [RETURNS.is("probabilities"), " is given, but the outputs do not lie between 0 and 1"])
        }
        (None, true) if is_single => bail!(
            Output,
            [
                "the model's one output lies between 0 and 1 for every row tried, so it may be a probability, a logit or a measurement"
            ],
            ["If it is a probability, add ", RETURNS.is("probabilities")],
            ["If it is a logit, add ", RETURNS.is("logits")],
            ["If it is a measurement, add ", REGRESSION]
        ),
        (None, false) if let Some(total) = common_total(outputs) => bail!(
            Output,
            [format!(
                "the model's outputs are never negative and always sum to {}, as shares of a whole would",
                words::number(total)
            )],
            ["Have it return their logits, or probabilities that sum to 1"],
            ["If they are logits, add ", RETURNS.is("logits")]
        ),
        (Some(Returns::Logits), _) | (None, false) => Reading::Logits,
        _ if !is_single && !are_labels && finite().all(is_whole) => Reading::Probabilities,
        _ => Reading::Sigmoids,
    })
}

fn common_total(outputs: &Matrix) -> Option<f32> {
    let total: f32 = outputs.rows().next()?.iter().sum();
    let has_it =
        |row: &[f32]| row.iter().all(|&value| value >= 0.0) && (row.iter().sum::<f32>() / total - 1.0).abs() < 1e-4;
    (outputs.columns() > 1 && outputs.rows().any(|row| row != outputs.row(0)) && outputs.rows().all(has_it))
        .then_some(total)
}

/// Why a model's one output is hardly a logit. A rare outcome's logits may all be negative, so that alone is no sign.
fn unlike_logits(mut values: Vec<f32>, labels: Option<&Labels>) -> Option<String> {
    values.sort_unstable_by(|a, b| a.abs().total_cmp(&b.abs()));
    let typical = values[values.len() / 2];
    let [are_positive, are_negative] = [1.0, -1.0].map(|sign| values.iter().all(|value| sign * value > 0.0));
    let is_one_class = labels.is_some_and(|labels| labels.classes.len() == 1);
    if typical.abs() > if are_positive || are_negative { 20.0 } else { 100.0 } {
        Some(format!("its size is typically {}", words::significant(typical.abs().into(), 2)))
    } else {
        (are_positive && values.len() >= FEWEST_ROWS && !is_one_class)
            .then(|| "it is above 0 for every row tried".into())
    }
}
