//! What a comparison gives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::provenance::Settings;
use crate::message::Note;
use crate::settings::Measure;

/// A mean over rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error, if there are two rows or more.
    pub error: Option<f64>,
    /// The rows that have a value.
    pub rows: usize,
    /// Whether another entry does better on the same rows: by over two standard errors of the difference, and over 0.01.
    pub is_beaten: bool,
}

/// The target's mean probability at each of a comparison's `shares` of the columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curves {
    /// As columns take the fill's values.
    pub deletion: Vec<f64>,
    /// As they take the sample's again.
    pub insertion: Vec<f64>,
}

/// One method from one baseline.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// What tells it from the others.
    pub name: String,
    /// The baseline's name, if the method takes one.
    pub baseline: Option<String>,
    /// The method's name.
    pub method: String,
    /// The rows that got an explanation.
    pub explained: usize,
    /// The measures that apply to it.
    pub measures: BTreeMap<Measure, Estimate>,
    /// Its deletion and insertion curves.
    pub curves: Curves,
}

/// The results of `compare`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this format.
    pub format: u32,
    /// How to repeat the run.
    pub settings: Settings,
    /// What the run reported.
    pub notes: Vec<Note>,
    /// The numbers of the rows explained.
    pub rows: Vec<usize>,
    /// The baseline whose values fill deleted features, for every entry.
    pub fill: String,
    /// The hashes of the other models that agreement is measured with.
    pub other_models: Vec<String>,
    /// The hash of the values in each file of baselines, of a path or of the truth, by its name.
    pub files_sha256: BTreeMap<String, String>,
    /// The share of the columns swapped at each point of the curves.
    pub shares: Vec<f64>,
    /// The curves for columns taken in a random order.
    pub random_order: Curves,
    /// What random attributions would score, for the measures where that is known.
    pub chance: BTreeMap<Measure, f64>,
    /// What is compared.
    pub entries: Vec<Entry>,
}

impl Comparison {
    /// The measures that some entry has.
    pub(crate) fn measures(&self) -> Vec<Measure> {
        let all: std::collections::BTreeSet<_> = self.entries.iter().flat_map(|entry| entry.measures.keys()).collect();
        all.into_iter().copied().collect()
    }
}
