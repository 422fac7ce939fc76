//! JSON.

use std::io::{Result, Write};

use serde::de::DeserializeOwned;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::boundary::{Failure, WalkStep};
use crate::job::{BoundaryResults, FORMAT, Map, Results, Settings};
use crate::message::ensure;

pub(crate) fn write(value: &impl Serialize, to: &mut impl Write) -> Result<()> {
    serde_json::to_writer(&mut *to, value)?;
    to.write_all(b"\n")
}

/// Reads the JSON file of `explain`.
pub fn read_results(bytes: &[u8]) -> crate::Result<Results> {
    let results: Results = read(bytes, "result of explain")?;
    results.validate()?;
    Ok(results)
}

/// Any of our JSON files. Its format is looked at first, since a newer one may have another shape.
pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8], what: &str) -> crate::Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |error: serde_json::Error| {
        crate::Error::Data(format!(
            "this is no whole JSON {what} ({})",
            crate::words::shortened(&error.to_string(), 200)
        ))
    };
    let Version { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    ensure!(
        format <= FORMAT,
        Data,
        "it has format {format}, and this footpoint reads up to {FORMAT}; upgrade footpoint"
    );
    serde_json::from_slice(bytes).map_err(damaged)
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

/// Leaves out what only the page needs, which is no promise.
pub(super) fn map(map: &Map, to: &mut impl Write) -> Result<()> {
    let mut serializer = serde_json::Serializer::new(&mut *to);
    let mut object = serializer.serialize_map(None)?;
    macro_rules! fields {
        ($($field:ident)*) => { $(object.serialize_entry(stringify!($field), &map.$field)?;)* };
    }
    fields!(format settings view axes slice extent origin directions classes grid_size grid_classes grid_confidence);
    fields!(rows points point_classes boundary_samples segments regions embedding path results);
    object.end()?;
    to.write_all(b"\n")
}
