//! Rows of three features in a box, seen from above one of its edges.

use plotters::prelude::{Color, DrawingBackend};

use super::trails::{self, Trail};
use crate::Matrix;
use crate::numeric::extent;
use crate::plot::colors::{self, BOUNDARY_SAMPLE, MUTED, RULE};
use crate::plot::frame::{Legend, Mark};
use crate::plot::sheet::{Figure, Point, Sheet, Text};

/// In radians: the turn about the third axis, and the tilt toward the viewer.
const TURN: f64 = 0.55;
const TILT: f64 = 0.38;
/// The figure's height over its width, without the legend.
const ASPECT: f64 = 0.92;

pub(crate) struct Cloud<'a> {
    pub rows: &'a Matrix,
    pub labels: &'a [usize],
    pub boundary_samples: &'a Matrix,
    pub sample: &'a [f32],
    pub trails: &'a [Trail],
}

impl Cloud<'_> {
    fn legend(&self, width: f64) -> Legend {
        let classes = (0..2).map(|class| (Mark::Dot(colors::class(class), 4.0), format!("class {class}")));
        let samples =
            (!self.boundary_samples.is_empty()).then(|| (Mark::Dot(BOUNDARY_SAMPLE, 3.0), "boundary samples".into()));
        Legend::new(classes.chain(samples).chain(trails::legend_entries(self.trails)).collect(), width, ASPECT * width)
    }
}

/// A point of the cube at ±1: its place in a figure this wide, and its depth.
fn projected([x, y, z]: [f64; 3], width: f64) -> (Point, f64) {
    let (across, away) = (x * TURN.cos() - y * TURN.sin(), x * TURN.sin() + y * TURN.cos());
    let (up, unit) = (z * TILT.cos() + away * TILT.sin(), 0.295 * width);
    ((0.53 * width + unit * across, 0.44 * width - unit * up), away * TILT.cos() - z * TILT.sin())
}

impl Figure for Cloud<'_> {
    fn height(&self, width: f64) -> f64 {
        self.legend(width).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let ranges = [0, 1, 2].map(|axis| extent(self.rows.column(axis).map(f64::from)));
        let share = |axis: usize, value: f64| 2.0 * (value - ranges[axis].0) / (ranges[axis].1 - ranges[axis].0) - 1.0;
        let width = sheet.width;
        let place = |at: [f64; 3]| projected(at, width).0;
        let of_row = |row: &[f32]| projected([0, 1, 2].map(|axis| share(axis, row[axis].into())), width);
        let ticks = |axis: usize| {
            (ranges[axis].0.ceil() as i32..=ranges[axis].1 as i32)
                .filter(|tick| tick % 2 == 0)
                .map(move |tick| (tick, share(axis, tick.into())))
        };
        // Across the floor and the two far walls.
        let grids: [fn(f64) -> [[f64; 3]; 3]; 3] = [
            |t| [[t, -1.0, -1.0], [t, 1.0, -1.0], [t, 1.0, 1.0]],
            |t| [[-1.0, t, -1.0], [1.0, t, -1.0], [1.0, t, 1.0]],
            |t| [[-1.0, 1.0, t], [1.0, 1.0, t], [1.0, -1.0, t]],
        ];
        for (axis, grid) in grids.into_iter().enumerate() {
            ticks(axis).map(|(_, t)| t).chain([-1.0, 1.0]).for_each(|t| sheet.line(grid(t).map(place), RULE, 0.8));
        }
        type Edge = (fn(f64) -> [f64; 3], Point);
        let edges: [Edge; 3] = [
            (|t| [t, -1.0, -1.0], (6.0, 10.0)),
            (|t| [-1.0, t, -1.0], (-11.0, 6.0)),
            (|t| [-1.0, 1.0, t], (-12.0, 0.0)),
        ];
        for (axis, (along, (dx, dy))) in edges.into_iter().enumerate() {
            let beside = |t: f64, away: f64| (place(along(t)).0 + away * dx, place(along(t)).1 + away * dy);
            sheet.line([along(-1.0), along(1.0)].map(place), MUTED, 1.0);
            for (tick, t) in ticks(axis).filter(|(_, t)| t.abs() < 0.92) {
                sheet.text(&tick.to_string(), beside(t, 1.0), Text::NOTE.centered());
            }
            sheet.text(&format!("x{}", axis + 1), beside(0.0, 2.6), Text::LABEL.centered());
        }
        let opacity = if self.trails.is_empty() { 0.7 } else { 0.35 };
        let rows =
            self.rows.rows().zip(self.labels).map(|(row, &class)| (of_row(row), colors::class(class).mix(opacity)));
        let mut dots: Vec<_> =
            rows.chain(self.boundary_samples.rows().map(|row| (of_row(row), BOUNDARY_SAMPLE.mix(0.55)))).collect();
        dots.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        dots.into_iter().for_each(|((at, _), color)| sheet.dot(at, 1.5, color));
        trails::draw(sheet, self.sample, self.trails, |row| of_row(row).0);
        self.legend(width).draw(sheet);
    }
}
