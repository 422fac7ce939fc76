//! Lays the results out.

use wasm_bindgen::JsValue;

use super::page::{Extent, Page, Part, with_page};
use crate::data::Builtin;
use crate::results::{Columns, Map};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::explained::Explained;
use crate::web::page::show::figures::{self, Action, PANELS};
use crate::web::page::show::reasons::Patient;
use crate::web::page::show::replay::Replay;
use crate::web::page::show::scene::Solid;
use crate::web::page::show::{classes, comparing, explanation, status};
use crate::web::page::state::{controls, drawing, painting};
use crate::words::shortened;

pub(super) fn offer_columns(Columns { names, likely_label, .. }: &Columns) -> Done {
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
        let is_half_drawn = !std::mem::take(&mut self.parts_left).is_empty();
        let extent = std::mem::take(&mut self.undrawn).max(if is_half_drawn { Extent::All } else { least });
        if extent == Extent::Nothing || (self.held.map.is_none() && !controls::is_painted()) {
            return Ok(());
        }
        Part::ALL.iter().try_for_each(|&part| self.draw_part(part, extent))
    }

    /// Draws what has changed, or the next part of a first picture. False while parts are left, which then follow.
    pub(super) fn draw_some(&mut self) -> Result<bool, JsValue> {
        let Some((&part, rest)) = self.parts_left.split_first().filter(|_| self.undrawn == Extent::Nothing) else {
            return self.draw(Extent::Nothing).map(|()| true);
        };
        self.parts_left = rest;
        self.draw_part(part, Extent::All)?;
        if !rest.is_empty() {
            dom::after(0, || with_page(|page| if status::is_busy() { page.advance() } else { Ok(()) }))?;
        }
        Ok(rest.is_empty())
    }

    fn draw_part(&self, part: Part, extent: Extent) -> Done {
        match part {
            Part::Words => self.lay_out(),
            Part::Map if dom::is_shown("map-figure") => {
                figures::draw_map(&self.held, extent == Extent::All).and_then(|()| self.place_handles())
            }
            Part::Nothing | Part::Map => Ok(()),
            Part::Panels => self.draw_panels(),
        }
    }

    fn lay_out(&self) -> Done {
        let (held, map) = (&self.held, self.held.map.as_deref());
        let (replay, patient) = (map.and_then(Replay::of), Patient::of(held));
        let quiz = patient.filter(|patient| patient.is_asked());
        let beside_truth = patient.filter(|_| dom::is_on("truth"));
        let has_picture = map.is_none_or(figures::has_picture) && quiz.is_none();
        let results = map.and_then(|map| map.results.as_ref()).filter(|_| replay.is_none() && quiz.is_none());
        let (explained, shown) = (results.and_then(Explained::of), results.zip(map.and_then(Map::explanation)));
        let of_many_classes =
            shown.filter(|(results, _)| !has_picture && !results.kind().has_columns && results.classes.len() > 2);
        let set = map.and_then(|map| Builtin::named(map.data()));
        let has_regions = map.is_some_and(|map| map.segments.is_some() && Solid::of(map).is_none());
        let is_side_by_side = explained.is_some_and(Explained::is_side_by_side);
        let is_scan = results.is_some_and(|results| results.space.is_some());
        let has_desk = of_many_classes.is_some()
            && (set == Some(Builtin::Digits) || explained.is_none_or(Explained::has_plain_chart));
        let layout = if has_picture {
            "map"
        } else if has_desk {
            "desk"
        } else {
            "wide"
        };
        dom::element("result").set_attribute("data-layout", layout)?;
        for (id, is_shown) in [
            ("result", true),
            ("map-figure", has_picture),
            ("desk", has_desk),
            ("pad-area", set == Some(Builtin::Digits)),
            ("why-controls", of_many_classes.is_some()),
            ("quiz-panel", quiz.is_some()),
            ("explanation", results.is_some()),
            ("replay", replay.is_some()),
            ("player", replay.is_some()),
            ("play-control", map.is_some_and(Map::is_own_plane)),
            ("training-option", controls::text("model").is_none()),
            ("boundary-control", has_regions),
            ("regions-control", has_regions),
            ("snap-control", self.can_snap()),
            ("chart-control", explained.is_some_and(Explained::has_plain_chart) && beside_truth.is_none()),
            ("image-tools", explained.is_some_and(Explained::is_image)),
            ("pixel-control", !is_side_by_side || !controls::is_default("pixel")),
            ("save-map", is_scan),
            ("bars-heading", held.versus().is_some()),
            ("truth-control", set == Some(Builtin::Cohort) || map.is_some_and(|map| !map.informative.is_empty())),
            ("more", map.is_some() && quiz.is_none()),
        ] {
            dom::show(id, is_shown)?;
        }
        dom::set_text(
            "plain-chart",
            if explained.is_some_and(Explained::is_image) { "Side by side" } else { "Waterfall" },
        );
        dom::set_text("pixel-word", results.map_or("pixel", |results| results.kind().feature));
        let full = drawing::is_full().then(|| "The drawing is full. Undo a stroke, or clear it.".to_owned());
        dom::set_children("advice", "p", painting::advice().filter(|_| controls::is_painted()).or(full))?;
        dom::set_children("verdict", "p", beside_truth.map(Patient::verdict))?;
        status::notes(&held.notes)?;
        if let Some((results, one)) = of_many_classes {
            classes::show_chances(&results.classes, &one.probabilities)?;
            classes::show_question(results, one)?;
        }
        quiz.map_or(Ok(()), Patient::show_quiz)?;
        map.zip(results).map_or(Ok(()), |(map, results)| explanation::show(map, results, held.versus()))?;
        explanation::show_morph(explained.filter(|_| is_side_by_side))?;
        map.zip(replay).map_or(Ok(()), |(map, replay)| replay.show(map))?;
        if has_picture {
            dom::set_text("map-caption", &map.map(explanation::caption).unwrap_or_default());
        }
        Ok(())
    }

    fn draw_panels(&self) -> Done {
        let held = &self.held;
        // A comparison does not follow the sample, and would slow a drag down.
        let keeps_comparison = self.is_dragging() && held.answer().is_some();
        if !keeps_comparison {
            comparing::show(held.answer(), held.answer_so_far.is_none())?;
        }
        let panels = &PANELS[..PANELS.len() - if keeps_comparison { 2 } else { 0 }];
        panels.iter().try_for_each(|id| figures::act(held, Action::Draw, id))?;
        self.show_command()
    }

    /// Follows the slider `morph`, which changes nothing else.
    pub(super) fn draw_morph(&mut self) -> Done {
        explanation::show_morph(self.held.map.as_ref().and_then(|map| Explained::of(map.results.as_ref()?)))?;
        ["bars", "versus-bars"].into_iter().try_for_each(|id| figures::act(&self.held, Action::Draw, id))
    }
}
