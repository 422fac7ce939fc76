//! The tokens of a text.

use super::definition::{Depiction, Kind};
use super::table::TABLE;
use crate::settings::Metric;

/// No shape tells it, so only a row that was made from a text has it.
pub(super) const TEXT: Kind = Kind {
    name: "text",
    fits: |_, _| false,
    has_columns: false,
    has_one_unit: true,
    has_places: false,
    parts: |_| Vec::new(),
    metric: Metric::Euclidean,
    row: "text",
    part: "word",
    feature: "token",
    depiction: Depiction::Words,
    ..TABLE
};
