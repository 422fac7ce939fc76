//! A report's tables as CSV, with every column and every digit.

use crate::report::csv::{number, text};
use crate::results::{Importance, RankedWord, Report, Split};

const IMPORTANCE: [&str; 10] =
    ["column", "mean_absolute", "low", "high", "rank", "rank_low", "rank_high", "toward", "direction", "higher_share"];

pub(super) struct Spreadsheet {
    pub name: String,
    pub caption: &'static str,
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

impl Spreadsheet {
    fn new<Row: IntoIterator<Item = String>>(
        name: impl Into<String>,
        caption: &'static str,
        header: &[&'static str],
        rows: impl Iterator<Item = Row>,
    ) -> Self {
        Self { name: name.into(), caption, header: header.to_vec(), rows: rows.map(Vec::from_iter).collect() }
    }

    pub fn has_attributions(&self) -> bool {
        self.header.iter().any(|name| ["mean_absolute", "difference", "mean", "attribution"].contains(name))
    }

    pub fn to_bytes(&self) -> std::io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.header)?;
        self.rows.iter().try_for_each(|row| writer.write_record(row))?;
        writer.into_inner().map_err(|error| error.into_error())
    }
}

fn optional(value: Option<impl std::fmt::Debug>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

fn fields(one: &Importance) -> [String; IMPORTANCE.len()] {
    let direction = one.direction.as_ref();
    [
        text(&one.column),
        number(one.mean_absolute),
        optional(one.low),
        optional(one.high),
        one.rank.to_string(),
        optional(one.rank_low),
        optional(one.rank_high),
        text(direction.map_or("", |direction| &direction.toward)),
        text(direction.map_or("", |direction| &direction.values)),
        optional(direction.and_then(|direction| direction.higher_share)),
    ]
}

pub(super) fn importance(report: &Report) -> Spreadsheet {
    if !report.words.is_empty() {
        let line = |own: &RankedWord| {
            [
                text(&own.toward),
                text(&own.word),
                own.count.to_string(),
                own.texts.to_string(),
                number(own.total),
                number(own.mean),
            ]
        };
        let header = ["toward", "word", "count", "texts", "total", "mean"];
        return Spreadsheet::new(
            "importance",
            "Each class's words, with their counts and attributions.",
            &header,
            report.words.iter().map(line),
        );
    }
    let caption = "Each column's mean absolute attribution and rank, with 95% intervals, and its direction.";
    Spreadsheet::new("importance", caption, &IMPORTANCE, report.importance.iter().map(fields))
}

/// With several labels, each one's lines follow its name.
#[cfg(not(target_arch = "wasm32"))]
pub(super) fn importance_of_all(report: &Report) -> Spreadsheet {
    let mut sheet = importance(report);
    if !report.labels.is_empty() {
        let lines = |own: &Report| {
            importance(own)
                .rows
                .into_iter()
                .map(|row| [vec![text(&own.run.classes[1])], row].concat())
                .collect::<Vec<_>>()
        };
        sheet.header.insert(0, "label");
        sheet.rows = report.labels.iter().flat_map(lines).collect();
    }
    sheet
}

fn of_split(report: &Report, split: &Split) -> [Spreadsheet; 4] {
    let (name, groups) = (|what: &str| format!("{what} by {}", split.by), || split.groups.iter());
    let sizes = groups().map(|group| [text(&group.name), group.rows.to_string(), optional(group.accuracy)]);
    let means = groups()
        .flat_map(|group| group.importance.iter().map(|one| [text(&group.name)].into_iter().chain(fields(one))));
    let differences = groups().flat_map(|group| {
        group.differences.iter().map(|one| {
            let names = [&group.name, split.reference.as_deref().unwrap_or_default(), &one.column].map(text);
            names.into_iter().chain([one.difference, one.low, one.high].map(number))
        })
    });
    let maps = groups().flat_map(|group| {
        let features = report.run.features.iter().zip(&group.mean_attributions);
        features.map(|(feature, &mean)| [text(&group.name), text(feature), number(mean)])
    });
    [
        Spreadsheet::new(
            name("groups"),
            "Each group's explained rows, and the accuracy on them.",
            &["group", "rows", "accuracy"],
            sizes,
        ),
        Spreadsheet::new(
            name("importance"),
            "The importance within each group.",
            &[&["group"], &IMPORTANCE[..]].concat(),
            means,
        ),
        Spreadsheet::new(
            name("differences"),
            "Each group's mean absolute attribution less the reference group's, with 95% intervals.",
            &["group", "reference", "column", "difference", "low", "high"],
            differences,
        ),
        Spreadsheet::new(
            name("mean"),
            "Each group's mean attribution in each feature.",
            &["group", "feature", "mean"],
            maps,
        ),
    ]
}

fn of_dependence(report: &Report) -> [Spreadsheet; 2] {
    let bins = report.dependence.iter().flat_map(|one| {
        one.bins.iter().map(|bin| {
            let names = [&one.column, &one.toward, &bin.value.written()].map(|name| text(name));
            names.into_iter().chain([bin.rows.to_string(), number(bin.mean), number(bin.deviation)])
        })
    });
    let points = report.dependence.iter().flat_map(|one| {
        one.points.iter().map(|point| {
            [
                text(&one.column),
                text(&one.toward),
                text(&point.value.written()),
                number(point.attribution),
                point.is_filled.to_string(),
            ]
        })
    });
    [
        Spreadsheet::new(
            "dependence",
            "The mean attribution and its standard deviation, for each category or run of values.",
            &["column", "toward", "value", "rows", "mean", "deviation"],
            bins,
        ),
        Spreadsheet::new(
            "dependence dots",
            "The rows in the figures of dependence.",
            &["column", "toward", "value", "attribution", "is_filled"],
            points,
        ),
    ]
}

fn of_models(report: &Report) -> [Spreadsheet; 3] {
    let several = || report.models.iter().filter(|_| report.models.len() > 1);
    let models = several().map(|model| {
        let fold = text(model.fold.as_deref().unwrap_or_default());
        [text(&model.name), fold, optional(model.rows), optional(model.accuracy), model.sha256.clone()]
    });
    let means = several().flat_map(|model| {
        let columns = report.importance.iter().zip(&model.mean_absolute);
        columns.map(|(one, &mean)| [text(&model.name), text(&one.column), number(mean)])
    });
    let pairs = report.agreement.iter().map(|pair| {
        let ([first, second], found) = (pair.models.map(|model| text(&report.models[model].name)), pair.agreement);
        [first, second, number(found.rank_correlation), found.leading.to_string(), found.shared.to_string()]
    });
    [
        Spreadsheet::new(
            "models",
            "Each model's rows and accuracy.",
            &["model", "fold", "rows", "accuracy", "sha256"],
            models,
        ),
        Spreadsheet::new(
            "importance by model",
            "Each model's own importance.",
            &["model", "column", "mean_absolute"],
            means,
        ),
        Spreadsheet::new(
            "agreement",
            "For each pair of models, the correlation of their rankings, and how many of the leading columns they share.",
            &["model", "other_model", "rank_correlation", "leading", "shared"],
            pairs,
        ),
    ]
}

/// Those that have any line.
pub(super) fn all(report: &Report) -> Vec<Spreadsheet> {
    let measures = report.diagnostics.iter().map(|one| [one.measure.into(), number(one.median), optional(one.largest)]);
    let diagnostics =
        Spreadsheet::new("diagnostics", "The diagnostics over the rows.", &["measure", "median", "largest"], measures);
    let splits = [&report.by_class, &report.right_and_wrong].into_iter().chain(&report.subgroups);
    let of_splits = splits.flat_map(|split| of_split(report, split));
    let sheets = [importance(report), diagnostics].into_iter().chain(of_splits).chain(of_dependence(report));
    sheets.chain(of_models(report)).filter(|sheet| !sheet.rows.is_empty()).collect()
}
