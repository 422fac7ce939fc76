//! The `columns` task: a first look at the data's and the model's files, which fails only if one cannot be used at all.

use std::io::Cursor;

use crate::data::scans::{is_scan, read_space};
use crate::data::{Builtin, Kind, ReadOptions, Schema, TextTable, array_shape, read_fasta, read_images};
use crate::error::{Error, Result};
use crate::job::sources::load::{self, Source};
use crate::job::sources::{Run, load_model};
use crate::model::{Classifier, Model};
use crate::results::{Columns, ModelFacts};
use crate::settings::Request;

/// What an image is taken to be, for a model that leaves its size open.
const USUAL_PHOTO: [usize; 3] = [3, 224, 224];

pub(crate) fn run(run: &Run, request: &Request) -> Result<Columns> {
    let (sources, name, options) = (&run.sources, &request.data.name, &request.data.options);
    let kind = Source::of(sources, name)?;
    let read = |name: &str| sources.files.read(name, &sources.limits);
    let scan_shape = |name: &str| {
        let (space, channels) = read_space(&read(name)?, &sources.limits)?;
        Ok((None, [&[channels], &space.shape[..]].concat()))
    };
    let looked = match &kind {
        Source::Builtin(set) => Ok((None, set.image_shape().unwrap_or_default().to_vec())),
        Source::Table => load::table_bytes(sources, name)
            .and_then(|bytes| TextTable::parse(&bytes, options, &sources.limits))
            .map(|table| (Some(table), Vec::new())),
        Source::Array => read(name)
            .and_then(|bytes| array_shape(Cursor::new(bytes), &sources.limits))
            .map(|all| (None, all.into_iter().skip(1).collect())),
        Source::Fasta => read(name)
            .and_then(|file| read_fasta(&file, options, &sources.limits))
            .map(|rows| (None, rows.schema.shape)),
        Source::Scan => scan_shape(name),
        Source::Folder(paths) if load::holds_scans(paths) => {
            scan_shape(&format!("{name}/{}", paths.iter().find(|path| is_scan(path)).unwrap_or(&paths[0])))
        }
        Source::Image | Source::Folder(_) => Ok((None, USUAL_PHOTO.to_vec())),
    };
    let (table, shape): (_, Vec<usize>) = looked.map_err(|error| error.within(name))?;
    if let Source::Image = kind {
        let small = ReadOptions { resize: Some([1, 1]), ..ReadOptions::default() };
        read_images(std::slice::from_ref(name), read, &small, &sources.limits)?;
    }
    let model = request.model.file.as_ref().map(|file| model(run, request, file, &shape)).transpose()?.flatten();
    let are_scans = matches!(kind, Source::Scan) || matches!(&kind, Source::Folder(paths) if load::holds_scans(paths));
    let (names, own) = (table.as_ref().map(TextTable::columns).unwrap_or_default(), model.as_ref().map(|own| &own.0));
    let (likely_label, is_label_in_doubt) = table.map(|table| label(&table, own)).unwrap_or_default();
    Ok(Columns {
        names,
        likely_label,
        is_label_in_doubt,
        is_unlabelled: match &kind {
            Source::Image | Source::Scan => true,
            Source::Folder(paths) => paths.iter().all(|path| !path.contains('/')),
            _ => name.ends_with(".npy"),
        },
        kind: Kind::of(&shape, !are_scans),
        model: model.map(|(_, facts)| facts),
    })
}

/// The label column, and whether the user must say which it is.
fn label(table: &TextTable, model: Option<&Model>) -> (Option<String>, bool) {
    let Some(model) = model else { return (table.likely_label(|_| false), false) };
    match (&model.schema, table.columns().len().checked_sub(model.network.features())) {
        (Some(schema), _) => (table.likely_label(|name| schema.features_named(name).is_ok()), false),
        (None, Some(0)) => (None, false),
        (None, spare) => {
            let sure = table.sure_label(model.network.outputs());
            let is_in_doubt = sure.is_none() && spare.is_some();
            (sure, is_in_doubt)
        }
    }
}

/// `None` if the model cannot be read yet: it lacks a side file, or needs the true size of the images.
fn model(run: &Run, request: &Request, file: &str, shape: &[usize]) -> Result<Option<(Model, ModelFacts)>> {
    let mut side_files = Vec::new();
    let mut read = |shape: Option<&[usize]>| {
        let rows = shape.map(|shape| Schema { shape: shape.to_vec(), ..Schema::table(Vec::new()) });
        load_model::read_noting(&run.sources, file, &request.model, rows.as_ref(), &mut side_files)
    };
    let (model, has_fixed_shape) = match read(None) {
        Ok((model, _)) => (model, true),
        Err(Error::File(_)) => return Ok(None),
        Err(fault) => match read(Some(if shape.is_empty() { &USUAL_PHOTO } else { shape })) {
            Ok((model, _)) => (model, false),
            Err(again) if again.to_string() == fault.to_string() => return Err(fault),
            Err(_) => return Ok(None),
        },
    };
    let may_be_for_data = match (Builtin::named(&request.data.name), &model.schema) {
        (None, _) => true,
        (Some(set), _) if set.is_images() => {
            model.network.features() == shape.iter().product::<usize>() && has_fixed_shape
        }
        (Some(set), Some(schema)) => {
            let own = set.load(request.seed)?.schema.features;
            schema.features.iter().all(|name| own.contains(name))
        }
        (Some(_), None) => false,
    };
    let seems_for_imagenet =
        matches!(model.shape[..], [3, _, _]) && model.network.classes() == 1_000 && model.classes.is_none();
    let facts = ModelFacts {
        shape: model.shape.clone(),
        has_fixed_shape,
        seems_for_imagenet,
        own_white: model.own_white(),
        side_files,
        may_be_for_data,
    };
    Ok(Some((model, facts)))
}
