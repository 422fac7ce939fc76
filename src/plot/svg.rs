//! A figure as a self-contained SVG.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageEncoder;
use image::codecs::png::PngEncoder;
use plotters::prelude::SVGBackend;

use super::sheet::{Figure, Look, Raster, Sheet};
use crate::error::{Error, Result};

/// Units of the drawing in one CSS pixel, so that whole units place marks finely.
const SCALE: f64 = 10.0;
/// plotters-svg divides every font size by this.
const FONT_SHRINKAGE: f64 = 1.24;

/// A journal's column, in millimetres and in CSS pixels. At that size the smallest text has 7 points.
const COLUMN: [f64; 2] = [85.0, 380.0];

/// What a journal's page has room for, in millimetres.
const PAGE_HEIGHT: f64 = 225.0;

pub(crate) fn fits_a_page(figure: &impl Figure) -> bool {
    figure.height(COLUMN[1]) * COLUMN[0] / COLUMN[1] <= PAGE_HEIGHT
}

/// The same as [`to_svg`], as wide as a journal's column.
pub(crate) fn to_column_svg(figure: &impl Figure, title: &str) -> Result<String> {
    let ([millimetres, width], height) = (COLUMN, figure.height(COLUMN[1]).ceil());
    let printed = format!("width=\"{millimetres}mm\" height=\"{:.2}mm\"", height * millimetres / width);
    Ok(to_svg(figure, width, title)?.replacen(&format!("width=\"{width}\" height=\"{height}\""), &printed, 1))
}

/// `title` is what a screen reader says.
pub(crate) fn to_svg(figure: &impl Figure, width: f64, title: &str) -> Result<String> {
    let height = figure.height(width).ceil();
    let (mut drawn, size) = (String::new(), ((width * SCALE) as u32, (height * SCALE) as u32));
    let rasters = Sheet::render(
        figure,
        SVGBackend::with_string(&mut drawn, size),
        width,
        Look { scale: SCALE, font_scale: SCALE * FONT_SHRINKAGE, is_dark: false },
    )?;
    let marks = drawn.split_once('>').map_or("</svg>", |(_, marks)| marks);
    // A scatter plot is thousands of dots, each of which would spell out these defaults.
    let marks = marks.replace(" stroke=\"none\" stroke-width=\"1\"/>", "/>");
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {} {}\" role=\"img\" stroke-linecap=\"round\">\n\
         <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}{marks}",
        size.0,
        size.1,
        html_escape::encode_text(&crate::words::shortened(title, 300)),
        rasters.iter().map(image_element).collect::<Result<String>>()?
    ))
}

fn image_element(raster: &Raster) -> Result<String> {
    let mut png = Vec::new();
    let encoded = PngEncoder::new(&mut png).write_image(
        &raster.pixels,
        raster.width as u32,
        raster.height() as u32,
        image::ExtendedColorType::Rgba8,
    );
    encoded.map_err(|error| Error::File(format!("the figure could not be drawn: {error}")))?;
    let [x, y, width, height] = [raster.place.left, raster.place.top, raster.place.width, raster.place.height]
        .map(|value| (value * SCALE).round());
    Ok(format!(
        "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" preserveAspectRatio=\"none\"{} href=\"data:image/png;base64,{}\"/>\n",
        if raster.is_smooth { "" } else { " style=\"image-rendering:pixelated\"" },
        BASE64_STANDARD.encode(png)
    ))
}
