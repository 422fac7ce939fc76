//! A straight path, its integral, and how that is to be computed.

use super::crossings::Crossings;
use crate::attribution::Score;
use crate::model::ClassPair;

#[derive(Clone, Copy)]
pub(in crate::attribution) struct Budget {
    pub(super) panels: usize,
    /// For each path.
    pub nodes: usize,
    /// The panels' last changes together, as a share of the attributions' length, at which they have converged.
    pub(super) agreement: f64,
}

impl Budget {
    pub const FULL: Self = Self { panels: 16, nodes: 4096, agreement: 0.0025 };
    /// Where more would keep a user waiting for minutes.
    pub const BRIEF: Self = Self { panels: 8, nodes: 36, ..Self::FULL };
    /// For an average over rows that were drawn at random, whose error is many times that of their paths.
    pub const OF_DRAWN_ROWS: Self = Self { panels: 3, agreement: 0.1, ..Self::FULL };

    /// The place of a share `u` of all panels, and its weight in a rule with this many intervals in a panel.
    pub(super) fn node(self, u: f64, intervals: usize) -> (f64, f64) {
        (u * u * (3.0 - 2.0 * u), 6.0 * u * (1.0 - u) / (self.panels * intervals) as f64)
    }
}

/// The floor under any tolerance, in units of the score: float32 logits carry no more.
pub(super) const ABSOLUTE_TOLERANCE: f64 = 5e-6;

#[derive(Clone, Copy)]
pub(in crate::attribution) struct Path<'a> {
    pub baseline: &'a [f32],
    pub sample: &'a [f32],
    pub pair: ClassPair,
    /// The decision's logits at the baseline and at the sample.
    pub logits: [&'a [f32]; 2],
    /// What keys the randomness of a method that samples.
    pub key: usize,
}

impl Path<'_> {
    pub fn delta(&self) -> impl ExactSizeIterator<Item = f64> {
        self.sample.iter().zip(self.baseline).map(|(&sample, &baseline)| f64::from(sample) - f64::from(baseline))
    }

    pub(super) fn attributions(&self, integral: &Integral) -> Vec<f64> {
        self.delta().zip(&integral.cumulated_gradients).map(|(delta, gradient)| delta * gradient).collect()
    }
}

pub(super) struct Integral {
    pub cumulated_gradients: Vec<f64>,
    pub crossings: Crossings,
    pub nodes: usize,
    pub is_exact: bool,
    /// If the refinement reached its cap first: an estimate of its error, as a share of the attributions' size.
    pub roughness: Option<f64>,
}

pub(in crate::attribution) struct Integrator {
    pub score: Score,
    /// The margin within which a point counts as on the boundary.
    pub neutral: f64,
    pub(super) forced: Option<Rule>,
    pub budget: Budget,
}

/// Places on the path with their weights, in order.
pub(super) type Rule = Vec<(f64, f64)>;
