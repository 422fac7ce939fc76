//! Image files, in one folder for each class, as rows of `[channels, height, width]`.

use std::collections::BTreeMap;

use super::foreign::refuse_ending;
use super::picture::Picture;
use super::{Dataset, Labels, ReadOptions, Schema};
use crate::error::{Result, bail, ensure};
use crate::message::message;
use crate::settings::{EXIF_ORIENTATION, IGNORE, PIXEL_MAX, RESIZE};
use crate::words::{composed, counted, find_name, names, quoted, without_root};
use crate::{Limits, Matrix};

const FORMATS: &str = "PNG, JPEG, BMP, TIFF or WebP";

fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

pub(super) fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') && !matches!(part, "." | "..") || part == "__MACOSX")
}

pub(crate) fn is_image(path: &str) -> bool {
    !is_hidden(path) && has_ending(path, &["png", "jpg", "jpeg", "bmp", "tif", "tiff", "webp"])
}

/// What a file manager leaves in a folder, unknown to its owner.
pub(crate) fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with("._") || matches!(part, ".DS_Store" | "__MACOSX" | "Thumbs.db"))
}

/// Reads the images among `files`, whose first folder, if they have one, is their class.
pub(crate) fn read_images(
    files: &[String],
    read: impl Fn(&str) -> Result<Vec<u8>>,
    options: &ReadOptions,
    limits: &Limits,
) -> Result<Dataset> {
    let (mut paths, skipped): (Vec<String>, Vec<String>) =
        files.iter().filter(|path| !is_litter(path)).cloned().partition(|path| is_image(path));
    // Folder by folder, so that `cat` comes before `cat-2` however the files were listed.
    paths.sort_by(|a, b| a.split('/').cmp(b.split('/')));
    if paths.is_empty() {
        skipped.iter().try_for_each(|path| refuse_ending(path).map_err(|error| error.within(path)))?;
        let others = if skipped.is_empty() { String::new() } else { format!(", only {}", names(&skipped)) };
        bail!(
            Data,
            "the folder holds no {FORMATS} file and no NIfTI scan{others}. For a table or an array, name the file itself"
        );
    }
    let labels = if find_name(&options.ignore, "label").is_none() { folder_labels(&paths)? } else { None };
    let mut dataset = Dataset { labels, ..read_listed_images(&paths, read, options, limits)? };
    if !skipped.is_empty() {
        let count = counted(skipped.len(), "file");
        dataset.notes.insert(1, message!("Skipped {count}, hidden or not {FORMATS}: {}.", names(&skipped)));
    }
    Ok(dataset)
}

/// Reads images in the order given. Grey ones stay one channel unless another is in colour.
pub(crate) fn read_listed_images(
    paths: &[String],
    read: impl Fn(&str) -> Result<Vec<u8>>,
    options: &ReadOptions,
    limits: &Limits,
) -> Result<Dataset> {
    let white = options.pixel_max.unwrap_or(1.0);
    ensure!(white.is_finite() && white > 0.0, Settings, [PIXEL_MAX, " must be above 0"]);
    let (mut images, mut size, mut turned, mut paged) = (Vec::new(), None, Vec::new(), Vec::new());
    let mut is_resized = false;
    for path in paths {
        let picture = read(path)
            .and_then(|bytes| Picture::decode(&bytes, options, paths.len(), limits))
            .map_err(|error| error.within(path))?;
        let [height, width] = *size.get_or_insert(picture.size);
        ensure!(
            [height, width] == picture.size,
            Data,
            [format!(
                "{} is {} × {} (height × width), but {} is {height} × {width}",
                quoted(path),
                picture.size[0],
                picture.size[1],
                quoted(&paths[0])
            )],
            [RESIZE.is(format!("{height}x{width}")), " makes them equal"]
        );
        is_resized |= picture.is_resized;
        turned.extend(picture.asks_for_turn.then(|| without_root(path)));
        paged.extend(picture.has_more_pages.then(|| without_root(path)));
        limits.check_data(paths.len() as u64, (picture.planes.len() * height * width) as u64)?;
        images.push(picture.values(white));
    }
    let [height, width] = size.unwrap_or_default();
    let in_colour = images.iter().any(|planes| planes.len() > height * width);
    let shape = [if in_colour { 3 } else { 1 }, height, width];
    let features: usize = shape.iter().product();
    let rows = Matrix::from_rows(features, images.into_iter().map(|planes| planes.repeat(features / planes.len())));

    let mut dataset = Dataset::unchecked(Schema::unnamed(&shape), rows);
    let colours = if in_colour { "red, green and blue" } else { "grey" };
    dataset.notes.push(message!(
        "Read {} of {height} × {width}, {colours}, with pixels from 0 to {white}.",
        counted(paths.len(), "image")
    ));
    if !turned.is_empty() {
        let (count, which) = (counted(turned.len(), "image"), names(turned));
        dataset.notes.push(match options.exif_orientation {
            true => message!(
                ["Turned {count} upright, as the EXIF orientation asks: {which}."],
                ["If the model was trained without that, add ", EXIF_ORIENTATION.is("off")]
            ),
            false => message!("The EXIF orientation of {count} is not applied: {which}."),
        });
    }
    if !paged.is_empty() {
        let count = counted(paged.len(), "TIFF file");
        dataset.notes.push(message!("Only the first of several pages is read from {count}: {}.", names(paged)));
    }
    (dataset.is_image, dataset.is_resized, dataset.ids) = (true, is_resized, Some(paths.to_vec()));
    Ok(dataset)
}

/// The classes are sorted as text, as torchvision's `ImageFolder` sorts them.
pub(super) fn folder_labels(paths: &[String]) -> Result<Option<Labels>> {
    let folders: Vec<&str> = paths.iter().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    if let Some(loose) = paths.iter().find(|path| !path.contains('/')) {
        ensure!(folders.is_empty(), Data, "{} lies beside the class folders; move it into one", quoted(loose));
        return Ok(None);
    }
    // Two folders whose names differ only in how an accent is encoded are one class.
    let mut spellings = BTreeMap::new();
    let folders: Vec<&str> = folders.iter().map(|&name| *spellings.entry(composed(name)).or_insert(name)).collect();
    let mut classes: Vec<&str> = spellings.into_values().collect();
    classes.sort_unstable();
    let has_any = |splits: &[&str]| splits.iter().any(|split| find_name(&classes, split).is_some());
    ensure!(
        !has_any(&["train", "training"]) || !has_any(&["test", "testing", "val", "valid", "validation", "dev"]),
        Data,
        [format!("the folders {} are splits of the data, and no classes", names(&classes))],
        ["Name one of them as the data"],
        ["To read them all without labels, add ", IGNORE.is("label")]
    );
    let of_row = folders.iter().map(|folder| classes.partition_point(|class| class < folder)).collect();
    Ok(Some(Labels { classes: classes.into_iter().map(str::to_owned).collect(), of_row }))
}
