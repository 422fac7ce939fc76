//! What a user should know about the baseline that they chose.

use crate::attribution::ExplainSettings;
use crate::data::{Dataset, Moments};
use crate::message::{Code, Message, Note, message};
use crate::numeric::extent;
use crate::settings::{BASELINE, Baseline, ExplainTask, MEAN, Request, STD, Toward};
use crate::words::number;

pub(crate) fn about(
    request: &Request,
    data: &Dataset,
    task: &ExplainTask,
    settings: &ExplainSettings,
) -> impl Iterator<Item = Note> + use<> {
    let text = match settings.baseline {
        _ if !settings.method.takes_baseline() || task.baseline_point.is_some() || !data.schema.kind().has_places => {
            None
        }
        Baseline::Mean | Baseline::Expected(_)
            if data.rows.len() == 1 && data.schema.kind().blur.is_some() && task.samples.is_none() =>
        {
            Some(message!(
                ["The data is this one image, so the baseline is the image itself."],
                [BASELINE.is("contrast"), " sets it against its own blur"]
            ))
        }
        Baseline::Optimal => data.schema.kind().about_search.map(|advice| advice()),
        Baseline::Zero | Baseline::Contrast(Toward::Zero) if !data.schema.kind().has_columns => {
            Some(which_zero(request, data))
        }
        _ => None,
    };
    text.map(|text: Message| Note::new(Code::BaselineAdvice, text)).into_iter()
}

/// Zero is black before an image is normalised, and its mean colour afterwards.
fn which_zero(request: &Request, data: &Dataset) -> Message {
    let Moments { low, high, .. } = data.rows.moments();
    let (low, high) = extent(low.into_iter().chain(high).map(f64::from));
    let range = format!("Zero is in the data's own units, whose values run from {} to {}.", number(low), number(high));
    match (low < 0.0, request.model.mean.iter().any(|&mean| mean != 0.0)) {
        (false, true) => message!([
            "{range} So it is black, since ",
            MEAN,
            " and ",
            STD,
            " apply afterwards. It is not the mean colour, which a zero after normalising would be."
        ]),
        (false, false) => message!("{range} So in an image it is black, and not the mean colour."),
        (true, _) => message!("{range} So in a normalised image it is the mean colour, and not black."),
    }
}
