//! JSON.

use std::io::{Result, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::attribution::Explanation;
use crate::boundary::{Failure, WalkStep};
use crate::message::Note;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::results::read_stored as read;
use crate::results::{BoundaryResults, Map, Report, Results, Settings};

pub(crate) fn write(value: &impl Serialize, to: &mut impl Write) -> Result<()> {
    serde_json::to_writer(&mut *to, value)?;
    to.write_all(b"\n")
}

/// Reads the JSON file of `explain`.
pub fn read_results(bytes: &[u8]) -> crate::Result<Results> {
    Results::from_json(bytes)
}

/// With what is said in words, which an aggregate report has cleared of single rows already.
pub(super) fn report(report: &Report, to: &mut impl Write) -> Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<&'a str>,
        #[serde(flatten)]
        report: &'a Report,
        classes: &'a [String],
        shape: &'a [usize],
        version: &'a str,
        data_sha256: &'a str,
        methods: String,
        notes: &'a [Note],
        explanations: &'a [Explanation],
    }
    #[derive(Serialize)]
    struct OfLabels<'a> {
        format: u32,
        labels: Vec<Whole<'a>>,
    }
    let slim = |(_, own): (_, &Report)| own.run.scan().is_some().then(|| without_voxels(own));
    let slim = Vec::from_iter(report.sections().into_iter().map(slim));
    let mut labels = Vec::new();
    for ((label, report), slim) in report.sections().into_iter().zip(&slim) {
        let report = slim.as_ref().unwrap_or(report);
        let Results { classes, shape, settings, notes, explanations, .. } = &report.run;
        let (version, data_sha256, methods) =
            (&settings.version, &settings.data_sha256, super::methods::methods(report).0);
        labels.push(Whole { label, report, classes, shape, version, data_sha256, methods, notes, explanations });
    }
    if report.labels.is_empty() {
        write(&labels[0], to)
    } else {
        write(&OfLabels { format: report.format, labels }, to)
    }
}

/// A scan's map would take tens of megabytes here, and a report's folder has the means as NIfTI files.
fn without_voxels(report: &Report) -> Report {
    let mut report = report.clone();
    let splits = [&mut report.by_class, &mut report.right_and_wrong].into_iter().chain(&mut report.subgroups);
    splits.flat_map(|split| &mut split.groups).for_each(|group| group.mean_attributions.clear());
    report.run.explanations.clear();
    report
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
