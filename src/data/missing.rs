//! Missing values, which a reader marks as NaN or as an empty label: refused, dropped or filled.

use super::{Column, Dataset, Missing};
use crate::Matrix;
use crate::error::{Result, bail, ensure};
use crate::message::{message, phrase};
use crate::numeric::{argmax, quantile};
use crate::settings::{IGNORE, MISSING, MISSING_CODES};
use crate::words::{counted, quoted};

impl Dataset {
    /// Values to fill in come from `reference` if there is one. `place` words a row's place in its file.
    pub(super) fn resolve_missing(
        mut self,
        policy: Missing,
        reference: Option<&Matrix>,
        place: impl Fn(usize) -> String,
    ) -> Result<Self> {
        ensure!(!self.rows.is_empty(), Data, "there are no rows");
        let no_label = self.labels.as_ref().and_then(|labels| labels.classes.iter().position(String::is_empty));
        // No row can be dropped or filled to mend a column that has no value at all.
        let is_empty = |&feature: &usize| reference.is_none() && self.rows.column(feature).all(f32::is_nan);
        if let Some(feature) = (0..self.rows.columns()).find(is_empty) {
            let name = self.schema.name_of_column(feature);
            let ignoring = self.is_named.then(|| phrase!["To train without it, add ", IGNORE.is(name)]);
            bail!(
                Data,
                [format!("{}, column {}: the value is missing, as in every row", place(0), quoted(name))],
                ["Give the column values, or remove it"],
                ignoring
            );
        }
        ensure!(
            no_label.is_none() || self.labels.as_ref().is_some_and(|labels| labels.classes.len() > 1),
            Data,
            [format!("{}: the label is missing, as in every row", place(0))],
            ["Give the rows labels"],
            ["With a model, you can leave the label column out with ", IGNORE]
        );
        let mut kept = Vec::new();
        for (index, row) in self.rows.rows().enumerate() {
            let lacks_label = self.labels.as_ref().is_some_and(|labels| Some(labels.of_row[index]) == no_label);
            let first_gap = row.iter().position(|value| !value.is_finite());
            if let Some(feature) = first_gap.and_then(|_| row.iter().position(|value| value.is_infinite())) {
                bail!(
                    Data,
                    [format!(
                        "{}, column {}: the value is infinite, or too large for float32",
                        place(index),
                        self.column_of(feature)
                    )],
                    ["Correct it"],
                    ["To leave its row out, make it NaN and add ", MISSING.is("drop")]
                );
            }
            match (policy, first_gap) {
                (Missing::Refuse, Some(feature)) => bail!(
                    Data,
                    [
                        format!(
                            "{}, column {}: the value is missing (empty, NA, NaN or one of ",
                            place(index),
                            self.column_of(feature)
                        ),
                        MISSING_CODES,
                        ")"
                    ],
                    [MISSING.is("drop"), " leaves such rows out"],
                    [MISSING.is("fill"), " uses the column's median or most frequent category"]
                ),
                (Missing::Refuse, None) if lacks_label => {
                    bail!(
                        Data,
                        [format!("{}: the label is missing", place(index))],
                        [MISSING.is("drop"), " leaves such rows out"]
                    )
                }
                (Missing::Drop, Some(_)) => {}
                _ if lacks_label => {}
                _ => kept.push(index),
            }
        }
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
            self.keep(&kept);
        }
        if policy == Missing::Fill {
            self.fill(reference)?;
        }
        Ok(self)
    }

    pub(super) fn column_of(&self, feature: usize) -> String {
        quoted(self.schema.name_of_column(feature))
    }

    fn keep(&mut self, rows: &[usize]) {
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

    /// The quoted names of the columns that were filled in a row.
    pub(crate) fn filled_columns(&self, row: usize) -> Vec<String> {
        let first = self.filled.partition_point(|&(filled, _)| filled < row);
        self.filled[first..]
            .iter()
            .take_while(|&&(filled, _)| filled == row)
            .map(|&(_, feature)| self.column_of(feature))
            .collect()
    }
}
