//! A regression's prediction, and one class's own logit, as the explained quantity.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, Method, Score, explain};
use footpoint::model::Classifier;
use serde_json::Value;

use crate::graphs::Graph;
use crate::pipelines::{floats, with_pipeline};
use crate::shell::Shell;
use crate::support::*;

const EXPLAIN: &str = "--device cpu explain --data t.csv --model m.onnx";

fn rows(shell: &Shell, flags: &str) -> Vec<Value> {
    shell.ok(&format!("{EXPLAIN} {flags} --out x.json"));
    shell.json("x.json")["explanations"].as_array().unwrap().clone()
}

/// `size · (60 + 9a + 4b)`, on a grid from −2 to 2 whose labels are 1 too high.
fn ages(size: f32) -> Shell {
    let (shell, grid) = (Shell::new(), lattice(2, 9, 2.0));
    shell.write("m.onnx", Graph::linear(&[9.0 * size, 4.0 * size], 60.0 * size).putting_out("z"));
    let line = |row: &[f32]| format!("{},{},{}\n", row[0], row[1], size * (61.0 + 9.0 * row[0] + 4.0 * row[1]));
    shell.write("t.csv", format!("a,b,label\n{}", grid.rows().rows().map(line).collect::<String>()));
    shell
}

#[test]
fn attributions_sum_to_the_prediction_less_the_threshold_in_any_unit() {
    for (size, baseline) in [(1.0, "contrast"), (1.0, "optimal"), (1e4, "contrast"), (1e-3, "optimal")] {
        let (threshold, tolerance) = (62.3 * f64::from(size), 0.01 * f64::from(size));
        for one in rows(&ages(size), &format!("--baseline {baseline} --threshold {threshold}")) {
            let ([a, b], own) = (floats(&one["sample"])[..].try_into().unwrap(), floats(&one["attributions"]));
            let prediction: f64 = f64::from(size) * (60.0 + 9.0 * a + 4.0 * b);
            assert_close(
                &[own[0] + own[1], one["score"].as_f64().unwrap()],
                &[prediction - threshold, prediction],
                tolerance,
            );
            assert_close(
                &floats(&one["cumulated_gradients"]),
                &[9.0, 4.0].map(|slope| slope * f64::from(size)),
                tolerance,
            );
            assert_eq!(one["predicted"], usize::from(prediction > threshold));
            assert_eq!(one["label"], usize::from(prediction + f64::from(size) > threshold));
            if let Some(other) = one.get("counterfactual") {
                let [a, b] = floats(&other["point"])[..].try_into().unwrap();
                let wanted: f64 = f64::from(size) * (60.0 + 9.0 * a + 4.0 * b);
                assert_close(&[other["prediction"].as_f64().unwrap()], &[wanted], tolerance);
                assert_ne!(wanted > threshold, prediction > threshold);
            }
        }
    }
}

#[test]
fn the_mean_needs_no_threshold_under_any_method() {
    let shell = ages(1.0);
    for method in ["ig", "shapley", "deeplift", "perturbation"] {
        let one = &rows(&shell, &format!("--baseline mean --rows 0 --method {method}"))[0];
        assert_close(&floats(&one["attributions"]), &[-18.0, -8.0], 1e-4);
        assert!(one["warnings"] == Value::from([(); 0]) && one["probabilities"] == one["warnings"], "{one}");
    }
    let last = &rows(&shell, "--baseline mean --rows 0 --path-points 3")[0]["path"][1];
    assert_close(&[floats(&last["gradient"]), vec![last["score"].as_f64().unwrap()]].concat(), &[9.0, 4.0, 47.0], 1e-4);

    let finished = shell.ok(&format!("{EXPLAIN} --baseline mean --rows 0"));
    assert!(finished.stderr.contains("Mean absolute error 1, R² 0.994, on the 81 rows"), "{}", finished.stderr);
    assert!(
        finished.stdout.contains("Predicted 34. From the baseline to this sample, the prediction goes from 60 to 34.")
    );
    let log = shell.ok("--device cpu report --data t.csv --model m.onnx --baseline mean --out r.html").stderr;
    // The middle row of the grid is the mean itself.
    let warnings = Vec::from_iter(log.lines().filter(|line| line.contains("warning")));
    assert_eq!(warnings, ["warning: The sample equals the baseline (1 of 81 rows)."]);
    let html = String::from_utf8(shell.read("r.html")).unwrap();
    assert!(["survives another baseline", "Raises the prediction"].iter().all(|part| html.contains(part)));
    assert!([">Right<", "toward above", "misclassified"].iter().all(|part| !html.contains(part)));
    shell.ok(&format!("{EXPLAIN} --threshold 60 --baseline contrast --out x.html"));
    assert!(
        !finished.stdout.contains("probabilit")
            && !String::from_utf8(shell.read("x.html")).unwrap().contains("probabilit")
    );
}

#[test]
fn a_regression_is_recognised_or_asked_about_and_what_it_lacks_is_refused() {
    let shell = ages(1.0);
    shell.fails(EXPLAIN, "--threshold 60 asks why");
    shell.fails(&format!("{EXPLAIN} --threshold old=60"), "one number in the units of its output");
    shell.fails(&format!("{EXPLAIN} --threshold 600"), "below 600");
    shell.fails("compare --data t.csv --model m.onnx --threshold 60", "a regression has none");
    shell.fails("explain --data t.csv --regression", "--regression needs --model");
    shell.fails(&format!("{EXPLAIN} --ignore label --baseline mean --rows 0"), "add --regression");
    for flags in ["--regression", "--threshold 60"] {
        assert_eq!(rows(&shell, &format!("--ignore label --baseline mean --rows 0 {flags}"))[0]["score"], 34.0);
    }
    // An output that a sigmoid bounds is explained as it is.
    shell.write("m.onnx", Graph::linear(&[1.0, 1.0], 0.0).nodes("p = Sigmoid z").putting_out("p"));
    let one = &rows(&shell, "--ignore label --regression --threshold 0.2 --rows 80")[0];
    assert_close(&[floats(&one["attributions"]).iter().sum::<f64>()], &[1.0 / (1.0 + (-4.0_f64).exp()) - 0.2], 4e-3);
}

#[test]
fn scikit_learns_regressors_give_their_own_predictions() {
    for (name, label, tolerance) in [("ridge", "days", 1e-3), ("regressor", "grade", 1e-5)] {
        let (shell, answers) = with_pipeline(name);
        let wanted: Vec<f64> = (0..60).map(|row| floats(&answers["predictions"][row])[0]).collect();
        let saved = |shift: f64| wanted.iter().map(|value| format!("{}\n", value + shift)).collect::<String>();
        shell.write("p.csv", saved(0.0));
        let flags = format!("--label {label} --baseline mean --path-points 2 --expect p.csv");
        for (row, one) in rows(&shell, &flags).iter().enumerate() {
            assert_close(&[one["score"].as_f64().unwrap()], &[wanted[row]], tolerance);
            assert_close(&floats(&one["path"][1]["gradient"])[..1], &floats(&answers["slopes"][row]), tolerance);
        }
        shell.write("p.csv", saved(1.0));
        shell.fails(&format!("{EXPLAIN} {flags} --out y.json"), "for row 0, we predict");
    }
}

#[test]
fn a_class_logit_is_explained_without_the_other_classes() {
    let weights = [1.0, -2.0, 0.5, 3.0, 1.0, -1.0];
    let linear = Graph::new(&[0, 2]).floats("w", &[2, 3], &weights).nodes("z = MatMul x w");
    let (data, sample) = (lattice(2, 5, 2.0), [2.0, 1.0]);
    let explained = |model: &[u8], class: usize, method: Method| {
        let model = load_model(model).unwrap();
        let one = explain_one(model.network(), &data, &sample, |settings| {
            (settings.score, settings.target) = (Score::ClassLogit, Some(class));
            (settings.baseline, settings.method) = (Baseline::Zero, method);
        });
        let logits = model.network().logits(&Matrix::new(2, sample.to_vec()).unwrap()).unwrap();
        assert_eq!(numbers(&one).score, f64::from(logits.row(0)[class]));
        numbers(&one).attributions.clone()
    };
    for class in 0..3 {
        let terms = [2.0 * f64::from(weights[class]), weights[3 + class].into()];
        for method in [Method::IntegratedGradients, Method::DeepLift, Method::GradientTimesInput, Method::Perturbation]
        {
            assert_close(&explained(&linear.clone().putting_out("z"), class, method), &terms, 1e-5);
        }
        // Behind a tanh, the two terms share its value in proportion.
        let total = terms[0] + terms[1];
        let shares = terms.map(|term| if total == 0.0 { term } else { term * total.tanh() / total });
        assert_close(
            &explained(&linear.clone().nodes("t = Tanh z").putting_out("t"), class, Method::IntegratedGradients),
            &shares,
            1e-4,
        );
    }
    let settings = with(|settings: &mut ExplainSettings| settings.score = Score::ClassLogit);
    assert_fails(
        explain(&Formula(2, |x: &[f64]| x.to_vec()), &data, data.rows(), &settings),
        &["only the gradients of margins"],
    );

    let shell = ages(1.0);
    let one = &rows(&shell, "--ignore label --baseline zero --rows 0 --score class-logit --returns logits")[0];
    assert_close(&floats(&one["attributions"]), &[-18.0, -8.0], 1e-4);
}
