//! A data frame: a table whose columns have their types already, so that nothing about its layout is guessed.

use std::collections::HashSet;

use super::encode::Expected;
use super::grid::Record;
use super::layout::{TextTable, is_index_name};
use crate::data::doubts::Rounding;
use crate::data::{Dataset, ReadOptions, Schema};
use crate::error::{Result, bail, ensure};
use crate::words::{find_name, quoted};
use crate::{Limits, Matrix};

/// A column's values. A missing one is NaN or empty.
pub enum Cells {
    /// Numbers.
    Numbers(Vec<f64>),
    /// Anything else.
    Texts(Vec<String>),
}

/// Named columns.
pub struct Frame {
    /// Each column with its name.
    pub columns: Vec<(String, Cells)>,
    /// Each row's name, unless the rows are only counted.
    pub index: Option<Vec<String>>,
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => String::new(),
            Self::Numbers(numbers) => numbers[row].to_string(),
            Self::Texts(texts) => texts[row].clone(),
        }
    }
}

impl Frame {
    /// Gives what the same table would as a file.
    pub(crate) fn encode(&self, options: &ReadOptions, expected: Expected, limits: &Limits) -> Result<Dataset> {
        let rows = self.columns.first().map_or(0, |(_, cells)| cells.len());
        let mut lengths = self.columns.iter().map(|(_, cells)| cells.len()).chain(self.index.iter().map(Vec::len));
        ensure!(rows > 0 && lengths.all(|length| length == rows), Data, "the frame has no rows or no columns");
        limits.check_data(rows as u64, self.columns.len() as u64)?;
        let (names, mut seen) = (Vec::from_iter(self.columns.iter().map(|(name, _)| name.clone())), HashSet::new());
        if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
            bail!(Data, "two columns are named {}; rename one", quoted(name));
        }
        if let Some(columns) = self.plain_numbers(&names, options, expected) {
            return self.without_text(names, &columns, expected);
        }
        self.as_text().encode(options, expected, limits)
    }

    /// One column's name and cells, as a file would give them.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) fn texts(&self, name: &str, options: &ReadOptions) -> Result<(String, Vec<String>)> {
        self.as_text().texts(name, options)
    }

    fn as_text(&self) -> TextTable {
        let rows = self.columns.first().map_or(0, |(_, cells)| cells.len());
        let record = |row: usize| {
            let id = self.index.iter().map(|index| index[row].clone());
            Record::of_frame(id.chain(self.columns.iter().map(|(_, cells)| cells.text(row))))
        };
        // A first column without a name holds the rows' names, as in pandas' files.
        let names = self.columns.iter().map(|(name, _)| name.clone());
        let header = self.index.iter().map(|_| String::new()).chain(names).collect();
        let (records, notes) = ((0..rows).map(record).collect(), Vec::new());
        TextTable { header, is_bare: false, records, delimiter: b',', notes }
    }

    /// The columns, if they are the wanted features as they stand. A detour through text would cost more than explaining them.
    fn plain_numbers(&self, names: &[String], options: &ReadOptions, expected: Expected) -> Option<Vec<&[f64]>> {
        let are_wanted = match expected {
            Expected::Anything | Expected::Numbers => true,
            Expected::RowsLike(data) => {
                data.intake.is_none() && (!data.is_named || data.schema == Schema::table(names.to_vec()))
            }
            Expected::Features(_) | Expected::Intake(_) => false,
        };
        let has_other_roles = *options != ReadOptions::default()
            || find_name(names, "label").is_some()
            || names.iter().any(|name| is_index_name(name));
        let columns = self.columns.iter().map(|(_, cells)| match cells {
            Cells::Numbers(numbers) if numbers.iter().all(|&number| (number as f32).is_finite()) => Some(&numbers[..]),
            Cells::Numbers(_) | Cells::Texts(_) => None,
        });
        (are_wanted && !has_other_roles).then(|| columns.collect())?
    }

    fn without_text(&self, names: Vec<String>, columns: &[&[f64]], expected: Expected) -> Result<Dataset> {
        let (mut values, mut rounding) = (Vec::new(), vec![Rounding::default(); columns.len()]);
        for row in 0..columns[0].len() {
            values.extend(columns.iter().zip(&mut rounding).map(|(column, rounding)| rounding.round(column[row])));
        }
        let mut dataset = Dataset::unchecked(Schema::table(names), Matrix::new(columns.len(), values)?);
        (dataset.is_named, dataset.ids) = (true, self.index.clone());
        dataset.checked(&ReadOptions::default(), expected.data(), &rounding, Vec::new(), &|row| format!("row {row}"))
    }
}
