//! A row that could exist, differs from a sample in a few columns, and gets another class from the model.
//!
//! Every new value is one that real rows of that class have. So a column of whole numbers keeps whole numbers, and a
//! category is a real one. Columns are changed one at a time, the most helpful first, and then no farther than needed.

use std::sync::OnceLock;

use super::Counterfactual;
use super::choice::Context;
use super::peers::Peers;
use crate::Matrix;
use crate::data::{Column, as_shown};
use crate::error::Result;
use crate::model::ClassPair;
use crate::numeric::argmax_except;
use crate::random::subset;

/// More changes than these are no longer few.
pub(super) const MOST_CHANGES: usize = 8;
/// The changes that the gradient promises most of, which the model then judges.
const SHORTLIST: usize = 6;
/// The new class must lead by this many logits, so that rounding in another runtime cannot undo it.
const LEAST_LEAD: f64 = 0.02;
const MOST_ROWS: usize = 2_000;
/// One value in this many is left out at each end of a column, as too rare to propose.
const RARE: usize = 40;
const HALVINGS: usize = 7;

/// The values that a column may take.
struct Options {
    features: Vec<usize>,
    /// A number column's are in rising order.
    values: Vec<Vec<f32>>,
}

impl Options {
    fn put(&self, point: &mut [f32], values: &[f32]) {
        self.features.iter().zip(values).for_each(|(&feature, &value)| point[feature] = value);
    }

    fn of(&self, point: &[f32]) -> Vec<f32> {
        self.features.iter().map(|&feature| point[feature]).collect()
    }

    /// A number column's two ends and its middle, or every category.
    fn worth_trying(&self) -> impl Iterator<Item = &[f32]> {
        let last = self.values.len().saturating_sub(1);
        let is_worth = move |index: usize| self.features.len() > 1 || [0, last / 2, last].contains(&index);
        self.values.iter().enumerate().filter(move |(index, _)| is_worth(*index)).map(|(_, values)| &values[..])
    }

    /// The first option at or past a share of the way between two values. A category cannot go part of the way.
    fn part_way(&self, from: &[f32], to: &[f32], share: f64) -> &[f32] {
        let index = match (from, to) {
            (&[from], &[to]) => {
                let wanted = (f64::from(from) + share * f64::from(to - from)) as f32;
                let first_above = self.values.partition_point(|values| values[0] < wanted);
                let last_below = self.values.partition_point(|values| values[0] <= wanted).saturating_sub(1);
                if to > from { first_above } else { last_below }
            }
            _ => self.values.iter().position(|values| values == to).unwrap_or(0),
        };
        &self.values[index.min(self.values.len() - 1)]
    }
}

/// Keeps each class's options, from when they are first needed.
pub(super) struct Counterfactuals(Vec<OnceLock<Vec<Options>>>);

impl Counterfactuals {
    pub fn new(classes: usize) -> Self {
        Self((0..classes).map(|_| OnceLock::new()).collect())
    }

    /// One in which the model predicts `class`, if a few changes are enough. `logits` are the sample's.
    pub fn find(
        &self,
        context: &Context,
        sample: &[f32],
        logits: &[f32],
        class: usize,
    ) -> Result<Option<Counterfactual>> {
        let Some(peers) = context.peers else { return Ok(None) };
        let columns = self.0[class].get_or_init(|| options(context, peers, class));
        let mut search =
            ChangeSearch { context, sample, class, point: sample.to_vec(), logits: logits.to_vec(), changed: vec![] };
        while search.shortfall(&search.logits) > 0.0 {
            if search.changed.len() == MOST_CHANGES || !search.change_one_more(columns)? {
                return Ok(None);
            }
        }
        search.undo_needless()?;
        search.go_no_farther_than_needed()?;
        let prediction = context.settings.head.scale().map(|scale| scale.output(search.logits[1].into()));
        let probability =
            if prediction.is_some() { 1.0 } else { context.decision.probabilities(&search.logits)[class] };
        Ok(Some(Counterfactual { point: search.point, class, probability, prediction }))
    }
}

fn options(context: &Context, peers: &Peers, class: usize) -> Vec<Options> {
    let (data, all) = (context.data, peers.rows(class));
    let rows: Vec<usize> = subset(0, all.len(), MOST_ROWS).into_iter().map(|index| all[index]).collect();
    let of_column = |column: Column| {
        let mut values: Vec<Vec<f32>> = match column {
            Column::Number { feature, .. } => {
                peers.values(data, &rows, feature).map(|value| vec![as_shown(value)]).collect()
            }
            Column::Category(group) => rows
                .iter()
                .map(|&row| group.features.iter().map(|&feature| data.rows.row(row)[feature]).collect())
                .collect(),
        };
        values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let rare = if column.features().len() == 1 { values.len() / RARE } else { 0 };
        values.truncate(values.len() - rare);
        values.drain(..rare);
        values.dedup();
        Options { features: column.features().to_vec(), values }
    };
    let is_free = |column: &Column| !column.features().iter().any(|feature| context.settings.fixed.contains(feature));
    data.schema.columns().into_iter().filter(is_free).map(of_column).collect()
}

struct ChangeSearch<'a> {
    context: &'a Context<'a>,
    sample: &'a [f32],
    class: usize,
    point: Vec<f32>,
    /// At the point.
    logits: Vec<f32>,
    changed: Vec<&'a Options>,
}

impl<'a> ChangeSearch<'a> {
    fn pair(&self, logits: &[f32]) -> ClassPair {
        ClassPair { target: argmax_except(logits, self.class), against: self.class }
    }

    /// The logits that the class still lacks.
    fn shortfall(&self, logits: &[f32]) -> f64 {
        let lacking = self.pair(logits).margin(logits) + LEAST_LEAD;
        if logits.iter().all(|z| z.is_finite()) { lacking } else { f64::INFINITY }
    }

    /// Moves to a point if the class leads there.
    fn try_point(&mut self, point: Vec<f32>) -> Result<bool> {
        let logits = self.context.decision.logits(&Matrix::from_rows(point.len(), [&point]))?;
        let leads = self.shortfall(logits.row(0)) <= 0.0;
        if leads {
            (self.point, self.logits) = (point, logits.row(0).to_vec());
        }
        Ok(leads)
    }

    /// Returns whether any change helps.
    fn change_one_more(&mut self, columns: &'a [Options]) -> Result<bool> {
        let (decision, here) = (self.context.decision, Matrix::from_rows(self.point.len(), [&self.point]));
        let (_, gradient) = decision.logits_and_gradients(&here, &[self.pair(&self.logits)])?;
        let promise = |column: &Options, values: &[f32]| -> f64 {
            let gain = |(&feature, &value): (&usize, &f32)| gradient.row(0)[feature] * (self.point[feature] - value);
            column.features.iter().zip(values).map(gain).sum::<f32>().into()
        };
        let unchanged = columns.iter().filter(|column| !self.changed.iter().any(|other| std::ptr::eq(*other, *column)));
        let mut changes: Vec<(f64, &Options, &[f32])> = unchanged
            .flat_map(|column| column.worth_trying().map(move |values| (promise(column, values), column, values)))
            .collect();
        changes.sort_by(|a, b| b.0.total_cmp(&a.0));
        changes.truncate(SHORTLIST);
        let mut points = Matrix::from_rows(self.point.len(), changes.iter().map(|_| &self.point));
        points.rows_mut().zip(&changes).for_each(|(point, (_, column, values))| column.put(point, values));
        let logits = decision.logits(&points)?;
        let shortfall = |&index: &usize| self.shortfall(logits.row(index));
        let best = (0..changes.len()).min_by(|a, b| shortfall(a).total_cmp(&shortfall(b)));
        let Some(best) = best.filter(|best| shortfall(best) < self.shortfall(&self.logits)) else { return Ok(false) };
        (self.point, self.logits) = (points.row(best).to_vec(), logits.row(best).to_vec());
        self.changed.push(changes[best].1);
        Ok(true)
    }

    /// A later change can make an earlier one needless.
    fn undo_needless(&mut self) -> Result<()> {
        for index in (0..self.changed.len().saturating_sub(1)).rev() {
            let (mut point, column) = (self.point.clone(), self.changed[index]);
            column.put(&mut point, &column.of(self.sample));
            if self.try_point(point)? {
                self.changed.remove(index);
            }
        }
        Ok(())
    }

    fn go_no_farther_than_needed(&mut self) -> Result<()> {
        let (farthest, mut low, mut high) = (self.point.clone(), 0.0, 1.0);
        for _ in 0..HALVINGS {
            let (mut point, share) = (farthest.clone(), f64::midpoint(low, high));
            for column in &self.changed {
                column.put(&mut point, column.part_way(&column.of(self.sample), &column.of(&farthest), share));
            }
            *(if self.try_point(point)? { &mut high } else { &mut low }) = share;
        }
        Ok(())
    }
}
