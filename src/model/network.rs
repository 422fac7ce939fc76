//! A graph of layers with its own backward pass.
//!
//! candle's autograd is wrong for max-pooling, differs from PyTorch at kinks, and always computes the weights' gradients,
//! which an explanation never uses.

use std::sync::{Arc, OnceLock};

use candle_core::{Device, Tensor};
use rand::Rng;
use rayon::prelude::*;

use super::classifier::{check_rows, logits_of, margin_seed};
use super::kernels::WORTH_A_THREAD;
use super::kernels::chain::Chain;
use super::kernels::dense::LEAST_LANES;
use super::layer::{Activation, BehindPooling, Engine, Layer, accumulate};
use super::{ClassPair, Classifier};
use crate::random::Stream;
use crate::{Matrix, Result};

/// Value 0 is the network's input, and value `i + 1` is the output of node `i`.
pub(crate) type ValueId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub layer: Layer,
    pub inputs: Vec<ValueId>,
    /// The numbers that it puts out for one row.
    pub size: usize,
}

/// A neural network whose layers footpoint knows: one that it trained, or one imported from ONNX.
#[derive(Clone, Debug)]
pub struct Network {
    features: usize,
    nodes: Vec<Node>,
    /// For each node, whether it applies the ReLU that is the only one to read it.
    applies_relu: Vec<bool>,
    /// For each node, whether it is the only one to read its first input.
    is_only_reader: Vec<bool>,
    device: Device,
    engine: Engine,
    chain: Arc<OnceLock<Option<Chain>>>,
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
            if let (Layer::Activation(Activation::Relu), Some(source)) = (&node.layer, node.inputs[0].checked_sub(1)) {
                applies_relu[source] = is_only_reader[kept.len()] && kept[source].layer.fuses_relu();
            }
            kept.push(node);
            applies_relu.push(false);
            new_ids[index + 1] = kept.len();
        }
        let engine = if device.is_cpu() { Engine::Kernels } else { Engine::Candle };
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

    /// The same network on candle's plain operations, which is how it runs on a GPU.
    #[cfg(all(test, not(target_arch = "wasm32")))]
    pub(crate) fn without_kernels(&self) -> Self {
        Self { engine: Engine::Candle, ..self.clone() }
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
                (Layer::Activation(Activation::Relu), _)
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
    fn backward(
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
        let is_relu = |&index: &usize| matches!(self.nodes[index].layer, Layer::Activation(Activation::Relu));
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

    /// The outputs for some rows and, with a seed, the gradients by them. Memory is that of one chunk for each thread.
    fn run(&self, rows: &Matrix, seed: Option<&[f32]>) -> Result<(Vec<f32>, Vec<f32>)> {
        check_rows(self, rows)?;
        let chunk = self.chunk_rows(rows.len());
        let run_chunk = |index: usize| {
            let (first, count) = (index * chunk, chunk.min(rows.len() - index * chunk));
            let seed = seed.map(|seed| &seed[first * self.outputs()..][..count * self.outputs()]);
            self.run_chunk(&rows.values()[first * self.features..][..count * self.features], seed)
        };
        let chunks = rows.len().div_ceil(chunk);
        let parts: Vec<_> = match (chunks, self.engine) {
            (1, _) => return run_chunk(0),
            (_, Engine::Kernels) => (0..chunks).into_par_iter().map(run_chunk).collect::<Result<_>>()?,
            (_, Engine::Candle) => (0..chunks).map(run_chunk).collect::<Result<_>>()?,
        };
        let (outputs, gradients): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok((outputs.concat(), gradients.concat()))
    }

    fn chunk_rows(&self, rows: usize) -> usize {
        let held: usize = self.features + self.nodes.iter().map(|node| node.size).sum::<usize>();
        match self.engine {
            Engine::Candle => ((1 << 26) / held).max(1),
            Engine::Kernels => {
                let for_all_threads = rows.div_ceil(rayon::current_num_threads()).max(8 * WORTH_A_THREAD / self.cost());
                let in_cache = ((1 << 22) / held).max(1);
                // Whole vectors of rows, unless one row alone is large.
                for_all_threads.min(if in_cache < LEAST_LANES / 2 {
                    in_cache
                } else {
                    in_cache.next_multiple_of(LEAST_LANES)
                })
            }
        }
    }

    fn run_chunk(&self, x: &[f32], seed: Option<&[f32]>) -> Result<(Vec<f32>, Vec<f32>)> {
        if let Some(chain) = self.chain()? {
            return Ok(chain.run(x, seed));
        }
        let rows = x.len() / self.features;
        let tape = self.forward(Tensor::from_slice(x, (rows, self.features), &self.device)?, None)?;
        let outputs = tape.output().flatten_all()?.to_vec1()?;
        let Some(seed) = seed else { return Ok((outputs, Vec::new())) };
        let seed = Tensor::from_slice(seed, (rows, self.outputs()), &self.device)?;
        let gradients = match self.backward(tape, seed, None)? {
            Some(gradients) => gradients.flatten_all()?.to_vec1()?,
            None => vec![0.0; x.len()],
        };
        Ok((outputs, gradients))
    }

    fn chain(&self) -> Result<Option<&Chain>> {
        if self.engine == Engine::Candle {
            return Ok(None);
        }
        if let Some(chain) = self.chain.get() {
            return Ok(chain.as_ref());
        }
        let chain = Chain::new(self.features, &self.nodes)?;
        Ok(self.chain.get_or_init(|| chain).as_ref())
    }
}

impl Classifier for Network {
    fn features(&self) -> usize {
        self.features
    }

    fn classes(&self) -> usize {
        self.outputs().max(2)
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        logits_of(self.outputs(), self.run(rows, None)?.0)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let (outputs, gradients) = self.run(rows, Some(&margin_seed(self.outputs(), rows.len(), pairs)?))?;
        Ok((logits_of(self.outputs(), outputs)?, Matrix::new(self.features, gradients)?))
    }

    fn network(&self) -> Option<&Network> {
        Some(self)
    }
}
