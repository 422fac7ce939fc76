//! What a user should know about the baseline that they chose.

use crate::attribution::{Baseline, ExplainSettings, Toward};
use crate::data::{Dataset, Moments};
use crate::message::{Code, Note};
use crate::numeric::extent;
use crate::settings::{CONTRAST_BASELINE, ExplainTask, Request};
use crate::settings::{MEAN, STD};
use crate::words::number;

pub(crate) fn about(
    request: &Request,
    data: &Dataset,
    task: &ExplainTask,
    settings: &ExplainSettings,
) -> impl Iterator<Item = Note> + use<> {
    let text = match settings.baseline {
        _ if !settings.method.takes_baseline() || task.baseline_point.is_some() => None,
        Baseline::Mean | Baseline::Expected(_)
            if data.rows.len() == 1 && !data.schema.is_table() && task.samples.is_none() =>
        {
            Some(format!(
                "The data is this one image, so the baseline is the image itself. {CONTRAST_BASELINE} sets it against its own blur."
            ))
        }
        Baseline::Optimal if data.schema.is_scan() => Some(format!(
            "The search for the nearest point keeps all scans in memory, takes many times as long as {CONTRAST_BASELINE}, and gives less steady maps."
        )),
        Baseline::Optimal if !data.schema.is_table() => Some(format!(
            "On images and signals the search for the nearest point amplifies rounding, so another build or device can give attributions that differ by 10% or more. For steady ones, use {CONTRAST_BASELINE}."
        )),
        Baseline::Zero | Baseline::Contrast(Toward::Zero) if !data.schema.is_table() => Some(which_zero(request, data)),
        _ => None,
    };
    text.map(|text: String| Note::new(Code::BaselineAdvice, text)).into_iter()
}

/// Zero is black before an image is normalised, and its mean colour afterwards.
fn which_zero(request: &Request, data: &Dataset) -> String {
    let Moments { low, high, .. } = data.rows.moments();
    let (low, high) = extent(low.into_iter().chain(high).map(f64::from));
    let range = format!("Zero is in the data's own units, whose values run from {} to {}.", number(low), number(high));
    match (low < 0.0, request.model.mean.iter().any(|&mean| mean != 0.0)) {
        (false, true) => format!(
            "{range} So it is black, since {MEAN} and {STD} apply afterwards. It is not the mean colour, which a zero after normalising would be."
        ),
        (false, false) => format!("{range} So in an image it is black, and not the mean colour."),
        (true, _) => format!("{range} So in a normalised image it is the mean colour, and not black."),
    }
}
