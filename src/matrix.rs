//! Rows of numbers in host memory: what the methods and a classifier exchange.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};

/// A row-major matrix. An image is one flat row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

#[derive(Deserialize)]
struct Unchecked {
    columns: usize,
    values: Vec<f32>,
}

impl TryFrom<Unchecked> for Matrix {
    type Error = crate::Error;

    fn try_from(Unchecked { columns, values }: Unchecked) -> Result<Self> {
        Self::new(columns, values)
    }
}

impl Matrix {
    /// Cuts `values` into rows of `columns` numbers.
    pub fn new(columns: usize, values: Vec<f32>) -> Result<Self> {
        ensure!(
            columns > 0 && values.len().is_multiple_of(columns),
            Data,
            "{} values do not make rows of {columns}",
            values.len()
        );
        Ok(Self { columns, values })
    }

    pub(crate) fn empty(columns: usize) -> Self {
        Self::with_capacity(0, columns)
    }

    pub(crate) fn with_capacity(rows: usize, columns: usize) -> Self {
        Self { columns, values: Vec::with_capacity(rows * columns) }
    }

    pub(crate) fn from_rows<R: AsRef<[f32]>>(columns: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let rows = rows.into_iter();
        let mut matrix = Self::with_capacity(rows.size_hint().0, columns);
        rows.for_each(|row| matrix.push(row.as_ref().iter().copied()));
        matrix
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.columns
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The length of a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics past the last, as a slice does.
    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// The rows in order.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    #[inline]
    pub(crate) fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.columns..][..self.columns]
    }

    pub(crate) fn column(&self, index: usize) -> impl Iterator<Item = f32> + '_ {
        self.rows().map(move |row| row[index])
    }

    #[inline]
    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = f32>) {
        self.values.extend(row);
        debug_assert!(self.values.len().is_multiple_of(self.columns));
    }

    /// One row for each share of the way from `from` to `to`.
    pub(crate) fn push_between(&mut self, from: &[f32], to: &[f32], shares: impl ExactSizeIterator<Item = f64>) {
        let start = self.values.len();
        self.values.resize(start + shares.len() * self.columns, 0.0);
        with_width(
            self.columns,
            #[inline(always)]
            |width| {
                for (row, t) in self.values[start..].chunks_exact_mut(width).zip(shares) {
                    row.iter_mut()
                        .zip(between(&from[..width], &to[..width], t))
                        .for_each(|(value, between)| *value = between);
                }
            },
        );
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        self.values.reserve(rows * self.columns);
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.values.extend_from_slice(&other.values);
    }

    pub(crate) fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.columns)
    }

    pub(crate) fn truncate(&mut self, rows: usize) {
        self.values.truncate(rows * self.columns);
    }

    pub(crate) fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        Self { columns: self.columns, values: self.values[rows.start * self.columns..rows.end * self.columns].to_vec() }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::empty(self.columns);
        selected.push_selected(self, rows);
        selected
    }

    pub(crate) fn push_selected(&mut self, from: &Self, rows: &[usize]) {
        let start = self.values.len();
        self.values.resize(start + rows.len() * self.columns, 0.0);
        with_width(
            self.columns,
            #[inline(always)]
            |width| {
                for (to, row) in self.values[start..].chunks_exact_mut(width).zip(rows) {
                    to.copy_from_slice(&from.values[row * width..][..width]);
                }
            },
        );
    }

    pub(crate) fn resize(&mut self, rows: usize) {
        self.values.resize(rows * self.columns, 0.0);
    }
}

/// Compiles `work` apart for the narrowest rows, where a loop over a row costs more than its body unless it is unrolled.
#[inline(always)]
pub(crate) fn with_width<T>(columns: usize, work: impl FnOnce(usize) -> T) -> T {
    match columns {
        2 => work(2),
        3 => work(3),
        _ => work(columns),
    }
}

/// How many rows of this width to hand to a classifier at once: a few megabytes at the most.
pub(crate) fn batch_rows(columns: usize) -> usize {
    ((1 << 20) / columns).clamp(8, 4096)
}

/// The point a share `t` of the way from `from` to `to`. Equal coordinates stay exactly equal.
#[inline]
pub(crate) fn between<'a>(from: &'a [f32], to: &'a [f32], t: f64) -> impl Iterator<Item = f32> + 'a {
    from.iter().zip(to).map(move |(&a, &b)| (f64::from(a) + t * (f64::from(b) - f64::from(a))) as f32)
}
