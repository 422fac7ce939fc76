//! What a method makes of one path, and sums of that.

use super::crossings::Crossings;
use super::path::{Integral, Integrator, Path};
use crate::boundary::Decision;
use crate::error::Result;
use crate::head::OutputScale;
use crate::matrix::between;

/// What a method makes of one path.
pub(crate) struct Attributed {
    pub attributions: Vec<f64>,
    /// Empty, unless the method is IG from one baseline.
    pub cumulated_gradients: Vec<f64>,
    /// At the baseline and at the sample.
    pub scores: [f64; 2],
    pub crossings: Crossings,
    /// The points at which the model was asked.
    pub nodes: usize,
    pub is_exact: bool,
    /// If a quadrature reached its cap: an estimate of its error, as a share of the attributions' size.
    pub roughness: Option<f64>,
    /// For sampled Shapley values, the length of their standard errors.
    pub sampling_error: f64,
}

impl Integrator {
    pub(super) fn finished(&self, decision: &Decision, path: &Path, integral: Integral) -> Attributed {
        let (attributions, scores) = (path.attributions(&integral), self.scores(decision, path));
        let Integral { cumulated_gradients, crossings, nodes, is_exact, roughness } = integral;
        Attributed {
            attributions,
            cumulated_gradients,
            scores,
            crossings,
            nodes,
            is_exact,
            roughness,
            sampling_error: 0.0,
        }
    }
}

impl Attributed {
    /// The start of a sum.
    pub(super) fn nothing(integrator: &Integrator, decision: &Decision, path: &Path) -> Self {
        Self {
            attributions: vec![0.0; path.sample.len()],
            cumulated_gradients: Vec::new(),
            scores: integrator.scores(decision, path),
            crossings: Crossings::new(path.pair, integrator.neutral),
            nodes: 0,
            is_exact: true,
            roughness: None,
            sampling_error: 0.0,
        }
    }

    /// From logits to the output's own units.
    pub fn restore(&mut self, scale: OutputScale) {
        let values =
            self.attributions.iter_mut().chain(&mut self.cumulated_gradients).chain([&mut self.sampling_error]);
        values.for_each(|value| *value *= scale.unit);
        self.scores = self.scores.map(|score| scale.output(score));
    }

    pub(super) fn add(&mut self, part: &Self, weight: f64) {
        self.attributions.iter_mut().zip(&part.attributions).for_each(|(sum, value)| *sum += weight * value);
        self.nodes += part.nodes;
        self.is_exact &= part.is_exact;
        self.roughness = self.roughness.into_iter().chain(part.roughness).reduce(f64::max);
        self.sampling_error += weight * part.sampling_error;
    }

    pub(super) fn see_straight_line(&mut self, decision: &Decision, path: &Path) -> Result<()> {
        if let Some(ends) = decision.pieces(path.baseline, path.sample) {
            ends.iter().for_each(|end| self.crossings.see(&end.logits));
            return Ok(());
        }
        let stop = |index: usize| between(path.baseline, path.sample, index as f64 / CROSSING_STOPS as f64);
        decision.logits_of((0..=CROSSING_STOPS).map(stop))?.rows().for_each(|logits| self.crossings.see(logits));
        Ok(())
    }
}

/// Points at which a method that follows no path has the straight line tested for crossings.
pub(super) const CROSSING_STOPS: usize = 32;
