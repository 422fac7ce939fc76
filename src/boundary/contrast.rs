//! The contrast point: the point of the boundary that needs the least shares of the way from a sample to a reference.
//!
//! Each column goes its own share, from 0 to 1, and the shares' Euclidean length is what is least. A linear margin has
//! a closed form. Any other is linearised again and again, and the shares move half of the way to each solution. A
//! linearisation takes the running mean of the gradients so far, because a single one jumps at every kink of a network,
//! and would leave shares on columns that help at one point only. The shares then grow or shrink together until they meet
//! the boundary.

use super::bracket::Bracket;
use super::ray::{Ray, Side, even_stops, first_roots};
use super::{Decision, FOOT_POINT_TOLERANCE, neutral_margin};
use crate::Matrix;
use crate::data::Schema;
use crate::message::Result;
use crate::model::{ClassPair, Vertex};
use crate::numeric::{argmax, argmax_except, dot};

/// The linearisations, and the points at which the finished path is tested for an earlier crossing.
const STEPS_AND_STOPS: (usize, usize) = (20, 48);
const FOR_LARGE_MODEL: (usize, usize) = (12, 4);
/// The least weight of the newest gradient in the running mean.
const LEAST_WEIGHT: f64 = 0.1;
/// A column that has helped so far and now hinders would get a negative attribution, so that gradient counts this often.
const SETBACK: f64 = 3.0;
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
    /// How far below those two, in logits, the other classes are kept. Without it, any of them will do as the rival.
    pub clearance: Option<f64>,
}

pub(crate) struct ContrastPoint {
    pub point: Vec<f32>,
    /// For each column, the share of the way that it has gone.
    pub shares: Vec<f32>,
    /// The two classes that tie there.
    pub tie: ClassPair,
}

/// A linearised condition on the shares: `gains · shares ≥ needed`.
struct Condition<'a> {
    gains: &'a [f64],
    needed: f64,
}

/// Finds contrast points for rows of one schema.
pub(crate) struct Contraster {
    /// For each feature, its column. The features of a category share one.
    column_of: Vec<usize>,
    columns: usize,
}

impl Contraster {
    pub fn new(schema: &Schema) -> Self {
        let (columns, mut column_of) = (schema.columns(), vec![0; schema.size()]);
        for (index, column) in columns.iter().enumerate() {
            column.features().iter().for_each(|&feature| column_of[feature] = index);
        }
        Self { column_of, columns: columns.len() }
    }

    /// Each aim's contrast point, or `None` if no boundary was found between its sample and its reference.
    pub fn points(&self, decision: &Decision, aims: &[Aim]) -> Result<Vec<Option<ContrastPoint>>> {
        let (steps, stops) = if decision.is_large() { FOR_LARGE_MODEL } else { STEPS_AND_STOPS };
        let mut roots = self.roots(decision, aims, &self.descend(decision, aims, steps)?)?;
        pull_back(decision, aims, &mut roots, stops)?;
        let finish = |(aim, root): (&Aim, Option<Root>)| {
            let (point, logits) = root?;
            let tie = aim.side().pair(&logits);
            tie.contains(argmax(&logits)).then(|| ContrastPoint { shares: self.shares_at(aim, &point), point, tie })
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

    /// That a margin, which has this value at these shares, falls to zero. Its gradient joins the mean gains with a weight.
    fn condition<'a>(
        &self,
        aim: &Aim,
        shares: &[f64],
        margin: f64,
        gradient: &[f32],
        (gains, weight): (&'a mut [f64], f64),
    ) -> Condition<'a> {
        let mut newest = vec![0.0; self.columns];
        for (((&own, &other), &slope), &column) in
            aim.sample.iter().zip(aim.reference).zip(gradient).zip(&self.column_of)
        {
            newest[column] += f64::from(slope) * (f64::from(own) - f64::from(other));
        }
        for (gain, newest) in gains.iter_mut().zip(newest) {
            let times = if (newest < 0.0) & (*gain > 0.0) { SETBACK } else { 1.0 };
            *gain += weight * (times * newest - *gain);
        }
        Condition { needed: margin + dot(gains, shares), gains }
    }

    /// Advances all aims together, with one batch of gradients for each step.
    fn descend(&self, decision: &Decision, aims: &[Aim], steps: usize) -> Result<Vec<Vec<f64>>> {
        let mut shares = vec![vec![0.0; self.columns]; aims.len()];
        let (mut tie_gains, mut third_gains) = (shares.clone(), shares.clone());
        let mut open: Vec<(usize, ClassPair)> = aims.iter().map(|aim| aim.pair).enumerate().collect();
        for step in 0..steps {
            let mut points = Matrix::with_capacity(open.len(), decision.features());
            for &(row, _) in &open {
                let shares = &shares[row][..];
                points.push(self.point(&aims[row], |column| shares[column]));
            }
            let pairs: Vec<ClassPair> = open.iter().map(|&(_, pair)| pair).collect();
            let (logits, gradients) = decision.logits_and_gradients(&points, &pairs)?;
            let (places, thirds): (Vec<usize>, Vec<ClassPair>) = (open.iter().zip(logits.rows()).enumerate())
                .filter_map(|(place, (&(row, _), logits))| Some((place, aims[row].third(logits)?)))
                .unzip();
            let (_, third_gradients) = decision.logits_and_gradients(&points.select(&places), &thirds)?;
            let mut thirds = places.into_iter().zip(thirds.into_iter().zip(third_gradients.rows())).peekable();

            let (weight, pull) = ((1.0 / (step + 1) as f64).max(LEAST_WEIGHT), if step == 0 { 1.0 } else { 0.5 });
            let mut places = 0..;
            open.retain_mut(|(row, pair)| {
                let (aim, shares, place) = (&aims[*row], &mut shares[*row], places.next().unwrap_or(0));
                let logits = logits.row(place);
                let tie = self.condition(
                    aim,
                    shares,
                    pair.margin(logits),
                    gradients.row(place),
                    (&mut tie_gains[*row], weight),
                );
                let solution = match thirds.next_if(|(own, _)| *own == place) {
                    Some((_, (third, gradient))) => tie.cheapest_with(&self.condition(
                        aim,
                        shares,
                        third.margin(logits) + aim.clearance.unwrap_or(0.0),
                        gradient,
                        (&mut third_gains[*row], weight),
                    )),
                    None => tie.cheapest(),
                };
                let mut has_moved = false;
                for (share, solution) in shares.iter_mut().zip(solution) {
                    has_moved |= (solution - *share).abs() > SETTLED;
                    *share += pull * (solution - *share);
                }
                let rival = if aim.clearance.is_none() { argmax_except(logits, pair.target) } else { pair.against };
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
        if argmax(self.logits) == self.pair.target { Side::Leaving(self.pair.target) } else { Side::Between(self.pair) }
    }

    /// The likeliest class that must stay below the pair, against the leading one.
    fn third(&self, logits: &[f32]) -> Option<ClassPair> {
        let thirds = (0..logits.len()).filter(|&class| self.clearance.is_some() && !self.pair.contains(class));
        let target = thirds.max_by(|&a, &b| logits[a].total_cmp(&logits[b]))?;
        Some(ClassPair { target, against: self.pair.target })
    }

    /// A share is multiplied by `growth` up to 2, and from there goes on to the reference, which it reaches at 3.
    fn grown(share: f64, growth: f64) -> f64 {
        let share = (share * growth.min(2.0)).min(1.0);
        share + (1.0 - share) * (growth - 2.0).max(0.0)
    }
}

impl Condition<'_> {
    /// The shortest shares that meet it, or that come closest. They are a multiple of the positive gains, cut at 1.
    fn cheapest(&self) -> Vec<f64> {
        if self.needed > 0.0 && !self.gains.iter().any(|&gain| gain > 0.0) {
            // The margin is flat here, so only the reference tells where to go.
            return vec![1.0; self.gains.len()];
        }
        // Each round cuts more shares at 1, and raises the others to make up for them.
        let (mut factor, mut cut) = (0.0_f64, -1.0);
        loop {
            let (mut count, mut gained, mut squares) = (0.0, 0.0, 0.0);
            // Which gains help is a matter of chance, so there is no branch to mispredict.
            for gain in self.gains.iter().map(|&gain| if gain > 0.0 { gain } else { 0.0 }) {
                let whole = f64::from(u8::from(factor * gain >= 1.0));
                (count, gained, squares) =
                    (count + whole, gained + whole * gain, squares + (1.0 - whole) * gain * gain);
            }
            if std::mem::replace(&mut cut, count) == count || squares == 0.0 {
                return self
                    .gains
                    .iter()
                    .map(|&gain| if gain > 0.0 { (factor * gain).min(1.0) } else { 0.0 })
                    .collect();
            }
            factor = factor.max((self.needed - gained) / squares);
        }
    }

    /// The shortest shares that meet both. They are the cheapest for some blend of the two, which bisection finds.
    fn cheapest_with(&self, other: &Self) -> Vec<f64> {
        let meets_other = |shares: &[f64]| dot(other.gains, shares) >= other.needed;
        let mut shares = self.cheapest();
        if meets_other(&shares) {
            return shares;
        }
        // The first condition keeps some weight, so that the shares head for the tie even where both cannot hold.
        let (mut low, mut high) = (0.0, 0.9);
        for _ in 0..20 {
            let weight = f64::midpoint(low, high);
            let blend = |own: f64, other: f64| own + weight * (other - own);
            let gains: Vec<f64> = self.gains.iter().zip(other.gains).map(|(&own, &other)| blend(own, other)).collect();
            shares = Condition { gains: &gains, needed: blend(self.needed, other.needed) }.cheapest();
            *(if meets_other(&shares) { &mut high } else { &mut low }) = weight;
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_shares(found: Vec<f64>, wanted: &[f64]) {
        assert!(found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-5), "{found:?}");
    }

    #[test]
    fn the_cheapest_shares_follow_the_gains_up_to_the_whole_way() {
        let cheapest = |needed| Condition { gains: &[4.0, 1.0, -3.0, 2.0], needed }.cheapest();
        assert_shares(cheapest(2.1), &[0.4, 0.1, 0.0, 0.2]);
        assert_shares(cheapest(6.0), &[1.0, 0.4, 0.0, 0.8]);
        assert_shares(cheapest(9.0), &[1.0, 1.0, 0.0, 1.0]);
        assert_shares(cheapest(-1.0), &[0.0; 4]);
    }

    #[test]
    fn a_second_condition_binds_only_where_the_first_breaks_it() {
        let tie = Condition { gains: &[1.0, 1.0], needed: 1.0 };
        assert_shares(tie.cheapest_with(&Condition { gains: &[1.0, -1.0], needed: 0.4 }), &[0.7, 0.3]);
        assert_shares(tie.cheapest_with(&Condition { gains: &[1.0, -1.0], needed: -0.4 }), &[0.5, 0.5]);
    }
}
