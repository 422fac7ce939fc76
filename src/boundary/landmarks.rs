//! Boundary samples, ready to be searched by distance.

use super::BoundarySamples;
use super::ray::Side;
use crate::data::Domain;
use crate::numeric::squared_distance;

pub(crate) struct Landmarks {
    pub found: BoundarySamples,
    /// The samples in the metric's Euclidean space, one after another.
    embedded: Vec<f64>,
}

impl Landmarks {
    pub fn new(found: BoundarySamples, domain: &Domain) -> Self {
        Self { embedded: found.baselines.rows().flat_map(|row| domain.embed(row)).collect(), found }
    }

    /// The samples of a side's boundary.
    pub fn admitted(&self, side: Side) -> Vec<usize> {
        (0..self.found.samples.len()).filter(|&index| side.admits(self.found.samples[index].pair)).collect()
    }

    /// Up to `most` samples of a side's boundary, nearest first.
    pub fn nearest(&self, domain: &Domain, row: &[f32], side: Side, most: usize) -> Vec<usize> {
        let row = domain.embed(row);
        let samples = self.found.samples.iter().zip(self.embedded.chunks_exact(row.len().max(1))).enumerate();
        let mut nearest: Vec<(f64, usize)> = Vec::with_capacity(most + 1);
        for (index, (_, point)) in samples.filter(|(_, (sample, _))| side.admits(sample.pair)) {
            let distance = squared_distance(&row, point);
            if nearest.len() < most || distance < nearest[most - 1].0 {
                nearest.insert(nearest.partition_point(|&(other, _)| other <= distance), (distance, index));
                nearest.truncate(most);
            }
        }
        nearest.into_iter().map(|(_, index)| index).collect()
    }
}
