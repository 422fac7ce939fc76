//! The contrast point: where the boundary is met when all columns that help go one share of the way from a sample to a
//! reference.
//!
//! A linear margin has a closed form. Any other is linearised again and again, and the shares move half of the way to
//! each solution. A linearisation takes the running mean of the gradients so far, because a single one jumps at every
//! kink of a network, and would leave shares on columns that help at one point only. The shares then grow or shrink
//! together until they meet the boundary.

use super::bracket::Bracket;
use super::ray::{Ray, Side, even_stops, first_roots};
use super::shares::{Condition, Taper};
use super::{Decision, FOOT_POINT_TOLERANCE, neutral_margin};
use crate::Matrix;
use crate::data::Schema;
use crate::error::Result;
use crate::model::{ClassPair, Vertex};
use crate::numeric::{argmax, argmax_except, dot};

/// The linearisations, and the points at which the finished path is tested for an earlier crossing.
const STEPS_AND_STOPS: (usize, usize) = (16, 48);
const FOR_LARGE_MODEL: (usize, usize) = (10, 4);
/// The least weight of the newest gradient in the running mean.
const LEAST_WEIGHT: f64 = 0.1;
/// A column that has helped so far and now hinders would get a negative attribution, so that gradient counts this often.
const SETBACK: f64 = 3.0;
/// A column's gain near the sample counts for at most this many times its gain over the whole way. So a column that
/// argues for the other class stays where it is, even if its first step would help.
const MOST_OF_WHOLE_GAIN: f64 = 4.0;
/// Shares that move less than this have settled, as they do at once under a linear margin.
const SETTLED: f64 = 1e-7;
/// Where the boundary is looked for, in the measure of [`Aim::grown`].
const GROWTH: [f64; 10] = [1.0, 1.08, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 2.75, 3.0];

/// A sample and its reference.
pub(crate) struct Aim<'a> {
    pub sample: &'a [f32],
    /// The decision's, at the sample.
    pub logits: &'a [f32],
    pub reference: &'a [f32],
    /// The class that leads at the sample, against the one to reach.
    pub pair: ClassPair,
    pub others: Others,
}

/// What the classes outside an aim's pair may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Others {
    /// Whichever comes to lead first takes the rival's place.
    Compete,
    /// They stay this far below the pair, in logits.
    StayBelow(f64),
    /// They may lead.
    Ignored,
}

pub(crate) struct ContrastPoint {
    pub point: Vec<f32>,
    /// For each column, the share of the way that it has gone.
    pub shares: Vec<f32>,
    /// The two classes that tie there.
    pub tie: ClassPair,
}

/// Finds contrast points for rows of one schema.
pub(crate) struct Contraster {
    /// For each feature, its column. The features of a category share one.
    column_of: Vec<usize>,
    columns: usize,
    taper: Taper,
}

impl Contraster {
    pub fn new(schema: &Schema) -> Self {
        let (columns, mut column_of) = (schema.columns(), vec![0; schema.size()]);
        for (index, column) in columns.iter().enumerate() {
            column.features().iter().for_each(|&feature| column_of[feature] = index);
        }
        Self {
            column_of,
            columns: columns.len(),
            taper: if schema.kind().has_one_unit { Taper::Largest } else { Taper::Mean },
        }
    }

    pub fn by_column(&self, of_features: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns];
        self.column_of.iter().zip(of_features).for_each(|(&column, value)| sums[column] += value);
        sums
    }

    /// For each feature, what it argues for the other class, as a negative share of all that argues for the sample's own.
    /// A category's is on the feature of the sample's own value.
    pub fn opposing(&self, aim: &Aim, whole_gains: &[f64]) -> Vec<f32> {
        let lead = |feature: usize| aim.sample[feature] - aim.reference[feature];
        let mut bearers = vec![None; self.columns];
        for (feature, &column) in self.column_of.iter().enumerate() {
            bearers[column] = bearers[column].filter(|&other| lead(other) >= lead(feature)).or(Some(feature));
        }
        let helping: f64 = whole_gains.iter().map(|gain| gain.max(0.0)).sum();
        let mut opposing = vec![0.0; self.column_of.len()];
        for (feature, gain) in bearers.into_iter().flatten().zip(whole_gains).filter(|_| helping > 0.0) {
            opposing[feature] = (gain.min(0.0) / helping) as f32;
        }
        opposing
    }

    /// Each aim's contrast point, or `None` if no boundary was found between its sample and its reference.
    /// `whole_gains` are each column's part of the margin's rise from the reference to the sample.
    pub fn points(
        &self,
        decision: &Decision,
        aims: &[Aim],
        whole_gains: &[Vec<f64>],
    ) -> Result<Vec<Option<ContrastPoint>>> {
        let (steps, stops) = if decision.is_large() { FOR_LARGE_MODEL } else { STEPS_AND_STOPS };
        let mut roots = self.roots(decision, aims, &self.descend(decision, aims, whole_gains, steps)?)?;
        pull_back(decision, aims, &mut roots, stops)?;
        let finish = |(aim, root): (&Aim, Option<Root>)| {
            let (point, logits) = root?;
            let tie = aim.side().pair(&logits);
            (aim.others == Others::Ignored || tie.contains(argmax(&logits))).then(|| ContrastPoint {
                shares: self.shares_at(aim, &point),
                point,
                tie,
            })
        };
        Ok(aims.iter().zip(roots).map(finish).collect())
    }

    fn point<'a>(&'a self, aim: &'a Aim, share: impl Fn(usize) -> f64 + 'a) -> impl Iterator<Item = f32> + 'a {
        (aim.sample.iter().zip(aim.reference).zip(&self.column_of)).map(move |((&own, &other), &column)| {
            (f64::from(own) + share(column) * (f64::from(other) - f64::from(own))) as f32
        })
    }

    fn shares_at(&self, aim: &Aim, point: &[f32]) -> Vec<f32> {
        let mut sums = vec![[0.0; 2]; self.columns];
        for (feature, &column) in self.column_of.iter().enumerate() {
            let from_sample = |row: &[f32]| (f64::from(row[feature]) - f64::from(aim.sample[feature])).abs();
            sums[column] = [sums[column][0] + from_sample(point), sums[column][1] + from_sample(aim.reference)];
        }
        sums.into_iter().map(|[gone, way]| if way > 0.0 { (gone / way) as f32 } else { 0.0 }).collect()
    }

    /// Takes a margin's gradient into the running mean of its gains, with a weight.
    fn update(&self, gains: &mut [f64], aim: &Aim, gradient: &[f32], weight: f64) {
        let ways = aim.sample.iter().zip(aim.reference).map(|(&own, &other)| f64::from(own) - f64::from(other));
        let newest = self.by_column(ways.zip(gradient).map(|(way, &slope)| way * f64::from(slope)));
        for (gain, newest) in gains.iter_mut().zip(newest) {
            let times = if (newest < 0.0) & (*gain > 0.0) { SETBACK } else { 1.0 };
            *gain += weight.max(LEAST_WEIGHT) * (times * newest - *gain);
        }
    }

    /// Advances all aims together, with one batch of gradients for each step. The whole gains are the first in the mean.
    fn descend(
        &self,
        decision: &Decision,
        aims: &[Aim],
        whole_gains: &[Vec<f64>],
        steps: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let at_first = |(aim, gains): (&Aim, &Vec<f64>)| {
            Condition { gains, needed: aim.pair.margin(aim.logits) }.equal_shares(self.taper)
        };
        let mut shares: Vec<Vec<f64>> = aims.iter().zip(whole_gains).map(at_first).collect();
        let (mut tie_gains, mut third_gains) = (whole_gains.to_vec(), vec![Vec::new(); aims.len()]);
        let mut open: Vec<(usize, ClassPair)> = aims.iter().map(|aim| aim.pair).enumerate().collect();
        for step in 0..steps {
            let mut points = Matrix::with_capacity(open.len(), decision.features());
            for &(row, _) in &open {
                let shares = &shares[row][..];
                points.push(self.point(&aims[row], |column| shares[column]));
            }
            let pairs: Vec<ClassPair> = open.iter().map(|&(_, pair)| pair).collect();
            let (logits, gradients) = decision.logits_and_gradients(&points, &pairs)?;
            let third_at = |place: usize| aims[open[place].0].third(logits.row(place));
            let (places, thirds): (Vec<usize>, Vec<ClassPair>) =
                (0..open.len()).filter_map(|place| Some((place, third_at(place)?.0))).unzip();
            let (_, third_gradients) = decision.logits_and_gradients(&points.select(&places), &thirds)?;

            let (mut third_gradients, mut places) = (third_gradients.rows(), 0..);
            open.retain_mut(|(row, pair)| {
                let (aim, shares, place) = (&aims[*row], &mut shares[*row], places.next().unwrap_or(0));
                let logits = logits.row(place);
                self.update(&mut tie_gains[*row], aim, gradients.row(place), 1.0 / (step + 2) as f64);
                let mut gains = tie_gains[*row].clone();
                for (gain, whole) in gains.iter_mut().zip(&whole_gains[*row]).filter(|_| *pair == aim.pair) {
                    *gain = gain.min(MOST_OF_WHOLE_GAIN * whole);
                }
                let tie = Condition { gains: &gains, needed: pair.margin(logits) + dot(&gains, shares) };
                let solution = match aim.third(logits) {
                    Some((third, clearance)) => {
                        let (gains, gradient) = (&mut third_gains[*row], third_gradients.next().unwrap_or_default());
                        gains.resize(self.columns, 0.0);
                        self.update(gains, aim, gradient, 1.0 / (step + 1) as f64);
                        let needed = third.margin(logits) + clearance + dot(gains, shares);
                        tie.equal_shares_with(&Condition { gains, needed }, self.taper)
                    }
                    None => tie.equal_shares(self.taper),
                };
                let mut has_moved = false;
                for (share, solution) in shares.iter_mut().zip(solution) {
                    has_moved |= (solution - *share).abs() > SETTLED;
                    *share = f64::midpoint(*share, solution);
                }
                let rival =
                    if aim.others == Others::Compete { argmax_except(logits, pair.target) } else { pair.against };
                std::mem::replace(&mut pair.against, rival) != rival || has_moved
            });
        }
        Ok(shares)
    }

    /// The point and the logits where each aim's shares meet the boundary as they grow.
    fn roots(&self, decision: &Decision, aims: &[Aim], shares: &[Vec<f64>]) -> Result<Vec<Option<Root>>> {
        enum ScaleSearch {
            /// At this index of `GROWTH`, after this place and margin.
            Growing(usize, (f64, f64)),
            Closing(Bracket),
        }
        let (sharp, mut roots, mut open) = (neutral_margin(FOOT_POINT_TOLERANCE) / 8.0, vec![None; aims.len()], vec![]);
        for (row, aim) in aims.iter().enumerate() {
            match aim.side().margin(aim.logits) {
                margin if margin <= sharp => roots[row] = Some((aim.sample.to_vec(), aim.logits.to_vec())),
                margin => open.push((row, ScaleSearch::Growing(0, (0.0, margin)))),
            }
        }
        let point = |row: usize, search: &ScaleSearch| {
            let growth = match search {
                ScaleSearch::Growing(index, _) => GROWTH[*index],
                ScaleSearch::Closing(bracket) => bracket.guess(),
            };
            self.point(&aims[row], move |column| Aim::grown(shares[row][column], growth))
        };
        while !open.is_empty() {
            let logits = decision.logits_of(open.iter().map(|(row, search)| point(*row, search)))?;
            let mut logits = logits.rows();
            open.retain_mut(|(row, search)| {
                let (side, root, logits) = (aims[*row].side(), &mut roots[*row], logits.next().unwrap_or_default());
                let margin = side.margin(logits);
                let is_nearer = |(_, best): &Root| margin.abs() < side.margin(best).abs();
                if root.as_ref().map_or(margin <= sharp, is_nearer) {
                    *root = Some((point(*row, search).collect(), logits.to_vec()));
                }
                match *search {
                    _ if !margin.is_finite() || margin.abs() <= sharp => return false,
                    ScaleSearch::Closing(ref mut bracket) => return bracket.narrow(margin),
                    ScaleSearch::Growing(index, before) if margin < 0.0 => {
                        *search = ScaleSearch::Closing(Bracket::new(before, (GROWTH[index], margin)))
                    }
                    ScaleSearch::Growing(index, _) if index + 1 == GROWTH.len() => return false,
                    ScaleSearch::Growing(index, _) => {
                        *search = ScaleSearch::Growing(index + 1, (GROWTH[index], margin))
                    }
                }
                true
            });
        }
        Ok(roots)
    }
}

/// A point of the boundary, and the logits there.
type Root = (Vec<f32>, Vec<f32>);

/// Replaces each root by an earlier one on the straight path from its sample, if there is one.
fn pull_back(decision: &Decision, aims: &[Aim], roots: &mut [Option<Root>], even: usize) -> Result<()> {
    let (mut owners, mut rays) = (Vec::new(), Vec::new());
    for (aim, root) in aims.iter().zip(roots) {
        let Some(root) = root.as_mut().filter(|(point, _)| point != aim.sample) else { continue };
        let pieces = decision.pieces(aim.sample, &root.0);
        let is_clear = |end: &Vertex| {
            let ClassPair { target, against } = aim.side().pair(&end.logits);
            end.logits[target] > end.logits[against]
        };
        if pieces.as_ref().is_some_and(|ends| ends.iter().rev().skip(1).all(is_clear)) {
            continue;
        }
        let mut stops = pieces.map_or_else(|| even_stops(even), |ends| ends.iter().map(|end| end.at[0]).collect());
        stops.pop();
        rays.push(Ray { from: aim.sample.to_vec(), to: root.0.clone(), side: aim.side(), stops });
        owners.push(root);
    }
    for (root, earlier) in owners.into_iter().zip(first_roots(decision, &rays, 0.0)?) {
        earlier.into_iter().for_each(|earlier| *root = (earlier.point, earlier.logits));
    }
    Ok(())
}

impl Aim<'_> {
    /// A path from the predicted class ends at its first boundary, whichever class lies beyond.
    fn side(&self) -> Side {
        let is_leaving = self.others != Others::Ignored && argmax(self.logits) == self.pair.target;
        if is_leaving { Side::Leaving(self.pair.target) } else { Side::Between(self.pair) }
    }

    /// The likeliest class that must stay below the pair, against the leading one, and by how much it must.
    fn third(&self, logits: &[f32]) -> Option<(ClassPair, f64)> {
        let Others::StayBelow(clearance) = self.others else { return None };
        let thirds = (0..logits.len()).filter(|&class| !self.pair.contains(class));
        let target = thirds.max_by(|&a, &b| logits[a].total_cmp(&logits[b]))?;
        Some((ClassPair { target, against: self.pair.target }, clearance))
    }

    /// A share is multiplied by `growth` up to 2, and from there goes on to the reference, which it reaches at 3.
    fn grown(share: f64, growth: f64) -> f64 {
        let share = (share * growth.min(2.0)).min(1.0);
        share + (1.0 - share) * (growth - 2.0).max(0.0)
    }
}
