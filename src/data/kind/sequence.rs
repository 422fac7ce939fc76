//! One letter at each position, as in DNA.

use super::definition::{Depiction, Kind};
use super::image::IMAGE;

/// No shape tells it, so only a row whose positions are categories has it.
pub(super) const SEQUENCE: Kind = Kind {
    name: "sequence",
    fits: |_, _| false,
    has_lookalikes: false,
    row: "sequence",
    feature: "feature",
    depiction: Depiction::Logo,
    ..IMAGE
};
