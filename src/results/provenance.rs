//! What every result records about the run that made it.

use serde::{Deserialize, Serialize};

use crate::settings::Request;
use crate::train::{Confusion, Training};

/// The version of the result formats.
pub(crate) const FORMAT: u32 = 1;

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
    /// Of a mask's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mask_sha256: Option<String>,
    /// Of an atlas's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub atlas_sha256: Option<String>,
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
