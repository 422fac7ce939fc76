//! Turns a table's text into rows of numbers, labels and ids.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::intake::{Intake, IntakeColumn, Reading};
use super::layout::{TextTable, is_index_name};
use super::numbers::{any_number, decimal_mark, is_missing, is_missing_number, parse};
use crate::data::codes::Codes;
use crate::data::doubts::Rounding;
use crate::data::{Column, Dataset, Decimal, Group, ReadOptions, Schema, find_class};
use crate::error::{Error, Result, ensure, fault};
use crate::message::{Code, Message, message, phrase};
use crate::settings::{CATEGORY, IGNORE};
use crate::words::{self, counted, find_name, names, quoted, rejoined};
use crate::{Limits, Matrix};

/// The most different cells of one column that an error quotes.
const MOST_UNREADABLE: usize = 6;

/// Which features the table has to give.
#[derive(Clone, Copy)]
pub(crate) enum Expected<'a> {
    /// Its own columns, with text one-hot encoded.
    Anything,
    /// Its own columns, all numbers: a model without feature names fixes no encoding.
    Numbers,
    /// A model's features, by name.
    Features(&'a Schema),
    /// The raw columns of a model that imputes or encodes them itself.
    Intake(&'a Intake),
    /// The features of the data that these rows are explained against. The other columns are optional.
    RowsLike(&'a Dataset),
}

impl<'a> Expected<'a> {
    /// The data that these rows are explained against.
    pub fn data(self) -> Option<&'a Dataset> {
        if let Self::RowsLike(data) = self { Some(data) } else { None }
    }
}

/// Where a feature's values come from.
pub(super) enum ColumnSource<'a> {
    Number { column: usize, feature: usize },
    Category { column: usize, group: &'a Group },
}

impl ColumnSource<'_> {
    pub fn column(&self) -> usize {
        let (Self::Number { column, .. } | Self::Category { column, .. }) = self;
        *column
    }
}

/// The rows, and what was done to their cells.
struct Values {
    rows: Matrix,
    rounding: Vec<Rounding>,
    /// The row and feature of each value that the model imputes, in order.
    imputed: Vec<(usize, usize)>,
    /// The row and column of each cell that is none of the model's categories.
    others: Vec<(usize, usize)>,
    /// For each column with cells that cannot be read: the first row of each different one.
    unreadable: BTreeMap<usize, Vec<usize>>,
}

/// What the options make of a table's columns.
pub(super) struct Roles {
    /// One column of classes, or one for each of a model's outputs.
    pub labels: Vec<usize>,
    pub id: Option<usize>,
    /// Those that are left to be features.
    pub available: Vec<usize>,
}

impl Dataset {
    /// Reads a CSV or TSV file's bytes. Text columns are one-hot encoded.
    pub fn from_csv(bytes: &[u8], options: &ReadOptions) -> crate::Result<Self> {
        TextTable::parse(bytes, options, &Limits::NATIVE)?.encode(options, Expected::Anything, &Limits::NATIVE)
    }
}

impl TextTable {
    pub fn encode(mut self, options: &ReadOptions, expected: Expected, limits: &Limits) -> Result<Dataset> {
        let own_schema = if let Expected::Intake(intake) = expected { Some(intake.schema()) } else { None };
        let (wanted, reference) = match expected {
            Expected::Intake(_) => (own_schema.as_ref(), None),
            Expected::Features(schema) => (Some(schema), None),
            Expected::RowsLike(data) => (data.is_named.then_some(&data.schema), Some(&*data.rows)),
            Expected::Anything | Expected::Numbers => (None, None),
        };
        let Roles { labels, id, available } = self.roles(options, wanted, reference.is_some())?;
        let codes = Codes::new(&options.missing_codes, &self.header, reference.is_some())?;
        if !codes.is_empty() {
            let is_coded = |column, cell: &str| Some(column) != id && codes.has_text(column, cell);
            self.records.iter_mut().for_each(|record| record.blank(is_coded));
        }

        let (mut notes, mut problems) = (std::mem::take(&mut self.notes), Vec::new());
        for column in (1..self.header.len())
            .filter(|&column| is_index_name(&self.header[column]) && self.cells(column).any(|cell| !cell.is_empty()))
        {
            notes.push(message!("Column {} has no name and is left out.", column + 1));
        }
        let can_encode = matches!(expected, Expected::Anything);
        notes.extend(wanted.and_then(|schema| self.name_in_order(schema, &available)));
        let intake = match expected {
            Expected::Intake(intake) => {
                let header: Vec<&str> = available.iter().map(|&column| self.header[column].as_str()).collect();
                Some(Arc::new(intake.renamed(&header)?))
            }
            Expected::RowsLike(data) => data.intake.clone(),
            Expected::Anything | Expected::Numbers | Expected::Features(_) => None,
        };
        let schema = match (&intake, wanted) {
            (Some(intake), _) if reference.is_none() => intake.schema(),
            (_, Some(schema)) => schema.clone(),
            (_, None) => {
                self.own_schema(&available, labels.first().copied(), options, can_encode, &mut notes, &mut problems)?
            }
        };
        let flags = Vec::from_iter(intake.iter().flat_map(|intake| &intake.columns).filter_map(IntakeColumn::flag));
        let sources = self.sources(&schema, &available, &flags)?;
        if matches!(expected, Expected::Features(_) | Expected::Intake(_)) && sources.len() < available.len() {
            let used: HashSet<usize> = sources.iter().map(ColumnSource::column).collect();
            let unused = available.iter().filter(|column| !used.contains(column)).map(|&column| &self.header[column]);
            notes.push(message!("The model does not take {}.", names(unused)));
        }
        limits.check_data(self.records.len() as u64, schema.features.len() as u64)?;
        let decimal =
            self.decimal(&sources, options, &mut notes).map_err(|error| error.after(std::mem::take(&mut problems)))?;
        let Values { mut rows, mut rounding, imputed, others, unreadable } =
            self.values(&sources, schema.features.len(), decimal, &codes, intake.as_deref())?;
        for source in &sources {
            let Some(firsts) = unreadable.get(&source.column()) else { continue };
            problems.push(self.unreadable(source, firsts, expected));
            // Its other values must raise no problem that only follows from this one.
            if let ColumnSource::Number { feature, .. } = *source {
                rows.rows_mut().filter(|row| !row[feature].is_nan()).for_each(|row| row[feature] = 0.0);
                rounding[feature] = Rounding::default();
            }
        }
        if !imputed.is_empty() {
            notes.push(message!("The model's own imputer fills in {}.", counted(imputed.len(), "missing value")));
        }

        let mut dataset = Dataset::unchecked(schema, rows);
        if let Some(&(row, column)) = others.first() {
            dataset.warnings.push((Code::UnknownCategories, message!(
                "The model was not trained on the categories in {}, and takes them all for one. The first is {} in {}.",
                counted(others.len(), "cell"),
                quoted(self.records[row].cell(column)),
                self.cell_place(row, column)
            )));
        }
        (dataset.is_named, dataset.notes) = (true, notes);
        (dataset.filled, dataset.intake) = (imputed, intake);
        dataset.ids = id.map(|column| self.cells(column).map(str::to_owned).collect());
        // New samples often come with an empty label column.
        if reference.is_none() || !labels.iter().any(|&column| self.cells(column).any(is_missing)) {
            problems.extend(self.label(&mut dataset, &labels, &Vec::from_iter(0..self.records.len())).err());
        }
        dataset.checked(options, expected.data(), &rounding, problems, &|row| self.place(row))
    }

    /// Beside the data, the columns that the options name need not be there.
    pub(super) fn roles(&self, options: &ReadOptions, wanted: Option<&Schema>, is_beside_data: bool) -> Result<Roles> {
        let find = |name: &String, role: &str| match is_beside_data {
            true => Ok(find_name(&self.header, name)),
            false => self.column(name, role).map(Some),
        };
        let mut set_aside = Vec::new();
        let ignored = rejoined(&options.ignore, &self.header);
        for name in &ignored {
            set_aside.extend(find(name, "")?);
        }
        let is_wanted =
            |column: &usize| wanted.is_some_and(|schema| schema.features_named(&self.header[*column]).is_ok());
        let is_wanted_label = |column: &usize| options.label.is_some() || !is_wanted(column);
        let mut labels = self.label_columns(options.label.as_deref(), is_beside_data)?;
        labels.retain(|column| is_wanted_label(column) && !set_aside.contains(column));
        let has_index = is_index_name(&self.header[0]) && self.cells(0).any(|cell| !cell.is_empty());
        let index = (has_index && !set_aside.contains(&0)).then_some(0);
        let id = options.id.as_ref().map_or(Ok(index), |name| find(name, "id "))?;
        set_aside.extend(labels.iter().copied().chain(id));
        let available: Vec<usize> = (0..self.header.len())
            .filter(|column| !set_aside.contains(column) && !is_index_name(&self.header[*column]))
            .collect();

        // A file that is narrower than the data does not show which of its columns it lacks.
        let mut named = ignored.iter().chain(&options.label).chain(&options.id);
        ensure!(
            !self.is_bare
                || set_aside.iter().all(|column| Some(column) > available.last())
                || named.all(|name| find_name(&self.header, name).is_some()),
            Data,
            "it has fewer columns than the data, and no header to say which. Give it all of the data's columns, or a header"
        );
        Ok(Roles { labels, id, available })
    }

    /// `named` is one column, or a list of them. Beside the data, they need not be there.
    pub(super) fn label_columns(&self, named: Option<&str>, is_beside_data: bool) -> Result<Vec<usize>> {
        let Some(named) = named else { return Ok(Vec::from_iter(find_name(&self.header, "label"))) };
        let list = rejoined(&Vec::from_iter(named.split(',').map(str::to_owned)), &self.header);
        match list.iter().map(|name| self.column(name, "label ")).collect() {
            Err(_) if is_beside_data => Ok(Vec::new()),
            found => found,
        }
    }

    /// Gives the `dataset`, which has these `rows` of the table, its labels.
    pub(super) fn label(&self, dataset: &mut Dataset, columns: &[usize], rows: &[usize]) -> Result<()> {
        let cell = |row: usize, column: usize| Some(self.records[row].cell(column)).filter(|cell| !is_missing(cell));
        match *columns {
            [] => {}
            [column] => dataset.set_labels(rows.iter().map(|&row| cell(row, column).unwrap_or_default())),
            _ => {
                let value = |(row, column): (usize, usize)| match cell(row, column) {
                    None => Ok(f64::NAN),
                    Some(cell) => {
                        any_number(cell).or_else(|| Some(find_name(&["no", "yes"], cell)? as f64)).ok_or_else(|| {
                            fault!(
                                Data,
                                "{}: {} is no number, as each of several labels must be",
                                self.cell_place(row, column),
                                quoted(cell)
                            )
                        })
                    }
                };
                let places = rows.iter().flat_map(|&row| columns.iter().map(move |&column| (row, column)));
                let names = columns.iter().map(|&column| self.header[column].clone()).collect();
                dataset.set_joint_labels(&places.map(value).collect::<Result<Vec<_>>>()?, columns.len(), names);
            }
        }
        Ok(())
    }

    /// Gives the columns of a table without a header the names that are wanted, unless those are places too.
    fn name_in_order(&mut self, schema: &Schema, available: &[usize]) -> Option<Message> {
        let columns = schema.columns();
        let is_place = |column: &Column| column.name().strip_prefix('x').is_some_and(|at| at.parse::<usize>().is_ok());
        if !self.is_bare || columns.iter().all(is_place) {
            return None;
        }
        let wanted = [columns.iter().map(Column::name).collect(), schema.features.iter().map(String::as_str).collect()];
        let wanted: Vec<&str> = wanted.into_iter().find(|names: &Vec<_>| names.len() == available.len())?;
        available.iter().zip(&wanted).for_each(|(&column, &name)| self.header[column] = name.to_owned());
        Some(message!("The table has no header, so its columns are taken in order for {}.", names(wanted)))
    }

    /// A group is read from a column of its name or, failing that, from one column for each of its features.
    /// The `flags` of missing values have no column.
    pub(super) fn sources<'a>(
        &self,
        schema: &'a Schema,
        available: &[usize],
        flags: &[usize],
    ) -> Result<Vec<ColumnSource<'a>>> {
        let available_names: Vec<&str> = available.iter().map(|&column| self.header[column].as_str()).collect();
        let exactly: HashMap<&str, usize> = available_names.iter().copied().zip(0..).collect();
        let find = |name: &str| {
            exactly.get(name).copied().or_else(|| find_name(&available_names, name)).map(|index| available[index])
        };
        let (mut sources, mut absent) = (Vec::new(), Vec::new());
        for wanted in schema.columns().into_iter().filter(|wanted| !flags.contains(&wanted.features()[0])) {
            if let (Column::Category(group), Some(column)) = (wanted, find(wanted.name())) {
                sources.push(ColumnSource::Category { column, group });
                continue;
            }
            let found: Option<Vec<_>> = wanted
                .features()
                .iter()
                .map(|&feature| Some(ColumnSource::Number { column: find(&schema.features[feature])?, feature }))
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

    fn decimal(&self, sources: &[ColumnSource], options: &ReadOptions, notes: &mut Vec<Message>) -> Result<Decimal> {
        let number_columns: Vec<usize> = sources
            .iter()
            .filter_map(|source| if let ColumnSource::Number { column, .. } = source { Some(*column) } else { None })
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
            notes.push(message!("\"{thousands}\" is read as a thousands separator: {} is {value}.", quoted(cell)));
        }
        Ok(decimal)
    }

    /// `rows` are the first of each different cell.
    fn unreadable(&self, source: &ColumnSource, rows: &[usize], expected: Expected) -> Error {
        let column = source.column();
        let (cells, name) =
            (Vec::from_iter(rows.iter().map(|&row| self.records[row].cell(column))), &self.header[column]);
        let may_be_codes = cells.len() < MOST_UNREADABLE
            && cells.iter().all(|cell| cell.len() <= 60 && !cell.contains([',', '=', '\n']));
        let mut others =
            Vec::from_iter(may_be_codes.then(|| Codes::advice(cells.iter().map(|&cell| (None, cell.into())))));
        let fault = match source {
            ColumnSource::Category { group, .. } => format!("is none of the categories {}", names(&group.categories)),
            ColumnSource::Number { .. } => {
                others.extend(match expected {
                    Expected::Anything => vec![
                        phrase!["To one-hot encode the column, add ", CATEGORY.is(name)],
                        phrase!["To leave it out, add ", IGNORE.is(name)],
                    ],
                    Expected::Numbers => vec![phrase!["If the model does not take the column, add ", IGNORE.is(name)]],
                    _ => Vec::new(),
                });
                "is not a number".into()
            }
        };
        let more = if cells.len() > 1 { format!(", and neither is {}", names(&cells[1..])) } else { String::new() };
        fault!(
            Data,
            [format!("{}: {} {fault}{more}", self.cell_place(rows[0], column), quoted(cells[0]))],
            ["Correct it"],
            others
        )
    }

    fn values(
        &self,
        sources: &[ColumnSource],
        features: usize,
        decimal: Decimal,
        codes: &Codes,
        intake: Option<&Intake>,
    ) -> Result<Values> {
        let mut unreadable = BTreeMap::<usize, Vec<usize>>::new();
        let mut unknown = |row: usize, column: usize| {
            let (firsts, cell) = (unreadable.entry(column).or_default(), |row: usize| self.records[row].cell(column));
            if firsts.len() < MOST_UNREADABLE && firsts.iter().all(|&first| cell(first) != cell(row)) {
                firsts.push(row);
            }
        };
        let mut rows = Matrix::new(features, vec![0.0; self.records.len() * features])?;
        let mut rounding = vec![Rounding::default(); features];
        let (mut imputed, mut others, mut taken) = (Vec::new(), Vec::new(), vec![None::<&IntakeColumn>; features]);
        intake.iter().flat_map(|intake| &intake.columns).for_each(|own| taken[own.first_feature] = Some(own));
        for (row, record) in self.records.iter().enumerate() {
            let values = rows.row_mut(row);
            for source in sources {
                match *source {
                    ColumnSource::Number { column, feature } => {
                        let cell = record.cell(column);
                        values[feature] = match parse(cell, decimal) {
                            Some(value) if codes.has_number(column, value) => f32::NAN,
                            Some(value) => rounding[feature].round(value),
                            None if is_missing_number(cell) => f32::NAN,
                            None => {
                                unknown(row, column);
                                continue;
                            }
                        };
                        if let Some(filling) = taken[feature].and_then(|own| own.filling_for(values[feature])) {
                            values[feature] = filling;
                            taken[feature].and_then(IntakeColumn::flag).into_iter().for_each(|flag| values[flag] = 1.0);
                            imputed.push((row, feature));
                        }
                    }
                    ColumnSource::Category { column, group } => {
                        let cell = record.cell(column);
                        let found = match taken[group.features[0]].filter(|own| !own.categories.is_empty()) {
                            Some(own) => own.category_of(cell),
                            None => find_class(&group.categories, cell).map(|category| (category, Reading::AsWritten)),
                        };
                        match found {
                            Some((category, reading)) => {
                                values[group.features[category]] = 1.0;
                                imputed.extend((reading == Reading::Imputed).then_some((row, group.features[0])));
                                others.extend((reading == Reading::Other).then_some((row, column)));
                            }
                            None if is_missing(cell) => values[group.features[0]] = f32::NAN,
                            None => unknown(row, column),
                        }
                    }
                }
            }
        }
        Ok(Values { rows, rounding, imputed, others, unreadable })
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
