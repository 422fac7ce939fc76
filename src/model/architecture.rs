//! The architectures that footpoint trains: a list of stages, which is also what a model file's header stores.

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::Network;
use super::layer::{Affine, Conv, Dense, Gather, Layer, MaxPool, Node, Nonlinearity, Window};
use crate::error::{Result, bail, ensure};
use crate::limits::{self, product};
use crate::{Limits, words};

/// One step of a sequential network. Pairs are (vertical, horizontal).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "layer", rename_all = "snake_case")]
pub(crate) enum Block {
    /// `(x − mean) / deviation`. A deviation of 0 marks a feature that was constant in training, and gives 0.
    Standardize {
        mean: Vec<f32>,
        deviation: Vec<f32>,
    },
    /// From `[height, width, channels]` to `[channels, height, width]`.
    ChannelsFirst,
    Dense {
        units: usize,
    },
    Conv {
        channels: usize,
        kernel: [usize; 2],
        padding: [usize; 2],
    },
    MaxPool {
        kernel: [usize; 2],
    },
    Relu,
    LeakyRelu {
        slope: f64,
    },
    Tanh,
    Sigmoid,
    Dropout {
        rate: f32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Architecture(pub Vec<Block>);

/// A weight or a bias that a stage needs.
pub(crate) struct Slot {
    /// `3.weight` or `3.bias`, by the stage's index.
    pub name: String,
    pub shape: Vec<usize>,
    /// The inputs of one unit, for a weight.
    pub fan_in: Option<usize>,
}

impl Architecture {
    /// Builds the network for rows of `shape`, asking `provide` for each weight and bias in order.
    pub fn build(
        &self,
        shape: &[usize],
        device: &Device,
        limits: &Limits,
        mut provide: impl FnMut(Slot) -> Result<Tensor>,
    ) -> Result<Network> {
        limits::check(self.0.len() as u64, limits.nodes, "layers")?;
        let (features, mut shape) = (shape.iter().product(), shape.to_vec());
        let (mut nodes, mut weights, mut activations) = (Vec::new(), 0_u64, 0_u64);
        for (index, stage) in self.0.iter().enumerate() {
            let size: usize = shape.iter().product();
            let mut weight_and_bias = |weight: Vec<usize>, units: usize| -> Result<(Tensor, Tensor)> {
                weights = weights.saturating_add(product(&weight));
                limits::check(weights, limits.weights, "weights")?;
                ensure!(product(&weight) > 0, Model, "layer {index} has no units");
                let fan_in = Some(weight.iter().product::<usize>() / units);
                let weight = provide(Slot { name: format!("{index}.weight"), shape: weight, fan_in })?;
                Ok((weight, provide(Slot { name: format!("{index}.bias"), shape: vec![units], fan_in: None })?))
            };
            let layer = match *stage {
                Block::Standardize { ref mean, ref deviation } => {
                    ensure!(
                        mean.len() == size && deviation.len() == size,
                        Model,
                        "layer {index} does not scale {size} features"
                    );
                    let parameters: Vec<_> = mean
                        .iter()
                        .zip(deviation)
                        .map(|(&mean, &deviation)| [mean, if deviation == 0.0 { 0.0 } else { deviation.recip() }, 0.0])
                        .collect();
                    ensure!(
                        parameters.as_flattened().iter().all(|value| value.is_finite()),
                        Model,
                        "a feature's spread is too small or too large to standardise in float32"
                    );
                    Layer::Affine(Affine::new(&parameters, 1, device)?)
                }
                Block::ChannelsFirst => {
                    let [height, width, channels] = image_shape(&shape)?;
                    shape = vec![channels, height, width];
                    let of_channel = |channel: usize| (channel as u32..size as u32).step_by(channels);
                    Layer::Gather(Gather::new(&(0..channels).flat_map(of_channel).collect::<Vec<_>>()))
                }
                Block::Dense { units } => {
                    let (weight, bias) = weight_and_bias(vec![size, units], units)?;
                    shape = vec![units];
                    Layer::Dense(Dense { weight, bias })
                }
                Block::Conv { channels, kernel, padding } => {
                    let (inputs, window) = window(&shape, kernel, [1, 1], padding)?;
                    let (weight, bias) = weight_and_bias(vec![channels, inputs, kernel[0], kernel[1]], channels)?;
                    shape = vec![channels, window.output[1], window.output[2]];
                    limits::check(product(&shape), limits.activations, "activations")?;
                    Layer::Conv(Conv::new(window, 1, weight, bias))
                }
                Block::MaxPool { kernel } => {
                    let (channels, window) = window(&shape, kernel, kernel, [0, 0])?;
                    shape = vec![channels, window.output[1], window.output[2]];
                    Layer::MaxPool(MaxPool::new(window))
                }
                Block::Relu => Layer::Activation(Nonlinearity::Relu),
                Block::LeakyRelu { slope } => Layer::Activation(Nonlinearity::LeakyRelu(slope)),
                Block::Tanh => Layer::Activation(Nonlinearity::Tanh),
                Block::Sigmoid => Layer::Activation(Nonlinearity::Sigmoid),
                Block::Dropout { rate } => Layer::Dropout(rate),
            };
            activations += product(&shape);
            limits::check(activations, limits.activations, "activations")?;
            nodes.push(Node { layer, inputs: vec![index], size: shape.iter().product() });
        }
        Ok(Network::new(features, nodes, self.0.len(), device))
    }
}

fn image_shape(shape: &[usize]) -> Result<[usize; 3]> {
    match *shape {
        [height, width] => Ok([1, height, width]),
        [channels, height, width] => Ok([channels, height, width]),
        _ => bail!(Model, "a layer for images cannot take the shape {}", words::shape(shape)),
    }
}

fn window(shape: &[usize], kernel: [usize; 2], stride: [usize; 2], padding: [usize; 2]) -> Result<(usize, Window)> {
    let [channels, height, width] = image_shape(shape)?;
    let input = [height, width];
    let fits =
        |axis: usize| padding[axis] < kernel[axis].min(1 << 10) && kernel[axis] <= input[axis] + 2 * padding[axis];
    ensure!(fits(0) && fits(1), Model, "a window of {} does not fit {}", words::shape(&kernel), words::shape(shape));
    let output = [0, 1].map(|axis| (input[axis] + 2 * padding[axis] - kernel[axis]) / stride[axis] + 1);
    let [input, output, kernel, stride] = [input, output, kernel, stride].map(|[height, width]| [1, height, width]);
    Ok((channels, Window { input, output, kernel, stride, dilation: [1; 3], padding: [0, padding[0], padding[1]] }))
}
