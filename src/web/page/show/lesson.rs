//! The panel with a lesson's words and the controls that they speak of.

use crate::web::page::browser::dom::{self, Done};
use crate::web::page::state::lesson::{Lesson, LessonStep, movable};
use crate::web::page::state::shelf::name_of;

/// Brings these controls into the lesson's panel, and puts back those that were there.
fn dock(keys: &[String]) -> Done {
    let panel = dom::element("lesson-controls");
    for (index, docked) in dom::all("#lesson-controls > *").into_iter().enumerate() {
        dom::element(&format!("vacated-{index}")).replace_with_with_node_1(&docked)?;
    }
    for control in keys.iter().flat_map(|key| movable(key)).filter(|control| !panel.contains(Some(control))) {
        let vacated = dom::document().create_element("template")?;
        vacated.set_id(&format!("vacated-{}", panel.child_element_count()));
        control.replace_with_with_node_1(&vacated)?;
        panel.append_child(&control)?;
    }
    Ok(())
}

pub(crate) fn show(lesson: Option<&Lesson>) -> Done {
    let end = LessonStep {
        title: "That was the last step".into(),
        text: "The page is now yours to explore.".into(),
        ..LessonStep::default()
    };
    let step = lesson.and_then(Lesson::step).unwrap_or(&end);
    dock(&step.controls)?;
    dom::all("[data-subject]").iter().try_for_each(|old| old.remove_attribute("data-subject"))?;
    step.subject().map_or(Ok(()), |id| dom::set_flag(id, "data-subject", true))?;
    dom::set_value("lesson", lesson.map_or("", |lesson| name_of(&lesson.name)));
    dom::show("lesson-panel", lesson.is_some())?;
    dom::show("invitation", lesson.is_none())?;
    dom::set_flag("body", "data-in-lesson", lesson.and_then(Lesson::step).is_some())?;
    let Some(lesson) = lesson else { return Ok(()) };
    let (title, all) = (&lesson.script.title, lesson.script.steps.len());
    let place = lesson.step().map(|_| format!(" · step {} of {all}", lesson.step + 1));
    dom::set_text("lesson-place", &format!("{title}{}", place.unwrap_or_default()));
    dom::set_text("lesson-title", &step.title);
    dom::set_children("lesson-text", "p", step.text.split("\n\n"))?;
    dom::set_text("lesson-exercise", &step.exercise);
    dom::show("lesson-try", !step.exercise.is_empty())?;
    dom::set_flag("previous-step", "disabled", lesson.step == 0)
}
