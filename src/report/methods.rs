//! A paragraph that says how the results were made, for a paper's methods section.

use super::findings::{self, amount, has_folds};
use crate::attribution::{Circumstances, Score};
use crate::data::{Metric, Missing};
use crate::message::Mention;
use crate::results::{Report, Results, WITHHELD};
use crate::settings::{Baseline, Bearing, ExplainTask, Method, Request, Task};
use crate::words::{self, count, counted, listed, names, quoted};

const IG: &str = "Sundararajan M, Taly A, Yan Q. Axiomatic Attribution for Deep Networks. ICML 2017. arXiv:1703.01365.";
const IBS: &str = "Morasso C, Dolci G, Boscolo Galazzo I, Plis SM, Menegaz G. Guidelines For The Choice Of The Baseline in XAI Attribution Methods. 2025. arXiv:2503.19813.";
const DEEP_LIFT: &str = "Shrikumar A, Greenside P, Kundaje A. Learning Important Features Through Propagating Activation Differences. 2017. arXiv:1704.02685.";
const LRP: &str = "Binder A, Montavon G, Bach S, Müller KR, Samek W. Layer-Wise Relevance Propagation for Neural Networks with Local Renormalization Layers. 2016. arXiv:1604.00825.";

/// The paragraph, and the references that its numbers in brackets point to.
pub(super) fn methods(report: &Report) -> (String, Vec<&'static str>) {
    let (results, computation) = (&report.run, &report.computation);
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
    let (method_words, baseline) = (method_words(report, task, &mut cite), baseline_words(results, task, &mut cite));
    let integral = match task.steps {
        Some(steps) => format!("by Gauss-Legendre quadrature with {}", counted(steps, "node")),
        None if computation.is_exact => "exactly, over the linear pieces of the network".into(),
        None => format!(
            "by quadrature, refined toward a tolerance of 0.5% (with up to {} nodes)",
            count(computation.most_nodes)
        ),
    };
    let target = task.target.as_ref().map_or("each row's predicted class".into(), |target| words::class(target));
    let mut sentences = vec![
        format!(
            "Predictions for {} were explained with {method_words}, using footpoint {} with seed {}.",
            counted(report.trust.rows, "row"),
            settings.version,
            request.seed
        ),
        match results.head().fixed_target() {
            Some(_) => format!("The explained quantity was {quantity}."),
            None => format!("The explained quantity was {quantity}, and the target was {target}."),
        },
    ];
    sentences.extend(about_data(report, task).into_iter().chain(about_models(report)));
    let whose = if results.has_from_mean { "For single rows, the" } else { "The" };
    sentences.extend(method.takes_baseline().then(|| format!("{whose} baseline was {baseline}.")));
    sentences.extend(findings::references(report));
    sentences.extend(results.has_equal_shares.then(|| {
        "Values that argued for the other class were given separately, as their Integrated Gradients of the margin from the reference, on the scale of the attributions.".into()
    }));
    sentences.extend(results.has_from_mean.then(|| {
        "For summaries of many rows, such as importance, dependence and subgroups, the baseline was the mean of the data.".into()
    }));
    sentences.extend(results.sums_up_contrasts().then(|| {
        "Summaries of many rows were made from these contrasts, and so describe the rows' own reasons and no importance.".into()
    }));
    let has_integral = method == Method::IntegratedGradients || task.via.is_some() || task.via_point.is_some();
    sentences.extend(has_integral.then(|| format!("The path integral was computed {integral}.")));
    sentences.extend(task.against.iter().map(|against| format!("The second class was {}.", words::class(against))));
    sentences.push(results.head().rule(&results.classes));
    sentences.extend((!task.fixed.is_empty()).then(|| {
        format!("These features were held at each row's own values and not assessed: {}.", names(&task.fixed))
    }));
    sentences.extend(
        (!results.groups.is_empty()).then(|| "The attributions of a category's one-hot features were summed.".into()),
    );
    sentences.extend(task.mask.iter().map(|mask| {
        format!("Voxels outside the mask{} were held at each scan's own values and not assessed.", called(mask))
    }));
    sentences.extend(
        task.atlas
            .iter()
            .map(|atlas| format!("Attributions were summed within each region of the atlas{}.", called(atlas))),
    );
    sentences.extend(about_statistics(report).into_iter().chain(all_settings(request)));
    (sentences.join(" "), references)
}

/// Whatever changes the numbers is here, also if no sentence above knows of it.
fn all_settings(request: &Request) -> Option<String> {
    let words = |Mention { setting, value, .. }| [setting].into_iter().chain(value).collect::<Vec<_>>().join(" ");
    let changes = Vec::from_iter(request.keeping(&[Bearing::Numbers]).changes().into_iter().map(words));
    (!changes.is_empty()).then(|| format!("The run had the settings {}, and otherwise the defaults.", listed(&changes)))
}

/// A file's name after a space, unless the report withholds it or it was held in memory.
fn called(file: &str) -> String {
    if [WITHHELD, "data", "samples", "baseline"].contains(&file) { String::new() } else { format!(" {}", quoted(file)) }
}

fn about_data(report: &Report, task: &ExplainTask) -> Vec<String> {
    let (request, filled) = (&report.run.settings.request, report.computation.filled.as_ref());
    let (options, draw) = (&request.data.options, request.data.draw);
    let naming = |start: &str, list: &[String]| (!list.is_empty()).then(|| format!("{start}: {}.", names(list)));
    let missing = match options.missing {
        Missing::Refuse => filled
            .map(|filled| format!("The model's own imputer filled in missing values, in {}.", amount(report, filled))),
        Missing::Drop => Some("Rows with a missing value or label were left out.".into()),
        Missing::Fill => Some(format!(
            "Missing values were imputed with their column's median or most frequent category in the data{}, and rows without a label were left out.",
            filled.map(|filled| format!(", in {}", amount(report, filled))).unwrap_or_default()
        )),
    };
    let sentences = [
        task.samples.as_ref().map(|samples| {
            format!(
                "The rows came from separate samples{}, and not from the data{}.",
                called(samples),
                called(&request.data.name)
            )
        }),
        (task.rows.is_some() || !task.ids.is_empty() || task.shard.is_some())
            .then(|| "They were a chosen part of their file.".into()),
        draw.size.map(|size| format!("The synthetic data was drawn with {}.", counted(size, "row"))),
        draw.noise.map(|noise| format!("Its noise was {noise} times the usual.")),
        naming("These columns were not given to the model", &options.ignore),
        naming("These columns of numbers were read as categories", &options.categories),
        naming("These values stood for a missing one", &options.missing_codes),
        missing,
        (!options.exif_orientation)
            .then(|| "Images were read as they are stored, whatever their EXIF orientation.".into()),
        options.ignore_transparency.then(|| "Images were read without their transparency.".into()),
        options.resize.map(|[height, width]| format!("Images were resized to {height} × {width} pixels.")),
        options.pixel_max.map(|white| format!("A white pixel had the value {white}.")),
    ];
    sentences.into_iter().flatten().collect()
}

fn about_models(report: &Report) -> Vec<String> {
    let (settings, models) = (&report.run.settings, counted(report.models.len(), "model"));
    let (source, list) =
        (&settings.request.model, |values: &[f32]| Vec::from_iter(values.iter().map(f32::to_string)).join(", "));
    let trained = settings.training.as_ref().map(|training| {
        let layers = |what: &str, sizes: &Option<Vec<usize>>| sizes.as_ref().map(|sizes| format!(", {what} {sizes:?}")).unwrap_or_default();
        format!(
            "The model was trained by footpoint on {} of the data, for {} of Adam (batches of {}, initial rate {}, weight decay {}, activation {}{}{}).",
            counted(training.rows, "row"),
            counted(training.epochs, "epoch"),
            training.batch_size,
            training.learning_rate,
            words::significant(training.weight_decay, 3),
            serde_json::json!(source.training.activation).as_str().unwrap_or_default(),
            layers("convolutions", &source.training.channels),
            layers("hidden layers", &source.training.hidden)
        )
    });
    let several = match report.models.len() {
        _ if has_folds(report) => {
            Some(format!("Each row was explained by the one of {models} that had its fold held out."))
        }
        1 => None,
        _ if report.trust.explanations > report.trust.rows => {
            Some(format!("The explanations by {models} were pooled."))
        }
        _ => Some(format!("Each row was explained by one of {models}.")),
    };
    let sentences = [
        trained,
        several,
        (!source.mean.is_empty())
            .then(|| format!("Before the model, {} was subtracted from the input.", list(&source.mean))),
        (!source.std.is_empty()).then(|| format!("The input was divided by {}.", list(&source.std))),
        source.output.as_ref().map(|output| format!("The model's output {} was used.", quoted(output))),
    ];
    sentences.into_iter().flatten().collect()
}

fn about_statistics(report: &Report) -> Vec<String> {
    let (computation, trust) = (&report.computation, &report.trust);
    let has_intervals = report.importance.iter().any(|one| one.low.is_some());
    let intervals = has_intervals.then(|| {
        format!(
            "Each {} was ranked by the mean of its absolute attribution. Intervals are 95% percentile bootstrap intervals from {} of the rows{}, {}.",
            report.run.part(),
            counted(computation.resamples, "resample"),
            if computation.has_ids { " (keeping those with one id together)" } else { "" },
            if report.models.len() > 1 { "and of the models" } else { "for this one model" }
        )
    });
    let is_sampled =
        computation.sampled_rows * trust.explanations < computation.explained * trust.rows && trust.rows > 50;
    let sentences = [
trust.performance.get("auc").map(|_| "Intervals of the AUC follow DeLong, and those of shares Wilson, with rows of one id as clusters.".into()),
(!trust.unexplained.is_empty() && !report.run.has_from_mean).then(|| {
            let left_out = trust.unexplained.iter().map(|one| one.count).sum();
            let left_out = Option::map(left_out, |rows: usize| format!(" ({})", count(rows)));
            format!("Predictions without an explanation{} were left out of all summaries.", left_out.unwrap_or_default())
        }),
        intervals,
        (has_intervals && computation.resamples_reference).then(|| {
            "They include, to first order, the sampling error of the mean rows that the baselines come from.".into()
        }),
        (has_intervals && !report.subgroups.is_empty()).then(|| {
            format!(
                "The rows were divided by {}, and each group was compared with the largest in the same resamples, without correction for the number of comparisons.",
                names(report.subgroups.iter().map(|split| &split.by))
            )
        }),
        report.importance.iter().any(|one| one.direction.is_some()).then(|| {
            "A number was given a direction if at least 80% of its absolute attribution agreed with it; for a category, the value with the highest mean attribution is named.".into()
        }),
        (is_sampled && has_intervals).then(|| {
            format!("Directions, dependence and medians come from {} drawn at random.", counted(computation.sampled_rows, "row"))
        }),
    ];
    sentences.into_iter().flatten().collect()
}

fn method_words(report: &Report, task: &ExplainTask, cite: &mut impl FnMut(&'static str) -> String) -> String {
    match report.run.method() {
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
        Method::Shapley(_) if report.computation.is_exact => "exact Shapley values".into(),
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
    if !results.kind().has_places {
        return match results.baseline() {
        Some(Baseline::Contrast(_)) => "the point of the decision boundary at which the embedding of every token that helped had gone an equal share of the way to a blank. The blank was a pretrained model's mask token, for any other network the text's word with the most ordinary effect, or zero for word counts, and was shifted along the margin's gradient if it lay in the text's own class. Special tokens stayed",
        Some(Baseline::Mean) => "the text with the mean embedding for each token but the special ones",
        _ => "the text with a vector of zeros for each token but the special ones",
    }.into();
    }
    let file =
        if task.baseline.is_given() && task.baseline_point.is_none() { called(&task.baseline) } else { String::new() };
    let description = results.baseline().unwrap_or(Baseline::Zero).description(Circumstances {
        metric,
        toward: task.toward.as_deref().filter(|&toward| toward != WITHHELD),
        has_equal_shares: results.has_equal_shares,
        walks: task.search.count.unwrap_or(0),
        tolerance: task.search.tolerance,
        cite: &mut || cite(IBS),
    });
    if file.is_empty() { description } else { format!("{description}, from the file{file}") }
}
