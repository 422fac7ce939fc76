//! The measures of an explanation's quality, and the warnings that follow from them.

use super::doubt::{Obstacle, Refusal};
use super::methods::{Attributed, Budget, Integrator};
use super::numbers::Numbers;
use super::{ExplainSettings, Score};
use crate::attribution::{Doubt, Measures};
use crate::boundary::{FOOT_POINT_TOLERANCE, Rival};
use crate::data::{Column, Domain, Metric, Schema};
use crate::message::{Code, Message, message, phrase};
use crate::numeric::{dot, norm};
use crate::settings::{BASELINE, Baseline, METHOD, Method, SCORE, STEPS};
use crate::words::{self, counted, number, percent, quoted};

/// From the foot point, more than this share against the expected sign means that the gradient turned.
const NOTABLE_NEGATIVE_SHARE: f64 = 0.1;
const NOTABLE_SAMPLING_ERROR: f64 = 0.05;
const NOTABLE_ROUGHNESS: f64 = 0.02;
const MOST_MISSED: f64 = 0.1;
const LEAST_PROBABILITY: f64 = 5e-4;

/// One warning for those of the nearest sample that stands in for a far foot point. Its remoteness is shown with it.
pub(super) fn about_fallback(mut doubts: Vec<Doubt>) -> Option<Doubt> {
    doubts.retain(|doubt| !matches!(doubt.code, Code::NotNeutral | Code::GradientTurns | Code::FarFromData));
    (!doubts.is_empty()).then(|| {
        Doubt::new(Code::NearestInDoubt, "The nearest sample's explanation is in doubt too", move |schema| {
            let join = |all: Message, one: Message| Message {
                cause: phrase![all.cause, " ", one.cause],
                remedies: [all.remedies, one.remedies].concat(),
                ..all
            };
            doubts.iter().map(|doubt| doubt.message(schema)).reduce(join).unwrap_or_default()
        })
    })
}

/// One warning for those of the attribution from the data's mean that bear on a summary, unless the row has their like.
pub(super) fn about_summary(from_mean: &[Doubt], own: &[Doubt]) -> Option<Doubt> {
    let bears = |doubt: &&Doubt| {
        matches!(doubt.code, Code::NotConverged | Code::Incomplete | Code::RoughSampling)
            && own.iter().all(|own| own.code != doubt.code)
    };
    let doubt = from_mean.iter().find(bears)?.clone();
    Some(Doubt::new(
        doubt.code,
        "The attribution from the data's mean, which summaries use, is in doubt",
        move |schema| doubt.message(schema),
    ))
}

pub(super) fn about_rival(Rival { farther, difference }: Rival) -> Doubt {
    Doubt::new(Code::NearTie, "Another boundary point is almost as near", move |_| {
        let (farther, difference) = (percent(farther), 100.0 * difference);
        message!(
            [
                "it is {farther} farther, and its attributions would differ by about {difference:.0}%. Rounding can decide between the two, so another build may give the other."
            ],
            [BASELINE.is("contrast"), " is steadier"]
        )
    })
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

/// Whether a dear model's smaller budget of nodes ended the integral.
fn is_capped(attributed: &Attributed) -> bool {
    attributed.roughness.is_some() && attributed.nodes < Budget::FULL.nodes / 2
}

impl ExplainSettings {
    /// An integral that was refined as far as it can be, and still misses much of the change in score, is wrong.
    pub(super) fn jump(&self, measures: &Measures, attributed: &Attributed) -> Option<Refusal> {
        let Measures { baseline_score, score, completeness_gap: gap, .. } = *measures;
        let is_refined = self.method == Method::IntegratedGradients && self.steps.is_none() && !is_capped(attributed);
        let size = attributed.attributions.iter().map(|own| own.abs()).sum::<f64>().max((score - baseline_score).abs());
        (is_refined && gap > (MOST_MISSED * size).max(2.0 * Integrator::allowed_gap([baseline_score, score]))).then(
            || {
                let details = message!(
                    [format!(
                        "the gradients miss {} of its change of {}.",
                        number(gap),
                        number(score - baseline_score)
                    )],
                    [METHOD.is("shapley"), " sees a jump"]
                );
                Refusal(Obstacle::Failed, details.headed("The score jumps between the baseline and the sample"))
            },
        )
    }

    /// Whether the probability is so near 0 or 1 that it has nothing left to attribute.
    pub(super) fn is_saturated(&self, score: f64, attributions: &[f32], delta: &[f32]) -> bool {
        let assessed = attributions.iter().filter(|value| !value.is_nan());
        self.score == Score::Probability
            && !self.baseline.is_on_boundary()
            && score.min(1.0 - score) < LEAST_PROBABILITY
            && assessed.map(|&value| f64::from(value).abs()).sum::<f64>() < LEAST_PROBABILITY
            && delta.iter().any(|&delta| delta != 0.0)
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
    pub fn about_sample(&self, sample: &[f32], has_zero_gradient: bool) -> impl Iterator<Item = Doubt> + use<> {
        let outside: Vec<usize> = self.domain.outside(sample).collect();
        // Any new scan is the brightest or the darkest in some voxels.
        let is_outside = 2 * outside.len() > if self.schema.kind().is_large { self.domain.varying.len() } else { 0 };
        let range = (is_outside && self.schema.kind().has_places).then(|| {
            Doubt::new(Code::OutsideRange, "The sample lies outside the data's range", move |schema| {
                let places = match schema.kind().is_large {
                    true => counted(outside.len(), schema.kind().feature),
                    false => words::names(outside.iter().map(|&at| schema.name(at))),
                };
                message!("in {places}, where the model extrapolates.")
            })
        });
        range.into_iter().chain(has_zero_gradient.then(|| {
            Doubt::new(Code::ZeroGradient, "The gradient is zero at the sample", |_| {
                "the model is flat there, so the baseline was sought from the boundary's side alone.".into()
            })
        }))
    }

    /// `margin` is the baseline's distance from a tie, in logits.
    pub fn about_path(&self, numbers: &Numbers, row: usize, attributed: &Attributed, margin: f64) -> Vec<Doubt> {
        let (settings, mut doubts) = (self.settings, Vec::new());
        let is_optimal = settings.baseline == Baseline::Optimal;
        let (reference, delta) =
            (numbers.extras(row).and_then(|extras| extras.reference.as_ref()), numbers.delta.get(row));
        let is_exactly_on_boundary = is_optimal || reference.is_some();
        let Some(measures @ Measures { baseline_score, score, crossings, nodes, completeness_gap, negative_share, .. }) =
            numbers.measures[row]
        else {
            return doubts;
        };
        if settings.is_saturated(score, numbers.attributions.get(row), delta) {
            doubts.push(Doubt::new(Code::Saturated, "The probability is saturated", move |_| {
                let score = Score::Probability.written(score);
                message!(["it is {score} at the sample and hardly changes on the way, so the attributions are tiny and their shares mean little."], ["Use ", SCORE.is("logit")])
            }));
        }
        if !settings.method.takes_baseline() {
            return doubts;
        }
        if delta.iter().all(|&delta| delta == 0.0) {
            let (headline, details) = match is_exactly_on_boundary {
                true => {
                    ("The sample lies on the boundary", "it is its own baseline, so there is nothing to attribute.")
                }
                false => ("The sample equals the baseline", "there is nothing to attribute."),
            };
            doubts.push(Doubt::new(Code::NothingToAttribute, headline, move |_| details.into()));
        }
        if is_exactly_on_boundary && margin.abs() > crate::numeric::logit(0.5 + FOOT_POINT_TOLERANCE) {
            doubts.push(Doubt::new(Code::NotNeutral, "The baseline is not quite neutral", move |_| {
                message!(
                    "the boundary is too steep for float32, and the score there is {}.",
                    words::significant(baseline_score, 5)
                )
            }));
        }
        match attributed.crossings.third.filter(|_| settings.has_one_baseline()) {
            // The classes that are like the target are meant to take turns with it.
            _ if reference.is_some_and(|reference| reference.stands_for_rejected) => {}
            Some(third) => {
                let (headline, third) =
                    ("A third class lies between the baseline and the sample", self.classes[third].clone());
                doubts.push(Doubt::new(Code::ThirdClass, headline, move |_| {
                    message!("the path runs through {}.", quoted(&third))
                }));
            }

            None if crossings > 0 && settings.has_one_baseline() && settings.head.has_one_right_sign() => {
                doubts.push(Doubt::new(Code::Crossing, "The path crosses the decision boundary", move |_| {
                    message!(
                        "{}, so signs can mislead.",
                        if crossings == 1 { "once".into() } else { counted(crossings, "time") }
                    )
                }));
            }
            None => {}
        }
        let more_nodes = move || phrase![STEPS.is((8 * nodes).min(1_000_000)), " uses more nodes"];
        if let Some(roughness) = attributed.roughness.filter(|&error| error > NOTABLE_ROUGHNESS) {
            doubts.push(Doubt::new(Code::NotConverged, "The integral did not converge", move |_| {
                message!([format!("at its cap of nodes, its error is about {}.", percent(roughness))], [more_nodes()])
            }));
        }
        let sampling_share = attributed.sampling_error / norm(&attributed.attributions);
        if sampling_share > NOTABLE_SAMPLING_ERROR {
            doubts.push(Doubt::new(Code::RoughSampling, "The sampled Shapley values are rough", move |_| {
                message!(
                    [format!("their standard error is {} of their size.", percent(sampling_share))],
                    ["Ask for more orders, as with ", METHOD.is("shapley:4000")]
                )
            }));
        }
        if settings.method.is_complete() && completeness_gap > 2.0 * Integrator::allowed_gap([baseline_score, score]) {
            let (has_steps, is_capped) = (settings.steps.is_some(), is_capped(attributed));
            doubts.push(Doubt::new(
                Code::Incomplete,
                "The attributions do not add up to the change in score",
                move |_| {
                    let miss =
                        format!("they miss its {} by {}", number(score - baseline_score), number(completeness_gap));
                    match (has_steps, is_capped) {
                        (true, _) => message!(["{miss}."], ["Raise ", STEPS, ", or leave it out"]),
                        (_, true) => message!(["{miss}."], [more_nodes()]),
                        _ => message!("{miss}; the score may jump, or the classifier's gradients may be wrong."),
                    }
                },
            ));
        }
        let opposing = if score >= baseline_score { negative_share } else { 1.0 - negative_share };
        if is_exactly_on_boundary
            && settings.method == Method::IntegratedGradients
            && settings.score != Score::ClassLogit
            && !(is_optimal && self.domain.metric == Metric::Mahalanobis)
            && opposing > NOTABLE_NEGATIVE_SHARE
            && measures.distance > 0.0
        {
            doubts.push(Doubt::new(Code::GradientTurns, "The gradient turns along the path", move |_| {
                message!("the model reverses the effect of some features between the baseline and the sample, so {} of the attribution points the other way.", percent(opposing))
            }));
        }
        if let (true, Some(remoteness)) = (measures.far_from_data, measures.remoteness) {
            doubts.push(Doubt::new(Code::FarFromData, "The baseline is far from real rows", move |_| {
                message!("it is {remoteness:.1} times as far from the nearest one as rows usually are from each other, so the model is untested there.")
            }));
        }
        doubts
    }
}
