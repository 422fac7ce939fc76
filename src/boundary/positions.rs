//! Where a batch of walks stands: in the host's memory, or on a GPU, which then gets only indices and gives only logits.

use std::borrow::Cow;

use candle_core::Tensor;

use super::Decision;
use crate::Matrix;
use crate::error::Result;
use crate::matrix::{between, with_width};
use crate::model::Network;

/// "The moved" are the points of the last call that moved any, in its order. A place is an index among them.
pub(super) trait Positions {
    /// Keeps the points at these rising places, and moves each its share of the way to its row of the data.
    fn pull(&mut self, places: &[usize], targets: &[usize], shares: &[f64]) -> Result<()>;
    /// Gives the points at these places, each with the one that it was pulled from, the next free slots.
    fn set_aside(&mut self, places: &[usize]) -> Result<()>;
    /// Moves to the point of each of these slots, less a share of the pull that led to it.
    fn go_back(&mut self, slots: impl ExactSizeIterator<Item = (usize, f64)>) -> Result<()>;
    fn logits_of_moved(&self, decision: &Decision) -> Result<Matrix>;
    fn moved(&self) -> Result<Cow<'_, Matrix>>;
}

pub(super) struct OnHost<'a> {
    rows: &'a Matrix,
    moved: Matrix,
    /// Where the moved were pulled from.
    previous: Matrix,
    /// The same two, by slot.
    aside: [Matrix; 2],
}

impl<'a> OnHost<'a> {
    pub fn new(rows: &'a Matrix, starts: &[usize]) -> Self {
        let (moved, aside) = (rows.select(starts), [0; 2].map(|_| Matrix::with_capacity(starts.len(), rows.columns())));
        Self { rows, previous: moved.clone(), moved, aside }
    }
}

impl Positions for OnHost<'_> {
    fn pull(&mut self, places: &[usize], targets: &[usize], shares: &[f64]) -> Result<()> {
        self.previous.truncate(0);
        self.previous.push_selected(&self.moved, places);
        self.moved.truncate(places.len());
        with_width(
            self.rows.columns(),
            #[inline(always)]
            |width| {
                let points =
                    self.moved.values_mut().chunks_exact_mut(width).zip(self.previous.values().chunks_exact(width));
                for ((point, from), (&target, &share)) in points.zip(targets.iter().zip(shares)) {
                    for ((value, from), to) in
                        point.iter_mut().zip(from).zip(&self.rows.values()[target * width..][..width])
                    {
                        *value = from + share as f32 * (to - from);
                    }
                }
            },
        );
        Ok(())
    }

    fn set_aside(&mut self, places: &[usize]) -> Result<()> {
        self.aside
            .iter_mut()
            .zip([&self.moved, &self.previous])
            .for_each(|(aside, points)| aside.push_selected(points, places));
        Ok(())
    }

    fn go_back(&mut self, slots: impl ExactSizeIterator<Item = (usize, f64)>) -> Result<()> {
        self.moved.resize(slots.len());
        with_width(
            self.rows.columns(),
            #[inline(always)]
            |width| {
                for ((slot, share), point) in slots.zip(self.moved.values_mut().chunks_exact_mut(width)) {
                    let [from, to] = self.aside.each_ref().map(|points| &points.values()[slot * width..][..width]);
                    point.iter_mut().zip(between(from, to, share)).for_each(|(value, between)| *value = between);
                }
            },
        );
        Ok(())
    }

    fn logits_of_moved(&self, decision: &Decision) -> Result<Matrix> {
        decision.logits(&self.moved)
    }

    fn moved(&self) -> Result<Cow<'_, Matrix>> {
        Ok(Cow::Borrowed(&self.moved))
    }
}

pub(super) struct OnDevice<'a> {
    network: &'a Network,
    rows: &'a Tensor,
    moved: Tensor,
    previous: Tensor,
    /// In pieces, until they are first read.
    aside: [Vec<Tensor>; 2],
}

impl<'a> OnDevice<'a> {
    pub fn new(network: &'a Network, rows: &'a Tensor, starts: &[usize]) -> Result<Self> {
        let moved = selected(rows, starts)?;
        Ok(Self { network, rows, previous: moved.clone(), moved, aside: Default::default() })
    }
}

impl Positions for OnDevice<'_> {
    fn pull(&mut self, places: &[usize], targets: &[usize], shares: &[f64]) -> Result<()> {
        self.previous = selected(&self.moved, places)?;
        self.moved = blended(&self.previous, &selected(self.rows, targets)?, shares)?;
        Ok(())
    }

    fn set_aside(&mut self, places: &[usize]) -> Result<()> {
        for (aside, points) in self.aside.iter_mut().zip([&self.moved, &self.previous]).filter(|_| !places.is_empty()) {
            aside.push(selected(points, places)?);
        }
        Ok(())
    }

    fn go_back(&mut self, slots: impl ExactSizeIterator<Item = (usize, f64)>) -> Result<()> {
        let (slots, shares): (Vec<_>, Vec<_>) = slots.unzip();
        let [from, to] = self.aside.each_mut().map(|pieces| {
            *pieces = vec![Tensor::cat(pieces, 0)?];
            selected(&pieces[0], &slots)
        });
        self.moved = blended(&from?, &to?, &shares)?;
        Ok(())
    }

    fn logits_of_moved(&self, decision: &Decision) -> Result<Matrix> {
        decision.shifted(self.network.logits_of_tensor(&self.moved)?, self.moved.dim(0)?)
    }

    fn moved(&self) -> Result<Cow<'_, Matrix>> {
        fetched(&self.moved).map(Cow::Owned)
    }
}

fn selected(rows: &Tensor, indices: &[usize]) -> Result<Tensor> {
    Ok(rows.index_select(&Tensor::from_iter(indices.iter().map(|&index| index as u32), rows.device())?, 0)?)
}

fn blended(from: &Tensor, to: &Tensor, shares: &[f64]) -> Result<Tensor> {
    let shares = Tensor::from_iter(shares.iter().map(|&share| share as f32), from.device())?.unsqueeze(1)?;
    Ok((from + (to - from)?.broadcast_mul(&shares)?)?)
}

pub(super) fn fetched(rows: &Tensor) -> Result<Matrix> {
    Matrix::new(rows.dim(1)?, rows.flatten_all()?.to_vec1()?)
}
