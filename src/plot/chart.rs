//! Curves over one axis.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::axis::Scale;
use super::colors::{self, INK, MUTED, NEUTRAL};
use super::frame::{Mark, PlotFrame};
use super::sheet::{Figure, Sheet, Text};
use crate::numeric::extent;
use crate::results::{Comparison, Curves};

const LEAST_HEIGHT: f64 = 130.0;

pub(crate) struct Series {
    pub name: String,
    pub color: RGBColor,
    pub width: f64,
    pub points: Vec<[f64; 2]>,
}

pub(crate) struct Chart {
    pub titles: [String; 2],
    pub series: Vec<Series>,
    /// Places on the horizontal axis to mark with a line, each with a word.
    pub events: Vec<(f64, String)>,
    /// Values that the vertical axis must reach, beside the curves' own.
    pub reach: Vec<f64>,
    pub aspect: f64,
}

impl Chart {
    /// The deletion and the insertion curves of a comparison, if it has them.
    pub fn of_comparison(comparison: &Comparison) -> Option<[Self; 2]> {
        let chart = |done: &str, of: fn(&Curves) -> &[f64]| {
            let series = |name: &str, color, width, curves| Series {
                name: crate::words::shortened(name, 30),
                color,
                width,
                points: comparison.shares.iter().zip(of(curves)).map(|(&share, &value)| [share, value]).collect(),
            };
            let entries = comparison.entries.iter().enumerate().map(|(index, entry)| match index {
                0 => series(&entry.name, INK, 2.6, &entry.curves),
                _ => series(&entry.name, colors::series(index - 1), 1.5, &entry.curves),
            });
            Self {
                titles: [format!("share of the features {done}"), "probability of the target".into()],
                series: entries
                    .chain([series(
                        "random order",
                        colors::blend(colors::PAPER, NEUTRAL, 0.45),
                        4.0,
                        &comparison.random_order,
                    )])
                    .collect(),
                events: Vec::new(),
                reach: vec![0.0, 1.0],
                aspect: 0.62,
            }
        };
        let has_curves = !comparison.random_order.deletion.is_empty();
        has_curves.then(|| [chart("deleted", |curves| &curves.deletion), chart("put back", |curves| &curves.insertion)])
    }

    /// The gradient along a path. `None` without the path's points, or with over three features that move.
    #[cfg(target_arch = "wasm32")]
    pub fn along_path(results: &crate::results::Results, numbers: &crate::attribution::Attribution) -> Option<Self> {
        let (path, is_standardized) = (&numbers.path, results.metric != crate::data::Metric::Euclidean);
        let features: Vec<usize> =
            (0..results.features.len()).filter(|&feature| !numbers.attributions[feature].is_nan()).collect();
        if features.len() > 3 {
            return None;
        }
        let series = |(&feature, (color, width)): (&usize, (RGBColor, f64))| {
            let unit = if is_standardized { results.deviations[feature] } else { 1.0 };
            let points = path.iter().map(|point| [point.position, (unit * point.gradient[feature]).into()]).collect();
            Series {
                name: format!("by {}", crate::words::shortened(&results.features[feature], 24)),
                color,
                width,
                points,
            }
        };
        let shift = results.head().second_threshold().map_or(0.0, crate::numeric::logit);
        let tie = match results.score {
            crate::settings::Score::Output => results.head().threshold().unwrap_or(f64::NAN),
            // One logit does not show where the boundary is.
            crate::settings::Score::ClassLogit => f64::NAN,
            score => score.of(if numbers.target == 1 { shift } else { -shift }),
        };
        let crossings = path.get(1..)?.windows(2).filter(|ends| (ends[0].score > tie) != (ends[1].score > tie));
        let event = |(index, ends): (usize, &[crate::attribution::PathPoint])| {
            (f64::midpoint(ends[0].position, ends[1].position), if index == 0 { "crosses" } else { "" }.to_owned())
        };
        Some(Self {
            titles: ["from baseline (0) to sample (1)", if is_standardized { "gradient, per SD" } else { "gradient" }]
                .map(str::to_owned),
            // Where two curves are the same, the wider one shows beneath the other.
            series: features
                .iter()
                .zip([(INK, 1.5), (colors::series(2), 3.5), (colors::series(6), 2.2)])
                .map(series)
                .collect(),
            events: crossings.enumerate().map(event).collect(),
            reach: vec![0.0],
            aspect: 0.3,
        })
    }

    /// The series share their places on the horizontal axis.
    #[cfg(target_arch = "wasm32")]
    pub fn table(&self) -> crate::table::Table {
        let places = self.series.first().map_or(&[][..], |series| &series.points);
        let row = |(index, [across, _]): (usize, &[f64; 2])| {
            let values = self.series.iter().filter_map(move |series| Some(series.points.get(index)?[1]));
            [*across].into_iter().chain(values).map(crate::words::number)
        };
        let header = [&self.titles[0]].into_iter().chain(self.series.iter().map(|series| &series.name));
        crate::table::Table::new(header, places.iter().enumerate().map(row))
    }

    fn frame(&self, width: f64) -> PlotFrame {
        let along = |axis: usize| self.series.iter().flat_map(|series| &series.points).map(move |point| point[axis]);
        let up = Scale::covering(along(1).chain(self.reach.iter().copied()), (0.0, 1.0));
        PlotFrame::new(width, self.aspect.max(LEAST_HEIGHT / width), [extent(along(0)), up.values])
    }

    fn legend_entries(&self) -> Vec<(Mark, String)> {
        self.series
            .iter()
            .map(|series| (Mark::Line(series.color, series.width.max(2.2)), series.name.clone()))
            .collect()
    }
}

impl Figure for Chart {
    fn height(&self, width: f64) -> f64 {
        self.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let frame = self.frame(sheet.width);
        let (rect, zero) = (frame.rect, frame.up.place(0.0));
        if (rect.top..rect.bottom()).contains(&zero) {
            sheet.line([(rect.left, zero), (rect.right(), zero)], colors::RULE, 1.0);
        }
        for (at, word) in &self.events {
            let x = frame.across.place(*at);
            sheet.dashes([(x, rect.top), (x, rect.bottom())], MUTED, 1.0);
            match x + 6.0 + Text::NOTE.width(word) < rect.right() {
                true => sheet.text(word, (x + 6.0, rect.top + 11.0), Text::NOTE),
                false => sheet.text(word, (x - 6.0, rect.top + 11.0), Text::NOTE.right()),
            }
        }
        for series in self.series.iter().rev() {
            sheet.line(series.points.iter().map(|&point| frame.place(point)), series.color, series.width);
        }
        frame.draw_axes(sheet, self.titles.each_ref().map(String::as_str));
        frame.legend(self.legend_entries()).draw(sheet);
    }
}
