//! Puts one baseline and method through every measure, on rows and against witnesses that all entries share.

use std::cell::Cell;

use rand::Rng;
use rand_distr::StandardNormal;

use super::estimates::RowValues;
use super::witnesses::Witness;
use crate::Matrix;
use crate::attribution::quality::{MovingColumns, localization, precision, rank_correlation, relative_change};
use crate::attribution::{Attribution, ExplainSettings, ExplainerState, Explanation};
use crate::boundary::Decision;
use crate::data::Domain;
use crate::error::{Error, Result};
use crate::job::sources::{Run, Truth};
use crate::job::workspace::Setup;
use crate::model::ClassPair;
use crate::numeric::{argmax, mean_and_deviation, sigmoid};
use crate::progress::{Pace, Stage};
use crate::random::{Purpose, stream};
use crate::results::Curves;
use crate::settings::Measure;

/// In standard deviations of each feature.
const NOISE: f64 = 0.02;

pub(super) struct Bench<'a> {
    pub run: &'a Run,
    pub setup: &'a Setup,
    pub decision: &'a Decision<'a>,
    pub domain: Domain,
    pub columns: MovingColumns,
    pub samples: Matrix,
    /// The samples' indices in their file.
    pub keys: Vec<usize>,
    /// Their numbers there.
    pub numbers: Vec<usize>,
    pub seed: u64,
    pub skip: &'a [Measure],
    pub others: Vec<Witness>,
    pub shuffled: Option<Witness>,
    pub truth: Truth,
    /// The rows explained so far, and those that will have been.
    pub progress: Cell<(usize, usize)>,
}

type Explained = Vec<Option<Attribution>>;

impl Bench<'_> {
    pub fn wants(&self, measure: Measure) -> bool {
        !self.skip.contains(&measure)
    }

    /// How often one entry has the samples explained.
    pub fn runs(&self) -> usize {
        1 + usize::from(self.wants(Measure::Instability)) + self.others.len() + usize::from(self.shuffled.is_some())
    }

    /// `logits` are the decision's for the data.
    fn explainer(
        &self,
        decision: &Decision<'_>,
        logits: &Matrix,
        settings: &ExplainSettings,
    ) -> Result<ExplainerState> {
        let Self { run, setup, .. } = self;
        // The search is short beside the whole, and would make the progress jump back and forth.
        crate::progress::finish(async |pace: &Pace| {
            let classes = setup.classes.clone();
            ExplainerState::new(
                decision,
                &setup.data,
                classes,
                settings.clone(),
                Some(logits),
                &run.sources.limits,
                pace,
            )
            .await
        })
    }

    async fn explain(
        &self,
        explainer: &ExplainerState,
        decision: &Decision<'_>,
        samples: &Matrix,
    ) -> Result<Vec<Explanation>> {
        let mut explanations = Vec::new();
        explainer.settings.baseline.check_count(samples.len())?;
        for round in explainer.rounds(decision, 0..samples.len()) {
            let (done, total) = self.progress.get();
            self.run.pace.report(Stage::Comparing, done, total).await;
            let keys = &self.keys[round.clone()];
            let batches =
                explainer.explain(decision, &self.setup.data, &samples.slice(round.clone()), keys, round.start)?;
            explanations.extend(batches.into_iter().flat_map(|batch| batch.explanations(&self.setup.data.schema)));
            self.progress.set((done + round.len(), total));
        }
        Ok(explanations)
    }

    /// The first model's explanations of the samples.
    pub async fn own(&self, settings: &ExplainSettings) -> Result<(ExplainerState, Vec<Explanation>)> {
        let explainer = self.explainer(self.decision, self.setup.logits(self.run, self.decision).await?, settings)?;
        let explanations = self.explain(&explainer, self.decision, &self.samples).await?;
        Ok((explainer, explanations))
    }

    /// A witness without a boundary in the data explains nothing from one.
    async fn witnessed(&self, witness: &Witness, settings: &ExplainSettings) -> Result<Explained> {
        let decision = Decision::new(&witness.network, settings.threshold)?;
        match self.explainer(&decision, &witness.logits, settings) {
            Err(Error::NoBoundary(_)) => Ok(vec![None; self.samples.len()]),
            explainer => Ok(numbers(&self.explain(&explainer?, &decision, &self.samples).await?)),
        }
    }

    /// Each row's values, and the mean curves. `fills` has each row's values for deleted features.
    pub async fn measure(
        &self,
        explainer: &ExplainerState,
        explanations: &[Explanation],
        fills: &[Option<Vec<f32>>],
    ) -> Result<(RowValues, Curves)> {
        let (own, settings, mut values) = (numbers(explanations), &explainer.settings, RowValues::new());
        let sums = |numbers: &Attribution| self.columns.sums(&numbers.attributions);
        let mut put = |measure: Measure, of: &dyn Fn(usize, &Attribution) -> Option<f64>| {
            if self.wants(measure) {
                values
                    .insert(measure, own.iter().enumerate().map(|(row, numbers)| of(row, numbers.as_ref()?)).collect());
            }
        };
        if settings.method.takes_baseline() {
            put(Measure::Neutrality, &|_, numbers| {
                let tie = sigmoid(self.decision.offset(ClassPair { target: numbers.target, against: numbers.against }));
                Some((settings.score.probability(numbers.baseline_score)? - tie).abs())
            });
        }
        if settings.has_one_baseline() {
            put(Measure::Crossings, &|_, numbers| Some(f64::from(numbers.crossings > 0)));
        }
        // Under --target, a row on the other side should have negative attributions.
        put(Measure::NegativeShare, &|row, numbers| {
            let is_opposite = explanations[row].predicted == Some(numbers.against);
            Some(if is_opposite { 1.0 - numbers.negative_share } else { numbers.negative_share })
        });
        put(Measure::Completeness, &|_, numbers| Some(numbers.completeness_gap));
        let matters = |row: usize| self.truth.matters(&self.columns, self.numbers[row]);
        put(Measure::Localization, &|row, numbers| localization(&sums(numbers), &matters(row)?));
        put(Measure::Precision, &|row, numbers| precision(&sums(numbers), &matters(row)?));
        // Under --target, a row of the other class has no reasons for the target.
        let reasons = |row: usize, numbers: &Attribution| {
            let reasons = self.truth.reasons(&self.columns, self.numbers[row], numbers.target)?;
            (explanations[row].predicted == Some(numbers.target)).then(|| (argmax(&sums(numbers)), reasons))
        };
        put(Measure::TopReason, &|row, numbers| {
            reasons(row, numbers).map(|(top, truth)| f64::from(top == argmax(&truth)))
        });
        put(Measure::Protective, &|row, numbers| reasons(row, numbers).map(|(top, truth)| f64::from(truth[top] < 0.0)));
        let rankings: Vec<_> =
            own.iter().map(|numbers| numbers.as_ref().map(|numbers| (sums(numbers), numbers.target))).collect();
        let (areas, curves) = self.curves(&rankings, fills)?;
        put(Measure::Deletion, &|row, _| Some(areas[row]?[0]));
        put(Measure::Insertion, &|row, _| Some(areas[row]?[1]));

        // Attributions toward another class have other signs, so a row whose target changes is left out.
        let alike = |other: &Option<Attribution>, own: &Attribution| {
            other.as_ref().filter(|other| other.target == own.target).map(sums)
        };
        if self.wants(Measure::Instability) {
            let shaken = numbers(&self.explain(explainer, self.decision, &self.shaken()).await?);
            put(Measure::Instability, &|row, own| relative_change(&sums(own), &alike(&shaken[row], own)?));
        }
        let mut others = Vec::new();
        for other in &self.others {
            others.push(self.witnessed(other, settings).await?);
        }
        put(Measure::Agreement, &|row, own| {
            let each = others.iter().filter_map(|other| rank_correlation(&sums(own), &alike(&other[row], own)?));
            Some(mean_and_deviation(&each.collect::<Vec<_>>())?.0)
        });
        if let Some(shuffled) = &self.shuffled {
            let shuffled = self.witnessed(shuffled, settings).await?;
            let sizes = |numbers: &Attribution| sums(numbers).iter().map(|sum| sum.abs()).collect::<Vec<_>>();
            put(Measure::Randomized, &|row, own| {
                rank_correlation(&sizes(own), &sizes(shuffled[row].as_ref()?)).map(f64::abs)
            });
        }
        Ok((values, curves))
    }

    /// For rankings of the columns, each with its target: each row's areas under deletion and insertion, and the mean curves.
    pub fn curves(
        &self,
        rankings: &[Option<(Vec<f64>, usize)>],
        fills: &[Option<Vec<f32>>],
    ) -> Result<(Vec<Option<[f64; 2]>>, Curves)> {
        let (mut areas, mut all) = (vec![None; rankings.len()], [Vec::new(), Vec::new()]);
        for (row, sample) in self.samples.rows().enumerate() {
            let (Some((ranking, target)), Some(Some(fill))) = (&rankings[row], fills.get(row)) else { continue };
            let [deletion, insertion] =
                [[sample, fill], [fill, sample]].map(|ends| self.columns.curve(self.decision, ends, ranking, *target));
            let curves = [deletion?, insertion?];
            areas[row] = Some(curves.each_ref().map(|curve| self.columns.area(curve)));
            all.iter_mut().zip(curves).for_each(|(all, curve)| all.push(curve));
        }
        let [deletion, insertion] = all.map(|curves| {
            let mean = |stop: usize| curves.iter().map(|curve| curve[stop]).sum::<f64>() / curves.len() as f64;
            (0..curves.first().map_or(0, Vec::len)).map(mean).collect()
        });
        Ok((areas, Curves { deletion, insertion }))
    }

    /// The samples with a little noise on their number columns.
    fn shaken(&self) -> Matrix {
        let mut shaken = self.samples.clone();
        for (row, &key) in shaken.rows_mut().zip(&self.keys) {
            let mut stream = stream(self.seed, Purpose::Comparison, 2 * key as u64);
            for feature in self.columns.numbers() {
                row[feature] +=
                    (NOISE * self.domain.deviation[feature] * stream.sample::<f64, _>(StandardNormal)) as f32;
            }
        }
        shaken
    }

    pub fn random_ranking(&self, row: usize) -> Vec<f64> {
        stream(self.seed, Purpose::Comparison, 2 * self.keys[row] as u64 + 1)
            .random_iter()
            .take(self.columns.len())
            .collect()
    }
}

fn numbers(explanations: &[Explanation]) -> Explained {
    explanations.iter().map(|explanation| explanation.attribution().cloned()).collect()
}
