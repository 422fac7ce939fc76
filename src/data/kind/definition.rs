//! What each kind of row has to say for itself.

use crate::data::schema::Schema;
use crate::message::Message;
use crate::settings::{Metric, Setting};

/// How one row's attributions are drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depiction {
    /// One for each column.
    Bars,
    /// One for each channel.
    Lines,
    /// Small enough to stand side by side.
    HeatMaps,
    /// Three, through the peak.
    Slices,
    /// Letters, as tall as their attributions.
    Logo,
    /// The text itself, coloured.
    Words,
}

/// The name and the features of each part of a row.
pub(crate) type Parts = Vec<(String, Vec<usize>)>;

/// Blurs a row of a shape, by a deviation.
type Blur = fn(&[f32], &[usize], f64) -> Vec<f32>;

/// What a row is. It has no cases to match on: code reads the field that it needs.
pub(crate) struct Kind {
    /// As results record it.
    pub name: &'static str,
    /// Whether rows of this shape are of this kind, given whether their features have names.
    pub fits: fn(&[usize], bool) -> bool,

    /// Whether each feature is a measurement of its own, with a name and a unit. Only such a feature can be a category,
    /// have wild cells, be scaled alone, or stand in a sentence.
    pub has_columns: bool,
    /// Whether all features have one unit, so that the small gains among them are mostly noise.
    pub has_one_unit: bool,
    /// Whether a feature means the same in every row, so that rows can be averaged and compared.
    pub has_places: bool,
    /// Whether one row is megabytes, so that rows are read as they are needed and nothing is kept for each feature's name.
    pub is_large: bool,
    /// What a report ranks.
    pub parts: fn(&Schema) -> Parts,
    /// The setting that holds some features still.
    pub fixing: Setting,

    /// The default.
    pub metric: Metric,
    /// This many of its features estimate a distance well enough.
    pub most_measured: usize,
    /// If a row has one, it is a reference that needs no other rows.
    pub blur: Option<Blur>,
    /// The mean of fewer rows shows each of them, and not what is typical of their class.
    pub fewest_for_mean: usize,
    /// Whether a runner-up among many classes is mostly the same thing under another name.
    pub has_lookalikes: bool,
    /// What to know before searching for the nearest point of the boundary.
    pub about_search: Option<fn() -> Message>,

    /// The words for one row, one of its parts, and one of its features.
    pub row: &'static str,
    pub part: &'static str,
    pub feature: &'static str,
    pub depiction: Depiction,
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}
