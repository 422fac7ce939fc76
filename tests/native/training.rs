//! Training on tables that are not tidy: with a wild cell, or with a rare class.

use footpoint::Matrix;
use footpoint::candle_core::Device;
use footpoint::data::{Builtin, Dataset};
use footpoint::model::Classifier;
use footpoint::train::{TrainSettings, train};
use rand::{Rng, SeedableRng};

use crate::shell::Shell;
use crate::support::*;

/// 400 rows of five standard normal features.
fn normal_rows() -> Vec<[f32; 5]> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    (0..400).map(|_| [(); 5].map(|()| random.sample(rand_distr::StandardNormal))).collect()
}

/// Trains on `rows`, and predicts `others`.
fn predictions(rows: &[[f32; 5]], labels: &[bool], seed: u64, others: &[[f32; 5]]) -> Vec<bool> {
    let labels: Vec<&str> = labels.iter().map(|&label| if label { "yes" } else { "no" }).collect();
    let data: Dataset = dataset(5, rows.concat()).with_labels(&labels).unwrap();
    let (model, _) = train(&data, &TrainSettings::default(), seed, &Device::Cpu).unwrap();
    let logits = model.network().logits(&Matrix::new(5, others.concat()).unwrap()).unwrap();
    logits.rows().map(|logits| logits[1] > logits[0]).collect()
}

fn count_both(a: &[bool], b: &[bool]) -> usize {
    a.iter().zip(b).filter(|&(&a, &b)| a && b).count()
}

#[test]
fn a_wild_cell_does_not_hide_its_column() {
    let clean = normal_rows();
    let labels: Vec<bool> = clean.iter().map(|row| row[0] > 0.0).collect();
    for (row, code) in [(0, 999.0), (1, 999.0), (2, -999.0), (3, 1e9)] {
        let mut rows = clean.clone();
        rows[row][0] = code;
        let right = predictions(&rows, &labels, 0, &clean).iter().zip(&labels).filter(|(a, b)| a == b).count();
        assert!(right >= 385, "with {code} in row {row}, {right} of 400 are right");
    }
}

#[test]
fn a_class_that_only_wild_cells_mark_is_still_learnt() {
    let (mut rows, labels) = (normal_rows(), (0..400).map(|row| row < 20).collect::<Vec<_>>());
    rows[..20].iter_mut().for_each(|row| row[2] = 99.0);
    assert_eq!(predictions(&rows, &labels, 0, &rows), labels);
}

#[test]
fn the_built_in_tables_have_no_wild_cell_and_no_rare_class() {
    for (name, set) in [
        ("custom", Builtin::Custom),
        ("spiral", Builtin::Spiral),
        ("three", Builtin::Three),
        ("cancer", Builtin::Cancer),
    ] {
        let results = run_explain(&[], name, |request, task| {
            (request.model.training.epochs, task.baseline, task.rows) = (Some(1), "mean".into(), Some(vec![0..=0]));
        })
        .unwrap();
        let decay = if set == Builtin::Cancer { 1.0 } else { 0.0 };
        assert!(!has_note(&results, "pulled in") && results.settings.training.unwrap().weight_decay == decay, "{name}");
    }
}

#[test]
fn a_rare_class_that_is_separable_is_learnt() {
    let rows = normal_rows();
    let mut corners: Vec<f32> = rows.iter().map(|row| row[0].min(row[1])).collect();
    corners.sort_by(f32::total_cmp);
    let labels: Vec<bool> = rows.iter().map(|row| row[0].min(row[1]) >= corners[388]).collect();
    for seed in 0..6 {
        let predicted = predictions(&rows, &labels, seed, &rows);
        let (found, called) = (count_both(&predicted, &labels), count_both(&predicted, &predicted));
        assert!(found >= 9 && called <= found + 3, "seed {seed}: {found} of 12 found, among {called}");
    }
}

#[test]
fn a_rare_class_that_is_missed_is_put_down_to_the_imbalance_and_a_threshold_finds_it() {
    let shell = Shell::new();
    // Where `a` is 1, a fifth of the rows are rare, and elsewhere none are.
    let line = |row: usize| format!("{},{}\n", u8::from(row < 60), if row < 12 { "rare" } else { "common" });
    shell.write("t.csv", format!("a,label\n{}", (0..400).map(line).collect::<String>()));
    let explain = "--device cpu explain --data t.csv --model m.safetensors --baseline mean --rows 0";
    for command in ["--device cpu train --data t.csv --out m.safetensors", explain] {
        let log = shell.ok(command).stderr;
        assert!(log.contains("imbalanced: rare is 3.0% of t.csv") && log.contains("A threshold of 0.03"), "{log}");
        assert_eq!(log.contains("add --threshold rare=0.03"), command == explain, "train has no such flag: {log}");
        assert!(!log.contains("scaling") && !log.contains("chance"), "{log}");
    }
    let log = shell.ok(&format!("{explain} --threshold rare=0.03 --out x.json")).stderr;
    assert!(!log.contains("imbalanced") && !log.contains("chance"), "{log}");
    let result = shell.json("x.json");
    assert_eq!(result["settings"]["confusion"][1][1], 12);
    // No row is reweighted, so the probability is the share in the data.
    assert_close(&[result["explanations"][0]["probabilities"][1].as_f64().unwrap()], &[0.2], 0.05);
}
