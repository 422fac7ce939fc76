//! A readable summary for a terminal.

use super::{axioms, comparison, findings};
use crate::attribution::{Attribution, Explanation};
use crate::data::Column;
use crate::results::{BoundaryResults, DataRows, EmbeddingChecks, Map, Output, Report, Results};
use crate::settings::{Method, Task};
use crate::summary::Summary;
use crate::table::aligned;
use crate::words::{self, count, counted, names, number, percent, shortened, significant};

/// More rows than this are summarised, and not shown one by one.
const MOST_ROWS: usize = 10;
const MOST_FEATURES: usize = 10;
const MOST_COLUMNS: usize = 15;
const MOST_CLASSES: usize = 5;
const BAR_WIDTH: f64 = 10.0;
const MORE_OF_ROWS: &str = "\n--rows 0,7 shows single rows, and --out report.html writes a report.\n";

/// An output in words and small tables.
pub fn to_text(output: &Output) -> String {
    let hint = match output {
        Output::Explanations(results) if results.explanations.len() > MOST_ROWS => MORE_OF_ROWS,
        Output::Map(_) => "--out map.svg draws it.\n",
        #[cfg(not(target_arch = "wasm32"))]
        Output::Report(_) => "\n--out report.html adds the figures, and --out FOLDER writes each as a file.\n",
        _ => "",
    };
    without_hints(output, false) + hint
}

/// The same, without the flags that would show more.
pub(crate) fn without_hints(output: &Output, has_colours: bool) -> String {
    let lines = match output {
        Output::Columns(columns) => vec![names(&columns.names)],
        Output::Data(data) => data_lines(data),
        Output::Model(trained) => vec![format!("A model of {} bytes.", count(trained.file.len()))],
        Output::Boundary(results) => boundary_lines(results),
        Output::Explanations(results) => explanation_lines(results, has_colours),
        Output::Values(values) => vec![counted(values.of_class.iter().map(Vec::len).sum(), "value")],
        Output::Map(map) => map_lines(map),
        Output::Comparison(compared) => comparison::lines(compared),
        Output::Axioms(table) => axioms::lines(table),
        #[cfg(not(target_arch = "wasm32"))]
        Output::Report(report) => of_sections(report, report_lines),
    };
    joined(&lines)
}

fn joined(lines: &[String]) -> String {
    format!("{}\n", lines.join("\n").trim_end())
}

fn explanation_lines(results: &Results, has_colours: bool) -> Vec<String> {
    if results.explanations.len() > MOST_ROWS {
        return of_sections(&Summary::report(results, false), overview_lines);
    }
    let rows = results.explanations.iter().flat_map(|one| {
        let mut lines = row_lines(results, one);
        lines.splice(1..1, super::texts::in_terminal(one, has_colours));
        lines
    });
    question_line(results).into_iter().chain(rows).chain(about_counterfactuals(results).map(str::to_owned)).collect()
}

/// Each of several labels has its own lines, under its name.
fn of_sections(report: &Report, lines: fn(&Report) -> Vec<String>) -> Vec<String> {
    let of_one = |(label, own): (Option<&str>, &Report)| match label {
        Some(label) => [vec![format!("== {} ==\n", shortened(label, 100))], lines(own), vec![String::new()]].concat(),
        None => lines(own),
    };
    report.sections().into_iter().flat_map(of_one).collect()
}

fn question_line(results: &Results) -> Option<String> {
    results.question().map(|question| format!("{question}\n"))
}

fn overview_lines(report: &Report) -> Vec<String> {
    let mut lines = summary_lines(report);
    lines.push(format!("Over {}:", counted(report.trust.rows, "row")));
    lines.extend(findings::diagnostics(report).lines(false));

    lines
}

/// [`to_text`] for explanations that come in batches. It holds no more of them than it could show one by one.
#[cfg(not(target_arch = "wasm32"))]
#[derive(Default)]
pub(crate) struct RunningText {
    waiting: Vec<Explanation>,
    summary: Option<Summary>,
}

#[cfg(not(target_arch = "wasm32"))]
impl RunningText {
    /// Takes the batch's explanations out of it.
    pub fn take(&mut self, batch: &mut Results) {
        self.waiting.append(&mut batch.explanations);
        if self.summary.is_some() || self.waiting.len() > MOST_ROWS {
            let summary = self.summary.get_or_insert_with(|| Summary::of_run(batch, false));
            self.waiting.drain(..).for_each(|one| summary.add(&one, &[]));
        }
    }

    pub fn finish(mut self, mut output: Output) -> String {
        if let Output::Explanations(last) = &mut output {
            self.take(last);
            match self.summary {
                Some(summary) => {
                    return joined(&of_sections(&summary.finish(last.notes.clone(), None), overview_lines))
                        + MORE_OF_ROWS;
                }
                None => last.explanations = self.waiting,
            }
        }
        to_text(&output)
    }
}

/// What to say once beside any number of counterfactuals.
pub(crate) fn about_counterfactuals(results: &Results) -> Option<&'static str> {
    results.explanations.iter().filter_map(Explanation::attribution).any(|numbers| numbers.counterfactual.is_some() || !numbers.alternatives.is_empty()).then_some(
        "A counterfactual is a statement about the model. It does not say that making those changes would change the real outcome.",
    )
}

fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).to_vec()
}

fn data_lines(data: &DataRows) -> Vec<String> {
    let features = if data.schema.kind().has_columns {
        format!("{}: {}", counted(data.rows.columns(), "feature"), names(&data.schema.features))
    } else {
        words::shape(&data.schema.shape)
    };
    let class = |(index, class): (usize, &String)| {
        vec![shortened(class, 40), count(data.labels.iter().filter(|&&label| label == index).count())]
    };
    let classes: Vec<_> = data.classes.iter().enumerate().take(20).map(class).collect();
    [vec![format!("{} of {features}", counted(data.rows.len(), "row"))], aligned(&classes)].concat()
}

fn boundary_lines(results: &BoundaryResults) -> Vec<String> {
    let found = &results.found;
    let steps =
        found.samples.iter().map(|sample| sample.steps).sum::<usize>() as f64 / found.samples.len().max(1) as f64;
    let shown = results.schema.features.len().min(5);
    let header = cells(["walk"])
        .into_iter()
        .chain(results.schema.features[..shown].iter().map(|name| shortened(name, 16)))
        .chain(cells(["score"]));
    let rows = found.baselines.rows().zip(&found.samples).take(MOST_ROWS);
    let rows = rows.map(|(point, sample)| {
        [sample.walk.to_string()]
            .into_iter()
            .chain(point[..shown].iter().map(|&value| number(value)))
            .chain([format!("{:.4}", sample.score)])
            .collect()
    });
    let title = format!(
        "{}, after {steps:.1} steps on average. The first ones (--out saves all):",
        counted(found.samples.len(), "boundary sample")
    );
    [vec![title], aligned(&[header.collect()].into_iter().chain(rows).collect::<Vec<_>>())].concat()
}

/// How far an embedding can be trusted, in words.
pub(crate) fn embedding_checks(checks: &EmbeddingChecks) -> String {
    let trust = checks.trustworthiness.map(|trust| format!("Trustworthiness of the neighbourhoods: {trust:.3}."));
    let pale = checks.pale_band.map(|pale| {
        format!(
            "In the pale band: {:.0}% of the boundary samples, and {:.0}% of the rows.",
            100.0 * pale.left_out,
            100.0 * pale.rows
        )
    });
    trust.into_iter().chain(pale).collect::<Vec<_>>().join(" ")
}

fn map_lines(map: &Map) -> Vec<String> {
    if let Some(checks) = &map.embedding {
        return map.slice.iter().cloned().chain([embedding_checks(checks)]).collect();
    }
    let axis = |axis: usize| {
        format!("{} from {} to {}", map.axes[axis], number(map.extent[axis].0), number(map.extent[axis].1))
    };
    let boundary = match &map.segments {
        Some(segments) => format!("The exact boundary has {}.", counted(segments.len(), "segment")),
        None => "The exact boundary is known only for piecewise-linear dense networks of moderate size.".into(),
    };
    map.slice.iter().cloned().chain([format!("Across: {}. Up: {}.", axis(0), axis(1)), boundary]).collect()
}

/// "Row 7 (P-0193), labelled benign".
pub(crate) fn row_title(results: &Results, explanation: &Explanation) -> String {
    if matches!(&results.settings.request.task, Task::Explain(task) if task.point.is_some()) {
        if !results.kind().has_columns {
            return format!("The given {}", results.kind().row);
        }
        return format!(
            "The point ({})",
            explanation.sample.iter().map(|&value| number(value)).collect::<Vec<_>>().join(", ")
        );
    }
    let id = explanation.id.as_ref().map(|id| format!(" ({})", shortened(id, 60))).unwrap_or_default();
    let labelled = explanation.label.map(|label| format!(", labelled {}", words::class(&results.classes[label])));
    let measured = explanation.measured.map(|value| format!(", measured as {}", crate::data::shown(value as f32)));
    let label = measured.or(labelled).unwrap_or_default();
    format!("Row {}{id}{label}", explanation.row)
}

/// One explanation's diagnostics, each with its name.
pub(crate) fn measures(results: &Results, numbers: &Attribution) -> Vec<(&'static str, String)> {
    let (method, has_baseline) = (results.method(), results.method().takes_baseline());
    let work = match (&method, numbers.exact) {
        (Method::IntegratedGradients, true) => ("integral", format!("exact, {}", counted(numbers.nodes, "piece"))),
        (Method::IntegratedGradients, false) => ("integral", counted(numbers.nodes, "node")),
        (_, is_exact) => (if is_exact { "exact, from" } else { "estimated from" }, counted(numbers.nodes, "point")),
    };
    let about_baseline = [
        ("baseline's score", format!("{:.4}", (numbers.baseline_score * 1e4).round() / 1e4 + 0.0)),
        ("distance", format!("{} ({})", number(numbers.distance), results.metric.name())),
        ("crossings", numbers.crossings.to_string()),
    ];
    let about_baseline = (about_baseline.into_iter())
        .chain(numbers.angle.map(|angle| ("angle to the gradient", format!("{angle:.1}°"))))
        .chain(
            numbers
                .remoteness
                .map(|remoteness| ("nearest real row", format!("{remoteness:.1} × the usual gap between rows"))),
        );
    let gap = if has_baseline { "completeness gap" } else { "completeness gap from zero" };

    let negative = results.head().has_one_right_sign().then(|| ("negative share", percent(numbers.negative_share)));
    let about_values = [(gap, significant(numbers.completeness_gap, 1)), work];
    about_baseline.filter(|_| has_baseline).chain(negative).chain(about_values).collect()
}

/// The most probable classes, where there are more than two.
pub(crate) fn probabilities(results: &Results, explanation: &Explanation) -> Option<String> {
    let mut ranked: Vec<(&String, f64)> =
        results.classes.iter().zip(explanation.probabilities.iter().copied()).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let listed: Vec<String> = ranked
        .iter()
        .take(MOST_CLASSES)
        .map(|(class, probability)| format!("{} ({probability:.3})", words::class(class)))
        .collect();
    match results.thresholds.is_empty() {
        true => (ranked.len() > 2).then(|| format!("Class probabilities: {}.", listed.join(", "))),
        false => Some(format!("The labels' probabilities: {}.", listed.join(", "))),
    }
}

fn row_lines(results: &Results, explanation: &Explanation) -> Vec<String> {
    if let Some(outlined) = results.outlined(std::slice::from_ref(explanation)) {
        return row_lines(&outlined, &outlined.explanations[0]);
    }
    let mut lines = vec![row_title(results, explanation)];
    lines.extend(probabilities(results, explanation).map(|text| format!("  {text}")));
    match explanation.outcome.split() {
        Ok(numbers) => lines.extend(attribution_lines(results, explanation, numbers)),
        Err(reason) => lines.push(format!("  No explanation. {reason}")),
    }
    lines.extend(explanation.warnings.iter().map(|warning| format!("  warning: {warning}")));
    if let Some(nearest) = explanation.attribution().and_then(|numbers| numbers.nearest.as_ref()) {
        lines.push("\n  From the nearest boundary sample instead:".into());
        lines.extend(attribution_lines(results, explanation, nearest));
    }
    lines.push(String::new());
    lines
}

fn attribution_lines(results: &Results, one: &Explanation, numbers: &Attribution) -> Vec<String> {
    let mut lines = match &results.space {
        Some(space) => super::scans::lines(results, space, numbers),
        None => column_lines(results, one, numbers),
    };
    let measures: Vec<String> =
        measures(results, numbers).iter().map(|(name, value)| format!("{name} {value}")).collect();
    lines.extend(measures.chunks(4).map(|line| format!("  {}", line.join(" · "))));
    lines
}

fn column_lines(results: &Results, one: &Explanation, numbers: &Attribution) -> Vec<String> {
    let (schema, sample) = (results.schema(), &one.sample[..]);
    let (held, mut columns): (Vec<_>, Vec<_>) = schema
        .columns()
        .into_iter()
        .enumerate()
        .map(|(index, column)| (index, column, column.sum(&numbers.attributions)))
        .partition(|(.., value)| value.is_nan());
    columns.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    let largest = columns.first().map_or(0.0, |(.., value)| value.abs());
    let (method, reference) = (results.method(), numbers.reference.as_ref());
    let (has_baseline, has_gradients) = (method.takes_baseline(), !numbers.cumulated_gradients.is_empty());
    // The reference and the way to it say more about a contrast than Delta and the gradient do.
    let has_values = sample.iter().any(|value| !value.is_nan());
    let has_factors = has_baseline && reference.is_none() && has_values;
    let headings = [
        ("feature", true),
        ("sample", has_values),
        ("reference", reference.is_some() && has_values),
        ("of the way", reference.is_some() && has_values),
        ("baseline", has_baseline && has_values),
        ("Delta", has_factors),
        ("cumul. grad.", has_factors && has_gradients),
        (method.title(), true),
        ("", true),
    ];
    let row = |&(index, column, value): &(usize, Column, f32)| {
        let described = |row: &[f32]| shortened(&column.describe_beside(row, sample), 20);
        let [delta, gradient] = [&numbers.delta, &numbers.cumulated_gradients].map(|values| match column {
            Column::Number { feature, .. }
                if !value.is_nan() && values.get(feature).is_some_and(|own| !own.is_nan()) =>
            {
                number(values[feature])
            }
            _ => String::new(),
        });
        let bar = (if value < 0.0 { "-" } else { "+" })
            .repeat((BAR_WIDTH * f64::from(value.abs() / largest)).round() as usize);
        [
            shortened(column.name(), 28),
            described(sample) + one.mark_of(column),
            reference.map(|reference| described(&reference.point)).unwrap_or_default(),
            reference
                .map(|reference| reference.shares[index])
                .filter(|share| !share.is_nan())
                .map(|share| format!("{:.0}%", 100.0 * share))
                .unwrap_or_default(),
            described(&numbers.baseline),
            delta,
            gradient,
            if value.is_nan() { "not assessed".into() } else { number(value) },
            format!("{bar:<0$}", BAR_WIDTH as usize),
        ]
    };
    let mut rows = vec![headings.map(|(heading, _)| heading.to_owned())];
    rows.extend(columns.iter().take(MOST_FEATURES).map(row));
    if let Some(rest) = columns.get(MOST_FEATURES..).filter(|rest| !rest.is_empty()) {
        let sum = number(rest.iter().map(|(.., value)| f64::from(*value)).sum::<f64>());
        rows.push([&counted(rest.len(), "other"), "", "", "", "", "", "", &sum, ""].map(str::to_owned));
    }
    rows.extend(held.iter().take(MOST_FEATURES).map(row));
    let used = |row: [String; 9]| {
        row.into_iter().zip(headings).filter_map(|(cell, (_, is_used))| is_used.then_some(cell)).collect()
    };
    let rows: Vec<Vec<String>> = rows.into_iter().map(used).collect();
    let sentences = numbers.reading.iter().flat_map(|reading| {
        let reasons = [&reading.summary].into_iter().chain(&reading.features).chain(&reading.opposing);
        reasons.chain(reading.changes())
    });
    let blank = || vec![String::new()];
    let opposing = opposing_lines(results, one, numbers);
    [sentences.map(|sentence| format!("  {sentence}")).collect(), blank(), aligned(&rows), blank(), opposing].concat()
}

fn opposing_lines(results: &Results, one: &Explanation, numbers: &Attribution) -> Vec<String> {
    let (schema, sample) = (results.schema(), &one.sample[..]);
    let (Some(reference), leading @ [_, ..]) = (&numbers.reference, &numbers.leading_opposing(&schema)[..]) else {
        return Vec::new();
    };
    let row = |&(column, value): &(Column, f64)| {
        let described = |row: &[f32]| shortened(&column.describe_beside(row, sample), 20);
        vec![
            shortened(column.name(), 28),
            described(sample) + one.mark_of(column),
            described(&reference.point),
            number(value),
        ]
    };
    let mut rows = Vec::from_iter(
        [cells(["feature", "sample", "reference", "opposing"])].into_iter().chain(leading.iter().map(row)),
    );
    if rows[1..].iter().all(|row| row[1].is_empty()) {
        rows.iter_mut().for_each(|row| drop(row.drain(1..3)));
    }
    let heading = format!("  {}, and no part of that sum:", results.opposing_title(numbers));
    [vec![heading], aligned(&rows), vec![String::new()]].concat()
}

#[cfg(not(target_arch = "wasm32"))]
fn report_lines(report: &Report) -> Vec<String> {
    let mut lines = vec!["Can I trust it?".to_owned()];
    lines.extend(super::trust::findings(report).iter().map(|finding| format!("  {finding}")));
    lines.push(String::new());
    lines.extend(summary_lines(report));
    if matches!(&report.request.task, Task::Report(task) if !task.explain.ids.is_empty()) {
        lines.extend(question_line(&report.run));
        lines.extend(report.run.explanations.iter().flat_map(|explanation| row_lines(&report.run, explanation)));
    }

    lines
}

fn summary_lines(report: &Report) -> Vec<String> {
    let (all, mut lines) = (&report.importance, Vec::from_iter(findings::basis(report).map(|text| text + "\n")));
    if !all.is_empty() {
        let some = if all.len() > MOST_COLUMNS { format!("the leading {MOST_COLUMNS} of ") } else { String::new() };
        lines.push(format!("{} in {some}{}:", report.run.method().title(), counted(all.len(), report.run.part())));
        lines.extend(findings::importance(report, all, MOST_COLUMNS, 28).lines(false));
        lines.push(String::new());
    }
    for (heading, table) in super::texts::rankings(report, MOST_COLUMNS) {
        lines.extend([vec![heading + ":"], table.lines(false), vec![String::new()]].concat());
    }
    for split in [&report.by_class].into_iter().chain(&report.subgroups) {
        lines.extend(if split.groups.is_empty() {
            Vec::new()
        } else {
            findings::sizes(report, split, true).lines(false)
        });
        lines.extend(findings::left_out(split).into_iter().chain([String::new()]));
    }
    let remarks = [
        findings::shares(report),
        findings::not_assessed(report),
        findings::references(report).filter(|_| report.run.sums_up_contrasts()),
    ];
    lines.extend(remarks.into_iter().flatten().map(|text| format!("{text}\n")));
    lines
}
