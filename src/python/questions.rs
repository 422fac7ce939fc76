//! What Python asks the core, so that the two cannot disagree.

use super::keywords::{Keywords, request, terms};
use crate::data::{Intake, Kind};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::Model;

/// Whether these outputs of a model are probabilities, in a call with these keywords.
pub fn are_probabilities(outputs: &Matrix, given: &Keywords) -> Result<bool> {
    let answer =
        request("explain", given, false).and_then(|own| crate::job::are_probabilities(outputs, own.model.returns));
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
