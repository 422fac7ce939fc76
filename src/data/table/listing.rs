//! A table that lists files: one scan or image in each row, with its label and its id.

use super::layout::TextTable;
use super::numbers::is_missing;
use crate::data::{Dataset, Missing, ReadOptions};
use crate::error::{Result, ensure, fault};
use crate::message::{Message, message};
use crate::settings::{FILES, MISSING};
use crate::words::{counted, find_name, quoted};

/// The id column of BIDS's `participants.tsv`.
const BIDS_ID: &str = "participant_id";

pub(crate) struct Listing {
    /// As the table has them.
    pub paths: Vec<String>,
    row_numbers: Vec<usize>,
    labels: Option<Vec<String>>,
    ids: Option<Vec<String>>,
    notes: Vec<Message>,
}

impl TextTable {
    /// `files` is a column, or a path with columns in braces. Beside the data, the label and the id need not be there.
    pub fn listing(self, files: &str, options: &ReadOptions, is_beside_data: bool) -> Result<Listing> {
        let find = |name: &Option<String>, usual: &str, role: &str| match name {
            Some(name) if !is_beside_data => self.column(name, role).map(Some),
            name => Ok(find_name(&self.header, name.as_deref().unwrap_or(usual))),
        };
        let is_unused = |&column: &usize| {
            find_name(&options.ignore, &self.header[column]).is_some()
                || is_beside_data && self.cells(column).any(is_missing)
        };
        let label = find(&options.label, "label", "label ")?.filter(|column| !is_unused(column));
        let id = find(&options.id, BIDS_ID, "id ")?;
        let pattern = self.pattern(files).map_err(|error| error.blaming(FILES))?;
        let mut row_numbers = Vec::new();
        for (row, record) in self.records.iter().enumerate() {
            let mut needed = pattern.iter().filter_map(|part| part.1).chain(label);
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
        let paths = records()
            .map(|record| {
                pattern
                    .iter()
                    .flat_map(|&(text, column)| [text, column.map_or("", |column| record.cell(column))])
                    .collect()
            })
            .collect();
        let (mut notes, dropped) = (self.notes.clone(), self.records.len() - row_numbers.len());
        notes
            .extend((dropped > 0).then(|| message!("Left out {} without a file or a label.", counted(dropped, "row"))));
        Ok(Listing { paths, labels: label.map(cells), ids: id.map(cells), notes, row_numbers })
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
    pub fn describe(self, mut rows: Dataset) -> Dataset {
        rows.notes.splice(..0, self.notes);
        self.labels.iter().for_each(|labels| rows.set_labels(labels.iter().map(String::as_str)));
        Dataset { ids: self.ids.or(Some(self.paths)), row_numbers: self.row_numbers, ..rows }
    }
}
