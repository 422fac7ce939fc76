//! The answer in a sentence or two, which stands before its figure.

use super::explained::Explained;
use crate::attribution::Score;
use crate::data::Column;
use crate::results::{Prediction, Results};
use crate::settings::{Baseline, Method};
use crate::words::{self, listed, shortened};

/// A second column is named if it has this share of the first one's attribution.
const NOTABLE: f32 = 0.4;

/// A probability as a whole percentage, or with one decimal near its ends.
pub(crate) fn chance(probability: f64) -> String {
    match probability {
        0.9995.. => "over 99.9%".into(),
        ..0.0005 => "under 0.1%".into(),
        0.095..0.99 => format!("{:.0}%", 100.0 * probability),
        _ => words::percent(probability),
    }
}

fn says(class: &str, probability: f64) -> String {
    format!("The model says {} ({})", shortened(&words::class(class), 40), chance(probability))
}

pub(crate) fn early(Prediction { classes, probabilities, .. }: &Prediction) -> String {
    let top = (0..classes.len()).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).unwrap_or(0);
    format!("{}. The map is on its way.", says(&classes[top], probabilities[top]))
}

pub(crate) fn of(results: &Results) -> String {
    let Some((one, predicted)) = results.explanations.first().and_then(|one| Some((one, one.predicted?))) else {
        return String::new();
    };
    let (own, head) = (Explained::of(results), results.head());
    let says = match (one.probabilities.get(predicted), own) {
        (Some(&probability), _) => match head.second_threshold().map(|second| [1.0 - second, second][predicted]) {
            Some(threshold) if probability < 0.5 => {
                format!("{}, as its threshold is {}", says(&results.classes[predicted], probability), chance(threshold))
            }
            _ => says(&results.classes[predicted], probability),
        },
        (None, Some(own)) => format!("The model predicts {}", Score::Output.written(own.numbers.score)),
        (None, None) => return String::new(),
    };
    format!("{says}.{}", own.and_then(reason).map(|reason| format!(" {reason}.")).unwrap_or_default())
}

fn reason(own @ Explained { results, explanation, numbers }: Explained) -> Option<String> {
    let is_sensitivity = results.method() == Method::Gradient || results.baseline() == Some(Baseline::Optimal);
    let aim = |is_for: bool| {
        let class = &results.classes[if is_for { numbers.target } else { numbers.against }];
        shortened(&results.head().aim(is_for, class), 40)
    };
    if own.is_image() {
        let shown = match (is_sensitivity, explanation.predicted == Some(numbers.target)) {
            (true, _) => "what it is sensitive to".into(),
            (false, true) if results.head().has_probabilities() => "why".into(),
            (false, _) => format!("what speaks for {}", aim(true)),
        };
        return Some(format!("The {} show {shown}", if own.is_logo() { "tall letters" } else { "colours" }));
    }
    // A saturated score has no reasons worth naming.
    numbers.reading.as_ref()?.features.first()?;
    let schema = results.schema();
    let sizes = schema.columns().into_iter().map(|column| (column, column.sum(&numbers.attributions)));
    let mut sizes: Vec<(Column, f32)> = sizes.filter(|(_, size)| !size.is_nan()).collect();
    sizes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let largest = sizes.first()?.1;
    let leading = sizes.iter().take(2).filter(|(_, size)| size / largest > NOTABLE);
    let names = Vec::from_iter(leading.map(|(column, _)| shortened(column.name(), 30)));
    let is_own_reason = numbers.reference.is_some() && largest > 0.0 && explanation.predicted == Some(numbers.target);
    let plural = if names.len() > 1 { ["s are", ""] } else { [" is", "s"] };
    Some(match (is_sensitivity, is_own_reason && results.head().has_probabilities()) {
        (true, _) => format!("Here it is most sensitive to {}", listed(&names)),
        (false, true) => format!("The main reason{} {}", plural[0], listed(&names)),
        (false, false) => format!("Above all, {} speak{} for {}", listed(&names), plural[1], aim(largest > 0.0)),
    })
}
