//! What a job tells a front end in the middle of a step, ahead of its output.

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use crate::progress::Progress;

#[derive(Serialize, Deserialize)]
pub(crate) enum EarlyResult {
    /// For the image that is being explained.
    Prediction(Prediction),
    /// Progress within a long step, during which the job cannot be stopped.
    Passes(Progress),
    /// The entries that have been measured so far.
    Comparison(Box<Comparison>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Prediction {
    pub classes: Vec<String>,
    pub probabilities: Vec<f64>,
}
