//! Where a batch of walks stands: in the host's memory, or on a GPU, which then gets only indices and gives only logits.

use std::borrow::Cow;

use candle_core::Tensor;

use super::Decision;
use super::bracket::Bracket;
use crate::matrix::{between, with_width};
use crate::model::Network;
use crate::{Matrix, Result};

/// Each walk has a last point and one before it. "The moved" are the walks of the last call that moved any, in its order.
pub(super) trait Positions {
    /// Moves each of these walks its share of the way to its row of the data.
    fn pull(&mut self, walks: &[usize], targets: &[usize], shares: &[f64]) -> Result<()>;
    /// Moves each of these walks to its guess between the last two points that it was pulled to.
    fn guess(&mut self, open: &[(usize, Bracket)]) -> Result<()>;
    fn logits_of_moved(&self, decision: &Decision) -> Result<Matrix>;
    fn moved(&self) -> Result<Cow<'_, Matrix>>;
    fn into_ends(self) -> Result<Matrix>;
}

pub(super) struct OnHost<'a> {
    rows: &'a Matrix,
    current: Matrix,
    previous: Matrix,
    /// Where the pulling ended.
    ahead: Option<Matrix>,
    moved: Matrix,
}

impl<'a> OnHost<'a> {
    pub fn new(rows: &'a Matrix, starts: &[usize]) -> Self {
        let current = rows.select(starts);
        Self { rows, previous: current.clone(), moved: current.clone(), current, ahead: None }
    }
}

impl Positions for OnHost<'_> {
    fn pull(&mut self, walks: &[usize], targets: &[usize], shares: &[f64]) -> Result<()> {
        self.moved.truncate(walks.len());
        with_width(
            self.rows.columns(),
            #[inline(always)]
            |width| {
                let (all, previous, rows) = (self.current.values_mut(), self.previous.values_mut(), self.rows.values());
                for (((&walk, &target), &share), point) in
                    walks.iter().zip(targets).zip(shares).zip(self.moved.values_mut().chunks_exact_mut(width))
                {
                    let (current, target) = (&mut all[walk * width..][..width], &rows[target * width..][..width]);
                    previous[walk * width..][..width].copy_from_slice(current);
                    current
                        .iter_mut()
                        .zip(target)
                        .for_each(|(value, target)| *value += share as f32 * (target - *value));
                    point[..width].copy_from_slice(current);
                }
            },
        );
        Ok(())
    }

    fn guess(&mut self, open: &[(usize, Bracket)]) -> Result<()> {
        let ahead = self.ahead.get_or_insert_with(|| {
            self.moved = self.current.clone();
            self.current.clone()
        });
        self.moved.truncate(open.len());
        with_width(
            self.rows.columns(),
            #[inline(always)]
            |width| {
                for (&(walk, bracket), point) in open.iter().zip(self.moved.rows_mut()) {
                    let guess = between(&self.previous.row(walk)[..width], &ahead.row(walk)[..width], bracket.guess());
                    for ((value, current), guess) in
                        point[..width].iter_mut().zip(&mut self.current.row_mut(walk)[..width]).zip(guess)
                    {
                        (*value, *current) = (guess, guess);
                    }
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

    fn into_ends(self) -> Result<Matrix> {
        Ok(self.current)
    }
}

pub(super) struct OnDevice<'a> {
    network: &'a Network,
    rows: &'a Tensor,
    current: Tensor,
    previous: Tensor,
    ahead: Option<Tensor>,
    moved: Tensor,
}

impl<'a> OnDevice<'a> {
    pub fn new(network: &'a Network, rows: &'a Tensor, starts: &[usize]) -> Result<Self> {
        let current = selected(rows, starts)?;
        Ok(Self { network, rows, previous: current.clone(), moved: current.clone(), current, ahead: None })
    }

    fn move_between(
        &mut self,
        walks: &[usize],
        [from, to]: [&Tensor; 2],
        shares: impl Iterator<Item = f64>,
    ) -> Result<()> {
        let shares = Tensor::from_iter(shares.map(|share| share as f32), from.device())?.unsqueeze(1)?;
        self.moved = (from + (to - from)?.broadcast_mul(&shares)?)?;
        self.current = replaced(&self.current, walks, &self.moved)?;
        Ok(())
    }
}

impl Positions for OnDevice<'_> {
    fn pull(&mut self, walks: &[usize], targets: &[usize], shares: &[f64]) -> Result<()> {
        let from = selected(&self.current, walks)?;
        self.previous = replaced(&self.previous, walks, &from)?;
        self.move_between(walks, [&from, &selected(self.rows, targets)?], shares.iter().copied())
    }

    fn guess(&mut self, open: &[(usize, Bracket)]) -> Result<()> {
        let walks: Vec<usize> = open.iter().map(|&(walk, _)| walk).collect();
        let (from, to) =
            (selected(&self.previous, &walks)?, selected(self.ahead.get_or_insert(self.current.clone()), &walks)?);
        self.move_between(&walks, [&from, &to], open.iter().map(|(_, bracket)| bracket.guess()))
    }

    fn logits_of_moved(&self, decision: &Decision) -> Result<Matrix> {
        decision.shifted(self.network.logits_of_tensor(&self.moved)?, self.moved.dim(0)?)
    }

    fn moved(&self) -> Result<Cow<'_, Matrix>> {
        fetched(&self.moved).map(Cow::Owned)
    }

    fn into_ends(self) -> Result<Matrix> {
        fetched(&self.current)
    }
}

fn selected(rows: &Tensor, indices: &[usize]) -> Result<Tensor> {
    Ok(rows.index_select(&Tensor::from_iter(indices.iter().map(|&index| index as u32), rows.device())?, 0)?)
}

fn replaced(rows: &Tensor, indices: &[usize], new: &Tensor) -> Result<Tensor> {
    let mut sources: Vec<usize> = (0..rows.dim(0)?).collect();
    (sources.len()..).zip(indices).for_each(|(source, &index)| sources[index] = source);
    selected(&Tensor::cat(&[rows, new], 0)?, &sources)
}

pub(super) fn fetched(rows: &Tensor) -> Result<Matrix> {
    Matrix::new(rows.dim(1)?, rows.flatten_all()?.to_vec1()?)
}
