//! Algorithm 1 of Morasso et al. (2025), as its prose and Figure 2 describe it, for a batch of walks.
//!
//! A walk starts at a row of the data and steps toward a random row of the losing class, by `|p − ½| · sf(step)` of the
//! way. Once two of its points lie on opposite sides, a root finder finishes between them. Every point is a blend of
//! rows, so the samples stay within the data's convex hull.

use std::ops::Range;

use rand::Rng;

use super::bracket::Bracket;
use super::{BoundarySample, BoundarySamples, Failure, FailureReason, Pools, Search, WalkStep, neutral_margin};
use crate::matrix::between;
use crate::model::ClassPair;
use crate::numeric::{argmax_except, sigmoid, tail};
use crate::random::{Purpose, Stream, stream};
use crate::{Matrix, Result};

/// A scaling function below this moves no float32.
const LEAST_SCALE: f64 = 1e-7;

struct Walker {
    stream: Stream,
    /// Its own class, against the best of the others at its last point.
    pair: ClassPair,
    /// That pair's margin.
    margin: f64,
    /// The class that pulls while its own class wins.
    rival: usize,
    steps: usize,
    failure: Option<FailureReason>,
}

pub(super) struct Walks<'a> {
    search: &'a Search<'a>,
    pools: &'a Pools,
    numbers: Range<usize>,
    walkers: Vec<Walker>,
    /// Each walk's last point, and the one before it.
    current: Matrix,
    previous: Matrix,
    records: Vec<Vec<WalkStep>>,
    neutral: f64,
}

impl<'a> Walks<'a> {
    pub fn start(search: &'a Search<'a>, pools: &'a Pools, numbers: Range<usize>) -> Self {
        let mut current = Matrix::with_capacity(numbers.len(), search.data.rows.columns());
        let start = |walk: usize| {
            let mut stream = stream(search.seed, Purpose::Walk, walk as u64);
            let (home, rival) = pools.draw_classes(search.against, &mut stream);
            let row = pools.draw([home, rival][usize::from(stream.random::<bool>())], &mut stream);
            current.push(search.data.rows.row(row).iter().copied());
            Walker {
                stream,
                pair: ClassPair { target: home, against: rival },
                margin: 0.0,
                rival,
                steps: 0,
                failure: None,
            }
        };
        let walkers = numbers.clone().map(start).collect();
        let records = vec![Vec::new(); if search.settings.record { numbers.len() } else { 0 }];
        Self {
            search,
            pools,
            numbers,
            walkers,
            previous: current.clone(),
            current,
            records,
            neutral: neutral_margin(search.settings.tolerance),
        }
    }

    /// Steps until each walk has arrived, failed, or crossed the boundary. Returns those that crossed.
    pub fn walk(&mut self) -> Result<Vec<(usize, Bracket)>> {
        let (data, mut points) = (self.search.data, self.current.clone());
        let mut active: Vec<usize> = (0..self.walkers.len()).collect();
        let (mut crossed, mut pulled_by) = (Vec::with_capacity(active.len()), vec![None; self.records.len()]);
        for step in 0.. {
            let (logits, scale) = (self.search.decision.logits(&points)?, self.search.scale(step));
            self.record(active.iter().copied(), &points, &logits, &pulled_by);
            let failure = match scale {
                _ if step >= self.search.settings.max_steps => Some(FailureReason::StepCap),
                LEAST_SCALE.. => None,
                _ => Some(FailureReason::Stalled),
            };
            let mut evaluated = logits.rows();
            active.retain(|&index| {
                let (walker, logits) = (&mut self.walkers[index], evaluated.next().unwrap_or_default());
                let before = walker.margin;
                walker.steps = step;
                if !walker.see(logits, self.neutral) {
                    return false;
                }
                if before * walker.margin < 0.0 {
                    crossed.push((index, Bracket::new((0.0, before), (1.0, walker.margin))));
                    return false;
                }
                walker.failure = failure;
                failure.is_none()
            });
            if active.is_empty() {
                break;
            }
            points.truncate(active.len());
            for (&index, point) in active.iter().zip(points.rows_mut()) {
                let walker = &mut self.walkers[index];
                let losing_class = [walker.pair.target, walker.rival][usize::from(walker.margin > 0.0)];
                let target = self.pools.draw(losing_class, &mut walker.stream);
                let magnitude = (distance_from_half(walker.margin) * scale).min(1.0) as f32;
                let (current, previous, target_row) =
                    (self.current.row_mut(index), self.previous.row_mut(index), data.rows.row(target));
                for (((current, previous), point), target) in
                    current.iter_mut().zip(previous).zip(point).zip(target_row)
                {
                    *previous = *current;
                    *current += magnitude * (target - *current);
                    *point = *current;
                }
                if let Some(pulled_by) = pulled_by.get_mut(index) {
                    *pulled_by = Some(data.row_numbers[target]);
                }
            }
        }
        Ok(crossed)
    }

    /// Finds the root between the last two points of each walk that crossed.
    pub fn close_in(&mut self, mut open: Vec<(usize, Bracket)>) -> Result<()> {
        let mut points = self.current.clone();
        while !open.is_empty() {
            points.truncate(open.len());
            for ((index, bracket), point) in open.iter().zip(points.rows_mut()) {
                let guess = between(self.previous.row(*index), self.current.row(*index), bracket.guess());
                point.iter_mut().zip(guess).for_each(|(value, guess)| *value = guess);
            }
            let logits = self.search.decision.logits(&points)?;
            self.record(open.iter().map(|(index, _)| *index), &points, &logits, &[]);
            let mut evaluated = points.rows().zip(logits.rows());
            open.retain_mut(|(index, bracket)| {
                let (walker, (point, logits)) = (&mut self.walkers[*index], evaluated.next().unwrap_or_default());
                walker.steps += 1;
                if !walker.see(logits, self.neutral) {
                    self.current.row_mut(*index).copy_from_slice(point);
                    return false;
                }
                walker.failure = (!bracket.narrow(walker.margin)).then_some(FailureReason::Jump);
                walker.failure.is_none()
            });
        }
        Ok(())
    }

    fn record(
        &mut self,
        indices: impl Iterator<Item = usize>,
        points: &Matrix,
        logits: &Matrix,
        pulled_by: &[Option<usize>],
    ) {
        if !self.search.settings.record {
            return;
        }
        for (index, (point, logits)) in indices.zip(points.rows().zip(logits.rows())) {
            let probability = sigmoid(self.walkers[index].pair_at(logits).margin(logits)) as f32;
            self.records[index].push(WalkStep {
                point: point.to_vec(),
                probability,
                pulled_by: pulled_by.get(index).copied().flatten(),
            });
        }
    }

    pub fn into_samples(self) -> BoundarySamples {
        let mut found = BoundarySamples { walks: self.records, ..BoundarySamples::empty(self.current.columns()) };
        found.samples.reserve(self.walkers.len());
        for ((walk, walker), end) in self.numbers.zip(self.walkers).zip(self.current.rows()) {
            if let Some(reason) = walker.failure {
                found.failures.push(Failure { walk, reason });
                continue;
            }
            let ClassPair { target, against } = walker.pair;
            let pair = ClassPair { target: target.max(against), against: target.min(against) };
            let margin =
                [-1.0, 1.0][usize::from(pair.target == target)] * walker.margin + self.search.decision.offset(pair);
            let score = (0.5 + distance_from_half(margin).copysign(margin)) as f32;
            found.baselines.push(end.iter().copied());
            found.samples.push(BoundarySample { walk, pair, score, steps: walker.steps });
        }
        found
    }
}

impl Walker {
    #[inline(always)]
    fn pair_at(&self, logits: &[f32]) -> ClassPair {
        if logits.len() == 2 {
            self.pair
        } else {
            ClassPair { against: argmax_except(logits, self.pair.target), ..self.pair }
        }
    }

    /// Takes in the logits at a new point. Returns whether the walk goes on.
    #[inline(always)]
    fn see(&mut self, logits: &[f32], neutral: f64) -> bool {
        self.pair = self.pair_at(logits);
        self.margin = self.pair.margin(logits);
        if !self.margin.is_finite() {
            self.failure = Some(FailureReason::NotFinite);
            return false;
        }
        self.margin.abs() > neutral
    }
}

/// `|p − ½|` for the probability `p` of a margin.
#[inline(always)]
fn distance_from_half(margin: f64) -> f64 {
    1.0 / (1.0 + tail(margin)) - 0.5
}
