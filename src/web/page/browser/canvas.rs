//! Draws a figure on a canvas, sharply at any pixel density.

use plotters_canvas::CanvasBackend;
use wasm_bindgen::closure::Closure;
use wasm_bindgen::{Clamped, JsCast, JsValue};
use web_sys::{Blob, CanvasRenderingContext2d, HtmlCanvasElement, ImageData};

use super::dom::{self, Done};
use crate::plot::{Figure, Look, Raster, Sheet};

/// plotters places marks on whole pixels, so even a plain screen gets two for each of its own.
const LEAST_SCALE: f64 = 2.0;
/// About 300 dots an inch.
const PRINT_SCALE: f64 = 3.0;
pub(crate) const PREFERS_DARK: &str = "(prefers-color-scheme: dark)";

pub(crate) fn width(id: &str) -> f64 {
    f64::from(dom::element(id).client_width()).max(200.0)
}

pub(crate) fn draw(id: &str, figure: &impl Figure) -> Done {
    let (scale, theme) = (dom::window().device_pixel_ratio().max(LEAST_SCALE), dom::value("theme"));
    let is_dark = theme == "dark" || (theme.is_empty() && dom::matches_media(PREFERS_DARK));
    paint(&dom::by_id(id), figure, width(id), Look { scale, font_scale: scale, is_dark })
}

/// On white, whatever the theme.
pub(crate) fn download_png(name: String, figure: &impl Figure, width: f64) -> Done {
    let canvas = new_canvas()?;
    paint(&canvas, figure, width, Look { scale: PRINT_SCALE, font_scale: PRINT_SCALE, is_dark: false })?;
    let context = context(&canvas)?;
    context.set_fill_style_str("white");
    context.fill_rect(0.0, 0.0, canvas.width().into(), canvas.height().into());
    canvas.to_blob(Closure::once_into_js(move |png: Blob| dom::download(&name, &png)).unchecked_ref())
}

/// What is drawn after this goes beneath the figure.
fn paint(canvas: &HtmlCanvasElement, figure: &impl Figure, width: f64, look: Look) -> Done {
    let context = context(canvas)?;
    let size = ((width * look.scale).round() as u32, (figure.height(width) * look.scale).ceil() as u32);
    // Setting a size allocates the canvas anew, even if it is the same.
    if size != (canvas.width(), canvas.height()) {
        canvas.set_width(size.0);
        canvas.set_height(size.1);
    }
    context.clear_rect(0.0, 0.0, size.0.into(), size.1.into());
    context.set_global_composite_operation("source-over")?;
    context.set_line_cap("round");
    let backend = CanvasBackend::with_canvas_object(canvas.clone()).ok_or("the canvas has no 2-D context")?;
    let rasters = Sheet::render(figure, backend, width, look).map_err(|error| error.to_string())?;
    context.set_global_composite_operation("destination-over")?;
    // Each goes behind what is there, so the last comes first, and they stack as in SVG.
    rasters.iter().rev().try_for_each(|raster| stretch(&context, raster, look.scale))
}

/// A square grey image, with one of the canvas's pixels for each of its own.
pub(crate) fn draw_grey(id: &str, values: &[f32]) -> Done {
    let (canvas, side) = (dom::by_id::<HtmlCanvasElement>(id), values.len().isqrt() as u32);
    let (low, high) = crate::numeric::extent(values.iter().map(|&value| value.into()).chain([0.0, 1.0]));
    let level = |&value: &f32| (255.0 * (f64::from(value) - low) / (high - low)) as u8;
    let pixels = Vec::from_iter(values.iter().map(level).flat_map(|grey| [grey, grey, grey, 255]));
    canvas.set_width(side);
    canvas.set_height(side);
    context(&canvas)?.put_image_data(&ImageData::new_with_u8_clamped_array(Clamped(&pixels), side)?, 0.0, 0.0)
}

fn new_canvas() -> Result<HtmlCanvasElement, JsValue> {
    Ok(dom::document().create_element("canvas")?.unchecked_into())
}

fn context(canvas: &HtmlCanvasElement) -> Result<CanvasRenderingContext2d, JsValue> {
    Ok(canvas.get_context("2d")?.ok_or("the canvas has no 2-D context")?.unchecked_into())
}

fn stretch(target: &CanvasRenderingContext2d, raster: &Raster, scale: f64) -> Done {
    let source = new_canvas()?;
    source.set_width(raster.width as u32);
    source.set_height(raster.height() as u32);
    context(&source)?.put_image_data(
        &ImageData::new_with_u8_clamped_array(Clamped(&raster.pixels), raster.width as u32)?,
        0.0,
        0.0,
    )?;
    let place = raster.place;
    target.set_image_smoothing_enabled(raster.is_smooth);
    target.draw_image_with_html_canvas_element_and_dw_and_dh(
        &source,
        place.left * scale,
        place.top * scale,
        place.width * scale,
        place.height * scale,
    )
}
