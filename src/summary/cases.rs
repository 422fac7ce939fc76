//! The most confident, the least confident and the wrong predictions among images or signals.

use crate::attribution::{Explanation, Outcome};
use crate::numeric::{argmax_except, logit};
use crate::results::Cases;

const KEPT: usize = 4;
pub(crate) const CASE_TITLES: [&str; 3] = ["Most confident", "Least confident", "Wrong"];

pub(super) struct Extremes {
    /// The probability above which the second of two classes is predicted.
    threshold: f64,
    /// For each title, its rows with their claims to it, the strongest first.
    kept: [Vec<(f64, Explanation)>; CASE_TITLES.len()],
}

impl Extremes {
    pub fn new(threshold: Option<f64>) -> Self {
        Self { threshold: threshold.unwrap_or(0.5), kept: Default::default() }
    }

    /// How far the prediction is from changing, in logits.
    fn margin(&self, explanation: &Explanation) -> Option<f64> {
        let (predicted, probabilities) = (explanation.predicted?, &explanation.probabilities);
        let own = probabilities.get(predicted).filter(|_| probabilities.len() > 1)?;
        let margin = libm::log(own / probabilities[argmax_except(probabilities, predicted)]);
        Some(margin + logit(self.threshold) * if predicted == 0 { 1.0 } else { -1.0 })
    }

    pub fn offer(&mut self, explanation: &Explanation) {
        let Some(margin) = self.margin(explanation) else { return };
        let is_wrong = explanation.is_misclassified();
        let claims = [(!is_wrong).then_some(margin), Some(-margin), is_wrong.then_some(margin)];
        for (kept, claim) in self.kept.iter_mut().zip(claims) {
            let Some(claim) = claim else { continue };
            let place = kept.partition_point(|(other, _)| *other >= claim);
            if place < KEPT && kept.iter().all(|(_, other)| other.sample != explanation.sample) {
                kept.insert(place, (claim, without_factors(explanation)));
                kept.truncate(KEPT);
            }
        }
    }

    pub fn finish(self) -> Vec<Cases> {
        let cases = |(title, kept): (_, Vec<_>)| Cases { title, rows: kept.into_iter().map(|(_, row)| row).collect() };
        CASE_TITLES.into_iter().zip(self.kept).map(cases).filter(|cases| !cases.rows.is_empty()).collect()
    }
}

/// An overlay needs only the sample and its attributions.
fn without_factors(explanation: &Explanation) -> Explanation {
    let mut copy = Explanation { from_mean: None, ..explanation.clone() };
    if let Outcome::Ok(numbers) = &mut copy.outcome {
        (numbers.baseline, numbers.delta, numbers.cumulated_gradients, numbers.opposing) = Default::default();
        (numbers.reference, numbers.nearest, numbers.path) = Default::default();
    }
    copy
}
