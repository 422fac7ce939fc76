//! What all explanations with the same model, data and settings share, and how rows are cut into batches.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::assessor::Assessor;
use super::baseline::{Pick, Source};
use super::batch::Batch;
use super::choice::Context;
use super::chooser::Chooser;
use super::counterfactual::Counterfactuals;
use super::methods::{Attributor, Budget, Integrator};
use super::peers::Peers;
use super::spacing::Spacing;
use super::{ExplainSettings, diagnostics};
use crate::attribution::Doubt;
use crate::attribution::doubt::{Obstacle, Refusal};
use crate::boundary::{BoundarySamples, Decision, Landmarks, Pools, Projector, Search, SearchSettings};
use crate::data::{Dataset, Domain, Fences};
use crate::error::{Error, Result};
use crate::message::{Code, Message, phrase};
use crate::model::{ClassPair, check_rows};
use crate::numeric::{logit, mean_and_deviation};
use crate::progress::{Pace, pieces};
use crate::settings::{BASELINE, Baseline, Method, Route, THRESHOLD, Toward};
use crate::words::significant;
use crate::{Limits, Matrix};

/// Each row at work takes dozens of copies of itself. So fewer scans are explained at once than there are threads,
/// which then share each one's passes.
const MOST_VALUES_AT_WORK: usize = 1 << 22;

pub(crate) struct ExplainerState {
    pub settings: ExplainSettings,
    pub domain: Domain,
    /// For two classes, their mean probabilities in the data, if that was classified.
    pub cohort: Vec<f64>,
    classes: Vec<String>,
    spacing: Arc<Spacing>,
    chooser: Arc<Chooser>,
    peers: Option<Arc<Peers>>,
    counterfactuals: Arc<Counterfactuals>,
    attributor: Attributor,
    /// For the attributions that summaries are made from.
    from_mean: Option<(ExplainSettings, Chooser)>,
}

fn attributor(decision: &Decision, data: &Dataset, settings: &ExplainSettings) -> Result<Attributor> {
    // A boundary sample may lie on the far side by the search's tolerance, which is no crossing.
    let is_sampled = matches!(settings.baseline, Baseline::Nearest | Baseline::RandomBoundary);
    let tie = if is_sampled { settings.search.tolerance } else { SearchSettings::default().tolerance };
    let mut integrator = Integrator::new(settings.score, settings.steps, logit(0.5 + tie));
    integrator.budget = match settings.baseline.source() {
        _ if settings.is_brief(decision) => Budget::BRIEF,
        // A table's paths are cheap enough to be made fine all the same.
        Source::Average(rows) if rows <= data.rows.len() / 2 && !data.schema.kind().has_columns => {
            Budget::OF_DRAWN_ROWS
        }
        _ => Budget::FULL,
    };
    Attributor::new(decision, &data.schema, settings.method.clone(), integrator, settings.seed)
}

fn add_from_mean(batch: &mut Batch, other: Batch, has_columns: bool) {
    for (own, others) in batch.doubts.iter_mut().zip(&other.doubts).filter(|_| has_columns) {
        own.extend(diagnostics::about_summary(others, own));
    }
    for (row, Refusal(obstacle, reason)) in other.refusals {
        // The row's contrast is sound, but summaries have to do without the row.
        if obstacle == Obstacle::Failed && batch.own.measures[row].is_some() {
            let headline = "Summaries leave the row out, since it has no attribution from the data's mean";
            batch.doubts[row].push(Doubt::worded(Code::Incomplete, reason.headed(headline)));
        }
    }
    batch.from_mean = other.own;
    if !has_columns {
        batch.from_mean.drop_factors();
    }
}

impl ExplainerState {
    /// Searches the boundary if the baseline needs that. `logits` are those of the data, if they are known.
    pub async fn new(
        decision: &Decision<'_>,
        data: &Dataset,
        classes: Vec<String>,
        mut settings: ExplainSettings,
        logits: Option<&Matrix>,
        limits: &Limits,
        pace: &Pace,
    ) -> Result<Self> {
        check_rows(decision.classifier, &Matrix::empty(data.rows.columns()))?;
        if !settings.method.takes_baseline() {
            settings.baseline = Baseline::Zero;
        }
        settings.validate(data, decision.classes())?;
        let attributor = attributor(decision, data, &settings)?;
        let domain = Domain::new(data, settings.metric.unwrap_or(data.schema.kind().metric))?;
        if let Source::Search(_) = settings.baseline.source() {
            data.rows.hold()?;
        }
        let (mut searched, mut peers, mut cohort) = (None, None, Vec::new());
        if settings.needs_predictions(&data.schema) {
            let logits = match logits {
                Some(logits) => Cow::Borrowed(logits),
                None => Cow::Owned(decision.logits_paced(&data.rows, pace).await?),
            };
            let pools = Pools::new(decision, &logits, &classes, &data.schema).map_err(|error| {
                match (error, settings.head.scale()) {
                    (Error::NoBoundary(why), Some(scale)) if logits.len() > 1 => {
                        let usual = scale.output(logits.column(1).map(f64::from).sum::<f64>() / logits.len() as f64);
                        let remedies = vec![
                            phrase![THRESHOLD.is(significant(usual, 4)), " is the mean prediction"],
                            phrase![BASELINE.is("mean"), " needs no boundary"],
                        ];
                        Error::NoBoundary(Message { remedies, ..why })
                    }
                    (error, _) => error,
                }
            });
            if classes.len() == 2 && settings.head.has_probabilities() {
                let seconds = Vec::from_iter(
                    logits.rows().map(|row| decision.probabilities(row)[1]).filter(|own| own.is_finite()),
                );
                cohort.extend(mean_and_deviation(&seconds).into_iter().flat_map(|(mean, _)| [1.0 - mean, mean]));
            }
            match settings.baseline.source() {
                Source::Search(pick) => {
                    let ExplainSettings { ref search, ref fixed, seed, against, .. } = settings;
                    let search =
                        Search::new(decision, data, search, seed).against(against.filter(|_| classes.len() > 2));
                    let found = match settings.found.as_deref() {
                        Some(found) => found.clone(),
                        None => search.run_paced(&pools?, limits, pace).await?,
                    };
                    let landmarks = Landmarks::new(found, &domain);
                    let is_exact = pick == Pick::FootPoint && settings.exact_boundary;
                    searched = Some(Projector::new(decision, data, domain.clone(), fixed, landmarks, is_exact, seed)?);
                }
                Source::Contrast(Toward::MeanOrBlur) if data.schema.kind().blur.is_some() => {}
                Source::Contrast(toward) if toward.needs_classes() => drop(pools?),
                Source::Contrast(_)
                | Source::Given(_)
                | Source::Average(_)
                | Source::Shared(..)
                | Source::Derived(..) => {}
            }
            if settings.needs_peers(&data.schema) {
                peers = Some(Arc::new(Peers::new(decision, data, logits.into_owned(), domain.metric)?));
            }
        }
        let chooser = match searched {
            Some(projector) => Chooser::on_boundary(projector),
            None => Chooser::new(decision, data, &domain, &settings)?,
        };
        let mut from_mean = None;
        if settings.adds_mean() {
            let mean = match data.schema.has_table() {
                true => Fences::new(data).mean(data, &Vec::from_iter(0..data.rows.len()))?,
                false => domain.mean_row(),
            };
            let baseline = Baseline::Given(Matrix::new(mean.len(), mean)?);
            let settings = ExplainSettings { baseline, path_points: None, ..settings.clone() };
            let chooser = Chooser::new(decision, data, &domain, &settings)?;
            from_mean = Some((settings, chooser));
        }
        Ok(Self {
            spacing: Arc::new(Spacing::new(data, settings.seed)?),
            chooser: Arc::new(chooser),
            peers,
            counterfactuals: Arc::new(Counterfactuals::new(classes.len())),
            attributor,
            from_mean,
            settings,
            domain,
            classes,
            cohort,
        })
    }

    /// The same from another baseline or through a corner, without a new search. `None` if neither is given.
    pub fn rerouted(
        &self,
        decision: &Decision,
        data: &Dataset,
        start: Option<Matrix>,
        corner: Option<Matrix>,
    ) -> Result<Option<Self>> {
        if (start.is_none() && corner.is_none()) || !self.settings.method.takes_baseline() {
            return Ok(None);
        }
        let (mut settings, mut chooser) = (self.settings.clone(), self.chooser.clone());
        if let Some(start) = start {
            settings.baseline = Baseline::Given(start);
            chooser = Arc::new(Chooser::new(decision, data, &self.domain, &settings)?);
        }
        settings.for_summaries = false;
        settings.method = corner.map_or(settings.method, |corner| Method::Path(Route::Through(corner)));
        settings.validate(data, decision.classes())?;
        Ok(Some(Self {
            attributor: attributor(decision, data, &settings)?,
            settings,
            chooser,
            domain: self.domain.clone(),
            cohort: self.cohort.clone(),
            classes: self.classes.clone(),
            spacing: self.spacing.clone(),
            peers: self.peers.clone(),
            counterfactuals: self.counterfactuals.clone(),
            from_mean: None,
        }))
    }

    pub fn boundary_samples(&self) -> Option<&BoundarySamples> {
        Some(&self.chooser.projector()?.landmarks.found)
    }

    /// Rows that are explained together: about a tenth of a second's work, and few enough to fit the cache.
    fn batch(&self, decision: &Decision) -> usize {
        let for_one_path = self.attributor.passes().or(self.settings.steps).unwrap_or(64);
        let gradients = match self.settings.baseline.source() {
            Source::Search(Pick::FootPoint) => for_one_path.max(500),
            Source::Contrast(_) => {
                for_one_path.saturating_mul(1 + usize::from(self.from_mean.is_some())).saturating_add(96)
            }
            Source::Average(rows) => for_one_path.saturating_mul(rows),
            Source::Search(_) | Source::Given(_) | Source::Shared(..) | Source::Derived(..) => for_one_path,
        };
        // A GPU waits for each call, so its calls are large even where the host's share of the work is what takes time.
        let on_host = if decision.network_on_gpu().is_some() { 50 } else { 2_000 };
        let quick = 100_000_000 / (decision.effort() + on_host).saturating_mul(gradients);
        quick.clamp(1, decision.rows_at_once() / 8).max(decision.least_batch())
    }

    /// Cuts some samples into rounds that each keep all threads busy.
    pub fn rounds(&self, decision: &Decision, some: Range<usize>) -> Vec<Range<usize>> {
        let batch = self.batch(decision);
        let (at_work, turns) = match decision.network_on_gpu() {
            Some(_) => (batch, 1),
            None => (1, if batch > decision.least_batch() { 4 } else { 1 }),
        };
        let abreast = decision.threads().min((MOST_VALUES_AT_WORK / (at_work * decision.features())).max(1));
        pieces(some, batch * abreast * turns)
    }

    /// Explains the samples of one round, which follow `first` others in the run. Each one's key becomes its number.
    pub fn explain(
        &self,
        decision: &Decision,
        data: &Dataset,
        samples: &Matrix,
        keys: &[usize],
        first: usize,
    ) -> Result<Vec<Batch>> {
        check_rows(decision.classifier, samples)?;
        let Self { domain, classes, peers, .. } = self;
        let assessor = |settings, chooser| Assessor {
            context: Context { decision, data, domain, settings, classes, peers: peers.as_deref() },
            spacing: &self.spacing,
            chooser,
            counterfactuals: &self.counterfactuals,
            attributor: &self.attributor,
            columns: if data.schema.groups.is_empty() { Vec::new() } else { data.schema.columns() },
        };
        let own = assessor(&self.settings, &self.chooser);
        let from_mean = self.from_mean.as_ref().map(|(settings, chooser)| assessor(settings, chooser));
        let batches = decision.each_batch(pieces(0..keys.len(), self.batch(decision)), |some| {
            Self::explain_or_isolate(
                &own,
                from_mean.as_ref(),
                &samples.slice(some.clone()),
                &keys[some.clone()],
                first + some.start,
            )
        })?;
        Ok(batches.into_iter().flatten().collect())
    }

    /// A row that the classifier fails on gets that as its outcome, unless it now fails on the data's mean too.
    fn explain_or_isolate(
        own: &Assessor,
        from_mean: Option<&Assessor>,
        samples: &Matrix,
        keys: &[usize],
        first: usize,
    ) -> Result<Vec<Batch>> {
        // `None` if one of several rows has failed.
        let explain = |assessor: &Assessor| match assessor.explain(samples, keys, first) {
            Err(failure @ (Error::Model(_) | Error::Data(_))) => {
                let mean = Matrix::from_rows(samples.columns(), [own.context.domain.mean_row()]);
                own.context.decision.logits_and_gradients(&mean, &[ClassPair { target: 1, against: 0 }])?;
                let reason = failure.message().between("", ".").headed("The model failed at this row or on its path");
                let refusals = [(0, Refusal(Obstacle::Failed, reason))].into();
                Ok((keys.len() == 1).then(|| Batch { refusals, ..Batch::new(keys.to_vec(), samples.clone()) }))
            }
            other => other.map(Some),
        };
        if let Some(mut batch) = explain(own)? {
            let Some(from_mean) = from_mean else { return Ok(vec![batch]) };
            if let Some(other) = explain(from_mean)? {
                add_from_mean(&mut batch, other, own.context.data.schema.has_table());
                return Ok(vec![batch]);
            }
        }
        let alone = |at: usize| {
            Self::explain_or_isolate(own, from_mean, &samples.slice(at..at + 1), &keys[at..=at], first + at)
        };
        Ok((0..keys.len()).map(alone).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
