//! Connects every element to what it does.

use wasm_bindgen::JsCast;
use web_sys::{DragEvent, Event, EventTarget, HtmlInputElement, KeyboardEvent, MouseEvent, PointerEvent};

use super::page::{Extent, Handle, Page, with_page};
use super::saving::DOWNLOADS;
use super::{opening, share};
use crate::web::listen;
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::{canvas, files, layout};
use crate::web::page::show::figures::{self, Action, PANELS};
use crate::web::page::state::fragment::Fragment;
use crate::web::page::state::question::Question;
use crate::web::page::state::{address, controls, embed, lesson, owners, toward};

fn on<E: JsCast>(target: &EventTarget, event: &str, mut act: impl FnMut(&mut Page, E) -> Done + 'static) {
    listen(target, event, move |event| with_page(|page| act(page, event)));
}

fn on_click(id: &str, mut act: impl FnMut(&mut Page) -> Done + 'static) {
    on(&dom::element(id), "click", move |page, _: Event| act(page));
}

pub(super) fn connect() -> Done {
    connect_controls();
    connect_lessons();
    connect_pictures();
    connect_changes();
    connect_files();
    connect_sharing();
    ["map"].into_iter().chain(PANELS).try_for_each(add_figure_tools)?;
    on(&dom::window(), "popstate", |page, _: Event| page.follow(address::of_history(), false));
    if let Some(media) = dom::window().match_media(canvas::PREFERS_DARK)? {
        on(&media, "change", |page, _: Event| page.draw(Extent::All));
    }
    embed::watch_size(|| with_page(|page| layout::let_go().and_then(|()| page.draw(Extent::All))))
}

fn connect_controls() {
    for id in owners::keys().chain(["model", "why", "why-not"]).chain(toward::PARTS) {
        on(&dom::element(id), "change", move |page, _: Event| page.on_change(id));
    }
    ["noise", "gamma"]
        .into_iter()
        .for_each(|id| listen(&dom::element(id), "input", |_: Event| controls::show_slider_values()));
    for (id, rows) in [("previous-row", -1), ("next-row", 1)] {
        on_click(id, move |page| {
            page.step_row(rows);
            page.changed()
        });
    }
    for (_, value, id) in Question::ALL {
        on_click(id, move |page| {
            dom::set_value("compare", if dom::value("compare") == value { "" } else { value });
            page.on_change("compare")
        });
    }
    on_click("clear-painting", |page| {
        dom::set_value("paint", "");
        controls::reset(&["row", "point", "baseline-point", "via-point"]);
        page.changed()
    });
    on_click("stop", Page::stop);
    on_click("restart", |page| {
        page.store.confirm_model();
        page.changed()
    });
    on(&dom::element("morph"), "input", |page, _: Event| page.draw_morph());
    on_click("play-pause", Page::play_or_pause);
    on_click("previous-frame", |page| page.step_by(-1));
    on_click("next-frame", |page| page.step_by(1));
    on(&dom::element("scrubber"), "input", |page, _: Event| page.pause_at(dom::value("scrubber").parse().unwrap_or(0)));
    on_click("another-walk", |page| {
        dom::set_value("walk", &((dom::value("walk").parse().unwrap_or(0) + 1) % 1_000_000).to_string());
        page.on_change("walk")
    });
}

fn connect_lessons() {
    on(&dom::element("lesson"), "change", |page, _: Event| {
        let name = dom::value("lesson");
        match page.shelf.get(&name).map_or(name, |entry| entry.path.clone()) {
            name if name.is_empty() => page.leave_lesson(),
            name => page.go_to(Fragment::default().with("lesson", &name)),
        }
    });
    on_click("start-lessons", |page| page.go_to(Fragment::default().with("lesson", &lesson::built_in()[0])));
    on_click("previous-step", |page| {
        page.lesson.as_ref().map(|own| own.place_of(own.step.saturating_sub(1))).map_or(Ok(()), |to| page.go_to(to))
    });
    on_click("next-step", |page| page.lesson.as_ref().map(|own| own.next().0).map_or(Ok(()), |to| page.go_to(to)));
    on_click("add-step", Page::add_step);
    on_click("edit-lesson", Page::edit_lesson);
    on_click("try-draft", Page::try_draft);
    on_click("save-draft", Page::save_draft);
    on_click("save-draft-page", Page::save_draft_with_page);
    on(&dom::element("draft-steps"), "click", Page::press_card);
    on(&dom::window(), "beforeunload", Page::guard_draft);
}

fn connect_changes() {
    let values = dom::element("values");
    on(&values, "input", Page::slide);
    // A slider that ends where it began sends no `change`.
    ["change", "pointerup"].into_iter().for_each(|event| on(&values, event, Page::end_slide));
    ["what-if-panel", "counterfactual"].into_iter().for_each(|id| on(&dom::element(id), "click", Page::press_change));
    on(&dom::element("rows-of-id"), "click", |page, event: Event| {
        dom::source(&event, "data-row").map_or(Ok(()), |(_, row)| {
            controls::name_sample("row", &row);
            page.changed()
        })
    });
}

fn connect_pictures() {
    // Before a figure's own handler has changed anything.
    for surface in dom::all(".handle, canvas, #pad, #values") {
        ["pointerdown", "keydown"]
            .into_iter()
            .for_each(|event| on(&surface, event, |_, _: Event| layout::hold_still()));
    }
    for (handle, id) in Handle::ALL {
        on(&dom::element(id), "pointerdown", move |page, event: PointerEvent| page.grab(handle, id, &event));
        on(&dom::element(id), "keydown", move |page, event: KeyboardEvent| page.press_key(Some(handle), &event));
    }
    on_click("brush-handle", Page::paint_at_brush);
    let (map, stage) = (dom::element("map"), dom::element("stage"));
    on(&map, "pointerdown", Page::press_map);
    on(&map, "keydown", |page, event: KeyboardEvent| page.press_key(None, &event));
    let pad = dom::element("pad");
    on(&pad, "pointerdown", Page::press_pad);
    on(&pad, "keydown", Page::press_pad_key);
    on_click("undo-stroke", |page| page.erase(false));
    on_click("clear-drawing", |page| page.erase(true));
    for surface in [stage, pad] {
        on(&surface, "pointermove", Page::move_pointer);
        ["pointerup", "pointercancel"].into_iter().for_each(|event| on(&surface, event, Page::release));
    }
    for id in ["bars", "versus-bars", "nearest-bars"] {
        on(&dom::element(id), "click", move |page, click: MouseEvent| page.pick_pixel(id, &click));
    }
}

/// Puts the buttons and the table beneath a figure.
fn add_figure_tools(id: &'static str) -> Done {
    let figure = dom::element(&format!("{id}-figure"));
    let (tools, numbers) = (dom::append(&figure, "div", "")?, dom::append(&figure, "div", "")?);
    let name = figure.get_attribute("data-name").unwrap_or_default();
    for (element, attributes) in [
        (&tools, &[("class", "figure-tools"), ("data-part", "figure-tools")][..]),
        (&numbers, &[("id", &format!("{id}-numbers")), ("class", "scroll"), ("hidden", ""), ("tabindex", "0")]),
        (&numbers, &[("role", "region"), ("aria-label", &format!("The numbers of {name}"))]),
    ] {
        dom::set_attributes(element, attributes)?;
    }
    dom::append(&numbers, "table", "")?.set_id(&format!("{id}-table"));
    for (text, action) in [("Table", Action::Draw), ("SVG", Action::SaveSvg), ("PNG", Action::SavePng)] {
        let button = dom::append(&tools, "button", text)?;
        button.set_attribute("aria-label", &format!("{text} of {name}"))?;
        if action == Action::Draw {
            button.set_attribute("aria-expanded", "false")?;
        }
        on(&button.clone(), "click", move |page, _: Event| {
            if action != Action::Draw {
                return figures::act(&page.held, action, id);
            }
            let is_closed = dom::element(&format!("{id}-numbers")).toggle_attribute("hidden")?;
            button.set_attribute("aria-expanded", &(!is_closed).to_string())?;
            page.draw(Extent::All)
        });
    }
    Ok(())
}

fn connect_files() {
    for id in ["open-files", "open-folder"] {
        listen(&dom::element(id), "change", move |_: Event| {
            let input: HtmlInputElement = dom::by_id(id);
            let files = files::from_list(input.files());
            // Opening the same file again, after mending it, must count as a change.
            input.set_value("");
            opening::open(std::future::ready(Ok(files)));
        });
    }
    on(&dom::element("file-uses"), "change", |page, event: Event| {
        dom::source(&event, "data-file").map_or(Ok(()), |(list, name)| page.use_file(&name, &dom::value_of(&list)))
    });
    listen(&dom::window(), "dragover", |event: DragEvent| event.prevent_default());
    listen(&dom::window(), "drop", |event: DragEvent| {
        event.prevent_default();
        event.data_transfer().iter().map(files::from_drop).for_each(opening::open);
    });
    for (id, content, format, name) in DOWNLOADS {
        on_click(id, move |page| page.save(content, format, name));
    }
}

fn connect_sharing() {
    on(&dom::element("share"), "input", |page, _: Event| share::show(&page.shelf, page.lesson.as_ref()));
    on_click("copy-link", |_| share::copy("share-link"));
    listen(&dom::element("parts"), "input", |_: Event| drop(dom::set_flag("parts", share::TICKED, true)));
    on_click("copy-view", |_| share::copy("share-view"));
    on_click("copy-snippet", |_| share::copy("share-snippet"));
    on_click("save-single-file", Page::save_single_file);
}
