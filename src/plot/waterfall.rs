//! From the baseline's score to the sample's, one feature at a time.

use plotters::prelude::DrawingBackend;

use super::axis::{AXIS_HEIGHT, LABEL_SHARE, LINE_HEIGHT, Lines, SMALL_CHANGE, Scale};
use super::colors::{self, INK, MUTED};
use super::labels::Bands;
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::{Attribution, Score};
use crate::job::Results;
use crate::words::{counted, significant};

const MOST_LINES: usize = 10;

pub(crate) struct Waterfall {
    /// Each step's label, in full and without the value, and its size. NaN is not assessed.
    steps: Vec<([String; 2], f64)>,
    /// The scores at the baseline and at the sample.
    ends: [f64; 2],
    score: Score,
    quantity: String,
    classes: [usize; 2],
    /// Whether long labels stand whole above their bars, and are not cut to fit beside them.
    keeps_labels: bool,
}

impl Waterfall {
    pub fn new(results: &Results, sample: &[f32], attribution: &Attribution) -> Self {
        let schema = results.schema();
        let steps = schema.columns().into_iter().map(|column| {
            let name = crate::words::shortened(column.name(), 100);
            (
                [column.describe(sample).map_or(name.clone(), |value| format!("{name} = {value}")), name],
                f64::from(column.sum(&attribution.attributions)),
            )
        });
        let (held, mut steps): (Vec<_>, Vec<_>) = steps.partition(|(_, value)| value.is_nan());
        steps.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        if steps.len() > MOST_LINES + 1 {
            let rest = steps.split_off(MOST_LINES);
            let others = counted(rest.len(), "other feature");
            steps.push(([others.clone(), others], rest.iter().map(|(_, value)| value).sum()));
        }
        steps.extend(held.into_iter().take(MOST_LINES));
        Self {
            steps,
            ends: [attribution.baseline_score, attribution.score],
            score: results.score,
            quantity: results.quantity(attribution.target, attribution.against),
            classes: [attribution.target, attribution.against],
            keeps_labels: false,
        }
    }

    /// For print, where no table or tooltip has the rest of a label.
    pub fn with_whole_labels(self) -> Self {
        Self { keeps_labels: true, ..self }
    }

    /// The labels of the baseline, the steps and the sample. `pick` chooses between a step's two.
    fn labels<'a>(&'a self, pick: impl Fn(&'a [String; 2]) -> &'a str) -> Vec<&'a str> {
        ["baseline"].into_iter().chain(self.steps.iter().map(|(labels, _)| pick(labels))).chain(["sample"]).collect()
    }

    fn bands(&self, width: f64) -> Option<Bands> {
        self.keeps_labels.then(|| Bands::new(self.labels(|[full, _]| full).into_iter(), width, 2.0, LINE_HEIGHT - 4.0))
    }

    #[cfg(target_arch = "wasm32")]
    pub fn table(&self) -> crate::table::Table {
        let [from, to] = [("baseline", self.ends[0]), ("sample", self.ends[1])]
            .map(|(name, score)| ([name; 2].map(str::to_owned), score));
        let lines = [&from].into_iter().chain(&self.steps).chain([&to]);
        let row = |([name, _], value): &([String; 2], f64)| {
            [name.clone(), if value.is_nan() { "not assessed".into() } else { significant(*value, 4) }]
        };
        crate::table::Table::new(["step", &self.quantity], lines.map(row))
    }
}

impl Figure for Waterfall {
    fn height(&self, width: f64) -> f64 {
        let beside = (self.steps.len() + 2) as f64 * LINE_HEIGHT + AXIS_HEIGHT;
        self.bands(width).map_or(beside, |bands| bands.end(&self.quantity, width))
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let mut levels = vec![self.ends[0]];
        self.steps
            .iter()
            .for_each(|(_, step)| levels.push(levels[levels.len() - 1] + if step.is_nan() { 0.0 } else { *step }));
        let reach = self.ends[0] + SMALL_CHANGE.copysign(self.ends[1] - self.ends[0]);
        let scale = |places| Scale::covering(levels.iter().copied().chain(self.ends).chain([reach]), places);
        let (all, width) = (0..self.steps.len() + 2, sheet.width);
        let (scale, middles, are_beside): (_, Vec<f64>, _) = if let Some(bands) = self.bands(width) {
            let scale = scale((bands.left, width - 92.0));
            bands.draw(sheet, &scale, &self.quantity);
            (scale, all.map(|line| bands.middle(line)).collect(), bands.are_beside)
        } else {
            // A value that is cut off would read as another number.
            let fits = |label: &str| Text::LABEL.width(label) <= LABEL_SHARE * width;
            let names = self.labels(|[full, short]| if fits(full) { full } else { short });
            let lines = Lines::draw(sheet, &names, 0.0, LINE_HEIGHT);
            let scale = scale((lines.left, lines.right - 80.0));
            lines.draw_axis(sheet, &scale, &self.quantity);
            (scale, all.map(|line| lines.middle(line)).collect(), true)
        };
        // The joints would cross labels that stand between the bars.
        for (&level, ends) in levels.iter().zip(middles.windows(2)).filter(|_| are_beside) {
            sheet.line(ends.iter().map(|&y| (scale.place(level), y)), MUTED, 1.0);
        }
        for (index, (&(_, step), levels)) in self.steps.iter().zip(levels.windows(2)).enumerate() {
            let (middle, [from, to]) = (middles[index + 1], [scale.place(levels[0]), scale.place(levels[1])]);
            sheet.fill(
                Rect::spanning((from, middle - 7.0), (to, middle + 7.0)),
                colors::class(self.classes[usize::from(step < 0.0)]),
            );
            let label = if step.is_nan() {
                "not assessed".into()
            } else {
                format!("{}{}", if step > 0.0 { "+" } else { "" }, significant(step, 2))
            };
            sheet.text(&label, (from.max(to) + 6.0, middle), Text::NOTE);
        }
        for (line, score) in [0, self.steps.len() + 1].into_iter().zip(self.ends) {
            sheet.dot((scale.place(score), middles[line]), 4.5, INK);
            sheet.text(&self.score.written(score), (scale.place(score) + 9.0, middles[line]), Text::TITLE);
        }
    }
}
