//! Turns the names in a task into the settings and the rows that they stand for.

use std::ops::RangeInclusive;

use super::run::Run;
use super::{ExplainTask, Request, load};
use crate::attribution::{Baseline, ExplainSettings, Method, Route, Toward};
use crate::data::{Builtin, Dataset, Metric, Schema, find_class};
use crate::error::ensure;
use crate::words::{names, quoted};
use crate::{Error, Matrix, Result};

/// What a result calls a baseline that was given as a point.
pub(crate) const GIVEN_POINT: &str = "(point)";

pub(super) struct Resolved {
    pub settings: ExplainSettings,
    /// Of the baseline's or the reference's file and of the path's, where those are files.
    pub file_hashes: [Option<String>; 2],
}

/// It needs no model, so that it can run before one is trained.
pub(super) fn settings(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &ExplainTask,
) -> Result<Resolved> {
    let schema = &data.schema;
    let features = |names: &[String], flag: &str| -> Result<Vec<usize>> {
        let of_each = names.iter().map(|name| schema.features_named(name).map_err(|error| error.within(flag)));
        Ok(of_each.collect::<Result<Vec<_>>>()?.concat())
    };
    let via = task.via.as_ref().map(|name| load::rows_like(run, name, request, data)).transpose()?;
    let via_hash = via.as_ref().map(Dataset::hash);
    let method = match (task.checked_method()?, via) {
        (Method::Path(_), Some(points)) => Method::Path(Route::Through(points.rows)),
        (Method::Path(_), None) => Method::Path(Route::Order(features(&task.order, "--order")?)),
        (method, _) => method,
    };
    let (baseline, baseline_hash) = match method.takes_baseline() && task.baseline != GIVEN_POINT {
        true => baseline(run, request, data, task)?,
        false => (Baseline::Zero, None),
    };
    ensure!(
        task.toward.is_none() || matches!(baseline, Baseline::Contrast(_)),
        Settings,
        "--toward is the reference of --baseline contrast, and no other baseline has one"
    );
    // The small synthetic sets are drawn with one unit for all features.
    let is_drawn = Builtin::named(&request.data.name).is_some_and(|set| set.points().is_some());
    let settings = ExplainSettings {
        baseline,
        method,
        metric: task.metric.or(Some(if is_drawn { Metric::Euclidean } else { Metric::default_for(schema) })),
        score: task.score,
        target: class(classes, task.target.as_deref(), "--target")?,
        against: class(classes, task.against.as_deref(), "--against")?,
        steps: task.steps,
        threshold: threshold(request, classes)?,
        fixed: whole_columns(schema, &features(&task.fixed, "--fix")?),
        path_points: task.path_points,
        counterfactuals: task.readings,
        search: task.search.clone(),
        seed: request.seed,
        ..ExplainSettings::default()
    };
    Ok(Resolved { settings, file_hashes: [baseline_hash, via_hash] })
}

pub(super) fn class(classes: &[String], name: Option<&str>, flag: &str) -> Result<Option<usize>> {
    let unknown = |name: &str| {
        Error::Data(format!("{flag}: there is no class {}; the classes are {}", quoted(name), names(classes)))
    };
    name.map(|name| find_class(classes, name).ok_or_else(|| unknown(name))).transpose()
}

/// The probability above which the second class is predicted, if the request moves it.
pub(super) fn threshold(request: &Request, classes: &[String]) -> Result<Option<f64>> {
    let is_for_first = class(classes, request.threshold_class.as_deref(), "--threshold")? == Some(0);
    crate::boundary::check_threshold(request.threshold, classes.len())?;
    Ok(request.threshold.map(|threshold| if is_for_first { 1.0 - threshold } else { threshold }))
}

impl Request {
    /// The probability above which the second class is predicted, if the request moves it.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn second_threshold(&self, classes: &[String]) -> Option<f64> {
        threshold(self, classes).ok().flatten()
    }

    /// The rule that its threshold sets, in words.
    pub(crate) fn rule(&self, classes: &[String]) -> Option<String> {
        let named = self.threshold_class.as_ref().and_then(|name| find_class(classes, name)).unwrap_or(1);
        let [named, other] = [named, usize::from(named == 0)].map(|class| crate::words::class(&classes[class]));
        Some(format!(
            "A row is called {named} if its probability of {named} is above {}, and {other} otherwise.",
            self.threshold?
        ))
    }
}

impl ExplainTask {
    /// The method, without its route, unless the task has settings that are for another.
    pub(crate) fn checked_method(&self) -> Result<Method> {
        let (method, has_order) = (Method::named(&self.method)?, !self.order.is_empty());
        let is_path = matches!(method, Method::Path(_));
        let routes =
            [has_order, self.via.is_some(), self.via_point.is_some()].into_iter().filter(|&is_given| is_given).count();
        ensure!(is_path || routes == 0, Settings, "--order, --via and --via-point need the method path");
        ensure!(routes <= 1, Settings, "a path takes only one of --order, --via and --via-point");
        Ok(method)
    }
}

/// The sample, the baseline and the path's corner that were typed or dragged, each as a data set of one row.
pub(super) fn points(task: &ExplainTask, schema: &Schema) -> Result<[Option<Dataset>; 3]> {
    Ok([
        point(task.point.as_ref(), schema, "--point")?,
        point(task.baseline_point.as_ref(), schema, "--baseline-point")?,
        point(task.via_point.as_ref(), schema, "--via-point")?,
    ])
}

fn point(values: Option<&Vec<f32>>, schema: &Schema, flag: &str) -> Result<Option<Dataset>> {
    let Some(values) = values else { return Ok(None) };
    let (given, wanted) = (values.len(), schema.features.len());
    ensure!(given == wanted, Data, "{flag} has {given} values, and the data has {wanted} features");
    Dataset::new(Matrix::new(wanted, values.clone())?, &schema.shape).map(Some).map_err(|error| error.within(flag))
}

/// A task's baseline, with the hash of its rows or its reference's if they come from a file.
fn baseline(run: &Run, request: &Request, data: &Dataset, task: &ExplainTask) -> Result<(Baseline, Option<String>)> {
    let read = |name: &str, flag: &str, names: &str| {
        let rows = load::rows_like(run, name, request, data).map_err(|error| match error {
            Error::File(message) if !name.contains(['.', '/']) => {
                Error::Settings(format!("{flag} takes {names} or a file; {message}"))
            }
            other => other,
        })?;
        Ok::<_, Error>((Some(rows.hash()), rows.rows))
    };
    let toward = match (Baseline::named(&task.baseline)?, &task.toward) {
        (Some(Baseline::Contrast(_)), Some(toward)) => toward,
        (Some(named), _) => return Ok((named, None)),
        (None, _) => {
            let (hash, rows) =
                read(&task.baseline, "--baseline", &format!("{}, constant:VALUE", Baseline::NAMES.join(", ")))?;
            return Ok((Baseline::Given(rows), hash));
        }
    };
    let (toward, hash) = match (Toward::named(toward)?, toward.trim().parse::<usize>()) {
        (Some(named), _) => (named, None),
        (_, Ok(row)) => {
            (Toward::Row(select(data, Some(&[row..=row])).map_err(|error| error.within("--toward"))?[0]), None)
        }
        _ => read(toward, "--toward", "mean, nearest, blur, zero, a row's number")
            .map(|(hash, rows)| (Toward::Given(rows), hash))?,
    };
    Ok((Baseline::Contrast(toward), hash))
}

/// One category of a column cannot be held while the others move.
fn whole_columns(schema: &Schema, features: &[usize]) -> Vec<usize> {
    let touched = schema.groups.iter().filter(|group| group.features.iter().any(|feature| features.contains(feature)));
    touched.flat_map(|group| &group.features).chain(features).copied().collect()
}

/// The indices of the rows with these numbers, each once. A range may span rows that were dropped, but must hold one that was not.
pub(super) fn select(source: &Dataset, ranges: Option<&[RangeInclusive<usize>]>) -> Result<Vec<usize>> {
    let numbers = &source.row_numbers;
    let Some(ranges) = ranges else { return Ok((0..numbers.len()).collect()) };
    let (mut indices, mut is_taken) = (Vec::new(), vec![false; numbers.len()]);
    for range in ranges {
        let last = numbers[numbers.len() - 1];
        ensure!(*range.end() <= last, Data, "there is no row {}; the rows are numbered from 0 to {last}", range.end());
        let found = numbers.partition_point(|number| number < range.start())
            ..numbers.partition_point(|number| number <= range.end());
        ensure!(!found.is_empty(), Data, "row {} was left out for its missing values", range.start());
        indices.extend(found.filter(|&index| !std::mem::replace(&mut is_taken[index], true)));
    }
    Ok(indices)
}
