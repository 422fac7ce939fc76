//! Trains a model on labelled data, and measures it on a holdout.

use candle_core::{Device, Tensor};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::descent::{Descent, Snapshot};
use super::recipe::Recipe;
use super::split::split;
use super::{Confusion, MOST_CLASSES, TrainSettings};
use crate::data::{Dataset, Labels};
use crate::error::{bail, ensure};
use crate::model::{Classifier, Model, Network, Origin};
use crate::numeric::argmax;
use crate::progress::{self, Pace};
use crate::random::{Purpose, stream};
use crate::words::{self, quoted};
use crate::{Limits, Result};

/// What was trained, and how well it does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// The rows trained on.
    pub rows: usize,
    /// Passes over them.
    pub epochs: usize,
    /// Rows in one update.
    pub batch_size: usize,
    /// Adam's rate at the start.
    pub learning_rate: f64,
    /// Decoupled weight decay.
    pub weight_decay: f64,
    /// The predictions for the holdout, if it has rows.
    pub holdout: Option<Confusion>,
}

/// Trains an MLP on a table or a CNN on images. The same seed gives the same model.
pub fn train(data: &Dataset, settings: &TrainSettings, seed: u64, device: &Device) -> Result<(Model, Training)> {
    let fitted = progress::finish(async |pace| fit(data, settings, seed, device, &Limits::NATIVE, pace).await)?;
    Ok((fitted.model, fitted.training))
}

pub(crate) struct Fitted {
    pub model: Model,
    pub training: Training,
    pub snapshots: Vec<Snapshot>,
}

pub(crate) async fn fit(
    data: &Dataset,
    settings: &TrainSettings,
    seed: u64,
    device: &Device,
    limits: &Limits,
    pace: &Pace,
) -> Result<Fitted> {
    settings.validate()?;
    let Some(labels) = &data.labels else {
        bail!(Data, "training needs labels. Name their column with --label, or give a trained model with --model");
    };
    let classes = labels.classes.len();
    ensure!(
        classes >= 2,
        Data,
        "every row has the label {}, and training needs at least two classes",
        quoted(&labels.classes[0])
    );
    ensure!(
        classes <= MOST_CLASSES && (classes == 2 || 2 * classes <= data.rows.len()),
        Data,
        "the labels have {} different values in {} rows, which are too many to be classes; is it the right column?",
        words::count(classes),
        words::count(data.rows.len())
    );
    let (training_rows, holdout_rows) = split(labels, settings.holdout, seed);
    let training = training_set(data, &training_rows)?;
    let recipe = settings.recipe(&training, classes)?;
    let targets: Vec<usize> = training_rows.iter().map(|&row| labels.of_row[row]).collect();

    let mut network = initial_network(&recipe, &data.schema.shape, seed, device, limits)?;
    let mut descent = Descent::new(&training.rows, &targets, &recipe, seed);
    for _ in 0..recipe.epochs {
        descent.epoch(&mut network, pace).await?;
    }

    let snapshots = descent.snapshots;
    let holdout = (!holdout_rows.is_empty()).then(|| confusion(&network, data, labels, &holdout_rows)).transpose()?;
    let Recipe { epochs, batch_size, learning_rate, weight_decay, .. } = recipe;
    let training = Training { rows: training_rows.len(), epochs, batch_size, learning_rate, weight_decay, holdout };
    Ok(Fitted { model: finished_model(network, data, labels, recipe), training, snapshots })
}

pub(super) fn training_set(data: &Dataset, rows: &[usize]) -> Result<Dataset> {
    Ok(Dataset { schema: data.schema.clone(), ..Dataset::new(data.rows.select(rows), &data.schema.shape)? })
}

pub(super) fn confusion(network: &Network, data: &Dataset, labels: &Labels, rows: &[usize]) -> Result<Confusion> {
    let logits = network.logits(&data.rows.select(rows))?;
    let predictions = rows.iter().zip(logits.rows()).map(|(&row, logits)| (labels.of_row[row], argmax(logits)));
    Ok(Confusion::new(labels.classes.len(), predictions))
}

pub(super) fn finished_model(network: Network, data: &Dataset, labels: &Labels, recipe: Recipe) -> Model {
    Model {
        network,
        shape: data.schema.shape.clone(),
        schema: data.is_named.then(|| data.schema.clone()),
        classes: Some(labels.classes.clone()),
        origin: Origin::Trained(recipe.architecture),
    }
}

/// He's uniform initialisation, drawn here because candle's CPU generator cannot be seeded.
pub(super) fn initial_network(
    recipe: &Recipe,
    shape: &[usize],
    seed: u64,
    device: &Device,
    limits: &Limits,
) -> Result<Network> {
    let mut stream = stream(seed, Purpose::Weights, 0);
    recipe.architecture.build(shape, device, limits, |slot| {
        let bound = slot.fan_in.map_or(0.1, |fan_in| (6.0 / fan_in as f32).sqrt());
        let values = (0..slot.shape.iter().product()).map(|_: usize| stream.random_range(-bound..bound));
        Ok(Tensor::from_iter(values, device)?.reshape(slot.shape)?)
    })
}
