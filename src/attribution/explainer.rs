//! Explains rows: finds their baselines, integrates, and measures the result.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::baselines::{Baselines, Choice, Chosen, Context, Subject};
use super::counterfactual::Counterfactuals;
use super::diagnostics::{self, Wording};
use super::methods::{Attributed, Attributor, Integrator, Path};
use super::peers::Peers;
use super::spacing::Spacing;
use super::{Attribution, Baseline, ExplainSettings, Explanation, Method, Outcome, PathPoint, Route, Toward};
use crate::boundary::{BoundarySamples, Decision, Landmarks, Pools, Query, Search, SearchSettings};
use crate::data::{Dataset, Domain, Metric, Schema};
use crate::matrix::batch_rows;
use crate::model::{ClassPair, Classifier, check_rows};
use crate::numeric::{argmax, argmax_except, logit};
use crate::progress::{self, Pace, pieces};
use crate::{Limits, Matrix, Result};

/// Explains each row of `samples`. The `data` gives the search pools, the range and the mean.
pub fn explain(
    classifier: &dyn Classifier,
    data: &Dataset,
    samples: &Matrix,
    settings: &ExplainSettings,
) -> Result<Vec<Explanation>> {
    let decision = Decision::new(classifier, settings.threshold)?;
    let classes = (0..decision.classes()).map(|class| class.to_string()).collect();
    progress::finish(async |pace| {
        let explainer = Explainer::new(&decision, data, classes, settings.clone(), None, &Limits::NATIVE, pace).await?;
        let mut explanations = Vec::with_capacity(samples.len());
        for round in explainer.rounds(&decision, samples.len(), 0..samples.len())? {
            let keys: Vec<usize> = round.clone().collect();
            explanations.extend(explainer.explain(
                &decision,
                data,
                &samples.slice(round.clone()),
                &keys,
                round.start,
            )?);
        }
        Ok(explanations)
    })
}

/// Everything that explanations with the same model, data and settings share.
pub(crate) struct Explainer {
    pub settings: ExplainSettings,
    pub domain: Domain,
    schema: Schema,
    classes: Vec<String>,
    spacing: Arc<Spacing>,
    baselines: Arc<Baselines>,
    peers: Option<Arc<Peers>>,
    counterfactuals: Arc<Counterfactuals>,
    attributor: Attributor,
}

/// The numbers with their warnings, or the reason for none.
type Assessed = std::result::Result<(Attribution, Vec<String>), Outcome>;

fn attributor(decision: &Decision, schema: &Schema, settings: &ExplainSettings) -> Result<Attributor> {
    // A boundary sample may lie on the far side by the search's tolerance, which is no crossing.
    let is_sampled = matches!(settings.baseline, Baseline::Nearest | Baseline::RandomBoundary);
    let tie = if is_sampled { settings.search.tolerance } else { SearchSettings::default().tolerance };
    let mut integrator = Integrator::new(settings.score, settings.steps, logit(0.5 + tie));
    if matches!(settings.baseline, Baseline::Contrast(_)) && decision.is_large() {
        integrator.be_brief();
    }
    Attributor::new(decision, schema, settings.method.clone(), integrator, settings.seed)
}

impl Explainer {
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
        check_rows(decision.classifier, &data.rows)?;
        if !settings.method.takes_baseline() {
            settings.baseline = Baseline::Zero;
        }
        settings.validate(data, decision.classes())?;
        let attributor = attributor(decision, &data.schema, &settings)?;
        let domain = Domain::new(data, settings.metric.unwrap_or(Metric::default_for(&data.schema)))?;
        let (mut landmarks, mut peers) = (None, None);
        if settings.needs_predictions(&data.schema) {
            let logits = match logits {
                Some(logits) => Cow::Borrowed(logits),
                None => Cow::Owned(decision.logits_paced(&data.rows, pace).await?),
            };
            let pools = Pools::new(&logits, &classes, &data.schema);
            match &settings.baseline {
                Baseline::Contrast(Toward::MeanOrBlur) if !data.schema.is_table() => {}
                Baseline::Contrast(toward) if toward.needs_classes() => drop(pools?),
                Baseline::Contrast(_) => {}
                _ => {
                    let search = Search::new(decision, data, &settings.search, settings.seed)
                        .against(settings.against.filter(|_| classes.len() > 2));
                    landmarks = Some(Landmarks::new(search.run_paced(&pools?, limits, pace).await?, &domain));
                }
            }
            if settings.needs_peers(&data.schema) {
                peers = Some(Arc::new(Peers::new(decision, data, logits.into_owned(), domain.metric)?));
            }
        }
        Ok(Self {
            spacing: Arc::new(Spacing::new(data, settings.seed)?),
            baselines: Arc::new(Baselines::new(decision, data, &domain, &settings, landmarks)?),
            peers,
            counterfactuals: Arc::new(Counterfactuals::new(classes.len())),
            attributor,
            schema: data.schema.clone(),
            settings,
            domain,
            classes,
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
        let (mut settings, mut baselines) = (self.settings.clone(), self.baselines.clone());
        if let Some(start) = start {
            settings.baseline = Baseline::Given(start);
            baselines = Arc::new(Baselines::new(decision, data, &self.domain, &settings, None)?);
        }
        settings.method = corner.map_or(settings.method, |corner| Method::Path(Route::Through(corner)));
        settings.validate(data, decision.classes())?;
        Ok(Some(Self {
            attributor: attributor(decision, &self.schema, &settings)?,
            settings,
            baselines,
            domain: self.domain.clone(),
            schema: self.schema.clone(),
            classes: self.classes.clone(),
            spacing: self.spacing.clone(),
            peers: self.peers.clone(),
            counterfactuals: self.counterfactuals.clone(),
        }))
    }

    pub fn boundary_samples(&self) -> Option<&BoundarySamples> {
        Some(&self.baselines.projector()?.landmarks.found)
    }

    /// Rows that are explained together: about a tenth of a second's work, and few enough to fit the cache.
    fn batch(&self, decision: &Decision) -> usize {
        let for_one_path = self.attributor.passes().or(self.settings.steps).unwrap_or(64);
        let gradients = match self.settings.baseline {
            Baseline::Optimal => for_one_path.max(500),
            Baseline::Contrast(_) => for_one_path.saturating_add(64),
            Baseline::Expected(rows) => for_one_path.saturating_mul(rows),
            _ => for_one_path,
        };
        (100_000_000 / (decision.effort() + 2_000).saturating_mul(gradients))
            .clamp(1, batch_rows(decision.features()) / 8)
    }

    /// Cuts some of `count` samples into rounds that each keep all threads busy.
    pub fn rounds(&self, decision: &Decision, count: usize, some: Range<usize>) -> Result<Vec<Range<usize>>> {
        self.settings.baseline.check_count(count)?;
        let batch = self.batch(decision);
        Ok(pieces(some, batch * rayon::current_num_threads() * if batch > 1 { 4 } else { 1 }))
    }

    /// Explains the samples of one round, which follow `first` others in the run. Each one's key becomes its `row`.
    pub fn explain(
        &self,
        decision: &Decision,
        data: &Dataset,
        samples: &Matrix,
        keys: &[usize],
        first: usize,
    ) -> Result<Vec<Explanation>> {
        check_rows(decision.classifier, samples)?;
        let Self { domain, settings, classes, peers, .. } = self;
        let context = &Context { decision, data, domain, settings, classes, peers: peers.as_deref() };
        let explain_batch = |batch: Range<usize>| {
            self.explain_or_isolate(context, &samples.slice(batch.clone()), &keys[batch.clone()], first + batch.start)
        };
        let batches: Vec<_> =
            pieces(0..keys.len(), self.batch(decision)).into_par_iter().map(explain_batch).collect::<Result<_>>()?;
        let mut explanations = Vec::with_capacity(keys.len());
        batches.into_iter().for_each(|batch| explanations.extend(batch));
        Ok(explanations)
    }

    /// A row that the classifier fails on gets that as its outcome, unless it now fails on the data's mean too.
    fn explain_or_isolate(
        &self,
        context: &Context,
        samples: &Matrix,
        keys: &[usize],
        first: usize,
    ) -> Result<Vec<Explanation>> {
        let failure = match self.explain_batch(context, samples, keys, first) {
            Err(failure @ (crate::Error::Model(_) | crate::Error::Data(_))) => failure,
            other => return other,
        };
        let mean = Matrix::from_rows(samples.columns(), [self.domain.mean_row()]);
        context.decision.logits_and_gradients(&mean, &[ClassPair { target: 1, against: 0 }])?;
        if let &[row] = keys {
            let outcome =
                Outcome::Failed { reason: format!("The model failed at this row or on its path: {failure}.") };
            return Ok(vec![Explanation::new(row, samples.row(0), outcome)]);
        }
        let alone = |index: usize| {
            self.explain_or_isolate(context, &samples.slice(index..index + 1), &keys[index..=index], first + index)
        };
        Ok((0..keys.len()).map(alone).collect::<Result<Vec<_>>>()?.concat())
    }

    fn explain_batch(
        &self,
        context: &Context,
        samples: &Matrix,
        keys: &[usize],
        first: usize,
    ) -> Result<Vec<Explanation>> {
        let decision = context.decision;
        let logits = decision.logits(samples)?;
        let (mut explanations, mut subjects) = (Vec::with_capacity(keys.len()), Vec::with_capacity(keys.len()));
        for (index, (sample, logits)) in samples.rows().zip(logits.rows()).enumerate() {
            let predicted = logits.iter().all(|z| z.is_finite()).then(|| argmax(logits));
            let mut outcome = Outcome::Failed { reason: String::new() };
            match predicted.map(|predicted| self.settings.target.unwrap_or(predicted)) {
                Some(target) if Some(target) == self.settings.against => {
                    outcome = Outcome::Skipped {
                        reason: "The row is predicted as the class named by --against; add --target to explain it."
                            .into(),
                    };
                }
                Some(target) => subjects.push(Subject {
                    query: Query { sample, target, against: self.settings.against },
                    position: first + index,
                    key: keys[index],
                    logits,
                }),
                None => outcome = Outcome::not_finite(),
            }
            let probabilities = if predicted.is_some() { decision.probabilities(logits) } else { Vec::new() };
            explanations.push(Explanation {
                predicted,
                probabilities,
                ..Explanation::new(keys[index], sample, outcome)
            });
        }
        let mut assessed = self.assess(decision, &subjects, self.baselines.choose(context, &subjects)?)?;
        self.add_nearest_where_far(decision, &subjects, &mut assessed)?;
        for ((subject, assessed), is_flat) in subjects.iter().zip(assessed).zip(self.flat_at(decision, &subjects)?) {
            let explanation = &mut explanations[subject.position - first];
            explanation.warnings = self.wording().about_sample(subject.query.sample, is_flat);
            explanation.outcome = match assessed {
                Ok((mut attribution, warnings)) => {
                    if self.settings.seeks_counterfactuals(&self.schema) {
                        let Attribution { target, against, .. } = attribution;
                        let class = if explanation.predicted == Some(target) { against } else { target };
                        attribution.counterfactual =
                            self.counterfactuals.find(context, subject.query.sample, subject.logits, class)?;
                    }
                    explanation.warnings.extend(warnings);
                    Outcome::Ok(Box::new(attribution))
                }
                Err(outcome) => outcome,
            };
        }
        Ok(explanations)
    }

    fn wording(&self) -> Wording<'_> {
        Wording { settings: &self.settings, domain: &self.domain, schema: &self.schema, classes: &self.classes }
    }

    /// Whether the projection found each sample without a gradient to follow.
    fn flat_at(&self, decision: &Decision, subjects: &[Subject]) -> Result<Vec<bool>> {
        let Some(projector) = self.baselines.projector().filter(|_| self.settings.baseline == Baseline::Optimal) else {
            return Ok(vec![false; subjects.len()]);
        };
        let pair = |subject: &Subject| ClassPair {
            target: subject.query.target,
            against: argmax_except(subject.logits, subject.query.target),
        };
        let samples = Matrix::from_rows(decision.features(), subjects.iter().map(|subject| subject.query.sample));
        let (_, gradients) = decision.logits_and_gradients(&samples, &subjects.iter().map(pair).collect::<Vec<_>>())?;
        Ok(gradients.rows().map(|gradient| projector.is_flat(gradient)).collect())
    }

    fn add_nearest_where_far(
        &self,
        decision: &Decision,
        subjects: &[Subject],
        assessed: &mut [Assessed],
    ) -> Result<()> {
        if self.settings.baseline != Baseline::Optimal || !self.settings.fixed.is_empty() {
            return Ok(());
        }
        let (mut far, mut queries, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        for (subject, (attribution, warnings)) in
            subjects.iter().zip(assessed).filter_map(|(subject, assessed)| Some((subject, assessed.as_mut().ok()?)))
        {
            let query = Query { against: Some(attribution.against), ..subject.query };
            if let Some(chosen) = attribution
                .far_from_data
                .then(|| self.baselines.nearest(&self.domain, &query, subject.logits))
                .flatten()
            {
                far.push((attribution, warnings));
                queries.push(Subject { query, ..*subject });
                choices.push(Ok(chosen));
            }
        }
        for ((attribution, warnings), nearest) in far.into_iter().zip(self.assess(decision, &queries, choices)?) {
            if let Ok((nearest, own_warnings)) = nearest {
                attribution.nearest = Some(Box::new(nearest));
                warnings.extend(diagnostics::about_fallback(&own_warnings));
            }
        }
        Ok(())
    }

    /// Attributes from each chosen baseline.
    fn assess(&self, decision: &Decision, subjects: &[Subject], choices: Vec<Choice>) -> Result<Vec<Assessed>> {
        let found: Vec<(&Subject, &Chosen)> = subjects
            .iter()
            .zip(&choices)
            .filter_map(|(subject, choice)| Some((subject, choice.as_ref().ok()?)))
            .collect();
        let baselines = Matrix::from_rows(decision.features(), found.iter().map(|(_, chosen)| &chosen.point));
        let (logits, gradients) = decision
            .logits_and_gradients(&baselines, &found.iter().map(|(_, chosen)| chosen.pair).collect::<Vec<_>>())?;
        let paths: Vec<Path> = (found.iter().zip(logits.rows()))
            .map(|((subject, chosen), logits)| Path {
                baseline: &chosen.point,
                sample: subject.query.sample,
                pair: chosen.pair,
                logits: [logits, subject.logits],
                key: subject.key,
            })
            .collect();
        let mut attributed = self.attribute(decision, &paths)?.into_iter().zip(paths.iter().zip(gradients.rows()));
        let assess_one = |choice: &Choice| {
            let (chosen, (attributed, (path, gradient))) = match choice {
                Ok(chosen) => {
                    (chosen, attributed.next().ok_or_else(|| crate::Error::Model("a path was not integrated".into()))?)
                }
                Err(outcome) => return Ok(Err(outcome.clone())),
            };
            let Some(mut attribution) = self.measure(chosen, path, &attributed, gradient) else {
                return Ok(Err(Outcome::not_finite()));
            };
            attribution.path = self.trace(decision, path)?;
            let mut warnings = self.wording().about_path(&attribution, &attributed, path.pair.margin(path.logits[0]));
            warnings.extend(chosen.rival.map(diagnostics::about_rival));
            Ok(Ok((attribution, warnings)))
        };
        choices.iter().map(assess_one).collect()
    }

    fn attribute(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Attributed>> {
        if !matches!(self.settings.baseline, Baseline::Expected(_)) {
            return self.attributor.attribute(decision, paths);
        }
        let with_members =
            paths.iter().filter_map(|path| Some((path, self.baselines.members(path.sample, &self.settings.fixed)?)));
        with_members.map(|(path, members)| self.attributor.attribute_from_all(decision, path, &members)).collect()
    }

    /// `None` if a number is not finite. `gradient` is the margin's, at the baseline.
    fn measure(&self, chosen: &Chosen, path: &Path, attributed: &Attributed, gradient: &[f32]) -> Option<Attribution> {
        let delta: Vec<f64> = path.delta().collect();
        let (attributions, [baseline_score, score]) = (&attributed.attributions, attributed.scores);
        let completeness_gap = (attributions.iter().sum::<f64>() - (score - baseline_score)).abs();
        let narrowed = |values: &[f64]| {
            values
                .iter()
                .all(|&value| (value as f32).is_finite())
                .then(|| values.iter().map(|&value| value as f32 + 0.0).collect::<Vec<f32>>())
        };
        let (mut reported, mut cumulated_gradients) =
            (narrowed(attributions)?, narrowed(&attributed.cumulated_gradients)?);
        let mut free_gradient = Cow::from(gradient);
        for &feature in &self.settings.fixed {
            (reported[feature], free_gradient.to_mut()[feature]) = (f32::NAN, 0.0);
            cumulated_gradients.get_mut(feature).into_iter().for_each(|gradient| *gradient = f32::NAN);
        }
        if let Some(projector) = self.baselines.projector().filter(|_| !self.schema.groups.is_empty()) {
            projector.confine_gradient(&delta, free_gradient.to_mut());
        }
        let step = self.domain.embed_step(|feature| delta[feature]);
        let remoteness = self.baselines.remoteness(&self.spacing, chosen);
        let columns = if self.schema.groups.is_empty() { Vec::new() } else { self.schema.columns() };
        Some(Attribution {
            target: path.pair.target,
            against: path.pair.against,
            baseline: chosen.point.clone(),
            delta: narrowed(&delta)?,
            cumulated_gradients,
            column_attributions: columns.iter().map(|column| column.sum(&reported)).collect(),
            attributions: reported,
            score,
            baseline_score,
            completeness_gap: completeness_gap.is_finite().then_some(completeness_gap)?,
            distance: crate::numeric::norm(&step),
            crossings: attributed.crossings.count,
            angle: diagnostics::angle(&step, &self.domain.embed_gradient(&free_gradient))
                .filter(|_| self.settings.has_one_baseline() && chosen.reference.is_none()),
            negative_share: diagnostics::negative_share(attributions),
            remoteness,
            far_from_data: remoteness.is_some_and(|remoteness| self.spacing.is_far(remoteness)),
            exact: attributed.is_exact,
            nodes: attributed.nodes,
            path: Vec::new(),
            reference: chosen.reference.clone(),
            counterfactual: None,
            reading: None,
            nearest: None,
        })
    }

    fn trace(&self, decision: &Decision, path: &Path) -> Result<Vec<PathPoint>> {
        let Some(count) = self.settings.path_points else { return Ok(Vec::new()) };
        let positions = (0..count).map(|index| index as f64 / (count - 1) as f64);
        let mut points = Matrix::empty(decision.features());
        points.push_between(path.baseline, path.sample, positions.clone());
        let (logits, gradients) = decision.logits_and_gradients(&points, &vec![path.pair; count])?;
        let point = |(position, (logits, gradient)): (f64, (&[f32], &[f32]))| {
            let margin = decision.margin(path.pair, logits);
            let slope = self.settings.score.slope(margin);
            PathPoint {
                position,
                score: self.settings.score.of(margin),
                gradient: gradient.iter().map(|&gradient| (slope * f64::from(gradient)) as f32).collect(),
            }
        };
        Ok(positions.zip(logits.rows().zip(gradients.rows())).map(point).collect())
    }
}
