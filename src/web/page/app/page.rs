//! All that the page remembers beside its controls.

use std::cell::RefCell;

use web_sys::Element;

use super::link::{Addressee, Link, Signal};
use crate::progress::Forecast;
use crate::settings::Request;
use crate::web::page::browser::dom::Done;
use crate::web::page::show::status;
use crate::web::page::state::answers::{Answers, Need};
use crate::web::page::state::fragment::Fragment;
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::owners::Store;
use crate::web::page::state::shelf::Shelf;

#[derive(Default)]
pub(super) struct Page {
    pub(super) link: Link,
    pub(super) shelf: Shelf,
    pub(super) store: Store,
    pub(super) lesson: Option<Lesson>,
    pub(super) held: Answers,
    pub(super) undrawn: Extent,
    pub(super) parts_left: &'static [Part],
    pub(super) running: Option<Running>,
    pub(super) saving: Vec<Saving>,
    /// While there are any, the page is busy, whatever job ends.
    pub(super) drops_being_read: u32,
    /// Files that have been opened, until the worker has had a first look at them.
    pub(super) trial: Option<Trial>,
    /// Whether the user or a link has named the baseline. If not, it is the one that suits the data.
    pub(super) is_baseline_chosen: bool,
    /// The path of the file that is being fetched.
    pub(super) fetching: Option<String>,
    /// Counts the links followed, so that a slow lesson does not replace a later one.
    pub(super) links_followed: u32,
    /// Whether a link's lesson is on its way, and the controls are not set yet.
    pub(super) is_following_link: bool,
    /// Whether the controls are as a link set them, and have given no result yet.
    pub(super) is_from_link: bool,
    /// What to scroll to, once it is drawn.
    pub(super) to_reveal: Option<Reveal>,
    /// The lesson that is being made, as it was last saved.
    pub(super) saved_draft: Option<String>,
    pub(super) gesture: Option<Gesture>,
    pub(super) pen: Pen,
    /// The id of the timer that advances a replay, while one is playing.
    pub(super) timer: Option<i32>,
}

thread_local! {
    static PAGE: RefCell<Page> = RefCell::default();
}

pub(super) fn with_page(act: impl FnOnce(&mut Page) -> Done) {
    if let Err(fault) = PAGE.with_borrow_mut(act) {
        drop(status::error(
            &fault.as_string().unwrap_or_else(|| format!("The page failed: {fault:?}")),
            status::START_AGAIN,
        ));
    }
}

pub(super) fn on_signal(from: &web_sys::Worker, signal: Signal) {
    with_page(|page| {
        page.link.receive(from, signal)?.into_iter().try_for_each(|(addressee, event)| match addressee {
            Addressee::Job => page.on_job_event(event),
            Addressee::Save(number) => page.on_save_event(number, event),
        })
    });
}

#[derive(Clone, Copy)]
pub(super) enum Reveal {
    /// What a lesson's step speaks of.
    Subject,
    /// The answer for files that were just opened.
    Answer,
}

/// How much has to be drawn anew.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    #[default]
    Nothing,
    /// All but the map's background.
    Panels,
    All,
}

/// New data's first picture is drawn one part at a time, because the browser must also compile the code, load the fonts
/// and make the canvases for it. All at once would hold the page for too long.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// The turn in which the result is read.
    Nothing,
    Words,
    Map,
    Panels,
}

impl Part {
    pub const ALL: &[Self] = &[Self::Nothing, Self::Words, Self::Map, Self::Panels];
}

pub(super) struct Running {
    pub(super) need: Need,
    pub(super) request: Request,
    pub(super) forecast: Forecast,
}

/// A file that the worker is making, with the line that shows its progress.
pub(super) struct Saving {
    pub(super) number: u32,
    pub(super) name: String,
    pub(super) line: Element,
    pub(super) progress: Element,
}

pub(super) struct Trial {
    pub(super) before: Before,
    /// The names of the files.
    pub(super) opened: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handle {
    Sample,
    Baseline,
    Corner,
    /// Paints from the keyboard.
    Brush,
}

#[derive(Clone, Copy)]
pub(super) enum Gesture {
    /// Holds the offset from the pointer to the handle's middle, so that the handle does not jump.
    Drag(Handle, Place),
    Paint,
    /// On the pad.
    Draw,
    /// One of the row's values.
    Slide,
    /// On the map's background, with where the pointer was last counted. It is a click until it moves.
    Press {
        last: Place,
        has_moved: bool,
    },
}

/// The keyboard's pen.
pub(super) struct Pen {
    pub(super) at: [f64; 2],
    pub(super) is_down: bool,
}

impl Default for Link {
    fn default() -> Self {
        Self::new(on_signal)
    }
}

pub(super) type Place = (f64, f64);

pub(super) struct Before {
    pub(super) view: Fragment,
    pub(super) lesson: Option<Lesson>,
    pub(super) shelf: Shelf,
    pub(super) store: Store,
    pub(super) is_baseline_chosen: bool,
}
