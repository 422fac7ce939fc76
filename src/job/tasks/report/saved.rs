//! A report from saved results, with one file in memory at a time.

use std::collections::{HashMap, HashSet};

use super::groups::{self, Cells};
use super::pool::Pool;
use super::relay::note_once;
use crate::data::{Dataset, Expected, Labels};
use crate::error::{Result, bail, ensure};
use crate::job::sources::{Run, load};
use crate::message::{Code, Note};
use crate::progress::Stage;
use crate::results::{Report, Results};
use crate::settings::{AGGREGATE, BY, DATA, ExplainTask, IDS, ReportTask, Request, Task};
use crate::summary::Plan;
use crate::words::{count, counted, folded, quoted};

fn read(run: &Run, file: &str) -> Result<Results> {
    let bytes = run.sources.files.read(file, &run.sources.limits);
    bytes.and_then(|bytes| Results::from_json(&bytes)).map_err(|error| error.within(file))
}

pub(super) async fn report(run: &Run, request: &Request, task: &ReportTask) -> Result<Report> {
    let ids = &task.explain.ids;
    let explain = ExplainTask { ids: ids.clone(), ..ExplainTask::default() };
    let allowed = ReportTask { explain, models: Vec::new(), fold: None, ..task.clone() };
    ensure!(
        *request == Request::new(&request.data.name, Task::Report(allowed)),
        Settings,
        [
            "saved results have their own settings, so only ",
            BY,
            ", ",
            IDS,
            ", ",
            AGGREGATE,
            " and ",
            DATA,
            " can go with them"
        ]
    );
    let (splits, levels): (Vec<_>, Vec<_>) = subgroups(run, request, task)?.into_iter().unzip();
    let has_several_models = task.results.len() > 1;
    let mut pool = Pool::new(Plan { is_aggregate: task.aggregate, splits, ids: ids.clone(), has_several_models });
    // For each model and file of rows: the rows that have come, and how many a run in shards has in all.
    let (mut runs, mut place, mut schema) = (HashMap::<_, (HashSet<usize>, usize)>::new(), 0, None);
    for (index, file) in task.results.iter().enumerate() {
        run.pace.report(Stage::Explaining, index, task.results.len()).await;
        let results = read(run, file)?;
        let results = results.laid_out_as(schema.get_or_insert_with(|| results.schema()));
        run.sources.files.spare(&results.settings.request)?;
        // The report measures the model on the rows of all parts together.
        let is_of_part = |note: &Note| {
            note.code == Code::Accuracy || note.code == Code::LowAccuracy && results.settings.samples_sha256.is_some()
        };
        let is_told = |note: &&Note| note.code != Code::RowsInDoubt && !(has_several_models && is_of_part(note));
        results.notes.iter().filter(is_told).for_each(|note| note_once(run, note));
        let (summary, settings) = (pool.begin(file, &results, None)?, &results.settings);
        let source = settings.samples_sha256.as_ref().unwrap_or(&settings.data_sha256);
        let (seen, in_all) = runs.entry([&settings.model_sha256, source].map(String::clone)).or_default();
        *in_all = settings.rows_in_all.unwrap_or(0).max(*in_all);
        for one in &results.explanations {
            ensure!(seen.insert(one.row), Data, "{file}: row {} has come before, from the same model", one.row);
            summary.add(
                one,
                &Vec::from_iter(levels.iter().map(|of_row: &Vec<usize>| of_row.get(place).copied().unwrap_or(0))),
            );
            run.tally.borrow_mut().add(one);
            place += 1;
        }
    }
    if let Some((seen, in_all)) =
        runs.values().filter(|(seen, in_all)| seen.len() < *in_all).min_by_key(|(seen, all)| (seen.len(), *all))
    {
        run.note(Note::new(
            Code::LeftOut,
            format!(
                "Some shards are missing: these hold {} of their run's {}.",
                count(seen.len()),
                counted(*in_all, "row")
            ),
        ));
    }
    let report = pool.finish(run, request)?;
    let shown: HashSet<String> = report
        .sections()
        .into_iter()
        .flat_map(|(_, own)| &own.run.explanations)
        .filter_map(|one| one.id.as_deref().map(folded))
        .collect();
    if let Some(absent) = ids.iter().find(|id| !shown.contains(&folded(id))) {
        bail!(Data, [IDS.place(), format!(": no row of the results has the id {}", quoted(absent))]);
    }
    Ok(report)
}

/// A column's name with its groups, and the group of each explanation in all files.
type Subgroups = ((String, Vec<String>), Vec<usize>);

fn subgroups(run: &Run, request: &Request, task: &ReportTask) -> Result<Vec<Subgroups>> {
    let mut columns: Vec<Cells> = task.by.iter().map(|name| (name.clone(), Vec::new())).collect();
    for file in task.results.iter().filter(|_| !task.by.is_empty()) {
        let results = read(run, file)?;
        let (schema, mut own) = (results.schema(), results.settings.request.clone());
        own.data.name.clone_from(&request.data.name);
        let data = (!own.data.name.is_empty()).then(|| same_rows(run, &own, &results, file)).transpose()?;
        for (name, all) in &mut columns {
            if let Some(data) = &data {
                let (found, cells) = groups::of_rows(run, &own, &own.data.name, data, name, BY)?;
                all.extend(results.explanations.iter().map(|one| cells.get(one.row).cloned().unwrap_or_default()));
                *name = found;
            } else if let Some(column) = groups::feature_named(&schema, name) {
                all.extend(results.explanations.iter().map(|one| column.describe(&one.sample).unwrap_or_default()));
                *name = column.name().into();
            } else {
                bail!(
                    Data,
                    [BY.place(), format!(": {file} has no feature {}", quoted(name))],
                    ["For another column, name the file that was explained with ", DATA]
                );
            }
        }
    }
    let divide = |(name, cells): Cells| {
        let Labels { classes, of_row } = groups::subgroups(&name, &Vec::from_iter(cells.iter().map(String::as_str)))?;
        Ok(((name, classes), of_row))
    };
    columns.into_iter().map(divide).collect()
}

/// The request's data, if it still has the rows that were explained, in their places.
fn same_rows(run: &Run, request: &Request, results: &Results, file: &str) -> Result<Dataset> {
    let (name, schema) = (&request.data.name, results.schema());
    let read =
        |request: &Request| load::read(&Run::new(run.sources.clone()), name, request, Expected::Features(&schema));
    // The rows that were explained need not have the data's labels.
    let mut unlabelled = request.clone();
    unlabelled.data.options.label = None;
    let data = read(request).or_else(|fault| read(&unlabelled).or(Err(fault)))?;
    for one in &results.explanations {
        let index = data.row_numbers.binary_search(&one.row).ok();
        let values = index.map(|index| data.rows.fetch(&[index])).transpose()?;
        let is_same = index.zip(values).is_some_and(|(index, values)| {
            (values.row(0) == one.sample || one.warning_codes.contains(&Code::FilledValues))
                && data.ids.as_ref().zip(one.id.as_ref()).is_none_or(|(ids, id)| ids[index] == *id)
        });
        ensure!(is_same, Data, "row {} of {name} is not the one that {file} explains", one.row);
    }
    Ok(data)
}
