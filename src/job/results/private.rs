//! What a report for others leaves out: the user's folders and, in its aggregate form, all that is not known to be safe.

use std::collections::HashMap;

use super::comparison::Comparison;
use super::report::Report;
use crate::attribution::{Baseline, Toward};
use crate::data::Builtin;
use crate::message::{Code, Note};
use crate::settings::{BASELINE, BASELINES, CLASSES, DATA, FILES, FILL, SAMPLES, TOWARD, *};
use crate::words::{file_name, quoted, shortened, without_root};

/// It stands for a file's name, or a row's number, in an aggregate report.
pub(crate) const WITHHELD: &str = "(withheld)";

/// The settings that can hold no row's id or values. Those that may name a file are listed since [`WITHHELD`] takes its place.
const SAFE_SETTINGS: &str = "data model samples baseline toward via mask atlas classes label id files ignore category \
    missing missing-codes keep-codes ignore-transparency decimal no-header resize pixel-max exif-orientation size noise mean std group output \
    regression threshold hidden channels activation epochs batch-size learning-rate weight-decay holdout fold by \
    aggregate method order metric score target against steps fix count tolerance step-scale gamma max-steps";

/// Whether a setting's value is a path, and none of footpoint's own words.
fn is_path(setting: &Setting, value: &str) -> bool {
    let is_baseline = || matches!(Baseline::named(value), Ok(Some(_)));
    match setting.name {
        name if name == FILES.name => value.contains(['/', '\\', '{']),
        name if name == DATA.name || name == SAMPLES.name => Builtin::named(value).is_none(),
        name if name == TOWARD.name => !matches!(Toward::named(value), Ok(Some(_))),
        name if name == CLASSES.name => !value.eq_ignore_ascii_case("imagenet"),
        name if [BASELINE.name, BASELINES.name, FILL.name].contains(&name) => !is_baseline(),
        _ => setting.names_files(),
    }
}

/// A request's paths, the longest first.
struct Paths(Vec<String>);

impl Paths {
    /// Leaves only the files' names in the request or, if `is_aggregate`, not even those.
    fn take_from(request: &mut Request, is_aggregate: bool) -> Self {
        let mut paths = Vec::new();
        request.visit(&mut |setting, field| {
            let items = field.items();
            let shown = |item| match (is_path(setting, item), is_aggregate) {
                (false, _) => item,
                (true, false) => file_name(item),
                (true, true) => WITHHELD,
            };
            if items.iter().any(|item| is_path(setting, item)) {
                // Such settings take any text.
                drop(field.set(&Vec::from_iter(items.iter().map(String::as_str).map(shown))));
                paths.extend(items.iter().filter(|item| is_path(setting, item)).cloned());
            }
        });
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        Self(paths)
    }

    fn shorten_in(&self, text: &mut String) {
        for path in self.0.iter().filter(|path| path.contains(['/', '\\'])) {
            *text = text.replace(path, file_name(path)).replace(&quoted(path), &quoted(file_name(path)));
            *text = text.replace(&shortened(path, 40), file_name(path));
        }
    }

    fn shorten_notes(&self, notes: &mut [Note]) {
        for note in notes {
            self.shorten_in(&mut note.text);
            note.message.edit(|text| self.shorten_in(text));
        }
    }
}

/// A note as an aggregate report gives it. A doubt whose words may quote a file, a cell or a small count gets fixed ones.
fn in_aggregate(note: Note) -> Option<Note> {
    use Code::*;
    let instead = match note.code {
        Credit | Training | Feeding | Labels | Threshold | Walks | OneProfile | TwinFeatures | UngroupedCategories
        | MaybeProbability | FailedWalks | FoldOrder | MixedVersions => return Some(note),
        LowAccuracy => "The model's accuracy is so low that its explanations may mean nothing.",
        Imbalance => "The classes are imbalanced, and the model misses much of a rare one.",
        LabelsUnused => "Some labels are not used, so the predictions are not checked against them.",
        MaybeRegression => "The model or its labels look like a regression's, for which classes mean nothing.",
        ErasedSpread => "Values are held as float32, which is too coarse for some columns.",
        FoldersAreSplits => "The classes are folders that look like splits of the data.",
        UnnamedRegions => "Some regions of the atlas have no name.",
        LeftOut => "Some shards or checks are missing. The full report says which.",
        PredictionsAgree => "The predictions agree with those that the model's own framework gave.",
        Unknown if note.is_warning => "The stored results have a warning, which only the full report shows.",
        _ => return None,
    };
    Some(Note::new(note.code, instead))
}

/// Only its safe settings.
fn in_public(request: &Request) -> Request {
    let mut safe = HashMap::new();
    request.clone().visit(&mut |setting, field| {
        if SAFE_SETTINGS.split(' ').any(|name| name == setting.name) {
            safe.insert(setting.name, field.items());
        }
    });
    let task = match request.task {
        #[cfg(not(target_arch = "wasm32"))]
        Task::Report(_) => Task::Report(Default::default()),
        _ => Task::Explain(Default::default()),
    };
    let mut public = Request { seed: request.seed, ..Request::new("", task) };
    public.visit(&mut |setting, field| {
        if let Some(items) = safe.get(setting.name).filter(|items| !items.is_empty()) {
            // A setting takes what it gives.
            drop(field.set(&Vec::from_iter(items.iter().map(String::as_str))));
        }
    });
    public
}

impl Report {
    /// Every report goes through this. The `requests` are those of the runs that it sums up.
    pub(crate) fn for_others(mut self, mut requests: Vec<Request>) -> Self {
        for request in requests.iter_mut().chain([&mut self.request, &mut self.run.settings.request]) {
            Paths::take_from(request, self.is_aggregate).shorten_notes(&mut self.run.notes);
        }
        let asked = match &mut self.request.task {
            Task::Explain(task) => &mut task.ids[..],
            #[cfg(not(target_arch = "wasm32"))]
            Task::Report(task) => &mut task.explain.ids[..],
            _ => &mut [],
        };
        for id in self.run.explanations.iter_mut().filter_map(|one| one.id.as_mut()).chain(asked) {
            *id = without_root(id).into();
        }
        if !self.is_aggregate {
            return self;
        }
        let mut notes: Vec<Note> = Vec::new();
        for note in self.run.notes.drain(..).filter_map(in_aggregate) {
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        self.run.notes = notes;
        (1..).zip(&mut self.models).for_each(|(number, model)| model.name = format!("model {number}"));
        if let Some(Baseline::Contrast(Toward::Row(_))) = self.run.baseline() {
            self.computation.references.iter_mut().for_each(|count| count.kind = "one chosen row".into());
        }
        Self { request: in_public(&self.request), ..self }
    }
}

impl Comparison {
    pub(crate) fn for_others(&self) -> Self {
        let mut shown = self.clone();
        let paths = Paths::take_from(&mut shown.settings.request, false);
        paths.shorten_notes(&mut shown.notes);
        shown.entries.iter_mut().for_each(|entry| paths.shorten_in(&mut entry.name));
        shown
    }
}
