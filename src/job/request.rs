//! What to do, in names that a user would type.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::attribution::Score;
use crate::boundary::SearchSettings;
use crate::data::{Metric, ReadOptions};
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
    /// For two classes, the probability above which the second is predicted.
    pub threshold: Option<f64>,
    /// What to compute.
    pub task: Task,
}

impl Request {
    /// A request with default settings.
    pub fn new(data: &str, task: Task) -> Self {
        Self {
            seed: 0,
            data: DataSource { name: data.to_owned(), options: ReadOptions::default() },
            model: ModelSource::default(),
            threshold: None,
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
}

/// What to compute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// A table's column names, without reading its values.
    Columns,
    /// The data as it is read.
    Data,
    /// A trained model.
    Train,
    /// Samples of the decision boundary.
    Boundary(BoundaryTask),
    /// Explanations of rows.
    Explain(ExplainTask),
    /// The model on a plane.
    Map(MapTask),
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
    /// One point to explain in place of any row.
    pub point: Option<Vec<f32>>,
    /// `optimal`, `nearest`, `zero`, `mean`, or a file.
    pub baseline: String,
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
    /// Whether to put each explanation into words.
    pub readings: bool,
}

impl Default for ExplainTask {
    fn default() -> Self {
        Self {
            samples: None,
            rows: None,
            point: None,
            baseline: "optimal".into(),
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

/// The model on a plane: the data's own if it has two features, and otherwise a slice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MapTask {
    /// Slices along these two features, with the others at the explained row's values or at their means.
    pub features: Option<[String; 2]>,
    /// If this names a row, it is explained and drawn, and the default slice passes through it and its baseline.
    pub explain: ExplainTask,
    /// Explains a row that is worth looking at if none is named.
    pub picks_row: bool,
    /// The cells along each side of the background. Without it, as many as are quick to compute.
    pub grid: Option<usize>,
    /// Whether to keep the linear regions.
    pub regions: bool,
}
