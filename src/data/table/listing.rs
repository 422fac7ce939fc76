//! A table that lists files: one scan or image in each row, with its label and its id.

use super::grid::Record;
use super::layout::TextTable;
use super::numbers::is_missing;
use crate::data::scans::scan_stem;
use crate::data::{Dataset, Missing, ReadOptions};
use crate::error::{Result, ensure, fault};
use crate::message::{Message, message};
use crate::settings::{FILES, MISSING};
use crate::words::{counted, file_name, find_name, quoted, rejoined};

/// The id column of BIDS's `participants.tsv`.
const BIDS_ID: &str = "participant_id";

pub(crate) struct Listing {
    /// One list for each channel, as the table has them.
    pub paths: Vec<Vec<String>>,
    pub channels: Vec<String>,
    /// Those that the paths are made from.
    pub columns: Vec<String>,
    row_numbers: Vec<usize>,
    labels: Vec<usize>,
    table: TextTable,
    ids: Option<Vec<String>>,
    notes: Vec<Message>,
}

impl TextTable {
    /// `files` is a column, or a path with columns in braces, or a list of them for channels. Beside the data, the label and the id need not be there.
    pub fn listing(self, files: &str, options: &ReadOptions, is_beside_data: bool) -> Result<Listing> {
        let is_used = |&column: &usize| {
            find_name(&options.ignore, &self.header[column]).is_none()
                && !(is_beside_data && self.cells(column).any(is_missing))
        };
        let labels =
            Vec::from_iter(self.label_columns(options.label.as_deref(), is_beside_data)?.into_iter().filter(is_used));
        let id = match &options.id {
            Some(name) if !is_beside_data => Some(self.column(name, "id ")?),
            name => find_name(&self.header, name.as_deref().unwrap_or(BIDS_ID)),
        };
        let items = rejoined(&Vec::from_iter(files.split(',').map(str::to_owned)), &self.header);
        let patterns = items.iter().map(|item| self.pattern(item.trim())).collect::<Result<Vec<_>>>();
        let patterns = patterns.map_err(|error| error.blaming(FILES))?;
        let columns = Vec::from_iter(patterns.iter().flatten().filter_map(|part| part.1));
        let mut row_numbers = Vec::new();
        for (row, record) in self.records.iter().enumerate() {
            let mut needed = columns.iter().chain(&labels).copied();
            match needed.find(|&column| is_missing(record.cell(column))) {
                None => row_numbers.push(row),
                Some(column) => {
                    let place = self.cell_place(row, column);
                    ensure!(
                        options.missing == Missing::Drop,
                        Data,
                        ["{place}: the value is missing"],
                        [MISSING.is("drop"), " leaves such rows out"]
                    );
                }
            }
        }
        ensure!(!row_numbers.is_empty(), Data, "every row lacks its file or its label");
        let records = || row_numbers.iter().map(|&row| &self.records[row]);
        let cells = |column: usize| records().map(|record| record.cell(column).to_owned()).collect();
        let path = |pattern: &[(&str, Option<usize>)], record: &Record| {
            pattern.iter().flat_map(|&(text, column)| [text, column.map_or("", |column| record.cell(column))]).collect()
        };
        let paths = patterns.iter().map(|pattern| records().map(|record| path(pattern, record)).collect()).collect();
        let channels = items
            .iter()
            .map(|item| file_name(item.trim()))
            .map(|item| scan_stem(item).unwrap_or(item).into())
            .collect();
        let columns = columns.iter().map(|&column| self.header[column].clone()).collect();
        let (mut notes, dropped) = (self.notes.clone(), self.records.len() - row_numbers.len());
        notes
            .extend((dropped > 0).then(|| message!("Left out {} without a file or a label.", counted(dropped, "row"))));
        let ids = id.map(cells);
        Ok(Listing { paths, channels, columns, labels, ids, notes, row_numbers, table: self })
    }

    /// The parts of a path: each is some text, and then a column's cell.
    fn pattern<'a>(&self, files: &'a str) -> Result<Vec<(&'a str, Option<usize>)>> {
        if !files.contains('{') || find_name(&self.header, files).is_some() {
            return Ok(vec![("", Some(self.column(files, "")?))]);
        }
        let part = |part: &'a str| match part.split_once('{') {
            Some((text, name)) => {
                let name =
                    name.strip_suffix('}').ok_or_else(|| fault!(Settings, "{} leaves a brace open", quoted(files)))?;
                Ok((text, Some(self.column(name, "")?)))
            }
            None => Ok((part, None)),
        };
        files.split_inclusive('}').map(part).collect()
    }
}

impl Listing {
    /// Gives the rows that were read from its paths what the table says of them.
    pub fn describe(self, mut rows: Dataset) -> Result<Dataset> {
        rows.notes.splice(..0, self.notes);
        self.table.label(&mut rows, &self.labels, &self.row_numbers)?;
        Ok(Dataset { ids: self.ids.or(self.paths.into_iter().next()), row_numbers: self.row_numbers, ..rows })
    }
}
