//! The voxels of a NIfTI file.

use super::definition::{Depiction, Kind};
use super::image::VOLUME;
use crate::data::planes::blurred_in_depth;
use crate::message::message;
use crate::settings::{BASELINE, MASK};

/// An atlas's regions, which come with a task and not with the data, take the place of its channels as its parts.
pub(super) const SCAN: Kind = Kind {
    name: "scan",
    fits: |shape, has_names| shape.len() > 1 && !has_names,
    is_large: true,
    parts: |schema| schema.inputs.iter().map(|channel| (channel.name.clone(), channel.features().collect())).collect(),
    fixing: MASK,
    most_measured: 1 << 17,
    blur: Some(blurred_in_depth),
    about_search: Some(|| {
        message!(
            ["The search for the nearest point keeps all scans in memory, takes long, and gives unsteady maps."],
            [BASELINE.is("contrast"), " is many times as fast, and steadier"]
        )
    }),
    row: "scan",
    part: "region",
    feature: "voxel",
    depiction: Depiction::Slices,
    ..VOLUME
};
