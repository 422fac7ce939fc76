//! The rows that are nearest to a sample, by a k-d tree that is searched from its most promising box on.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::Matrix;
use crate::data::Dataset;
use crate::error::Result;

const LEAF_ROWS: usize = 32;
/// With many columns a tree rules out few rows, so a search ends after this many beyond those that it wants.
const MOST_EXAMINED: usize = 8_192;

/// Rows in the order of their distance from a sample.
pub(in crate::attribution) struct Nearby {
    pub rows: Vec<usize>,
    /// Whether no other row of their class is nearer.
    pub are_nearest: bool,
}

/// A squared distance as a key: the bits of numbers that are not negative are in their order.
fn key(differences: impl Iterator<Item = f64>, weights: &[f64]) -> u64 {
    differences.zip(weights).fold(0.0, |sum, (difference, weight)| sum + weight * difference * difference).to_bits()
}

fn distance(row: &[f32], sample: &[f32], weights: &[f64]) -> u64 {
    key(row.iter().zip(sample).map(|(&a, &b)| f64::from(a) - f64::from(b)), weights)
}

/// All of these rows, the nearest first. They need not be in memory.
pub(super) fn by_distance(data: &Dataset, rows: &[usize], weights: &[f64], sample: &[f32]) -> Result<Vec<usize>> {
    let mut keyed = Vec::with_capacity(rows.len());
    data.rows.visit(rows, |row| keyed.push((distance(row, sample, weights), rows[keyed.len()])))?;
    keyed.sort_unstable();
    Ok(keyed.into_iter().map(|(_, row)| row).collect())
}

struct Node {
    places: Range<usize>,
    /// Each feature's least and greatest value in those rows.
    bounds: Vec<[f32; 2]>,
    /// The first of its two halves, unless it is a leaf.
    halves: Option<usize>,
}

pub(super) struct Tree {
    rows: Vec<usize>,
    nodes: Vec<Node>,
}

impl Tree {
    pub fn new(all: &Matrix, rows: &[usize], weights: &[f64]) -> Self {
        let node = |rows: &[usize], places: Range<usize>| {
            let mut bounds = vec![[f32::INFINITY, f32::NEG_INFINITY]; all.columns()];
            for &row in &rows[places.clone()] {
                for ([low, high], &value) in bounds.iter_mut().zip(all.row(row)) {
                    (*low, *high) = (low.min(value), high.max(value));
                }
            }
            Node { places, bounds, halves: None }
        };
        let (mut nodes, mut rows, mut next) = (vec![node(rows, 0..rows.len())], rows.to_vec(), 0);
        while let Some(Node { places, bounds, .. }) = nodes.get(next) {
            if places.len() > LEAF_ROWS {
                let width = |&at: &usize| key([f64::from(bounds[at][1] - bounds[at][0])].into_iter(), &weights[at..]);
                let (widest, half) = ((0..all.columns()).max_by_key(width).unwrap_or(0), places.len() / 2);
                let by_value =
                    |&a: &usize, &b: &usize| all.row(a)[widest].total_cmp(&all.row(b)[widest]).then(a.cmp(&b));
                rows[places.clone()].select_nth_unstable_by(half, by_value);
                let halves = [places.start..places.start + half, places.start + half..places.end];
                nodes[next].halves = Some(nodes.len());
                nodes.extend(halves.map(|places| node(&rows, places)));
            }
            next += 1;
        }
        Self { rows, nodes }
    }

    pub fn nearest(&self, all: &Matrix, weights: &[f64], sample: &[f32], count: usize) -> Nearby {
        let least_distance = |node: usize| {
            let outside =
                |(&[low, high], &value): (&[f32; 2], &f32)| f64::from(value) - f64::from(value.max(low).min(high));
            key(self.nodes[node].bounds.iter().zip(sample).map(outside), weights)
        };
        // Among boxes that are equally near, the deepest comes first.
        let (mut waiting, mut best) = (BinaryHeap::from([(Reverse(0), 0)]), BinaryHeap::<(u64, usize)>::new());
        let (mut examined, mut are_nearest) = (0, true);
        while let Some((Reverse(least), node)) = waiting.pop() {
            if best.len() == count && best.peek().is_some_and(|&(farthest, _)| farthest <= least) {
                break;
            }
            if examined >= count + MOST_EXAMINED {
                are_nearest = false;
                break;
            }
            let Node { places, halves, .. } = &self.nodes[node];
            if let &Some(first) = halves {
                waiting.extend([first, first + 1].map(|half| (Reverse(least_distance(half)), half)));
                continue;
            }
            examined += places.len();
            for &row in &self.rows[places.clone()] {
                let found = (distance(all.row(row), sample, weights), row);
                if best.len() < count {
                    best.push(found);
                } else if let Some(mut farthest) = best.peek_mut().filter(|farthest| found < **farthest) {
                    *farthest = found;
                }
            }
        }
        Nearby { rows: best.into_sorted_vec().into_iter().map(|(_, row)| row).collect(), are_nearest }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn the_tree_finds_what_a_full_sort_does_and_says_when_it_gives_up() {
        for (rows, features, is_exact) in [(1, 2, true), (3_000, 12, true), (60_000, 3, true), (60_000, 40, false)] {
            let mut values = stream(0, Purpose::Data, 0).random_iter::<f32>();
            let all = Matrix::new(features, values.by_ref().take(rows * features).collect()).unwrap();
            let (data, some) = (Dataset::new(all, &[features]).unwrap(), Vec::from_iter((0..rows).step_by(2)));
            let weights: Vec<f64> = (0..features).map(|feature| (1 + feature % 3) as f64).collect();
            let tree = Tree::new(&data.rows, &some, &weights);
            for count in [1, 7, 200] {
                let sample: Vec<f32> = values.by_ref().take(features).collect();
                let (found, sorted) = (
                    tree.nearest(&data.rows, &weights, &sample, count),
                    by_distance(&data, &some, &weights, &sample).unwrap(),
                );
                assert_eq!((found.are_nearest, found.rows.len()), (is_exact, count.min(some.len())));
                assert!(!is_exact || found.rows == sorted[..found.rows.len()]);
                assert!(found.rows.iter().all(|row| sorted[..some.len().min(10 * count)].contains(row)));
            }
        }
    }
}
