//! Table 1: ten folds on each data set.

use candle_core::Device;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Experiment;
use super::protocol::{Host, Protocol};
use crate::data::{Brain, Dataset, Draw};
use crate::error::Result;
use crate::numeric::{extent, mean_and_deviation};
use crate::progress::{finish, finish_showing};
use crate::train::{Confusion, Fold, Folds};

const EPOCHS: usize = 15;
const QUICK_IMAGES: usize = 1_000;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Spread {
    pub mean: f64,
    /// The sample standard deviation, if there are two values or more.
    pub std: Option<f64>,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.collect();
        let ((mean, std), (min, max)) = (mean_and_deviation(&values)?, extent(values));
        Some(Self { mean, std, min, max })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TableRow {
    /// On the holdout, over the folds' models.
    pub accuracy: Spread,
    pub f1: Spread,
    pub rows: usize,
    pub epochs: usize,
    pub folds: Vec<Fold>,
    /// The mean accuracy of each of the draws with the next seeds.
    pub other_draws: Vec<f64>,
}

impl TableRow {
    /// The fold with the lowest validation loss, so that the holdout has no say.
    pub fn best_fold(&self) -> usize {
        crate::numeric::argmax(&self.folds.iter().map(|fold| -fold.validation_loss).collect::<Vec<_>>())
    }

    pub fn over_other_draws(&self) -> Option<Spread> {
        Spread::of(self.other_draws.iter().copied())
    }
}

pub(super) fn model_file(experiment: Experiment, fold: usize) -> String {
    format!("models/{}-{fold}.safetensors", experiment.name())
}

/// One set's line of the table, and the rows of its holdout. Every fold's model is stored.
pub(super) fn cross_validate(
    experiment: Experiment,
    host: &mut dyn Host,
    setting: &Protocol,
    device: &Device,
) -> Result<(TableRow, Vec<usize>)> {
    let is_brain = experiment == Experiment::Brain;
    let (count, epochs) = setting.size((10, EPOCHS), if is_brain { (1, 6) } else { (3, EPOCHS) });
    let data = match is_brain {
        true => Brain::new(setting.seed).load(Draw { size: setting.size(None, Some(QUICK_IMAGES)), noise: None }),
        false => experiment.set().load(setting.seed)?,
    };
    // A GPU would spend its time starting kernels for batches of 16 rows and layers of 10 units.
    if !is_brain && !device.is_cpu() {
        host.tell(&format!(
            "{}: its small networks are trained on the CPU, which is faster for them.",
            experiment.title()
        ));
    }
    let device = if is_brain { device } else { &Device::Cpu };
    let (folds, mut results) = (Folds::new(&data, setting.seed)?, Vec::<Fold>::new());
    for fold in 0..count {
        let (file, model_file) = (format!("progress/{}-{fold}.json", experiment.name()), model_file(experiment, fold));
        if let (Some(stored), Some(_)) = (host.load(&file)?, host.read(&model_file)?) {
            results.push(stored);
            continue;
        }
        let (model, result) =
            finish_showing(async |pace| folds.fit(fold, epochs, device, pace).await, |progress| host.show(progress))?;
        host.write(&model_file, &model.to_bytes()?)?;
        host.store(&file, &result)?;
        let (title, accuracy) = (experiment.title(), result.holdout.accuracy());
        host.tell(&format!("{title}, fold {} of {count}: holdout accuracy {accuracy:.3}.", fold + 1));
        results.push(result);
    }
    let draws = if is_brain { 0 } else { setting.size(10, 1) };
    let other_draw = |turn: u64| {
        let seed = setting.seed.wrapping_add(turn);
        mean_accuracy(&experiment.set().load(seed)?, seed, count, device)
    };
    let other_draws = (1..=draws).map(other_draw).collect::<Result<_>>()?;
    let [accuracy, f1] = [Confusion::accuracy, Confusion::f1].map(|measure| {
        Spread::of(results.iter().map(|fold| measure(&fold.holdout)))
            .ok_or_else(|| crate::Error::Settings("there are no folds".into()))
    });
    let row = TableRow { accuracy: accuracy?, f1: f1?, rows: data.rows().len(), epochs, folds: results, other_draws };
    Ok((row, folds.holdout))
}

fn mean_accuracy(data: &Dataset, seed: u64, count: usize, device: &Device) -> Result<f64> {
    let folds = Folds::new(data, seed)?;
    let accuracy = |fold| Ok(finish(async |pace| folds.fit(fold, EPOCHS, device, pace).await)?.1.holdout.accuracy());
    Ok((0..count).into_par_iter().map(accuracy).collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / count as f64)
}
