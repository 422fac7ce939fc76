//! The data over the model's classes, with the boundary and one sample joined to its baseline.

use plotters::prelude::{Color, DrawingBackend};

use super::axis::Scale;
use super::colors::{self, BOUNDARY_SAMPLE, INK, MUTED, PAPER, RULE};
use super::sheet::{Figure, Point, Rect, Sheet, Text};
use crate::job::Map;
use crate::words;

const LEFT: f64 = 54.0;
const BELOW: f64 = 46.0;
const LEGEND_LINE: f64 = 21.0;
const MOST_CLASSES_IN_LEGEND: usize = 10;

/// The page keeps what stays put on one canvas and what follows the sample on another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Layers {
    pub background: bool,
    pub path: bool,
}

pub(crate) struct MapFigure<'a>(pub &'a Map, pub Layers);

#[derive(Clone, Copy)]
enum Mark {
    Class(usize),
    BoundarySample,
    Boundary,
    Sample,
    Baseline,
}

impl MapFigure<'_> {
    fn frame(width: f64) -> Rect {
        Rect { left: LEFT, top: 4.0, width: width - LEFT - 6.0, height: width - LEFT - 6.0 }
    }

    fn scales(&self, width: f64) -> [Scale; 2] {
        let frame = Self::frame(width);
        [
            Scale { values: self.0.extent[0], places: (frame.left, frame.right()) },
            Scale { values: self.0.extent[1], places: (frame.bottom(), frame.top) },
        ]
    }

    /// The number of the row that is drawn nearest to a place within the frame.
    #[cfg(target_arch = "wasm32")]
    pub fn row_at(&self, width: f64, (x, y): Point) -> Option<usize> {
        let ([across, up], frame) = (self.scales(width), Self::frame(width));
        let distance = |point: &[f32; 2]| (across.place(point[0].into()) - x).hypot(up.place(point[1].into()) - y);
        let nearest = self.0.rows.iter().zip(&self.0.points).min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
        nearest.filter(|_| x >= frame.left && y <= frame.bottom()).map(|(&row, _)| row)
    }

    /// Where a point of the plane is drawn.
    pub fn place(&self, width: f64, [u, v]: [f32; 2]) -> Point {
        let [across, up] = self.scales(width);
        (across.place(u.into()), up.place(v.into()))
    }

    /// The point of the plane at a place, or the nearest one within the frame.
    #[cfg(target_arch = "wasm32")]
    pub fn point_at(&self, width: f64, (x, y): Point) -> [f32; 2] {
        let [across, up] = self.scales(width);
        [(across, x), (up, y)].map(|(scale, place)| {
            let share = ((place - scale.places.0) / (scale.places.1 - scale.places.0)).clamp(0.0, 1.0);
            (scale.values.0 + share * (scale.values.1 - scale.values.0)) as f32
        })
    }

    /// Each entry with its place, flowing over as many lines as it takes.
    fn legend(&self, width: f64) -> Vec<(Mark, String, Point)> {
        let map = self.0;
        let classes: std::collections::BTreeSet<usize> = map.point_classes.iter().copied().collect();
        let classes = classes
            .into_iter()
            .take(MOST_CLASSES_IN_LEGEND)
            .map(|class| (Mark::Class(class), Text::NOTE.fitted(&words::class(&map.classes[class]), 130.0)));
        let others = [
            (map.path.is_some(), Mark::Sample, "sample"),
            (map.path.is_some_and(|path| path.baseline.is_some()), Mark::Baseline, "baseline"),
            (map.segments.is_some(), Mark::Boundary, "exact boundary"),
            (!map.boundary_samples.is_empty(), Mark::BoundarySample, "boundary samples"),
        ];
        let start = if width < 480.0 { 8.0 } else { LEFT };
        let mut at = (start, Self::frame(width).bottom() + BELOW + LEGEND_LINE / 2.0);
        let entries =
            classes.chain(others.into_iter().filter(|entry| entry.0).map(|(_, mark, name)| (mark, name.to_owned())));
        let place = |(mark, name): (Mark, String)| {
            let length = 18.0 + Text::NOTE.width(&name);
            if at.0 + length > width {
                at = (start, at.1 + LEGEND_LINE);
            }
            let place = at;
            at.0 += length + 13.0;
            (mark, name, place)
        };
        entries.map(place).collect()
    }

    fn draw_axes<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let ([across, up], frame) = (self.scales(sheet.width), Self::frame(sheet.width));
        sheet.outline(frame, RULE);
        for (x, label) in
            across.ticks(70.0).into_iter().filter(|(x, label)| x + Text::NOTE.width(label) / 2.0 < frame.right() + 6.0)
        {
            sheet.line([(x, frame.bottom()), (x, frame.bottom() + 4.0)], MUTED, 1.0);
            sheet.text(&label, (x, frame.bottom() + 14.0), Text::NOTE.centered());
        }
        for (y, label) in up.ticks(70.0) {
            sheet.line([(frame.left - 4.0, y), (frame.left, y)], MUTED, 1.0);
            let is_long = Text::NOTE.width(&label) > 30.0;
            sheet.text(
                &label,
                (frame.left - if is_long { 14.0 } else { 7.0 }, y),
                if is_long { Text::NOTE.centered().upright() } else { Text::NOTE.right() },
            );
        }
        let [below, beside] = self.0.axes.each_ref().map(|name| Text::LABEL.fitted(name, frame.width));
        sheet.text(&below, (frame.left + frame.width / 2.0, frame.bottom() + 33.0), Text::LABEL.centered());
        sheet.text(&beside, (10.0, frame.top + frame.height / 2.0), Text::LABEL.centered().upright());
    }
}

impl Figure for MapFigure<'_> {
    fn height(&self, width: f64) -> f64 {
        self.legend(width).last().map_or(width, |(_, _, (_, y))| y + LEGEND_LINE / 2.0)
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        if self.1.background {
            self.draw_background(sheet);
        }
        let Some(path) = self.0.path.filter(|_| self.1.path) else { return };
        let sample = self.place(sheet.width, path.sample);
        if let Some(baseline) = path.baseline.map(|baseline| self.place(sheet.width, baseline)) {
            sheet.line([baseline, sample], PAPER, 5.0);
            sheet.line([baseline, sample], INK, 2.2);
            draw_mark(sheet, Mark::Baseline, baseline);
        }
        draw_mark(sheet, Mark::Sample, sample);
    }
}

impl MapFigure<'_> {
    fn draw_background<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (map, [across, up], frame) = (self.0, self.scales(sheet.width), Self::frame(sheet.width));
        let place = |[u, v]: [f64; 2]| (across.place(u), up.place(v));
        let point = |at: &[f32; 2]| place(at.map(f64::from));
        let cells = map.grid_classes.iter().zip(&map.grid_confidence);
        sheet.raster(
            frame,
            map.grid_size,
            cells.map(|(&class, &confidence)| {
                colors::blend(PAPER, colors::class(class.into()), 0.2 * f64::from(confidence) / 255.0)
            }),
            true,
        );
        for region in &map.regions {
            sheet.line(region.iter().chain(region.first()).copied().map(place), MUTED.mix(0.25), 0.6);
        }
        let radius = if map.points.len() > 700 { 2.0 } else { 2.8 } * (frame.width / 520.0).clamp(0.75, 1.0);
        for (at, &class) in map.points.iter().zip(&map.point_classes) {
            sheet.dot(point(at), radius, colors::class(class).mix(0.7));
        }
        for at in map
            .boundary_samples
            .iter()
            .map(point)
            .filter(|&(x, y)| x > frame.left && x < frame.right() && y > frame.top && y < frame.bottom())
        {
            sheet.dot(at, if map.slice.is_some() { 1.3 } else { 2.4 }, BOUNDARY_SAMPLE.mix(0.8));
        }
        for segment in map.segments.iter().flatten() {
            sheet.line(segment.map(place), INK, 1.2);
        }
        self.draw_axes(sheet);
        for (mark, name, (x, y)) in self.legend(sheet.width) {
            draw_mark(sheet, mark, (x + 6.0, y));
            sheet.text(&name, (x + 18.0, y), Text::NOTE);
        }
    }
}

fn draw_mark<B: DrawingBackend>(sheet: &mut Sheet<B>, mark: Mark, at @ (x, y): Point) {
    let diamond = |radius: f64| [(x, y - radius), (x + radius, y), (x, y + radius), (x - radius, y)];
    match mark {
        Mark::Class(class) => sheet.dot(at, 4.0, colors::class(class)),
        Mark::BoundarySample => sheet.dot(at, 3.0, BOUNDARY_SAMPLE),
        Mark::Boundary => sheet.line([(x - 6.0, y), (x + 7.0, y)], INK, 1.2),
        Mark::Sample => {
            sheet.dot(at, 7.0, PAPER);
            sheet.dot(at, 5.2, INK);
        }
        Mark::Baseline => {
            sheet.polygon(diamond(7.5), INK);
            sheet.polygon(diamond(4.5), PAPER);
        }
    }
}
