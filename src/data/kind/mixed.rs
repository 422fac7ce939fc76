//! Several inputs, of which some are no tables.

use super::definition::{Kind, Parts};
use super::table::TABLE;
use crate::data::schema::{Column, Schema};

/// No shape tells it, so only a row with such inputs has it.
pub(super) const MIXED: Kind = Kind {
    name: "mixed",
    fits: |_, _| false,
    has_columns: false,
    parts,
    most_measured: 1 << 17,
    part: "part",
    ..TABLE
};

fn parts(schema: &Schema) -> Parts {
    let Some(outline) = schema.outline() else { return Vec::new() };
    let features = |column: &Column| column.features().iter().flat_map(|&own| outline.sources[own].clone()).collect();
    outline.schema.columns().iter().map(|column| (column.name().into(), features(column))).collect()
}
