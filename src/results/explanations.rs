//! The results of `explain`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::provenance::Settings;
use crate::attribution::{Attribution, Batch, Explanation};
use crate::data::scans::Space;
use crate::data::{Group, Input, Kind, Schema, Text};
use crate::error::{ensure, fault};
use crate::head::Head;
use crate::message::Note;
use crate::settings::{Baseline, Meaning, Method, Metric, Score, Task};

/// The results of `explain`, as its JSON file holds them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Results {
    /// The version of this format.
    pub format: u32,
    /// One name for each entry of a flat array. The voxels of a NIfTI scan have none.
    pub features: Vec<String>,
    /// The shape of a row.
    pub shape: Vec<usize>,
    /// What a row is, and what the model's outputs mean. For results of earlier releases, they are worked out.
    #[serde(default)]
    pub(crate) kind: Option<&'static Kind>,
    #[serde(default)]
    pub(crate) head: Option<Head>,
    /// The grid of the rows, if they are scans.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) space: Option<Box<Space>>,
    /// The model's inputs, or a scan's channels, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) inputs: Vec<Input>,
    /// For texts: the tokens that a row has room for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) most_tokens: Option<usize>,
    /// Whether two of the scans' ids would give their maps the same name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ids_collide: bool,
    /// The features that one-hot encode a category column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// If there are groups or an atlas: the names that `column_attributions` follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The classes that `target` and `against` index.
    pub classes: Vec<String>,
    /// For a model with several labels: each one's threshold. The classes are then the labels, and after them their absences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<f64>,
    /// For two classes: their mean probabilities in the data, if the baseline needed its predictions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cohort: Vec<f64>,
    /// Whether some missing values were filled in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_filled: bool,
    /// Each feature's standard deviation in the data. Scans have none.
    pub deviations: Vec<f32>,
    /// The attribution method's name.
    pub method: String,
    /// The quantity that is explained.
    pub score: Score,
    /// Whether the rows are contrasts with equal shares, which have `opposing`. In stored contrasts without this, each
    /// column's share followed its gain.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_equal_shares: bool,
    /// Whether the rows also have their attributions `from_mean`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_from_mean: bool,
    /// The metric of the distances.
    pub metric: Metric,
    /// How to repeat the run.
    pub settings: Settings,
    /// What the run reported.
    pub notes: Vec<Note>,
    /// One for each row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explanations: Vec<Explanation>,
    /// The rows in place of those, for a front end that has asked for arrays.
    #[serde(skip)]
    pub(crate) batches: Vec<Batch>,
}

impl Results {
    /// The same run with other rows.
    pub(crate) fn with_explanations(&self, explanations: Vec<Explanation>) -> Self {
        Self {
            features: self.features.clone(),
            shape: self.shape.clone(),
            kind: Some(self.kind()),
            head: Some(self.head()),
            space: self.space.clone(),
            inputs: self.inputs.clone(),
            groups: self.groups.clone(),
            columns: self.columns.clone(),
            classes: self.classes.clone(),
            thresholds: self.thresholds.clone(),
            cohort: self.cohort.clone(),
            deviations: self.deviations.clone(),
            method: self.method.clone(),
            settings: self.settings.clone(),
            notes: self.notes.clone(),
            explanations,
            batches: Vec::new(),
            ..*self
        }
    }

    /// The rows as arrays, in whichever form it has them.
    pub(crate) fn arrays(&self) -> Cow<'_, [Batch]> {
        match self.explanations.is_empty() {
            true => Cow::from(&self.batches),
            false => vec![Batch::of(&self.explanations, self.shape.iter().product())].into(),
        }
    }

    /// Whether every length and index fits, as they may not in a file that was edited.
    pub(crate) fn validate(&self) -> crate::Result<()> {
        match &self.space {
            Some(space) => {
                let is_whole = space.fits(&self.shape) && self.features.is_empty() && self.groups.is_empty();
                ensure!(is_whole && space.is_sound(), Data, "its scans' grid is damaged");
            }
            None => self.schema().validate()?,
        }
        ensure!(self.schema().has_sound_inputs(), Data, "its inputs do not fit its rows");
        Method::read(&self.method).map_err(|error| fault!(Data, "{error}; upgrade footpoint"))?;
        let (features, classes) = (self.shape.iter().product(), self.classes.len());
        ensure!(
            self.deviations.len() == self.features.len() && classes >= 2,
            Data,
            "its deviations or its classes are damaged"
        );
        let is_as_settled = self.kind() == self.schema().kind()
            && self.head().threshold_class() < classes
            && 2 * self.thresholds.len() == if self.head() == Head::Labels { classes } else { 0 };
        ensure!(is_as_settled, Data, "its kind or its head does not fit the rest");
        let columns = self.schema().columns().len();
        let fits = |numbers: &Attribution| {
            [&numbers.baseline, &numbers.delta, &numbers.attributions].iter().all(|values| values.len() == features)
                && [0, features].contains(&numbers.cumulated_gradients.len())
                && [0, features].contains(&numbers.opposing.len())
                && [0, self.columns.len()].contains(&numbers.column_opposing.len())
                && numbers.reference.iter().all(|to| (to.point.len(), to.shares.len()) == (features, columns))
                && (self.space.is_none() || numbers.column_attributions.len() == self.columns.len())
                && numbers.target.max(numbers.against) < classes
        };
        // Of an image, a signal or a scan, only the attributions are kept.
        let has_table = self.schema().has_table();
        let fits_summary = |numbers: &Attribution| match has_table {
            true => fits(numbers),
            false => {
                (numbers.attributions.len(), numbers.column_attributions.len()) == (features, self.columns.len())
                    && numbers.target.max(numbers.against) < classes
            }
        };
        for one in &self.explanations {
            let has_text = self.most_tokens.is_none_or(|most| {
                let fits = |text: &Text| text.room == most && text.words().all(|(_, tokens)| tokens.end <= most);
                most < features && one.text.as_deref().is_some_and(fits)
            });
            let is_whole = has_text
                && one.sample.len() == features
                && one.filled.iter().all(|&feature| feature < features)
                && one.label.iter().chain(&one.predicted).all(|&class| class < classes)
                && one.from_mean.as_deref().is_none_or(fits_summary)
                && one.attribution().is_none_or(|numbers| fits(numbers) && numbers.nearest.as_deref().is_none_or(fits));
            ensure!(is_whole, Data, "row {} does not fit the result's features and classes", one.row);
        }
        Ok(())
    }

    pub(crate) fn kind(&self) -> &'static Kind {
        self.kind.unwrap_or_else(|| Kind::of(&self.shape, !self.features.is_empty()))
    }

    pub(crate) fn head(&self) -> Head {
        self.head.unwrap_or_else(|| Head::of(&self.settings.request, &self.classes).unwrap_or_default())
    }

    pub(crate) fn method(&self) -> Method {
        Method::read(&self.method).unwrap_or_default()
    }

    /// The baseline, without any rows that were given for it. `None` if the method takes none.
    pub(crate) fn baseline(&self) -> Option<Baseline> {
        let Task::Explain(task) = &self.settings.request.task else { return None };
        self.method().takes_baseline().then(|| task.named_baseline().ok())?
    }

    /// The baseline as it was typed, if the method takes one.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn baseline_name(&self) -> Option<&str> {
        let Task::Explain(task) = &self.settings.request.task else { return None };
        let name = if task.baseline_point.is_some() { "point" } else { &*task.baseline };
        self.method().takes_baseline().then_some(name)
    }

    pub(crate) fn has_references(&self) -> bool {
        matches!(self.baseline(), Some(Baseline::Contrast(_)))
    }

    /// Whether the rows are contrasts by the rule of earlier releases, which stressed the largest reasons.
    pub(crate) fn has_unequal_shares(&self) -> bool {
        self.has_references() && !self.has_equal_shares
    }

    /// Whether a summary has only the rows' contrasts to go by, which give no importance.
    pub(crate) fn sums_up_contrasts(&self) -> bool {
        self.has_references() && !self.has_from_mean
    }

    /// The numbers that a row adds to a summary.
    pub(crate) fn for_summary<'a>(&self, row: &'a Explanation) -> Option<&'a Attribution> {
        if self.has_from_mean { row.from_mean.as_deref() } else { row.attribution() }
    }

    /// One line that says which question the attributions answer, if they have a baseline.
    pub(crate) fn question(&self) -> Option<String> {
        let (name, question) = self.baseline()?.question();
        Some(format!("The baseline {name} answers: {question}"))
    }

    pub(crate) fn schema(&self) -> Schema {
        Schema {
            features: self.features.clone(),
            shape: self.shape.clone(),
            groups: self.groups.clone(),
            inputs: self.inputs.clone(),
            most_tokens: self.most_tokens,
        }
    }

    /// A heading for a contrast's opposing values, such as "For survived".
    pub(crate) fn opposing_title(&self, numbers: &Attribution) -> String {
        format!("For {}", numbers.opposing_aim(self.head(), &self.classes))
    }

    /// The explained quantity's name: "probability of malignant", or "logit of cat versus dog".
    pub(crate) fn quantity(&self, target: usize, against: usize) -> String {
        match self.head() {
            Head::Labels => self.score.quantity(&[against, target].map(|class| self.classes[class].clone()), 1, 0),
            _ => self.score.quantity(&self.classes, target, against),
        }
    }
}
