//! A report's findings in sentences and tables, for its page and for a terminal.

use crate::results::{Count, Importance, LEAST_ROWS, Report, Split, Subgroup};
use crate::settings::{Baseline, Task};
use crate::table::{Cell, Table, Tone};
use crate::words::{self, count, counted, listed, number, percent, shortened};

pub(super) fn prose(text: String) -> Cell {
    Cell { text, tone: Tone::Prose }
}

/// Names are given whole up to this length.
pub(super) const LONGEST_NAME: usize = 100;

/// As [`words::class`], but whole, since a figure or a caption must stand on its own.
pub(super) fn class(name: &str) -> String {
    if name.parse::<f64>().is_ok() { words::class(name) } else { shortened(name, LONGEST_NAME) }
}

/// What is counted: a row has several explanations if several models gave one.
fn unit(report: &Report) -> &'static str {
    if report.trust.explanations > report.trust.rows { "explanation" } else { "row" }
}

pub(super) fn amount(report: &Report, of: &Count) -> String {
    of.count.map_or(format!("fewer than {LEAST_ROWS} rows"), |value| counted(value, unit(report)))
}

pub(super) fn has_folds(report: &Report) -> bool {
    report.models.iter().any(|model| model.fold.is_some())
}

pub(super) fn shares(report: &Report) -> Option<String> {
    let shares = crate::data::shares_in_words(report.shares.iter().map(|(name, share)| (name.as_str(), *share)));
    (!shares.is_empty()).then(|| format!("On average, the shares of a row's own attribution are: {shares}."))
}

/// What is ranked.
pub(super) fn parts(report: &Report) -> String {
    match (&report.run.space, report.run.part()) {
        (Some(_), _) if report.importance.is_empty() => "voxels".into(),
        (_, "channel") if report.importance.is_empty() => "features".into(),
        (_, part) => format!("{part}s"),
    }
}

pub(super) fn part_heading(report: &Report) -> String {
    let (first, rest) = report.run.part().split_at(1);
    first.to_uppercase() + rest
}

/// What the summaries of many rows are made from, and so what they show.
pub(super) fn basis(report: &Report) -> Option<String> {
    let run = &report.run;
    if report.is_of_likeliest {
        return Some("These are only the rows whose likeliest label this is, so the sizes do not hold for all rows. For those, make a report from the data and the model.".into());
    }
    if run.has_from_mean {
        return Some("Summaries of many rows start from the data's mean, and show how each row differs from the average one, for its class and against it. Single rows start from their own contrast.".into());
    }
    if !run.has_references() || !run.kind().has_places {
        return run.question();
    }
    let rule = match run.has_unequal_shares() {
        true => {
            " These were made by an earlier footpoint, whose contrasts also stress the largest reasons, about as their squares."
        }
        false => "",
    };
    Some(format!(
        "These summaries are of the rows' contrasts, so they show the rows' own reasons, and not how important a {} is: a contrast gives 0 to what argues for the other class.{rule} For the importance, make a report from the data and the model.",
        if report.importance.is_empty() { "feature" } else { report.run.part() }
    ))
}

/// The same in a few words, for a caption.
pub(super) fn basis_of_summaries(report: &Report) -> Option<String> {
    match &report.run {
        run if run.has_from_mean => Some("The baseline is the data's mean.".into()),
        run if run.has_references() => {
            Some("It sums up the rows' contrasts, which show their own reasons and no importance.".into())
        }
        _ => basis_of_rows(report),
    }
}

pub(super) fn basis_of_rows(report: &Report) -> Option<String> {
    Some(match report.run.baseline()? {
        Baseline::Contrast(_) => "The baseline is the row's own contrast.".into(),
        Baseline::Mean => "The baseline is the data's mean.".into(),
        Baseline::Given(_) => "The baseline was given by the user.".into(),
        baseline => format!("The baseline is {}.", baseline.question().0),
    })
}

/// Summaries leave fixed features out, so they say which those are.
pub(super) fn not_assessed(report: &Report) -> Option<String> {
    let Task::Explain(task) = &report.run.settings.request.task else { return None };
    (!task.fixed.is_empty()).then(|| format!("Held fixed, and so not assessed: {}.", words::names(&task.fixed)))
}

/// Which references the contrast baselines went toward, and for how many rows.
pub(super) fn references(report: &Report) -> Option<String> {
    let computation = &report.computation;
    let parts = computation.references.iter().map(|one| format!("{} for {}", one.kind, amount(report, one)));
    let typical = match computation.has_typical_reference {
        true => " A typical row is the mean of the rows that the model puts in that class, whatever their labels.",
        false => "",
    };
    (!computation.references.is_empty())
        .then(|| format!("The reference was {}.{typical}", listed(&Vec::from_iter(parts))))
}

/// "3", or "2–4".
pub(super) fn rank_interval(one: &Importance) -> String {
    match one.rank_low.zip(one.rank_high) {
        Some((low, high)) if low < high => format!("{low}–{high}"),
        _ => one.rank.to_string(),
    }
}

pub(super) fn direction(one: &Importance, longest: usize) -> String {
    one.direction.as_ref().map(|direction| shortened(&direction.values, longest)).unwrap_or_default()
}

/// With as many decimals as give the largest three digits, so that a column of them lines up. A tiny one keeps a digit.
pub(super) fn in_decimals_of(largest: f64) -> impl Fn(f64) -> String {
    let decimals = (2.0 - largest.log10().floor()).max(0.0);
    // Adding zero takes the sign off a value that rounds to it.
    let rounded = move |value: f64| (value * 10_f64.powf(decimals)).round() / 10_f64.powf(decimals) + 0.0;
    move |value| match rounded(value) {
        0.0 => words::significant(value, 1),
        _ if decimals > 6.0 => number(value),
        rounded => format!("{rounded:.*}", decimals as usize),
    }
}

/// The leading `most`, with names cut to `longest`.
pub(super) fn importance(report: &Report, all: &[Importance], most: usize, longest: usize) -> Table {
    let toward = all.iter().find_map(|one| one.direction.as_ref()).map(|direction| match &direction.toward {
        name if report.run.head().has_probabilities() => {
            format!("Pushes toward {}", shortened(&class(name), longest.max(40)))
        }
        name if *name == report.run.classes[1] => "Raises the prediction".into(),
        _ => "Lowers the prediction".into(),
    });
    let written = in_decimals_of(all.first().map_or(1.0, |first| first.mean_absolute));
    let row = |one: &Importance| {
        let interval = one
            .low
            .zip(one.high)
            .filter(|(low, high)| low < high)
            .map(|(low, high)| format!("{} to {}", written(low), written(high)));
        let cells = [
            shortened(&one.column, longest),
            written(one.mean_absolute),
            interval.unwrap_or_default(),
            rank_interval(one),
        ];
        Vec::from_iter(cells.into_iter().chain(toward.as_ref().map(|_| direction(one, longest.max(40)))))
    };
    let header = [&part_heading(report), "Mean absolute", "95% interval", "Rank"].map(str::to_owned);
    let header = header.into_iter().chain(toward.clone());
    Table::new(header, all.iter().take(most).map(row))
}

/// Each group's size, its accuracy unless that is what divides them, and its leading columns.
pub(super) fn sizes(report: &Report, split: &Split, shows_accuracy: bool) -> Table {
    let shows_accuracy = shows_accuracy && split.groups.iter().any(|group| group.accuracy.is_some());
    let has_columns = split.groups.iter().any(|group| !group.importance.is_empty());
    let row = |group: &Subgroup| {
        let leading = group.importance.iter().take(3).filter(|one| one.mean_absolute > 0.0);
        let leading = leading.map(|one| shortened(&one.column, LONGEST_NAME)).collect::<Vec<_>>().join("; ");
        let accuracy = shows_accuracy.then(|| group.accuracy.map(percent).unwrap_or_default());
        let cells = [shortened(&group.name, 60), count(group.rows)].into_iter().chain(accuracy).map(Cell::from);
        Vec::from_iter(cells.chain(has_columns.then(|| prose(leading))))
    };
    let header = [shortened(&split.by, 60), "Rows".into()].into_iter();
    let header = header
        .chain(shows_accuracy.then(|| report.run.head().words().right.into()))
        .chain(has_columns.then(|| "Leading columns".into()));
    Table::new(header, split.groups.iter().map(row))
}

pub(super) fn left_out(split: &Split) -> Option<String> {
    match split.left_out {
        0 => None,
        _ if split.groups.is_empty() => {
            Some(format!("The rows are not divided, since a group would have fewer than {LEAST_ROWS}."))
        }
        groups => Some(format!(
            "The {} pooled as \"(others)\".",
            if groups == 1 { "smallest group is".into() } else { format!("{} smallest groups are", count(groups)) }
        )),
    }
}

/// A largest value belongs to one row, so an aggregate report has none.
pub(super) fn diagnostics(report: &Report) -> Table {
    let rows = report
        .diagnostics
        .iter()
        .map(|one| [one.measure.into(), (one.written)(one.median), one.largest.map_or("withheld".into(), one.written)]);
    Table::new(["Measure", "Median", "Largest"], rows)
}
