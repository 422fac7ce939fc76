//! Algorithm 1 of Morasso et al. (2025), as its prose and Figure 2 describe it, for a batch of walks.
//!
//! A walk starts at a row of the data and steps toward a random row of the losing class, by `|p − ½| · sf(step)` of the
//! way. Once two of its points lie on opposite sides, a root finder finishes between them. Every point is a blend of
//! rows, so the samples stay within the data's convex hull.

use std::ops::Range;

use rand::Rng;

use super::bracket::Bracket;
use super::{BoundarySample, BoundarySamples, Failure, FailureReason, Pools, Search, WalkStep, neutral_margin};
use crate::matrix::{between, with_width};
use crate::model::{ClassPair, vectorized};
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

/// A batch of walks, made together with one call of the classifier for each step.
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

    pub fn finish(mut self) -> Result<BoundarySamples> {
        let crossed = self.walk()?;
        self.close_in(crossed)?;
        Ok(self.into_samples())
    }

    /// Steps until each walk has arrived, failed, or crossed the boundary. Returns those that crossed.
    fn walk(&mut self) -> Result<Vec<(usize, Bracket)>> {
        let (data, mut points) = (self.search.data, self.current.clone());
        let mut active: Vec<usize> = (0..self.walkers.len()).collect();
        let (mut crossed, mut pulled_by) = (Vec::with_capacity(active.len()), vec![None; self.records.len()]);
        let (mut margins, mut ended) = (vec![0.0; active.len()], vec![(0, 0.0); active.len()]);
        for step in 0.. {
            let (logits, scale) = (self.search.decision.logits(&points)?, self.search.scale(step));
            self.record(active.iter().copied(), &points, &logits, &pulled_by);
            // Which walks end is a matter of chance, so they are sorted out without a branch to mispredict.
            let (mut going, mut stopping) = (0, 0);
            for (place, logits) in logits.rows().enumerate() {
                let (index, walker) = (active[place], &mut self.walkers[active[place]]);
                let before = walker.margin;
                let goes_on = walker.see(logits, self.neutral) & (before * walker.margin >= 0.0);
                walker.steps = step;
                (active[going], margins[going], ended[stopping]) = (index, walker.margin, (index, before));
                (going, stopping) = (going + usize::from(goes_on), stopping + usize::from(!goes_on));
            }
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
            points.truncate(going);
            with_width(
                points.columns(),
                #[inline(always)]
                |width| {
                    for ((&index, point), &magnitude) in active.iter().zip(points.rows_mut()).zip(&*magnitudes) {
                        let walker = &mut self.walkers[index];
                        let losing_class = [walker.pair.target, walker.rival][usize::from(walker.margin > 0.0)];
                        let target = self.pools.draw(losing_class, &mut walker.stream);
                        let (current, previous) = (self.current.row_mut(index), self.previous.row_mut(index));
                        let (current, previous, point, target_row) = (
                            &mut current[..width],
                            &mut previous[..width],
                            &mut point[..width],
                            &data.rows.row(target)[..width],
                        );
                        previous.copy_from_slice(current);
                        current
                            .iter_mut()
                            .zip(target_row)
                            .for_each(|(value, target)| *value += magnitude as f32 * (target - *value));
                        point.copy_from_slice(current);
                        if let Some(pulled_by) = pulled_by.get_mut(index) {
                            *pulled_by = Some(data.row_numbers[target]);
                        }
                    }
                },
            );
        }
        Ok(crossed)
    }

    /// Finds the root between the last two points of each walk that crossed.
    fn close_in(&mut self, mut open: Vec<(usize, Bracket)>) -> Result<()> {
        let (mut points, ahead) = (self.current.clone(), self.current.clone());
        while !open.is_empty() {
            points.truncate(open.len());
            with_width(
                points.columns(),
                #[inline(always)]
                |width| {
                    for (&(index, bracket), point) in open.iter().zip(points.rows_mut()) {
                        let guess =
                            between(&self.previous.row(index)[..width], &ahead.row(index)[..width], bracket.guess());
                        for ((value, current), guess) in
                            point[..width].iter_mut().zip(&mut self.current.row_mut(index)[..width]).zip(guess)
                        {
                            (*value, *current) = (guess, guess);
                        }
                    }
                },
            );
            let logits = self.search.decision.logits(&points)?;
            self.record(open.iter().map(|(index, _)| *index), &points, &logits, &[]);
            let mut going = 0;
            for (place, logits) in logits.rows().enumerate() {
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
            open.truncate(going);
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

    fn into_samples(self) -> BoundarySamples {
        let mut found = BoundarySamples { walks: self.records, ..BoundarySamples::empty(self.current.columns()) };
        found.reserve(self.walkers.len());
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
