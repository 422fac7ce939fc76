//! What a job gives back.

use serde::{Deserialize, Serialize};

use super::{AxiomTable, Comparison, FeatureValues, Map, Request};
use crate::Matrix;
use crate::attribution::{Attribution, Baseline, Explanation, Method, Score};
use crate::boundary::BoundarySamples;
use crate::data::{Group, Metric, Schema};
use crate::train::{Confusion, Training};

/// The version of the result formats.
pub(crate) const FORMAT: u32 = 1;

pub(super) const RARE_CLASSES: &str = "These classes have fewer than 4 rows, too few to learn or to measure";

/// The result of a [`Task`](super::Task).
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
}

/// Something that the user should know about a whole run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// Whether it casts doubt on the results.
    pub is_warning: bool,
    /// In plain words.
    pub text: String,
}

impl Note {
    /// Whether it tells of a few rows, which a report without rows must not.
    pub(crate) fn singles_out_rows(&self) -> bool {
        self.text.starts_with(RARE_CLASSES) || self.text.contains(crate::data::WILD_CELLS)
    }

    pub(super) fn plain(text: impl Into<String>) -> Self {
        Self { is_warning: false, text: text.into() }
    }

    pub(super) fn warning(text: impl Into<String>) -> Self {
        Self { is_warning: true, text: text.into() }
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", if self.is_warning { "warning: " } else { "" }, self.text)
    }
}

/// A table's columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Columns {
    /// Their names. Arrays and images have none.
    pub names: Vec<String>,
    /// The one that most likely holds the classes.
    pub likely_label: Option<String>,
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
    /// For `cohort`, each row's true term for each feature, with a category's on its first. For the shapes, 1 in the
    /// pixels that tell the class.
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

/// All that is needed to repeat a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// footpoint's version.
    pub version: String,
    /// `cpu` or `cuda:N`.
    pub device: String,
    /// The request, with the defaults that depend on the data filled in.
    pub request: Request,
    /// Of the data's values and labels as read.
    pub data_sha256: String,
    /// Of the model's file, followed by its side files.
    pub model_sha256: String,
    /// Of the values in a file of samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples_sha256: Option<String>,
    /// Of the values in a file of baselines, or of references.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_sha256: Option<String>,
    /// Of the values in a file of a path's points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via_sha256: Option<String>,
    /// Of the explained file's row numbers and ids, if it has ids.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ids_sha256: Option<String>,
    /// In a shard, the rows of all shards together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows_in_all: Option<usize>,
    /// How the model was trained, if this run trained it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training: Option<Training>,
    /// A given model's predictions for the data, if that has labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confusion: Option<Confusion>,
}

/// The results of `explain`, as its JSON file holds them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    /// The version of this format.
    pub format: u32,
    /// One name for each entry of a flat array.
    pub features: Vec<String>,
    /// The shape of a row.
    pub shape: Vec<usize>,
    /// The features that one-hot encode a category column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// If there are groups: the names that `column_attributions` follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The classes that `target` and `against` index.
    pub classes: Vec<String>,
    /// Each feature's standard deviation in the data.
    pub deviations: Vec<f32>,
    /// The attribution method's name.
    pub method: String,
    /// The quantity that is explained.
    pub score: Score,
    /// The metric of the distances.
    pub metric: Metric,
    /// How to repeat the run.
    pub settings: Settings,
    /// What the run reported.
    pub notes: Vec<Note>,
    /// One for each row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explanations: Vec<Explanation>,
}

impl Results {
    /// The same run with other rows.
    pub(crate) fn with_explanations(&self, explanations: Vec<Explanation>) -> Self {
        Self {
            features: self.features.clone(),
            shape: self.shape.clone(),
            groups: self.groups.clone(),
            columns: self.columns.clone(),
            classes: self.classes.clone(),
            deviations: self.deviations.clone(),
            method: self.method.clone(),
            settings: self.settings.clone(),
            notes: self.notes.clone(),
            explanations,
            ..*self
        }
    }

    /// Whether every length and index fits, as they may not in a file that was edited.
    pub(crate) fn validate(&self) -> crate::Result<()> {
        self.schema().validate()?;
        Method::named(&self.method).map_err(|error| crate::Error::Data(format!("{error}; upgrade footpoint")))?;
        let (features, classes) = (self.features.len(), self.classes.len());
        crate::error::ensure!(
            self.deviations.len() == features && classes >= 2,
            Data,
            "its deviations or its classes are damaged"
        );
        let columns = self.schema().columns().len();
        let fits = |numbers: &Attribution| {
            [&numbers.baseline, &numbers.delta, &numbers.attributions].iter().all(|values| values.len() == features)
                && [0, features].contains(&numbers.cumulated_gradients.len())
                && numbers.reference.iter().all(|to| (to.point.len(), to.shares.len()) == (features, columns))
                && numbers.target.max(numbers.against) < classes
        };
        for one in &self.explanations {
            let is_whole = one.sample.len() == features
                && one.label.iter().chain(&one.predicted).all(|&class| class < classes)
                && one.attribution().is_none_or(|numbers| fits(numbers) && numbers.nearest.as_deref().is_none_or(fits));
            crate::error::ensure!(is_whole, Data, "row {} does not fit the result's features and classes", one.row);
        }
        Ok(())
    }

    pub(crate) fn method(&self) -> Method {
        Method::named(&self.method).unwrap_or_default()
    }

    /// The baseline, without its reference. `None` if the method takes none.
    pub(crate) fn baseline(&self) -> Option<Baseline> {
        let super::Task::Explain(task) = &self.settings.request.task else { return None };
        let named = Baseline::named(&task.baseline).ok().flatten();
        self.method().takes_baseline().then(|| named.unwrap_or(Baseline::Given(Matrix::empty(1))))
    }

    pub(crate) fn has_references(&self) -> bool {
        matches!(self.baseline(), Some(Baseline::Contrast(_)))
    }

    /// One line that says which question the attributions answer, if they have a baseline.
    pub(crate) fn question(&self) -> Option<String> {
        let (name, question) = self.baseline()?.question();
        Some(format!("The baseline {name} answers: {question}"))
    }

    pub(crate) fn schema(&self) -> Schema {
        Schema { features: self.features.clone(), shape: self.shape.clone(), groups: self.groups.clone() }
    }

    /// The explained quantity's name: "probability of malignant", or "logit of cat versus dog".
    pub(crate) fn quantity(&self, target: usize, against: usize) -> String {
        self.score.quantity(&self.classes, target, against)
    }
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
