//! Rows as dots along their attributions: in one swarm for each column, or in one for each of a column's categories.

use std::collections::HashMap;

use plotters::prelude::{Color, DrawingBackend};
use plotters::style::RGBColor;

use super::axis::Scale;
use super::colors::{self, INK, NEGATIVE, NEUTRAL, PAPER, POSITIVE};
use super::dependence::{dot_color, draw_title, title_height};
use super::labels::{Bands, span};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::numeric::mid_rank;
use crate::results::Dependence;

const BAND_HEIGHT: f64 = 30.0;
const LEGEND_HEIGHT: f64 = 22.0;
const RADIUS: f64 = 1.6;

struct Swarm {
    name: String,
    dots: Vec<(f64, RGBColor)>,
    /// With the standard deviation.
    mean: Option<[f64; 2]>,
}

pub(crate) struct Beeswarm {
    swarms: Vec<Swarm>,
    /// Without one, the figure has the key to its colours there.
    title: Option<String>,
    quantity: String,
}

fn rank_color(rank: f64) -> RGBColor {
    colors::blend(RGBColor(200, 196, 204), if rank < 0.5 { NEGATIVE } else { POSITIVE }, (2.0 * rank - 1.0).abs())
}

impl Beeswarm {
    /// Of a column's categories, this many of the most frequent are drawn.
    pub const MOST_STRIPS: usize = 12;

    /// The dots are coloured by the rank of the column's value.
    pub fn of_columns(columns: &[Dependence], quantity: String) -> Self {
        let swarm = |column: &Dependence| {
            let mut sorted: Vec<f64> = column.points.iter().filter_map(|point| point.value.number()).collect();
            sorted.sort_by(f64::total_cmp);
            let dots = column.points.iter().map(|point| {
                let color = point.value.number().map_or(NEUTRAL, |value| rank_color(mid_rank(&sorted, &value)));
                (point.attribution.into(), if point.is_filled { colors::FILLED } else { color })
            });
            Swarm { name: column.column.clone(), dots: dots.collect(), mean: None }
        };
        Self { swarms: columns.iter().map(swarm).collect(), title: None, quantity }
    }

    /// The dots are coloured by the rows' predicted classes.
    pub fn of_categories(column: &Dependence, quantity: String) -> Self {
        let mut by_size: Vec<usize> = (0..column.bins.len()).collect();
        by_size.sort_by_key(|&bin| std::cmp::Reverse(column.bins[bin].rows));
        by_size.truncate(Self::MOST_STRIPS);
        by_size.sort_unstable();
        let swarms = by_size.into_iter().map(|bin| &column.bins[bin]).map(|bin| {
            let own = column.points.iter().filter(|point| point.value == bin.value);
            let dots = own.map(|point| (point.attribution.into(), dot_color(point)));
            Swarm { name: bin.value.written(), dots: dots.collect(), mean: Some([bin.mean, bin.deviation]) }
        });
        Self { swarms: swarms.collect(), title: Some(column.column.clone()), quantity }
    }

    fn bands(&self, width: f64) -> Bands {
        let names = self.swarms.iter().map(|swarm| swarm.name.as_str());
        match &self.title {
            Some(title) => {
                let height = (190.0 / self.swarms.len() as f64).clamp(BAND_HEIGHT, 70.0);
                Bands::new(names, width, title_height(title, width), height)
            }
            None => Bands::new(names, width, LEGEND_HEIGHT, BAND_HEIGHT),
        }
    }

    fn draw_key<B: DrawingBackend>(sheet: &mut Sheet<B>) {
        let right = sheet.width - span("high", Text::NOTE) - 8.0;
        let bar = Rect { left: right - 80.0, top: 5.0, width: 80.0, height: 8.0 };
        sheet.text("the column's value: low", (bar.left - 6.0, 9.0), Text::NOTE.right());
        sheet.raster(bar, 32, (0..32).map(|step| rank_color(f64::from(step) / 31.0)), true);
        sheet.text("high", (right + 6.0, 9.0), Text::NOTE);
    }
}

impl Figure for Beeswarm {
    fn height(&self, width: f64) -> f64 {
        self.bands(width).end(&self.quantity, width)
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let bands = self.bands(sheet.width);
        let spread = |[mean, deviation]: [f64; 2]| [mean - deviation, mean + deviation];
        let values = self
            .swarms
            .iter()
            .flat_map(|swarm| swarm.dots.iter().map(|dot| dot.0).chain(swarm.mean.into_iter().flat_map(spread)));
        let scale = Scale::covering(values.chain([0.0]), (bands.left, sheet.width - 8.0));
        bands.draw(sheet, &scale, &self.quantity);
        match &self.title {
            Some(title) => draw_title(sheet, title),
            None => Self::draw_key(sheet),
        }
        let reach = 0.8 * (bands.bottom() - bands.middle(self.swarms.len() - 1));
        for (band, swarm) in self.swarms.iter().enumerate() {
            // Dots that share a column take turns above and below its middle. A crowded column is squeezed by itself,
            // so that the many rows at zero do not flatten the rest.
            let column = |value: f64| (scale.place(value) / (2.0 * RADIUS)) as i64;
            let (mut counts, mut turns) = (HashMap::<_, f64>::new(), HashMap::<_, i32>::new());
            swarm.dots.iter().for_each(|dot| *counts.entry(column(dot.0)).or_default() += 1.0);
            let tallest = counts.values().copied().fold(1.0, f64::max);
            let y = bands.middle(band);
            for &(value, color) in &swarm.dots {
                let (count, turn) = (counts[&column(value)], turns.entry(column(value)).or_default());
                *turn += 1;
                let level = f64::from(*turn / 2 * if *turn % 2 == 0 { 1 } else { -1 });
                let spacing = (2.0 * reach * (count / tallest).sqrt() / count).min(1.6 * RADIUS);
                sheet.dot((scale.place(value), y + level * spacing), RADIUS, color.mix(0.8));
            }
            if let Some(mean) = swarm.mean {
                sheet.line(spread(mean).map(|end| (scale.place(end), y)), INK, 1.5);
                sheet.dot((scale.place(mean[0]), y), 4.6, PAPER);
                sheet.dot((scale.place(mean[0]), y), 3.4, INK);
            }
        }
    }
}
