//! Explains a candle `Module` of your own: `cargo run --example own_module`.
//!
//! candle's autograd gives `max_pool2d` too small a gradient, and stops silently at `softmax_last_dim` and the fused
//! `layer_norm`. The explanation then warns that it does not add up, so read the warnings, or export such a model to ONNX.

use footpoint::attribution::{Baseline, ExplainSettings, Explanation, explain};
use footpoint::candle_core::{Device, Module, Tensor};
use footpoint::data::Builtin;
use footpoint::model::ModuleClassifier;
use footpoint::{Matrix, Result};

fn explained(module: impl Module + Sync, sample: [f32; 2]) -> Result<Explanation> {
    let classifier = ModuleClassifier::new(module, &[2], &Device::Cpu)?;
    // The data gives the range and the rows that the search walks between. `Dataset::new` takes your own.
    let data = Builtin::Custom.load(0)?;
    let mut settings = ExplainSettings::default();
    settings.baseline = Baseline::Optimal;
    Ok(explain(&classifier, &data, &Matrix::new(2, sample.to_vec())?, &settings)?.remove(0))
}

/// One logit, which is positive outside the circle of radius 2.
fn circle(x: &Tensor) -> footpoint::candle_core::Result<Tensor> {
    x.sqr()?.sum_keepdim(1)? - 4.0
}

fn main() -> Result<()> {
    let explanation = explained(circle, [0.0, 2.5])?;
    explanation.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    match explanation.attribution() {
        Some(numbers) => println!("From {:?}, the attributions are {:?}.", numbers.baseline, numbers.attributions),
        None => println!("There is no explanation: {:?}", explanation.outcome),
    }
    Ok(())
}

#[test]
fn the_foot_point_is_on_the_circle() {
    let baseline = explained(circle, [0.0, 2.5]).unwrap().attribution().unwrap().baseline.clone();
    assert!(baseline[0].abs() < 0.01 && (baseline[1] - 2.0).abs() < 0.001, "{baseline:?}");
}
