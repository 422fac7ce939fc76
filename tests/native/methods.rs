//! The baselines and the methods, against Captum, SciPy and known values.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, Method, Route, Score, explain};
use footpoint::data::Builtin;
use footpoint::job::Results;
use serde_json::Value;

use crate::support::*;

struct Case {
    model: Vec<u8>,
    answers: Value,
    shape: &'static str,
}

impl Case {
    fn new(name: &str) -> Self {
        let answers = serde_json::from_slice(&fixture(&format!("methods/{name}.json"))).unwrap();
        Self {
            model: fixture(&format!("methods/{name}.onnx")),
            answers,
            shape: if name == "cnn" { "1, 6, 7" } else { "5" },
        }
    }

    fn explain(&self, method: &str, baseline: &str) -> footpoint::Result<Results> {
        let [rows, own] = ["rows", "baseline"].map(|name| {
            let rows: Vec<Vec<f32>> = serde_json::from_value(self.answers[name].clone()).unwrap();
            npy_of(&format!("({}, {})", rows.len(), self.shape), &rows.concat())
        });
        run_explain(&[("m.onnx", &self.model), ("x.npy", &rows), ("b.npy", &own)], "x.npy", |request, task| {
            request.model.file = Some("m.onnx".into());
            (task.method, task.baseline, task.score, task.target) =
                (method.into(), baseline.into(), Score::Logit, Some("1".into()));
        })
    }
}

fn table(value: &Value) -> Vec<Vec<f64>> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn each_method_agrees_with_captum() {
    for (name, count) in [("relu", 7), ("tanh", 7), ("cnn", 5)] {
        let case = Case::new(name);
        let methods = case.answers["methods"].as_object().unwrap();
        assert_eq!(methods.len(), count);
        for (method, wanted) in methods {
            println!("{method} on {name}");
            for (found, wanted) in case.explain(method, "b.npy").unwrap().explanations.iter().zip(table(wanted)) {
                // Quadrature stops at 0.5% of the attributions' length.
                let length = wanted.iter().map(|value| value * value).sum::<f64>().sqrt();
                assert_close(&numbers(found).attributions, &wanted, if method == "ig" { 0.005 * length } else { 1e-5 });
            }
        }
    }
}

#[test]
fn sampled_shapley_values_add_up_and_approach_the_exact_ones() {
    let case = Case::new("tanh");
    let sampled = case.explain("shapley:20000", "b.npy").unwrap();
    for (found, wanted) in sampled.explanations.iter().map(numbers).zip(table(&case.answers["methods"]["shapley"])) {
        assert!(!found.exact && found.completeness_gap < 1e-6);
        assert_close(&found.attributions, &wanted, 0.01);
    }
}

#[test]
fn a_layer_without_a_rule_is_refused() {
    assert_fails(Case::new("cnn").explain("lrp", "zero"), &["lrp has no rule for convolution"]);
    let model = load_model(&fixture("onnx/norms_dropout.default.onnx")).unwrap();
    let (data, settings) = (
        lattice(4, 2, 1.0),
        with(|settings: &mut ExplainSettings| {
            (settings.method, settings.baseline) = (Method::DeepLift, Baseline::Zero)
        }),
    );
    assert_fails(
        explain(model.network(), &data, data.rows(), &settings),
        &["deeplift has no rule for layer normalisation"],
    );
    assert_fails(
        explain(&Formula(4, |x: &[f64]| vec![0.0, x[0]]), &data, data.rows(), &settings),
        &["need the model's layers"],
    );
}

#[test]
fn the_capped_sum_has_its_known_values() {
    let capped = Formula(2, |x: &[f64]| vec![0.0, (x[0] + x[1]).min(1.0)]);
    let through = |corner: [f32; 2]| Method::Path(Route::Through(Matrix::new(2, corner.to_vec()).unwrap()));
    let cases = [
        (Method::Path(Route::Order(vec![0])), [1.2, 0.6], [1.0, 0.0]),
        (Method::Path(Route::Order(vec![1])), [1.2, 0.6], [0.4, 0.6]),
        (through([0.0, 0.6]), [1.2, 0.6], [0.4, 0.6]),
        (Method::IntegratedGradients, [1.2, 0.6], [2.0 / 3.0, 1.0 / 3.0]),
        (Method::Shapley(None), [1.2, 0.6], [0.7, 0.3]),
        (Method::Perturbation, [2.0, 2.0], [0.0, 0.0]),
        (Method::Gradient, [2.0, 0.0], [0.0, 0.0]),
    ];
    for (method, sample, wanted) in cases {
        let found = explain_one(&capped, &lattice(2, 3, 2.0), &sample, |settings| {
            (settings.method, settings.baseline, settings.score) = (method, Baseline::Zero, Score::Logit);
        });
        assert_close(&numbers(&found).attributions, &wanted, 0.004);
    }
}

#[test]
fn every_method_that_takes_a_baseline_takes_the_optimal_one() {
    let (data, model) = trained(Builtin::Three);
    let from_optimal =
        |method| explain_one(model.network(), &data, data.rows().row(3), |settings| settings.method = method);
    let baseline = numbers(&from_optimal(Method::IntegratedGradients)).baseline.clone();
    for method in [Method::Path(Route::Order(vec![2])), Method::Shapley(None), Method::DeepLift, Method::Perturbation] {
        let found = from_optimal(method.clone());
        assert_eq!(numbers(&found).baseline, baseline);
        assert_eq!(numbers(&found).completeness_gap < 1e-5, method != Method::Perturbation, "{method:?}");
    }
}

#[test]
fn the_blur_is_scipys_and_is_for_images_alone() {
    let case = Case::new("cnn");
    for (found, wanted) in
        case.explain("ig", "blur:1.7").unwrap().explanations.iter().zip(table(&case.answers["blurred"]))
    {
        assert_close(&numbers(found).baseline, &wanted, 1e-6);
    }
    assert_fails(Case::new("relu").explain("ig", "blur"), &["blur is for images"]);
    assert_fails(Case::new("relu").explain("ig", "gaussian:wide"), &["\"wide\" is no valid value"]);
}

#[test]
fn each_baseline_is_what_its_name_says() {
    let (square, data) = (Formula(2, |x: &[f64]| vec![0.0, x[0] * x[0] + 3.0 * x[1] - 2.0]), lattice(2, 5, 4.0));
    let many = Matrix::new(2, [1.0, -0.5].repeat(2_000)).unwrap();
    let from = |baseline: Baseline| {
        let settings = with(|settings: &mut ExplainSettings| {
            (settings.baseline, settings.score, settings.target) = (baseline, Score::Logit, Some(1))
        });
        explain(&square, &data, &many, &settings).unwrap().iter().map(|one| numbers(one).clone()).collect::<Vec<_>>()
    };
    let moments = |baseline: Baseline| {
        let values: Vec<f64> = from(baseline).iter().map(|numbers| numbers.baseline[0].into()).collect();
        let mean = values.iter().sum::<f64>() / 2_000.0;
        [mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 2_000.0).sqrt()]
    };
    assert_eq!(from(Baseline::Constant(0.25))[0].baseline, [0.25, 0.25]);
    assert_eq!(from(Baseline::MaxDistance)[0].baseline, [-4.0, 4.0]);
    // The lattice's variance is 8.
    assert_close(&moments(Baseline::Gaussian(0.25)), &[1.0, 0.25 * 8_f64.sqrt()], 0.05);
    assert_close(&moments(Baseline::Uniform), &[0.0, 8.0 / 12_f64.sqrt()], 0.15);
    assert!(moments(Baseline::RandomBoundary)[1] > 1.0);
    assert!(from(Baseline::RandomBoundary).iter().all(|numbers| numbers.baseline_score.abs() < 0.004));
    // Over all rows b, the mean of x₁² − b₁² and of 3 (x₂ − b₂).
    assert_close(&from(Baseline::Expected(25))[0].attributions, &[1.0 - 8.0, -1.5], 1e-3);
}
