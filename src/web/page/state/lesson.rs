//! A lesson: a JSON file of steps, each with a few words and the view that they speak of.

use std::collections::BTreeSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use wasm_bindgen_futures::JsFuture;
use web_sys::Element;

use super::fragment::{Fragment, names_file};
use super::shelf::name_of;
use super::{changes, controls, owners, site, toward};
use crate::data::Builtin;
use crate::web::messages::UserFile;
use crate::web::page::browser::dom;
use crate::words::quoted;

pub(crate) const FORMAT: u32 = 1;
const MOST_BYTES: f64 = 1e6;
/// The place after the last step.
const END: &str = "end";
/// What a step can say that it speaks of, each with its element.
const SUBJECTS: [(&str, &str); 7] = [
    ("map", "stage"),
    ("attributions", "bars-figure"),
    ("gradients", "gradients-figure"),
    ("histograms", "histograms-figure"),
    ("sentences", "words"),
    ("comparison", "comparison"),
    ("what-if", "what-if-panel"),
];

#[derive(Deserialize)]
struct Outline {
    format: u32,
    steps: Option<IgnoredAny>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Script {
    pub format: u32,
    pub title: String,
    /// What all steps share, as a link or its fragment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub view: String,
    pub steps: Vec<LessonStep>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LessonStep {
    pub title: String,
    pub text: String,
    #[serde(default, rename = "try", skip_serializing_if = "String::is_empty")]
    pub exercise: String,
    /// The keys of the controls that the step speaks of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<String>,
    /// One of [`SUBJECTS`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub show: String,
    #[serde(default)]
    pub view: String,
}

#[derive(Clone)]
pub(crate) struct Lesson {
    /// A built-in lesson's name, or the path of a file.
    pub name: String,
    pub script: Script,
    /// From 0. It is one past the last when the lesson has ended.
    pub step: usize,
    /// The paths that start from the lesson's folder, and not from the page's.
    beside: BTreeSet<String>,
}

/// The names of the lessons that `index.html` lists, in their order.
pub(crate) fn built_in() -> Vec<String> {
    let options = dom::all("#lesson > :not([data-added])");
    options.iter().filter_map(|option| option.get_attribute("value")).filter(|name| !name.is_empty()).collect()
}

async fn text_of(file: &web_sys::File) -> Option<String> {
    JsFuture::from((file.size() <= MOST_BYTES).then(|| file.text())?).await.ok()?.as_string()
}

pub(super) async fn seems_one(file: &UserFile) -> bool {
    let outline = text_of(&file.file).await.and_then(|text| serde_json::from_str::<Outline>(&text).ok());
    outline.is_some_and(|outline| outline.steps.is_some())
}

impl Lesson {
    pub fn new(name: &str, script: Script) -> Self {
        Self { name: name.into(), script, step: 0, beside: BTreeSet::new() }
    }

    /// `opened` is the user's file of that name, if there is one.
    pub async fn load(name: &str, opened: Option<UserFile>) -> Result<Self, String> {
        let path = if built_in().iter().any(|own| own == name) { format!("lessons/{name}.json") } else { name.into() };
        let fault = |cause: &dyn std::fmt::Display| format!("The lesson {} cannot be used: {cause}.", quoted(name));
        let is_in_folder = opened.is_none() && name.contains('/');
        let file = match opened {
            None if site::is_own(&path) => site::fetch(&path).await?.pop(),
            opened => opened,
        };
        let file = file.ok_or_else(|| fault(&"it is not on this site"))?.file;
        let text = text_of(&file).await.ok_or_else(|| fault(&"it is over 1 MB, or cannot be read"))?;
        if serde_json::from_str(&text).is_ok_and(|Outline { format, .. }| format > FORMAT) {
            return Err(fault(&"it is of a newer format, so upgrade footpoint"));
        }
        let mut lesson = Self::new(name, serde_json::from_str(&text).map_err(|error| fault(&error))?);
        let steps = &lesson.script.steps;
        if steps.is_empty() {
            return Err(fault(&"it has no steps"));
        }
        let is_key = |key: &str| names_file(key) || key == "step" || owners::keys().any(|own| own == key);
        let mut keys = steps.iter().flat_map(|step| &step.controls);
        if let Some(unknown) = keys.find(|key| !is_key(key) && movable(key).is_empty()) {
            return Err(fault(&format!("the page has no control {}", quoted(unknown))));
        }
        if let Some(step) = steps.iter().find(|step| !step.show.is_empty() && step.subject().is_none()) {
            let known = SUBJECTS.map(|(name, _)| name).join(", ");
            return Err(fault(&format!("a step can show one of {known}, and not {}", quoted(&step.show))));
        }
        let named = |view: Fragment| Vec::from_iter(view.paths().map(|(path, ..)| path.to_owned()));
        let paths: BTreeSet<String> = lesson.all_views().flat_map(named).collect();
        for path in paths.into_iter().filter(|path| is_in_folder && site::is_own(path)) {
            if !site::has(&path).await && site::has(&lesson.in_folder(&path)).await {
                lesson.beside.insert(path);
            }
        }
        Ok(lesson)
    }

    fn in_folder(&self, path: &str) -> String {
        format!("{}{path}", &self.name[..self.name.len() - name_of(&self.name).len()])
    }

    pub fn is_built_in(&self) -> bool {
        built_in().contains(&self.name)
    }

    /// Goes to a step, counted from 1. False if there is none, and then it goes to the first.
    pub fn turn_to(&mut self, step: &str) -> bool {
        let all = self.script.steps.len();
        let number = step.parse().ok().filter(|step| (1..=all).contains(step)).or((step == END).then_some(all + 1));
        self.step = number.map_or(0, |number| number - 1);
        number.is_some()
    }

    /// `None` after the last.
    pub fn step(&self) -> Option<&LessonStep> {
        self.script.steps.get(self.step)
    }

    pub fn view_of(&self, step: &LessonStep) -> Fragment {
        let view = Fragment::parse(&step.view).over(Fragment::parse(&self.script.view));
        let moved = |path: &str| if self.beside.contains(path) { self.in_folder(path) } else { path.into() };
        let view = view.only(|key, _| !matches!(key, "lesson" | "step")).with_paths(moved);
        let is_drawn = view.data().is_none_or(|name| {
            name == controls::PAINTED || Builtin::named(name).is_some_and(|set| set.points().is_some())
        });
        // Typed steps on the paper's sets speak of Delta and the gradients.
        if is_drawn && !view.is_whole() && view.get("chart").is_none() { view.with("chart", "bars") } else { view }
    }

    fn whole_view(&self) -> Fragment {
        self.view_of(&self.script.steps[self.step.min(self.script.steps.len() - 1)])
    }

    /// Without the parts that the step hides, to which a link's are added.
    pub fn view(&self) -> Fragment {
        self.whole_view().only(|key, _| key != "hide")
    }

    pub fn all_views(&self) -> impl Iterator<Item = Fragment> {
        self.script.steps.iter().map(|step| self.view_of(step))
    }

    /// Whether any step uses the file of this name.
    pub fn uses(&self, name: &str) -> bool {
        self.all_views().any(|view| view.paths().any(|(path, ..)| name_of(path) == name))
    }

    /// Whether the step speaks of the control with this key.
    pub fn offers(&self, key: &str) -> bool {
        self.step().is_some_and(|step| step.show == key || step.controls.iter().any(|own| own == key))
    }

    /// A step that is not about it has no room for "What if?".
    pub fn allows_changes(&self) -> bool {
        self.step().is_none() || self.offers(changes::CONTROL) || self.whole_view().is_whole()
    }

    pub fn place_of(&self, step: usize) -> Fragment {
        let lesson = Fragment::default().with("lesson", &self.name);
        match step {
            0 => lesson,
            _ if step == self.script.steps.len() => lesson.with("step", END),
            _ => lesson.with("step", &(step + 1).to_string()),
        }
    }

    /// The link to this step.
    pub fn place(&self) -> Fragment {
        self.place_of(self.step)
    }

    /// After a built-in lesson comes the next, or its view alone. A teacher's own stays open, so that it can still be saved.
    pub fn next(&self) -> (Fragment, &'static str) {
        let is_last = self.step + 1 >= self.script.steps.len();
        match built_in().into_iter().skip_while(|name| *name != self.name).nth(1) {
            _ if !is_last => (self.place_of(self.step + 1), "Next"),
            _ if self.step().is_none() || hidden_parts(Some(self)).iter().any(|part| part == "lessons") => {
                (self.place_of(0), "Start again")
            }
            _ if !self.is_built_in() => (self.place_of(self.step + 1), "Finish"),
            Some(name) => (Fragment::default().with("lesson", &name), "Next lesson"),
            None => (self.view(), "Finish"),
        }
    }
}

impl LessonStep {
    /// The element that it speaks of.
    pub fn subject(&self) -> Option<&'static str> {
        let named = if self.show.is_empty() && self.view.contains("compare=") { "comparison" } else { &self.show };
        SUBJECTS.into_iter().find(|(name, _)| *name == named).map(|(_, id)| id)
    }
}

/// Those of the link and those of the step.
pub(crate) fn hidden_parts(lesson: Option<&Lesson>) -> Vec<String> {
    let view = lesson.map(Lesson::whole_view).unwrap_or_default();
    let of_step = view.get("hide").unwrap_or_default().split(',').map(|part| part.trim().to_owned());
    of_step.chain(controls::list("hide")).collect()
}

/// The controls that show a key, each with its label and any buttons that belong to it. What is set on a picture has none.
pub(crate) fn movable(key: &str) -> Vec<Element> {
    let ids = match key {
        "toward" => toward::PARTS.to_vec(),
        "data" => vec!["dataset"],
        "compare" => Vec::from_iter(super::question::Question::ALL.map(|(.., button)| button)),
        _ => vec![key],
    };
    let whole = |id: &str| {
        let control = dom::document().get_element_by_id(id)?;
        let is_a_question = control.has_attribute("aria-pressed");
        let label = dom::control(id).and_then(|own| own.closest("label").ok()?);
        control.closest(".stepper").ok()?.or(label).or(is_a_question.then_some(control))
    };
    ids.into_iter().filter_map(whole).collect()
}
