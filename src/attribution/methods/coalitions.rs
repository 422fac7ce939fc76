//! The methods that switch whole columns between the baseline's value and the sample's: perturbation, axis paths and
//! Shapley values.

use rand::seq::SliceRandom;

use super::attributed::Attributed;
use super::path::{Integrator, Path};
use crate::boundary::Decision;
use crate::data::Schema;
use crate::error::{Result, ensure};
use crate::random::{Purpose, stream};
use crate::settings::{Method, Route};
use crate::{Matrix, limits};

/// Up to this many columns, Shapley values go through every subset.
const MOST_EXACT_COLUMNS: usize = 12;
const DEFAULT_ORDERS: (usize, usize) = (4, 512);
/// The multiply-adds for one row: those that Shapley values may take by default, and those that are refused.
const BUDGET: u64 = 500_000_000_000;
const MOST_WORK: u64 = 20_000_000_000_000;

enum Game {
    Perturbation,
    /// In the order of the columns.
    AxisPath,
    AllSubsets,
    /// This many orders, each also run backwards.
    SampledOrders(usize),
}

pub(super) struct Coalitions {
    game: Game,
    /// The features of each column.
    columns: Vec<Vec<usize>>,
    seed: u64,
}

/// One sample and baseline, with the columns in which they differ.
struct Play<'a> {
    decision: &'a Decision<'a>,
    integrator: &'a Integrator,
    path: &'a Path<'a>,
    columns: Vec<&'a [usize]>,
}

impl Coalitions {
    /// `None` for a method of another kind.
    pub fn new(decision: &Decision, schema: &Schema, method: &Method, seed: u64) -> Result<Option<Self>> {
        let (count, cost) = (|| schema.columns().len(), decision.cost() as u64);
        let game = match *method {
            Method::Perturbation => Game::Perturbation,
            Method::Path(Route::Order(_)) => Game::AxisPath,
            Method::Shapley(None) if count() <= MOST_EXACT_COLUMNS && cost << count() <= BUDGET => Game::AllSubsets,
            Method::Shapley(orders) => {
                let affordable = || ((BUDGET / cost) as usize / count()).clamp(DEFAULT_ORDERS.0, DEFAULT_ORDERS.1);
                let orders = orders.unwrap_or_else(affordable);
                ensure!((4..=1_000_000).contains(&orders), Settings, "shapley needs from 4 to 1,000,000 orders");
                Game::SampledOrders(orders.div_ceil(2))
            }
            _ => return Ok(None),
        };
        let mut columns: Vec<Vec<usize>> = schema.columns().iter().map(|column| column.features().to_vec()).collect();
        if let Method::Path(Route::Order(first)) = method {
            ensure!(
                first.iter().all(|&feature| feature < decision.features()),
                Settings,
                "the order names a feature that the model lacks"
            );
            columns.sort_by_cached_key(|column| {
                first.iter().position(|feature| column.contains(feature)).unwrap_or(usize::MAX)
            });
        }
        let coalitions = Self { game, columns, seed };
        limits::check(cost.saturating_mul(coalitions.passes() as u64), MOST_WORK, "multiply-adds for one row")
            .map_err(|error| error.within("this method runs the model once for each feature, which ig does not"))?;
        Ok(Some(coalitions))
    }

    /// The model's passes for one path, at most.
    pub fn passes(&self) -> usize {
        match self.game {
            Game::Perturbation | Game::AxisPath => self.columns.len(),
            Game::AllSubsets => 1 << self.columns.len(),
            Game::SampledOrders(pairs) => self.columns.len().saturating_mul(2 * pairs),
        }
    }

    pub fn attribute(&self, decision: &Decision, integrator: &Integrator, path: &Path) -> Result<Attributed> {
        let moves = |column: &&[usize]| column.iter().any(|&feature| path.sample[feature] != path.baseline[feature]);
        let play = Play {
            decision,
            integrator,
            path,
            columns: self.columns.iter().map(Vec::as_slice).filter(moves).collect(),
        };
        let (mut attributed, count) = (Attributed::nothing(integrator, decision, path), play.columns.len());
        let (values, nodes) = match self.game {
            Game::AxisPath => return play.axis_path(attributed),
            Game::Perturbation => (play.perturbations(attributed.scores[1])?, count),
            Game::AllSubsets => (play.exact_shapley_values()?, 1 << count),
            Game::SampledOrders(pairs) => {
                let values;
                (values, attributed.sampling_error) = play.sampled_shapley_values(pairs, self.seed)?;
                attributed.is_exact = false;
                (values, 2 * pairs * (count + 1))
            }
        };
        // A category's value is spread over its one-hot features by how far each moves.
        let moved = |feature: usize| (f64::from(path.sample[feature]) - f64::from(path.baseline[feature])).abs();
        for (column, value) in play.columns.iter().zip(values) {
            let total: f64 = column.iter().map(|&feature| moved(feature)).sum();
            column.iter().for_each(|&feature| attributed.attributions[feature] = value * moved(feature) / total);
        }
        attributed.see_straight_line(decision, path)?;
        Ok(Attributed { nodes, ..attributed })
    }
}

impl Play<'_> {
    /// The baseline, with the sample's values in these columns.
    fn with(&self, columns: impl IntoIterator<Item = usize>) -> Vec<f32> {
        let mut point = self.path.baseline.to_vec();
        let features = columns.into_iter().flat_map(|column| self.columns[column]);
        features.for_each(|&feature| point[feature] = self.path.sample[feature]);
        point
    }

    fn scores(&self, logits: &Matrix) -> Vec<f64> {
        let pair = self.path.pair;
        logits.rows().map(|logits| self.integrator.score.at(self.decision, pair, logits)).collect()
    }

    /// The logits at each corner of an axis path, from the baseline to the sample.
    fn corners(&self, order: &[usize]) -> Result<Matrix> {
        self.decision.logits_of((0..=order.len()).map(|taken| self.with(order[..taken].iter().copied())))
    }

    fn perturbations(&self, score: f64) -> Result<Vec<f64>> {
        let all = 0..self.columns.len();
        let without = all.clone().map(|left_out| self.with(all.clone().filter(|&column| column != left_out)));
        Ok(self.scores(&self.decision.logits_of(without)?).iter().map(|without| score - without).collect())
    }

    /// Along one feature the integral is the change in score. Only a category, whose features move together, needs IG.
    fn axis_path(&self, mut total: Attributed) -> Result<Attributed> {
        let logits = self.corners(&(0..self.columns.len()).collect::<Vec<_>>())?;
        logits.rows().for_each(|logits| total.crossings.see(logits));
        total.nodes = logits.len();
        for (turn, (column, scores)) in self.columns.iter().zip(self.scores(&logits).windows(2)).enumerate() {
            if let [feature] = **column {
                total.attributions[feature] = scores[1] - scores[0];
                continue;
            }
            let (baseline, sample) = (&self.with(0..turn), &self.with(0..=turn));
            let leg = [Path { baseline, sample, logits: [logits.row(turn), logits.row(turn + 1)], ..*self.path }];
            for integral in self.integrator.integrate(self.decision, &leg, 1)? {
                total.add(&self.integrator.finished(self.decision, &leg[0], integral), 1.0);
            }
        }
        Ok(total)
    }

    fn exact_shapley_values(&self) -> Result<Vec<f64>> {
        let count = self.columns.len();
        let members = |subset: usize| (0..count).filter(move |column| subset >> column & 1 == 1);
        let scores = self.scores(&self.decision.logits_of((0..1 << count).map(|subset| self.with(members(subset))))?);
        // The chance that just these others come first: size! (count − 1 − size)! / count!
        let chance = |size: usize| {
            (0..size).fold(1.0 / count as f64, |chance, k| chance * (k + 1) as f64 / (count - 1 - k) as f64)
        };
        let chances: Vec<f64> = (0..count).map(chance).collect();
        let value = |column: usize| {
            let before = (0..scores.len()).filter(|subset| subset >> column & 1 == 0);
            before
                .map(|subset| chances[subset.count_ones() as usize] * (scores[subset | 1 << column] - scores[subset]))
                .sum()
        };
        Ok((0..count).map(value).collect())
    }

    /// The values, and the length of their standard errors.
    fn sampled_shapley_values(&self, pairs: usize, seed: u64) -> Result<(Vec<f64>, f64)> {
        let (count, mut stream) = (self.columns.len(), stream(seed, Purpose::Orders, self.path.key as u64));
        let (mut order, mut sums, mut squares) = ((0..count).collect::<Vec<_>>(), vec![0.0; count], 0.0);
        for _ in 0..pairs {
            let mut gains = vec![0.0; count];
            order.shuffle(&mut stream);
            for _ in 0..2 {
                let scores = self.scores(&self.corners(&order)?);
                order
                    .iter()
                    .zip(scores.windows(2))
                    .for_each(|(&column, ends)| gains[column] += (ends[1] - ends[0]) / 2.0);
                order.reverse();
            }
            sums.iter_mut().zip(&gains).for_each(|(sum, gain)| *sum += gain);
            squares += crate::numeric::dot(&gains, &gains);
        }
        let (pairs, means) = (pairs as f64, sums.iter().map(|sum| sum / pairs as f64).collect::<Vec<_>>());
        let variance = (squares / pairs - crate::numeric::dot(&means, &means)).max(0.0) / (pairs - 1.0);
        Ok((means, variance.sqrt()))
    }
}
