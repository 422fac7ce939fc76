//! The `explain` task.

use std::cell::RefCell;
use std::rc::Rc;

use super::embedded::Embedded;
use super::output::FORMAT;
use super::resolve::{self, select};
use super::run::Run;
use super::setup::Setup;
use super::tally::one_profile;
use super::{ExplainTask, Note, Request, Results, Task, advice, expect, load, search};
use crate::Result;
use crate::attribution::{Baseline, Explainer, Explanation, Reader};
use crate::boundary::Decision;
use crate::data::Dataset;
use crate::error::bail;
use crate::progress::Stage;
use crate::words::{counted, listed, shortened};

/// Enough for two baselines side by side.
const KEPT: usize = 2;
const MIXED_VERSIONS: &str = "The rows are from different versions";

/// All that a task needs before its first row.
pub(super) struct Prepared {
    /// The task without its rows and points.
    key: ExplainTask,
    pub explainer: Explainer,
    pub embedded: RefCell<Option<Rc<Embedded>>>,
    samples: Option<Dataset>,
    sample_labels: Option<Vec<usize>>,
    file_hashes: [Option<String>; 2],
    notes: Vec<Note>,
}

pub(super) async fn run(run: &Run, request: &Request, task: &ExplainTask) -> Result<Results> {
    let setup = Setup::get(run, request).await?;
    let decision = setup.decision()?;
    let prepared = Prepared::get(run, request, &setup, &decision, task).await?;
    let mut results = prepared.explain(run, &setup, &decision, task).await?;
    let conclusions = run.tally.borrow().conclusions(&results);
    run.repeat(&conclusions);
    // A shard's are left to the merge, which draws them from all rows.
    if task.shard.is_none() {
        results.notes.extend(conclusions);
    }
    Ok(results)
}

impl Prepared {
    /// The kept one if it is this task's, and otherwise a new one.
    pub async fn get(
        run: &Run,
        request: &Request,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
    ) -> Result<Rc<Self>> {
        task.checked_method()?;
        let key =
            ExplainTask { rows: None, shard: None, point: None, baseline_point: None, via_point: None, ..task.clone() };
        if let Some(kept) = run.workspace.prepared.borrow().iter().find(|kept| kept.key == key) {
            run.repeat(&kept.notes);
            return Ok(kept.clone());
        }
        let earlier_notes = run.notes.borrow().len();
        let samples = task.samples.as_ref().map(|name| load::rows_like(run, name, request, &setup.data)).transpose()?;
        // A wrong row number should not wait for the search.
        select(samples.as_ref().unwrap_or(&setup.data), task.rows.as_deref())?;
        expect::check(run, request.model.expect.as_deref(), setup, decision, samples.as_ref()).await?;
        let sample_labels = match samples.as_ref().zip(task.samples.as_ref()) {
            Some((samples, name)) => setup.check_samples(run, samples, name).await?,
            None => None,
        };
        let resolved = resolve::settings(run, request, &setup.data, &setup.classes, task)?;
        let (settings, file_hashes) = (resolved.settings, resolved.file_hashes);
        advice::about(request, &setup.data, task, &settings).for_each(|note| run.note(note));
        let logits = if settings.needs_predictions(&setup.data.schema) {
            Some(setup.logits(run, decision).await?)
        } else {
            None
        };
        let explainer = Explainer::new(
            decision,
            &setup.data,
            setup.classes.clone(),
            settings,
            logits,
            &run.workspace.limits,
            &run.pace,
        )
        .await?;
        explainer.boundary_samples().into_iter().for_each(|found| search::report(run, found));
        let prepared = Self {
            key,
            explainer,
            embedded: RefCell::default(),
            samples,
            sample_labels,
            file_hashes,
            notes: run.notes_since(earlier_notes),
        };
        let mut kept = run.workspace.prepared.borrow_mut();
        kept.truncate(KEPT - 1);
        kept.insert(0, Rc::new(prepared));
        Ok(kept[0].clone())
    }

    /// Explains the rows or the point that `task` names.
    pub async fn explain(
        &self,
        run: &Run,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
    ) -> Result<Results> {
        let [point, start, corner] = resolve::points(task, &setup.data.schema)?;
        let [start, corner] = [start, corner].map(|point| point.map(|point| point.rows));
        let rerouted = self.explainer.rerouted(decision, &setup.data, start, corner)?;
        let explainer = rerouted.as_ref().unwrap_or(&self.explainer);
        let (source, labels) = match (&point, &self.samples) {
            (Some(point), _) => (point, &None),
            (None, Some(samples)) => (samples, &self.sample_labels),
            (None, None) => (&setup.data, &setup.labels),
        };
        let rows = select(source, task.rows.as_deref().filter(|_| point.is_none()))?;
        let settings = &explainer.settings;
        let reader = Reader::new(&setup.data, &setup.classes, settings);
        let mut results = self.empty_results(run, setup, task, source, rows.len());
        let share = task.shard.map_or(Ok(0..rows.len()), |shard| shard.of(rows.len()))?;
        if let Some(mut earlier) = run.earlier.take() {
            let version = std::mem::replace(&mut earlier.settings.version, results.settings.version.clone());
            let made_by = |note: &&Note| note.text.starts_with(MIXED_VERSIONS);
            run.repeat(&earlier.notes.iter().filter(made_by).cloned().collect::<Vec<_>>());
            if version != results.settings.version {
                let rows = counted(run.tally.borrow().rows(), "row");
                run.note(Note::warning(format!(
                    "{MIXED_VERSIONS}: after {rows}, footpoint {} took over from {}.",
                    results.settings.version,
                    shortened(&version, 20)
                )));
            }
            let other_shard = (earlier.shard() != task.shard).then(|| "they are different shards".to_owned());
            if let Some(difference) = earlier.difference(&results).or(other_shard) {
                bail!(
                    Data,
                    "the interrupted run for this --out had other inputs or settings: {difference}. Repeat its command, or delete the folder that ends in .partial to start afresh"
                );
            }
            // A checkpoint carries these to the next continuation.
            results.notes = run.notes_since(0).into_iter().filter(|note| made_by(&note)).collect();
        }
        let left = share.start.saturating_add(run.tally.borrow().rows())..share.end;
        for round in explainer.rounds(decision, rows.len(), left)? {
            run.pace.report(Stage::Explaining, round.start - share.start, share.len()).await;
            let keys = &rows[round.clone()];
            let mut explanations =
                explainer.explain(decision, &setup.data, &source.rows.select(keys), keys, round.start)?;
            for explanation in &mut explanations {
                identify(explanation, source, labels.as_deref());
                if task.readings {
                    reader.add_reading(explanation);
                }
                run.tally.borrow_mut().add(explanation);
            }
            if run.gives_batches.get() && round.end < share.end {
                run.batch.set(Some(Box::new(results.with_explanations(explanations))));
            } else {
                results.explanations.extend(explanations);
            }
        }
        let is_linear =
            decision.piecewise.as_ref().is_some_and(|network| network.is_linear()) && setup.classes.len() == 2;
        if settings.baseline == Baseline::Optimal && is_linear {
            run.note(one_profile("because the model is linear"));
        }
        results.notes = run.notes_since(0);
        Ok(results)
    }

    fn empty_results(&self, run: &Run, setup: &Setup, task: &ExplainTask, source: &Dataset, rows: usize) -> Results {
        let (domain, schema) = (&self.explainer.domain, &setup.data.schema);
        let mut resolved = ExplainTask { metric: Some(domain.metric), is_baseline_unnamed: false, ..task.clone() };
        if task.baseline_point.is_some() {
            (resolved.baseline, resolved.toward) = (resolve::GIVEN_POINT.into(), None);
        }
        if !self.explainer.settings.method.takes_baseline() {
            (resolved.baseline, resolved.baseline_point) = ("zero".into(), None);
        }
        resolved.search.count = Some(task.search.count_for(schema.features.len()));
        let mut settings = setup.settings(run, Task::Explain(resolved));
        settings.samples_sha256 = self.samples.as_ref().map(Dataset::hash);
        (settings.ids_sha256, settings.rows_in_all) = (source.hash_of_ids(), task.shard.map(|_| rows));
        [settings.baseline_sha256, settings.via_sha256] = self.file_hashes.clone();
        Results {
            format: FORMAT,
            features: schema.features.clone(),
            shape: schema.shape.clone(),
            groups: schema.groups.clone(),
            columns: if schema.groups.is_empty() {
                Vec::new()
            } else {
                schema.columns().iter().map(|column| column.name().to_owned()).collect()
            },
            classes: setup.classes.clone(),
            deviations: domain.deviation.iter().map(|&deviation| deviation as f32).collect(),
            method: task.method.trim().to_ascii_lowercase(),
            score: task.score,
            metric: domain.metric,
            settings,
            notes: Vec::new(),
            explanations: Vec::new(),
        }
    }
}

/// Replaces a row's index by what its file says of it.
fn identify(explanation: &mut Explanation, source: &Dataset, labels: Option<&[usize]>) {
    let index = explanation.row;
    explanation.row = source.row_numbers[index];
    explanation.id = source.ids.as_ref().map(|ids| ids[index].clone());
    explanation.label = labels.map(|labels| labels[index]);
    let filled = source.filled_columns(index);
    if !filled.is_empty() {
        explanation.warnings.push(format!(
            "Missing values were filled in: the attribution of {} is not this row's own.",
            listed(&filled)
        ));
    }
}
