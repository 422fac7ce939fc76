//! What a run's explanations add up to, counted as they pass.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::explanations::Results;
use crate::attribution::{Batch, Explanation};
use crate::message::{Code, Note};
use crate::numeric::norm;
use crate::settings::Baseline;
use crate::words::{count, counted};

/// The mean cosine between rows' attributions and their mean, above which they share one profile.
const ONE_PROFILE: f64 = 0.98;
const LEAST_PROFILES: usize = 5;
/// The profile is in every checkpoint, which that of a scan would swell.
const MOST_PROFILE_FEATURES: usize = 1 << 19;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    rows: usize,
    /// The rows that have each warning's headline, or each reason for no explanation.
    doubts: BTreeMap<String, usize>,
    /// The sum of the attributions' unit vectors, and their number.
    profile: Vec<f64>,
    profiles: usize,
}

pub(crate) fn one_profile(cause: &str) -> Note {
    Note::new(
        Code::OneProfile,
        format!(
            "All rows share nearly one profile, {cause}: the attributions say which features reach the boundary most cheaply, not which of a row's values are unusual."
        ),
    )
}

impl Tally {
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What there is to say of a whole run, beyond the notes that it has.
    pub fn conclusions(&self, results: &Results) -> Vec<Note> {
        let is_optimal = results.baseline() == Some(Baseline::Optimal);
        let is_news =
            is_optimal && self.shares_one_profile() && !results.notes.iter().any(|note| note.code == Code::OneProfile);
        is_news.then(|| one_profile("as they would under a linear model")).into_iter().chain(self.doubts()).collect()
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn add(&mut self, explanation: &Explanation) {
        self.add_except(explanation, &[]);
    }

    /// The same, without the warnings of some kinds.
    pub fn add_except(&mut self, explanation: &Explanation, left_out: &[Code]) {
        let warnings = explanation.doubts().filter(|(code, _)| !left_out.contains(code));
        warnings.map(|(_, message)| message).chain(explanation.reason()).for_each(|own| self.count(own.headline()));
        self.add_row(explanation.attribution().map_or(&[], |numbers| &numbers.attributions));
    }

    pub fn add_batch(&mut self, batch: &Batch) {
        batch.doubts.iter().flatten().for_each(|doubt| self.count(&doubt.headline));
        batch.refusals.values().for_each(|refusal| self.count(refusal.1.headline()));
        (0..batch.rows.len()).for_each(|row| self.add_row(batch.own.attributions.get(row)));
    }

    fn count(&mut self, headline: &str) {
        match self.doubts.get_mut(headline) {
            Some(rows) => *rows += 1,
            None => drop(self.doubts.insert(headline.to_owned(), 1)),
        }
    }

    fn add_row(&mut self, attributions: &[f32]) {
        self.rows += 1;
        let assessed = attributions.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value));
        let length = assessed.clone().map(|value| value * value).sum::<f64>().sqrt();
        if length > 0.0 && attributions.len() <= MOST_PROFILE_FEATURES {
            self.profile.resize(assessed.clone().count(), 0.0);
            self.profile.iter_mut().zip(assessed).for_each(|(sum, value)| *sum += value / length);
            self.profiles += 1;
        }
    }

    pub fn doubts(&self) -> impl Iterator<Item = Note> {
        self.doubts.iter().map(|(headline, &rows)| {
            Note::new(Code::RowsInDoubt, format!("{headline} ({} of {}).", count(rows), counted(self.rows, "row")))
        })
    }

    /// Whether all rows divide their attribution among the features in nearly the same way.
    fn shares_one_profile(&self) -> bool {
        self.profiles >= LEAST_PROFILES
            && self.profile.len() > 1
            && norm(&self.profile) / self.profiles as f64 > ONE_PROFILE
    }
}
