//! A map's background: the predicted class and its confidence, cell by cell.

use crate::Matrix;
use crate::boundary::Decision;
use crate::error::Result;
use crate::job::sources::Run;
use crate::numeric::{argmax, argmax_except, sigmoid};
use crate::progress::{Stage, pieces};

#[derive(Clone, Default)]
pub(crate) struct Background {
    pub classes: Vec<u16>,
    /// The probability against the runner-up, from 0 at a tie to 255 at certainty.
    pub confidence: Vec<u8>,
}

impl Background {
    /// A square grid whose lines run from the top down. `cost` is that of one cell, in multiply-adds.
    pub async fn of_grid<P: IntoIterator<Item = f32>>(
        run: &Run,
        decision: &Decision<'_>,
        extent: [(f64, f64); 2],
        size: usize,
        cost: usize,
        input_at: impl Fn([f64; 2]) -> P,
    ) -> Result<Self> {
        let centre = |cell: usize| input_at(Self::centre(extent, size, cell));
        let mut field = Self::default();
        for cells in pieces(0..size * size, (100_000_000 / cost).max(8 * rayon::current_num_threads())) {
            run.pace.report(Stage::Predicting, cells.start, size * size).await;
            field.extend(&decision.logits_of(cells.map(centre))?);
        }
        Ok(field)
    }

    pub fn centre([(left, right), (bottom, top)]: [(f64, f64); 2], size: usize, cell: usize) -> [f64; 2] {
        let [across, down] = [cell % size, cell / size].map(|index| (index as f64 + 0.5) / size as f64);
        [left + across * (right - left), top - down * (top - bottom)]
    }

    pub fn extend(&mut self, logits: &Matrix) {
        for logits in logits.rows() {
            let class = argmax(logits);
            let probability = sigmoid((logits[class] - logits[argmax_except(logits, class)]).into());
            self.classes.push(class as u16);
            self.confidence.push((510.0 * (probability - 0.5)) as u8);
        }
    }

    /// The share of the cells in the paler half of the scale.
    pub fn pale_share(&self) -> f64 {
        self.confidence.iter().filter(|&&confidence| confidence < 128).count() as f64 / self.confidence.len() as f64
    }
}
