//! What is written of scans: maps that overlay them, a table with no line for each voxel, and a few words.

use std::io::{Result, Write};

use super::csv::{MEASURE_FIELDS, ROW_FIELDS, measure_fields, number, row_fields, text};
use crate::attribution::{Attribution, Explanation};
use crate::data::scans::{Space, peak, unique_stem, write_map};
use crate::error::bail;
use crate::job::Results;
use crate::table::aligned;
use crate::words::{self, counted, percent, shortened};

const MOST_REGIONS: usize = 10;
const WHOLE_SCAN: &str = "(whole scan)";

#[cfg(not(target_arch = "wasm32"))]
pub(crate) const MAP_KINDS: [&str; 3] = ["attribution", "baseline", "opposing"];

#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn map_name(stem: &str, kind: &str) -> String {
    format!("{stem}_{kind}.nii.gz")
}

/// How the files of a scan's maps begin.
pub(crate) fn stem(results: &Results, one: &Explanation) -> String {
    unique_stem(one.row, one.id.as_deref(), results.ids_collide)
}

/// A map says in its header which way its signs point.
fn write_attribution(results: &Results, space: &Space, numbers: &Attribution, to: impl Write) -> Result<()> {
    let description = format!("attribution to the {}", results.quantity(numbers.target, numbers.against));
    write_map(space, &numbers.attributions, &description, to)
}

/// The attribution of the only scan in some results.
pub(super) fn only_map(results: &Results, to: impl Write) -> crate::Result<()> {
    let (Some(space), [one]) = (&results.space, &results.explanations[..]) else {
        let rows = counted(results.explanations.len(), results.kind().row);
        bail!(Settings, "a .nii.gz file holds the map of one NIfTI scan, and these results have {rows}");
    };
    match one.outcome.split() {
        Ok(numbers) => {
            write_attribution(results, space, numbers, to).map_err(|error| crate::Error::File(error.to_string()))
        }
        Err(reason) => bail!(NoBoundary, "the scan has no map. {}", reason.trim_end_matches('.')),
    }
}

/// The names of a scan's maps, each with its bytes if the scan has it.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn maps(results: &Results, space: &Space, one: &Explanation) -> Result<[(String, Option<Vec<u8>>); 3]> {
    let (mut attribution, mut baseline, mut opposing) = (None, None, None);
    if let Some(numbers) = one.attribution() {
        write_attribution(results, space, numbers, attribution.insert(Vec::new()))?;
        if results.method().takes_baseline() {
            write_map(space, &numbers.baseline, "baseline", baseline.insert(Vec::new()))?;
        }
        if !numbers.opposing.is_empty() {
            let description =
                format!("opposing: argues for {}", numbers.opposing_aim(results.head(), &results.classes));
            write_map(space, &numbers.opposing, &description, opposing.insert(Vec::new()))?;
        }
    }
    let stem = stem(results, one);
    let mut maps = [attribution, baseline, opposing].into_iter();
    Ok(MAP_KINDS.map(|kind| (map_name(&stem, kind), maps.next().flatten())))
}

fn total(attributions: &[f32]) -> f32 {
    attributions.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value)).sum::<f64>() as f32
}

const SCAN_FIELDS: [&str; 5] = ["region", "attributions", "peak_x", "peak_y", "peak_z"];
const LAST_FIELDS: [&str; 3] = ["note", "reference_name", "map"];

pub(super) fn header(results: &Results) -> impl Iterator<Item = &'static str> {
    let opposing = results.has_equal_shares.then_some("opposing");
    ROW_FIELDS.into_iter().chain(SCAN_FIELDS).chain(MEASURE_FIELDS).chain(LAST_FIELDS).chain(opposing)
}

/// One line for each scan or, with an atlas, for each of its regions.
pub(super) fn table(results: &Results, space: &Space, to: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(to);
    for one in &results.explanations {
        let row = row_fields(results, one);
        let numbers = match one.outcome.split() {
            Ok(numbers) => numbers,
            Err(reason) => {
                let blank = vec![String::new(); SCAN_FIELDS.len() + MEASURE_FIELDS.len()];
                let mut fields = [&row[..], &blank, &[text(reason)]].concat();
                fields.resize(header(results).count(), String::new());
                writer.write_record(fields)?;
                continue;
            }
        };
        let place =
            peak(&numbers.attributions).map(|voxel| space.world(space.indices(voxel)).map(|at| number(at as f32)));
        let (place, measures) = (place.unwrap_or_default(), measure_fields(numbers));
        let reference = numbers.reference.as_ref().map(|reference| text(&reference.name)).unwrap_or_default();
        let regions = results.columns.iter().map(String::as_str).zip(numbers.column_attributions.iter().copied());
        let whole = results.columns.is_empty().then(|| (WHOLE_SCAN, total(&numbers.attributions)));
        for (index, (region, sum)) in regions.chain(whole).enumerate() {
            let opposing = || numbers.column_opposing.get(index).copied().unwrap_or_else(|| total(&numbers.opposing));
            let note = if sum.is_nan() { "not assessed".into() } else { one.warnings.join(" ") };
            let last = [note, reference.clone(), stem(results, one)].into_iter();
            let last = Vec::from_iter(last.chain(results.has_equal_shares.then(|| number(opposing()))));
            writer.write_record([&row[..], &[text(region), number(sum)], &place, &measures, &last].concat())?;
        }
    }
    writer.flush()
}

/// Where a scan's attribution is largest.
pub(crate) fn about_peak(space: &Space, attributions: &[f32]) -> Option<String> {
    let voxel = peak(attributions)?;
    Some(format!("The largest attribution is {}, at {}.", words::number(attributions[voxel]), space.place(voxel)))
}

/// The regions with the largest sums, each with its share of all regions' magnitudes.
pub(super) fn leading_regions(results: &Results, numbers: &Attribution) -> Vec<[String; 3]> {
    let sums = results.columns.iter().zip(numbers.column_attributions.iter().copied());
    let mut sums: Vec<(&String, f32)> = sums.filter(|(_, sum)| sum.abs() > 0.0).collect();
    sums.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let all: f32 = sums.iter().map(|(_, sum)| sum.abs()).sum();
    let line =
        |&(name, sum): &(&String, f32)| [shortened(name, 40), words::number(sum), percent((sum.abs() / all).into())];
    sums.iter().take(MOST_REGIONS).map(line).collect()
}

/// For a terminal.
pub(super) fn lines(results: &Results, space: &Space, numbers: &Attribution) -> Vec<String> {
    let words = numbers.reading.iter().flat_map(|reading| [&reading.summary].into_iter().chain(&reading.opposing));
    let sentences = words.cloned().chain(about_peak(space, &numbers.attributions));
    let mut lines: Vec<String> = sentences.map(|sentence| format!("  {sentence}")).chain([String::new()]).collect();
    let regions = leading_regions(results, numbers);
    if !regions.is_empty() {
        let header = ["region", results.method().title(), "share"].map(str::to_owned);
        lines.extend(aligned(&Vec::from_iter([header].into_iter().chain(regions).map(Vec::from))));
        lines.push(String::new());
    }
    lines
}
