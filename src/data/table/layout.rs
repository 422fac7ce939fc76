//! Finds a table in a text file: its separator, its header and its rows.

use std::collections::{BTreeMap, HashSet};

use csv::{ReaderBuilder, StringRecord};

use super::numbers::{is_number, parse};
use crate::data::{Decimal, ReadOptions};
use crate::error::{bail, ensure};
use crate::words::{counted, find_name, names, quoted};
use crate::{Error, Limits, Result};

/// The rows that decide on the separator and the header.
const SAMPLED_ROWS: usize = 100;

#[derive(Clone)]
pub(crate) struct Record {
    pub line: usize,
    cells: StringRecord,
}

impl Record {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("").trim()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(str::trim)
    }

    fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells, without empty ones at the end.
    fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Names can be numbers: pandas' 0, 1, 2, …, or a spectrum's wavelengths.
    fn can_be_header(&self) -> bool {
        let numbers: Vec<f64> = self
            .cells()
            .filter_map(|cell| parse(cell, Decimal::Point).or_else(|| parse(cell, Decimal::Comma)))
            .collect();
        let counts_up =
            self.cells().filter(|cell| is_number(cell)).zip(0..).all(|(cell, index)| cell == index.to_string());
        let is_axis = numbers.len() >= 8 && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b));
        2 * numbers.len() < self.filled() || counts_up || is_axis
    }
}

/// The rows of a text file that are not empty.
pub(crate) struct Grid {
    pub records: Vec<Record>,
    pub(super) delimiter: u8,
}

impl Grid {
    pub fn parse(bytes: &[u8], limits: &Limits) -> Result<Self> {
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            Data,
            "this is a workbook or a zip archive; save the sheet as \"CSV UTF-8\""
        );
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged || text.contains('\0') {
            let line = text.split(['\u{fffd}', '\0']).next().map_or(0, |before| before.matches('\n').count()) + 1;
            bail!(Data, "line {line} is not UTF-8 text; save the file as \"CSV UTF-8\"");
        }
        let delimiter = delimiter(&text);
        let (mut all, mut cells) = (Vec::new(), 0);
        for record in records(&text, delimiter) {
            let record = record?;
            cells += record.cells.len() as u64;
            limits.check_data(all.len() as u64, 1)?;
            limits.check_data(1, record.cells.len() as u64)?;
            crate::limits::check(cells, limits.values, "cells")?;
            all.push(record);
        }
        ensure!(!all.is_empty(), Data, "the file is empty");
        Ok(Self { records: all, delimiter })
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Record>> {
    let reader =
        ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut line, mut counted_to) = (1, 0);
    let numbered = reader.into_records().map(move |cells| {
        let cells = cells.map_err(|error| Error::Data(error.to_string()))?;
        // The reader's own line count leaves out blank lines before a record, and lone carriage returns.
        let start = cells.position().map_or(0, |position| position.byte() as usize);
        let bytes = text.as_bytes();
        let start = start + bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        line += (counted_to..start)
            .filter(|&at| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')))
            .count();
        counted_to = start;
        Ok(Record { line, cells })
    });
    numbered.filter(|record| record.as_ref().map_or(true, |record| record.cells().any(|cell| !cell.is_empty())))
}

/// The separator under which most rows have the same number of cells. A comma loses ties, since it may be a decimal mark.
fn delimiter(text: &str) -> u8 {
    let agreeing_rows = |delimiter: u8| {
        let widths: Vec<usize> =
            records(text, delimiter).take(SAMPLED_ROWS).flatten().map(|record| record.cells.len()).collect();
        let agreeing = most_frequent(widths.iter().copied().filter(|&width| width > 1)).1;
        if agreeing >= widths.len().min(2) { agreeing } else { 0 }
    };
    let best = [b',', b'|', b';', b'\t']
        .map(|delimiter| (agreeing_rows(delimiter), delimiter))
        .into_iter()
        .max_by_key(|&(rows, _)| rows);
    match best {
        Some((1.., delimiter)) => delimiter,
        _ if agreeing_rows(b' ') > 1 => b' ',
        _ => b',',
    }
}

/// The most frequent value, the largest of them at a tie, and how often it occurs.
fn most_frequent(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// Named columns of text.
pub(crate) struct Table {
    /// An unnamed column has an empty name.
    pub(super) header: Vec<String>,
    pub(super) records: Vec<Record>,
    pub(super) delimiter: u8,
}

impl Table {
    pub fn parse(bytes: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Self> {
        let Grid { mut records, delimiter } = Grid::parse(bytes, limits)?;
        let position = header_position(&records[..records.len().min(SAMPLED_ROWS)], options.label.as_deref());
        let rows = records.split_off(position + 1);
        let names = &records[position];
        ensure!(
            names.can_be_header(),
            Data,
            "line {} holds numbers where the columns' names should be; add a header row",
            names.line
        );
        ensure!(!rows.is_empty(), Data, "there are no rows under the header on line {}", names.line);
        let mut header: Vec<String> = names.cells().take(names.extent()).map(str::to_owned).collect();
        // R's write.table gives the row names no header cell.
        if rows.iter().all(|row| row.cells.len() == names.cells.len() + 1)
            && rows.iter().any(|row| row.extent() > header.len())
        {
            let mut row_names = HashSet::new();
            if rows.iter().all(|row| row_names.insert(row.cell(0)))
                && rows.iter().all(|row| !row.cell(0).contains('.') || !is_number(row.cell(0)))
            {
                header.insert(0, String::new());
            }
        }
        if let Some(row) = rows.iter().find(|row| row.cells.len() < header.len() || row.extent() > header.len()) {
            let found = if row.cells.len() < header.len() { row.cells.len() } else { row.extent() };
            bail!(
                Data,
                "line {} has {}, but the header on line {} has {}",
                row.line,
                counted(found, "cell"),
                names.line,
                header.len()
            );
        }
        let mut seen = HashSet::new();
        if let Some(name) = header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            bail!(Data, "line {}: two columns are named {}; rename one", names.line, quoted(name));
        }
        Ok(Self { header, records: rows, delimiter })
    }

    /// The columns that have a name.
    pub fn columns(&self) -> Vec<String> {
        self.header.iter().filter(|name| !is_index_name(name)).cloned().collect()
    }

    /// The column that most likely holds the classes: one named so, or else the last with few values.
    pub fn likely_label(&self) -> Option<String> {
        let by_name =
            ["label", "class", "target", "diagnosis", "outcome"].iter().find_map(|name| find_name(&self.header, name));
        let has_few_values = |&column: &usize| (2..=10).contains(&self.cells(column).collect::<HashSet<_>>().len());
        by_name.or_else(|| (0..self.header.len()).rfind(has_few_values)).map(|column| self.header[column].clone())
    }

    pub(super) fn column(&self, name: &str, role: &str) -> Result<usize> {
        find_name(&self.header, name).ok_or_else(|| {
            Error::Data(format!("there is no {role}column {}; the columns are {}", quoted(name), names(self.columns())))
        })
    }

    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.records.iter().map(move |record| record.cell(column))
    }

    /// A row as results number it, and as an editor does.
    pub(super) fn place(&self, row: usize) -> String {
        format!("row {row} (line {})", self.records[row].line)
    }

    pub(super) fn cell_place(&self, row: usize, column: usize) -> String {
        format!("{}, column {}", self.place(row), quoted(&self.header[column]))
    }
}

/// What pandas and R call a column of row numbers or row names.
pub(super) fn is_index_name(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ") || name == "...1"
}

/// The header is the first row about as full as the table's. Shorter ones above it are titles.
fn header_position(records: &[Record], label: Option<&str>) -> usize {
    let usual = most_frequent(records.iter().map(Record::filled)).0;
    let is_followed_by_data = |index: usize| {
        records.get(index + 1).is_none_or(|next| next.cells().any(is_number) && !is_header_of_numbers(next))
    };
    let is_full = |&index: &usize| {
        let filled = records[index].filled();
        let leaves_index_unnamed = records[index].cell(0).is_empty()
            || (records[index].cells.len() == filled && records[index].can_be_header());
        filled >= usual
            || (filled + 1 == usual
                && leaves_index_unnamed
                && (is_followed_by_data(index) || records[index].cell(0).is_empty()))
    };
    let names_label =
        |&index: &usize| label.is_some_and(|label| records[index].cells().any(|cell| cell.eq_ignore_ascii_case(label)));
    let candidates = || (0..records.len()).filter(is_full);
    candidates().take(5).find(names_label).or_else(|| candidates().next()).unwrap_or(0)
}

fn is_header_of_numbers(record: &Record) -> bool {
    record.can_be_header() && record.cells().filter(|cell| is_number(cell)).count() * 2 > record.filled()
}
