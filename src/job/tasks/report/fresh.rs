//! A report from data and models.

use std::collections::HashSet;
use std::rc::Rc;

use super::groups;
use super::other_baseline::Check;
use super::pool::Pool;
use super::relay::Relay;
use super::rows::{Rows, ranges};
use crate::data::has_words;
use crate::error::{Error, Result, ensure};
use crate::job::sources::Run;
use crate::job::sources::load::Source;
use crate::job::tasks::explain;
use crate::job::workspace::{Cache, Setup};
use crate::message::{Code, Note};
use crate::results::{Report, Results};
use crate::settings::{EXPECT, ExplainTask, FOLD, MODELS, Named, ReportTask, Request, Task};
use crate::words::{names, quoted};

pub(super) async fn report(run: &Run, cache: &Cache, asked: &Request, task: &ReportTask) -> Result<Report> {
    let models: Vec<&str> = asked.model.file.iter().chain(&task.models).map(String::as_str).collect();
    ensure!(task.fold.is_none() || models.len() > 1, Settings, [FOLD, " needs one file of ", MODELS, " for each fold"]);
    ensure!(asked.model.expect.is_none() || models.len() < 2, Settings, [EXPECT, " can check only one model"]);
    // A model's accuracy on all rows would count those of the other folds, and the report has each one's own.
    let tells: fn(Code) -> bool = match models.len() {
        ..2 => |code| code != Code::RowsInDoubt,
        _ => |code| ![Code::RowsInDoubt, Code::Accuracy].contains(&code),
    };
    let relay = Relay { run, cache, tells, schema: None };
    let explaining =
        ExplainTask { ids: Vec::new(), shard: None, point: None, for_summaries: Some(true), ..task.explain.clone() };
    let mut request = Request { task: Task::Explain(explaining.clone()), ..asked.clone() };
    request.model.file = models.first().map(|&file| file.into());
    let setup = first_setup(relay, &mut request, task, &explaining).await?;
    if let Some((all, _)) = setup.label_set().filter(|_| task.explain.target.is_none()) {
        return Box::pin(of_each_label(
            Relay { tells: |code| code != Code::Accuracy, ..relay },
            asked,
            task,
            &all.several.names,
        ))
        .await;
    }
    let (rows, plan) = Rows::new(run, &request, &setup, task, &explaining, &models)?;
    let mut check = Check::new(&setup, &explaining, request.seed, &rows.numbers)?;
    let (schema, data_hash) = (setup.data.schema.clone(), setup.settings(run, Task::Data).data_sha256);
    let relay = Relay { schema: Some(&schema).filter(|_| models.len() > 1), ..relay };
    drop(setup);

    // Words and counterfactuals cost more than attributions, so the few rows that are shown get them afterwards. A file
    // of baselines or references is tied to the whole list of rows, which then all get them.
    let has_file = explaining.baseline.is_given() || explaining.toward.as_ref().is_some_and(Named::is_given);
    let (mut pool, mut hashes, mut samples_hash) = (Pool::new(plan), HashSet::new(), None::<String>);
    for index in 0..models.len().max(1) {
        request.model.file = models.get(index).map(|&file| file.into());
        let name = request.model.file.as_deref().unwrap_or("the model");
        let own_rows = rows.of_fold(index).or(explaining.rows.clone());
        if own_rows.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        let mut has_begun = false;
        let take = |batch: &Results| {
            if !std::mem::replace(&mut has_begun, true) {
                let is_new = hashes.insert(batch.settings.model_sha256.clone());
                ensure!(is_new, Settings, [MODELS.place(), ": {name} is the same model as an earlier one"]);
                let mut header = batch.with_explanations(Vec::new());
                // Models that fill in or encode otherwise still explain the same rows.
                header.settings.data_sha256.clone_from(&data_hash);
                header.settings.samples_sha256 =
                    header.settings.samples_sha256.take().map(|own| samples_hash.get_or_insert(own).clone());
                if let Task::Explain(task) = &mut header.settings.request.task {
                    task.rows.clone_from(&explaining.rows);
                }
                pool.begin(name, &header, rows.folds.as_ref().map(|folds| folds.classes[index].clone()))?;
            }
            for one in &batch.explanations {
                pool.summary().into_iter().for_each(|summary| summary.add(one, &rows.levels(one.row)));
                run.tally.borrow_mut().add(one);
            }
            check.iter_mut().for_each(|check| check.take_own(batch));
            Ok(())
        };
        let readings = explaining.readings && has_file && !task.aggregate;
        relay.explain(&request, ExplainTask { rows: own_rows, readings, ..explaining.clone() }, take).await?;
        if let Some(summary) = pool.summary().filter(|_| explaining.readings && !has_file) {
            let mut shown: Vec<_> = summary.shown_of_model().collect();
            let rows = ranges(shown.iter().map(|one| one.row));
            let reworded = |batch: &Results| {
                for one in &batch.explanations {
                    shown.iter_mut().filter(|own| own.row == one.row).for_each(|own| **own = one.clone());
                }
                Ok(())
            };
            if !rows.is_empty() {
                relay
                    .silent()
                    .explain(&request, ExplainTask { rows: Some(rows), ..explaining.clone() }, reworded)
                    .await?;
            }
        }
        if let Some(own) = &mut check
            && let Err(fault) = own.explain(relay.silent(), &request, &explaining).await
        {
            run.note(Note::new(Code::LeftOut, fault.message().between("The other baseline could not be tried: ", ".")));
            check = None;
        }
    }
    let mut report = pool.finish(run, asked)?;
    report.trust.other_baseline = check.and_then(Check::finish);
    Ok(report)
}

/// Explains all rows by each label in turn.
async fn of_each_label(relay: Relay<'_>, asked: &Request, task: &ReportTask, labels: &[String]) -> Result<Report> {
    let (mut reports, mut left_out) = (Vec::new(), Vec::new());
    for label in labels {
        let mut task = task.clone();
        task.explain.target = Some(label.clone());
        let asked = Request { task: Task::Report(task.clone()), ..asked.clone() };
        match relay.drive(async |part| report(part, relay.cache, &asked, &task).await, |_| Ok(())).await {
            Err(Error::NoBoundary(why)) => left_out.push((label, why)),
            own => reports.push(own?),
        }
    }
    let mut report = Report::of_labels(reports).ok_or_else(|| Error::NoBoundary(left_out[0].1.clone()))?;
    for (label, mut why) in left_out {
        why.remedies.truncate(1);
        let note = Note::new(Code::LeftOut, why.between(format!("The label {} has no section: ", quoted(label)), "."));
        report.run.notes.push(note.clone());
        report.labels[0].run.notes.push(note.clone());
        relay.run.note(note);
    }
    Ok(report)
}

/// Also has the request leave out the columns that only divide the rows.
async fn first_setup(
    relay: Relay<'_>,
    request: &mut Request,
    task: &ReportTask,
    explaining: &ExplainTask,
) -> Result<Rc<Setup>> {
    let (run, original) = (relay.run, request.clone());
    let is_table = matches!(Source::of(&run.sources, &request.data.name)?, Source::Table | Source::Builtin(_));
    let column = |name: &String| is_table.then(|| groups::in_file(run, &original, &original.data.name, name).ok())?;
    request.data.options.ignore.extend(task.fold.as_ref().and_then(column).map(|(name, _)| name));
    let setup = async |request: &Request| {
        let work = async |part: &Run| {
            let check = |data: &_, classes: &_| {
                explain::check(part, request, data, classes, explaining)?;
                Rows::check(part, request, data, task, explaining)
            };
            relay.cache.setup(part, request, &check).await
        };
        relay.drive(work, |_| Ok(())).await
    };
    let fault = match setup(request).await {
        Err(fault) if request.model.file.is_some() => fault,
        outcome => return outcome,
    };
    // A model that names no features takes only numbers. A column of numbers is never left out unasked, since another
    // column could then take its place unnoticed.
    let of_words: Vec<String> =
        task.by.iter().filter_map(column).filter(|(_, cells)| has_words(cells)).map(|own| own.0).collect();
    if of_words.is_empty() {
        return Err(fault);
    }
    request.data.options.ignore.extend(of_words.iter().cloned());
    let found = setup(request).await.or(Err(fault))?;
    run.note(Note::new(
        Code::Feeding,
        format!("These columns of text divide the rows, and are not fed to the model: {}.", names(of_words)),
    ));
    Ok(found)
}
