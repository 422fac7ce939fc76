//! Where the descents to a foot point begin.

use rand::Rng;
use rand_distr::StandardNormal;

use super::Decision;
use super::descent::Descent;
use super::foot_point::{Projector, Pursuit};
use super::ray::Side;
use crate::Matrix;
use crate::error::Result;
use crate::model::ClassPair;
use crate::numeric::{dot, norm};
use crate::random::{Purpose, stream};

/// The boundary samples that are looked at, and how many of them in different directions become starts.
const NEARBY_SAMPLES: usize = 48;
const SAMPLE_STARTS: usize = 4;
/// Two starts whose directions have a larger cosine than this would end at the same point.
const SAME_DIRECTION: f64 = 0.95;
/// Random points find boundary that no walk reached, but only in few dimensions.
const PROBES: usize = 192;
const MOST_PROBED_DIMENSIONS: usize = 8;
/// With many classes: the next most probable ones that are linearised, and the nearest of those that become starts.
const RIVALS: usize = 9;
const RIVAL_STARTS: usize = 4;

impl Projector {
    /// Points on or beyond the boundary to head for. The first is the nearest boundary sample.
    pub(super) fn aims(&self, decision: &Decision, task: &Pursuit) -> Result<Vec<Vec<f32>>> {
        let nearby = self.landmarks.nearest(&self.domain, task.sample, task.side, NEARBY_SAMPLES);
        let mut steps = in_different_directions(
            nearby.iter().map(|&index| task.frame.step_to(self.landmarks.found.baselines.row(index))),
        );
        let holds_features = self.space.free.len() < self.domain.varying.len();
        if holds_features || self.space.dimensions() <= MOST_PROBED_DIMENSIONS {
            // With features held, a boundary sample is off the boundary, and its distance says nothing.
            let radius = steps.first().filter(|_| !holds_features).map(|step| norm(step));
            steps.extend(self.probes_beyond(decision, task, radius)?);
        }
        Ok(steps.into_iter().map(|step| task.frame.point(step)).collect())
    }

    /// Random points within `radius`, or anywhere in the range, that lie beyond the boundary.
    fn probes_beyond(&self, decision: &Decision, task: &Pursuit, radius: Option<f64>) -> Result<Vec<Vec<f64>>> {
        // Every sample gets the same probes, so that its result does not depend on its row's number.
        let mut stream = stream(self.seed, Purpose::Probes, 0);
        let mut probe = |index: usize| match radius {
            Some(radius) => {
                let direction =
                    self.space.keeping_sums(self.space.free.iter().map(|_| stream.sample(StandardNormal)).collect());
                let length = radius * [1.0, 0.9, 0.7, 0.4][index % 4] / norm(&direction);
                task.frame.point(direction.iter().map(|along| along * length))
            }
            None => {
                // Overshooting the range puts some probes on its faces and corners.
                let shares = task
                    .frame
                    .low
                    .iter()
                    .zip(&task.frame.high)
                    .map(|(low, high)| low + stream.random_range(-0.25..1.25) * (high - low));
                task.frame.point(shares)
            }
        };
        let probes = Matrix::from_rows(
            decision.features(),
            (0..if decision.features() > 4096 { 8 } else { PROBES }).map(&mut probe),
        );
        let logits = decision.logits(&probes)?;
        let mut beyond: Vec<Vec<f64>> = probes
            .rows()
            .zip(logits.rows())
            .filter(|(_, logits)| task.side.margin(logits) < 0.0)
            .map(|(probe, _)| task.frame.step_to(probe))
            .collect();
        beyond.sort_by(|a, b| norm(a).total_cmp(&norm(b)));
        Ok(in_different_directions(beyond.into_iter()))
    }

    /// Descents from the sample itself, toward the classes whose linearised boundaries are nearest.
    pub(super) fn own_descents(&self, decision: &Decision, task: &Pursuit) -> Result<Vec<Descent>> {
        let mut pairs = match task.side {
            Side::Leaving(target) => (0..decision.classes())
                .filter(|&class| class != target)
                .map(|against| ClassPair { target, against })
                .collect(),
            side => vec![side.pair(&task.logits)],
        };
        pairs.sort_by(|a, b| a.margin(&task.logits).total_cmp(&b.margin(&task.logits)));
        pairs.truncate(RIVALS);
        if pairs.len() > RIVAL_STARTS {
            let (_, gradients) = decision.logits_and_gradients(
                &Matrix::from_rows(decision.features(), pairs.iter().map(|_| &task.anchor)),
                &pairs,
            )?;
            let reach = |(pair, gradient): (&ClassPair, &[f32])| {
                (pair.margin(&task.logits) / self.space.slope(&self.space.gradient(gradient)), *pair)
            };
            let mut by_reach: Vec<_> = pairs.iter().zip(gradients.rows()).map(reach).collect();
            by_reach.sort_by(|a, b| a.0.total_cmp(&b.0));
            pairs = by_reach.into_iter().take(RIVAL_STARTS).map(|(_, pair)| pair).collect();
        }
        Ok(pairs.into_iter().map(|pair| Descent::new(pair, task.frame.step_to(&task.anchor))).collect())
    }
}

fn in_different_directions(steps: impl Iterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut chosen: Vec<Vec<f64>> = Vec::new();
    for step in steps {
        if chosen.iter().all(|other| dot(other, &step) < SAME_DIRECTION * norm(other) * norm(&step)) {
            chosen.push(step);
        }
        if chosen.len() == SAMPLE_STARTS {
            break;
        }
    }
    chosen
}
