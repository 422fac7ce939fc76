//! One feature's values in each class, with where some baselines lie and which way their gradients point.

use plotters::prelude::{Color, DrawingBackend};
use plotters::style::RGBColor;

use super::axis::Scale;
use super::colors::{self, INK};
use super::frame::{Mark, PlotFrame};
use super::sheet::{Figure, Sheet};

const BINS: usize = 32;
const ARROW: f64 = 24.0;
/// The room above the bars, for the arrows, as a share of the tallest.
const HEADROOM: f64 = 0.55;

pub(crate) struct Pointer {
    pub name: String,
    pub color: RGBColor,
    pub value: f64,
    pub gradient: f64,
}

pub(crate) struct Histograms {
    pub title: String,
    /// Each with its index and its name.
    pub classes: [(usize, String); 2],
    pub of_class: [Vec<f64>; 2],
    pub sample: f64,
    pub pointers: Vec<Pointer>,
}

impl Histograms {
    fn counts(&self) -> ((f64, f64), [[f64; BINS]; 2]) {
        let (low, high) = Scale::covering(
            self.of_class
                .iter()
                .flatten()
                .copied()
                .chain(self.pointers.iter().map(|pointer| pointer.value))
                .chain([self.sample]),
            (0.0, 1.0),
        )
        .values;
        let counts = self.of_class.each_ref().map(|values| {
            let mut counts = [0.0; BINS];
            values
                .iter()
                .for_each(|value| counts[(((value - low) / (high - low) * BINS as f64) as usize).min(BINS - 1)] += 1.0);
            counts
        });
        ((low, high), counts)
    }

    #[cfg(target_arch = "wasm32")]
    pub fn table(&self) -> crate::table::Table {
        let ((low, high), counts) = self.counts();
        let row = |bin: usize| {
            let edge = crate::words::significant(low + (high - low) * bin as f64 / BINS as f64, 4);
            [edge, counts[0][bin].to_string(), counts[1][bin].to_string()]
        };
        let classes = self.classes.iter().map(|(_, name)| crate::words::class(name));
        crate::table::Table::new(["from".to_owned()].into_iter().chain(classes), (0..BINS).map(row))
    }

    fn frame(&self, width: f64) -> PlotFrame {
        let (range, counts) = self.counts();
        PlotFrame::new(
            width,
            0.72,
            [range, (0.0, (1.0 + HEADROOM) * counts.as_flattened().iter().copied().fold(1.0, f64::max))],
        )
    }

    fn legend_entries(&self) -> Vec<(Mark, String)> {
        let classes =
            self.classes.iter().map(|(class, name)| (Mark::Dot(colors::class(*class), 4.0), crate::words::class(name)));
        let baselines = self.pointers.iter().map(|pointer| (Mark::Baseline(INK, pointer.color), pointer.name.clone()));
        classes.chain([(Mark::Sample, "sample".into())]).chain(baselines).collect()
    }
}

impl Figure for Histograms {
    fn height(&self, width: f64) -> f64 {
        self.frame(width).legend(self.legend_entries()).bottom
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let (frame, ((low, high), counts)) = (self.frame(sheet.width), self.counts());
        let edge = |bin: usize| low + (high - low) * bin as f64 / BINS as f64;
        for (&(class, _), counts) in self.classes.iter().zip(&counts) {
            let tops = counts.iter().enumerate().flat_map(|(bin, &count)| [[edge(bin), count], [edge(bin + 1), count]]);
            let outline: Vec<_> =
                [[low, 0.0]].into_iter().chain(tops).chain([[high, 0.0]]).map(|at| frame.place(at)).collect();
            sheet.polygon(outline.clone(), colors::class(class).mix(0.3));
            sheet.line(outline, colors::class(class), 1.0);
        }
        for (index, pointer) in self.pointers.iter().enumerate() {
            let (x, y) = (frame.across.place(pointer.value), frame.rect.top + 12.0 + 14.0 * index as f64);
            sheet.line([(x, y), (x, frame.rect.bottom())], pointer.color, 1.6);
            if pointer.gradient != 0.0 {
                sheet.arrow((x, y), (x + ARROW.copysign(pointer.gradient), y), pointer.color, 2.0);
            }
            Mark::Baseline(INK, pointer.color).draw(sheet, (x, y));
        }
        frame.draw_axes(sheet, [&self.title, "images"]);
        Mark::Sample.draw(sheet, (frame.across.place(self.sample), frame.rect.bottom() - 7.0));
        frame.legend(self.legend_entries()).draw(sheet);
    }
}
