//! A job's classifier: a network whose layers are known, or one that a front end lends.

use std::sync::Arc;

use super::{ChosenOutput, ClassPair, Classifier, Hints, Model, Network, Origin};
use crate::Matrix;
use crate::error::Result;
use crate::model::Declared;

#[derive(Clone)]
pub(crate) enum AnyClassifier {
    Own(Network),
    Lent { classifier: Arc<dyn Classifier + Send>, outputs: usize },
}

pub(crate) type AnyModel = Model<AnyClassifier>;

impl AnyClassifier {
    pub fn get(&self) -> &dyn Classifier {
        match self {
            Self::Own(network) => network,
            Self::Lent { classifier, .. } => &**classifier,
        }
    }

    /// The numbers that it puts out for a row, which for two classes may be one.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Own(network) => network.outputs(),
            Self::Lent { outputs, .. } => *outputs,
        }
    }

    /// For a classifier with one output `z`: the one whose output is `(z − centre) × scale`.
    pub fn shifted(&self, centre: f32, scale: f32) -> Result<Self> {
        Ok(match self {
            Self::Own(network) => Self::Own(network.in_front_of(&[[centre, scale, 0.0]])?),
            Self::Lent { classifier, .. } => {
                Self::Lent { classifier: Arc::new(Shifted { inner: classifier.clone(), centre, scale }), outputs: 1 }
            }
        })
    }

    /// The classifier of two classes that one of its outputs is the logit of.
    pub fn only(&self, output: usize) -> Self {
        match self {
            Self::Own(network) => Self::Own(network.only(output)),
            Self::Lent { classifier, .. } => {
                Self::Lent { classifier: Arc::new(Only(classifier.clone(), output)), outputs: 1 }
            }
        }
    }

    /// Roughly, the multiply-adds of one row's forward pass.
    pub fn cost(&self) -> usize {
        match self {
            Self::Own(network) => network.cost(),
            Self::Lent { classifier, .. } => classifier.hints().cost.unwrap_or(100 * classifier.features()).max(1),
        }
    }
}

/// A lent classifier's one output, less a centre and times a scale.
struct Shifted {
    inner: Arc<dyn Classifier + Send>,
    centre: f32,
    scale: f32,
}

impl Shifted {
    fn shift(&self, mut logits: Matrix) -> Matrix {
        logits.values_mut().iter_mut().skip(1).step_by(2).for_each(|z| *z = (*z - self.centre) * self.scale);
        logits
    }
}

impl Classifier for Shifted {
    fn features(&self) -> usize {
        self.inner.features()
    }

    fn classes(&self) -> usize {
        2
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        Ok(self.shift(self.inner.logits(rows)?))
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let (logits, mut gradients) = self.inner.logits_and_gradients(rows, pairs)?;
        gradients.values_mut().iter_mut().for_each(|gradient| *gradient *= self.scale);
        Ok((self.shift(logits), gradients))
    }

    fn hints(&self) -> Hints {
        self.inner.hints()
    }
}

/// One of a lent classifier's outputs.
struct Only(Arc<dyn Classifier + Send>, usize);

impl Only {
    fn pick(&self, logits: Matrix) -> Matrix {
        Matrix::from_rows(2, logits.rows().map(|row| [0.0, row[self.1]]))
    }
}

impl Classifier for Only {
    fn features(&self) -> usize {
        self.0.features()
    }

    fn classes(&self) -> usize {
        2
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        Ok(self.pick(self.0.logits(rows)?))
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        let (logits, mut gradients) =
            self.0.logits_and_gradients(rows, &vec![ClassPair { target: self.1, against: self.1 }; pairs.len()])?;
        let turned = gradients.rows_mut().zip(pairs).filter(|(_, pair)| pair.target == 0);
        turned.flat_map(|(row, _)| row).for_each(|slope| *slope = -*slope);
        Ok((self.pick(logits), gradients))
    }

    fn hints(&self) -> Hints {
        self.0.hints()
    }
}

impl Classifier for AnyClassifier {
    fn features(&self) -> usize {
        self.get().features()
    }

    fn classes(&self) -> usize {
        self.get().classes()
    }

    fn logits(&self, rows: &Matrix) -> Result<Matrix> {
        self.get().logits(rows)
    }

    fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> Result<(Matrix, Matrix)> {
        self.get().logits_and_gradients(rows, pairs)
    }

    fn network(&self) -> Option<&Network> {
        self.get().network()
    }

    fn hints(&self) -> Hints {
        self.get().hints()
    }
}

impl<N> Model<N> {
    fn with_network<M>(self, change: impl FnOnce(N) -> M) -> Model<M> {
        let Self { network, shape, inputs, schema, classes, origin, intake } = self;
        Model { network: change(network), shape, inputs, schema, classes, origin, intake }
    }
}

impl From<Model> for AnyModel {
    fn from(model: Model) -> Self {
        model.with_network(AnyClassifier::Own)
    }
}

impl AnyModel {
    /// It names neither its features nor its classes.
    pub(crate) fn lent(network: AnyClassifier, shape: &[usize], declared: Declared) -> Self {
        let name =
            if matches!(declared, Declared::Probabilities | Declared::Labels) { "probabilities" } else { "logits" }
                .into();
        let origin = Origin::Imported(ChosenOutput { name, others: Vec::new(), declared });
        Self { network, shape: shape.to_vec(), inputs: Vec::new(), schema: None, classes: None, origin, intake: None }
    }

    /// `None` if the classifier is lent.
    pub(crate) fn own(&self) -> Option<Model> {
        let network = self.network.network()?.clone();
        Some(self.clone().with_network(|_| network))
    }
}
