//! The values of the symbolic evaluation.

use std::rc::Rc;

use crate::error::{Result, bail};
use crate::model::layer::ValueId;

/// What stands for infinity in a mask or a comparison. Sums of a few of them are still finite in float32.
pub(super) const VAST: f64 = 1e30;

/// A tensor that does not depend on the input. Integers are held as floats, which is exact for any size or index.
#[derive(Clone)]
pub(super) struct Constant {
    pub shape: Vec<usize>,
    pub values: Rc<Vec<f64>>,
    pub is_integer: bool,
}

impl Constant {
    pub fn floats(shape: Vec<usize>, values: Vec<f64>) -> Self {
        Self { shape, values: Rc::new(values), is_integer: false }
    }

    pub fn integers(shape: Vec<usize>, values: impl IntoIterator<Item = i64>) -> Self {
        Self { shape, values: Rc::new(values.into_iter().map(|value| value as f64).collect()), is_integer: true }
    }

    pub fn scalar(value: f64) -> Self {
        Self::floats(Vec::new(), vec![value])
    }

    /// With a vast number for each infinity, which a layer can then hold as a weight. Finite ones stay well below that.
    pub fn bounded(&self) -> Self {
        let bounded = |value: &f64| {
            if value.is_infinite() { value.clamp(-VAST, VAST) } else { value.clamp(-VAST / 100.0, VAST / 100.0) }
        };
        Self { values: Rc::new(self.values.iter().map(bounded).collect()), ..self.clone() }
    }

    /// The one number that all its entries are.
    pub fn uniform(&self) -> Option<f64> {
        self.values.first().copied().filter(|first| self.values.iter().all(|value| value == first))
    }

    pub fn to_integers(&self) -> Vec<i64> {
        self.values.iter().map(|&value| value as i64).collect()
    }
}

/// What a value means if the graph ends with it, so that the logits behind probabilities can be recovered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Plain,
    /// The sigmoid of another value.
    Sigmoid(ValueId),
    /// One minus the sigmoid of another value.
    Complement(ValueId),
    /// Probabilities whose logits are this other value. It may be a single logit `z` for `(0, z)`.
    Probabilities(ValueId),
    /// Their logarithms.
    LogProbabilities(ValueId),
    /// The sum of the sigmoids or probabilities of another value.
    Total(ValueId),
    /// Probabilities that were changed after their sigmoid or softmax.
    Altered,
}

impl Meaning {
    /// What is left of it after some arithmetic. Logarithms of probabilities are logits like any others.
    pub fn changed(self) -> Self {
        if matches!(self, Self::Plain | Self::LogProbabilities(_)) { Self::Plain } else { Self::Altered }
    }

    /// The value that these are the sigmoids or the probabilities of.
    pub fn source(self) -> Option<ValueId> {
        if let Self::Sigmoid(source) | Self::Probabilities(source) = self { Some(source) } else { None }
    }
}

/// A tensor that depends on the input.
#[derive(Clone)]
pub(super) struct Variable {
    pub id: ValueId,
    pub shape: Vec<usize>,
    pub meaning: Meaning,
}

impl Variable {
    pub fn plain(id: ValueId, shape: Vec<usize>) -> Self {
        Self { id, shape, meaning: Meaning::Plain }
    }

    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        Self { shape, ..*self }
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

#[derive(Clone)]
pub(super) enum Value {
    Constant(Constant),
    Variable(Variable),
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl From<Variable> for Value {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<f64> for Value {
    fn from(scalar: f64) -> Self {
        Constant::scalar(scalar).into()
    }
}

impl Value {
    pub fn input(row_shape: &[usize]) -> Self {
        Variable::plain(0, [&[1], row_shape].concat()).into()
    }

    pub fn into_variable(self) -> Result<Variable> {
        match self {
            Self::Variable(variable) => Ok(variable),
            Self::Constant(_) => bail!(Model, "it is not supported on a constant"),
        }
    }

    pub fn shape(&self) -> &[usize] {
        let (Self::Constant(Constant { shape, .. }) | Self::Variable(Variable { shape, .. })) = self;
        shape
    }

    /// The same numbers under another shape of the same size.
    pub fn reshaped(&self, shape: Vec<usize>) -> Self {
        match self {
            Self::Constant(constant) => Constant { shape, ..constant.clone() }.into(),
            Self::Variable(variable) => variable.reshaped(shape).into(),
        }
    }
}
