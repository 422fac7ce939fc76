//! Measures by which attributions are compared. They look only at the columns that can move.

use crate::boundary::Decision;
use crate::data::{Domain, Schema};
use crate::error::Result;
use crate::numeric::{dot, mid_rank, norm, squared_distance};

/// A curve has at most this many steps.
const CURVE_STEPS: usize = 20;

/// The features of each column that is neither constant in the data nor held fixed.
pub(crate) struct MovingColumns(Vec<Vec<usize>>);

impl MovingColumns {
    pub fn new(schema: &Schema, domain: &Domain, fixed: &[usize]) -> Self {
        let moves = |feature: &usize| domain.low[*feature] < domain.high[*feature] && !fixed.contains(feature);
        let columns = schema.columns().into_iter().map(|column| column.features().to_vec());
        Self(columns.filter(|features| features.iter().any(moves)).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The features that are a column by themselves.
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|features| features.len() == 1).flatten().copied()
    }

    pub fn sums(&self, attributions: &[f32]) -> Vec<f64> {
        self.0.iter().map(|features| features.iter().map(|&feature| f64::from(attributions[feature])).sum()).collect()
    }

    /// For each column, whether any of its features is among these.
    pub fn marked(&self, marked: &[usize]) -> Vec<bool> {
        let marked: std::collections::HashSet<_> = marked.iter().collect();
        self.0.iter().map(|features| features.iter().any(|feature| marked.contains(feature))).collect()
    }

    /// How many columns have been swapped at each point of a curve.
    pub fn curve_stops(&self) -> Vec<usize> {
        let steps = self.len().clamp(1, CURVE_STEPS);
        (0..=steps).map(|step| step * self.len() / steps).collect()
    }

    /// The target's probability as the columns of `from` take the values of `to`, the highest `ranking` first.
    pub fn curve(
        &self,
        decision: &Decision,
        [from, to]: [&[f32]; 2],
        ranking: &[f64],
        target: usize,
    ) -> Result<Vec<f64>> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by(|&a, &b| ranking[b].total_cmp(&ranking[a]));
        let point = |swapped: usize| {
            let mut point = from.to_vec();
            order[..swapped]
                .iter()
                .flat_map(|&column| &self.0[column])
                .for_each(|&feature| point[feature] = to[feature]);
            point
        };
        let logits = decision.logits_of(self.curve_stops().into_iter().map(point))?;
        Ok(logits.rows().map(|logits| decision.probabilities(logits)[target]).collect())
    }

    /// The area under a curve, over the share of the columns.
    pub fn area(&self, curve: &[f64]) -> f64 {
        let strip = |(stops, ends): (&[usize], &[f64])| (stops[1] - stops[0]) as f64 * f64::midpoint(ends[0], ends[1]);
        self.curve_stops().windows(2).zip(curve.windows(2)).map(strip).sum::<f64>() / self.len() as f64
    }
}

/// The distance between two attributions, over the longer one's length. `None` if both are zero.
pub(crate) fn relative_change(a: &[f64], b: &[f64]) -> Option<f64> {
    Some(squared_distance(a, b).sqrt() / norm(a).max(norm(b))).filter(|change| change.is_finite())
}

/// Spearman's correlation, with ties at their mean rank. `None` if either side is all one value.
pub(crate) fn rank_correlation(a: &[f64], b: &[f64]) -> Option<f64> {
    let [a, b] = [a, b].map(|values| {
        let mut sorted: Vec<f64> = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        values.iter().map(|value| mid_rank(&sorted, value) - 0.5).collect::<Vec<_>>()
    });
    Some(dot(&a, &b) / (norm(&a) * norm(&b))).filter(|correlation| correlation.is_finite())
}

/// The share of the attributions' magnitude that falls on the columns that matter. `None` if all are zero.
pub(crate) fn localization(attributions: &[f64], matters: &[bool]) -> Option<f64> {
    let found: f64 =
        attributions.iter().zip(matters).filter(|(_, matters)| **matters).map(|(value, _)| value.abs()).sum();
    Some(found / attributions.iter().map(|value| value.abs()).sum::<f64>())
        .filter(|share| share.is_finite() && matters.contains(&true))
}

/// Where k columns matter: the share of them among the k largest magnitudes. `None` if none matters, or all are zero.
pub(crate) fn precision(attributions: &[f64], matters: &[bool]) -> Option<f64> {
    let (count, mut order) = (matters.iter().filter(|&&matters| matters).count(), Vec::from_iter(0..matters.len()));
    order.sort_by(|&a, &b| attributions[b].abs().total_cmp(&attributions[a].abs()));
    // Columns without any attribution tie, and their order must not count as a find.
    let found = order[..count].iter().filter(|&&column| matters[column] && attributions[column] != 0.0).count();
    (count > 0 && norm(attributions) > 0.0).then(|| found as f64 / count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_measures_follow_their_definitions() {
        // Ranks (1, 2.5, 2.5, 4) against (1, 3, 2, 4), whose Pearson correlation is 4.5 / √(4.5 · 5).
        let tied = rank_correlation(&[-1.0, 7.0, 7.0, 9.0], &[0.1, 30.0, 2.0, 400.0]).unwrap();
        assert!((tied - 0.9_f64.sqrt()).abs() < 1e-12);
        assert!((rank_correlation(&[1.0, 2.0, 3.0], &[9.0, 5.0, 4.0]).unwrap() + 1.0).abs() < 1e-12);
        assert_eq!(rank_correlation(&[1.0, 1.0], &[1.0, 2.0]), None);
        assert_eq!(relative_change(&[3.0, 4.0], &[3.0, 0.0]), Some(0.8));
        assert_eq!(localization(&[-3.0, 1.0], &[true, false]), Some(0.75));
        assert_eq!(precision(&[-3.0, 1.0, 2.0, 0.5], &[true, true, false, false]), Some(0.5));
        assert_eq!(precision(&[0.0, 0.0, 2.0], &[true, true, false]), Some(0.0));
    }
}
