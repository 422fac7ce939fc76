//! A comparison as a table, in words, and as a report.

use super::page::Html;
use crate::attribution::Score;
use crate::error::Result;
use crate::plot::Chart;
use crate::results::{Comparison, Entry};
use crate::settings::{Measure, Task};
use crate::table::{Cell, Table, Tone};
use crate::words::{counted, listed, percent, shortened, significant};

pub(crate) const BOLD: &str = "Bold means that no other entry is better on the same rows by two standard errors and by 0.01. The arrows point toward better.";

impl Measure {
    /// Its name in a JSON or CSV result.
    pub(super) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    fn title(self) -> &'static str {
        self.words().0
    }

    /// Its title, and what it is.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Neutrality => {
                ("neutrality", "how far the baseline's probability is from that of the decision boundary")
            }
            Self::Crossings => {
                ("crossings", "the share of rows whose path from the baseline crosses the decision boundary")
            }
            Self::NegativeShare => {
                ("negative share", "how much of the attribution points away from the predicted class")
            }
            Self::Completeness => ("completeness", "how far the attributions' sum is from the change in score"),
            Self::Deletion => (
                "deletion",
                "the class's mean probability while features are removed, the most important first, so a good ranking gives a low number",
            ),
            Self::Insertion => ("insertion", "the same while they are put back, so a good ranking gives a high number"),
            Self::Instability => (
                "instability",
                "how much the attributions change, relative to their size, when noise of 2% of a standard deviation is added to the row",
            ),
            Self::Agreement => {
                ("agreement", "how alike other models of the same data rank the features, where 1 is the same order")
            }
            Self::Randomized => (
                "randomized",
                "how alike a model with shuffled weights ranks the features, which should be near 0 if the explanation is about the model",
            ),
            Self::Localization => {
                ("localization", "the share of the attribution that falls on the features known to matter")
            }
            Self::Precision => {
                ("precision", "where k features are known to matter, the share of them among the k largest magnitudes")
            }
            Self::TopReason => (
                "top reason",
                "of the rows predicted to die, the share whose highest attribution is on their true top reason",
            ),
            Self::Protective => (
                "protective",
                "of the same rows, the share whose highest attribution is on a value that in fact lowers their risk",
            ),
        }
    }

    fn written(self, value: f64) -> String {
        match self {
            Self::Crossings | Self::NegativeShare | Self::TopReason | Self::Protective => percent(value),
            Self::Completeness => significant(value, 1),
            _ => format!("{:.2}", (value * 100.0).round() / 100.0 + 0.0),
        }
    }
}

/// A good cell is one that no other entry beats.
pub(crate) fn table(comparison: &Comparison) -> Table {
    let measures = comparison.measures();
    let heading =
        |measure: &Measure| format!("{}\u{a0}{}", measure.title(), if measure.should_be_high() { '↑' } else { '↓' });
    let row = |name: &str, value: &dyn Fn(&Measure) -> Option<(f64, Tone)>| {
        let cell = |measure: &Measure| {
            value(measure).map_or("–".to_owned().into(), |(value, tone)| Cell { text: measure.written(value), tone })
        };
        [Cell::from(shortened(name, 40))].into_iter().chain(measures.iter().map(cell)).collect::<Vec<_>>()
    };
    let entries = comparison.entries.iter().map(|entry| {
        row(&entry.name, &|measure| {
            let estimate = entry.measures.get(measure)?;
            let is_telling =
                comparison.entries.iter().filter_map(|other| other.measures.get(measure)).any(|other| other.is_beaten);
            Some((estimate.mean, if is_telling && !estimate.is_beaten { Tone::Good } else { Tone::Plain }))
        })
    });
    let chance = (!comparison.chance.is_empty())
        .then(|| row("by chance", &|measure| Some((*comparison.chance.get(measure)?, Tone::Plain))));
    Table::new([String::new()].into_iter().chain(measures.iter().map(heading)), entries.chain(chance))
}

/// What was compared.
pub(crate) fn lead(comparison: &Comparison) -> String {
    let shared = |of: fn(&Entry) -> Option<&String>| {
        let names: std::collections::BTreeSet<_> = comparison.entries.iter().filter_map(of).collect();
        names.first().filter(|_| names.len() == 1).map(|name| shortened(name, 60))
    };
    let what = match (shared(|entry| Some(&entry.method)), shared(|entry| entry.baseline.as_ref())) {
        (Some(method), _) => format!("Baselines under the method {method}"),
        (_, Some(baseline)) => format!("Methods, from the baseline {baseline} where they take one"),
        _ => "Methods and baselines".into(),
    };
    let score =
        if let Task::Compare(task) = &comparison.settings.request.task { task.explain.score } else { Score::default() };
    format!("{what}: means over {}, explaining the {}.", counted(comparison.rows.len(), "row"), score.name())
}

/// Where the first entries from `optimal` and from `contrast`, or else the first of all, are beaten, and by what.
pub(crate) fn findings(comparison: &Comparison) -> Vec<String> {
    let entries = if comparison.entries.len() > 1 { &comparison.entries[..] } else { &[] };
    let first_from = |name: &str| {
        entries.iter().find(|entry| entry.baseline.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    let ours: Vec<&Entry> = ["optimal", "contrast"].into_iter().filter_map(first_from).collect();
    let judged = ours.iter().copied().chain(entries.first().filter(|_| ours.is_empty()));
    judged.flat_map(|own| findings_about(comparison, own)).collect()
}

fn findings_about(comparison: &Comparison, own: &Entry) -> Vec<String> {
    let loss = |(&measure, estimate): (&Measure, &crate::results::Estimate)| {
        let merit = |mean: f64| if measure.should_be_high() { mean } else { -mean };
        let others = comparison.entries.iter().filter(|other| other.name != own.name);
        let (best, mean) = others
            .filter_map(|other| Some((other, other.measures.get(&measure)?.mean)))
            .max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)))?;
        let [theirs, ours] = [mean, estimate.mean].map(|value| measure.written(value));
        let [own, best] = [own, best].map(|entry| shortened(&entry.name, 40));
        Some(format!("{own} loses on {}: {ours}, against {theirs} for {best}.", measure.title()))
    };
    let (beaten, unbeaten): (Vec<_>, Vec<_>) = own.measures.iter().partition(|(_, estimate)| estimate.is_beaten);
    let unbeaten: Vec<String> = unbeaten.iter().map(|(measure, _)| measure.title().to_owned()).collect();
    let rest = (!unbeaten.is_empty())
        .then(|| format!("Nothing here is clearly better than {} on {}.", shortened(&own.name, 40), listed(&unbeaten)));
    beaten.into_iter().filter_map(loss).chain(rest).collect()
}

/// What to choose, from the measures that say most about a user's own choice.
pub(crate) fn advice(comparison: &Comparison) -> String {
    let best = |measure: Measure| {
        let is_best = |entry: &&Entry| entry.measures.get(&measure).is_some_and(|estimate| !estimate.is_beaten);
        let best: Vec<String> =
            comparison.entries.iter().filter(is_best).map(|entry| shortened(&entry.name, 40)).collect();
        (1..comparison.entries.len()).contains(&best.len()).then(|| listed(&best))
    };
    let by_truth = [Measure::TopReason, Measure::Precision].into_iter().find_map(best);
    let by_truth = by_truth.map(|best| format!(" On these rows, the known truth is found best by {best}."));
    let by_deletion = best(Measure::Deletion)
        .map(|best| format!(" The features that the prediction rests on are ranked best by {best}."));
    let compares_baselines = comparison.entries.windows(2).all(|pair| pair[0].method == pair[1].method);
    let first = match compares_baselines {
        true => {
            "choose the question first, since no measure can. Use contrast for a row's own reasons, optimal for what the model is sensitive to, and mean to see what argues against the prediction too."
        }
        false => {
            "choose a method whose attributions add up, which shows as a completeness near 0. Among those, the baseline usually matters more than the method."
        }
    };
    format!("Advice: {first}{}{}", by_truth.unwrap_or_default(), by_deletion.unwrap_or_default())
}

/// What the measures are, and how to read them.
pub(crate) fn key(comparison: &Comparison) -> Vec<String> {
    let measures = comparison.measures();
    let fill = format!(
        "Every entry's deleted features are filled from the baseline {}, so deletion and insertion favour that baseline.",
        shortened(&comparison.fill, 60)
    );
    let cautions = [
        (!comparison.random_order.deletion.is_empty()).then_some(fill),
        measures.contains(&Measure::NegativeShare).then(|| {
            "optimal and contrast are built to win on neutrality, crossings and negative share, so those show that they were found, not that they are right.".into()
        }),
    ];
    measures
        .iter()
        .map(|measure| format!("{}: {}.", measure.title(), measure.words().1))
        .chain(cautions.into_iter().flatten())
        .collect()
}

pub(super) fn lines(comparison: &Comparison) -> Vec<String> {
    let marks = "* No other entry is better by two standard errors and 0.01. ↓ Lower is better.".to_owned();
    let table = table(comparison).lines(true);
    let key = [vec![marks], key(comparison)].concat();
    [vec![lead(comparison)], table, findings(comparison), key, vec![advice(comparison)]].join(&String::new())
}

pub(super) fn report(comparison: &Comparison) -> Result<String> {
    let mut page = Html::default();
    page.element("h1", "Comparison");
    page.element("p class=\"lead\"", &lead(comparison));
    let notes =
        |is_warning| comparison.notes.iter().filter(move |note| note.is_warning == is_warning).map(|note| &note.text);
    page.list("ul class=\"warnings\"", notes(true));
    page.table(&table(comparison));
    page.element("p class=\"lead\"", BOLD);
    page.list("ul", findings(comparison));
    page.element("p", &advice(comparison));
    page.element("h2", "The measures");
    page.list("ul", key(comparison));
    if let Some([deletion, insertion]) = Chart::of_comparison(comparison) {
        page.element("h2", "Deletion and insertion");
        page.figure(&deletion, "Deletion: a good ranking brings the probability down early.")?;
        page.figure(&insertion, "Insertion: a good ranking brings it back early.")?;
    }
    page.element("h2", "This run");
    notes(false).for_each(|note| page.element(if note.contains('\n') { "pre" } else { "p" }, note));
    let settings = &comparison.settings;
    let version = format!("footpoint {}, seed {}", settings.version, settings.request.seed);
    page.list(
        "ul class=\"hashes\"",
        [
            version,
            format!("Data SHA-256: {}", settings.data_sha256),
            format!("Model SHA-256: {}", settings.model_sha256),
        ],
    );
    Ok(page.finish("comparison", true))
}
