//! Truncated and corrupt files give an error or a result, and never a panic.

use footpoint::data::Builtin;
use footpoint::job::{Job, Request, Task};
use footpoint::model::{ClassPair, Classifier};
use footpoint::report::Format;
use footpoint::{Limits, Matrix};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

/// Runs `open` on damaged copies of each file. It says whether the copy was accepted.
fn survives(files: &[Vec<u8>], cases: u32, open: impl Fn(&[u8]) -> bool) {
    let refused: Vec<usize> = (0..files.len()).filter(|&index| !open(&files[index])).collect();
    assert!(refused.is_empty(), "the undamaged files at {refused:?} are refused");
    let cases = if std::env::var("RELEASE").is_ok_and(|value| value == "true") { cases } else { cases / 5 };
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let mut runner =
        TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() });
    let byte = prop_oneof![any::<u8>(), 0..8_u8, prop::sample::select(b"\n\r,;\"-.9 \xff".to_vec())];
    let damage = (
        any::<Index>(),
        prop::collection::vec((any::<Index>(), byte), 0..4),
        prop::option::weighted(0.2, any::<Index>()),
    );
    let refused = std::cell::Cell::new(0);
    let outcome = runner.run(&damage, |(file, changes, cut)| {
        let mut bytes = file.get(files).clone();
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        refused.set(refused.get() + u32::from(!open(&bytes)));
        Ok(())
    });
    outcome.unwrap();
    assert!(refused.get() > cases / 10, "the damage is hardly noticed");
}

fn runs_as_model(bytes: &[u8]) -> bool {
    load_model(bytes).is_ok_and(|model| {
        let network = model.network();
        let rows = Matrix::new(network.features(), vec![0.5; network.features()]).unwrap();
        network.logits_and_gradients(&rows, &[ClassPair { target: 1, against: 0 }]).is_ok()
    })
}

fn reads_as(name: &str) -> impl Fn(&[u8]) -> bool {
    move |bytes| Job::new(&workspace(&[(name, bytes)], Limits::PAGE), Request::new(name, Task::Data)).finish().is_ok()
}

fn models_in(folder: &str) -> Vec<Vec<u8>> {
    crate::onnx::models_in(folder).iter().map(|name| fixture(name)).collect()
}

#[test]
fn onnx_files() {
    survives(&models_in("onnx"), 20_000, runs_as_model);
}

#[test]
fn onnx_files_of_rarer_layers() {
    survives(&models_in("layers"), 20_000, runs_as_model);
}

#[test]
fn pipelines() {
    let table = fixture("pipelines/patients.csv");
    let explains = |model: &[u8]| {
        let outcome = run_explain(&[("m.onnx", model), ("t.csv", &table)], "t.csv", |request, task| {
            request.model.file = Some("m.onnx".into());
            (task.baseline, task.rows, task.steps) = ("mean".into(), Some(vec![0..=0]), Some(1));
        });
        outcome.is_ok() || runs_as_model(model)
    };
    survives(&models_in("pipelines"), 8_000, explains);
}

#[test]
fn model_files() {
    let images =
        footpoint::data::Dataset::new(Matrix::new(4, (0..32).map(|value| value as f32).collect()).unwrap(), &[2, 2])
            .unwrap();
    let settings = with(|settings: &mut footpoint::train::TrainSettings| {
        (settings.hidden, settings.epochs) = (Some(vec![1]), Some(1))
    });
    let cnn = footpoint::train::train(
        &images.with_labels(&["a", "b"].repeat(4)).unwrap(),
        &settings,
        0,
        &footpoint::candle_core::Device::Cpu,
    )
    .unwrap()
    .0;
    survives(&[trained(Builtin::Custom).1.to_bytes().unwrap(), cnn.to_bytes().unwrap()], 4_000, runs_as_model);
}

#[test]
fn results() {
    let merges = |bytes: &[u8]| {
        footpoint::report::read_results(bytes).is_ok_and(|results| {
            let output = footpoint::job::Output::Explanations(Box::new(results));
            let formats = [Format::Csv, Format::Npz, Format::Html];
            formats
                .into_iter()
                .all(|format| footpoint::report::write(&output, format, std::io::Cursor::new(Vec::new())).is_ok())
        })
    };
    survives(&[fixture("format-1/shard-0.json")], 1_000, merges);
}

#[test]
fn tables() {
    let files = [
        "a,b,label\n1.5,x,u\n2,y,v\n-3e2,x,u\n",
        "Title;;\r\n\r\n;a;label\r\n1;1,5;u\r\n2;2.000,25;v\r\n",
        "\"a\" \"b\"\n\"r1\" 1 2\n\"r2\" 3 4\n",
    ];
    survives(&files.map(|file| file.as_bytes().to_vec()), 10_000, reads_as("data.csv"));
}

#[test]
fn arrays() {
    let (x, y) =
        (npy("<i2", true, "(2, 1, 2)", &[1, 0, 2, 0, 3, 0, 4, 0]), npy("<U1", false, "(2,)", b"a\0\0\0b\0\0\0"));
    survives(&[npz(&[("x", &x), ("y", &y)]), x], 6_000, reads_as("data.npz"));
}

#[test]
fn images() {
    let image = image::RgbImage::from_fn(9, 6, |x, y| image::Rgb([20 * x as u8, 40 * y as u8, 7]));
    let mut files = vec![picture(image.clone(), image::ImageFormat::Png), picture(image, image::ImageFormat::Jpeg)];
    let saved =
        ["palette.bmp", "colour.tif", "pages.tif", "colour.webp", "lossy.webp", "progressive.jpg", "turned.jpg"];
    files.extend(saved.map(|name| fixture(&format!("images/{name}"))));
    survives(&files, 5_000, reads_as("image.png"));
}
