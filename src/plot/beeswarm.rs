//! Every row's attribution for each feature, coloured by the feature's value.

use std::collections::HashMap;

use plotters::prelude::{Color, DrawingBackend};
use plotters::style::RGBColor;

use super::axis::{AXIS_HEIGHT, Lines, Scale};
use super::colors::{self, INK, NEGATIVE, NEUTRAL, POSITIVE};
use super::sheet::{Figure, Rect, Sheet, Text};

const LINE_HEIGHT: f64 = 36.0;
const LEGEND_HEIGHT: f64 = 28.0;
const RADIUS: f64 = 2.0;

pub(crate) struct SwarmPoint {
    pub attribution: f64,
    /// The rank of the feature's value, from 0 to 1. A category has none.
    pub rank: Option<f64>,
    pub is_misclassified: bool,
}

pub(crate) struct Swarm {
    pub name: String,
    pub points: Vec<SwarmPoint>,
}

pub(crate) struct Beeswarm {
    pub swarms: Vec<Swarm>,
    pub quantity: String,
}

fn rank_color(rank: f64) -> RGBColor {
    colors::blend(RGBColor(200, 196, 204), if rank < 0.5 { NEGATIVE } else { POSITIVE }, (2.0 * rank - 1.0).abs())
}

impl Figure for Beeswarm {
    fn height(&self, _: f64) -> f64 {
        LEGEND_HEIGHT + self.swarms.len() as f64 * LINE_HEIGHT + AXIS_HEIGHT
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let lines = Lines::draw(
            sheet,
            &self.swarms.iter().map(|swarm| swarm.name.as_str()).collect::<Vec<_>>(),
            LEGEND_HEIGHT,
            LINE_HEIGHT,
        );
        let all = || self.swarms.iter().flat_map(|swarm| &swarm.points);
        let scale =
            Scale::covering(all().map(|point| point.attribution).chain([0.0]), (lines.left, lines.right - 12.0));
        lines.draw_axis(sheet, &scale, &self.quantity);
        for (index, swarm) in self.swarms.iter().enumerate() {
            // Points that share a column take turns above and below its middle.
            let mut heights = HashMap::new();
            let mut stack = |point: &SwarmPoint| {
                let height: &mut i32 =
                    heights.entry((scale.place(point.attribution) / (2.0 * RADIUS)) as i64).or_default();
                *height += 1;
                f64::from(*height / 2 * if *height % 2 == 0 { 1 } else { -1 })
            };
            let levels: Vec<f64> = swarm.points.iter().map(&mut stack).collect();
            let spacing = (0.42 * LINE_HEIGHT / levels.iter().fold(1.0, |most: f64, level| most.max(level.abs())))
                .min(1.6 * RADIUS);
            let placed = || {
                swarm.points.iter().zip(&levels).map(|(point, level)| {
                    (point, (scale.place(point.attribution), lines.middle(index) + level * spacing))
                })
            };
            placed().for_each(|(point, at)| sheet.dot(at, RADIUS, point.rank.map_or(NEUTRAL, rank_color).mix(0.85)));
            placed().filter(|(point, _)| point.is_misclassified).for_each(|(_, at)| sheet.ring(at, RADIUS + 1.6, INK));
        }
        let left = lines.left + Text::NOTE.width("value: low") + 6.0;
        sheet.text("value: low", (left - 6.0, 10.0), Text::NOTE.right());
        sheet.raster(
            Rect { left, top: 6.0, width: 80.0, height: 8.0 },
            32,
            (0..32).map(|step| rank_color(f64::from(step) / 31.0)),
            true,
        );
        sheet.text("high", (left + 86.0, 10.0), Text::NOTE);
        if all().any(|point| point.is_misclassified) {
            sheet.ring((left + 140.0, 10.0), RADIUS + 1.6, INK);
            sheet.text("misclassified", (left + 150.0, 10.0), Text::NOTE);
        }
    }
}
