//! The data over the model's classes, with the boundary and one sample joined to its baseline.

use plotters::prelude::{Color, DrawingBackend};

use super::colors::{self, BOUNDARY_SAMPLE, INK, MUTED, PAPER};
use super::frame::{Mark, PlotFrame};
use super::sheet::{Figure, Point, Sheet, Text};
use crate::results::Map;
use crate::words;

const MOST_CLASSES_IN_LEGEND: usize = 10;
const BASELINE: Mark = Mark::Baseline(INK, PAPER);

/// The page keeps what stays put on one canvas and what follows the sample on another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Layers {
    pub background: bool,
    pub path: bool,
}

pub(crate) struct MapFigure<'a>(pub &'a Map, pub Layers);

impl MapFigure<'_> {
    pub(super) fn frame(&self, width: f64) -> PlotFrame {
        PlotFrame::new(width, 1.0, self.0.extent)
    }

    /// The number of the row that is drawn nearest to a place within the frame.
    #[cfg(target_arch = "wasm32")]
    pub fn row_at(&self, width: f64, (x, y): Point) -> Option<usize> {
        let frame = self.frame(width);
        let distance = |point: &[f32; 2]| (frame.place(*point).0 - x).hypot(frame.place(*point).1 - y);
        let nearest = self.0.rows.iter().zip(&self.0.points).min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        nearest.filter(|_| x >= frame.rect.left && y <= frame.rect.bottom()).map(|(&row, _)| row)
    }

    /// Where a point of the plane is drawn.
    pub fn place(&self, width: f64, point: [f32; 2]) -> Point {
        self.frame(width).place(point)
    }

    /// The point of the plane at a place, or the nearest one within the frame.
    #[cfg(target_arch = "wasm32")]
    pub fn point_at(&self, width: f64, (x, y): Point) -> [f32; 2] {
        let PlotFrame { across, up, .. } = self.frame(width);
        [(across, x), (up, y)].map(|(scale, place)| {
            let share = ((place - scale.places.0) / (scale.places.1 - scale.places.0)).clamp(0.0, 1.0);
            (scale.values.0 + share * (scale.values.1 - scale.values.0)) as f32
        })
    }

    pub(super) fn legend_entries(&self) -> Vec<(Mark, String)> {
        let map = self.0;
        let classes: std::collections::BTreeSet<usize> = map.point_classes.iter().copied().collect();
        let classes = classes.into_iter().take(MOST_CLASSES_IN_LEGEND).map(|class| {
            (Mark::Dot(colors::class(class), 4.0), Text::NOTE.fitted(&words::class(&map.classes[class]), 130.0))
        });
        let others = [
            (map.path.is_some(), Mark::Sample, "sample"),
            (map.path.is_some_and(|path| path.baseline.is_some()), BASELINE, "baseline"),
            (map.path.is_some_and(|path| path.reference.is_some()), Mark::Reference, "reference"),
            (map.path.is_some_and(|path| path.corner.is_some()), Mark::Corner, "corner of the path"),
            (map.segments.is_some(), Mark::Line(INK, 1.2), "exact boundary"),
            (!map.regions.is_empty(), Mark::Line(MUTED, 0.6), "linear regions"),
            (!map.boundary_samples.is_empty(), Mark::Dot(BOUNDARY_SAMPLE, 3.0), "boundary samples"),
        ];
        classes
            .chain(others.into_iter().filter(|entry| entry.0).map(|(_, mark, name)| (mark, name.to_owned())))
            .collect()
    }

    /// Everything but the path and the legend. The rows are drawn this opaque.
    pub(super) fn draw_background<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, opacity: f64) {
        let (map, frame) = (self.0, self.frame(sheet.width));
        let depth = if map.embedding.is_some() { 0.32 } else { 0.2 };
        let tints = map.grid_classes.iter().zip(&map.grid_confidence).map(|(&class, &confidence)| {
            colors::blend(PAPER, colors::class(class.into()), depth * f64::from(confidence) / 255.0)
        });
        if map.grid_size > 0 {
            sheet.raster(frame.rect, map.grid_size, tints, true);
        }
        for region in &map.regions {
            sheet.line(
                region.iter().chain(region.first()).map(|&at| frame.place(at)),
                MUTED.mix(if map.regions.len() < 10 { 0.7 } else { 0.25 }),
                0.6,
            );
        }
        let scale = (frame.rect.width / 520.0).clamp(0.7, 1.0);
        for (&at, &class) in map.points.iter().zip(&map.point_classes) {
            let radius = if map.points.len() > 700 { 2.0 } else { 2.8 };
            sheet.dot(frame.place(at), radius * scale, colors::class(class).mix(opacity));
        }
        let is_projected = map.slice.is_some() && map.embedding.is_none();
        for at in map.boundary_samples.iter().map(|&at| frame.place(at)).filter(|&at| frame.rect.contains(at)) {
            sheet.dot(at, if is_projected { 1.3 } else { 2.6 * scale }, BOUNDARY_SAMPLE.mix(0.8));
        }
        for segment in map.segments.iter().flatten() {
            sheet.line(segment.map(|at| frame.place(at)), INK, 1.2);
        }
        frame.draw_axes(sheet, self.0.axes.each_ref().map(String::as_str));
    }
}

impl Figure for MapFigure<'_> {
    fn height(&self, width: f64) -> f64 {
        self.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        if self.1.background {
            self.draw_background(sheet, 0.7);
            self.frame(sheet.width).legend(self.legend_entries()).draw(sheet);
        }
        let Some(path) = self.0.path.filter(|_| self.1.path) else { return };
        let sample = self.place(sheet.width, path.sample);
        let reference = path.reference.map(|reference| self.place(sheet.width, reference));
        if let Some(reference) = reference.filter(|&at| self.frame(sheet.width).rect.contains(at)) {
            // The baseline lies in the box between the two.
            for corner in [(sample.0, reference.1), (reference.0, sample.1)] {
                [sample, reference].into_iter().for_each(|end| sheet.dashes([end, corner], MUTED, 1.0));
            }
            Mark::Reference.draw(sheet, reference);
        }
        if let Some(baseline) = path.baseline.map(|baseline| self.place(sheet.width, baseline)) {
            let corner = path.corner.map(|corner| self.place(sheet.width, corner));
            let stops = || [baseline].into_iter().chain(corner).chain([sample]);
            sheet.line(stops(), PAPER, 5.0);
            if path.is_whole {
                sheet.line(stops(), INK, 2.2)
            } else {
                sheet.dashes([baseline, sample], INK, 1.6)
            }
            corner.into_iter().for_each(|corner| Mark::Corner.draw(sheet, corner));
            BASELINE.draw(sheet, baseline);
        }
        Mark::Sample.draw(sheet, sample);
    }
}
