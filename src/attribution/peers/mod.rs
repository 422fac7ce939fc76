//! The rows that the model puts in each class: what is typical of them, and which are near a sample.
//!
//! Wild cells, such as 999 for a missing value, are left out of everything here.

mod likeness;
mod neighbours;

use std::sync::OnceLock;

use likeness::Likeness;
pub(super) use neighbours::Nearby;
use neighbours::Tree;

use super::spacing::rows_to_measure;
use crate::Matrix;
use crate::boundary::{Decision, Pools};
use crate::data::{Dataset, Fences, Metric};
use crate::error::Result;
use crate::numeric::mean_and_deviation;
use crate::random::subset;

pub(super) struct Peers {
    pools: Pools,
    fences: Fences,
    /// For each feature, the weight of a squared difference in a distance.
    weights: Vec<f64>,
    most_in_panel: usize,
    classes: Vec<Class>,
}

/// What is worked out for a class when it is first asked for.
#[derive(Default)]
struct Class {
    mean: OnceLock<Vec<f32>>,
    has_typical_mean: OnceLock<bool>,
    panel: OnceLock<Vec<usize>>,
    likeness: OnceLock<Likeness>,
    tree: OnceLock<Tree>,
}

/// No lock is held meanwhile: a thread that waits for scans may take up another row's work, and come here again.
fn kept<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Peers {
    /// `logits` are the decision's for the data.
    pub fn new(decision: &Decision, data: &Dataset, mut logits: Matrix, metric: Metric) -> Result<Self> {
        let (fences, classes) = (Fences::new(data), (0..logits.columns()).map(|_| Class::default()).collect());
        let moments = |feature: usize| {
            let tame = data.rows.column(feature).filter(|&value| !fences.is_wild(feature, value)).map(f64::from);
            mean_and_deviation(&tame.collect::<Vec<_>>()).unwrap_or_default()
        };
        let is_scaled = metric != Metric::Euclidean;
        let features = 0..data.rows.columns();
        let moments: Vec<_> = match (data.schema.kind().is_large, is_scaled) {
            (true, true) => data.rows.moments().deviation.into_iter().map(|deviation| (0.0, Some(deviation))).collect(),
            _ if is_scaled || data.schema.kind().has_columns => features.clone().map(moments).collect(),
            _ => Vec::new(),
        };
        let mut scales = Vec::from_iter(moments.iter().map(|(_, deviation)| deviation.unwrap_or(0.0)));
        if is_scaled {
            data.schema.pool_scales(&mut scales);
        }
        let weight = |feature: usize| match is_scaled {
            true if scales[feature] > 0.0 => scales[feature].powi(-2),
            _ => f64::from(!is_scaled),
        };

        // A wild cell can throw its row into any class, so the row is judged with the column's mean in its place.
        let cells = |row: usize| data.rows.row(row).iter().copied().enumerate();
        let wild: Vec<usize> = (0..logits.len())
            .filter(|&row| {
                data.schema.kind().has_columns && cells(row).any(|(feature, value)| fences.is_wild(feature, value))
            })
            .collect();
        let tame = |(feature, value)| if fences.is_wild(feature, value) { moments[feature].0 as f32 } else { value };
        for (&row, judged) in wild.iter().zip(decision.logits_of(wild.iter().map(|&row| cells(row).map(tame)))?.rows())
        {
            logits.row_mut(row).copy_from_slice(judged);
        }
        let (weights, most_in_panel) = (features.map(weight).collect(), rows_to_measure(&data.schema));
        Ok(Self { pools: Pools::of(&logits), weights, fences, most_in_panel, classes })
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

    pub fn class_mean(&self, data: &Dataset, class: usize) -> Result<&Vec<f32>> {
        kept(&self.classes[class].mean, || self.mean(data, self.rows(class)))
    }

    pub fn mean(&self, data: &Dataset, rows: &[usize]) -> Result<Vec<f32>> {
        self.fences.mean(data, rows)
    }

    /// The rows that stand for a class, so that the work for one sample does not grow with the data.
    pub fn panel(&self, class: usize) -> &[usize] {
        let all = self.rows(class);
        let draw = || subset(0, all.len(), self.most_in_panel).into_iter().map(|place| all[place]).collect();
        self.classes[class].panel.get_or_init(draw)
    }

    pub fn is_like_a_row(&self, data: &Dataset, class: usize, point: &[f32]) -> Result<bool> {
        let likeness = kept(&self.classes[class].likeness, || Likeness::new(data, self.panel(class), &self.weights))?;
        Ok(likeness.admits(point))
    }

    pub fn has_typical_mean(&self, data: &Dataset, class: usize) -> Result<bool> {
        let judge = || self.is_like_a_row(data, class, self.class_mean(data, class)?);
        kept(&self.classes[class].has_typical_mean, judge).copied()
    }

    pub fn panel_by_distance(&self, data: &Dataset, class: usize, sample: &[f32]) -> Result<Nearby> {
        let panel = self.panel(class);
        let rows = neighbours::by_distance(data, panel, &self.weights, sample)?;
        Ok(Nearby { rows, are_nearest: panel.len() == self.rows(class).len() })
    }

    /// Up to `count` rows of a class.
    pub fn nearest(&self, data: &Dataset, class: usize, sample: &[f32], count: usize) -> Result<Nearby> {
        if !data.rows.is_held() {
            let rows = neighbours::by_distance(data, self.rows(class), &self.weights, sample)?;
            return Ok(Nearby { rows, are_nearest: true });
        }
        let tree = self.classes[class].tree.get_or_init(|| Tree::new(&data.rows, self.rows(class), &self.weights));
        Ok(tree.nearest(&data.rows, &self.weights, sample, count))
    }
}
