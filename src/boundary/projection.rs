//! The nearest point that satisfies a few linear constraints, the data's range and the categories' simplexes.
//!
//! It is a small quadratic program, solved in its dual.

use nalgebra::{DMatrix, DVector};

use super::space::Frame;
use crate::numeric::{dot, norm};

/// Keeps the system solvable when constraints repeat or contradict each other.
const RIDGE: f64 = 1e-10;
/// An unfinished projection is only a poorer step, since the model judges every point.
const MOST_ROUNDS: usize = 12;
const BISECTIONS: usize = 12;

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
    frame.confine(&mut projected);
    (projected, multipliers)
}

fn moved(point: &[f64], directions: impl Iterator<Item = impl AsRef<[f64]>>, multipliers: &[f64]) -> Vec<f64> {
    let mut moved = point.to_vec();
    for (direction, &multiplier) in directions.zip(multipliers).filter(|(_, multiplier)| **multiplier > 0.0) {
        moved.iter_mut().zip(direction.as_ref()).for_each(|(value, along)| *value -= multiplier * along);
    }
    moved
}

/// The bounds and sums that bind when a step is confined.
#[derive(PartialEq)]
struct Face {
    /// The clipped coordinates in order, with their bounds.
    clipped: Vec<(usize, f64)>,
    sums: Vec<usize>,
}

impl Face {
    fn nearest_to(frame: &Frame, step: &[f64]) -> Self {
        let mut step = step.to_vec();
        let sums = frame.shift_to_sums(&mut step);
        let bounds = step.iter().zip(&frame.low).zip(&frame.high).enumerate();
        let clipped = bounds
            .filter(|(_, ((value, low), high))| value < low || value > high)
            .map(|(index, ((value, &low), &high))| (index, value.clamp(low, high)));
        Self { clipped: clipped.collect(), sums }
    }

    /// Along each of the orthonormal directions that leave this face: the way from `point` to it, and each cut's normal.
    fn across(&self, frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let mut to_face: Vec<f64> = self.clipped.iter().map(|&(index, bound)| bound - point[index]).collect();
        let mut normals: Vec<Vec<f64>> =
            cuts.iter().map(|cut| self.clipped.iter().map(|&(index, _)| cut.normal[index]).collect()).collect();
        for &index in &self.sums {
            let (sum, mut missing) = (&frame.space.sums[index], frame.rooms[index]);
            let (mut places, mut weights) = (Vec::new(), Vec::new());
            for (&place, &weight) in sum.places.iter().zip(&sum.normal) {
                match self.clipped.binary_search_by_key(&place, |&(index, _)| index) {
                    Ok(found) => missing -= weight * self.clipped[found].1,
                    Err(_) => {
                        missing -= weight * point[place];
                        places.push(place);
                        weights.push(weight);
                    }
                }
            }
            if places.is_empty() {
                continue;
            }
            let length = norm(&weights);
            to_face.push(missing / length);
            for (normal, cut) in normals.iter_mut().zip(cuts) {
                normal.push(
                    places.iter().zip(&weights).map(|(&place, weight)| weight * cut.normal[place]).sum::<f64>()
                        / length,
                );
            }
        }
        (to_face, normals)
    }
}

/// Without correlation, bounds and sums touch only their own coordinates. Guess which bind, solve, and repeat until the guess holds.
fn with_clipping(frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<f64>) {
    let unclipped_gram =
        DMatrix::from_fn(
            cuts.len(),
            cuts.len(),
            |a, b| if a < b { 0.0 } else { dot(&cuts[a].normal, &cuts[b].normal) },
        );
    let unclipped_shortfalls: Vec<f64> = cuts.iter().map(|cut| cut.shortfall(point)).collect();
    let (mut guess, mut solution) = (Face::nearest_to(frame, point), (Vec::new(), vec![0.0; cuts.len()]));
    for _ in 0..MOST_ROUNDS {
        let (to_face, across) = guess.across(frame, point, cuts);
        let gram = DMatrix::from_fn(cuts.len(), cuts.len(), |a, b| {
            unclipped_gram[(a.max(b), a.min(b))] - dot(&across[a], &across[b])
        });
        let shortfalls: Vec<f64> = unclipped_shortfalls
            .iter()
            .zip(&across)
            .map(|(shortfall, normal)| shortfall + dot(normal, &to_face))
            .collect();
        let multipliers = least_multipliers(&gram, &shortfalls);
        let moved_by =
            |multipliers: Vec<f64>| (moved(point, cuts.iter().map(|cut| &cut.normal), &multipliers), multipliers);
        let (_, before) = std::mem::replace(&mut solution, moved_by(multipliers));
        let found = Face::nearest_to(frame, &solution.0);
        if found == guess {
            break;
        }
        guess = found;
        // At a vertex a whole category seems unable to move, so the multipliers overshoot and the guesses go round.
        if !frame.rooms.is_empty() {
            solution = moved_by(best_between(frame, point, cuts, &before, &solution.1));
            guess = Face::nearest_to(frame, &solution.0);
        }
    }
    solution
}

/// The multipliers at which the dual is highest on the way from one set to another, or a little past them.
fn best_between(frame: &Frame, point: &[f64], cuts: &[Cut], from: &[f64], to: &[f64]) -> Vec<f64> {
    let at = |share: f64| from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect::<Vec<_>>();
    let rises = |share: f64| {
        let mut step = moved(point, cuts.iter().map(|cut| &cut.normal), &at(share));
        frame.confine(&mut step);
        cuts.iter().zip(from).zip(to).map(|((cut, from), to)| (to - from) * cut.shortfall(&step)).sum::<f64>() > 0.0
    };
    if rises(1.0) {
        return to.to_vec();
    }
    // An overshoot can be as large as the ridge is small, so it is the share's logarithm that is bisected.
    let (mut short, mut past) = (RIDGE / 100.0, 1.0_f64);
    for _ in 0..BISECTIONS {
        let middle = (short * past).sqrt();
        *(if rises(middle) { &mut short } else { &mut past }) = middle;
    }
    at(past)
}

/// With correlation a bound moves the other coordinates too, so each one that is broken joins the cuts, as the sums do.
fn with_bounds_as_cuts(frame: &Frame, point: &[f64], cuts: &[Cut]) -> (Vec<f64>, Vec<f64>) {
    let (mut all, mut directions, mut solution) = (cuts.to_vec(), Vec::new(), (Vec::new(), Vec::new()));
    for (sum, room) in frame.space.sums.iter().zip(&frame.rooms) {
        // A fixed sum is bounded from both sides.
        for sign in if sum.simplex.has_reference { &[1.0][..] } else { &[1.0, -1.0] } {
            let mut normal = vec![0.0; point.len()];
            sum.places.iter().zip(&sum.normal).for_each(|(&place, weight)| normal[place] = sign * weight);
            all.push(Cut { normal, offset: -sign * room, slope: 1.0 });
        }
    }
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
