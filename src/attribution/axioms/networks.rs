//! The small networks on which the axioms are tried, and the ways of making one from another.

use rand::Rng;

use crate::error::Result;
use crate::model::{Network, Nonlinearity, Unit};
use crate::random::Stream;

const HIDDEN: usize = 6;

/// Dense layers with one output.
#[derive(Clone)]
pub(super) struct Sketch {
    pub name: String,
    layers: Vec<Vec<Unit>>,
    activation: Nonlinearity,
}

impl Sketch {
    fn written(name: &str, activation: Nonlinearity, layers: &[&[&[f32]]]) -> Self {
        let layers = layers.iter().map(|units| units.iter().map(|unit| unit.to_vec()).collect()).collect();
        Self { name: name.into(), layers, activation }
    }

    pub fn built(&self) -> Result<Network> {
        Network::of_units(&self.layers, self.activation)
    }

    pub fn capped_sum() -> Self {
        Self::written("min(1, x1 + x2)", Nonlinearity::Relu, &[&[&[-1.0, -1.0, 1.0]], &[&[-1.0, 1.0]]])
    }

    /// The two forms of one function with which Sundararajan, Taly and Yan tell DeepLIFT from IG.
    pub fn hinges() -> [Self; 2] {
        let form = |name, inner: f32, outer: f32| {
            let first: &[&[f32]] = &[&[1.0, 0.0, inner], &[0.0, 1.0, 0.0]];
            Self::written(name, Nonlinearity::Relu, &[first, &[&[1.0, -1.0, outer]], &[&[1.0, 0.0]]])
        };
        [form("relu(relu(x1) − 1 − relu(x2))", 0.0, -1.0), form("relu(relu(x1 − 1) − relu(x2))", -1.0, 0.0)]
    }

    pub fn s_curves() -> [Self; 2] {
        let tanh = Self::written("tanh(x1 + 2 x2)", Nonlinearity::Tanh, &[&[&[1.0, 2.0, 0.0]], &[&[1.0, 0.0]]]);
        [tanh.clone(), Self { name: "2 sigmoid(2 x1 + 4 x2) − 1".into(), ..tanh.rewritten() }]
    }

    pub fn random(features: usize, activation: Nonlinearity, stream: &mut Stream) -> Self {
        let mut layer = |inputs: usize, units: usize| -> Vec<Unit> {
            (0..units).map(|_| (0..=inputs).map(|_| stream.random_range(-0.8..0.8)).collect()).collect()
        };
        let layers = vec![layer(features, HIDDEN), layer(HIDDEN, HIDDEN), layer(HIDDEN, 1)];
        let kind = if activation == Nonlinearity::Relu { "ReLU" } else { "tanh" };
        Self { name: format!("a random {kind} network"), layers, activation }
    }

    pub fn blind_to(mut self, feature: usize) -> Self {
        self.layers[0].iter_mut().for_each(|unit| unit[feature] = 0.0);
        Self { name: format!("{} that ignores x{}", self.name, feature + 1), ..self }
    }

    /// The same function from other parts: tanh z is 2 sigmoid(2z) − 1, and relu z is 64 relu(z / 64).
    pub fn rewritten(&self) -> Self {
        let (name, activation, inward, outward, shift) = match self.activation {
            Nonlinearity::Tanh => ("its form with sigmoids", Nonlinearity::Sigmoid, 2.0, 2.0, -1.0),
            other => ("its form with smaller hidden values", other, 1.0 / 64.0, 64.0, 0.0),
        };
        let mut layers = self.layers.clone();
        for hidden in 0..layers.len() - 1 {
            layers[hidden].iter_mut().flatten().for_each(|weight| *weight *= inward);
            for (bias, weights) in layers[hidden + 1].iter_mut().filter_map(|unit| unit.split_last_mut()) {
                *bias += shift * weights.iter().sum::<f32>();
                weights.iter_mut().for_each(|weight| *weight *= outward);
            }
        }
        Self { name: name.into(), layers, activation }
    }

    /// `own · self + others · other`, with the two side by side. They have the same shape and activation.
    pub fn plus(&self, own: f32, other: &Self, others: f32) -> Self {
        let widened = |unit: &Unit, is_second: bool| {
            let (weights, bias) = unit.split_at(unit.len() - 1);
            let zeros = vec![0.0; weights.len()];
            if is_second { [&zeros, weights, bias].concat() } else { [weights, &zeros, bias].concat() }
        };
        let mut layers = vec![[&self.layers[0][..], &other.layers[0]].concat()];
        for (first, second) in self.layers.iter().zip(&other.layers).skip(1) {
            layers.push(
                first
                    .iter()
                    .map(|unit| widened(unit, false))
                    .chain(second.iter().map(|unit| widened(unit, true)))
                    .collect(),
            );
        }
        if let Some(outputs) = layers.last_mut() {
            *outputs = vec![outputs[0].iter().zip(&outputs[1]).map(|(a, b)| own * a + others * b).collect()];
        }
        Self {
            name: format!("{own} times {} plus {others} times another", self.name),
            layers,
            activation: self.activation,
        }
    }

    /// Unchanged when the first two features change places.
    pub fn symmetrised(&self) -> Self {
        let mut mirrored = self.clone();
        mirrored.layers[0].iter_mut().for_each(|unit| unit.swap(0, 1));
        Self { name: format!("{} that is symmetric in x1 and x2", self.name), ..self.plus(1.0, &mirrored, 1.0) }
    }
}
