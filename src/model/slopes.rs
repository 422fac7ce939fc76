//! Holds a classifier's gradient against differences of its own logits. A wrong one gives wrong numbers without any error.

use super::{ClassPair, Classifier};
use crate::Matrix;
use crate::error::Result;
use crate::numeric::{argmax, argmax_except};
use crate::words::names;

/// Shares of the way from one row to another. Kinks spoil a long step, and rounding a short one.
const STEPS: [f32; 3] = [3e-2, 3e-3, 3e-4];
const MOST_ERROR: f64 = 0.05;

/// What a gradient is tried with.
pub struct Probe<'a> {
    /// Some rows of the data.
    pub rows: &'a Matrix,
    /// A table's features. Other rows have none.
    pub names: &'a [String],
    /// The features that never move.
    pub fixed: &'a [usize],
    /// The relative error of the classifier's arithmetic.
    pub rounding: f64,
}

/// What is wrong with a gradient.
pub enum Flaw {
    /// It is 0 although the output changes: for the features in this list or, if that is empty, for all.
    Cut(String),
    /// It misses the change in the output by this share.
    Wrong(f64),
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Cut(list) => {
                let which = if list.is_empty() { "" } else { " for " };
                write!(to, "the gradient is cut{which}{list}: it is 0, although the output changes")
            }
            Self::Wrong(share) => {
                write!(to, "the gradient is cut or wrong: it misses the change in the output by {:.0}%", 100.0 * share)
            }
        }
    }
}

impl Probe<'_> {
    /// Looks on the way from each row to another.
    pub fn flaw(&self, classifier: &dyn Classifier) -> Result<Option<Flaw>> {
        let mut rows = self.rows.slice(0..self.rows.len().min(if self.names.is_empty() { 4 } else { 64 }));
        // A lone photo goes toward a mottled copy of itself.
        if rows.len() == 1 {
            rows.push(
                self.rows
                    .row(0)
                    .iter()
                    .enumerate()
                    .map(|(at, value)| value * (0.5 + (0.618 * at as f32).fract() / 2.0)),
            );
        }
        let logits = classifier.logits(&rows)?;
        let finite = Vec::from_iter((0..rows.len()).filter(|&row| logits.row(row).iter().all(|z| z.is_finite())));
        if finite.is_empty() {
            return Ok(None);
        }
        let (rows, logits, size) = (rows.select(&finite), logits.select(&finite), rows.columns());
        let leading =
            |logits: &[f32]| ClassPair { target: argmax(logits), against: argmax_except(logits, argmax(logits)) };
        let pairs = Vec::from_iter(logits.rows().map(leading));
        let noise = self.rounding * f64::from(logits.values().iter().fold(1.0_f32, |most, z| most.max(z.abs())));
        let way = |at: usize| rows.values()[(at + size) % rows.values().len()] - rows.values()[at];
        let mut ways = Matrix::new(size, (0..rows.values().len()).map(way).collect())?;
        ways.rows_mut().for_each(|way| self.fixed.iter().for_each(|&feature| way[feature] = 0.0));
        let at = |share: &dyn Fn(usize) -> f32| {
            let moved = rows.values().iter().zip(ways.values()).enumerate();
            let points = Matrix::new(size, moved.map(|(at, (x, way))| x + share(at % size) * way).collect())?;
            let (logits, gradients) = classifier.logits_and_gradients(&points, &pairs)?;
            Result::Ok((
                Vec::from_iter(logits.rows().zip(&pairs).map(|(logits, pair)| pair.margin(logits))),
                gradients,
                points,
            ))
        };
        // Rows themselves often lie on kinks, such as the ReLU of a 0.
        let (here, gradients, points) = at(&|_| 0.37)?;

        let is_cut = |feature: usize| {
            gradients.column(feature).all(|own| own == 0.0) && ways.column(feature).any(|own| own != 0.0)
        };
        let (is_cut, is_all_cut) =
            (Vec::from_iter((0..size).map(is_cut)), gradients.values().iter().all(|&own| own == 0.0));
        if is_cut.contains(&true) && (is_all_cut || !self.names.is_empty()) {
            let (moved, ..) = at(&|feature| if is_cut[feature] { 1.0 } else { 0.37 })?;
            if moved.iter().zip(&here).any(|(moved, here)| (moved - here).abs() > 100.0 * noise) {
                let cut = self.names.iter().zip(is_cut).filter(|&(_, is_cut)| is_cut && !is_all_cut);
                return Ok(Some(Flaw::Cut(names(cut.map(|(name, _)| name)))));
            }
        }

        let mut share = 0.0;
        for step in STEPS {
            let (there, later, ahead) = at(&|_| 0.37 + step)?;
            let (mut error, mut whole, mut allowed) = (0.0, 0.0, 0.0);
            for row in 0..rows.len() {
                let [slopes, later, from, to] = [&gradients, &later, &points, &ahead].map(|own| own.row(row));
                let term =
                    |at: usize| f64::from(slopes[at] + later[at]) / 2.0 * (f64::from(to[at]) - f64::from(from[at]));
                let (found, expected) = (there[row] - here[row], (0..size).map(term).sum::<f64>());
                if (found - expected).is_finite() {
                    error += (found - expected).abs();
                    (whole, allowed) = (whole + found.abs().max(expected.abs()), allowed + noise);
                }
            }
            if error <= MOST_ERROR * whole + allowed {
                return Ok(None);
            }
            share = error / whole;
        }
        Ok(Some(Flaw::Wrong(share)))
    }
}
