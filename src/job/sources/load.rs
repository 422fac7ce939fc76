//! Reads the files that a request names.

use std::path::Path;

use super::in_memory::{Composed, InMemoryInput};
use super::run::{Run, Saved, Sources};
use super::{fitting, inputs};
use crate::Limits;
use crate::data::scans::{self, Access, is_scan, read_scans, scan_stem};
use crate::data::{
    Builtin, Dataset, Digits, Draw, Expected, Grid, Listing, Points, ReadOptions, TextTable, is_array, is_fasta,
    is_image, read_array, read_fasta, read_images, read_listed_images, read_numbers, refuse_foreign,
};
use crate::error::{Result, bail, ensure, fault};
use crate::message::{Code, Note};
use crate::model::AnyModel;
use crate::settings::{DataSource, FILES, GROUP, NOISE, Request, SIZE, Task};
use crate::words::{counted, file_name, names, quoted};

pub(crate) enum Source {
    Builtin(Builtin),
    Table,
    Array,
    Fasta,
    Image,
    Scan,
    Folder(Vec<String>),
}

impl Source {
    pub fn of(sources: &Sources, name: &str) -> Result<Self> {
        if let Some(builtin) = Builtin::named(name) {
            return Ok(Self::Builtin(builtin));
        }
        Ok(match sources.files.list(name, &sources.limits).map_err(|error| error.within(name))? {
            Some(paths) => Self::Folder(paths),
            None if holds_array(sources, name) => Self::Array,
            None if is_fasta(name) => Self::Fasta,
            None if is_image(name.rsplit(['/', '\\']).next().unwrap_or(name)) => Self::Image,
            None if scan_stem(name).is_some() => Self::Scan,
            None => Self::Table,
        })
    }
}

fn holds_array(sources: &Sources, name: &str) -> bool {
    is_array(name)
        || matches!(
            sources.files.in_memory(name).as_deref(),
            Some(InMemoryInput::Array(_) | InMemoryInput::Composed(_))
        )
}

/// A file that is to be read as text.
pub(crate) fn table_bytes(sources: &Sources, name: &str) -> Result<Vec<u8>> {
    let bytes = sources.files.read(name, &sources.limits)?;
    refuse_foreign(name, &bytes).map(|()| bytes)
}

/// The small synthetic set that a request names, if it takes that as it is drawn.
pub(crate) fn drawn_set(request: &Request) -> Option<Points> {
    Builtin::named(&request.data.name)?.points().filter(|_| request.data.options == ReadOptions::default())
}

/// Which of a table's columns are read, and in what order, given the request's model if that has been read.
pub(crate) fn expected<'a>(request: &Request, model: Option<&'a AnyModel>) -> Expected<'a> {
    match model.map(|model| (&model.intake, &model.schema)) {
        Some((Some(intake), _)) => Expected::Intake(intake),
        Some((None, Some(schema))) => Expected::Features(schema),
        _ if request.model.file.is_some() => Expected::Numbers,
        _ => Expected::Anything,
    }
}

pub(crate) fn data(run: &Run, request: &Request, expected: Expected) -> Result<Dataset> {
    let DataSource { name, draw, .. } = &request.data;
    check_draw(&request.data, &run.sources.limits)?;
    let mut data = match (drawn_set(request), expected) {
        (Some(set), Expected::Anything) => set.load(request.seed, *draw),
        _ => (run.sources.readers()?.data)(run, name, request, expected)?,
    };
    for (group, members) in &request.model.groups {
        data.schema.add_group(group, members).map_err(|error| error.blaming(GROUP))?;
    }
    Ok(data)
}

fn check_draw(source: &DataSource, limits: &Limits) -> Result<()> {
    let set = Builtin::named(&source.name).filter(|set| set.is_synthetic());
    ensure!(
        set.is_some() || source.draw == Draw::default(),
        Settings,
        [SIZE, " and ", NOISE, " are for the synthetic sets"]
    );
    source.draw.validate()?;
    let features = match set {
        Some(Builtin::Cohort) => 64,
        _ => set.and_then(Builtin::image_shape).map_or(3, crate::limits::product),
    };
    limits.check_data(source.draw.size.unwrap_or(0) as u64, features).map_err(|error| error.blaming(SIZE))
}

/// Samples or baselines, with the features of `data`.
pub(crate) fn rows_like(run: &Run, name: &str, request: &Request, data: &Dataset) -> Result<Dataset> {
    let rows = (run.sources.readers()?.data)(run, name, request, Expected::RowsLike(data))?;
    if let Some((own, wanted)) = rows.space.as_ref().zip(data.space.as_ref()) {
        own.check_same(wanted, "the data").map_err(|error| error.within(name))?;
    }
    fitting::reshaped(rows, &data.schema.shape, "the data has").map_err(|error| error.within(name))
}

pub(crate) fn read(run: &Run, name: &str, request: &Request, expected: Expected) -> Result<Dataset> {
    let options = &request.data.options;
    let of_inputs = expected.data().filter(|data| !data.tables.is_empty());
    match (run.sources.files.in_memory(name).as_deref(), of_inputs) {
        (Some(InMemoryInput::Composed(Composed::Inputs(held))), _) => {
            let read =
                |name: &str, options: &ReadOptions, expected: Expected| read_one(run, name, request, options, expected);
            inputs::in_memory(run, held, options, expected.data(), &read)
        }
        (Some(InMemoryInput::Composed(Composed::Texts(texts, labels))), _) => {
            read(run, labels, request, expected)?.with_texts(texts, &run.sources.limits)
        }
        (Some(InMemoryInput::Composed(Composed::Excerpt { held, numbers, of })), _) => {
            let mut rows = read(run, held, request, expected)?;
            rows.row_numbers.iter_mut().for_each(|number| *number = numbers[*number]);
            if expected.data().is_none() && numbers.len() < *of {
                let (some, all) = (counted(numbers.len(), "row"), crate::words::count(*of));
                run.note(Note::new(
                    Code::Feeding,
                    format!("The data is too large to hold, so {some} of its {all}, drawn at random, stand for it."),
                ));
            }
            Ok(rows)
        }
        (_, Some(data)) => {
            let (Some(_), [picture, _], [None, Some(table)]) =
                (&options.files, &data.schema.inputs[..], &data.tables[..])
            else {
                bail!(
                    Data,
                    "{name}: it needs the data's inputs, {}",
                    names(data.schema.inputs.iter().map(|own| &own.name))
                )
            };
            let rows = read_one(run, name, request, options, expected)?;
            if let Some((own, wanted)) = rows.space.as_ref().zip(picture.space.as_ref()) {
                own.check_same(wanted, "the data").map_err(|error| error.within(name))?;
            }
            let rows = fitting::reshaped(rows, &picture.shape, "the data has").map_err(|error| error.within(name))?;
            inputs::with_columns(run, name, request, (&picture.name, rows), Expected::RowsLike(table))
        }
        _ => read_one(run, name, request, options, expected),
    }
}

fn read_one(run: &Run, name: &str, request: &Request, options: &ReadOptions, expected: Expected) -> Result<Dataset> {
    let (seed, draw) = (request.seed, request.data.draw);
    let Sources { files, limits, .. } = &*run.sources;
    let read_file = |name: &str| files.read(name, limits);
    let like = expected.data();
    let parse = if like.is_some() { TextTable::parse_beside_data } else { TextTable::parse };
    let table = |bytes: &[u8], options: &ReadOptions| parse(bytes, options, limits)?.encode(options, expected, limits);
    let kind = Source::of(&run.sources, name)?;
    ensure!(
        options.files.is_none() || like.is_some() || matches!(kind, Source::Table),
        Settings,
        [FILES, " names a column, and {name} is no table"]
    );
    // The readers of images and scans name the file themselves.
    let is_image = matches!(kind, Source::Image | Source::Scan);
    // That task gives all rows, so it needs none of the sums that stand in for them.
    let reread = files.reread().filter(|_| request.task != Task::Data);
    let (access, own_name) = (Access { read: &read_file, reread, limits }, [file_name(name).to_owned()]);
    let data = match kind {
        Source::Builtin(builtin) => {
            builtin
                .credit()
                .into_iter()
                .for_each(|credit| run.note(Note::new(Code::Credit, format!("Data: {credit}"))));
            // As a table, a built-in set obeys --ignore and follows a model's columns like any other.
            match (*options == ReadOptions::default(), expected) {
                (true, _) if builtin == Builtin::Digits && Digits::BUILT_IN.is_none() => {
                    read_file(Digits::FILE).and_then(|file| Digits::read(&file))
                }
                (true, Expected::Anything | Expected::Numbers) => Ok(builtin.drawn(seed, draw)?),
                (true, _) if builtin.is_images() => Ok(builtin.drawn(seed, draw)?),
                _ if builtin.is_images() => {
                    Err(fault!(Settings, "the options for reading files do not apply to these images"))
                }
                // --no-header can only be meant for the samples.
                _ => {
                    table(builtin.to_csv(seed, draw)?.as_bytes(), &ReadOptions { no_header: false, ..options.clone() })
                }
            }
        }
        Source::Table if let Some(column) = &options.files => table_bytes(&run.sources, name)
            .and_then(|bytes| parse(&bytes, options, limits))
            .and_then(|table| listed(name, table.listing(column, options, like.is_some())?, access, options)),
        Source::Table if like.is_some_and(|data| data.space.is_some()) => Err(fault!(
            Data,
            ["the data is scans, so give a NIfTI file or a folder of them"],
            ["A table can list them, with ", FILES]
        )),
        Source::Table => match files.in_memory(name).as_deref() {
            Some(InMemoryInput::Frame(frame)) => frame.encode(options, expected, limits),
            _ => table_bytes(&run.sources, name).and_then(|bytes| table(&bytes, options)),
        },
        Source::Array => read_file(name)
            .and_then(|bytes| read_array(&bytes, options, like, limits)?.with_letters(options.alphabet.as_deref())),
        Source::Fasta => read_file(name).and_then(|bytes| read_fasta(&bytes, options, limits)),
        Source::Image if Builtin::named(&request.data.name) == Some(Builtin::Digits) => {
            read_file(name).and_then(|bytes| Digits::read_picture(&own_name[0], &bytes, limits))
        }
        Source::Image => read_images(&own_name, |_| read_file(name), options, limits),
        Source::Scan => read_scans(&own_name, vec![name.to_owned()], access, options),
        Source::Folder(paths) if holds_scans(&paths) => scans::read_folder(name, &paths, access, options),
        Source::Folder(paths) => read_images(&paths, |path| read_file(&format!("{name}/{path}")), options, limits),
    };
    let mut data = data.map_err(|error| if is_image { error } else { error.within(name) })?;
    data.ids_collide = data.space.is_some() && data.ids.as_deref().is_some_and(scans::stems_collide);
    run.tell_of(name, &mut data);
    Ok(data)
}

/// Images come first, as they did before scans were read.
pub(crate) fn holds_scans(paths: &[String]) -> bool {
    paths.iter().any(|path| is_scan(path)) && !paths.iter().any(|path| is_image(path))
}

/// The scans or the images that the table `name` lists, by their paths from its folder.
fn listed(name: &str, listing: Listing, access: Access, options: &ReadOptions) -> Result<Dataset> {
    let folder = &name[..name.rfind(['/', '\\']).map_or(0, |slash| slash + 1)];
    let located = |path: &str| format!("{}{path}", if Path::new(path).is_absolute() { "" } else { folder });
    let scans =
        |paths: &Vec<String>| read_scans(paths, paths.iter().map(|path| located(path)).collect(), access, options);
    let rows = match (&listing.paths[..], listing.paths.iter().flatten().find(|path| scan_stem(path).is_none())) {
        ([paths], None) => scans(paths)?,
        (channels, None) => {
            Dataset::of_channels(&listing.channels, channels.iter().map(scans).collect::<Result<_>>()?)?
        }
        ([paths], Some(other)) if !paths.iter().any(|path| scan_stem(path).is_some()) && other.contains('.') => {
            read_listed_images(paths, |path| (access.read)(&located(path)), options, access.limits)?
        }
        (_, Some(other)) => {
            bail!(Data, [FILES, format!(" gives {}, which ends in neither .nii nor .nii.gz", quoted(other))])
        }
    };
    listing.describe(rows)
}

/// A file of predictions, with the first of `sets` that has as many rows.
pub(crate) fn predictions<'a>(run: &Run, name: &str, sets: &[&'a Dataset]) -> Result<Saved<'a>> {
    let limits = &run.sources.limits;
    let (found, length) = if holds_array(&run.sources, name) {
        let (shape, values) = read_numbers(&run.sources.files.read(name, limits)?, limits)?;
        let cells =
            || values.chunks(values.len() / shape[0]).map(|row| row.iter().map(f32::to_string).collect()).collect();
        (sets.iter().find(|set| set.rows.len() == shape[0]).map(|set| (*set, cells())), shape[0])
    } else {
        let grid = Grid::parse(&table_bytes(&run.sources, name)?, true, limits)?;
        (sets.iter().find_map(|set| Some((*set, grid.last_rows(set.rows.len())?))), grid.records.len())
    };
    let wanted: Vec<String> = sets.iter().map(|set| set.rows.len().to_string()).collect();
    found.ok_or_else(|| {
        fault!(Data, "it has {}, but there are {} rows to predict", counted(length, "row"), wanted.join(" or "))
    })
}
