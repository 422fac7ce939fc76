//! Tidy CSV.

use std::io::{Result, Write};

use csv::Writer;

use super::scans::{WHOLE_SCAN, stem, total};
use crate::attribution::{Attribution, Explanation};
use crate::data::Column;
use crate::data::scans::{Space, peak};
use crate::results::{BoundaryResults, Comparison, DataRows, Results};

const ROW_FIELDS: [&str; 7] = ["row", "id", "label", "predicted", "status", "target", "against"];
const FEATURE_FIELDS: [&str; 6] = ["feature", "sample", "baseline", "delta", "cumulated_gradients", "attributions"];
const MEASURE_FIELDS: [&str; 8] =
    ["score", "baseline_score", "completeness_gap", "distance", "crossings", "angle", "negative_share", "remoteness"];
/// Only the contrast baseline has these, and the last only with equal shares.
const REFERENCE_FIELDS: [&str; 4] = ["reference_name", "reference", "share", "opposing"];

/// A user's text, with an apostrophe before it if a spreadsheet would run it as a formula.
pub(super) fn text(text: &str) -> String {
    let is_formula =
        text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// The shortest text that reads back as the same number. NaN is left empty.
pub(super) fn number(value: impl std::fmt::Debug + Into<f64> + Copy) -> String {
    if value.into().is_nan() { String::new() } else { format!("{value:?}") }
}

pub(super) fn data(data: &DataRows, to: impl Write) -> Result<()> {
    let mut writer = Writer::from_writer(to);
    let label = (!data.labels.is_empty()).then_some("label");
    let features = (0..data.rows.columns()).map(|feature| text(&data.schema.name(feature)));
    writer.write_record(features.chain(label.map(text)))?;
    for (index, row) in data.rows.rows().enumerate() {
        writer.write_record(
            row.iter()
                .map(|&value| number(value))
                .chain(data.labels.get(index).map(|&class| text(&data.classes[class]))),
        )?;
    }
    writer.flush()
}

pub(super) fn boundary(results: &BoundaryResults, to: impl Write) -> Result<()> {
    let mut writer = Writer::from_writer(to);
    let features = &results.schema.features;
    // A feature may have one of these names too.
    let own = ["walk", "target", "against", "score", "steps"].map(|name| {
        if features.iter().any(|feature| feature == name) { format!("boundary_{name}") } else { name.into() }
    });
    writer.write_record(features.iter().chain(&own).map(|name| text(name)))?;
    for (point, sample) in results.found.baselines.rows().zip(&results.found.samples) {
        let [target, against] = [sample.pair.target, sample.pair.against].map(|class| text(&results.classes[class]));
        writer.write_record(point.iter().map(|&value| number(value)).chain([
            sample.walk.to_string(),
            target,
            against,
            number(sample.score),
            sample.steps.to_string(),
        ]))?;
    }
    writer.flush()
}

/// One line for each entry and measure.
pub(super) fn comparison(comparison: &Comparison, to: impl Write) -> Result<()> {
    let mut writer = Writer::from_writer(to);
    writer.write_record(["method", "baseline", "measure", "mean", "error", "rows", "is_beaten"])?;
    for entry in &comparison.entries {
        for (measure, estimate) in &entry.measures {
            writer.write_record([
                text(&entry.method),
                text(entry.baseline.as_deref().unwrap_or("")),
                measure.name(),
                number(estimate.mean),
                estimate.error.map(number).unwrap_or_default(),
                estimate.rows.to_string(),
                estimate.is_beaten.to_string(),
            ])?;
        }
    }
    writer.flush()
}

pub(super) fn explanations_header(results: &Results, to: impl Write) -> Result<()> {
    let mut writer = Writer::from_writer(to);
    if results.space.is_some() {
        return writer.write_record(scan_header(results)).map(|()| writer.flush())?;
    }
    writer.write_record(
        ROW_FIELDS
            .iter()
            .chain(&FEATURE_FIELDS)
            .chain(&MEASURE_FIELDS)
            .chain(&["note"])
            .chain(reference_names(results))
            .chain(results.scan().map(|_| &"map"))
            .chain(results.has_filled.then_some(&"is_filled")),
    )?;
    writer.flush()
}

/// One line for each row and column. A row without an explanation has one line, with its reason.
pub(super) fn explanations(results: &Results, to: impl Write) -> Result<()> {
    if let Some(space) = &results.space {
        return scan_table(results, space, to);
    }
    let (mut writer, has_maps) = (Writer::from_writer(to), results.scan().is_some());
    // Each text has words of its own.
    for rows in results.explanations.chunks(if results.kind().has_places { usize::MAX } else { 1 }) {
        match results.outlined(rows) {
            Some(outlined) => column_table(&outlined, has_maps, &mut writer)?,
            None => column_table(results, has_maps, &mut writer)?,
        }
    }
    writer.flush()
}

fn column_table(results: &Results, has_maps: bool, writer: &mut Writer<impl Write>) -> Result<()> {
    let schema = results.schema();
    let columns = schema.columns();
    for explanation in &results.explanations {
        let row = row_fields(results, explanation);
        let attribution = match explanation.outcome.split() {
            Ok(attribution) => attribution,
            Err(reason) => {
                writer.write_record(
                    row.iter()
                        .map(String::as_str)
                        .chain([""; FEATURE_FIELDS.len() + MEASURE_FIELDS.len()])
                        .chain([&*text(reason)])
                        .chain(reference_names(results).iter().map(|_| ""))
                        .chain(has_maps.then_some(""))
                        .chain(results.has_filled.then_some("")),
                )?;
                continue;
            }
        };
        let (measures, warnings) = (measure_fields(attribution), explanation.warnings.join(" "));
        let map = has_maps.then(|| stem(results, explanation));
        for (index, column) in columns.iter().enumerate() {
            let note = if column.sum(&attribution.attributions).is_nan() { "not assessed" } else { &warnings };
            let feature = feature_fields(column, &explanation.sample, attribution);
            let reference = attribution
                .reference
                .as_ref()
                .map(|to| [text(&to.name), value_field(column, &to.point), number(to.shares[index])]);
            let opposing = (!attribution.opposing.is_empty()).then(|| number(column.sum(&attribution.opposing)));
            let filled = results.has_filled.then(|| (!explanation.mark_of(*column).is_empty()).to_string());
            let fields = row.iter().chain(&feature).chain(&measures).map(String::as_str).chain([note]);
            writer
                .write_record(fields.chain(
                    reference.iter().flatten().chain(&opposing).chain(&map).chain(&filled).map(String::as_str),
                ))?;
        }
    }
    Ok(())
}

pub(super) fn row_fields(results: &Results, explanation: &Explanation) -> [String; ROW_FIELDS.len()] {
    let class = |class: Option<usize>| class.map(|class| text(&results.classes[class])).unwrap_or_default();
    let attribution = explanation.attribution();
    [
        explanation.row.to_string(),
        text(explanation.id.as_deref().unwrap_or("")),
        class(explanation.label),
        class(explanation.predicted),
        explanation.outcome.status().into(),
        class(attribution.map(|numbers| numbers.target)),
        class(attribution.map(|numbers| numbers.against)),
    ]
}

fn reference_names(results: &Results) -> &'static [&'static str] {
    &REFERENCE_FIELDS[..3 * usize::from(results.has_references()) + usize::from(results.has_equal_shares)]
}

/// A blend of categories is left empty.
fn value_field(column: &Column, row: &[f32]) -> String {
    match *column {
        Column::Number { feature, .. } => number(row[feature]),
        Column::Category(group) => text(group.category_of(row).unwrap_or("")),
    }
}

fn feature_fields(column: &Column, sample: &[f32], attribution: &Attribution) -> [String; FEATURE_FIELDS.len()] {
    let [sample, baseline] = [sample, &attribution.baseline].map(|row| value_field(column, row));
    let [delta, gradient] = [&attribution.delta, &attribution.cumulated_gradients].map(|values| match *column {
        Column::Number { feature, .. } if !values.is_empty() => number(values[feature]),
        _ => String::new(),
    });
    [text(column.name()), sample, baseline, delta, gradient, number(column.sum(&attribution.attributions))]
}

pub(super) fn measure_fields(numbers: &Attribution) -> [String; MEASURE_FIELDS.len()] {
    let optional = |value: Option<f64>| value.map(number).unwrap_or_default();
    [
        number(numbers.score),
        number(numbers.baseline_score),
        number(numbers.completeness_gap),
        number(numbers.distance),
        numbers.crossings.to_string(),
        optional(numbers.angle),
        number(numbers.negative_share),
        optional(numbers.remoteness),
    ]
}

const SCAN_FIELDS: [&str; 5] = ["region", "attributions", "peak_x", "peak_y", "peak_z"];

const LAST_FIELDS: [&str; 3] = ["note", "reference_name", "map"];

fn scan_header(results: &Results) -> impl Iterator<Item = &'static str> {
    let opposing = results.has_equal_shares.then_some("opposing");
    ROW_FIELDS.into_iter().chain(SCAN_FIELDS).chain(MEASURE_FIELDS).chain(LAST_FIELDS).chain(opposing)
}

/// One line for each of an atlas's regions or, without one, for each of a scan's channels.
fn scan_table(results: &Results, space: &Space, to: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    for one in &results.explanations {
        let row = row_fields(results, one);
        let numbers = match one.outcome.split() {
            Ok(numbers) => numbers,
            Err(reason) => {
                let blank = vec![String::new(); SCAN_FIELDS.len() + MEASURE_FIELDS.len()];
                let mut fields = [&row[..], &blank, &[text(reason)]].concat();
                fields.resize(scan_header(results).count(), String::new());
                writer.write_record(fields)?;
                continue;
            }
        };
        let place =
            peak(&numbers.attributions).map(|voxel| space.world(space.indices(voxel)).map(|at| number(at as f32)));
        let (place, measures) = (place.unwrap_or_default(), measure_fields(numbers));
        let reference = numbers.reference.as_ref().map(|reference| text(&reference.name)).unwrap_or_default();
        let sums = |of_voxels: &[f32], of_regions: &[f32]| match &results.inputs[..] {
            _ if !results.columns.is_empty() => of_regions.to_vec(),
            [] => vec![total(of_voxels)],
            channels => {
                channels.iter().filter(|_| !of_voxels.is_empty()).map(|channel| channel.sum(of_voxels)).collect()
            }
        };
        let channels = results.inputs.iter().map(|channel| &channel.name);
        let names = results.columns.iter().chain(channels).map(String::as_str).chain([WHOLE_SCAN]);
        let opposing = sums(&numbers.opposing, &numbers.column_opposing);
        for (index, (region, sum)) in names.zip(sums(&numbers.attributions, &numbers.column_attributions)).enumerate() {
            let opposing = || opposing.get(index).copied().unwrap_or(0.0);
            let note = if sum.is_nan() { "not assessed".into() } else { one.warnings.join(" ") };
            let last = [note, reference.clone(), stem(results, one)].into_iter();
            let last = Vec::from_iter(last.chain(results.has_equal_shares.then(|| number(opposing()))));
            writer.write_record([&row[..], &[text(region), number(sum)], &place, &measures, &last].concat())?;
        }
    }
    writer.flush()
}
