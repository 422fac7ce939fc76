//! The nearest point that satisfies a few linear constraints and the data's range: a small quadratic program, solved in its dual.

use nalgebra::{DMatrix, DVector};

use super::space::Frame;
use crate::numeric::dot;

/// Keeps the system solvable when constraints repeat or contradict each other.
const RIDGE: f64 = 1e-10;
/// An unfinished projection is only a poorer step, since the model judges every point.
const MOST_ROUNDS: usize = 12;

/// A margin, linearised at some point: `slope · (normal · step + offset)`. The far side is where that is at most 0.
#[derive(Clone)]
pub(super) struct Cut {
    pub normal: Vec<f64>,
    pub offset: f64,
    pub slope: f64,
}

impl Cut {
    /// The distance by which a step falls short of this cut.
    pub fn shortfall(&self, step: &[f64]) -> f64 {
        dot(&self.normal, step) + self.offset
    }
}

/// The projection of `point`, and each cut's multiplier, which is 0 if the cut does not bind.
pub(super) fn project(frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<f64>) {
    let (mut projected, multipliers) = if frame.space.is_correlated() {
        with_bounds_as_cuts(frame, point, cuts)
    } else {
        with_clipping(frame, point, cuts)
    };
    for ((value, &low), &high) in projected.iter_mut().zip(&frame.low).zip(&frame.high) {
        *value = value.max(low).min(high);
    }
    (projected, multipliers)
}

fn moved(point: &[f64], directions: impl Iterator<Item = impl AsRef<[f64]>>, multipliers: &[f64]) -> Vec<f64> {
    let mut moved = point.to_vec();
    for (direction, &multiplier) in directions.zip(multipliers).filter(|(_, multiplier)| **multiplier > 0.0) {
        moved.iter_mut().zip(direction.as_ref()).for_each(|(value, along)| *value -= multiplier * along);
    }
    moved
}

/// Without correlation a bound only clips its own coordinate. Guess which are clipped, solve, and repeat until the guess holds.
fn with_clipping(frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<f64>) {
    let clipped = |values: &[f64]| -> Vec<(usize, f64)> {
        let bounds = values.iter().zip(&frame.low).zip(&frame.high).enumerate();
        bounds
            .filter(|(_, ((value, low), high))| value < low || value > high)
            .map(|(index, ((value, &low), &high))| (index, value.clamp(low, high)))
            .collect()
    };
    let unclipped_gram =
        DMatrix::from_fn(
            cuts.len(),
            cuts.len(),
            |a, b| if a < b { 0.0 } else { dot(&cuts[a].normal, &cuts[b].normal) },
        );
    let unclipped_shortfalls: Vec<f64> = cuts.iter().map(|cut| cut.shortfall(point)).collect();
    let (mut guess, mut solution) = (clipped(point), (Vec::new(), Vec::new()));
    for _ in 0..MOST_ROUNDS {
        let at_bounds: Vec<Vec<f64>> =
            cuts.iter().map(|cut| guess.iter().map(|&(index, _)| cut.normal[index]).collect()).collect();
        let to_bounds: Vec<f64> = guess.iter().map(|&(index, bound)| bound - point[index]).collect();
        let gram = DMatrix::from_fn(cuts.len(), cuts.len(), |a, b| {
            unclipped_gram[(a.max(b), a.min(b))] - dot(&at_bounds[a], &at_bounds[b])
        });
        let shortfalls: Vec<f64> = unclipped_shortfalls
            .iter()
            .zip(&at_bounds)
            .map(|(shortfall, normal)| shortfall + dot(normal, &to_bounds))
            .collect();
        let multipliers = least_multipliers(&gram, &shortfalls);
        solution = (moved(point, cuts.iter().map(|cut| &cut.normal), &multipliers), multipliers);
        let found = clipped(&solution.0);
        if found == guess {
            break;
        }
        guess = found;
    }
    solution
}

/// With correlation a bound moves the other coordinates too, so each one that is broken joins the cuts.
fn with_bounds_as_cuts(frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<f64>) {
    let (mut all, mut directions, mut solution) = (cuts.to_vec(), Vec::new(), (Vec::new(), Vec::new()));
    let mut is_added = vec![[false; 2]; point.len()];
    for _ in 0..MOST_ROUNDS {
        directions
            .extend(all[directions.len()..].iter().map(|cut| frame.space.steepest(&cut.normal)).collect::<Vec<_>>());
        let gram = DMatrix::from_fn(all.len(), all.len(), |a, b| dot(&all[a].normal, &directions[b]));
        let multipliers = least_multipliers(&gram, &all.iter().map(|cut| cut.shortfall(point)).collect::<Vec<_>>());
        solution = (moved(point, directions.iter(), &multipliers), multipliers[..cuts.len()].to_vec());
        for (index, &value) in solution.0.iter().enumerate() {
            let (end, sign, bound) =
                if value < frame.low[index] { (0, -1.0, frame.low[index]) } else { (1, 1.0, frame.high[index]) };
            if sign * (value - bound) > 0.0 && !std::mem::replace(&mut is_added[index][end], true) {
                let normal = (0..point.len()).map(|other| if other == index { sign } else { 0.0 }).collect();
                all.push(Cut { normal, offset: -sign * bound, slope: 1.0 });
            }
        }
        if all.len() == directions.len() {
            break;
        }
    }
    solution
}

/// Minimises `½ λᵀ G λ − shortfalls · λ` over `λ ≥ 0`, by Lawson and Hanson's active set method.
fn least_multipliers(gram: &DMatrix<f64>, shortfalls: &[f64]) -> Vec<f64> {
    if let [shortfall] = shortfalls {
        return vec![shortfall.max(0.0) / (gram[(0, 0)].max(0.0) + RIDGE)];
    }
    let count = shortfalls.len();
    let negligible = 1e-9 * shortfalls.iter().fold(0.0, |most: f64, shortfall| most.max(*shortfall));
    let (mut multipliers, mut active) = (vec![0.0; count], Vec::new());
    for _ in 0..3 * count {
        let remaining = |cut: usize| {
            shortfalls[cut] - active.iter().map(|&other: &usize| gram[(cut, other)] * multipliers[other]).sum::<f64>()
        };
        let worst = (0..count)
            .filter(|cut| !active.contains(cut))
            .map(|cut| (cut, remaining(cut)))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((worst, _)) = worst.filter(|&(_, remaining)| remaining > negligible) else { break };
        active.push(worst);
        while !active.is_empty() {
            let system = DMatrix::from_fn(active.len(), active.len(), |a, b| {
                gram[(active[a], active[b])] + if a == b { RIDGE } else { 0.0 }
            });
            let Some(factor) = system.cholesky() else { return multipliers };
            let wanted = factor.solve(&DVector::from_iterator(active.len(), active.iter().map(|&cut| shortfalls[cut])));
            // Go as far toward the solution as keeps every multiplier at 0 or above.
            let blocking = active.iter().zip(&wanted).filter(|(_, wanted)| **wanted <= 0.0);
            let blocked = blocking
                .map(|(&cut, wanted)| (cut, multipliers[cut] / (multipliers[cut] - wanted).max(f64::MIN_POSITIVE)))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let share = blocked.map_or(1.0, |(_, share)| share);
            active
                .iter()
                .zip(&wanted)
                .for_each(|(&cut, wanted)| multipliers[cut] += share * (wanted - multipliers[cut]));
            let Some((leaving, _)) = blocked else { break };
            multipliers[leaving] = 0.0;
            active.retain(|&cut| cut != leaving);
        }
    }
    multipliers
}
