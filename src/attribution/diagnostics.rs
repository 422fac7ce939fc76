//! The measures of an explanation's quality, and the warnings that follow from them.

use super::methods::{Attributed, Budget, Integrator};
use super::{Attribution, Baseline, ExplainSettings, Explanation, Method, Score};
use crate::boundary::{FOOT_POINT_TOLERANCE, Rival};
use crate::data::{Column, Domain, Metric, Schema};
use crate::message::{Code, Mention, Note};
use crate::numeric::{dot, norm};
use crate::settings::{CONTRAST_BASELINE, LOGIT_SCORE, STEPS};
use crate::words::{self, counted, number, percent, quoted};

/// From the foot point, more than this share against the expected sign means that the gradient turned.
const NOTABLE_NEGATIVE_SHARE: f64 = 0.1;
const NOTABLE_SAMPLING_ERROR: f64 = 0.05;
const NOTABLE_ROUGHNESS: f64 = 0.02;
const LEAST_PROBABILITY: f64 = 5e-4;

/// One warning for those of the nearest sample that stands in for a far foot point. Its remoteness is shown with it.
pub(super) fn about_fallback(warnings: &[Note]) -> Option<Note> {
    let applies = |warning: &&Note| !matches!(warning.code, Code::NotNeutral | Code::GradientTurns | Code::FarFromData);
    let doubts: Vec<String> = warnings.iter().filter(applies).map(Note::marked).collect();
    let text = || format!("The nearest sample's explanation is in doubt too: {}", doubts.join(" "));
    (!doubts.is_empty()).then(|| Note::new(Code::NearestInDoubt, text()))
}

/// One warning for those of the attribution from the data's mean that bear on a summary, unless the row has their like.
pub(super) fn about_summary(from_mean: &Explanation, own: &Explanation) -> Option<Note> {
    let bears = |code: &Code| {
        matches!(code, Code::NotConverged | Code::Incomplete | Code::RoughSampling) && !own.warning_codes.contains(code)
    };
    let (code, text) = from_mean.coded_warnings().find(|(code, _)| bears(code))?;
    let marked = Mention::reword(text, &from_mean.mentions, &Mention::to_string);
    Some(Note::new(code, format!("The attribution from the data's mean, which summaries use, is in doubt: {marked}")))
}

pub(super) fn about_rival(Rival { farther, difference }: Rival) -> Note {
    Note::new(
        Code::NearTie,
        format!(
            "Another boundary point is almost as near: it is {} farther, and its attributions would differ by about {:.0}%. Rounding can decide between the two, so another build may give the other; {CONTRAST_BASELINE} is steadier.",
            percent(farther),
            100.0 * difference
        ),
    )
}

/// A category's features count as their sum, since how that is divided among them is arbitrary. Without any
/// category, `columns` is empty.
pub(super) fn negative_share(of_features: &[f64], columns: &[Column]) -> f64 {
    let sum = |column: &Column| column.features().iter().map(|&feature| of_features[feature]).sum();
    let of_columns: Vec<f64> = columns.iter().map(sum).collect();
    let attributions = if columns.is_empty() { of_features } else { &of_columns };
    let total: f64 = attributions.iter().map(|value| value.abs()).sum();
    if total > 0.0 { attributions.iter().map(|value| (-value).max(0.0)).sum::<f64>() / total } else { 0.0 }
}

/// In degrees, between a step and a gradient in the metric's Euclidean space.
pub(super) fn angle(step: &[f64], gradient: &[f64]) -> Option<f64> {
    let cosine = dot(step, gradient) / (norm(step) * norm(gradient));
    cosine.is_finite().then(|| libm::acos(cosine.clamp(-1.0, 1.0)).to_degrees())
}

impl ExplainSettings {
    /// Whether the probability is so near 0 or 1 that it has nothing left to attribute.
    pub(super) fn is_saturated(&self, attribution: &Attribution) -> bool {
        let assessed = attribution.attributions.iter().filter(|value| !value.is_nan());
        self.score == Score::Probability
            && !self.baseline.is_on_boundary()
            && attribution.score.min(1.0 - attribution.score) < LEAST_PROBABILITY
            && assessed.map(|&value| f64::from(value).abs()).sum::<f64>() < LEAST_PROBABILITY
            && attribution.delta.iter().any(|&delta| delta != 0.0)
    }
}

/// What a warning is worded from.
pub(super) struct Wording<'a> {
    pub settings: &'a ExplainSettings,
    pub domain: &'a Domain,
    pub schema: &'a Schema,
    pub classes: &'a [String],
}

impl Wording<'_> {
    pub fn about_sample(&self, sample: &[f32], has_zero_gradient: bool) -> Vec<Note> {
        let mut warnings = Vec::new();
        let mut warn = |code: Code, text: String| warnings.push(Note::new(code, text));
        let outside: Vec<usize> = self.domain.outside(sample).collect();
        let places = match self.schema.is_scan() {
            // Any new scan is the brightest or the darkest in some voxels.
            true => (2 * outside.len() > self.domain.varying.len()).then(|| counted(outside.len(), "voxel")),
            false => (!outside.is_empty()).then(|| words::names(outside.iter().map(|&at| self.schema.name(at)))),
        };
        if let Some(places) = places {
            warn(
                Code::OutsideRange,
                format!("The sample lies outside the data's range: in {places}, where the model extrapolates."),
            );
        }
        if has_zero_gradient {
            warn(Code::ZeroGradient, "The gradient is zero at the sample: the model is flat there, so the baseline was sought from the boundary's side alone.".into());
        }
        warnings
    }

    /// `margin` is the baseline's distance from a tie, in logits.
    pub fn about_path(&self, attribution: &Attribution, attributed: &Attributed, margin: f64) -> Vec<Note> {
        let is_optimal = self.settings.baseline == Baseline::Optimal;
        let is_exactly_on_boundary = is_optimal || attribution.reference.is_some();
        let scores = [attribution.baseline_score, attribution.score];
        let mut warnings = Vec::new();
        let mut warn = |code: Code, text: String| warnings.push(Note::new(code, text));
        if self.settings.is_saturated(attribution) {
            warn(
                Code::Saturated,
                format!(
                    "The probability is saturated: it is {} at the sample and hardly changes on the way, so the attributions are tiny and their shares mean little; use {LOGIT_SCORE}.",
                    self.settings.score.written(scores[1])
                ),
            );
        }
        if !self.settings.method.takes_baseline() {
            return warnings;
        }
        if attribution.delta.iter().all(|&delta| delta == 0.0) {
            warn(
                Code::NothingToAttribute,
                match is_exactly_on_boundary {
                    true => {
                        "The sample lies on the boundary: it is its own baseline, so there is nothing to attribute."
                            .into()
                    }
                    false => "The sample equals the baseline: there is nothing to attribute.".into(),
                },
            );
        }
        if is_exactly_on_boundary && margin.abs() > crate::numeric::logit(0.5 + FOOT_POINT_TOLERANCE) {
            warn(
                Code::NotNeutral,
                format!(
                    "The baseline is not quite neutral: the boundary is too steep for float32, and the score there is {}.",
                    words::significant(scores[0], 5)
                ),
            );
        }
        match attributed.crossings.third.filter(|_| self.settings.has_one_baseline()) {
            // The classes that are like the target are meant to take turns with it.
            _ if attribution.reference.as_ref().is_some_and(|reference| reference.stands_for_rejected) => {}
            Some(third) => warn(
                Code::ThirdClass,
                format!(
                    "A third class lies between the baseline and the sample: the path runs through {}.",
                    quoted(&self.classes[third])
                ),
            ),
            // A regression's signs say up and down on both sides of its threshold.
            None if attribution.crossings > 0
                && self.settings.has_one_baseline()
                && self.settings.score != Score::Output =>
            {
                warn(
                    Code::Crossing,
                    format!(
                        "The path crosses the decision boundary: {}, so signs can mislead.",
                        if attribution.crossings == 1 { "once".into() } else { counted(attribution.crossings, "time") }
                    ),
                );
            }
            None => {}
        }
        if let Some(roughness) = attributed.roughness.filter(|&error| error > NOTABLE_ROUGHNESS) {
            warn(
                Code::NotConverged,
                format!(
                    "The integral did not converge: at its cap of nodes, its error is about {}; {} uses more.",
                    percent(roughness),
                    STEPS.is((8 * attribution.nodes).min(1_000_000))
                ),
            );
        }
        let sampling_share = attributed.sampling_error / norm(&attributed.attributions);
        if sampling_share > NOTABLE_SAMPLING_ERROR {
            warn(
                Code::RoughSampling,
                format!(
                    "The sampled Shapley values are rough: their standard error is {} of their size; ask for more orders, as in shapley:4000.",
                    percent(sampling_share)
                ),
            );
        }
        if self.settings.method.is_complete() && attribution.completeness_gap > 2.0 * Integrator::allowed_gap(scores) {
            let cause = if self.settings.steps.is_some() {
                format!("raise {STEPS}, or leave it out")
            } else if attributed.roughness.is_some() && attributed.nodes < Budget::FULL.nodes / 2 {
                format!("{} uses more nodes", STEPS.is(8 * attributed.nodes))
            } else {
                "the score may jump, or the classifier's gradients may be wrong".into()
            };
            warn(
                Code::Incomplete,
                format!(
                    "The attributions do not add up to the change in score: they miss its {} by {}; {cause}.",
                    number(scores[1] - scores[0]),
                    number(attribution.completeness_gap)
                ),
            );
        }
        let opposing =
            if scores[1] >= scores[0] { attribution.negative_share } else { 1.0 - attribution.negative_share };
        if is_exactly_on_boundary
            && self.settings.method == Method::IntegratedGradients
            && self.settings.score != Score::ClassLogit
            && !(is_optimal && self.domain.metric == Metric::Mahalanobis)
            && opposing > NOTABLE_NEGATIVE_SHARE
            && attribution.distance > 0.0
        {
            warn(
                Code::GradientTurns,
                format!(
                    "The gradient turns along the path: the model reverses the effect of some features between the baseline and the sample, so {} of the attribution points the other way.",
                    percent(opposing)
                ),
            );
        }
        if let (true, Some(remoteness)) = (attribution.far_from_data, attribution.remoteness) {
            warn(
                Code::FarFromData,
                format!(
                    "The baseline is far from real rows: it is {remoteness:.1} times as far from the nearest one as rows usually are from each other, so the model is untested there."
                ),
            );
        }
        warnings
    }
}
