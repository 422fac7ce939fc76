//! Algorithm 1 of Morasso et al. (2025), as its prose and Figure 2 describe it, for a batch of walks.
//!
//! A walk starts at a row of the data and steps toward a random row of the losing class, by `|p − ½| · sf(step)` of the
//! way. Once two of its points lie on opposite sides, a root finder finishes between them. Every point is a blend of
//! rows, so the samples stay within the data's convex hull.

use std::hint::select_unpredictable;
use std::ops::Range;

use rand::Rng;

use super::bracket::Bracket;
use super::pools::pick;
use super::positions::Positions;
use super::sorting::{Sorting, keep};
use super::{BoundarySample, BoundarySamples, Failure, FailureReason, Pools, Search, WalkStep, neutral_margin};
use crate::Matrix;
use crate::error::Result;
use crate::model::{ClassPair, vectorized};
use crate::numeric::{argmax_except, sigmoid, tail};
use crate::random::{Purpose, Stream, keyed_stream, stream_key};

/// A scaling function below this moves no float32.
pub(super) const LEAST_SCALE: f64 = 1e-7;

/// A walk that is still being pulled.
#[derive(Clone)]
struct Walker {
    stream: Stream,
    /// Its place in the batch.
    index: u32,
    /// Its own class, and the one that pulls while that wins.
    classes: [u32; 2],
}

/// A walk that is pulled no more, at its last point so far.
#[derive(Clone, Copy)]
struct Ending {
    index: usize,
    /// Its own class, against the best of the others.
    pair: ClassPair,
    margin: f64,
    /// The share of its last pull that it has gone back.
    back: f64,
    steps: usize,
    failure: Option<FailureReason>,
}

/// A batch of walks, made together with one call of the classifier for each step.
struct Walks<'a, P> {
    search: &'a Search<'a>,
    pools: &'a Pools,
    positions: P,
    /// In the order in which they were set aside.
    endings: Vec<Ending>,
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
    let (key, count) = (stream_key(search.seed, Purpose::Walk), numbers.len());
    let (mut walkers, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for (index, walk) in (0..).zip(numbers.clone()) {
        let mut stream = keyed_stream(key, walk as u64);
        let (home, rival) = pools.draw_classes(search.against, &mut stream);
        rows.push(pools.draw(select_unpredictable(stream.random(), rival, home), &mut stream));
        walkers.push(Walker { stream, index, classes: [home as u32, rival as u32] });
    }
    let records = vec![Vec::new(); if search.settings.record { count } else { 0 }];
    let (neutral, endings) = (neutral_margin(search.settings.tolerance), Vec::with_capacity(count));
    let mut walks = Walks { search, pools, positions: place(&rows)?, endings, records, neutral };
    let crossed = walks.walk(walkers)?;
    walks.close_in(crossed)?;

    let Walks { mut positions, endings, records, .. } = walks;
    let mut slots = vec![0; count];
    endings.iter().enumerate().for_each(|(slot, ending)| slots[ending.index] = slot);
    positions.go_back(slots.iter().map(|&slot| (slot, endings[slot].back)))?;
    let ends = positions.moved()?;
    let mut found = BoundarySamples { walks: records, ..BoundarySamples::empty(ends.columns()) };
    found.reserve(count);
    let mut scores: Vec<f64> = endings.iter().map(|ending| own_margin(search, ending.pair, ending.margin)).collect();
    vectorized(
        #[inline(always)]
        || scores.iter_mut().for_each(|margin| *margin = score_of(*margin)),
    );
    for ((walk, slot), end) in numbers.zip(slots).zip(ends.rows()) {
        match endings[slot] {
            Ending { failure: Some(reason), .. } => found.failures.push(Failure { walk, reason }),
            Ending { pair, steps, .. } => {
                found.push(end, BoundarySample { walk, pair: ordered(pair), score: scores[slot] as f32, steps });
            }
        }
    }
    Ok(found)
}

/// `margin` is the pair's, of the decision's logits.
pub(super) fn arrival(search: &Search, walk: usize, pair: ClassPair, margin: f64, steps: usize) -> BoundarySample {
    BoundarySample { walk, pair: ordered(pair), score: score_of(own_margin(search, pair, margin)) as f32, steps }
}

/// With the later class as the target.
#[inline(always)]
fn ordered(ClassPair { target, against }: ClassPair) -> ClassPair {
    ClassPair { target: target.max(against), against: target.min(against) }
}

/// The model's own margin of the ordered pair.
#[inline(always)]
fn own_margin(search: &Search, pair: ClassPair, margin: f64) -> f64 {
    [-1.0, 1.0][usize::from(pair.target > pair.against)] * margin + search.decision.offset(ordered(pair))
}

#[inline(always)]
fn score_of(margin: f64) -> f64 {
    0.5 + distance_from_half(margin).copysign(margin)
}

impl<P: Positions> Walks<'_, P> {
    /// Steps until each walk has arrived, failed, or crossed the boundary. Returns the slots of those that crossed.
    fn walk(&mut self, mut walkers: Vec<Walker>) -> Result<Vec<(usize, Bracket)>> {
        let (mut crossed, mut sorting) = (Vec::with_capacity(walkers.len()), Sorting::default());
        let (mut before, mut margins, mut shares, mut targets) = (vec![0.0; walkers.len()], vec![], vec![], vec![]);
        for step in 0.. {
            let (logits, scale) = (self.positions.logits_of_moved(self.search.decision)?, self.search.scale(step));
            let homes = walkers.iter().map(|walker| walker.classes[0] as usize);
            self.record(walkers.iter().map(|walker| walker.index as usize).zip(homes.clone()), &logits, &targets)?;
            find_margins(&mut margins, homes, &logits);
            let failure = match scale {
                _ if step >= self.search.settings.max_steps => Some(FailureReason::StepCap),
                LEAST_SCALE.. => None,
                _ => Some(FailureReason::Stalled),
            };
            let (neutral, may_go_on) = (self.neutral, failure.is_none());
            let [going, stopping] = sorting.sort(
                margins
                    .iter()
                    .zip(&before)
                    .map(|(&margin, before)| may_go_on & is_off(margin, neutral) & (before * margin >= 0.0)),
            );

            self.positions.set_aside(stopping)?;
            for &place in stopping {
                let (walker, margin, before) = (&walkers[place], margins[place], before[place]);
                let failure = match is_off(margin, neutral) {
                    true if before * margin < 0.0 => {
                        crossed.push((self.endings.len(), Bracket::new((0.0, margin), (1.0, before))));
                        None
                    }
                    true => failure,
                    false => (!margin.is_finite()).then_some(FailureReason::NotFinite),
                };
                let (index, pair) = (walker.index as usize, pair_at(walker.classes[0] as usize, logits.row(place)));
                self.endings.push(Ending { index, pair, margin, back: 0.0, steps: step, failure });
            }
            if going.is_empty() {
                break;
            }

            keep(&mut walkers, going);
            keep(&mut margins, going);
            std::mem::swap(&mut before, &mut margins);
            draw_targets(&mut targets, &mut walkers, &before, self.pools);
            shares.resize(going.len(), 0.0);
            vectorized(
                #[inline(always)]
                || {
                    for (share, &margin) in shares.iter_mut().zip(&before) {
                        *share = (distance_from_half(margin) * scale).min(1.0);
                    }
                },
            );
            self.positions.pull(going, &targets, &shares)?;
        }
        Ok(crossed)
    }

    /// Finds the root between the last two points of each walk that crossed.
    fn close_in(&mut self, mut open: Vec<(usize, Bracket)>) -> Result<()> {
        let (mut margins, mut sorting) = (Vec::new(), Sorting::default());
        for steps in 1.. {
            if open.is_empty() {
                break;
            }
            self.positions.go_back(open.iter().map(|(slot, bracket)| (*slot, bracket.guess())))?;
            let logits = self.positions.logits_of_moved(self.search.decision)?;
            let endings = std::mem::take(&mut self.endings);
            let walks = open.iter().map(|&(slot, _)| (endings[slot].index, endings[slot].pair.target));
            self.record(walks.clone(), &logits, &[])?;
            find_margins(&mut margins, walks.map(|(_, home)| home), &logits);
            self.endings = endings;

            let narrow = |((_, bracket), &margin): (&mut (usize, Bracket), &f64)| {
                is_off(margin, self.neutral) & bracket.narrow(margin)
            };
            let [going, stopping] = sorting.sort(open.iter_mut().zip(&margins).map(narrow));
            for &place in stopping {
                let ((slot, bracket), margin) = (&open[place], margins[place]);
                let ending = &mut self.endings[*slot];
                ending.pair = pair_at(ending.pair.target, logits.row(place));
                (ending.margin, ending.back, ending.steps) = (margin, bracket.last_guess(), ending.steps + steps);
                if !margin.is_finite() || margin.abs() > self.neutral {
                    ending.failure =
                        Some(if margin.is_finite() { FailureReason::Jump } else { FailureReason::NotFinite });
                }
            }
            keep(&mut open, going);
        }
        Ok(())
    }

    /// `walks` are the indices and the classes of the moved. `targets` are the rows that pulled them, if any did.
    fn record(
        &mut self,
        walks: impl Iterator<Item = (usize, usize)>,
        logits: &Matrix,
        targets: &[usize],
    ) -> Result<()> {
        if !self.search.settings.record {
            return Ok(());
        }
        for (place, ((index, home), point)) in walks.zip(self.positions.moved()?.rows()).enumerate() {
            let probability = sigmoid(pair_at(home, logits.row(place)).margin(logits.row(place))) as f32;
            let pulled_by = targets.get(place).map(|&target| self.search.data.row_numbers[target]);
            self.records[index].push(WalkStep { point: point.to_vec(), probability, pulled_by });
        }
        Ok(())
    }
}

#[inline(never)]
fn draw_targets(targets: &mut Vec<usize>, walkers: &mut [Walker], margins: &[f64], pools: &Pools) {
    targets.resize(walkers.len(), 0);
    let pools = &pools.of_class[..];
    for ((target, Walker { stream, classes: [home, rival], .. }), &margin) in
        targets.iter_mut().zip(walkers).zip(margins)
    {
        let losing_class = select_unpredictable(margin > 0.0, *rival, *home);
        *target = pick(&pools[losing_class as usize], stream);
    }
}

/// A class against the best of the others.
#[inline(always)]
fn pair_at(home: usize, logits: &[f32]) -> ClassPair {
    ClassPair { target: home, against: if logits.len() == 2 { 1 - home } else { argmax_except(logits, home) } }
}

#[inline(never)]
fn find_margins(margins: &mut Vec<f64>, homes: impl Iterator<Item = usize>, logits: &Matrix) {
    margins.clear();
    match logits.columns() {
        2 => margins.extend(homes.zip(logits.values().as_chunks().0).map(|(home, &[first, second])| {
            (f64::from(second) - f64::from(first)) * (2.0 * f64::from(home as u32) - 1.0)
        })),
        _ => margins.extend(homes.zip(logits.rows()).map(|(home, logits)| pair_at(home, logits).margin(logits))),
    }
}

/// Whether a margin is a number that is not yet neutral.
#[inline(always)]
fn is_off(margin: f64, neutral: f64) -> bool {
    (margin.abs() > neutral) & (margin.abs() < f64::INFINITY)
}

/// `|p − ½|` for the probability `p` of a margin.
#[inline(always)]
fn distance_from_half(margin: f64) -> f64 {
    1.0 / (1.0 + tail(margin)) - 0.5
}
