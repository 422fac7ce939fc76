//! The paper's synthetic sets of two and three features.

use std::f64::consts::PI;

use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::{Dataset, Draw};
use crate::Matrix;
use crate::random::{Purpose, Stream, stream};

const CLUSTER_ROWS: usize = 2_000;
const SPIRAL_ROWS: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) enum Points {
    /// With this many features.
    Clusters(usize),
    Spiral,
}

impl Points {
    pub fn load(self, seed: u64, draw: Draw) -> Dataset {
        let mut stream = stream(seed, Purpose::Data, 0);
        let mut rows = match self {
            Self::Clusters(features) => {
                clusters(features, draw.size.unwrap_or(CLUSTER_ROWS), draw.noise(), &mut stream)
            }
            Self::Spiral => spiral(draw.size.unwrap_or(SPIRAL_ROWS), draw.noise(), &mut stream),
        };
        rows.shuffle(&mut stream);
        let features = rows[0].0.len();
        let values = Matrix::from_rows(features, rows.iter().map(|(row, _)| row));
        Dataset::synthetic(values, &[features], rows.iter().map(|&(_, class)| class).collect())
    }
}

/// Four Gaussian clusters on distinct vertices of the cube at ±2, each mixed by its own random matrix.
fn clusters(features: usize, size: usize, spread: f64, stream: &mut Stream) -> Vec<(Vec<f32>, usize)> {
    let mut vertices: Vec<usize> = (0..1 << features).collect();
    vertices.shuffle(stream);
    let mut rows = Vec::with_capacity(size);
    for (cluster, vertex) in vertices.into_iter().take(4).enumerate() {
        let mixing: Vec<f64> = (0..features * features).map(|_| stream.random_range(-1.0..1.0)).collect();
        for _ in 0..(size + cluster) / 4 {
            let noise: Vec<f64> = (0..features).map(|_| stream.sample(StandardNormal)).collect();
            let coordinate = |(feature, weights): (usize, &[f64])| {
                let centre = if vertex >> feature & 1 == 1 { 2.0 } else { -2.0 };
                (centre + spread * crate::numeric::dot(weights, &noise)) as f32
            };
            rows.push((mixing.chunks(features).enumerate().map(coordinate).collect(), cluster % 2));
        }
    }
    rows
}

fn spiral(size: usize, spread: f64, stream: &mut Stream) -> Vec<(Vec<f32>, usize)> {
    let row = |index: usize| {
        let class = 2 * index / size;
        let angle = 3.0 * PI * stream.random::<f64>().sqrt();
        let radius = (2.0 * angle + 1.5 * PI) * if class == 0 { 1.0 } else { -1.0 };
        let point = [libm::cos(angle), libm::sin(angle)]
            .map(|along| (radius * along + spread * stream.sample::<f64, _>(StandardNormal)) as f32);
        (point.to_vec(), class)
    };
    (0..size).map(row).collect()
}
