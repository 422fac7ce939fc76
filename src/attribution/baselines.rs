//! Chooses each sample's baseline.

use std::sync::OnceLock;

use super::spacing::Spacing;
use super::{Baseline, ExplainSettings, Outcome};
use crate::boundary::{Decision, FootPoint, Landmarks, Projector, Query};
use crate::data::Domain;
use crate::model::ClassPair;
use crate::numeric::argmax_except;
use crate::{Matrix, Result};

pub(super) struct Chosen {
    pub point: Vec<f32>,
    pub pair: ClassPair,
    /// Its index among the baselines that several samples can share.
    shared: Option<usize>,
}

/// A sample, with its place among all those explained and the decision's logits for it.
pub(super) struct Subject<'a> {
    pub query: Query<'a>,
    pub position: usize,
    pub logits: &'a [f32],
}

pub(super) type Choice = std::result::Result<Chosen, Outcome>;

enum Source {
    Boundary { projector: Box<Projector>, is_optimal: bool },
    Rows(Matrix),
}

pub(super) struct Baselines {
    source: Source,
    fixed: Vec<usize>,
    /// The remoteness of each shared baseline, measured when it is first used.
    remoteness: Vec<OnceLock<Option<f64>>>,
}

impl Baselines {
    /// A baseline on the boundary needs the `landmarks`.
    pub fn new(
        decision: &Decision,
        domain: &Domain,
        settings: &ExplainSettings,
        landmarks: Option<Landmarks>,
    ) -> Result<Self> {
        let source = match (&settings.baseline, landmarks) {
            (baseline, Some(landmarks)) => {
                let is_optimal = *baseline == Baseline::Optimal;
                let projector = Projector::new(
                    decision,
                    domain.clone(),
                    &settings.fixed,
                    landmarks,
                    is_optimal && settings.exact_boundary,
                    settings.seed,
                )?;
                Source::Boundary { projector: Box::new(projector), is_optimal }
            }
            (Baseline::Given(rows), None) => Source::Rows(rows.clone()),
            (Baseline::Zero, None) => Source::Rows(Matrix::new(decision.features(), vec![0.0; decision.features()])?),
            (_, None) => Source::Rows(Matrix::new(decision.features(), domain.mean_row())?),
        };
        let shared = match &source {
            Source::Boundary { projector, .. } => projector.landmarks.found.samples.len(),
            Source::Rows(rows) => rows.len(),
        };
        Ok(Self { source, fixed: settings.fixed.clone(), remoteness: vec![OnceLock::new(); shared] })
    }

    pub fn projector(&self) -> Option<&Projector> {
        if let Source::Boundary { projector, .. } = &self.source { Some(projector) } else { None }
    }

    pub fn choose(&self, decision: &Decision, domain: &Domain, subjects: &[Subject]) -> Result<Vec<Choice>> {
        Ok(match &self.source {
            Source::Rows(rows) => subjects.iter().map(|subject| Ok(self.given(rows, subject))).collect(),
            Source::Boundary { is_optimal: false, .. } => subjects
                .iter()
                .map(|subject| self.nearest(domain, &subject.query, subject.logits).ok_or_else(no_sample))
                .collect(),
            Source::Boundary { projector, .. } => {
                let queries: Vec<Query> = subjects.iter().map(|subject| subject.query).collect();
                let chosen = |(found, query): (Option<FootPoint>, &Query)| match found {
                    Some(FootPoint { point, tie }) => {
                        Ok(Chosen { point, pair: oriented(tie, query.target), shared: None })
                    }
                    None => Err(self.out_of_reach()),
                };
                projector.foot_points(decision, &queries)?.into_iter().zip(&queries).map(chosen).collect()
            }
        })
    }

    fn given(&self, rows: &Matrix, Subject { query, position, logits }: &Subject) -> Chosen {
        let index = if rows.len() == 1 { 0 } else { *position };
        let mut point = rows.row(index).to_vec();
        self.fixed.iter().for_each(|&feature| point[feature] = query.sample[feature]);
        let against = query.against.unwrap_or_else(|| argmax_except(logits, query.target));
        Chosen {
            point,
            pair: ClassPair { target: query.target, against },
            shared: self.fixed.is_empty().then_some(index),
        }
    }

    /// The nearest sample of the boundary that a query asks for.
    pub fn nearest(&self, domain: &Domain, query: &Query, logits: &[f32]) -> Option<Chosen> {
        let landmarks = &self.projector()?.landmarks;
        let index = *landmarks.nearest(domain, query.sample, query.side(logits), 1).first()?;
        let pair = oriented(landmarks.found.samples[index].pair, query.target);
        Some(Chosen { point: landmarks.found.baselines.row(index).to_vec(), pair, shared: Some(index) })
    }

    pub fn remoteness(&self, spacing: &Spacing, chosen: &Chosen) -> Option<f64> {
        let measure = || spacing.remoteness(&chosen.point);
        chosen.shared.map_or_else(measure, |index| *self.remoteness[index].get_or_init(measure))
    }

    fn out_of_reach(&self) -> Outcome {
        let reason = match self.fixed.is_empty() {
            true => "No boundary between the classes asked for was found within the data's range.",
            false => "With the fixed features held, no boundary was found within the data's range.",
        };
        Outcome::NoBoundary { reason: reason.into() }
    }
}

fn oriented(tie: ClassPair, target: usize) -> ClassPair {
    ClassPair { target, against: tie.other(target) }
}

fn no_sample() -> Outcome {
    Outcome::NoBoundary {
        reason:
            "No walk ended on the boundary between the classes asked for; raise --count, or use --baseline optimal."
                .into(),
    }
}
