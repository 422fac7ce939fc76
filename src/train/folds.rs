//! Cross-validation by the paper's recipe, as its authors' code runs it.

use candle_core::Device;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::descent::Optimisation;
use super::fit::{confusion, finished_model, initial_network, training_set};
use super::recipe::{Recipe, Schedule};
use super::split::split;
use super::{Confusion, TrainSettings, class_sizes};
use crate::Limits;
use crate::data::{Dataset, Labels};
use crate::error::{Result, bail};
use crate::model::{Classifier, Model, Network};
use crate::numeric::softmax;
use crate::progress::Pace;
use crate::random::{Purpose, stream};

const HOLDOUT: f64 = 0.15;
const FOLDS: usize = 10;

/// A holdout, and the other rows dealt into ten folds.
pub(crate) struct Folds<'a> {
    data: &'a Dataset,
    labels: &'a Labels,
    seed: u64,
    /// Shuffled and then grouped by class, so that every tenth makes a stratified fold.
    dealt: Vec<usize>,
    pub holdout: Vec<usize>,
}

/// How one fold's model does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fold {
    /// The epoch that was kept, from 1: that with the lowest loss on the fold's own rows.
    pub best_epoch: usize,
    pub validation_loss: f64,
    pub holdout: Confusion,
}

impl<'a> Folds<'a> {
    pub fn new(data: &'a Dataset, seed: u64) -> Result<Self> {
        let Some(labels) = &data.labels else { bail!(Data, "cross-validation needs labels") };
        let (mut dealt, holdout) = split(labels, None, HOLDOUT, seed);
        dealt.shuffle(&mut stream(seed, Purpose::Folds, 0));
        dealt.sort_by_key(|&row| labels.of_row[row]);
        Ok(Self { data, labels, seed, dealt, holdout })
    }

    /// The rows to train on, and the fold's own.
    fn rows(&self, fold: usize) -> [Vec<usize>; 2] {
        let dealt = || self.dealt.iter().enumerate();
        [false, true]
            .map(|is_own| dealt().filter(|(turn, _)| (turn % FOLDS == fold) == is_own).map(|(_, &row)| row).collect())
    }

    /// Trains without one fold, which then chooses the epoch. The holdout has no say in anything.
    pub async fn fit(&self, fold: usize, epochs: usize, device: &Device, pace: &Pace) -> Result<(Model, Fold)> {
        let [training_rows, own_rows] = self.rows(fold);
        let (training, has_columns) = (training_set(self.data, &training_rows)?, self.data.schema.kind().has_columns);
        let targets: Vec<usize> = training_rows.iter().map(|&row| self.labels.of_row[row]).collect();
        let recipe = Recipe {
            epochs,
            batch_size: 16,
            learning_rate: if has_columns { 1e-3 } else { 1e-4 },
            weight_decay: if has_columns { 0.0 } else { 5e-6 },
            schedule: Schedule::Paper,
            ..TrainSettings::default().recipe(&training, &class_sizes(self.labels.classes.len(), &targets), &[])?
        };
        let seed = rand::RngCore::next_u64(&mut stream(self.seed, Purpose::Folds, 1 + fold as u64));
        let mut network = initial_network(&recipe, &self.data.schema.shape, seed, device, &Limits::NATIVE)?;
        let (mut descent, mut best) =
            (Optimisation::new(&training.rows, &targets, &recipe, seed), (f64::INFINITY, 0, network.clone()));
        for epoch in 1..=epochs {
            descent.epoch(&mut network, pace).await?;
            let loss = self.loss(&network, &own_rows)?;
            if loss < best.0 {
                best = (loss, epoch, network.clone());
            }
        }
        let (validation_loss, best_epoch, network) = best;
        let holdout = confusion(&network, self.data, self.labels, &self.holdout)?;
        Ok((finished_model(network, self.data, self.labels, recipe), Fold { best_epoch, validation_loss, holdout }))
    }

    /// The mean cross-entropy.
    fn loss(&self, network: &Network, rows: &[usize]) -> Result<f64> {
        let logits = network.logits(&self.data.rows.select(rows))?;
        let surprise = |(&row, logits): (&usize, &[f32])| {
            -libm::log(softmax(logits)[self.labels.of_row[row]].max(f64::MIN_POSITIVE))
        };
        Ok(rows.iter().zip(logits.rows()).map(surprise).sum::<f64>() / rows.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Builtin;

    #[test]
    fn every_row_is_held_out_or_in_exactly_one_balanced_fold() {
        let data = Builtin::Custom.load(0).unwrap();
        let folds = Folds::new(&data, 0).unwrap();
        let mut seen = folds.holdout.clone();
        assert_eq!(seen.len(), 300);
        for fold in 0..FOLDS {
            let [training, own] = folds.rows(fold);
            assert_eq!((training.len(), own.len()), (1530, 170));
            assert_eq!(own.iter().map(|&row| folds.labels.of_row[row]).sum::<usize>(), 85);
            assert!(training.iter().all(|row| !own.contains(row) && !folds.holdout.contains(row)));
            seen.extend(own);
        }
        seen.sort_unstable();
        assert_eq!(seen, (0..2000).collect::<Vec<_>>());
    }
}
