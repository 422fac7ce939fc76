//! What the methods ask of a model.

use candle_core::{DType, Device, Module, Tensor, Var};
use serde::{Deserialize, Serialize};

use super::{Network, vectorized};
use crate::Matrix;
use crate::error::{Error, Result, ensure};

/// Two classes, whose margin is `logit[target] − logit[against]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassPair {
    /// The class that a positive margin favours.
    pub target: usize,
    /// The class that a negative margin favours.
    pub against: usize,
}

impl ClassPair {
    /// The margin, given one row's logits.
    #[inline]
    pub fn margin(self, logits: &[f32]) -> f64 {
        f64::from(logits[self.target]) - f64::from(logits[self.against])
    }

    pub(crate) fn contains(self, class: usize) -> bool {
        self.target == class || self.against == class
    }

    /// The one of the two that is not `class`.
    pub(crate) fn other(self, class: usize) -> usize {
        if self.target == class { self.against } else { self.target }
    }
}

/// A differentiable classifier. Rows are flat and in the user's own units.
pub trait Classifier: Sync {
    /// The length of a row.
    fn features(&self) -> usize;

    /// The number of logits, which is at least 2. A model with one output `z` has the logits `(0, z)`.
    fn classes(&self) -> usize;

    /// One row of logits for each row.
    fn logits(&self, rows: &Matrix) -> Result<Matrix>;

    /// The logits, and the gradient by each row of its own pair's margin.
    ///
    /// A pair of a class with itself asks for the gradient of that class's logit alone. Only a classifier that has a
    /// [`Self::network`] or sets [`Hints::has_class_gradients`] is asked so.
    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)>;

    /// The layers, if they are known. Exact IG and the exact boundary need them.
    fn network(&self) -> Option<&Network> {
        None
    }

    /// How it is best called.
    fn hints(&self) -> Hints {
        Hints::default()
    }
}

/// What a [`Classifier`] says about how it is best called.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hints {
    /// Roughly, the multiply-adds for one row: about 2 billion for a photo in ResNet-18. A slow classifier gets smaller
    /// pieces of work between reports of progress. Above 200 million the contrast's integral takes fewer nodes, and
    /// above 2 billion the foot point takes fewer steps. By default it is the network's, or 100 for each feature.
    pub cost: Option<usize>,
    /// This many samples or walks advance together, if there are so many, for a classifier whose every call is dear.
    pub batch: Option<usize>,
    /// Whether it must be called only from the thread that asked for the work.
    pub is_single_threaded: bool,
    /// Whether it gives the gradient of one class's own logit, for a pair of that class with itself.
    pub has_class_gradients: bool,
    /// Whether its gradient is taken on trust. Otherwise an explainer first holds it against differences of the logits.
    pub is_gradient_trusted: bool,
}

/// Any candle [`Module`] as a [`Classifier`], differentiated by candle's autograd.
///
/// That autograd is wrong for `max_pool2d` (a quarter of the truth for a 2 × 2 window), and silently stops at
/// `softmax_last_dim` and the fused `layer_norm`. An explainer checks the gradient, and stops for such a model.
/// Export such a model to ONNX instead: [`Network`] has its own backward pass.
pub struct ModuleClassifier<M> {
    module: M,
    shape: Vec<usize>,
    outputs: usize,
    device: Device,
}

impl<M: Module + Sync> ModuleClassifier<M> {
    /// Wraps a module that maps a float32 batch of rows of `shape` to logits, with one output or one for each class.
    pub fn new(module: M, shape: &[usize], device: &Device) -> Result<Self> {
        let probe = Tensor::zeros([&[1], shape].concat(), DType::F32, device)?;
        let outputs = module.forward(&probe)?.elem_count();
        ensure!(outputs > 0 && probe.elem_count() > 0, Model, "the module has no input or no output");
        Ok(Self { module, shape: shape.to_vec(), outputs, device: device.clone() })
    }

    fn batch(&self, rows: &Matrix) -> Result<Tensor> {
        check_rows(self, rows)?;
        Ok(Tensor::from_slice(rows.values(), [&[rows.len()], self.shape.as_slice()].concat(), &self.device)?)
    }
}

impl<M: Module + Sync> Classifier for ModuleClassifier<M> {
    fn features(&self) -> usize {
        self.shape.iter().product()
    }

    fn classes(&self) -> usize {
        self.outputs.max(2)
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        logits_of(self.outputs, self.module.forward(&self.batch(rows)?)?.flatten_all()?.to_vec1()?)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let x = Var::from_tensor(&self.batch(rows)?)?;
        let y = self.module.forward(&x)?.flatten_all()?;
        let seed = Tensor::new(margin_seed(self.outputs, rows.len(), pairs)?, &self.device)?;
        let gradients = (&y * seed)?.sum_all()?.backward()?;
        let gradient =
            gradients.get(&x).ok_or_else(|| Error::Model("candle finds no gradient by the module's input".into()))?;
        Ok((logits_of(self.outputs, y.to_vec1()?)?, Matrix::new(self.features(), gradient.flatten_all()?.to_vec1()?)?))
    }

    fn hints(&self) -> Hints {
        Hints { has_class_gradients: true, ..Hints::default() }
    }
}

pub(crate) fn check_rows(classifier: &(impl Classifier + ?Sized), rows: &Matrix) -> Result<()> {
    let (wanted, found) = (classifier.features(), rows.columns());
    ensure!(wanted == found, Data, "the model takes {wanted} features, and the rows have {found}");
    Ok(())
}

pub(super) fn logits_of(outputs: usize, values: Vec<f32>) -> Result<Matrix> {
    match outputs {
        1 => Matrix::new(2, values.iter().map(|&z| [0.0, z]).collect::<Vec<_>>().into_flattened()),
        _ => Matrix::new(outputs, values),
    }
}

/// For each row, the weights on a model's outputs that sum them to its pair's margin.
pub(super) fn margin_seed(outputs: usize, rows: usize, pairs: &[ClassPair]) -> Result<Vec<f32>> {
    let classes = outputs.max(2);
    // Without a branch, so that it is vectorised.
    let check = |(bits, has_own_logit), pair: &ClassPair| {
        (bits | pair.target | pair.against, has_own_logit | (pair.target == pair.against))
    };
    let (bits, has_own_logit) = vectorized(
        #[inline(always)]
        || pairs.iter().fold((0, false), check),
    );
    ensure!(
        pairs.len() == rows && (bits < classes || pairs.iter().all(|pair| pair.target.max(pair.against) < classes)),
        Settings,
        "each row needs one pair of the model's {classes} classes"
    );
    if outputs == 1 {
        ensure!(!has_own_logit, Settings, "a model with one output has no logit for each class");
        return Ok(pairs.iter().map(|pair| (pair.target as i32 - pair.against as i32) as f32).collect());
    }
    let mut seed = vec![0.0; rows * outputs];
    for (seed, pair) in seed.chunks_exact_mut(outputs).zip(pairs) {
        seed[pair.target] += 1.0;
        seed[pair.against] -= f32::from(pair.against != pair.target);
    }
    Ok(seed)
}
