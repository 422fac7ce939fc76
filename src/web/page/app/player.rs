//! Plays back one walk or the training, frame by frame.

use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;

use super::page::{Extent, Page, with_page};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::replay::Replay;
use crate::web::page::state::controls;

/// A long walk speeds up, so that it takes no longer than this, in milliseconds.
const LONGEST_PLAY: usize = 12_000;
/// The milliseconds that a frame is shown: at least, and at most.
const FRAME_TIMES: (usize, usize) = (40, 700);

impl Page {
    pub(super) fn replay(&self) -> Option<Replay<'_>> {
        Replay::of(self.held.map.as_ref()?)
    }

    /// For a new map. Nothing moves by itself for a user who asks for less motion, or in a link to one frame.
    pub(super) fn start_replay(&mut self) -> Done {
        self.pause();
        let may_move = !dom::matches_media("(prefers-reduced-motion: reduce)") && controls::is_default("frame");
        if may_move { self.play() } else { Ok(()) }
    }

    fn play(&mut self) -> Done {
        let Some(replay) = self.replay() else { return Ok(()) };
        if replay.is_at_end() {
            controls::reset(&["frame"]);
        }
        let slowest = if matches!(replay, Replay::Walk(_)) { FRAME_TIMES.1 } else { FRAME_TIMES.1 / 3 };
        let period = (LONGEST_PLAY / replay.len()).clamp(FRAME_TIMES.0, slowest);
        let tick = Closure::<dyn FnMut()>::new(|| with_page(Self::tick)).into_js_value();
        let timer =
            dom::window().set_interval_with_callback_and_timeout_and_arguments_0(tick.unchecked_ref(), period as i32);
        self.timer = Some(timer?);
        dom::set_text("play-pause", "Pause");
        dom::element("replay-words").set_attribute("aria-live", "off")
    }

    pub(super) fn pause(&mut self) {
        self.timer.take().into_iter().for_each(|timer| dom::window().clear_interval_with_handle(timer));
        dom::set_text("play-pause", "Play");
        drop(dom::element("replay-words").set_attribute("aria-live", "polite"));
    }

    fn tick(&mut self) -> Done {
        match self.replay() {
            Some(replay) if !replay.is_at_end() => self.show_frame(replay.frame() + 1),
            _ => self.step_by(0),
        }
    }

    fn show_frame(&mut self, frame: usize) -> Done {
        dom::set_value("frame", &frame.to_string());
        self.draw(if matches!(self.replay(), Some(Replay::Walk(_))) { Extent::Panels } else { Extent::All })
    }

    pub(super) fn play_or_pause(&mut self) -> Done {
        if self.timer.is_some() { self.step_by(0) } else { self.play().and_then(|()| self.draw(Extent::All)) }
    }

    pub(super) fn step_by(&mut self, frames: isize) -> Done {
        let frame =
            self.replay().map_or(0, |replay| replay.frame().saturating_add_signed(frames).min(replay.len() - 1));
        self.pause_at(frame)
    }

    pub(super) fn pause_at(&mut self, frame: usize) -> Done {
        self.pause();
        self.show_frame(frame).and_then(|()| self.record(false))
    }
}
