//! A few channels over many steps.

use super::definition::{Depiction, Kind, Parts};
use super::image::VOLUME;
use crate::data::schema::Schema;

/// With more channels than this, lines cannot be told apart, and a heat map shows more.
const MOST_CHANNELS: usize = 32;
/// A shape with three axes is more likely an image's, even if one of them is 1.
const MOST_CHANNELS_OF_THREE_AXES: usize = 12;
/// A signal is at least this many times as long as it has channels.
const LEAST_STRETCH: usize = 4;

pub(super) const SIGNAL: Kind = Kind {
    name: "signal",
    fits: |shape, _| Channels::of(shape).is_some(),
    parts: channels,
    row: "signal",
    depiction: Depiction::Lines,
    ..VOLUME
};

fn channels(schema: &Schema) -> Parts {
    let several = Channels::of(&schema.shape).into_iter().filter(|signal| signal.count > 1);
    let of = |signal: Channels| (0..signal.count).map(move |own| (Channels::name(own), signal.features(own).collect()));
    several.flat_map(of).collect()
}

/// The layout of a signal in a flat row.
#[derive(Clone, Copy)]
pub(crate) struct Channels {
    pub count: usize,
    pub length: usize,
    are_last: bool,
}

impl Channels {
    /// `None` for a table or an image.
    pub fn of(shape: &[usize]) -> Option<Self> {
        let sizes: Vec<usize> = shape.iter().copied().filter(|&size| size != 1).collect();
        let signal = match sizes[..] {
            [length] if shape.len() > 1 => Self { count: 1, length, are_last: false },
            [a, b] => Self { count: a.min(b), length: a.max(b), are_last: b < a },
            _ => return None,
        };
        let most = if shape.len() == 2 { MOST_CHANNELS } else { MOST_CHANNELS_OF_THREE_AXES };
        (signal.count <= most && signal.length >= LEAST_STRETCH * signal.count).then_some(signal)
    }

    /// One channel's features, in the order of time.
    pub fn features(self, channel: usize) -> impl Iterator<Item = usize> {
        let (first, stride) = if self.are_last { (channel, self.count) } else { (channel * self.length, 1) };
        (0..self.length).map(move |step| first + step * stride)
    }

    pub fn name(channel: usize) -> String {
        format!("channel {channel}")
    }
}
