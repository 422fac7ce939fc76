//! A paragraph that says how the results were made, for a paper's methods section.

use super::summary::{self, explained};
use crate::Matrix;
use crate::attribution::{Baseline, Circumstances, Method, Score};
use crate::data::Metric;
use crate::job::{ExplainTask, Results, Task};
use crate::words::{self, count, counted, names};

const IG: &str = "Sundararajan M, Taly A, Yan Q. Axiomatic Attribution for Deep Networks. ICML 2017. arXiv:1703.01365.";
const IBS: &str = "Morasso C, Dolci G, Boscolo Galazzo I, Plis SM, Menegaz G. Guidelines For The Choice Of The Baseline in XAI Attribution Methods. 2025. arXiv:2503.19813.";
const DEEP_LIFT: &str = "Shrikumar A, Greenside P, Kundaje A. Learning Important Features Through Propagating Activation Differences. 2017. arXiv:1704.02685.";
const LRP: &str = "Binder A, Montavon G, Bach S, Müller KR, Samek W. Layer-Wise Relevance Propagation for Neural Networks with Local Renormalization Layers. 2016. arXiv:1604.00825.";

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
        (Score::ClassLogit, _) => "the logit of the target class",
        (Score::Output, _) => "the model's output in its own units",
    };
    let (method, mut references) = (results.method(), Vec::new());
    let mut cite = |reference: &'static str| {
        references.push(reference);
        format!("[{}]", references.len())
    };
    let (method_words, baseline) = (method_words(results, task, &mut cite), baseline_words(results, task, &mut cite));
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
            "Predictions for {} were explained with {method_words}, using footpoint {} with seed {}.",
            counted(explained(results).count(), "row"),
            settings.version,
            request.seed
        ),
        match results.score {
            Score::Output => format!("The explained quantity was {quantity}."),
            _ => format!("The explained quantity was {quantity}, and the target was {target}."),
        },
    ];
    sentences.extend(method.takes_baseline().then(|| format!("The baseline was {baseline}.")));
    sentences.extend(summary::references(results));
    let has_integral = method == Method::IntegratedGradients || task.via.is_some() || task.via_point.is_some();
    sentences.extend(has_integral.then(|| format!("The path integral was computed {integral}.")));
    sentences.extend(task.against.iter().map(|against| format!("The second class was {}.", words::class(against))));
    sentences.extend(request.rule(&results.classes));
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

fn method_words(results: &Results, task: &ExplainTask, cite: &mut impl FnMut(&'static str) -> String) -> String {
    match results.method() {
        Method::IntegratedGradients => format!("Integrated Gradients {}", cite(IG)),
        Method::Gradient => "the gradient at the sample".into(),
        Method::GradientTimesInput => "the gradient times the input".into(),
        Method::Perturbation => "the loss in score when one feature alone takes the baseline's value".into(),
        Method::Path(_) if task.via.is_some() || task.via_point.is_some() => {
            format!("gradients integrated along a given polyline {}", cite(IG))
        }
        Method::Path(_) => {
            let first =
                if task.order.is_empty() { String::new() } else { format!("{} first and then ", names(&task.order)) };
            format!("gradients integrated along one feature at a time {}, {first}in the data's order", cite(IG))
        }
        Method::Shapley(_) if explained(results).all(|(_, numbers)| numbers.exact) => "exact Shapley values".into(),
        Method::Shapley(_) => "Shapley values estimated from random feature orders and their reverses".into(),
        Method::DeepLift => format!("DeepLIFT under the Rescale rule {}", cite(DEEP_LIFT)),
        Method::Lrp(epsilon) => {
            format!("layer-wise relevance propagation {} under the ε rule (ε = {epsilon})", cite(LRP))
        }
    }
}

fn baseline_words(results: &Results, task: &ExplainTask, cite: &mut impl FnMut(&'static str) -> String) -> String {
    let metric = match results.metric {
        Metric::Euclidean => "Euclidean distance",
        Metric::Standardized => "Euclidean distance over features divided by their standard deviations",
        Metric::Mahalanobis => "Mahalanobis distance under a Ledoit-Wolf shrunk covariance",
        Metric::Robust => {
            "Euclidean distance over features divided by robust scales (the interquartile range over 1.349 or, where that is zero, the standard deviation without outliers)"
        }
    };
    let named = Baseline::named(&task.baseline).ok().flatten().filter(|_| task.baseline_point.is_none());
    named.unwrap_or(Baseline::Given(Matrix::empty(1))).description(Circumstances {
        metric,
        toward: task.toward.as_deref(),
        walks: task.search.count.unwrap_or(0),
        tolerance: task.search.tolerance,
        cite: &mut || cite(IBS),
    })
}
