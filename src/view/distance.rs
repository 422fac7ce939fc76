//! Distances between points: in the data's metric, or DeepView's, which also counts how the prediction changes on the way.

use crate::Matrix;
use crate::boundary::Decision;
use crate::data::Domain;
use crate::error::Result;
use crate::matrix::between;
use crate::numeric::{softmax, squared_distance};
use crate::progress::{Pace, Stage};

/// The points between two rows at which the model is asked.
pub(super) const INNER_POINTS: usize = 5;
/// The weight of the data's metric in DeepView's distance.
const LAMBDA: f64 = 0.65;

/// Measures from any row to a fixed set of points.
pub(super) struct Ruler {
    pub points: Matrix,
    embedded: Vec<Vec<f64>>,
    /// The points' class probabilities, if the prediction counts.
    predictions: Option<Vec<Vec<f64>>>,
    /// What each of the two parts of a distance is multiplied by.
    weights: [f64; 2],
}

/// A symmetric matrix of distances.
pub(super) struct Distances {
    pub count: usize,
    pub values: Vec<f64>,
}

impl Distances {
    pub fn from(&self, point: usize) -> &[f64] {
        &self.values[point * self.count..][..self.count]
    }

    /// The other points, nearest first.
    pub fn neighbours(&self, point: usize) -> Vec<usize> {
        let mut others: Vec<usize> = (0..self.count).filter(|&other| other != point).collect();
        others.sort_by(|&a, &b| self.from(point)[a].total_cmp(&self.from(point)[b]));
        others
    }
}

impl Ruler {
    /// Also gives the distances among the points. As in DeepView, each part is divided by its largest value.
    pub async fn new(
        decision: &Decision<'_>,
        domain: &Domain,
        points: Matrix,
        counts_prediction: bool,
        pace: &Pace,
    ) -> Result<(Self, Distances)> {
        let (count, embedded) = (points.len(), points.rows().map(|point| domain.embed(point)).collect());
        let logits = counts_prediction.then(|| decision.logits(&points)).transpose()?;
        let predictions = logits.map(|logits| logits.rows().map(softmax).collect());
        let mut ruler = Self { points, embedded, predictions, weights: [1.0; 2] };
        let mut parts = Vec::with_capacity(count);
        for point in 0..count {
            pace.report(Stage::Measuring, point * point, count * count).await;
            parts.push(ruler.parts(decision, domain, ruler.points.row(point), point)?);
        }
        ruler.weights = [(0, LAMBDA), (1, 1.0 - LAMBDA)].map(|(part, weight)| {
            weight / parts.iter().flatten().map(|parts| parts[part]).fold(f64::MIN_POSITIVE, f64::max)
        });
        let between = |a: usize, b: usize| if a == b { 0.0 } else { ruler.mixed(parts[a.max(b)][a.min(b)]) };
        let values = (0..count * count).map(|cell| between(cell / count, cell % count)).collect();
        Ok((ruler, Distances { count, values }))
    }

    pub fn to_all(&self, decision: &Decision, domain: &Domain, row: &[f32]) -> Result<Vec<f64>> {
        Ok(self.parts(decision, domain, row, self.points.len())?.into_iter().map(|parts| self.mixed(parts)).collect())
    }

    fn mixed(&self, [metric, prediction]: [f64; 2]) -> f64 {
        self.weights[0] * metric + self.weights[1] * prediction
    }

    /// From a row to each of the first `count` points: the distance in the metric, and the change of prediction.
    fn parts(&self, decision: &Decision, domain: &Domain, row: &[f32], count: usize) -> Result<Vec<[f64; 2]>> {
        let embedded = domain.embed(row);
        let mut parts: Vec<[f64; 2]> =
            self.embedded[..count].iter().map(|point| [squared_distance(&embedded, point).sqrt(), 0.0]).collect();
        let Some(predictions) = &self.predictions else { return Ok(parts) };
        let own = softmax(decision.logits_of([row.iter().copied()])?.values());
        let inner = self.points.rows().take(count).flat_map(|point| {
            (1..=INNER_POINTS).map(move |step| between(row, point, step as f64 / (INNER_POINTS + 1) as f64))
        });
        let inner: Vec<Vec<f64>> = decision.logits_of(inner)?.rows().map(softmax).collect();
        for ((parts, inner), last) in parts.iter_mut().zip(inner.chunks(INNER_POINTS)).zip(predictions) {
            let (starts, ends) = ([&own].into_iter().chain(inner), inner.iter().chain([last]));
            parts[1] = starts.zip(ends).map(|(start, end)| jensen_shannon(start, end).sqrt()).sum();
        }
        Ok(parts)
    }
}

/// In nats. An output that is not finite counts as no change.
fn jensen_shannon(p: &[f64], q: &[f64]) -> f64 {
    let term = |own: f64, other: f64| if own > 0.0 { own * libm::log(2.0 * own / (own + other)) } else { 0.0 };
    (p.iter().zip(q).map(|(&p, &q)| term(p, q) + term(q, p)).sum::<f64>() / 2.0).max(0.0)
}
