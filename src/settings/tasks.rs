//! The settings of each task.

use std::ops::RangeInclusive;

use super::Bearing::{Extras, Input, Numbers, Rows, Values};
use super::Owner::{self, Data};
use super::declare::settings;
use super::{Baseline, DEFAULT_BASELINE, Measure, Method, Metric, Named, Score, Shard, Toward, View};

/// What a task calls a baseline that was given as a point.
pub(crate) const GIVEN_POINT: &str = "(point)";

settings! {
    /// Explanations of rows.
    pub struct ExplainTask under "The explanation" {
        /// A file of rows to explain in place of the data's.
        pub samples: Option<String> => SAMPLES: Data.flag("samples", "FILE", Input),
        /// The rows to explain, from 0, as in 0,7,20-29. By default all are, but a comparison draws up to 100 at random.
        pub rows: Option<Vec<RangeInclusive<usize>>> => ROWS: Data.flag("rows", "ROWS", Rows),
        /// The rows to explain, by their entries in the id column or, for images, by their paths.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub ids: Vec<String> => IDS: Data.flag("ids", "ID,…", Rows),
        /// Explains only part I, from 0, of N equal parts of the rows, which can be merged later.
        pub shard: Option<Shard> => SHARD: Data.flag("shard", "I/N", Rows),
        /// One point to explain in place of any row.
        pub point: Option<Vec<f32>> => POINT: Data.flag("point", "VALUE,…", Rows).signed(),
        /// A baseline's name, or a file. Some take a number: constant:VALUE, gaussian:DEVIATIONS, blur:PIXELS and expected:ROWS.
        pub baseline: Named<Baseline> = DEFAULT_BASELINE.into() => BASELINE: Owner::View.flag("baseline", "NAME|FILE", Numbers),
        /// The reference of the baseline contrast: mean (of the other class), nearest:ROWS, blur:PIXELS, zero, a row's
        /// number, or a file. By default it is the mean if that is like a real row, and otherwise nearer rows. An image
        /// with few others in the data gets its blur.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub toward: Option<Named<Toward>> => TOWARD: Data.flag("toward", "NAME|ROW|FILE", Numbers),
        /// One point to start from in place of a named baseline.
        pub baseline_point: Option<Vec<f32>> => BASELINE_POINT: Data.flag("baseline-point", "VALUE,…", Values).signed(),
        /// ig, gradient, gradient-input, perturbation, path, shapley, shapley:ORDERS, deeplift, lrp or lrp:EPSILON.
        pub method: Named<Method> = "ig".into() => METHOD: Owner::View.flag("method", "NAME", Numbers),
        /// For the method path: the columns that move first, in this order.
        pub order: Vec<String> => ORDER: Data.flag("order", "COLUMN,…", Numbers),
        /// For the method path: a file of the points to pass through.
        pub via: Option<String> => VIA: Data.flag("via", "FILE", Input),
        /// For the method path: one point to pass through.
        pub via_point: Option<Vec<f32>> => VIA_POINT: Data.flag("via-point", "VALUE,…", Values).signed(),
        /// How the distance from a row to its baseline is measured. By default it is standardized for tables, and euclidean for images and for the sets
        /// custom, spiral and three.
        pub metric: Option<Metric> => METRIC: Data.flag("metric", "METRIC", Numbers),
        /// The quantity that is explained.
        pub score: Score => SCORE: Owner::View.flag("score", "SCORE", Numbers),
        /// The class that positive attributions point to. By default it is the predicted one.
        pub target: Option<String> => TARGET: Data.flag("target", "CLASS", Numbers),
        /// The class that negative attributions point to. By default it is the one across the boundary, or the runner-up. The
        /// contrast of an image among many classes takes one that the model clearly rejects.
        pub against: Option<String> => AGAINST: Data.flag("against", "CLASS", Numbers),
        /// Computes the integral from this many points of the path (Gauss-Legendre nodes). By default it is exact, or takes points until its error is under 0.5%.
        pub steps: Option<usize> => STEPS: Owner::View.flag("steps", "N", Numbers),
        /// Columns to hold at each row's own value. They are reported as not assessed.
        pub fixed: Vec<String> => FIX: Data.flag("fix", "COLUMN,…", Numbers),
        /// Columns that a counterfactual leaves alone. It changes no attribution.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub immutable: Vec<String> => IMMUTABLE: Data.flag("immutable", "COLUMN,…", Extras),
        /// How a counterfactual may change a column of numbers: bmi=down, activity=up, or a range, as in bmi=18.5..30.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub allow: Vec<String> => ALLOW: Data.flag("allow", "COLUMN=CHANGE,…", Extras),
        /// A NIfTI file on the scans' grid. Where it is 0, each scan keeps its own values, which are not assessed.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mask: Option<String> => MASK: Data.flag("mask", "FILE", Input),
        /// A NIfTI file on the scans' grid, with a whole number for each region. Attributions are summed by region.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub atlas: Option<String> => ATLAS: Data.flag("atlas", "FILE", Input),
        /// A table of each region's number and name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub atlas_names: Option<String> => ATLAS_NAMES: Data.flag("atlas-names", "FILE", Input),
        /// If the results are to be written as NIfTI maps: of how many scans at the most.
        #[serde(skip)]
        pub(crate) most_maps: Option<usize>,
        /// Whether the rows will be summed up. By default they are if they have columns, channels or regions.
        #[serde(skip)]
        pub(crate) for_summaries: Option<bool>,
        /// Also gives the score and gradient at this many points of the straight path, the first being the baseline.
        pub path_points: Option<usize> => PATH_POINTS: Owner::View.flag("path-points", "N", Extras),
        /// The search for the boundary.
        pub search: SearchSettings,
        /// Whether to put each explanation into words, with its counterfactual.
        pub readings: bool = true,
    }
}

impl ExplainTask {
    /// The baseline with its reference, as far as their names tell.
    pub(crate) fn named_baseline(&self) -> crate::Result<Baseline> {
        Ok(match (self.baseline.get()?, &self.toward) {
            (Baseline::Contrast(_), Some(toward)) => Baseline::Contrast(toward.get()?.clone()),
            (named, _) => named.clone(),
        })
    }

    /// Without the rows and the points that it names, which a click or a drag on the page changes.
    pub(crate) fn unplaced(&self) -> Self {
        Self { rows: None, ids: Vec::new(), point: None, baseline_point: None, via_point: None, ..self.clone() }
    }
}

settings! {
    /// How to search.
    pub struct SearchSettings under "Informed Baseline Search" {
        /// The number of walks. Each starts at a random row and ends at one sample of the decision boundary. By default it is 2,000, or 256 above 256 features and 48 above 4,096.
        pub count: Option<usize> => COUNT: Owner::View.flag("count", "N", Numbers),
        /// A walk ends when its probability is this close to that of the boundary.
        pub tolerance: f64 = 0.001 => TOLERANCE: Owner::View.flag("tolerance", "T", Numbers),
        /// Scales a walk's steps. At the probability p, a step covers |p − ½| · scale · gamma^step of the way to a row of the other class.
        pub step_scale: f64 = 0.5 => STEP_SCALE: Owner::View.flag("step-scale", "SCALE", Numbers),
        /// Shrinks each step by this factor, which is above 0 and at most 1. Below 1, a walk can stall.
        pub gamma: f64 = 1.0 => GAMMA: Owner::View.flag("gamma", "GAMMA", Numbers),
        /// A walk fails after this many steps.
        pub max_steps: usize = 2_000 => MAX_STEPS: Owner::View.flag("max-steps", "N", Numbers),
        /// Keeps every step of every walk.
        pub record: bool => RECORD: Owner::View.switch("record", Extras),
    }
}

settings! {
    /// A search for the boundary.
    pub struct BoundaryTask under "Informed Baseline Search" {
        /// How to search.
        pub search: SearchSettings,
        /// Samples only this class's boundary.
        pub against: Option<String> => BOUNDARY_OF: Data.flag("against", "CLASS", Numbers),
    }
}

settings! {
    /// A comparison of each of some baselines under each of some methods.
    pub struct CompareTask under "The comparison" {
        /// The baselines' names, or all. By default they are all that suit the data or, if methods are named, contrast.
        pub baselines: Vec<Named<Baseline>> => BASELINES: Owner::View.flag("baselines", "NAME|FILE,…", Numbers),
        /// The methods' names, or all for those that suit the model. By default it is ig.
        pub methods: Vec<Named<Method>> => METHODS: Owner::View.flag("methods", "NAME,…", Numbers),
        /// The rows, and the settings that all share.
        pub explain: ExplainTask,
        /// The baseline whose values fill deleted features, for every entry. By default it is mean.
        pub fill: Option<Named<Baseline>> => FILL: Owner::View.flag("fill", "NAME|FILE", Numbers),
        /// Files of other models of the same data, such as folds, to measure agreement with.
        pub other_models: Vec<String> => OTHER_MODELS: Owner::Model.flag("other-models", "FILE,…", Input),
        /// How many more models to train for that. By default it is 2, if a small model is trained anyway.
        pub retrain: Option<usize> => RETRAIN: Owner::Model.flag("retrain", "N", Extras),
        /// The features that are known to matter, or a file whose one row is not zero in them. They are known already
        /// for brain, shapes, shapes-fixed, heartbeats, motif and cohort.
        pub truth: Vec<String> => TRUTH: Data.flag("truth", "COLUMN,…|FILE", Input),
        /// Measures to leave out. Instability, agreement and randomized each explain all rows again.
        pub skip: Vec<Measure> => SKIP: Owner::View.flag("skip", "MEASURE,…", Extras),
        /// Takes as few rows, nodes and measures as let a browser finish within a minute.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub(crate) is_brief: bool,
    }
}

settings! {
    /// The model and the data in two dimensions.
    pub struct MapTask under "The map" {
        /// How to flatten the data.
        pub view: View => VIEW: Owner::View.flag("view", "VIEW", Extras),
        /// The rows and boundary samples that UMAP lays out. By default they are 480, and fewer for a large model.
        pub points: Option<usize> => POINTS: Owner::View.flag("points", "N", Extras),
        /// Keeps the distances that UMAP laid out.
        pub distances: bool => DISTANCES: Owner::View.switch("distances", Extras),
        /// Slices along these two features, with the others at the explained row's values or at their means.
        pub features: Option<[String; 2]> => FEATURES: Data.flag("features", "ACROSS,UP", Extras),
        /// If this names a row, it is explained and drawn, and the default slice passes through it and its baseline.
        pub explain: ExplainTask,
        /// Explains a row that is worth looking at if none is named.
        pub(crate) picks_row: bool,
        /// The cells along each side of the background. By default they are as many as are quick to compute, but the
        /// command line draws a plane with 160.
        pub grid: Option<usize> => GRID: Owner::View.flag("grid", "N", Extras),
        /// Also gives the network's linear regions.
        pub regions: bool => REGIONS: Owner::View.switch("regions", Extras),
        /// The range of each axis of a plane. Without it, a square around the data.
        pub(crate) extent: Option<[(f64, f64); 2]>,
        /// With two features, also gives the walk of this number.
        pub(crate) walk: Option<usize>,
        /// With two features and a small model that is trained here, also gives the map at some points of its training.
        pub(crate) training: bool,
    }
}

settings! {
    /// A check of methods against the axioms.
    pub struct AxiomsTask under "The check" {
        /// The methods' names. By default all are checked.
        pub methods: Vec<Named<Method>> => CHECKED_METHODS: Owner::View.flag("methods", "NAME,…", Numbers),
    }
}
