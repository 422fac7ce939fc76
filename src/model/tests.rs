//! The CPU kernels against candle's plain operations, and both against finite differences.

use candle_core::{Device, Tensor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::Rng;

use super::layer::{
    Conv, Curve, Dense, Engine, Gather, Layer, LayerNorm, MatrixProduct, MaxPool, Node, Nonlinearity, Softmax, Window,
};
use super::{Architecture, Block, ClassPair, Classifier, Network};
use crate::random::{Purpose, Stream, stream};
use crate::{Limits, Matrix};

const PAIR: ClassPair = ClassPair { target: 1, against: 0 };
/// A dense network is fused across its layers with the first alone.
static KINKED: [Nonlinearity; 3] = [Nonlinearity::Relu, Nonlinearity::LeakyRelu(0.5), Nonlinearity::Clip(-0.25, 0.5)];

/// Sixteenths: sums of their products are exact in any order, so ties and kinks are the same for both engines.
pub(super) fn coarse(stream: &mut Stream, shape: &[usize]) -> Tensor {
    let values = (0..shape.iter().product()).map(|_: usize| stream.random_range(-8..=8) as f32 / 16.0);
    Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(shape).unwrap()
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

pub(super) fn rows(stream: &mut Stream, count: usize, features: usize) -> Matrix {
    Matrix::new(features, flat(&coarse(stream, &[count, features]))).unwrap()
}

/// The layers in a row, each with its output's size, and a dense layer to two logits.
fn sequence(stream: &mut Stream, features: usize, mut layers: Vec<(Layer, usize)>) -> Network {
    let width = layers.last().unwrap().1;
    layers.push((Layer::Dense(Dense { weight: coarse(stream, &[width, 2]), bias: coarse(stream, &[2]) }), 2));
    let nodes: Vec<Node> = layers
        .into_iter()
        .enumerate()
        .map(|(index, (layer, size))| Node { layer, inputs: vec![index], size })
        .collect();
    let output = nodes.len();
    Network::new(features, nodes, output, &Device::Cpu)
}

/// The logits, the gradients by the input, and those by the weights.
fn everything(network: &Network, rows: &Matrix) -> Vec<f32> {
    let (logits, gradients) = network.logits_and_gradients(rows, &vec![PAIR; rows.len()]).unwrap();
    let tape = network
        .forward(Tensor::from_slice(rows.values(), (rows.len(), rows.columns()), &Device::Cpu).unwrap(), None)
        .unwrap();
    let seed = coarse(&mut stream(1, Purpose::Data, 0), tape.output().dims());
    let by_weights: Vec<f32> = network.weight_gradients(tape, seed).unwrap().iter().flat_map(flat).collect();
    [logits.values(), gradients.values(), &by_weights].concat()
}

fn assert_engines_agree(network: &Network, rows: &Matrix) {
    let (fast, plain) = (everything(network, rows), everything(&network.with_engine(Engine::Candle), rows));
    assert_eq!(fast.len(), plain.len());
    for (index, (fast, plain)) in fast.iter().zip(&plain).enumerate() {
        assert!((fast - plain).abs() <= 1e-4 * (1.0 + plain.abs()), "value {index}: {fast} against {plain}");
    }
}

/// Half of them are on images, and half on volumes.
pub(super) fn windows() -> impl Strategy<Value = Window> {
    let axis = |most_extra: usize| {
        (1..4_usize, 1..4_usize, 1..3_usize, 0..most_extra, 0..3_usize, 0..3_usize).prop_map(
            |(kernel, stride, dilation, extra, before, after)| {
                let input = (kernel - 1) * dilation + 1 + extra;
                let (before, after) = (before.min(kernel - 1), after.min(kernel - 1));
                [input, (extra + before + after) / stride + 1, kernel, stride, dilation, before]
            },
        )
    };
    prop_oneof![(Just([1, 1, 1, 1, 1, 0]), axis(20), axis(20)), (axis(5), axis(6), axis(9))].prop_map(|(z, y, x)| {
        let [input, output, kernel, stride, dilation, padding] = std::array::from_fn(|at| [z[at], y[at], x[at]]);
        Window { input, output, kernel, stride, dilation, padding }
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_wide_convolution_agrees_with_candle(extra in [0..3_usize, 0..12_usize, 0..18_usize], depth in 1..4_usize, before in [0..3_usize, 0..3_usize, 0..3_usize], after in 0..3_usize, blocks in [4..6_usize, 4..6_usize], count in 1..4_usize, seed: u64) {
        let (stream, kernel, [inputs, outputs]) = (&mut stream(seed, Purpose::Data, 0), [depth, 3, 3], blocks.map(|blocks| 16 * blocks));
        let padding = [0, 1, 2].map(|axis| before[axis].min(kernel[axis] - 1));
        let input = [0, 1, 2].map(|axis| kernel[axis] + extra[axis]);
        let output = [0, 1, 2].map(|axis| 1 + extra[axis] + padding[axis] + after.min(kernel[axis] - 1));
        let window = Window { input, output, kernel, stride: [1; 3], dilation: [1; 3], padding };
        let conv = Conv::new(window, 1, coarse(stream, &[outputs, inputs, window.taps()]), coarse(stream, &[outputs]));
        let (features, size) = (inputs * window.input_size(), outputs * window.output_size());
        let network = sequence(stream, features, vec![(Layer::Conv(conv), size), (Nonlinearity::Relu.into(), size)]);
        assert_engines_agree(&network, &rows(stream, count, features));
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn convolution_kernels_agree_with_candle(window in windows(), groups in 1..3_usize, inputs in prop_oneof![1..7_usize, 30..50_usize], outputs in prop_oneof![1..14_usize, 30..50_usize], count in 1..4_usize, seed: u64) {
        let stream = &mut stream(seed, Purpose::Data, 0);
        let weight = coarse(stream, &[groups * outputs, inputs, window.taps()]);
        let (features, size) = (groups * inputs * window.input_size(), groups * outputs * window.output_size());
        let conv = Layer::Conv(Conv::new(window, groups, weight, coarse(stream, &[groups * outputs])));
        let network = sequence(stream, features, vec![(conv, size), (Layer::Activation(Nonlinearity::Relu), size)]);
        assert_engines_agree(&network, &rows(stream, count, features));
    }

    #[test]
    fn a_pooled_convolution_agrees_with_candle(window in windows(), blocks in 1..3_usize, outputs in 1..6_usize, side in 1..4_usize, stride in 1..3_usize, has_relu: bool, seed: u64) {
        let (stream, inputs) = (&mut stream(seed, Purpose::Data, 0), 8 * blocks);
        let kernel = window.output.map(|size| size.min(side));
        let output = [0, 1, 2].map(|axis| (window.output[axis] - kernel[axis]) / stride.min(window.output[axis]) + 1);
        let pooling = Window { input: window.output, output, kernel, stride: window.output.map(|size| size.min(stride)), dilation: [1; 3], padding: [0; 3] };
        let weight = coarse(stream, &[outputs, inputs, window.taps()]);
        let (features, size) = (inputs * window.input_size(), outputs * window.output_size());
        let mut layers = vec![(Layer::Conv(Conv::new(window, 1, weight, coarse(stream, &[outputs]))), size)];
        layers.extend(has_relu.then_some((Layer::Activation(Nonlinearity::Relu), size)));
        layers.push((Layer::MaxPool(MaxPool::new(pooling)), outputs * pooling.output_size()));
        assert_engines_agree(&sequence(stream, features, layers), &rows(stream, 3, features));
    }

    #[test]
    fn pooling_kernels_agree_with_candle(window in windows(), channels in 1..4_usize, seed: u64) {
        let stream = &mut stream(seed, Purpose::Data, 0);
        let features = channels * window.input_size();
        let network = sequence(stream, features, vec![(Layer::MaxPool(MaxPool::new(window)), channels * window.output_size())]);
        assert_engines_agree(&network, &rows(stream, 2, features));
    }

    #[test]
    fn attention_kernels_agree_with_candle(heads in 1..4_usize, height in 1..20_usize, depth in 1..40_usize, width in 2..70_usize, run in 1..3_usize, seed: u64) {
        let stream = &mut stream(seed, Purpose::Data, 0);
        let (features, size) = (heads * height * depth, heads * height * width);
        let starts = (0..heads * depth * width).map(|_| stream.random_range(0..features as u32));
        let sources = starts.flat_map(|start| (start..start + run as u32).map(|source| source % features as u32));
        let gather = Gather::new(&sources.take(heads * depth * width).collect::<Vec<_>>());
        let nodes = [
            (Layer::Gather(gather), vec![0], heads * depth * width),
            (MatrixProduct { height, depth, width }.into(), vec![0, 1], size),
            (Softmax { length: width }.into(), vec![2], size),
            (LayerNorm { length: height * width, epsilon: 0.01 }.into(), vec![3], size),
            (Curve::Gelu.into(), vec![4], size),
            (Layer::Dense(Dense { weight: coarse(stream, &[size, 2]), bias: coarse(stream, &[2]) }), vec![5], 2),
        ];
        let nodes = nodes.map(|(layer, inputs, size)| Node { layer, inputs, size }).to_vec();
        assert_engines_agree(&Network::new(features, nodes, 6, &Device::Cpu), &rows(stream, 2, features));
    }

    #[test]
    fn dense_kernels_agree_with_candle(widths in prop::collection::vec(1..140_usize, 2..4), activation in prop::sample::select(KINKED.as_slice()), count in 1..120_usize, seed: u64) {
        let stream = &mut stream(seed, Purpose::Data, 0);
        let mut layers = Vec::new();
        for pair in widths.windows(2) {
            layers.push((Layer::Dense(Dense { weight: coarse(stream, pair), bias: coarse(stream, &pair[1..]) }), pair[1]));
            layers.push((Layer::Activation(activation), pair[1]));
        }
        let network = sequence(stream, widths[0], layers);
        assert_engines_agree(&network, &rows(stream, count, widths[0]));
    }
}

#[test]
fn a_volume_of_several_slabs_agrees_with_candle() {
    for (input, stride) in [([11, 19, 23], [1, 1, 1]), ([9, 50, 45], [2, 1, 1]), ([23, 31, 37], [2, 2, 4])] {
        let (stream, output) =
            (&mut stream(0, Purpose::Data, 0), [0, 1, 2].map(|axis| (input[axis] - 1) / stride[axis] + 1));
        let window = Window { input, output, kernel: [3; 3], stride, dilation: [1; 3], padding: [1; 3] };
        let conv = Layer::Conv(Conv::new(window, 1, coarse(stream, &[3, 2, 27]), coarse(stream, &[3])));
        let network = sequence(stream, 2 * window.input_size(), vec![(conv, 3 * window.output_size())]);
        assert_engines_agree(&network, &rows(stream, 2, 2 * window.input_size()));
    }
}

/// Without its kinks the network is linear in each weight, so finite differences are exact.
fn small_cnn(has_kinks: bool) -> (Network, Matrix) {
    let stream = &mut stream(3, Purpose::Weights, 0);
    let conv = |channels| Block::Conv { channels, kernel: [3, 3], padding: [1, 0] };
    let mut stages = vec![
        conv(8),
        Block::Relu,
        conv(5),
        Block::MaxPool { kernel: [2, 2] },
        Block::Dense { units: 70 },
        Block::Relu,
        Block::Dense { units: 3 },
    ];
    stages.retain(|stage| has_kinks || !matches!(stage, Block::Relu | Block::MaxPool { .. }));
    let mut fine = |shape: &[usize]| {
        Tensor::from_iter((0..shape.iter().product()).map(|_: usize| stream.random_range(-0.3..0.3_f32)), &Device::Cpu)
            .unwrap()
            .reshape(shape)
            .unwrap()
    };
    let network =
        Architecture(stages).build(&[2, 19, 17], &Device::Cpu, &Limits::NATIVE, |slot| Ok(fine(&slot.shape))).unwrap();
    (network, Matrix::new(646, flat(&fine(&[40, 646]))).unwrap())
}

#[test]
fn weight_gradients_match_finite_differences() {
    let (network, rows) = small_cnn(false);
    let rows = rows.select(&[0, 1]);
    let tape = network.forward(Tensor::from_slice(rows.values(), (2, 646), &Device::Cpu).unwrap(), None).unwrap();
    let seed = tape.output().ones_like().unwrap();
    for (index, gradient) in network.weight_gradients(tape, seed).unwrap().iter().enumerate() {
        let length = flat(gradient).iter().map(|value| value * value).sum::<f32>().sqrt();
        let total_after = |step: f32| {
            let mut moved = network.clone();
            let weight = moved.weights_mut().nth(index).unwrap();
            *weight = (&*weight + (gradient * f64::from(step / length)).unwrap()).unwrap();
            moved.logits(&rows).unwrap().values().iter().sum::<f32>()
        };
        let slope = (total_after(1.0) - total_after(-1.0)) / 2.0;
        assert!((slope / length - 1.0).abs() < 1e-4, "tensor {index}: {slope} against {length}");
    }
}

#[test]
fn a_row_has_the_same_bits_in_any_batch() {
    let (network, rows) = small_cnn(true);
    let (logits, gradients) = network.logits_and_gradients(&rows, &[PAIR; 40]).unwrap();
    for subset in [vec![39], vec![5, 17, 2]] {
        let alone = network.logits_and_gradients(&rows.select(&subset), &vec![PAIR; subset.len()]).unwrap();
        assert_eq!(alone, (logits.select(&subset), gradients.select(&subset)));
    }
}

#[test]
fn a_kinked_activation_keeps_nan_and_takes_infinities_as_candle_does() {
    let x = Tensor::new(&[[f32::NAN, f32::NEG_INFINITY, f32::INFINITY]], &Device::Cpu).unwrap();
    for layer in KINKED.map(Layer::Activation) {
        let [fast, plain] =
            [Engine::Kernels, Engine::Candle].map(|engine| flat(&layer.forward(engine, &[&x], false).unwrap()));
        assert!(fast[0].is_nan() && plain[0].is_nan(), "{layer:?}");
        assert_eq!(fast[1..], plain[1..], "{layer:?}");
    }
}

#[test]
fn the_fast_gelu_and_softmax_hold_float32s_precision_over_their_whole_range() {
    let steps: Vec<f32> = (-9_000..9_000).map(|step| step as f32 * 0.01).chain([-1e30, 1e30]).collect();
    for (&x, y) in steps.iter().zip(super::kernels::gelu::forward(&steps)) {
        let x = f64::from(x);
        let wanted = 0.5 * x * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2);
        assert!((f64::from(y) - wanted).abs() <= 4e-7 * x.abs(), "{x}: {y} against {wanted}");
    }
    for &x in &steps {
        let (found, wanted) = (super::kernels::runs::softmax(&[x, 0.0], 2)[0], crate::numeric::sigmoid(x.into()));
        assert!((f64::from(found) - wanted).abs() <= 4e-7 * wanted + 1e-37, "{x}: {found} against {wanted}");
    }
    assert!(super::kernels::runs::softmax(&[f32::NAN, 0.0], 2).iter().all(|share| share.is_nan()));
}
