//! From the baseline's score to the sample's, one feature at a time.

use plotters::prelude::DrawingBackend;

use super::axis::{AXIS_HEIGHT, LABEL_SHARE, LINE_HEIGHT, Lines, SMALL_CHANGE, Scale};
use super::colors::{self, INK, MUTED};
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
}

impl Waterfall {
    pub fn new(results: &Results, sample: &[f32], attribution: &Attribution) -> Self {
        let schema = results.schema();
        let steps = schema.columns().into_iter().map(|column| {
            let name = crate::words::shortened(column.name(), 26);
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
        }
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
    fn height(&self, _: f64) -> f64 {
        (self.steps.len() + 2) as f64 * LINE_HEIGHT + AXIS_HEIGHT
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        // A value that is cut off would read as another number.
        let fits = |label: &str| Text::LABEL.width(label) <= LABEL_SHARE * sheet.width;
        let names: Vec<&str> = ["baseline"]
            .into_iter()
            .chain(self.steps.iter().map(|([full, short], _)| if fits(full) { full } else { short }.as_str()))
            .chain(["sample"])
            .collect();
        let lines = Lines::draw(sheet, &names, 0.0, LINE_HEIGHT);
        let mut levels = vec![self.ends[0]];
        self.steps
            .iter()
            .for_each(|(_, step)| levels.push(levels[levels.len() - 1] + if step.is_nan() { 0.0 } else { *step }));
        let reach = self.ends[0] + SMALL_CHANGE.copysign(self.ends[1] - self.ends[0]);
        let scale =
            Scale::covering(levels.iter().copied().chain(self.ends).chain([reach]), (lines.left, lines.right - 80.0));
        lines.draw_axis(sheet, &scale, &self.quantity);
        for (index, &level) in levels.iter().enumerate() {
            sheet.line(
                [(scale.place(level), lines.middle(index)), (scale.place(level), lines.middle(index + 1))],
                MUTED,
                1.0,
            );
        }
        for (index, (&(_, step), levels)) in self.steps.iter().zip(levels.windows(2)).enumerate() {
            let (middle, [from, to]) = (lines.middle(index + 1), [scale.place(levels[0]), scale.place(levels[1])]);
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
            sheet.dot((scale.place(score), lines.middle(line)), 4.5, INK);
            sheet.text(&self.score.written(score), (scale.place(score) + 9.0, lines.middle(line)), Text::TITLE);
        }
    }
}
