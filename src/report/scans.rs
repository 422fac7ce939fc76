//! What is written of scans: maps that overlay them, a table with no line for each voxel, and a few words.

use std::io::{Result, Write};

use crate::attribution::{Attribution, Explanation};
use crate::data::Input;
use crate::data::scans::{Space, peak, unique_stem, write_map};
use crate::error::bail;
use crate::results::Results;
use crate::table::aligned;
use crate::words::{self, counted, percent, shortened};

const MOST_REGIONS: usize = 10;
pub(super) const WHOLE_SCAN: &str = "(whole scan)";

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
fn write_attribution(results: &Results, scan: &Input, numbers: &Attribution, to: impl Write) -> Result<()> {
    let description = format!("attribution to the {}", results.quantity(numbers.target, numbers.against));
    write_part(scan, &numbers.attributions, &description, to)
}

fn write_part(scan: &Input, row: &[f32], description: &str, to: impl Write) -> Result<()> {
    scan.space.as_ref().map_or(Ok(()), |space| write_map(space, &row[scan.features()], description, to))
}

/// The attribution of the only scan in some results.
pub(super) fn only_map(results: &Results, to: impl Write) -> crate::Result<()> {
    let (Some(scan), [one]) = (&results.scan(), &results.explanations[..]) else {
        let rows = counted(results.explanations.len(), results.kind().row);
        bail!(Settings, "a .nii.gz file holds the map of one NIfTI scan, and these results have {rows}");
    };
    match one.outcome.split() {
        Ok(numbers) => {
            write_attribution(results, scan, numbers, to).map_err(|error| crate::Error::File(error.to_string()))
        }
        Err(reason) => bail!(NoBoundary, "the scan has no map. {}", reason.trim_end_matches('.')),
    }
}

/// The names of a scan's maps, each with its bytes if the scan has it.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn maps(results: &Results, scan: &Input, one: &Explanation) -> Result<[(String, Option<Vec<u8>>); 3]> {
    let (mut attribution, mut baseline, mut opposing) = (None, None, None);
    if let Some(numbers) = one.attribution() {
        write_attribution(results, scan, numbers, attribution.insert(Vec::new()))?;
        if results.method().takes_baseline() {
            write_part(scan, &numbers.baseline, "baseline", baseline.insert(Vec::new()))?;
        }
        if !numbers.opposing.is_empty() {
            let description =
                format!("opposing: argues for {}", numbers.opposing_aim(results.head(), &results.classes));
            write_part(scan, &numbers.opposing, &description, opposing.insert(Vec::new()))?;
        }
    }
    let stem = stem(results, one);
    let mut maps = [attribution, baseline, opposing].into_iter();
    Ok(MAP_KINDS.map(|kind| (map_name(&stem, kind), maps.next().flatten())))
}

pub(super) fn total(attributions: &[f32]) -> f32 {
    attributions.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value)).sum::<f64>() as f32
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
