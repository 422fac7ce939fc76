//! Informed Baseline Search: Algorithm 1 of Morasso et al. (2025), as its prose and Figure 2 describe it.
//!
//! A walk starts at a row of the data and steps toward a random row of the losing class, by `|p − ½| · sf(step)` of the
//! way. Once two of its points lie on opposite sides, a root finder finishes between them. Every point is a blend of
//! rows, so the samples stay within the data's convex hull.

use rand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bracket::Bracket;
use super::{Decision, neutral_margin};
use crate::data::Dataset;
use crate::error::{bail, ensure};
use crate::matrix::{batch_rows, between};
use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except, sigmoid};
use crate::progress::{self, Pace, Stage, pieces};
use crate::random::{Purpose, Stream, stream};
use crate::words::quoted;
use crate::{Limits, Matrix, Result};

/// How to search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SearchSettings {
    /// The number of walks. By default 2,000, and fewer for images.
    pub count: Option<usize>,
    /// A walk ends where its probability is this close to ½. By default 0.001.
    pub tolerance: f64,
    /// The scaling function is `step_scale · gamma^step`. By default 0.5.
    pub step_scale: f64,
    /// In (0, 1]. Below 1 the total movement is finite, so a walk can stall. By default 1.
    pub gamma: f64,
    /// A walk fails after this many steps. By default 2,000.
    pub max_steps: usize,
    /// Whether to keep every step of every walk.
    pub record: bool,
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self { count: None, tolerance: 0.001, step_scale: 0.5, gamma: 1.0, max_steps: 2_000, record: false }
    }
}

impl SearchSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(self.count != Some(0), Settings, "--count must be at least 1");
        ensure!(self.tolerance > 0.0 && self.tolerance < 0.5, Settings, "--tolerance must lie between 0 and 0.5");
        ensure!(self.gamma > 0.0 && self.gamma <= 1.0, Settings, "--gamma must be above 0 and at most 1");
        ensure!(
            self.step_scale > 0.0 && self.step_scale <= 2.0,
            Settings,
            "--step-scale must be above 0 and at most 2"
        );
        ensure!((1..=1_000_000).contains(&self.max_steps), Settings, "--max-steps must be from 1 to 1,000,000");
        Ok(())
    }

    pub(crate) fn count_for(&self, features: usize) -> usize {
        self.count.unwrap_or(match features {
            0..=256 => 2_000,
            257..=4_096 => 256,
            _ => 48,
        })
    }
}

/// Why a walk did not reach the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureReason {
    /// It used up its steps.
    StepCap,
    /// The scaling function shrank its steps to nothing.
    Stalled,
    /// The probability passes ½ without coming within the tolerance.
    Jump,
    /// The model put out NaN or infinity.
    NotFinite,
}

impl std::fmt::Display for FailureReason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::StepCap => "used up the steps allowed (raise --max-steps or --step-scale)",
            Self::Stalled => "stalled as the steps shrank (raise --gamma)",
            Self::Jump => "met a boundary too steep for the tolerance in float32 (raise --tolerance)",
            Self::NotFinite => "met NaN or infinity in the model's output",
        })
    }
}

/// A walk that did not reach the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its number.
    pub walk: usize,
    /// Why it ended.
    pub reason: FailureReason,
}

/// How a walk reached the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundarySample {
    /// Its number.
    pub walk: usize,
    /// The two classes that tie for the top there, with the later one as the target.
    pub pair: ClassPair,
    /// The probability of the target against the other.
    pub score: f32,
    /// Its steps, the root finder's included.
    pub steps: usize,
}

/// One point of a recorded walk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WalkStep {
    /// Where it is.
    pub point: Vec<f32>,
    /// The probability there of the class that the walk keeps to, against the best of the others.
    pub probability: f32,
    /// The row of the data that pulled it here. The start and the root finder's points have none.
    pub pulled_by: Option<usize>,
}

/// The outcome of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundarySamples {
    /// One row for each walk that reached the boundary.
    pub baselines: Matrix,
    /// The same walks, in the same order.
    pub samples: Vec<BoundarySample>,
    /// The other walks.
    pub failures: Vec<Failure>,
    /// Every walk by its number, if they were recorded.
    pub walks: Vec<Vec<WalkStep>>,
}

impl BoundarySamples {
    fn empty(features: usize) -> Self {
        Self { baselines: Matrix::empty(features), samples: Vec::new(), failures: Vec::new(), walks: Vec::new() }
    }
}

/// The rows that the model puts in each class, whatever their labels.
pub(crate) struct Pools {
    of_class: Vec<Vec<usize>>,
    /// The classes whose pool is not empty.
    predicted: Vec<usize>,
}

impl Pools {
    /// `logits` are those of the data's rows. `classes` names the classes in a message.
    pub fn new(logits: &Matrix, classes: &[String]) -> Result<Self> {
        let mut of_class = vec![Vec::new(); logits.columns()];
        for (row, logits) in logits.rows().enumerate().filter(|(_, logits)| logits.iter().all(|z| z.is_finite())) {
            of_class[argmax(logits)].push(row);
        }
        let predicted: Vec<usize> = (0..of_class.len()).filter(|&class| !of_class[class].is_empty()).collect();
        match predicted[..] {
            [] => bail!(Model, "the model puts out NaN or infinity for every row"),
            [only] => bail!(
                NoBoundary,
                "the model predicts the class {} for every row, so there is no decision boundary within the data. Check the data's scaling and column order, add rows of another class, or use --baseline mean",
                quoted(&classes.get(only).cloned().unwrap_or(only.to_string()))
            ),
            _ => Ok(Self { of_class, predicted }),
        }
    }

    fn draw(&self, class: usize, stream: &mut Stream) -> usize {
        let pool = &self.of_class[class];
        pool[stream.random_range(0..pool.len() as u32) as usize]
    }
}

/// Informed Baseline Search over one data set.
pub struct Search<'a> {
    decision: &'a Decision<'a>,
    data: &'a Dataset,
    settings: &'a SearchSettings,
    seed: u64,
    against: Option<usize>,
    scaling: Option<&'a (dyn Fn(usize) -> f64 + Sync)>,
}

struct Walker {
    stream: Stream,
    /// It follows the margin between this class and the best of the others.
    home: usize,
    /// The class that pulls while `home` wins.
    rival: usize,
    /// The margin at the last point of the walk proper.
    margin: f64,
    bracket: Option<Bracket>,
    pulled_by: Option<usize>,
    steps: usize,
    end: Option<std::result::Result<(ClassPair, f64), FailureReason>>,
    record: Vec<WalkStep>,
}

impl<'a> Search<'a> {
    /// A search whose walks are keyed by `seed` and their own numbers.
    pub fn new(decision: &'a Decision<'a>, data: &'a Dataset, settings: &'a SearchSettings, seed: u64) -> Self {
        Self { decision, data, settings, seed, against: None, scaling: None }
    }

    /// Samples only the boundary of this class.
    pub fn against(self, class: Option<usize>) -> Self {
        Self { against: class, ..self }
    }

    /// Replaces `step_scale · gamma^step` by the caller's own function of the step, which counts from 0.
    pub fn scaling(self, function: &'a (dyn Fn(usize) -> f64 + Sync)) -> Self {
        Self { scaling: Some(function), ..self }
    }

    /// Makes all the walks.
    pub fn run(&self) -> Result<BoundarySamples> {
        progress::finish(async |pace| {
            let pools = Pools::new(&self.decision.logits_paced(&self.data.rows, pace).await?, &[])?;
            self.run_paced(&pools, &Limits::NATIVE, pace).await
        })
    }

    pub(crate) async fn run_paced(&self, pools: &Pools, limits: &Limits, pace: &Pace) -> Result<BoundarySamples> {
        self.settings.validate()?;
        let features = self.decision.features();
        let count = self.settings.count_for(features);
        limits.check_data(count as u64, features as u64).map_err(|error| error.within("--count"))?;
        ensure!(
            !self.settings.record || count.saturating_mul(features) <= 1_000_000,
            Settings,
            "recording keeps every step: lower --count"
        );
        ensure!(
            self.against.is_none_or(|class| pools.predicted.contains(&class)),
            NoBoundary,
            "the model predicts the class of --against for no row, so its boundary is not within the data"
        );
        let batch = batch_rows(features).min(1024).min(50_000_000 / self.decision.cost()).max(4);
        let mut all = BoundarySamples::empty(features);
        for round in pieces(0..count, batch * rayon::current_num_threads() * if batch == 1024 { 8 } else { 1 }) {
            pace.report(Stage::Searching, round.start, count).await;
            for part in
                pieces(round, batch).into_par_iter().map(|walks| self.walk(pools, walks)).collect::<Result<Vec<_>>>()?
            {
                all.baselines.append(&part.baselines);
                all.samples.extend(part.samples);
                all.failures.extend(part.failures);
                all.walks.extend(part.walks);
            }
        }
        Ok(all)
    }

    fn start(&self, pools: &Pools, walk: usize) -> (Walker, usize) {
        let mut stream = stream(self.seed, Purpose::Walk, walk as u64);
        let classes = &pools.predicted;
        let home = self.against.unwrap_or_else(|| classes[stream.random_range(0..classes.len() as u32) as usize]);
        let other = classes[stream.random_range(0..classes.len() as u32 - 1) as usize];
        let rival = if other == home { classes[classes.len() - 1] } else { other };
        let row = pools.draw(if stream.random() { home } else { rival }, &mut stream);
        (
            Walker {
                stream,
                home,
                rival,
                margin: 0.0,
                bracket: None,
                pulled_by: None,
                steps: 0,
                end: None,
                record: Vec::new(),
            },
            row,
        )
    }

    /// Advances a batch of walks together, with one call of the classifier for each step.
    fn walk(&self, pools: &Pools, walks: std::ops::Range<usize>) -> Result<BoundarySamples> {
        let (mut walkers, rows): (Vec<Walker>, Vec<usize>) = walks.clone().map(|walk| self.start(pools, walk)).unzip();
        let mut points = self.data.rows.select(&rows);
        // Each walk's last point before the boundary and first one beyond it, or its end.
        let (mut before, mut beyond) = (points.clone(), points.clone());
        let (mut active, mut next): (Vec<usize>, _) =
            ((0..walkers.len()).collect(), Matrix::with_capacity(rows.len(), points.columns()));
        let neutral = neutral_margin(self.settings.tolerance);
        for step in 0.. {
            let logits = self.decision.logits(&points)?;
            let scale = self.scaling.map_or_else(
                || self.settings.step_scale * libm::pow(self.settings.gamma, step as f64),
                |function| function(step),
            );
            let mut evaluated = points.rows().zip(logits.rows());
            active.retain(|&index| {
                let Some((point, logits)) = evaluated.next() else { return false };
                let walker = &mut walkers[index];
                let pair = ClassPair { target: walker.home, against: argmax_except(logits, walker.home) };
                let margin = pair.margin(logits);
                if self.settings.record {
                    walker.record.push(WalkStep {
                        point: point.to_vec(),
                        probability: sigmoid(margin) as f32,
                        pulled_by: walker.pulled_by.take(),
                    });
                }
                if margin.abs() <= neutral {
                    beyond.row_mut(index).copy_from_slice(point);
                    (walker.end, walker.steps) = (Some(Ok((pair, margin))), step);
                    return false;
                }
                let failure = match &mut walker.bracket {
                    _ if !margin.is_finite() => Some(FailureReason::NotFinite),
                    Some(bracket) => (!bracket.narrow(margin)).then_some(FailureReason::Jump),
                    None if margin * walker.margin < 0.0 => {
                        beyond.row_mut(index).copy_from_slice(point);
                        walker.bracket = Some(Bracket::new((0.0, walker.margin), (1.0, margin)));
                        None
                    }
                    None if step >= self.settings.max_steps => Some(FailureReason::StepCap),
                    None if scale.is_nan() || scale < 1e-7 => Some(FailureReason::Stalled),
                    None => None,
                };
                match (failure, &walker.bracket) {
                    (Some(reason), _) => walker.end = Some(Err(reason)),
                    (None, Some(bracket)) => next.push(between(before.row(index), beyond.row(index), bracket.guess())),
                    (None, None) => {
                        let losing_class = if margin > 0.0 { walker.rival } else { walker.home };
                        let target = pools.draw(losing_class, &mut walker.stream);
                        let magnitude = distance_from_half(margin) * scale;
                        next.push(between(point, self.data.rows.row(target), magnitude.min(1.0)));
                        before.row_mut(index).copy_from_slice(point);
                        (walker.margin, walker.pulled_by) = (margin, Some(self.data.row_numbers[target]));
                    }
                }
                failure.is_none()
            });
            if active.is_empty() {
                break;
            }
            std::mem::swap(&mut points, &mut next);
            next.clear();
        }
        Ok(self.collect(walks, walkers, &beyond))
    }

    fn collect(&self, walks: std::ops::Range<usize>, walkers: Vec<Walker>, ends: &Matrix) -> BoundarySamples {
        let mut found = BoundarySamples::empty(ends.columns());
        for ((walk, walker), end) in walks.zip(walkers).zip(ends.rows()) {
            match walker.end {
                Some(Ok((ClassPair { target, against }, margin))) => {
                    let pair = ClassPair { target: target.max(against), against: target.min(against) };
                    let score =
                        sigmoid(if pair.target == target { margin } else { -margin } + self.decision.offset(pair))
                            as f32;
                    found.baselines.push(end.iter().copied());
                    found.samples.push(BoundarySample { walk, pair, score, steps: walker.steps });
                }
                Some(Err(reason)) => found.failures.push(Failure { walk, reason }),
                None => {}
            }
            if self.settings.record {
                found.walks.push(walker.record);
            }
        }
        found
    }
}

/// `|p − ½|` for the probability `p` of a margin.
#[inline]
fn distance_from_half(margin: f64) -> f64 {
    f64::from(1.0 / (1.0 + libm::expf(-margin.abs() as f32)) - 0.5)
}
