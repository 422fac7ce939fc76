//! Puts an explanation into words, in the user's own units.

use super::counterfactual::MOST_CHANGES;
use super::{Attribution, Counterfactual, ExplainSettings, Explanation, Outcome, Reading, Reference, Score};
use crate::data::{ABSENT, Column, Dataset, Outline, beside, shares_in_words};
use crate::settings::{Baseline, Method};
use crate::words::{listed, quoted, shortened};

const MOST_FEATURES: usize = 3;
const MOST_OPPOSING: usize = 2;
/// A feature with a smaller share of the attribution is not worth a sentence.
const LEAST_SHARE: f64 = 0.02;

#[derive(Clone, Copy)]
struct Row<'a> {
    sample: &'a [f32],
    /// The features that were filled in.
    filled: &'a [usize],
}

impl Row<'_> {
    fn value(self, column: Column) -> String {
        let is_filled = column.features().iter().any(|feature| self.filled.contains(feature));
        value(column, self.sample) + if is_filled { ", which was filled in" } else { "" }
    }
}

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
        let columns = data.schema.table_columns();
        let sorted = vec![std::cell::OnceCell::new(); if columns.is_empty() { 0 } else { data.rows.columns() }];
        Self { data, columns, classes, settings, sorted }
    }

    pub fn add_reading(&self, explanation: &mut Explanation) {
        let (Outcome::Ok(attribution), Some(predicted)) = (&mut explanation.outcome, explanation.predicted) else {
            return;
        };
        let prediction = match self.settings.head.has_probabilities() {
            false => format!("Predicted {}.", Score::Output.written(attribution.score)),
            true => format!(
                "Predicted {} with probability {}.",
                self.class(predicted),
                Score::Probability.written(explanation.probabilities[predicted])
            ),
        };
        let row = Row { sample: &explanation.sample, filled: &explanation.filled };
        let mut reading = self.read(&prediction, row, attribution);
        if let Some(text) = &explanation.text {
            [reading.features, reading.opposing] = self.about_words(&text.outline(&explanation.sample), attribution);
        }
        attribution.reading = Some(reading);
        if let Some(nearest) = &mut attribution.nearest {
            nearest.reading = Some(Reading { withheld: None, ..self.read(&prediction, row, nearest) });
        }
    }

    fn class(&self, class: usize) -> String {
        crate::words::class(&self.classes[class])
    }

    fn read(&self, prediction: &str, row: Row, attribution: &Attribution) -> Reading {
        let quantity = self.settings.score.quantity(self.classes, attribution.target, attribution.against);
        let [from, to] =
            [attribution.baseline_score, attribution.score].map(|score| self.settings.score.written(score));
        let mut summary = match (self.settings.method.takes_baseline(), self.settings.has_one_baseline()) {
            (false, _) => format!("{prediction} The {quantity} is explained without a baseline."),
            (_, false) => format!(
                "{prediction} From its mean over the baselines to this sample, the {quantity} goes from {from} to {to}."
            ),
            _ => format!("{prediction} From the baseline to this sample, the {quantity} goes from {from} to {to}."),
        };
        summary.extend(attribution.reference.iter().map(|reference| format!(" The reference is {}.", reference.name)));
        if attribution.reference.as_ref().is_some_and(|reference| reference.stands_for_rejected) {
            summary += &format!(
                " The map shows why the model says {} at all, since {} stands for the classes that it clearly rejects.",
                self.class(attribution.target),
                self.class(attribution.against)
            );
        }
        let (schema, ranked) = (&self.data.schema, self.ranked(&attribution.attributions));
        if let shares @ [_, ..] = &schema.shares(&attribution.attributions)[..] {
            summary += &format!(" The shares of the attribution are: {}.", shares_in_words(shares.iter().copied()));
        }
        let others = schema.inputs.iter().filter(|input| !input.kind().has_columns);
        let others = others.map(|input| f64::from(input.sum(&attribution.attributions))).filter(|sum| !sum.is_nan());
        let total: f64 = ranked.iter().map(|(_, value)| *value).chain(others).map(f64::abs).sum();
        let most = if self.settings.is_saturated(attribution.score, &attribution.attributions, &attribution.delta) {
            0
        } else {
            MOST_FEATURES
        };
        let notable = ranked.iter().take(most).take_while(|(_, value)| value.abs() > LEAST_SHARE * total);
        let features = notable.map(|&(column, value)| self.sentence(column, row, attribution, value / total)).collect();
        let worded = |other| self.counterfactual(ranked.iter().map(|&(column, _)| column), row, other);
        let counterfactual = attribution.counterfactual.as_ref().map(worded);
        let withheld = (counterfactual.is_none() && self.settings.seeks_counterfactuals(&self.data.schema)).then(|| {
    format!("No allowed change of up to {MOST_CHANGES} columns, to values that are ordinary in the other class, was found to change the class.")
});
        let start = |other: &Counterfactual| match (other.falls_short, &counterfactual) {
            (false, _) => "Or: ",
            (true, Some(_)) => "The other columns alone do not go far enough. ",
            (true, None) => "",
        };
        let alternatives =
            attribution.alternatives.iter().map(|other| format!("{}{}", start(other), worded(other))).collect();
        Reading { summary, features, opposing: self.opposing(row, attribution), counterfactual, alternatives, withheld }
    }

    /// The sentences on the leading words, and on those that oppose.
    fn about_words(&self, words: &Outline, attribution: &Attribution) -> [Vec<String>; 2] {
        let total: f32 =
            words.sums(&attribution.attributions).iter().filter(|sum| !sum.is_nan()).map(|sum| sum.abs()).sum();
        let leading = |values: &[f32], most: usize| {
            let shares =
                words.schema.features.iter().zip(words.sums(values)).map(|(word, sum)| (word, f64::from(sum / total)));
            let mut shares = Vec::from_iter(shares.filter(|(_, share)| share.abs() > LEAST_SHARE));
            shares.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            let named = |word: &str| if word == ABSENT { "The absence of other words".into() } else { quoted(word) };
            shares.into_iter().take(most).map(move |(word, share)| {
                (named(word), share > 0.0, format!("{:.0}% of the attribution", 100.0 * share.abs()))
            })
        };
        let (head, classes) = (self.settings.head, self.classes);
        let reason = |(word, is_positive, weight)| {
            let class = &classes[if is_positive { attribution.target } else { attribution.against }];
            format!("{word}: {weight}, toward {}.", head.aim(is_positive, class))
        };
        let other = attribution.opposing_aim(head, classes);
        let opposing = |(word, _, weight)| format!("{word} argues for {other} instead, as strongly as {weight}.");
        [
            leading(&attribution.attributions, MOST_FEATURES).map(reason).collect(),
            leading(&attribution.opposing, MOST_OPPOSING).map(opposing).collect(),
        ]
    }

    /// The assessed columns with their sums, the largest in size first.
    fn ranked(&self, values: &[f32]) -> Vec<(Column<'a>, f64)> {
        let sums = self.columns.iter().map(|column| (*column, f64::from(column.sum(values))));
        let mut ranked: Vec<_> = sums.filter(|(_, value)| !value.is_nan()).collect();
        ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        ranked
    }

    fn opposing(&self, row: Row, attribution: &Attribution) -> Vec<String> {
        let Some(reference) = &attribution.reference else { return Vec::new() };
        let size = |values: &[f32]| {
            values.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value)).sum::<f64>().abs()
        };
        let (total, favoured) =
            (size(&attribution.attributions), attribution.opposing_aim(self.settings.head, self.classes));
        let weight = |value: f64| {
            (value.abs() > LEAST_SHARE * total)
                .then(|| format!("{:.0}% of the attribution", 100.0 * value.abs() / total))
        };
        if self.columns.is_empty() {
            let whole = |weight| format!("What argues for {favoured} is as large as {weight}, and is no part of it.");
            return Vec::from_iter(weight(size(&attribution.opposing)).map(whole));
        }
        let sentence = |(column, value): (Column, f64)| {
            let (name, values) = (shortened(column.name(), 60), self.against_reference(column, row, reference));
            Some(format!("{name} {values}: it argues for {favoured} instead, as strongly as {}.", weight(value)?))
        };
        self.ranked(&attribution.opposing).into_iter().take(MOST_OPPOSING).filter_map(sentence).collect()
    }

    /// `share` has the attribution's sign.
    fn sentence(&self, column: Column, row: Row, attribution: &Attribution, share: f64) -> String {
        let (name, sample) = (shortened(column.name(), 60), row.sample);
        let favoured = match self.settings.score {
            Score::ClassLogit => format!("a {} logit", if share > 0.0 { "higher" } else { "lower" }),
            _ => self
                .settings
                .head
                .aim(share > 0.0, &self.classes[if share > 0.0 { attribution.target } else { attribution.against }]),
        };
        let weight = format!("{:.0}% of the attribution", 100.0 * share.abs());
        if let Some(reference) = &attribution.reference {
            let weight = if share > 0.0 && self.settings.head.has_one_right_sign() {
                weight
            } else {
                format!("{weight}, toward {favoured}")
            };
            return format!("{name} {}: {weight}.", self.against_reference(column, row, reference));
        }
        let is_optimal = self.settings.baseline == Baseline::Optimal;
        match column {
            Column::Number { .. } if self.settings.method == Method::Gradient => {
                format!("A slightly higher {name} pushes toward {favoured} ({weight}).")
            }
            Column::Number { feature, .. } if is_optimal => {
                let direction = if attribution.delta[feature] > 0.0 { "higher" } else { "lower" };
                let (own, rank) = (row.value(column), self.percentile(feature, sample[feature]));
                let rank = if self.is_two_valued(feature) { String::new() } else { format!(" ({rank})") };
                format!(
                    "The model is sensitive to {name}, here {own}{rank}: {direction} pushes toward {favoured} ({weight})."
                )
            }
            Column::Category(_) if is_optimal => {
                format!("The model is sensitive to {name}, here {} ({weight}).", row.value(column))
            }
            Column::Number { feature, .. } if self.settings.has_one_baseline() && !self.is_two_valued(feature) => {
                let (own, baseline) = (row.value(column), beside(attribution.baseline[feature], sample[feature], 3));
                let (side, direction) =
                    if attribution.delta[feature] > 0.0 { ("above", "higher") } else { ("below", "lower") };
                let rank = self.percentile(feature, sample[feature]);
                format!(
                    "{name} is {own} ({rank}), {side} the baseline's {baseline}; {direction} pushes toward {favoured} ({weight})."
                )
            }
            _ => format!("{name} is {}, which pushes toward {favoured} ({weight}).", row.value(column)),
        }
    }

    fn counterfactual<'c>(
        &self,
        columns: impl Iterator<Item = Column<'c>>,
        row: Row,
        other: &Counterfactual,
    ) -> String {
        let differs =
            |column: &Column| column.features().iter().any(|&feature| row.sample[feature] != other.point[feature]);
        let change = |column: Column| {
            format!("{} {} (now {})", shortened(column.name(), 60), value(column, &other.point), row.value(column))
        };
        let changes = listed(&columns.filter(differs).map(change).collect::<Vec<_>>());
        if other.falls_short {
            return match other.prediction {
                Some(prediction) => {
                    format!("With {changes}, the prediction would only go to {}.", Score::Output.written(prediction))
                }
                None => format!(
                    "With {changes}, the probability of {} would only rise to {}.",
                    self.class(other.class),
                    Score::Probability.written(other.probability)
                ),
            };
        }
        let outcome = match other.prediction {
            Some(prediction) => format!("{}, which is {}", Score::Output.written(prediction), self.class(other.class)),
            None => format!(
                "{}, with probability {}",
                self.class(other.class),
                Score::Probability.written(other.probability)
            ),
        };
        format!("With {changes}, the model would predict {outcome}.")
    }

    /// A column of 0 and 1 has no typical value, but a share of the rows that agree.
    fn against_reference(&self, column: Column, row: Row, reference: &Reference) -> String {
        match (column, reference.class) {
            (Column::Number { feature, .. }, Some(class))
                if reference.nearest != Some(1)
                    && self.is_yes_or_no(feature)
                    && [0.0, 1.0].contains(&row.sample[feature]) =>
            {
                let agreeing = 100.0 * (1.0 - (row.sample[feature] - reference.point[feature]).abs());
                let (only, nearby) = (
                    if agreeing < 50.0 { "only " } else { "" },
                    if reference.nearest.is_some() { "nearby " } else { "" },
                );
                format!(
                    "is {}, as in {only}{agreeing:.0}% of the {nearby}rows predicted as {}",
                    row.value(column),
                    self.class(class)
                )
            }
            _ => against_reference(column, row, reference),
        }
    }

    fn is_yes_or_no(&self, feature: usize) -> bool {
        self.is_two_valued(feature)
            && (self.sorted(feature).first(), self.sorted(feature).last()) == (Some(&0.0), Some(&1.0))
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

fn value(column: Column, row: &[f32]) -> String {
    shortened(&column.describe(row).unwrap_or("a blend".into()), 60)
}

/// "2.9, against 1.02 in a typical row predicted as "survived"".
fn against_reference(column: Column, row: Row, reference: &Reference) -> String {
    let (Reference { name, point, class, nearest, .. }, own, sample) = (reference, row.value(column), row.sample);
    match column {
        Column::Number { feature, .. } if class.is_some() && *nearest != Some(1) => {
            format!("{own}, against {} in {name}", beside(point[feature], sample[feature], 3))
        }
        Column::Category(group) if group.category_of(point).is_none() && group.category_of(sample).is_some() => {
            let share = shortened(&column.describe_beside(point, sample), 65);
            match group.shares(point).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(usual, _)| shortened(usual, 60)) {
                Some(usual) if usual != own => format!("{own}, against {usual} in {name} ({share})"),
                _ => format!("{own}, against only {share} in {name}"),
            }
        }
        _ => format!("{own}, against {} in {name}", value(column, point)),
    }
}
