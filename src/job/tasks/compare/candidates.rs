//! The baselines and methods that a comparison names, each resolved into its settings.

use crate::attribution::ExplainSettings;
use crate::data::Dataset;
use crate::error::{Result, ensure};
use crate::job::sources::Run;
use crate::job::sources::resolve::{self, Resolved};
use crate::settings::{
    BASELINES, Baseline, CompareTask, DEFAULT_BASELINE, ExplainTask, METHODS, Meaning, Method, Named, ORDER, Request,
    TOWARD, VIA,
};

/// One baseline under one method.
pub(super) struct Candidate {
    pub name: String,
    pub task: ExplainTask,
    pub settings: ExplainSettings,
    pub file_hashes: [Option<String>; 2],
    /// Whether it is here only because all were asked for, and so may be left out if it does not suit the model.
    pub is_optional: bool,
}

fn is_contrast(baseline: &Baseline) -> bool {
    matches!(baseline, Baseline::Contrast(_))
}

/// Each name, with whether it is there only because all were asked for.
fn listed<T: Meaning>(names: &[Named<T>], all: &[&str], default: &str) -> Vec<(Named<T>, bool)> {
    let expand = |name: &Named<T>| match name.is_all() {
        true => all.iter().map(|&name| (name.into(), true)).collect(),
        false => vec![(name.trim().into(), false)],
    };
    if names.is_empty() { expand(&default.into()) } else { names.iter().flat_map(expand).collect() }
}

/// The shared settings under one method and baseline. A route belongs to `path` alone, and a reference to `contrast`.
pub(super) fn variant(shared: &ExplainTask, method: &Named<Method>, baseline: &Named<Baseline>) -> ExplainTask {
    let task = ExplainTask {
        method: method.clone(),
        baseline: baseline.clone(),
        toward: shared.toward.clone().filter(|_| baseline.is(is_contrast) && method.is(Method::takes_baseline)),
        baseline_point: None,
        via_point: None,
        path_points: None,
        readings: false,
        for_summaries: Some(false),
        ..shared.clone()
    };
    if method.is(Method::is_path) { task } else { ExplainTask { order: Vec::new(), via: None, ..task } }
}

pub(super) fn candidates(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &CompareTask,
) -> Result<Vec<Candidate>> {
    let suits = |name: &&str| *name != "blur" || data.schema.kind().blur.is_some();
    let all_baselines: Vec<&str> = Baseline::NAMES.into_iter().filter(suits).collect();
    let baselines =
        listed(&task.baselines, &all_baselines, if task.methods.is_empty() { "all" } else { DEFAULT_BASELINE });
    let methods = listed(&task.methods, &Method::NAMES, "ig");
    let has_path = methods.iter().any(|(name, _)| name.is(Method::is_path));
    let has_route = !task.explain.order.is_empty() || task.explain.via.is_some();
    ensure!(has_path || !has_route, Settings, [ORDER, " and ", VIA, " need the method path among ", METHODS]);
    let has_contrast = baselines.iter().any(|(name, _)| name.is(is_contrast));
    ensure!(has_contrast || task.explain.toward.is_none(), Settings, [TOWARD, " needs contrast among ", BASELINES]);
    let mut candidates = Vec::<Candidate>::new();
    for ((method, is_any_method), (baseline, is_any_baseline)) in
        methods.iter().flat_map(|method| baselines.iter().map(move |baseline| (method, baseline)))
    {
        let name = match (methods.len(), baselines.len()) {
            _ if !method.get()?.takes_baseline() => method.to_string(),
            (1, _) => baseline.to_string(),
            (_, 1) => method.to_string(),
            _ => format!("{method} from {baseline}"),
        };
        if candidates.iter().all(|earlier| earlier.name != name) {
            let (task, is_optional) = (variant(&task.explain, method, baseline), *is_any_method || *is_any_baseline);
            let Resolved { settings, file_hashes, .. } = resolve::settings(run, request, data, classes, &task)?;
            if !is_optional {
                settings.validate(data, classes.len()).map_err(|error| error.within(&name))?;
            }
            candidates.push(Candidate { name, task, settings, file_hashes, is_optional });
        }
    }
    Ok(candidates)
}
