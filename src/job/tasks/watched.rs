//! Keeps a user informed while a slow model explains a row, which is one piece of work with no pause in it.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Matrix;
use crate::attribution::ExplainSettings;
use crate::boundary::Decision;
use crate::error::Result;
use crate::job::sources::Run;
use crate::job::workspace::Setup;
use crate::model::{ClassPair, Classifier, Hints, Network};
use crate::progress::{Progress, Stage};
use crate::results::{EarlyResult, Prediction, Sketch};
use crate::settings::Baseline;

/// Above this many multiply-adds a row, an explanation takes a browser several seconds.
const SLOW: usize = 20_000_000;

/// A classifier that reports its own passes as progress. A gradient counts as two.
pub(super) struct Watched<'a> {
    classifier: &'a dyn Classifier,
    tell: &'a (dyn Fn(EarlyResult) + Sync),
    passes: AtomicUsize,
    /// An estimate, which the passes may overrun.
    expected: usize,
}

impl<'a> Watched<'a> {
    /// Tells a sample's prediction at once, if anyone listens.
    pub fn foretell(run: &Run, setup: &Setup, decision: &Decision, sample: &[f32]) -> Result<()> {
        let Some(tell) = run.tell.get().filter(|_| setup.head.has_probabilities()) else { return Ok(()) };
        let probabilities = decision.probabilities(decision.logits_of([sample.iter().copied()])?.row(0));
        tell(EarlyResult::Prediction(Prediction {
            classes: setup.classes.clone(),
            probabilities,
            shape: setup.data.schema.shape.clone(),
        }));
        Ok(())
    }

    /// A classifier to go on with, if anyone listens and these rows will be slow. A GPU's passes go round it.
    pub fn new(run: &'a Run, decision: &Decision<'a>, settings: &ExplainSettings, rows: usize) -> Option<Self> {
        let tell = &**run.tell.get().filter(|_| decision.cost() > SLOW && decision.network_on_gpu().is_none())?;
        let nodes = settings.steps.unwrap_or(if settings.is_brief(decision) { 24 } else { 64 });
        let from_mean = if settings.adds_mean() { nodes } else { 0 };
        let expected = gradients(&settings.baseline, nodes).saturating_add(from_mean).saturating_mul(2 * rows);
        Some(Self { classifier: decision.classifier, tell, passes: 0.into(), expected })
    }

    pub fn sketch(&self, sample: &[f32], gains: &[f64]) {
        let gains = gains.iter().map(|&gain| gain.max(0.0) as f32).collect();
        (self.tell)(EarlyResult::Sketch(Sketch { sample: sample.to_vec(), gains }));
    }

    fn count(&self, passes: usize) {
        let done = self.passes.fetch_add(passes, Ordering::Relaxed);
        (self.tell)(EarlyResult::Passes(Progress {
            stage: Stage::Explaining,
            done,
            total: self.expected.max(done + passes),
        }));
    }
}

/// Roughly, the gradients that IG takes for one row, with this many nodes on a path.
pub(super) fn gradients(baseline: &Baseline, nodes: usize) -> usize {
    let paths = if let Baseline::Expected(rows) = baseline { *rows } else { 1 };
    let search = usize::from(*baseline == Baseline::Optimal) * 500 + usize::from(baseline.is_on_boundary()) * 32;
    paths.saturating_mul(nodes).saturating_add(search + 2)
}

impl Classifier for Watched<'_> {
    fn features(&self) -> usize {
        self.classifier.features()
    }

    fn classes(&self) -> usize {
        self.classifier.classes()
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        self.count(rows.len());
        self.classifier.logits(rows)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        self.count(2 * rows.len());
        self.classifier.logits_and_gradients(rows, pairs)
    }

    fn network(&self) -> Option<&Network> {
        self.classifier.network()
    }

    fn hints(&self) -> Hints {
        self.classifier.hints()
    }
}
