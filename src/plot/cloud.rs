//! Rows of three features in a box, seen from above.

use plotters::prelude::{Color, DrawingBackend};

use super::axis::Scale;
use super::colors::{self, BOUNDARY_SAMPLE, MUTED, RULE};
use super::frame::{Legend, Mark};
use super::sheet::{Figure, Point, Sheet, Text};
use super::trails::{self, Trail};
use crate::data::Schema;
use crate::{Matrix, words};

/// The figure's height over its width, without the legend.
const ASPECT: f64 = 0.95;

/// In degrees: the turn about the third axis, and the tilt toward the viewer.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    pub turn: f64,
    pub tilt: f64,
}

impl Default for Viewpoint {
    fn default() -> Self {
        Self { turn: 32.0, tilt: 22.0 }
    }
}

impl Viewpoint {
    /// A point of the cube at ±1: its place in a figure this wide, and its depth.
    fn project(self, [x, y, z]: [f64; 3], width: f64) -> (Point, f64) {
        let [(sin_turn, cos_turn), (sin_tilt, cos_tilt)] =
            [self.turn, self.tilt].map(|angle| angle.to_radians().sin_cos());
        let (across, away) = (x * cos_turn - y * sin_turn, x * sin_turn + y * cos_turn);
        let (up, unit) = (z * cos_tilt + away * sin_tilt, 0.27 * width);
        ((0.52 * width + unit * across, 0.45 * width - unit * up), away * cos_tilt - z * sin_tilt)
    }
}

pub(crate) struct Cloud<'a> {
    pub schema: &'a Schema,
    pub classes: &'a [String],
    pub rows: &'a Matrix,
    pub labels: &'a [usize],
    pub boundary_samples: &'a Matrix,
    pub sample: &'a [f32],
    pub trails: &'a [Trail],
    pub viewpoint: Viewpoint,
}

impl Cloud<'_> {
    fn legend(&self, width: f64) -> Legend {
        let classes = self
            .classes
            .iter()
            .enumerate()
            .take(10)
            .map(|(class, name)| (Mark::Dot(colors::class(class), 4.0), words::class(name)));
        let samples =
            (!self.boundary_samples.is_empty()).then(|| (Mark::Dot(BOUNDARY_SAMPLE, 3.0), "boundary samples".into()));
        Legend::new(classes.chain(samples).chain(trails::legend_entries(self.trails)).collect(), width, ASPECT * width)
    }

    /// From each feature to the cube.
    fn scales(&self) -> [Scale; 3] {
        [0, 1, 2].map(|axis| Scale::covering(self.rows.column(axis).map(f64::from), (-1.0, 1.0)))
    }

    fn projector(&self, width: f64) -> impl Fn(&[f32]) -> (Point, f64) + use<> {
        let (scales, viewpoint) = (self.scales(), self.viewpoint);
        move |row| viewpoint.project([0, 1, 2].map(|axis| scales[axis].place(row[axis].into())), width)
    }

    /// The index of the row that is drawn nearest to a place.
    #[cfg(target_arch = "wasm32")]
    pub fn row_at(&self, width: f64, (x, y): Point) -> Option<usize> {
        let project = self.projector(width);
        let distances = self.rows.rows().map(|row| project(row).0).map(|at| (at.0 - x).hypot(at.1 - y));
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// Grids on the floor and the two far walls, and ticks along three outer edges.
    fn draw_box<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (width, (sin, cos)) = (sheet.width, self.viewpoint.turn.to_radians().sin_cos());
        let (place, far_x, far_y) = (|at: [f64; 3]| self.viewpoint.project(at, width).0, sin.signum(), cos.signum());
        for (axis, scale) in self.scales().iter().enumerate() {
            let grid = |t: f64| match axis {
                0 => [[t, -far_y, -1.0], [t, far_y, -1.0], [t, far_y, 1.0]],
                1 => [[-far_x, t, -1.0], [far_x, t, -1.0], [far_x, t, 1.0]],
                _ => [[-far_y, far_x, t], [far_x, far_y, t], [far_y, -far_x, t]],
            };
            let beside = |t: f64, gap: f64| {
                let (edge, out) = (grid(t)[0], 1.0 + gap / (0.27 * width));
                match axis {
                    0 => place([t, edge[1] * out, -out]),
                    1 => place([edge[0] * out, t, -out]),
                    _ => (place(edge).0 - 1.2 * gap, place(edge).1),
                }
            };
            let ticks = scale.ticks(0.45);
            ticks.iter().map(|&(t, _)| t).chain([-1.0, 1.0]).for_each(|t| sheet.line(grid(t).map(place), RULE, 0.8));
            sheet.line([-1.0, 1.0].map(|t| place(grid(t)[0])), MUTED, 1.0);
            for (t, label) in ticks.iter().filter(|(t, _)| t.abs() < 0.9) {
                sheet.text(label, beside(*t, 11.0), Text::NOTE.centered());
            }
            let style = if axis == 2 { Text::LABEL.centered().upright() } else { Text::LABEL.centered() };
            sheet.text(&style.fitted(&self.schema.features[axis], 0.3 * width), beside(0.0, 27.0), style);
        }
    }
}

impl Figure for Cloud<'_> {
    fn height(&self, width: f64) -> f64 {
        self.legend(width).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        self.draw_box(sheet);
        let (project, opacity) = (self.projector(sheet.width), if self.trails.is_empty() { 0.7 } else { 0.4 });
        let rows =
            self.rows.rows().zip(self.labels).map(|(row, &class)| (project(row), colors::class(class).mix(opacity)));
        let mut dots: Vec<_> =
            rows.chain(self.boundary_samples.rows().map(|row| (project(row), BOUNDARY_SAMPLE.mix(0.6)))).collect();
        dots.sort_by(|a, b| b.0.1.total_cmp(&a.0.1));
        dots.into_iter().for_each(|((at, _), color)| sheet.dot(at, 1.6, color));
        trails::draw(sheet, self.sample, self.trails, |row| project(row).0);
        self.legend(sheet.width).draw(sheet);
    }
}
