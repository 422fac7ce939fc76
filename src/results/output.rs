//! What a job gives back.

use serde::{Deserialize, Serialize};

use super::axioms::AxiomTable;
use super::comparison::Comparison;
use super::explanations::Results;
use super::map::Map;
use super::provenance::Settings;
use crate::Matrix;
use crate::boundary::BoundarySamples;
use crate::data::{Kind, Schema};
use crate::train::Training;

/// The result of a [`Task`](crate::settings::Task).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Output {
    /// A table's columns.
    #[doc(hidden)]
    Columns(Columns),
    /// The data.
    Data(DataRows),
    /// A trained model.
    Model(Trained),
    /// Boundary samples.
    Boundary(Box<BoundaryResults>),
    /// Explanations.
    Explanations(Box<Results>),
    /// One feature's values.
    #[doc(hidden)]
    Values(FeatureValues),
    /// A map.
    Map(Box<Map>),
    /// Baselines or methods side by side.
    Comparison(Box<Comparison>),
    /// Methods against the axioms.
    Axioms(AxiomTable),
    /// The numbers behind the figures and tables for a paper.
    #[cfg(not(target_arch = "wasm32"))]
    #[serde(skip_deserializing)]
    Report(Box<super::report::Report>),
}

/// A table's columns, and what else the page needs to know of the files before it can ask for more.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Columns {
    /// Their names. Arrays and images have none.
    pub names: Vec<String>,
    /// The one that most likely holds the classes.
    pub likely_label: Option<String>,
    /// Whether the model takes only some of the columns, and nothing shows which.
    pub(crate) is_label_in_doubt: bool,
    /// Whether the rows come in a form that has no labels.
    pub(crate) is_unlabelled: bool,
    pub(crate) kind: &'static Kind,
    pub(crate) model: Option<ModelFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModelFacts {
    /// The shape of the row that it takes.
    pub shape: Vec<usize>,
    /// Whether that shape is its own, and not one that it leaves to the data.
    pub has_fixed_shape: bool,
    /// Whether it takes colour images and has ImageNet's 1,000 classes, which it does not name.
    pub seems_for_imagenet: bool,
    /// The value of a white pixel, if it scales its pixels itself.
    pub own_white: Option<f32>,
    /// The files that it keeps its weights in.
    pub side_files: Vec<String>,
    /// False only if the data is a built-in set, and nothing shows that the model was made for it.
    pub may_be_for_data: bool,
}

/// A data set's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataRows {
    /// Their features.
    pub schema: Schema,
    /// Their values.
    pub rows: Matrix,
    /// The classes, if the rows are labelled.
    pub classes: Vec<String>,
    /// Each row's index among the classes.
    pub labels: Vec<usize>,
    /// For `cohort`, each row's true term for each feature, with a category's on its first. For the shapes and the
    /// heartbeats, 1 in the features that tell the class.
    #[serde(default)]
    pub truth: Option<Matrix>,
}

/// A trained model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trained {
    /// Its `.safetensors` file.
    #[serde(with = "serde_bytes")]
    pub file: Vec<u8>,
    /// How the training went.
    pub training: Training,
}

/// The results of `boundary`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BoundaryResults {
    /// The version of this format.
    pub format: u32,
    /// The features.
    pub schema: Schema,
    /// The classes that each sample's pair indexes.
    pub classes: Vec<String>,
    /// How to repeat the run.
    pub settings: Settings,
    /// The samples and the failed walks.
    pub found: BoundarySamples,
}

/// One feature's values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeatureValues {
    /// Its index.
    pub feature: usize,
    /// For each class, its values in the rows with that label or, without labels, that prediction.
    pub of_class: Vec<Vec<f32>>,
}
