//! Turns a table's text into rows of numbers, labels and ids.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::intake::{Intake, IntakeColumn, Reading};
use super::layout::{TextTable, is_index_name};
use super::numbers::{decimal_mark, is_missing, is_missing_number, is_number, parse};
use crate::data::codes::Codes;
use crate::data::doubts::Rounding;
use crate::data::{Column, Dataset, Decimal, Group, Labels, ReadOptions, Schema, find_class};
use crate::error::{Result, ensure, fault};
use crate::message::{Code, Message, message, phrase};
use crate::settings::{CATEGORY, ID, IGNORE, LABEL};
use crate::words::{self, counted, find_name, folded, names, quoted, rejoined};
use crate::{Limits, Matrix};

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
    /// The raw columns of a model that imputes or encodes them itself.
    Intake(&'a Intake),
    /// The features of the data that these rows are explained against. The other columns are optional.
    RowsLike(&'a Dataset),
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
}

/// What the options make of a table's columns.
pub(super) struct Roles {
    pub label: Option<usize>,
    pub id: Option<usize>,
    /// Those that are left to be features.
    pub available: Vec<usize>,
}

fn is_name_of_id(name: &str) -> bool {
    folded(name).split(|letter: char| !letter.is_alphabetic()).any(|word| {
        matches!(word, "no" | "nr" | "row" | "mrn" | "patient" | "subject" | "sample" | "record" | "case")
            || ["id", "index", "number", "key", "code", "serial"].iter().any(|ending| word.ends_with(ending))
    })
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
        let Roles { label, id, available } = self.roles(options, wanted, reference.is_some())?;
        let codes = Codes::new(&options.missing_codes, &self.header, reference.is_some())?;
        if !codes.is_empty() {
            let is_coded = |column, cell: &str| Some(column) != id && codes.has_text(column, cell);
            self.records.iter_mut().for_each(|record| record.blank(is_coded));
        }

        let mut notes = std::mem::take(&mut self.notes);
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
            (_, None) => self.own_schema(&available, options, can_encode, &mut notes)?,
        };
        let sources = self.sources(&schema, &available)?;
        if matches!(expected, Expected::Features(_) | Expected::Intake(_)) && sources.len() < available.len() {
            let used: HashSet<usize> = sources.iter().map(ColumnSource::column).collect();
            let unused = available.iter().filter(|column| !used.contains(column)).map(|&column| &self.header[column]);
            notes.push(message!("The model does not take {}.", names(unused)));
        }
        limits.check_data(self.records.len() as u64, schema.features.len() as u64)?;
        let decimal = self.decimal(&sources, options, &mut notes)?;
        let Values { rows, rounding, imputed, others } =
            self.values(&sources, schema.features.len(), decimal, &codes, expected, intake.as_deref())?;
        if !imputed.is_empty() {
            notes.push(message!("The model's own imputer fills in {}.", counted(imputed.len(), "missing value")));
        }
        if let Some(&(row, column)) = others.first() {
            self.warnings.push((Code::UnknownCategories, message!(
                "The model was not trained on the categories in {}, and takes them all for one. The first is {} in {}.",
                counted(others.len(), "cell"),
                quoted(self.records[row].cell(column)),
                self.cell_place(row, column)
            )));
        }

        let mut dataset = Dataset::unchecked(schema, rows);
        (dataset.is_named, dataset.notes, dataset.warnings) = (true, notes, std::mem::take(&mut self.warnings));
        (dataset.filled, dataset.intake) = (imputed, intake);
        dataset.ids = id.map(|column| self.cells(column).map(str::to_owned).collect());
        // New samples often come with an empty label column.
        if let Some(column) = label.filter(|&column| reference.is_none() || !self.cells(column).any(is_missing)) {
            dataset.set_labels(self.cells(column).map(|cell| if is_missing(cell) { "" } else { cell }));
        }
        let mut dataset = dataset.resolve_missing(options.missing, reference, |row| self.place(row))?;
        if reference.is_none() {
            dataset.warn_of_values(&rounding, |row| self.place(row));
        }
        Ok(dataset)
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
        let label = match &options.label {
            Some(name) => find(name, "label ")?,
            None => find_name(&self.header, "label").filter(|column| !is_wanted(column)),
        };
        let label = label.filter(|column| !set_aside.contains(column));
        let has_index = is_index_name(&self.header[0]) && self.cells(0).any(|cell| !cell.is_empty());
        let index = (has_index && !set_aside.contains(&0)).then_some(0);
        let id = options.id.as_ref().map_or(Ok(index), |name| find(name, "id "))?;
        set_aside.extend(label.into_iter().chain(id));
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
        Ok(Roles { label, id, available })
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

    fn own_schema(
        &self,
        columns: &[usize],
        options: &ReadOptions,
        can_encode: bool,
        notes: &mut Vec<Message>,
    ) -> Result<Schema> {
        ensure!(
            !columns.is_empty(),
            Data,
            "no column is left to be a feature; the columns are {}",
            names(self.columns())
        );
        let declared: Vec<usize> = rejoined(&options.categories, &self.header)
            .iter()
            .map(|name| self.column(name, "category "))
            .collect::<Result<_>>()?;
        let (mut features, mut groups) = (Vec::new(), Vec::new());
        for &column in columns {
            let name = &self.header[column];
            let is_declared = declared.contains(&column);
            ensure!(
                can_encode || !is_declared,
                Settings,
                [CATEGORY, format!(" is for training: this model does not say how to encode {}", quoted(name))],
                ["Leave it out, and encode the column as in training"]
            );
            if !is_declared
                && self.cells(column).any(|cell| !is_missing(cell) && is_number(cell))
                    | self.cells(column).all(is_missing)
            {
                if can_encode && self.is_id(column) {
                    notes.push(message!(
                        "The column {} looks like an id, by its name and since no value in it repeats, and is left out. If it is a measurement, rename it.",
                        quoted(name)
                    ));
                    continue;
                }
                if self.looks_like_id(column) {
                    notes.push(message!(
                        [format!(
                            "The column {} looks like an id, since no value in it repeats, but is used as a feature.",
                            quoted(name)
                        )],
                        [ID.is(name), " or ", IGNORE.is(name), " keeps it out"]
                    ));
                }
                features.push(name.clone());
                continue;
            }
            let categories = self.categories(column, is_declared, can_encode, notes)?;
            notes.push(message!("The column {} is one-hot encoded: {}.", quoted(name), names(&categories)));
            let first = features.len();
            features.extend(categories.iter().map(|category| format!("{name}={category}")));
            groups.push(Group { name: name.clone(), features: (first..features.len()).collect(), categories });
        }
        ensure!(!features.is_empty(), Data, "no column is left to be a feature, since all look like ids");
        Ok(Schema { groups, ..Schema::table(features) })
    }

    fn categories(
        &self,
        column: usize,
        is_declared: bool,
        can_encode: bool,
        notes: &mut Vec<Message>,
    ) -> Result<Vec<String>> {
        let (Labels { classes, .. }, merged) = Labels::from_texts(self.cells(column).filter(|cell| !is_missing(cell)));
        let first = self.cells(column).position(|cell| !is_missing(cell)).unwrap_or(0);
        let (place, cell) = (self.cell_place(first, column), quoted(self.records[first].cell(column)));
        let name = &self.header[column];
        let ignoring = || phrase!["To leave it out, add ", IGNORE.is(name)];
        let others = [
            phrase!["If it names the rows, add ", ID.is(name)],
            phrase!["If it holds the classes, use ", LABEL.is(name)],
            ignoring(),
        ];
        let encoding = || phrase!["To one-hot encode it, add ", CATEGORY.is(name)];
        ensure!(!classes.is_empty(), Data, ["{place}: the column is empty"], [ignoring()]);
        ensure!(
            can_encode,
            Data,
            ["{place}: {cell} is not a number, and the model does not say how to encode text"],
            ["Encode the column as in training"],
            others
        );
        let starts_like_number = |class: &String| {
            class
                .trim_start_matches(['$', '€', '£', '<', '>', '-', '(', '\'', ' '])
                .starts_with(|letter: char| letter.is_ascii_digit())
        };
        ensure!(
            is_declared || !classes.iter().all(starts_like_number),
            Data,
            ["{place}: {cell} is not a plain number"],
            ["Remove units and signs such as %"],
            [encoding()],
            others
        );
        ensure!(
            is_declared
                || (classes.len() <= MOST_CATEGORIES
                    && (classes.len() <= 5 || 2 * classes.len() <= self.records.len())),
            Data,
            [format!(
                "{place}: {cell} is not a number, and {} are too many for a category",
                counted(classes.len(), "different value")
            )],
            [encoding()],
            others
        );
        notes.extend(merged.iter().map(|(spelling, category)| {
            message!("In {}, {} is read as {}.", quoted(&self.header[column]), quoted(spelling), quoted(category))
        }));
        Ok(classes)
    }

    /// Whether a model that footpoint trains gets no feature from it.
    pub(super) fn is_id(&self, column: usize) -> bool {
        is_name_of_id(&self.header[column]) && self.looks_like_id(column)
    }

    /// Whole numbers that never repeat, and have an id's name, no gaps, or more digits than a measurement has.
    fn looks_like_id(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        let is_new =
            |cell: &str| cell.strip_suffix(".0").unwrap_or(cell).parse::<i64>().is_ok_and(|id| seen.insert(id));
        if self.records.len() <= 10 || !self.cells(column).all(is_new) {
            return false;
        }
        let (low, high) = seen.iter().fold((i64::MAX, i64::MIN), |(low, high), &id| (low.min(id), high.max(id)));
        is_name_of_id(&self.header[column])
            || high.abs_diff(low) < seen.len() as u64
            || (seen.len() >= 100 && (self.is_bare || low >= 100_000))
    }

    /// A group is read from a column of its name or, failing that, from one column for each of its features.
    pub(super) fn sources<'a>(&self, schema: &'a Schema, available: &[usize]) -> Result<Vec<ColumnSource<'a>>> {
        let available_names: Vec<&str> = available.iter().map(|&column| self.header[column].as_str()).collect();
        let exactly: HashMap<&str, usize> = available_names.iter().copied().zip(0..).collect();
        let find = |name: &str| {
            exactly.get(name).copied().or_else(|| find_name(&available_names, name)).map(|index| available[index])
        };
        let (mut sources, mut absent) = (Vec::new(), Vec::new());
        for wanted in schema.columns() {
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

    fn values(
        &self,
        sources: &[ColumnSource],
        features: usize,
        decimal: Decimal,
        codes: &Codes,
        expected: Expected,
        intake: Option<&Intake>,
    ) -> Result<Values> {
        let unknown = |row: usize, column: usize, fault: &str, is_number: bool| {
            let (cell, name) = (self.records[row].cell(column), &self.header[column]);
            let may_be_code = cell.len() <= 60 && !cell.contains([',', '=', '\n']);
            let mut others = Vec::from_iter(may_be_code.then(|| Codes::advice([(None, cell.into())])));
            others.extend(match expected {
                Expected::Anything if is_number => vec![
                    phrase!["To one-hot encode the column, add ", CATEGORY.is(name)],
                    phrase!["To leave it out, add ", IGNORE.is(name)],
                ],
                Expected::Numbers if is_number => {
                    vec![phrase!["If the model does not take the column, add ", IGNORE.is(name)]]
                }
                _ => Vec::new(),
            });
            fault!(
                Data,
                [format!("{}: {} {fault}", self.cell_place(row, column), quoted(cell))],
                ["Correct it"],
                others
            )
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
                            None => return Err(unknown(row, column, "is not a number", true)),
                        };
                        if let Some(filling) = taken[feature].and_then(|own| own.filling_for(values[feature])) {
                            values[feature] = filling;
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
                            None => {
                                let fault = format!("is none of the categories {}", names(&group.categories));
                                return Err(unknown(row, column, &fault, false));
                            }
                        }
                    }
                }
            }
        }
        Ok(Values { rows, rounding, imputed, others })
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
