//! The `boundary` task.

use std::collections::BTreeMap;

use super::output::FORMAT;
use super::run::Run;
use super::setup::Setup;
use super::{BoundaryResults, BoundaryTask, Note, Request, Task, expect, resolve};
use crate::Result;
use crate::boundary::{BoundarySamples, Pools, Search};
use crate::words::{count, counted};

pub(super) async fn run(run: &Run, request: &Request, task: &BoundaryTask) -> Result<BoundaryResults> {
    task.search.validate()?;
    let setup = Setup::get(run, request).await?;
    let decision = setup.decision()?;
    expect::check(run, request.model.expect.as_deref(), &setup, &decision, None).await?;
    let pools = Pools::new(setup.logits(run, &decision).await?, &setup.classes, &setup.data.schema)?;
    let search = Search::new(&decision, &setup.data, &task.search, request.seed).against(resolve::class(
        &setup.classes,
        task.against.as_deref(),
        "--against",
    )?);
    let found = search.run_paced(&pools, &run.workspace.limits, &run.pace).await?;
    report(run, &found);
    let mut resolved = task.clone();
    resolved.search.count = Some(task.search.count_for(decision.features()));
    Ok(BoundaryResults {
        format: FORMAT,
        schema: setup.data.schema.clone(),
        classes: setup.classes.clone(),
        settings: setup.settings(run, Task::Boundary(resolved)),
        found,
    })
}

pub(super) fn report(run: &Run, found: &BoundarySamples) {
    let walks = found.samples.len() + found.failures.len();
    run.note(Note::plain(format!(
        "{} of {} reached the boundary.",
        count(found.samples.len()),
        counted(walks, "walk")
    )));
    let mut reasons = BTreeMap::new();
    found.failures.iter().for_each(|failure| *reasons.entry(failure.reason).or_insert(0) += 1);
    for (reason, failed) in reasons {
        run.note(Note::warning(format!("{} {reason}.", counted(failed, "walk"))));
    }
}
