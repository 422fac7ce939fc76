//! Decodes one image file.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::resize::resized;
use super::{ReadOptions, refuse_foreign};
use crate::error::{Error, Result, bail, ensure, fault};
use crate::words::shortened;
use crate::{Limits, limits};

/// The most memory that decoding one image may take, before it is resized.
const MOST_DECODED_BYTES: u64 = 4 * MOST_PIXELS;
const MOST_PIXELS: u64 = 70_000_000;
const AS_ARRAY: &str = "save the pixels as an array of (images, channels, height, width) with numpy.save";

pub(super) struct Picture {
    /// The height and the width.
    pub size: [usize; 2],
    /// One if the image is grey, however it was saved, and otherwise three.
    pub planes: Vec<Vec<u16>>,
    /// The level of white: 255 or 65,535.
    depth: u16,
    /// Whether its EXIF orientation is other than upright.
    pub asks_for_turn: bool,
    pub has_more_pages: bool,
    pub is_resized: bool,
}

/// An image whose header has been read, and is within the limits.
fn open(bytes: &[u8]) -> Result<(ImageFormat, impl ImageDecoder)> {
    use ImageFormat::{Bmp, Jpeg, Png, Tiff, WebP};
    let Ok(format @ (Png | Jpeg | Bmp | Tiff | WebP)) = image::guess_format(bytes) else {
        refuse_foreign("", bytes)?;
        bail!(Data, "this is no PNG, JPEG, BMP, TIFF or WebP image");
    };
    ensure!(!is_truncated(format, bytes), Data, "the file is truncated: it ends before its image does");
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    limits::check(u64::from(width) * u64::from(height), MOST_PIXELS, "pixels in the image")?;
    limits::check(decoder.total_bytes(), MOST_DECODED_BYTES, "bytes in the decoded image")?;
    ensure!(
        !matches!(decoder.color_type(), ColorType::Rgb32F | ColorType::Rgba32F),
        Data,
        "its pixels are floating-point numbers, which have no white; {AS_ARRAY}"
    );
    // The TIFF decoder takes the image itself out of this allowance, and needs as much again.
    let mut allowed = image::Limits::default();
    allowed.max_alloc = Some(2 * MOST_DECODED_BYTES);
    decoder.set_limits(allowed).map_err(unreadable)?;
    Ok((format, decoder))
}

/// The image, and whether its EXIF orientation is other than upright.
fn decoded(mut decoder: impl ImageDecoder, is_turned: bool) -> Result<(DynamicImage, bool)> {
    // The decoders abort if they get no memory, so it is asked for beforehand.
    limits::reserved::<u8>(2 * decoder.total_bytes() as usize).map(std::hint::black_box)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
    if is_turned {
        image.apply_orientation(orientation);
    }
    Ok((image, orientation != Orientation::NoTransforms))
}

/// A file of the same pixels, without the place, the date, the names and the thumbnails that cameras and scanners add.
pub(crate) fn only_pixels(bytes: &[u8], options: &ReadOptions) -> Result<Vec<u8>> {
    let (format, mut decoder) = open(bytes)?;
    let is_turned = options.exif_orientation && decoder.orientation().is_ok_and(|own| own != Orientation::NoTransforms);
    if let (ImageFormat::Jpeg, false, Some(bare)) = (format, is_turned, bare_jpeg(bytes)) {
        return Ok(bare);
    }
    let mut png = Vec::new();
    let (image, _) = decoded(decoder, options.exif_orientation)?;
    image.write_to(Cursor::new(&mut png), ImageFormat::Png).map_err(unreadable)?;
    Ok(png)
}

/// The height and the width of an image when it stands upright.
pub(super) fn upright_size(bytes: &[u8]) -> Result<[u32; 2]> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let (_, mut decoder) = open(bytes)?;
    let is_on_its_side = matches!(decoder.orientation(), Ok(Rotate90 | Rotate90FlipH | Rotate270 | Rotate270FlipH));
    let (width, height) = decoder.dimensions();
    Ok(if is_on_its_side { [width, height] } else { [height, width] })
}

impl Picture {
    /// It is one of `count` images, which together must stay within the limits.
    pub fn decode(bytes: &[u8], options: &ReadOptions, count: usize, limits: &Limits) -> Result<Self> {
        let (format, decoder) = open(bytes)?;
        let (width, height) = decoder.dimensions();
        let wanted = options.resize.unwrap_or([height, width]);
        ensure!(
            !wanted.contains(&0) && width > 0 && height > 0,
            Settings,
            "an image needs a height and a width above 0"
        );
        limits.check_data(count as u64, u64::from(wanted[0]) * u64::from(wanted[1]))?;
        let (image, asks_for_turn) = decoded(decoder, options.exif_orientation)?;

        let own_size = [image.height() as usize, image.width() as usize];
        let size = options.resize.map_or(own_size, |size| size.map(|side| side as usize));
        let channels = usize::from(image.color().channel_count());
        let is_over_white = image.color().has_alpha() && !options.ignore_transparency;
        let (depth, planes) = match image.as_flat_samples_u16() {
            Some(levels) => (u16::MAX, planes(levels.samples, channels, is_over_white, [own_size, size], u16::MAX)?),
            None => {
                (u8::MAX.into(), planes(image.as_bytes(), channels, is_over_white, [own_size, size], u8::MAX.into())?)
            }
        };
        let has_more_pages = format == ImageFormat::Tiff
            && tiff::decoder::Decoder::new(Cursor::new(bytes)).is_ok_and(|tiff| tiff.more_images());
        Ok(Self { size, planes, depth, asks_for_turn, has_more_pages, is_resized: size != own_size })
    }

    /// The planes, one after another, from 0 to `white`.
    pub fn values(&self, white: f32) -> Vec<f32> {
        let value = |&level: &u16| (f64::from(level) * f64::from(white) / f64::from(self.depth)) as f32;
        self.planes.iter().flatten().map(value).collect()
    }
}

fn unreadable(error: ImageError) -> Error {
    let cause = shortened(&error.to_string(), 200);
    match error {
        ImageError::Unsupported(_) => {
            fault!(Data, "this kind of image cannot be read ({cause}). Save it as PNG, or {AS_ARRAY}")
        }
        ImageError::IoError(error) if error.kind() == std::io::ErrorKind::OutOfMemory => limits::out_of_memory(error),
        ImageError::Limits(_) => fault!(Data, "the image is too large to decode ({cause}); save a smaller copy"),
        _ => fault!(Data, "the image is truncated or damaged ({cause})"),
    }
}

/// These two decoders make up the pixels that a file lacks.
fn is_truncated(format: ImageFormat, bytes: &[u8]) -> bool {
    match (format, bytes) {
        (ImageFormat::Jpeg, _) => bare_jpeg(bytes).is_none(),
        (ImageFormat::WebP, &[_, _, _, _, a, b, c, d, ref rest @ ..]) => {
            (rest.len() as u64) < u64::from(u32::from_le_bytes([a, b, c, d]))
        }
        _ => false,
    }
}

/// A JPEG up to the marker that ends its image, without the segments that hold remarks. `None` if that marker is missing.
fn bare_jpeg(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut bare, mut copied, mut at) = (Vec::new(), 0, 0);
    loop {
        at += 1 + bytes.get(at..)?.iter().position(|&byte| byte == 0xff)?;
        match *bytes.get(at)? {
            0xd9 => return Some([&bare, bytes.get(copied..=at)?].concat()),
            // A byte of pixel data, padding, or a marker that has no segment.
            0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
            // Segments are stepped over, since a thumbnail in one has its own end.
            marker => {
                let end = at + 1 + usize::from(u16::from_be_bytes([*bytes.get(at + 1)?, *bytes.get(at + 2)?]));
                // The segments 0xe0 and 0xee say how the colours are coded.
                if matches!(marker, 0xe1..=0xed | 0xef | 0xfe) {
                    bare.extend_from_slice(bytes.get(copied..at - 1)?);
                    copied = end;
                }
                at = end;
            }
        }
    }
}

/// Each plane is resized before the next is made, since a large image has room for only one.
fn planes<T: Copy + Into<u16>>(
    levels: &[T],
    channels: usize,
    is_over_white: bool,
    [from, to]: [[usize; 2]; 2],
    white: u16,
) -> Result<Vec<Vec<u16>>> {
    let pixels = || levels.chunks_exact(channels);
    let level = |pixel: &[T], channel: usize| {
        if !is_over_white {
            return pixel[channel].into();
        }
        let [own, opacity, white] = [pixel[channel].into(), pixel[channels - 1].into(), white].map(u64::from);
        ((own * opacity + white * (white - opacity) + white / 2) / white) as u16
    };
    let is_grey = channels < 3 || pixels().all(|pixel| (1..3).all(|other| level(pixel, other) == level(pixel, 0)));
    let plane = |channel: usize| {
        let mut plane = limits::reserved(pixels().len())?;
        plane.extend(pixels().map(|pixel| level(pixel, channel)));
        Ok(resized(plane, from, to, white))
    };
    (0..if is_grey { 1 } else { 3 }).map(plane).collect()
}
