//! The answers to "Can I trust it?".

use super::findings::{amount, class, has_folds, parts};
use crate::numeric::extent;
use crate::results::{Agreement, Count, LEAST_ROWS, Report, Trust};
use crate::settings::Task;
use crate::words::{self, count, counted, percent, shortened};

/// Two rankings are called the same from this correlation on, and unlike below the second.
const CLOSE: f64 = 0.8;
const LOOSE: f64 = 0.5;

pub(super) fn findings(report: &Report) -> Vec<String> {
    let trust = &report.trust;
    let kinds = |counts: &[Count]| {
        let kinds = counts.iter().map(|one| format!("{} ({}).", shortened(&one.kind, 200), amount(report, one)));
        kinds.collect::<Vec<_>>().join(" ")
    };
    let unexplained = match trust.unexplained.is_empty() {
        true => "Every row has an explanation.".into(),
        false if report.run.has_from_mean => format!(
            "Some rows have no contrast, though the summaries count all that the model can predict: {}",
            kinds(&trust.unexplained)
        ),
        false => format!("Some rows have no explanation, and are left out: {}", kinds(&trust.unexplained)),
    };
    let warnings = match trust.warnings.is_empty() {
        true => "No row has a warning.".into(),
        false => format!("Some rows have warnings: {}", kinds(&trust.warnings)),
    };
    performance(report)
        .into_iter()
        .chain(copies(report))
        .chain([unexplained, warnings])
        .chain(other_baseline(report))
        .chain(agreement(report))
        .chain(one_model(report))
        .collect()
}

/// Narrow intervals invite the reader to believe in the order of weak columns, which is the first thing to change.
fn one_model(report: &Report) -> Option<String> {
    (report.models.len() == 1 && report.importance.iter().any(|one| one.low.is_some())).then(|| {
        format!(
            "The intervals hold for this one model. It can have learned chance patterns, so one that is trained on other rows may rank the {}s differently.",
            report.run.part()
        )
    })
}

/// What a reviewer asks for, each with its interval.
fn performance(report: &Report) -> Vec<String> {
    let (found, rows) = (&report.trust.performance, counted(report.trust.rows, "row"));
    let Some((accuracy, majority)) = report.trust.accuracy.zip(report.trust.majority_accuracy) else {
        return vec!["How well the model predicts is not known, since the rows have no labels.".into()];
    };
    let written = |name: &str, write: fn(f64) -> String| {
        found.get(name).map(|all| all.map(write)).map(|[value, low, high]| format!("{value} ({low} to {high})"))
    };
    let (two, three) = (|value| format!("{value:.2}"), |value| words::significant(value, 3));
    let (event, is_of_two) = (class(&report.run.classes[report.toward]), report.run.classes.len() == 2);
    let mut lines = Vec::new();
    if let (Some(absolute), Some(squared)) =
        (written("mean_absolute_error", three), written("root_mean_squared_error", three))
    {
        let explained = written("r2", two).map(|own| format!(", and R² is {own}")).unwrap_or_default();
        lines.push(format!("On these {rows}, with 95% intervals, the mean absolute error is {absolute}, the root mean squared error is {squared}{explained}."));
    } else if found.is_one_sided {
        lines.push(format!("All of these {rows} are predicted as one class, and {} are labelled with it. To measure the model, explain rows of both.", percent(accuracy)));
    } else if let (Some(auc), Some(events)) = (written("auc", two), found.events) {
        let kind = if is_of_two { "AUC" } else { "mean AUC of each class against the rest" };
        let chance = found.get("auc").filter(|[_, low, _]| *low <= 0.5).map(|_| " That may be no better than chance.");
        lines.push(format!(
            "On these {rows}, of which {} are labelled {event}, the {kind} is {auc}, with its 95% interval.{}",
            count(events),
            chance.unwrap_or_default()
        ));
        let second = report.run.head().second_threshold().unwrap_or(0.5);
        let at = match is_of_two {
            true => format!(
                "At the threshold of {} for {event}",
                words::significant([1.0 - second, second][report.toward], 4)
            ),
            false => format!("For {event}"),
        };
        let [sensitivity, specificity] =
            ["sensitivity", "specificity"].map(|name| written(name, percent).unwrap_or_default());
        let right = if is_of_two {
            String::new()
        } else {
            format!(" Over all classes, the model is right on {}.", percent(accuracy))
        };
        lines.push(format!("{at}, the sensitivity is {sensitivity} and the specificity {specificity}.{right}"));
        let share = events as f64 / report.trust.explanations as f64;
        let usual = is_of_two
            .then(|| format!(" Giving every row the same probability would score {}.", three(share * (1.0 - share))));
        lines.push(format!(
            "The Brier score is {}, where lower is better.{}",
            written("brier", three).unwrap_or_default(),
            usual.unwrap_or_default()
        ));
    } else {
        let [accuracy, majority] = [accuracy, majority].map(percent);
        lines.push(format!("The model is right on {accuracy} of these {rows}, against {majority} for always predicting the most frequent label."));
    }
    lines.push(held_out(report));
    lines
}

fn held_out(report: &Report) -> String {
    let settings = &report.run.settings;
    let are_new_rows = matches!(&settings.request.task, Task::Explain(task) if task.samples.is_some());
    let holdout = settings.training.as_ref().and_then(|training| training.holdout.as_ref());
    match holdout.filter(|holdout| report.models.len() == 1 && holdout.total() >= LEAST_ROWS) {
        _ if has_folds(report) => "The rows were held out: each was judged by the model for its own fold.".into(),
        _ if are_new_rows => {
            "The rows were given apart from the data. They were held out if the model was trained only on that.".into()
        }
        Some(holdout) => format!(
            "Most of these rows were not held out, which flatters the model. On the {} it is right on {}.",
            counted(holdout.total(), "held-out row"),
            percent(holdout.accuracy())
        ),
        None if settings.training.is_some() => "The rows were not held out, which flatters the model.".into(),
        None => {
            "footpoint cannot tell whether these rows were held out. Any that were trained on flatter the model.".into()
        }
    }
}

fn copies(report: &Report) -> Option<String> {
    let Trust { copies, rows, .. } = report.trust;
    (copies >= LEAST_ROWS && 20 * copies >= rows).then(|| {
        format!(
            "{} of the {} are exact copies of others. If they repeat the same records, as after oversampling, all intervals are too narrow.",
            count(copies),
            counted(rows, "row")
        )
    })
}

fn other_baseline(report: &Report) -> Option<String> {
    let Some(other) = &report.trust.other_baseline else {
        let unchecked = "The ranking was not checked against another baseline, as footpoint report does from the data and the model.";
        return report.run.baseline().filter(|_| report.run.kind().has_places).map(|_| unchecked.into());
    };
    let Agreement { rank_correlation, leading, shared } = other.agreement;
    let verdict = match rank_correlation {
        CLOSE.. if 5 * shared >= 3 * leading => "survives",
        LOOSE.. => "only partly survives",
        _ => "does not survive",
    };
    Some(format!(
        "The ranking {verdict} another baseline. With the baseline {}, tried on {}, {} of the {} leading {} stay in the lead, and the rank correlation is {rank_correlation:.2}.",
        other.baseline,
        counted(other.rows, "row"),
        count(shared),
        count(leading),
        parts(report)
    ))
}

fn agreement(report: &Report) -> Option<String> {
    let (least, most) = extent(report.agreement.iter().map(|pair| pair.agreement.rank_correlation));
    let Agreement { leading, shared, .. } =
        report.agreement.iter().map(|pair| pair.agreement).min_by_key(|one| one.shared)?;
    let verdict = match least {
        CLOSE.. => "agree",
        LOOSE.. => "only partly agree",
        _ => "disagree",
    };
    let [least, most] = [least, most].map(|value| format!("{value:.2}"));
    Some(format!(
        "The rankings of the {} {verdict}. Any two share at least {} of their {} leading {}, and their rank correlation is {}.",
        counted(report.models.len(), "model"),
        count(shared),
        count(leading),
        parts(report),
        if least == most { least } else { format!("{least} to {most}") }
    ))
}
