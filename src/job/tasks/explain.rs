//! The `explain` task.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::labels::ByLabel;
use super::watched::Watched;
use crate::Matrix;
use crate::attribution::{Batch, Doubt, ExplainSettings, Explanation, Reader};
use crate::boundary::Decision;
use crate::data::{Dataset, Domain, Schema};
use crate::error::{Result, bail};
use crate::job::sources::{Run, load, resolve};
use crate::job::workspace::{Cache, Prepared, Setup};
use crate::message::{Code, Note, Phrase, message, phrase};
use crate::progress::Stage;
use crate::results::{FORMAT, Results, one_profile};
use crate::settings::{BASELINE, Baseline, ExplainTask, GIVEN_POINT, Method, OUT, Request, Task};
use crate::words::{counted, listed, shortened};

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, task: &ExplainTask) -> Result<Results> {
    let setup = cache.setup(run, request, &|data, classes| check(run, request, data, classes, task)).await?;
    let decision = setup.decision()?;
    let prepared = cache.prepared(run, request, &setup, &decision, task).await?;
    let mut results = prepared.explain_rows(run, &setup, &decision, task, run.is_whole_job()).await?;
    let conclusions = run.tally.borrow().conclusions(&results);
    run.repeat(&conclusions);
    // A shard's are left to the merge, which draws them from all rows.
    if task.shard.is_none() {
        results.notes.extend(conclusions);
    }
    Ok(results)
}

/// The indices of the rows that the task names, and the number of rows that they are taken from.
pub(super) fn named_rows(
    run: &Run,
    request: &Request,
    data: &Dataset,
    task: &ExplainTask,
) -> Result<(Vec<usize>, usize)> {
    let samples = task.samples.as_ref().map(|name| load::rows_like(run, name, request, data)).transpose()?;
    let source = samples.as_ref().unwrap_or(data);
    Ok((resolve::rows(source, task)?, source.rows.len()))
}

/// The place of the first row's own baseline or reference in a file of them. One row that is explained alone may also
/// take its own from a file that has one for each of `all` rows.
fn first_given(baseline: &Baseline, rows: &[usize], all: usize) -> Result<usize> {
    match (baseline.check_count(rows.len()), rows) {
        (Err(_), &[row]) if baseline.check_count(all).is_ok() => Ok(row),
        (checked, _) => checked.map(|()| 0),
    }
}

/// Resolves all that a task names, which needs no model.
pub(super) fn check(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &ExplainTask,
) -> Result<()> {
    let ((rows, all), [point, ..]) = (named_rows(run, request, data, task)?, resolve::points(task, &data.schema)?);
    let settings = resolve::settings(run, request, data, classes, task)?.settings;
    settings.validate(data, classes.len())?;
    if let Task::Explain(_) = request.task {
        if point.is_some() {
            settings.baseline.check_count(1)?
        } else {
            _ = first_given(&settings.baseline, &rows, all)?
        }
    }
    task.metric.map_or(Ok(()), |metric| Domain::new(data, metric).map(drop))
}

impl Prepared {
    /// Explains the rows or the point that `task` names. Of several labels, it takes the setup's own.
    pub async fn explain(
        &self,
        run: &Run,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
    ) -> Result<Results> {
        self.explain_rows(run, setup, decision, task, false).await
    }

    async fn explain_rows(
        &self,
        run: &Run,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
        has_all_labels: bool,
    ) -> Result<Results> {
        let [point, start, corner] = resolve::points(task, &setup.data.schema)?;
        let [start, corner] = [start, corner].map(|point| point.map(|point| Matrix::clone(&point.rows)));
        let rerouted = self.explainer.rerouted(decision, &setup.data, start, corner)?;
        let explainer = &rerouted.map_or_else(|| self.explainer.clone(), Rc::new);
        let (source, labels) = match (&point, &self.samples) {
            (Some(point), _) => (point, &None),
            (None, Some(samples)) => (samples, &self.sample_labels),
            (None, None) => (&*setup.data, &setup.labels),
        };
        let rows = if point.is_some() { vec![0] } else { resolve::rows(source, task)? };
        let settings = &explainer.settings;
        let reader = Reader::new(&setup.data, &setup.classes, settings);
        let mut results = self.empty_results(run, setup, task, settings, source, rows.len());
        let label_set = setup.among.as_ref().filter(|(all, _)| has_all_labels && all.several.are_labels());
        label_set.iter().for_each(|(all, _)| results.make_of_labels(&all.several.names, &all.several.thresholds));
        let share = task.shard.map_or(Ok(0..rows.len()), |shard| shard.of(rows.len()))?;
        if let Some(mut earlier) = run.earlier.take() {
            let version = std::mem::replace(&mut earlier.settings.version, results.settings.version.clone());
            let made_by = |note: &&Note| note.code == Code::MixedVersions;
            run.repeat(&earlier.notes.iter().filter(made_by).cloned().collect::<Vec<_>>());
            if version != results.settings.version {
                let rows = counted(run.tally.borrow().rows(), "row");
                run.note(Note::new(
                    Code::MixedVersions,
                    format!(
                        "The rows are from different versions: after {rows}, footpoint {} took over from {}.",
                        results.settings.version,
                        shortened(&version, 20)
                    ),
                ));
            }
            results.has_filled = earlier.has_filled;
            let other_shard = (earlier.shard() != task.shard).then(|| "they are different shards".to_owned());
            if let Some(difference) = earlier.difference(&results).or(other_shard) {
                let with = match earlier.baseline() {
                    Some(Baseline::Optimal) if results.has_references() => phrase![" with ", BASELINE.is("optimal")],
                    _ => Phrase::default(),
                };
                bail!(
                    Data,
                    ["the interrupted run for this ", OUT, " had other inputs or settings: {difference}"],
                    ["Repeat its command", with],
                    ["You can also delete the folder that ends in .partial to start afresh"]
                );
            }
            // A checkpoint carries these to the next continuation.
            results.notes = run.notes_since(0).into_iter().filter(|note| made_by(&note)).collect();
        }
        let left = if run.only_sets_up.get() {
            0..0
        } else {
            share.start.saturating_add(run.tally.borrow().rows())..share.end
        };
        if task.most_maps.is_some() {
            let id = |row: usize| source.ids.as_ref().map(|ids| ids[row].as_str());
            let stem =
                |&row: &usize| crate::data::scans::unique_stem(source.row_numbers[row], id(row), source.ids_collide);
            run.sources.files.check_maps(&Vec::from_iter(rows[share.clone()].iter().map(stem)))?;
        }
        let first = first_given(&settings.baseline, &rows, source.rows.len())?;
        let is_one_image = rows.len() == 1 && !setup.data.schema.kind().has_columns;
        if is_one_image && cfg!(target_arch = "wasm32") {
            Watched::foretell(run, setup, decision, source.rows.fetch(&rows)?.row(0))?;
        }
        // For several rows the page shows their own progress. The command line makes its first forecast from IG's passes.
        let is_watched =
            if cfg!(target_arch = "wasm32") { is_one_image } else { settings.method == Method::IntegratedGradients };
        let watched = Watched::new(run, decision, settings, left.len()).filter(|_| is_watched && label_set.is_none());
        let sketch = |sample: &[f32], gains: &[f64]| watched.iter().for_each(|own| own.sketch(sample, gains));
        let mut counting =
            watched.as_ref().map(|watched| Decision::new(watched, setup.head.second_threshold())).transpose()?;
        if let Some(counting) = counting.as_mut().filter(|_| is_one_image && cfg!(target_arch = "wasm32")) {
            counting.on_sketch = Some(&sketch);
        }
        let decision = counting.as_ref().unwrap_or(decision);
        let by_label = match label_set {
            Some((all, own)) => Some(
                ByLabel::new(run, setup, (all, *own), (explainer, task.target.is_some()), source, &rows[left.clone()])
                    .await?,
            ),
            None => None,
        };
        let of_labels = by_label.iter().flat_map(|all| &all.labels);
        let readers: BTreeMap<usize, Reader> = of_labels
            .filter_map(|(&label, own)| {
                Some((label, Reader::new(&own.setup.data, &own.setup.classes, &own.explainer.as_ref().ok()?.settings)))
            })
            .collect();
        let measured = setup.measurements(source);
        let complete = |batch: &mut Batch, labels: Option<&[usize]>| {
            batch.measured = measured.iter().flat_map(|all| batch.rows.iter().map(|&index| all[index])).collect();
            identify(batch, source, labels);
            if let Some(atlas) = &self.regions.atlas {
                [&mut batch.own, &mut batch.from_mean, &mut batch.nearest]
                    .into_iter()
                    .for_each(|numbers| numbers.sum_by(|values| atlas.sums(values)));
            }
            run.tally.borrow_mut().add_batch(batch);
        };
        let worded = |batch: Batch, reader: Option<&Reader>| {
            let mut explanations = Vec::from_iter(batch.explanations(&setup.data.schema));
            reader
                .filter(|_| task.readings)
                .into_iter()
                .for_each(|reader| explanations.iter_mut().for_each(|one| reader.add_reading(one)));
            explanations
        };
        for round in explainer.rounds(decision, left.clone()) {
            run.pace.report(Stage::Explaining, round.start - share.start, share.len()).await;
            if let Some(by_label) = &by_label {
                let mut made = BTreeMap::new();
                for set @ (label, places) in &by_label.divide(round.start - left.start..round.end - left.start) {
                    let keys = Vec::from_iter(places.iter().map(|place| rows[left.start + place]));
                    let batches = by_label.explain(set, source.rows.fetch(&keys)?, keys, first + left.start)?;
                    let explanations = batches.into_iter().flat_map(|mut batch| {
                        complete(&mut batch, by_label.labels[label].truth.as_deref());
                        worded(batch, readers.get(label))
                    });
                    let among_all = |(one, &place): (Explanation, &usize)| {
                        (place, one.among_labels(*label, by_label.probabilities(place)))
                    };
                    made.extend(explanations.zip(places).map(among_all));
                }
                results.explanations.extend(made.into_values());
            } else {
                let keys = &rows[round.clone()];
                for mut batch in
                    explainer.explain(decision, &setup.data, &source.rows.fetch(keys)?, keys, first + round.start)?
                {
                    complete(&mut batch, labels.as_deref());
                    match run.gives_arrays.get() && !task.readings {
                        true => results.batches.push(batch),
                        false => results.explanations.extend(worded(batch, Some(&reader))),
                    }
                }
            }
            if run.gives_batches.get() && round.end < share.end {
                let header = results.with_explanations(Vec::new());
                run.batch.set(Some(Box::new(std::mem::replace(&mut results, header))));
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

    fn empty_results(
        &self,
        run: &Run,
        setup: &Setup,
        task: &ExplainTask,
        used: &ExplainSettings,
        source: &Dataset,
        rows: usize,
    ) -> Results {
        let (domain, schema) = (&self.explainer.domain, &setup.data.schema);
        let mut resolved = ExplainTask { metric: Some(domain.metric), for_summaries: None, ..task.clone() };
        if task.baseline_point.is_some() {
            (resolved.baseline, resolved.toward) = (GIVEN_POINT.into(), None);
        }
        if !self.explainer.settings.method.takes_baseline() {
            (resolved.baseline, resolved.baseline_point) = ("zero".into(), None);
        }
        resolved.search.count = Some(task.search.count_for(schema.size()));
        let mut settings = setup.settings(run, Task::Explain(resolved));
        settings.samples_sha256 = self.samples.as_ref().map(Dataset::hash);
        (settings.ids_sha256, settings.rows_in_all) = (source.hash_of_ids(), task.shard.map(|_| rows));
        [settings.baseline_sha256, settings.via_sha256] = self.file_hashes.clone();
        [settings.mask_sha256, settings.atlas_sha256] = self.regions.hashes.clone();
        Results {
            format: FORMAT,
            features: schema.features.clone(),
            shape: schema.shape.clone(),
            kind: Some(schema.kind()),
            head: Some(setup.head),
            groups: schema.groups.clone(),
            space: setup.data.space.clone().map(Box::new),
            inputs: schema.inputs.clone(),
            most_tokens: schema.most_tokens,
            ids_collide: source.ids_collide,
            columns: match &self.regions.atlas {
                Some(atlas) => atlas.names.clone(),
                None if schema.groups.is_empty() => Vec::new(),
                None => schema.columns().iter().map(|column| column.name().to_owned()).collect(),
            },
            classes: setup.classes.clone(),
            thresholds: Vec::new(),
            cohort: self.explainer.cohort.clone(),
            has_filled: !source.filled.is_empty(),
            deviations: domain.deviation[..schema.features.len()].iter().map(|&deviation| deviation as f32).collect(),
            method: task.method.trim().to_ascii_lowercase(),
            score: used.score,
            has_equal_shares: matches!(used.baseline, Baseline::Contrast(_)),
            has_from_mean: used.adds_mean(),
            metric: domain.metric,
            settings,
            notes: Vec::new(),
            explanations: Vec::new(),
            batches: Vec::new(),
        }
    }
}

/// Replaces each row's index by what its file says of it.
fn identify(batch: &mut Batch, source: &Dataset, labels: Option<&[usize]>) {
    for (row, number) in batch.rows.iter_mut().enumerate() {
        let index = std::mem::replace(number, source.row_numbers[*number]);
        batch.ids.extend(source.ids.as_ref().map(|ids| ids[index].clone()));
        batch.texts.extend(source.text_of(batch.samples.row(row)).cloned());
        batch.labels[row] = labels.map(|labels| labels[index]);
        batch.filled.extend(source.filled_in(index).map(|feature| (row, feature)));
        let filled = Vec::from_iter(source.filled_in(index).map(|feature| source.column_of(feature)));
        if !filled.is_empty() {
            let details = move |_: &Schema| message!("the attribution of {} is not this row's own.", listed(&filled));
            batch.doubts[row].push(Doubt::new(Code::FilledValues, "Missing values were filled in", details));
        }
    }
}
