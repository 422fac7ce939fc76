//! The rows of a fresh report: which they are, which are shown one by one, and how they are divided.

use std::ops::RangeInclusive;

use super::groups;
use crate::data::{Dataset, Labels};
use crate::error::{Result, ensure};
use crate::job::sources::{Run, load, resolve};
use crate::job::workspace::Setup;
use crate::settings::{BY, ExplainTask, FOLD, IDS, ROWS, ReportTask, Request};
use crate::summary::Plan;
use crate::words::quoted;

pub(super) fn ranges(numbers: impl Iterator<Item = usize>) -> Vec<RangeInclusive<usize>> {
    let numbers: Vec<usize> = numbers.collect();
    numbers.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..=run[run.len() - 1]).collect()
}

pub(super) struct Rows {
    pub numbers: Vec<usize>,
    /// These two are by row number.
    subgroups: Vec<Vec<usize>>,
    pub folds: Option<Labels>,
}

impl Rows {
    /// Finds a wrong name before a model is trained.
    pub fn check(
        run: &Run,
        request: &Request,
        data: &Dataset,
        task: &ReportTask,
        explaining: &ExplainTask,
    ) -> Result<()> {
        if explaining.samples.is_none() {
            task.by
                .iter()
                .try_for_each(|name| groups::of_rows(run, request, &request.data.name, data, name, BY).map(drop))?;
            resolve::rows(data, &ExplainTask { rows: None, ..task.explain.clone() })?;
        }
        Ok(())
    }

    pub fn new(
        run: &Run,
        request: &Request,
        setup: &Setup,
        task: &ReportTask,
        explaining: &ExplainTask,
        models: &[&str],
    ) -> Result<(Self, Plan)> {
        // The explaining reads the samples again, and tells of them then.
        let quiet = Run::new(run.sources.clone());
        let samples =
            explaining.samples.as_ref().map(|name| load::rows_like(&quiet, name, request, &setup.data)).transpose()?;
        let (source, file) =
            (samples.as_ref().unwrap_or(&setup.data), explaining.samples.as_ref().unwrap_or(&request.data.name));
        let indices = resolve::rows(source, explaining)?;
        let numbers: Vec<usize> = indices.iter().map(|&index| source.row_numbers[index]).collect();
        let by_number = |numbers: &[usize], levels: Vec<usize>| {
            let mut all = vec![0; source.row_numbers.last().map_or(0, |last| last + 1)];
            numbers.iter().zip(levels).for_each(|(&number, level)| all[number] = level);
            all
        };
        let mut plan = Plan { is_aggregate: task.aggregate, has_several_models: models.len() > 1, ..Plan::default() };
        if !task.explain.ids.is_empty() {
            for index in resolve::rows(source, &ExplainTask { rows: None, ..task.explain.clone() })? {
                let id = source.ids.as_ref().map(|ids| ids[index].clone()).unwrap_or_default();
                ensure!(
                    indices.contains(&index),
                    Settings,
                    [IDS.place(), format!(": the row of {} is not among ", quoted(&id)), ROWS]
                );
                plan.ids.push(id);
            }
        }
        let mut subgroups = Vec::new();
        for name in &task.by {
            let (name, cells) = groups::of_rows(run, request, file, source, name, BY)?;
            let cells: Vec<&str> = numbers.iter().map(|&number| cells.get(number).map_or("", String::as_str)).collect();
            let Labels { classes, of_row } = groups::subgroups(&name, &cells)?;
            subgroups.push(by_number(&numbers, of_row));
            plan.splits.push((name, classes));
        }
        let folds = task.fold.as_ref().map(|name| {
            let Labels { classes, of_row } =
                groups::folds(run, &groups::of_rows(run, request, file, source, name, FOLD)?, source, models)?;
            Result::Ok(Labels { classes, of_row: by_number(&source.row_numbers, of_row) })
        });
        Ok((Self { subgroups, folds: folds.transpose()?, numbers }, plan))
    }

    pub fn of_fold(&self, fold: usize) -> Option<Vec<RangeInclusive<usize>>> {
        let folds = self.folds.as_ref()?;
        Some(ranges(self.numbers.iter().copied().filter(|&number| folds.of_row[number] == fold)))
    }

    pub fn levels(&self, number: usize) -> Vec<usize> {
        self.subgroups.iter().map(|of_row| of_row[number]).collect()
    }
}
