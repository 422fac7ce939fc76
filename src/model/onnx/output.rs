//! Which of a graph's outputs is explained.

use rten_onnx::onnx::{GraphProto, ValueInfoProto};

use super::graph::is_float;
use super::inputs::element_of;
use crate::error::{Result, bail, ensure};
use crate::message::phrase;
use crate::settings::OUTPUT;
use crate::words::{names, quoted};

const SCORE_WORDS: [&str; 7] = ["logit", "logits", "prob", "probs", "proba", "probability", "probabilities"];
/// Any other word, such as `aux`, may name a head that is not the classifier's.
const NEUTRAL_WORDS: [&str; 10] =
    ["output", "outputs", "out", "class", "cls", "pred", "predicted", "log", "main", "final"];

/// The outputs of real numbers. The others hold predicted labels.
pub(super) fn of_scores(graph: &GraphProto) -> Vec<&str> {
    let holds_labels = |output: &&ValueInfoProto| element_of(output).is_some_and(|element| !is_float(element));
    graph.output.iter().filter(|output| !holds_labels(output)).filter_map(|output| output.name.as_deref()).collect()
}

/// The `wanted` output, or else the one that is plainly the classifier's.
pub(super) fn choose<'a>(graph: &'a GraphProto, wanted: Option<&'a str>) -> Result<&'a str> {
    let outputs = of_scores(graph);
    ensure!(!outputs.is_empty(), Model, "the model puts out no scores; export it with its logits or probabilities");
    if let Some(wanted) = wanted {
        ensure!(
            outputs.contains(&wanted),
            Settings,
            [
                OUTPUT.place(),
                format!(": the model has no output of scores named {}; it has {}", quoted(wanted), names(&outputs))
            ]
        );
        return Ok(wanted);
    }
    let named_as_scores: Vec<&str> = outputs.iter().copied().filter(|name| is_named_as_scores(name)).collect();
    let choices = outputs.iter().take(4).map(|&name| phrase![format!("For {}, add ", quoted(name)), OUTPUT.is(name)]);
    match of_one_head(graph, &outputs).or_else(|| of_one_head(graph, &named_as_scores)) {
        Some(output) => Ok(output),
        None => bail!(
            Output,
            [format!(
                "the model has several outputs ({}), and their names leave open which is the classifier's",
                names(&outputs)
            )],
            choices,
            ["You can also export only that one"]
        ),
    }
}

fn is_named_as_scores(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.clone().any(|word| SCORE_WORDS.contains(&word))
        && words.all(|word| SCORE_WORDS.contains(&word) || NEUTRAL_WORDS.contains(&word))
}

/// If the outputs are one head's logits and their probabilities, it is the latter, which also show what kind of head it is.
fn of_one_head<'a>(graph: &'a GraphProto, outputs: &[&'a str]) -> Option<&'a str> {
    // Nodes are listed in the order of evaluation, so one pass backwards follows a chain of them.
    let source = |output: &'a str| {
        graph.node.iter().rev().fold((output, false), |(name, is_squashed), node| {
            let kind = node.op_type.as_deref().unwrap_or("");
            let squashes = matches!(kind, "Softmax" | "LogSoftmax" | "Sigmoid");
            match (&node.input[..], &node.output[..]) {
                ([input], [own]) if own == name && (kind == "Identity" || squashes && !is_squashed) => {
                    (input.as_str(), is_squashed || squashes)
                }
                _ => (name, is_squashed),
            }
        })
    };
    let first = *outputs.first().filter(|_| outputs.len() <= 8)?;
    let is_one_head = outputs.iter().all(|output| source(output).0 == source(first).0);
    is_one_head.then(|| outputs.iter().copied().find(|output| source(output).1).unwrap_or(first))
}
