//! The training loop: cross-entropy, minimised by Adam on shuffled batches.

use candle_core::{Device, Tensor};
use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::adam::Adam;
use super::recipe::Recipe;
use super::split::split;
use super::{Confusion, MOST_CLASSES, TrainSettings};
use crate::data::Dataset;
use crate::error::{bail, ensure};
use crate::model::{Classifier, Model, Network, Origin};
use crate::numeric::{argmax, sigmoid, softmax};
use crate::progress::{self, Pace, Stage};
use crate::random::{Purpose, stream};
use crate::words::{self, quoted};
use crate::{Limits, Matrix, Result};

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
    progress::finish(async |pace| fit(data, settings, seed, device, &Limits::NATIVE, pace).await)
}

pub(crate) async fn fit(
    data: &Dataset,
    settings: &TrainSettings,
    seed: u64,
    device: &Device,
    limits: &Limits,
    pace: &Pace,
) -> Result<(Model, Training)> {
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
    let training =
        Dataset { schema: data.schema.clone(), ..Dataset::new(data.rows.select(&training_rows), &data.schema.shape)? };
    let recipe = settings.recipe(&training, classes)?;
    let targets: Vec<usize> = training_rows.iter().map(|&row| labels.of_row[row]).collect();

    let mut network = initial_network(&recipe, &data.schema.shape, seed, device, limits)?;
    descend(&mut network, &training.rows, &targets, &recipe, seed, pace).await?;

    let logits = network.logits(&data.rows.select(&holdout_rows))?;
    let predictions = holdout_rows.iter().zip(logits.rows()).map(|(&row, logits)| (labels.of_row[row], argmax(logits)));
    let holdout = (!holdout_rows.is_empty()).then(|| Confusion::new(classes, predictions));
    let Recipe { architecture, epochs, batch_size, learning_rate, weight_decay } = recipe;
    let model = Model {
        network,
        shape: data.schema.shape.clone(),
        schema: data.is_named.then(|| data.schema.clone()),
        classes: Some(labels.classes.clone()),
        origin: Origin::Trained(architecture),
    };
    Ok((model, Training { rows: training_rows.len(), epochs, batch_size, learning_rate, weight_decay, holdout }))
}

/// He's uniform initialisation, drawn here because candle's CPU generator cannot be seeded.
fn initial_network(recipe: &Recipe, shape: &[usize], seed: u64, device: &Device, limits: &Limits) -> Result<Network> {
    let mut stream = stream(seed, Purpose::Weights, 0);
    recipe.architecture.build(shape, device, limits, |slot| {
        let bound = slot.fan_in.map_or(0.1, |fan_in| (6.0 / fan_in as f32).sqrt());
        let values = (0..slot.shape.iter().product()).map(|_: usize| stream.random_range(-bound..bound));
        Ok(Tensor::from_iter(values, device)?.reshape(slot.shape)?)
    })
}

async fn descend(
    network: &mut Network,
    rows: &Matrix,
    targets: &[usize],
    recipe: &Recipe,
    seed: u64,
    pace: &Pace,
) -> Result<()> {
    let (mut adam, mut order, mut update) = (Adam::default(), (0..rows.len()).collect::<Vec<_>>(), 0);
    let updates = recipe.epochs.saturating_mul(rows.len().div_ceil(recipe.batch_size));
    let updates_per_report = (20_000_000 / network.cost().saturating_mul(recipe.batch_size)).clamp(1, 100);
    for epoch in 0..recipe.epochs {
        order.shuffle(&mut stream(seed, Purpose::Batches, epoch as u64));
        for batch in order.chunks(recipe.batch_size) {
            if update % updates_per_report == 0 {
                pace.report(Stage::Training, update, updates).await;
            }
            let x = Tensor::from_slice(rows.select(batch).values(), (batch.len(), rows.columns()), network.device())?;
            let tape = network.forward(x, Some(&mut stream(seed, Purpose::Dropout, update as u64)))?;
            let seed = loss_gradient(tape.output(), batch.iter().map(|&row| targets[row]))?;
            let gradients = network.weight_gradients(tape, seed)?;
            let rate = recipe.learning_rate
                * f64::midpoint(1.0, libm::cos(std::f64::consts::PI * update as f64 / updates as f64));
            adam.update(network.weights_mut(), &gradients, rate, recipe.weight_decay)?;
            update += 1;
        }
    }
    Ok(())
}

/// The gradient of the mean cross-entropy by the outputs: probabilities less their targets. It takes no logarithm.
fn loss_gradient(outputs: &Tensor, targets: impl Iterator<Item = usize>) -> Result<Tensor> {
    let (rows, width) = outputs.dims2()?;
    let mut values = outputs.flatten_all()?.to_vec1::<f32>()?;
    ensure!(
        values.iter().all(|value| value.is_finite()),
        Model,
        "training diverged to NaN or infinity; lower --learning-rate"
    );
    for (logits, target) in values.chunks_exact_mut(width).zip(targets) {
        if let [z] = logits {
            *z = ((sigmoid((*z).into()) - target as f64) / rows as f64) as f32;
            continue;
        }
        for (class, probability) in softmax(logits).into_iter().enumerate() {
            logits[class] = ((probability - f64::from(class == target)) / rows as f64) as f32;
        }
    }
    Ok(Tensor::from_vec(values, (rows, width), outputs.device())?)
}
