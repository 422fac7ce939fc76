//! How a model that imputes and encodes for itself, as a scikit-learn pipeline does, wants a table's raw columns read.

use serde::{Deserialize, Serialize};

use super::numbers::{any_number, is_missing};
use crate::data::{Group, Schema, find_class};
use crate::error::{Result, ensure};
use crate::words::{counted, find_name, names};

/// The category of every value that the model was not trained on, where it takes such values.
const OTHER: &str = "(other)";

/// The raw columns that a model takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intake {
    pub(crate) columns: Vec<IntakeColumn>,
    /// Whether the model knows its columns by name, and not only by their order.
    pub(crate) is_named: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct IntakeColumn {
    pub name: String,
    pub first_feature: usize,
    /// Empty for a column of numbers.
    pub categories: Vec<String>,
    /// Whether a value outside the categories is no error. Such values share one more feature.
    pub takes_others: bool,
    pub imputer: Option<Imputer>,
    /// Whether the model can tell an imputed number from a real one. One more feature then says which it is.
    pub has_flag: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Imputer {
    /// The value that stands for a missing one, unless that is NaN.
    pub marker: Option<String>,
    pub filling: String,
}

/// How a cell came to its category.
#[derive(PartialEq)]
pub(super) enum Reading {
    AsWritten,
    Imputed,
    Other,
}

impl Intake {
    /// Whether it takes only numbers, and those as they are.
    pub(crate) fn is_plain(&self) -> bool {
        self.columns.iter().all(|column| column.categories.is_empty() && column.imputer.is_none())
    }

    pub(crate) fn schema(&self) -> Schema {
        let (mut features, mut groups) = (Vec::new(), Vec::new());
        for IntakeColumn { name, categories, takes_others, has_flag, .. } in &self.columns {
            if categories.is_empty() {
                features.push(name.clone());
                features.extend(has_flag.then(|| format!("{name} is missing")));
                continue;
            }
            let own = categories.iter().map(|category| category.trim()).chain(takes_others.then_some(OTHER));
            let (categories, first): (Vec<String>, _) = (own.map(str::to_owned).collect(), features.len());
            features.extend(categories.iter().map(|category| format!("{name}={category}")));
            groups.push(Group { name: name.clone(), features: (first..features.len()).collect(), categories });
        }
        Schema { groups, ..Schema::table(features) }
    }

    /// The same under the names that a table gives these columns.
    pub(super) fn renamed(&self, header: &[&str]) -> Result<Self> {
        ensure!(
            self.is_named || header.len() == self.columns.len(),
            Data,
            "the model takes {} in the order of its training, but the table has {}: {}",
            counted(self.columns.len(), "column"),
            header.len(),
            names(header)
        );
        let identifiers: Vec<String> = header.iter().map(|name| as_identifier(name)).collect();
        let mut columns = self.columns.clone();
        for (place, column) in columns.iter_mut().enumerate() {
            let by_name = || find_name(header, &column.name).or_else(|| only_place(&identifiers, &column.name));
            if let Some(place) = if self.is_named { by_name() } else { Some(place) } {
                header[place].clone_into(&mut column.name);
            }
        }
        Ok(Self { columns, is_named: true })
    }
}

/// skl2onnx names an input as its column, but with an underscore for each space or sign, and before a first digit.
fn as_identifier(name: &str) -> String {
    let start = name.starts_with(|letter: char| letter.is_ascii_digit()).then_some('_');
    start
        .into_iter()
        .chain(name.chars().map(|letter| if letter.is_alphanumeric() || letter == '+' { letter } else { '_' }))
        .collect()
}

fn only_place(names: &[String], wanted: &str) -> Option<usize> {
    let place = names.iter().position(|name| name == wanted)?;
    (!names[place + 1..].iter().any(|name| name == wanted)).then_some(place)
}

/// As pandas reads them: `2` and `2.0` are one value, and so are `TRUE` and `True`.
fn is_same_value(a: &str, b: &str) -> bool {
    a.trim() == b
        || any_number(a).zip(any_number(b)).is_some_and(|(a, b)| a == b || a.fract() != 0.0 && a as f32 == b as f32)
}

impl IntakeColumn {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// The feature that is 1 where the number is missing.
    pub fn flag(&self) -> Option<usize> {
        self.has_flag.then_some(self.first_feature + 1)
    }

    pub fn features(&self) -> usize {
        if self.categories.is_empty() {
            1 + usize::from(self.has_flag)
        } else {
            self.categories.len() + usize::from(self.takes_others)
        }
    }

    /// Whether each finite number reaches the network as it is.
    pub fn takes_any_number(&self) -> bool {
        self.features() == 1
            && self.categories.is_empty()
            && self.imputer.as_ref().is_none_or(|imputer| imputer.marker.is_none())
    }

    /// What the model puts in place of a number, if it takes that for a missing one.
    pub(super) fn filling_for(&self, value: f32) -> Option<f32> {
        let Imputer { marker, filling } = self.imputer.as_ref().filter(|_| self.categories.is_empty())?;
        (value.is_nan() || marker.as_ref().is_some_and(|marker| marker.parse() == Ok(value)))
            .then(|| filling.parse().ok())?
    }

    /// The index of a cell's category, if the model has one for it.
    pub(super) fn category_of(&self, cell: &str) -> Option<(usize, Reading)> {
        let own = &self.categories;
        let find = |cell: &str| {
            let exactly = own.iter().position(|category| category.trim() == cell);
            exactly.or_else(|| own.iter().position(|category| is_same_value(category, cell)))
        };
        let other = self.takes_others.then_some(own.len());
        if let Some(Imputer { marker, filling }) = &self.imputer
            && (marker.as_ref().is_some_and(|marker| is_same_value(marker, cell))
                || is_missing(cell) && find(cell).is_none())
        {
            return Some((find(filling.trim()).or(other)?, Reading::Imputed));
        }
        let found = match find(cell) {
            // An encoder that met missing values in training has a category for them.
            None if is_missing(cell) => own.iter().position(|category| ["", "nan"].contains(&category.as_str())),
            // To such a model another spelling is another value.
            None if let Some(other) = other => return Some((other, Reading::Other)),
            found => found.or_else(|| find_class(own, cell)),
        };
        Some((found?, Reading::AsWritten))
    }
}
