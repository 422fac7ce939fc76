//! Decodes one image file.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::resize::resized;
use super::{ReadOptions, refuse_foreign};
use crate::message::{Result, bail, ensure};
use crate::words::shortened;
use crate::{Error, Limits, limits};

/// The most memory that decoding one image may take, before it is resized.
const MOST_DECODED_BYTES: u64 = 400_000_000;
const AS_ARRAY: &str = "save the pixels as an array of (images, channels, height, width) with numpy.save";

pub(super) struct Picture {
    /// The height and the width.
    pub size: [usize; 2],
    /// One if the image is grey, however it was saved, and otherwise three. Transparency is dropped.
    pub planes: Vec<Vec<u16>>,
    /// The level of white: 255 or 65,535.
    depth: u16,
    /// Whether its EXIF orientation is other than upright.
    pub asks_for_turn: bool,
    pub has_more_pages: bool,
    pub is_resized: bool,
}

impl Picture {
    /// It is one of `count` images, which together must stay within the limits.
    pub fn decode(bytes: &[u8], options: &ReadOptions, count: usize, limits: &Limits) -> Result<Self> {
        use ImageFormat::{Bmp, Jpeg, Png, Tiff, WebP};
        let Ok(format @ (Png | Jpeg | Bmp | Tiff | WebP)) = image::guess_format(bytes) else {
            refuse_foreign("", bytes)?;
            bail!(Data, "this is no PNG, JPEG, BMP, TIFF or WebP image");
        };
        ensure!(!is_truncated(format, bytes), Data, "the file is truncated: it ends before its image does");
        let (mut reader, mut allowed) =
            (ImageReader::with_format(Cursor::new(bytes), format), image::Limits::default());
        allowed.max_alloc = Some(MOST_DECODED_BYTES);
        reader.limits(allowed);
        let mut decoder = reader.into_decoder().map_err(unreadable)?;
        let (width, height) = decoder.dimensions();
        let wanted = options.resize.unwrap_or([height, width]);
        ensure!(
            !wanted.contains(&0) && width > 0 && height > 0,
            Settings,
            "an image needs a height and a width above 0"
        );
        limits.check_data(count as u64, u64::from(wanted[0]) * u64::from(wanted[1]))?;
        limits::check(decoder.total_bytes(), MOST_DECODED_BYTES, "bytes in the decoded image")?;
        ensure!(
            !matches!(decoder.color_type(), ColorType::Rgb32F | ColorType::Rgba32F),
            Data,
            "its pixels are floating-point numbers, which have no white; {AS_ARRAY}"
        );
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
        if options.exif_orientation {
            image.apply_orientation(orientation);
        }

        let own_size = [image.height() as usize, image.width() as usize];
        let (depth, mut planes) = match image.color().bytes_per_pixel() > image.color().channel_count() {
            true => (u16::MAX, planes(&image.into_rgb16())),
            false => (u8::MAX.into(), planes(&image.into_rgb8())),
        };
        let size = options.resize.map_or(own_size, |size| size.map(|side| side as usize));
        planes = planes.into_iter().map(|plane| resized(plane, own_size, size, depth)).collect();
        let has_more_pages =
            format == Tiff && tiff::decoder::Decoder::new(Cursor::new(bytes)).is_ok_and(|tiff| tiff.more_images());
        let asks_for_turn = orientation != Orientation::NoTransforms;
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
    Error::Data(match error {
        ImageError::Unsupported(_) => {
            format!("this kind of image cannot be read ({cause}). Save it as PNG, or {AS_ARRAY}")
        }
        ImageError::Limits(_) => format!("the image is too large to decode ({cause}); save a smaller copy"),
        _ => format!("the image is truncated or damaged ({cause})"),
    })
}

/// These two decoders make up the pixels that a file lacks.
fn is_truncated(format: ImageFormat, bytes: &[u8]) -> bool {
    match (format, bytes) {
        (ImageFormat::Jpeg, _) => end_of_jpeg(bytes).is_none(),
        (ImageFormat::WebP, &[_, _, _, _, a, b, c, d, ref rest @ ..]) => {
            (rest.len() as u64) < u64::from(u32::from_le_bytes([a, b, c, d]))
        }
        _ => false,
    }
}

/// Where the marker that ends the image stands. Segments are stepped over, since a thumbnail in one has its own.
fn end_of_jpeg(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += 1 + bytes.get(at..)?.iter().position(|&byte| byte == 0xff)?;
        match *bytes.get(at)? {
            0xd9 => return Some(at),
            // A byte of pixel data, padding, or a marker that has no segment.
            0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
            _ => at += 1 + usize::from(u16::from_be_bytes([*bytes.get(at + 1)?, *bytes.get(at + 2)?])),
        }
    }
}

fn planes<T: Copy + PartialEq + Into<u16>>(rgb: &[T]) -> Vec<Vec<u16>> {
    let pixels = rgb.as_chunks::<3>().0;
    let is_grey = pixels.iter().all(|[red, green, blue]| red == green && green == blue);
    let plane = |channel: usize| pixels.iter().map(|pixel| pixel[channel].into()).collect();
    (0..if is_grey { 1 } else { 3 }).map(plane).collect()
}
