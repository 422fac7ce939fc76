//! The `boundary` task.

use crate::boundary::{Pools, Search};
use crate::error::Result;
use crate::head::class_named;
use crate::job::sources::Run;
use crate::job::workspace::{Cache, expect, report_walks};
use crate::results::{BoundaryResults, FORMAT};
use crate::settings::{AGAINST, BoundaryTask, Request, Task};

pub(super) async fn run(run: &Run, cache: &Cache, request: &Request, task: &BoundaryTask) -> Result<BoundaryResults> {
    task.search.validate()?;
    let against = |classes: &[String]| class_named(classes, task.against.as_deref(), AGAINST);
    let setup = cache.setup(run, request, &|_, classes| against(classes).map(drop)).await?;
    let decision = setup.decision()?;
    expect::check(run, request.model.expect.as_deref(), &setup, &decision, None).await?;
    let pools = Pools::new(&decision, setup.logits(run, &decision).await?, &setup.classes, &setup.data.schema)?;
    let search = Search::new(&decision, &setup.data, &task.search, request.seed).against(against(&setup.classes)?);
    let found = search.run_paced(&pools, &run.sources.limits, &run.pace).await?;
    report_walks(run, &found);
    let mut resolved = task.clone();
    resolved.search.count = Some(task.search.count_for(decision.features()));
    Ok(BoundaryResults {
        format: FORMAT,
        schema: setup.data.schema.clone().named(),
        classes: setup.classes.clone(),
        settings: setup.settings(run, Task::Boundary(resolved)),
        found,
    })
}
