//! The contrast on images: its reference, its question among many classes, and its steadiness.

use footpoint::Matrix;
use footpoint::attribution::{Baseline, ExplainSettings, Explanation, Toward, explain};
use footpoint::data::{Builtin, Dataset};
use footpoint::model::{ClassPair, Classifier, Hints};
use footpoint::report::read_results;

use crate::contrast::{assert_on_boundary_in_its_box, largest};
use crate::shell::Shell;
use crate::support::*;

fn images(side: usize, channels: usize, values: Vec<f32>) -> Dataset {
    Dataset::new(Matrix::new(channels * side * side, values).unwrap(), &[channels, side, side]).unwrap()
}

fn explained(model: &dyn Classifier, data: &Dataset, change: impl FnOnce(&mut ExplainSettings)) -> Explanation {
    explain(model, data, data.rows(), &with(change)).unwrap().remove(0)
}

#[test]
fn an_image_is_set_against_its_blur_alone_and_among_a_few_others() {
    let (shell, all) = (Shell::new(), Builtin::Shapes.load(0).unwrap());
    shell.ok("train --data shapes --size 600 --epochs 8 --out m.safetensors");
    let image = all.rows().row(1).to_vec();
    shell.write("one.npy", npy_of("(1, 1, 8, 8)", &image));
    shell.write("few.npy", npy_of("(6, 1, 8, 8)", &all.rows().values()[..6 * 64]));
    shell.fails("explain --data one.npy --model m.safetensors --baseline optimal", "Use --baseline contrast");
    let [alone, among_few] = ["one.npy", "few.npy --rows 1"].map(|data| {
        shell.ok(&format!("explain --model m.safetensors --out r.json --data {data}"));
        read_results(&shell.read("r.json")).unwrap().explanations.remove(0)
    });
    let found = assert_on_boundary_in_its_box(&alone, 0.5);
    assert_eq!(found.reference.as_ref().unwrap().name, "the sample blurred by 5 pixels");
    assert_eq!(found.attributions, numbers(&among_few).attributions);
    assert!(image[largest(&found.attributions)] > 0.2, "the largest attribution is off the shape");
    let length = found.delta.iter().map(|&delta| f64::from(delta).powi(2)).sum::<f64>().sqrt();
    assert!(length > 0.1 && (found.distance - length).abs() < 1e-5, "{} {length}", found.distance);
}

#[test]
fn a_class_with_a_twin_gets_a_map_of_its_object_and_the_twin_one_of_the_difference() {
    let (object, badge) = ([50, 51, 62, 63], 130);
    let data = images(12, 1, (0..144).map(|pixel| f32::from(object.contains(&pixel) || pixel == badge)).collect());
    // Both twins see the object, and a badge tells them apart.
    for (classes, lead) in [(3, 0.01), (30, 0.01), (30, 1.5)] {
        let model = Formula(144, |x: &[f64]| {
            let seen = 2.0 * object.iter().map(|&pixel| x[pixel]).sum::<f64>() - 3.0;
            [seen, seen - lead + 2.0 * (1.0 - x[badge])]
                .into_iter()
                .chain((2..classes).map(|class| -0.01 * f64::from(class)))
                .collect()
        });
        let share_on = |one: &Explanation, pixels: &[usize]| {
            let all = &numbers(one).attributions;
            pixels.iter().map(|&pixel| all[pixel]).sum::<f32>() / all.iter().map(|value| value.abs()).sum::<f32>()
        };
        let why = explained(&model, &data, |_| ());
        let found = numbers(&why);
        assert!(share_on(&why, &object) > 0.99 && found.score > 0.95 && why.warnings.is_empty(), "{why:?}");
        assert!((found.baseline_score - 0.5).abs() < 1e-4 && found.reference.as_ref().unwrap().stands_for_rejected);
        assert!(share_on(&explained(&model, &data, |settings| settings.against = Some(1)), &[badge]) > 0.99);
        if classes == 30 {
            assert!(share_on(&explained(&model, &data, |settings| settings.target = Some(1)), &object) > 0.99);
        }
    }
}

#[test]
fn rounding_decides_no_map_of_flat_colour_blocks() {
    // Its filters sum to zero and have no bias.
    let model = load_model(&fixture("thousand.onnx")).unwrap();
    let block =
        |at: usize| ((at / (224 * 224) * 5 + at / (224 * 16) * 3 + at % 224 / 16 * 7) % 11) as f32 / 11.0 + 0.05;
    for baseline in [Baseline::default(), Baseline::Contrast(Toward::Zero), Baseline::Zero, Baseline::Blur(5.0)] {
        // A change in the last bit gives every sum another rounding error.
        let [first, second] = [1.0, 1.0 + 2.0 * f32::EPSILON].map(|factor| {
            let data = images(224, 3, (0..3 * 224 * 224).map(|at| factor * block(at)).collect());
            let one = explained(model.network(), &data, |settings| {
                (settings.baseline, settings.steps) = (baseline.clone(), Some(32))
            });
            numbers(&one).attributions.clone()
        });
        let change: f32 = first.iter().zip(&second).map(|(a, b)| (a - b).powi(2)).sum();
        let size: f32 = first.iter().map(|value| value * value).sum();
        assert!(change.sqrt() < 0.02 * size.sqrt(), "{baseline:?}: {}", (change / size).sqrt());
    }
}

#[test]
fn a_large_models_short_integral_warns_only_of_a_real_error() {
    struct Large<C>(C);
    impl<C: Classifier> Classifier for Large<C> {
        fn features(&self) -> usize {
            self.0.features()
        }

        fn classes(&self) -> usize {
            self.0.classes()
        }

        fn logits(&self, rows: &Matrix) -> footpoint::Result<Matrix> {
            self.0.logits(rows)
        }

        fn logits_and_gradients(&self, rows: &Matrix, pairs: &[ClassPair]) -> footpoint::Result<(Matrix, Matrix)> {
            self.0.logits_and_gradients(rows, pairs)
        }

        fn hints(&self) -> Hints {
            with(|hints: &mut Hints| hints.cost = Some(2_000_000_000))
        }
    }
    let data = images(6, 1, (0..36).map(|pixel| 1.0 + pixel as f32 / 36.0).collect());
    for (ripple, is_rough) in [(0.03, false), (0.9, true)] {
        let rippled = |x: &[f64]| x.iter().map(|x| x + ripple * (400.0 * x).sin() / 400.0).sum::<f64>() / 9.0 - 3.0;
        let model = Large(Formula(36, |x: &[f64]| vec![0.0, rippled(x)]));
        let [short, fine] = [None, Some(2_000)].map(|steps| {
            explained(&model, &data, |settings| {
                (settings.baseline, settings.steps) = (Baseline::Contrast(Toward::Zero), steps)
            })
        });
        let pairs = numbers(&short).attributions.iter().zip(&numbers(&fine).attributions);
        let (squares, size) = pairs.fold((0.0, 0.0), |sums, (a, b)| (sums.0 + (a - b).powi(2), sums.1 + b * b));
        let error = f32::sqrt(squares / size);
        assert!(if is_rough { error > 0.05 } else { (0.0025..0.015).contains(&error) }, "{error}");
        assert_eq!(warns(&short, "The integral did not converge"), is_rough, "{:?}", short.warnings);
    }
}
