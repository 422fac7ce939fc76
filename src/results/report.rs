//! What many explanations say together: the numbers behind a report, as its JSON file holds them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::explanations::Results;
use crate::attribution::Explanation;
use crate::settings::Request;

/// A group with fewer rows gets no interval, and has no place in an aggregate report.
pub(crate) const LEAST_ROWS: usize = 5;

/// The results of `report`. [`write`](crate::report::write) gives its numbers as JSON, and its figures as HTML.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub(crate) format: u32,
    pub(crate) is_aggregate: bool,
    /// The name of the baseline behind the importance, the dependence and the groups, if the method takes one.
    pub(crate) summaries_from: Option<&'static str>,
    pub(crate) trust: Trust,
    /// Each input's or channel's mean share of a row's own attribution, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) shares: Vec<(String, f64)>,
    /// For texts: each class's leading words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) words: Vec<RankedWord>,
    /// In falling order. Images have none.
    pub(crate) importance: Vec<Importance>,
    pub(crate) by_class: Split,
    pub(crate) right_and_wrong: Split,
    pub(crate) subgroups: Vec<Split>,
    pub(crate) dependence: Vec<Dependence>,
    pub(crate) models: Vec<Member>,
    pub(crate) agreement: Vec<ModelPair>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) computation: Computation,
    /// The class that the dependence is oriented toward.
    #[serde(skip)]
    pub(crate) toward: usize,
    /// Whether it has only the rows whose likeliest label is its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_of_likeliest: bool,
    /// For images and signals.
    #[serde(skip)]
    pub(crate) cases: Vec<Cases>,
    /// The first model's run, with only the rows that are shown one by one.
    #[serde(skip)]
    pub(crate) run: Results,
    /// The index of the model that explained each of those.
    #[serde(skip)]
    pub(crate) models_of_rows: Vec<usize>,
    /// What was asked for.
    pub(crate) request: Request,
    /// For a model with several labels: the report of each, of which the fields above repeat the first.
    #[serde(skip)]
    pub(crate) labels: Vec<Report>,
}

impl Report {
    /// `None` if there are none.
    pub(crate) fn of_labels(labels: Vec<Self>) -> Option<Self> {
        Some(Self { labels: labels.clone(), ..labels.into_iter().next()? })
    }

    /// Each label's name and report or, for any other model, only itself.
    pub(crate) fn sections(&self) -> Vec<(Option<&str>, &Self)> {
        match self.labels.is_empty() {
            true => vec![(None, self)],
            false => self.labels.iter().map(|own| (Some(own.run.classes[1].as_str()), own)).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Performance {
    /// By their names, such as `auc`.
    #[serde(flatten)]
    measures: BTreeMap<&'static str, f64>,
    intervals: BTreeMap<&'static str, [f64; 2]>,
    /// The rows that are labelled with the class that the report points toward.
    pub events: Option<usize>,
    pub calibration: Vec<CalibrationBin>,
    /// Whether all rows are predicted as one class, as when only those at high risk were explained.
    pub is_one_sided: bool,
}

impl Performance {
    pub fn put(&mut self, name: &'static str, [value, low, high]: [f64; 3]) {
        if value.is_finite() {
            self.measures.insert(name, value);
            self.intervals.insert(name, [low, high]);
        }
    }

    /// With the ends of its 95% interval.
    pub fn get(&self, name: &str) -> Option<[f64; 3]> {
        let [low, high] = *self.intervals.get(name)?;
        Some([self.measures[name], low, high])
    }
}

/// Rows with similar probabilities: the mean of those, and the share that has the event, with its interval.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct CalibrationBin {
    pub rows: usize,
    pub predicted: f64,
    pub observed: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RankedWord {
    /// The class whose texts are counted.
    pub toward: String,
    /// In lower case.
    pub word: String,
    /// How often it stands in them, and in how many.
    pub count: usize,
    pub texts: usize,
    /// Of its attributions.
    pub total: f64,
    pub mean: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Trust {
    pub rows: usize,
    /// More than the rows if several models each explained them.
    pub explanations: usize,
    #[serde(flatten)]
    pub performance: Performance,
    /// The rows that repeat an earlier one's values and label exactly, and have no id in common with it.
    pub copies: usize,
    pub accuracy: Option<f64>,
    /// That of always predicting the most frequent label.
    pub majority_accuracy: Option<f64>,
    pub unexplained: Vec<Count>,
    pub warnings: Vec<Count>,
    pub other_baseline: Option<OtherBaseline>,
}

/// How often something happened. An aggregate report withholds a count under [`LEAST_ROWS`].
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Count {
    pub kind: String,
    pub count: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct OtherBaseline {
    pub baseline: &'static str,
    pub rows: usize,
    #[serde(flatten)]
    pub agreement: Agreement,
}

/// Of two rankings by mean absolute attribution.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Agreement {
    pub rank_correlation: f64,
    /// Of this many leading columns or pixels, `shared` lead in both.
    pub leading: usize,
    pub shared: usize,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Importance {
    pub column: String,
    pub mean_absolute: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// From 1. Equal columns share the best of their ranks.
    pub rank: usize,
    pub rank_low: Option<usize>,
    pub rank_high: Option<usize>,
    pub direction: Option<Direction>,
}

/// Which values of a column push toward a class.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Direction {
    pub toward: String,
    /// "higher", "lower", "mixed", or the category with the highest mean attribution.
    pub values: String,
    /// For a number, the share of the absolute attribution in which higher values push toward the class.
    pub higher_share: Option<f64>,
}

/// The rows, divided by something.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Split {
    pub by: String,
    pub groups: Vec<Subgroup>,
    /// The group that the differences are from.
    pub reference: Option<String>,
    /// The number of groups that were pooled as "others", or left out.
    pub left_out: usize,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Subgroup {
    pub name: String,
    pub rows: usize,
    pub accuracy: Option<f64>,
    /// In its own falling order.
    pub importance: Vec<Importance>,
    /// In the order of the whole report's importance.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// For images, signals and scans.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mean_attributions: Vec<f32>,
    #[serde(skip)]
    pub mean_sample: Vec<f32>,
    /// Its index among all of the split's values, which picks its colour.
    #[serde(skip)]
    pub level: usize,
}

/// A group's mean absolute attribution, less the reference group's.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Difference {
    pub column: String,
    pub difference: f64,
    pub low: f64,
    pub high: f64,
}

/// A column's attribution toward one class against its value, in a random sample of the rows.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Dependence {
    pub column: String,
    pub toward: String,
    /// Runs of neighbouring values, or the categories.
    pub bins: Vec<Bin>,
    /// An aggregate report has none.
    pub points: Vec<DependencePoint>,
    /// Whether each bin is one category or one value.
    #[serde(skip)]
    pub is_discrete: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Value {
    Number(f32),
    Category(String),
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(value) = *self { Some(value.into()) } else { None }
    }

    pub fn written(&self) -> String {
        match self {
            Self::Number(value) => crate::data::shown(*value),
            Self::Category(name) => name.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Bin {
    /// For numbers, their mean.
    pub value: Value,
    pub rows: usize,
    pub mean: f64,
    pub deviation: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DependencePoint {
    pub value: Value,
    pub attribution: f32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_filled: bool,
    #[serde(skip)]
    pub predicted: usize,
}

/// One of the models.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Member {
    pub name: String,
    pub sha256: String,
    /// The fold that it explained.
    pub fold: Option<String>,
    /// An aggregate report gives no model's numbers if one has too few rows.
    pub rows: Option<usize>,
    pub accuracy: Option<f64>,
    /// In the order of the whole report's importance.
    pub mean_absolute: Vec<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ModelPair {
    /// Indices into the models.
    pub models: [usize; 2],
    #[serde(flatten)]
    pub agreement: Agreement,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Diagnostic {
    pub measure: &'static str,
    pub median: f64,
    /// It belongs to one row, so an aggregate report has none.
    pub largest: Option<f64>,
    #[serde(skip)]
    pub written: fn(f64) -> String,
}

/// What a methods section needs, beside the settings.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Computation {
    /// The explanations that have numbers.
    pub explained: usize,
    pub is_exact: bool,
    pub most_nodes: usize,
    /// What the contrast baselines went toward.
    pub references: Vec<Count>,
    pub resamples: usize,
    /// Whether each resample also moved the mean rows that the baselines come from.
    pub resamples_reference: bool,
    /// The rows that the dependence, the directions and the medians come from.
    pub sampled_rows: usize,
    #[serde(skip)]
    pub has_typical_reference: bool,
    #[serde(skip)]
    pub has_ids: bool,
    /// The rows in which missing values were filled in, if there are any.
    pub filled: Option<Count>,
}

/// Some rows that stand out in one way.
#[derive(Clone, Debug)]
pub(crate) struct Cases {
    pub title: &'static str,
    pub rows: Vec<Explanation>,
}
