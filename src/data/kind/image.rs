//! Pixels in one or more channels.

use super::definition::{Depiction, Kind};
use crate::data::planes::blurred;
use crate::message::message;
use crate::settings::{BASELINE, FIX, Metric};

pub(super) const IMAGE: Kind = Kind {
    name: "image",
    fits: |shape, _| shape.len() <= 3,
    has_columns: false,
    has_one_unit: true,
    has_places: true,
    is_large: false,
    parts: |_| Vec::new(),
    fixing: FIX,
    metric: Metric::Euclidean,
    most_measured: usize::MAX,
    blur: Some(blurred),
    fewest_for_mean: 10,
    has_lookalikes: true,
    about_search: Some(|| {
        message!(
            [
                "On images and signals the search for the nearest point amplifies rounding, so another build or device can give attributions that differ by 10% or more."
            ],
            ["For steady ones, use ", BASELINE.is("contrast")]
        )
    }),
    row: "image",
    part: "channel",
    feature: "pixel",
    depiction: Depiction::HeatMaps,
};

/// An array of more axes, such as a film or a scan without its grid. Its planes are treated as an image's channels.
pub(super) const VOLUME: Kind = Kind { name: "volume", fits: |_, _| true, fewest_for_mean: 1, ..IMAGE };
