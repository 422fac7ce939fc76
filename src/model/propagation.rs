//! Backward passes with other rules than the gradient's: DeepLIFT and layer-wise relevance propagation (LRP).

use candle_core::Tensor;

use super::classifier::margin_seed;
use super::layer::{Layer, Nature, Node, accumulate};
use super::{ClassPair, Classifier, Network};
use crate::Matrix;
use crate::error::{Result, bail};

/// Below these changes of a unit's input, DeepLIFT takes the gradient. A curve's quotient loses its digits sooner.
const LEAST_CHANGE: f64 = 1e-10;
const LEAST_CHANGE_ON_A_CURVE: f64 = 1e-4;

impl Layer {
    /// What to call this layer if DeepLIFT's Rescale rule cannot pass it.
    fn unknown_to_deep_lift(&self) -> Option<&'static str> {
        match self {
            Self::Imported(rule) => match rule.nature() {
                Nature::Other(name) => Some(name),
                Nature::Softmax(_) => Some("a softmax before the last step"),
                Nature::Window(_) | Nature::Curve(_) | Nature::Clamp(_) => None,
            },
            Self::Dense(_)
            | Self::Conv(_)
            | Self::MaxPool(_)
            | Self::Affine(_)
            | Self::Activation(_)
            | Self::Mean(_)
            | Self::Gather(_)
            | Self::Concat(_)
            | Self::Add
            | Self::Dropout(_) => None,
        }
    }

    fn unknown_to_lrp(&self) -> Option<&'static str> {
        match self {
            Self::Conv(_) => Some("convolution"),
            Self::MaxPool(_) => Some("pooling"),
            Self::Imported(rule) if let Nature::Window(name) = rule.nature() => Some(name),
            _ => self.unknown_to_deep_lift(),
        }
    }

    /// If it is a function of each value alone: the change of that value below which DeepLIFT takes the gradient.
    fn least_change(&self) -> Option<f64> {
        match (self, self.nature()) {
            (Self::Activation(activation), _) if activation.piecewise().is_some() => Some(LEAST_CHANGE),
            (_, Some(Nature::Clamp(_))) => Some(LEAST_CHANGE),
            (Self::Activation(_), _) | (_, Some(Nature::Curve(_))) => Some(LEAST_CHANGE_ON_A_CURVE),
            _ => None,
        }
    }
}

impl Network {
    pub(crate) fn check_deep_lift(&self) -> Result<()> {
        self.check_layers("deeplift", Layer::unknown_to_deep_lift)
    }

    pub(crate) fn check_lrp(&self) -> Result<()> {
        self.check_layers("lrp", Layer::unknown_to_lrp)
    }

    fn check_layers(&self, method: &str, unknown: fn(&Layer) -> Option<&'static str>) -> Result<()> {
        match self.nodes().iter().enumerate().find_map(|(index, node)| Some((index + 1, unknown(&node.layer)?))) {
            Some((place, layer)) => {
                bail!(
                    Model,
                    "{method} has no rule for {layer}, the model's layer {place} of {}; ig needs none",
                    self.nodes().len()
                )
            }
            None => Ok(()),
        }
    }

    /// Every value, with no ReLU fused into the layer before it.
    fn values(&self, rows: &Matrix) -> Result<Vec<Tensor>> {
        let mut values = vec![Tensor::from_slice(rows.values(), (rows.len(), rows.columns()), self.device())?];
        for node in self.nodes() {
            values.push(node.layer.forward(self.engine(), &inputs(node, &values), false)?);
        }
        Ok(values)
    }

    /// Carries `seed` back. `rule` turns what a node's output, of this index, has received into what its inputs receive.
    fn propagate(&self, seed: Tensor, rule: impl Fn(&Node, usize, &Tensor) -> Result<Vec<Tensor>>) -> Result<Matrix> {
        let mut received = vec![None; self.nodes().len()];
        let rows = seed.dim(0)?;
        received.push(Some(seed));
        for (index, node) in self.nodes().iter().enumerate().rev() {
            let Some(Some(above)) = received.pop() else { continue };
            for (&id, below) in node.inputs.iter().zip(rule(node, index + 1, &above)?) {
                accumulate(self.engine(), &mut received[id], below)?;
            }
        }
        let values = received.pop().flatten().map(|input| input.flatten_all()?.to_vec1()).transpose()?;
        Matrix::new(self.features(), values.unwrap_or_else(|| vec![0.0; rows * self.features()]))
    }

    fn seed(&self, pairs: &[ClassPair]) -> Result<Tensor> {
        let seed = margin_seed(self.outputs(), pairs.len(), pairs)?;
        Ok(Tensor::from_vec(seed, (pairs.len(), self.outputs()), self.device())?)
    }

    /// DeepLIFT's multipliers of each pair's margin, by the Rescale rule (Shrikumar, Greenside and Kundaje, 2017).
    pub(crate) fn deep_lift(&self, samples: &Matrix, baselines: &Matrix, pairs: &[ClassPair]) -> Result<Matrix> {
        let _turn = super::gpu::take_turn(self.device());
        let (own, other) = (self.values(samples)?, self.values(baselines)?);
        self.propagate(self.seed(pairs)?, |node, output, above| {
            let back = |values: &[Tensor], above: &Tensor| {
                node.layer.backward(self.engine(), &inputs(node, values), &values[output], above)
            };
            let gradients = back(&own, above)?;
            let (contribution, least) = match &node.layer {
                layer if let Some(least) = layer.least_change() => (((&own[output] - &other[output])? * above)?, least),
                // As in Captum: a rise goes to the sample's largest input, and a fall to the baseline's.
                Layer::MaxPool(_) => {
                    let change = (&own[output] - &other[output])?;
                    let (rise, fall) = (change.relu()?, change.neg()?.relu()?);
                    ((&back(&own, &(rise * above)?)?[0] - &back(&other, &(fall * above)?)?[0])?, LEAST_CHANGE)
                }
                _ => return Ok(gradients),
            };
            let change = (&own[node.inputs[0]] - &other[node.inputs[0]])?;
            Ok(vec![change.abs()?.lt(least)?.where_cond(&gradients[0], &(contribution / change)?)?])
        })
    }

    /// Each feature's relevance to each pair's margin, by the ε rule (Bach et al., 2015). Biases keep their share.
    pub(crate) fn relevance(&self, samples: &Matrix, pairs: &[ClassPair], epsilon: f64) -> Result<Matrix> {
        let _turn = super::gpu::take_turn(self.device());
        let values = self.values(samples)?;
        self.propagate((self.seed(pairs)? * &values[values.len() - 1])?, |node, output, above| {
            let (x, y) = (inputs(node, &values), &values[output]);
            match node.layer {
                _ if node.layer.least_change().is_some() => Ok(vec![above.clone()]),
                Layer::Gather(_) | Layer::Concat(_) | Layer::Dropout(_) => {
                    node.layer.backward(self.engine(), &x, y, above)
                }
                _ => {
                    let stabilised = y.lt(0.0)?.where_cond(&(y - epsilon)?, &(y + epsilon)?)?;
                    let shares = node.layer.backward(self.engine(), &x, y, &(above / stabilised)?)?;
                    shares.into_iter().zip(x).map(|(share, x)| Ok((share * x)?)).collect()
                }
            }
        })
    }
}

fn inputs<'a>(node: &Node, values: &'a [Tensor]) -> Vec<&'a Tensor> {
    node.inputs.iter().map(|&id| &values[id]).collect()
}
