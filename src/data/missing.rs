//! Missing values, which a reader marks as NaN or as an empty label: refused, dropped or filled.

use super::{Column, Dataset, Missing};
use crate::Matrix;
use crate::error::{Error, Result, ensure, fault};
use crate::message::{message, phrase};
use crate::numeric::{argmax, quantile};
use crate::settings::{IGNORE, MISSING, MISSING_CODES};
use crate::words::{counted, names, quoted};

impl Dataset {
    fn lacks_label(&self, row: usize) -> bool {
        self.labels.as_ref().is_some_and(|labels| labels.classes[labels.of_row[row]].is_empty())
    }

    /// The missing and infinite values that the policy does not mend. `place` words a row's place in its file.
    pub(super) fn missing_problems(
        &self,
        policy: Missing,
        can_fill_all: bool,
        place: &dyn Fn(usize) -> String,
    ) -> Vec<Error> {
        if self.rows.is_empty() {
            return vec![fault!(Data, "there are no rows")];
        }
        let (mut problems, mut gaps) = (Vec::new(), vec![0; self.rows.columns()]);
        let cells = || self.rows.values().iter().enumerate().filter(|(_, value)| !value.is_finite());
        let cell = |at: usize| {
            format!("{}, column {}", place(at / self.rows.columns()), self.column_of(at % self.rows.columns()))
        };
        cells().filter(|(_, value)| value.is_nan()).for_each(|(at, _)| gaps[at % self.rows.columns()] += 1);
        // No row can be dropped or filled to mend a column that has no value at all.
        for (feature, gaps) in
            gaps.iter_mut().enumerate().filter(|(_, gaps)| **gaps == self.rows.len() && !can_fill_all).take(100)
        {
            let ignoring = self
                .is_named
                .then(|| phrase!["To train without it, add ", IGNORE.is(self.schema.name_of_column(feature))]);
            problems.push(fault!(
                Data,
                [cell(feature), ": the value is missing, as in every row"],
                ["Give the column values, or remove it"],
                ignoring
            ));
            *gaps = 0;
        }
        if let Some((at, _)) = cells().find(|(_, value)| value.is_infinite()) {
            problems.push(fault!(
                Data,
                [cell(at), ": the value is infinite, or too large for float32"],
                ["Correct it"],
                ["To leave its row out, make it NaN and add ", MISSING.is("drop")]
            ));
        }
        let is_refused = |&(at, value): &(usize, &f32)| value.is_nan() && gaps[at % gaps.len()] > 0;
        if let Some((at, _)) = cells().take_while(|_| policy == Missing::Refuse).find(is_refused) {
            let columns =
                (0..gaps.len()).filter(|&feature| gaps[feature] > 0).map(|feature| self.schema.name_of_column(feature));
            let others = match gaps.iter().sum::<usize>() - 1 {
                0 => String::new(),
                count => format!(", as in {} of {}", counted(count, "more cell"), names(columns)),
            };
            problems.push(fault!(
                Data,
                [cell(at), ": the value is missing (empty, NA, NaN or one of ", MISSING_CODES, "){others}"],
                [MISSING.is("drop"), " leaves such rows out"],
                [MISSING.is("fill"), " uses the column's median or most frequent category"]
            ));
        }
        match (0..self.rows.len()).find(|&row| self.lacks_label(row)) {
            Some(_) if self.labels.as_ref().is_some_and(|labels| labels.classes.len() == 1) => problems.push(fault!(
                Data,
                [place(0), ": the label is missing, as in every row"],
                ["Give the rows labels"],
                ["With a model, you can leave the label column out with ", IGNORE]
            )),
            Some(row) if policy == Missing::Refuse => problems.push(fault!(
                Data,
                [place(row), ": the label is missing"],
                [MISSING.is("drop"), " leaves such rows out"]
            )),
            _ => {}
        }
        problems
    }

    /// Drops or fills. Values to fill in come from `reference` if there is one.
    pub(super) fn resolve_missing(&mut self, policy: Missing, reference: Option<&Matrix>) -> Result<()> {
        let has_gap = |row: usize| policy == Missing::Drop && self.rows.row(row).iter().any(|value| value.is_nan());
        let kept = Vec::from_iter((0..self.rows.len()).filter(|&row| !has_gap(row) && !self.lacks_label(row)));
        ensure!(
            !kept.is_empty(),
            Data,
            ["every row has a missing value or label"],
            [MISSING.is("fill"), " keeps those that have a label"]
        );
        if kept.len() < self.rows.len() {
            self.notes.push(message!(
                "Left out {} with a missing value or label.",
                counted(self.rows.len() - kept.len(), "row")
            ));
            let ids = self.ids.iter().flatten().enumerate();
            self.dropped_ids.extend(ids.filter(|(row, _)| kept.binary_search(row).is_err()).map(|(_, id)| id.clone()));
            self.keep(&kept);
        }
        if policy == Missing::Fill { self.fill(reference) } else { Ok(()) }
    }

    pub(crate) fn column_of(&self, feature: usize) -> String {
        quoted(self.schema.name_of_column(feature))
    }

    pub(super) fn keep(&mut self, rows: &[usize]) {
        *self.rows = self.rows.select(rows);
        self.filled.retain_mut(|(row, _)| rows.binary_search(row).map(|kept| *row = kept).is_ok());
        self.row_numbers = rows.iter().map(|&row| self.row_numbers[row]).collect();
        self.ids = self.ids.take().map(|ids| rows.iter().map(|&row| ids[row].clone()).collect());
        if let Some(labels) = self.labels.take() {
            self.set_labels(rows.iter().map(|&row| labels.classes[labels.of_row[row]].as_str()));
        }
    }

    fn fill(&mut self, reference: Option<&Matrix>) -> Result<()> {
        let imputed = self.filled.len();
        for column in self.schema.columns() {
            let features = column.features();
            let has_gap = |row: &[f32]| features.iter().any(|&feature| row[feature].is_nan());
            let gaps: Vec<usize> = (0..self.rows.len()).filter(|&row| has_gap(self.rows.row(row))).collect();
            if gaps.is_empty() {
                continue;
            }
            let known: Vec<&[f32]> = reference.unwrap_or(&self.rows).rows().filter(|row| !has_gap(row)).collect();
            ensure!(
                !known.is_empty(),
                Data,
                "the column {} has no value to fill from in the rows that have a label",
                quoted(column.name())
            );
            let values: Vec<f32> = match column {
                Column::Number { feature, .. } => {
                    let mut sorted: Vec<f32> = known.iter().map(|row| row[feature]).collect();
                    sorted.sort_by(f32::total_cmp);
                    vec![quantile(&sorted, 0.5) as f32]
                }
                Column::Category(_) => {
                    let counts: Vec<usize> = features
                        .iter()
                        .map(|&feature| known.iter().filter(|row| row[feature] != 0.0).count())
                        .collect();
                    (0..features.len()).map(|category| f32::from(category == argmax(&counts))).collect()
                }
            };
            for &row in &gaps {
                features.iter().zip(&values).for_each(|(&feature, &value)| self.rows.row_mut(row)[feature] = value);
                self.filled.push((row, features[0]));
            }
        }
        self.filled.sort_unstable();
        if self.filled.len() > imputed {
            self.notes.push(message!(
                "Filled {} with the column's median or most frequent category.",
                counted(self.filled.len() - imputed, "missing value")
            ));
        }
        Ok(())
    }

    /// The features that were filled in a row.
    pub(crate) fn filled_in(&self, row: usize) -> impl Iterator<Item = usize> {
        let first = self.filled.partition_point(|&(filled, _)| filled < row);
        self.filled[first..].iter().take_while(move |own| own.0 == row).map(|own| own.1)
    }
}
