//! Cuts a text file into rows of cells.

use std::collections::BTreeMap;

use csv::{ReaderBuilder, StringRecord};
use csv_core::ReadFieldResult;

use crate::Limits;
use crate::data::refuse_foreign;
use crate::error::{Result, bail, ensure, fault};
use crate::words::unguarded;

/// The rows that decide on the separator and the header.
pub(super) const SAMPLED_ROWS: usize = 100;

#[derive(Clone)]
pub(crate) struct Record {
    /// From 1. A data frame has no lines, and gives 0.
    pub line: usize,
    cells: StringRecord,
}

impl Record {
    pub(super) fn of_frame(cells: impl Iterator<Item = String>) -> Self {
        Self { line: 0, cells: cells.collect() }
    }

    pub fn cell(&self, column: usize) -> &str {
        unguarded(self.cells.get(column).unwrap_or("").trim())
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(|cell| unguarded(cell.trim()))
    }

    pub(super) fn width(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells, without empty ones at the end.
    pub(super) fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Empties the cells for which `is_chosen(column, cell)` holds.
    pub(super) fn blank(&mut self, is_chosen: impl Fn(usize, &str) -> bool) {
        if self.cells().enumerate().any(|(column, cell)| is_chosen(column, cell)) {
            let kept = |(column, cell)| if is_chosen(column, cell) { "" } else { cell };
            self.cells = self.cells().enumerate().map(kept).collect();
        }
    }

    /// Its last line, if it has several and each would be a whole row without the quotes. Two stray quotes do that.
    pub(super) fn end_of_swallowed_rows(&self, delimiter: u8) -> Option<usize> {
        if self.width() < 2 || !self.cells.as_slice().contains(['\n', '\r']) {
            return None;
        }
        let delimiter = char::from(delimiter);
        let text = self.cells.iter().collect::<Vec<_>>().join(&delimiter.to_string());
        let mut lines = text.split(['\n', '\r']).filter(|line| !line.is_empty());
        (lines.clone().count() > 1 && lines.all(|line| line.split(delimiter).count() == self.width()))
            .then(|| self.line + line_breaks(text.as_bytes(), 0..text.len()))
    }
}

/// The rows of a text file that are not empty.
pub(crate) struct Grid {
    pub records: Vec<Record>,
    pub(super) delimiter: u8,
    /// Whether they are the rows of an ARFF file, which has no line of names.
    pub(super) is_arff: bool,
}

impl Grid {
    /// The header, if the file `may_have_header`, does not count toward the limit on rows.
    pub fn parse(bytes: &[u8], may_have_header: bool, limits: &Limits) -> Result<Self> {
        refuse_foreign("", bytes)?;
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged || text.contains('\0') {
            let line = line_at(&text, text.find(['\u{fffd}', '\0']).unwrap_or(0));
            let nul = if is_damaged { "" } else { ", since it holds a NUL byte" };
            bail!(
                Data,
                "line {line} is not UTF-8 text{nul}. If this is a table, save it as \"CSV UTF-8\"; NumPy files and images are read too"
            );
        }
        let arff_start = start_of_arff_rows(&text);
        let start = arff_start.unwrap_or(0);
        let quote = if arff_start.is_some() && !text[start..].contains('"') { b'\'' } else { b'"' };
        let dialect = Dialect::of(&text[start..], quote);

        // Measuring first takes no memory, so a file that is too large is refused before its rows are stored.
        let (mut rows, mut cells) = (0_u64, 0);
        for outline in dialect.outlines(&text[start..]) {
            let Outline { width, filled } = outline.map_err(|StrayQuote(at)| {
                fault!(Data,
                    "line {}: a cell starts with a quote ({}) that is not closed at its end, so it would swallow the rows after it. Remove that quote, or close it",
                    line_at(&text, start + at),
                    char::from(quote)
                )
            })?;
            limits.check_data(1, width as u64)?;
            if filled > 0 {
                (rows, cells) = (rows + 1, cells + width as u64);
            }
        }
        limits.check_data(rows.saturating_sub(may_have_header.into()), 1)?;
        crate::limits::check(cells, limits.values, "cells")?;

        let mut records = dialect.records(&text, start).collect::<Result<Vec<_>>>()?;
        if arff_start.is_some() {
            records.retain(|record| !record.cell(0).starts_with('%'));
            ensure!(
                !records.iter().any(|record| record.cell(0).starts_with('{')),
                Data,
                "this is a sparse ARFF file, which is not read; save it as CSV from Weka"
            );
        }
        ensure!(!records.is_empty(), Data, "the file is empty");
        Ok(Self { records, delimiter: dialect.delimiter, is_arff: arff_start.is_some() })
    }
}

/// In an ARFF file, comments and declarations lead up to a line `@data`.
fn start_of_arff_rows(text: &str) -> Option<usize> {
    let mut end = 0;
    let mut preamble = text
        .split_inclusive('\n')
        .inspect(|line| end += line.len())
        .map(str::trim)
        .take_while(|line| line.is_empty() || line.starts_with(['%', '@']));
    preamble.any(|line| line.eq_ignore_ascii_case("@data")).then_some(end)
}

fn line_breaks(bytes: &[u8], within: std::ops::Range<usize>) -> usize {
    within.filter(|&at| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))).count()
}

fn line_at(text: &str, at: usize) -> usize {
    1 + line_breaks(text.as_bytes(), 0..at)
}

/// How many cells a row has, and how many of them hold something.
struct Outline {
    width: usize,
    filled: usize,
}

/// Where a quote opens that takes in the end of the file, or lines up to some unrelated quote.
struct StrayQuote(usize);

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    quote: u8,
    /// Whether several spaces are one separator, as they are in columns that are lined up.
    is_aligned: bool,
}

impl Dialect {
    /// The separator under which most rows have the same number of cells. A comma loses ties, since it may be a decimal mark.
    fn of(text: &str, quote: u8) -> Self {
        let with = |delimiter| Self { delimiter, quote, is_aligned: false };
        let best = |dialects: &[Self]| {
            dialects.iter().map(|&dialect| (dialect.agreeing_rows(text), dialect)).max_by_key(|&(rows, _)| rows)
        };
        let marks = best(&[b',', b'|', b';', b'\t'].map(with)).filter(|&(rows, _)| rows > 0);
        let spaces = || best(&[Self { is_aligned: true, ..with(b' ') }, with(b' ')]).filter(|&(rows, _)| rows > 1);
        marks.or_else(spaces).map_or(with(b','), |(_, dialect)| dialect)
    }

    fn agreeing_rows(self, text: &str) -> usize {
        let widths = |dialect: Self| -> Option<Vec<usize>> {
            let rows = dialect.outlines(text).filter(|row| !matches!(row, Ok(Outline { filled: 0, .. })));
            rows.take(SAMPLED_ROWS).map(|row| Some(row.ok()?.width)).collect()
        };
        // A stray quote is reported later, and must not hide the separator. The text has no NUL to act as a quote.
        let widths = widths(self).or_else(|| widths(Self { quote: 0, ..self })).unwrap_or_default();
        let agreeing = most_frequent(widths.iter().copied().filter(|&width| width > 1)).1;
        if agreeing >= widths.len().min(2) { agreeing } else { 0 }
    }

    fn outlines(self, text: &str) -> impl Iterator<Item = std::result::Result<Outline, StrayQuote>> {
        let mut reader = csv_core::ReaderBuilder::new().delimiter(self.delimiter).quote(self.quote).build();
        let (bytes, mut at, mut content) = (text.as_bytes(), 0, [0; 256]);
        std::iter::from_fn(move || {
            let (mut width, mut filled, mut start, mut is_filled) = (0, 0, at, false);
            loop {
                let (result, taken, given) = reader.read_field(&bytes[at..], &mut content);
                at += taken;
                is_filled |= !content[..given].trim_ascii().is_empty();
                let record_end = match result {
                    ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
                    ReadFieldResult::End => return None,
                    ReadFieldResult::Field { record_end } => record_end,
                };
                start += bytes[start..at].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
                if self.has_stray_quote(&bytes[start..at - usize::from(!record_end)]) {
                    return Some(Err(StrayQuote(start)));
                }
                width += usize::from(is_filled || !self.is_aligned);
                filled += usize::from(is_filled);
                (start, is_filled) = (at, false);
                if record_end {
                    return Some(Ok(Outline { width, filled }));
                }
            }
        })
    }

    /// Text after the closing quote is harmless while the cell stays on its line, as in `"a" or b`.
    fn has_stray_quote(self, written: &[u8]) -> bool {
        let Some(rest) = written.strip_prefix(&[self.quote]) else { return false };
        let mut inside = rest;
        let after = loop {
            let Some(next) = inside.iter().position(|&byte| byte == self.quote) else { return true };
            match &inside[next + 1..] {
                [doubled, more @ ..] if *doubled == self.quote => inside = more,
                after => break after,
            }
        };
        !after.trim_ascii().is_empty() && rest[..rest.len() - after.len()].iter().any(|byte| b"\r\n".contains(byte))
    }

    fn records(self, text: &str, first: usize) -> impl Iterator<Item = Result<Record>> {
        let bytes = text.as_bytes();
        let reader = ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quote(self.quote)
            .has_headers(false)
            .flexible(true)
            .from_reader(&bytes[first..]);
        let (mut line, mut counted_to) = (1, 0);
        let numbered = reader.into_records().map(move |cells| {
            let mut cells = cells.map_err(|error| fault!(Data, "{error}"))?;
            // The reader's own line count leaves out blank lines before a record, and lone carriage returns.
            let start = first + cells.position().map_or(0, |position| position.byte() as usize);
            let start = start + bytes[start..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            line += line_breaks(bytes, counted_to..start);
            counted_to = start;
            if self.is_aligned {
                cells = cells.iter().filter(|cell| !cell.trim_ascii().is_empty()).collect();
            }
            Ok(Record { line, cells })
        });
        numbered.filter(|record| record.as_ref().map_or(true, |record| record.cells().any(|cell| !cell.is_empty())))
    }
}

/// The most frequent value, the largest of them at a tie, and how often it occurs.
pub(super) fn most_frequent(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}
