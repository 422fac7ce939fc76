//! What a front end holds in memory, in place of a file.

use std::sync::Arc;

use crate::data::{Dataset, Frame, Input, Intake, Texts};
use crate::error::Result;
use crate::model::Classifier;

/// Gives a classifier for this data, with a note that says how it runs.
pub type Lender = dyn Fn(&Dataset) -> Result<(ExternalModel, String)>;

/// What a name in a request can stand for.
pub enum InMemoryInput {
    /// The bytes of an `.npy` or `.npz` file.
    Array(Vec<u8>),
    /// The bytes of any other file.
    File(Vec<u8>),
    /// A data frame. Under the name `ROWS[COLUMN]`, it is one more column that can divide those rows in a report.
    Frame(Frame),
    /// Rows that are made of others, which are held too.
    Composed(Composed),
    /// A model of another framework, which needs the data to tell how it is fed.
    Model {
        /// Called once the data is read.
        lend: Box<Lender>,
        /// The columns that it takes, if it knows them.
        intake: Option<Intake>,
    },
}

/// How rows are made of others.
#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Composed {
    /// One for each of the model's inputs.
    Inputs(Vec<HeldInput>),
    /// Texts, with the name of as many rows that have their labels.
    Texts(Arc<Texts>, String),
    /// Some rows of a set that is too large to hold.
    Excerpt {
        /// Their name.
        held: String,
        /// Their numbers in the set, in rising order.
        numbers: Vec<usize>,
        /// The rows in the set.
        of: usize,
    },
}

/// One of a model's inputs.
#[derive(serde::Deserialize)]
pub struct HeldInput {
    pub(super) input: Input,
    pub(super) held: String,
    /// Whether the label, the id and the columns to leave out are its own.
    pub(super) has_roles: bool,
    pub(super) intake: Option<Intake>,
}

/// How a model of another framework runs.
pub enum ExternalModel {
    /// On footpoint's own kernels, from these bytes of an ONNX file.
    Onnx(Vec<u8>),
    /// In that framework.
    Classifier {
        /// It applies the request's `mean`, `std` and `output` itself.
        classifier: Arc<dyn Classifier + Send>,
        /// The numbers that it puts out for a row, which for two classes may be one.
        outputs: usize,
        /// Whether its logits were recovered from probabilities.
        is_probability: bool,
        /// Whether each of them is a yes or no of its own.
        are_labels: bool,
        /// The names of its classes, if it knows them.
        classes: Option<Vec<String>>,
        /// What results record of it.
        sha256: String,
    },
}
