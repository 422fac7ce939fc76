//! Lays the results out, and puts them into words.

use super::Page;
use crate::job::{Columns, Map, Results, Task};
use crate::report::{about_counterfactuals, embedding_checks, measures, probabilities, row_title};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::comparing;
use crate::web::page::show::figures::{self, Action, Explained, PANELS};
use crate::web::page::show::replay::Replay;
use crate::web::page::show::scene::Solid;
use crate::web::page::show::{status, terms};
use crate::web::page::state::{controls, painting};
use crate::words::{percent, shortened};

/// How much has to be drawn anew.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    #[default]
    Nothing,
    /// All but the map's background.
    Panels,
    All,
}

pub(super) fn offer_columns(Columns { names, likely_label }: &Columns) -> Done {
    for id in ["label", "id"] {
        // A link's name that is no column stays, so that the worker can say so.
        let chosen = controls::text(id)
            .filter(|name| name != crate::web::page::state::request::NO_LABEL && !names.contains(name));
        dom::set_options(id, names.iter().chain(&chosen).map(String::as_str))?;
    }
    let guess = likely_label.as_deref().map_or("none".into(), |name| shortened(name, 40));
    dom::set_text("label-guess", &format!("Guess: {guess}"));
    Ok(())
}

impl Page {
    /// Draws at least this much, and whatever else has changed since the last time.
    pub(super) fn draw(&mut self, least: Extent) -> Done {
        let (extent, held) = (std::mem::take(&mut self.undrawn).max(least), &self.held);
        let map = held.map.as_deref();
        if extent == Extent::Nothing || (map.is_none() && (!controls::is_painted() || painting::is_enough())) {
            return Ok(());
        }
        let (replay, has_picture) = (map.and_then(Replay::of), map.is_none_or(figures::has_picture));
        let results = map.and_then(|map| map.results.as_ref()).filter(|_| replay.is_none());
        let explained = results.and_then(Explained::of);
        let is_own_plane = map.is_some_and(|map| map.slice.is_none());
        let has_regions = map.is_some_and(|map| map.segments.is_some() && Solid::of(map).is_none());
        let advice = painting::advice().filter(|_| controls::is_painted());
        dom::set_flag("result", "data-wide", !has_picture)?;
        for (id, is_shown) in [
            ("result", true),
            ("map-figure", has_picture),
            ("explanation", results.is_some()),
            ("replay", replay.is_some()),
            ("player", replay.is_some()),
            ("play-control", is_own_plane),
            ("training-option", controls::text("model").is_none()),
            ("boundary-control", has_regions),
            ("regions-control", has_regions),
            ("snap-control", self.can_snap()),
            ("chart-control", explained.is_some_and(Explained::suits_waterfall)),
            ("image-tools", explained.is_some_and(Explained::is_image)),
            ("bars-heading", held.versus().is_some()),
            ("truth-control", map.is_some_and(|map| !map.informative.is_empty())),
            ("more", map.is_some()),
        ] {
            dom::show(id, is_shown)?;
        }
        dom::set_children("advice", "p", advice)?;
        status::notes(&held.notes)?;
        map.zip(results).map_or(Ok(()), |(map, results)| explanation(map, results, held.versus()))?;
        map.zip(replay).map_or(Ok(()), |(map, replay)| replay.show(map))?;
        if has_picture {
            dom::set_text("map-caption", &map.map(caption).unwrap_or_default());
            figures::draw_map(held, extent == Extent::All)?;
            self.place_handles()?;
        }
        // A comparison does not follow the sample, and would slow a drag down.
        let keeps_comparison = self.is_dragging() && held.answer().is_some();
        if !keeps_comparison {
            comparing::show(held.answer())?;
        }
        let panels = &PANELS[..PANELS.len() - if keeps_comparison { 2 } else { 0 }];
        panels.iter().try_for_each(|id| figures::act(held, Action::Draw, id))?;
        self.show_command()
    }
}

fn caption(map: &Map) -> String {
    let checks = map.embedding.as_ref().map(|checks| embedding_checks(checks) + " ").unwrap_or_default();
    match (Replay::of(map), &map.slice) {
        (Some(Replay::Walk(_)), _) => "One walk of Informed Baseline Search, from a row to the boundary.".into(),
        (Some(Replay::Training(_)), _) => "The network's predictions while it learns.".into(),
        _ if Solid::of(map).is_some() => "Drag to turn the data, and click a point to explain it.".into(),
        (_, Some(slice)) => format!("{slice} {checks}Click a point to explain it."),
        _ if controls::is_painted() => "Paint on the map. The network learns your dots when you let go.".into(),
        _ => {
            let other = if map.path.is_some_and(|path| path.baseline.is_some()) { " or its baseline ◇" } else { "" };
            format!("The colour is the prediction, paler where the network is unsure. Drag the sample ●{other}.")
        }
    }
}

/// "From the baseline “Zero”: 12.0% of the attribution is negative."
fn heading(id: &str, results: &Results) -> String {
    let name = dom::all(&format!("#{id} :checked")).first().and_then(|option| option.text_content());
    let outcome = results.explanations.first().map(|explanation| match explanation.outcome.split() {
        Ok(numbers) => format!("{} of the attribution is negative", percent(numbers.negative_share)),
        Err(reason) => terms::reword(reason, &explanation.mentions),
    });
    format!("From the baseline “{}”: {}", name.unwrap_or_default(), outcome.unwrap_or_default())
}

fn warnings(explanation: &crate::attribution::Explanation) -> impl Iterator<Item = String> {
    explanation.warnings.iter().map(|warning| terms::reword(warning, &explanation.mentions))
}

fn explanation(map: &Map, results: &Results, versus: Option<&Results>) -> Done {
    let Some(explanation) = results.explanations.first() else { return Ok(()) };
    let is_a_row = !matches!(&results.settings.request.task, Task::Explain(task) if task.point.is_some());
    dom::element("row").set_attribute("max", &map.last_row.to_string())?;
    dom::element("row")
        .set_attribute("placeholder", &if is_a_row { explanation.row.to_string() } else { String::new() })?;
    dom::set_text("row-title", &row_title(results, explanation));
    dom::set_children("question", "p", results.question())?;
    dom::set_children("versus-question", "p", versus.and_then(Results::question))?;
    let versus_warnings = versus.iter().flat_map(|versus| &versus.explanations).flat_map(warnings);
    dom::set_children("warnings", "p", warnings(explanation))?;
    dom::set_children("versus-warnings", "p", versus_warnings)?;
    dom::set_text("bars-heading", &heading("baseline", results));
    dom::set_children("versus-heading", "h3", versus.map(|versus| heading("versus", versus)))?;
    let numbers = explanation.attribution();
    let reading = numbers.and_then(|numbers| numbers.reading.as_ref());
    let refusal = explanation
        .outcome
        .split()
        .err()
        .map(|reason| format!("No explanation. {}", terms::reword(reason, &explanation.mentions)));
    let summary = reading.map(|reading| reading.summary.clone()).or(refusal);
    dom::set_children("summary", "p", summary.into_iter().chain(probabilities(results, explanation)))?;
    dom::set_children("sentences", "li", reading.iter().flat_map(|reading| &reading.features))?;
    let verdicts = reading.iter().flat_map(|reading| reading.counterfactual.iter().chain(&reading.withheld));
    dom::set_children("counterfactual", "p", verdicts)?;
    dom::set_children("counterfactual-note", "p", about_counterfactuals(results))?;
    let measures = numbers.iter().flat_map(|numbers| measures(results, numbers));
    dom::set_children("measures", "li", measures.map(|(name, value)| format!("{name}: {value}")))
}
