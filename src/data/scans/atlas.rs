//! A mask, which says what may move, and an atlas, which names the regions that attributions are summed over.

use std::collections::{BTreeMap, HashMap};

use super::Scan;
use crate::Limits;
use crate::data::Grid;
use crate::error::{Result, bail, ensure};
use crate::words::{count, counted, find_name, names, quoted};

const MOST_REGIONS: usize = 5_000;
/// float32 holds every whole number up to this one.
const LARGEST_LABEL: f32 = 16_777_215.0;
/// Labels that were stored with a scaling come back this close to whole numbers.
const ROUNDING: f32 = 0.01;
const NO_REGION: &str = "(no region)";

#[derive(Default)]
pub(crate) struct Regions {
    /// The voxels that the mask holds still.
    pub outside: Vec<usize>,
    pub atlas: Option<Atlas>,
    /// Of the mask's file and of the atlas's.
    pub hashes: [Option<String>; 2],
}

/// The voxels at which a mask is 0 or NaN.
pub(crate) fn outside_of_mask(mask: &Scan) -> Result<Vec<usize>> {
    let is_outside = |&voxel: &usize| mask.values[voxel] == 0.0 || mask.values[voxel].is_nan();
    let outside: Vec<usize> = (0..mask.values.len()).filter(is_outside).collect();
    ensure!(outside.len() < mask.values.len(), Data, "the mask is 0 everywhere, which leaves nothing to explain");
    ensure!(!outside.is_empty(), Data, "the mask is 0 nowhere, so it holds nothing still. Make it 0 outside");
    Ok(outside)
}

/// A table of names without its comments. In a list such as FreeSurfer's, any white space follows the label, and four
/// numbers for a colour may follow the name. Such a list becomes two columns.
fn tidied(table: &[u8]) -> Vec<u8> {
    let lines = table.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_number = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_digit);
    let is_entry = |line: &[u8]| !line.is_empty() && !line.starts_with(b"#");
    let first = lines.clone().find(|line| is_entry(line)).unwrap_or_default();
    let is_list = first.split(|&byte| byte == b' ').next().is_some_and(is_number);
    let tidy = |line: &[u8]| {
        let words: Vec<&[u8]> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        let has_colour = words.len() >= 6 && words[words.len() - 4..].iter().all(|word| is_number(word));
        match &words[..words.len() - if has_colour { 4 } else { 0 }] {
            _ if !is_entry(line.trim_ascii()) => Vec::new(),
            [label, name @ ..] if is_list => [label.to_vec(), name.join(&b' ')].join(&b'\t'),
            _ => line.to_vec(),
        }
    };
    table.split(|&byte| byte == b'\n').map(tidy).collect::<Vec<_>>().join(&b'\n')
}

pub(crate) struct Atlas {
    /// In the order of their labels. What lies in none comes last, so that the sums are complete.
    pub names: Vec<String>,
    labels: Vec<u32>,
    region_of_voxel: Vec<u16>,
}

impl Atlas {
    pub fn new(scan: &Scan) -> Result<Self> {
        let label = |voxel: usize| {
            let value = Some(scan.values[voxel]).filter(|value| !value.is_nan()).unwrap_or(0.0);
            ensure!(
                (0.0..=LARGEST_LABEL).contains(&value.round()) && (value - value.round()).abs() <= ROUNDING,
                Data,
                "voxel {:?} has {value}, and an atlas has whole numbers from 0 to {}. Resample it with the nearest neighbour, and not by interpolation",
                scan.space.indices(voxel),
                count(LARGEST_LABEL as u32)
            );
            Result::Ok(value.round() as u32)
        };
        let of_voxel: Vec<u32> = (0..scan.values.len()).map(label).collect::<Result<_>>()?;
        let mut labels = of_voxel.clone();
        labels.sort_unstable();
        labels.dedup();
        let has_rest = labels[0] == 0;
        labels.retain(|&label| label != 0);
        ensure!(
            (1..=MOST_REGIONS).contains(&labels.len()),
            Data,
            "it has {}, and an atlas has from 1 to {}",
            counted(labels.len(), "region"),
            count(MOST_REGIONS)
        );
        let region = |label: &u32| labels.binary_search(label).unwrap_or(labels.len()) as u16;
        let names = labels.iter().map(|label| format!("region {label}")).chain(has_rest.then(|| NO_REGION.into()));
        Ok(Self { names: names.collect(), region_of_voxel: of_voxel.iter().map(region).collect(), labels })
    }

    /// Names the regions from a table, and gives the labels that it leaves out.
    ///
    /// The table has the columns `index` and `name`, as BIDS's `dseg.tsv` does, or else the label and then the name, as
    /// FreeSurfer's lookup table does.
    pub fn name_from(&mut self, table: &[u8], limits: &Limits) -> Result<Vec<u32>> {
        let records = Grid::parse(&tidied(table), true, limits)?.records;
        let header: Vec<&str> = records[0].cells().collect();
        let has_header = header.iter().all(|cell| Grid::plain_number(cell).is_none());
        let named = |usual: &[&str]| usual.iter().find_map(|name| find_name(&header, name)).filter(|_| has_header);
        let labels = named(&["index", "id"]).unwrap_or(0);
        let texts = named(&["name"]).unwrap_or(usize::from(labels == 0));
        let mut name_of = BTreeMap::new();
        for record in &records[usize::from(has_header)..] {
            let (line, cell, name) = (record.line, record.cell(labels), record.cell(texts));
            let label = Grid::plain_number(cell).filter(|label| label.fract() == 0.0 && *label >= 0.0);
            let Some(label) = label.filter(|_| !name.is_empty()) else {
                bail!(Data, "line {line} starts with {}, and needs a region's number and its name", quoted(cell));
            };
            ensure!(name_of.insert(label as u32, name).is_none(), Data, "line {line} names region {label} again");
        }
        let mut uses = HashMap::new();
        self.labels.iter().filter_map(|label| name_of.get(label)).for_each(|name| *uses.entry(name).or_insert(0) += 1);
        ensure!(!uses.is_empty(), Data, "it names none of the atlas's regions, which are {}", names(&self.names));
        for (label, own) in self.labels.iter().zip(&mut self.names) {
            if let Some(name) = name_of.get(label) {
                *own = if uses[name] > 1 { format!("{name} ({label})") } else { (*name).to_owned() };
            }
        }
        Ok(self.labels.iter().copied().filter(|label| !name_of.contains_key(label)).collect())
    }

    /// Each region's sum, over all channels. One in which no voxel is assessed has NaN.
    pub fn sums(&self, attributions: &[f32]) -> Vec<f32> {
        let mut sums: Vec<Option<f64>> = vec![None; self.names.len()];
        for (&value, &region) in
            attributions.iter().zip(self.region_of_voxel.iter().cycle()).filter(|(value, _)| !value.is_nan())
        {
            *sums[usize::from(region)].get_or_insert(0.0) += f64::from(value);
        }
        sums.into_iter().map(|sum| sum.map_or(f32::NAN, |sum| sum as f32)).collect()
    }
}
