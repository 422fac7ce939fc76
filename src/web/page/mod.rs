//! Turns what the user does into requests, and the worker's answers into what the user sees. It computes nothing.

mod canvas;
mod comparing;
mod dom;
mod files;
mod link;
mod state;
mod view;

use std::cell::RefCell;

use comparing::Question;
use dom::Done;
use files::Role;
use link::{Link, Signal};
use wasm_bindgen::JsCast;
use web_sys::{DragEvent, Event, EventTarget, HtmlInputElement, MouseEvent, PointerEvent};

use super::listen;
use super::messages::{JobEvent, UserFile};
use crate::data::Builtin;
use crate::job::{Columns, ExplainTask, Map, MapPath, Note, Output, Results, Task};
use crate::plot::MapFigure;
use crate::report::Format;

/// Each download's button and format, and whether it explains every row.
const DOWNLOADS: [(&str, Format, bool); 6] = [
    ("save-row", Format::Json, false),
    ("save-csv", Format::Csv, true),
    ("save-json", Format::Json, true),
    ("save-report", Format::Html, true),
    ("save-aggregate", Format::AggregateHtml, true),
    ("save-model", Format::Safetensors, false),
];

#[derive(Default)]
struct Page {
    link: Link,
    shown: Option<Box<Map>>,
    /// Whether the map on show is the data's own plane under the present settings, so that only the sample can change.
    keeps_map: bool,
    /// Where the sample has been dragged to, if it is no row any more.
    point: Option<Vec<f32>>,
    /// What was last asked of the comparison panel, and the answer on show, which is for the present settings.
    question: Option<Question>,
    answer: Option<(Question, Output)>,
    /// What the running job has said.
    notes: Vec<Note>,
}

thread_local! {
    static PAGE: RefCell<Page> = RefCell::default();
}

fn with_page(act: impl FnOnce(&mut Page) -> Done) {
    if let Err(fault) = PAGE.with_borrow_mut(act) {
        drop(view::error(&format!("The page failed: {fault:?}")));
    }
}

fn on<E: JsCast>(target: &EventTarget, event: &str, mut act: impl FnMut(&mut Page, E) -> Done + 'static) {
    listen(target, event, move |event| with_page(|page| act(page, event)));
}

fn on_signal(signal: Signal) {
    with_page(|page| page.link.receive(signal)?.map_or(Ok(()), |event| page.on_job_event(event)));
}

/// Wires the controls, and starts the job that the link describes.
pub fn start() {
    console_error_panic_hook::set_once();
    for id in state::LINKED.into_iter().chain(state::FOR_DATA).chain(state::FOR_MODEL) {
        on(&dom::element(id), "change", move |page, _: Event| {
            dom::set_text("notices", "");
            match id {
                "dataset" => page.choose_data(false),
                "row" => page.move_sample(None),
                "baseline" => {
                    state::reset(&["amount"]);
                    page.explain()
                }
                _ => page.explain(),
            }
        });
    }
    for (id, format, is_of_all_rows) in DOWNLOADS {
        on(&dom::element(id), "click", move |page, _: Event| page.export(format, is_of_all_rows));
    }
    for (id, question) in Question::ALL {
        on(&dom::element(id), "click", move |page, _: Event| page.ask(question, None));
    }
    on(&dom::element("save-comparison"), "click", |page, _: Event| {
        page.answer
            .as_ref()
            .map(|&(question, _)| question)
            .map_or(Ok(()), |question| page.ask(question, Some(Format::Html)))
    });
    for id in ["open-files", "open-folder"] {
        on(&dom::element(id), "change", move |page, _: Event| {
            let input: HtmlInputElement = dom::by_id(id);
            let files = files::from_list(input.files());
            // Opening the same file again, after mending it, must count as a change.
            input.set_value("");
            page.open(files)
        });
    }
    let window = dom::window();
    on(&dom::element("map"), "click", Page::pick_row);
    on(&dom::element("handle"), "pointerdown", |_, event: PointerEvent| {
        dom::element("handle").set_pointer_capture(event.pointer_id())
    });
    on(&dom::element("handle"), "pointermove", Page::drag);
    on(&window, "hashchange", |page, _: Event| page.follow_link());
    on(&window, "resize", |page, _: Event| page.redraw(true));
    listen(&window, "dragover", |event: DragEvent| event.prevent_default());
    listen(&window, "drop", |event: DragEvent| {
        event.prevent_default();
        let Some(files) = event.data_transfer().map(|transfer| files::from_drop(&transfer)) else { return };
        drop(view::start("Reading…"));
        wasm_bindgen_futures::spawn_local(async {
            let files = files.await;
            with_page(|page| page.open(files?));
        });
    });
    with_page(Page::follow_link);
}

impl Page {
    fn follow_link(&mut self) -> Done {
        dom::set_children("notices", "p", state::read_fragment()?)?;
        state::reset(&state::FOR_MODEL);
        self.point = None;
        self.explain()
    }

    fn run(&mut self, status: &str, task: impl FnOnce(ExplainTask) -> Task, export: Option<Format>) -> Done {
        state::show_what_applies()?;
        state::write_fragment()?;
        self.notes.clear();
        match state::request(task) {
            Ok(request) => view::start(status).and_then(|()| self.link.run(request, export)),
            Err(message) => {
                self.link.forget_job();
                view::error(&message)
            }
        }
    }

    fn ask(&mut self, question: Question, export: Option<Format>) -> Done {
        self.question = Some(question);
        self.run("Comparing…", |task| question.task(task), export)
    }

    /// After a change of settings.
    fn explain(&mut self) -> Done {
        self.answer = None;
        self.refresh()
    }

    fn refresh(&mut self) -> Done {
        self.keeps_map = false;
        let point = self.point.clone();
        self.run("Starting…", |task| state::map_task(ExplainTask { point, ..task }), None)
    }

    /// To a point, or else to the row that its control names.
    fn move_sample(&mut self, point: Option<Vec<f32>>) -> Done {
        self.point.clone_from(&point);
        if self.keeps_map && (point.is_some() || !dom::value("row").is_empty()) {
            self.run("Explaining…", |task| Task::Explain(ExplainTask { point, ..task }), None)
        } else {
            self.refresh()
        }
    }

    fn drag(&mut self, event: PointerEvent) -> Done {
        let Some(map) = self
            .shown
            .as_ref()
            .filter(|_| self.keeps_map && dom::element("handle").has_pointer_capture(event.pointer_id()))
        else {
            return Ok(());
        };
        let frame = dom::element("map").get_bounding_client_rect();
        let point = MapFigure(map, view::PATH_LAYER).point_at(
            canvas::width("map"),
            (f64::from(event.client_x()) - frame.left(), f64::from(event.client_y()) - frame.top()),
        );
        dom::set_value("row", "");
        self.move_sample(Some(point.to_vec()))
    }

    /// On the data's own plane, a row is its own place on the map.
    fn show_on_kept_map(&mut self, mut results: Results) -> Done {
        let (Some(map), Some(explanation)) = (&mut self.shown, results.explanations.first()) else { return Ok(()) };
        let place = |row: &[f32]| [row[0], row[1]];
        map.path = Some(MapPath {
            sample: place(&explanation.sample),
            baseline: explanation
                .attribution()
                .filter(|_| results.method().takes_baseline())
                .map(|numbers| place(&numbers.baseline)),
        });
        // The row's warnings stand beside it, so the run's count of them is left out.
        self.notes = map.results.take().map(|earlier| earlier.notes).unwrap_or_default();
        results.notes.clone_from(&self.notes);
        map.results = Some(results);
        self.redraw(false).and_then(|()| view::set_state("ready"))
    }

    fn export(&mut self, format: Format, is_of_all_rows: bool) -> Done {
        let shown_row = self.shown.as_ref().and_then(|map| Some(map.results.as_ref()?.explanations.first()?.row));
        let point = self.point.clone().filter(|_| !is_of_all_rows);
        let rows = shown_row.filter(|_| !is_of_all_rows).map(|row| vec![row..=row]);
        self.run(
            "Preparing the file…",
            |task| {
                if format == Format::Safetensors {
                    Task::Train
                } else {
                    Task::Explain(ExplainTask { rows, point, ..task })
                }
            },
            Some(format),
        )
    }

    /// Other data starts with fresh settings. A model is kept for the user's own data, which may arrive after it.
    fn choose_data(&mut self, has_new_model: bool) -> Done {
        (self.point, self.keeps_map) = (None, false);
        state::reset(&state::TIED_TO_DATA);
        state::reset(&state::FOR_DATA);
        ["max", "placeholder"].into_iter().try_for_each(|name| dom::element("row").remove_attribute(name))?;
        if state::uses_own_data() {
            return self.run("Reading…", |_| Task::Columns, None);
        }
        if !has_new_model {
            state::reset(&state::FOR_MODEL);
        }
        self.explain()
    }

    fn open(&mut self, files: Vec<UserFile>) -> Done {
        let newest =
            |role: Role| files.iter().map(UserFile::root).rfind(|name| Role::of(name) == role).map(str::to_owned);
        let (data, model) = (newest(Role::Data), newest(Role::Model));
        let chosen = ["dataset", "model"].map(dom::value);
        self.link.add_files(files)?;
        let named = |role: Role| self.link.roots().into_iter().filter(move |name| Role::of(name) == role);
        dom::set_options("dataset", Builtin::ALL.len() as u32, named(Role::Data))?;
        dom::set_options("model", 1, named(Role::Model))?;
        dom::set_value("dataset", data.as_ref().unwrap_or(&chosen[0]));
        dom::set_value("model", model.as_ref().unwrap_or(&chosen[1]));
        dom::show("model-control", named(Role::Model).next().is_some())?;
        dom::set_text("notices", "");
        // A mended file of the same name keeps its settings.
        if data.is_some_and(|data| data != chosen[0] || dom::value("label").is_empty()) {
            self.choose_data(model.is_some())
        } else {
            self.explain()
        }
    }

    fn pick_row(&mut self, click: MouseEvent) -> Done {
        let place = (click.offset_x().into(), click.offset_y().into());
        let Some(row) =
            self.shown.as_ref().and_then(|map| MapFigure(map, view::PATH_LAYER).row_at(canvas::width("map"), place))
        else {
            return Ok(());
        };
        dom::set_value("row", &row.to_string());
        self.move_sample(None)
    }

    fn redraw(&self, has_new_background: bool) -> Done {
        view::notes(&self.notes)?;
        self.shown.as_deref().map_or(Ok(()), |map| view::result(map, has_new_background))?;
        if has_new_background { comparing::show(self.answer.as_ref()) } else { Ok(()) }
    }

    fn on_job_event(&mut self, event: JobEvent) -> Done {
        match event {
            JobEvent::Progress(progress) => view::notes(&self.notes).and_then(|()| view::progress(progress)),
            JobEvent::Note(note) => {
                self.notes.push(note);
                Ok(())
            }
            JobEvent::Done(Output::Columns(Columns { names, likely_label })) => {
                ["label", "id"]
                    .into_iter()
                    .try_for_each(|id| dom::set_options(id, 1, names.iter().map(String::as_str)))?;
                dom::set_value("label", &likely_label.unwrap_or_default());
                self.explain()
            }
            JobEvent::Done(Output::Map(map)) => {
                self.keeps_map = map.slice.is_none();
                self.shown = Some(map);
                self.redraw(true).and_then(|()| view::set_state("ready"))
            }
            JobEvent::Done(Output::Explanations(results)) => self.show_on_kept_map(*results),
            JobEvent::Done(output) => {
                self.answer = self.question.map(|question| (question, output));
                // The comparison may have dropped a job whose result was not drawn yet.
                self.refresh()
            }
            JobEvent::Exported(format, bytes) => {
                dom::download(&format!("footpoint.{}", format.extension()), &bytes)?;
                // The download may have dropped a job whose result was not drawn yet.
                self.refresh()
            }
            JobEvent::Failed(message) => {
                (self.shown, self.keeps_map) = (None, false);
                view::notes(&self.notes).and_then(|()| view::error(&message))
            }
        }
    }
}
