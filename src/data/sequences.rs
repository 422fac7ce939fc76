//! Recognises one-hot sequences, and makes a category of each position.

use super::{Dataset, Group, Letters, Schema};
use crate::error::{Result, ensure};
use crate::message::message;
use crate::settings::ALPHABET;

pub(super) const DNA: &str = "ACGT";
const AMINO_ACIDS: &str = "ACDEFGHIKLMNPQRSTVWY";
const MOST_LETTERS: usize = 26;
const SHORTEST: usize = 6;
/// With fewer letters than one in this many positions, it may be chance that no position has two.
const SPARSEST: usize = 10;

impl Schema {
    pub(super) fn name_letters(&mut self, letters: Letters, alphabet: &[String]) {
        let group = |position| Group {
            name: format!("position {position}"),
            features: letters.features(position).collect(),
            categories: alphabet.to_vec(),
        };
        self.groups = (0..letters.length).map(group).collect();
    }

    /// The same letters in rows of another shape, which has their axis and one for the positions.
    pub(crate) fn with_letters_in(&self, shape: &[usize]) -> Option<Self> {
        let (own, mut schema) = (self.letters()?, Self::unnamed(shape));
        let letters = layouts(shape)
            .into_iter()
            .filter(|other| other.count == own.count)
            .min_by_key(|other| other.are_last != own.are_last)?;
        schema.name_letters(letters, &self.groups[0].categories);
        Some(schema)
    }
}

/// The fewer letters first.
fn layouts(shape: &[usize]) -> Vec<Letters> {
    let [first, last] = Vec::from_iter(shape.iter().copied().filter(|&size| size > 1))[..] else { return Vec::new() };
    let mut both = [
        Letters { count: first, length: last, are_last: false },
        Letters { count: last, length: first, are_last: true },
    ];
    both.sort_by_key(|letters| letters.count);
    both.into()
}

impl Dataset {
    /// Every position must have one letter or none. N may also give each letter an equal share.
    fn has(&self, letters: Letters) -> bool {
        let mut taken = 0;
        let mut is_sound = |row: &[f32], position: usize| {
            let values = || letters.features(position).map(|feature| row[feature]);
            let is_letter = values().all(|value| value == 0.0 || value == 1.0) && values().sum::<f32>() == 1.0;
            taken += usize::from(is_letter);
            is_letter || [0.0, 1.0 / letters.count as f32].iter().any(|&even| values().all(|value| value == even))
        };
        (4..=MOST_LETTERS).contains(&letters.count)
            && letters.length >= SHORTEST
            && self.rows.rows().all(|row| (0..letters.length).all(|position| is_sound(row, position)))
            && SPARSEST * taken >= self.rows.len() * letters.length
    }

    /// Any other rows stay as they are.
    pub(crate) fn with_letters(mut self, alphabet: Option<&str>) -> Result<Self> {
        let Some(letters) = layouts(&self.schema.shape).into_iter().find(|&letters| self.has(letters)) else {
            return Ok(self);
        };
        let usual = [DNA, AMINO_ACIDS].into_iter().find(|own| own.len() == letters.count);
        let names: Vec<String> = match alphabet.or(usual) {
            Some(alphabet) => alphabet.to_uppercase().chars().map(String::from).collect(),
            None => (0..letters.count).map(|letter| letter.to_string()).collect(),
        };
        ensure!(
            names.len() == letters.count,
            Settings,
            [ALPHABET, format!(" needs {} letters for these sequences", letters.count)]
        );
        self.schema.name_letters(letters, &names);
        self.notes.push(message!(
            [format!(
                "The rows are one-hot sequences of the letters {}, and each position is explained as one.",
                names.concat()
            )],
            ["If the letters or their order differ, name them with ", ALPHABET]
        ));
        Ok(self)
    }
}
