//! Runs each kernel on a GPU and on the CPU, so that a card on which they differ gives an error and no numbers.

use candle_core::{Device, Tensor};
use rand::Rng;

use super::Stretch;
use crate::Matrix;
use crate::error::{Result, ensure};
use crate::model::layer::{AveragePool, Conv, Dense, Engine, Layer, MaxPool, Node, Nonlinearity, Window};
use crate::model::{ClassPair, Classifier, Network};
use crate::random::{Purpose, stream};

const PAIR: ClassPair = ClassPair { target: 1, against: 0 };
/// Its windows overlap, skip and reach into the padding.
const WINDOW: Window = Window {
    input: [3, 7, 9],
    output: [2, 4, 9],
    kernel: [2, 3, 3],
    stride: [1, 2, 1],
    dilation: [1, 1, 2],
    padding: [0, 1, 2],
};

#[derive(Clone, Copy)]
pub(crate) enum Probe {
    Dense,
    Convolution,
    MaxPool,
    AveragePool,
}

/// Sixteenths: sums of their products are exact in any order, so ties and kinks are the same on both devices.
fn sixteenths(count: usize) -> Vec<f32> {
    let mut stream = stream(0, Purpose::Weights, count as u64);
    (0..count).map(|_| stream.random_range(-8..=8) as f32 / 16.0).collect()
}

impl Probe {
    fn name(self) -> &'static str {
        match self {
            Self::Dense => "a dense layer",
            Self::Convolution => "a convolution",
            Self::MaxPool => "max-pooling",
            Self::AveragePool => "average pooling",
        }
    }

    /// The same small network on the CPU and on a GPU.
    pub fn networks(self, gpu: &Device) -> Result<[Network; 2]> {
        Ok([self.network(&Device::Cpu)?, self.network(gpu)?.with_engine(Engine::Gpu)])
    }

    fn network(self, device: &Device) -> Result<Network> {
        let weights = |shape: &[usize]| Tensor::from_vec(sixteenths(shape.iter().product()), shape, device);
        let dense = |inputs: usize, outputs: usize| -> Result<Layer> {
            Ok(Layer::Dense(Dense { weight: weights(&[inputs, outputs])?, bias: weights(&[outputs])? }))
        };
        let (planes, pooled) = (4 * WINDOW.input_size(), 4 * WINDOW.output_size());
        let (layer, features, size) = match self {
            Self::Dense => (dense(3, 12)?, 3, 12),
            Self::Convolution => {
                let conv = Conv::new(WINDOW, 2, weights(&[6, 2, WINDOW.taps()])?, weights(&[6])?);
                (Layer::Conv(conv), planes, 6 * WINDOW.output_size())
            }
            Self::MaxPool => (Layer::MaxPool(MaxPool::new(WINDOW)), planes, pooled),
            Self::AveragePool => (AveragePool::new(WINDOW, None, device)?.into(), planes, pooled),
        };
        let layers = [(layer, size), (Nonlinearity::Relu.into(), size), (dense(size, 2)?, 2)];
        let node = |(input, (layer, size))| Node { layer, inputs: vec![input], size };
        // A mean that is zero in exact arithmetic could fall on either side of a ReLU's kink.
        let layers =
            layers.into_iter().enumerate().filter(|(place, _)| *place != 1 || !matches!(self, Self::AveragePool));
        let nodes: Vec<Node> = layers.map(|(_, layer)| layer).enumerate().map(node).collect();
        let output = nodes.len();
        Ok(Network::new(features, nodes, output, device))
    }
}

pub(crate) fn check_kernels(device: &Device) -> Result<()> {
    for probe in [Probe::Dense, Probe::Convolution, Probe::MaxPool, Probe::AveragePool] {
        let [cpu, gpu] = probe.networks(device)?;
        let rows = Matrix::new(cpu.features(), sixteenths(3 * cpu.features()))?;
        let (wanted, found) =
            (cpu.logits_and_gradients(&rows, &[PAIR; 3])?, gpu.logits_and_gradients(&rows, &[PAIR; 3])?);
        compare(&format!("the output of {}", probe.name()), wanted.0.values(), found.0.values())?;
        compare(&format!("the gradient through {}", probe.name()), wanted.1.values(), found.1.values())?;
    }
    check_paths(device)
}

fn check_paths(device: &Device) -> Result<()> {
    let ([cpu, gpu], ends) = (Probe::Dense.networks(device)?, Matrix::new(3, sixteenths(9))?);
    let nodes = [(0.125, 0.5), (0.5, 2.0), (0.75, 0.25)];
    let stretch = |from: usize, nodes| Stretch { from: ends.row(from), to: ends.row(2), pair: PAIR, nodes };
    let stretches = [stretch(0, &nodes[..1]), stretch(0, &nodes[1..]), stretch(1, &nodes)];
    let (mut logits, mut sums) = (Matrix::empty(2), Vec::new());
    for Stretch { from, to, nodes, .. } in &stretches {
        let mut points = Matrix::empty(3);
        points.push_between(from, to, nodes.iter().map(|node| node.0));
        let (own, gradients) = cpu.logits_and_gradients(&points, &vec![PAIR; nodes.len()])?;
        logits.append(&own);
        let term = |(gradient, node): (f32, &(f64, f64))| gradient * node.1 as f32;
        sums.extend((0..3).map(|feature| gradients.column(feature).zip(*nodes).map(term).sum::<f32>()));
    }
    let found = gpu.sum_gradients(&stretches, |_, _| 1.0)?;
    compare("the output on a path", logits.values(), found.0.values())?;
    compare("the sum of a path's gradients", &sums, found.1.values())
}

fn compare(what: &str, wanted: &[f32], found: &[f32]) -> Result<()> {
    for (wanted, found) in wanted.iter().zip(found) {
        let is_close = (found - wanted).abs() <= 1e-4 * (1.0 + wanted.abs());
        ensure!(is_close, Model, "its self-check failed: {what} has {found} where the CPU has {wanted}");
    }
    Ok(())
}
