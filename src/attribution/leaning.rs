//! A text's reference is the text with a blank for each word. If that is still in the text's class, it leans toward the other.
//!
//! Where the words make most of the text's margin, each blank leans, and stands for a word of the other class. Otherwise that
//! would put the blame on whichever words happen to be there. The whole text then leans, and that is a feature of its own.

use super::choice::Context;
use super::{Batch, Doubt};
use crate::Matrix;
use crate::data::TextLayout;
use crate::error::Result;
use crate::message::{Code, message};
use crate::model::ClassPair;
use crate::numeric::{argmax, argmax_except, norm};
use crate::settings::Baseline;
use crate::words::{self, names};

/// How far the reference goes into the other class, in logits.
const BEYOND: f64 = 0.25;
const MOST_STEPS: i32 = 12;
/// The first step's greatest length, in those of a word's vector. It doubles each time.
const FIRST_REACH: f64 = 0.05;
/// The class is due to what is absent if the blank text keeps this share of the margin.
const MOSTLY: f64 = 0.5;

/// The samples with their leans, which change none of their logits. `None` if they need none.
pub(super) fn leant(context: &Context, samples: &Matrix, logits: &Matrix) -> Result<Option<Matrix>> {
    let (Context { decision, settings, .. }, mut leant) = (context, None);
    let (Some(layout), Baseline::Contrast(_)) = (context.data.schema.most_tokens.map(TextLayout), &settings.baseline)
    else {
        return Ok(None);
    };
    for (row, logits) in logits.rows().enumerate().filter(|(_, logits)| logits.iter().all(|z| z.is_finite())) {
        let (own, sample) = (argmax(logits), leant.get_or_insert_with(|| samples.clone()).row_mut(row));
        let named = [settings.against, settings.target].into_iter().flatten().find(|&class| class != own);
        let mut blank = vec![0.0; sample.len()];
        context.hold(&mut blank, sample);
        let at_blank = decision.logits_of([blank.iter().copied()])?;
        let pair = ClassPair { target: own, against: named.unwrap_or(argmax_except(at_blank.row(0), own)) };
        if pair.margin(at_blank.row(0)) < -BEYOND / 2.0 {
            continue;
        }
        let is_absent = f32::from(pair.margin(at_blank.row(0)) > MOSTLY * pair.margin(logits));
        (sample[layout.absent()], blank[layout.is_absent()]) = (is_absent, is_absent);
        for step in 0..MOST_STEPS {
            let (logits, gradient) =
                decision.logits_and_gradients(&Matrix::from_rows(blank.len(), [&blank]), &[pair])?;
            let slopes = Vec::from_iter(gradient.row(0)[layout.first_lean()..].iter().map(|&slope| f64::from(slope)));
            let (excess, steepness) = (pair.margin(logits.row(0)) + BEYOND, norm(&slopes));
            if excess < BEYOND / 2.0 || !steepness.is_normal() {
                break;
            }
            let length = (excess / steepness).min(FIRST_REACH * 2f64.powi(step));
            blank[layout.first_lean()..]
                .iter_mut()
                .zip(slopes)
                .for_each(|(lean, slope)| *lean -= (length * slope / steepness) as f32);
        }
        sample[layout.is_absent()..].copy_from_slice(&blank[layout.is_absent()..]);
    }
    Ok(leant)
}

/// Says so if what is absent has most of a row's attribution.
pub(super) fn about_absence(context: &Context, batch: &Batch, row: usize) -> Option<Doubt> {
    let (layout, texts) = (TextLayout(context.data.schema.most_tokens?), context.data.texts.as_ref()?);
    let (measures, leans) = (batch.own.measures[row]?, &batch.samples.row(row)[layout.first_lean()..]);
    let share =
        f64::from(batch.own.attributions.get(row)[layout.absent()]) / (measures.score - measures.baseline_score);
    let typical = &texts.typical[argmax(&Vec::from_iter(leans.iter().copied().chain(leans.iter().map(|lean| -lean))))];
    let such = if typical.is_empty() { String::new() } else { format!(", such as {}", names(typical)) };
    let other = if batch.predicted[row] == Some(measures.target) { measures.against } else { measures.target };
    let details = message!(
        "the model says the same with every word blanked. {:.0}% of the attribution goes to the absence of words for {}{such}.",
        100.0 * share.min(1.0),
        words::class(&context.classes[other])
    );
    (share > MOSTLY)
        .then(|| Doubt::new(Code::Absence, "The class is due to words that are absent", move |_| details.clone()))
}
