//! The largest inputs that are accepted. Readers check them before they allocate.

use crate::error::{Result, ensure};
use crate::words::count;

/// Upper bounds on what is read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in one file.
    pub file_bytes: u64,
    /// Rows in a data set.
    pub rows: u64,
    /// Numbers in one row.
    pub features: u64,
    /// Voxels in one scan, which takes the place of the limit on features.
    pub voxels: u64,
    /// Numbers in a whole data set, once unpacked. Scans on a disk count only where they must be in memory together.
    pub values: u64,
    /// Nodes in an ONNX graph.
    pub nodes: u64,
    /// Numbers in a model's weights and index tables.
    pub weights: u64,
    /// Numbers that all layers together put out for one row.
    pub activations: u64,
}

impl Limits {
    /// The limits of the library and the command line.
    pub const NATIVE: Self = Self {
        file_bytes: 4_000_000_000,
        rows: 10_000_000,
        features: 4_000_000,
        voxels: 20_000_000,
        values: 1_000_000_000,
        nodes: 20_000,
        weights: 250_000_000,
        activations: 1_000_000_000,
    };

    /// The limits of the page, whose worker has at most 4 GB and often less.
    pub const PAGE: Self = Self {
        file_bytes: 100_000_000,
        rows: 200_000,
        features: 200_000,
        voxels: 1_200_000,
        values: 30_000_000,
        nodes: 2_000,
        weights: 25_000_000,
        activations: 30_000_000,
    };

    pub(crate) fn check_file(&self, bytes: u64) -> Result<()> {
        check(bytes, self.file_bytes, "bytes in the file")
    }

    /// The shape of the row that a model takes.
    pub(crate) fn check_row(&self, shape: &[usize]) -> Result<()> {
        match shape.iter().filter(|&&size| size > 4).count() {
            3.. => check(product(shape), self.voxels, "voxels"),
            _ => self.check_data(1, product(shape)),
        }
    }

    pub(crate) fn check_data(&self, rows: u64, features: u64) -> Result<()> {
        check(rows, self.rows, "rows")?;
        check(features, self.features, "features")?;
        check(rows.saturating_mul(features), self.values, "values (rows × features)")
    }
}

pub(crate) fn check(found: u64, limit: u64, what: &str) -> Result<()> {
    ensure!(found <= limit, Limit, "{} {what} are past the limit of {}", count(found), count(limit));
    Ok(())
}

/// The product of some sizes, which saturates so that a limit can catch it.
pub(crate) fn product(sizes: &[usize]) -> u64 {
    sizes.iter().fold(1, |total: u64, &size| total.saturating_mul(size as u64))
}

/// Room for this many values, or an error in place of an abort.
pub(crate) fn reserved<T>(values: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    room.try_reserve_exact(values).map(|()| room).map_err(out_of_memory)
}

pub(crate) fn out_of_memory<E>(_: E) -> crate::Error {
    crate::Error::Limit("there is not enough memory to read it".into())
}
