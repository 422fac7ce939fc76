//! Slides one point along the boundary toward the sample.
//!
//! Each step moves part of the way from the best point so far to the sample, and projects back on the boundary as the
//! last few gradients describe it. Several gradients at once are what finds a corner of a ReLU boundary. The model
//! judges each trial: one that is nearer becomes the best point, one that missed the boundary is corrected, and a
//! failure shortens the step. The caller evaluates the trials, so that many descents share one batch.

use super::projection::{Cut, project};
use super::space::Frame;
use crate::model::ClassPair;
use crate::numeric::dot;

const MOST_CUTS: usize = 12;
/// Corrections of one trial, and of a start that is not yet on the boundary.
const MOST_CORRECTIONS: usize = 2;
const MOST_FIRST_CORRECTIONS: usize = 25;
/// A descent ends when a full step promises to gain less than this share of the distance.
const LEAST_GAIN: f64 = 2e-5;
const LEAST_DAMPING: f64 = 1e-3;

/// A point on or beyond the boundary, or very nearly.
struct Best {
    step: Vec<f64>,
    margin: f64,
    cut: Option<Cut>,
    /// The distance to the boundary by way of this point, on the high side.
    distance: f64,
}

pub(super) struct Descent {
    pub pair: ClassPair,
    /// The step to evaluate next, or `None` when it has ended.
    pub trial: Option<Vec<f64>>,
    best: Option<Best>,
    /// The nearest point seen that is truly beyond the boundary, with its distance.
    nearest_beyond: Option<(Vec<f64>, f64)>,
    cuts: Vec<Cut>,
    /// The share of the way to the sample that a step takes.
    damping: f64,
    corrections: usize,
}

impl Descent {
    pub fn new(pair: ClassPair, start: Vec<f64>) -> Self {
        Self {
            pair,
            trial: Some(start),
            best: None,
            nearest_beyond: None,
            cuts: Vec::new(),
            damping: 0.5,
            corrections: 0,
        }
    }

    pub fn distance(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.distance)
    }

    /// The steps worth finishing: the best, and one that is sure to be across if the best is not.
    pub fn results(&self) -> impl Iterator<Item = &[f64]> {
        let sure = self.nearest_beyond.as_ref().filter(|_| self.best.as_ref().is_some_and(|best| best.margin > 0.0));
        self.best.iter().map(|best| best.step.as_slice()).chain(sure.map(|(step, _)| step.as_slice()))
    }

    /// Takes in the margin and its gradient at the trial, and chooses the next.
    pub fn advance(&mut self, frame: &Frame, margin: f64, gradient: &[f64]) {
        let Some(step) = self.trial.take() else { return };
        let (length, slope) = (frame.space.length(&step), frame.space.slope(gradient));
        let cut = (slope.is_normal() && margin.is_finite()).then(|| {
            let normal: Vec<f64> = gradient.iter().map(|component| component / slope).collect();
            Cut { offset: margin / slope - dot(&normal, &step), normal, slope }
        });
        // How far the trial is from the boundary, to first order, moving only features that are not at a bound.
        let shortfall = match margin {
            ..=0.0 => 0.0,
            _ if cut.is_none() => f64::INFINITY,
            _ => margin / frame.space.slope(&unblocked(frame, &step, gradient)),
        };
        if margin <= 0.0 && self.nearest_beyond.as_ref().is_none_or(|(_, distance)| length < *distance) {
            self.nearest_beyond = Some((step.clone(), length));
        }
        let distance = length + 2.0 * shortfall;
        let allowed_corrections = if self.best.is_some() { MOST_CORRECTIONS } else { MOST_FIRST_CORRECTIONS };
        if distance < self.distance() && shortfall <= 0.02 * length {
            if self.corrections == 0 && self.best.is_some() {
                self.damping = (self.damping * 1.5).min(1.0);
            }
            self.keep_cuts_valid_at(&step, margin, cut.clone());
            self.best = Some(Best { step, margin, cut, distance });
        } else if cut.is_some() && margin > 0.0 && self.corrections < allowed_corrections && length < self.distance() {
            self.corrections += 1;
            self.keep_cuts_valid_at(&step, margin, cut);
            self.trial = Some(self.project(frame, &step));
            return;
        } else {
            let Some(best) = self.best.take() else { return };
            self.damping *= 0.5;
            self.cuts.extend(cut);
            self.keep_cuts_valid_at(&best.step, best.margin, best.cut.clone());
            self.best = Some(best);
        }
        self.corrections = 0;
        self.trial = self.step_from_best(frame);
    }

    fn step_from_best(&mut self, frame: &Frame) -> Option<Vec<f64>> {
        let best = self.best.as_ref()?;
        let toward_sample: Vec<f64> = best.step.iter().map(|step| step * (1.0 - self.damping)).collect();
        let trial = self.project(frame, &toward_sample);
        let gain = 1.0 - frame.space.length(&trial) / self.distance();
        (gain > LEAST_GAIN * self.damping && self.damping > LEAST_DAMPING).then_some(trial)
    }

    /// Drops each cut that overestimates the margin at a point, since the boundary bends the other way there, and adds the point's own.
    fn keep_cuts_valid_at(&mut self, step: &[f64], margin: f64, own: Option<Cut>) {
        let slack = 1e-5 + 1e-4 * margin.abs();
        let repeats_own = |cut: &Cut| own.as_ref().is_some_and(|own| own.normal == cut.normal);
        self.cuts.retain(|cut| cut.slope * cut.shortfall(step) <= margin + slack && !repeats_own(cut));
        self.cuts.extend(own);
    }

    /// Projects on the cuts. When they grow too many, the oldest that does not bind goes.
    fn project(&mut self, frame: &Frame, point: &[f64]) -> Vec<f64> {
        let (projected, mut multipliers) = project(frame, point, &self.cuts);
        while self.cuts.len() >= MOST_CUTS {
            let leaving = multipliers.iter().position(|&multiplier| multiplier == 0.0).unwrap_or(0);
            self.cuts.remove(leaving);
            multipliers.remove(leaving);
        }
        projected
    }
}

/// The direction against the gradient, without what a bound or a simplex stops.
fn unblocked(frame: &Frame, step: &[f64], gradient: &[f64]) -> Vec<f64> {
    let downhill = frame.along_simplexes(step, gradient.iter().map(|component| -component).collect());
    let is_blocked = |index: usize| {
        if downhill[index] < 0.0 { step[index] <= frame.low[index] } else { step[index] >= frame.high[index] }
    };
    (0..step.len()).map(|index| if is_blocked(index) { 0.0 } else { downhill[index] }).collect()
}
