//! Trains a model on labelled data, and measures it on a holdout.

use candle_core::{Device, Tensor};
use rand::Rng;
use serde::{Deserialize, Serialize};

use super::descent::{Optimisation, Snapshot};
use super::recipe::Recipe;
use super::split::split;
use super::taming::tame;
use super::{Confusion, MOST_CLASSES, TrainSettings, class_sizes, regression_in};
use crate::data::{Dataset, Fences, Labels};
use crate::error::{Result, bail, ensure};
use crate::message::phrase;
use crate::model::{Classifier, Model, Network, Origin};
use crate::numeric::{argmax, softmax};
use crate::progress::{self, Pace};
use crate::random::{Purpose, stream};
use crate::settings::{LABEL, MODEL};
use crate::words::{self, quoted};
use crate::{Limits, Matrix};

/// The share of the training rows that judges between two weight decays. The holdout has no say.
const JUDGED: f64 = 0.25;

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
    /// The features whose wild cells were pulled in.
    pub tamed: Vec<usize>,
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
        let advice = match (data.is_image, data.is_named) {
            (true, _) => "Put the images in one folder for each class".into(),
            (_, true) => phrase!["Name their column with ", LABEL],
            _ => phrase![
                "Name a table's label column with ",
                LABEL,
                ", or save an array with numpy.savez(\"data.npz\", x=x, y=y)"
            ],
        };
        bail!(Data, ["training needs labels"], [advice], ["You can also give a trained model with ", MODEL]);
    };
    let classes = labels.classes.len();
    ensure!(
        classes >= 2,
        Data,
        "every row has the label {}, and training needs at least two classes",
        quoted(&labels.classes[0])
    );
    let can_be_classes = classes <= MOST_CLASSES && (classes == 2 || 2 * classes <= data.rows.len());
    if let Some(finding) = regression_in(labels, 3).filter(|_| !can_be_classes) {
        bail!(
            Data,
            "the {finding}, and footpoint trains only classifiers. Replace them by a few classes, such as above and below a cut-off"
        );
    }
    ensure!(
        can_be_classes,
        Data,
        "the labels have {} different values in {} rows, which are too many to be classes. Training takes at most {} classes, with two rows each on average; are these the right labels?",
        words::count(classes),
        words::count(data.rows.len()),
        words::count(MOST_CLASSES)
    );
    let (training_rows, holdout_rows) = split(labels, data.ids.as_deref(), settings.holdout, seed);
    let mut training = training_set(data, &training_rows)?;
    // A part of the rows has gaps that the whole has not, so the fences are those of the whole.
    let tamed = tame(&mut training.rows, &Fences::new(data));
    let targets: Vec<usize> = training_rows.iter().map(|&row| labels.of_row[row]).collect();
    let mut recipe = settings.recipe(&training, &class_sizes(classes, &targets), &tamed)?;
    let descend = async |rows: &Matrix, targets: &[usize], recipe: &Recipe| {
        let mut network = initial_network(recipe, &data.schema.shape, seed, device, limits)?;
        let mut descent = Optimisation::new(rows, targets, recipe, seed);
        for _ in 0..recipe.epochs {
            descent.epoch(&mut network, pace).await?;
        }
        Result::Ok((network, descent.snapshots))
    };

    if let Some(stronger) = recipe.stronger_decay {
        let ids = data.ids.as_ref().map(|ids| Vec::from_iter(training_rows.iter().map(|&row| ids[row].clone())));
        let (tried, judged) =
            split(&Labels { classes: labels.classes.clone(), of_row: targets.clone() }, ids.as_deref(), JUDGED, seed);
        let (rows, own_targets) = (training.rows.select(&tried), Vec::from_iter(tried.iter().map(|&row| targets[row])));
        let (usual, mut losses) = (recipe.weight_decay, Vec::new());
        for decay in [usual, stronger] {
            recipe.weight_decay = decay;
            let logits = descend(&rows, &own_targets, &recipe).await?.0.logits(&training.rows.select(&judged))?;
            let loss = |(logits, &row): (&[f32], &usize)| -libm::log(softmax(logits)[targets[row]]);
            losses.push(logits.rows().zip(&judged).map(loss).sum::<f64>());
        }
        recipe.weight_decay = if losses[1] < losses[0] { stronger } else { usual };
    }
    let (network, snapshots) = descend(&training.rows, &targets, &recipe).await?;
    let holdout = (!holdout_rows.is_empty()).then(|| confusion(&network, data, labels, &holdout_rows)).transpose()?;
    let Recipe { epochs, batch_size, learning_rate, weight_decay, .. } = recipe;
    let training = Training { rows: training_rows.len(), epochs, batch_size, learning_rate, weight_decay, holdout };
    let tamed = tamed.iter().map(|column| column.feature).collect();
    Ok(Fitted { model: finished_model(network, data, labels, recipe), training, snapshots, tamed })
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
        intake: None,
        inputs: Vec::new(),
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
