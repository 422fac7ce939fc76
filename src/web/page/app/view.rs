//! Lays the results out.

use wasm_bindgen::JsValue;

use super::page::{Extent, Page, Part, Reveal, with_page};
use crate::data::Builtin;
use crate::results::{Columns, Map};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::{canvas, layout};
use crate::web::page::show::explained::Explained;
use crate::web::page::show::figures::{self, Action, PANELS};
use crate::web::page::show::reasons::Patient;
use crate::web::page::show::replay::Replay;
use crate::web::page::show::scene::Solid;
use crate::web::page::show::{applicable, classes, comparing, explanation, files, headline, status, what_if};
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::request::NO_LABEL;
use crate::web::page::state::{changes, controls, drawing, painting};
use crate::words::shortened;

/// Where a lesson's panel stays on the screen, as in `style.css`.
const ROOMY: &str = "(min-width: 761px) and (min-height: 600px)";

pub(super) fn offer_columns(columns: Option<&Columns>) -> Done {
    let names = columns.map_or(&[][..], |own| &own.names);
    for id in ["label", "id"] {
        // A link's name that is no column stays, so that the worker can say so.
        let chosen = controls::text(id).filter(|name| name != NO_LABEL && !names.contains(name));
        dom::set_options(id, names.iter().chain(&chosen).map(String::as_str))?;
    }
    let guess = columns.and_then(|own| own.likely_label.as_deref()).map_or("none".into(), |name| shortened(name, 40));
    let is_in_doubt = columns.is_some_and(|own| own.is_label_in_doubt);
    dom::set_text("label-guess", &if is_in_doubt { "Choose".into() } else { format!("Guess: {guess}") });
    Ok(())
}

impl Page {
    pub(super) fn show_controls(&self) -> Done {
        applicable::show(&self.shelf, &self.held)?;
        files::show(&self.shelf)?;
        classes::show_drawing().and_then(|()| self.show_draft())
    }

    /// Scrolls to what was waited for.
    pub(super) fn reveal(&mut self) -> Done {
        // On a narrow screen the subject stands right beneath the words.
        let subject = self.lesson.as_ref().and_then(|own| own.step()?.subject()).filter(|_| dom::matches_media(ROOMY));
        match self.to_reveal.take() {
            Some(Reveal::Subject) => {
                dom::window().scroll_to_with_x_and_y(0.0, 0.0);
                subject.map_or(Ok(()), |id| layout::reveal(id, id, Some("lesson-panel")))
            }
            Some(Reveal::Answer) => layout::reveal("result", "bars-figure", None),
            None => Ok(()),
        }
    }

    /// Draws at least this much, and whatever else has changed since the last time.
    pub(super) fn draw(&mut self, least: Extent) -> Done {
        let is_half_drawn = !std::mem::take(&mut self.parts_left).is_empty();
        let extent = std::mem::take(&mut self.undrawn).max(if is_half_drawn { Extent::All } else { least });
        if extent == Extent::Nothing {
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
        let has_picture = map.map_or(controls::is_painted(), figures::has_picture) && quiz.is_none();
        let results = held.shown().filter(|_| replay.is_none() && quiz.is_none());
        let explained = results.and_then(Explained::of);
        let shown = results.and_then(|results| Some((results, results.explanations.first()?)));
        let image = shown.filter(|(results, _)| !has_picture && !results.kind().has_columns);
        let of_many_classes = image.filter(|(results, _)| results.classes.len() > 2);
        let set = map.and_then(|map| Builtin::named(map.data()));
        let has_regions = map.is_some_and(|map| map.segments.is_some() && Solid::of(map).is_none());
        let is_plain_image = explained.is_some_and(Explained::is_side_by_side);
        let is_scan = results.is_some_and(|results| results.space.is_some());
        let can_retouch = image.is_some_and(|(results, _)| drawing::can_retouch(&results.shape));
        let (is_retouching, early) = (can_retouch && dom::is_on("canvas"), held.early.as_ref());
        let has_pad = image.is_some() && set == Some(Builtin::Digits) || is_retouching;
        let has_chances =
            of_many_classes.is_some() && explained.is_none_or(|own| own.has_plain_chart() && !own.is_signal());
        let has_desk = has_pad || has_chances || early.is_some_and(|(own, _)| own.classes.len() > 2);
        let has_values = shown.is_some_and(|(results, _)| results.kind().has_columns)
            && !(controls::draws_points() || controls::is_painted())
            && self.lesson.as_ref().is_none_or(Lesson::allows_changes)
            || !controls::is_default(changes::CONTROL) && shown.is_some();
        let layout = match (has_picture || has_values, has_desk) {
            (true, _) => "map",
            (false, true) => "desk",
            (false, false) => "wide",
        };
        dom::element("result").set_attribute("data-layout", layout)?;
        let picks_pixels = explained.is_some_and(|own| own.is_image() && !own.is_logo() && !is_plain_image);
        dom::set_flag("result", "data-picks-pixels", picks_pixels && !is_scan)?;
        for (id, is_shown) in [
            ("result", has_picture || map.is_some() || early.is_some()),
            ("what-if-panel", has_values),
            ("map-figure", has_picture),
            ("map-tools", has_picture),
            ("desk", has_desk),
            ("pad-area", has_pad),
            ("pad-image", is_retouching),
            ("why-controls", of_many_classes.is_some()),
            ("quiz-panel", quiz.is_some()),
            ("early", early.is_some()),
            ("sketch", early.is_some_and(|(_, sketch)| sketch.is_some())),
            ("explanation", results.is_some()),
            ("replay", replay.is_some()),
            ("player", replay.is_some()),
            ("play-control", map.is_some_and(Map::is_own_plane)),
            ("training-option", controls::text("model").is_none()),
            ("boundary-control", has_regions),
            ("regions-control", has_regions),
            ("snap-control", self.can_snap()),
            ("chart-control", explained.is_some_and(Explained::has_plain_chart) && beside_truth.is_none()),
            ("canvas-control", can_retouch),
            ("image-tools", explained.is_some_and(Explained::is_image)),
            ("pixel-control", picks_pixels || !controls::is_default("pixel")),
            ("save-map", is_scan),
            ("bars-heading", held.versus().is_some()),
            ("truth-control", set == Some(Builtin::Cohort) || map.is_some_and(|map| !map.informative.is_empty())),
            ("more", map.is_some() && quiz.is_none()),
        ] {
            dom::show(id, is_shown)?;
        }
        self.show_controls()?;
        let plain_chart = match explained {
            Some(own) if own.is_signal() => "Line",
            Some(own) if own.is_image() => "Side by side",
            Some(own) if own.suits_waterfall() => "Waterfall",
            _ => "Bars",
        };
        dom::set_text("plain-chart", plain_chart);
        dom::set_text("pixel-word", results.map_or("pixel", |results| results.kind().feature));
        let full = drawing::is_full().then(|| "The drawing is full. Undo a stroke, or clear it.".to_owned());
        dom::set_children("advice", "p", painting::advice().filter(|_| controls::is_painted()).or(full))?;
        dom::set_children("verdict", "p", beside_truth.map(Patient::verdict))?;
        status::notes(&held.notes)?;
        if let Some((early, sketch)) = early {
            sketch.iter().try_for_each(|sketch| figures::draw_sketch(&early.shape, sketch))?;
            dom::set_text("early", &headline::early(early));
            classes::show_chances(&early.classes, &early.probabilities)?;
        }
        if let Some((results, one)) = shown.filter(|_| has_desk) {
            classes::show_chances(&results.classes, &one.probabilities)?;
        }
        of_many_classes.map_or(Ok(()), |(results, one)| classes::show_question(results, one))?;
        quiz.map_or(Ok(()), Patient::show_quiz)?;
        if let (Some(map), Some(original), Some(results)) = (map, held.original(), results) {
            explanation::show(map, held)?;
            what_if::show_counterfactuals(Explained::of(original), has_values)?;
            if has_values {
                what_if::show(map, original, results)?;
            }
            if is_retouching {
                canvas::draw_grey("pad-image", &original.explanations[0].sample)?;
            }
        }
        explanation::show_morph(explained.filter(|_| is_plain_image))?;
        map.zip(replay).map_or(Ok(()), |(map, replay)| replay.show(map))?;
        let real = if held.changed.is_some() { "This map shows the real row, without your changes. " } else { "" };
        dom::set_text("map-caption", &format!("{real}{}", map.map(explanation::caption).unwrap_or_default()));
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
        explanation::show_morph(self.held.shown().and_then(Explained::of))?;
        ["bars", "versus-bars"].into_iter().try_for_each(|id| figures::act(&self.held, Action::Draw, id))
    }
}
