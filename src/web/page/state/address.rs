//! The page's state as the fragment of a link, and the browser's history of it.

use wasm_bindgen::JsValue;

use super::lesson::Lesson;
use super::owners::{self, Keeper};
use super::shelf::{FILE_LISTS, Role, Shelf, ShelvedFile, name_of};
use super::{controls, embed, site};
use crate::job::pack::View;
use crate::web::page::browser::dom::{self, Done};
use crate::words::quoted;

/// The key that lists a model's side files.
const WEIGHTS: &str = "weights";
/// The class names that need no file.
pub(crate) const IMAGENET: &str = "imagenet";

fn names_file(key: &str) -> bool {
    key == WEIGHTS || FILE_LISTS.iter().any(|(.., own)| *own == key)
}

/// Keys with their values. A later one overrides an earlier.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Fragment(Vec<(String, String)>);

impl Fragment {
    /// Takes a whole link too.
    pub fn parse(text: &str) -> Self {
        let fragment = text.split_once('#').map_or(text, |(_, fragment)| fragment);
        Self(form_urlencoded::parse(fragment.trim().as_bytes()).into_owned().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// With the names that the worker knows the files by.
    pub fn to_view(&self) -> View {
        let named = |(key, value): &(String, String)| {
            (key.clone(), if names_file(key) { name_of(value) } else { value }.into())
        };
        self.0.iter().map(named).collect()
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.retain(|(own, _)| own != key);
        self.0.push((key.into(), value.into()));
        self
    }

    pub fn only(mut self, is_kept: impl Fn(&str, &str) -> bool) -> Self {
        self.0.retain(|(key, value)| is_kept(key, value));
        self
    }

    /// These keys on top of others. Data that is named in one way replaces what was named in the other.
    pub fn over(&self, base: Self) -> Self {
        let names_data = self.get("dataset").or(self.get("data")).is_some();
        Self([base.only(|key, _| !(names_data && matches!(key, "dataset" | "data"))).0, self.0.clone()].concat())
    }

    /// The paths of the files that it names, each with its role and the list that chooses it.
    pub fn paths(&self) -> impl Iterator<Item = (&str, Role, Option<&'static str>)> {
        let chosen = FILE_LISTS.into_iter().filter_map(|(list, role, key)| Some((self.get(key)?, role, Some(list))));
        let sides = self.get(WEIGHTS).unwrap_or_default().split('|').map(|path| (path, Role::SideFile, None));
        chosen.chain(sides).filter(|&(path, role, _)| !path.is_empty() && (role, path) != (Role::ClassNames, IMAGENET))
    }
}

impl std::fmt::Display for Fragment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        formatter.write_str(&text.replace("%2C", ",").replace("%2F", "/"))
    }
}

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
    let is_known = |key: &str| ["lesson", "step"].contains(&key) || names_file(key);
    if query.get("classes") == Some(IMAGENET) {
        dom::set_value("classes", IMAGENET);
    }
    let mut notices = Vec::new();
    for (key, value) in query.0.iter().filter(|(key, _)| !is_known(key)) {
        if owners::keys().all(|own| own != key) {
            notices.push(format!("The link's {} is no setting of this page, and is left out.", quoted(key)));
        } else if !controls::try_set(key, value) {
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
    let base = lesson.map(Lesson::view).unwrap_or_default();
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

/// The names of the opened files that the page now shows, which no link can carry.
pub(crate) fn uncarried<'a>(shelf: &'a Shelf, lesson: Option<&Lesson>) -> Vec<&'a str> {
    let of_lesson = lesson.and_then(|lesson| shelf.get(name_of(&lesson.name)));
    shelf.in_use().into_iter().chain(of_lesson).filter(|entry| entry.is_opened).map(ShelvedFile::name).collect()
}

/// As [`current`], but with no view at all if that needs an opened file.
pub(crate) fn linkable(shelf: &Shelf, lesson: Option<&Lesson>) -> Fragment {
    let is_whole = uncarried(shelf, lesson).is_empty();
    current(shelf, lesson).only(|key, _| is_whole || Keeper::Host.keys().any(|own| own == key))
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
