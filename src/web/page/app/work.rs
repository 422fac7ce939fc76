//! Asks the worker for whatever the controls want and the page does not hold yet, one job at a time.

use super::view::Extent;
use super::{Page, with_page};
use crate::job::{ExplainTask, MapPath, MapTask, Output, Request, Task};
use crate::message::Mention;
use crate::progress::Forecast;
use crate::report::Format;
use crate::web::messages::{JobEvent, UserFile};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::browser::files::Role;
use crate::web::page::show::{status, terms};
use crate::web::page::state::controls;
use crate::web::page::state::held::{Held, Need};
use crate::web::page::state::question::Question;
use crate::web::page::state::request::Wanted;
use crate::web::page::state::shelf::{PRETRAINED, name_of};
use crate::web::page::state::{address, owners, painting, site};

pub(super) struct Running {
    need: Need,
    request: Request,
    forecast: Forecast,
}

/// Whether two requests for a map differ only in the sample, the dragged baseline or the path's corner.
fn differ_in_place(a: &Request, b: &Request) -> bool {
    let unplaced = |request: &Request| match &request.task {
        Task::Map(task) => {
            Request { task: Task::Map(MapTask { explain: task.explain.unplaced(), ..task.clone() }), ..request.clone() }
        }
        _ => request.clone(),
    };
    unplaced(a) == unplaced(b)
}

impl Page {
    /// After any change: starts the next job, or says that all is there.
    pub(super) fn advance(&mut self) -> Done {
        if self.is_following_link || self.fetch_missing_file()? || self.wait_for_painting()? {
            return Ok(());
        }
        let next = match self.next_need() {
            Ok(next) => next,
            Err(message) => return self.fail(&message, &[]),
        };
        if next.as_ref().is_none_or(|(need, _)| *need > Need::Sample) {
            self.draw(Extent::Nothing)?;
        }
        let Some((need, request)) = next else {
            self.is_from_link = false;
            return self.drop_job().and_then(|()| status::ready());
        };
        // A drag would never see a result if each of its moves dropped the job before.
        let is_under_way = self.running.as_ref().is_some_and(|running| {
            let follows_drag =
                self.is_dragging() && running.need == need && differ_in_place(&running.request, &request);
            follows_drag || (running.need == need && running.request == request)
        });
        if is_under_way { Ok(()) } else { self.start(need, request) }
    }

    fn start(&mut self, need: Need, request: Request) -> Done {
        let status = match need {
            Need::Columns => "Reading…",
            Need::Map => "Starting…",
            Need::Sample | Need::Versus | Need::Values => "Explaining…",
            Need::Answer => "Comparing…",
            Need::File(_) => "Preparing the file…",
        };
        status::busy(status, need <= Need::Sample && !self.is_dragging())?;
        let sent = match (need, &request.task) {
            (Need::Sample, Task::Map(task)) => Request { task: Task::Explain(task.explain.clone()), ..request.clone() },
            _ => request.clone(),
        };
        if need <= Need::Map {
            self.held.notes.clear();
        }
        let format = self.saving.as_ref().filter(|_| matches!(need, Need::File(_))).map(|saving| saving.format);
        self.running = Some(Running { need, request, forecast: Forecast::default() });
        self.link.run(&self.shelf, sent, format)
    }

    pub(super) fn drop_job(&mut self) -> Done {
        self.running.take().map_or(Ok(()), |_| self.link.stop())
    }

    pub(super) fn wanted(&self) -> Result<Wanted, String> {
        Wanted::new(self.held.columns(), self.shelf.has_own_images())
    }

    fn next_need(&mut self) -> Result<Option<(Need, Request)>, String> {
        let columns = crate::web::page::state::request::of_columns();
        if self.held.lacks(Need::Columns, columns.as_ref()) {
            return Ok(columns.map(|request| (Need::Columns, request)));
        }
        let wanted = self.wanted()?;
        let of_map = wanted.with(Task::Map(wanted.map_task()));
        let results = match (&self.held.map, &self.held.map_request) {
            (Some(map), Some(held)) if *held == of_map => map.results.as_ref(),
            (Some(map), Some(held)) => {
                let names_sample = wanted.explain.rows.is_some() || wanted.explain.point.is_some();
                let keeps_map = map.slice.is_none() && names_sample && differ_in_place(held, &of_map);
                return Ok(Some((if keeps_map { Need::Sample } else { Need::Map }, of_map)));
            }
            _ => return Ok(Some((Need::Map, of_map))),
        };
        let image = results.filter(|results| results.shape.len() > 1);
        let versus = image.filter(|image| image.method().takes_baseline()).zip(controls::text("versus"));
        let versus = versus.filter(|(_, name)| name != "none").map(|(image, baseline)| {
            let rows = image.explanations.first().map(|one| vec![one.row..=one.row]);
            Task::Explain(ExplainTask { rows, ..wanted.explain.unplaced().with_baseline(baseline) })
        });
        let values = image.and(controls::number("pixel")?).map(Task::Values);
        let answer = Question::asked().map(|question| question.task(&wanted.explain));
        let mut next = None;
        for (need, task) in [(Need::Versus, versus), (Need::Values, values), (Need::Answer, answer)] {
            let (request, held) = (task.map(|task| wanted.with(task)), self.held.others.len());
            let is_lacking = self.held.lacks(need, request.as_ref());
            if self.held.others.len() != held {
                self.undrawn = self.undrawn.max(Extent::Panels);
            }
            next = next.or(request.filter(|_| is_lacking).map(|request| (need, request)));
        }
        Ok(next.or_else(|| self.saving.as_ref().map(|saving| (Need::File(saving.name), saving.request.clone()))))
    }

    /// Starts to fetch a file that the controls name and the page does not have. True while one is being fetched.
    fn fetch_missing_file(&mut self) -> Result<bool, wasm_bindgen::JsValue> {
        if controls::uses_pretrained() {
            self.shelf.expect(PRETRAINED, Role::Internal)?;
        }
        let pretrained = self.shelf.get(name_of(PRETRAINED)).filter(|_| controls::uses_pretrained());
        let missing = self.shelf.in_use().into_iter().chain(pretrained).find(|entry| entry.files.is_empty());
        let Some(path) = missing.map(|entry| entry.path.clone()) else {
            self.fetching = None;
            return Ok(false);
        };
        self.drop_job()?;
        status::busy(&format!("Loading {}…", name_of(&path)), true)?;
        if self.fetching.replace(path.clone()).as_ref() != Some(&path) {
            wasm_bindgen_futures::spawn_local(async move {
                let files = site::fetch(&path).await;
                with_page(|page| page.take_fetched(&path, files));
            });
        }
        Ok(true)
    }

    fn take_fetched(&mut self, path: &str, files: Result<Vec<UserFile>, String>) -> Done {
        match (self.fetching.take_if(|own| own == path), files) {
            (None, _) => Ok(()),
            (Some(_), Err(message)) => status::error(&message, true),
            (Some(_), Ok(files)) => {
                if self.shelf.fill(path, &files) {
                    self.send_files(files)?;
                }
                self.advance()
            }
        }
    }

    /// Sends files to the worker, and drops the answers that may have come from older files of the same names.
    pub(super) fn send_files(&mut self, files: Vec<UserFile>) -> Done {
        (self.held.map_request, self.held.others) = (None, Vec::new());
        self.drop_job().and_then(|()| self.link.add_files(files))
    }

    /// Hands a new painting to the worker. True while the user is still painting, or there are too few dots to learn from.
    fn wait_for_painting(&mut self) -> Result<bool, wasm_bindgen::JsValue> {
        if !controls::is_painted() {
            return Ok(false);
        }
        if !painting::is_enough() {
            (self.held, self.undrawn) = (Held::default(), Extent::All);
            self.drop_job()?;
            return self.draw(Extent::All).and_then(|()| status::waiting_for_user()).map(|()| true);
        }
        if self.held.painting != dom::value("paint") && !self.is_painting() {
            let file =
                web_sys::File::new_with_str_sequence(&js_sys::Array::of1(&painting::to_csv().into()), painting::FILE)?;
            let files = vec![UserFile { path: file.name(), file }];
            self.shelf.open(&files, |_| Role::Internal)?;
            self.held.painting = dom::value("paint");
            self.send_files(files)?;
        }
        Ok(self.is_painting())
    }

    pub(super) fn on_job_event(&mut self, event: JobEvent) -> Done {
        match (event, &mut self.running) {
            (JobEvent::Progress(progress), Some(running)) => status::progress(progress, &mut running.forecast),
            (JobEvent::Note(note), Some(Running { need: Need::Map, .. })) => {
                self.held.notes.push(note);
                Ok(())
            }
            (JobEvent::Done(output), running) => running.take().map_or(Ok(()), |done| self.take(done, output)),
            (JobEvent::Exported(_, bytes), running) => {
                *running = None;
                self.saving.take().map_or(Ok(()), |saving| dom::download_bytes(saving.name, &bytes))?;
                self.advance()
            }
            (JobEvent::Failed(message, mentions), _) => self.fail(&message, &mentions),
            _ => Ok(()),
        }
    }

    fn take(&mut self, Running { need, request, .. }: Running, output: Output) -> Done {
        let extent = match (need, output, &mut self.held.map) {
            (Need::Map, Output::Map(map), held) => {
                (*held, self.held.map_request) = (Some(map), Some(request));
                self.store.confirm_model();
                self.start_replay()?;
                Extent::All
            }
            (Need::Sample, Output::Explanations(results), Some(map)) => {
                // On the data's own plane, a row is its own place on the map.
                map.path = MapPath::new(&results, |row| [row[0], row[1]]);
                (map.results, self.held.map_request) = (Some(*results), Some(request));
                Extent::Panels
            }
            (_, output, _) => {
                if let Output::Columns(columns) = &output {
                    super::view::offer_columns(columns)?;
                }
                self.held.others.push((need, request, output));
                Extent::Panels
            }
        };
        self.undrawn = self.undrawn.max(extent);
        if self.is_dragging() {
            self.draw(Extent::Nothing)?;
        }
        self.advance()
    }

    /// Resets the control that asked for an optional part, such as a comparison. False if the page cannot do without it.
    fn give_up(&mut self, need: Option<Need>) -> bool {
        match need {
            Some(Need::Versus) => dom::set_value("versus", "none"),
            Some(Need::Values) => controls::reset(&["pixel"]),
            Some(Need::Answer) => controls::reset(&["compare"]),
            Some(Need::File(_)) => self.saving = None,
            _ => return false,
        }
        true
    }

    fn fail(&mut self, text: &str, mentions: &[Mention]) -> Done {
        let message = &terms::reword(text, mentions);
        let need = self.running.as_ref().map(|running| running.need);
        let is_dead = need.is_some() && !self.link.is_connected();
        self.drop_job()?;
        if let Some(id) = owners::to_blame(mentions).filter(|_| self.is_from_link) {
            status::add_notice(&format!("{} ({message})", address::unusable(id, &dom::value(id))))?;
            controls::reset(&[id]);
        } else if self.give_up(need) {
            status::add_notice(message)?;
        } else {
            (self.held.map, self.held.map_request, self.saving) = (None, None, None);
            return status::notes(&self.held.notes).and_then(|()| status::error(message, is_dead));
        }
        self.update(false)
    }

    pub(super) fn stop(&mut self) -> Done {
        let need = self.running.as_ref().map(|running| running.need);
        self.drop_job()?;
        if self.give_up(need) {
            return self.update(true);
        }
        (self.fetching, self.held.map, self.held.map_request) = (None, None, None);
        status::error("Stopped.", true)
    }
}

/// A file that the worker is to write.
pub(super) struct Saving {
    pub name: &'static str,
    pub format: Format,
    pub request: Request,
}
