//! Sums up explanations as they pass, in a few dozen bytes for each, and gives a [`Report`].

mod agreement;
mod bootstrap;
mod cases;
mod columns;
mod counts;
mod drift;
mod groups;
mod performance;
mod sample;
mod words;

use std::collections::{BTreeMap, HashSet};

pub(crate) use agreement::Ranking;
use bootstrap::Slot;
pub(crate) use cases::CASE_TITLES;
use cases::Extremes;
use columns::Columns;
use counts::Counts;
use drift::Drift;
use groups::{Estimator, Marks, SplitSums, Sums};
use rand::Rng;
use sample::{Sample, SampledRow, Toward};

use crate::attribution::{Attribution, Explanation};
use crate::data::{Column, Outline, Schema, find_class};
use crate::head::class_named;
use crate::message::{Code, Note};
use crate::random::{Purpose, keyed_stream, stream, stream_key};
use crate::results::{FORMAT, LEAST_ROWS, Member, ModelPair, Report, Results};
use crate::settings::{Request, TARGET, Task};
use crate::words::folded;

/// Wide tables get fewer buckets, resamples and sampled rows, so that each holds about this many numbers.
const BUDGET: usize = 2_000_000;
/// The numbers in the mean pictures of one split's groups.
const PICTURE_BUDGET: usize = 32_000_000;
/// However large a scan is, a split has room for as many means as a report draws.
const FEWEST_PICTURES: usize = 6;
const DEPENDENCE_COLUMNS: usize = 10;
/// Of the rows that a run named, this many are shown one by one.
const MOST_NAMED_ROWS: usize = 20;

/// What a report is to hold, beside what it always does.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub is_aggregate: bool,
    /// The columns that divide the rows, each with the names of its groups.
    pub splits: Vec<(String, Vec<String>)>,
    /// The rows to show one by one. Without any, the first few are.
    pub ids: Vec<String>,
    pub has_several_models: bool,
}

struct ModelSums {
    member: Member,
    rows: usize,
    marks: Marks,
    ranking: Option<Ranking>,
}

pub(crate) struct Summary {
    /// Its explanations are the rows to show one by one.
    run: Results,
    models_of_rows: Vec<usize>,
    /// Of all runs, whose notes may hold their paths.
    requests: Vec<Request>,
    schema: Schema,
    outline: Option<Outline>,
    /// Each input's shares of the rows' own attributions, summed.
    shares: Vec<(String, f64)>,
    columns: Columns,
    is_aggregate: bool,
    ids: Vec<String>,
    /// Keys the hashes of the present model's rows, by the file that they are from.
    key: u64,
    /// The hashes of all rows, if several models may explain the same one.
    seen: Option<HashSet<u64>>,
    models: Vec<ModelSums>,
    /// The one that explains the rows that come now.
    model: usize,
    counts: Counts,
    all: Sums,
    /// By predicted class, by right and wrong, and then as planned.
    splits: Vec<SplitSums>,
    /// In each split.
    most_pictures: usize,
    sample: Sample,
    drift: Option<Drift>,
    extremes: Extremes,
    words: words::Words,
    /// For a model with several labels, whose rows are summed up by their labels and not here.
    by_label: Option<ByLabel>,
}

struct ByLabel {
    plan: Plan,
    /// The present model's results without their rows, and its fold.
    model: (Results, Option<String>),
    summaries: BTreeMap<usize, Summary>,
}

fn hash_of(key: u64, text: &str) -> u64 {
    text.bytes().fold(key, |hash, byte| keyed_stream(hash, byte.into()).random())
}

impl Summary {
    /// `run` gives the features, the classes and the settings that all models share.
    pub fn new(run: &Results, plan: Plan) -> Self {
        let by_label = (!run.thresholds.is_empty()).then(|| ByLabel {
            plan: plan.clone(),
            model: (run.with_explanations(Vec::new()), None),
            summaries: BTreeMap::new(),
        });
        let Plan { is_aggregate, splits, ids, has_several_models } = plan;
        let (schema, features) = (run.schema(), run.shape.iter().product::<usize>());
        let own = [("predicted class", run.classes.clone()), ("prediction", vec!["right".into(), "wrong".into()])];
        let splits = own.into_iter().map(|(by, levels)| (by.to_owned(), levels)).chain(splits);
        Self {
            run: run.with_explanations(Vec::new()),
            models_of_rows: Vec::new(),
            requests: Vec::new(),
            columns: Columns::of_run(run),
            outline: schema.outline(),
            shares: Vec::new(),
            is_aggregate,
            ids: ids.iter().map(|id| folded(id)).collect(),
            key: 0,
            seen: has_several_models.then(HashSet::new),
            models: Vec::new(),
            model: 0,
            counts: Counts::default(),
            all: Sums::default(),
            splits: splits.map(|(by, levels)| SplitSums { by, levels, sums: BTreeMap::new() }).collect(),
            most_pictures: if run.pictures().is_empty() {
                0
            } else {
                (PICTURE_BUDGET / (2 * features)).max(FEWEST_PICTURES)
            },
            sample: Sample::new(
                (BUDGET / schema.table_columns().iter().map(|own| own.features().len()).sum::<usize>().max(1))
                    .clamp(50, 5_000),
            ),
            drift: Drift::new(run),
            extremes: Extremes::new(run.head().second_threshold()),
            by_label,
            words: words::Words::default(),
            schema,
        }
    }

    /// One that is ready for the rows of a single run.
    pub fn of_run(run: &Results, is_aggregate: bool) -> Self {
        let mut summary = Self::new(run, Plan { is_aggregate, ..Plan::default() });
        summary.begin_model(run, None);
        summary
    }

    pub fn report(results: &Results, is_aggregate: bool) -> Report {
        let mut summary = Self::of_run(results, is_aggregate);
        results.explanations.iter().for_each(|explanation| summary.add(explanation, &[]));
        summary.finish(results.notes.clone(), None)
    }

    /// The rows from here on are explained by the model of this run.
    pub fn begin_model(&mut self, run: &Results, fold: Option<String>) {
        if let Some(ByLabel { model, summaries, .. }) = &mut self.by_label {
            summaries.iter_mut().for_each(|(&label, own)| own.begin_model(&run.of_label(label), fold.clone()));
            *model = (run.with_explanations(Vec::new()), fold.clone());
        }
        let settings = &run.settings;
        self.requests.push(settings.request.clone());
        self.key = hash_of(self.seed_key(), settings.samples_sha256.as_ref().unwrap_or(&settings.data_sha256));
        let known = self.models.iter().position(|model| model.member.sha256 == settings.model_sha256);
        self.model = known.unwrap_or(self.models.len());
        if known.is_some() {
            return;
        }
        let trained = || format!("trained with seed {}", settings.request.seed);
        let name =
            settings.request.model.file.as_deref().map_or_else(trained, |path| crate::words::file_name(path).into());
        let sha256 = settings.model_sha256.clone();
        self.models.push(ModelSums {
            member: Member { name, sha256, fold, rows: None, accuracy: None, mean_absolute: Vec::new() },
            rows: 0,
            marks: Marks::default(),
            ranking: (self.seen.is_some() && self.schema.kind().has_places).then(|| Ranking::new(&self.schema)),
        });
    }

    fn seed_key(&self) -> u64 {
        stream_key(self.run.settings.request.seed, Purpose::Bootstrap)
    }

    fn hash(&self, explanation: &Explanation) -> u64 {
        keyed_stream(self.key, explanation.row as u64).random()
    }

    fn place_among_ids(&self, explanation: &Explanation) -> Option<usize> {
        let id = folded(explanation.id.as_ref()?);
        self.ids.iter().position(|wanted| *wanted == id)
    }

    /// Whether this row, if it is added next, will be shown on its own.
    fn will_show(&self, explanation: &Explanation) -> bool {
        let most = match &self.run.settings.request.task {
            Task::Explain(task) if task.rows.is_some() || !task.ids.is_empty() => MOST_NAMED_ROWS,
            _ if self.most_pictures == 0 => 10,
            _ => 3,
        };
        let is_wanted = match self.ids.is_empty() {
            true => self.run.explanations.len() < most,
            false => self.place_among_ids(explanation).is_some() && self.run.explanations.len() < self.ids.len() + 100,
        };
        !self.is_aggregate && is_wanted && self.seen.as_ref().is_none_or(|seen| !seen.contains(&self.hash(explanation)))
    }

    /// The rows of the present model that are shown one by one.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn shown_of_model(&mut self) -> impl Iterator<Item = &mut Explanation> {
        let rows = self.run.explanations.iter_mut().zip(&self.models_of_rows);
        rows.filter(|(_, model)| **model == self.model).map(|(row, _)| row)
    }

    /// `levels` has the row's group in each planned split.
    pub fn add(&mut self, explanation: &Explanation, levels: &[usize]) {
        if let Some(ByLabel { plan, model: (run, fold), summaries }) = &mut self.by_label {
            let (label, explanation) = explanation.of_own_label(run.thresholds.len());
            let start = || {
                let mut own = Self::new(&run.of_label(label), plan.clone());
                own.begin_model(&run.of_label(label), fold.clone());
                own
            };
            return summaries.entry(label).or_insert_with(start).add(&explanation, levels);
        }
        let (hash, model) = (self.hash(explanation), self.model);
        if self.will_show(explanation) {
            let order = |one: &Explanation| self.place_among_ids(one);
            let place = self.run.explanations.partition_point(|other| order(other) <= order(explanation));
            self.run.explanations.insert(place, explanation.clone());
            self.models_of_rows.insert(place, model);
        }
        let is_new = self.seen.as_mut().is_none_or(|seen| seen.insert(hash));
        self.counts.add(explanation);
        self.models[model].marks.add(explanation);
        self.models[model].rows += 1;
        for (name, share) in
            explanation.attribution().map(|own| self.schema.shares(&own.attributions)).unwrap_or_default()
        {
            match self.shares.iter_mut().find(|(own, _)| own == name) {
                Some((_, sum)) => *sum += share,
                None => self.shares.push((name.into(), share)),
            }
        }

        // Rows with one id, as the visits of a patient, are not independent, and so are resampled together.
        let id = explanation.id.as_deref().filter(|id| !id.is_empty());
        let unit = id.map_or(hash, |id| hash_of(self.seed_key(), id));
        self.counts.predictions.add(explanation, unit);
        if is_new {
            self.counts.add_values(explanation, unit);
        }
        if let Some(text) = &explanation.text {
            let own = || text.words().fold(0, |hash, (word, _)| hash_of(hash, &word.to_lowercase()));
            self.words.add(explanation, id.map_or_else(own, |_| unit));
        }
        let buckets = (BUDGET / 10 / self.columns.len().max(1)).clamp(128, 1_024) as u64;
        let slot = Slot { model, bucket: (unit.swap_bytes() % buckets) as usize };
        self.drift.iter_mut().for_each(|drift| drift.add(slot, explanation));
        if let Some(numbers) = self.run.for_summary(explanation) {
            let own = [explanation.predicted, explanation.label.map(|_| explanation.is_misclassified().into())];
            let levels = own.into_iter().chain(levels.iter().copied().map(Some)).collect();
            self.add_numbers(slot, [hash, unit], explanation, numbers, levels);
        }
    }

    fn add_numbers(
        &mut self,
        slot: Slot,
        [hash, unit]: [u64; 2],
        one: &Explanation,
        numbers: &Attribution,
        levels: Vec<Option<usize>>,
    ) {
        let (mut attributions, has_columns) = (self.columns.sums(numbers), self.schema.kind().has_columns);
        // A sequence's positions have sums, but are not ranked.
        attributions.truncate(self.columns.len());
        self.all.add(slot, unit, one, numbers, &attributions);
        self.models[slot.model].ranking.iter_mut().for_each(|ranking| ranking.add(numbers));
        for (index, (split, level)) in self.splits.iter_mut().zip(&levels).enumerate() {
            let Some(level) = *level else { continue };
            // The means of right and wrong predictions are not drawn, and those of scans are large.
            let has_room = split.sums.len() < self.most_pictures && !(index == 1 && self.schema.kind().is_large);
            let sums = split.sums.entry(level).or_default();
            if sums.explanations == 0 && has_room {
                sums.picture = vec![0.0; 2 * one.sample.len()];
            }
            sums.add(slot, unit, one, numbers, &attributions);
        }
        if self.most_pictures > 0 && !self.is_aggregate && one.attribution().is_some() {
            self.extremes.offer(one);
        }
        let of_table = |values: &[f32]| match &self.outline {
            Some(outline) => outline.values(values),
            None if has_columns => values.to_vec(),
            None => Vec::new(),
        };
        self.sample.offer(hash, keyed_stream(hash, slot.model as u64).random(), || SampledRow {
            levels,
            predicted: one.predicted.unwrap_or(numbers.target),
            pair: [numbers.target, numbers.against],
            sample: of_table(&one.sample),
            filled: match &self.outline {
                Some(outline) => outline.places_of(&one.filled),
                None => one.filled.clone(),
            },
            delta: of_table(&numbers.delta),
            pull: self.drift.as_mut().and_then(|drift| drift.pull(&self.columns, numbers, &attributions)),
            attributions,
            measures: one.attribution().map(sample::measures).unwrap_or_default(),
        });
    }

    fn target(&self) -> Option<usize> {
        let Task::Explain(task) = &self.run.settings.request.task else { return None };
        self.run.head().fixed_target().or(class_named(&self.run.classes, task.target.as_deref(), TARGET).ok().flatten())
    }

    /// The class that a reader most likely asks about: one that they named, or else the event among two classes,
    /// or else the most frequent.
    fn focus(&self) -> usize {
        let (classes, head) = (&self.run.classes, self.run.head());
        let rows = |class: &usize| self.splits[0].sums.get(class).map_or(0, |sums| sums.explanations);
        self.target().unwrap_or_else(|| match &classes[..] {
            [_, _] if head.threshold().is_some() => head.threshold_class(),
            [_, second] if second.parse::<f64>().is_ok() => 1,
            [_, _] => (["yes", "true", "positive"].iter().find_map(|name| find_class(classes, name))).unwrap_or(
                match self.run.cohort[..] {
                    [first, second] => usize::from(second <= first),
                    _ => usize::from(rows(&1) <= rows(&0)),
                },
            ),
            _ => (0..classes.len()).rev().max_by_key(rows).unwrap_or(0),
        })
    }

    /// `asked` is the request for the report, unless that is the first run's.
    pub fn finish(mut self, mut notes: Vec<Note>, asked: Option<&Request>) -> Report {
        let is_of_likeliest = self.run.settings.request.task.target().is_none();
        let of_labels = self.by_label.take().into_iter().flat_map(|all| all.summaries.into_values());
        if let Some(report) = Report::of_labels(
            of_labels.map(|own| Report { is_of_likeliest, ..own.finish(notes.clone(), asked) }).collect(),
        ) {
            return report;
        }
        let (is_aggregate, toward) = (self.is_aggregate, self.focus());
        let has_one_direction = self.run.classes.len() == 2 || self.target().is_some();
        let rows = self.seen.take().map_or(self.counts.explanations, |seen| seen.len());
        let count = if self.columns.len() == 0 { 0 } else { (BUDGET / self.columns.len()).clamp(200, 1_000) };
        let resamples =
            self.all.magnitudes.resamples(count, stream(self.run.settings.request.seed, Purpose::Bootstrap, 0));
        let estimator = Estimator {
            columns: &self.columns,
            sample: &self.sample,
            shifts: self.drift.as_ref().and_then(|drift| drift.shifts(&resamples, &self.run.deviations)),
            resamples,
            repeats: self.counts.explanations as f64 / rows.max(1) as f64,
            is_aggregate,
        };
        let is_withheld = is_aggregate && estimator.is_small(&self.all);

        let of_table = self.outline.as_ref().map_or(&self.schema, |outline| &outline.schema).table_columns();
        let seen_toward = |class: usize, column: usize| {
            let has_value = |own: &&Column| self.outline.as_ref().is_none_or(|outline| outline.has_value(own));
            let column = (column, *of_table.get(column).filter(has_value)?);
            Some(Toward { sample: &self.sample, class: (class, &self.run.classes[class]), column })
        };
        let method = self.run.method();
        let direction = |class: usize, column: usize| seen_toward(class, column)?.direction(&method);
        let overall = |column| direction(toward, column).filter(|_| has_one_direction);
        let ranked = estimator.importance(&self.all, &estimator.resampled(&self.all, |_| true), overall);
        let (order, importance): (Vec<usize>, Vec<_>) = ranked.into_iter().filter(|_| !is_withheld).unzip();
        let leading = order.iter().take(DEPENDENCE_COLUMNS).filter_map(|&column| seen_toward(toward, column));
        let dependence = leading.map(|column| column.dependence(is_aggregate)).filter(|one| !one.bins.is_empty());

        let mut splits = Vec::from_iter(self.splits.into_iter().enumerate().map(|(index, sums)| match index {
            0 => estimator.split(index, sums, &[], direction),
            _ => estimator.split(index, sums, &order, |_, _| None),
        }));
        let (models, agreement) = members(self.models, &self.all, &order, is_aggregate);
        let mut computation = self.counts.computation(rows, is_aggregate);
        (computation.resamples, computation.resamples_reference) = (count, estimator.shifts.is_some());
        computation.sampled_rows = self.sample.rows().len();
        let largest = if is_aggregate { Default::default() } else { self.counts.largest };
        let mut diagnostics = if is_withheld { Vec::new() } else { self.sample.diagnostics(&largest) };

        diagnostics.retain(|one| self.run.head().has_one_right_sign() || one.measure != sample::NEGATIVE_SHARE);
        // The rows' doubts are counted anew.
        notes.retain(|note| note.code != Code::RowsInDoubt);
        let request = asked.unwrap_or(&self.run.settings.request).clone();
        let rows_with_shares: f64 = self.shares.iter().map(|(_, sum)| sum).sum();
        let shares = self.shares.into_iter().filter(|_| !is_withheld).map(|(name, sum)| (name, sum / rows_with_shares));
        let report = Report {
            shares: shares.collect(),
            words: self.words.finish(&self.run.classes, is_aggregate),
            format: FORMAT,
            is_aggregate,
            summaries_from: match self.run.has_from_mean {
                true => Some("mean"),
                false => self.run.baseline().map(|baseline| baseline.question().0),
            },
            trust: self.counts.trust(rows, is_aggregate, toward, !self.run.head().has_probabilities()),
            importance,
            by_class: splits.remove(0),
            right_and_wrong: splits.remove(0),
            subgroups: splits,
            dependence: dependence.collect(),
            models,
            agreement,
            diagnostics,
            computation,
            toward,
            cases: self.extremes.finish(),
            request,
            run: Results { notes, ..self.run },
            models_of_rows: self.models_of_rows,
            labels: Vec::new(),
            is_of_likeliest: false,
        };
        report.for_others(self.requests)
    }
}

/// Each model's own numbers, with the columns in `order`, and the agreement of each pair.
fn members(models: Vec<ModelSums>, all: &Sums, order: &[usize], is_aggregate: bool) -> (Vec<Member>, Vec<ModelPair>) {
    let pairs = (0..models.len()).flat_map(|first| (first + 1..models.len()).map(move |second| [first, second]));
    let compare = |pair: [usize; 2]| {
        let [first, second] = pair.map(|model| models[model].ranking.as_ref());
        Some(ModelPair { models: pair, agreement: first?.agreement(second?)? })
    };
    let agreement = pairs.filter_map(compare).collect();
    let is_exposed = is_aggregate && models.iter().any(|model| model.rows < LEAST_ROWS);
    let member = |(index, ModelSums { member, rows, marks, .. }): (usize, ModelSums)| {
        let means = all.magnitudes.weighted_mean(|slot| f64::from(slot.model == index));
        let mean_absolute = means.iter().flat_map(|means| order.iter().map(|&column| means[column])).collect();
        if is_exposed {
            member
        } else {
            Member { rows: Some(rows), accuracy: marks.accuracy(), mean_absolute, ..member }
        }
    };
    (models.into_iter().enumerate().map(member).collect(), agreement)
}
