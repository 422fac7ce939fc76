//! The GPU's path against the CPU's: on a GPU in a CUDA build, and otherwise emulated.

use candle_core::{Device, Tensor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::emulation::{FLAW, test_device};
use super::in_shrinking_chunks;
use super::self_check::check_kernels;
use crate::Matrix;
use crate::error::{Error, Result};
use crate::model::layer::{AveragePool, Conv, Curve, Dense, Engine, Layer, MaxPool, Node, Nonlinearity, Window};
use crate::model::tests::{coarse, rows, windows};
use crate::model::{ClassPair, Classifier, Network};
use crate::random::{Purpose, stream};

/// A convolution with its ReLU, and both poolings, side by side on the same planes.
fn network(window: Window, [groups, inputs, outputs]: [usize; 3], device: &Device) -> Result<Network> {
    let stream = &mut stream(0, Purpose::Weights, 0);
    let mut weights = |shape: &[usize]| -> Result<Tensor> { Ok(coarse(stream, shape).to_device(device)?) };
    let [convolved, pooled] = [outputs, inputs].map(|channels| groups * channels * window.output_size());
    let conv =
        Conv::new(window, groups, weights(&[groups * outputs, inputs, window.taps()])?, weights(&[groups * outputs])?);
    let mut dense = |size: usize| -> Result<Layer> {
        Ok(Layer::Dense(Dense { weight: weights(&[size, 2])?, bias: weights(&[2])? }))
    };
    let nodes = [
        (Layer::Conv(conv), vec![0], convolved),
        (Layer::Activation(Nonlinearity::Relu), vec![1], convolved),
        (dense(convolved)?, vec![2], 2),
        (Layer::MaxPool(MaxPool::new(window)), vec![0], pooled),
        (AveragePool::new(window, None, device)?.into(), vec![0], pooled),
        (Layer::Add, vec![4, 5], pooled),
        (dense(pooled)?, vec![6], 2),
        (Layer::Add, vec![3, 7], 2),
    ];
    let nodes = nodes.map(|(layer, inputs, size)| Node { layer, inputs, size }).to_vec();
    Ok(Network::new(groups * inputs * window.input_size(), nodes, 8, device))
}

proptest! {
    #![proptest_config(Config { cases: 10, rng_seed: RngSeed::Fixed(0), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn gpu_windows_agree_with_the_cpu(window in windows(), channels in [1..3_usize, 1..20_usize, 1..40_usize]) {
        // A window that lies wholly in the padding has no largest value.
        let reaches = |axis: usize, output| (0..window.kernel[axis]).any(|tap| window.outputs_inside(axis, tap).contains(&output));
        prop_assume!((0..3).all(|axis| (0..window.output[axis]).all(|output| reaches(axis, output))));
        let cpu = network(window, channels, &Device::Cpu).unwrap();
        let gpu = network(window, channels, &test_device()).unwrap().with_engine(Engine::Gpu);
        let rows = rows(&mut stream(0, Purpose::Data, 0), 3, cpu.features());
        let [wanted, found] = [cpu, gpu].map(|network| {
            let (logits, gradients) = network.logits_and_gradients(&rows, &[ClassPair { target: 1, against: 0 }; 3]).unwrap();
            [logits.values(), gradients.values()].concat()
        });
        prop_assert_eq!(wanted.len(), found.len());
        for (wanted, found) in wanted.iter().zip(found) {
            prop_assert!((found - wanted).abs() <= 1e-4 * (1.0 + wanted.abs()), "{found} against {wanted}");
        }
    }
}

#[test]
fn gpu_activations_keep_nan_and_stop_infinite_gradients() {
    let rows = Matrix::new(2, vec![-1.0, 4.0, f32::NAN, 4.0]).unwrap();
    for activation in [Nonlinearity::Relu, Nonlinearity::Clip(0.0, 6.0)] {
        let nodes = [Layer::from(activation), Curve::Power(0.5).into()].into_iter().enumerate();
        let nodes = nodes.map(|(input, layer)| Node { layer, inputs: vec![input], size: 2 });
        let network = Network::new(2, nodes.collect(), 2, &test_device()).with_engine(Engine::Gpu);
        let pairs = [ClassPair { target: 1, against: 0 }; 2];
        let (logits, gradients) = network.logits_and_gradients(&rows, &pairs).unwrap();
        assert_eq!((logits.row(0), gradients.row(0)), (&[0.0, 2.0][..], &[0.0, 0.25][..]));
        assert!(logits.row(1)[0].is_nan());
    }
}

#[test]
fn gpu_batches_are_halved_until_they_fit() {
    let driver =
        || Error::from(candle_core::Error::Cuda("DriverError(CUDA_ERROR_OUT_OF_MEMORY, \"out of memory\")".into()));
    let within =
        |room: usize| in_shrinking_chunks(10..30, 16, |rows| if rows.len() > room { Err(driver()) } else { Ok(rows) });
    assert_eq!(within(100).unwrap(), [10..26, 26..30]);
    assert_eq!(within(9).unwrap(), [10..18, 18..26, 26..30]);
    assert!(within(0).unwrap_err().to_string().contains("out of memory"));
}

#[test]
fn gpu_self_check_names_the_kernel_that_is_wrong() {
    check_kernels(&test_device()).unwrap();
    for (right, wrong, named) in [
        ("RELU && sum", "!RELU && sum", "the output of a convolution"),
        ("earlier < tap", "earlier < 0", "the gradient through max-pooling"),
        ("weights[node]", "weights[0]", "the sum of a path's gradients"),
    ] {
        FLAW.set(Some((right, wrong)));
        let message = check_kernels(&Device::Cpu).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
}
