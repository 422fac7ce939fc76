//! A lesson: a JSON file of steps, each with a few words and the view that they speak of.

use serde::Deserialize;
use wasm_bindgen_futures::JsFuture;
use web_sys::Element;

use super::fragment::Fragment;
use super::shelf::name_of;
use super::{controls, site};
use crate::web::messages::UserFile;
use crate::web::page::browser::dom::{self, Done};
use crate::words::quoted;

const FORMAT: u32 = 1;
const MOST_BYTES: f64 = 1e6;

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    #[serde(rename = "format")]
    _format: u32,
    title: String,
    /// What all steps share, as a link or its fragment.
    #[serde(default)]
    view: String,
    steps: Vec<LessonStep>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct LessonStep {
    title: String,
    text: String,
    #[serde(default, rename = "try")]
    exercise: String,
    /// The ids of the controls that the step speaks of.
    #[serde(default)]
    controls: Vec<String>,
    #[serde(default)]
    view: String,
}

#[derive(Clone)]
pub(crate) struct Lesson {
    /// A built-in lesson's name, or the path of a file.
    pub name: String,
    script: Script,
    /// From 0.
    step: usize,
}

/// The names of the lessons that `index.html` lists, in their order.
pub(crate) fn built_in() -> Vec<String> {
    let options = dom::all("#lesson > :not([data-added])");
    options.iter().filter_map(|option| option.get_attribute("value")).filter(|name| !name.is_empty()).collect()
}

impl Lesson {
    /// `opened` is the user's file of that name, if there is one.
    pub async fn load(name: &str, opened: Option<UserFile>) -> Result<Self, String> {
        let path = if built_in().iter().any(|own| own == name) { format!("lessons/{name}.json") } else { name.into() };
        let fault = |cause: &dyn std::fmt::Display| format!("The lesson {} cannot be used: {cause}.", quoted(name));
        let file = match opened {
            None if site::is_own(&path) => site::fetch(&path).await?.pop(),
            opened => opened,
        };
        let file = file.ok_or_else(|| fault(&"it is not on this site"))?.file;
        if file.size() > MOST_BYTES {
            return Err(fault(&"it is over 1 MB"));
        }
        let text = JsFuture::from(file.text()).await.ok().and_then(|text| text.as_string()).unwrap_or_default();
        if serde_json::from_str(&text).is_ok_and(|Versioned { format }| format > FORMAT) {
            return Err(fault(&"it is of a newer format, so upgrade footpoint"));
        }
        let script: Script = serde_json::from_str(&text).map_err(|error| fault(&error))?;
        if script.steps.is_empty() {
            return Err(fault(&"it has no steps"));
        }
        if let Some(unknown) = script.steps.iter().flat_map(|step| &step.controls).find(|id| movable(id).is_none()) {
            return Err(fault(&format!("the page has no control {}", quoted(unknown))));
        }
        Ok(Self { name: name.into(), script, step: 0 })
    }

    /// Goes to a step, counted from 1. False if there is none, and then it goes to the first.
    pub fn turn_to(&mut self, step: &str) -> bool {
        let step = step.parse::<usize>().ok().filter(|step| (1..=self.script.steps.len()).contains(step));
        self.step = step.map_or(0, |step| step - 1);
        step.is_some()
    }

    fn view_of(&self, step: &LessonStep) -> Fragment {
        Fragment::parse(&step.view)
            .over(Fragment::parse(&self.script.view))
            .only(|key, _| !matches!(key, "lesson" | "step"))
    }

    pub fn view(&self) -> Fragment {
        self.view_of(&self.script.steps[self.step])
    }

    pub fn all_views(&self) -> impl Iterator<Item = Fragment> {
        self.script.steps.iter().map(|step| self.view_of(step))
    }

    /// Whether any step uses the file of this name.
    pub fn uses(&self, name: &str) -> bool {
        self.all_views().any(|view| view.paths().any(|(path, ..)| name_of(path) == name))
    }

    fn place_of(&self, step: usize) -> Fragment {
        let lesson = Fragment::default().with("lesson", &self.name);
        if step == 0 { lesson } else { lesson.with("step", &(step + 1).to_string()) }
    }

    /// The link to this step.
    pub fn place(&self) -> Fragment {
        self.place_of(self.step)
    }

    pub fn previous(&self) -> Fragment {
        self.place_of(self.step.saturating_sub(1))
    }

    /// After the last step: the next built-in lesson, or else the same view without a lesson. If the list is hidden, neither.
    pub fn next(&self) -> (Fragment, &'static str) {
        match built_in().into_iter().skip_while(|name| *name != self.name).nth(1) {
            _ if self.step + 1 < self.script.steps.len() => (self.place_of(self.step + 1), "Next"),
            _ if controls::list("hide").iter().any(|part| part == "lessons") => (self.place_of(0), "Start again"),
            Some(name) => (Fragment::default().with("lesson", &name), "Next lesson"),
            None => (self.view(), "Finish"),
        }
    }
}

/// A control with its label and any buttons that belong to it.
fn movable(id: &str) -> Option<Element> {
    let control = dom::document().get_element_by_id(id)?;
    let is_a_question = control.closest("#questions").ok()?.is_some() && control.tag_name() == "BUTTON";
    let labelled = control.closest(".stepper").ok()?.or(dom::control(id).and_then(|own| own.closest("label").ok()?));
    labelled.or(is_a_question.then_some(control))
}

/// Brings these controls into the lesson's panel, and puts back those that were there.
fn dock(ids: &[String]) -> Done {
    let panel = dom::element("lesson-controls");
    for (index, docked) in dom::all("#lesson-controls > *").into_iter().enumerate() {
        dom::element(&format!("vacated-{index}")).replace_with_with_node_1(&docked)?;
    }
    for control in ids.iter().filter_map(|id| movable(id)).filter(|control| !panel.contains(Some(control))) {
        let vacated = dom::document().create_element("template")?;
        vacated.set_id(&format!("vacated-{}", panel.child_element_count()));
        control.replace_with_with_node_1(&vacated)?;
        panel.append_child(&control)?;
    }
    Ok(())
}

pub(crate) fn show(lesson: Option<&Lesson>) -> Done {
    dock(lesson.map_or(&[], |lesson| &lesson.script.steps[lesson.step].controls))?;
    dom::set_value("lesson", lesson.map_or("", |lesson| name_of(&lesson.name)));
    dom::show("lesson-panel", lesson.is_some())?;
    dom::show("invitation", lesson.is_none())?;
    let Some(lesson @ Lesson { script, step, .. }) = lesson else { return Ok(()) };
    let LessonStep { title, text, exercise, .. } = &script.steps[*step];
    dom::set_text("lesson-place", &format!("{} · step {} of {}", script.title, step + 1, script.steps.len()));
    dom::set_text("lesson-title", title);
    dom::set_children("lesson-text", "p", text.split("\n\n"))?;
    dom::set_text("lesson-exercise", exercise);
    dom::show("lesson-try", !exercise.is_empty())?;
    dom::set_text("next-step", lesson.next().1);
    dom::set_flag("previous-step", "disabled", *step == 0)
}
