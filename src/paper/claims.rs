//! The paper's claims, each with a test that its numbers can fail.

use serde::Serialize;

use super::Experiment;
use super::part::Part;
use crate::results::Estimate;
use crate::settings::Measure;
use crate::words::{count, percent, significant};

#[derive(Serialize)]
pub(super) struct Claim {
    pub claim: &'static str,
    /// What the numbers must show.
    pub test: &'static str,
    pub finding: String,
    pub holds: bool,
}

pub(super) fn claims(experiment: Experiment, part: &Part) -> Vec<Claim> {
    let mut claims = Vec::new();
    let mut add = |claim, test, finding, holds| claims.push(Claim { claim, test, finding, holds });
    let (accuracy, [published, _]) = (part.table.accuracy.mean, experiment.published());
    let (test, least) = match experiment {
        Experiment::Custom => ("at least 0.97", 0.97),
        Experiment::Spiral => ("at least 0.985", 0.985),
        Experiment::Three | Experiment::Brain => ("at least 0.96", 0.96),
    };
    add(
        "The model reaches Table 1's accuracy",
        test,
        format!("{accuracy:.3}, against {published:.3}"),
        accuracy >= least,
    );
    if let Some(exact) = part.exact_boundary {
        let [median, largest] =
            [exact.median_distance, exact.largest_distance].map(|distance| significant(distance, 2));
        add(
            "IBS samples lie on the exact boundary",
            "all within 0.1% of the data's width",
            format!(
                "a median of {median} away and at most {largest}, in a width of {}",
                significant(exact.data_width, 3)
            ),
            exact.largest_distance <= 0.001 * exact.data_width,
        );
        if let Some(coverage) = exact.coverage {
            let finding = format!("{} of it, by {} samples", percent(coverage), count(exact.samples));
            add("They cover the inner boundary", "at least 90% of its length", finding, coverage >= 0.9);
        }
    }
    if let Some(pale) = part.deepview.as_ref().and_then(|checks| checks.pale_band) {
        let [left_out, as_drawn, from_rows, rows] =
            [pale.left_out, pale.as_drawn, pale.from_rows, pale.rows].map(|share| format!("{:.0}%", 100.0 * share));
        add(
            if experiment == Experiment::Spiral {
                "They land in DeepView's pale band (the paper finds that they do not)"
            } else {
                "They land in DeepView's pale band"
            },
            "at least 80%, each left out of its own colouring",
            format!(
                "{left_out}; {as_drawn} as drawn, and {from_rows} if only the data colours the map; {rows} of the rows do"
            ),
            pale.left_out >= 0.8,
        );
    }
    let estimate = |baseline: &str, measure: Measure| -> Option<Estimate> {
        part.baselines.entries.iter().find(|entry| entry.name == baseline)?.measures.get(&measure).copied()
    };
    let shares = [
        ("The nearest sample gives only positive attributions", "nearest", Measure::NegativeShare),
        ("The projection (our addition) gives only positive attributions", "optimal", Measure::NegativeShare),
        ("The path from the nearest sample crosses no boundary", "nearest", Measure::Crossings),
        ("The path from the projection (our addition) crosses no boundary", "optimal", Measure::Crossings),
    ];
    for (claim, baseline, measure) in shares {
        let Some(Estimate { mean, rows, .. }) = estimate(baseline, measure) else { continue };
        let test =
            if measure == Measure::Crossings { "under 1% of the rows cross" } else { "a negative share under 1%" };
        add(claim, test, format!("{:.2}%, over {rows} rows", 100.0 * mean), mean < 0.01);
    }
    if let Some(Estimate { mean, .. }) = estimate("random-boundary", Measure::NegativeShare) {
        add("A random boundary sample gives mixed signs", "a negative share over 1%", percent(mean), mean > 0.01);
    }
    let located = [
        ("The nearest sample's attributions find the informative pixels", "nearest"),
        ("The projection's attributions (our addition) find the informative pixels", "optimal"),
    ];
    for (claim, baseline) in located {
        let chance = part.baselines.chance.get(&Measure::Localization);
        let (Some(Estimate { mean, error, .. }), Some(&chance)) = (estimate(baseline, Measure::Localization), chance)
        else {
            continue;
        };
        let finding = format!("{mean:.2} lies within 3 pixels of one, against {chance:.2} by chance");
        add(claim, "two standard errors above chance", finding, error.is_some_and(|error| mean > chance + 2.0 * error));
    }
    claims
}
