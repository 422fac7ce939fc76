//! The small types that settings have.

use serde::{Deserialize, Serialize};

/// What to do with a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// Stop, and name its place
    #[default]
    Refuse,
    /// Leave its row out
    Drop,
    /// Use the column's median, or its most frequent category
    Fill,
}

/// The mark before a number's decimals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What a classifier puts out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Returns {
    /// Scores on any scale, as before a sigmoid or a softmax
    Logits,
    /// One for each class, or only that of the second of two
    Probabilities,
    /// Their natural logarithms
    LogProbabilities,
}

/// A hidden layer's function. Only with the first two are the boundary and IG exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// Zero below zero
    #[default]
    Relu,
    /// A slope of 0.1 below zero
    LeakyRelu,
    /// The hyperbolic tangent
    Tanh,
    /// The logistic function
    Sigmoid,
}

/// What "nearest" means. A constant feature is left out of every metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// In the features' own units
    Euclidean,
    /// Each feature is divided by its standard deviation
    Standardized,
    /// By the data's covariance, so that correlated features move together (tables only)
    Mahalanobis,
    /// Each feature is divided by its interquartile range, which outliers do not stretch
    Robust,
}

/// The quantity that is explained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Score {
    /// The probability of the target class, if only it and the other class competed
    #[default]
    Probability,
    /// The target's logit minus the other class's, which is the log of their odds
    Logit,
    /// The target's own logit, as Captum explains it
    ClassLogit,
    /// A regression's prediction, which is the only score that it has
    #[cfg_attr(not(target_arch = "wasm32"), value(skip))]
    Output,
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

/// Something by which attributions are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// How far the baseline's probability is from a tie
    Neutrality,
    /// The share of rows whose path crosses the boundary
    Crossings,
    /// The negative attributions' share of all magnitudes
    NegativeShare,
    /// How far the attributions' sum is from the change in score
    Completeness,
    /// The mean probability as features are deleted, the highest attribution first
    Deletion,
    /// The mean probability as features are put back, the highest attribution first
    Insertion,
    /// The attributions' relative change under noise of 2% of a standard deviation
    Instability,
    /// The rank correlation with other models' attributions
    Agreement,
    /// The size of the magnitudes' rank correlation with those of a model with shuffled weights
    Randomized,
    /// The share of the magnitudes that falls on the features known to matter
    Localization,
    /// Where k features are known to matter, the share of them among the k largest magnitudes
    Precision,
    /// The share of rows whose highest attribution is on their true top reason
    TopReason,
    /// The share of rows whose highest attribution is on a value that in fact lowers their risk
    Protective,
}

impl Measure {
    /// Whether more is better.
    pub fn should_be_high(self) -> bool {
        matches!(self, Self::Insertion | Self::Agreement | Self::Localization | Self::Precision | Self::TopReason)
    }
}

/// One of some runs of neighbouring rows, whose lengths differ by at most one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    /// The number of shards.
    pub count: usize,
}
