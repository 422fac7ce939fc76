//! The result for one row.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::{Column, Schema, Text};
use crate::head::Head;
use crate::message::{Code, Mention, Message};

const MOST_OPPOSING: usize = 5;
/// As a share of the attributions' sum.
const NOTABLE_OPPOSING: f64 = 0.005;

/// One row's explanation, or the reason why it has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The row's number in its file, from 0.
    pub row: usize,
    /// Its entry in the id column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The class that it is labelled with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<usize>,
    /// The class that the model predicts, unless its output is not finite.
    pub predicted: Option<usize>,
    /// The model's probability of each class. A regression has none.
    pub probabilities: Vec<f64>,
    /// The row itself.
    pub sample: Vec<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<Box<Text>>,
    /// The features whose values were missing, and were filled in. Of a category, it is the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filled: Vec<usize>,
    /// A regression's label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<f64>,
    /// The numbers, or the reason for none.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Beside a contrast: the attributions from the data's mean, which all rows share as their baseline. Summaries of
    /// many rows are made from these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_mean: Option<Box<Attribution>>,
    /// Doubts in plain words. Each is a fixed headline, a colon, and this row's details.
    pub warnings: Vec<String>,
    /// The kind of each warning. The first release stored none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warning_codes: Vec<Code>,
    /// The settings that the warnings or the reason name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) mentions: Vec<Mention>,
    /// What each warning is worded from. Earlier releases stored none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warning_messages: Vec<Message>,
    /// What the reason is worded from. Earlier releases stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason_message: Option<Box<Message>>,
}

impl Reading {
    /// What is said of changes to the row.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &String> {
        self.counterfactual.iter().chain(&self.withheld).chain(&self.alternatives)
    }
}

impl Explanation {
    /// A column's value in words, with a mark if it was filled in.
    pub(crate) fn value_of(&self, column: Column) -> Option<String> {
        Some(column.describe(&self.sample)? + self.mark_of(column))
    }

    /// For a changed copy of a row: marks the values that are still the ones that were filled in.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn keep_filled_of(&mut self, original: &Self) {
        self.filled = original.filled.iter().copied().filter(|&own| self.sample[own] == original.sample[own]).collect();
        let place = original.warning_codes.iter().position(|&code| code == Code::FilledValues);
        if let Some(place) = place.filter(|_| !self.filled.is_empty()) {
            self.warnings.push(original.warnings[place].clone());
            self.warning_codes.push(Code::FilledValues);
            self.warning_messages.extend(original.warning_messages.get(place).cloned());
        }
    }

    pub(crate) fn mark_of(&self, column: Column) -> &'static str {
        if column.features().iter().any(|feature| self.filled.contains(feature)) { " (filled in)" } else { "" }
    }

    fn message<'a>(&self, stored: Option<&'a Message>, text: &str) -> Cow<'a, Message> {
        stored.map_or_else(|| Cow::Owned(Message::recovered_for_row(text, &self.mentions)), Cow::Borrowed)
    }

    /// Its warnings, as values.
    pub(crate) fn doubts(&self) -> impl Iterator<Item = (Code, Cow<'_, Message>)> {
        let codes = self.warning_codes.iter().copied().chain(std::iter::repeat(Code::Unknown));
        codes.zip(self.warnings.iter().enumerate().map(|(at, text)| self.message(self.warning_messages.get(at), text)))
    }

    /// Why it has no numbers, if it has none.
    pub(crate) fn reason(&self) -> Option<Cow<'_, Message>> {
        self.outcome.split().err().map(|text| self.message(self.reason_message.as_deref(), text))
    }

    /// Puts its warnings and its reason into a front end's terms.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn reword(&mut self, terms: crate::message::Terms) {
        if self.mentions.is_empty() {
            return;
        }
        self.warnings = self.doubts().map(|(_, message)| message.worded(terms)).collect();
        let worded = self.reason().map(|message| message.worded(terms)).unwrap_or_default();
        if let Outcome::NoBoundary { reason } | Outcome::Skipped { reason } | Outcome::Failed { reason } =
            &mut self.outcome
        {
            *reason = worded;
        }
    }

    /// The numbers, if the row has them.
    pub fn attribution(&self) -> Option<&Attribution> {
        self.outcome.split().ok()
    }

    pub(crate) fn is_misclassified(&self) -> bool {
        self.label.is_some() && self.label != self.predicted
    }
}

/// Whether a row could be explained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It could.
    Ok(Box<Attribution>),
    /// No boundary is in reach.
    #[non_exhaustive]
    NoBoundary {
        /// Why, in words.
        reason: String,
    },
    /// The settings leave nothing to explain for this row.
    #[non_exhaustive]
    Skipped {
        /// Why, in words.
        reason: String,
    },
    /// The model put out NaN or infinity, or failed on this row.
    #[non_exhaustive]
    Failed {
        /// Why, in words.
        reason: String,
    },
}

impl Outcome {
    /// The `status` of a JSON result.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Ok(_) => "ok",
            Self::NoBoundary { .. } => "no_boundary",
            Self::Skipped { .. } => "skipped",
            Self::Failed { .. } => "failed",
        }
    }

    pub(crate) fn split(&self) -> Result<&Attribution, &str> {
        match self {
            Self::Ok(attribution) => Ok(attribution),
            Self::NoBoundary { reason } | Self::Skipped { reason } | Self::Failed { reason } => Err(reason),
        }
    }
}

/// The attributions for one row, in the user's units. A feature held fixed has NaN, or `null` in JSON, for "not assessed".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attribution {
    /// The class that positive attributions point to.
    pub target: usize,
    /// The class that they point away from.
    pub against: usize,
    /// Where the path starts. For an average over baselines it is their mean, and for a method that takes none, zero.
    pub baseline: Vec<f32>,
    /// The sample less the baseline.
    pub delta: Vec<f32>,
    /// The score's mean gradient on the path. Empty, unless the method is IG from one baseline.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "with_gaps")]
    pub cumulated_gradients: Vec<f32>,
    /// For IG, Delta times the cumulated gradients.
    #[serde(deserialize_with = "with_gaps")]
    pub attributions: Vec<f32>,
    /// The attributions summed for each of the result's `columns`, if the data has category columns or an atlas.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "with_gaps")]
    pub column_attributions: Vec<f32>,
    /// For the contrast baseline: what each value argues for the other class, on the attributions' scale and with the
    /// opposite sign. It is no part of their sum.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "with_gaps")]
    pub opposing: Vec<f32>,
    /// That, summed as `column_attributions` is.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "with_gaps")]
    pub column_opposing: Vec<f32>,
    /// The score at the sample.
    pub score: f64,
    /// The score at the baseline.
    pub baseline_score: f64,
    /// How far the attributions' sum is from `score − baseline_score`.
    pub completeness_gap: f64,
    /// From the baseline to the sample, in the metric.
    pub distance: f64,
    /// How often the predicted class changes on the path.
    pub crossings: usize,
    /// Between Delta and the gradient at the baseline, in degrees and in the metric. `None` if either is zero, and for
    /// the contrast baseline, which the metric does not choose.
    pub angle: Option<f64>,
    /// The negative attributions' share of all magnitudes. A category column counts as its sum.
    pub negative_share: f64,
    /// The baseline's distance from the nearest real row, over the median distance between neighbouring rows.
    pub remoteness: Option<f64>,
    /// Whether that is far: over 3, and more than 99% of real rows are from their neighbours.
    pub far_from_data: bool,
    /// Whether the values are exact, and not by quadrature or sampling.
    pub exact: bool,
    /// The linear pieces or quadrature nodes of the integral, or the points at which another method asked the model.
    pub nodes: usize,
    /// On request: the score and gradient along the path. The first point is the baseline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<PathPoint>,
    /// For the contrast baseline: what the sample is set against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Reference>,
    /// A row that differs from the sample in a few columns, and gets the other class from the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counterfactual: Option<Counterfactual>,
    /// Up to two more, in other columns. The last may instead show how far the remaining columns go, and `falls_short`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Counterfactual>,
    /// What the numbers say, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
    /// If the optimal baseline is far from real rows: the same from the nearest boundary sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Box<Attribution>>,
}

/// The reference that a contrast baseline went toward.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// What it is, in words, such as `a typical row predicted as "benign"`.
    pub name: String,
    /// The class whose rows it is the mean of, if it is one.
    pub class: Option<usize>,
    /// How many of those rows, if it is the mean of only the nearest.
    pub nearest: Option<usize>,
    /// Its value in each feature. A fixed feature has the sample's.
    pub point: Vec<f32>,
    /// For each column, the share of the way from the sample to the reference at which the baseline lies. A category
    /// column has one share, where its first feature stands.
    pub shares: Vec<f32>,
    /// Whether the class that the sample is set against stands for all that the model clearly rejects. The baseline is
    /// then where those two tie, although a third class may lead there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stands_for_rejected: bool,
}

impl Reference {
    pub(super) fn new(name: String, point: Vec<f32>) -> Self {
        Self { name, class: None, nearest: None, point, shares: Vec::new(), stands_for_rejected: false }
    }
}

impl Attribution {
    /// What the `opposing` values argue for, in words. They have the opposite sign to the attributions.
    pub(crate) fn opposing_aim(&self, head: Head, classes: &[String]) -> String {
        let are_positive = self.score < self.baseline_score;
        head.aim(are_positive, &classes[if are_positive { self.target } else { self.against }])
    }

    /// The few columns that oppose most, with their values.
    pub(crate) fn leading_opposing<'a>(&self, schema: &'a Schema) -> Vec<(Column<'a>, f64)> {
        let least = NOTABLE_OPPOSING * (self.score - self.baseline_score).abs();
        let columns = schema.columns().into_iter().filter(|_| !self.opposing.is_empty());
        let sums = columns.map(|column| (column, f64::from(column.sum(&self.opposing))));
        let mut leading: Vec<_> = sums.filter(|(_, value)| value.abs() > least).collect();
        leading.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        leading.truncate(MOST_OPPOSING);
        leading
    }
}

/// A row that could exist: each value that differs from the sample's is one that real rows of its class have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counterfactual {
    /// Its value in each feature.
    pub point: Vec<f32>,
    /// The class that the model predicts for it.
    pub class: usize,
    /// The model's probability of that class. For a regression it is 1.
    pub probability: f64,
    /// A regression's prediction for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<f64>,
    /// Whether the model still keeps to its class there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub falls_short: bool,
}

/// One point of the path from the baseline to the sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PathPoint {
    /// The share of the way, from 0 at the baseline.
    pub position: f64,
    /// The score there.
    pub score: f64,
    /// The score's gradient there.
    #[serde(deserialize_with = "with_gaps")]
    pub gradient: Vec<f32>,
}

/// An explanation in words and in the user's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reading {
    /// The prediction, and the score at the baseline.
    pub summary: String,
    /// One sentence for each of the features that matter most.
    pub features: Vec<String>,
    /// For the contrast baseline: one sentence for each of the values that argue most for the other class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opposing: Vec<String>,
    /// The changes that would make the model predict the other class.
    pub counterfactual: Option<String>,
    /// The same for each of the alternatives.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<String>,
    /// Why there is no counterfactual although the baseline is on the boundary.
    pub withheld: Option<String>,
}

/// JSON has `null` for NaN.
fn with_gaps<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<f32>, D::Error> {
    Ok(Vec::<Option<f32>>::deserialize(from)?.into_iter().map(|value| value.unwrap_or(f32::NAN)).collect())
}
