//! The contrast baseline: tries each sample's references in turn, until one holds a boundary.

mod attempt;
mod rival;

use attempt::Attempt;

use super::Score;
use super::choice::{Choice, Context, Subject};
use super::methods::{Integrator, Path};
use crate::boundary::{Aim, Contraster, Decision};
use crate::data::Schema;
use crate::error::Result;
use crate::settings::Toward;

/// The nodes on the way from an image's or a signal's reference, for a usual and for a large model.
const WHOLE_WAY_NODES: (usize, usize) = (32, 12);

pub(super) struct Contrasts {
    contraster: Contraster,
    /// For the margin between a reference and its sample. No setting changes it, so none moves a baseline.
    integrator: Integrator,
}

impl Contrasts {
    pub fn new(decision: &Decision, schema: &Schema) -> Self {
        let is_cheap = decision.piecewise.is_some() || (schema.kind().has_columns && !decision.is_large());
        let nodes = if decision.is_large() { WHOLE_WAY_NODES.1 } else { WHOLE_WAY_NODES.0 };
        let integrator = Integrator::new(Score::Logit, (!is_cheap).then_some(nodes), 0.0);
        Self { contraster: Contraster::new(schema), integrator }
    }

    pub fn choose(&self, context: &Context, toward: &Toward, subjects: &[Subject]) -> Result<Vec<Choice>> {
        let (decision, mut choices, mut open) = (context.decision, Vec::with_capacity(subjects.len()), Vec::new());
        for (index, subject) in subjects.iter().enumerate() {
            let attempt = Attempt::new(context, toward, subject);
            choices.push(attempt.as_ref().err().cloned().map(Err));
            open.extend(attempt.map(|attempt| (index, attempt)));
        }
        while !open.is_empty() {
            let references =
                open.iter_mut().map(|(_, attempt)| attempt.reference(context)).collect::<Result<Vec<_>>>()?;
            let logits = decision.logits_of(references.iter().map(|reference| reference.point.iter().copied()))?;
            open.iter_mut().zip(logits.rows()).for_each(|((_, attempt), logits)| attempt.see_reference(logits));
            let mut aims: Vec<Aim> =
                open.iter().zip(&references).map(|((_, attempt), to)| attempt.aim(&to.point)).collect();
            let mut gains = self.whole_gains(decision, aims.iter().zip(logits.rows()))?;
            aims.iter().zip(&gains).for_each(|(aim, gains)| decision.sketch(aim.sample, gains));
            let points = self.contraster.points(decision, &aims, &gains)?;
            let mut found = Vec::with_capacity(points.len());
            for (place, (point, aim)) in points.into_iter().zip(&mut aims).enumerate() {
                if let Some(point) = point.as_ref().filter(|point| point.tie != aim.pair) {
                    aim.pair = point.tie;
                    gains[place] = self.whole_gains(decision, [(&*aim, logits.row(place))])?.concat();
                }
                found.push(point.map(|point| (point, self.contraster.opposing(aim, &gains[place]))));
            }
            let mut found = found.into_iter().zip(references);
            open.retain_mut(|(index, attempt)| {
                choices[*index] = found.next().and_then(|(found, reference)| attempt.settle(context, found, reference));
                choices[*index].is_none()
            });
        }
        Ok(choices.into_iter().flatten().collect())
    }

    /// For each aim, given with its reference's logits: each column's IG of the margin from the reference to the sample.
    fn whole_gains<'a>(
        &self,
        decision: &Decision,
        aims: impl IntoIterator<Item = (&'a Aim<'a>, &'a [f32])>,
    ) -> Result<Vec<Vec<f64>>> {
        let path = |(aim, logits): (&'a Aim, &'a [f32])| Path {
            baseline: aim.reference,
            sample: aim.sample,
            pair: aim.pair,
            logits: [logits, aim.logits],
            key: 0,
        };
        let paths: Vec<Path> = aims.into_iter().map(path).collect();
        let of_features = self.integrator.attributions(decision, &paths)?;
        Ok(of_features.into_iter().map(|values| self.contraster.by_column(values)).collect())
    }
}
