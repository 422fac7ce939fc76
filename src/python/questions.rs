//! What Python asks the core, so that the two cannot disagree.

use super::keywords::{Keywords, request, terms};
use crate::data::{Intake, Kind};
use crate::error::Result;
use crate::job::outputs;
use crate::matrix::Matrix;
use crate::model::Model;

/// How these outputs of a model become logits, in a call with these keywords.
pub fn reading_of(values: &Matrix, given: &Keywords) -> Result<outputs::Reading> {
    let answer = request("explain", given, false)
        .and_then(|own| outputs::read(values, own.model.returns, own.model.multi_label));
    answer.map_err(|error| error.worded(&terms(given)))
}

/// The kind of the rows in an `.npz` result that does not record it.
pub fn kind_of(shape: &[usize], has_names: bool) -> &'static str {
    Kind::of(shape, has_names).name
}

/// The raw columns that a model takes, unless it takes one array.
pub fn intake_of(model: &Model) -> Option<&Intake> {
    model.intake.as_deref()
}

/// The colour of a class in all figures.
pub fn class_color(class: usize) -> (u8, u8, u8) {
    let color = crate::plot::colors::class(class);
    (color.0, color.1, color.2)
}
