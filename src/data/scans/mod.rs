//! 3-D scans in NIfTI files, as rows of `[channels, i, j, k]`.

mod atlas;
mod nifti;
mod space;

pub(crate) use atlas::{Atlas, Regions, outside_of_mask};
use flate2::Crc;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
pub(crate) use space::{Axis, Space, peak};

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use self::nifti::is_written_map;
pub(crate) use self::nifti::{Scan, read_space, write_map};
use super::images::{folder_labels, is_hidden, is_litter};
use super::moments::RunningMoments;
use super::rows::{Filed, hashed};
use super::{Channels, Dataset, ReadOptions, Rows, Schema};
use crate::error::{Error, Result, bail, ensure};
use crate::message::{Code, message};
use crate::settings::{FILES, MEAN, PIXEL_MAX, RESIZE, STD};
use crate::words::{counted, find_name, names, quoted, without_root};
use crate::{Limits, Matrix};

/// Reads a file by its name, on any thread and at any time.
pub type Reread = fn(&str, &Limits) -> Result<Vec<u8>>;

/// How the files of a cohort are reached.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub read: &'a dyn Fn(&str) -> Result<Vec<u8>>,
    /// Without it, the scans are kept in memory.
    pub reread: Option<Reread>,
    pub limits: &'a Limits,
}

/// A name without its ending, if that is a scan's.
pub(crate) fn scan_stem(path: &str) -> Option<&str> {
    let without = |ending: &str| {
        let (stem, own) = path.split_at_checked(path.len().checked_sub(ending.len())?)?;
        own.eq_ignore_ascii_case(ending).then_some(stem)
    };
    without(".nii").or_else(|| without(".nii.gz"))
}

/// How the files of a scan's maps begin.
pub(crate) fn unique_stem(row: usize, id: Option<&str>, ids_collide: bool) -> String {
    let own = map_stem(id.unwrap_or_default());
    if ids_collide || own.is_empty() { format!("row-{row}_{own}") } else { own }
}

/// An id in letters that any file system takes.
fn map_stem(id: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() || "-.".contains(letter) { letter } else { '_' };
    let stem: String = scan_stem(id).unwrap_or(id).chars().map(plain).collect();
    stem[stem.len().saturating_sub(200)..].trim_start_matches(['.', '-', '_']).to_owned()
}

/// Some file systems ignore the letter case.
pub(crate) fn stems_collide(ids: &[String]) -> bool {
    let mut seen = std::collections::HashSet::from([String::new()]);
    !ids.iter().all(|id| seen.insert(map_stem(id).to_ascii_lowercase()))
}

pub(crate) fn is_scan(path: &str) -> bool {
    scan_stem(path).is_some() && !is_hidden(path)
}

/// Whether a file's name says that it marks parts of a scan.
pub(crate) fn seems_a_mask(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| word.ends_with("mask") || ["atlas", "dseg", "probseg", "aseg"].contains(&word))
}

/// Reads the scans among the `files` of a folder. Their first folder, if they have one, is their class.
pub(crate) fn read_folder(folder: &str, files: &[String], access: Access, options: &ReadOptions) -> Result<Dataset> {
    let (mut paths, skipped): (Vec<String>, Vec<String>) =
        files.iter().filter(|path| !is_litter(path)).cloned().partition(|path| is_scan(path));
    paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
    let masks: Vec<&String> = paths.iter().filter(|path| seems_a_mask(path)).collect();
    ensure!(
        !(1..paths.len()).contains(&masks.len()),
        Data,
        [format!("some files seem to be masks or atlases, and no scans to explain: {}", names(masks))],
        ["If they are, move them out of the folder"],
        ["You can also list the scans in a table for ", FILES]
    );
    let are_subjects = paths.iter().any(|path| path.starts_with("sub-") && path.contains('/'));
    let is_labelled = !are_subjects && find_name(&options.ignore, "label").is_none();
    let labels = if is_labelled { folder_labels(&paths)? } else { None };
    let located = paths.iter().map(|path| format!("{folder}/{path}")).collect();
    let mut dataset = Dataset { labels, ..read_scans(&paths, located, access, options)? };
    if are_subjects {
        dataset.notes.push(message!(
            ["The folders are subjects, so the scans have no labels."],
            ["A table such as participants.tsv gives them, with ", FILES]
        ));
    }
    if !skipped.is_empty() {
        let count = counted(skipped.len(), "file");
        dataset.notes.push(message!("Skipped {count}, hidden or not NIfTI: {}.", names(&skipped)));
    }
    Ok(dataset)
}

/// Reads each scan once, to check it, hash it and add it to the moments. The `paths` are for the user, and the files
/// are read where they are `located`.
pub(crate) fn read_scans(
    paths: &[String],
    located: Vec<String>,
    access: Access,
    options: &ReadOptions,
) -> Result<Dataset> {
    ensure!(
        options.resize.is_none() && options.pixel_max.is_none(),
        Settings,
        [
            RESIZE,
            " and ",
            PIXEL_MAX,
            " are for 2-D images. Scans reach the model as they are, or scaled by ",
            MEAN,
            " and ",
            STD
        ]
    );
    let (Access { read, reread, limits }, all) = (access, Vec::from_iter(0..paths.len()));
    let grid = |row: usize| read_space(&read(&located[row])?, limits);
    // The grid that most of the first scans share is the cohort's, so that an odd first one is the one that is named.
    let firsts: Vec<(Space, usize)> = (0..paths.len().min(3))
        .map(|row| grid(row).map_err(|error| error.within(&paths[row])))
        .collect::<Result<_>>()?;
    let usual = match &firsts[..] {
        [first, second, third] => {
            let agree = |a: &(Space, usize), b: &(Space, usize)| a.1 == b.1 && a.0.check_same(&b.0, "").is_ok();
            usize::from(!agree(first, second) && agree(second, third))
        }
        _ => 0,
    };
    let ((space, channels), owner) = (firsts[usual].clone(), quoted(&paths[usual]));
    let voxels = channels * space.voxels();
    if reread.is_none() {
        crate::limits::check(paths.len() as u64 * voxels as u64, limits.values, "values (scans × voxels)")?;
    }

    let (mut held, mut hasher) = (Vec::new(), Sha256::new());
    let mut moments = RunningMoments::new(if reread.is_some() { voxels } else { 0 });
    let (mut checksums, mut ambiguous, mut unoriented) = (Vec::new(), Vec::new(), Vec::new());
    for some in all.chunks(together(voxels)) {
        let files: Vec<Result<Vec<u8>>> = some.iter().map(|&row| read(&located[row])).collect();
        let check = |file: Result<Vec<u8>>| {
            let (file, owner) = (file?, &owner);
            let scan = Scan::read(&file, limits)?;
            scan.space.check_same(&space, owner)?;
            let own = counted(scan.values.len() / space.voxels(), "channel");
            ensure!(scan.values.len() == voxels, Data, "it has {own}, but {owner} has {channels}");
            check_finite(&scan).map(|()| (scan, checksum(&file)))
        };
        for (&row, checked) in some.iter().zip(files.into_par_iter().map(check).collect::<Vec<_>>()) {
            let (scan, checksum) = checked.map_err(|error| error.within(&paths[row]))?;
            ambiguous.extend(scan.is_ambiguous.then(|| without_root(&paths[row])));
            unoriented.extend((!scan.space.is_oriented()).then(|| without_root(&paths[row])));
            checksums.push(checksum);
            if reread.is_some() {
                moments.add(&scan.values);
                hasher = hashed(hasher, &scan.values);
            } else if held.is_empty() {
                held = scan.values;
                held.try_reserve_exact((paths.len() - 1) * voxels).map_err(crate::limits::out_of_memory)?;
            } else {
                held.extend(scan.values);
            }
        }
    }
    let rows: Rows = match reread {
        Some(reread) => {
            let files = Cohort { located: located.clone(), checksums, reread, limits: *limits, voxels };
            let (len, read) = (paths.len(), Box::new(move |rows: &[usize]| files.read(rows)));
            Filed { len, read, moments: moments.finish(), hasher, most_values: limits.values }.into()
        }
        None => Matrix::new(voxels, held)?.into(),
    };

    let mut dataset = Dataset::unchecked(Schema::of_voxels(&space, (0..channels).map(Channels::name).collect()), rows);
    let oriented = if space.is_oriented() { format!(", oriented {}", space.orientation()) } else { String::new() };
    dataset.notes.push(message!("Read {} of {}{oriented}.", counted(paths.len(), "scan"), space.description()));
    if !unoriented.is_empty() {
        dataset.warnings.push((
            Code::UnknownSides,
            message!(
                "Left and right are unknown in {}, whose header has neither a qform nor an sform: {}.",
                counted(unoriented.len(), "scan"),
                names(unoriented)
            ),
        ));
    }
    if !ambiguous.is_empty() {
        dataset.warnings.push((Code::UnknownSides, message!(
            "The qform and the sform disagree on left and right in {}: {}. The sform is followed here, as in nibabel, but another program may mirror the maps.",
            counted(ambiguous.len(), "scan"),
            names(ambiguous)
        )));
    }
    (dataset.ids, dataset.space, dataset.files) = (Some(paths.to_vec()), Some(space), located);
    Ok(dataset)
}

/// How many scans are unpacked at once: one for each thread, within some hundred megabytes.
fn together(voxels: usize) -> usize {
    (16_000_000 / voxels).clamp(1, rayon::current_num_threads())
}

fn check_finite(scan: &Scan) -> Result<()> {
    let Some(first) = scan.values.iter().position(|value| !value.is_finite()) else { return Ok(()) };
    bail!(
        Data,
        "it has NaN or infinity in {}, first at {:?}. Fill them in as for the model's training, as numpy.nan_to_num does",
        counted(scan.values.iter().filter(|value| !value.is_finite()).count(), "voxel"),
        scan.space.indices(first)
    )
}

fn checksum(file: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(file);
    crc.sum()
}

/// The files of scans that have been checked.
struct Cohort {
    located: Vec<String>,
    checksums: Vec<u32>,
    reread: Reread,
    limits: Limits,
    voxels: usize,
}

impl Cohort {
    fn read(&self, rows: &[usize]) -> Result<Matrix> {
        let values = |row: usize| {
            let file = (self.reread)(&self.located[row], &self.limits)?;
            ensure!(checksum(&file) == self.checksums[row], File, "it has changed since this run first read it");
            Ok(Scan::read(&file, &self.limits)?.values)
        };
        let named = |&row: &usize| values(row).map_err(|error: Error| error.within(&self.located[row]));
        let mut matrix = Matrix::with_capacity(rows.len(), self.voxels);
        for some in rows.chunks(together(self.voxels)) {
            some.par_iter().map(named).collect::<Result<Vec<_>>>()?.into_iter().for_each(|row| matrix.push(row));
        }
        Ok(matrix)
    }
}
