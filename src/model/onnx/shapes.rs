//! Shape rules, and the index arithmetic that transposes, slices and broadcasts share.

use crate::error::{Result, bail};
use crate::words;

/// NumPy's broadcasting.
pub(super) fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let size = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let joint = (0..a.len().max(b.len())).rev().map(|from_end| match (size(a, from_end), size(b, from_end)) {
        (size, 1) | (1, size) => Ok(size),
        (size, other) if size == other => Ok(size),
        _ => bail!(Model, "the shapes {} and {} do not broadcast", words::shape(a), words::shape(b)),
    });
    joint.collect()
}

/// An axis or an index that may count from the end.
pub(super) fn position(index: i64, length: usize) -> Result<usize> {
    match usize::try_from(if index < 0 { index.saturating_add(length as i64) } else { index }) {
        Ok(position) if position < length => Ok(position),
        _ => bail!(Model, "the axis or index {index} is out of range for {length}"),
    }
}

#[derive(Clone)]
enum Axis {
    Regular { size: usize, stride: usize },
    Listed(Vec<usize>),
}

impl Axis {
    fn size(&self) -> usize {
        match self {
            Self::Regular { size, .. } => *size,
            Self::Listed(offsets) => offsets.len(),
        }
    }

    fn offset(&self, index: usize) -> usize {
        match self {
            Self::Regular { stride, .. } => index * stride,
            Self::Listed(offsets) => offsets[index],
        }
    }
}

/// Where each number of a new tensor comes from: the sum of one offset for each of its axes.
#[derive(Clone)]
pub(super) struct Placement(Vec<Axis>);

impl Placement {
    /// Every number stays where it is.
    pub fn whole(shape: &[usize]) -> Self {
        Self(
            (0..shape.len())
                .map(|axis| Axis::Regular { size: shape[axis], stride: shape[axis + 1..].iter().product() })
                .collect(),
        )
    }

    /// `to` is the result of [`broadcast`] with `from`.
    pub fn broadcast(from: &[usize], to: &[usize]) -> Self {
        let mut own = Self::whole(from).0;
        let mut axes: Vec<Axis> = to
            .iter()
            .rev()
            .map(|&size| own.pop().filter(|axis| axis.size() == size).unwrap_or(Axis::Regular { size, stride: 0 }))
            .collect();
        axes.reverse();
        Self(axes)
    }

    pub fn permuted(self, order: &[usize]) -> Self {
        Self(order.iter().map(|&axis| self.0[axis].clone()).collect())
    }

    /// Keeps these indices of one axis.
    pub fn along(mut self, axis: usize, indices: impl IntoIterator<Item = usize>) -> Self {
        self.0[axis] = Axis::Listed(indices.into_iter().map(|index| self.0[axis].offset(index)).collect());
        self
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.iter().map(Axis::size).collect()
    }

    pub fn sources(&self) -> impl Iterator<Item = usize> + '_ {
        // The last axis is gone through without a division.
        let (outer, last) = self.0.split_at(self.0.len().saturating_sub(1));
        (0..outer.iter().map(Axis::size).product()).flat_map(move |mut index: usize| {
            let offset_along = |axis: &Axis| {
                let offset = axis.offset(index % axis.size());
                index /= axis.size();
                offset
            };
            let (start, last): (usize, _) = (outer.iter().rev().map(offset_along).sum(), last.first());
            (0..last.map_or(1, Axis::size)).map(move |index| start + last.map_or(0, |axis| axis.offset(index)))
        })
    }

    pub fn pick(&self, values: &[f64]) -> Vec<f64> {
        self.sources().map(|source| values[source]).collect()
    }
}
