//! Turns the names in a task into the settings and the rows that they stand for.

use std::ops::RangeInclusive;

use super::load;
use super::run::Run;
use crate::Matrix;
use crate::attribution::{AllowedChange, ExplainSettings};
use crate::data::scans::Regions;
use crate::data::{Builtin, Dataset, Metric, Schema};
use crate::error::{Error, Result, bail, ensure, fault};
use crate::head::{Head, class_named};
use crate::settings::{
    AGAINST, ALLOW, BASELINE, BASELINE_POINT, Baseline, ExplainTask, FIX, GIVEN_POINT, ID, IDS, IMMUTABLE, MISSING,
    Method, ORDER, POINT, ROWS, Request, Route, Setting, TARGET, TOWARD, Toward, VIA, VIA_POINT,
};
use crate::words::{find_name, quoted, rejoined};

pub(crate) struct Resolved {
    pub settings: ExplainSettings,
    /// Of the baseline's or the reference's file and of the path's, where those are files.
    pub file_hashes: [Option<String>; 2],
    /// Without the mask's voxels, which the settings have.
    pub regions: Regions,
}

/// It needs no model, so that it can run before one is trained.
pub(crate) fn settings(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &ExplainTask,
) -> Result<Resolved> {
    let schema = &data.schema;
    let features = |names: &[String], flag: Setting| schema.features_listed(names).map_err(|error| error.blaming(flag));
    let via = task.via.as_ref().map(|name| load::rows_like(run, name, request, data)).transpose()?;
    let via_hash = via.as_ref().map(Dataset::hash);
    let method = match (task.checked_method()?, via) {
        (Method::Path(_), Some(points)) => Method::Path(Route::Through(points.rows.into_matrix()?)),
        (Method::Path(_), None) => Method::Path(Route::Order(features(&task.order, ORDER)?)),
        (method, _) => method,
    };
    let (baseline, baseline_hash) = match method.takes_baseline() && *task.baseline != *GIVEN_POINT {
        true => baseline(run, request, data, task)?,
        false => (Baseline::Zero, None),
    };
    ensure!(
        task.toward.is_none() || matches!(baseline, Baseline::Contrast(_)),
        Settings,
        [TOWARD, " is the reference of ", BASELINE.is("contrast"), ", and no other baseline has one"]
    );
    let baseline = match baseline {
        _ if schema.most_tokens.is_none() => baseline,
        // In a text's row, 0 is a blank. The front end chooses the blank's vector by the baseline's name.
        Baseline::Contrast(Toward::MeanOrBlur) => Baseline::Contrast(Toward::Zero),
        Baseline::Zero | Baseline::Mean => Baseline::Zero,
        _ => bail!(Settings, ["a text's ", BASELINE, " is contrast, mean or zero, and takes no ", TOWARD]),
    };
    let has_regions = task.mask.is_some() || task.atlas.is_some() || task.atlas_names.is_some();
    let mut regions = if has_regions { (run.sources.readers()?.regions)(run, data, task)? } else { Regions::default() };
    let mut fixed = std::mem::take(&mut regions.outside);
    fixed.extend(schema.passed_features());
    fixed.extend(whole_columns(schema, &features(&task.fixed, FIX)?));
    // The small synthetic sets are drawn with one unit for all features.
    let is_drawn = Builtin::named(&request.data.name).is_some_and(|set| set.points().is_some());
    let has_parts = task.atlas.is_some() || !(schema.kind().parts)(schema).is_empty();
    let settings = ExplainSettings {
        baseline,
        method,
        metric: task.metric.or(Some(if is_drawn { Metric::Euclidean } else { schema.kind().metric })),
        score: task.score,
        target: class_named(classes, task.target.as_deref(), TARGET)?,
        against: class_named(classes, task.against.as_deref(), AGAINST)?,
        steps: task.steps,
        threshold: head(request, classes)?.second_threshold(),
        fixed,
        path_points: task.path_points,
        counterfactuals: task.readings,
        immutable: features(&task.immutable, IMMUTABLE)?,
        allowed: task
            .allow
            .iter()
            .map(|item| allowed(schema, item).map_err(|error| error.blaming(ALLOW)))
            .collect::<Result<_>>()?,
        search: task.search.clone(),
        seed: request.seed,
        for_summaries: task.for_summaries.unwrap_or(has_parts) && schema.kind().has_places,
        ..ExplainSettings::default()
    };
    Ok(Resolved { settings, file_hashes: [baseline_hash, via_hash], regions })
}

/// The head that a request states, if it suits these classes.
pub(crate) fn head(request: &Request, classes: &[String]) -> Result<Head> {
    let head = Head::of(request, classes)?;
    crate::boundary::check_threshold(head.threshold().filter(|_| head.has_probabilities()), classes.len())?;
    Ok(head)
}

impl ExplainTask {
    /// The method, without its route, unless the task has settings that are for another.
    pub(crate) fn checked_method(&self) -> Result<Method> {
        let (method, has_order) = (self.method.get()?.clone(), !self.order.is_empty());
        let is_path = matches!(method, Method::Path(_));
        let routes =
            [has_order, self.via.is_some(), self.via_point.is_some()].into_iter().filter(|&is_given| is_given).count();
        ensure!(is_path || routes == 0, Settings, [ORDER, ", ", VIA, " and ", VIA_POINT, " need the method path"]);
        ensure!(routes <= 1, Settings, ["a path takes only one of ", ORDER, ", ", VIA, " and ", VIA_POINT]);
        Ok(method)
    }

    /// Follows what a user has typed. `is_named` says whether that includes a baseline.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn settle_baseline(&mut self, is_named: bool) -> Result<()> {
        if self.baseline_point.is_some() {
            self.baseline = GIVEN_POINT.into();
        }
        let is_unnamed = self.baseline_point.is_none() && !is_named;
        let takes_baseline = self.checked_method()?.takes_baseline();
        ensure!(takes_baseline || is_unnamed, Settings, [format!("the method {} takes no ", self.method), BASELINE]);
        Ok(())
    }
}

/// The sample, the baseline and the path's corner that were typed or dragged, each as a data set of one row.
pub(crate) fn points(task: &ExplainTask, schema: &Schema) -> Result<[Option<Dataset>; 3]> {
    Ok([
        point(task.point.as_ref(), schema, POINT)?,
        point(task.baseline_point.as_ref(), schema, BASELINE_POINT)?,
        point(task.via_point.as_ref(), schema, VIA_POINT)?,
    ])
}

fn point(values: Option<&Vec<f32>>, schema: &Schema, flag: Setting) -> Result<Option<Dataset>> {
    let Some(values) = values else { return Ok(None) };
    let (given, wanted) = (values.len(), schema.size());
    ensure!(given == wanted, Data, [flag, " has {given} values, and the data has {wanted} features"]);
    Dataset::new(Matrix::new(wanted, values.clone())?, &schema.shape).map(Some).map_err(|error| error.blaming(flag))
}

/// A task's baseline, with the hash of its rows or its reference's if they come from a file.
fn baseline(run: &Run, request: &Request, data: &Dataset, task: &ExplainTask) -> Result<(Baseline, Option<String>)> {
    let read = |name: &str, flag: Setting, names: &str| {
        let rows = load::rows_like(run, name, request, data).map_err(|fault| match &fault {
            Error::File(message) if !name.contains(['.', '/']) => {
                fault!(Settings, [flag, " takes {names} or a file; {message}"])
            }
            _ => fault,
        })?;
        Result::Ok((Some(rows.hash()), rows.rows.into_matrix()?))
    };
    Ok(match (task.named_baseline()?, &task.toward) {
        (Baseline::Given(_), _) => {
            let (hash, rows) =
                read(&task.baseline, BASELINE, &format!("{}, constant:VALUE", Baseline::NAMES.join(", ")))?;
            (Baseline::Given(rows), hash)
        }
        (Baseline::Contrast(Toward::Given(_)), Some(file)) => {
            let (hash, rows) = read(file, TOWARD, "mean, nearest, blur, zero, a row's number")?;
            (Baseline::Contrast(Toward::Given(rows)), hash)
        }
        (Baseline::Contrast(Toward::Row(row)), _) => {
            let index = select(data, Some(&[row..=row])).map_err(|error| error.blaming(TOWARD))?[0];
            (Baseline::Contrast(Toward::Row(index)), None)
        }
        (named, _) => (named, None),
    })
}

/// A feature, and how a counterfactual may change it.
fn allowed(schema: &Schema, item: &str) -> Result<(usize, AllowedChange)> {
    let parts = item.rsplit_once('=').and_then(|(name, change)| Some((name, AllowedChange::read(change)?)));
    let (name, change) = parts.ok_or_else(|| {
        fault!(Settings, "{} needs a column, = and then up, down or a range such as 18.5..30", quoted(item))
    })?;
    match schema.features_named(name.trim())?[..] {
        [feature] => Ok((feature, change)),
        _ => bail!(
            Settings,
            [format!("{} is a category, which has no order", quoted(name))],
            ["To keep it as it is, add ", IMMUTABLE.is(name)]
        ),
    }
}

/// One category of a column cannot be held while the others move.
fn whole_columns(schema: &Schema, features: &[usize]) -> Vec<usize> {
    let touched = schema.groups.iter().filter(|group| group.features.iter().any(|feature| features.contains(feature)));
    touched.flat_map(|group| &group.features).chain(features).copied().collect()
}

/// The indices of the rows that a task names, by their numbers or their ids. If it names none, they are all.
pub(crate) fn rows(source: &Dataset, task: &ExplainTask) -> Result<Vec<usize>> {
    if task.ids.is_empty() {
        return select(source, task.rows.as_deref()).map_err(|error| error.blaming(ROWS));
    }
    ensure!(task.rows.is_none(), Settings, ["give ", ROWS, " or ", IDS, ", not both"]);
    let ids =
        source.ids.as_ref().ok_or_else(|| fault!(Settings, [IDS, " needs an id column"], ["Name it with ", ID]))?;
    let (mut indices, mut is_taken) = (Vec::new(), vec![false; ids.len()]);
    for wanted in rejoined(&task.ids, ids) {
        let absent = || match find_name(&source.dropped_ids, &wanted) {
            Some(_) => fault!(
                Data,
                [format!("the row with the id {} was left out for its missing values", quoted(&wanted))],
                ["To keep it, use ", MISSING.is("fill")]
            ),
            None => fault!(Data, "no row has the id {}; the first id is {}", quoted(&wanted), quoted(&ids[0])),
        };
        let found =
            find_name(ids, &wanted).filter(|&found| ids[found] == wanted || !source.dropped_ids.contains(&wanted));
        let found = found.ok_or_else(|| absent().blaming(IDS))?;
        let same = (0..ids.len()).filter(|&index| ids[index] == ids[found]);
        indices.extend(same.filter(|&index| !std::mem::replace(&mut is_taken[index], true)));
    }
    Ok(indices)
}

/// The indices of the rows with these numbers, each once. A range may span rows that were dropped, but must hold one that was not.
fn select(source: &Dataset, ranges: Option<&[RangeInclusive<usize>]>) -> Result<Vec<usize>> {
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
