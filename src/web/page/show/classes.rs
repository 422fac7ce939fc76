//! Beside an image of many classes: the drawing pad, each class's probability, and the question "why this and not that?".

use crate::attribution::Explanation;
use crate::data::find_class;
use crate::results::Results;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::{controls, drawing};
use crate::words::{percent, shortened};

/// Each list of the question, with the setting that it shows.
pub(crate) const QUESTION: [(&str, &str); 2] = [("why", "target"), ("why-not", "against")];
/// Up to so many classes are all listed, in their own order. Of more, the likeliest are.
const MOST_LISTED: usize = 10;
const LIKELIEST: usize = 5;

fn ranked(probabilities: &[f64]) -> Vec<usize> {
    let mut classes: Vec<usize> = (0..probabilities.len()).collect();
    classes.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    classes
}

fn listed(probabilities: &[f64]) -> Vec<usize> {
    let all = probabilities.len();
    if all <= MOST_LISTED { (0..all).collect() } else { ranked(probabilities)[..LIKELIEST].to_vec() }
}

pub(crate) fn show_chances(names: &[String], probabilities: &[f64]) -> Done {
    dom::set_text("chances", "");
    let top = ranked(probabilities).first().copied();
    for class in listed(probabilities) {
        let (line, name) = (dom::append(&dom::element("chances"), "li", "")?, shortened(&names[class], 40));
        line.set_class_name(if Some(class) == top { "top" } else { "" });
        dom::append(&line, "span", &name)?;
        let meter = dom::append(&line, "meter", "")?;
        meter.set_attribute("value", &probabilities[class].to_string())?;
        meter.set_attribute("aria-hidden", "true")?;
        dom::append(&line, "span", &percent((probabilities[class] * 1e3).round() / 1e3))?;
    }
    Ok(())
}

pub(crate) fn show_question(results: &Results, explanation: &Explanation) -> Done {
    let (names, numbers) = (&results.classes, explanation.attribution());
    let in_effect = [numbers.map(|own| own.target).or(explanation.predicted), numbers.map(|own| own.against)];
    let is_rejected = numbers.and_then(|own| own.reference.as_ref()).is_some_and(|own| own.stands_for_rejected);
    let reasons = ["predicted", if is_rejected { "for all unlikely ones" } else { "nearest" }];
    for (((list, setting), in_effect), reason) in QUESTION.into_iter().zip(in_effect).zip(reasons) {
        let chosen = controls::text(setting).and_then(|name| find_class(names, &name));
        let mut classes = listed(&explanation.probabilities);
        classes.extend(chosen.filter(|class| !classes.contains(class)));
        let automatic = match in_effect.filter(|_| chosen.is_none()) {
            Some(class) => format!("{} ({reason})", shortened(&names[class], 40)),
            None if list == "why" => "the predicted".into(),
            None => "any other".into(),
        };
        dom::set_text(&format!("{list}-default"), &automatic);
        dom::set_options(list, classes.into_iter().map(|class| names[class].as_str()))?;
        dom::set_value(list, chosen.map_or("", |class| &names[class]));
    }
    Ok(())
}

pub(crate) fn show_drawing() -> Done {
    let strokes = drawing::strokes();
    let path = |stroke: &drawing::Stroke| {
        // A stroke of one point needs a second, or it is not drawn.
        let points = stroke.iter().chain(stroke.last()).map(|[across, down]| format!("{across} {down} "));
        format!("M{}", points.collect::<String>())
    };
    dom::element("ink").set_attribute("d", &strokes.iter().map(path).collect::<String>())?;
    ["undo-stroke", "clear-drawing"]
        .into_iter()
        .try_for_each(|id| dom::set_flag(id, "disabled", strokes.is_empty()))?;
    dom::show("pad-hint", strokes.is_empty() && controls::is_digits())
}
