//! Informed Baseline Search: its settings and results, and the spreading of its walks over threads.

use serde::{Deserialize, Serialize};

use super::Decision;
use crate::Matrix;
use crate::data::Dataset;
use crate::error::{Result, ensure};
use crate::message::{Message, message};
use crate::model::ClassPair;
use crate::settings::{COUNT, GAMMA, MAX_STEPS, STEP_SCALE, SearchSettings, TOLERANCE};

impl SearchSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(self.count != Some(0), Settings, [COUNT, " must be at least 1"]);
        ensure!(self.tolerance > 0.0 && self.tolerance < 0.5, Settings, [TOLERANCE, " must lie between 0 and 0.5"]);
        ensure!(self.gamma > 0.0 && self.gamma <= 1.0, Settings, [GAMMA, " must be above 0 and at most 1"]);
        ensure!(
            self.step_scale > 0.0 && self.step_scale <= 2.0,
            Settings,
            [STEP_SCALE, " must be above 0 and at most 2"]
        );
        ensure!((1..=1_000_000).contains(&self.max_steps), Settings, [MAX_STEPS, " must be from 1 to 1,000,000"]);
        Ok(())
    }

    pub(crate) fn count_for(&self, features: usize) -> usize {
        self.count.unwrap_or(match features {
            0..=256 => 2_000,
            257..=4_096 => 256,
            _ => 48,
        })
    }
}

/// Why a walk did not reach the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureReason {
    /// It used up its steps.
    StepCap,
    /// The scaling function shrank its steps to nothing.
    Stalled,
    /// The probability passes ½ without coming within the tolerance.
    Jump,
    /// The model put out NaN or infinity.
    NotFinite,
}

impl FailureReason {
    /// To follow "the walk" in a message.
    pub(crate) fn message(self) -> Message {
        match self {
            Self::StepCap => message!(
                ["used up the steps allowed"],
                ["Raise ", MAX_STEPS],
                ["A larger ", STEP_SCALE, " takes longer steps"]
            ),
            Self::Stalled => message!(["stalled as the steps shrank"], ["Raise ", GAMMA]),
            Self::Jump => message!(["met a boundary too steep for the tolerance in float32"], ["Raise ", TOLERANCE]),
            Self::NotFinite => "met NaN or infinity in the model's output".into(),
        }
    }
}

impl std::fmt::Display for FailureReason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.message().fmt(formatter)
    }
}

/// A walk that did not reach the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its number.
    pub walk: usize,
    /// Why it ended.
    pub reason: FailureReason,
}

/// How a walk reached the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundarySample {
    /// Its number.
    pub walk: usize,
    /// The two classes that tie for the top there, with the later one as the target.
    pub pair: ClassPair,
    /// The probability of the target against the other.
    pub score: f32,
    /// Its steps, the root finder's included.
    pub steps: usize,
}

/// One point of a recorded walk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WalkStep {
    /// Where it is.
    pub point: Vec<f32>,
    /// The probability there of the class that the walk keeps to, against the best of the others.
    pub probability: f32,
    /// The row of the data that pulled it here. The start and the root finder's points have none.
    pub pulled_by: Option<usize>,
}

/// The outcome of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundarySamples {
    /// One row for each walk that reached the boundary.
    pub baselines: Matrix,
    /// The same walks, in the same order.
    pub samples: Vec<BoundarySample>,
    /// The other walks.
    pub failures: Vec<Failure>,
    /// Every walk by its number, if they were recorded.
    pub walks: Vec<Vec<WalkStep>>,
}

impl BoundarySamples {
    pub(super) fn empty(features: usize) -> Self {
        Self { baselines: Matrix::empty(features), samples: Vec::new(), failures: Vec::new(), walks: Vec::new() }
    }

    pub(super) fn reserve(&mut self, walks: usize) {
        self.baselines.reserve(walks);
        self.samples.reserve(walks);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, point: &[f32], sample: BoundarySample) {
        self.baselines.push(point.iter().copied());
        self.samples.push(sample);
    }

    pub(super) fn extend(&mut self, parts: Vec<Self>) {
        for part in parts {
            self.baselines.append(&part.baselines);
            self.samples.extend(part.samples);
            self.failures.extend(part.failures);
            self.walks.extend(part.walks);
        }
    }
}

/// Informed Baseline Search over one data set.
pub struct Search<'a> {
    pub(crate) decision: &'a Decision<'a>,
    pub(crate) data: &'a Dataset,
    pub(super) settings: &'a SearchSettings,
    pub(super) seed: u64,
    pub(super) against: Option<usize>,
    pub(super) scaling: Option<&'a (dyn Fn(usize) -> f64 + Sync)>,
}

impl<'a> Search<'a> {
    /// A search whose walks are keyed by `seed` and their own numbers.
    pub fn new(decision: &'a Decision<'a>, data: &'a Dataset, settings: &'a SearchSettings, seed: u64) -> Self {
        Self { decision, data, settings, seed, against: None, scaling: None }
    }

    /// Samples only the boundary of this class.
    pub fn against(self, class: Option<usize>) -> Self {
        Self { against: class, ..self }
    }

    /// Replaces `step_scale · gamma^step` by the caller's own function of the step, which counts from 0.
    pub fn scaling(self, function: &'a (dyn Fn(usize) -> f64 + Sync)) -> Self {
        Self { scaling: Some(function), ..self }
    }

    pub(super) fn scale(&self, step: usize) -> f64 {
        let SearchSettings { step_scale, gamma, .. } = self.settings;
        self.scaling.map_or_else(|| step_scale * libm::pow(*gamma, step as f64), |function| function(step))
    }
}
