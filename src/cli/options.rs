//! The groups of flags that several commands share.

use clap::Args;

use crate::attribution::Score;
use crate::boundary::SearchSettings;
use crate::data::{Decimal, Draw, Metric, Missing, ReadOptions};
use crate::error::ensure;
use crate::job::{CompareTask, DataSource, ExplainTask, GIVEN_POINT, Measure, ModelSource};
use crate::notation;
use crate::train::{Activation, TrainSettings};

#[derive(Args)]
#[command(next_help_heading = "Reading data")]
pub(super) struct Reading {
    /// The column that holds the classes [default: "label", if there is one]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// A column that names each row; results carry it
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to one-hot encode although they look like numbers
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    category: Vec<String>,
    /// What to do with a missing value
    #[arg(long, value_enum, ignore_case = true, default_value = "refuse")]
    missing: Missing,
    /// Values that stand for a missing one: 999 in any column, or age=999 in one
    #[arg(long, value_name = "CODE,…", value_delimiter = ',', allow_hyphen_values = true)]
    missing_codes: Vec<String>,
    /// The table's first line is a row of data; the columns are named x1, x2, …
    #[arg(long)]
    no_header: bool,
    /// The decimal mark, where a file leaves it open
    #[arg(long, value_enum, ignore_case = true)]
    decimal: Option<Decimal>,
    /// Resize images
    #[arg(long, value_name = "HxW", value_parser = notation::size)]
    resize: Option<[u32; 2]>,
    /// Turn each image upright, as its EXIF orientation asks
    #[arg(long)]
    exif_orientation: bool,
    /// The value of a white pixel [default: 1]
    #[arg(long, value_name = "VALUE")]
    pixel_max: Option<f32>,
    /// Draw this many rows of a synthetic set [default: the paper's]
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// Draw it with this multiple of the paper's noise [default: 1]
    #[arg(long, value_name = "FACTOR")]
    noise: Option<f64>,
}

impl Reading {
    pub fn into_source(self, name: String) -> DataSource {
        let options = ReadOptions {
            label: self.label,
            id: self.id,
            ignore: self.ignore,
            categories: self.category,
            missing: self.missing,
            decimal: self.decimal,
            resize: self.resize,
            pixel_max: self.pixel_max,
            no_header: self.no_header,
            missing_codes: self.missing_codes,
            exif_orientation: self.exif_orientation,
        };
        DataSource { name, options, draw: Draw { size: self.size, noise: self.noise } }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Training (defaults depend on the data)")]
pub(super) struct Training {
    /// The widths of the hidden dense layers
    #[arg(long, value_name = "WIDTH,…", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// For images: one pooled 3×3 convolution for each of these, in place of the paper's
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    channels: Option<Vec<usize>>,
    /// What follows each hidden layer
    #[arg(long, value_enum, ignore_case = true, default_value = "relu")]
    activation: Activation,
    /// Passes over the training rows
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Rows in one update
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Adam's rate at the start; it falls to zero along a cosine
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Decoupled weight decay
    #[arg(long, value_name = "RATE")]
    weight_decay: Option<f64>,
    /// The share of rows kept out of training to measure the model
    #[arg(long, value_name = "SHARE", default_value_t = TrainSettings::default().holdout)]
    holdout: f64,
}

impl From<Training> for TrainSettings {
    fn from(
        Training { hidden, channels, activation, epochs, batch_size, learning_rate, weight_decay, holdout }: Training,
    ) -> Self {
        Self { hidden, channels, activation, epochs, batch_size, learning_rate, weight_decay, holdout }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The model")]
pub(super) struct ModelOptions {
    /// An .onnx file, or a .safetensors file from `train` [default: train one first]
    #[arg(long, value_name = "FILE")]
    model: Option<String>,
    /// The output to explain, where an ONNX model has several
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Check our predictions against those that your framework saved (.csv or .npy)
    #[arg(long, value_name = "FILE")]
    expect: Option<String>,
    /// Subtract this before an imported model: one value, or one for each channel
    #[arg(long, value_name = "VALUE,…", value_delimiter = ',', allow_hyphen_values = true)]
    mean: Vec<f32>,
    /// Then divide by this
    #[arg(long, value_name = "VALUE,…", value_delimiter = ',')]
    std: Vec<f32>,
    /// Sum one-hot features under one name: sex=sex_f,sex_m or 'site=site_*' (repeatable)
    #[arg(long, value_name = "NAME=FEATURE,…", value_parser = notation::group)]
    group: Vec<(String, Vec<String>)>,
    /// With two classes, predict CLASS above this probability, as in died=0.15; a bare P is for the second class
    /// [default: 0.5]
    #[arg(long, value_name = "[CLASS=]P", value_parser = notation::threshold, allow_hyphen_values = true)]
    pub threshold: Option<(Option<String>, f64)>,
    #[command(flatten)]
    training: Training,
}

impl From<ModelOptions> for ModelSource {
    fn from(options: ModelOptions) -> Self {
        let ModelOptions { model, output, expect, mean, std, group, training, .. } = options;
        Self { file: model, training: training.into(), mean, std, groups: group, expect, output }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Informed Baseline Search")]
pub(super) struct Searching {
    /// The number of walks [default: 2000; 256 above 256 features, and 48 above 4096]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// A walk ends where its probability is this close to ½
    #[arg(long, value_name = "T", default_value_t = SearchSettings::default().tolerance)]
    tolerance: f64,
    /// A step goes |p − ½| · SCALE · GAMMA^step of the way to a row of the losing class
    #[arg(long, value_name = "SCALE", default_value_t = SearchSettings::default().step_scale)]
    step_scale: f64,
    /// Below 1, steps shrink
    #[arg(long, default_value_t = SearchSettings::default().gamma)]
    gamma: f64,
    /// A walk fails after this many steps
    #[arg(long, value_name = "N", default_value_t = SearchSettings::default().max_steps)]
    max_steps: usize,
}

impl From<Searching> for SearchSettings {
    fn from(Searching { count, tolerance, step_scale, gamma, max_steps }: Searching) -> Self {
        Self { count, tolerance, step_scale, gamma, max_steps, record: false }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The explanation")]
pub(super) struct Explaining {
    /// contrast (this row's own reasons), optimal (what the model is sensitive to), nearest, random-boundary, zero,
    /// constant:VALUE, mean, gaussian[:SDS], uniform, blur[:PIXELS], max-distance, expected[:ROWS], or a file
    /// [default: optimal]
    #[arg(long, value_name = "NAME|FILE")]
    baseline: Option<String>,
    /// Start from this point in place of a named baseline
    #[arg(
        long,
        value_name = "VALUE,…",
        value_delimiter = ',',
        allow_hyphen_values = true,
        conflicts_with = "baseline"
    )]
    baseline_point: Option<Vec<f32>>,
    /// For the method path: go straight through this one point
    #[arg(long, value_name = "VALUE,…", value_delimiter = ',', allow_hyphen_values = true)]
    via_point: Option<Vec<f32>>,
    /// ig, gradient, gradient-input, perturbation, path, shapley[:ORDERS], deeplift or lrp[:EPSILON]
    #[arg(long, value_name = "NAME", default_value = "ig")]
    method: String,
    /// Also give the score and gradient at N points of the straight path, the first being the baseline (.json, .npz)
    #[arg(long, value_name = "N")]
    path_points: Option<usize>,
    #[command(flatten)]
    shared: Attributing,
}

impl TryFrom<Explaining> for ExplainTask {
    type Error = crate::Error;

    fn try_from(
        Explaining { baseline, baseline_point, via_point, method, path_points, shared }: Explaining,
    ) -> crate::Result<Self> {
        let baseline = baseline.or(baseline_point.as_ref().map(|_| GIVEN_POINT.into()));
        let (task, has_baseline) =
            (Self { method, baseline_point, via_point, path_points, ..shared.into() }, baseline.is_some());
        ensure!(
            task.checked_method()?.takes_baseline() || !has_baseline,
            Settings,
            "the method {} takes no --baseline",
            task.method
        );
        Ok(Self { baseline: baseline.unwrap_or(task.baseline), is_baseline_unnamed: !has_baseline, ..task })
    }
}

#[derive(Args)]
#[command(next_help_heading = "The explanation")]
pub(super) struct Attributing {
    /// What "nearest" means [default: standardized for tables, euclidean for images and synthetic sets]
    #[arg(long, value_enum, ignore_case = true)]
    metric: Option<Metric>,
    /// The quantity to explain
    #[arg(long, value_enum, ignore_case = true, default_value = "probability")]
    score: Score,
    /// The class that positive attributions point to [default: the predicted one]
    #[arg(long, value_name = "CLASS", allow_negative_numbers = true)]
    target: Option<String>,
    /// The class that they point away from [default: the one across the boundary, or the runner-up]
    #[arg(long, value_name = "CLASS", allow_negative_numbers = true)]
    against: Option<String>,
    /// Hold these columns at each row's own value; they are reported as not assessed
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    fix: Vec<String>,
    /// The reference of the baseline contrast: mean (of the other class), nearest[:ROWS], blur[:PIXELS], zero, a row's
    /// number, or a file [default: mean; blur for an image with no other class in the data]
    #[arg(long, value_name = "NAME|ROW|FILE")]
    toward: Option<String>,
    /// Force Gauss-Legendre quadrature with N nodes [default: exact, or refined to 0.5%]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// For the method path: move these columns first, in this order
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    order: Vec<String>,
    /// For the method path: go straight through the rows of this file
    #[arg(long, value_name = "FILE")]
    via: Option<String>,
    #[command(flatten)]
    search: Searching,
}

impl From<Attributing> for ExplainTask {
    fn from(flags: Attributing) -> Self {
        let Attributing { metric, score, target, against, fix: fixed, toward, steps, order, via, search } = flags;
        Self {
            metric,
            score,
            target,
            against,
            fixed,
            toward,
            steps,
            order,
            via,
            search: search.into(),
            ..Self::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The comparison")]
pub(super) struct Comparing {
    /// The baselines, as for explain, or all [default: all; with --methods, optimal]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    baselines: Vec<String>,
    /// The methods, as for explain, or all [default: ig]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    methods: Vec<String>,
    /// The baseline whose values fill deleted features, for every entry [default: mean]
    #[arg(long, value_name = "NAME|FILE")]
    fill: Option<String>,
    /// Other models of the same data, such as folds, to measure agreement with
    #[arg(long, value_name = "FILE,…", value_delimiter = ',')]
    other_models: Vec<String>,
    /// Train N more models for that [default: 2, if a small model is trained anyway]
    #[arg(long, value_name = "N")]
    retrain: Option<usize>,
    /// The features known to matter, or a file whose one row is not zero in them [default: known for
    /// brain, shapes, shapes-fixed and cohort]
    #[arg(long, value_name = "COLUMN,…|FILE", value_delimiter = ',')]
    truth: Vec<String>,
    /// Leave these measures out; instability, agreement and randomized each explain all rows again
    #[arg(long, value_enum, ignore_case = true, value_name = "MEASURE,…", value_delimiter = ',')]
    skip: Vec<Measure>,
}

impl Comparing {
    pub fn into_task(self, explain: ExplainTask) -> CompareTask {
        let Self { baselines, methods, fill, other_models, retrain, truth, skip } = self;
        CompareTask { baselines, methods, explain, fill, other_models, retrain, truth, skip }
    }
}
