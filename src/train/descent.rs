//! The training loop: cross-entropy, minimised by Adam on shuffled batches.

use candle_core::Tensor;
use rand::seq::SliceRandom;

use super::adam::{Adam, Decay};
use super::recipe::{Recipe, Schedule};
use crate::Matrix;
use crate::error::{Result, ensure};
use crate::model::Network;
use crate::numeric::{sigmoid, softmax};
use crate::progress::{Pace, Stage};
use crate::random::{Purpose, stream};
use crate::settings::LEARNING_RATE;

const SNAPSHOTS: usize = 30;
/// A network of more multiply-adds is not worth keeping so many times.
const MOST_SNAPSHOT_COST: usize = 100_000;

/// A network during its training.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub updates: usize,
    pub network: Network,
}

pub(super) struct Optimisation<'a> {
    rows: &'a Matrix,
    targets: &'a [usize],
    recipe: &'a Recipe,
    seed: u64,
    adam: Adam,
    order: Vec<usize>,
    /// Those made so far.
    updates: usize,
    /// Cache for a small network on a plane, and closest together at the start, where it changes most.
    pub snapshots: Vec<Snapshot>,
}

impl<'a> Optimisation<'a> {
    pub fn new(rows: &'a Matrix, targets: &'a [usize], recipe: &'a Recipe, seed: u64) -> Self {
        Self {
            rows,
            targets,
            recipe,
            seed,
            adam: Adam::default(),
            order: (0..rows.len()).collect(),
            updates: 0,
            snapshots: Vec::new(),
        }
    }

    /// One pass over the rows.
    pub async fn epoch(&mut self, network: &mut Network, pace: &Pace) -> Result<()> {
        let Self { rows, targets, recipe, seed, .. } = *self;
        let batches = rows.len().div_ceil(recipe.batch_size);
        let total = recipe.epochs.saturating_mul(batches);
        let updates_per_report = (20_000_000 / network.cost().saturating_mul(recipe.batch_size)).clamp(1, 100);
        self.order.shuffle(&mut stream(seed, Purpose::Batches, (self.updates / batches) as u64));
        let keeps_snapshots = rows.columns() == 2 && network.cost() <= MOST_SNAPSHOT_COST;
        for batch in self.order.chunks(recipe.batch_size) {
            if self.updates.is_multiple_of(updates_per_report) {
                pace.report(Stage::Training, self.updates, total).await;
            }
            if keeps_snapshots
                && self.updates as f64 >= total as f64 * (self.snapshots.len() as f64 / SNAPSHOTS as f64).powi(3)
            {
                self.snapshots.push(Snapshot { updates: self.updates, network: network.clone() });
            }
            let x = Tensor::from_slice(rows.select(batch).values(), (batch.len(), rows.columns()), network.device())?;
            let tape = network.forward(x, Some(&mut stream(seed, Purpose::Dropout, self.updates as u64)))?;
            let seed = loss_gradient(tape.output(), batch.iter().map(|&row| targets[row]))?;
            let gradients = network.weight_gradients(tape, seed)?;
            let (share, decay) = match recipe.schedule {
                Schedule::Cosine => (
                    f64::midpoint(1.0, libm::cos(std::f64::consts::PI * self.updates as f64 / total as f64)),
                    Decay { decoupled: recipe.weight_decay, coupled: 0.0 },
                ),
                #[cfg(not(target_arch = "wasm32"))]
                Schedule::Paper => (1.0, Decay { decoupled: 0.0, coupled: recipe.weight_decay as f32 }),
            };
            self.adam.update(network.weights_mut(), &gradients, recipe.learning_rate * share, decay)?;
            self.updates += 1;
        }
        if keeps_snapshots && self.updates == total {
            self.snapshots.push(Snapshot { updates: total, network: network.clone() });
        }
        Ok(())
    }
}

/// The gradient of the mean cross-entropy by the outputs: probabilities less their targets. It takes no logarithm.
fn loss_gradient(outputs: &Tensor, targets: impl Iterator<Item = usize>) -> Result<Tensor> {
    let (rows, width) = outputs.dims2()?;
    let mut values = outputs.flatten_all()?.to_vec1::<f32>()?;
    ensure!(
        values.iter().all(|value| value.is_finite()),
        Settings,
        ["training diverged to NaN or infinity"],
        ["Lower ", LEARNING_RATE]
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
