//! Finds the features that one-hot encode a category, though nothing has said so.

use std::collections::{BTreeMap, HashSet};

use super::Dataset;
use crate::error::Result;
use crate::words::find_name;

const SEPARATORS: [char; 7] = ['_', '=', '.', ' ', ':', '[', '-'];
/// Unrelated features would be 1 together in at least this many rows, so that never being so is no chance.
const LEAST_MEETINGS: f64 = 10.0;
/// Fewer are enough if their names start alike, or if every row has one of them.
const LEAST_MEETINGS_OF_KIN: f64 = 2.0;

/// Features that hold only 0 and 1, of which no row has two.
struct Exclusive {
    features: Vec<usize>,
    is_taken: Vec<bool>,
    taken: usize,
    meetings: f64,
}

impl Exclusive {
    fn new(data: &Dataset) -> Self {
        Self { features: Vec::new(), is_taken: vec![false; data.rows.len()], taken: 0, meetings: 0.0 }
    }

    /// False if the feature is 1 in a row that has another.
    fn add(&mut self, data: &Dataset, feature: usize) -> bool {
        let ones = || data.rows.column(feature).enumerate().filter(|&(_, value)| value == 1.0).map(|(row, _)| row);
        if ones().any(|row| self.is_taken[row]) {
            return false;
        }
        let count = ones().map(|row| self.is_taken[row] = true).count();
        self.meetings += count as f64 * self.taken as f64 / data.rows.len() as f64;
        self.taken += count;
        self.features.push(feature);
        true
    }

    /// Whether no level is dropped.
    fn is_whole(&self) -> bool {
        self.taken == self.is_taken.len()
    }
}

/// What all the names start with, without a number or a separator at its end. One letter says nothing.
fn common_start<'a>(names: &[&'a str]) -> Option<&'a str> {
    let is_shared = |end: &usize| names.iter().all(|name| name.starts_with(&names[0][..*end]));
    let start = &names[0][..names[0].char_indices().map(|(end, _)| end).take_while(is_shared).last()?];
    let word = start.rfind(SEPARATORS).map_or(start.trim_end_matches(char::is_numeric), |end| &start[..end]);
    (word.len() > 2 || start.contains(SEPARATORS) && !word.is_empty()).then_some(word)
}

impl Dataset {
    /// Makes a group of each such set, and gives each one's name and members.
    pub(crate) fn group_one_hot(&mut self) -> Result<Vec<(String, Vec<String>)>> {
        let mut found = Vec::new();
        for set in self.exclusive_sets() {
            let members = Vec::from_iter(set.iter().map(|&feature| self.schema.features[feature].as_str()));
            let by_ends = format!(
                "{}{}{}",
                members[0],
                if members.len() > 2 { " to " } else { " or " },
                members[members.len() - 1]
            );
            let columns = Vec::from_iter(self.schema.columns().iter().map(|column| column.name()));
            let name = common_start(&members)
                .filter(|name| find_name(&columns, name).is_none())
                .map_or(by_ends, str::to_owned);
            found.push((name.clone(), members.into_iter().map(str::to_owned).collect()));
            self.schema.group(&name, set)?;
        }
        Ok(found)
    }

    fn exclusive_sets(&self) -> Vec<Vec<usize>> {
        let names = &self.schema.features;
        let mut taken: HashSet<usize> = self.schema.groups.iter().flat_map(|group| group.features.clone()).collect();
        // Each of several inputs has been looked at on its own.
        let is_one_table = self.schema.kind().has_columns && self.schema.inputs.is_empty();
        let is_flag = |feature: &usize| {
            !taken.contains(feature) && self.rows.column(*feature).all(|value| value == 0.0 || value == 1.0)
        };
        let flags = Vec::from_iter((0..self.rows.columns()).take_while(|_| is_one_table).filter(is_flag));

        // First all flags with one prefix, wherever they stand. A prefix comes before those that are longer.
        let (mut sets, mut by_prefix) = (Vec::new(), BTreeMap::<&str, Vec<usize>>::new());
        for &flag in &flags {
            for (end, _) in names[flag].match_indices(SEPARATORS).take(8) {
                by_prefix.entry(&names[flag][..=end]).or_default().push(flag);
            }
        }
        for kin in by_prefix.into_values().filter(|kin| kin.len() > 1) {
            let mut set = Exclusive::new(self);
            if kin.iter().all(|flag| !taken.contains(flag) && set.add(self, *flag))
                && set.meetings >= LEAST_MEETINGS_OF_KIN
            {
                taken.extend(&kin);
                sets.push(kin);
            }
        }

        // Then neighbours, as in an array or in R's model matrix.
        let mut others = flags.into_iter().filter(|flag| !taken.contains(flag)).peekable();
        while let Some(first) = others.next() {
            let mut set = Exclusive::new(self);
            set.add(self, first);
            while others
                .next_if(|&next| next == first + set.features.len() && !set.is_whole() && set.add(self, next))
                .is_some()
            {}
            // Two flags such as "male" and "pregnant" exclude each other, and are still two reasons.
            let members = Vec::from_iter(set.features.iter().map(|&feature| names[feature].as_str()));
            let may_be_one = set.is_whole() || members.len() > 2 || !self.is_named || common_start(&members).is_some();
            if may_be_one && set.meetings >= if set.is_whole() { LEAST_MEETINGS_OF_KIN } else { LEAST_MEETINGS } {
                sets.push(set.features);
            }
        }
        sets.sort_unstable();
        sets
    }
}
