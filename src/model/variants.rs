//! Networks made to test an attribution method: small ones written out by hand, and a model with its weights shuffled.

use candle_core::{Device, Tensor};
use rand::seq::SliceRandom;

use super::layer::{Affine, Curve, Dense, Gather, Layer, Node, Nonlinearity};
use super::{Classifier, Network};
use crate::error::Result;
use crate::random::Stream;

/// A unit's weights on the layer before it, and then its bias.
pub(crate) type Unit = Vec<f32>;

impl Network {
    /// Dense layers with the activation between each two.
    pub(crate) fn of_units(layers: &[Vec<Unit>], activation: Nonlinearity) -> Result<Self> {
        let mut nodes = Vec::new();
        for units in layers {
            let (inputs, size) = (units[0].len() - 1, units.len());
            let table = Tensor::from_vec(units.concat(), (size, inputs + 1), &Device::Cpu)?.t()?;
            let dense =
                Dense { weight: table.narrow(0, 0, inputs)?.contiguous()?, bias: table.get(inputs)?.contiguous()? };
            for layer in [Layer::Dense(dense), Layer::Activation(activation)] {
                nodes.push(Node { layer, inputs: vec![nodes.len()], size });
            }
        }
        Ok(Self::new(layers[0][0].len() - 1, nodes, 2 * layers.len() - 1, &Device::Cpu))
    }

    /// With the entries of each weight and bias in a random order, which keeps their scale and nothing that was learnt.
    pub(crate) fn shuffled(&self, stream: &mut Stream) -> Result<Self> {
        let mut network = self.clone();
        for weight in network.weights_mut() {
            let mut values = weight.flatten_all()?.to_vec1::<f32>()?;
            values.shuffle(stream);
            *weight = Tensor::from_vec(values, weight.shape(), weight.device())?;
        }
        Ok(network)
    }

    /// With these taken from the logits. A network with one output has only the second.
    pub(crate) fn less(&self, logits: &[f32]) -> Result<Self> {
        let parameters: Vec<_> =
            logits[logits.len() - self.outputs()..].iter().map(|&center| [center, 1.0, 0.0]).collect();
        self.in_front_of(&parameters)
    }

    /// With the logarithm of each output.
    pub(crate) fn with_logarithm(&self) -> Self {
        self.followed_by([Curve::Log.into()])
    }

    /// With `log(p / (1 − p))` for each output `p`, or for each `log p`.
    pub(crate) fn with_log_odds(&self, is_logarithm: bool) -> Result<Self> {
        // One of several labels is often certain in float32, and must not fail the others.
        let within = (self.outputs() > 1).then_some(Layer::Activation(Nonlinearity::Clip(1e-37, 1.0 - 6e-8)));
        let shares = self.followed_by(is_logarithm.then(|| Curve::Exp.into()).into_iter().chain(within));
        let (mut nodes, size, output) = (shares.nodes().to_vec(), self.outputs(), shares.nodes().len());
        let mut push = |layer: Layer, inputs: Vec<usize>| {
            nodes.push(Node { layer, inputs, size });
            nodes.len()
        };
        let negated_from = |center| Affine::new(&[[center, -1.0, 0.0]], 1, self.device()).map(Layer::Affine);
        let (own, rest) = (push(Curve::Log.into(), vec![output]), push(negated_from(1.0)?, vec![output]));
        let of_rest = push(Curve::Log.into(), vec![rest]);
        let less_rest = push(negated_from(0.0)?, vec![of_rest]);
        let last = push(Layer::Add, vec![own, less_rest]);
        Ok(Self::new(self.features(), nodes, last, self.device()))
    }

    /// Each layer keeps the number of outputs.
    fn followed_by(&self, layers: impl IntoIterator<Item = Layer>) -> Self {
        let mut nodes = self.nodes().to_vec();
        layers
            .into_iter()
            .for_each(|layer| nodes.push(Node { layer, inputs: vec![nodes.len()], size: self.outputs() }));
        let last = nodes.len();
        Self::new(self.features(), nodes, last, self.device())
    }

    /// With one of its outputs alone.
    pub(crate) fn only(&self, output: usize) -> Self {
        let (mut nodes, layer) = (self.nodes().to_vec(), Layer::Gather(Gather::new(&[output as u32])));
        nodes.push(Node { layer, inputs: vec![nodes.len()], size: 1 });
        Self::new(self.features(), nodes, self.nodes().len() + 1, self.device())
    }

    /// Whether its output is a weighted sum, which no bound holds in.
    pub(crate) fn ends_in_weights(&self) -> bool {
        let last = self.nodes().iter().rfind(|node| !matches!(node.layer, Layer::Gather(_) | Layer::Affine(_)));
        last.is_some_and(|node| matches!(node.layer, Layer::Dense(_) | Layer::Conv(_)))
    }

    /// With a center, a scale and a shift applied to each output.
    pub(crate) fn in_front_of(&self, parameters: &[[f32; 3]]) -> Result<Self> {
        Ok(self.followed_by([Layer::Affine(Affine::new(parameters, 1, self.device())?)]))
    }
}
