//! Weighted sums of the score's gradient on paths. Nodes go through in batches, so memory does not grow with their number.

use super::path::Path;
use crate::Matrix;
use crate::attribution::Score;
use crate::boundary::Decision;
use crate::error::Result;
use crate::matrix::with_width;
use crate::model::{ClassPair, Stretch, vectorized};

/// A GPU makes the points itself, so their width does not limit their number.
const NODES_FOR_GPU: usize = 1 << 16;

/// `Σ weight · score′(margin) · gradient` over some places on a path, each with its weight.
pub(super) struct Term<'a> {
    pub path: &'a Path<'a>,
    pub nodes: &'a [(f64, f64)],
}

/// Those nodes of one term that were in one batch.
pub(super) struct Part<'a> {
    /// The term's index.
    pub term: usize,
    pub nodes: &'a [(f64, f64)],
    /// The decision's, node after node.
    pub logits: &'a [f32],
    /// The whole term's value, if this is its last part.
    pub sum: Option<&'a [f64]>,
}

/// Hands `take` the parts of all terms in order.
pub(super) fn sum<'a>(
    decision: &Decision,
    score: Score,
    terms: impl IntoIterator<Item = Term<'a>>,
    take: impl FnMut(Part),
) -> Result<()> {
    let most_terms = decision.rows_at_once();
    let most_nodes = if decision.network_on_gpu().is_some() { NODES_FOR_GPU } else { most_terms };
    let (sum, mut count) = (vec![0.0; decision.features()], 0);
    let mut batch = NodeBatch { decision, score, stretches: Vec::new(), owners: Vec::new(), sum, take };
    for (term, Term { path, mut nodes }) in terms.into_iter().enumerate() {
        while !nodes.is_empty() {
            let some;
            (some, nodes) = nodes.split_at(nodes.len().min(most_nodes - count));
            let pair = score.aim(path.pair);
            batch.stretches.push(Stretch { from: path.baseline, to: path.sample, pair, nodes: some });
            batch.owners.push(Owner { term, pair: path.pair, is_ending: nodes.is_empty() });
            count += some.len();
            if count == most_nodes || batch.owners.len() == most_terms {
                batch.finish(std::mem::take(&mut count))?;
            }
        }
    }
    if count > 0 { batch.finish(count) } else { Ok(()) }
}

/// The term that a stretch belongs to.
struct Owner {
    term: usize,
    pair: ClassPair,
    is_ending: bool,
}

struct NodeBatch<'a, 'b, F> {
    decision: &'b Decision<'b>,
    score: Score,
    stretches: Vec<Stretch<'a>>,
    owners: Vec<Owner>,
    /// Of the term at work. It goes on from one batch to the next, so where a batch ends changes no bit on a CPU.
    sum: Vec<f64>,
    take: F,
}

impl<F: FnMut(Part)> NodeBatch<'_, '_, F> {
    fn finish(&mut self, count: usize) -> Result<()> {
        match self.decision.network_on_gpu() {
            Some(network) => {
                let slope = |stretch: usize, logits: &[f32]| self.score.slope(self.owners[stretch].pair.margin(logits));
                let (logits, sums) = network.sum_gradients(&self.stretches, slope)?;
                self.hand_out(&self.decision.shifted(logits, count)?, |sum, stretch, _| {
                    sum.iter_mut().zip(sums.row(stretch)).for_each(|(sum, &more)| *sum += f64::from(more));
                });
            }
            None => self.finish_on_host(count)?,
        }
        self.stretches.clear();
        self.owners.clear();
        Ok(())
    }

    fn finish_on_host(&mut self, count: usize) -> Result<()> {
        let (mut points, mut pairs) = (Matrix::with_capacity(count, self.sum.len()), Vec::with_capacity(count));
        for Stretch { from, to, pair, nodes } in &self.stretches {
            points.push_between(from, to, nodes.iter().map(|&(place, _)| place));
            pairs.resize(pairs.len() + nodes.len(), *pair);
        }
        let (logits, gradients) = self.decision.logits_and_gradients(&points, &pairs)?;
        let weights = self.weights(&logits);
        self.hand_out(&logits, |sum, _, nodes| {
            with_width(
                sum.len(),
                #[inline(always)]
                |width| {
                    let gradients = gradients.values()[nodes.start * width..].chunks_exact(width);
                    for (weight, gradient) in weights[nodes].iter().zip(gradients) {
                        let terms = sum[..width].iter_mut().zip(gradient);
                        terms.for_each(|(sum, &gradient)| *sum += weight * f64::from(gradient));
                    }
                },
            );
        });
        Ok(())
    }

    /// Each node's weight times the score's slope there, in three short loops so that the second is vectorised.
    fn weights(&self, logits: &Matrix) -> Vec<f64> {
        let (mut weights, mut logits, score) = (Vec::with_capacity(logits.len()), logits.rows(), self.score);
        for (stretch, &Owner { pair, .. }) in self.stretches.iter().zip(&self.owners) {
            let offset = self.decision.offset(pair);
            weights.extend(logits.by_ref().take(stretch.nodes.len()).map(|logits| pair.margin(logits) + offset));
        }
        vectorized(
            #[inline(always)]
            || weights.iter_mut().for_each(|value| *value = score.slope(*value)),
        );
        let mut first = 0;
        for Stretch { nodes, .. } in &self.stretches {
            weights[first..].iter_mut().zip(*nodes).for_each(|(slope, (_, weight))| *slope *= weight);
            first += nodes.len();
        }
        weights
    }

    /// `add` adds to a sum the stretch of this index, whose nodes have these places in the batch.
    fn hand_out(&mut self, logits: &Matrix, add: impl Fn(&mut [f64], usize, std::ops::Range<usize>)) {
        let mut first = 0;
        for (index, (&Stretch { nodes, .. }, owner)) in self.stretches.iter().zip(&self.owners).enumerate() {
            add(&mut self.sum, index, first..first + nodes.len());
            let logits = &logits.values()[first * logits.columns()..][..nodes.len() * logits.columns()];
            (self.take)(Part { term: owner.term, nodes, logits, sum: owner.is_ending.then_some(&self.sum) });
            if owner.is_ending {
                self.sum.fill(0.0);
            }
            first += nodes.len();
        }
    }
}
