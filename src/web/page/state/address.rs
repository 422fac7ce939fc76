//! The page's state as the fragment of a link, and the browser's history of it.

use wasm_bindgen::JsValue;

use super::fragment::{Fragment, IMAGENET, INHERIT, WEIGHTS, names_file};
use super::lesson::Lesson;
use super::owners::{self, Keeper};
use super::rules::try_set;
use super::shelf::{FILE_LISTS, Shelf, ShelvedFile, name_of};
use super::{controls, embed, site};
use crate::web::page::browser::dom::{self, Done};
use crate::words::quoted;

pub(crate) fn unusable(key: &str, value: &str) -> String {
    format!(
        "The link's {} {} is not available, so the default is used.",
        crate::words::shortened(key, 30),
        quoted(value)
    )
}

/// Sets every control from a query, and returns a notice for each part of it that is not valid.
pub(crate) fn apply(query: &Fragment, shelf: &mut Shelf) -> Result<Vec<String>, JsValue> {
    owners::keys().chain(["model"]).for_each(|id| controls::reset(&[id]));
    shelf.forget_hosted_side_files();
    let is_known = |key: &str| ["lesson", "step", INHERIT].contains(&key) || names_file(key);
    if query.get("classes") == Some(IMAGENET) {
        dom::set_value("classes", IMAGENET);
    }
    let mut notices = Vec::new();
    for (key, value) in query.0.iter().filter(|(key, _)| !is_known(key)) {
        if owners::keys().all(|own| own != key) {
            notices.push(format!("The link's {} is no setting of this page, and is left out.", quoted(key)));
        } else if !try_set(key, value) {
            notices.push(unusable(key, value));
        }
    }
    for (path, role, list) in query.paths() {
        if !site::is_own(path) {
            notices.push(format!("The link's file {} is not on this site, so it is not loaded.", quoted(path)));
            continue;
        }
        shelf.expect(path, role)?;
        list.into_iter().for_each(|id| dom::set_value(id, name_of(path)));
    }
    for id in controls::DEPENDENT.into_iter().filter(|id| query.get(id).is_none()) {
        dom::set_value(id, &controls::unnamed_value(id));
    }
    notices.truncate(5);
    Ok(notices)
}

/// The lesson and its step, and all that differs from that step or, without one, the baseline and all that
/// differs from the defaults.
pub(crate) fn current(shelf: &Shelf, lesson: Option<&Lesson>) -> Fragment {
    let base = lesson.map(Lesson::view).unwrap_or_default().for_data(Some(&dom::value("dataset")));
    let mut query = lesson.map(Lesson::place).unwrap_or_default();
    let mut note = |key: &str, value: String, default: String| {
        if value != base.get(key).unwrap_or(&default) {
            query.0.push((key.into(), value));
        }
    };
    let chosen = FILE_LISTS.into_iter().map(|(list, _, key)| match (dom::value(list), shelf.get(&dom::value(list))) {
        (_, Some(entry)) => (key, entry.path.clone()),
        (name, None) => (key, if key == "data" { String::new() } else { name }),
    });
    let sides = shelf.side_files().map(|entry| entry.path.as_str()).collect::<Vec<_>>().join("|");
    for (key, paths) in chosen.chain([(WEIGHTS, sides)]) {
        // An opened file may stand in for the lesson's own.
        let own = base.get(key).filter(|own| name_of(own) == paths).map(str::to_owned);
        if key != "data" || !paths.is_empty() {
            note(key, own.unwrap_or(paths), String::new());
        }
    }
    let is_implied = |key: &str| match key {
        "dataset" => controls::own_data().is_some(),
        "baseline" => [controls::DRAGGED, controls::FROM_FILE].contains(&dom::value(key).as_str()),
        _ => names_file(key),
    };
    for key in owners::keys().filter(|key| !is_implied(key)) {
        let is_always_named = match key {
            "dataset" => base.get("data").is_some(),
            _ => key == "baseline" && lesson.is_none(),
        };
        note(key, dom::value(key), if is_always_named { String::new() } else { controls::unnamed_value(key) });
    }
    query
}

/// The view on show as a lesson's step, which then shows just this.
pub(crate) fn whole(shelf: &Shelf) -> Fragment {
    current(shelf, None).with(INHERIT, "off")
}

/// The names of the opened files that the page now shows, which no link can carry.
pub(crate) fn uncarried<'a>(shelf: &'a Shelf, lesson: Option<&Lesson>) -> Vec<&'a str> {
    let of_lesson = lesson.and_then(|lesson| shelf.get(name_of(&lesson.name)));
    shelf.in_use().into_iter().chain(of_lesson).filter(|entry| entry.is_opened).map(ShelvedFile::name).collect()
}

/// As [`current`], but with no view at all if that needs an opened file.
pub(crate) fn linkable(shelf: &Shelf, lesson: Option<&Lesson>) -> Fragment {
    let is_whole = uncarried(shelf, lesson).is_empty();
    current(shelf, lesson).only(|key, _| is_whole || Keeper::Host.keeps(key))
}

pub(crate) fn without_fragment() -> String {
    dom::window().location().href().unwrap_or_default().split('#').next().unwrap_or_default().to_owned()
}

pub(crate) fn of_location() -> Fragment {
    let fragment = dom::window().location().hash().unwrap_or_default();
    Fragment::parse(&if fragment.len() > 1 { fragment } else { site::start_link() })
}

thread_local! {
    /// Marks this visit's entries in the history.
    static VISIT: String = format!("{}#", js_sys::Math::random());
}

/// After Back, Forward or an edit of the address. This visit's history also knows the opened files. Those of an earlier
/// visit are gone, and their names must not be asked of the server.
pub(crate) fn of_history() -> Fragment {
    let state = dom::window().history().and_then(|history| history.state()).ok().and_then(|state| state.as_string());
    let state = state.filter(|state| VISIT.with(|visit| state.starts_with(visit)));
    state.map_or_else(of_location, |state| Fragment::parse(&state))
}

/// Writes the address. With `is_new_entry` Back returns to the last one, except in a frame, whose history is its host's.
pub(crate) fn record(shelf: &Shelf, lesson: Option<&Lesson>, is_new_entry: bool) -> Done {
    let history = dom::window().history()?;
    let state = JsValue::from(VISIT.with(|visit| format!("{visit}{}", current(shelf, lesson))));
    if history.state().is_ok_and(|last| last == state) {
        return Ok(());
    }
    let address = format!("{}#{}", without_fragment(), linkable(shelf, lesson));
    // A sandboxed frame may not set its address, and browsers limit how often a page may. Neither stops the work.
    drop(match is_new_entry && !embed::is_framed() {
        true => history.push_state_with_url(&state, "", Some(&address)),
        false => history.replace_state_with_url(&state, "", Some(&address)),
    });
    Ok(())
}
