//! What to do, in names that a user would type.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Measure, Shard};
use crate::attribution::Score;
use crate::boundary::SearchSettings;
use crate::data::{Draw, Metric, ReadOptions};
use crate::train::TrainSettings;

/// One job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The key of all randomness: synthetic data, training and the search.
    pub seed: u64,
    /// The data, which gives the search pools, the range and the mean.
    pub data: DataSource,
    /// The model, or how to train one.
    pub model: ModelSource,
    /// For two classes, the probability above which `threshold_class` is predicted.
    pub threshold: Option<f64>,
    /// The class that the threshold is for. Without it, the second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold_class: Option<String>,
    /// What to compute.
    pub task: Task,
}

impl Request {
    /// A request with default settings.
    pub fn new(data: &str, task: Task) -> Self {
        Self {
            seed: 0,
            data: DataSource { name: data.to_owned(), options: ReadOptions::default(), draw: Draw::default() },
            model: ModelSource::default(),
            threshold: None,
            threshold_class: None,
            task,
        }
    }
}

/// Where the data comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataSource {
    /// A built-in set, a file, or a folder of images.
    pub name: String,
    /// How to read it.
    pub options: ReadOptions,
    /// For a synthetic set, how to draw it.
    #[serde(default)]
    pub draw: Draw,
}

/// Where the model comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelSource {
    /// A `.safetensors` or `.onnx` file. Without it, a model is trained.
    pub file: Option<String>,
    /// How to train.
    pub training: TrainSettings,
    /// What an imported model expects to be subtracted from its input.
    pub mean: Vec<f32>,
    /// What it then expects its input to be divided by.
    pub std: Vec<f32>,
    /// Category columns that arrive one-hot encoded: each one's name and features.
    pub groups: Vec<(String, Vec<String>)>,
    /// A file of the predictions that the model's own framework made, to check ours against.
    pub expect: Option<String>,
    /// The name of the output to explain, where an ONNX model has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// What to compute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// A table's column names, without reading its values.
    #[doc(hidden)]
    Columns,
    /// The data as it is read.
    Data,
    /// A trained model.
    Train,
    /// Samples of the decision boundary.
    Boundary(BoundaryTask),
    /// Explanations of rows.
    Explain(ExplainTask),
    /// The values of the feature of this index, class by class.
    #[doc(hidden)]
    Values(usize),
    /// The model on a plane.
    Map(MapTask),
    /// Baselines or methods side by side.
    Compare(CompareTask),
    /// Methods against the axioms. It needs no data.
    Axioms(AxiomsTask),
}

/// A check of methods against the axioms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AxiomsTask {
    /// The methods' names. Without any, all.
    pub methods: Vec<String>,
}

/// A search for the boundary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BoundaryTask {
    /// How to search.
    pub search: SearchSettings,
    /// Samples only this class's boundary.
    pub against: Option<String>,
}

/// Explanations of rows. [`ExplainSettings`](crate::attribution::ExplainSettings) has the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ExplainTask {
    /// A file of rows to explain in place of the data's.
    pub samples: Option<String>,
    /// The numbers of the rows to explain, from 0. Without it, all.
    pub rows: Option<Vec<RangeInclusive<usize>>>,
    /// Explains only one part of those rows.
    pub shard: Option<Shard>,
    /// One point to explain in place of any row.
    pub point: Option<Vec<f32>>,
    /// A baseline's name, such as `optimal` or `blur:2`, or a file.
    pub baseline: String,
    /// Whether the user left the baseline to its default, and so may not know of the others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_baseline_unnamed: bool,
    /// For the baseline `contrast`: its reference, such as `mean` or `nearest:5`, a row's number, or a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toward: Option<String>,
    /// One point to start from in place of that.
    pub baseline_point: Option<Vec<f32>>,
    /// A method's name, such as `ig` or `shapley:100`.
    pub method: String,
    /// For the method `path`: the columns that move first, in this order.
    pub order: Vec<String>,
    /// For the method `path`: a file of the points to pass through.
    pub via: Option<String>,
    /// For the method `path`: one point to pass through.
    pub via_point: Option<Vec<f32>>,
    /// What "nearest" means.
    pub metric: Option<Metric>,
    /// The quantity that is explained.
    pub score: Score,
    /// The class that positive attributions point to.
    pub target: Option<String>,
    /// The class that they point away from.
    pub against: Option<String>,
    /// Forces Gauss-Legendre quadrature with this many nodes.
    pub steps: Option<usize>,
    /// Columns to hold at each sample's own value.
    pub fixed: Vec<String>,
    /// Also gives the score and gradient at this many points of the path.
    pub path_points: Option<usize>,
    /// The search for the boundary.
    pub search: SearchSettings,
    /// Whether to put each explanation into words, with its counterfactual.
    pub readings: bool,
}

impl Default for ExplainTask {
    fn default() -> Self {
        Self {
            samples: None,
            rows: None,
            shard: None,
            point: None,
            baseline: "optimal".into(),
            is_baseline_unnamed: false,
            toward: None,
            baseline_point: None,
            method: "ig".into(),
            order: Vec::new(),
            via: None,
            via_point: None,
            metric: None,
            score: Score::default(),
            target: None,
            against: None,
            steps: None,
            fixed: Vec::new(),
            path_points: None,
            search: SearchSettings::default(),
            readings: true,
        }
    }
}

/// A comparison of each of some baselines under each of some methods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CompareTask {
    /// The baselines' names. Without any: all that suit the data or, if methods are named, `optimal`.
    pub baselines: Vec<String>,
    /// The methods' names, or `all` for those that suit the model. Without any, `ig`.
    pub methods: Vec<String>,
    /// The rows, and the settings that all share. Without rows, a seeded subset.
    pub explain: ExplainTask,
    /// The baseline whose values fill deleted features. By default `mean`.
    pub fill: Option<String>,
    /// Files of other models of the same data, to measure agreement with.
    pub other_models: Vec<String>,
    /// How many more models to train for that. By default 2, if a small model is trained anyway.
    pub retrain: Option<usize>,
    /// The features that are known to matter: their names, or one file whose row is not zero in them.
    pub truth: Vec<String>,
    /// Measures to leave out.
    pub skip: Vec<Measure>,
}

/// How a map flattens the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum), value(rename_all = "lower"))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum View {
    /// The data's own plane if it has two features, and otherwise a flat slice
    #[default]
    Plane,
    /// UMAP by a distance that counts changes of prediction, over the model's classes
    DeepView,
    /// UMAP by the metric alone
    Umap,
}

/// The model and the data in two dimensions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MapTask {
    /// How to flatten the data.
    pub view: View,
    /// The rows and boundary samples that UMAP lays out. Without it, as many as are quick to compute.
    pub points: Option<usize>,
    /// Whether to keep the distances that UMAP laid out.
    pub distances: bool,
    /// Slices along these two features, with the others at the explained row's values or at their means.
    pub features: Option<[String; 2]>,
    /// If this names a row, it is explained and drawn, and the default slice passes through it and its baseline.
    pub explain: ExplainTask,
    /// Explains a row that is worth looking at if none is named.
    pub(crate) picks_row: bool,
    /// The cells along each side of the background. Without it, as many as are quick to compute.
    pub grid: Option<usize>,
    /// Whether to keep the linear regions.
    pub regions: bool,
    /// The range of each axis of a plane. Without it, a square around the data.
    pub(crate) extent: Option<[(f64, f64); 2]>,
    /// With two features, also gives the walk of this number.
    pub(crate) walk: Option<usize>,
    /// With two features and a small model that is trained here, also gives the map at some points of its training.
    pub(crate) training: bool,
}
