//! Tells a table's header from the titles above it and from a row of data.

use std::collections::HashSet;

use super::grid::{Record, SAMPLED_ROWS, most_frequent};
use super::numbers::{any_number, is_missing, is_missing_number, is_number};
use crate::data::ReadOptions;
use crate::numeric::extent;
use crate::words::folded;

/// What a row is, to judge by the rows under it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    /// It has a word above a column of numbers.
    SurelyNames,
    Unclear,
    Data,
}

impl Record {
    /// Whether its numbers could be names: pandas' 0, 1, 2, …, or a spectrum's wavelengths.
    fn has_orderly_numbers(&self) -> bool {
        let numbers: Vec<f64> = self.cells().filter_map(any_number).collect();
        let counts_up =
            self.cells().filter(|cell| is_number(cell)).zip(0..).all(|(cell, index)| cell == index.to_string());
        let is_axis = numbers.len() >= 8 && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b));
        counts_up || is_axis
    }

    pub(super) fn can_be_header(&self) -> bool {
        2 * self.numbers() < self.filled() || self.has_orderly_numbers()
    }

    pub(super) fn numbers(&self) -> usize {
        self.cells().filter(|cell| is_number(cell)).count()
    }
}

/// Each cell of the first row speaks for data if it is like the cells under it, and for names if it stands out.
pub(super) fn likeness(records: &[Record], options: &ReadOptions) -> Likeness {
    let Some((first, below)) = records.split_first() else { return Likeness::Unclear };
    // Files that were joined repeat their header, which makes it no value.
    let below = || below.iter().filter(|row| !row.cells().eq(first.cells()));
    // R's write.table leaves the row names' cell out of the header.
    let shift =
        below().next().map_or(0, |row| usize::from(row.width() == first.width() + 1 && row.extent() == row.width()));
    let are_numbers_names = first.has_orderly_numbers() && 2 * first.numbers() >= first.filled();
    let is_code = |cell: &str| {
        options
            .missing_codes
            .iter()
            .any(|code| code.rsplit('=').next().is_some_and(|code| folded(code) == folded(cell)))
    };
    let (mut for_data, mut for_names, mut words_above_numbers) = (0, 0, 0);
    for (column, cell) in first.cells().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let cells = || below().map(|row| row.cell(column + shift));
        let sample: Vec<&str> = cells().take(SAMPLED_ROWS).filter(|cell| !is_missing_number(cell)).collect();
        let numbers: Vec<f64> = sample.iter().copied().filter_map(any_number).collect();
        let recurs = || cells().any(|other| other.eq_ignore_ascii_case(cell));
        match (any_number(cell), 2 * numbers.len() > sample.len()) {
            (Some(_), true) if are_numbers_names => {}
            (_, true) if is_code(cell) => for_data += 1,
            (Some(value), true) => {
                let (low, high) = extent(numbers);
                let reach = (high - low).max(high.abs()).max(low.abs());
                *(if (low - reach..=high + reach).contains(&value) { &mut for_data } else { &mut for_names }) += 1;
            }
            (None, true) if is_missing_number(cell) && !cell.eq_ignore_ascii_case("na") || recurs() => for_data += 1,
            (None, true) if is_missing(cell) => {}
            (None, true) => words_above_numbers += 1,
            (_, false) if recurs() => for_data += 1,
            (_, false) => for_names += usize::from(2 * sample.iter().collect::<HashSet<_>>().len() <= sample.len()),
        }
    }
    match (for_data > for_names + 2 * words_above_numbers, words_above_numbers) {
        (true, _) => Likeness::Data,
        (false, 0) => Likeness::Unclear,
        (false, _) => Likeness::SurelyNames,
    }
}

/// The header is the first row about as full as the table's. Shorter ones above it are titles.
pub(super) fn position(all: &[Record], options: &ReadOptions) -> usize {
    let label = options.label.as_deref();
    let records = &all[..all.len().min(SAMPLED_ROWS)];
    let usual = most_frequent(records.iter().map(Record::filled)).0;
    let is_followed_by_data = |index: usize| {
        let is_header_of_numbers = |next: &Record| next.can_be_header() && 2 * next.numbers() > next.filled();
        records.get(index + 1).is_none_or(|next| next.numbers() > 0 && !is_header_of_numbers(next))
    };
    let is_full = |&index: &usize| {
        let filled = records[index].filled();
        let leaves_index_unnamed =
            records[index].cell(0).is_empty() || (records[index].width() == filled && records[index].can_be_header());
        filled >= usual
            || (filled + 1 == usual
                && leaves_index_unnamed
                && (is_followed_by_data(index) || records[index].cell(0).is_empty()))
    };
    let is_data = |index: usize| !records[index].can_be_header() || likeness(&all[index..], options) == Likeness::Data;
    // The label's name can also be one of its values, as `y` is.
    let names_label = |&index: &usize| {
        let column = label.and_then(|label| records[index].cells().position(|cell| folded(cell) == folded(label)));
        let recurs = |column| records[index + 1..].iter().any(|row| row.cell(column) == records[index].cell(column));
        column.is_some_and(|column| {
            !is_data(index) && (!recurs(column) || likeness(&all[index..], options) == Likeness::SurelyNames)
        })
    };
    let candidates = || (0..records.len()).filter(is_full);
    let found = candidates().take(5).find(names_label).or_else(|| candidates().next()).unwrap_or(0);
    // A header that leaves several columns unnamed is not full, but is all that stands above the data.
    let is_header_with_gaps = |above: usize| {
        records[above].width() == records[found].width()
            && records[above].filled() > 1
            && records[above].can_be_header()
            && likeness(&all[above..], options) == Likeness::SurelyNames
    };
    found.checked_sub(1).filter(|&above| is_data(found) && is_header_with_gaps(above)).unwrap_or(found)
}

/// The first row of a table that has no header. Titles are words in fewer cells than a row has.
pub(super) fn first_row(all: &[Record]) -> usize {
    let records = &all[..all.len().min(SAMPLED_ROWS)];
    let width = most_frequent(records.iter().map(Record::width)).0;
    let is_title = |row: &Record| row.numbers() == 0 && (row.width() < width || (row.filled() == 1 && width > 2));
    records.iter().position(|row| !is_title(row)).unwrap_or(0)
}
