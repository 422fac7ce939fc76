//! Points laid out on a plane.

use super::distance::{Distances, INNER_POINTS, Ruler};
use super::{InverseMap, umap};
use crate::Matrix;
use crate::boundary::Decision;
use crate::data::Domain;
use crate::error::Result;
use crate::numeric::squared_distance;
use crate::progress::Pace;

/// The neighbours that trustworthiness looks at.
const TRUSTED_NEIGHBOURS: usize = 10;
/// The neighbours among which a new row is placed.
const PLACING_NEIGHBOURS: usize = 3;

pub(crate) struct Embedding {
    ruler: Ruler,
    distances: Distances,
    pub places: Vec<[f64; 2]>,
}

impl Embedding {
    /// How many points DeepView can compare with each other in this many of the model's forward passes.
    pub fn affordable_points(passes: u64) -> usize {
        (2 * passes / INNER_POINTS as u64).isqrt() as usize
    }

    /// With `counts_prediction` by DeepView's distance, and otherwise by the domain's metric.
    pub async fn new(
        decision: &Decision<'_>,
        domain: &Domain,
        points: Matrix,
        counts_prediction: bool,
        seed: u64,
        pace: &Pace,
    ) -> Result<Self> {
        let (ruler, distances) = Ruler::new(decision, domain, points, counts_prediction, pace).await?;
        Ok(Self { places: umap::layout(&distances, seed, pace).await, ruler, distances })
    }

    /// The distances that were laid out, row by row.
    pub fn distances(&self) -> &[f64] {
        &self.distances.values
    }

    /// Puts one more row among its nearest neighbours, and moves no other.
    pub fn place(&self, decision: &Decision, domain: &Domain, row: &[f32]) -> Result<[f64; 2]> {
        let mut nearest: Vec<_> = self.ruler.to_all(decision, domain, row)?.into_iter().zip(&self.places).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let weighted = nearest.iter().take(PLACING_NEIGHBOURS).map(|&(gap, place)| ((gap + 1e-12).powi(-4), place));
        let total: f64 = weighted.clone().map(|(weight, _)| weight).sum();
        Ok([0, 1].map(|axis| weighted.clone().map(|(weight, place)| weight * place[axis]).sum::<f64>() / total))
    }

    pub fn inverse(&self) -> InverseMap<'_> {
        InverseMap::new(&self.places, &self.ruler.points)
    }

    /// From 0 to 1, how far neighbours on the map are real neighbours (Venna and Kaski, 2001). `None` for very few points.
    pub fn trustworthiness(&self) -> Option<f64> {
        let (count, near) = (self.places.len(), TRUSTED_NEIGHBOURS);
        let on_map = self.places.iter().flat_map(|a| self.places.iter().map(move |b| squared_distance(a, b)));
        let on_map = Distances { count, values: on_map.collect() };
        let excess = |point: usize| {
            let real = self.distances.neighbours(point);
            let rank = |other: &usize| real.iter().position(|real| real == other).unwrap_or(0) + 1;
            on_map.neighbours(point)[..near].iter().map(|other| rank(other).saturating_sub(near)).sum::<usize>()
        };
        (count > 2 * near).then(|| {
            let worst = (count * near) as f64 * (2 * count - 3 * near - 1) as f64 / 2.0;
            1.0 - (0..count).map(excess).sum::<usize>() as f64 / worst
        })
    }
}
