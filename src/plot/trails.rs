//! One sample joined to several baselines.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::colors::{INK, PAPER};
use super::frame::Mark;
use super::sheet::{Point, Sheet};

/// A baseline with its name and colour.
#[derive(Clone)]
pub(crate) struct Trail {
    pub name: String,
    pub color: RGBColor,
    pub baseline: Vec<f32>,
}

pub(super) fn legend_entries(trails: &[Trail]) -> impl Iterator<Item = (Mark, String)> {
    let sample = (!trails.is_empty()).then(|| (Mark::Sample, "sample".to_owned()));
    sample.into_iter().chain(trails.iter().map(|trail| (Mark::Baseline(INK, trail.color), trail.name.clone())))
}

/// The first trail ends up on top.
pub(super) fn draw<B: DrawingBackend>(
    sheet: &mut Sheet<B>,
    sample: &[f32],
    trails: &[Trail],
    place: impl Fn(&[f32]) -> Point,
) {
    for trail in trails.iter().rev() {
        sheet.line([place(&trail.baseline), place(sample)], PAPER, 4.6);
        sheet.line([place(&trail.baseline), place(sample)], trail.color, 2.4);
    }
    trails.iter().rev().for_each(|trail| Mark::Baseline(INK, trail.color).draw(sheet, place(&trail.baseline)));
    if !trails.is_empty() {
        Mark::Sample.draw(sheet, place(sample));
    }
}

/// Trails on the map of two features.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) struct Trails<'a> {
    pub map: super::MapFigure<'a>,
    pub sample: &'a [f32],
    pub trails: &'a [Trail],
}

#[cfg(not(target_arch = "wasm32"))]
impl Trails<'_> {
    fn legend_entries(&self) -> Vec<(Mark, String)> {
        self.map.legend_entries().into_iter().chain(legend_entries(self.trails)).collect()
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl super::Figure for Trails<'_> {
    fn height(&self, width: f64) -> f64 {
        self.map.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let frame = self.map.frame(sheet.width);
        self.map.draw_background(sheet, 0.35);
        draw(sheet, self.sample, self.trails, |row| frame.place([row[0], row[1]]));
        frame.legend(self.legend_entries()).draw(sheet);
    }
}
