//! The baselines and methods that a comparison names, each resolved into its settings.

use crate::attribution::{Baseline, ExplainSettings, Method};
use crate::data::Dataset;
use crate::error::{Result, ensure};
use crate::job::sources::Run;
use crate::job::sources::resolve::{self, Resolved};
use crate::settings::{BASELINES, CompareTask, DEFAULT_BASELINE, ExplainTask, METHODS, ORDER, Request, TOWARD, VIA};

/// One baseline under one method.
pub(super) struct Candidate {
    pub name: String,
    pub task: ExplainTask,
    pub settings: ExplainSettings,
    pub file_hashes: [Option<String>; 2],
    /// Whether it is here only because all were asked for, and so may be left out if it does not suit the model.
    pub is_optional: bool,
}

fn is_contrast(name: &str) -> bool {
    matches!(Baseline::named(name), Ok(Some(Baseline::Contrast(_))))
}

pub(super) fn is_all(name: &str) -> bool {
    name.eq_ignore_ascii_case("all")
}

/// The shared settings under one method and baseline. A route belongs to `path` alone, and a reference to `contrast`.
pub(super) fn variant(shared: &ExplainTask, method: &str, baseline: &str) -> ExplainTask {
    let named = Method::named(method).unwrap_or_default();
    let task = ExplainTask {
        method: method.into(),
        baseline: baseline.into(),
        toward: shared.toward.clone().filter(|_| is_contrast(baseline) && named.takes_baseline()),
        baseline_point: None,
        via_point: None,
        path_points: None,
        readings: false,
        for_summaries: Some(false),
        ..shared.clone()
    };
    if matches!(named, Method::Path(_)) { task } else { ExplainTask { order: Vec::new(), via: None, ..task } }
}

pub(super) fn candidates(
    run: &Run,
    request: &Request,
    data: &Dataset,
    classes: &[String],
    task: &CompareTask,
) -> Result<Vec<Candidate>> {
    let listed = |names: &[String], all: &[&str], default: &str| -> Vec<(String, bool)> {
        let names = if names.is_empty() { &[default.to_owned()] } else { names };
        let expand = |name: &String| match is_all(name) {
            true => all.iter().map(|&name| (name.to_owned(), true)).collect(),
            false => vec![(name.trim().to_owned(), false)],
        };
        names.iter().flat_map(expand).collect()
    };
    let suits = |name: &&str| *name != "blur" || !data.schema.is_table();
    let all_baselines: Vec<&str> = Baseline::NAMES.into_iter().filter(suits).collect();
    let baselines =
        listed(&task.baselines, &all_baselines, if task.methods.is_empty() { "all" } else { DEFAULT_BASELINE });
    let methods = listed(&task.methods, &Method::NAMES, "ig");
    let has_path = methods.iter().any(|(name, _)| matches!(Method::named(name), Ok(Method::Path(_))));
    let has_route = !task.explain.order.is_empty() || task.explain.via.is_some();
    ensure!(has_path || !has_route, Settings, [ORDER, " and ", VIA, " need the method path among ", METHODS]);
    let has_contrast = baselines.iter().any(|(name, _)| is_contrast(name));
    ensure!(has_contrast || task.explain.toward.is_none(), Settings, [TOWARD, " needs contrast among ", BASELINES]);
    let mut candidates = Vec::<Candidate>::new();
    for ((method, is_any_method), (baseline, is_any_baseline)) in
        methods.iter().flat_map(|method| baselines.iter().map(move |baseline| (method, baseline)))
    {
        let name = match (methods.len(), baselines.len()) {
            _ if !Method::named(method)?.takes_baseline() => method.clone(),
            (1, _) => baseline.clone(),
            (_, 1) => method.clone(),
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
