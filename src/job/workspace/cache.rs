//! Keeps the last model and searches, so that a request for another row costs only that row.

use std::cell::RefCell;
use std::rc::Rc;

use super::accuracy;
use super::assemble::Check;
use super::prepared::Prepared;
use super::setup::Setup;
use crate::boundary::Decision;
use crate::error::Result;
use crate::job::sources::Run;
use crate::message::Note;
use crate::settings::{ExplainTask, Request, TARGET, Task};

/// Enough for two baselines side by side.
const KEPT_SEARCHES: usize = 2;

/// Each thing is kept with the notes that its making gave, which a later run repeats.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    setup: RefCell<Option<CachedSetup>>,
    /// The newest first.
    prepared: RefCell<Vec<CachedSearch>>,
}

#[derive(Clone)]
struct CachedSetup {
    setup: Rc<Setup>,
    /// The output that was asked for, if the model has several.
    target: Option<String>,
    /// Those that hold for any output, and those of this one.
    notes: [Vec<Note>; 2],
}

#[derive(Clone)]
struct CachedSearch {
    /// Without its rows and points.
    task: ExplainTask,
    has_stale_samples: bool,
    prepared: Rc<Prepared>,
    notes: Vec<Note>,
}

impl Cache {
    pub fn forget(&self) {
        self.setup.take();
        self.prepared.take();
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn forget_samples(&self) {
        self.prepared.borrow_mut().iter_mut().for_each(|kept| kept.has_stale_samples = true);
    }

    /// Of the last job.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn handover(&self) -> Option<crate::job::sources::Handover> {
        let setup = self.setup.borrow().as_ref()?.setup.clone();
        let logits = setup.label_set().map_or(&setup.logits, |(all, _)| &all.logits).get();
        let mut handover =
            crate::job::sources::Handover::new([&setup.data_hash, &setup.model_hash].map(String::clone), logits);
        let own = setup.own_model.as_deref().cloned().zip(setup.training.clone());
        handover.trained = own.map(|((file, tamed), training)| (file, training, tamed));
        handover.found =
            self.prepared.borrow().first().and_then(|kept| kept.prepared.explainer.boundary_samples().cloned());
        Some(handover)
    }

    /// The kept setup if it is this request's, and otherwise a new one.
    pub async fn setup(&self, run: &Run, request: &Request, check: Check<'_>) -> Result<Rc<Setup>> {
        let setup = self.any_setup(run, request, check).await?;
        if let Some((all, _)) = setup.label_set().filter(|_| request.task.target().is_none()) {
            let takes_all = matches!(request.task, Task::Explain(_) | Task::Values(_));
            takes_all.then_some(()).ok_or_else(|| all.several.asks_for_target())?;
        }
        if !request.task.reads_rows_in_turn() {
            setup.data.rows.hold()?;
        }
        Ok(setup)
    }

    async fn any_setup(&self, run: &Run, request: &Request, check: Check<'_>) -> Result<Rc<Setup>> {
        let key = Request { task: Task::Data, ..request.clone() };
        let target = request.task.target().map(str::to_owned);
        let kept = self.setup.borrow().clone().filter(|kept| kept.setup.key == key);
        let is_as_asked = |kept: &&CachedSetup| {
            kept.setup.among.is_none() || kept.target == target || matches!(request.task, Task::Values(_))
        };
        if let Some(CachedSetup { setup, notes, .. }) = kept.as_ref().filter(is_as_asked) {
            run.repeat(&notes.concat());
            return Ok(setup.clone());
        }
        let kept = kept.filter(|kept| kept.setup.label_set().is_some());
        self.forget();
        let earlier_notes = run.notes.borrow().len();
        let setup = match kept.as_ref().and_then(|kept| Some((kept, kept.setup.among.as_ref()?))) {
            Some((kept, (all, own))) => {
                run.repeat(&kept.notes[0]);
                kept.setup.for_label(
                    run,
                    all,
                    target.as_ref().map_or(Ok(*own), |name| all.several.find(name, TARGET))?,
                )?
            }
            None => Setup::new(run, request, key, check).await?,
        };
        let shared = run.notes_since(earlier_notes);
        let setup = Rc::new(match setup.label_set().is_some() && target.is_none() {
            true => accuracy::of_labels(run, &setup).await.map(|()| setup)?,
            false => setup.measured(run).await?,
        });
        let notes = [shared.clone(), run.notes_since(earlier_notes + shared.len())];
        self.setup.replace(Some(CachedSetup { setup: setup.clone(), target, notes }));
        Ok(setup)
    }

    /// The kept preparation if it is this task's, and otherwise a new one.
    pub async fn prepared(
        &self,
        run: &Run,
        request: &Request,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
    ) -> Result<Rc<Prepared>> {
        task.checked_method()?;
        let key = ExplainTask { shard: None, ..task.unplaced() };
        if let Some(kept) = self.prepared.borrow().iter().find(|kept| kept.task == key && !kept.has_stale_samples) {
            run.repeat(&kept.notes);
            return Ok(kept.prepared.clone());
        }
        let earlier_notes = run.notes.borrow().len();
        let has_same_search =
            |kept: &CachedSearch| ExplainTask { samples: key.samples.clone(), ..kept.task.clone() } == key;
        let explainer = self
            .prepared
            .borrow()
            .iter()
            .find(|kept| has_same_search(kept))
            .map(|kept| kept.prepared.explainer.clone());
        let prepared = Rc::new(Prepared::new(run, request, setup, decision, task, explainer).await?);
        let mut kept = self.prepared.borrow_mut();
        kept.retain(|kept| !has_same_search(kept));
        kept.truncate(KEPT_SEARCHES - 1);
        let notes = run.notes_since(earlier_notes);
        kept.insert(0, CachedSearch { task: key, has_stale_samples: false, prepared: prepared.clone(), notes });
        Ok(prepared)
    }
}
