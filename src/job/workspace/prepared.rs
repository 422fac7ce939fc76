//! What an explaining task needs before its first row: its samples, its settings and the search.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::embedded::Embedded;
use super::setup::Setup;
use super::{accuracy, advice, expect};
use crate::attribution::ExplainerState;
use crate::boundary::{BoundarySamples, Decision};
use crate::data::Dataset;
use crate::data::scans::Regions;
use crate::error::{Result, ensure};
use crate::job::sources::{Run, load, resolve};
use crate::message::{Code, Note};
use crate::settings::{ExplainTask, IDS, MapTask, OUT, ROWS, Request, Task, View};
use crate::words::{count, counted};

/// A map's view, points and grid.
type Layout = (View, Option<usize>, Option<usize>);

pub(crate) struct Prepared {
    pub explainer: Rc<ExplainerState>,
    pub samples: Option<Dataset>,
    pub sample_labels: Option<Vec<usize>>,
    pub file_hashes: [Option<String>; 2],
    pub regions: Regions,
    embedded: RefCell<Option<(Layout, Rc<Embedded>)>>,
}

impl Prepared {
    /// `kept` is the explainer of a task that differs only in its samples.
    pub(super) async fn new(
        run: &Run,
        request: &Request,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &ExplainTask,
        kept: Option<Rc<ExplainerState>>,
    ) -> Result<Self> {
        let samples = task.samples.as_ref().map(|name| load::rows_like(run, name, request, &setup.data)).transpose()?;
        if !request.task.reads_rows_in_turn() {
            samples.iter().try_for_each(|samples| samples.rows.hold())?;
        }
        // A wrong row number should not wait for the search.
        let rows = resolve::rows(samples.as_ref().unwrap_or(&setup.data), task)?.len();
        if let Some(most) = task.most_maps {
            ensure!(
                setup.data.schema.scan(setup.data.space.as_ref()).is_some(),
                Settings,
                [OUT, " names NIfTI maps, which need NIfTI scans as the data"]
            );
            ensure!(
                rows <= most,
                Settings,
                [format!("a .nii.gz file holds one scan's map, and there are {}", counted(rows, "scan"))],
                ["Pick one with ", ROWS, " or ", IDS],
                ["Write all with ", OUT.is("maps/")]
            );
        }
        expect::check(run, request.model.expect.as_deref(), setup, decision, samples.as_ref()).await?;
        let sample_labels = match samples.as_ref().zip(task.samples.as_ref()) {
            Some((samples, name)) => accuracy::of_samples(run, setup, samples, name).await?,
            None => None,
        };
        let (narrow_request, narrow_task) = setup.narrowed(request, task)?;
        let resolved = resolve::settings(run, &narrow_request, &setup.data, &setup.classes, &narrow_task)?;
        let resolve::Resolved { mut settings, file_hashes, regions } = resolved;
        setup.settle_score(&mut settings)?;
        settings.keys_by_values =
            samples.is_some() && matches!(request.task, Task::Explain(_)) && settings.draws_for_each_row();
        let handover = run.handover.get().filter(|own| own.model == setup.model_hash);
        settings.found = handover.and_then(|own| own.found.clone()).map(Into::into);
        advice::about(request, &setup.data, task, &settings).for_each(|note| run.note(note));
        let logits = if settings.needs_predictions(&setup.data.schema) {
            Some(setup.logits(run, decision).await?)
        } else {
            None
        };
        let (classes, limits) = (setup.classes.clone(), &run.sources.limits);
        let explainer = match kept.filter(|kept| kept.settings.keys_by_values == settings.keys_by_values) {
            Some(explainer) => explainer,
            None => {
                ExplainerState::new(decision, &setup.data, classes, settings, logits, limits, &run.pace).await?.into()
            }
        };
        explainer.boundary_samples().into_iter().for_each(|found| report_walks(run, found));
        Ok(Self { explainer, samples, sample_labels, file_hashes, regions, embedded: RefCell::default() })
    }

    /// The kept layout if it is this task's, and otherwise a new one.
    pub async fn embedded(
        &self,
        run: &Run,
        setup: &Setup,
        decision: &Decision<'_>,
        task: &MapTask,
    ) -> Result<Rc<Embedded>> {
        let layout = (task.view, task.points, task.grid);
        if let Some((_, kept)) = self.embedded.borrow().as_ref().filter(|(kept, _)| *kept == layout) {
            return Ok(kept.clone());
        }
        let embedded = Rc::new(Embedded::new(run, setup, &self.explainer, decision, task).await?);
        self.embedded.replace(Some((layout, embedded.clone())));
        Ok(embedded)
    }
}

pub(crate) fn report_walks(run: &Run, found: &BoundarySamples) {
    let walks = found.samples.len() + found.failures.len();
    run.note(Note::new(
        Code::Walks,
        format!("{} of {} reached the boundary.", count(found.samples.len()), counted(walks, "walk")),
    ));
    let mut reasons = BTreeMap::new();
    found.failures.iter().for_each(|failure| *reasons.entry(failure.reason).or_insert(0) += 1);
    for (reason, failed) in reasons {
        run.note(Note::new(Code::FailedWalks, reason.message().between(counted(failed, "walk") + " ", ".")));
    }
}
