//! What a row is: a table's, a signal, an image, a scan or a mix. Each kind has a file, and all front ends take it from here.

mod definition;
mod image;
mod mixed;
mod scan;
mod signal;
mod table;

pub(crate) use definition::{Depiction, Kind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub(crate) use signal::Channels;

use super::input::Input;
use super::schema::Schema;

/// A row is of the first that fits it.
const KINDS: [&Kind; 6] = [&table::TABLE, &scan::SCAN, &signal::SIGNAL, &image::IMAGE, &image::VOLUME, &mixed::MIXED];

impl Kind {
    pub fn of(shape: &[usize], has_names: bool) -> &'static Self {
        KINDS.into_iter().find(|kind| (kind.fits)(shape, has_names)).unwrap_or(&image::VOLUME)
    }
}

impl Input {
    pub fn kind(&self) -> &'static Kind {
        Kind::of(&self.shape, self.space.is_none())
    }
}

impl Schema {
    pub(crate) fn kind(&self) -> &'static Kind {
        let is_mixed = self.shape.len() == 1 && self.inputs.iter().any(|input| !input.kind().has_columns);
        if is_mixed { &mixed::MIXED } else { Kind::of(&self.shape, !self.features.is_empty()) }
    }

    /// A row under a Gaussian blur, if its kind has one.
    pub(crate) fn blurred(&self, row: &[f32], deviation: f64) -> Vec<f32> {
        self.kind().blur.map_or_else(|| row.to_vec(), |blur| blur(row, &self.shape, deviation))
    }
}

impl Default for &'static Kind {
    fn default() -> Self {
        &table::TABLE
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Kind {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let name = String::deserialize(from)?;
        let unknown = || serde::de::Error::custom(format!("its rows are of the kind {name:?}; upgrade footpoint"));
        KINDS.into_iter().find(|kind| kind.name == name).ok_or_else(unknown)
    }
}
