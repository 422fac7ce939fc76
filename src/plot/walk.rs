//! One walk of Informed Baseline Search, up to one of its points.

use plotters::prelude::DrawingBackend;

use super::MapFigure;
use super::colors::{BOUNDARY_SAMPLE, INK, MUTED, PAPER};
use super::frame::Mark;
use super::sheet::{Figure, Sheet};

const PULL: Mark = Mark::Baseline(MUTED, PAPER);

pub(crate) struct Walk<'a> {
    pub map: MapFigure<'a>,
    /// From the start to the newest point.
    pub points: Vec<[f32; 2]>,
    /// The row that pulled the last step, unless the root finder made it.
    pub pulled_by: Option<[f32; 2]>,
    pub has_arrived: bool,
}

impl Walk<'_> {
    fn legend_entries(&self) -> Vec<(Mark, String)> {
        let own = [(Mark::Sample, "start"), (PULL, "the row that pulls"), (Mark::Dot(BOUNDARY_SAMPLE, 5.0), "end")];
        self.map.legend_entries().into_iter().chain(own.map(|(mark, name)| (mark, name.to_owned()))).collect()
    }
}

impl Figure for Walk<'_> {
    fn height(&self, width: f64) -> f64 {
        self.map.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let frame = self.map.frame(sheet.width);
        if self.map.1.background {
            self.map.draw_background(sheet, 0.25);
            frame.legend(self.legend_entries()).draw(sheet);
        }
        let places: Vec<_> = self.points.iter().map(|&point| frame.place(point)).collect();
        let Some(&start) = places.first().filter(|_| self.map.1.path) else { return };
        if let [.., before, last] = places[..] {
            sheet.line(places[..places.len() - 1].iter().copied(), MUTED, 1.6);
            places[1..places.len() - 1].iter().for_each(|&place| sheet.dot(place, 2.6, MUTED));
            match self.pulled_by.map(|row| frame.place(row)) {
                Some(row) => {
                    sheet.dashes([last, row], INK, 1.0);
                    PULL.draw(sheet, row);
                    sheet.arrow(before, last, INK, 2.2);
                }
                None => {
                    sheet.line([before, last], INK, 2.2);
                    sheet.dot(last, 3.5, INK);
                }
            }
        }
        Mark::Sample.draw(sheet, start);
        if let (true, Some(&end)) = (self.has_arrived, places.last()) {
            sheet.dot(end, 7.0, PAPER);
            sheet.dot(end, 5.0, BOUNDARY_SAMPLE);
        }
    }
}
