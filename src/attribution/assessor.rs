//! Explains one batch of rows: finds their baselines, attributes, and measures the result.

use std::borrow::Cow;

use super::baseline::Source;
use super::choice::{Choice, Chosen, Context, Subject};
use super::chooser::Chooser;
use super::counterfactual::Counterfactuals;
use super::diagnostics::{self, Wording};
use super::methods::{Attributed, Attributor, Path};
use super::numbers::Numbers;
use super::spacing::Spacing;
use super::{PathPoint, leaning};
use crate::Matrix;
use crate::attribution::doubt::{Obstacle, Refusal};
use crate::attribution::{Batch, Doubt, Measures};
use crate::boundary::{Decision, Query};
use crate::data::{Column, Metric};
use crate::error::{Result, fault};
use crate::head::OutputScale;
use crate::message::message;
use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except, norm};
use crate::random::key_of;
use crate::settings::{AGAINST, Baseline, TARGET};

pub(super) struct Assessor<'a> {
    pub context: Context<'a>,
    pub spacing: &'a Spacing,
    pub chooser: &'a Chooser,
    pub counterfactuals: &'a Counterfactuals,
    pub attributor: &'a Attributor,
    /// Empty, unless some are categories.
    pub columns: Vec<Column<'a>>,
}

/// A row's warnings, or the reason why it has no numbers.
type Assessed = std::result::Result<Vec<Doubt>, Refusal>;

impl Assessor<'_> {
    /// The samples follow `first` others in the run. Each one's key becomes its number.
    pub fn explain(&self, samples: &Matrix, keys: &[usize], first: usize) -> Result<Batch> {
        let (context, &Context { decision, settings, .. }) = (&self.context, &self.context);
        let logits = decision.logits(samples)?;
        let leant = leaning::leant(context, samples, &logits)?;
        let samples = leant.as_ref().unwrap_or(samples);
        let mut batch = Batch::new(keys.to_vec(), samples.clone());
        let mut subjects = Vec::with_capacity(keys.len());
        for (row, (sample, logits)) in samples.rows().zip(logits.rows()).enumerate() {
            if !logits.iter().all(|z| z.is_finite()) {
                batch.refusals.insert(row, Refusal::not_finite());
                continue;
            }
            let (predicted, against) = (*batch.predicted[row].insert(argmax(logits)), settings.against);
            if settings.head.has_probabilities() {
                batch.probabilities.set(row, keys.len(), decision.probabilities(logits).into_iter());
            }
            let query = Query { sample, target: settings.target.unwrap_or(predicted), against };
            if Some(query.target) == against {
                let details = message!(
                    ["it is the one that ", AGAINST, " names."],
                    ["To explain it all the same, name another with ", TARGET]
                );
                let headline = "The row is predicted as the class to explain against";
                batch.refusals.insert(row, Refusal(Obstacle::Skipped, details.headed(headline)));
            } else {
                let key = if settings.keys_by_values { key_of(sample) } else { keys[row] };
                subjects.push(Subject { query, position: first + row, key, logits });
            }
        }

        let assessed = self.assess(&subjects, self.chooser.choose(context, &subjects)?, &mut batch.own, first)?;
        for ((subject, assessed), is_flat) in subjects.iter().zip(assessed).zip(self.flat_at(decision, &subjects)?) {
            let (row, sample) = (subject.position - first, subject.query.sample);
            batch.doubts[row].extend(self.wording().about_sample(sample, is_flat));
            match assessed {
                Ok(doubts) => batch.doubts[row].extend(doubts),
                Err(refusal) => drop(batch.refusals.insert(row, refusal)),
            }
            let absence = leaning::about_absence(context, &batch, row);
            batch.doubts[row].extend(absence);
            if let Some(Measures { target, against, .. }) = batch.own.measures[row]
                && settings.seeks_counterfactuals(&context.data.schema)
            {
                let class = if batch.predicted[row] == Some(target) { against } else { target };
                batch.own.extras_mut(row).counterfactuals =
                    self.counterfactuals.find(context, sample, subject.logits, class)?;
            }
        }
        if settings.baseline == Baseline::Optimal && settings.fixed.is_empty() {
            self.add_nearest_where_far(&subjects, &mut batch, first)?;
        }
        if !self.columns.is_empty() {
            let sums = |values: &[f32]| self.columns.iter().map(|column| column.sum(values)).collect();
            [&mut batch.own, &mut batch.nearest].into_iter().for_each(|numbers| numbers.sum_by(sums));
        }
        Ok(batch)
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

    fn add_nearest_where_far(&self, subjects: &[Subject], batch: &mut Batch, first: usize) -> Result<()> {
        let (mut far, mut choices) = (Vec::new(), Vec::new());
        for subject in subjects {
            let Some(own) = batch.own.measures[subject.position - first].filter(|own| own.far_from_data) else {
                continue;
            };
            let query = Query { against: Some(own.against), ..subject.query };
            if let Some(chosen) = self.chooser.nearest(self.context.domain, &query, subject.logits) {
                far.push(Subject { query, ..*subject });
                choices.push(Ok(chosen));
            }
        }
        batch.nearest = Numbers::new(batch.rows.len());
        for (subject, assessed) in far.iter().zip(self.assess(&far, choices, &mut batch.nearest, first)?) {
            batch.doubts[subject.position - first].extend(assessed.ok().and_then(diagnostics::about_fallback));
        }
        Ok(())
    }

    /// Attributes from each chosen baseline, into the arrays of a batch that follows `first` other samples.
    fn assess(
        &self,
        subjects: &[Subject],
        choices: Vec<Choice>,
        to: &mut Numbers,
        first: usize,
    ) -> Result<Vec<Assessed>> {
        let decision = self.context.decision;
        let found: Vec<(&Subject, &Chosen)> = subjects
            .iter()
            .zip(&choices)
            .filter_map(|(subject, choice)| Some((subject, choice.as_ref().ok()?)))
            .collect();
        let baselines = Matrix::from_rows(decision.features(), found.iter().map(|(_, chosen)| &chosen.point));
        // The gradient there serves only the angle.
        let has_angles =
            self.context.settings.has_one_baseline() && found.iter().any(|(_, own)| own.reference.is_none());
        let (logits, gradients) = match has_angles {
            true => {
                decision.logits_and_gradients(&baselines, &Vec::from_iter(found.iter().map(|(_, own)| own.pair)))?
            }
            false => (decision.logits(&baselines)?, Matrix::empty(decision.features())),
        };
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
        let mut attributed =
            attributed.into_iter().zip(paths.iter().zip(gradients.rows().map(Some).chain(std::iter::repeat(None))));
        let mut assessed = Vec::with_capacity(choices.len());
        for (subject, choice) in subjects.iter().zip(&choices) {
            let (row, (chosen, (attributed, (path, gradient)))) = match choice {
                Ok(chosen) => (
                    subject.position - first,
                    (chosen, attributed.next().ok_or_else(|| fault!(Model, "a path was not integrated"))?),
                ),
                Err(refusal) => {
                    assessed.push(Err(refusal.clone()));
                    continue;
                }
            };
            let Some(measures) = self.measure(chosen, path, &attributed, gradient) else {
                assessed.push(Err(Refusal::not_finite()));
                continue;
            };
            if let Some(refusal) = self.context.settings.jump(&measures, &attributed) {
                assessed.push(Err(refusal));
                continue;
            }
            self.record(to, row, chosen, path, &attributed);
            to.measures[row] = Some(measures);
            to.set_extras(row, chosen.reference.clone(), self.trace(decision, path)?);
            let mut doubts = self.wording().about_path(to, row, &attributed, path.pair.margin(path.logits[0]));
            doubts.extend(chosen.doubt.clone());
            assessed.push(Ok(doubts));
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

    /// `None` if a number is not finite in float32. `gradient` is the margin's, at the baseline.
    fn measure(
        &self,
        chosen: &Chosen,
        path: &Path,
        attributed: &Attributed,
        gradient: Option<&[f32]>,
    ) -> Option<Measures> {
        let Context { data, domain, settings, .. } = self.context;
        let (delta, attributions) = (Vec::from_iter(path.delta()), &attributed.attributions);
        let (sum, [baseline_score, score]) = (attributions.iter().sum::<f64>(), attributed.scores);
        let completeness_gap = (sum - (score - baseline_score)).abs();
        let all = attributions.iter().chain(&attributed.cumulated_gradients).chain(&delta).copied();
        let mut all = all.chain(chosen.opposing.iter().map(|&share| sum * f64::from(share)));
        (completeness_gap.is_finite() && all.all(|value| (value as f32).is_finite())).then_some(())?;

        let (step, remoteness) = (
            domain.embed_step(|feature| delta[feature]),
            data.schema.kind().has_places.then(|| self.chooser.remoteness(self.spacing, chosen)).flatten(),
        );
        let angle = |gradient: &[f32]| {
            let mut free_gradient = Cow::from(gradient);
            settings.fixed.iter().for_each(|&feature| free_gradient.to_mut()[feature] = 0.0);
            if let Some(projector) = self.chooser.projector().filter(|_| !data.schema.groups.is_empty()) {
                projector.confine_gradient(&delta, free_gradient.to_mut());
            }
            diagnostics::angle(&step, &domain.embed_gradient(&free_gradient))
        };
        Some(Measures {
            target: path.pair.target,
            against: path.pair.against,
            score,
            baseline_score,
            completeness_gap,
            // The step leaves out features that are constant in the data, as all of a lone image's are.
            distance: norm(if domain.metric == Metric::Euclidean { &delta } else { &step }),
            crossings: attributed.crossings.count,
            angle: gradient.and_then(angle),
            negative_share: diagnostics::negative_share(attributions, &self.columns),
            remoteness,
            far_from_data: remoteness.is_some_and(|remoteness| self.spacing.is_far(remoteness)),
            exact: attributed.is_exact,
            nodes: attributed.nodes,
        })
    }

    fn record(&self, to: &mut Numbers, row: usize, chosen: &Chosen, path: &Path, attributed: &Attributed) {
        let (rows, sum) = (to.measures.len(), attributed.attributions.iter().sum::<f64>());
        // Adding zero turns −0 into 0.
        let narrowed = |value: f64| value as f32 + 0.0;
        to.baseline.set(row, rows, chosen.point.iter().copied());
        to.delta.set(row, rows, path.delta().map(narrowed));
        let assessed = [
            to.attributions.set(row, rows, attributed.attributions.iter().copied().map(narrowed)),
            to.cumulated_gradients.set(row, rows, attributed.cumulated_gradients.iter().copied().map(narrowed)),
            to.opposing.set(row, rows, chosen.opposing.iter().map(|&share| narrowed(sum * f64::from(share)))),
        ];
        for line in assessed.into_iter().filter(|line| !line.is_empty()) {
            self.context.settings.fixed.iter().for_each(|&feature| line[feature] = f32::NAN);
        }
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
