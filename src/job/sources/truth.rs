//! What is known of the right answer: the features that matter, or each row's true reasons.

use super::load;
use super::run::Run;
use crate::Matrix;
use crate::attribution::quality::MovingColumns;
use crate::data::{Brain, Builtin, Cohort, Dataset, Heartbeats, Motif, Shapes, find_class};
use crate::error::{Result, ensure};
use crate::settings::{CompareTask, Request, TRUTH};

pub(crate) enum Truth {
    Unknown,
    /// The features that matter in every row.
    Shared(Vec<usize>),
    /// Gives those that matter in the row of a number.
    Marked(Box<dyn Fn(usize) -> Vec<usize>>),
    /// For each row and feature, its term toward this class.
    Reasons(Matrix, usize),
}

impl Truth {
    /// Also gives the hash of the file that tells it, if one does.
    pub fn new(
        run: &Run,
        request: &Request,
        task: &CompareTask,
        data: &Dataset,
        classes: &[String],
    ) -> Result<(Self, Option<String>)> {
        let schema = &data.schema;
        let is_file = |name: &str| {
            run.sources.files.in_memory(name).is_some() || schema.features_named(name).is_err() && name.contains('.')
        };
        Ok(match &task.truth[..] {
            [] => (Self::built_in(request, data, classes, task.explain.samples.is_none()), None),
            [name] if is_file(name) => {
                let file = load::rows_like(run, name, request, data)?;
                let mask = file.rows.hold().map(|()| &file.rows)?;
                ensure!(
                    mask.len() == 1,
                    Data,
                    ["{name}: ", TRUTH, format!(" needs one row, and this has {}", mask.len())]
                );
                let features = (0..mask.columns()).filter(|&feature| mask.row(0)[feature] != 0.0);
                (Self::Shared(features.collect()), Some(file.hash()))
            }
            names => (Self::Shared(schema.features_listed(names).map_err(|error| error.blaming(TRUTH))?), None),
        })
    }

    /// A truth that differs from row to row is known only for the set's own rows.
    pub fn built_in(request: &Request, data: &Dataset, classes: &[String], are_own_rows: bool) -> Self {
        let seed = request.seed;
        let of_shapes = |shapes: Shapes| Self::Marked(Box::new(move |row| shapes.true_pixels(seed, row)));
        match (Builtin::named(&request.data.name), find_class(classes, Cohort::OUTCOME)) {
            (Some(Builtin::Brain), _) => Self::Shared(Brain::new(request.seed).near_informative()),
            (Some(Builtin::ShapesFixed), _) => of_shapes(Shapes::Fixed),
            (Some(Builtin::Shapes), _) if are_own_rows => of_shapes(Shapes::Moving),
            (Some(Builtin::Heartbeats), _) if are_own_rows => {
                Self::Marked(Box::new(move |row| Heartbeats::true_steps(seed, row)))
            }
            (Some(Builtin::Motif), _) if are_own_rows => {
                Self::Marked(Box::new(move |row| Motif::true_features(seed, row)))
            }
            (Some(Builtin::Cohort), Some(class)) if are_own_rows => {
                // The user may have left columns out.
                let features = Cohort::COLUMNS.map(|name| data.schema.features_named(name).ok().map(|all| all[0]));
                let by_feature = |terms: &[f32]| {
                    let mut row = vec![0.0; data.rows.columns()];
                    features
                        .iter()
                        .zip(terms)
                        .for_each(|(feature, &term)| feature.iter().for_each(|&at| row[at] = term));
                    row
                };
                let reasons = Cohort::new(request.seed, request.data.draw).reasons;
                Self::Reasons(Matrix::from_rows(data.rows.columns(), reasons.rows().map(by_feature)), class)
            }
            _ => Self::Unknown,
        }
    }

    /// For a truth that differs from row to row: each feature's term, or 1 where it matters.
    pub fn of_each_row(self, data: &Dataset) -> Option<Matrix> {
        let features = data.rows.columns();
        match self {
            Self::Reasons(terms, _) => Some(terms.select(&data.row_numbers)),
            Self::Marked(of_row) => {
                let mask =
                    |pixels: Vec<usize>| Vec::from_iter((0..features).map(|pixel| f32::from(pixels.contains(&pixel))));
                Some(Matrix::from_rows(features, data.row_numbers.iter().map(|&row| mask(of_row(row)))))
            }
            Self::Unknown | Self::Shared(_) => None,
        }
    }

    /// For each moving column, whether it matters in the row of this number.
    pub fn matters(&self, columns: &MovingColumns, row: usize) -> Option<Vec<bool>> {
        match self {
            Self::Shared(features) => Some(columns.marked(features)),
            Self::Marked(of_row) => Some(columns.marked(&of_row(row))),
            Self::Unknown | Self::Reasons(..) => None,
        }
    }

    /// Each moving column's true term in the row of this number, if `target` is the class that the terms point to.
    pub fn reasons(&self, columns: &MovingColumns, row: usize, target: usize) -> Option<Vec<f64>> {
        match self {
            Self::Reasons(terms, class) if *class == target => Some(columns.sums(terms.row(row))),
            _ => None,
        }
    }
}
