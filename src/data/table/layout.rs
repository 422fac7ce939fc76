//! A table's named columns and its rows.

use std::collections::HashSet;

use super::grid::{Grid, Record, SAMPLED_ROWS, most_frequent};
use super::header::{self, Likeness, likeness};
use super::numbers::is_number;
use crate::Limits;
use crate::data::{ReadOptions, Schema};
use crate::error::{Result, bail, ensure, fault};
use crate::message::{Message, message, phrase};
use crate::settings::NO_HEADER;
use crate::words::{counted, find_name, names, quoted};

/// Named columns of text.
pub(crate) struct TextTable {
    /// An unnamed column has an empty name.
    pub(super) header: Vec<String>,
    /// Whether the file has no header, so that the columns are named by their places.
    pub(super) is_bare: bool,
    pub(super) records: Vec<Record>,
    pub(super) delimiter: u8,
    pub(super) notes: Vec<Message>,
}

impl TextTable {
    pub fn parse(bytes: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Self> {
        Self::new(Grid::parse(bytes, !options.no_header, limits)?, options, false)
    }

    /// Samples or baselines. They share the data's options, but may have a header where the data has none.
    pub fn parse_beside_data(bytes: &[u8], options: &ReadOptions, limits: &Limits) -> Result<Self> {
        Self::new(Grid::parse(bytes, true, limits)?, options, true)
    }

    fn new(grid: Grid, options: &ReadOptions, is_beside_data: bool) -> Result<Self> {
        let Grid { mut records, delimiter, is_arff } = grid;
        let position = header::position(&records, options);
        let (candidate, seeming) = (&records[position], likeness(&records[position..], options));
        let has_header = !is_arff && seeming == Likeness::SurelyNames && candidate.numbers() == 0;
        let is_bare = options.no_header && !(is_beside_data && has_header);
        ensure!(
            !(is_bare && has_header),
            Data,
            [format!("line {} is a header, with words above numbers", candidate.line)],
            ["Leave out ", NO_HEADER]
        );
        let remedies = match is_beside_data {
            true => vec![phrase!["Add a header row with the data's column names"]],
            false => vec![
                phrase!["Add ", NO_HEADER, ", which names the columns x1, x2, …"],
                phrase!["To name them yourself, add a header row"],
            ],
        };
        ensure!(is_bare || !is_arff, Data, ["this is an ARFF file, whose rows have no header"], remedies);
        ensure!(
            is_bare || (candidate.can_be_header() && seeming != Likeness::Data),
            Data,
            [format!(
                "the table seems to have no header: line {} holds {} where the columns' names should be",
                candidate.line,
                if candidate.can_be_header() { "values like those of the rows below" } else { "numbers" }
            )],
            remedies
        );

        let mut notes = Vec::new();
        let first = if is_bare { header::first_row(&records) } else { position };
        if first > 0 {
            notes.push(message!("The text above line {} is taken for a title, and left out.", records[first].line));
        }
        records.drain(..first);
        let header = if is_bare {
            names_by_place(&records)?
        } else {
            let names = records.remove(0);
            if names.numbers() == names.filled() {
                notes.push(message!(
                    [format!("The numbers on line {} are read as the columns' names.", names.line)],
                    ["If they are data, add ", NO_HEADER]
                ));
            }
            names_in(&names, &records)?
        };
        if let Some((row, last)) = records.iter().find_map(|row| Some((row, row.end_of_swallowed_rows(delimiter)?))) {
            bail!(
                Data,
                [format!(
                    "a quoted cell spans the lines {} to {last}, but each of them looks like a whole row",
                    row.line
                )],
                ["If they are rows, remove the two quotes"],
                ["If they are one cell, remove its line breaks"]
            );
        }
        Ok(Self { header, is_bare, records, delimiter, notes })
    }

    /// The columns that have a name.
    pub fn columns(&self) -> Vec<String> {
        self.header.iter().filter(|name| !is_index_name(name)).cloned().collect()
    }

    /// The column that most likely holds the classes: one named so, or else the last with few values. It is none that
    /// is known to be a feature.
    pub fn likely_label(&self, is_feature: impl Fn(&str) -> bool) -> Option<String> {
        let is_free = |column: &usize| !is_feature(&self.header[*column]);
        let by_name = self.named(&["label", "class", "target", "diagnosis", "outcome"]).find(is_free);
        by_name.or_else(|| self.with_few_values().rfind(is_free)).map(|column| self.header[column].clone())
    }

    /// The label, if there is no doubt of it beside a model that names no features. Such a model would take a wrong guess
    /// without complaint, and be fed the true label. One of a single output may be a regression.
    pub fn sure_label(&self, outputs: usize) -> Option<String> {
        let of_classes = || {
            let only = <[usize; 1]>::try_from(Vec::from_iter(self.with_few_values())).ok().map(|[column]| column);
            let named = self.named(&["class", "diagnosis"]).next();
            named.or(only).filter(|&column| outputs > 1 && self.distinct(column) == outputs)
        };
        self.named(&["label", "target", "outcome"]).next().or_else(of_classes).map(|column| self.header[column].clone())
    }

    fn named(&self, names: &[&str]) -> impl Iterator<Item = usize> {
        names.iter().filter_map(|name| find_name(&self.header, name))
    }

    fn distinct(&self, column: usize) -> usize {
        self.cells(column).collect::<HashSet<_>>().len()
    }

    fn with_few_values(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.header.len()).filter(|&column| (2..=10).contains(&self.distinct(column)))
    }

    pub(super) fn column(&self, name: &str, role: &str) -> Result<usize> {
        find_name(&self.header, name).ok_or_else(|| {
            let holder = (0..self.header.len()).rfind(|&column| self.cells(column).any(|cell| cell == name));
            let hint =
                holder.map(|column| format!(", which is a value in the column {}", quoted(&self.header[column])));
            fault!(
                Data,
                "there is no {role}column {}{}; the columns are {}",
                quoted(name),
                hint.unwrap_or_default(),
                names(self.columns())
            )
        })
    }

    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.records.iter().map(move |record| record.cell(column))
    }

    /// A row as results number it, and as an editor does.
    pub(super) fn place(&self, row: usize) -> String {
        match self.records[row].line {
            0 => format!("row {row}"),
            line => format!("row {row} (line {line})"),
        }
    }

    pub(super) fn cell_place(&self, row: usize, column: usize) -> String {
        format!("{}, column {}", self.place(row), quoted(&self.header[column]))
    }
}

/// What pandas and R call a column of row numbers or row names.
pub(super) fn is_index_name(name: &str) -> bool {
    name.is_empty() || name.starts_with("Unnamed: ") || name == "...1"
}

fn names_by_place(rows: &[Record]) -> Result<Vec<String>> {
    let usual = most_frequent(rows.iter().take(SAMPLED_ROWS).map(Record::width)).0;
    // A separator after each row makes no column.
    let width = rows.iter().map(Record::extent).max().unwrap_or(usual).min(usual);
    if let Some((row, found)) = misfit(rows, width) {
        bail!(Data, "line {} has {}, but most lines have {width}", row.line, counted(found, "cell"));
    }
    Ok(Schema::unnamed(&[width]).features)
}

fn names_in(names: &Record, rows: &[Record]) -> Result<Vec<String>> {
    ensure!(!rows.is_empty(), Data, "there are no rows under the header on line {}", names.line);
    let mut header: Vec<String> = names.cells().take(names.extent()).map(str::to_owned).collect();
    // R's write.table gives the row names no header cell.
    if rows.iter().all(|row| row.width() == names.width() + 1) && rows.iter().any(|row| row.extent() > header.len()) {
        let mut row_names = HashSet::new();
        if rows.iter().all(|row| row_names.insert(row.cell(0)))
            && rows.iter().all(|row| !row.cell(0).contains('.') || !is_number(row.cell(0)))
        {
            header.insert(0, String::new());
        }
    }
    if let Some((row, found)) = misfit(rows, header.len()) {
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
    let has_words = names.filled() > names.numbers().max(1);
    if let Some(row) = rows.iter().find(|row| has_words && row.cells().eq(names.cells())) {
        bail!(Data, "line {} repeats the header, as where files were joined; remove it", row.line);
    }
    Ok(header)
}

/// The first row that does not have `width` cells, and how many it has.
fn misfit(rows: &[Record], width: usize) -> Option<(&Record, usize)> {
    let row = rows.iter().find(|row| row.width() < width || row.extent() > width)?;
    Some((row, if row.width() < width { row.width() } else { row.extent() }))
}
