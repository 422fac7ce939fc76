//! Reads the mask and the atlas that a task names.

use std::path::{Component, Path};

use sha2::{Digest, Sha256};

use super::run::Run;
use crate::data::scans::{Atlas, Regions, Scan, outside_of_mask};
use crate::data::{Dataset, Input};
use crate::error::{Result, ensure, fault};
use crate::message::{Code, Note};
use crate::settings::{ATLAS, ATLAS_NAMES, ExplainTask, MASK, Setting};
use crate::words::{self, count, counted};

pub(crate) fn read(run: &Run, data: &Dataset, task: &ExplainTask) -> Result<Regions> {
    ensure!(task.atlas.is_some() || task.atlas_names.is_none(), Settings, [ATLAS_NAMES, " needs ", ATLAS]);
    let mut regions = Regions::default();
    if let Some(name) = &task.mask {
        (regions.outside, regions.hashes[0]) = from_file(run, data, name, MASK, outside_of_mask)?;
        let (scan, outside) = (scan_in(data, MASK)?, std::mem::take(&mut regions.outside));
        let all = scan.features().len() / scan.shape[0];
        regions.outside =
            scan.features().step_by(all).flat_map(|first| outside.iter().map(move |voxel| first + voxel)).collect();
        let inside = all - outside.len();
        let text = format!("The mask leaves {} of {} free to move.", count(inside), counted(all, "voxel"));
        run.note(Note::new(Code::Feeding, text));
    }
    let Some(name) = &task.atlas else { return Ok(regions) };
    ensure!(data.tables.is_empty(), Settings, [ATLAS, " is for a model whose only input is the scan"]);
    let (mut atlas, hash) = from_file(run, data, name, ATLAS, Atlas::new)?;
    if let Some(table) = &task.atlas_names {
        let (files, limits) = (&run.sources.files, &run.sources.limits);
        let bytes = files.read(table, limits).map_err(|error| error.within(table))?;
        let unnamed = atlas.name_from(&bytes, limits).map_err(|error| error.within(table))?;
        if !unnamed.is_empty() {
            let (some, labels) = (counted(unnamed.len(), "region"), words::names(unnamed.iter().map(u32::to_string)));
            let text =
                format!("{table} has no name for {some} of the atlas: {labels}. Check that the two belong together.");
            run.note(Note::new(Code::UnnamedRegions, text));
        }
    }
    (regions.atlas, regions.hashes[1]) = (Some(atlas), hash);
    Ok(regions)
}

fn scan_in(data: &Dataset, flag: Setting) -> Result<Input> {
    data.schema
        .scan(data.space.as_ref())
        .ok_or_else(|| fault!(Settings, [flag, " is for NIfTI scans, and the data has none"]))
}

/// What a file on the data's grid stands for, with the file's hash.
fn from_file<T>(
    run: &Run,
    data: &Dataset,
    name: &str,
    flag: Setting,
    interpret: fn(&Scan) -> Result<T>,
) -> Result<(T, Option<String>)> {
    let grid = scan_in(data, flag)?.space;
    let read = || {
        ensure!(
            !data.files.iter().any(|file| parts(file).eq(parts(name))),
            Data,
            "it lies among the data, and would count as a scan. Move it out of that folder"
        );
        let file = run.sources.files.read(name, &run.sources.limits)?;
        let scan = Scan::read(&file, &run.sources.limits)?;
        grid.iter().try_for_each(|space| scan.space.check_same(space, "the data"))?;
        ensure!(
            scan.values.len() == scan.space.voxels(),
            Data,
            "it holds several volumes, and needs to be one for all channels"
        );
        Result::Ok((interpret(&scan)?, Some(words::hex(&Sha256::digest(&file)))))
    };
    read().map_err(|error| error.within(name).blaming(flag))
}

fn parts(path: &str) -> impl Iterator<Item = Component<'_>> {
    Path::new(path).components().filter(|part| *part != Component::CurDir)
}
