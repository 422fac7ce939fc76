//! Asks the worker for whatever the controls want and the page does not hold yet, one job at a time.

use super::page::{Extent, Page, Part, Running, with_page};
use crate::data::{Builtin, find_class};
use crate::message::Message;
use crate::progress::Forecast;
use crate::results::{EarlyResult, MapPath, Output};
use crate::settings::{ExplainTask, MapTask, Request, Task};
use crate::web::messages::{JobEvent, UserFile};
use crate::web::page::browser::dom::{self, Done};
use crate::web::page::show::{classes, comparing, status, terms};
use crate::web::page::state::answers::{Answers, Need};
use crate::web::page::state::lesson::Lesson;
use crate::web::page::state::question::Question;
use crate::web::page::state::request::{self, Wanted};
use crate::web::page::state::shelf::{DIGITS_FILES, Role, name_of};
use crate::web::page::state::{address, changes, controls, owners, painting, rules, site, toward};
use crate::words::{counted, quoted};

/// Whether two requests differ only in the sample, the dragged baseline or the path's corner.
fn differ_in_place(a: &Request, b: &Request) -> bool {
    let unplaced = |request: &Request| match &request.task {
        Task::Map(task) => {
            Request { task: Task::Map(MapTask { explain: task.explain.unplaced(), ..task.clone() }), ..request.clone() }
        }
        Task::Explain(task) => Request { task: Task::Explain(task.unplaced()), ..request.clone() },
        _ => request.clone(),
    };
    unplaced(a) == unplaced(b)
}

impl Page {
    /// After any change: starts the next job, or says that all is there.
    pub(super) fn advance(&mut self) -> Done {
        let is_waiting = self.is_following_link || self.drops_being_read > 0;
        if is_waiting || self.fetch_missing_file()? || self.wait_for_painting()? {
            return Ok(());
        }
        if let Some((question, way_out)) = self.question() {
            self.drop_job()?;
            self.held.notes.clear();
            return self.show_no_result(|_| false).and_then(|()| status::ask(&question, way_out));
        }
        let next = match self.next_need() {
            Ok(next) => next,
            Err(message) => return self.fail(&message.into()),
        };
        // A quiz must not show its answer while it waits for the truth.
        if next.as_ref().is_none_or(|(need, _)| *need > Need::Changed && *need != Need::Truth) && !self.draw_some()? {
            return Ok(());
        }
        let Some((need, request)) = next else {
            self.is_from_link = false;
            return self.drop_job().and_then(|()| status::ready()).and_then(|()| self.reveal());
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
            Need::Columns | Need::Truth => "Reading…",
            Need::Map => "Starting…",
            Need::Sample | Need::Changed | Need::Versus | Need::Values => "Explaining…",
            Need::Answer => "Comparing…",
        };
        let asked = Question::ALL.into_iter().find(|own| need == Need::Answer && Some(own.0) == Question::asked());
        status::place_progress(asked.map(|(.., button)| button))?;
        status::busy(status, need <= Need::Changed && !self.is_dragging() && self.held.map.is_some())?;
        let sent = match (need, &request.task) {
            (Need::Sample, Task::Map(task)) => Request { task: Task::Explain(task.explain.clone()), ..request.clone() },
            _ => request.clone(),
        };
        if need <= Need::Map {
            self.held.notes.clear();
        }
        self.running = Some(Running { need, request, forecast: Forecast::default() });
        self.forget_partial_answer()?;
        self.link.run(&self.shelf, sent)
    }

    pub(super) fn drop_job(&mut self) -> Done {
        self.forget_partial_answer()?;
        self.running.take().map_or(Ok(()), |_| self.link.stop(&self.shelf))
    }

    fn forget_partial_answer(&mut self) -> Done {
        self.held.answer_so_far.take().map_or(Ok(()), |_| comparing::show(None, false))
    }

    pub(super) fn wanted(&self) -> Result<Wanted, String> {
        Wanted::new(self.held.columns())
    }

    /// What the user has yet to give, with the words of a button that goes on without it.
    fn question(&mut self) -> Option<(String, Option<&'static str>)> {
        self.held.lacks(Need::Columns, request::of_columns().as_ref());
        let (columns, [data, model]) = (self.held.columns()?, ["dataset", "model"].map(|id| quoted(&dom::value(id))));
        let Some(facts) = &columns.model else {
            let label =
                controls::text("label").or(columns.likely_label.clone()).filter(|name| name != request::NO_LABEL);
            let or_label = if columns.names.is_empty() { "" } else { ", or choose a label column to train one" };
            let is_unlabelled = columns.is_unlabelled || !columns.names.is_empty() && label.is_none();
            let question = format!("{data} is open. Now drop a model for it{or_label}.");
            return (is_unlabelled && controls::text("model").is_none()).then_some((question, None));
        };
        // A model that was opened alone must not be run on a built-in set that merely has its size.
        if !facts.may_be_for_data && self.store.is_model_unproven() {
            let wanted = match &facts.shape[..] {
                [features] => format!("its table, with {}", counted(*features, "feature")),
                [_, _, _, _] => "a NIfTI scan for it, or a folder of scans".into(),
                _ => "an image for it, a folder of images, or an array".into(),
            };
            return Some((
                format!("The model {model} is open. Now drop {wanted}."),
                Some("Use it on the data on show"),
            ));
        }
        let question = format!(
            "Which column does the model predict? It takes {} of the {} of {data}, and does not name them. Choose under “Label column”.",
            facts.shape.iter().product::<usize>(),
            counted(columns.names.len(), "column")
        );
        (columns.is_label_in_doubt && ["label", "id", "ignore"].into_iter().all(controls::is_default))
            .then_some((question, None))
    }

    /// Offers only what suits the data, and takes back a choice that does not. A link's gets its notice from the error.
    fn suit_choices_to_data(&mut self) -> Done {
        for id in rules::unfit().into_iter().filter(|_| !self.is_from_link) {
            let name = terms::name_in(id, &dom::value(id));
            status::add_notice(&format!("“{name}” does not suit this data, so the default is used."))?;
            controls::reset(&[if id == toward::PARTS[0] { "toward" } else { id }]);
            rules::settle();
            self.show_controls().and_then(|()| self.record(false))?;
        }
        Ok(())
    }

    fn next_need(&mut self) -> Result<Option<(Need, Request)>, String> {
        let columns = request::of_columns();
        if self.held.lacks(Need::Columns, columns.as_ref()) {
            return Ok(columns.map(|request| (Need::Columns, request)));
        }
        self.suit_choices_to_data().map_err(|fault| format!("{fault:?}"))?;
        let wanted = self.wanted()?;
        let of_map = wanted.with(Task::Map(wanted.map_task()));
        let results = match (&self.held.map, &self.held.map_request) {
            _ if self.held.is_out_of_frame && !self.is_dragging() => return Ok(Some((Need::Map, of_map))),
            (Some(map), Some(held)) if *held == of_map => map.results.as_ref(),
            (Some(map), Some(held)) => {
                let keeps_map = map.is_own_plane() && wanted.names_sample() && differ_in_place(held, &of_map);
                return Ok(Some((if keeps_map { Need::Sample } else { Need::Map }, of_map)));
            }
            _ => return Ok(Some((Need::Map, of_map))),
        };
        let point = results.map_or(Ok(None), changes::point).or_else(|fault| {
            controls::reset(&[changes::CONTROL]);
            status::add_notice(&fault).and_then(|()| self.record(false)).map(|()| None).map_err(|_| fault)
        })?;
        let changed = point.map(|point| wanted.with(Task::Explain(wanted.map_task().explain.at(point))));
        if self.held.changed.as_ref().map(|(request, _)| request) != changed.as_ref() {
            if let Some(request) = changed {
                return Ok(Some((Need::Changed, request)));
            }
            (self.held.changed, self.undrawn) = (None, self.undrawn.max(Extent::Panels));
        }
        let image = results.filter(|results| !results.kind().has_columns);
        let versus = image.filter(|image| image.method().takes_baseline()).zip(controls::text("versus"));
        let versus = versus.filter(|(_, name)| name != "none").map(|(_, baseline)| {
            Task::Explain(ExplainTask {
                baseline_point: None,
                via_point: None,
                ..self.this_row(&wanted).with_baseline(baseline)
            })
        });
        let wants_truth = controls::builtin() == Some(Builtin::Cohort) && (dom::is_on("truth") || dom::is_on("quiz"));
        let values = image.filter(|image| !image.kind().is_large).and(controls::number("pixel")?).map(Task::Values);
        let answer = Question::asked().map(|question| question.task(&wanted.explain));
        let mut next = None;
        for (need, task) in [
            (Need::Versus, versus),
            (Need::Values, values),
            (Need::Truth, wants_truth.then_some(Task::Data)),
            (Need::Answer, answer),
        ] {
            let (request, held) = (task.map(|task| wanted.with(task)), self.held.others.len());
            let is_lacking = self.held.lacks(need, request.as_ref());
            if self.held.others.len() != held {
                self.undrawn = self.undrawn.max(Extent::Panels);
            }
            next = next.or(request.filter(|_| is_lacking).map(|request| (need, request)));
        }
        Ok(next)
    }

    /// Starts to fetch a file that the controls name and the page does not have. True while one is being fetched.
    fn fetch_missing_file(&mut self) -> Result<bool, wasm_bindgen::JsValue> {
        let own: Vec<&str> =
            controls::pretrained().into_iter().chain(controls::is_digits().then_some(DIGITS_FILES[1])).collect();
        own.iter().try_for_each(|path| self.shelf.expect(path, Role::Internal))?;
        let own = own.iter().filter_map(|path| self.shelf.get(name_of(path)));
        let missing = self.shelf.in_use().into_iter().chain(own).find(|entry| entry.files.is_empty());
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
            (Some(_), Err(message)) => {
                let is_opened = |lesson: &Lesson| self.shelf.get(&lesson.name).is_some_and(|own| own.is_opened);
                let is_for_lesson = self.lesson.as_ref().is_some_and(|own| is_opened(own) && own.uses(name_of(path)));
                self.show_no_result(|_| false)?;
                match is_for_lesson {
                    true => status::ask(&format!("The lesson is open. Now drop {}.", quoted(name_of(path))), None),
                    false => status::error(&message, status::START_AGAIN),
                }
            }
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
        (self.held.map_request, self.held.changed, self.held.others) = (None, None, Vec::new());
        self.drop_job().and_then(|()| self.link.add_files(files))
    }

    /// Hands a new painting to the worker. True while the user is still painting, or there are too few dots to learn from.
    fn wait_for_painting(&mut self) -> Result<bool, wasm_bindgen::JsValue> {
        if !controls::is_painted() {
            return Ok(false);
        }

        if !painting::is_enough() {
            (self.held, self.undrawn) = (Answers::default(), Extent::All);
            self.drop_job()?;
            return self.draw(Extent::All).and_then(|()| status::waiting_for_user()).map(|()| true);
        }
        if self.held.painting != dom::value("paint") && !self.is_painting() {
            let file =
                web_sys::File::new_with_str_sequence(&js_sys::Array::of1(&painting::to_csv().into()), painting::FILE)?;
            let files = vec![UserFile { path: file.name(), file }];
            self.shelf.open(painting::FILE, Role::Internal, files.clone())?;
            self.held.painting = dom::value("paint");
            self.send_files(files)?;
        }
        Ok(self.is_painting())
    }

    pub(super) fn on_job_event(&mut self, event: JobEvent) -> Done {
        match (event, &mut self.running) {
            (JobEvent::Progress(progress) | JobEvent::EarlyResult(EarlyResult::Passes(progress)), Some(running)) => {
                status::progress(progress, &mut running.forecast)
            }
            (JobEvent::EarlyResult(EarlyResult::Prediction(early)), Some(Running { need: Need::Map, .. })) => {
                if self.held.map.is_some() {
                    return classes::show_chances(&early.classes, &early.probabilities);
                }
                self.held.early = Some((early, None));
                self.draw(Extent::Panels)
            }
            (JobEvent::EarlyResult(EarlyResult::Sketch(sketch)), Some(_)) => {
                let Some((_, held)) = &mut self.held.early else { return Ok(()) };
                *held = Some(sketch);
                self.draw(Extent::Panels)
            }
            (JobEvent::EarlyResult(EarlyResult::Comparison(so_far)), Some(_)) => {
                comparing::rename(self.held.answer_so_far.insert(Output::Comparison(so_far)));
                self.draw(Extent::Panels)
            }
            (JobEvent::Note(note), Some(Running { need: Need::Map, .. })) => {
                self.held.notes.push(note);
                Ok(())
            }
            (JobEvent::Done(output), running) => running.take().map_or(Ok(()), |done| self.take(done, output)),
            (JobEvent::Failed(message), Some(_)) => self.fail(&message),
            _ => Ok(()),
        }
    }

    fn take(&mut self, Running { need, request, .. }: Running, output: Output) -> Done {
        let extent = match (need, output, &mut self.held.map) {
            (Need::Map, Output::Map(map), held) => {
                // "Why 9 and not 9?" has no answer, and a new drawing or row can lead to it.
                let predicted = map.explanation().and_then(|one| one.predicted);
                let against = controls::text("against").and_then(|name| find_class(&map.classes, &name));
                let is_moot = against.is_some() && against == predicted && controls::is_default("target");
                if is_moot
                    && dom::is_shown("why-controls")
                    && held.as_ref().is_some_and(|old| old.explanation().and_then(|one| one.predicted) != predicted)
                {
                    controls::reset(&["against"]);
                    return self.update(false);
                }
                let is_first = held.is_none();
                (self.held.setup, self.held.early) = (Some(Request { task: Task::Data, ..request.clone() }), None);
                (*held, self.held.map_request, self.held.is_out_of_frame) = (Some(map), Some(request), false);
                self.store.confirm_model();
                self.start_replay()?;
                if is_first {
                    (self.undrawn, self.parts_left) = (Extent::Nothing, Part::ALL);
                }
                if is_first { Extent::Nothing } else { Extent::All }
            }
            (Need::Sample, Output::Explanations(results), Some(map)) => {
                // On the data's own plane, a row is its own place on the map.
                map.path = MapPath::new(&results, |row| [row[0], row[1]]);
                self.held.is_out_of_frame =
                    !map.path.iter().flat_map(MapPath::stops).all(|at| MapPath::is_within(map.extent, at));
                (map.results, self.held.map_request) = (Some(*results), Some(request));
                Extent::Panels
            }
            (Need::Changed, Output::Explanations(mut results), Some(map)) => {
                if let Some((one, original)) = results.explanations.first_mut().zip(map.explanation()) {
                    one.keep_filled_of(original);
                }
                self.held.changed = Some((request, results));
                Extent::Panels
            }
            (_, mut output, _) => {
                if let Output::Columns(columns) = &output {
                    super::view::offer_columns(Some(columns))?;
                    self.shelf.named_by_model =
                        columns.model.iter().flat_map(|model| model.side_files.clone()).collect();
                    self.accept_files(columns).and_then(|()| self.record(false))?;
                }
                comparing::rename(&mut output);
                self.held.answer_so_far = None;
                self.held.others.push((need, request, output));
                self.show_controls()?;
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
            Some(Need::Changed) => controls::reset(&[changes::CONTROL, "retouch"]),
            Some(Need::Versus) => dom::set_value("versus", "none"),
            Some(Need::Values) => controls::reset(&["pixel"]),
            Some(Need::Answer) => controls::reset(&["compare"]),
            Some(Need::Truth) => controls::reset(&["truth", "quiz"]),
            _ => return false,
        }
        true
    }

    fn fail(&mut self, failure: &Message) -> Done {
        let (message, mentions) = (&terms::worded(failure), &Vec::from_iter(failure.mentions().cloned()));
        let need = self.running.as_ref().map(|running| running.need);
        let is_dead = need.is_some() && !self.link.is_connected();
        self.drop_job()?;
        // An error that names a setting can be mended, so such files stay.
        if need == Some(Need::Columns) && !is_dead && mentions.is_empty() && self.refuse_files(message)? {
            return Ok(());
        }
        self.trial.take_if(|_| need != Some(Need::Columns));
        if let Some(id) = owners::to_blame(mentions).filter(|_| self.is_from_link) {
            status::add_notice(&format!("{} ({message})", address::unusable(id, &dom::value(id))))?;
            controls::reset(&[id]);
        } else if self.give_up(need) {
            status::add_notice(message)?;
        } else {
            terms::unfold(failure)?;
            return self.show_failure(message, status::START_AGAIN.filter(|_| is_dead));
        }
        self.update(false)
    }

    /// Keeps the last picture if it is of this data and this model, since its controls may be the ones that mend the error.
    fn show_failure(&mut self, message: &str, way_out: Option<&str>) -> Done {
        let wanted = request::setup(self.held.columns()).ok();
        self.show_no_result(|setup| Some(setup) == wanted.as_ref()).and_then(|()| status::error(message, way_out))
    }

    fn show_no_result(&mut self, keeps_map: impl FnOnce(&Request) -> bool) -> Done {
        self.held.keep_map_if(keeps_map);
        (self.held.map_request, self.held.early, self.held.is_out_of_frame) = (None, None, false);

        self.pause();
        self.draw(Extent::All)
    }

    pub(super) fn stop(&mut self) -> Done {
        let need = self.running.as_ref().map(|running| running.need);
        self.drop_job()?;
        if self.give_up(need) {
            self.undrawn = Extent::All;
            return self.update(true);
        }
        self.fetching = None;
        self.show_failure("Stopped.", status::START_AGAIN)
    }
}
