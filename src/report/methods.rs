//! A paragraph that says how the results were made, for a paper's methods section.

use super::summary::explained;
use crate::attribution::Score;
use crate::data::Metric;
use crate::job::{ExplainTask, Results, Task};
use crate::words::{self, count, counted, names};

const IG: &str = "Sundararajan M, Taly A, Yan Q. Axiomatic Attribution for Deep Networks. ICML 2017. arXiv:1703.01365.";
const IBS: &str = "Morasso C, Dolci G, Boscolo Galazzo I, Plis SM, Menegaz G. Guidelines For The Choice Of The Baseline in XAI Attribution Methods. 2025. arXiv:2503.19813.";

/// The paragraph, and the references that its numbers in brackets point to.
pub(super) fn methods(results: &Results) -> (String, Vec<&'static str>) {
    let (settings, request) = (&results.settings, &results.settings.request);
    let default = ExplainTask::default();
    let task = if let Task::Explain(task) = &request.task { task } else { &default };
    let quantity = match (results.score, results.classes.len()) {
        (Score::Probability, 2) => "the probability of the target class",
        (Score::Probability, _) => {
            "the sigmoid of the difference between the logits of the target class and a second class"
        }
        (Score::Logit, _) => "the difference between the logits of the target class and a second class",
    };
    let metric = match results.metric {
        Metric::Euclidean => "Euclidean distance",
        Metric::Standardized => "Euclidean distance over features divided by their standard deviations",
        Metric::Mahalanobis => "Mahalanobis distance under a Ledoit-Wolf shrunk covariance",
    };
    let search = format!(
        "Informed Baseline Search [2] ({}, tolerance {})",
        counted(task.search.count.unwrap_or(0), "walk"),
        task.search.tolerance
    );
    let baseline = match task.baseline.to_ascii_lowercase().as_str() {
        "optimal" => format!(
            "the nearest point found on the decision boundary within the range of the data, by {metric}, using {search} followed by a projection"
        ),
        "nearest" => format!("the nearest, by {metric}, of the decision boundary samples drawn by {search}"),
        "zero" => "zero in every feature".into(),
        "mean" => "the mean of the data".into(),
        _ => "given by the user".into(),
    };
    let references = if baseline.contains("[2]") { vec![IG, IBS] } else { vec![IG] };
    let most_nodes = explained(results).map(|(_, numbers)| numbers.nodes).max().unwrap_or(0);
    let integral = match task.steps {
        Some(steps) => format!("by Gauss-Legendre quadrature with {}", counted(steps, "node")),
        None if explained(results).all(|(_, numbers)| numbers.exact) => {
            "exactly, over the linear pieces of the network".into()
        }
        None => format!(
            "by Gauss-Legendre quadrature, refined toward a tolerance of 0.5% (with up to {} nodes)",
            count(most_nodes)
        ),
    };
    let target = task.target.as_ref().map_or("each row's predicted class".into(), |target| words::class(target));
    let mut sentences = vec![
        format!(
            "Predictions for {} were explained with Integrated Gradients [1], using footpoint {} with seed {}.",
            counted(explained(results).count(), "row"),
            settings.version,
            request.seed
        ),
        format!("The explained quantity was {quantity}, and the target was {target}."),
        format!("The baseline was {baseline}."),
        format!("The path integral was computed {integral}."),
    ];
    sentences.extend(task.against.iter().map(|against| format!("The second class was {}.", words::class(against))));
    sentences.extend(request.threshold.map(|threshold| {
        format!("The decision threshold was a probability of {threshold} for {}.", words::class(&results.classes[1]))
    }));
    sentences.extend((!task.fixed.is_empty()).then(|| {
        format!("These features were held at each row's own values and not assessed: {}.", names(&task.fixed))
    }));
    sentences.extend(
        (!results.groups.is_empty()).then(|| "The attributions of a category's one-hot features were summed.".into()),
    );
    sentences.extend(
        (results.shape.len() == 1 && results.explanations.len() > 1)
            .then(|| "Intervals are 95% percentile bootstrap intervals over rows, for this one model.".into()),
    );
    (sentences.join(" "), references)
}
