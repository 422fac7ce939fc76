//! One self-contained HTML report.

use super::methods::methods;
use super::page::Html;
use super::summary::{ClassRows, classes_left_out, diagnostics, not_assessed};
use super::text::{about_counterfactuals, measures, probabilities, row_title};
use crate::Result;
use crate::attribution::{Attribution, Baseline, Explanation};
use crate::data::Schema;
use crate::job::Results;
use crate::plot::{Bars, Beeswarm, HeatMaps, Intervals, Waterfall};
use crate::table::Table;
use crate::words::{self, count, counted, percent};

const MOST_ROWS: usize = 20;
const MOST_CLASSES: usize = 10;
/// A mean over fewer rows than this says too much about each of them for a report that holds no row.
const LEAST_AGGREGATED_ROWS: usize = 5;

/// Without `shows_rows`, the report holds no single row's values, id or explanation.
pub(super) fn report(results: &Results, shows_rows: bool) -> Result<String> {
    let mut page = Html::default();
    let least_rows = if shows_rows { 2 } else { LEAST_AGGREGATED_ROWS };
    let request = &results.settings.request;
    let file_name = |path: &str| path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(path).to_owned();
    let model = request.model.file.as_deref().map_or("a model trained on it".into(), file_name);
    page.element("h1", "Explanation report");
    page.element(
        "p class=\"lead\"",
        &format!(
            "{} explained, with the data {} and {model}.",
            counted(results.explanations.len(), "row"),
            file_name(&request.data.name)
        ),
    );
    results.question().iter().for_each(|question| page.element("p", question));
    if !shows_rows {
        page.element("p", &format!("This is the aggregate form: it holds no single row, and leaves out any class with fewer than {LEAST_AGGREGATED_ROWS} rows."));
    }
    let warnings =
        results.notes.iter().filter(|note| note.is_warning && (shows_rows || !note.code.tells_of_single_rows()));
    page.list("ul class=\"warnings\"", warnings.map(|note| &note.text));
    if results.explanations.len() >= least_rows {
        class_summaries(&mut page, results, least_rows)?;
        page.element("h2", "How far to trust it");
        // A largest value belongs to one row.
        let rows = diagnostics(results)
            .into_iter()
            .map(|(name, median, largest)| [name.into(), median, if shows_rows { largest } else { "withheld".into() }]);
        page.table(&Table::new(["Measure", "Median", "Largest"], rows));
    }
    if shows_rows {
        single_rows(&mut page, results)?;
    }
    about_the_run(&mut page, results, shows_rows);
    Ok(page.finish("explanation report", false))
}

fn class_summaries(page: &mut Html, results: &Results, least_rows: usize) -> Result<()> {
    let schema = results.schema();
    let name = |cohort: &ClassRows| words::class(&results.classes[cohort.class]);
    let large = |cohort: &ClassRows| cohort.rows.len() >= least_rows;
    let mut by_target: Vec<ClassRows> = ClassRows::by_target(results).into_iter().filter(large).collect();
    let left_out = classes_left_out(by_target.len(), MOST_CLASSES);
    by_target.truncate(MOST_CLASSES);
    if by_target.is_empty() {
        return Ok(());
    }
    page.element("h2", "Which features matter");
    not_assessed(results).iter().chain(&left_out).for_each(|text| page.element("p", text));
    if !schema.is_table() {
        let means: Vec<_> = by_target
            .iter()
            .map(|cohort| (format!("{} ({})", name(cohort), count(cohort.rows.len())), cohort.mean_map()))
            .collect();
        return page.figure(
            &HeatMaps::of_means(&schema.shape, &means),
            "Mean attribution toward each class, over its rows (their number is in brackets). Red is toward the class.",
        );
    }
    for cohort in &by_target {
        let figure = Intervals {
            intervals: &cohort.mean_attributions(&schema),
            quantity: format!("mean attribution toward {}", name(cohort)),
            class: cohort.class,
        };
        page.figure(
            &figure,
            &format!(
                "The {} explained toward {}: mean attributions, with 95% bootstrap intervals.",
                counted(cohort.rows.len(), "row"),
                name(cohort)
            ),
        )?;
    }
    page.element("h2", "In which direction");
    for cohort in ClassRows::with_fixed_class(results).into_iter().filter(large).take(MOST_CLASSES) {
        directions(page, &cohort, &schema, &name(&cohort))?;
        if least_rows < LEAST_AGGREGATED_ROWS {
            let figure =
                Beeswarm { swarms: cohort.swarms(&schema), quantity: format!("attribution toward {}", name(&cohort)) };
            let shown = figure.swarms.first().map_or(0, |swarm| swarm.points.len());
            page.figure(
                &figure,
                &format!(
                    "One dot for each of {}{}, coloured by the feature's value.",
                    counted(shown, "row"),
                    if shown < cohort.rows.len() { " drawn at random" } else { "" }
                ),
            )?;
        }
    }
    Ok(())
}

/// Only IG from one baseline has the gradients that tell a direction.
fn directions(page: &mut Html, cohort: &ClassRows, schema: &Schema, class: &str) -> Result<()> {
    let (intervals, shares): (Vec<_>, Vec<_>) = cohort.directions(schema).into_iter().unzip();
    if intervals.is_empty() {
        return Ok(());
    }
    let figure = Intervals {
        intervals: &intervals,
        quantity: format!("mean gradient toward {class}, per standard deviation"),
        class: cohort.class,
    };
    page.figure(
        &figure,
        &format!("Right of zero, a higher value pushes toward {class}; left of it, a lower one does."),
    )?;
    page.within("details", |page| {
        page.element("summary", "The share of rows that agree with each direction");
        let direction = |mean: f64| {
            if mean > 0.0 {
                "higher"
            } else if mean < 0.0 {
                "lower"
            } else {
                "neither"
            }
        };
        let rows = intervals
            .iter()
            .zip(shares)
            .map(|(interval, share)| [interval.name.clone(), direction(interval.mean).into(), percent(share)]);
        page.table(&Table::new(["Feature", &format!("Pushes toward {class}"), "Rows"], rows));
        Ok(())
    })
}

fn single_rows(page: &mut Html, results: &Results) -> Result<()> {
    page.element("h2", "Row by row");
    if results.explanations.len() > MOST_ROWS {
        page.element("p", &format!("These are {MOST_ROWS} of the rows. The .csv, .json and .npz results hold all."));
    }
    about_counterfactuals(results).iter().for_each(|text| page.element("p", text));
    for (index, explanation) in results.explanations.iter().take(MOST_ROWS).enumerate() {
        page.within(if index < 2 { "details class=\"row\" open" } else { "details class=\"row\"" }, |page| {
            let verdict = if explanation.is_misclassified() { " (misclassified)" } else { "" };
            page.element("summary", &format!("{}{verdict}", row_title(results, explanation)));
            page.list("ul class=\"warnings\"", &explanation.warnings);
            probabilities(results, explanation).iter().for_each(|text| page.element("p", text));
            let numbers = match explanation.outcome.split() {
                Ok(numbers) => numbers,
                Err(reason) => {
                    page.element("p", &format!("No explanation. {reason}"));
                    return Ok(());
                }
            };
            one_attribution(page, results, explanation, numbers)?;
            numbers.nearest.iter().try_for_each(|nearest| {
                page.element("h3", "From the nearest boundary sample instead");
                one_attribution(page, results, explanation, nearest)
            })
        })?;
    }
    Ok(())
}

fn one_attribution(page: &mut Html, results: &Results, explanation: &Explanation, numbers: &Attribution) -> Result<()> {
    if let Some(reading) = &numbers.reading {
        page.element("p", &reading.summary);
        page.list("ul", &reading.features);
        reading.counterfactual.iter().chain(&reading.withheld).for_each(|text| page.element("p", text));
    }
    if results.shape.len() == 1 {
        if results.method().is_complete() {
            page.figure(
                &Waterfall::new(results, &explanation.sample, numbers),
                "From the baseline's score to the sample's.",
            )?;
        }
        let has_factors = !numbers.cumulated_gradients.is_empty();
        let caption =
            if has_factors { "Each attribution is Delta times the cumulated gradient." } else { "The attributions." };
        page.figure(&Bars::new(results, numbers), caption)?;
    } else {
        let caption = format!(
            "In the last map, red pushes toward {} and blue away from it. Channels are summed.",
            words::class(&results.classes[numbers.target])
        );
        page.figure(
            &HeatMaps::of_explanation(&results.shape, &explanation.sample, numbers, &results.method()),
            &caption,
        )?;
    }
    page.list(
        "ul class=\"measures\"",
        measures(results, numbers).iter().map(|(name, value)| format!("{name}: {value}")),
    );
    Ok(())
}

/// Notes can quote a cell of the data, so the aggregate form gives the model's accuracy without them.
fn about_the_run(page: &mut Html, results: &Results, shows_rows: bool) {
    let (paragraph, references) = methods(results);
    let settings = &results.settings;
    page.element("h2", "Methods");
    page.element("p", &paragraph);
    page.list("ol class=\"references\"", references);
    page.element("p", "Attributions describe the model, not causes in the world.");
    match results.baseline() {
        Some(Baseline::Optimal) => page.element("p", "The nearest point of the boundary shows what the model is sensitive to. It does not show a row's own reasons, as the baseline contrast does."),
        Some(Baseline::Contrast(_)) => page.element("p", "A contrast depends on its reference. It stresses a row's largest reasons, and gives 0 to values that argue for the other class; the baseline mean shows those."),
        _ => {}
    }
    page.element("h2", "This run");
    let accuracy = settings
        .confusion
        .as_ref()
        .map(|confusion| ("Accuracy", confusion))
        .or(settings.training.as_ref().and_then(|training| Some(("Holdout accuracy", training.holdout.as_ref()?))));
    let credit = crate::data::Builtin::named(&settings.request.data.name).and_then(|builtin| builtin.credit());
    let notes: Vec<String> = match shows_rows {
        true => results.notes.iter().filter(|note| !note.is_warning).map(|note| note.text.clone()).collect(),
        false => accuracy
            .map(|(what, confusion)| {
                format!("{what} {:.3} on {}.", confusion.accuracy(), counted(confusion.total(), "row"))
            })
            .into_iter()
            .chain(credit.map(str::to_owned))
            .collect(),
    };
    notes.iter().for_each(|note| page.element(if note.contains('\n') { "pre" } else { "p" }, note));
    page.list(
        "ul class=\"hashes\"",
        [format!("Data SHA-256: {}", settings.data_sha256), format!("Model SHA-256: {}", settings.model_sha256)],
    );
}
