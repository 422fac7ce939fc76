//! A row that could exist, differs from a sample in a few columns, and gets another class from the model.
//!
//! Every new value is an ordinary one that real rows of that class have. So a column of whole numbers keeps whole numbers, and a
//! category is a real one. Columns are changed one at a time, the most helpful first, and then no farther than needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::Counterfactual;
use super::choice::Context;
use super::peers::Peers;
use crate::Matrix;
use crate::data::{Column, IntakeColumn, as_shown, beside};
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
/// One value in this many is left out at each end of a column, as too rare to propose. So is a category half as rare.
const RARE: usize = 10;
const MOST_ALTERNATIVES: usize = 3;
/// Among changes that together fall short, each must bring this share of what they all do.
const LEAST_HELP: f64 = 0.05;
const HALVINGS: usize = 7;

/// The values that a column may take.
#[derive(Clone)]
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

    /// Some in which the model predicts `class`, each with columns of its own. With fewer than two of those, the last shows how
    /// far the remaining columns go. `logits` are the sample's.
    pub fn find(&self, context: &Context, sample: &[f32], logits: &[f32], class: usize) -> Result<Vec<Counterfactual>> {
        let Some(peers) = context.peers else { return Ok(Vec::new()) };
        let allowed = |own| allowed(context, own, sample);
        let columns = Vec::from_iter(self.0[class].get_or_init(|| options(context, peers, class)).iter().map(allowed));
        let (mut free, mut found) =
            (Vec::from_iter(columns.iter().map(|own| &**own).filter(|own| !own.values.is_empty())), Vec::new());
        while found.len() < MOST_ALTERNATIVES {
            let mut search = ChangeSearch {
                context,
                sample,
                class,
                point: sample.to_vec(),
                logits: logits.to_vec(),
                changed: vec![],
            };
            let mut steps = vec![(search.point.clone(), search.logits.clone())];
            while search.shortfall(&search.logits) > 0.0
                && search.changed.len() < MOST_CHANGES
                && search.change_one_more(&free)?
            {
                steps.push((search.point.clone(), search.logits.clone()));
            }
            if search.shortfall(&search.logits) > 0.0 {
                let enough = search.shortfall(&search.logits)
                    + LEAST_HELP * (search.shortfall(logits) - search.shortfall(&search.logits));
                let first = steps.into_iter().skip(1).find(|(_, logits)| search.shortfall(logits) <= enough);
                found.extend(
                    first
                        .filter(|_| found.len() < 2)
                        .map(|(point, logits)| ChangeSearch { point, logits, ..search }.finish()),
                );
                break;
            }
            search.undo_needless()?;
            search.go_no_farther_than_needed()?;
            let is_done = search.changed.is_empty();
            free.retain(|own| !search.changed.iter().any(|other| std::ptr::eq(*own, *other)));
            found.push(search.finish());
            if is_done {
                break;
            }
        }
        Ok(found)
    }
}

fn allowed<'a>(context: &Context, options: &'a Options, sample: &[f32]) -> Cow<'a, Options> {
    let mut options = Cow::Borrowed(options);
    for (feature, change) in &context.settings.allowed {
        if options.features == [*feature] {
            options.to_mut().values.retain(|values| change.admits(sample[*feature], values[0]));
        }
    }
    options
}

fn options(context: &Context, peers: &Peers, class: usize) -> Vec<Options> {
    let (data, all) = (context.data, peers.rows(class));
    let rows: Vec<usize> = subset(0, all.len(), MOST_ROWS).into_iter().map(|index| all[index]).collect();
    let of_column = |column: Column| {
        // A mean that was filled in has neither the column's steps nor its precision.
        let rows = Vec::from_iter(
            rows.iter().copied().filter(|&row| data.filled_in(row).all(|feature| feature != column.features()[0])),
        );
        let mut values: Vec<Vec<f32>> = match column {
            Column::Number { feature, .. } => {
                let values = Vec::from_iter(peers.values(data, &rows, feature));
                // In a column of computed values, one that happens to be short is no more exact than the others.
                let is_computed = 4 * values.iter().filter(|&&value| as_shown(value) != value).count() > values.len();
                let rounded = |value: f32| {
                    if is_computed { beside(value, value, 4).parse().unwrap_or(value) } else { as_shown(value) }
                };
                values.into_iter().map(|value| vec![rounded(value)]).collect()
            }
            Column::Category(group) => rows
                .iter()
                .map(|&row| group.features.iter().map(|&feature| data.rows.row(row)[feature]).collect())
                .collect(),
        };
        values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let rare = values.len() / RARE;
        let ordinary = match column {
            Column::Number { .. } => values[rare..values.len() - rare].chunk_by(|a, b| a == b).collect(),
            Column::Category(_) => {
                let runs = Vec::from_iter(values.chunk_by(|a, b| a == b));
                let least = (rare / 2).min(values.len() / runs.len().max(1));
                Vec::from_iter(runs.into_iter().filter(|run| run.len() >= least))
            }
        };
        Options {
            features: column.features().to_vec(),
            values: ordinary.into_iter().map(|run| run[0].clone()).collect(),
        }
    };
    let flags = data.intake.iter().flat_map(|intake| &intake.columns).filter_map(IntakeColumn::flag);
    let held = Vec::from_iter(context.settings.fixed.iter().chain(&context.settings.immutable).copied().chain(flags));
    let is_free = |column: &Column| !column.features().iter().any(|feature| held.contains(feature));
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
    fn finish(self) -> Counterfactual {
        let prediction = self.context.settings.head.scale().map(|scale| scale.output(self.logits[1].into()));
        let probability =
            if prediction.is_some() { 1.0 } else { self.context.decision.probabilities(&self.logits)[self.class] };
        let falls_short = self.shortfall(&self.logits) >= LEAST_LEAD;
        Counterfactual { point: self.point, class: self.class, probability, prediction, falls_short }
    }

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
    fn change_one_more(&mut self, columns: &[&'a Options]) -> Result<bool> {
        let (decision, here) = (self.context.decision, Matrix::from_rows(self.point.len(), [&self.point]));
        let (_, gradient) = decision.logits_and_gradients(&here, &[self.pair(&self.logits)])?;
        let promise = |column: &Options, values: &[f32]| -> f64 {
            let gain = |(&feature, &value): (&usize, &f32)| gradient.row(0)[feature] * (self.point[feature] - value);
            column.features.iter().zip(values).map(gain).sum::<f32>().into()
        };
        let unchanged =
            columns.iter().copied().filter(|column| !self.changed.iter().any(|other| std::ptr::eq(*other, *column)));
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
