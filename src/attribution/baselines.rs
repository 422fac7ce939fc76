//! Chooses each sample's baseline.

use std::sync::OnceLock;

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use super::peers::Peers;
use super::spacing::Spacing;
use super::{Baseline, ExplainSettings, Outcome, Reference, contrast};
use crate::boundary::{Contraster, Decision, FootPoint, Landmarks, Projector, Query, Rival};
use crate::data::{Dataset, Domain, blurred};
use crate::model::ClassPair;
use crate::numeric::argmax_except;
use crate::random::{Purpose, Stream, stream, subset};
use crate::{Matrix, Result};

pub(super) struct Chosen {
    pub point: Vec<f32>,
    pub pair: ClassPair,
    /// Its index among the baselines that several samples can share.
    pub shared: Option<usize>,
    pub reference: Option<Reference>,
    pub rival: Option<Rival>,
}

impl Chosen {
    pub fn new(point: Vec<f32>, pair: ClassPair) -> Self {
        Self { point, pair, shared: None, reference: None, rival: None }
    }
}

/// What the baselines of all samples are chosen with.
pub(super) struct Context<'a> {
    pub decision: &'a Decision<'a>,
    pub data: &'a Dataset,
    pub domain: &'a Domain,
    pub settings: &'a ExplainSettings,
    pub classes: &'a [String],
    pub peers: Option<&'a Peers>,
}

impl Context<'_> {
    /// Gives a point the sample's own values in the fixed features.
    pub fn hold(&self, point: &mut [f32], sample: &[f32]) {
        self.settings.fixed.iter().for_each(|&feature| point[feature] = sample[feature]);
    }
}

/// A sample, with the decision's logits for it.
pub(super) struct Subject<'a> {
    pub query: Query<'a>,
    /// Its place among all those explained.
    pub position: usize,
    /// What keys its randomness, whichever others are explained.
    pub key: usize,
    pub logits: &'a [f32],
}

pub(super) type Choice = std::result::Result<Chosen, Outcome>;

enum Source {
    Boundary(Box<Projector>),
    Contrast(Contraster),
    Rows(Matrix),
    /// Made from each sample, which has this shape.
    Derived(Vec<usize>),
}

pub(super) struct Baselines {
    source: Source,
    /// The rows that [`Baseline::Expected`] averages over. Their mean then stands for them.
    members: Option<Matrix>,
    /// The remoteness of each shared baseline, measured when it is first used.
    remoteness: Vec<OnceLock<Option<f64>>>,
}

impl Baselines {
    /// A baseline on the boundary needs the `landmarks`.
    pub fn new(
        decision: &Decision,
        data: &Dataset,
        domain: &Domain,
        settings: &ExplainSettings,
        landmarks: Option<Landmarks>,
    ) -> Result<Self> {
        let (features, mut members) = (decision.features(), None);
        let one_row = |row: Vec<f32>| Matrix::new(features, row).map(Source::Rows);
        let source = match (&settings.baseline, landmarks) {
            (baseline, Some(landmarks)) => {
                let is_exact = *baseline == Baseline::Optimal && settings.exact_boundary;
                let projector = Projector::new(
                    decision,
                    data,
                    domain.clone(),
                    &settings.fixed,
                    landmarks,
                    is_exact,
                    settings.seed,
                )?;
                Source::Boundary(Box::new(projector))
            }
            (Baseline::Contrast(_), _) => Source::Contrast(Contraster::new(&data.schema)),
            (Baseline::Given(rows), _) => Source::Rows(rows.clone()),
            (Baseline::Zero, _) => one_row(vec![0.0; features])?,
            (&Baseline::Constant(value), _) => one_row(vec![value; features])?,
            (Baseline::Mean, _) => one_row(domain.mean_row())?,
            (&Baseline::Expected(count), _) => {
                let rows = members.insert(data.rows.select(&subset(settings.seed, data.rows.len(), count)));
                let mean = |feature| (rows.column(feature).map(f64::from).sum::<f64>() / rows.len() as f64) as f32;
                one_row((0..features).map(mean).collect())?
            }
            _ => Source::Derived(data.schema.shape.clone()),
        };
        let shared = match &source {
            Source::Boundary(projector) => projector.landmarks.found.samples.len(),
            Source::Rows(rows) => rows.len(),
            Source::Contrast(_) | Source::Derived(_) => 0,
        };
        Ok(Self { source, members, remoteness: vec![OnceLock::new(); shared] })
    }

    pub fn projector(&self) -> Option<&Projector> {
        if let Source::Boundary(projector) = &self.source { Some(projector) } else { None }
    }

    /// The rows to average over, if there are any, with the `fixed` features at the sample's values.
    pub fn members(&self, sample: &[f32], fixed: &[usize]) -> Option<Matrix> {
        let mut members = self.members.clone()?;
        members.rows_mut().for_each(|row| fixed.iter().for_each(|&feature| row[feature] = sample[feature]));
        Some(members)
    }

    pub fn choose(&self, context: &Context, subjects: &[Subject]) -> Result<Vec<Choice>> {
        let &Context { decision, domain, settings, .. } = context;
        if let (Source::Contrast(contraster), Baseline::Contrast(toward)) = (&self.source, &settings.baseline) {
            return contrast::choose(context, contraster, toward, subjects);
        }
        let own_stream = |subject: &Subject| stream(settings.seed, Purpose::Baseline, subject.key as u64);
        let off_boundary = |Subject { query, logits, .. }: &Subject, mut point: Vec<f32>, shared: Option<usize>| {
            context.hold(&mut point, query.sample);
            let against = query.against.unwrap_or_else(|| argmax_except(logits, query.target));
            let pair = ClassPair { target: query.target, against };
            Ok(Chosen { shared: shared.filter(|_| settings.fixed.is_empty()), ..Chosen::new(point, pair) })
        };
        let choose_one = |subject: &Subject| match (&self.source, &settings.baseline) {
            (Source::Rows(rows), _) => {
                let index = if rows.len() == 1 { 0 } else { subject.position };
                off_boundary(subject, rows.row(index).to_vec(), Some(index))
            }
            (Source::Derived(shape), baseline) => {
                off_boundary(subject, derived(baseline, subject.query.sample, shape, domain, own_stream(subject)), None)
            }
            (Source::Boundary(projector), Baseline::RandomBoundary) => {
                let admitted = projector.landmarks.admitted(subject.query.side(subject.logits));
                let index = admitted.choose(&mut own_stream(subject)).ok_or_else(no_sample)?;
                Ok(landmark(&projector.landmarks, *index, &subject.query))
            }
            _ => self.nearest(domain, &subject.query, subject.logits).ok_or_else(no_sample),
        };
        let Some(projector) = self.projector().filter(|_| settings.baseline == Baseline::Optimal) else {
            return Ok(subjects.iter().map(choose_one).collect());
        };
        let queries: Vec<Query> = subjects.iter().map(|subject| subject.query).collect();
        let chosen = |(found, query): (Option<FootPoint>, &Query)| match found {
            Some(FootPoint { point, tie, rival }) => Ok(Chosen { rival, ..Chosen::new(point, oriented(tie, query.target)) }),
            None => Err(out_of_reach(!settings.fixed.is_empty())),
        };
        Ok(projector.foot_points(decision, &queries)?.into_iter().zip(&queries).map(chosen).collect())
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

fn derived(baseline: &Baseline, sample: &[f32], shape: &[usize], domain: &Domain, mut stream: Stream) -> Vec<f32> {
    let value = |(feature, &own): (usize, &f32)| {
        let (own, low, high) = (f64::from(own), f64::from(domain.low[feature]), f64::from(domain.high[feature]));
        match *baseline {
            Baseline::Gaussian(size) => {
                (own + size * domain.deviation[feature] * stream.sample::<f64, _>(StandardNormal)).clamp(low, high)
            }
            Baseline::Uniform => low + stream.random::<f64>() * (high - low),
            _ if own - low > high - own => low,
            _ => high,
        }
    };
    match *baseline {
        Baseline::Blur(deviation) => blurred(sample, shape, deviation),
        _ => sample.iter().enumerate().map(value).map(|value| value as f32).collect(),
    }
}

fn landmark(landmarks: &Landmarks, index: usize, query: &Query) -> Chosen {
    let pair = oriented(landmarks.found.samples[index].pair, query.target);
    Chosen { shared: Some(index), ..Chosen::new(landmarks.found.baselines.row(index).to_vec(), pair) }
}

fn oriented(tie: ClassPair, target: usize) -> ClassPair {
    ClassPair { target, against: tie.other(target) }
}

fn out_of_reach(has_fixed_features: bool) -> Outcome {
    let reason = match has_fixed_features {
        false => "No boundary between the classes asked for was found within the data's range.",
        true => "With the fixed features held, no boundary was found within the data's range.",
    };
    Outcome::NoBoundary { reason: reason.into() }
}

fn no_sample() -> Outcome {
    Outcome::NoBoundary {
        reason:
            "No walk ended on the boundary between the classes asked for; raise --count, or use --baseline optimal."
                .into(),
    }
}
