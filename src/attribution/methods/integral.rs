//! Cumulated gradients: the mean of the score's gradient on the line from the baseline to the sample.
//!
//! Both methods are weighted sums of gradients. A piecewise-linear network has one exact term for each linear piece.
//! Any other gets quadrature, with the nodes that the user asks for or refined until it has converged.

use std::num::NonZeroUsize;

use gauss_quad::GaussLegendre;

use super::crossings::Crossings;
use super::path::{ABSOLUTE_TOLERANCE, Budget, Integral, Integrator, Path, Rule};
use super::refinement::refined;
use super::sums::{Term, sum};
use crate::attribution::Score;
use crate::boundary::Decision;
use crate::error::Result;

/// The completeness gap, as a share of the change in score.
const RELATIVE_TOLERANCE: f64 = 0.005;

impl Integrator {
    pub fn new(score: Score, steps: Option<usize>, neutral: f64) -> Self {
        Self { score, neutral, forced: steps.map(gauss_legendre), budget: Budget::FULL }
    }

    /// The scores at the baseline and at the sample.
    pub fn scores(&self, decision: &Decision, path: &Path) -> [f64; 2] {
        path.logits.map(|logits| self.score.at(decision, path.pair, logits))
    }

    /// The completeness gap that is small enough between these scores.
    pub fn allowed_gap([baseline, sample]: [f64; 2]) -> f64 {
        (RELATIVE_TOLERANCE * (sample - baseline).abs())
            .max(ABSOLUTE_TOLERANCE * baseline.abs().max(sample.abs()).max(1.0))
    }

    pub fn attributions(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Vec<f64>>> {
        let integrals = paths.iter().zip(self.integrate(decision, paths, 1)?);
        Ok(integrals.map(|(path, integral)| path.attributions(&integral)).collect())
    }

    /// Each run of `together` paths will be averaged, so only that average has to converge.
    pub(super) fn integrate(&self, decision: &Decision, paths: &[Path], together: usize) -> Result<Vec<Integral>> {
        match &self.forced {
            Some(rule) => self.by_rules(decision, paths, |_| rule, self.score),
            None if decision.piecewise.is_some() => self.exact(decision, paths),
            None => refined(self, decision, paths, together),
        }
    }

    /// On a piece the margin's gradient is constant, and the score's slope has a closed-form mean.
    fn exact(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Integral>> {
        let (mut rules, mut crossings) = (Vec::<Rule>::new(), Vec::new());
        for path in paths {
            let ends = decision.pieces(path.baseline, path.sample).unwrap_or_default();
            let margin =
                |logits: &[f64]| logits[path.pair.target] - logits[path.pair.against] + decision.offset(path.pair);
            let pieces = ends.windows(2).filter(|ends| ends[0].at[0] < ends[1].at[0]).map(|ends| {
                let (start, end) = (ends[0].at[0], ends[1].at[0]);
                (
                    f64::midpoint(start, end),
                    (end - start) * self.score.mean_slope(margin(&ends[0].logits), margin(&ends[1].logits)),
                )
            });
            rules.push(pieces.collect());
            let mut counted = Crossings::new(path.pair, self.neutral);
            ends.iter().for_each(|end| counted.see(&end.logits));
            crossings.push(counted);
        }
        // The weights hold the probability's slope already. Any other score has none, and may aim at another gradient.
        let score = if self.score == Score::Probability { Score::Logit } else { self.score };
        let integrals = self.by_rules(decision, paths, |path| &rules[path], score)?;
        // Three or more classes can also take turns within a piece, which its middle may have shown.
        let finish = |(integral, at_ends): (Integral, Crossings)| {
            let crossings = if integral.crossings.count > at_ends.count { integral.crossings } else { at_ends };
            Integral { is_exact: true, crossings, ..integral }
        };
        Ok(integrals.into_iter().zip(crossings).map(finish).collect())
    }

    fn by_rules<'a>(
        &self,
        decision: &Decision,
        paths: &[Path],
        rule_of: impl Fn(usize) -> &'a Rule,
        score: Score,
    ) -> Result<Vec<Integral>> {
        let start = |(index, path): (usize, &Path)| {
            let (mut crossings, nodes) = (Crossings::new(path.pair, self.neutral), rule_of(index).len());
            crossings.see(path.logits[0]);
            Integral { cumulated_gradients: Vec::new(), crossings, nodes, is_exact: false, roughness: None }
        };
        let mut integrals: Vec<Integral> = paths.iter().enumerate().map(start).collect();
        let terms = paths.iter().enumerate().map(|(index, path)| Term { path, nodes: rule_of(index) });
        let classes = decision.classes();
        sum(decision, score, terms, |part| {
            let integral = &mut integrals[part.term];
            integral.crossings.see_all(part.logits, classes);
            integral.cumulated_gradients.extend_from_slice(part.sum.unwrap_or_default());
        })?;
        integrals.iter_mut().zip(paths).for_each(|(integral, path)| integral.crossings.see(path.logits[1]));
        Ok(integrals)
    }
}

fn gauss_legendre(nodes: usize) -> Rule {
    let rule = GaussLegendre::new(NonZeroUsize::new(nodes).unwrap_or(NonZeroUsize::MIN));
    let mut rule = rule.into_node_weight_pairs().into_vec();
    rule.iter_mut().for_each(|(node, weight)| (*node, *weight) = (f64::midpoint(*node, 1.0), *weight / 2.0));
    rule.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    rule
}
