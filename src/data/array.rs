//! NumPy's `.npy` and `.npz` files.

use std::io::{Cursor, Read};

use npyz::{DType, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::{Dataset, ReadOptions, Schema};
use crate::error::{bail, ensure};
use crate::limits::{self, product};
use crate::numeric::argmax;
use crate::words::{self, find_name, names, quoted};
use crate::{Error, Limits, Matrix, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer header.
const MOST_HEADER_BYTES: usize = 10_000;
const MOST_LABEL_BYTES: usize = 1_024;

/// Reads an `.npy`, or the arrays `x` and `y` of an `.npz`.
///
/// With `like`, these are rows to explain against that data, and one row may come without a batch axis.
pub(crate) fn read_array(
    bytes: &[u8],
    options: &ReadOptions,
    like: Option<&Dataset>,
    limits: &Limits,
) -> Result<Dataset> {
    ensure!(
        options.ignore.is_empty() && options.id.is_none() && options.categories.is_empty() || like.is_some(),
        Settings,
        "--id, --ignore and --category are for tables with named columns"
    );
    let (mut shape, values) = read_numbers(bytes, limits)?;
    let without_ones = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
    if like.is_some_and(|data| without_ones(&shape) == without_ones(&data.schema.shape)) {
        shape.insert(0, 1);
    }
    let row_shape = if shape.len() > 1 { &shape[1..] } else { &[1] };
    limits.check_data(shape[0] as u64, product(row_shape))?;
    let mut dataset = Dataset::unchecked(Schema::unnamed(row_shape), Matrix::new(row_shape.iter().product(), values)?);
    let mut archive = (!bytes.starts_with(MAGIC)).then(|| open_archive(bytes)).transpose()?;
    let name = options.label.as_deref().unwrap_or("y");
    let arrays = archive.as_ref().map(array_names).unwrap_or_default();
    match (&mut archive, find_name(&arrays, name)) {
        (Some(archive), Some(index)) => {
            let labels = read_labels(archive.by_index(index).map_err(damaged)?, shape[0], limits)
                .map_err(|error| error.within(format!("array {}", quoted(name))))?;
            dataset = dataset.with_labels(&labels)?;
        }
        _ if options.label.is_none() || like.is_some() => {}
        (Some(_), None) => bail!(Data, "there is no label array {}; the arrays are {}", quoted(name), names(arrays)),
        (None, _) => bail!(Data, "an .npy file holds no labels; save both with numpy.savez(\"data.npz\", x=x, y=y)"),
    }
    let reference = like.map(|data| &data.rows).filter(|rows| rows.columns() == dataset.rows.columns());
    dataset.resolve_missing(options.missing, reference, |row| format!("row {row}"))
}

/// The shape and row-major values of an `.npy`, or of an `.npz`'s array `x` or only array.
pub(crate) fn read_numbers(bytes: &[u8], limits: &Limits) -> Result<(Vec<usize>, Vec<f32>)> {
    if bytes.starts_with(MAGIC) {
        return numbers(open(bytes, limits)?, |value| value as f32);
    }
    let mut archive = open_archive(bytes)?;
    let arrays = array_names(&archive);
    let Some(index) = find_name(&arrays, "x").or((arrays.len() == 1).then_some(0)) else {
        bail!(
            Data,
            "there is no array \"x\"; the arrays are {}. Save them with numpy.savez(\"data.npz\", x=x, y=y)",
            names(arrays)
        );
    };
    numbers(open(archive.by_index(index).map_err(damaged)?, limits)?, |value| value as f32)
}

fn open_archive(bytes: &[u8]) -> Result<ZipArchive<Cursor<&[u8]>>> {
    ZipArchive::new(Cursor::new(bytes)).map_err(damaged)
}

fn array_names(archive: &ZipArchive<Cursor<&[u8]>>) -> Vec<String> {
    let name = |index| {
        archive.name_for_index(index).and_then(|name| name.ok()).map(|name| name.trim_end_matches(".npy").to_owned())
    };
    (0..archive.len()).map(|index| name(index).unwrap_or_default()).collect()
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Data(format!("this is no NumPy file, or a damaged one ({})", words::shortened(&error.to_string(), 100)))
}

/// Checks the header's declared length and the array's size before anything is allocated for them.
fn open(mut reader: impl Read, limits: &Limits) -> Result<NpyFile<impl Read>> {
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
    Ok(file)
}

/// Reads the values as they arrive, so that a header cannot claim more memory than the file backs.
fn elements<T: npyz::Deserialize, U: Clone>(
    file: NpyFile<impl Read>,
    convert: impl Fn(T) -> U,
) -> Result<(Vec<usize>, Vec<U>)> {
    let shape: Vec<usize> = file.shape().iter().map(|&size| size as usize).collect();
    let (header, mut reader) = (file.header().clone(), std::io::BufReader::with_capacity(1 << 16, file.into_inner()));
    let is_fortran = header.order() == Order::Fortran;
    let mut values = Vec::new();
    for value in NpyFile::with_header(header, &mut reader).data::<T>().map_err(damaged)? {
        values.push(convert(value.map_err(|error| damaged(format!("its values end early or are corrupt: {error}")))?));
    }
    // A zip entry checks its checksum only when it is read to the end.
    std::io::copy(&mut reader.take(1), &mut std::io::sink()).map_err(damaged)?;
    if is_fortran {
        let source = |mut index: usize| {
            shape.iter().rev().fold(0, |source, size| {
                let place = index % size;
                index /= size;
                source * size + place
            })
        };
        values = (0..values.len()).map(|index| values[source(index)].clone()).collect();
    }
    Ok((shape, values))
}

fn kind(file: &NpyFile<impl Read>) -> Option<(TypeChar, usize)> {
    let DType::Plain(plain) = file.dtype() else { return None };
    Some((plain.type_char(), plain.num_bytes()?))
}

fn numbers<U: Clone>(file: NpyFile<impl Read>, convert: impl Fn(f64) -> U) -> Result<(Vec<usize>, Vec<U>)> {
    match kind(&file) {
        Some((TypeChar::Float, 2)) => elements(file, |value: npyz::half::f16| convert(value.into())),
        Some((TypeChar::Float, 4)) => elements(file, |value: f32| convert(value.into())),
        Some((TypeChar::Float, 8)) => elements(file, convert),
        Some((TypeChar::Int, 1)) => elements(file, |value: i8| convert(value.into())),
        Some((TypeChar::Int, 2)) => elements(file, |value: i16| convert(value.into())),
        Some((TypeChar::Int, 4)) => elements(file, |value: i32| convert(value.into())),
        Some((TypeChar::Int, 8)) => elements(file, |value: i64| convert(value as f64)),
        Some((TypeChar::Uint, 1)) => elements(file, |value: u8| convert(value.into())),
        Some((TypeChar::Uint, 2)) => elements(file, |value: u16| convert(value.into())),
        Some((TypeChar::Uint, 4)) => elements(file, |value: u32| convert(value.into())),
        Some((TypeChar::Uint, 8)) => elements(file, |value: u64| convert(value as f64)),
        Some((TypeChar::Bool, _)) => elements(file, |value: bool| convert(value.into())),
        _ => bail!(
            Data,
            "the array's type is {}, not real numbers; save it after .astype(\"float32\")",
            words::shortened(&file.dtype().descr(), 40)
        ),
    }
}

/// Labels as numbers, as text, or one-hot.
fn read_labels(reader: impl Read, rows: usize, limits: &Limits) -> Result<Vec<String>> {
    let file = open(reader, limits)?;
    ensure!(file.shape()[0] == rows as u64, Data, "there are {rows} rows but {} labels", file.shape()[0]);
    let text_bytes = kind(&file).filter(|(kind, _)| matches!(kind, TypeChar::UnicodeStr | TypeChar::ByteStr));
    if let Some((_, bytes)) = text_bytes {
        limits::check(bytes as u64, MOST_LABEL_BYTES as u64, "bytes in a label")?;
        ensure!(
            file.len() == rows as u64,
            Data,
            "text labels need one label a row, but the shape is {:?}",
            file.shape()
        );
        return Ok(elements(file, |label: String| label)?.1);
    }
    let (_, values) = numbers(file, |value| value)?;
    let label = |(row, values): (usize, &[f64])| match values {
        [value] => Ok(if value.is_nan() { String::new() } else { value.to_string() }),
        _ if values.iter().filter(|&&value| value != 0.0).eq([&1.0]) => Ok(argmax(values).to_string()),
        _ => {
            bail!(Data, "row {row} has {} labels that are not one-hot; each row needs exactly one class", values.len())
        }
    };
    values.chunks_exact(values.len() / rows).enumerate().map(label).collect()
}
