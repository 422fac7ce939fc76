//! A drawing surface in CSS pixels over a plotters backend.
//!
//! plotters works in whole pixels and draws a bitmap one rectangle at a time. A sheet scales its coordinates, for sharp
//! marks on any screen, and sets bitmaps aside for the backend's owner to put beneath the marks.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::error::{Error, Result};
use crate::words::shortened;

pub(super) type Point = (f64, f64);

pub(super) const TEXT_SIZE: f64 = 13.0;
pub(super) const SMALL_TEXT_SIZE: f64 = 11.5;
const FONT: &str = "system-ui, Helvetica, Arial, sans-serif";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub(super) fn spanning((x0, y0): Point, (x1, y1): Point) -> Self {
        Self { left: x0.min(x1), top: y0.min(y1), width: (x1 - x0).abs(), height: (y1 - y0).abs() }
    }

    pub(super) fn right(&self) -> f64 {
        self.left + self.width
    }

    pub(super) fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub(super) fn contains(&self, (x, y): Point) -> bool {
        (self.left..self.right()).contains(&x) && (self.top..self.bottom()).contains(&y)
    }
}

/// RGBA pixels to be stretched over a place.
pub(crate) struct Raster {
    pub place: Rect,
    pub width: usize,
    pub pixels: Vec<u8>,
    /// Whether to blend between pixels, as for a field, or to keep them square, as for an image's own.
    pub is_smooth: bool,
}

impl Raster {
    pub fn height(&self) -> usize {
        self.pixels.len() / 4 / self.width
    }
}

/// Something that can be drawn at any width.
pub(crate) trait Figure {
    fn height(&self, width: f64) -> f64;
    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>);
}

/// A figure with a line beneath it that says what it is of.
#[cfg(target_arch = "wasm32")]
pub(crate) struct Captioned<'a, F>(pub &'a F, pub &'a str);

#[cfg(target_arch = "wasm32")]
impl<F: Figure> Figure for Captioned<'_, F> {
    fn height(&self, width: f64) -> f64 {
        self.0.height(width) + 18.0 * self.1.lines().count() as f64
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        self.0.draw(sheet);
        for (index, line) in (0..).zip(self.1.lines()) {
            let middle = self.0.height(sheet.width) + 9.0 + 18.0 * f64::from(index);
            sheet.text(&Text::NOTE.fitted(line, sheet.width), (1.0, middle), Text::NOTE);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Text {
    size: f64,
    color: RGBColor,
    align: HPos,
    is_bold: bool,
    is_upright: bool,
}

impl Text {
    pub const LABEL: Self =
        Self { size: TEXT_SIZE, color: super::colors::INK, align: HPos::Left, is_bold: false, is_upright: false };
    pub const TITLE: Self = Self { is_bold: true, ..Self::LABEL };
    pub const NOTE: Self = Self { size: SMALL_TEXT_SIZE, color: super::colors::MUTED, ..Self::LABEL };

    pub fn centered(self) -> Self {
        Self { align: HPos::Center, ..self }
    }

    pub fn right(self) -> Self {
        Self { align: HPos::Right, ..self }
    }

    /// Reading from the bottom up.
    pub fn upright(self) -> Self {
        Self { is_upright: true, ..self }
    }

    /// An estimate on the wide side, since an SVG's font is the reader's.
    pub fn width(self, text: &str) -> f64 {
        text.chars().count() as f64 * self.size * if self.is_bold { 0.62 } else { 0.56 }
    }

    pub fn fitted(self, text: &str, width: f64) -> String {
        shortened(text, ((width / self.width("n") + 0.01) as usize).max(2))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Look {
    /// The backend's pixels in one CSS pixel.
    pub scale: f64,
    /// The same for font sizes, which the SVG backend shrinks.
    pub font_scale: f64,
    pub is_dark: bool,
}

pub(crate) struct Sheet<B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    pub(super) width: f64,
    look: Look,
    rasters: Vec<Raster>,
    failure: Option<String>,
}

impl<B: DrawingBackend> Sheet<B> {
    /// Draws a figure `width` CSS pixels wide, and returns the bitmaps that belong beneath it.
    pub fn render(figure: &impl Figure, backend: B, width: f64, look: Look) -> Result<Vec<Raster>> {
        let mut sheet = Self { area: backend.into_drawing_area(), width, look, rasters: Vec::new(), failure: None };
        figure.draw(&mut sheet);
        match sheet.failure.or(sheet.area.present().err().map(|error| error.to_string())) {
            Some(failure) => Err(Error::File(format!("the figure could not be drawn: {failure}"))),
            None => Ok(sheet.rasters),
        }
    }

    fn pixel(&self, (x, y): Point) -> (i32, i32) {
        // Far outside any figure, and safe from overflow in the backend.
        let scaled = |value: f64| (value * self.look.scale).round().clamp(-1e6, 1e6) as i32;
        (scaled(x), scaled(y))
    }

    fn length(&self, length: f64) -> u32 {
        ((length * self.look.scale).round() as u32).max(1)
    }

    fn shown(&self, color: impl Color) -> RGBAColor {
        let (red, green, blue) = color.rgb();
        let own = RGBColor(red, green, blue);
        if self.look.is_dark { super::colors::in_the_dark(own) } else { own }.mix(color.alpha())
    }

    fn keep_failure(&mut self, drawn: std::result::Result<(), impl std::fmt::Display>) {
        self.failure = self.failure.take().or(drawn.err().map(|error| error.to_string()));
    }

    pub(super) fn line(&mut self, points: impl IntoIterator<Item = Point>, color: impl Color, width: f64) {
        let points: Vec<_> = points.into_iter().map(|point| self.pixel(point)).collect();
        self.keep_failure(
            self.area.draw(&PathElement::new(points, self.shown(color).stroke_width(self.length(width)))),
        );
    }

    pub(super) fn dashes(&mut self, [from, to]: [Point; 2], color: RGBColor, width: f64) {
        let steps = ((to.0 - from.0).hypot(to.1 - from.1) / 4.0).clamp(1.0, 1e3) as usize | 1;
        let along = |step: usize| step as f64 / steps as f64;
        let point = |step: usize| (from.0 + along(step) * (to.0 - from.0), from.1 + along(step) * (to.1 - from.1));
        (0..steps).step_by(2).for_each(|step| self.line([point(step), point(step + 1)], color, width));
    }

    pub(super) fn arrow(&mut self, from: Point, to: Point, color: RGBColor, width: f64) {
        let (heading, head) = ((to.1 - from.1).atan2(to.0 - from.0), 4.0 * width);
        let behind =
            |turn: f64, length: f64| (to.0 - length * (heading + turn).cos(), to.1 - length * (heading + turn).sin());
        self.line([from, behind(0.0, 0.7 * head)], color, width);
        self.polygon([to, behind(0.45, head), behind(-0.45, head)], color);
    }

    pub(super) fn fill(&mut self, rect: Rect, color: impl Color) {
        let corners = [self.pixel((rect.left, rect.top)), self.pixel((rect.right(), rect.bottom()))];
        self.keep_failure(self.area.draw(&Rectangle::new(corners, self.shown(color).filled())));
    }

    pub(super) fn outline(&mut self, rect: Rect, color: impl Color) {
        let (left, top, right, bottom) = (rect.left, rect.top, rect.right(), rect.bottom());
        self.line([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], color, 1.0);
    }

    /// A bar that is no part of a sum.
    pub(super) fn hollow(&mut self, rect: Rect, color: RGBColor) {
        self.fill(rect, super::colors::blend(super::colors::PAPER, color, 0.15));
        self.outline(rect, color);
    }

    pub(super) fn polygon(&mut self, points: impl IntoIterator<Item = Point>, color: impl Color) {
        let points: Vec<_> = points.into_iter().map(|point| self.pixel(point)).collect();
        self.keep_failure(self.area.draw(&Polygon::new(points, self.shown(color).filled())));
    }

    pub(super) fn dot(&mut self, at: Point, radius: f64, color: impl Color) {
        self.keep_failure(self.area.draw(&Circle::new(
            self.pixel(at),
            self.length(radius),
            self.shown(color).filled(),
        )));
    }

    pub(super) fn ring(&mut self, at: Point, radius: f64, color: impl Color) {
        self.keep_failure(self.area.draw(&Circle::new(
            self.pixel(at),
            self.length(radius),
            self.shown(color).stroke_width(self.length(1.2)),
        )));
    }

    /// `at` is the text's vertical middle.
    pub(super) fn text(&mut self, text: &str, at: Point, style: Text) {
        let font = FontDesc::new(
            FontFamily::Name(FONT),
            style.size * self.look.font_scale,
            if style.is_bold { FontStyle::Bold } else { FontStyle::Normal },
        );
        let font = if style.is_upright { font.transform(FontTransform::Rotate270) } else { font };
        let drawn = self.area.draw_text(
            &shortened(text, 200),
            &font.color(&self.shown(style.color)).pos(Pos::new(style.align, VPos::Center)),
            self.pixel(at),
        );
        self.keep_failure(drawn);
    }

    pub(super) fn raster(
        &mut self,
        place: Rect,
        width: usize,
        colors: impl Iterator<Item = RGBColor>,
        is_smooth: bool,
    ) {
        let is_dark = self.look.is_dark;
        self.bitmap(
            place,
            width,
            colors.map(|color| if is_dark { super::colors::in_the_dark(color) } else { color }),
            is_smooth,
        );
    }

    /// A raster that keeps its own colours in the dark, as a photograph must.
    pub(super) fn bitmap(
        &mut self,
        place: Rect,
        width: usize,
        colors: impl Iterator<Item = RGBColor>,
        is_smooth: bool,
    ) {
        let pixels = colors.flat_map(|color| [color.0, color.1, color.2, 255]).collect();
        self.rasters.push(Raster { place, width, pixels, is_smooth });
    }
}
