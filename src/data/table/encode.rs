//! Turns a table's text into rows of numbers, labels and ids.

use std::collections::{HashMap, HashSet};

use super::layout::{Table, is_index_name};
use super::numbers::{decimal_mark, is_missing, is_missing_number, is_number, parse};
use crate::data::{Column, Dataset, Decimal, Group, Labels, ReadOptions, Schema, find_class};
use crate::error::{bail, ensure};
use crate::words::{self, counted, find_name, folded, names, quoted};
use crate::{Limits, Matrix, Result};

/// A text column with more values than this is more likely an id or a remark than a category.
const MOST_CATEGORIES: usize = 50;

/// Which features the table has to give.
#[derive(Clone, Copy)]
pub(crate) enum Expected<'a> {
    /// Its own columns, with text one-hot encoded.
    Anything,
    /// Its own columns, all numbers: a model without feature names fixes no encoding.
    Numbers,
    /// A model's features, by name.
    Features(&'a Schema),
    /// The features of the data that these rows are explained against. The other columns are optional.
    RowsLike(&'a Dataset),
}

/// Where a feature's values come from.
enum Source<'a> {
    Number { column: usize, feature: usize },
    Category { column: usize, group: &'a Group },
}

impl Table {
    pub fn encode(&self, options: &ReadOptions, expected: Expected, limits: &Limits) -> Result<Dataset> {
        let (wanted, reference) = match expected {
            Expected::Features(schema) => (Some(schema), None),
            Expected::RowsLike(data) => (data.is_named.then_some(&data.schema), Some(&data.rows)),
            _ => (None, None),
        };
        let find = |name: &String, role: &str| match reference {
            Some(_) => Ok(find_name(&self.header, name)),
            None => self.column(name, role).map(Some),
        };
        let is_wanted =
            |column: &usize| wanted.is_some_and(|schema| schema.features_named(&self.header[*column]).is_ok());
        let label = match &options.label {
            Some(name) => find(name, "label ")?,
            None => find_name(&self.header, "label").filter(|column| !is_wanted(column)),
        };
        let index = (is_index_name(&self.header[0]) && self.cells(0).any(|cell| !cell.is_empty())).then_some(0);
        let id = options.id.as_ref().map_or(Ok(index), |name| find(name, "id "))?;
        let mut set_aside: Vec<usize> = label.into_iter().chain(id).collect();
        for name in &options.ignore {
            set_aside.extend(find(name, "")?);
        }
        let available: Vec<usize> = (0..self.header.len())
            .filter(|column| !set_aside.contains(column) && !is_index_name(&self.header[*column]))
            .collect();

        let mut notes = Vec::new();
        for column in (1..self.header.len())
            .filter(|&column| is_index_name(&self.header[column]) && self.cells(column).any(|cell| !cell.is_empty()))
        {
            notes.push(format!("Column {} has no name and is left out.", column + 1));
        }
        let schema = match wanted {
            Some(schema) => schema.clone(),
            None => self.own_schema(&available, options, matches!(expected, Expected::Anything), &mut notes)?,
        };
        let sources = self.sources(&schema, &available)?;
        if matches!(expected, Expected::Features(_)) && sources.len() < available.len() {
            let used: HashSet<usize> = sources
                .iter()
                .map(|(Source::Number { column, .. } | Source::Category { column, .. })| *column)
                .collect();
            let unused = available.iter().filter(|column| !used.contains(column)).map(|&column| &self.header[column]);
            notes.push(format!("The model does not take {}.", names(unused)));
        }
        limits.check_data(self.records.len() as u64, schema.features.len() as u64)?;
        let rows = self.values(&sources, schema.features.len(), options, &mut notes)?;

        let mut dataset = Dataset::unchecked(schema, rows);
        (dataset.is_named, dataset.notes) = (true, notes);
        dataset.ids = id.map(|column| self.cells(column).map(str::to_owned).collect());
        // New samples often come with an empty label column.
        if let Some(column) = label.filter(|&column| reference.is_none() || !self.cells(column).any(is_missing)) {
            dataset.set_labels(self.cells(column).map(|cell| if is_missing(cell) { "" } else { cell }));
        }
        dataset.resolve_missing(options.missing, reference, |row| self.place(row))
    }

    fn own_schema(
        &self,
        columns: &[usize],
        options: &ReadOptions,
        can_encode: bool,
        notes: &mut Vec<String>,
    ) -> Result<Schema> {
        ensure!(
            !columns.is_empty(),
            Data,
            "no column is left to be a feature; the columns are {}",
            names(self.columns())
        );
        let declared: Vec<usize> =
            options.categories.iter().map(|name| self.column(name, "category ")).collect::<Result<_>>()?;
        let (mut features, mut groups) = (Vec::new(), Vec::new());
        for &column in columns {
            let name = &self.header[column];
            let is_declared = declared.contains(&column);
            if !is_declared
                && self.cells(column).any(|cell| !is_missing(cell) && is_number(cell))
                    | self.cells(column).all(is_missing)
            {
                if self.looks_like_id(column) {
                    notes.push(format!(
                        "The column {} looks like an id, but is used as a feature; --id keeps it out.",
                        quoted(name)
                    ));
                }
                features.push(name.clone());
                continue;
            }
            let categories = self.categories(column, is_declared, can_encode, notes)?;
            notes.push(format!("The column {} is one-hot encoded: {}.", quoted(name), names(&categories)));
            let first = features.len();
            features.extend(categories.iter().map(|category| format!("{name}={category}")));
            groups.push(Group { name: name.clone(), features: (first..features.len()).collect(), categories });
        }
        Ok(Schema { groups, ..Schema::table(features) })
    }

    fn categories(
        &self,
        column: usize,
        is_declared: bool,
        can_encode: bool,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let (Labels { classes, .. }, merged) = Labels::from_texts(self.cells(column).filter(|cell| !is_missing(cell)));
        let first = self.cells(column).position(|cell| !is_missing(cell)).unwrap_or(0);
        let (place, cell) = (self.cell_place(first, column), quoted(self.records[first].cell(column)));
        let ways_out = "keep it with --id, name it with --label, or leave it out with --ignore";
        ensure!(!classes.is_empty(), Data, "{place}: the column is empty; leave it out with --ignore");
        ensure!(
            can_encode,
            Data,
            "{place}: {cell} is not a number, and the model does not say how to encode text. Encode the column as in training, {ways_out}"
        );
        let starts_like_number = |class: &String| {
            class
                .trim_start_matches(['$', '€', '£', '<', '>', '-', '(', '\'', ' '])
                .starts_with(|letter: char| letter.is_ascii_digit())
        };
        ensure!(
            is_declared || !classes.iter().all(starts_like_number),
            Data,
            "{place}: {cell} is not a plain number. Remove units and signs such as %, or use --category to one-hot encode the column, --id to keep it, or --ignore to leave it out"
        );
        ensure!(
            is_declared
                || (classes.len() <= MOST_CATEGORIES
                    && (classes.len() <= 5 || 2 * classes.len() <= self.records.len())),
            Data,
            "{place}: {cell} is not a number, and {} are too many for a category. Use --category to encode it anyway, {ways_out}",
            counted(classes.len(), "different value")
        );
        notes.extend(merged.iter().map(|(spelling, category)| {
            format!("In {}, {} is read as {}.", quoted(&self.header[column]), quoted(spelling), quoted(category))
        }));
        Ok(classes)
    }

    fn looks_like_id(&self, column: usize) -> bool {
        let name = folded(&self.header[column]);
        let is_named_so = name.split(['_', ' ', '.', '-']).any(|word| matches!(word, "id" | "index"));
        let first = self.records[0].cell(column).parse::<i64>().unwrap_or(0);
        let counts_up = self.cells(column).zip(0..).all(|(cell, row)| cell.parse().ok() == first.checked_add(row));
        let mut seen = HashSet::new();
        self.records.len() > 10
            && (counts_up
                || is_named_so && self.cells(column).all(|cell| cell.parse::<i64>().is_ok() && seen.insert(cell)))
    }

    /// A group is read from a column of its name or, failing that, from one column for each of its features.
    fn sources<'a>(&self, schema: &'a Schema, available: &[usize]) -> Result<Vec<Source<'a>>> {
        let available_names: Vec<&str> = available.iter().map(|&column| self.header[column].as_str()).collect();
        let exactly: HashMap<&str, usize> = available_names.iter().copied().zip(0..).collect();
        let find = |name: &str| {
            exactly.get(name).copied().or_else(|| find_name(&available_names, name)).map(|index| available[index])
        };
        let (mut sources, mut absent) = (Vec::new(), Vec::new());
        for wanted in schema.columns() {
            if let (Column::Category(group), Some(column)) = (wanted, find(wanted.name())) {
                sources.push(Source::Category { column, group });
                continue;
            }
            let found: Option<Vec<_>> = wanted
                .features()
                .iter()
                .map(|&feature| Some(Source::Number { column: find(&schema.features[feature])?, feature }))
                .collect();
            match found {
                Some(found) => sources.extend(found),
                None if absent.len() > 1000 => break,
                None => absent.push(wanted.name()),
            }
        }
        ensure!(
            absent.is_empty(),
            Data,
            "the table lacks {}. It has {}: {}. It needs {}: {}",
            names(&absent),
            counted(available.len(), "feature column"),
            names(&available_names),
            words::count(schema.columns().len()),
            names(schema.columns().iter().map(Column::name))
        );
        Ok(sources)
    }

    fn values(
        &self,
        sources: &[Source],
        features: usize,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Matrix> {
        let number_columns: Vec<usize> = sources
            .iter()
            .filter_map(|source| if let Source::Number { column, .. } = source { Some(*column) } else { None })
            .collect();
        let cells = || {
            self.records.iter().enumerate().flat_map(|(row, record)| {
                number_columns.iter().map(move |&column| ((row, column), record.cell(column)))
            })
        };
        let decimal = match options.decimal {
            Some(decimal) => decimal,
            None => decimal_mark(cells(), self.delimiter, |(row, column)| self.cell_place(row, column))?,
        };
        let thousands = if decimal == Decimal::Point { ',' } else { '.' };
        if let Some((cell, value)) = cells()
            .filter(|(_, cell)| cell.contains(thousands))
            .find_map(|(_, cell)| Some((cell, parse(cell, decimal)?)))
        {
            notes.push(format!("\"{thousands}\" is read as a thousands separator: {} is {value}.", quoted(cell)));
        }
        let mut rows = Matrix::new(features, vec![0.0; self.records.len() * features])?;
        for (row, record) in self.records.iter().enumerate() {
            let values = rows.row_mut(row);
            for source in sources {
                match *source {
                    Source::Number { column, feature } => {
                        let cell = record.cell(column);
                        values[feature] = match parse(cell, decimal) {
                            Some(value) => value as f32,
                            None if is_missing_number(cell) => f32::NAN,
                            None => bail!(
                                Data,
                                "{}: {} is not a number. Correct it, or use --category to one-hot encode the column or --ignore to leave it out",
                                self.cell_place(row, column),
                                quoted(cell)
                            ),
                        };
                    }
                    Source::Category { column, group } => {
                        match (record.cell(column), find_class(&group.categories, record.cell(column))) {
                            (_, Some(category)) => values[group.features[category]] = 1.0,
                            (cell, None) if is_missing(cell) => values[group.features[0]] = f32::NAN,
                            (cell, None) => bail!(
                                Data,
                                "{}: {} is none of the categories {}",
                                self.cell_place(row, column),
                                quoted(cell),
                                names(&group.categories)
                            ),
                        }
                    }
                }
            }
        }
        Ok(rows)
    }
}

impl super::Grid {
    /// The cells of the last `rows` rows, without an index column, for a file that need not have a header.
    pub fn last_rows(&self, rows: usize) -> Option<Vec<Vec<String>>> {
        let header = self.records.len().checked_sub(rows).filter(|&extra| extra <= 1)?;
        let has_index = header == 1 && self.records[0].cell(0).is_empty();
        Some(
            self.records[header..]
                .iter()
                .map(|record| record.cells().skip(has_index.into()).map(str::to_owned).collect())
                .collect(),
        )
    }

    /// A cell's value where thousands separators do not occur.
    pub fn plain_number(cell: &str) -> Option<f64> {
        parse(cell, if cell.contains(',') { Decimal::Comma } else { Decimal::Point })
    }
}
