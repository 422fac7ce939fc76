//! What a report for others leaves out: the user's folders and, in its aggregate form, all that is not known to be safe.

use super::comparison::Comparison;
use super::report::Report;
use crate::data::Builtin;
use crate::message::{Code, Note};
use crate::settings::{
    BASELINE, BASELINES, Baseline, Bearing, CLASSES, DATA, FILES, FILL, Meaning, SAMPLES, TOWARD, Toward, *,
};
use crate::words::{file_name, quoted, shortened, without_root};

/// It stands for a file's name, or a row's number, in an aggregate report.
pub(crate) const WITHHELD: &str = "(withheld)";

/// Whether a setting's value is a path, and none of footpoint's own words.
fn is_path(setting: &Setting, value: &str) -> bool {
    match setting.name {
        name if name == FILES.name => value.contains(['/', '\\', '{']),
        name if name == DATA.name || name == SAMPLES.name => Builtin::named(value).is_none(),
        name if name == TOWARD.name => matches!(Toward::read(value), Ok(Toward::Given(_) | Toward::Row(_)) | Err(_)),
        name if name == CLASSES.name => !value.eq_ignore_ascii_case("imagenet"),
        name if [BASELINE.name, BASELINES.name, FILL.name].contains(&name) => {
            !Baseline::read(value).is_ok_and(|own| !own.is_given())
        }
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
        BlockOfZeros => "Some columns have many zeros far below their other values, which may stand for missing ones.",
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
        Self { request: self.request.keeping(&[Bearing::Numbers, Bearing::Input, Bearing::Extras]), ..self }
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
