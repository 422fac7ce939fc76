//! The rows that the model puts in each class: what is typical of them, and which are near a sample.
//!
//! Wild cells, such as 999 for a missing value, are left out of everything here.

use std::sync::OnceLock;

use crate::Matrix;
use crate::boundary::{Decision, Pools};
use crate::data::{Dataset, Fences, Metric};
use crate::message::Result;
use crate::numeric::mean_and_deviation;

pub(super) struct Peers {
    pools: Pools,
    fences: Fences,
    /// For each feature, the weight of a squared difference in a distance.
    weights: Vec<f64>,
    /// Each class's mean, worked out when it is first asked for.
    means: Vec<OnceLock<Vec<f32>>>,
}

impl Peers {
    /// `logits` are the decision's for the data.
    pub fn new(decision: &Decision, data: &Dataset, mut logits: Matrix, metric: Metric) -> Result<Self> {
        let (fences, means) = (Fences::new(data), vec![OnceLock::new(); logits.columns()]);
        let moments = |feature: usize| {
            let tame = data.rows.column(feature).filter(|&value| !fences.is_wild(feature, value)).map(f64::from);
            mean_and_deviation(&tame.collect::<Vec<_>>()).unwrap_or_default()
        };
        let is_scaled = metric != Metric::Euclidean;
        let features = 0..data.rows.columns();
        let moments: Vec<_> = match (data.schema.is_scan(), is_scaled) {
            (true, true) => data.rows.moments().deviation.into_iter().map(|deviation| (0.0, Some(deviation))).collect(),
            _ if is_scaled || data.schema.is_table() => features.clone().map(moments).collect(),
            _ => Vec::new(),
        };
        let weight = |feature: usize| match is_scaled {
            true => moments[feature].1.filter(|&deviation| deviation > 0.0).map_or(0.0, |deviation| deviation.powi(-2)),
            false => 1.0,
        };

        // A wild cell can throw its row into any class, so the row is judged with the column's mean in its place.
        let cells = |row: usize| data.rows.row(row).iter().copied().enumerate();
        let wild: Vec<usize> = (0..logits.len())
            .filter(|&row| data.schema.is_table() && cells(row).any(|(feature, value)| fences.is_wild(feature, value)))
            .collect();
        let tame = |(feature, value)| if fences.is_wild(feature, value) { moments[feature].0 as f32 } else { value };
        for (&row, judged) in wild.iter().zip(decision.logits_of(wild.iter().map(|&row| cells(row).map(tame)))?.rows())
        {
            logits.row_mut(row).copy_from_slice(judged);
        }
        Ok(Self { pools: Pools::of(&logits), weights: features.map(weight).collect(), fences, means })
    }

    pub fn rows(&self, class: usize) -> &[usize] {
        self.pools.rows(class)
    }

    /// One feature's values in some rows.
    pub fn values<'a>(&'a self, data: &'a Dataset, rows: &'a [usize], feature: usize) -> impl Iterator<Item = f32> {
        rows.iter()
            .map(move |&row| data.rows.row(row)[feature])
            .filter(move |&value| !self.fences.is_wild(feature, value))
    }

    /// No lock is held meanwhile: a thread that waits for scans may take up another row's work, and come here again.
    pub fn class_mean(&self, data: &Dataset, class: usize) -> Result<&[f32]> {
        if let Some(mean) = self.means[class].get() {
            return Ok(mean);
        }
        let mean = self.mean(data, self.rows(class))?;
        Ok(self.means[class].get_or_init(|| mean))
    }

    /// A feature that is wild in all these rows gets NaN.
    pub fn mean(&self, data: &Dataset, rows: &[usize]) -> Result<Vec<f32>> {
        let mut sums = vec![(0.0, 0.0); data.rows.columns()];
        data.rows.visit(rows, |row| {
            for (feature, (&value, (sum, count))) in row.iter().zip(&mut sums).enumerate() {
                if !self.fences.is_wild(feature, value) {
                    (*sum, *count) = (*sum + f64::from(value), *count + 1.0);
                }
            }
        })?;
        Ok(sums.into_iter().map(|(sum, count): (f64, f64)| (sum / count) as f32).collect())
    }

    /// A class's rows, the nearest to a sample first.
    pub fn by_distance(&self, data: &Dataset, class: usize, sample: &[f32]) -> Result<Vec<usize>> {
        let (members, mut rows) = (self.rows(class), Vec::<(f64, usize)>::new());
        data.rows.visit(members, |row| {
            let differences = row.iter().zip(sample).map(|(&a, &b)| f64::from(a) - f64::from(b));
            let squares = differences.zip(&self.weights).map(|(difference, weight)| weight * difference * difference);
            rows.push((squares.sum(), members[rows.len()]));
        })?;
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }
}
