//! A classifier together with the rule that turns its logits into a class.

use std::ops::Range;

use rayon::prelude::*;

use crate::Matrix;
use crate::data::Rows;
use crate::error::{Result, ensure};
use crate::matrix::batch_rows;
use crate::model::{ClassPair, Classifier, Hints, Network, Piecewise, Vertex, check_rows};
use crate::numeric::logit;
use crate::progress::{Pace, Stage, pieces};
use crate::settings::{REGRESSION, THRESHOLD};

/// The most numbers in the rows of one call of a GPU, which the host must hold too.
const VALUES_FOR_GPU: usize = 1 << 24;

/// The margin at which the probability is within `tolerance` of ½, with room for another runtime's rounding.
pub(crate) fn neutral_margin(tolerance: f64) -> f64 {
    0.9 * logit(0.5 + tolerance)
}

pub(crate) fn check_threshold(threshold: Option<f64>, classes: usize) -> Result<()> {
    let Some(threshold) = threshold else { return Ok(()) };
    ensure!(classes == 2, Settings, [THRESHOLD, " is for two classes, and the model has {classes}"]);
    ensure!(
        threshold > 0.0 && threshold < 1.0,
        Settings,
        [THRESHOLD, " must lie between 0 and 1"],
        ["If the model's output is a measurement, add ", REGRESSION]
    );
    Ok(())
}

/// A classifier and its decision threshold.
///
/// A threshold shifts the second of two logits. The search and the projection see shifted logits, so for them the
/// boundary is always where the top two tie.
pub struct Decision<'a> {
    pub(crate) classifier: &'a dyn Classifier,
    hints: Hints,
    shift: f64,
    pub(crate) piecewise: Option<Piecewise>,
    /// Is shown a sample with a rough map, long before the true one.
    pub(crate) on_sketch: Option<&'a Sketcher<'a>>,
}

type Sketcher<'a> = dyn Fn(&[f32], &[f64]) + Sync + 'a;

impl<'a> Decision<'a> {
    /// The most probable class wins. With two classes and a `threshold`, the second wins above that probability.
    pub fn new(classifier: &'a dyn Classifier, threshold: Option<f64>) -> Result<Self> {
        ensure!(classifier.classes() >= 2, Model, "a classifier needs at least two logits");
        check_threshold(threshold, classifier.classes())?;
        let piecewise = classifier.network().map(Piecewise::new).transpose()?.flatten();
        Ok(Self {
            classifier,
            hints: classifier.hints(),
            shift: threshold.map_or(0.0, logit),
            piecewise,
            on_sketch: None,
        })
    }

    pub(crate) fn sketch(&self, sample: &[f32], gains: &[f64]) {
        self.on_sketch.into_iter().for_each(|show| show(sample, gains));
    }

    pub(crate) fn features(&self) -> usize {
        self.classifier.features()
    }

    pub(crate) fn classes(&self) -> usize {
        self.classifier.classes()
    }

    /// Roughly, the multiply-adds of one forward pass, which sets how much work a step takes on.
    pub(crate) fn cost(&self) -> usize {
        let known = self
            .hints
            .cost
            .map(|cost| cost.clamp(1, usize::MAX / 2))
            .or_else(|| Some(self.classifier.network()?.cost()));
        known.unwrap_or(self.features().saturating_mul(100))
    }

    pub(crate) fn least_batch(&self) -> usize {
        self.hints.batch.unwrap_or(1).clamp(1, 1 << 16)
    }

    /// The batches to work on at once. A very large network shares out its own work, within its memory.
    pub(crate) fn threads(&self) -> usize {
        let is_large = self.classifier.network().is_some_and(|network| network.most_abreast().is_some());
        if self.hints.is_single_threaded || is_large { 1 } else { rayon::current_num_threads() }
    }

    /// Works on several batches at once, unless the classifier must stay on this thread.
    pub(crate) fn each_batch<T: Send>(
        &self,
        batches: Vec<Range<usize>>,
        work: impl Fn(Range<usize>) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        match self.hints.is_single_threaded {
            true => batches.into_iter().map(work).collect(),
            false => batches.into_par_iter().map(work).collect(),
        }
    }

    /// Whether one row takes so long, as a photo does in a ResNet, that searches must make do with fewer passes.
    pub(crate) fn is_large(&self) -> bool {
        self.cost() > 200_000_000
    }

    pub(crate) fn network_on_gpu(&self) -> Option<&'a Network> {
        self.classifier.network().filter(|network| network.is_on_gpu())
    }

    /// The cost in terms of a CPU's time. It sizes batches, and so must decide nothing that changes a result.
    pub(crate) fn effort(&self) -> usize {
        self.cost().div_ceil(if self.network_on_gpu().is_some() { 2_000 } else { 1 })
    }

    /// How many rows to hand to the classifier in one call. A GPU then cuts them to its free memory.
    pub(crate) fn rows_at_once(&self) -> usize {
        match self.network_on_gpu() {
            Some(_) => (VALUES_FOR_GPU / self.features()).clamp(16, 1 << 16),
            None => batch_rows(self.features()),
        }
    }

    /// What to add to a margin of shifted logits to get the model's own.
    #[inline]
    pub(crate) fn offset(&self, pair: ClassPair) -> f64 {
        if pair.target == 1 { self.shift } else { -self.shift }
    }

    /// The model's own margin, from shifted logits.
    #[inline]
    pub(crate) fn margin(&self, pair: ClassPair, logits: &[f32]) -> f64 {
        pair.margin(logits) + self.offset(pair)
    }

    /// One of the model's own logits, from shifted ones.
    pub(crate) fn own_logit(&self, class: usize, logits: &[f32]) -> f64 {
        f64::from(logits[class]) + if class == 1 { self.shift } else { 0.0 }
    }

    pub(crate) fn has_class_gradients(&self) -> bool {
        self.hints.has_class_gradients || self.classifier.network().is_some()
    }

    pub(crate) fn shifted(&self, mut logits: Matrix, rows: usize) -> Result<Matrix> {
        ensure!(
            (logits.len(), logits.columns()) == (rows, self.classes()),
            Model,
            "the classifier did not return {} logits for each row",
            self.classes()
        );
        if self.shift != 0.0 {
            (0..rows).for_each(|row| logits.row_mut(row)[1] -= self.shift as f32);
        }
        Ok(logits)
    }

    pub(crate) fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        if rows.is_empty() {
            return Ok(Matrix::empty(self.classes()));
        }
        self.shifted(self.classifier.logits(rows)?, rows.len())
    }

    pub(crate) fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        if rows.is_empty() {
            return Ok((Matrix::empty(self.classes()), rows.clone()));
        }
        let (logits, gradients) = self.classifier.logits_and_gradients(rows, pairs)?;
        ensure!(
            (gradients.len(), gradients.columns()) == (rows.len(), rows.columns()),
            Model,
            "the classifier's gradients do not have the shape of its input"
        );
        Ok((self.shifted(logits, rows.len())?, gradients))
    }

    /// The logits of any number of points, of which only a batch is held at a time.
    pub(crate) fn logits_of<P: IntoIterator<Item = f32>>(&self, points: impl IntoIterator<Item = P>) -> Result<Matrix> {
        let (mut logits, mut batch) = (Matrix::empty(self.classes()), Matrix::empty(self.features()));
        let full = self.rows_at_once().max(self.least_batch()) * self.features();
        for point in points {
            batch.push(point);
            if batch.values().len() == full {
                logits.append(&self.logits(&batch)?);
                batch.truncate(0);
            }
        }
        logits.append(&self.logits(&batch)?);
        Ok(logits)
    }

    /// The logits of a whole data set, with progress.
    pub(crate) async fn logits_paced(&self, rows: &Rows, pace: &Pace) -> Result<Matrix> {
        check_rows(self.classifier, &Matrix::empty(rows.columns()))?;
        let mut logits = Matrix::empty(self.classes());
        for piece in pieces(0..rows.len(), (500_000_000 / self.effort()).clamp(2, 1 << 16).max(self.least_batch())) {
            pace.report(Stage::Predicting, piece.start, rows.len()).await;
            for batch in pieces(piece, self.rows_at_once().max(self.least_batch())) {
                logits.append(&self.logits(&rows.fetch(&Vec::from_iter(batch))?)?);
            }
        }
        Ok(logits)
    }

    /// The model's own class probabilities, from shifted logits.
    pub(crate) fn probabilities(&self, logits: &[f32]) -> Vec<f64> {
        match *logits {
            [first, second] => crate::numeric::softmax(&[first, second + self.shift as f32]),
            _ => crate::numeric::softmax(logits),
        }
    }

    pub(crate) fn shift_vertices(&self, vertices: &mut [Vertex]) {
        vertices.iter_mut().for_each(|vertex| vertex.logits[1] -= self.shift);
    }

    /// The ends of the linear pieces between two points, if the network is piecewise linear.
    pub(crate) fn pieces(&self, from: &[f32], to: &[f32]) -> Option<Vec<Vertex>> {
        let mut vertices = self.piecewise.as_ref()?.line(from, to);
        self.shift_vertices(&mut vertices);
        Some(vertices)
    }
}
