//! Sums of gradients along straight paths. A GPU makes the points and adds the gradients up, so neither is transferred.

use std::ops::Range;

use super::{Kernel, to_device, to_host};
use crate::Matrix;
use crate::error::Result;
use crate::model::classifier::{logits_of, margin_seed};
use crate::model::{ClassPair, Classifier, Network};

/// Some places on a straight path, as shares of the way, each with its weight.
pub(crate) struct Stretch<'a> {
    pub from: &'a [f32],
    pub to: &'a [f32],
    /// Whose margin's gradient is summed.
    pub pair: ClassPair,
    pub nodes: &'a [(f64, f64)],
}

impl Network {
    /// The logits at all nodes, and `Σ weight · slope · gradient` for each stretch. `slope` is given the stretch's index
    /// and a node's logits. The kernels read indices as float32, so there must be fewer than 2²⁴ nodes.
    pub(crate) fn sum_gradients(
        &self,
        stretches: &[Stretch],
        slope: impl Fn(usize, &[f32]) -> f64,
    ) -> Result<(Matrix, Matrix)> {
        let (features, device) = (self.features(), self.device());
        let (mut ends, mut places, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for (index, stretch) in stretches.iter().enumerate() {
            let is_same =
                |other: &Stretch| std::ptr::eq(other.from, stretch.from) && std::ptr::eq(other.to, stretch.to);
            if !stretches[..index].last().is_some_and(is_same) {
                ends.extend(stretch.from.iter().chain(stretch.to));
            }
            let path = ends.len() / (2 * features) - 1;
            places.extend(stretch.nodes.iter().flat_map(|&(share, _)| [path as f32, share as f32]));
            nodes.extend(stretch.nodes.iter().map(|&(_, weight)| (index, weight)));
        }
        let [points, sums] =
            ["POINTS", "SUMS"].map(|kind| Kernel::new([(kind, 1), ("FEATURES", features)], include_str!("paths.cu")));
        let ends = to_device(&ends, features, device)?;
        let run_chunk = |chunk: Range<usize>| {
            let places = to_device(&places[2 * chunk.start..2 * chunk.end], 2, device)?;
            let (nodes, count) = (&nodes[chunk.clone()], chunk.len());
            let x = points.launch([&ends, &places, &places], count * features, (count, features))?;
            let pairs: Vec<ClassPair> = nodes.iter().map(|&(stretch, _)| stretches[stretch].pair).collect();
            let (outputs, gradients) = self.there_and_back(x, &margin_seed(self.outputs(), count, &pairs)?)?;
            let logits = logits_of(self.outputs(), outputs)?;
            let weight = |(&(stretch, weight), logits): (&(usize, f64), _)| (weight * slope(stretch, logits)) as f32;
            let weights = to_device(&nodes.iter().zip(logits.rows()).map(weight).collect::<Vec<_>>(), 1, device)?;
            let own = nodes[0].0..nodes[count - 1].0 + 1;
            let start = |stretch: usize| nodes.partition_point(|node| node.0 < stretch) as f32;
            let starts = to_device(&(own.start..=own.end).map(start).collect::<Vec<_>>(), 1, device)?;
            let sums = sums.launch([&gradients, &weights, &starts], own.len() * features, (own.len(), features))?;
            Ok((logits, own.start, to_host(&sums)?))
        };
        let (mut all_logits, mut all_sums) = (Matrix::empty(self.classes()), vec![0.0; stretches.len() * features]);
        for (logits, first, sums) in self.within_memory(nodes.len(), run_chunk)? {
            all_logits.append(&logits);
            all_sums[first * features..].iter_mut().zip(sums).for_each(|(sum, more)| *sum += more);
        }
        Ok((all_logits, Matrix::new(features, all_sums)?))
    }
}
