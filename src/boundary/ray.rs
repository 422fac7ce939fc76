//! The first point of the boundary on the way from one point to another.

use super::Decision;
use super::bracket::Bracket;
use crate::error::Result;
use crate::matrix::between;
use crate::model::ClassPair;
use crate::numeric::argmax_except;

/// A root is refined to this margin, far inside what is promised, or as far as float32 allows.
const SHARP_MARGIN: f64 = 5e-6;

/// The boundary that is sought.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    /// Where this class, which wins here, gives way to any other.
    Leaving(usize),
    /// Where this class, which loses here, comes to win.
    Entering(usize),
    /// Where these two tie above all others. The target leads here.
    Between(ClassPair),
}

impl Side {
    /// The class that leads on this side, against the one beyond.
    pub fn pair<T: Copy + PartialOrd>(self, logits: &[T]) -> ClassPair {
        match self {
            Self::Leaving(class) => ClassPair { target: class, against: argmax_except(logits, class) },
            Self::Entering(class) => ClassPair { target: argmax_except(logits, class), against: class },
            Self::Between(pair) => pair,
        }
    }

    /// Positive on this side.
    pub fn margin(self, logits: &[f32]) -> f64 {
        self.pair(logits).margin(logits)
    }

    pub fn admits(self, tie: ClassPair) -> bool {
        match self {
            Self::Leaving(class) | Self::Entering(class) => tie.contains(class),
            Self::Between(pair) => tie.contains(pair.target) && tie.contains(pair.against),
        }
    }
}

pub(super) struct Ray {
    pub from: Vec<f32>,
    pub to: Vec<f32>,
    pub side: Side,
    /// The shares of the way at which to look for a change of side, from 0 to 1.
    pub stops: Vec<f64>,
}

#[derive(Clone)]
pub(crate) struct Root {
    pub point: Vec<f32>,
    pub logits: Vec<f32>,
}

pub(super) fn even_stops(count: usize) -> Vec<f64> {
    (0..=count).map(|stop| stop as f64 / count as f64).collect()
}

/// For each ray, its first root, or its end if that is within `neutral` of one.
pub(super) fn first_roots(decision: &Decision, rays: &[Ray], neutral: f64) -> Result<Vec<Option<Root>>> {
    let logits =
        decision.logits_of(rays.iter().flat_map(|ray| ray.stops.iter().map(|&t| between(&ray.from, &ray.to, t))))?;
    let (mut roots, mut open, mut first) = (vec![None; rays.len()], Vec::new(), 0);
    for (index, ray) in rays.iter().enumerate() {
        let at = |stop: usize| (ray.stops[stop], ray.side.margin(logits.row(first + stop)));
        let root_at = |stop: usize| {
            Some(Root {
                point: between(&ray.from, &ray.to, ray.stops[stop]).collect(),
                logits: logits.row(first + stop).to_vec(),
            })
        };
        let last = ray.stops.len() - 1;
        match (0..=last).find(|&stop| at(stop).1 <= 0.0) {
            Some(0) => {}
            Some(stop) => {
                roots[index] = root_at(stop);
                if at(stop).1 < -SHARP_MARGIN && at(stop).1.is_finite() && at(stop - 1).1.is_finite() {
                    open.push((index, Bracket::new(at(stop - 1), at(stop))));
                }
            }
            None if at(last).1 <= neutral => roots[index] = root_at(last),
            None => {}
        }
        first += ray.stops.len();
    }
    while !open.is_empty() {
        let point = |index: usize, bracket: &Bracket| between(&rays[index].from, &rays[index].to, bracket.guess());
        let logits = decision.logits_of(open.iter().map(|(index, bracket)| point(*index, bracket)))?;
        let mut logits = logits.rows();
        open.retain_mut(|(index, bracket)| {
            let (Some(logits), Some(root), side) = (logits.next(), &mut roots[*index], rays[*index].side) else {
                return false;
            };
            let margin = side.margin(logits);
            if margin.abs() < side.margin(&root.logits).abs() {
                *root = Root { point: point(*index, bracket).collect(), logits: logits.to_vec() };
            }
            margin.is_finite() && margin.abs() > SHARP_MARGIN && bracket.narrow(margin)
        });
    }
    Ok(roots)
}
