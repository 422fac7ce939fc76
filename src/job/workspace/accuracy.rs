//! The notes that say how well a model predicts the labels, on which rows, and why it may do badly.

use super::setup::Setup;
use crate::data::Dataset;
use crate::error::{Result, bail};
use crate::job::sources::Run;
use crate::message::{Code, Note, Phrase, message, phrase};
use crate::model::Origin;
use crate::settings::{EPOCHS, MULTI_LABEL, REGRESSION, THRESHOLD};
use crate::train::{Confusion, FEWEST_ROWS, MOST_CLASSES, Missed, Training, class_sizes, rare_classes};
use crate::words::{self, counted, names, percent, significant};

/// Fewer samples are too few to judge a model by, and are often picked because it gets them wrong.
const FEWEST_SAMPLES: usize = 20;
const MOST_LISTED_LABELS: usize = 30;

/// The rows that a confusion matrix counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scored<'a> {
    Holdout,
    Data,
    Samples(&'a str),
}

pub(crate) async fn report_trained(run: &Run, setup: &Setup, training: &Training) -> Result<()> {
    let labels = setup.labels.as_deref().unwrap_or_default();
    let sizes = class_sizes(setup.classes.len(), labels);
    // Such a class cannot be learnt, and is often a typing error.
    let tiny: Vec<&String> =
        setup.classes.iter().zip(&sizes).filter(|&(_, &rows)| rows < FEWEST_ROWS).map(|(class, _)| class).collect();
    if !tiny.is_empty() {
        run.note(Note::new(
            Code::TinyClasses,
            format!(
                "These classes have fewer than {FEWEST_ROWS} rows, too few to learn or to measure: {}.",
                names(tiny)
            ),
        ));
    }
    training.holdout.iter().for_each(|holdout| run.note(score(setup, holdout, Scored::Holdout)));

    // The holdout has too few rows of a rare class to judge it by, so all rows do.
    let has_rare_class = rare_classes(&sizes).next().is_some();
    let of_all = match has_rare_class {
        true => Some(setup.confusion_of(labels, setup.logits(run, &setup.decision()?).await?)),
        false => None,
    };
    let imbalance = of_all.and_then(|all| imbalance(setup, &all, Scored::Data));
    let remedies = match has_rare_class {
        true => vec![phrase![
            "The classes are imbalanced, which leaves few rows of the rarest to learn from and to measure on. Give it more rows"
        ]],
        false => vec![
            phrase!["Check that the labels are the right ones"],
            phrase!["Try a longer training, as with ", EPOCHS.is((4 * training.epochs).min(100_000))],
        ],
    };
    let doubt = training.holdout.as_ref().and_then(|holdout| holdout.doubt(false));
    warn(run, setup, imbalance, doubt.map(|doubt| doubting(doubt, "the holdout", remedies)));
    Ok(())
}

/// Of two classes, a rare one that is missed is all there is to an accuracy at chance.
fn warn(run: &Run, setup: &Setup, imbalance: Option<Note>, doubt: Option<Note>) {
    let doubt = doubt.filter(|_| imbalance.is_none() || setup.classes.len() > 2);
    imbalance.into_iter().chain(doubt).for_each(|warning| run.note(warning));
}

/// For rows that no training of this run has set apart.
pub(crate) fn report(run: &Run, setup: &Setup, confusion: &Confusion, scored: Scored) {
    run.note(score(setup, confusion, scored));
    // Samples that were picked for their prediction, as those at high risk are, say nothing of the model.
    let are_picked = setup.classes.iter().enumerate().any(|(class, _)| confusion.predicted(class) == confusion.total());
    if scored != Scored::Data && (confusion.total() < FEWEST_SAMPLES || are_picked) {
        return;
    }
    let advice = match setup.model.origin {
        Origin::Imported(_) => "Check the data's scaling, the order of its columns, and the order of the classes",
        Origin::Trained(_) => "Check that these rows have the units and the labels that the model was trained on",
    };
    let doubt = confusion.doubt(true).map(|doubt| doubting(doubt, source(setup, scored), vec![advice.into()]));
    warn(run, setup, imbalance(setup, confusion, scored), doubt);
}

fn source<'a>(setup: &'a Setup, scored: Scored<'a>) -> &'a str {
    if let Scored::Samples(name) = scored { name } else { &setup.key.data.name }
}

fn score(setup: &Setup, confusion: &Confusion, scored: Scored) -> Note {
    let classes = &setup.classes;
    let is_holdout = scored == Scored::Holdout;
    let f1 = if classes.len() == 2 { format!("F1 of {}", words::class(&classes[1])) } else { "mean F1".into() };
    let table = confusion.table(classes).filter(|_| !is_holdout).map(|table| format!("\n{table}"));
    let at = setup.head.threshold().map(|threshold| {
        let class = setup.head.threshold_class();
        // Training knows no threshold.
        format!(
            ", at a threshold of {} for {}",
            if is_holdout { 0.5 } else { threshold },
            words::class(&classes[class])
        )
    });
    let (what, row) = if is_holdout { ("Holdout accuracy", "held-out row") } else { ("Accuracy", "row") };
    Note::new(
        Code::Accuracy,
        format!(
            "{what} {:.3}, {f1} {:.3}, on the {} of {}{}.{}",
            confusion.accuracy(),
            confusion.f1(),
            counted(confusion.total(), row),
            source(setup, scored),
            at.unwrap_or_default(),
            table.unwrap_or_default()
        ),
    )
}

fn doubting(doubt: &str, rows: &str, remedies: Vec<Phrase>) -> Note {
    Note::new(
        Code::LowAccuracy,
        message!(
            ["The model's accuracy is {doubt}, measured on {rows}, so its explanations may mean nothing."],
            remedies
        ),
    )
}

/// A model that has learnt how rare a class is seldom gives it the highest probability, however well it ranks the rows.
fn imbalance(setup: &Setup, confusion: &Confusion, scored: Scored) -> Option<Note> {
    let Missed { class, found, rows } = confusion.missed_rare_class()?;
    let (name, share) = (&setup.classes[class], rows as f64 / confusion.total() as f64);
    let (hope, advice) = if setup.classes.len() == 2 {
        let second = setup.head.second_threshold().unwrap_or(0.5);
        // If the threshold is that low already, the imbalance is not the cause.
        if [1.0 - second, second][class] < 1.5 * share {
            return None;
        }
        let threshold = significant(share, 1);
        (
            format!(" A threshold of {threshold} would predict it wherever it is likelier than usual."),
            phrase!["For that, add ", THRESHOLD.is(format!("{name}={threshold}"))],
        )
    } else {
        (
            String::new(),
            phrase!["Give the model more rows of it, or train one to tell it from all the others and set a threshold"],
        )
    };
    let otherwise = matches!(setup.model.origin, Origin::Imported(_))
        .then(|| phrase!["If its own framework finds more of them, the data is not fed as it was there"]);
    Some(Note::new(
        Code::Imbalance,
        message!(
            [format!(
                "The classes are imbalanced: {} is {} of {}, and the model finds {} of its {}.{hope}",
                words::class(name),
                percent(share),
                source(setup, scored),
                words::count(found),
                counted(rows, "row")
            )],
            [advice],
            otherwise
        ),
    ))
}

/// One line for each of a model's labels, where a run is about them all.
pub(super) async fn of_labels(run: &Run, setup: &Setup) -> Result<()> {
    let Some((all, _)) = setup.among.as_ref().filter(|_| setup.labels.is_some()) else { return Ok(()) };
    let mut lines = vec![["label", "rows with it", "accuracy", "F1"].map(String::from).to_vec()];
    for label in 0..all.several.names.len().min(MOST_LISTED_LABELS) {
        let own = setup.for_label(run, all, label)?;
        let labels = own.labels.as_deref().unwrap_or_default();
        let confusion = own.confusion_of(labels, own.logits(run, &own.decision()?).await?);
        let [accuracy, f1] = [confusion.accuracy(), confusion.f1()].map(|value| format!("{value:.3}"));
        lines.push(vec![
            words::shortened(&own.classes[1], 40),
            words::count(labels.iter().sum::<usize>()),
            accuracy,
            f1,
        ]);
    }
    let (rows, name) = (counted(setup.data.rows.len(), "row"), &setup.key.data.name);
    run.note(Note::new(
        Code::Accuracy,
        format!("On the {rows} of {name}:\n{}", crate::table::aligned(&lines).join("\n")),
    ));
    Ok(())
}

/// Scores labelled samples, and gives each one's label as an index into `classes`. Labels on new samples are a
/// convenience, so ones that do not fit stop nothing.
pub(super) async fn of_samples(run: &Run, setup: &Setup, samples: &Dataset, name: &str) -> Result<Option<Vec<usize>>> {
    if let Some(joint) =
        samples.joint.as_ref().filter(|joint| setup.among.is_none() && joint.count == setup.model.network.outputs())
    {
        bail!(
            Output,
            ["{name} has one label for each of the model's outputs, which were read as competing classes"],
            ["Add ", if joint.are_flags { MULTI_LABEL } else { REGRESSION }]
        );
    }
    let labels = setup.place_labels(run, samples).unwrap_or_else(|error| {
        run.note(Note::new(
            Code::LabelsUnused,
            error.message().between(format!("The labels of {name} are not used: "), "."),
        ));
        None
    });
    if let Some(labels) =
        labels.as_ref().filter(|_| setup.classes.len() <= MOST_CLASSES && setup.head.has_probabilities())
    {
        let logits = setup.decision()?.logits_paced(&samples.rows, &run.pace).await?;
        report(run, setup, &setup.confusion_of(labels, &logits), Scored::Samples(name));
    }
    Ok(labels)
}
