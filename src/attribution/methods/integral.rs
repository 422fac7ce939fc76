//! Cumulated gradients: the mean of the score's gradient on the line from the baseline to the sample.
//!
//! Both methods are weighted sums of gradients. A piecewise-linear network has one exact term for each linear piece.
//! Any other gets Gauss-Legendre quadrature, doubled until it has converged.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use gauss_quad::GaussLegendre;

use super::crossings::Crossings;
use crate::Matrix;
use crate::attribution::Score;
use crate::boundary::Decision;
use crate::matrix::{batch_rows, with_width};
use crate::message::Result;
use crate::model::{ClassPair, vectorized};
use crate::numeric::norm;

const FIRST_NODES: usize = 16;
const BRIEF_NODES: usize = 12;
const DOUBLINGS: usize = 8;
/// The completeness gap as a share of the change in score, and the change in attributions as a share of their length.
const RELATIVE_TOLERANCE: f64 = 0.005;
/// The floor under both, in units of the score: float32 logits carry no more.
const ABSOLUTE_TOLERANCE: f64 = 5e-6;

/// Places on the path with their weights, in order.
type Rule = Vec<(f64, f64)>;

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
    pub fn delta(&self) -> impl Iterator<Item = f64> {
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
    /// If the doubling reached its cap first: how far the last two rules differ, as a share of the attributions' length.
    pub roughness: Option<f64>,
}

pub(in crate::attribution) struct Integrator {
    pub score: Score,
    /// The margin within which a point counts as on the boundary.
    pub neutral: f64,
    forced: Option<Rule>,
    first_nodes: usize,
    doublings: usize,
    doubled: [OnceLock<Rule>; DOUBLINGS + 1],
}

impl Integrator {
    pub fn new(score: Score, steps: Option<usize>, neutral: f64) -> Self {
        Self {
            score,
            neutral,
            forced: steps.map(gauss_legendre),
            first_nodes: FIRST_NODES,
            doublings: DOUBLINGS,
            doubled: Default::default(),
        }
    }

    /// Makes do with two short rules, where more would keep a user waiting for minutes.
    pub fn be_brief(&mut self) {
        (self.first_nodes, self.doublings) = (BRIEF_NODES, 1);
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

    pub(super) fn integrate(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Integral>> {
        let paths: Vec<&Path> = paths.iter().collect();
        match &self.forced {
            Some(rule) => self.sum(decision, &paths, |_| rule, self.score),
            None if decision.piecewise.is_some() => self.exact(decision, &paths),
            None => self.refined(decision, &paths),
        }
    }

    /// On a piece the margin's gradient is constant, and the score's slope has a closed-form mean.
    fn exact(&self, decision: &Decision, paths: &[&Path]) -> Result<Vec<Integral>> {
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
        let integrals = self.sum(decision, paths, |path| &rules[path], Score::Logit)?;
        // Three or more classes can also take turns within a piece, which its middle may have shown.
        let finish = |(integral, at_ends): (Integral, Crossings)| {
            let crossings = if integral.crossings.count > at_ends.count { integral.crossings } else { at_ends };
            Integral { is_exact: true, crossings, ..integral }
        };
        Ok(integrals.into_iter().zip(crossings).map(finish).collect())
    }

    /// Errors of single features cancel in the sum, so a small gap alone is no proof: two rules in a row must agree too.
    fn refined(&self, decision: &Decision, paths: &[&Path]) -> Result<Vec<Integral>> {
        let rule =
            |doublings: usize| self.doubled[doublings].get_or_init(|| gauss_legendre(self.first_nodes << doublings));
        let mut integrals = self.sum(decision, paths, |_| rule(0), self.score)?;
        let mut open: Vec<usize> = (0..paths.len()).collect();
        for doublings in 1..=self.doublings {
            let finer = self.sum(
                decision,
                &open.iter().map(|&index| paths[index]).collect::<Vec<_>>(),
                |_| rule(doublings),
                self.score,
            )?;
            let mut finer = finer.into_iter();
            open.retain(|&index| {
                let (path, Some(finer)) = (paths[index], finer.next()) else { return false };
                let (before, after, scores) =
                    (path.attributions(&integrals[index]), path.attributions(&finer), self.scores(decision, path));
                let gap = (after.iter().sum::<f64>() - (scores[1] - scores[0])).abs();
                let change = crate::data::squared_distance(&before, &after).sqrt();
                let has_converged = gap <= Self::allowed_gap(scores)
                    && change <= (RELATIVE_TOLERANCE * norm(&after)).max(ABSOLUTE_TOLERANCE);
                integrals[index] =
                    Integral { roughness: (!has_converged).then(|| change / norm(&after).max(change)), ..finer };
                !has_converged && gap.is_finite()
            });
            if open.is_empty() {
                break;
            }
        }
        Ok(integrals)
    }

    /// `Σ weight · score′(margin) · gradient` for each path. Nodes go through in batches, so memory does not grow with their number.
    fn sum<'a>(
        &self,
        decision: &Decision,
        paths: &[&Path],
        rule_of: impl Fn(usize) -> &'a Rule,
        score: Score,
    ) -> Result<Vec<Integral>> {
        let start = |(index, path): (usize, &&Path)| {
            let mut crossings = Crossings::new(path.pair, self.neutral);
            crossings.see(path.logits[0]);
            Integral {
                cumulated_gradients: vec![0.0; path.sample.len()],
                crossings,
                nodes: rule_of(index).len(),
                is_exact: false,
                roughness: None,
            }
        };
        let mut integrals: Vec<Integral> = paths.iter().enumerate().map(start).collect();
        let (mut points, mut pairs, mut runs) =
            (Matrix::empty(decision.features()), Vec::new(), Vec::<(usize, &[(f64, f64)])>::new());
        let (batch, mut remaining) =
            (batch_rows(decision.features()), integrals.iter().map(|integral| integral.nodes).sum::<usize>());
        let mut weights = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let mut nodes = rule_of(index).as_slice();
            while !nodes.is_empty() {
                let run;
                (run, nodes) = nodes.split_at(nodes.len().min(batch - pairs.len()));
                points.push_between(path.baseline, path.sample, run.iter().map(|&(t, _)| t));
                pairs.resize(pairs.len() + run.len(), self.score.aim(path.pair));
                runs.push((index, run));
                remaining -= run.len();
                if pairs.len() < batch && remaining > 0 {
                    continue;
                }
                let (logits, gradients) = decision.logits_and_gradients(&points, &pairs)?;
                let mut first = 0;
                for (index, run) in runs.drain(..) {
                    let (integral, pair) = (&mut integrals[index], paths[index].pair);
                    let (offset, logits) = (decision.offset(pair), logits.rows().skip(first).take(run.len()));
                    // One short loop for each step, so that the processor can overlap the nodes.
                    weights.clear();
                    weights.extend(logits.clone().map(|logits| pair.margin(logits) + offset));
                    vectorized(
                        #[inline(always)]
                        || {
                            weights
                                .iter_mut()
                                .zip(run)
                                .for_each(|(value, (_, weight))| *value = weight * score.slope(*value));
                        },
                    );
                    with_width(
                        gradients.columns(),
                        #[inline(always)]
                        |width| {
                            let sums = &mut integral.cumulated_gradients[..width];
                            for (weight, gradient) in
                                weights.iter().zip(gradients.values()[first * width..].chunks_exact(width))
                            {
                                sums.iter_mut()
                                    .zip(gradient)
                                    .for_each(|(sum, &gradient)| *sum += weight * f64::from(gradient));
                            }
                        },
                    );
                    logits.for_each(|logits| integral.crossings.see(logits));
                    first += run.len();
                }
                points.truncate(0);
                pairs.clear();
            }
        }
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
