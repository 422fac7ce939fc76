//! The reproduction's report, its figures as files, and `results.json`.

use serde_json::{Map, Value, json};

use super::claims::{Claim, claims};
use super::part::Part;
use super::protocol::{Host, Protocol, REPORT, RESULTS};
use super::table::Spread;
use super::{Experiment, figures};
use crate::error::Result;
use crate::report::comparison;
use crate::report::page::Html;
use crate::table::{Cell, Table, Tone};

const DEPARTURES: [&str; 11] = [
    "Batches hold 16 rows, as in the authors' code. The paper says 128.",
    "Each fold keeps the epoch with the lowest loss on its own rows. The paper does not say which is kept.",
    "Inputs are standardised by the training rows: each feature of a table by itself, and an image by the mean image and one deviation. The paper names no scaling.",
    "Weights start from He's uniform distribution. The paper names none.",
    "The MLP's five layers are four hidden layers of 10 and the output, and the CNN has one dropout layer, of 0.4, before its output, as in the authors' code.",
    "The split and the folds keep the classes' shares. The deviation is the sample standard deviation over the folds.",
    "The data is drawn here by the authors' recipes, so it is not their draw. The brain's mask is a constructed outline with the paper's 5,290 pixels, and is applied again after the blur.",
    "A walk steps toward the losing class, as the paper's prose says and its Algorithm 1 does not. It ends within 0.001 of ½, and a root finder finishes it once it has crossed.",
    "The scaling function is 0.5, where the authors' code has about 0.025. Steps that small drift to a pool's mean, and half of the walks on Custom never arrive.",
    "The exact boundary, UMAP and DeepView are this program's own. Its inverse map is a plain kernel regression.",
    "The projection onto the boundary is our addition. The paper takes the nearest sample of the search.",
];

type Parts = [(Experiment, Part)];

/// Writes everything from the finished parts, and returns a summary for a terminal.
pub(super) fn write(host: &dyn Host, setting: &Protocol, parts: &Parts) -> Result<String> {
    let mut figures: Vec<_> = parts.iter().flat_map(|(_, part)| part.figures.clone()).collect();
    figures.push(figures::data_sets(setting.seed)?);
    figures.sort_by(|a, b| a.number.cmp(&b.number));
    for figure in &figures {
        host.write(&format!("figures/figure-{}.svg", figure.number), figure.svg.as_bytes())?;
    }
    host.store(RESULTS, &results(setting, parts))?;

    let (mut page, failures) = (Html::default(), failures(parts));
    page.element("h1", "The paper, reproduced");
    page.element("p class=\"lead\"", "Morasso, Dolci, Boscolo Galazzo, Plis and Menegaz, \"Guidelines For The Choice Of The Baseline in XAI Attribution Methods\", arXiv:2503.19813. Every number and figure here was computed by this run.");
    page.list("ul class=\"warnings\"", cautions(setting, parts));
    page.element("h2", if failures.is_empty() { "Every claim that was tested holds" } else { "Claims that fail" });
    page.list("ul", &failures);
    page.element("h2", "Table 1");
    page.table(&table_1(parts));
    page.element("p class=\"lead\"", &format!(
        "Mean ± standard deviation over the folds' models, on a holdout of 15%. All data is drawn with the seed {}; no seed was searched for. The other draws have the next seeds, and each counts with its mean over the folds.", setting.seed
    ));
    page.element("h2", "Figures");
    figures.iter().for_each(|figure| page.drawn(&figure.svg, &format!("Figure {}. {}", figure.number, figure.caption)));
    for (experiment, part) in parts {
        page.element("h2", &format!("{}: the claims as numbers", experiment.title()));
        page.table(&claims_table(claims(*experiment, part)));
        page.element("h3", &comparison::lead(&part.baselines));
        page.table(&comparison::table(&part.baselines));
        page.list(
            "ul class=\"warnings\"",
            part.baselines.notes.iter().filter(|note| note.is_warning).map(|note| &note.text),
        );
        page.element(
            "p class=\"lead\"",
            &format!(
                "The rows are from the holdout. The model is {}, the fold with the lowest validation loss.",
                part.model
            ),
        );
    }
    page.element("h2", "Departures from the paper's text");
    page.list("ul", DEPARTURES);
    host.write(REPORT, page.finish("the paper, reproduced", true).as_bytes())?;

    let failures = failures.iter().map(|failure| format!("Fails on {failure}")).collect();
    Ok([table_1(parts).lines(false), vec![String::new()], failures, cautions(setting, parts)].concat().join("\n")
        + "\n")
}

fn cautions(setting: &Protocol, parts: &Parts) -> Vec<String> {
    let missing = Experiment::ALL.into_iter().filter(|experiment| parts.iter().all(|(done, _)| done != experiment));
    let missing: Vec<String> = missing.map(|experiment| experiment.title().to_owned()).collect();
    let quick = setting.quick.then(|| {
        "This is the quick mode, with few folds and a barely trained CNN. Its numbers do not test the paper.".to_owned()
    });
    quick
        .into_iter()
        .chain((!missing.is_empty()).then(|| format!("Not run yet: {}.", crate::words::listed(&missing))))
        .collect()
}

fn failures(parts: &Parts) -> Vec<String> {
    let of_part = |(experiment, part): &(Experiment, Part)| {
        let (failed, title) = (claims(*experiment, part).into_iter().filter(|claim| !claim.holds), experiment.title());
        failed.map(move |claim| {
            format!("{title}: \"{}\". The test is {}, and the run found {}.", claim.claim, claim.test, claim.finding)
        })
    };
    parts.iter().flat_map(of_part).collect()
}

fn written(spread: Spread) -> String {
    format!("{:.3}{}", spread.mean, spread.std.map(|std| format!(" ± {std:.3}")).unwrap_or_default())
}

fn table_1(parts: &Parts) -> Table {
    let row = |(experiment, Part { table, .. }): &(Experiment, Part)| {
        let [accuracy, f1] = experiment.published().map(|value| format!("{value:.3}"));
        let others = table.over_other_draws().map_or("–".into(), |draws| {
            format!("{} ({:.3} to {:.3}, of {})", written(draws), draws.min, draws.max, table.other_draws.len())
        });
        [
            experiment.title().to_owned(),
            table.folds.len().to_string(),
            written(table.accuracy),
            accuracy,
            written(table.f1),
            f1,
            others,
        ]
    };
    Table::new(
        ["Data", "Folds", "Accuracy", "Paper's", "F1", "Paper's", "Accuracy on other draws"],
        parts.iter().map(row),
    )
}

fn claims_table(claims: Vec<Claim>) -> Table {
    let row = |claim: Claim| {
        let [name, test, finding] =
            [claim.claim.to_owned(), claim.test.to_owned(), claim.finding].map(|text| Cell { text, tone: Tone::Prose });
        let (verdict, tone) = if claim.holds { ("holds", Tone::Plain) } else { ("fails", Tone::Bad) };
        [name, test, finding, Cell { text: verdict.into(), tone }]
    };
    Table::new(["Claim", "Test", "Found", "Verdict"], claims.into_iter().map(row))
}

fn results(setting: &Protocol, parts: &Parts) -> Value {
    let by_name = |value: &dyn Fn(Experiment, &Part) -> Value| -> Map<String, Value> {
        parts.iter().map(|(experiment, part)| (experiment.name().to_owned(), value(*experiment, part))).collect()
    };
    json!({
        "format": setting.format,
        "seed": setting.seed,
        "quick": setting.quick,
        "table1": by_name(&|_, part| json!(part.table)),
        "paper": by_name(&|experiment, _| json!({"accuracy": experiment.published()[0], "f1": experiment.published()[1]})),
        "experiments": by_name(&|experiment, part| json!({
            "version": part.version,
            "model": part.model,
            "exact_boundary": part.exact_boundary,
            "deepview": part.deepview,
            "baselines": part.baselines,
            "claims": claims(experiment, part),
        })),
    })
}
