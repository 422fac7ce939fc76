//! NIfTI-1 files, read as nibabel reads them, and maps that lie where their scans do.

use std::io::{ErrorKind, Read, Write};

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use nifti::{Endianness, NiftiHeader, NiftiType};

use super::Space;
use crate::error::{Error, Result, bail, ensure, fault};
use crate::limits::{self, Limits};
use crate::words::{self, count};

const HEADER_BYTES: usize = 348;
/// The header, and four bytes that say whether extensions follow.
const LEAST_OFFSET: usize = 352;
/// What may stand before the voxels, and what is unpacked after them on the way to the checksum.
const MOST_OTHER_BYTES: usize = 1 << 26;
/// More volumes are a series in time, and no channels.
const MOST_CHANNELS: usize = 32;
const RESAVE: &str = "nibabel.save(nibabel.Nifti1Image.from_image(nibabel.load(file)), \"scan.nii.gz\")";

pub(crate) struct Scan {
    pub space: Space,
    /// One channel after another, each in the order of nibabel's `get_fdata().ravel()`.
    pub values: Vec<f32>,
    /// Whether its qform is the mirror image of its sform, so that programs disagree on its sides.
    pub is_ambiguous: bool,
}

/// A file's header, and the bytes after it.
fn open<'a>(file: &'a [u8], limits: &Limits) -> Result<(NiftiHeader, Space, Box<dyn Read + 'a>)> {
    let mut rest: Box<dyn Read> =
        if file.starts_with(b"\x1f\x8b") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let bytes = next_bytes(&mut rest, HEADER_BYTES)?;
    ensure!(
        !bytes.starts_with(b"version https://git-lfs") && !bytes.starts_with(b"/annex/objects"),
        Data,
        "this is only a pointer to a scan. Fetch the scan with git lfs pull or datalad get"
    );
    ensure!(bytes.len() == HEADER_BYTES, Data, "the file is cut short: it ends within a NIfTI header");
    ensure!(&bytes[4..7] != b"n+2", Data, "this is a NIfTI-2 file. Save it as NIfTI-1: {RESAVE}");
    let header = NiftiHeader::from_reader(&bytes[..]).map_err(|_| fault!(Data, "this is no NIfTI file"))?;
    ensure!(&header.magic == b"n+1\0", Data, "this is a header whose voxels are in an .img file. Join them: {RESAVE}");
    let sizes = header.dim().ok().filter(|sizes| sizes.iter().all(|size| (1..0x8000).contains(size)));
    let sizes = sizes.ok_or_else(|| fault!(Data, "its header is damaged: it has the dimensions {:?}", header.dim))?;
    let sizes: Vec<usize> = sizes.iter().map(|&size| size.into()).collect();
    ensure!(
        sizes.iter().skip(3).filter(|&&size| size > 1).count() <= 1
            && sizes.iter().skip(3).all(|&size| size <= MOST_CHANNELS),
        Data,
        "it holds many volumes ({}), and a scan has up to {MOST_CHANNELS} channels. Pick some, as nilearn.image.index_img does",
        words::shape(&sizes)
    );
    limits::check(limits::product(&sizes), limits.voxels, "voxels")?;
    let space = space_of(&header, [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)));
    ensure!(
        space.affine.as_flattened().iter().all(|value| value.is_finite()) && handedness(&space.affine) != 0.0,
        Data,
        "its header is damaged: its affine gives the voxels no size or no place"
    );
    Ok((header, space, rest))
}

/// Up to `most` bytes. Memory grows with what is there, and not with what a header declares.
fn next_bytes(from: &mut dyn Read, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match from.take(most as u64).read_to_end(&mut bytes) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(damaged(error)),
        _ => Ok(bytes),
    }
}

fn damaged(error: std::io::Error) -> Error {
    if error.kind() == ErrorKind::OutOfMemory {
        return limits::out_of_memory(error);
    }
    fault!(Data, "the compressed file is damaged or cut short ({error})")
}

fn channels(header: &NiftiHeader) -> usize {
    header.dim().unwrap_or_default().iter().skip(3).map(|&size| usize::from(size)).product()
}

/// The grid of a file and the number of its channels, without its voxels.
pub(crate) fn read_space(file: &[u8], limits: &Limits) -> Result<(Space, usize)> {
    open(file, limits).map(|(header, space, _)| (space, channels(&header)))
}

impl Scan {
    pub fn read(file: &[u8], limits: &Limits) -> Result<Self> {
        let (header, space, mut rest) = open(file, limits)?;
        // The standard has an offset of 0 stand for the least one.
        let offset = if header.vox_offset == 0.0 { LEAST_OFFSET as f32 } else { header.vox_offset };
        ensure!(
            (LEAST_OFFSET as f32..=MOST_OTHER_BYTES as f32).contains(&offset),
            Data,
            "its header is damaged: it has the voxels start at byte {}",
            header.vox_offset
        );
        let (slope, intercept) = match header.scl_slope {
            slope if slope == 0.0 || !slope.is_finite() => (1.0, 0.0),
            slope => (f64::from(slope), f64::from(header.scl_inter)),
        };
        ensure!(intercept.is_finite(), Data, "its header is damaged: its scaling adds {intercept}");
        next_bytes(&mut rest, offset as usize - HEADER_BYTES)?;
        macro_rules! decoded {
            ($Type:ty) => {{
                let is_big = header.endianness == Endianness::Big;
                let value = |word| if is_big { <$Type>::from_be_bytes(word) } else { <$Type>::from_le_bytes(word) };
                let mut channel =
                    || voxels(&mut rest, space.shape, |word| (value(word) as f64 * slope + intercept) as f32);
                let mut values = channel()?;
                for _ in 1..channels(&header) {
                    values.extend(channel()?);
                }
                values
            }};
        }
        let values: Vec<f32> = match header.data_type() {
            Ok(NiftiType::Uint8) => decoded!(u8),
            Ok(NiftiType::Int8) => decoded!(i8),
            Ok(NiftiType::Uint16) => decoded!(u16),
            Ok(NiftiType::Int16) => decoded!(i16),
            Ok(NiftiType::Uint32) => decoded!(u32),
            Ok(NiftiType::Int32) => decoded!(i32),
            Ok(NiftiType::Uint64) => decoded!(u64),
            Ok(NiftiType::Int64) => decoded!(i64),
            Ok(NiftiType::Float32) => decoded!(f32),
            Ok(NiftiType::Float64) => decoded!(f64),
            Ok(other) => bail!(Data, "its voxels are {other:?}, and only integers, float32 and float64 are read"),
            Err(_) => bail!(Data, "its header is damaged: no type of voxel has the code {}", header.datatype),
        };
        let is_ambiguous = !space.codes.contains(&0) && handedness(&qform(&space)) * handedness(&space.affine) < 0.0;
        // The checksum comes last.
        std::io::copy(&mut rest.take(MOST_OTHER_BYTES as u64), &mut std::io::sink()).map_err(damaged)?;
        Ok(Self { values, space, is_ambiguous })
    }
}

/// A file has its first axis fastest, and a row its last. A few planes are turned at a time, so that only one copy
/// of the scan is in memory.
fn voxels<const WIDTH: usize>(
    from: &mut dyn Read,
    shape @ [first, middle, last]: [usize; 3],
    value: impl Fn([u8; WIDTH]) -> f32,
) -> Result<Vec<f32>> {
    const PLANES: usize = 16;
    let (plane, mut values) = (first * middle, Vec::new());
    for start in (0..last).step_by(PLANES) {
        let planes = PLANES.min(last - start);
        let bytes = next_bytes(from, WIDTH * plane * planes)?;
        ensure!(
            bytes.len() == WIDTH * plane * planes,
            Data,
            "the file is cut short: its header declares {} voxels in {} bytes, but it holds {}",
            words::shape(&shape),
            count(WIDTH * plane * last),
            count(WIDTH * plane * start + bytes.len())
        );
        if values.is_empty() {
            values = limits::reserved(plane * last)?;
            values.resize(plane * last, 0.0);
        }
        let words = bytes.as_chunks::<WIDTH>().0;
        for (j, i) in (0..middle).flat_map(|j| (0..first).map(move |i| (j, i))) {
            let line = &mut values[(i * middle + j) * last + start..][..planes];
            line.iter_mut().zip(words[j * first + i..].iter().step_by(plane)).for_each(|(to, &word)| *to = value(word));
        }
    }
    Ok(values)
}

/// The sform comes before the qform. Without either, the grid is centred, and its first axis runs to the left.
fn space_of(header: &NiftiHeader, shape: [usize; 3]) -> Space {
    let codes = [header.qform_code, header.sform_code].map(|code| if (1..=5).contains(&code) { code } else { 0 });
    let size = |axis: usize| Some(header.pixdim[axis].abs()).filter(|size| size.is_normal()).unwrap_or(1.0);
    let pixdim = [if header.pixdim[0] == -1.0 { -1.0 } else { 1.0 }, size(1), size(2), size(3)];
    let quaternion =
        [header.quatern_b, header.quatern_c, header.quatern_d, header.quatern_x, header.quatern_y, header.quatern_z];
    let is_finite = quaternion.iter().all(|value| value.is_finite());
    let space = Space {
        shape,
        affine: [header.srow_x, header.srow_y, header.srow_z].map(|line| line.map(f64::from)),
        codes: if is_finite { codes } else { [0, codes[1]] },
        pixdim,
        quaternion: if is_finite { quaternion } else { [0.0; 6] },
        units: header.xyzt_units & 7,
    };
    let centred = |axis: usize| {
        let (mut line, step) = ([0.0; 4], f64::from(pixdim[axis + 1]) * if axis == 0 { -1.0 } else { 1.0 });
        (line[axis], line[3]) = (step, -step * (shape[axis] - 1) as f64 / 2.0);
        line
    };
    match space.codes {
        [0, 0] => Space { affine: [0, 1, 2].map(centred), ..space },
        [_, 0] => Space { affine: qform(&space), ..space },
        _ => space,
    }
}

fn qform(space: &Space) -> [[f64; 4]; 3] {
    let ([b, c, d, x, y, z], [handedness, i, j, k]) = (space.quaternion.map(f64::from), space.pixdim.map(f64::from));
    // The first component is not stored, and near zero it is lost in the others' rounding.
    let square = 1.0 - b * b - c * c - d * d;
    let a = if square < 3.0 * f64::from(f32::EPSILON) { 0.0 } else { square.sqrt() };
    let turn = nalgebra::UnitQuaternion::new_normalize(nalgebra::Quaternion::new(a, b, c, d)).to_rotation_matrix();
    [0, 1, 2].map(|line| [turn[(line, 0)] * i, turn[(line, 1)] * j, turn[(line, 2)] * k * handedness, [x, y, z][line]])
}

/// Above zero for a right-handed grid, and below it for a left-handed one.
fn handedness(affine: &[[f64; 4]; 3]) -> f64 {
    let [x, y, z] = affine.map(|line| nalgebra::Vector3::new(line[0], line[1], line[2]));
    x.cross(&y).dot(&z)
}

fn with_axes_reversed(values: &[f32], [slow, middle, fast]: [usize; 3]) -> Vec<f32> {
    let mut reversed = vec![0.0; values.len()];
    // One plane at a time, which fits the cache.
    for (j, k) in (0..middle).flat_map(|j| (0..fast).map(move |k| (j, k))) {
        let line = &mut reversed[(k * middle + j) * slow..][..slow];
        line.iter_mut().zip(values[j * fast + k..].iter().step_by(middle * fast)).for_each(|(to, from)| *to = *from);
    }
    reversed
}

/// A `.nii.gz` file of float32 values, with a fourth axis for several channels. What is not assessed becomes 0, since many programs fail on NaN.
///
/// Of the scan's header it has only the grid, and so nothing that could name a patient. The `nifti` crate writes only
/// to a path, which the page has none of.
pub(crate) fn write_map(space: &Space, values: &[f32], description: &str, to: impl Write) -> std::io::Result<()> {
    let mut header = [0; LEAST_OFFSET];
    let mut put = |at: usize, bytes: &[u8]| header[at..][..bytes.len()].copy_from_slice(bytes);
    let shorts = |values: &[i16]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    let floats = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    let [i, j, k] = space.shape.map(|size| size as i16);
    put(0, &(HEADER_BYTES as i32).to_le_bytes());
    let channels = (values.len() / space.voxels()) as i16;
    put(40, &shorts(&[if channels > 1 { 4 } else { 3 }, i, j, k, channels, 1, 1, 1]));
    put(70, &shorts(&[NiftiType::Float32 as i16, 32]));
    put(76, &floats(&[space.pixdim, [1.0; 4]].concat()));
    put(108, &floats(&[LEAST_OFFSET as f32, 1.0, 0.0]));
    put(123, &[space.units]);
    put(148, &description.as_bytes()[..description.floor_char_boundary(79)]);
    put(252, &shorts(&space.codes));
    put(256, &floats(&space.quaternion));
    put(280, &floats(space.affine.map(|line| line.map(|value| value as f32)).as_flattened()));
    put(344, b"n+1\0");
    let mut packed = GzEncoder::new(to, flate2::Compression::new(2));
    packed.write_all(&header)?;
    for channel in values.chunks(space.voxels()) {
        let mut voxels = with_axes_reversed(channel, space.shape);
        voxels.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
        voxels.chunks(1 << 14).try_for_each(|some| packed.write_all(&floats(some)))?;
    }
    packed.finish().map(drop)
}

/// Whether a file is a map of an explanation, as [`write_map`] left it. Other programs pack theirs with another
/// gzip header, and gzip's checksum covers the rest.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn is_written_map(mut file: impl std::io::BufRead) -> bool {
    let mut check = || {
        let is_packed_alike = file.fill_buf()?.starts_with(b"\x1f\x8b\x08\0\0\0\0\0\0\xff");
        let (mut unpacked, mut header) = (flate2::bufread::GzDecoder::new(&mut file), [0; LEAST_OFFSET]);
        unpacked.read_exact(&mut header)?;
        let descriptions = ["attribution to the ", "baseline\0", "opposing: "];
        std::io::Result::Ok(
            is_packed_alike
                && descriptions.iter().any(|start| header[148..].starts_with(start.as_bytes()))
                && std::io::copy(&mut unpacked, &mut std::io::sink()).is_ok()
                && file.fill_buf()?.is_empty(),
        )
    };
    check().unwrap_or(false)
}
