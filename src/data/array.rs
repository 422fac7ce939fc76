//! NumPy's `.npy` and `.npz` files.

use std::io::{Chain, Cursor, Read, Seek};

use npyz::{DType, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::codes::Codes;
use super::doubts::Rounding;
use super::{Dataset, ReadOptions, Schema};
use crate::error::{Error, Result, bail, ensure, fault};
use crate::limits::{self, product};
use crate::settings::{CATEGORY, ID, IGNORE, LABEL};
use crate::words::{self, find_name, names, quoted};
use crate::{Limits, Matrix};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer header.
const MOST_HEADER_BYTES: usize = 10_000;
const MOST_LABEL_BYTES: usize = 1_024;

pub(crate) fn is_array(name: &str) -> bool {
    [".npy", ".npz"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}

/// Reads an `.npy`, or the arrays `x` and `y` of an `.npz`.
///
/// With `like`, these are rows to explain against that data, and one row may come without a batch axis.
pub(crate) fn read_array(
    bytes: &[u8],
    options: &ReadOptions,
    like: Option<&Dataset>,
    limits: &Limits,
) -> Result<Dataset> {
    let name = options.label.as_deref().unwrap_or("y");
    let ignores_labels = options.ignore.iter().any(|ignored| find_name(&[name, "label"], ignored).is_some());
    ensure!(
        options.ignore.len() == usize::from(ignores_labels) && options.id.is_none() && options.categories.is_empty()
            || like.is_some(),
        Settings,
        [
            ID,
            ", ",
            IGNORE,
            " and ",
            CATEGORY,
            " are for tables with named columns; with arrays, only ",
            IGNORE.is(name),
            " applies"
        ]
    );
    let mut shape = array_shape(Cursor::new(bytes), limits)?;
    let without_ones = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    if like.is_some_and(|data| without_ones(&shape) == without_ones(&data.schema.shape)) {
        shape.insert(0, 1);
    }
    let row_shape = if shape.len() > 1 { &shape[1..] } else { &[1] };
    limits.check_data(shape[0] as u64, product(row_shape))?;
    let (schema, features) = (Schema::unnamed(row_shape), row_shape.iter().product());
    let known_as = like.map(|data| &data.schema).filter(|known| known.features.len() == features).unwrap_or(&schema);
    let codes = Codes::new(&options.missing_codes, &known_as.features, like.is_some())?;
    let mut rounding = vec![Rounding::default(); if schema.kind().has_columns { features } else { 0 }];
    let (_, values) = with_rows(Cursor::new(bytes), limits, |file| {
        if codes.is_empty() && rounding.is_empty() {
            return numbers(file, |value, _| value as f32);
        }
        let (own_shape, is_fortran) = (sizes(&file), file.order() == Order::Fortran);
        numbers(file, |value, index| {
            let feature = if is_fortran { mirrored(index, own_shape.iter()) } else { index } % features;
            match rounding.get_mut(feature) {
                _ if codes.has_number(feature, value) => f32::NAN,
                Some(rounding) => rounding.round(value),
                None => value as f32,
            }
        })
    })?;
    let mut dataset = Dataset::unchecked(schema, Matrix::new(features, values)?);

    let mut archive = (!bytes.starts_with(MAGIC)).then(|| open_archive(Cursor::new(bytes))).transpose()?;
    let arrays = archive.as_ref().map(array_names).unwrap_or_default();
    match (&mut archive, find_name(&arrays, name)) {
        _ if ignores_labels => {}
        (Some(archive), Some(index)) => {
            let label_file = archive.by_index(index).map_err(damaged)?;
            // The labels are one more column, which only the codes for any column reach.
            let is_code = |label: &str| codes.has_text(features, label);
            read_labels(label_file, &mut dataset, is_code, limits)
                .map_err(|error| error.within(format!("array {}", quoted(name))))?;
        }
        _ if options.label.is_none() || like.is_some() => {}
        (Some(_), None) => bail!(Data, "there is no label array {}; the arrays are {}", quoted(name), names(arrays)),
        (None, _) => bail!(
            Data,
            ["an .npy file holds no labels"],
            ["Save both with numpy.savez(\"data.npz\", x=x, y=y), and leave out ", LABEL]
        ),
    }
    dataset.checked(options, like, &rounding, Vec::new(), &|row| format!("row {row}"))
}

/// The shape and row-major values of an `.npy`, or of an `.npz`'s array `x` or only array.
pub(crate) fn read_numbers(bytes: &[u8], limits: &Limits) -> Result<(Vec<usize>, Vec<f32>)> {
    with_rows(Cursor::new(bytes), limits, |file| numbers(file, |value, _| value as f32))
}

/// That array's shape, if it is within the limits. Only its header is read, so a file can be refused unread.
pub(crate) fn array_shape(file: impl Read + Seek, limits: &Limits) -> Result<Vec<usize>> {
    with_rows(file, limits, |file| Ok(sizes(&file)))
}

/// The file without any arrays but the rows and their labels, and what it holds in words.
pub(crate) fn only_arrays(bytes: &[u8], options: &ReadOptions) -> Result<(Vec<u8>, &'static str)> {
    if bytes.starts_with(MAGIC) {
        return Ok((bytes.to_vec(), "the rows"));
    }
    let (mut archive, mut fewer) = (open_archive(Cursor::new(bytes))?, zip::ZipWriter::new(Cursor::new(Vec::new())));
    let (arrays, label) = (array_names(&archive), options.label.as_deref().unwrap_or("y"));
    let rows = find_name(&arrays, "x").or((arrays.len() == 1).then_some(0));
    let labels = find_name(&arrays, label).filter(|&labels| options.ignore.is_empty() && Some(labels) != rows);
    for index in rows.into_iter().chain(labels) {
        archive.by_index_raw(index).and_then(|array| fewer.raw_copy_file(array)).map_err(damaged)?;
    }
    let what = if labels.is_some() { "the rows and their labels" } else { "the rows" };
    Ok((fewer.finish().map_err(damaged)?.into_inner(), what))
}

/// An array whose header has been read.
type Opened<'a> = NpyFile<Chain<Cursor<Vec<u8>>, Box<dyn Read + 'a>>>;

fn with_rows<T>(mut file: impl Read + Seek, limits: &Limits, take: impl FnOnce(Opened) -> Result<T>) -> Result<T> {
    let mut start = [0; MAGIC.len()];
    file.read_exact(&mut start).and_then(|()| file.rewind()).map_err(damaged)?;
    if start == MAGIC {
        return take(open(Box::new(file), limits)?);
    }
    let mut archive = open_archive(file)?;
    let arrays = array_names(&archive);
    let Some(index) = find_name(&arrays, "x").or((arrays.len() == 1).then_some(0)) else {
        bail!(
            Data,
            "there is no array \"x\"; the arrays are {}. Save them with numpy.savez(\"data.npz\", x=x, y=y)",
            names(arrays)
        );
    };
    take(open(Box::new(archive.by_index(index).map_err(damaged)?), limits)?)
}

fn open_archive<R: Read + Seek>(file: R) -> Result<ZipArchive<R>> {
    ZipArchive::new(file).map_err(damaged)
}

fn array_names(archive: &ZipArchive<impl Read + Seek>) -> Vec<String> {
    let name = |index| {
        archive.name_for_index(index).and_then(|name| name.ok()).map(|name| name.trim_end_matches(".npy").to_owned())
    };
    (0..archive.len()).map(|index| name(index).unwrap_or_default()).collect()
}

fn damaged(error: impl std::fmt::Display) -> Error {
    fault!(Data, "this is no NumPy file, or a damaged one ({})", words::shortened(&error.to_string(), 100))
}

/// Checks the header's declared length and the array's size before anything is allocated for them.
fn open<'a>(mut reader: Box<dyn Read + 'a>, limits: &Limits) -> Result<Opened<'a>> {
    let mut start = vec![0; 12];
    reader.read_exact(&mut start).map_err(damaged)?;
    let (before, length) = match start[6] {
        1 => (10, usize::from(u16::from_le_bytes([start[8], start[9]]))),
        _ => (12, u32::from_le_bytes([start[8], start[9], start[10], start[11]]) as usize),
    };
    if !start.starts_with(MAGIC) || !(2..=MOST_HEADER_BYTES).contains(&length) {
        return Err(damaged("its header is not valid"));
    }
    start.resize(before + length, 0);
    reader.read_exact(&mut start[12..]).map_err(damaged)?;
    // A plain array's header has one brace and one parenthesis. The parser's time grows exponentially with nesting.
    let brackets = start[before..].iter().filter(|byte| b"{[(".contains(byte)).count();
    let has_times = start.windows(3).any(|mark| matches!(mark, b"M8[" | b"m8["));
    ensure!(!has_times, Data, "the array holds dates or durations; save them as numbers, with .astype(\"int64\")");
    ensure!(
        brackets <= 2,
        Data,
        "the array has named fields; convert it to plain numbers with numpy.lib.recfunctions.structured_to_unstructured"
    );
    let file = NpyFile::new(Cursor::new(start).chain(reader)).map_err(damaged)?;
    ensure!(
        !file.uses_pickled_array(),
        Data,
        "the array holds pickled Python objects; save it after .astype(float), or .astype(str) for labels"
    );
    let size = file.shape().iter().fold(1_u64, |size, &axis| size.saturating_mul(axis));
    ensure!(
        size > 0 && !file.shape().is_empty(),
        Data,
        "the array is empty or a single number: its shape is {:?}",
        file.shape()
    );
    limits::check(size, limits.values, "values once unpacked")?;
    limits.check_data(file.shape()[0], size / file.shape()[0])?;
    Ok(file)
}

fn sizes(file: &Opened) -> Vec<usize> {
    file.shape().iter().map(|&size| size as usize).collect()
}

/// A value's index in the other memory order. `sizes` start with the axis that is fastest in the present one.
fn mirrored<'a>(mut index: usize, sizes: impl Iterator<Item = &'a usize>) -> usize {
    sizes.fold(0, |other, size| {
        let place = index % size;
        index /= size;
        other * size + place
    })
}

/// Reads the values as they arrive, so that a header cannot claim more memory than the file backs. `convert` also gets
/// each one's index in the file.
fn elements<T: npyz::Deserialize, U: Clone>(
    file: Opened,
    mut convert: impl FnMut(T, usize) -> U,
) -> Result<(Vec<usize>, Vec<U>)> {
    let shape = sizes(&file);
    let (header, mut reader) = (file.header().clone(), std::io::BufReader::with_capacity(1 << 16, file.into_inner()));
    let is_fortran = header.order() == Order::Fortran;
    let mut values = Vec::new();
    for value in NpyFile::with_header(header, &mut reader).data::<T>().map_err(damaged)? {
        let value = value.map_err(|error| damaged(format!("its values end early or are corrupt: {error}")))?;
        values.try_reserve(1).map_err(limits::out_of_memory)?;
        values.push(convert(value, values.len()));
    }
    // A zip entry checks its checksum only when it is read to the end.
    std::io::copy(&mut reader.take(1), &mut std::io::sink()).map_err(damaged)?;
    if is_fortran {
        values = (0..values.len()).map(|index| values[mirrored(index, shape.iter().rev())].clone()).collect();
    }
    Ok((shape, values))
}

fn kind(file: &Opened) -> Option<(TypeChar, usize)> {
    let DType::Plain(plain) = file.dtype() else { return None };
    Some((plain.type_char(), plain.num_bytes()?))
}

fn numbers<U: Clone>(file: Opened, mut convert: impl FnMut(f64, usize) -> U) -> Result<(Vec<usize>, Vec<U>)> {
    match kind(&file) {
        Some((TypeChar::Float, 2)) => elements(file, |value: npyz::half::f16, index| convert(value.into(), index)),
        Some((TypeChar::Float, 4)) => elements(file, |value: f32, index| convert(value.into(), index)),
        Some((TypeChar::Float, 8)) => elements(file, convert),
        Some((TypeChar::Int, 1)) => elements(file, |value: i8, index| convert(value.into(), index)),
        Some((TypeChar::Int, 2)) => elements(file, |value: i16, index| convert(value.into(), index)),
        Some((TypeChar::Int, 4)) => elements(file, |value: i32, index| convert(value.into(), index)),
        Some((TypeChar::Int, 8)) => elements(file, |value: i64, index| convert(value as f64, index)),
        Some((TypeChar::Uint, 1)) => elements(file, |value: u8, index| convert(value.into(), index)),
        Some((TypeChar::Uint, 2)) => elements(file, |value: u16, index| convert(value.into(), index)),
        Some((TypeChar::Uint, 4)) => elements(file, |value: u32, index| convert(value.into(), index)),
        Some((TypeChar::Uint, 8)) => elements(file, |value: u64, index| convert(value as f64, index)),
        Some((TypeChar::Bool, _)) => elements(file, |value: bool, index| convert(value.into(), index)),
        _ => bail!(
            Data,
            "the array's type is {}, not real numbers; save it after .astype(\"float32\")",
            words::shortened(&file.dtype().descr(), 40)
        ),
    }
}

/// Labels as numbers, as text, or with a value for each output.
fn read_labels(
    reader: impl Read,
    dataset: &mut Dataset,
    is_code: impl Fn(&str) -> bool,
    limits: &Limits,
) -> Result<()> {
    let (file, rows) = (open(Box::new(reader), limits)?, dataset.rows.len());
    ensure!(file.shape()[0] == rows as u64, Data, "there are {rows} rows but {} labels", file.shape()[0]);
    let text_bytes = kind(&file).filter(|(kind, _)| matches!(kind, TypeChar::UnicodeStr | TypeChar::ByteStr));
    let labels = if let Some((_, bytes)) = text_bytes {
        limits::check(bytes as u64, MOST_LABEL_BYTES as u64, "bytes in a label")?;
        ensure!(
            file.len() == rows as u64,
            Data,
            "text labels need one label a row, but the shape is {:?}",
            file.shape()
        );
        elements(file, |label: String, _| label)?.1
    } else {
        let (_, values) = numbers(file, |value, _| value)?;
        if values.len() > rows {
            dataset.set_joint_labels(&values, values.len() / rows, Vec::new());
            return Ok(());
        }
        values.iter().map(|value| if value.is_nan() { String::new() } else { value.to_string() }).collect()
    };
    dataset.set_labels(labels.iter().map(|label| if is_code(label) { "" } else { label }));
    Ok(())
}
