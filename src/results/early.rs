//! What a job tells a front end in the middle of a step, ahead of its output.

use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use crate::progress::Progress;

#[derive(Serialize, Deserialize)]
pub(crate) enum EarlyResult {
    /// For the image that is being explained.
    Prediction(Prediction),
    Sketch(Sketch),
    /// Progress within a long step, during which the job cannot be stopped.
    Passes(Progress),
    /// The entries that have been measured so far.
    Comparison(Box<Comparison>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Prediction {
    pub classes: Vec<String>,
    pub probabilities: Vec<f64>,
    pub shape: Vec<usize>,
}

/// An image with a rough map of what speaks for its class.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sketch {
    pub sample: Vec<f32>,
    pub gains: Vec<f32>,
}
