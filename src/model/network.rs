//! A graph of layers with its own backward pass.
//!
//! candle's autograd is wrong for max-pooling, differs from PyTorch at kinks, and always computes the weights' gradients,
//! which an explanation never uses.

use std::sync::{Arc, OnceLock};

use candle_core::{Device, Tensor};
use rand::Rng;

use super::kernels::chain::Chain;
use super::layer::{BehindPooling, Engine, Layer, Node, Nonlinearity, ValueId, accumulate};
use crate::error::Result;
use crate::random::Stream;

/// A neural network whose layers footpoint knows: one that it trained, or one imported from ONNX.
#[derive(Clone, Debug)]
pub struct Network {
    pub(super) features: usize,
    nodes: Vec<Node>,
    /// For each node, whether it applies the ReLU that is the only one to read it.
    applies_relu: Vec<bool>,
    /// For each node, whether it is the only one to read its first input.
    is_only_reader: Vec<bool>,
    device: Device,
    engine: Engine,
    pub(super) chain: Arc<OnceLock<Option<Chain>>>,
}

/// Every value of one forward pass.
pub(crate) struct Tape {
    values: Vec<Tensor>,
    /// The dropout masks, by node.
    masks: Vec<Option<Tensor>>,
}

impl Tape {
    pub fn output(&self) -> &Tensor {
        &self.values[self.values.len() - 1]
    }

    fn inputs(&self, node: &Node) -> Vec<&Tensor> {
        node.inputs.iter().map(|&id| &self.values[id]).collect()
    }
}

impl Network {
    /// Keeps the nodes that `output` depends on.
    pub(crate) fn new(features: usize, mut nodes: Vec<Node>, output: ValueId, device: &Device) -> Self {
        nodes.truncate(output);
        let mut readers = vec![0; output + 1];
        readers[output] = 1;
        for (index, node) in nodes.iter().enumerate().rev() {
            if readers[index + 1] > 0 {
                node.inputs.iter().for_each(|&id| readers[id] += 1);
            }
        }
        let (mut kept, mut new_ids) = (Vec::<Node>::new(), vec![0; output + 1]);
        let (mut applies_relu, mut is_only_reader) = (Vec::new(), Vec::new());
        for (index, mut node) in nodes.into_iter().enumerate().filter(|(index, _)| readers[index + 1] > 0) {
            is_only_reader.push(readers[node.inputs[0]] == 1);
            node.inputs.iter_mut().for_each(|id| *id = new_ids[*id]);
            if let (Layer::Activation(Nonlinearity::Relu), Some(source)) = (&node.layer, node.inputs[0].checked_sub(1))
            {
                applies_relu[source] = is_only_reader[kept.len()] && kept[source].layer.fuses_relu();
            }
            kept.push(node);
            applies_relu.push(false);
            new_ids[index + 1] = kept.len();
        }
        let engine = match device {
            Device::Cpu => Engine::Kernels,
            Device::Cuda(_) => Engine::Gpu,
            Device::Metal(_) => Engine::Candle,
        };
        Self {
            features,
            nodes: kept,
            applies_relu,
            is_only_reader,
            device: device.clone(),
            engine,
            chain: Arc::default(),
        }
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn with_engine(&self, engine: Engine) -> Self {
        Self { engine, ..self.clone() }
    }

    /// The same network behind one more layer, which keeps the size.
    pub(crate) fn behind(&self, layer: Layer) -> Self {
        let mut nodes = vec![Node { layer, inputs: vec![0], size: self.features }];
        nodes.extend(
            self.nodes
                .iter()
                .map(|node| Node { inputs: node.inputs.iter().map(|id| id + 1).collect(), ..node.clone() }),
        );
        Self::new(self.features, nodes, self.nodes.len() + 1, &self.device)
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(super) fn engine(&self) -> Engine {
        self.engine
    }

    #[inline(always)]
    pub(crate) fn is_on_gpu(&self) -> bool {
        self.engine.is_gpu()
    }

    pub(crate) fn outputs(&self) -> usize {
        self.nodes.last().map_or(self.features, |node| node.size)
    }

    /// Roughly, the multiply-adds of one row's forward pass.
    pub(crate) fn cost(&self) -> usize {
        self.nodes.iter().fold(self.features, |cost, node| {
            cost.saturating_add(node.size.saturating_mul(node.layer.cost_per_value()))
        })
    }

    /// Each weight and bias, in the order of [`Self::weight_gradients`].
    pub(crate) fn weights_mut(&mut self) -> impl Iterator<Item = &mut Tensor> {
        self.chain = Arc::default();
        self.nodes.iter_mut().filter_map(|node| node.layer.weights_mut()).flatten()
    }

    /// With a stream for the masks, dropout is on.
    pub(crate) fn forward(&self, x: Tensor, mut dropout: Option<&mut Stream>) -> Result<Tape> {
        let mut tape = Tape { values: vec![x], masks: vec![None; self.nodes.len()] };
        for (index, node) in self.nodes.iter().enumerate() {
            let inputs = tape.inputs(node);
            let y = match (&node.layer, &mut dropout) {
                (Layer::Activation(Nonlinearity::Relu), _)
                    if node.inputs[0] > 0 && self.applies_relu[node.inputs[0] - 1] =>
                {
                    inputs[0].clone()
                }
                (&Layer::Dropout(rate), Some(stream)) => {
                    let kept =
                        (0..inputs[0].elem_count()).map(|_| f32::from(stream.random::<f32>() >= rate) / (1.0 - rate));
                    let mask = Tensor::from_iter(kept, &self.device)?.reshape(inputs[0].shape())?;
                    let y = (inputs[0] * &mask)?;
                    tape.masks[index] = Some(mask);
                    y
                }
                (layer, _) => layer.forward(self.engine, &inputs, self.applies_relu[index])?,
            };
            tape.values.push(y);
        }
        Ok(tape)
    }

    /// Carries `seed` back to the input. With `by_weights` it collects the weights' gradients instead, the last first.
    pub(super) fn backward(
        &self,
        mut tape: Tape,
        seed: Tensor,
        mut by_weights: Option<&mut Vec<[Tensor; 2]>>,
    ) -> Result<Option<Tensor>> {
        // Training needs no gradient by anything before the first weights.
        let first_with_weights = self.nodes.iter().position(|node| node.layer.fuses_relu());
        let first_needed = first_with_weights.filter(|_| by_weights.is_some()).map_or(0, |node| node + 1);
        let mut gradients = vec![None; self.nodes.len()];
        gradients.push(Some(seed));
        for (index, mut node) in self.nodes.iter().enumerate().rev() {
            // Popping frees each value as soon as it has served.
            let (Some(y), Some(Some(mut dy))) = (tape.values.pop(), gradients.pop()) else { continue };
            if let Some(mask) = &tape.masks[index] {
                dy = (dy * mask)?;
            }
            let inputs = tape.inputs(node);
            let is_needed = |node: &Node| node.inputs.iter().any(|&id| id >= first_needed);
            let by_inputs = match self.convolution_behind(index, [inputs[0], &y, &dy])? {
                Some((source, behind)) => {
                    node = source;
                    let x = tape.inputs(node)[0];
                    if let Some(by_weights) = &mut by_weights {
                        by_weights.push(behind.weight_gradients(x)?);
                    }
                    if is_needed(node) { vec![behind.backward(x)?] } else { Vec::new() }
                }
                None => {
                    if let Some(by_weights) = &mut by_weights {
                        by_weights.extend(node.layer.weight_gradients(self.engine, inputs[0], &dy)?);
                    }
                    if is_needed(node) { node.layer.backward(self.engine, &inputs, &y, &dy)? } else { Vec::new() }
                }
            };
            for (&id, dx) in node.inputs.iter().zip(by_inputs) {
                accumulate(self.engine, &mut gradients[id], dx)?;
            }
        }
        Ok(gradients.pop().flatten())
    }

    /// If this node max-pools the convolution just before it, with or without a ReLU, a kernel goes back through all of them at once.
    fn convolution_behind(&self, index: usize, pooled: [&Tensor; 3]) -> Result<Option<(&Node, BehindPooling<'_>)>> {
        let (Layer::MaxPool(pool), true) = (&self.nodes[index].layer, self.engine.has_kernels()) else {
            return Ok(None);
        };
        let before = |index: usize| {
            index.checked_sub(1).filter(|_| self.nodes[index].inputs[0] == index && self.is_only_reader[index])
        };
        let is_relu = |&index: &usize| matches!(self.nodes[index].layer, Layer::Activation(Nonlinearity::Relu));
        let relu = before(index).filter(is_relu);
        let Some(source @ Node { layer: Layer::Conv(conv), .. }) =
            before(relu.unwrap_or(index)).map(|index| &self.nodes[index])
        else {
            return Ok(None);
        };
        Ok(conv.behind_pooling(pool.window(), pooled, relu.is_some())?.map(|behind| (source, behind)))
    }

    /// The gradient of `Σ seed · output` by each weight and bias.
    pub(crate) fn weight_gradients(&self, tape: Tape, seed: Tensor) -> Result<Vec<Tensor>> {
        let mut pairs = Vec::new();
        self.backward(tape, seed, Some(&mut pairs))?;
        Ok(pairs.into_iter().rev().flatten().collect())
    }
}
