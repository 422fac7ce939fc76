//! Puts an explanation into words, in the user's own units.

use super::{Attribution, ExplainSettings, Explanation, Method, Outcome, Reading, Score};
use crate::data::{Column, Dataset};
use crate::words::{counted, distinguishable, listed, shortened};

const MOST_FEATURES: usize = 3;
/// A feature with a smaller share of the attribution is not worth a sentence.
const LEAST_SHARE: f64 = 0.02;
/// How far from a tie a probability may be called undecided.
const MOST_UNDECIDED: f64 = 0.01;

pub(crate) struct Reader<'a> {
    data: &'a Dataset,
    columns: Vec<Column<'a>>,
    classes: &'a [String],
    settings: &'a ExplainSettings,
    /// Each feature's values, sorted when a percentile is first asked for.
    sorted: Vec<std::cell::OnceCell<Vec<f32>>>,
}

impl<'a> Reader<'a> {
    pub fn new(data: &'a Dataset, classes: &'a [String], settings: &'a ExplainSettings) -> Self {
        let columns = if data.schema.is_table() { data.schema.columns() } else { Vec::new() };
        let sorted = vec![std::cell::OnceCell::new(); if columns.is_empty() { 0 } else { data.rows.columns() }];
        Self { data, columns, classes, settings, sorted }
    }

    pub fn add_reading(&self, explanation: &mut Explanation) {
        let (Outcome::Ok(attribution), Some(predicted)) = (&mut explanation.outcome, explanation.predicted) else {
            return;
        };
        let prediction = format!(
            "Predicted {} with probability {}.",
            self.class(predicted),
            Score::Probability.written(explanation.probabilities[predicted])
        );
        attribution.reading = Some(self.read(&prediction, &explanation.sample, attribution));
        if let Some(nearest) = &mut attribution.nearest {
            nearest.reading = Some(self.read(&prediction, &explanation.sample, nearest));
        }
    }

    fn class(&self, class: usize) -> String {
        crate::words::class(&self.classes[class])
    }

    fn read(&self, prediction: &str, sample: &[f32], attribution: &Attribution) -> Reading {
        let quantity = self.settings.score.quantity(self.classes, attribution.target, attribution.against);
        let [from, to] =
            [attribution.baseline_score, attribution.score].map(|score| self.settings.score.written(score));
        let summary = match (self.settings.method.takes_baseline(), self.settings.has_one_baseline()) {
            (false, _) => format!("{prediction} The {quantity} is explained without a baseline."),
            (_, false) => format!(
                "{prediction} From its mean over the baselines to this sample, the {quantity} goes from {from} to {to}."
            ),
            _ => format!("{prediction} From the baseline to this sample, the {quantity} goes from {from} to {to}."),
        };
        let mut ranked: Vec<(Column, f64)> = self
            .columns
            .iter()
            .map(|column| (*column, f64::from(column.sum(&attribution.attributions))))
            .filter(|(_, value)| !value.is_nan())
            .collect();
        ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let total: f64 = ranked.iter().map(|(_, value)| value.abs()).sum();
        let notable = ranked.iter().take(MOST_FEATURES).take_while(|(_, value)| value.abs() > LEAST_SHARE * total);
        let features =
            notable.map(|&(column, value)| self.sentence(column, sample, attribution, value / total)).collect();
        let moved: Vec<Column> = ranked
            .iter()
            .map(|&(column, _)| column)
            .filter(|column| column.features().iter().any(|&feature| attribution.delta[feature] != 0.0))
            .collect();
        let verdict = (self.settings.baseline.is_on_boundary() && !moved.is_empty())
            .then(|| self.counterfactual(&moved, sample, attribution));
        Reading {
            summary,
            features,
            counterfactual: verdict.clone().and_then(Result::ok),
            withheld: verdict.and_then(Result::err),
        }
    }

    /// `share` has the attribution's sign.
    fn sentence(&self, column: Column, sample: &[f32], attribution: &Attribution, share: f64) -> String {
        let name = shortened(column.name(), 60);
        let favoured = self.class(if share > 0.0 { attribution.target } else { attribution.against });
        let weight = format!("{:.0}% of the attribution", 100.0 * share.abs());
        match column {
            Column::Number { .. } if self.settings.method == Method::Gradient => {
                format!("A slightly higher {name} pushes toward {favoured} ({weight}).")
            }
            Column::Number { feature, .. } if self.settings.has_one_baseline() && !self.is_two_valued(feature) => {
                let (own, baseline) = distinguishable(sample[feature], attribution.baseline[feature]);
                let (side, direction) =
                    if attribution.delta[feature] > 0.0 { ("above", "higher") } else { ("below", "lower") };
                let rank = self.percentile(feature, sample[feature]);
                format!(
                    "{name} is {own} ({rank}), {side} the baseline's {baseline}; {direction} pushes toward {favoured} ({weight})."
                )
            }
            _ => match column.describe(sample) {
                Some(value) => {
                    format!("{name} is {}, which pushes toward {favoured} ({weight}).", shortened(&value, 60))
                }
                None => format!("{name} pushes toward {favoured} ({weight})."),
            },
        }
    }

    /// The counterfactual, or why it is withheld.
    fn counterfactual(&self, moved: &[Column], sample: &[f32], attribution: &Attribution) -> Result<String, String> {
        if attribution.far_from_data {
            return Err("No counterfactual is given, because the baseline is far from real rows.".into());
        }
        let tie =
            self.settings.threshold.map_or(0.5, |second| if attribution.target == 1 { second } else { 1.0 - second });
        if (self.settings.score.probability(attribution.baseline_score) - tie).abs() > MOST_UNDECIDED {
            return Err("No counterfactual is given, because the model is not undecided at the baseline.".into());
        }
        let is_between_categories = |column: &&Column| match **column {
            Column::Number { feature, .. } => {
                self.is_two_valued(feature) && !self.sorted(feature).contains(&attribution.baseline[feature])
            }
            Column::Category(group) => !self
                .data
                .rows
                .rows()
                .any(|row| group.features.iter().all(|&feature| row[feature] == attribution.baseline[feature])),
        };
        let blended: Vec<String> =
            moved.iter().filter(is_between_categories).map(|column| shortened(column.name(), 60)).collect();
        if !blended.is_empty() {
            let names = if blended.len() > 4 { counted(blended.len(), "column") } else { listed(&blended) };
            return Err(format!(
                "No counterfactual is given, because the baseline is no real category of {names}. Hold categories with --fix to get one."
            ));
        }
        let change = |column: &Column| match *column {
            Column::Number { name, feature } => {
                let (baseline, own) = distinguishable(attribution.baseline[feature], sample[feature]);
                format!(
                    "{} = {baseline} ({}) instead of {own}",
                    shortened(name, 60),
                    self.percentile(feature, attribution.baseline[feature])
                )
            }
            Column::Category(_) => {
                let [baseline, own] = [&attribution.baseline[..], sample]
                    .map(|row| shortened(&column.describe(row).unwrap_or("a blend".into()), 60));
                format!("{} = {baseline} instead of {own}", shortened(column.name(), 60))
            }
        };
        let mut changes: Vec<String> = moved.iter().take(MOST_FEATURES).map(change).collect();
        if moved.len() > MOST_FEATURES {
            changes.push(format!("the baseline's values in {}", counted(moved.len() - MOST_FEATURES, "more feature")));
        }
        Ok(format!(
            "At {}, the model would be undecided between {} and {}.",
            listed(&changes),
            self.class(attribution.target),
            self.class(attribution.against)
        ))
    }

    fn sorted(&self, feature: usize) -> &[f32] {
        self.sorted[feature].get_or_init(|| {
            let mut values: Vec<f32> = self.data.rows.column(feature).collect();
            values.sort_unstable_by(f32::total_cmp);
            values
        })
    }

    /// Such a column is a yes or no, although it is written as a number.
    fn is_two_valued(&self, feature: usize) -> bool {
        let sorted = self.sorted(feature);
        sorted.get(sorted.partition_point(|&value| value <= sorted[0])) == sorted.last()
    }

    fn percentile(&self, feature: usize, value: f32) -> String {
        let sorted = self.sorted(feature);
        let share = crate::numeric::mid_rank(sorted, &value);
        let rank = ((100.0 * share).round() as usize).clamp(1, 99);
        match (rank % 10, rank / 10) {
            _ if share == 0.0 => "below all rows".into(),
            _ if share == 1.0 => "above all rows".into(),
            (last @ 1..=3, tens) if tens != 1 => format!("{rank}{} percentile", ["st", "nd", "rd"][last - 1]),
            _ => format!("{rank}th percentile"),
        }
    }
}
