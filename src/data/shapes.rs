//! The tetromino problems of XAI-TRIS (Clark, Wilming and Haufe, arXiv:2306.12816), with white noise.
//!
//! Class 0 has a T and class 1 an L, so the pixels that tell them apart are known.

use rand::Rng;
use rand_distr::StandardNormal;

use super::{Dataset, Draw};
use crate::Matrix;
use crate::random::{Purpose, Stream, stream};

const SIDE: usize = 8;
const IMAGES: usize = 4_000;
/// Each class's pixels, as (down, across).
const TETROMINOES: [[(usize, usize); 4]; 2] = [[(0, 0), (1, 0), (1, 1), (2, 0)], [(0, 0), (1, 0), (2, 0), (2, 1)]];
const FIXED_PLACES: [(usize, usize); 2] = [(1, 1), (4, 5)];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shapes {
    /// Anywhere in the image, and turned by quarters.
    Moving,
    Fixed,
}

impl Shapes {
    pub const SHAPE: [usize; 3] = [1, SIDE, SIDE];

    /// The classes alternate. The signal and the noise each have a mean squared length of 1 before they are mixed.
    pub fn load(self, seed: u64, draw: Draw) -> Dataset {
        let (images, signal) = (draw.size.unwrap_or(IMAGES), if self == Self::Moving { 0.65 } else { 0.18 });
        let image = |number: usize| {
            let mut stream = stream(seed, Purpose::Data, number as u64);
            let pixels = self.pixels(number % 2, &mut stream);
            let value = |(pixel, noise): (usize, f64)| {
                signal * f64::from(pixels.contains(&pixel)) / 2.0 + (1.0 - signal) * draw.noise() * noise / SIDE as f64
            };
            (0..SIDE * SIDE)
                .zip(stream.sample_iter(StandardNormal))
                .map(value)
                .map(|value| value as f32)
                .collect::<Vec<_>>()
        };
        let rows = Matrix::from_rows(SIDE * SIDE, (0..images).map(image));
        Dataset::synthetic(rows, &Self::SHAPE, (0..images).map(|number| number % 2).collect())
    }

    /// The pixels that tell an image's class. A shape that is missing from its fixed place tells it too.
    pub fn true_pixels(self, seed: u64, number: usize) -> Vec<usize> {
        let classes = if self == Self::Moving { vec![number % 2] } else { vec![0, 1] };
        classes
            .into_iter()
            .flat_map(|class| self.pixels(class, &mut stream(seed, Purpose::Data, number as u64)))
            .collect()
    }

    fn pixels(self, class: usize, stream: &mut Stream) -> [usize; 4] {
        let (mut cells, mut size, mut place) = (TETROMINOES[class], (3, 2), FIXED_PLACES[class]);
        if self == Self::Moving {
            for _ in 0..stream.random_range(0..4_u32) {
                (cells, size) = (cells.map(|(down, across)| (across, size.0 - 1 - down)), (size.1, size.0));
            }
            let mut anywhere = |length: usize| stream.random_range(0..=(SIDE - length) as u32) as usize;
            place = (anywhere(size.0), anywhere(size.1));
        }
        cells.map(|(down, across)| (place.0 + down) * SIDE + place.1 + across)
    }
}
