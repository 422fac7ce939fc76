//! JSON.

use std::io::{Result, Write};

use serde::Serialize;

use crate::boundary::{Failure, WalkStep};
use crate::job::{BoundaryResults, Settings};

pub(super) fn write(value: &impl Serialize, to: &mut impl Write) -> Result<()> {
    serde_json::to_writer(&mut *to, value)?;
    to.write_all(b"\n")
}

/// One list for each field, over the walks that reached the boundary.
#[derive(Serialize)]
struct Boundary<'a> {
    format: u32,
    features: &'a [String],
    shape: &'a [usize],
    classes: &'a [String],
    settings: &'a Settings,
    baselines: Vec<&'a [f32]>,
    walk: Vec<usize>,
    target: Vec<usize>,
    against: Vec<usize>,
    score: Vec<f32>,
    steps: Vec<usize>,
    failures: &'a [Failure],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    recorded: &'a [Vec<WalkStep>],
}

pub(super) fn boundary(results: &BoundaryResults, to: &mut impl Write) -> Result<()> {
    let (found, samples) = (&results.found, || results.found.samples.iter());
    let boundary = Boundary {
        format: results.format,
        features: &results.schema.features,
        shape: &results.schema.shape,
        classes: &results.classes,
        settings: &results.settings,
        baselines: found.baselines.rows().collect(),
        walk: samples().map(|sample| sample.walk).collect(),
        target: samples().map(|sample| sample.pair.target).collect(),
        against: samples().map(|sample| sample.pair.against).collect(),
        score: samples().map(|sample| sample.score).collect(),
        steps: samples().map(|sample| sample.steps).collect(),
        failures: &found.failures,
        recorded: &found.walks,
    };
    write(&boundary, to)
}
