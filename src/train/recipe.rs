//! Training settings, and the architecture and schedule that they leave to the data.

use super::rare_classes;
use super::taming::Tamed;
use crate::data::{Dataset, Domain, Metric};
use crate::error::{Result, ensure};
use crate::model::{Architecture, Block};
use crate::settings::{
    Activation, BATCH_SIZE, CHANNELS, EPOCHS, HIDDEN, HOLDOUT, LEARNING_RATE, TrainSettings, WEIGHT_DECAY,
};

const MOTIF_WIDTH: usize = 10;
const STRONGER: f64 = 4.0;
/// Fewer rows cannot tell two weight decays apart, and with more, both are weak.
const ROWS_TO_CHOOSE_DECAY: std::ops::Range<usize> = 500..10_000;

impl Activation {
    fn stage(self) -> Block {
        match self {
            Self::Relu => Block::Relu,
            Self::LeakyRelu => Block::LeakyRelu { slope: 0.1 },
            Self::Tanh => Block::Tanh,
            Self::Sigmoid => Block::Sigmoid,
        }
    }
}

/// Settings with nothing left open.
pub(super) struct Recipe {
    pub architecture: Architecture,
    pub epochs: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    /// To be tried beside that. Where chance decides many labels, the usual decay lets a network learn that chance.
    pub stronger_decay: Option<f64>,
    pub schedule: Schedule,
}

#[derive(Clone, Copy)]
pub(super) enum Schedule {
    /// The rate falls to zero along a cosine, and weight decay is decoupled.
    Cosine,
    /// The rate is constant, and weight decay is coupled.
    #[cfg(not(target_arch = "wasm32"))]
    Paper,
}

impl TrainSettings {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!((0.0..=0.9).contains(&self.holdout), Settings, [HOLDOUT, " must be a share from 0 to 0.9"]);
        ensure!(
            self.epochs.is_none_or(|epochs| (1..=100_000).contains(&epochs)),
            Settings,
            [EPOCHS, " must be from 1 to 100,000"]
        );
        ensure!(self.batch_size != Some(0), Settings, [BATCH_SIZE, " must be at least 1"]);
        ensure!(
            self.learning_rate.is_none_or(|rate| rate > 0.0 && rate <= 10.0),
            Settings,
            [LEARNING_RATE, " must be above 0 and at most 10"]
        );
        ensure!(
            self.weight_decay.is_none_or(|decay| (0.0..=10.0).contains(&decay)),
            Settings,
            [WEIGHT_DECAY, " must be from 0 to 10"]
        );
        ensure!(
            !self.hidden.iter().flatten().any(|&width| width == 0),
            Settings,
            [HIDDEN, " needs widths of at least 1"]
        );
        ensure!(
            !self.channels.iter().flatten().any(|&count| count == 0),
            Settings,
            [CHANNELS, " needs numbers of at least 1"]
        );
        Ok(())
    }

    /// `training` holds the training rows alone, so that nothing of the holdout reaches the scaling. `sizes` are
    /// the rows of each class among them.
    pub(super) fn recipe(&self, training: &Dataset, sizes: &[usize], tamed: &[Tamed]) -> Result<Recipe> {
        let (rows, shape) = (training.rows.len(), training.schema.shape.as_slice());
        ensure!(shape.len() <= 3, Data, "a row has {} axes; 3-D volumes are not supported", shape.len());
        let has_columns = training.schema.kind().has_columns;
        ensure!(
            !has_columns || self.channels.is_none(),
            Settings,
            [CHANNELS, " is for images and signals, and this is a table"]
        );
        // With few features there is little to overfit, and a boundary may have to bend a lot.
        let is_narrow = has_columns && shape[0] <= 3;
        let mut stages = vec![standardization(training, tamed)?];
        let (convolutions, hidden) = match shape {
            [_] => (Vec::new(), if is_narrow { vec![10; 4] } else { vec![32, 16] }),
            &[height, width] if let Some(letters) = training.schema.letters().filter(|_| self.channels.is_none()) => {
                // Each filter looks for one motif, wherever it lies.
                let kernel =
                    if letters.are_last { [height.min(MOTIF_WIDTH), width] } else { [height, width.min(MOTIF_WIDTH)] };
                let pool = Block::MaxPool { kernel: [height - kernel[0] + 1, width - kernel[1] + 1] };
                (vec![Block::Conv { channels: 32, kernel, padding: [0; 2] }, Block::Relu, pool], vec![16])
            }
            _ => convolutions(shape, self.channels.as_deref()),
        };
        stages.extend(convolutions);
        for &units in self.hidden.as_ref().unwrap_or(&hidden) {
            stages.extend([Block::Dense { units }, Block::Relu]);
        }
        stages.iter_mut().filter(|stage| **stage == Block::Relu).for_each(|stage| *stage = self.activation.stage());
        if !has_columns {
            stages.push(Block::Dropout { rate: 0.4 });
        }
        stages.push(Block::Dense { units: if sizes.len() == 2 { 1 } else { sizes.len() } });

        let batch_size = self.batch_size.unwrap_or(if has_columns { (rows / 64).clamp(32, 128) } else { 16 }).min(rows);
        let updates = if is_narrow { (rows / 5).clamp(800, 3000) } else { (rows / 2).clamp(400, 3000) };
        let least_epochs = if rows > 100_000 { 3 } else { 10 };
        let [usual, stronger] = [1.0, STRONGER].map(|times| weight_decay(rows, sizes, times));
        let has_choice =
            self.weight_decay.is_none() && has_columns && !is_narrow && ROWS_TO_CHOOSE_DECAY.contains(&rows);
        Ok(Recipe {
            architecture: Architecture(stages),
            epochs: self.epochs.unwrap_or((updates * batch_size).div_ceil(rows).max(least_epochs)),
            batch_size,
            schedule: Schedule::Cosine,
            learning_rate: self.learning_rate.unwrap_or(if has_columns || training.schema.letters().is_some() {
                0.01
            } else {
                0.001
            }),
            weight_decay: self.weight_decay.unwrap_or(if is_narrow { 0.0 } else { usual }),
            stronger_decay: (has_choice && stronger > usual).then_some(stronger),
        })
    }
}

/// A few rows of a rare class cannot hold their weights against a strong decay, and the model then ignores the class.
fn weight_decay(rows: usize, sizes: &[usize], times: f64) -> f64 {
    let bearable = rare_classes(sizes).map(|class| sizes[class] as f64 / 100.0);
    bearable.fold(times * (500.0 / rows as f64).min(1.0), f64::min)
}

/// A table's features each get their own deviation. An image's pixels share one, so that a quiet pixel stays quiet.
fn standardization(training: &Dataset, tamed: &[Tamed]) -> Result<Block> {
    let domain = Domain::new(training, Metric::Standardized)?;
    let shared = (domain.deviation.iter().map(|deviation| deviation * deviation).sum::<f64>()
        / domain.deviation.len() as f64)
        .sqrt();
    let mut deviation: Vec<f32> = domain
        .deviation
        .iter()
        .map(|&own| if training.schema.kind().has_columns { own } else { shared } as f32)
        .collect();
    let mut mean = domain.mean_row();
    tamed.iter().for_each(|column| (mean[column.feature], deviation[column.feature]) = (column.mean, column.deviation));
    Ok(Block::Standardize { mean, deviation })
}

/// The paper's convolutions and dense widths, or smaller ones for an image that those would use up.
fn convolutions(shape: &[usize], channels: Option<&[usize]>) -> (Vec<Block>, Vec<usize>) {
    let (mut stages, mut size) = match *shape {
        [height, width, ..=4] if height > 4 => (vec![Block::ChannelsFirst], [height, width]),
        _ => (Vec::new(), [shape[shape.len() - 2], shape[shape.len() - 1]]),
    };
    if channels.is_none() && size[0].min(size[1]) >= 32 {
        for (channels, side) in [([8, 16], 5), ([32, 32], 3)] {
            stages.extend(
                channels
                    .into_iter()
                    .flat_map(|channels| [Block::Conv { channels, kernel: [side; 2], padding: [0; 2] }, Block::Relu]),
            );
            stages.push(Block::MaxPool { kernel: [2, 2] });
        }
        return (stages, vec![256, 64]);
    }
    for &channels in channels.unwrap_or(&[16, 32]) {
        let kernel = size.map(|side| side.min(2));
        stages.extend([
            Block::Conv { channels, kernel: [3, 3], padding: [1, 1] },
            Block::Relu,
            Block::MaxPool { kernel },
        ]);
        size = [size[0] / kernel[0], size[1] / kernel[1]];
    }
    (stages, vec![64])
}
