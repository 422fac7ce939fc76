//! Explains one batch of rows: finds their baselines, attributes, and measures the result.

use std::borrow::Cow;

use super::baseline::Source;
use super::chooser::{Choice, Chooser, Chosen, Context, Subject};
use super::counterfactual::Counterfactuals;
use super::diagnostics::{self, Wording};
use super::methods::{Attributed, Attributor, Path};
use super::spacing::Spacing;
use super::{Attribution, Explanation, Outcome, PathPoint};
use crate::Matrix;
use crate::attribution::Doubt;
use crate::attribution::doubt::{Obstacle, Refusal};
use crate::boundary::{Decision, Query};
use crate::data::{Column, Metric};
use crate::error::{Result, fault};
use crate::head::OutputScale;
use crate::message::message;
use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except, norm};
use crate::settings::{AGAINST, Baseline, TARGET};

pub(super) struct Batch<'a> {
    pub context: Context<'a>,
    pub spacing: &'a Spacing,
    pub chooser: &'a Chooser,
    pub counterfactuals: &'a Counterfactuals,
    pub attributor: &'a Attributor,
    /// Empty, unless some are categories.
    pub columns: Vec<Column<'a>>,
}

/// The numbers with their warnings, or the reason for none.
type Assessed = std::result::Result<(Box<Attribution>, Vec<Doubt>), Refusal>;

impl Batch<'_> {
    /// The samples follow `first` others in the run. Each one's key becomes its `row`.
    pub fn explain(&self, samples: &Matrix, keys: &[usize], first: usize) -> Result<Vec<Explanation>> {
        let (context, decision) = (&self.context, self.context.decision);
        let logits = decision.logits(samples)?;
        let (mut explanations, mut subjects) = (Vec::with_capacity(keys.len()), Vec::with_capacity(keys.len()));
        for (index, (sample, logits)) in samples.rows().zip(logits.rows()).enumerate() {
            let predicted = logits.iter().all(|z| z.is_finite()).then(|| argmax(logits));
            let mut explanation = Explanation::new(keys[index], sample, Outcome::Failed { reason: String::new() });
            match predicted.map(|predicted| self.context.settings.target.unwrap_or(predicted)) {
                Some(target) if Some(target) == self.context.settings.against => {
                    let details = message!(
                        ["it is the one that ", AGAINST, " names."],
                        ["To explain it all the same, name another with ", TARGET]
                    );
                    let headline = "The row is predicted as the class to explain against";
                    explanation.refuse(Refusal(Obstacle::Skipped, details.headed(headline)));
                }
                Some(target) => subjects.push(Subject {
                    query: Query { sample, target, against: self.context.settings.against },
                    position: first + index,
                    key: keys[index],
                    logits,
                }),
                None => explanation.refuse(Refusal::not_finite()),
            }
            let has_probabilities = predicted.is_some() && context.settings.head.has_probabilities();
            let probabilities = if has_probabilities { decision.probabilities(logits) } else { Vec::new() };
            explanations.push(Explanation { predicted, probabilities, ..explanation });
        }
        let mut assessed = self.assess(decision, &subjects, self.chooser.choose(context, &subjects)?)?;
        self.add_nearest_where_far(decision, &subjects, &mut assessed)?;
        for ((subject, assessed), is_flat) in subjects.iter().zip(assessed).zip(self.flat_at(decision, &subjects)?) {
            let explanation = &mut explanations[subject.position - first];
            self.wording()
                .about_sample(subject.query.sample, is_flat)
                .for_each(|doubt| explanation.warn(&doubt, &context.data.schema));
            match assessed {
                Ok((mut attribution, warnings)) => {
                    if self.context.settings.seeks_counterfactuals(&self.context.data.schema) {
                        let Attribution { target, against, .. } = *attribution;
                        let class = if explanation.predicted == Some(target) { against } else { target };
                        attribution.counterfactual =
                            self.counterfactuals.find(context, subject.query.sample, subject.logits, class)?;
                    }
                    warnings.iter().for_each(|doubt| explanation.warn(doubt, &context.data.schema));
                    explanation.outcome = Outcome::Ok(attribution);
                }
                Err(refusal) => explanation.refuse(refusal),
            }
        }
        Ok(explanations)
    }

    fn wording(&self) -> Wording<'_> {
        Wording {
            settings: self.context.settings,
            domain: self.context.domain,
            schema: &self.context.data.schema,
            classes: self.context.classes,
        }
    }

    /// Whether the projection found each sample without a gradient to follow.
    fn flat_at(&self, decision: &Decision, subjects: &[Subject]) -> Result<Vec<bool>> {
        let Some(projector) = self.chooser.projector().filter(|_| self.context.settings.baseline == Baseline::Optimal)
        else {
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
        if self.context.settings.baseline != Baseline::Optimal || !self.context.settings.fixed.is_empty() {
            return Ok(());
        }
        let (mut far, mut queries, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        for (subject, (attribution, warnings)) in
            subjects.iter().zip(assessed).filter_map(|(subject, assessed)| Some((subject, assessed.as_mut().ok()?)))
        {
            let query = Query { against: Some(attribution.against), ..subject.query };
            if let Some(chosen) = attribution
                .far_from_data
                .then(|| self.chooser.nearest(self.context.domain, &query, subject.logits))
                .flatten()
            {
                far.push((attribution, warnings));
                queries.push(Subject { query, ..*subject });
                choices.push(Ok(chosen));
            }
        }
        for ((attribution, warnings), nearest) in far.into_iter().zip(self.assess(decision, &queries, choices)?) {
            if let Ok((nearest, own_warnings)) = nearest {
                attribution.nearest = Some(nearest);
                warnings.extend(diagnostics::about_fallback(own_warnings));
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
        let mut attributed = self.attribute(decision, &paths)?;
        if let Some(scale) = self.context.settings.head.scale() {
            attributed.iter_mut().for_each(|attributed| attributed.restore(scale));
        }
        let mut attributed = attributed.into_iter().zip(paths.iter().zip(gradients.rows()));
        let mut assess_one = |choice: &Choice| -> Result<Assessed> {
            let (chosen, (attributed, (path, gradient))) = match choice {
                Ok(chosen) => (chosen, attributed.next().ok_or_else(|| fault!(Model, "a path was not integrated"))?),
                Err(refusal) => return Ok(Err(refusal.clone())),
            };
            let Some(mut attribution) = self.measure(chosen, path, &attributed, gradient) else {
                return Ok(Err(Refusal::not_finite()));
            };
            attribution.path = self.trace(decision, path)?;
            let mut warnings = self.wording().about_path(&attribution, &attributed, path.pair.margin(path.logits[0]));
            warnings.extend(chosen.doubt.clone());
            Ok(Ok((attribution, warnings)))
        };
        let mut assessed = Vec::with_capacity(choices.len());
        for choice in &choices {
            assessed.push(assess_one(choice)?);
        }
        Ok(assessed)
    }

    fn attribute(&self, decision: &Decision, paths: &[Path]) -> Result<Vec<Attributed>> {
        if !matches!(self.context.settings.baseline.source(), Source::Average(_)) {
            return self.attributor.attribute(decision, paths);
        }
        let with_members = paths
            .iter()
            .filter_map(|path| Some((path, self.chooser.members(path.sample, &self.context.settings.fixed)?)));
        with_members.map(|(path, members)| self.attributor.attribute_from_all(decision, path, &members)).collect()
    }

    /// `None` if a number is not finite. `gradient` is the margin's, at the baseline.
    fn measure(
        &self,
        chosen: &Chosen,
        path: &Path,
        attributed: &Attributed,
        gradient: &[f32],
    ) -> Option<Box<Attribution>> {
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
        let (mut free_gradient, sum) = (Cow::from(gradient), attributions.iter().sum::<f64>());
        let mut opposing = narrowed(&Vec::from_iter(chosen.opposing.iter().map(|&share| sum * f64::from(share))))?;
        for &feature in &self.context.settings.fixed {
            (reported[feature], free_gradient.to_mut()[feature]) = (f32::NAN, 0.0);
            (cumulated_gradients.get_mut(feature).into_iter().chain(opposing.get_mut(feature)))
                .for_each(|value| *value = f32::NAN);
        }
        if let Some(projector) = self.chooser.projector().filter(|_| !self.context.data.schema.groups.is_empty()) {
            projector.confine_gradient(&delta, free_gradient.to_mut());
        }
        let step = self.context.domain.embed_step(|feature| delta[feature]);
        let remoteness = self.chooser.remoteness(self.spacing, chosen);
        Some(Box::new(Attribution {
            target: path.pair.target,
            against: path.pair.against,
            baseline: chosen.point.clone(),
            delta: narrowed(&delta)?,
            cumulated_gradients,
            column_attributions: self.columns.iter().map(|column| column.sum(&reported)).collect(),
            attributions: reported,
            column_opposing: self
                .columns
                .iter()
                .filter(|_| !opposing.is_empty())
                .map(|column| column.sum(&opposing))
                .collect(),
            opposing,
            score,
            baseline_score,
            completeness_gap: completeness_gap.is_finite().then_some(completeness_gap)?,
            // The step leaves out features that are constant in the data, as all of a lone image's are.
            distance: norm(if self.context.domain.metric == Metric::Euclidean { &delta } else { &step }),
            crossings: attributed.crossings.count,
            angle: diagnostics::angle(&step, &self.context.domain.embed_gradient(&free_gradient))
                .filter(|_| self.context.settings.has_one_baseline() && chosen.reference.is_none()),
            negative_share: diagnostics::negative_share(attributions, &self.columns),
            remoteness,
            far_from_data: remoteness.is_some_and(|remoteness| self.spacing.is_far(remoteness)),
            exact: attributed.is_exact,
            nodes: attributed.nodes,
            path: Vec::new(),
            reference: chosen.reference.clone(),
            counterfactual: None,
            reading: None,
            nearest: None,
        }))
    }

    fn trace(&self, decision: &Decision, path: &Path) -> Result<Vec<PathPoint>> {
        let Some(count) = self.context.settings.path_points else { return Ok(Vec::new()) };
        let positions = (0..count).map(|index| index as f64 / (count - 1) as f64);
        let mut points = Matrix::empty(decision.features());
        points.push_between(path.baseline, path.sample, positions.clone());
        let (score, scale) = (
            self.context.settings.score,
            self.context.settings.head.scale().unwrap_or(OutputScale { centre: 0.0, unit: 1.0 }),
        );
        let (logits, gradients) = decision.logits_and_gradients(&points, &vec![score.aim(path.pair); count])?;
        let point = |(position, (logits, gradient)): (f64, (&[f32], &[f32]))| {
            let slope = scale.unit * score.slope(decision.margin(path.pair, logits));
            PathPoint {
                position,
                score: scale.output(score.at(decision, path.pair, logits)),
                gradient: gradient.iter().map(|&gradient| (slope * f64::from(gradient)) as f32).collect(),
            }
        };
        Ok(positions.zip(logits.rows().zip(gradients.rows())).map(point).collect())
    }
}
