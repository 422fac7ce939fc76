//! Each feature's range, mean and deviation.

use crate::Matrix;

#[derive(Clone)]
pub(crate) struct Moments {
    pub low: Vec<f32>,
    pub high: Vec<f32>,
    pub mean: Vec<f64>,
    /// The population standard deviation.
    pub deviation: Vec<f64>,
}

/// Moments in one pass, for rows that are slow to read. Until it is finished, it holds sums.
pub(super) struct RunningMoments {
    sums: Moments,
    count: f64,
}

impl Moments {
    pub(super) fn of(rows: &Matrix) -> Self {
        let mut running = RunningMoments::new(rows.columns());
        rows.rows().for_each(|row| running.add_to_range_and_sum(row));
        let Self { low, high, mean, mut deviation } = running.finish();
        for row in rows.rows() {
            row.iter()
                .zip(&mean)
                .zip(&mut deviation)
                .for_each(|((&value, mean), sum)| *sum += (f64::from(value) - mean).powi(2));
        }
        deviation.iter_mut().for_each(|sum| *sum = (*sum / rows.len() as f64).sqrt());
        Self { low, high, mean, deviation }
    }
}

impl RunningMoments {
    pub fn new(features: usize) -> Self {
        let (low, high) = (vec![f32::INFINITY; features], vec![f32::NEG_INFINITY; features]);
        Self { sums: Moments { low, high, mean: vec![0.0; features], deviation: vec![0.0; features] }, count: 0.0 }
    }

    #[inline]
    fn add_to_range_and_sum(&mut self, row: &[f32]) {
        let Moments { low, high, mean, .. } = &mut self.sums;
        for (((&value, low), high), sum) in row.iter().zip(low).zip(high).zip(mean) {
            (*low, *high, *sum) = (low.min(value), high.max(value), *sum + f64::from(value));
        }
        self.count += 1.0;
    }

    /// The squares are summed about the mean so far, as Welford does, so that a large offset does not cancel in them.
    pub fn add(&mut self, row: &[f32]) {
        let (per_row, weight) = (self.count.max(1.0).recip(), self.count / (self.count + 1.0));
        for ((&value, sum), squares) in row.iter().zip(&self.sums.mean).zip(&mut self.sums.deviation) {
            *squares += weight * (f64::from(value) - sum * per_row).powi(2);
        }
        self.add_to_range_and_sum(row);
    }

    pub fn finish(self) -> Moments {
        let Self { sums: Moments { low, high, mut mean, mut deviation }, count } = self;
        for (((mean, deviation), &low), &high) in mean.iter_mut().zip(&mut deviation).zip(&low).zip(&high) {
            *mean = (*mean / count).clamp(low.into(), high.into());
            *deviation = if low < high { (*deviation / count).sqrt() } else { 0.0 };
        }
        Moments { low, high, mean, deviation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pass_gives_what_two_do_despite_a_large_offset() {
        let rows = Matrix::from_rows(3, (0..50).map(|row| [1e6 + (row % 7) as f32, 0.1, -(row as f32)]));
        let mut running = RunningMoments::new(3);
        rows.rows().for_each(|row| running.add(row));
        let (one, two) = (running.finish(), Moments::of(&rows));
        assert_eq!((&one.low, &one.high, &one.mean, one.deviation[1]), (&two.low, &two.high, &two.mean, 0.0));
        assert!(one.deviation.iter().zip(&two.deviation).all(|(one, two)| (one - two).abs() < 1e-9));
        assert!((one.deviation[2] - (2499.0_f64 / 12.0).sqrt()).abs() < 1e-9);
    }
}
