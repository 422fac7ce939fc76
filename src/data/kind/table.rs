//! A list of measurements and categories.

use super::definition::{Depiction, Kind};
use crate::settings::{FIX, Metric};

pub(super) const TABLE: Kind = Kind {
    name: "table",
    fits: |shape, _| shape.len() <= 1,
    has_columns: true,
    has_one_unit: false,
    has_places: true,
    is_large: false,
    parts: |schema| schema.columns().iter().map(|column| (column.name().into(), column.features().into())).collect(),
    fixing: FIX,
    metric: Metric::Standardized,
    most_measured: usize::MAX,
    blur: None,
    fewest_for_mean: 1,
    has_lookalikes: false,
    about_search: None,
    row: "row",
    part: "column",
    feature: "feature",
    depiction: Depiction::Bars,
};
