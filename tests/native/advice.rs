//! What a run says about its baseline and its settings, and how early it says it.

use footpoint::attribution::{Baseline, Method, Score};

use crate::shell::Shell;
use crate::support::*;

#[test]
fn a_saturated_probability_is_named_and_the_logit_mends_it() {
    let sure = Formula(2, |x: &[f64]| vec![0.0, x[0] + x[1] + 60.0]);
    let is_warned = |method: Method, score: Score| {
        let explanation = explain_one(&sure, &lattice(2, 5, 2.0), &[1.0, 2.0], |settings| {
            (settings.baseline, settings.method, settings.score) = (Baseline::Mean, method, score)
        });
        explanation.warnings.iter().any(|warning| warning.contains("saturated") && warning.contains("--score logit"))
    };
    for method in [Method::IntegratedGradients, Method::Gradient, Method::Shapley(None), Method::Perturbation] {
        assert!(is_warned(method.clone(), Score::Probability) && !is_warned(method, Score::Logit));
    }
    // A sure row is no trouble where the baseline is not.
    let steep = Formula(2, |x: &[f64]| vec![0.0, 20.0 * (x[0] + x[1])]);
    let explanation =
        explain_one(&steep, &lattice(2, 5, 2.0), &[1.0, 2.0], |settings| settings.baseline = Baseline::Mean);
    assert!(!warns(&explanation, "The probability is saturated"));
}

#[test]
fn a_zero_baseline_on_images_says_which_zero_it_is() {
    let (model, pixels) =
        (fixture("methods/cnn.onnx"), Vec::from_iter((0..84_u8).map(|pixel| f32::from(pixel) / 83.0)));
    let says = |shift: f32, mean: &[f32], fragment: &str| {
        let images = npy_of("(2, 1, 6, 7)", &pixels.iter().map(|pixel| pixel - shift).collect::<Vec<_>>());
        let results = run_explain(&[("m.onnx", &model), ("x.npy", &images)], "x.npy", |request, task| {
            (request.model.file, request.model.mean, task.baseline) =
                (Some("m.onnx".into()), mean.to_vec(), "zero".into())
        });
        has_note(&results.unwrap(), fragment)
    };
    assert!(says(0.0, &[0.5], "it is black, since --mean and --std apply afterwards"));
    assert!(says(0.0, &[], "it is black"));
    assert!(says(0.5, &[], "it is the mean colour, and not black"));
}

#[test]
fn a_mistake_is_found_before_any_training() {
    let shell = Shell::new();
    shell.write("t.csv", patients());
    shell.write("two.csv", "age,dose,smoker\n40,1,no\n50,2,no\n");
    for (flags, fragment) in [
        ("explain --baseline contrst", "--baseline takes"),
        ("explain --baseline blur", "this is a table"),
        ("explain --baseline two.csv", "it needs 1, or one for each of the 120"),
        ("explain --baseline contrast --toward 999", "there is no row 999"),
        ("explain --rows 500", "there is no row 500"),
        ("explain --fix agee", "there is no feature \"agee\""),
        ("explain --samples absent.csv", "absent.csv"),
        ("explain --target sick", "there is no class \"sick\""),
        ("explain --threshold sick=0.2", "there is no class \"sick\""),
        ("explain --threshold 1.5", "between 0 and 1"),
        ("explain --point 1,2", "--point has 2 values"),
        ("explain --steps 0", "--steps must be"),
        ("explain --method shaply", "there is no method"),
        ("map --features age,dosis", "there is no feature \"dosis\""),
        ("compare --baselines mean,contrst", "--baseline takes"),
        ("compare --truth dosis", "there is no feature \"dosis\""),
        ("boundary --against sick", "there is no class \"sick\""),
    ] {
        let finished = shell.run(&format!("{flags} --data t.csv --id patient"));
        assert!(finished.code != 0 && finished.stderr.contains(fragment), "{flags}: {}", finished.stderr);
        assert!(!finished.stderr.contains("Trained on"), "{flags}");
    }
}
