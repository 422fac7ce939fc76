//! Chooses the plane that a map shows, and projects rows on it.

use crate::boundary::Plane;
use crate::data::{Dataset, Domain};
use crate::numeric::{dot, norm, square_around};
use crate::{Matrix, words};

const POWER_ITERATIONS: usize = 30;

pub(super) struct Slice {
    pub plane: Plane,
    pub axes: [String; 2],
    /// What the plane is, if the data does not lie in it.
    pub description: Option<String>,
    /// Each coordinate is the dot product of these with a point's step from the origin.
    duals: [Vec<f64>; 2],
    /// The length of one unit of the metric along each axis.
    units: [f64; 2],
}

impl Slice {
    /// Along two features, with the others at the values of `through`, which `whose` words.
    pub fn of_features(data: &Dataset, domain: &Domain, features: [usize; 2], through: &[f32], whose: &str) -> Self {
        let plane = Plane::of_features(through, features, [(0.0, 1.0); 2]);
        Self {
            axes: features.map(|feature| words::shortened(&data.schema.name(feature), 50)),
            description: (through.len() > 2)
                .then(|| format!("A slice with the other features at {whose}. Rows are projected on it.")),
            duals: plane.axes.clone(),
            units: features.map(|feature| if domain.scale(feature) > 0.0 { domain.scale(feature) } else { 1.0 }),
            plane,
        }
    }

    /// Through `origin`, along the step to `toward` if there is one, and otherwise along the rows' widest spread.
    pub fn of_spread(rows: &Matrix, domain: &Domain, origin: &[f32], toward: Option<&[f32]>) -> Self {
        let scaled: Vec<Vec<f64>> = rows.rows().map(|row| domain.scaled(row)).collect();
        let step = toward.and_then(|toward| {
            unit(domain.scaled(toward).iter().zip(domain.scaled(origin)).map(|(to, from)| to - from).collect())
        });
        let (names, description) = match step {
            Some(_) => (
                ["from the baseline to the sample", "at right angles to that"],
                "The plane through the sample and its baseline. Other rows are projected on it.",
            ),
            None => (
                ["first principal axis", "second principal axis"],
                "The plane of the data's widest spread. Rows are projected on it.",
            ),
        };
        let first = step.unwrap_or_else(|| widest_spread(&scaled, &vec![0.0; domain.varying.len()]));
        let directions = [first.clone(), widest_spread(&scaled, &first)];
        let in_features = |direction: &Vec<f64>, power: i32| {
            let mut full = vec![0.0; origin.len()];
            domain
                .varying
                .iter()
                .zip(direction)
                .for_each(|(&feature, along)| full[feature] = along * domain.scale(feature).powi(power));
            full
        };
        Self {
            plane: Plane {
                origin: origin.iter().map(|&value| value.into()).collect(),
                axes: directions.each_ref().map(|direction| in_features(direction, 1)),
                extent: [(0.0, 1.0); 2],
            },
            axes: names.map(str::to_owned),
            description: Some(description.into()),
            duals: directions.each_ref().map(|direction| in_features(direction, -1)),
            units: [1.0; 2],
        }
    }

    pub fn project(&self, row: &[f32]) -> [f32; 2] {
        let step = || row.iter().zip(&self.plane.origin).map(|(&value, origin)| f64::from(value) - origin);
        self.duals.each_ref().map(|dual| step().zip(dual).map(|(step, dual)| step * dual).sum::<f64>() as f32)
    }

    /// Makes the plane a square in the metric, so that a right angle looks like one.
    pub fn frame(&mut self, points: &[[f32; 2]]) {
        self.plane.extent = square_around(points.iter().map(|point| point.map(f64::from)), self.units);
    }
}

fn unit(vector: Vec<f64>) -> Option<Vec<f64>> {
    let length = norm(&vector);
    (length > 0.0).then(|| vector.iter().map(|value| value / length).collect())
}

/// The first principal axis of centred rows among the directions at right angles to `other`, by power iteration.
fn widest_spread(rows: &[Vec<f64>], other: &[f64]) -> Vec<f64> {
    let across = |vector: Vec<f64>| {
        let along = dot(&vector, other);
        unit(vector.iter().zip(other).map(|(value, other)| value - along * other).collect())
    };
    let mut axis = across((0..other.len()).map(|index| 1.0 / (index as f64 + 1.5)).collect())
        .unwrap_or_else(|| vec![0.0; other.len()]);
    for _ in 0..POWER_ITERATIONS {
        let mut next = vec![0.0; axis.len()];
        for row in rows {
            let weight = dot(row, &axis);
            next.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        }
        axis = across(next).unwrap_or(axis);
    }
    axis
}
