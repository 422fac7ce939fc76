//! Explains each row of a model with several labels by its own label.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::Matrix;
use crate::attribution::{Batch, ExplainSettings, ExplainerState};
use crate::boundary::Decision;
use crate::data::{Dataset, Rows};
use crate::error::{Error, Result};
use crate::job::sources::Run;
use crate::job::workspace::{Outputs, Setup};
use crate::message::Message;
use crate::numeric::{argmax, logit, sigmoid};

/// What explains the rows of one label.
pub(super) struct OfLabel {
    pub setup: Setup,
    /// The error says why the data has no boundary for it.
    pub explainer: std::result::Result<Rc<ExplainerState>, Message>,
    /// For each row of the source, whether it is labelled with it.
    pub truth: Option<Vec<usize>>,
}

pub(super) struct ByLabel {
    pub labels: BTreeMap<usize, OfLabel>,
    /// For each row that is explained.
    logits: Matrix,
    named: Option<usize>,
    /// Whether a row's place picks its baseline, so that only neighbours can be explained together.
    keeps_order: bool,
}

impl ByLabel {
    /// `first` is the explainer for the setup's own label, which `is_named` if all `rows` are to be explained by it.
    pub async fn new(
        run: &Run,
        setup: &Setup,
        (all, own): (&Rc<Outputs>, usize),
        (first, is_named): (&Rc<ExplainerState>, bool),
        source: &Dataset,
        rows: &[usize],
    ) -> Result<Self> {
        let (whole, mut logits) = (Decision::new(&all.several.network, None)?, Matrix::empty(all.several.names.len()));
        for some in rows.chunks(whole.rows_at_once()) {
            logits.append(&whole.logits_paced(&Rows::from(source.rows.fetch(some)?), &run.pace).await?);
        }
        let keeps_order = first.settings.baseline.given().is_some_and(|(given, _)| given.len() > 1);
        let mut by_label = Self { labels: BTreeMap::new(), logits, named: is_named.then_some(own), keeps_order };
        all.explainers.borrow_mut().insert(own, first.clone());
        for label in Vec::from_iter((0..rows.len()).map(|place| by_label.label_of(place))) {
            if by_label.labels.contains_key(&label) {
                continue;
            }
            let setup = setup.for_label(run, all, label)?;
            let settings =
                ExplainSettings { threshold: setup.head.threshold(), head: setup.head, ..first.settings.clone() };
            let kept = all.explainers.borrow().get(&label).filter(|kept| kept.settings == settings).cloned();
            let explainer = match kept {
                Some(kept) => Ok(kept),
                None => match explainer_for(run, &setup, settings).await {
                    Err(Error::NoBoundary(why)) => {
                        Err(Message { remedies: why.remedies.into_iter().take(1).collect(), ..why })
                    }
                    made => Ok(Rc::new(made?)),
                },
            };
            all.explainers.borrow_mut().extend(explainer.iter().map(|explainer| (label, explainer.clone())));
            let truth = setup.place_labels(run, source).unwrap_or_default();
            by_label.labels.insert(label, OfLabel { setup, explainer, truth });
        }
        Ok(by_label)
    }

    fn label_of(&self, place: usize) -> usize {
        self.named.unwrap_or_else(|| argmax(self.logits.row(place)))
    }

    /// Some places among the rows, in sets that each have one label.
    pub fn divide(&self, places: std::ops::Range<usize>) -> Vec<(usize, Vec<usize>)> {
        let mut places = Vec::from_iter(places);
        if !self.keeps_order {
            places.sort_by_key(|&place| self.label_of(place));
        }
        places
            .chunk_by(|&a, &b| self.label_of(a) == self.label_of(b))
            .map(|set| (self.label_of(set[0]), set.to_vec()))
            .collect()
    }

    pub fn probabilities(&self, place: usize) -> Vec<f64> {
        self.logits.row(place).iter().map(|&logit| sigmoid(logit.into())).collect()
    }

    /// Explains a set that [`Self::divide`] gave. The first of all places is at `first` in a file of baselines.
    pub fn explain(
        &self,
        (label, places): &(usize, Vec<usize>),
        samples: Matrix,
        keys: Vec<usize>,
        first: usize,
    ) -> Result<Vec<Batch>> {
        let OfLabel { setup, explainer, .. } = &self.labels[label];
        match explainer {
            Ok(explainer) => explainer.explain(&setup.decision()?, &setup.data, &samples, &keys, first + places[0]),
            Err(why) => {
                let least = logit(setup.head.threshold().unwrap_or(0.5));
                let predicted =
                    places.iter().map(|&place| Some(usize::from(f64::from(self.logits.row(place)[*label]) > least)));
                Ok(vec![Batch::without_boundary(keys, samples, predicted.collect(), why)])
            }
        }
    }
}

async fn explainer_for(run: &Run, setup: &Setup, settings: ExplainSettings) -> Result<ExplainerState> {
    let decision = setup.decision()?;
    let logits =
        if settings.needs_predictions(&setup.data.schema) { Some(setup.logits(run, &decision).await?) } else { None };
    ExplainerState::new(&decision, &setup.data, setup.classes.clone(), settings, logits, &run.sources.limits, &run.pace)
        .await
}
