//! The data sets that need no file: the paper's synthetic ones, and one real table.

use std::f64::consts::PI;

use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::{Dataset, Labels, ReadOptions, Schema};
use crate::random::{Purpose, Stream, stream};
use crate::{Matrix, Result};

const CLUSTER_ROWS: usize = 2_000;
const SPIRAL_ARM_ROWS: usize = 10_000;

/// A built-in data set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Builtin {
    /// 2,000 rows of 2 features: two Gaussian clusters for each of two classes.
    Custom,
    /// 20,000 rows on two interlocked spiral arms.
    Spiral,
    /// As `Custom`, with 3 features.
    Three,
    /// Breast Cancer Wisconsin (Diagnostic): 569 rows of 30 features.
    Cancer,
}

impl Builtin {
    pub(crate) const ALL: [Self; 4] = [Self::Custom, Self::Spiral, Self::Three, Self::Cancer];

    /// The name on the command line and in a link.
    pub fn name(self) -> &'static str {
        match self {
            Self::Custom => "custom",
            Self::Spiral => "spiral",
            Self::Three => "three",
            Self::Cancer => "cancer",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_synthetic(self) -> bool {
        self != Self::Cancer
    }

    /// Whom to credit for a real data set.
    pub fn credit(self) -> Option<&'static str> {
        (self == Self::Cancer).then_some(
            "Breast Cancer Wisconsin (Diagnostic), by W. Wolberg, O. Mangasarian, N. Street and W. Street; \
             UCI Machine Learning Repository, doi:10.24432/C5DW2B; licence CC BY 4.0.",
        )
    }

    /// The rows. The seed draws a synthetic set, and leaves a real one alone.
    pub fn load(self, seed: u64) -> Result<Dataset> {
        let mut stream = stream(seed, Purpose::Data, 0);
        let mut rows = match self {
            Self::Custom => clusters(2, &mut stream),
            Self::Three => clusters(3, &mut stream),
            Self::Spiral => spiral(&mut stream),
            Self::Cancer => return Dataset::from_csv(CANCER, &ReadOptions::default()),
        };
        rows.shuffle(&mut stream);
        let features = rows[0].0.len();
        let mut dataset = Dataset::unchecked(
            Schema::unnamed(&[features]),
            Matrix::from_rows(features, rows.iter().map(|(row, _)| row)),
        );
        dataset.labels = Some(Labels {
            classes: vec!["0".into(), "1".into()],
            of_row: rows.iter().map(|&(_, class)| class).collect(),
        });
        dataset.is_named = true;
        Ok(dataset)
    }

    /// The set as a table, whose numbers read back exactly.
    pub(crate) fn to_csv(self, seed: u64) -> Result<String> {
        let data = self.load(seed)?;
        let (classes, labels) = data.labels().unwrap_or_default();
        let line = |(row, &label): (&[f32], &usize)| {
            format!("{}{}\n", row.iter().map(|value| format!("{value},")).collect::<String>(), classes[label])
        };
        Ok(format!(
            "{},label\n{}",
            data.schema.features.join(","),
            data.rows.rows().zip(labels).map(line).collect::<String>()
        ))
    }
}

const CANCER: &[u8] = include_bytes!("cancer.csv");

/// Four Gaussian clusters on distinct vertices of the cube at ±2, each mixed by its own random matrix.
fn clusters(features: usize, stream: &mut Stream) -> Vec<(Vec<f32>, usize)> {
    let mut vertices: Vec<usize> = (0..1 << features).collect();
    vertices.shuffle(stream);
    let mut rows = Vec::with_capacity(CLUSTER_ROWS);
    for (cluster, vertex) in vertices.into_iter().take(4).enumerate() {
        let mixing: Vec<f64> = (0..features * features).map(|_| stream.random_range(-1.0..1.0)).collect();
        for _ in 0..CLUSTER_ROWS / 4 {
            let noise: Vec<f64> = (0..features).map(|_| stream.sample(StandardNormal)).collect();
            let coordinate = |(feature, weights): (usize, &[f64])| {
                let centre = if vertex >> feature & 1 == 1 { 2.0 } else { -2.0 };
                (centre + crate::numeric::dot(weights, &noise)) as f32
            };
            rows.push((mixing.chunks(features).enumerate().map(coordinate).collect(), cluster % 2));
        }
    }
    rows
}

fn spiral(stream: &mut Stream) -> Vec<(Vec<f32>, usize)> {
    let row = |index: usize| {
        let class = index / SPIRAL_ARM_ROWS;
        let angle = 3.0 * PI * stream.random::<f64>().sqrt();
        let radius = (2.0 * angle + 1.5 * PI) * if class == 0 { 1.0 } else { -1.0 };
        let point = [libm::cos(angle), libm::sin(angle)]
            .map(|along| (radius * along + stream.sample::<f64, _>(StandardNormal)) as f32);
        (point.to_vec(), class)
    };
    (0..2 * SPIRAL_ARM_ROWS).map(row).collect()
}
