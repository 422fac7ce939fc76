//! A table with only the columns that are read from it.

use std::collections::BTreeSet;

use super::encode::{Expected, Roles};
use super::grid::{Grid, Record};
use super::layout::{TextTable, is_index_name};
use crate::data::ReadOptions;
use crate::error::{Error, Result};
use crate::words::find_name;

impl Roles {
    /// A table's row names are ids too, but only a user who `wants_ids` has asked for them.
    fn with_features(&self, is_feature: impl Fn(usize) -> bool, wants_ids: bool) -> BTreeSet<usize> {
        let features = self.available.iter().copied().filter(|&column| is_feature(column));
        features.chain(self.labels.iter().copied()).chain(self.id.filter(|_| wants_ids)).collect()
    }
}

impl TextTable {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// `None` if it has no header.
    pub fn names_of(&self, columns: &BTreeSet<usize>) -> Option<Vec<String>> {
        (!self.is_bare).then(|| columns.iter().map(|&column| self.header[column].clone()).collect())
    }

    pub fn columns_read(&self, options: &ReadOptions, expected: Expected, wants_ids: bool) -> Result<BTreeSet<usize>> {
        let own = if let Expected::Intake(intake) = expected { Some(intake.schema()) } else { None };
        let wanted = if let Expected::Features(schema) = expected { Some(schema) } else { own.as_ref() };
        let roles = self.roles(options, wanted, false)?;
        let schema = match expected {
            _ if self.is_bare => None,
            Expected::Intake(intake) => {
                let header = roles.available.iter().map(|&column| self.header[column].as_str());
                Some(intake.renamed(&Vec::from_iter(header))?.schema())
            }
            _ => wanted.cloned(),
        };
        let sources = schema.as_ref().map(|schema| self.sources(schema, &roles.available, &[])).transpose()?;
        let used = sources.map(|sources| BTreeSet::from_iter(sources.iter().map(|source| source.column())));
        let is_feature = |column| match &used {
            Some(used) => used.contains(&column),
            None => !(matches!(expected, Expected::Anything) && self.is_id(column, options)),
        };
        Ok(roles.with_features(is_feature, wants_ids))
    }

    /// For samples or baselines, beside data whose columns may have names.
    pub fn columns_read_beside(
        &self,
        options: &ReadOptions,
        of_data: Option<&[String]>,
        wants_ids: bool,
    ) -> Result<BTreeSet<usize>> {
        let is_feature = |column: usize| {
            let name = self.header[column].as_str();
            let is_among = |names: &[String]| {
                [name, name.split('=').next().unwrap_or(name)].iter().any(|name| find_name(names, name).is_some())
                    || names.iter().any(|own| own.strip_prefix(name).is_some_and(|rest| rest.starts_with('=')))
            };
            self.is_bare || of_data.is_none_or(is_among)
        };
        Ok(self.roles(options, None, true)?.with_features(is_feature, wants_ids))
    }

    /// The file, and the names of its columns. One that is not `needed` but must keep its name or its place holds zeros.
    pub fn with_only<'a>(
        &'a self,
        needed: &BTreeSet<usize>,
        is_named: impl Fn(&str) -> bool,
    ) -> Result<(Vec<u8>, Vec<String>)> {
        let stays = |column: &usize| {
            let name = &self.header[*column];
            needed.contains(column) || self.is_bare || !is_index_name(name) && is_named(name)
        };
        let columns = Vec::from_iter((0..self.header.len()).filter(stays));
        let names = Vec::from_iter(columns.iter().map(|&column| self.header[column].clone()));
        let header = (!self.is_bare).then(|| names.iter().map(String::as_str).collect());
        let cell =
            |record: &'a Record, column: &usize| if needed.contains(column) { record.cell(*column) } else { "0" };
        let rows = self.records.iter().map(|record| columns.iter().map(|column| cell(record, column)).collect());
        Ok((written(self.delimiter, header.into_iter().chain(rows))?, names))
    }
}

impl Grid {
    /// The file without the rows' names, which stand under an empty first cell.
    pub fn without_index(&self) -> Result<Vec<u8>> {
        let index = usize::from(self.records[0].cell(0).is_empty());
        written(self.delimiter, self.records.iter().map(|record| record.cells().skip(index).collect()))
    }
}

/// The separator stays, since it decides whether a comma can be a decimal mark.
fn written<'a>(delimiter: u8, mut rows: impl Iterator<Item = Vec<&'a str>>) -> Result<Vec<u8>> {
    let (delimiter, unwritten) = (if delimiter == b' ' { b'\t' } else { delimiter }, Error::File);
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    rows.try_for_each(|row| writer.write_record(row)).map_err(|error| unwritten(error.to_string()))?;
    writer.into_inner().map_err(|error| unwritten(error.to_string()))
}
