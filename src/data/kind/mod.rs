//! What a row is: a table's, a signal, an image, a scan, a sequence, a text or a mix. Each kind has a file, and all front ends take it from here.

mod definition;
mod image;
mod mixed;
mod scan;
mod sequence;
mod signal;
mod table;
mod text;

pub(crate) use definition::{Depiction, Kind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub(crate) use signal::Channels;

use super::input::Input;
use super::schema::Schema;

/// A row is of the first that fits it.
const KINDS: [&Kind; 8] = [
    &table::TABLE,
    &scan::SCAN,
    &signal::SIGNAL,
    &image::IMAGE,
    &image::VOLUME,
    &mixed::MIXED,
    &sequence::SEQUENCE,
    &text::TEXT,
];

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
        match self.shape.len() {
            1 if self.most_tokens.is_some() => &text::TEXT,
            1 if self.inputs.iter().any(|input| !input.kind().has_columns) => &mixed::MIXED,
            _ if self.letters().is_some() => &sequence::SEQUENCE,
            _ => Kind::of(&self.shape, !self.features.is_empty()),
        }
    }

    /// A row under a Gaussian blur, if its kind has one. In a sequence, all letters become equally likely.
    pub(crate) fn blurred(&self, row: &[f32], deviation: f64) -> Vec<f32> {
        if let Some(letters) = self.letters() {
            let mut even = vec![1.0 / letters.count as f32; row.len()];
            letters.keep_gaps(&mut even, row);
            return even;
        }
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
