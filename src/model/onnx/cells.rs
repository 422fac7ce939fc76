//! The values that come from one column of a table, by imputing and encoding alone.
//!
//! A category column is given one feature for each category. Any encoding of it is then linear in those features.

use std::rc::Rc;

use super::builder::Builder;
use super::linear::dense;
use super::shapes::Placement;
use super::value::{Constant, Variable};
use crate::data::{Imputer, IntakeColumn};
use crate::error::{Result, bail, ensure};
use crate::words::quoted;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    Real,
    Text,
    /// Of an input of whole numbers.
    Whole,
    /// A whole number that was made from the column's, with this added. It can only be looked up.
    Index(i64),
}

#[derive(Clone)]
pub(super) struct Cell {
    pub column: usize,
    pub kind: CellKind,
    pub imputer: Option<Imputer>,
    /// Once the column has been read as a category.
    pub code: Option<Encoding>,
}

/// A number for each category.
#[derive(Clone)]
pub(super) struct Encoding {
    pub categories: Rc<[String]>,
    /// The index and the number of each category whose number is not 0.
    pub values: Vec<(usize, f64)>,
    /// The number for a category that is none of these, unless that is an error.
    pub otherwise: Option<f64>,
}

impl Encoding {
    pub fn new(categories: Rc<[String]>, values: impl IntoIterator<Item = f64>, otherwise: Option<f64>) -> Self {
        Self { categories, values: (0..).zip(values).filter(|&(_, value)| value != 0.0).collect(), otherwise }
    }

    pub fn mapped(&self, builder: &mut Builder, map: impl Fn(f64) -> f64) -> Result<Self> {
        let mut values = vec![0.0; builder.reserve(&[self.categories.len()])?];
        self.values.iter().for_each(|&(category, value)| values[category] = value);
        Ok(Self::new(self.categories.clone(), values.into_iter().map(&map), self.otherwise.map(&map)))
    }
}

/// Settles how each column is read, from all the cells that the rest of the model takes.
pub(super) fn settle<'a>(columns: &mut [IntakeColumn], cells: impl Iterator<Item = &'a Cell>) -> Result<Vec<bool>> {
    let (mut is_read, mut lists) = (vec![false; columns.len()], vec![None::<&Rc<[String]>>; columns.len()]);
    for cell in cells {
        let (column, list) = (&mut columns[cell.column], &mut lists[cell.column]);
        if !std::mem::replace(&mut is_read[cell.column], true) {
            (column.imputer, column.takes_others) = (cell.imputer.clone(), true);
        }
        let name = || quoted(&column.name);
        ensure!(column.imputer == cell.imputer, Model, "the model imputes the column {} in two ways", name());
        match (&cell.code, cell.kind) {
            (Some(Encoding { categories, .. }), _) => {
                let first = *list.get_or_insert(categories);
                let is_same = Rc::ptr_eq(first, categories) || first == categories;
                ensure!(is_same, Model, "the model has two lists of categories for the column {}", name());
            }
            (None, CellKind::Text) => {
                bail!(Model, "the model takes the text in the column {} without encoding it", name())
            }
            (None, CellKind::Index(_)) => {
                bail!(Model, "the model makes whole numbers of the column {}, which have no gradient", name())
            }
            (None, CellKind::Real | CellKind::Whole) => {}
        }
        column.takes_others &= cell.code.as_ref().is_some_and(|code| code.otherwise.is_some());
    }
    for (column, list) in columns.iter_mut().zip(lists) {
        column.categories = list.map_or(Vec::new(), |list| list.to_vec());
    }
    Ok(is_read)
}

impl Cell {
    /// The features that it is a weighted sum of.
    fn terms(&self, column: &IntakeColumn) -> Result<Vec<(usize, f64)>> {
        let own: Vec<(usize, f64)> = match &self.code {
            None if column.categories.is_empty() => vec![(0, 1.0)],
            None => {
                let numbers: Option<Vec<f64>> =
                    column.categories.iter().map(|category| category.parse().ok()).collect();
                let Some(numbers) = numbers else { bail!(Model, "the model takes text as a number") };
                numbers.into_iter().enumerate().collect()
            }
            Some(code) => {
                let other = code.otherwise.filter(|&value| column.takes_others && value != 0.0);
                code.values.iter().copied().chain(other.map(|value| (code.categories.len(), value))).collect()
            }
        };
        Ok(own.into_iter().map(|(place, weight)| (column.first_feature + place, weight)).collect())
    }
}

/// The layers that make these cells from the features.
pub(super) fn computed(
    builder: &mut Builder,
    cells: &[&Cell],
    columns: &[IntakeColumn],
    features: usize,
) -> Result<Variable> {
    let mut terms = Vec::new();
    for cell in cells {
        terms.push(cell.terms(&columns[cell.column])?);
        builder.reserve(&[terms[terms.len() - 1].len()])?;
    }
    let (input, all) = (Variable::plain(0, vec![1, features]), Placement::whole(&[1, features]));
    let as_they_are = terms.iter().map(|terms| if let [(feature, 1.0)] = terms[..] { Some(feature) } else { None });
    if let Some(chosen) = as_they_are.collect::<Option<Vec<usize>>>() {
        return builder.place_variable(&input, all.along(1, chosen));
    }
    let mut used: Vec<usize> = terms.iter().flatten().map(|&(feature, _)| feature).chain([0]).collect();
    used.sort_unstable();
    used.dedup();
    let mut weights = vec![0.0; builder.reserve(&[cells.len(), used.len()])?];
    for (weights, terms) in weights.chunks_exact_mut(used.len()).zip(terms) {
        terms
            .into_iter()
            .for_each(|(feature, weight)| weights[used.partition_point(|&other| other < feature)] = weight);
    }
    let weights = Constant::floats(vec![cells.len(), used.len()], weights);
    let chosen = builder.place_variable(&input, all.along(1, used))?;
    dense(builder, &chosen, &weights, true, 1.0, None)
}
