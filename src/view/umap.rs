//! UMAP (McInnes, Healy and Melville, 2018) in two dimensions, from a full matrix of distances.
//!
//! The Rust libraries either take no distances, or read a clock and race threads, which a browser and a seed rule out.

use rand::Rng;

use super::distance::Distances;
use crate::numeric::{dot, extent, norm};
use crate::progress::{Pace, Stage};
use crate::random::{Purpose, Stream, stream};

/// A point counts as the first of its own neighbours.
const NEIGHBOURS: usize = 30;
/// Two places attract by `1 / (1 + A · distance^2B)`, which is the best fit for a minimum distance of 0.1.
const A: f64 = 1.576_943;
const B: f64 = 0.895_061;
const EPOCHS: usize = 400;
const REPULSIONS: usize = 5;
const LONGEST_STEP: f64 = 4.0;
const POWER_ITERATIONS: usize = 50;

type Place = [f64; 2];

pub(super) async fn layout(distances: &Distances, seed: u64, pace: &Pace) -> Vec<Place> {
    let (edges, mut stream) = (fuzzy_graph(distances), stream(seed, Purpose::Layout, 0));
    let mut places = classical_scaling(distances, &mut stream);
    for epoch in 0..EPOCHS {
        if epoch % 10 == 0 {
            pace.report(Stage::Embedding, epoch, EPOCHS).await;
        }
        let rate = 1.0 - epoch as f64 / EPOCHS as f64;
        // An edge has its turn in that share of the epochs which its weight says.
        let has_turn = |weight: f64| (weight * (epoch + 1) as f64) as usize > (weight * epoch as f64) as usize;
        for &(own, other, _) in edges.iter().filter(|edge| has_turn(edge.2)) {
            let pull = step(places[own], places[other], |square| {
                let power = libm::pow(square, B);
                -2.0 * A * B * power / (square * (1.0 + A * power))
            });
            (0..2).for_each(|axis| places[own][axis] += rate * pull[axis]);
            (0..2).for_each(|axis| places[other][axis] -= rate * pull[axis]);
            for _ in 0..REPULSIONS {
                let stranger = places[stream.random_range(0..distances.count as u32) as usize];
                let push = step(places[own], stranger, |square| {
                    2.0 * B / ((0.001 + square) * (1.0 + A * libm::pow(square, B)))
                });
                (0..2).for_each(|axis| places[own][axis] += rate * push[axis]);
            }
        }
    }
    places
}

/// The step of `own` away from `other`, given its strength as a function of their squared distance.
fn step(own: Place, other: Place, strength: impl Fn(f64) -> f64) -> Place {
    let apart = [own[0] - other[0], own[1] - other[1]];
    let square = apart[0] * apart[0] + apart[1] * apart[1];
    let strength = if square > 0.0 { strength(square) } else { 0.0 };
    apart.map(|along| (strength * along).clamp(-LONGEST_STEP, LONGEST_STEP))
}

/// Each pair of neighbours in both directions, with the chance that either counts the other as near.
fn fuzzy_graph(distances: &Distances) -> Vec<(usize, usize, f64)> {
    let count = distances.count;
    let mut nearness = vec![0.0; count * count];
    for point in 0..count {
        let mut neighbours = distances.neighbours(point);
        neighbours.truncate(NEIGHBOURS - 1);
        let gaps: Vec<f64> = neighbours.iter().map(|&other| distances.from(point)[other]).collect();
        neighbours.iter().zip(memberships(&gaps)).for_each(|(other, weight)| nearness[point * count + other] = weight);
    }
    let edge = |(own, other): (usize, usize)| {
        let (there, back) = (nearness[own * count + other], nearness[other * count + own]);
        (own, other, there + back - there * back)
    };
    (0..count * count).map(|cell| edge((cell / count, cell % count))).filter(|edge| edge.2 > 0.0).collect()
}

/// Weights that fall from 1 at the nearest neighbour, just so fast that they sum to log₂ of the neighbourhood's size.
fn memberships(gaps: &[f64]) -> Vec<f64> {
    let nearest = gaps.iter().copied().find(|&gap| gap > 0.0).unwrap_or(0.0);
    let weights = |width: f64| gaps.iter().map(move |gap| libm::exp(-(gap - nearest).max(0.0) / width));
    let mean = (gaps.iter().sum::<f64>() / gaps.len() as f64).max(1e-100);
    let (mut narrow, mut wide) = (1e-3 * mean, 1e3 * mean);
    for _ in 0..40 {
        let width = (narrow * wide).sqrt();
        let is_too_wide = weights(width).sum::<f64>() > libm::log2((gaps.len() + 1) as f64);
        (narrow, wide) = if is_too_wide { (narrow, width) } else { (width, wide) };
    }
    weights(wide).collect()
}

/// The start, 10 wide. Unlike a spectral one, it also places clusters that share no neighbours by their distances.
fn classical_scaling(distances: &Distances, stream: &mut Stream) -> Vec<Place> {
    let count = distances.count;
    let squares: Vec<f64> = distances.values.iter().map(|distance| -distance * distance).collect();
    let flat = vec![(count as f64).sqrt().recip(); count];
    let mut axes = vec![flat];
    for _ in 0..2 {
        let mut axis: Vec<f64> = (0..count).map(|_| stream.random_range(-1.0..1.0)).collect();
        for _ in 0..POWER_ITERATIONS {
            axis = squares.chunks(count).map(|row| dot(row, &axis)).collect();
            for earlier in &axes {
                let along = dot(&axis, earlier);
                axis.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= along * earlier);
            }
            let length = norm(&axis).max(1e-100);
            axis.iter_mut().for_each(|value| *value /= length);
        }
        axes.push(axis);
    }
    let ranges = [1, 2].map(|axis| extent(axes[axis].iter().copied()));
    let mut coordinate = |point: usize, axis: usize| {
        let (low, high) = ranges[axis];
        10.0 * (axes[axis + 1][point] - low) / (high - low).max(1e-100) + stream.random_range(-1e-4..1e-4)
    };
    (0..count).map(|point| [coordinate(point, 0), coordinate(point, 1)]).collect()
}
