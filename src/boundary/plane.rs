//! The exact boundary of a piecewise-linear dense network on a plane, by SplineCAM's method.
//!
//! Within each linear region the logits are affine, so two classes tie along one straight segment.

use super::Decision;
use crate::model::{ClassPair, Vertex};
use crate::numeric::argmax;

/// Past this many regions the boundary is left to the general method.
const MOST_REGIONS: usize = 100_000;

/// A rectangle of the points `origin + u · axes[0] + v · axes[1]`.
#[derive(Clone, Debug)]
pub(crate) struct Plane {
    pub origin: Vec<f64>,
    pub axes: [Vec<f64>; 2],
    /// The range of `u` and of `v`.
    pub extent: [(f64, f64); 2],
}

impl Plane {
    /// The plane through `row` on which `u` and `v` are the values of two features.
    pub fn of_features(row: &[f32], features: [usize; 2], extent: [(f64, f64); 2]) -> Self {
        let origin =
            (0..row.len()).map(|feature| if features.contains(&feature) { 0.0 } else { row[feature].into() }).collect();
        Self {
            origin,
            axes: features.map(|axis| (0..row.len()).map(|feature| f64::from(feature == axis)).collect()),
            extent,
        }
    }

    pub fn point(&self, [u, v]: [f64; 2]) -> impl Iterator<Item = f64> + '_ {
        self.origin.iter().zip(&self.axes[0]).zip(&self.axes[1]).map(move |((origin, a), b)| origin + u * a + v * b)
    }
}

/// A stretch along which two classes tie for the top.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub ends: [[f64; 2]; 2],
    pub tie: ClassPair,
}

pub(crate) struct ExactBoundary {
    /// Convex polygons.
    pub regions: Vec<Vec<[f64; 2]>>,
    pub segments: Vec<Segment>,
}

impl ExactBoundary {
    /// `None` if the network is not piecewise linear and dense, or has too many regions.
    pub fn new(decision: &Decision, plane: &Plane) -> Option<Self> {
        let [(left, right), (bottom, top)] = plane.extent;
        let rectangle =
            [[left, bottom], [right, bottom], [right, top], [left, top]].map(|at| (at, plane.point(at).collect()));
        let most = MOST_REGIONS.min(2_000_000_000 / decision.cost());
        let mut regions = decision.piecewise.as_ref()?.regions(&rectangle, most)?;
        regions.iter_mut().for_each(|region| decision.shift_vertices(region));
        let segments = regions.iter().flat_map(|region| segments_in(region)).collect();
        Some(Self {
            regions: regions.iter().map(|region| region.iter().map(|vertex| vertex.at).collect()).collect(),
            segments,
        })
    }
}

fn segments_in(region: &[Vertex]) -> Vec<Segment> {
    // A class that loses to the first corner's winner at every corner loses everywhere.
    let leader = argmax(&region[0].logits);
    let contenders: Vec<usize> = (0..region[0].logits.len())
        .filter(|&class| region.iter().any(|vertex| vertex.logits[class] >= vertex.logits[leader]))
        .collect();
    let ties = contenders.iter().flat_map(|&target| {
        contenders.iter().filter(move |&&against| against < target).map(move |&against| ClassPair { target, against })
    });
    ties.filter_map(|tie| {
        let mut ends = zero_line(region, tie)?;
        for &third in contenders.iter().filter(|&&class| !tie.contains(class)) {
            let [a, b] = ends.each_ref().map(|end| end.logits[tie.target] - end.logits[third]);
            match (a < 0.0, b < 0.0) {
                (true, true) => return None,
                (false, false) => {}
                (_, second_is_out) => ends[usize::from(second_is_out)] = blend(&ends[0], &ends[1], a / (a - b)),
            }
        }
        Some(Segment { ends: ends.map(|end| end.at), tie })
    })
    .collect()
}

/// Where a pair's margin changes from positive to not, on a polygon's edges.
fn zero_line(region: &[Vertex], pair: ClassPair) -> Option<[Vertex; 2]> {
    let margin = |vertex: &Vertex| vertex.logits[pair.target] - vertex.logits[pair.against];
    let edges = (0..region.len()).map(|index| (&region[index], &region[(index + 1) % region.len()]));
    let mut crossings = edges
        .filter(|(a, b)| (margin(a) > 0.0) != (margin(b) > 0.0))
        .map(|(a, b)| blend(a, b, margin(a) / (margin(a) - margin(b))));
    Some([crossings.next()?, crossings.next_back()?])
}

fn blend(a: &Vertex, b: &Vertex, t: f64) -> Vertex {
    let mix = |a: f64, b: f64| a + t * (b - a);
    Vertex {
        at: [mix(a.at[0], b.at[0]), mix(a.at[1], b.at[1])],
        logits: a.logits.iter().zip(&b.logits).map(|(&a, &b)| mix(a, b)).collect(),
    }
}
