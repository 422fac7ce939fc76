//! One explanation as bars: the attributions and, for IG, the two factors whose product they are.

use plotters::prelude::DrawingBackend;
use plotters::style::RGBColor;

use super::axis::{LABEL_SHARE, LINE_HEIGHT, Lines, NEGLIGIBLE, SMALL_CHANGE, Scale};
use super::colors::{self, MUTED, NEUTRAL};
use super::sheet::{Figure, Rect, Sheet, Text};
use crate::attribution::Attribution;
use crate::data::{Column, Metric};
use crate::results::Results;
use crate::words::{self, counted, significant};

const MOST_LINES: usize = 10;
const HEADER: f64 = 40.0;
const KEY_HEIGHT: f64 = 16.0;
/// With less room beside the names than this for each panel after the first, they stand one above another.
const LEAST_WIDTH_ABREAST: f64 = 200.0;

struct Line {
    name: String,
    /// One for each panel. `None` is not defined, and NaN is not assessed.
    values: [Option<f64>; 3],
    /// It takes the attribution's place in the first panel, as a hollow bar.
    opposing: Option<f64>,
}

impl Line {
    fn of(column: &Column, attribution: &Attribution, others: [Option<f64>; 2]) -> Self {
        let sum = |values: &[f32]| f64::from(column.sum(values));
        let (own, opposing) = (sum(&attribution.attributions), &attribution.opposing);
        let opposing = (!opposing.is_empty()).then(|| sum(opposing)).filter(|value| value.abs() > own.abs());
        Self { name: column.name().to_owned(), values: [Some(own), others[0], others[1]], opposing }
    }

    fn shown(&self, panel: usize) -> Option<f64> {
        self.opposing.filter(|_| panel == 0).or(self.values[panel])
    }
}

pub(crate) struct Bars {
    lines: Vec<Line>,
    /// Each panel's title and subtitle.
    panels: Vec<[String; 2]>,
    /// The colours of a positive and a negative value in the first panel.
    colors: [RGBColor; 2],
    /// How many of the first panels have those colours.
    colored: usize,
    /// The first panel's scale reaches at least this far.
    least: f64,
    line_height: f64,
    /// What a hollow bar means. Its room is kept even without any, so that the figure keeps its height during a drag.
    key: Option<String>,
}

impl Bars {
    /// Where the features' units differ, Delta and the gradients are per standard deviation.
    pub fn new(results: &Results, attribution: &Attribution) -> Self {
        let (schema, has_factors) = (results.schema(), !attribution.cumulated_gradients.is_empty());
        let is_standardized = results.metric != Metric::Euclidean;
        let line = |column: &Column| {
            let factors = match *column {
                Column::Number { feature, .. } if has_factors => {
                    let deviation = f64::from(results.deviations[feature]);
                    let unit = if is_standardized && deviation > 0.0 { deviation } else { 1.0 };
                    let gradient = f64::from(attribution.cumulated_gradients[feature]);
                    [
                        Some(if gradient.is_nan() { gradient } else { f64::from(attribution.delta[feature]) / unit }),
                        Some(gradient * unit),
                    ]
                }
                _ => [None, None],
            };
            Line::of(column, attribution, factors)
        };
        let mut lines: Vec<Line> = schema.columns().iter().map(line).collect();
        let size = |line: &Line| line.shown(0).map_or(0.0, |value| if value.is_nan() { -1.0 } else { value.abs() });
        if lines.len() > 3 {
            lines.sort_by(|a, b| size(b).total_cmp(&size(a)));
        }
        let held = lines.split_off(lines.iter().rposition(|line| size(line) >= 0.0).map_or(0, |last| last + 1));
        if lines.len() > MOST_LINES + 1 {
            let rest = lines.split_off(MOST_LINES);
            lines.push(Line {
                name: counted(rest.len(), "other"),
                values: [Some(rest.iter().filter_map(|line| line.values[0]).sum()), None, None],
                opposing: None,
            });
        }
        lines.extend(held.into_iter().take(MOST_LINES));
        let toward = results.head().direction(&words::class(&results.classes[attribution.target]));
        let panels = [
            [results.method().title(), &toward],
            ["= Delta", if is_standardized { "in SDs" } else { "sample − baseline" }],
            ["× gradients", if is_standardized { "cumulated, per SD" } else { "cumulated on path" }],
        ];
        Self {
            lines,
            panels: panels[..if has_factors { 3 } else { 1 }].iter().map(|panel| panel.map(str::to_owned)).collect(),
            colors: [attribution.target, attribution.against].map(colors::class),
            colored: 1,
            least: if results.method().is_complete() { SMALL_CHANGE } else { NEGLIGIBLE },
            line_height: LINE_HEIGHT,
            key: (!attribution.opposing.is_empty())
                .then(|| format!("{}: no part of the sum", results.opposing_title(attribution))),
        }
    }

    /// Under the page's own name for the method, and with Delta and the gradients only if `has_factors`.
    #[cfg(target_arch = "wasm32")]
    pub fn titled(mut self, title: String, has_factors: bool) -> Self {
        self.panels[0][0] = title;
        self.panels.truncate(if has_factors { 3 } else { 1 });
        self
    }

    /// The attributions beside each feature's true effect toward the same class, in the order of those effects.
    #[cfg(target_arch = "wasm32")]
    pub fn beside_truth(results: &Results, attribution: &Attribution, baseline: &str, effects: &[f32]) -> Self {
        let line = |column: &Column| Line::of(column, attribution, [Some(column.sum(effects).into()), None]);
        let mut lines: Vec<Line> = results.schema().columns().iter().map(line).collect();
        lines.sort_by(|a, b| b.values[1].unwrap_or(0.0).total_cmp(&a.values[1].unwrap_or(0.0)));
        let bars = Self::new(results, attribution);
        let panels = vec![[baseline.into(), bars.panels[0][1].clone()], ["The truth".into(), "in log-odds".into()]];
        Self { lines, panels, colored: 2, line_height: 20.0, ..bars }
    }

    #[cfg(target_arch = "wasm32")]
    pub fn table(&self) -> crate::table::Table {
        let written = |value: &Option<f64>| match *value {
            Some(value) if value.is_nan() => "not assessed".into(),
            value => value.map_or("–".into(), |value| significant(value, 4)),
        };
        let titles =
            self.panels.iter().map(|[title, unit]| format!("{} ({unit})", title.trim_start_matches(['=', '×', ' '])));
        let row = |line: &Line| {
            let opposing = self.key.as_ref().map(|_| &line.opposing);
            let values = line.values[..self.panels.len()].iter().chain(opposing).map(written);
            Vec::from_iter([words::shortened(&line.name, 60)].into_iter().chain(values))
        };
        crate::table::Table::new(
            ["feature".into()].into_iter().chain(titles).chain(self.key.clone()),
            self.lines.iter().map(row),
        )
    }

    /// Three quantities of a few unnamed features, each with its title and subtitle. The first gets the colour.
    /// The lines share the `height`.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn of_quantities(quantities: [([&str; 2], &[f32]); 3], color: RGBColor, height: f64) -> Self {
        let line = |feature: usize| Line {
            name: format!("x{}", feature + 1),
            values: quantities.map(|(_, values)| Some(values[feature].into())),
            opposing: None,
        };
        Self {
            lines: (0..quantities[0].1.len()).map(line).collect(),
            panels: quantities.map(|(titles, _)| titles.map(str::to_owned)).to_vec(),
            colors: [color; 2],
            colored: 1,
            least: NEGLIGIBLE,
            line_height: height / quantities[0].1.len() as f64,
            key: None,
        }
    }

    fn panel_height(&self) -> f64 {
        HEADER + self.lines.len() as f64 * self.line_height + 10.0
    }

    fn draw_panel<B: DrawingBackend>(
        &self,
        sheet: &mut Sheet<B>,
        panel: usize,
        lines: &Lines,
        (left, right): (f64, f64),
    ) {
        let [title, subtitle] = &self.panels[panel];
        sheet.text(&Text::TITLE.fitted(title, right - left + 10.0), (left, lines.top - 30.0), Text::TITLE);
        sheet.text(&Text::NOTE.fitted(subtitle, right - left), (left, lines.top - 13.0), Text::NOTE);
        let values = || self.lines.iter().filter_map(|line| line.shown(panel));
        let room_for_numbers = values().map(|value| Text::NOTE.width(&significant(value, 2))).fold(0.0, f64::max) + 4.0;
        let least =
            if panel == 0 { self.least } else { NEGLIGIBLE }.copysign(values().filter(|value| !value.is_nan()).sum());
        let scale = Scale::covering(values().chain([0.0, least]), (left, right - room_for_numbers));
        let (zero, half) = (scale.place(0.0), 0.29 * self.line_height);
        for (index, value) in
            self.lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.shown(panel)?)))
        {
            let middle = lines.middle(index);
            if value.is_nan() {
                sheet.text(if panel == 0 { "not assessed" } else { "–" }, (zero + 5.0, middle), Text::NOTE);
                continue;
            }
            let color = if panel < self.colored { self.colors[usize::from(value < 0.0)] } else { NEUTRAL };
            let bar = Rect::spanning((zero, middle - half), (scale.place(value), middle + half));
            match self.lines[index].opposing.filter(|_| panel == 0) {
                Some(_) => sheet.hollow(bar, color),
                None => sheet.fill(bar, color),
            }
            sheet.text(&significant(value, 2), (scale.place(value.max(0.0)) + 5.0, middle), Text::NOTE);
        }
        sheet.line([(zero, lines.top), (zero, lines.bottom())], MUTED, 1.0);
    }
}

impl Figure for Bars {
    fn height(&self, width: f64) -> f64 {
        let panels = if self.is_abreast(width) { 1.0 } else { self.panels.len() as f64 };
        self.panel_height() * panels + if self.key.is_some() { KEY_HEIGHT } else { 0.0 }
    }

    fn draw<B: DrawingBackend>(&self, sheet: &mut Sheet<B>) {
        let names: Vec<&str> = self.lines.iter().map(|line| line.name.as_str()).collect();
        if let Some((key, value)) = self.key.as_ref().zip(self.lines.iter().find_map(|line| line.opposing)) {
            let middle = self.height(sheet.width) - KEY_HEIGHT / 2.0 - 2.0;
            sheet.hollow(
                Rect { left: 2.0, top: middle - 5.0, width: 16.0, height: 10.0 },
                self.colors[usize::from(value < 0.0)],
            );
            sheet.text(&Text::NOTE.fitted(key, sheet.width - 26.0), (24.0, middle), Text::NOTE);
        }
        if self.is_abreast(sheet.width) {
            let lines = Lines::draw(sheet, &names, HEADER, self.line_height);
            let width = (sheet.width - lines.left) / self.panels.len() as f64;
            for panel in 0..self.panels.len() {
                let left = lines.left + panel as f64 * width;
                self.draw_panel(sheet, panel, &lines, (left, left + width - 10.0));
            }
        } else {
            for panel in 0..self.panels.len() {
                let lines = Lines::draw(sheet, &names, panel as f64 * self.panel_height() + HEADER, self.line_height);
                self.draw_panel(sheet, panel, &lines, (lines.left, lines.right));
            }
        }
    }
}

impl Bars {
    fn is_abreast(&self, width: f64) -> bool {
        let names =
            self.lines.iter().map(|line| Text::LABEL.width(&line.name)).fold(0.0, f64::max).min(LABEL_SHARE * width);
        width - names >= LEAST_WIDTH_ABREAST * (self.panels.len() - 1) as f64
    }
}
