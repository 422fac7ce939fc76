//! Random DNA. In class 1, one motif is planted at a random place.

use rand::Rng;

use super::sequences::DNA;
use super::{Dataset, Draw, Letters};
use crate::Matrix;
use crate::random::{Purpose, stream};

const SEQUENCES: usize = 1_200;
const LETTERS: Letters = Letters { count: 4, length: 80, are_last: false };
/// The cyclic AMP response element.
const MOTIF: &str = "TGACGTCA";
/// How often one of its letters is drawn at random.
const NOISE: f64 = 0.02;

pub(crate) struct Motif;

impl Motif {
    pub const SHAPE: [usize; 2] = [LETTERS.count, LETTERS.length];

    /// The classes alternate.
    pub fn load(seed: u64, draw: Draw) -> Dataset {
        let count = draw.size.unwrap_or(SEQUENCES);
        let sequence = |number: usize| {
            let (mut stream, mut row) = (stream(seed, Purpose::Data, number as u64), vec![0.0; 4 * LETTERS.length]);
            let start = start(&mut stream);
            for position in 0..LETTERS.length {
                let planted = position.checked_sub(start).and_then(|own| DNA.find(MOTIF.get(own..=own)?));
                let (drawn, is_kept) =
                    (stream.random_range(0..4_u32) as usize, stream.random::<f64>() >= NOISE * draw.noise());
                row[planted.filter(|_| is_kept && number % 2 == 1).unwrap_or(drawn) * LETTERS.length + position] = 1.0;
            }
            row
        };
        let rows = Matrix::from_rows(4 * LETTERS.length, (0..count).map(sequence));
        let mut data = Dataset::synthetic(rows, &Self::SHAPE, (0..count).map(|number| number % 2).collect());
        data.schema.name_letters(LETTERS, &Vec::from_iter(DNA.chars().map(String::from)));
        data
    }

    /// The features of the motif's positions. Class 0 has none.
    pub fn true_features(seed: u64, number: usize) -> Vec<usize> {
        let start = start(&mut stream(seed, Purpose::Data, number as u64));
        (start..start + number % 2 * MOTIF.len()).flat_map(|position| LETTERS.features(position)).collect()
    }
}

fn start(stream: &mut impl Rng) -> usize {
    stream.random_range(0..=(LETTERS.length - MOTIF.len()) as u32) as usize
}
