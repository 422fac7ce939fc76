//! PNG and JPEG files, in one folder for each class, as rows of `[channels, height, width]`.

use std::io::Cursor;

use image::imageops::FilterType;
use image::{DynamicImage, ImageReader};

use super::{Dataset, Labels, ReadOptions, Schema};
use crate::error::ensure;
use crate::words::{counted, quoted};
use crate::{Error, Limits, Matrix, Result};

/// The most memory that decoding one image may take, before it is resized.
const MOST_DECODED_BYTES: u64 = 400_000_000;

pub(crate) fn is_image(path: &str) -> bool {
    let is_hidden =
        path.split('/').any(|part| part.starts_with('.') && !matches!(part, "." | "..") || part == "__MACOSX");
    !is_hidden && [".png", ".jpg", ".jpeg"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
}

/// Reads the images at `paths`, whose first folder, if they have one, is their class.
///
/// Grey images stay one channel unless another is in colour.
pub(crate) fn read_images(
    paths: &[String],
    read: impl Fn(&str) -> Result<Vec<u8>>,
    options: &ReadOptions,
    limits: &Limits,
) -> Result<Dataset> {
    ensure!(!paths.is_empty(), Data, "the folder holds no PNG or JPEG file");
    let white = options.pixel_max.unwrap_or(1.0);
    ensure!(white.is_finite() && white > 0.0, Settings, "--pixel-max must be above 0");
    let (mut images, mut size) = (Vec::new(), None);
    for path in paths {
        let image = decode(&read(path)?, options.resize, paths.len(), limits).map_err(|error| error.within(path))?;
        let (height, width) = *size.get_or_insert((image.height(), image.width()));
        ensure!(
            (height, width) == (image.height(), image.width()),
            Data,
            "{} is {} × {} (height × width), but {} is {height} × {width}; --resize makes them equal",
            quoted(path),
            image.height(),
            image.width(),
            quoted(&paths[0])
        );
        images.push(planes(&image, white));
        limits.check_data(paths.len() as u64, images[images.len() - 1].len() as u64)?;
    }
    let (height, width) = size.map_or((0, 0), |(height, width)| (height as usize, width as usize));
    let in_colour = images.iter().any(|planes| planes.len() > height * width);
    let shape = [if in_colour { 3 } else { 1 }, height, width];
    let features: usize = shape.iter().product();
    limits.check_data(paths.len() as u64, features as u64)?;
    let rows = Matrix::from_rows(features, images.into_iter().map(|planes| planes.repeat(features / planes.len())));

    let mut dataset = Dataset::unchecked(Schema::unnamed(&shape), rows);
    dataset.labels = folder_labels(paths)?;
    dataset.is_image = true;
    dataset.ids = Some(paths.to_vec());
    let colours = if in_colour { "red, green and blue" } else { "grey" };
    dataset.notes.push(format!(
        "Read {} of {height} × {width}, {colours}, with pixels from 0 to {white}.",
        counted(paths.len(), "image")
    ));
    Ok(dataset)
}

fn decode(bytes: &[u8], resize: Option<[u32; 2]>, count: usize, limits: &Limits) -> Result<DynamicImage> {
    let unreadable =
        |error: &dyn std::fmt::Display| Error::Data(format!("this is no PNG or JPEG image that can be read ({error})"));
    let reader = || ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|error| unreadable(&error));
    let (width, height) = reader()?.into_dimensions().map_err(|error| unreadable(&error))?;
    let [height, width] = resize.unwrap_or([height, width]);
    ensure!(height > 0 && width > 0, Settings, "an image needs a height and a width above 0");
    limits.check_data(count as u64, u64::from(height) * u64::from(width))?;
    let (mut reader, mut allowed) = (reader()?, image::Limits::default());
    allowed.max_alloc = Some(MOST_DECODED_BYTES);
    reader.limits(allowed);
    let image = reader.decode().map_err(|error| unreadable(&error))?;
    Ok(if (image.height(), image.width()) == (height, width) {
        image
    } else {
        image.resize_exact(width, height, FilterType::Triangle)
    })
}

/// One plane if the image is grey, however it was saved, and otherwise three. Transparency is dropped.
fn planes(image: &DynamicImage, white: f32) -> Vec<f32> {
    let pixels = image.to_rgb16();
    let is_grey = pixels.pixels().all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2]);
    let plane =
        |channel| pixels.pixels().map(move |pixel| (f64::from(pixel[channel]) * f64::from(white) / 65_535.0) as f32);
    (0..if is_grey { 1 } else { 3 }).flat_map(plane).collect()
}

/// The classes are sorted as text, as torchvision's `ImageFolder` sorts them.
fn folder_labels(paths: &[String]) -> Result<Option<Labels>> {
    let folders: Vec<&str> = paths.iter().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    if let Some(loose) = paths.iter().find(|path| !path.contains('/')) {
        ensure!(folders.is_empty(), Data, "{} lies beside the class folders; move it into one", quoted(loose));
        return Ok(None);
    }
    let mut classes = folders.clone();
    classes.sort_unstable();
    classes.dedup();
    let of_row = folders.iter().map(|folder| classes.partition_point(|class| class < folder)).collect();
    Ok(Some(Labels { classes: classes.into_iter().map(str::to_owned).collect(), of_row }))
}
