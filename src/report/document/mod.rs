//! The one report: an HTML page, and the same figures and tables as files.

mod columns;
mod groups;
mod models;
mod pictures;
mod rows;
mod spreadsheets;

use super::findings;
use super::methods::methods;
use super::page::Html;
use crate::error::Result;
use crate::plot::{Calibration, Figure, to_column_svg};
use crate::results::{LEAST_ROWS, Report, WITHHELD};
use crate::settings::Baseline;
use crate::summary::CASE_TITLES;
use crate::table::Table;
use crate::words::{self, counted};

/// The file of a report's folder that lists the others, each as its name, a colon and its caption.
pub(crate) const CONTENTS: &str = "contents.txt";
/// How the files of one of several labels begin.
const LABEL: &str = "label-";
const CONTENTS_TITLE: &str = "The files of this footpoint report\n\n";

/// Whether some report's folder could hold a file of this name. That must be known before the work.
pub(crate) fn may_hold(name: &str) -> bool {
    const TEXTS: [&str; 3] = ["methods.txt", "report.json", "report.html"];
    const WHOLE: [&str; 8] = [
        "calibration",
        "importance",
        "beeswarm",
        "dependence",
        "dependence-dots",
        "models",
        "agreement",
        "diagnostics",
    ];
    const STARTS: [&str; 4] = ["importance-by", "differences-by", "groups-by", "mean-by"];
    // Some file systems ignore the letter case.
    let name = name.to_ascii_lowercase();
    let name = name.split_once('_').filter(|(start, _)| start.starts_with(LABEL)).map_or(&*name, |(_, rest)| rest);
    let is_own = |stem: &str| {
        let mut numbered = ["dependence-", "row-"].iter().filter_map(|start| stem.strip_prefix(start));
        WHOLE.contains(&stem)
            || STARTS.iter().any(|start| stem.starts_with(start))
            || CASE_TITLES.iter().any(|title| stem.starts_with(&plain(title)))
            || numbered.any(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()))
    };
    TEXTS.contains(&name) || [".svg", ".csv", ".nii.gz"].iter().filter_map(|end| name.strip_suffix(end)).any(is_own)
}

/// Only the letters and digits of a user's text get into a file's name.
fn plain(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

struct Part {
    name: String,
    caption: String,
    bytes: Vec<u8>,
}

struct Document<'a> {
    report: &'a Report,
    page: Html,
    parts: Vec<Part>,
    /// Only a folder has room for NIfTI maps, which take a while to compress.
    keeps_maps: bool,
    /// Which baseline the figures that come now are from, to end their captions.
    basis: Option<String>,
}

pub(super) fn html(report: &Report) -> Result<String> {
    Ok(whole(report, false)?.0.finish("explanation report", false))
}

/// The page, and the files of a folder if `is_for_folder`. Each label has a section and files of its own.
fn whole(report: &Report, is_for_folder: bool) -> Result<(Html, Vec<Part>)> {
    let (mut page, mut parts) = (Html::default(), Vec::new());
    page.element("h1", "Explanation report");
    if !report.labels.is_empty() {
        let labels =
            Vec::from_iter(report.sections().into_iter().filter_map(|(label, _)| Some(words::shortened(label?, 100))));
        page.element(
            "p class=\"lead\"",
            &format!(
                "Each of the model's labels is a yes or no of its own. These have a section: {}.",
                words::listed(&labels)
            ),
        );
    }
    for (number, (label, report)) in (1..).zip(report.sections()) {
        label.iter().for_each(|label| page.element("h1 class=\"section\"", label));
        let mut document = Document::new(report, page, is_for_folder)?;
        if is_for_folder {
            document.tables_and_methods()?;
        }
        let start = label
            .map(|label| format!("{LABEL}{number}-{}_", words::shortened(&plain(label), 40).trim_end_matches('…')));
        parts.extend(
            document
                .parts
                .into_iter()
                .map(|part| Part { name: start.clone().unwrap_or_default() + &part.name, ..part }),
        );
        page = document.page;
    }
    Ok((page, parts))
}

/// A report as the files of a folder, each with its name: every figure as SVG, every table as CSV, the methods
/// paragraph, the captions, and the whole as HTML and as JSON.
pub fn files(report: &Report) -> Result<Vec<(String, Vec<u8>)>> {
    let ((page, mut parts), mut numbers) = (whole(report, true)?, Vec::new());
    super::json::report(report, &mut numbers).map_err(unwritten)?;
    let part = |name: &str, caption: &str, bytes| Part { name: name.into(), caption: caption.into(), bytes };
    parts.push(part("report.json", "The numbers.", numbers));
    parts.push(part("report.html", "The whole report.", page.finish("explanation report", false).into()));
    let line = |part: &Part| format!("{}: {}\n", part.name, words::shortened(&part.caption, usize::MAX));
    let contents = (CONTENTS.into(), format!("{CONTENTS_TITLE}{}", String::from_iter(parts.iter().map(line))).into());
    Ok([contents].into_iter().chain(parts.into_iter().map(|part| (part.name, part.bytes))).collect())
}

fn unwritten(error: std::io::Error) -> crate::Error {
    crate::Error::File(error.to_string())
}

#[cfg(not(target_arch = "wasm32"))]
pub(super) fn importance_csv(report: &Report) -> std::io::Result<Vec<u8>> {
    spreadsheets::importance_of_all(report).to_bytes()
}

impl<'a> Document<'a> {
    fn tables_and_methods(&mut self) -> Result<()> {
        self.basis = findings::basis_of_summaries(self.report);
        for sheet in spreadsheets::all(self.report) {
            let caption = if sheet.has_attributions() { self.with_basis(sheet.caption) } else { sheet.caption.into() };
            self.keep(&sheet.name, "csv", &caption, sheet.to_bytes().map_err(unwritten)?);
        }
        let (paragraph, references) = methods(self.report);
        let references = (1..).zip(references).map(|(number, reference)| format!("[{number}] {reference}\n"));
        let text = format!("{paragraph}\n\n{}", references.collect::<String>());
        self.keep("methods", "txt", "How the numbers were made.", text.into());
        Ok(())
    }

    /// It continues the `page`.
    fn new(report: &'a Report, page: Html, keeps_maps: bool) -> Result<Self> {
        let mut document =
            Self { report, page, parts: Vec::new(), keeps_maps, basis: findings::basis_of_summaries(report) };
        document.opening()?;
        if report.trust.rows >= LEAST_ROWS {
            document.importance()?;
            document.words();
            document.pictures()?;
            document.dependence()?;
            document.groups()?;
            document.models()?;
        }
        document.basis = findings::basis_of_rows(report);
        if report.trust.rows >= LEAST_ROWS {
            document.cases()?;
        }
        document.single_rows()?;
        // One row alone fits one printed page.
        document.within(if report.trust.rows == 1 { "div class=\"on-screen\"" } else { "div" }, |own| {
            own.closing();
            Ok(())
        })?;
        Ok(document)
    }

    fn keep(&mut self, stem: &str, ending: &str, caption: &str, bytes: Vec<u8>) {
        let mut stem = plain(stem);
        stem.truncate(80);
        let mut name = format!("{stem}.{ending}");
        for number in 2.. {
            if self.parts.iter().all(|part| part.name != name) {
                break;
            }
            name = format!("{stem}-{number}.{ending}");
        }
        debug_assert!(may_hold(&name), "{name}");
        self.parts.push(Part { name, caption: caption.into(), bytes });
    }

    fn with_basis(&self, caption: &str) -> String {
        self.basis.as_ref().map_or(caption.into(), |basis| format!("{caption} {basis}"))
    }

    fn figure(&mut self, stem: &str, figure: &impl Figure, caption: &str) -> Result<()> {
        let caption = &self.with_basis(caption);
        let svg = to_column_svg(figure, caption)?;
        self.page.drawn(&svg, caption);
        self.keep(stem, "svg", caption, svg.into());
        Ok(())
    }

    fn within(&mut self, tag: &str, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.page.open(tag);
        fill(self)?;
        self.page.close(tag);
        Ok(())
    }

    /// Figures stand two abreast where there is room.
    fn figures(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.within("div class=\"figures\"", fill)
    }

    fn folded_table(&mut self, title: &str, table: &Table) {
        self.page.open("details");
        self.page.element("summary", title);
        self.page.table(table);
        self.page.close("details");
    }

    fn opening(&mut self) -> Result<()> {
        let (report, page) = (self.report, &mut self.page);
        let request = &report.run.settings.request;
        let model = match (&report.models[..], request.model.file.as_deref()) {
            ([_, _, ..], _) => counted(report.models.len(), "model"),
            (_, Some(WITHHELD | "model")) => "a given model".into(),
            (_, Some(file)) => file.into(),
            (_, None) => "a model trained on it".into(),
        };
        let (rows, data) = (counted(report.trust.rows, "row"), &request.data.name);
        // Python calls what it holds in memory by its keyword.
        let data = if [WITHHELD, "data"].contains(&data.as_str()) {
            "the given data".into()
        } else {
            format!("the data {data}")
        };
        page.element("p class=\"lead\"", &format!("{rows} explained, with {data} and {model}."));
        let basis = if report.trust.rows >= LEAST_ROWS { findings::basis(report) } else { report.run.question() };
        basis.iter().for_each(|basis| page.element("p", basis));
        if report.is_aggregate {
            page.element(
                "p",
                &format!(
                    "This is the aggregate form: it holds no single row, and no group of fewer than {LEAST_ROWS} rows."
                ),
            );
        }
        if report.trust.rows >= LEAST_ROWS {
            page.open("section class=\"trust\"");
            page.element("h2", "Can I trust it?");
            page.list("ul", crate::report::trust::findings(report));
        }
        let warnings = report.run.notes.iter().filter(|note| note.is_warning);
        page.list("ul class=\"warnings\"", warnings.map(|note| &note.text));
        if report.trust.rows >= LEAST_ROWS {
            self.calibration()?;
            self.page.close("section");
        }
        Ok(())
    }

    fn calibration(&mut self) -> Result<()> {
        let (found, event) = (&self.report.trust.performance, self.toward());
        if found.calibration.len() < 2 || found.is_one_sided {
            return Ok(());
        }
        let (figure, basis) =
            (Calibration { bins: &found.calibration, class: (self.report.toward, &event) }, self.basis.take());
        let caption = "Calibration: each point is a group of rows with similar probabilities, with a 95% interval. On the dashed line, the probabilities are right.";
        self.figures(|own| own.figure("calibration", &figure, caption))?;
        self.basis = basis;
        Ok(())
    }

    fn closing(&mut self) {
        let (report, page) = (self.report, &mut self.page);
        let (paragraph, references) = methods(report);
        page.element("h2", "Methods");
        page.element("p", &paragraph);
        page.list("ol class=\"references\"", references);
        page.element("p", "Attributions describe the model, not causes in the world.");
        match report.run.baseline() {
            Some(Baseline::Optimal) => page.element("p", "The nearest point of the boundary shows what the model is sensitive to. It does not show a row's own reasons, as the baseline contrast does."),
            Some(Baseline::Contrast(_)) => page.element("p", "A contrast depends on its reference."),
            _ => {}
        }
        page.element("h2", "This run");
        if report.trust.rows > 1 && !report.diagnostics.is_empty() {
            page.table(&findings::diagnostics(report));
        }
        for note in report.run.notes.iter().filter(|note| !note.is_warning) {
            page.element(if note.text.contains('\n') { "pre" } else { "p" }, &note.text);
        }
        let models = report.models.iter().map(|model| format!("Model SHA-256: {} ({})", model.sha256, model.name));
        let data = format!("Data SHA-256: {}", report.run.settings.data_sha256);
        page.list("ul class=\"hashes\"", [data].into_iter().chain(models));
    }

    fn toward(&self) -> String {
        findings::class(&self.report.run.classes[self.report.toward])
    }

    fn magnitude(&self) -> String {
        let unit = if self.report.run.head().has_probabilities() {
            self.report.run.score.name()
        } else {
            "the prediction's units"
        };
        format!("mean absolute attribution ({unit})")
    }

    /// The title of an axis of attributions that all point one way.
    fn signed(&self) -> String {
        format!("attribution {}", self.report.run.head().direction(&self.toward()))
    }
}
