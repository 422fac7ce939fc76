//! A GPU's results against the CPU's. Without a GPU these fail: `scripts/check-cuda` runs them only where there is one.

use serde_json::Value;

use crate::shell::Shell;
use crate::support::{assert_close, fixture_path};

fn floats(values: &Value) -> Vec<f64> {
    values.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

fn on_both(shell: &Shell, line: &str) -> [Value; 2] {
    ["cpu", "cuda"].map(|device| {
        assert!(
            shell.ok(&format!("--device {device} {line} --out x.json")).stderr.contains(&format!("Device: {device}"))
        );
        shell.json("x.json")
    })
}

/// Within this share of each row's largest value.
fn assert_agree([cpu, gpu]: &[Value; 2], share: f64) {
    let [cpu, gpu] = [cpu, gpu].map(|result| result["explanations"].as_array().unwrap());
    assert!(cpu.len() == gpu.len() && !cpu.is_empty());
    for (cpu, gpu) in cpu.iter().zip(gpu) {
        let wanted = floats(&cpu["attributions"]);
        let largest = wanted.iter().fold(1e-6, |largest: f64, value| largest.max(value.abs()));
        assert_close(&floats(&gpu["attributions"]), &wanted, share * largest);
    }
}

#[test]
fn a_network_trained_on_the_gpu_learns_and_is_explained_alike_on_both() {
    let shell = Shell::new();
    for (data, network) in
        [("cancer", ""), ("three", "--activation tanh"), ("brain --size 1000", "--channels 4,8 --hidden 16")]
    {
        let log = shell.ok(&format!("--device cuda train --data {data} {network} --out m.safetensors")).stderr;
        assert!(log.contains("Holdout accuracy") && !log.contains("warning"), "{log}");
        let line = format!("explain --data {data} --model m.safetensors --rows 0-9");
        assert_agree(&on_both(&shell, &format!("{line} --baseline mean --steps 32")), 1e-2);
        let [cpu, gpu] = on_both(&shell, &format!("{line} --baseline optimal"))
            .map(|result| result["explanations"].as_array().unwrap().clone());
        for (cpu, gpu) in cpu.iter().zip(&gpu) {
            assert_close(&[gpu["baseline_score"].as_f64().unwrap()], &[0.5], 1e-4);
            assert!(gpu["distance"].as_f64().unwrap() <= 1.05 * cpu["distance"].as_f64().unwrap());
        }
    }
}

#[test]
fn the_gpus_boundary_samples_lie_on_the_cpus_boundary() {
    let shell = Shell::new();
    for data in ["spiral", "cancer"] {
        shell.ok(&format!("--device cpu train --data {data} --out m.safetensors"));
        shell.ok(&format!("--device cuda boundary --data {data} --model m.safetensors --count 5000 --out b.csv"));
        shell.ok(&format!(
            "--device cpu explain --data {data} --model m.safetensors --samples b.csv --method gradient --out x.json"
        ));
        let result = shell.json("x.json");
        let scores: Vec<f64> =
            result["explanations"].as_array().unwrap().iter().map(|row| floats(&row["probabilities"])[1]).collect();
        assert!(scores.len() > 4_900);
        assert_close(&scores, &vec![0.5; scores.len()], 1.1e-3);
    }
}

#[test]
fn imported_convolutions_and_pools_agree() {
    let shell = Shell::new();
    for name in
        ["conv2d", "conv2d_groups", "conv2d_pad", "max_pool", "max_pool_overlap", "average_pool", "residual_concat"]
            .map(|name| format!("onnx/{name}"))
            .into_iter()
            .chain(["conv3d", "pools3d", "sfcn", "resnet3d", "transposed", "vit"].map(|name| format!("layers/{name}")))
    {
        let path = fixture_path(&format!("{name}.default.onnx"));
        shell.write("m.onnx", std::fs::read(path).unwrap());
        let shape = crate::support::load_model(&shell.read("m.onnx")).unwrap().shape().to_vec();
        let values: Vec<f32> =
            (0..4 * shape.iter().product::<usize>()).map(|index| (index as f32 * 1.7).sin()).collect();
        let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
        shell.write("x.npy", crate::support::npy_of(&format!("(4,{sizes})"), &values));
        assert_agree(&on_both(&shell, "explain --data x.npy --model m.onnx --baseline constant:0.1 --steps 16"), 1e-3);
    }
}
