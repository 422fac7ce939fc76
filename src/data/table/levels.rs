//! A column as groups of rows, whether or not it is a feature.

use super::layout::TextTable;
use super::numbers::{any_number, is_missing, is_missing_number};
use crate::data::codes::Codes;
use crate::data::{Labels, ReadOptions};
use crate::error::Result;

/// A column of numbers with more values than this is cut into thirds.
const MOST_NUMBERS: usize = 10;
const MISSING: &str = "(missing)";

impl TextTable {
    /// A column's own name, and its cell in each row. A missing one is empty.
    pub fn texts(&self, name: &str, options: &ReadOptions) -> Result<(String, Vec<String>)> {
        let (column, codes) = (self.column(name, "")?, Codes::new(&options.missing_codes, &self.header, true)?);
        let are_numbers = self.cells(column).all(|cell| is_missing_number(cell) || any_number(cell).is_some());
        let text = |cell: &str| {
            let is_gap = if are_numbers { is_missing_number(cell) } else { is_missing(cell) };
            let is_coded =
                codes.has_text(column, cell) || any_number(cell).is_some_and(|value| codes.has_number(column, value));
            if is_gap || is_coded { String::new() } else { cell.to_owned() }
        };
        Ok((self.header[column].clone(), self.cells(column).map(text).collect()))
    }
}

pub(crate) fn has_words(cells: &[String]) -> bool {
    cells.iter().any(|cell| !cell.is_empty() && any_number(cell).is_none())
}

impl Labels {
    /// One group for each value, or for each third of many numbers. The empty cells make the last.
    pub fn of_subgroups(cells: &[&str]) -> Self {
        let filled = || cells.iter().copied().filter(|cell| !cell.is_empty());
        let own = Self::from_texts(filled()).0;
        let numbers =
            (own.classes.len() > MOST_NUMBERS).then(|| filled().map(any_number).collect::<Option<Vec<f64>>>());
        let Self { mut classes, of_row } = numbers.flatten().map_or(own, |numbers| Self::of_thirds(&numbers));
        let mut of_filled = of_row.into_iter();
        let level = |cell: &&str| if cell.is_empty() { None } else { of_filled.next() }.unwrap_or(classes.len());
        let of_row = cells.iter().map(level).collect();
        classes.extend(cells.contains(&"").then(|| MISSING.into()));
        Self { classes, of_row }
    }

    /// Equal values stay together, so there can be fewer than three.
    fn of_thirds(numbers: &[f64]) -> Self {
        let mut sorted = numbers.to_vec();
        sorted.sort_by(f64::total_cmp);
        let mut cuts = [1, 2].map(|third| sorted[(third * sorted.len()).div_ceil(3) - 1]).to_vec();
        cuts.dedup();
        let classes = match cuts[..] {
            [low, high] => vec![format!("up to {low}"), format!("over {low}, up to {high}"), format!("over {high}")],
            _ => vec![format!("up to {}", cuts[0]), format!("over {}", cuts[0])],
        };
        Self { classes, of_row: numbers.iter().map(|value| cuts.partition_point(|cut| cut < value)).collect() }
    }
}
