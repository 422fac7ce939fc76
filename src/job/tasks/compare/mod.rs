//! The `compare` task: baselines or methods side by side, on the same rows.

mod bench;
mod brief;
mod candidates;
mod estimates;
mod witnesses;

use std::cell::Cell;
use std::collections::BTreeMap;

use bench::Bench;
use candidates::{Candidate, candidates, variant};
use witnesses::Witness;

use super::explain;
use crate::attribution::Explanation;
use crate::attribution::quality::MovingColumns;
use crate::data::{Dataset, Domain, Metric};
use crate::error::{Error, Result, ensure};
use crate::job::sources::resolve::{self, Resolved};
use crate::job::sources::{Run, Truth, load};
use crate::job::workspace::{Cache, expect};
use crate::message::{Code, Note};
use crate::numeric::mean_and_deviation;
use crate::random::subset;
use crate::results::{Comparison, Curves, EarlyResult, Entry, FORMAT, Tally};
use crate::settings::{Baseline, CompareTask, ExplainTask, FILL, Measure, Named, Request, SCORE, Score, Task};

/// The rows that are explained by default, for a large and for a small model.
const DEFAULT_ROWS: (usize, usize) = (8, 100);
/// True reasons are scored as right or wrong, and in one class alone, so they need more rows.
const ROWS_WITH_REASONS: usize = 500;

/// The warnings that only restate one of the measures.
const MEASURED: [Code; 5] =
    [Code::ThirdClass, Code::Crossing, Code::Incomplete, Code::GradientTurns, Code::FarFromData];

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, task: &CompareTask) -> Result<Comparison> {
    task.methods.iter().filter(|name| !name.is_all()).try_for_each(|name| name.get().map(drop))?;
    let setup = cache.setup(run, request, &|data, classes| check(run, request, data, classes, task)).await?;
    ensure!(
        setup.data.schema.kind().has_places,
        Data,
        "a comparison takes no texts. Explain them with each baseline in turn"
    );
    ensure!(
        setup.head.has_probabilities(),
        Model,
        "a comparison is measured in probabilities, and a regression has none"
    );
    ensure!(
        task.explain.score != Score::ClassLogit,
        Settings,
        ["a comparison needs a score that has a boundary"],
        ["Use ", SCORE.is("logit")]
    );
    let decision = setup.decision()?;
    let samples =
        task.explain.samples.as_ref().map(|name| load::rows_like(run, name, request, &setup.data)).transpose()?;
    expect::check(run, request.model.expect.as_deref(), &setup, &decision, samples.as_ref()).await?;
    let source = samples.as_ref().unwrap_or(&setup.data);
    let (truth, truth_hash) = Truth::new(run, request, task, &setup.data, &setup.classes)?;
    let most_rows = if matches!(truth, Truth::Reasons(..)) { ROWS_WITH_REASONS } else { DEFAULT_ROWS.1 };
    let (narrowed, explain) = setup.narrowed(request, &task.explain)?;
    let mut task = CompareTask { explain, ..task.clone() };
    let mut candidates = candidates(run, &narrowed, &setup.data, &setup.classes, &task)?;
    let mut rows = (500_000_000 / decision.cost()).clamp(DEFAULT_ROWS.0, most_rows);
    if task.is_brief {
        rows = rows.min(brief::shorten(run, &setup, &decision, &mut task, &mut candidates));
    }
    // The ranks of so few columns agree or disagree by chance.
    if setup.data.schema.columns().len() <= 3 && !task.skip.contains(&Measure::Randomized) {
        task.skip.push(Measure::Randomized);
    }
    let (task, wants) = (&task, |measure| !task.skip.contains(&measure));
    let keys = match task.explain.rows.is_some() || !task.explain.ids.is_empty() {
        true => resolve::rows(source, &task.explain)?,
        false => subset(request.seed, source.rows.len(), rows),
    };
    let (fill, Resolved { settings: filling, file_hashes: [fill_hash, _], regions }) =
        filling(run, &narrowed, &setup.data, &setup.classes, task)?;
    let domain = Domain::new(&setup.data, Metric::Euclidean)?;
    let columns = MovingColumns::new(&setup.data.schema, &domain, &filling.fixed);
    ensure!(columns.len() > 0, Data, "every feature is constant or fixed, so there is nothing to compare");
    let of_candidates = candidates.iter().flat_map(|Candidate { task, file_hashes, .. }| {
        [Some(task.toward.as_deref().unwrap_or(&task.baseline).to_owned()), task.via.clone()]
            .into_iter()
            .zip(file_hashes.clone())
    });
    let files = of_candidates.chain([(Some(fill.to_string()), fill_hash), (task.truth.first().cloned(), truth_hash)]);
    let files_sha256 = files.filter_map(|(name, hash)| name.zip(hash)).collect();
    let others =
        if wants(Measure::Agreement) { Witness::others(run, request, &setup, task).await? } else { Vec::new() };
    let (others, other_models) = others.into_iter().unzip();
    let bench = Bench {
        run,
        setup: &setup,
        decision: &decision,
        domain,
        truth,
        columns,
        samples: source.rows.fetch(&keys)?,
        numbers: keys.iter().map(|&key| source.row_numbers[key]).collect(),
        keys,
        seed: request.seed,
        skip: &task.skip,
        others,
        shuffled: if wants(Measure::Randomized) { Witness::shuffled(run, request, &setup).await? } else { None },
        progress: Cell::default(),
    };
    bench.progress.set((0, bench.keys.len() * (1 + candidates.len() * bench.runs())));

    let has_curves = wants(Measure::Deletion) || wants(Measure::Insertion);
    let filled = if has_curves { bench.own(&filling).await?.1 } else { Vec::new() };
    let fills: Vec<_> = filled.iter().map(|one| Some(one.attribution()?.baseline.clone())).collect();
    let (random_order, chance) = by_chance(&bench, &filled, &fills)?;
    let mut resolved = CompareTask { fill: Some(fill.clone()), ..task.clone() };
    resolved.retrain = Some(bench.others.len().saturating_sub(task.other_models.len()));
    resolved.explain.metric = filling.metric;
    resolved.explain.search.count = Some(task.explain.search.count_for(decision.features()));
    let mut settings = setup.settings(run, Task::Compare(resolved));
    settings.samples_sha256 = samples.as_ref().map(Dataset::hash);
    [settings.mask_sha256, _] = regions.hashes;
    let comparison = Comparison {
        format: FORMAT,
        settings,
        notes: Vec::new(),
        rows: bench.numbers.clone(),
        fill: fill.into(),
        other_models,
        files_sha256,
        shares: bench.columns.curve_stops().iter().map(|&stop| stop as f64 / bench.columns.len() as f64).collect(),
        random_order,
        chance,
        entries: Vec::new(),
    };
    with_entries(comparison, &bench, candidates, &fills).await
}

/// Resolves all that a comparison names, which needs no model.
fn check(run: &Run, request: &Request, data: &Dataset, classes: &[String], task: &CompareTask) -> Result<()> {
    explain::named_rows(run, request, data, &task.explain)?;
    candidates(run, request, data, classes, task)?;
    filling(run, request, data, classes, task)?;
    Truth::new(run, request, task, data, classes).map(drop)
}

/// The fill's name and settings. It needs only its baselines, so it gets the cheapest integral.
fn filling(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &CompareTask,
) -> Result<(Named<Baseline>, Resolved)> {
    let fill = task.fill.clone().unwrap_or("mean".into());
    let filling = ExplainTask { steps: Some(1), ..variant(&task.explain, &"ig".into(), &fill) };
    Ok((fill, resolve::settings(run, request, data, classes, &filling).map_err(|error| error.blaming(FILL))?))
}

/// The curves of a random order, and what random attributions would score.
fn by_chance(
    bench: &Bench,
    filled: &[Explanation],
    fills: &[Option<Vec<f32>>],
) -> Result<(Curves, BTreeMap<Measure, f64>)> {
    let ranking = |row: usize| Some((bench.random_ranking(row), filled.get(row)?.attribution()?.target));
    let (_, curves) = bench.curves(&(0..bench.keys.len()).map(ranking).collect::<Vec<_>>(), fills)?;
    let areas = [(Measure::Deletion, &curves.deletion), (Measure::Insertion, &curves.insertion)];
    let areas = areas
        .into_iter()
        .filter(|(_, curve)| !curve.is_empty())
        .map(|(measure, curve)| (measure, bench.columns.area(curve)));
    let share = |&row: &usize| {
        let matters = bench.truth.matters(&bench.columns, row)?;
        Some(matters.iter().filter(|&&matters| matters).count() as f64 / matters.len() as f64)
    };
    let share = mean_and_deviation(&bench.numbers.iter().filter_map(share).collect::<Vec<_>>());
    let hits = [Measure::Localization, Measure::Precision].into_iter().filter_map(|measure| Some((measure, share?.0)));
    let top = matches!(bench.truth, Truth::Reasons(..)).then(|| (Measure::TopReason, 1.0 / bench.columns.len() as f64));
    let chance = areas.chain(hits.chain(top).filter(|&(measure, _)| bench.wants(measure))).collect();
    Ok((curves, chance))
}

async fn with_entries(
    mut comparison: Comparison,
    bench: &Bench<'_>,
    candidates: Vec<Candidate>,
    fills: &[Option<Vec<f32>>],
) -> Result<Comparison> {
    let (mut values, mut refusal) = (Vec::new(), None);
    for Candidate { name, task, settings, is_optional, .. } in candidates {
        let (explainer, explanations) = match bench.own(&settings).await {
            Err(error) if is_optional && !matches!(error, Error::Classifier(_)) => {
                bench.run.note(Note::new(Code::LeftOut, error.message().between(format!("{name} is left out: "), ".")));
                refusal = refusal.or(Some(error));
                continue;
            }
            own => own.map_err(|error| error.within(&name))?,
        };
        let mut tally = Tally::default();
        explanations.iter().for_each(|explanation| tally.add_except(explanation, &MEASURED));
        for doubt in tally.doubts() {
            bench.run.note(Note::new(Code::RowsInDoubt, format!("{name}: {}", doubt.text)));
        }
        let (own, curves) = bench.measure(&explainer, &explanations, fills).await?;
        values.push(own);
        comparison.entries.push(Entry {
            name,
            baseline: settings.method.takes_baseline().then_some(task.baseline.into()),
            method: task.method.into(),
            explained: explanations.iter().filter_map(Explanation::attribution).count(),
            measures: BTreeMap::new(),
            curves,
        });
        for (entry, own) in comparison.entries.iter_mut().zip(&values) {
            entry.measures = estimates::estimates(own, &values);
        }
        bench.run.tell.get().into_iter().for_each(|tell| tell(EarlyResult::Comparison(Box::new(comparison.clone()))));
    }
    comparison.notes = bench.run.notes_since(0);
    refusal.filter(|_| comparison.entries.is_empty()).map_or(Ok(comparison), Err)
}
