//! Chooses each sample's baseline.

use std::sync::OnceLock;

use rand::seq::IndexedRandom;

use super::baseline::{Derivation, Pick, Source};
use super::choice::{Choice, Chosen, Context, Subject};
use super::contrast::Contrasts;
use super::spacing::Spacing;
use super::{ExplainSettings, diagnostics};
use crate::Matrix;
use crate::attribution::doubt::Refusal;
use crate::boundary::{Decision, FootPoint, Landmarks, Projector, Query};
use crate::data::{Dataset, Domain};
use crate::error::{Result, bail};
use crate::message::{Message, message};
use crate::model::ClassPair;
use crate::numeric::argmax_except;
use crate::random::{Purpose, stream, subset};
use crate::settings::{BASELINE, COUNT};

/// What is worked out once for a baseline's [`Source`].
enum Groundwork {
    Boundary(Box<Projector>),
    Contrast(Contrasts),
    Rows(Matrix),
    Nothing,
}

pub(super) struct Chooser {
    groundwork: Groundwork,
    /// The rows that [`Source::Average`] averages over. Their mean then stands for them.
    members: Option<Matrix>,
    /// The remoteness of each shared baseline, measured when it is first used.
    remoteness: Vec<OnceLock<Option<f64>>>,
}

impl Chooser {
    /// For a baseline from the search.
    pub fn on_boundary(projector: Projector) -> Self {
        let remoteness = vec![OnceLock::new(); projector.landmarks.found.samples.len()];
        Self { groundwork: Groundwork::Boundary(Box::new(projector)), members: None, remoteness }
    }

    /// For any other.
    pub fn new(decision: &Decision, data: &Dataset, domain: &Domain, settings: &ExplainSettings) -> Result<Self> {
        let (features, mut members) = (data.rows.columns(), None);
        let one_row = |row: Vec<f32>| Matrix::new(features, row).map(Groundwork::Rows);
        let groundwork = match settings.baseline.source() {
            Source::Contrast(_) => Groundwork::Contrast(Contrasts::new(decision, &data.schema)),
            Source::Given(rows) => Groundwork::Rows(rows.clone()),
            Source::Shared(row, parameter) => one_row(row(parameter, domain))?,
            Source::Average(count) => {
                let rows = members.insert(data.rows.fetch(&subset(settings.seed, data.rows.len(), count))?);
                let mean = |feature| (rows.column(feature).map(f64::from).sum::<f64>() / rows.len() as f64) as f32;
                one_row((0..features).map(mean).collect())?
            }
            Source::Search(_) | Source::Derived(..) => Groundwork::Nothing,
        };
        let shared = if let Groundwork::Rows(rows) = &groundwork { rows.len() } else { 0 };
        Ok(Self { groundwork, members, remoteness: vec![OnceLock::new(); shared] })
    }

    pub fn projector(&self) -> Option<&Projector> {
        if let Groundwork::Boundary(projector) = &self.groundwork { Some(projector) } else { None }
    }

    /// The rows to average over, if there are any, with the `fixed` features at the sample's values.
    pub fn members(&self, sample: &[f32], fixed: &[usize]) -> Option<Matrix> {
        let mut members = self.members.clone()?;
        members.rows_mut().for_each(|row| fixed.iter().for_each(|&feature| row[feature] = sample[feature]));
        Some(members)
    }

    pub fn choose(&self, context: &Context, subjects: &[Subject]) -> Result<Vec<Choice>> {
        let &Context { decision, data, domain, settings, .. } = context;
        let own_stream = |subject: &Subject| stream(settings.seed, Purpose::Baseline, subject.key as u64);
        let off_boundary = |Subject { query, logits, .. }: &Subject, mut point: Vec<f32>, shared: Option<usize>| {
            context.hold(&mut point, query.sample);
            let against = query.against.unwrap_or_else(|| argmax_except(logits, query.target));
            let pair = ClassPair { target: query.target, against };
            Ok(Chosen { shared: shared.filter(|_| settings.fixed.is_empty()), ..Chosen::new(point, pair) })
        };
        let each = |choose: &dyn Fn(&Subject) -> Choice| subjects.iter().map(choose).collect();
        Ok(match (settings.baseline.source(), &self.groundwork) {
            (Source::Contrast(toward), Groundwork::Contrast(contrasts)) => {
                contrasts.choose(context, toward, subjects)?
            }
            (Source::Given(_) | Source::Shared(..) | Source::Average(_), Groundwork::Rows(rows)) => each(&|subject| {
                let index = if rows.len() == 1 { 0 } else { subject.position };
                off_boundary(subject, rows.row(index).to_vec(), Some(index))
            }),
            (Source::Derived(derive, parameter), _) => each(&|subject| {
                let (sample, schema, stream) = (subject.query.sample, &data.schema, own_stream(subject));
                off_boundary(subject, derive(parameter, Derivation { sample, schema, domain, stream }), None)
            }),
            (Source::Search(Pick::Random), Groundwork::Boundary(projector)) => each(&|subject| {
                let admitted = projector.landmarks.admitted(subject.query.side(subject.logits));
                let index = admitted.choose(&mut own_stream(subject)).ok_or_else(no_sample)?;
                Ok(landmark(&projector.landmarks, *index, &subject.query))
            }),
            (Source::Search(Pick::Nearest), _) => {
                each(&|subject| self.nearest(domain, &subject.query, subject.logits).ok_or_else(no_sample))
            }
            (Source::Search(Pick::FootPoint), Groundwork::Boundary(projector)) => {
                let queries: Vec<Query> = subjects.iter().map(|subject| subject.query).collect();
                let chosen = |(found, query): (Option<FootPoint>, &Query)| {
                    let FootPoint { point, tie, rival } =
                        found.ok_or_else(|| out_of_reach(!settings.fixed.is_empty()))?;
                    Ok(Chosen {
                        doubt: rival.map(diagnostics::about_rival),
                        ..Chosen::new(point, oriented(tie, query.target))
                    })
                };
                projector.foot_points(decision, &queries)?.into_iter().zip(&queries).map(chosen).collect()
            }
            (Source::Contrast(_) | Source::Given(_) | Source::Shared(..) | Source::Average(_), _)
            | (Source::Search(Pick::Random | Pick::FootPoint), _) => {
                bail!(Settings, "the baseline is not the one that was prepared")
            }
        })
    }

    /// The nearest sample of the boundary that a query asks for.
    pub fn nearest(&self, domain: &Domain, query: &Query, logits: &[f32]) -> Option<Chosen> {
        let landmarks = &self.projector()?.landmarks;
        Some(landmark(landmarks, *landmarks.nearest(domain, query.sample, query.side(logits), 1).first()?, query))
    }

    /// `None` for an average, whose baselines are real rows.
    pub fn remoteness(&self, spacing: &Spacing, chosen: &Chosen) -> Option<f64> {
        let measure = || spacing.remoteness(&chosen.point).filter(|_| self.members.is_none());
        chosen.shared.map_or_else(measure, |index| *self.remoteness[index].get_or_init(measure))
    }
}

fn landmark(landmarks: &Landmarks, index: usize, query: &Query) -> Chosen {
    let pair = oriented(landmarks.found.samples[index].pair, query.target);
    Chosen { shared: Some(index), ..Chosen::new(landmarks.found.baselines.row(index).to_vec(), pair) }
}

fn oriented(tie: ClassPair, target: usize) -> ClassPair {
    ClassPair { target, against: tie.other(target) }
}

fn out_of_reach(has_fixed_features: bool) -> Refusal {
    let headline = match has_fixed_features {
        false => "No boundary between the classes asked for was found within the data's range",
        true => "With the fixed features held, no boundary was found within the data's range",
    };
    Refusal::no_boundary(headline, Message::default())
}

fn no_sample() -> Refusal {
    let details = message!(["there is no sample to start from."], ["Raise ", COUNT], ["Try ", BASELINE.is("optimal")]);
    Refusal::no_boundary("No walk ended on the boundary between the classes asked for", details)
}
