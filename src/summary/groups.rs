//! The sums of a group of rows, and the importance and the differences that they give.

use std::collections::{BTreeMap, BTreeSet};

use super::bootstrap::{Buckets, Resample, Slot, interval, ranks};
use super::columns::Columns;
use super::drift::Shifts;
use super::sample::{Sample, SampledRow};
use crate::attribution::{Attribution, Explanation};
use crate::results::{Difference, Direction, Importance, LEAST_ROWS, Split, Subgroup};

const MOST_GROUPS: usize = 20;
/// The numbers that one resample may spend on how a group's rows follow their reference.
const PULL_EFFORT: usize = 10_000;

/// How many predictions have a label, and how many of those are right.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    pub labelled: usize,
    right: usize,
}

impl Marks {
    pub fn add(&mut self, explanation: &Explanation) {
        self.labelled += usize::from(explanation.label.is_some());
        self.right += usize::from(explanation.label.is_some() && !explanation.is_misclassified());
    }

    pub fn accuracy(self) -> Option<f64> {
        (self.labelled > 0).then(|| self.right as f64 / self.labelled as f64)
    }
}

/// Of the rows that have an explanation.
#[derive(Default)]
pub(super) struct Sums {
    pub explanations: usize,
    /// The hashes of a few different rows or ids, since several models may each have explained the same one.
    witnesses: BTreeSet<u64>,
    marks: Marks,
    /// The absolute attributions by column.
    pub magnitudes: Buckets,
    /// For images and signals: of the samples, and then of their attributions.
    pub picture: Vec<f64>,
}

impl Sums {
    pub fn add(&mut self, slot: Slot, unit: u64, explanation: &Explanation, numbers: &Attribution, by_column: &[f32]) {
        self.explanations += 1;
        self.witnesses.extend((self.witnesses.len() < LEAST_ROWS).then_some(unit));
        self.marks.add(explanation);
        self.magnitudes.add(slot, 1.0, by_column.iter().map(|value| value.abs().into()));
        let values = explanation.sample.iter().chain(&numbers.attributions);
        self.picture.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
    }

    fn absorb(&mut self, other: Self) {
        self.explanations += other.explanations;
        self.witnesses.extend(other.witnesses);
        self.marks.labelled += other.marks.labelled;
        self.marks.right += other.marks.right;
        self.magnitudes.absorb(other.magnitudes);
        self.picture.truncate(other.picture.len());
        self.picture.iter_mut().zip(other.picture).for_each(|(sum, value)| *sum += value);
    }
}

/// One way to divide the rows.
pub(super) struct SplitSums {
    pub by: String,
    pub levels: Vec<String>,
    pub sums: BTreeMap<usize, Sums>,
}

/// The means in each resample that drew any of the group's rows.
type Resampled = Vec<Option<Vec<f64>>>;

pub(super) struct Estimator<'a> {
    pub columns: &'a Columns,
    pub sample: &'a Sample,
    pub resamples: Vec<Resample>,
    /// One for each resample, if the reference moves with it.
    pub shifts: Option<Vec<Shifts>>,
    /// The mean number of models that explained a row.
    pub repeats: f64,
    pub is_aggregate: bool,
}

impl Estimator<'_> {
    fn rows(&self, sums: &Sums) -> usize {
        ((sums.explanations as f64 / self.repeats).round() as usize).max(1)
    }

    pub fn is_small(&self, sums: &Sums) -> bool {
        sums.witnesses.len().min(self.rows(sums)) < LEAST_ROWS
    }

    /// A small group has none.
    pub fn resampled(&self, sums: &Sums, is_member: impl Fn(&SampledRow) -> bool) -> Resampled {
        if self.is_small(sums) || self.columns.len() == 0 {
            return Vec::new();
        }
        let members = self.sample.rows().filter(|row| is_member(row));
        let members: Vec<&SampledRow> = members.take((PULL_EFFORT / self.columns.len()).max(50)).collect();
        let resample = |(index, resample): (usize, &Resample)| {
            let mut means = sums.magnitudes.weighted_mean(|slot| resample.weight(slot))?;
            for shifts in self.shifts.iter().map(|shifts| &shifts[index]) {
                for (row, pull) in members.iter().filter_map(|row| Some((row, row.pull.as_ref()?))) {
                    pull.add_change(self.columns, &row.attributions, shifts, 1.0 / members.len() as f64, &mut means);
                }
            }
            Some(means)
        };
        self.resamples.iter().enumerate().map(resample).collect()
    }

    /// The assessed columns in falling order, each with its index.
    pub fn importance(
        &self,
        sums: &Sums,
        resampled: &Resampled,
        direction: impl Fn(usize) -> Option<Direction>,
    ) -> Vec<(usize, Importance)> {
        let means = sums.magnitudes.mean().unwrap_or_default();
        let resampled_ranks: Vec<Vec<usize>> = resampled.iter().flatten().map(|means| ranks(means)).collect();
        let importance = |(column, rank): (usize, usize)| {
            let ends = interval(resampled.iter().flatten().map(|means| means[column].max(0.0)));
            let rank_ends = interval(resampled_ranks.iter().map(|ranks| ranks[column] as f64));
            let importance = Importance {
                column: self.columns.names[column].clone(),
                mean_absolute: means[column],
                low: ends.map(|[low, _]| low.min(means[column])),
                high: ends.map(|[_, high]| high.max(means[column])),
                rank,
                rank_low: rank_ends.map(|[low, _]| rank.min(low.floor() as usize)),
                rank_high: rank_ends.map(|[_, high]| rank.max(high.ceil() as usize)),
                direction: direction(column),
            };
            (column, importance)
        };
        let assessed = ranks(&means).into_iter().enumerate().filter(|&(column, _)| !means[column].is_nan());
        let mut all: Vec<_> = assessed.map(importance).collect();
        all.sort_by_key(|(_, importance)| importance.rank);
        all
    }

    /// Each group with its levels, and how many levels have no group of their own.
    ///
    /// An aggregate report pools the small groups until the pool is large enough. Leaving them out would not do, since
    /// the whole less the other groups gives them back.
    fn pooled(&self, sums: BTreeMap<usize, Sums>) -> (Vec<(Vec<usize>, Sums)>, usize) {
        let mut own: Vec<(usize, Sums)> = sums.into_iter().collect();
        own.sort_by_key(|(_, sums)| std::cmp::Reverse(sums.explanations));
        let (mut levels, mut pool) = (Vec::new(), None::<Sums>);
        loop {
            let is_exposed = |sums: &Sums| self.is_aggregate && self.is_small(sums);
            let must_pool =
                own.len() > MOST_GROUPS || own.iter().any(|(_, sums)| is_exposed(sums)) || pool.iter().any(is_exposed);
            let Some((level, sums)) = own.pop_if(|_| must_pool) else { break };
            levels.push(level);
            match &mut pool {
                Some(pool) => pool.absorb(sums),
                None => pool = Some(sums),
            }
        }
        own.sort_by_key(|(level, _)| *level);
        let (left_out, pool) = (levels.len(), pool.filter(|_| !own.is_empty()).map(|pool| (levels, pool)));
        (own.into_iter().map(|(level, sums)| (vec![level], sums)).chain(pool).collect(), left_out)
    }

    /// `index` is the split's place among a row's levels. The differences are given for the columns in `compared`, and
    /// `direction` is given a level and a column.
    pub fn split(
        &self,
        index: usize,
        SplitSums { by, levels: names, sums }: SplitSums,
        compared: &[usize],
        direction: impl Fn(usize, usize) -> Option<Direction>,
    ) -> Split {
        let (groups, left_out) = self.pooled(sums);
        let resampled = |(levels, sums): &(Vec<usize>, Sums)| {
            self.resampled(sums, |row| row.levels[index].is_some_and(|level| levels.contains(&level)))
        };
        let largest = groups.iter().rev().max_by_key(|(levels, sums)| (levels.len() == 1, sums.explanations));
        let reference = largest.filter(|_| groups.len() > 1 && !compared.is_empty()).map(|own| (own, resampled(own)));
        let name = |levels: &[usize]| if let [level] = levels { names[*level].clone() } else { "(others)".into() };
        let subgroup = |group @ (levels, sums): &(Vec<usize>, Sums)| {
            let resampled = resampled(group);
            let importance =
                self.importance(sums, &resampled, |column| direction(levels[0], column).filter(|_| levels.len() == 1));
            let differences = match &reference {
                Some(((other, its_sums), its_resampled)) if other != levels => {
                    self.differences([sums, its_sums], [&resampled, its_resampled], compared)
                }
                _ => Vec::new(),
            };
            let mut mean_sample: Vec<f32> =
                sums.picture.iter().map(|sum| (sum / sums.explanations as f64) as f32).collect();
            Subgroup {
                name: name(levels),
                rows: self.rows(sums),
                accuracy: sums.marks.accuracy(),
                importance: importance.into_iter().map(|(_, importance)| importance).collect(),
                differences,
                mean_attributions: mean_sample.split_off(sums.picture.len() / 2),
                mean_sample,
                level: levels[0],
            }
        };
        Split {
            by,
            groups: groups.iter().map(subgroup).collect(),
            reference: reference.as_ref().map(|((levels, _), _)| name(levels)),
            left_out,
        }
    }

    fn differences(&self, sums: [&Sums; 2], [own, others]: [&Resampled; 2], compared: &[usize]) -> Vec<Difference> {
        let means = sums.map(|sums| sums.magnitudes.mean().unwrap_or_default());
        let difference = |&column: &usize| {
            let pairs = own.iter().zip(others).filter_map(|(a, b)| a.as_ref().zip(b.as_ref()));
            let [low, high] = interval(pairs.map(|(a, b)| a[column] - b[column]))?;
            let difference = means[0][column] - means[1][column];
            Some(Difference { column: self.columns.names[column].clone(), difference, low, high })
        };
        compared.iter().filter_map(difference).collect()
    }
}
