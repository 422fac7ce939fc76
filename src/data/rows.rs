//! A data set's rows, which are in memory or, for a cohort of scans, read from their files as they are needed.

use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::Moments;
use crate::Matrix;
use crate::error::{Result, ensure};
use crate::settings::BASELINE;
use crate::words::count;

/// How many rows that are not in memory are read together.
const READ_TOGETHER: usize = 4;

/// The methods here work on any rows. Those of [`Matrix`] are for rows in memory, which [`Self::hold`] makes of any.
#[derive(Clone)]
pub(crate) struct Rows {
    held: OnceLock<Matrix>,
    filed: Option<Arc<Filed>>,
}

type Reader = dyn Fn(&[usize]) -> Result<Matrix> + Send + Sync + RefUnwindSafe;

/// Rows in files, with what a first reading of them all has found.
pub(super) struct Filed {
    pub len: usize,
    pub read: Box<Reader>,
    pub moments: Moments,
    /// It has been given all values.
    pub hasher: Sha256,
    /// How many values may be in memory at once.
    pub most_values: u64,
}

impl From<Matrix> for Rows {
    fn from(rows: Matrix) -> Self {
        Self { held: rows.into(), filed: None }
    }
}

impl From<Filed> for Rows {
    fn from(filed: Filed) -> Self {
        Self { held: OnceLock::new(), filed: Some(Arc::new(filed)) }
    }
}

impl Rows {
    /// The same rows of several parts, as longer rows. They are in memory only if the parts are.
    pub(super) fn side_by_side(parts: Vec<Self>) -> Self {
        let (len, filed) = (parts[0].len(), parts.iter().find_map(|part| Some(part.unread()?.most_values)));
        let joined = |parts: &[&Matrix]| {
            let mut whole = Matrix::with_capacity(parts[0].len(), parts.iter().map(|part| part.columns()).sum());
            (0..parts[0].len()).for_each(|row| whole.push(parts.iter().flat_map(|part| part.row(row)).copied()));
            whole
        };
        let Some(most_values) = filed else {
            return joined(&Vec::from_iter(parts.iter().map(|part| &**part))).into();
        };
        let hasher = parts.iter().fold(Sha256::new(), |all, part| all.chain_update(part.hasher().finalize()));
        let mut moments = parts[0].moments();
        for Moments { low, high, mean, deviation } in parts[1..].iter().map(Self::moments) {
            moments.low.extend(low);
            moments.high.extend(high);
            moments.mean.extend(mean);
            moments.deviation.extend(deviation);
        }
        let read = move |rows: &[usize]| {
            let own: Vec<Matrix> = parts.iter().map(|part| part.fetch(rows)).collect::<Result<_>>()?;
            Ok(joined(&Vec::from_iter(&own)))
        };
        Filed { len, read: Box::new(read), moments, hasher, most_values }.into()
    }

    fn unread(&self) -> Option<&Filed> {
        self.filed.as_deref().filter(|_| self.held.get().is_none())
    }

    pub fn is_held(&self) -> bool {
        self.unread().is_none()
    }

    pub fn len(&self) -> usize {
        self.unread().map_or_else(|| Matrix::len(self), |filed| filed.len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn columns(&self) -> usize {
        self.unread().map_or_else(|| Matrix::columns(self), |filed| filed.moments.low.len())
    }

    /// A copy of some rows.
    pub fn fetch(&self, rows: &[usize]) -> Result<Matrix> {
        let Some(filed) = self.unread() else { return Ok(self.select(rows)) };
        let values = rows.len() as u64 * self.columns() as u64;
        ensure!(
            values <= filed.most_values,
            Limit,
            [format!(
                "this needs {} scans in memory at once, and their {} values are past the limit of {}",
                count(rows.len()),
                count(values),
                count(filed.most_values)
            )],
            ["Give it fewer"],
            [BASELINE.is("contrast"), " reads them one by one"]
        );
        (filed.read)(rows)
    }

    /// Goes through some rows in their order, with few of them in memory at a time.
    pub fn visit(&self, rows: &[usize], mut visit: impl FnMut(&[f32])) -> Result<()> {
        if self.is_held() {
            rows.iter().for_each(|&row| visit(self.row(row)));
            return Ok(());
        }
        rows.chunks(READ_TOGETHER).try_for_each(|some| self.fetch(some).map(|some| some.rows().for_each(&mut visit)))
    }

    /// Reads all rows into memory, for work that jumps between them.
    pub fn hold(&self) -> Result<()> {
        if let Some(filed) = self.unread() {
            drop(self.held.set(self.fetch(&Vec::from_iter(0..filed.len))?));
        }
        Ok(())
    }

    pub fn into_matrix(mut self) -> Result<Matrix> {
        self.hold()?;
        Ok(std::mem::replace(&mut *self, Matrix::empty(1)))
    }

    pub fn moments(&self) -> Moments {
        self.filed.as_ref().map_or_else(|| Moments::of(self), |filed| filed.moments.clone())
    }

    /// A hasher that has been given all values.
    pub(super) fn hasher(&self) -> Sha256 {
        self.filed.as_ref().map_or_else(|| hashed(Sha256::new(), self.values()), |filed| filed.hasher.clone())
    }
}

pub(super) fn hashed(mut hasher: Sha256, values: &[f32]) -> Sha256 {
    for values in values.chunks(1 << 14) {
        hasher.update(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened());
    }
    hasher
}

const NOT_HELD: &str = "scans must be fetched, visited or held before they are used";

impl Deref for Rows {
    type Target = Matrix;

    #[inline]
    fn deref(&self) -> &Matrix {
        self.held.get().expect(NOT_HELD)
    }
}

impl DerefMut for Rows {
    fn deref_mut(&mut self) -> &mut Matrix {
        self.filed = None;
        self.held.get_mut().expect(NOT_HELD)
    }
}

impl std::fmt::Debug for Rows {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.held.fmt(formatter)
    }
}
