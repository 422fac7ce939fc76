//! Algorithm 1 of Morasso et al. (2025), as its prose and Figure 2 describe it, for a batch of walks.
//!
//! A walk starts at a row of the data and steps toward a random row of the losing class, by `|p − ½| · sf(step)` of the
//! way. Once two of its points lie on opposite sides, a root finder finishes between them. Every point is a blend of
//! rows, so the samples stay within the data's convex hull.

use std::ops::Range;

use rand::Rng;

use super::bracket::Bracket;
use super::positions::Positions;
use super::{BoundarySample, BoundarySamples, Failure, FailureReason, Pools, Search, WalkStep, neutral_margin};
use crate::matrix::with_width;
use crate::model::{ClassPair, vectorized};
use crate::numeric::{argmax_except, sigmoid, tail};
use crate::random::{Purpose, Stream, keyed_stream, stream_key};
use crate::{Matrix, Result};

/// A scaling function below this moves no float32.
pub(super) const LEAST_SCALE: f64 = 1e-7;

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

/// A batch of walks, made together with one call of the classifier for each step.
struct Walks<'a, P> {
    search: &'a Search<'a>,
    pools: &'a Pools,
    walkers: Vec<Walker>,
    positions: P,
    records: Vec<Vec<WalkStep>>,
    neutral: f64,
}

/// Makes the walks of these numbers. `place` puts them at their first rows.
pub(super) fn make<P: Positions>(
    search: &Search,
    pools: &Pools,
    numbers: Range<usize>,
    place: impl FnOnce(&[usize]) -> Result<P>,
) -> Result<BoundarySamples> {
    let key = stream_key(search.seed, Purpose::Walk);
    let start = |walk: usize| {
        let mut stream = keyed_stream(key, walk as u64);
        let (home, rival) = pools.draw_classes(search.against, &mut stream);
        let row = pools.draw([home, rival][usize::from(stream.random::<bool>())], &mut stream);
        (
            Walker {
                stream,
                pair: ClassPair { target: home, against: rival },
                margin: 0.0,
                rival,
                steps: 0,
                failure: None,
            },
            row,
        )
    };
    let (walkers, rows): (Vec<_>, Vec<_>) = numbers.clone().map(start).unzip();
    let records = vec![Vec::new(); if search.settings.record { numbers.len() } else { 0 }];
    let neutral = neutral_margin(search.settings.tolerance);
    let mut walks = Walks { search, pools, walkers, positions: place(&rows)?, records, neutral };
    let crossed = walks.walk()?;
    walks.close_in(crossed)?;

    let ends = walks.positions.into_ends()?;
    let mut found = BoundarySamples { walks: walks.records, ..BoundarySamples::empty(ends.columns()) };
    found.reserve(numbers.len());
    for ((walk, walker), end) in numbers.zip(walks.walkers).zip(ends.rows()) {
        match walker.failure {
            Some(reason) => found.failures.push(Failure { walk, reason }),
            None => found.push(end, arrival(search, walk, walker.pair, walker.margin, walker.steps)),
        }
    }
    Ok(found)
}

/// `margin` is the pair's, of the decision's logits.
#[inline(always)]
pub(super) fn arrival(
    search: &Search,
    walk: usize,
    ClassPair { target, against }: ClassPair,
    margin: f64,
    steps: usize,
) -> BoundarySample {
    let pair = ClassPair { target: target.max(against), against: target.min(against) };
    let margin = [-1.0, 1.0][usize::from(pair.target == target)] * margin + search.decision.offset(pair);
    BoundarySample { walk, pair, score: (0.5 + distance_from_half(margin).copysign(margin)) as f32, steps }
}

impl<P: Positions> Walks<'_, P> {
    /// Steps until each walk has arrived, failed, or crossed the boundary. Returns those that crossed.
    fn walk(&mut self) -> Result<Vec<(usize, Bracket)>> {
        let mut active: Vec<usize> = (0..self.walkers.len()).collect();
        let (mut crossed, mut targets) = (Vec::with_capacity(active.len()), Vec::with_capacity(active.len()));
        let (mut margins, mut ended) = (vec![0.0; active.len()], vec![(0, 0.0); active.len()]);
        for step in 0.. {
            let (logits, scale) = (self.positions.logits_of_moved(self.search.decision)?, self.search.scale(step));
            self.record(active.iter().copied(), &logits, &targets)?;
            // Which walks end is a matter of chance, so they are sorted out without a branch to mispredict.
            let (mut going, mut stopping) = (0, 0);
            with_width(
                logits.columns(),
                #[inline(always)]
                |classes| {
                    for (place, logits) in logits.values().chunks_exact(classes).enumerate() {
                        let (index, walker) = (active[place], &mut self.walkers[active[place]]);
                        let before = walker.margin;
                        let goes_on = walker.see(logits, self.neutral) & (before * walker.margin >= 0.0);
                        walker.steps = step;
                        (active[going], margins[going], ended[stopping]) = (index, walker.margin, (index, before));
                        (going, stopping) = (going + usize::from(goes_on), stopping + usize::from(!goes_on));
                    }
                },
            );
            active.truncate(going);
            for &(index, before) in &ended[..stopping] {
                let margin = self.walkers[index].margin;
                if margin.is_finite() && margin.abs() > self.neutral {
                    crossed.push((index, Bracket::new((0.0, before), (1.0, margin))));
                }
            }

            let failure = match scale {
                _ if step >= self.search.settings.max_steps => Some(FailureReason::StepCap),
                LEAST_SCALE.. => None,
                _ => Some(FailureReason::Stalled),
            };
            if active.is_empty() || failure.is_some() {
                active.iter().for_each(|&index| self.walkers[index].failure = failure);
                break;
            }

            let magnitudes = &mut margins[..going];
            vectorized(
                #[inline(always)]
                || magnitudes.iter_mut().for_each(|value| *value = (distance_from_half(*value) * scale).min(1.0)),
            );
            targets.clear();
            targets.extend(active.iter().map(|&index| {
                let walker = &mut self.walkers[index];
                let losing_class = [walker.pair.target, walker.rival][usize::from(walker.margin > 0.0)];
                self.pools.draw(losing_class, &mut walker.stream)
            }));
            self.positions.pull(&active, &targets, magnitudes)?;
        }
        Ok(crossed)
    }

    /// Finds the root between the last two points of each walk that crossed.
    fn close_in(&mut self, mut open: Vec<(usize, Bracket)>) -> Result<()> {
        while !open.is_empty() {
            self.positions.guess(&open)?;
            let logits = self.positions.logits_of_moved(self.search.decision)?;
            self.record(open.iter().map(|(index, _)| *index), &logits, &[])?;
            let mut going = 0;
            with_width(
                logits.columns(),
                #[inline(always)]
                |classes| {
                    for (place, logits) in logits.values().chunks_exact(classes).enumerate() {
                        let (index, mut bracket) = open[place];
                        let walker = &mut self.walkers[index];
                        walker.steps += 1;
                        let is_off = walker.see(logits, self.neutral);
                        let can_narrow = bracket.narrow(walker.margin);
                        if !can_narrow && is_off {
                            walker.failure = Some(FailureReason::Jump);
                        }
                        open[going] = (index, bracket);
                        going += usize::from(is_off & can_narrow);
                    }
                },
            );
            open.truncate(going);
        }
        Ok(())
    }

    /// `targets` are the rows that pulled these walks, if any did.
    fn record(&mut self, indices: impl Iterator<Item = usize>, logits: &Matrix, targets: &[usize]) -> Result<()> {
        if !self.search.settings.record {
            return Ok(());
        }
        for (place, (index, point)) in indices.zip(self.positions.moved()?.rows()).enumerate() {
            let probability = sigmoid(self.walkers[index].pair_at(logits.row(place)).margin(logits.row(place))) as f32;
            let pulled_by = targets.get(place).map(|&target| self.search.data.row_numbers[target]);
            self.records[index].push(WalkStep { point: point.to_vec(), probability, pulled_by });
        }
        Ok(())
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
