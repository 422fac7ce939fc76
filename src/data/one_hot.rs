//! Notices features that one-hot encode a category, though nothing has said so.

use super::Dataset;
use crate::message::{Code, Note, message};
use crate::settings::GROUP;
use crate::words::{counted, names};

const SEPARATORS: [char; 3] = ['_', '=', '.'];
/// Unrelated features would be 1 together in at least this many rows, so that never being so is no chance.
const LEAST_MEETINGS: f64 = 10.0;

impl Dataset {
    /// A warning that names the first such set, with the setting that groups it.
    pub(crate) fn about_ungrouped_categories(&self) -> Option<Note> {
        let sets = self.exclusive_sets();
        let members: Vec<&str> = sets.first()?.iter().map(|&feature| &*self.schema.features[feature]).collect();
        let more = (sets.len() > 1).then(|| format!(", and {} more", counted(sets.len() - 1, "set")));
        let starts = members[0].rmatch_indices(SEPARATORS).map(|(end, _)| &members[0][..=end]);
        let is_theirs_alone = |start: &&str| {
            self.schema.features.iter().filter(|name| name.starts_with(start)).eq(members.iter().copied())
        };
        let group = match starts.filter(|start| start.len() > 1).find(is_theirs_alone) {
            Some(start) => format!("{}={start}*", &start[..start.len() - 1]),
            None => format!("category={}", members.join(",")),
        };
        Some(Note::new(
            Code::UngroupedCategories,
            message!(
                [format!(
                    "Some features look like the categories of one column: {}{}. They are taken for unrelated numbers, so a baseline can be in several categories or in none, which can make their attributions wrong.",
                    names(&members),
                    more.unwrap_or_default()
                )],
                ["Name each set, as in ", GROUP.is(group)]
            ),
        ))
    }

    /// Runs of features whose names start alike, which hold only 0 and 1, and of which no row has two.
    fn exclusive_sets(&self) -> Vec<Vec<usize>> {
        let stem = |feature: usize| self.schema.features[feature].split_once(SEPARATORS).map(|(stem, _)| stem);
        let is_flag = |&feature: &usize| {
            !self.schema.groups.iter().any(|group| group.features.contains(&feature))
                && self.rows.column(feature).all(|value| value == 0.0 || value == 1.0)
        };
        let mut flags =
            (0..self.rows.columns()).take_while(|_| self.schema.kind().has_columns).filter(is_flag).peekable();
        let mut sets = Vec::new();
        while let Some(first) = flags.next() {
            let (mut set, mut taken, mut meetings) = (vec![first], Vec::from_iter(self.rows.column(first)), 0.0);
            while let Some(next) = flags.next_if(|&next| {
                stem(next) == stem(first) && self.rows.column(next).zip(&taken).all(|(own, taken)| own * taken == 0.0)
            }) {
                let ones = |values: &mut dyn Iterator<Item = f32>| values.map(f64::from).sum::<f64>();
                meetings += ones(&mut self.rows.column(next)) * ones(&mut taken.iter().copied()) / taken.len() as f64;
                taken.iter_mut().zip(self.rows.column(next)).for_each(|(taken, own)| *taken += own);
                set.push(next);
            }
            sets.extend((meetings >= LEAST_MEETINGS).then_some(set));
        }
        sets
    }
}
