//! From the baseline's score to the sample's, one feature at a time, and beneath that what opposes.

use plotters::prelude::DrawingBackend;

use super::axis::{AXIS_HEIGHT, LABEL_SHARE, LINE_HEIGHT, Lines, SMALL_CHANGE, Scale};
use super::colors::{self, INK, MUTED, NEUTRAL, RULE};
use super::labels::{Bands, LEADING, clipped, span};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::{Attribution, Explanation, Score};
use crate::data::Column;
use crate::results::Results;
use crate::words::{counted, significant};

const MOST_LINES: usize = 10;
/// A step under this share of the whole change is rounding, and is written as 0.
const NEGLIGIBLE: f64 = 1e-6;
/// The room for the heading of the opposing values.
const HEADING: f64 = 28.0;

/// A label, in full and without the value, and a size. NaN is not assessed.
type Step = ([String; 2], f64);

pub(crate) struct Waterfall {
    steps: Vec<Step>,
    opposing: Vec<Step>,
    opposing_title: String,
    /// The scores at the baseline and at the sample.
    ends: [f64; 2],
    score: Score,
    quantity: String,
    classes: [usize; 2],
    /// Whether long labels stand whole above their bars, and are not cut to fit beside them.
    keeps_labels: bool,
    /// For a row that was changed: each step's earlier size, and the earlier score.
    ghost: Option<(Vec<f64>, f64)>,
}

impl Waterfall {
    pub fn new(results: &Results, row: &Explanation, attribution: &Attribution) -> Self {
        let schema = results.schema();
        let step = |(column, size): (Column, f64)| {
            let name = crate::words::shortened(column.name(), 100);
            (
                [
                    row.value_of(column).map_or(name.clone(), |value| format!("{name} = {value}")),
                    name + row.mark_of(column),
                ],
                size,
            )
        };
        let opposing: Vec<Step> = attribution.leading_opposing(&schema).into_iter().map(step).collect();
        let least = NEGLIGIBLE * (attribution.score - attribution.baseline_score).abs();
        let size = |column: Column| {
            Some(column.sum(&attribution.attributions).into()).filter(|size: &f64| size.is_nan() || size.abs() >= least)
        };
        let steps = schema.columns().into_iter().map(|column| step((column, size(column).unwrap_or(0.0))));
        let is_of_words = row.sample.iter().all(|value| value.is_nan());
        let is_left_out =
            |(labels, size): &Step| *size == 0.0 && (is_of_words || opposing.iter().any(|(other, _)| other == labels));
        let (held, mut steps): (Vec<_>, Vec<_>) =
            steps.filter(|step| !is_left_out(step)).partition(|(_, value)| value.is_nan());
        steps.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        if steps.len() > MOST_LINES + 1 {
            let rest = steps.split_off(MOST_LINES);
            let others = counted(rest.len(), "other feature");
            steps.push(([others.clone(), others], rest.iter().map(|(_, value)| value).sum()));
        }
        steps.extend(held.into_iter().take(MOST_LINES));
        Self {
            steps,
            opposing,
            opposing_title: format!("{}: no part of the sum", results.opposing_title(attribution)),
            ends: [attribution.baseline_score, attribution.score],
            score: results.score,
            quantity: results.quantity(attribution.target, attribution.against),
            classes: [attribution.target, attribution.against],
            keeps_labels: false,
            ghost: None,
        }
    }

    /// Marks the numbers that the row had before it was changed, if those are of the same class.
    #[cfg(target_arch = "wasm32")]
    pub fn with_ghost(self, results: &Results, before: &Attribution) -> Self {
        let schema = results.schema();
        let columns = schema.columns();
        let size = |([_, name], _): &Step| {
            let column = columns.iter().find(|column| column.name() == name.trim_end_matches(" (filled in)"));
            column.map_or(f64::NAN, |column| column.sum(&before.attributions).into())
        };
        let ghost = (self.steps.iter().map(size).collect(), before.score);
        Self { ghost: (self.classes[0] == before.target).then_some(ghost), ..self }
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
        let row = |([name, _], value): &Step| {
            [name.clone(), if value.is_nan() { "not assessed".into() } else { significant(*value, 4) }]
        };
        let apart = |step: &Step| (step.0.clone().map(|label| format!("{label} ({})", self.opposing_title)), step.1);
        let opposing: Vec<Step> = self.opposing.iter().map(apart).collect();
        crate::table::Table::new(["step", &self.quantity], lines.chain(&opposing).map(row))
    }
}

impl Waterfall {
    /// The bottom of the axis.
    fn end_of_sum(&self, width: f64) -> f64 {
        let beside = (self.steps.len() + 2) as f64 * LINE_HEIGHT + AXIS_HEIGHT;
        self.bands(width).map_or(beside, |bands| bands.end(&self.quantity, width))
    }

    /// The height of an opposing value, whose label stands beside its bar or above it.
    fn opposing_height(&self, width: f64) -> f64 {
        if self.bands(width).is_none_or(|bands| bands.are_beside) { LINE_HEIGHT - 4.0 } else { LINE_HEIGHT + LEADING }
    }

    /// Hollow bars on the steps' scale, beneath the axis since they lead to no score.
    fn draw_opposing<B: DrawingBackend>(&self, sheet: &mut Sheet<B>, scale: &Scale, are_beside: bool) {
        let (top, left, height) = (self.end_of_sum(sheet.width), scale.places.0, self.opposing_height(sheet.width));
        sheet.line([(0.0, top + 3.0), (sheet.width, top + 3.0)], RULE, 1.0);
        sheet.text(&Text::TITLE.fitted(&self.opposing_title, sheet.width), (2.0, top + HEADING - 11.0), Text::TITLE);
        for (line, ([full, short], size)) in (1..).zip(&self.opposing) {
            let middle = top + HEADING + f64::from(line) * height - 10.0;
            if are_beside {
                let label = if span(full, Text::LABEL) <= left - 2.0 {
                    full.clone()
                } else {
                    Text::LABEL.fitted(short, left - 12.0)
                };
                sheet.text(&label, (left - 10.0, middle), Text::LABEL.right());
            } else {
                sheet.text(&clipped(full, sheet.width - 4.0, Text::LABEL), (2.0, middle - LEADING - 2.0), Text::LABEL);
            }
            let right = (left + scale.place(size.abs()) - scale.place(0.0)).min(sheet.width - 60.0);
            let color = colors::class(self.classes[usize::from(*size < 0.0)]);
            sheet.hollow(Rect::spanning((left, middle - 6.0), (right, middle + 6.0)), color);
            sheet.text(&signed(*size), (right + 6.0, middle), Text::NOTE);
        }
    }
}

fn signed(size: f64) -> String {
    format!("{}{}", if size > 0.0 { "+" } else { "" }, significant(size, 2))
}

impl Figure for Waterfall {
    fn height(&self, width: f64) -> f64 {
        let opposing = HEADING + self.opposing.len() as f64 * self.opposing_height(width) + 2.0;
        self.end_of_sum(width) + if self.opposing.is_empty() { 0.0 } else { opposing }
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let mut levels = vec![self.ends[0]];
        self.steps
            .iter()
            .for_each(|(_, step)| levels.push(levels[levels.len() - 1] + if step.is_nan() { 0.0 } else { *step }));
        let reach = self.ends[0] + SMALL_CHANGE.copysign(self.ends[1] - self.ends[0]);
        let earlier =
            self.ghost.iter().flat_map(|(sizes, _)| levels.iter().zip(sizes).map(|(level, size)| level + size));
        let earlier = earlier.enumerate().filter(|(_, level)| !level.is_nan());
        let earlier_score = self.ghost.as_ref().map(|(_, score)| *score);
        let others = earlier.clone().map(|(_, level)| level).chain(earlier_score).chain(self.ends).chain([reach]);
        let scale = |places| Scale::covering(levels.iter().copied().chain(others.clone()), places);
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
        if !self.opposing.is_empty() {
            self.draw_opposing(sheet, &scale, are_beside);
        }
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
            let label = if step.is_nan() { "not assessed".into() } else { signed(step) };
            sheet.text(&label, (from.max(to) + 6.0, middle), Text::NOTE);
        }
        for (index, end) in earlier {
            let beneath = middles[index + 1] + 9.5;
            sheet.line([(scale.place(levels[index]), beneath), (scale.place(end), beneath)], NEUTRAL, 2.5);
        }
        if let Some(score) = earlier_score {
            let beneath = middles[self.steps.len() + 1] + 9.5;
            sheet.line([self.ends[0], score].map(|score| (scale.place(score), beneath)), NEUTRAL, 2.5);
        }
        for (line, score) in [0, self.steps.len() + 1].into_iter().zip(self.ends) {
            sheet.dot((scale.place(score), middles[line]), 4.5, INK);
            sheet.text(&self.score.written(score), (scale.place(score) + 9.0, middles[line]), Text::TITLE);
        }
    }
}
