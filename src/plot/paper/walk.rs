//! One walk of Informed Baseline Search, up to one of its points.

use plotters::prelude::DrawingBackend;

use crate::plot::MapFigure;
use crate::plot::colors::{BOUNDARY_SAMPLE, INK, MUTED, PAPER};
use crate::plot::frame::Mark;
use crate::plot::sheet::{Figure, Sheet};

const PULL: Mark = Mark::Baseline(MUTED, PAPER);

pub(crate) struct Walk<'a> {
    pub map: MapFigure<'a>,
    /// From the start to the newest point.
    pub points: Vec<[f32; 2]>,
    /// The row that pulled the last step, unless the root finder made it.
    pub pulled_by: Option<[f32; 2]>,
}

impl Walk<'_> {
    fn legend_entries(&self) -> Vec<(Mark, String)> {
        let last = if self.pulled_by.is_some() {
            (PULL, "the row that pulls")
        } else {
            (Mark::Dot(BOUNDARY_SAMPLE, 5.0), "boundary sample")
        };
        [(Mark::Sample, "start"), last].map(|(mark, name)| (mark, name.to_owned())).to_vec()
    }
}

impl Figure for Walk<'_> {
    fn height(&self, width: f64) -> f64 {
        self.map.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let frame = self.map.frame(sheet.width);
        self.map.draw_background(sheet, 0.25);
        let places: Vec<_> = self.points.iter().map(|&point| frame.place(point)).collect();
        let [.., before, last] = places[..] else { return };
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
                sheet.dot(last, 7.0, PAPER);
                sheet.dot(last, 5.0, BOUNDARY_SAMPLE);
            }
        }
        Mark::Sample.draw(sheet, places[0]);
        frame.legend(self.legend_entries()).draw(sheet);
    }
}
