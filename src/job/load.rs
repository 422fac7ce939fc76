//! Reads the files that a request names.

use super::run::{Run, Shared};
use super::{Columns, DataSource, Note, Request, fitting};
use crate::data::{
    Brain, Builtin, Dataset, Draw, Expected, Points, ReadOptions, Table, is_image, read_array, read_images,
    refuse_foreign,
};
use crate::error::ensure;
use crate::model::Model;
use crate::{Error, Limits, Result};

pub(super) enum Kind {
    Builtin(Builtin),
    Table,
    Array,
    Image,
    Folder(Vec<String>),
}

impl Kind {
    pub fn of(workspace: &Shared, name: &str) -> Result<Self> {
        if let Some(builtin) = Builtin::named(name) {
            return Ok(Self::Builtin(builtin));
        }
        Ok(match workspace.files.list(name, &workspace.limits).map_err(|error| error.within(name))? {
            Some(paths) => Self::Folder(paths),
            None if is_array(name) => Self::Array,
            None if is_image(name.rsplit(['/', '\\']).next().unwrap_or(name)) => Self::Image,
            None => Self::Table,
        })
    }
}

pub(super) fn is_array(name: &str) -> bool {
    [".npy", ".npz"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}

/// A file that is to be read as text.
pub(super) fn table_bytes(workspace: &Shared, name: &str) -> Result<Vec<u8>> {
    let bytes = workspace.files.read(name, &workspace.limits)?;
    refuse_foreign(name, &bytes).map(|()| bytes)
}

pub(super) fn columns(workspace: &Shared, source: &DataSource) -> Result<Columns> {
    let Kind::Table = Kind::of(workspace, &source.name)? else { return Ok(Columns::default()) };
    let table =
        table_bytes(workspace, &source.name).and_then(|bytes| Table::parse(&bytes, &source.options, &workspace.limits));
    let table = table.map_err(|error| error.within(&source.name))?;
    Ok(Columns { names: table.columns(), likely_label: table.likely_label() })
}

/// The small synthetic set that a request names, if it takes that as it is drawn.
pub(super) fn drawn_set(request: &Request) -> Option<Points> {
    Builtin::named(&request.data.name)?.points().filter(|_| request.data.options == ReadOptions::default())
}

/// The request's data. A `model` decides which of a table's columns are read, and in what order.
pub(super) fn data(run: &Run, request: &Request, model: Option<&Model>) -> Result<Dataset> {
    let DataSource { name, draw, .. } = &request.data;
    check_draw(&request.data, &run.workspace.limits)?;
    let expected = match model.map(|model| &model.schema) {
        Some(Some(schema)) => Expected::Features(schema),
        Some(None) => Expected::Numbers,
        None if request.model.file.is_some() => Expected::Numbers,
        None => Expected::Anything,
    };
    let mut data = match (drawn_set(request), expected) {
        (Some(set), Expected::Anything) => set.load(request.seed, *draw),
        _ => (run.workspace.extras()?.read_data)(run, name, request, expected)?,
    };
    for (group, members) in &request.model.groups {
        data.schema.add_group(group, members).map_err(|error| error.within("--group"))?;
    }
    Ok(data)
}

fn check_draw(source: &DataSource, limits: &Limits) -> Result<()> {
    let set = Builtin::named(&source.name).filter(|set| set.is_synthetic());
    ensure!(set.is_some() || source.draw == Draw::default(), Settings, "--size and --noise are for the synthetic sets");
    source.draw.validate()?;
    let features = match set {
        Some(Builtin::Brain) => crate::limits::product(&Brain::SHAPE),
        Some(Builtin::Shapes | Builtin::ShapesFixed | Builtin::Cohort) => 64,
        _ => 3,
    };
    limits.check_data(source.draw.size.unwrap_or(0) as u64, features).map_err(|error| error.within("--size"))
}

/// Samples or baselines, with the features of `data`.
pub(super) fn rows_like(run: &Run, name: &str, request: &Request, data: &Dataset) -> Result<Dataset> {
    let rows = (run.workspace.extras()?.read_data)(run, name, request, Expected::RowsLike(data))?;
    fitting::reshaped(rows, &data.schema.shape, "the data has").map_err(|error| error.within(name))
}

pub(super) fn read(run: &Run, name: &str, request: &Request, expected: Expected) -> Result<Dataset> {
    let (options, seed, draw) = (&request.data.options, request.seed, request.data.draw);
    let Shared { files, limits, .. } = &*run.workspace;
    let like = if let Expected::RowsLike(data) = expected { Some(data) } else { None };
    let parse = if like.is_some() { Table::parse_beside_data } else { Table::parse };
    let table = |bytes: &[u8], options: &ReadOptions| parse(bytes, options, limits)?.encode(options, expected, limits);
    let kind = Kind::of(&run.workspace, name)?;
    // The reader of images names the file itself.
    let is_image = matches!(kind, Kind::Image);
    let data = match kind {
        Kind::Builtin(builtin) => {
            builtin.credit().into_iter().for_each(|credit| run.note(Note::plain(format!("Data: {credit}"))));
            // As a table, a built-in set obeys --ignore and follows a model's columns like any other.
            match (*options == ReadOptions::default(), expected) {
                (true, Expected::Anything | Expected::Numbers) => builtin.drawn(seed, draw),
                (true, _) if builtin.is_images() => builtin.drawn(seed, draw),
                _ if builtin.is_images() => {
                    Err(Error::Settings("the options for reading files do not apply to these images".into()))
                }
                // --no-header can only be meant for the samples.
                _ => builtin
                    .to_csv(seed, draw)
                    .and_then(|text| table(text.as_bytes(), &ReadOptions { no_header: false, ..options.clone() })),
            }
        }
        Kind::Table => table_bytes(&run.workspace, name).and_then(|bytes| table(&bytes, options)),
        Kind::Array => files.read(name, limits).and_then(|bytes| read_array(&bytes, options, like, limits)),
        Kind::Image => read_images(
            &[name.rsplit(['/', '\\']).next().unwrap_or(name).to_owned()],
            |_| files.read(name, limits),
            options,
            limits,
        ),
        Kind::Folder(paths) => {
            read_images(&paths, |path| files.read(&format!("{name}/{path}"), limits), options, limits)
        }
    };
    let mut data = data.map_err(|error| if is_image { error } else { error.within(name) })?;
    data.notes.drain(..).for_each(|note| run.note(Note::plain(format!("{name}: {note}"))));
    data.warnings.drain(..).for_each(|warning| run.note(Note::warning(format!("{name}: {warning}"))));
    Ok(data)
}
