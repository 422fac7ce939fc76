//! Rows with their names and labels.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::scans::Space;
use super::{Intake, Labels, Rows, Schema};
use crate::Matrix;
use crate::error::ensure;
use crate::message::{Code, Message, message};
use crate::words::{self, quoted};

/// Rows of finite numbers, with optional labels.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) schema: Schema,
    pub(crate) rows: Rows,
    pub(crate) labels: Option<Labels>,
    pub(crate) joint: Option<super::labels::Joint>,
    pub(crate) ids: Option<Vec<String>>,
    /// The ids of the rows that were dropped for their missing values.
    pub(crate) dropped_ids: Vec<String>,
    /// Each row's number in its file, from 0. Dropping a row renumbers no other.
    pub(crate) row_numbers: Vec<usize>,
    /// The row and feature of each value that was filled in, in order.
    pub(crate) filled: Vec<(usize, usize)>,
    /// How the model wanted the table read, which holds for samples and baselines too.
    pub(crate) intake: Option<Arc<Intake>>,
    /// For each of several inputs that is a table: its own rows, which show how to read those of samples.
    pub(crate) tables: Vec<Option<Self>>,
    pub(crate) texts: Option<Arc<super::Texts>>,
    /// Whether the rows were read from a FASTA file, which has no order of axes.
    pub(crate) is_fasta: bool,
    /// Whether the features' names came with the file.
    pub(crate) is_named: bool,
    /// Whether the rows were read from image files.
    pub(crate) is_image: bool,
    /// Whether some of those had another size.
    pub(crate) is_resized: bool,
    /// The grid of the rows, if they are scans.
    pub(crate) space: Option<Space>,
    /// The file of each scan.
    pub(crate) files: Vec<String>,
    /// Whether two scans' ids would give their maps the same name.
    pub(crate) ids_collide: bool,
    /// What the reader decided, for the user to see.
    pub(crate) notes: Vec<Message>,
    /// What the reader found that casts doubt on the results.
    pub(crate) warnings: Vec<(Code, Message)>,
}

impl Dataset {
    /// Unlabelled rows of the given shape, such as `[features]` or `[channels, height, width]`.
    pub fn new(rows: Matrix, shape: &[usize]) -> crate::Result<Self> {
        ensure!(
            !shape.is_empty() && crate::limits::product(shape) == rows.columns() as u64,
            Data,
            "rows of {} numbers do not have the shape {}",
            rows.columns(),
            words::shape(shape)
        );
        let dataset = Self::unchecked(Schema::unnamed(shape), rows);
        let problems = dataset.missing_problems(super::Missing::Refuse, false, &|row| format!("row {row}"));
        crate::Error::of_all(problems).and_then(|()| dataset.with_letters(None))
    }

    /// The same rows with one label each. The classes are the sorted labels.
    pub fn with_labels<T: AsRef<str>>(mut self, labels: &[T]) -> crate::Result<Self> {
        ensure!(
            labels.len() == self.rows.len(),
            Data,
            "there are {} rows but {} labels",
            self.rows.len(),
            labels.len()
        );
        self.set_labels(labels.iter().map(AsRef::as_ref));
        Ok(self)
    }

    pub(super) fn unchecked(schema: Schema, rows: impl Into<Rows>) -> Self {
        let rows: Rows = rows.into();
        let row_numbers = (0..rows.len()).collect();
        Self {
            schema,
            rows,
            labels: None,
            joint: None,
            ids: None,
            dropped_ids: Vec::new(),
            row_numbers,
            filled: Vec::new(),
            intake: None,
            tables: Vec::new(),
            texts: None,
            is_fasta: false,
            is_named: false,
            is_image: false,
            is_resized: false,
            space: None,
            files: Vec::new(),
            ids_collide: false,
            notes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Drawn rows of the classes 0 and 1.
    pub(super) fn synthetic(rows: Matrix, shape: &[usize], of_row: Vec<usize>) -> Self {
        let labels = Some(Labels { classes: vec!["0".into(), "1".into()], of_row });
        Self { labels, is_named: shape.len() == 1, ..Self::unchecked(Schema::unnamed(shape), rows) }
    }

    pub(super) fn set_labels<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        let (labels, merged) = Labels::from_texts(texts);
        self.notes.extend(
            merged
                .iter()
                .map(|(spelling, class)| message!("The label {} is read as {}.", quoted(spelling), quoted(class))),
        );
        self.labels = Some(labels);
    }

    /// The features' names and shape.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its inputs as JSON, for a front end that feeds them to a model.
    #[doc(hidden)]
    pub fn layout(&self) -> String {
        serde_json::to_string(&self.schema.inputs).unwrap_or_default()
    }

    /// The rows, flat.
    pub fn rows(&self) -> &Matrix {
        &self.rows
    }

    /// Up to `most` rows, evenly spread, for trying a model on. Unlike [`Self::rows`], it reads scans from their files.
    #[doc(hidden)]
    pub fn some_rows(&self, most: usize) -> crate::Result<Matrix> {
        let (all, count) = (self.rows.len(), most.min(self.rows.len()));
        self.rows.fetch(&Vec::from_iter((0..count).map(|index| index * all / count)))
    }

    /// The sorted classes, and each row's index among them.
    pub fn labels(&self) -> Option<(&[String], &[usize])> {
        self.labels.as_ref().map(|labels| (labels.classes.as_slice(), labels.of_row.as_slice()))
    }

    /// The sets of a table's features that vary, and are equal in every row.
    pub(crate) fn twin_features(&self) -> Vec<Vec<&str>> {
        let column = |feature: &usize| self.rows.column(*feature).map(f32::to_bits);
        let varies = |feature: &usize| column(feature).any(|bits| Some(bits) != column(feature).next());
        let mut features: Vec<usize> =
            (0..self.rows.columns()).filter(|_| self.schema.kind().has_columns).filter(varies).collect();
        features.sort_by(|a, b| column(a).cmp(column(b)));
        let twins = features.chunk_by(|a, b| column(a).eq(column(b))).filter(|twins| twins.len() > 1);
        twins.map(|twins| twins.iter().map(|&feature| self.schema.features[feature].as_str()).collect()).collect()
    }

    pub(crate) fn hash_of_ids(&self) -> Option<String> {
        let mut hasher = Sha256::new();
        self.row_numbers
            .iter()
            .zip(self.ids.as_ref()?)
            .for_each(|(number, id)| hasher.update(format!("{number} {id}\0")));
        Some(words::hex(&hasher.finalize()))
    }

    /// SHA-256 of the values and labels as read, so that a table has one hash however it was saved.
    pub(crate) fn hash(&self) -> String {
        let mut hasher = self.rows.hasher();
        let texts = self.texts.iter().flat_map(|texts| &texts.rows);
        texts.flat_map(|text| &text.pieces).for_each(|(piece, _)| hasher.update(piece));
        if let Some(labels) = &self.labels {
            hasher.update(labels.classes.join("\n"));
            hasher.update(
                labels.of_row.iter().map(|&class| (class as u32).to_le_bytes()).collect::<Vec<_>>().as_flattened(),
            );
        }
        words::hex(&hasher.finalize())
    }
}
