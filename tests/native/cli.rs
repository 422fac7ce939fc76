//! The binary, as a user runs it.

use std::process::Stdio;

use footpoint::job::Output;
use footpoint::report::Format;

use crate::onnx::with_side_file;
use crate::shell::Shell;
use crate::support::{run_explain, written};

#[test]
fn without_arguments_it_shows_how_to_start_and_each_help_has_examples() {
    let shell = Shell::new();
    let welcome = shell.ok("").stdout;
    assert!(welcome.contains("footpoint explain --data cancer") && welcome.contains("Device: "));
    for command in [
        "",
        "data",
        "train",
        "boundary",
        "explain",
        "report",
        "map",
        "compare",
        "axioms",
        "reproduce",
        "merge",
        "completions",
    ] {
        assert!(shell.ok(&format!("{command} --help")).stdout.contains("Examples:"));
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for name in ["bash", "zsh", "fish", "powershell"] {
        let script = Shell::new().ok(&format!("completions {name}")).stdout;
        assert!(script.contains("reproduce") && script.contains("baseline-point"), "{name}");
    }
}

#[test]
fn the_commands_chain_through_files() {
    let shell = Shell::new();
    shell.ok("data custom --out d.csv");
    assert!(shell.ok("train --data d.csv --label label --out m.safetensors").stderr.contains("Holdout accuracy 0.9"));
    shell.ok("boundary --data d.csv --model m.safetensors --count 50 --tolerance 0.01 --record --out b.json");
    assert_eq!(["baselines", "recorded"].map(|field| shell.json("b.json")[field].as_array().unwrap().len()), [50, 50]);
    shell.ok("boundary --data d.csv --model m.safetensors --count 1 --out b.csv");
    shell.ok("map --data d.csv --model m.safetensors --row 3 --regions --out m.svg");
    assert!(String::from_utf8(shell.read("m.svg")).unwrap().contains("exact boundary"));

    let explained =
        shell.ok("explain --data d.csv --model m.safetensors --rows 0,7,20-21 --baseline b.csv --out x.json");
    assert!(explained.stdout.is_empty());
    let result = shell.json("x.json");
    assert_eq!(
        (&result["format"], &result["features"], &result["shape"], &result["classes"]),
        (&1.into(), &["x1", "x2"].into(), &[2].into(), &["0", "1"].into())
    );
    let rows = result["explanations"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| row["row"].as_u64().unwrap()).collect::<Vec<_>>(), [0, 7, 20, 21]);
    let fields = "status target against sample baseline delta cumulated_gradients attributions score baseline_score completeness_gap distance crossings warnings";
    assert!(fields.split(' ').all(|field| !rows[0][field].is_null()));
    assert!((rows[0]["baseline_score"].as_f64().unwrap() - 0.5).abs() <= 0.001);
}

#[test]
fn the_same_seed_gives_the_same_bytes_on_any_number_of_threads() {
    let shell = Shell::new();
    for baseline in ["contrast", "optimal"] {
        let [one, three, other_seed] = [("1", 3), ("3", 3), ("3", 4)].map(|(threads, seed)| {
            let line = format!(
                "--device cpu --seed {seed} explain --data three --baseline {baseline} --rows 0-299 --out x.json"
            );
            assert!(shell.command(&line).env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
            shell.read("x.json")
        });
        assert!(one == three && three != other_seed);
    }
}

#[test]
fn rows_written_in_batches_equal_rows_written_at_once() {
    let shell = Shell::new();
    for format in [Format::Json, Format::Csv] {
        let name = format!("x.{}", format.extension());
        assert!(
            shell
                .command(&format!("--device cpu explain --data custom --out {name}"))
                .env("RAYON_NUM_THREADS", "1")
                .output()
                .unwrap()
                .status
                .success()
        );
        let results = run_explain(&[], "custom", |_, task| {
            (task.baseline, task.readings) = ("contrast".into(), format == Format::Json)
        })
        .unwrap();
        assert!(shell.read(&name) == written(&Output::Explanations(Box::new(results)), format).into_bytes(), "{name}");
    }
    assert_eq!(shell.json("x.json")["explanations"].as_array().unwrap().len(), 2_000);
}

#[test]
fn failures_exit_with_1_and_usage_errors_with_2_and_neither_touches_the_output() {
    let shell = Shell::new();
    shell.write("t.csv", "a,label\n1,x\n2,y\n");
    shell.write("x.json", "kept");
    let cases = [
        ("explain --data absent.csv --out x.json", 1, "absent.csv: No such file"),
        ("explain --data t.csv --label kind --out x.json", 1, "no label column \"kind\""),
        ("explain --data custom --target 7 --out x.json", 1, "no class \"7\""),
        ("explain --data custom --out nowhere/x.json", 1, "cannot be written"),
        ("explain --data custom --device cuda:99 --out x.json", 1, "cuda"),
        ("explain --data custom --out x.txt", 2, ".json or .csv or .npz or .html"),
        ("explain --data t.csv --out t.csv", 2, "would replace an input"),
        (
            "explain --data custom --baseline optimum --out x.json",
            2,
            "contrast, optimal, nearest, random-boundary, zero, mean",
        ),
        ("explain --data custom --rows 5-2 --out x.json", 2, "rising ranges"),
        ("explain --data custom --steps 0 --out x.json", 2, "--steps"),
        ("compare --data custom --order x2 --out x.json", 2, "need the method path"),
        ("map --data custom --view umap --distances", 2, "need --out FILE.json"),
        ("boundary --data custom --gamma 1.5 --out x.json", 2, "--gamma"),
    ];
    for (line, code, fragment) in cases {
        let finished = shell.run(line);
        assert!(
            finished.code == code && finished.stderr.contains(fragment),
            "{line}: {} {}",
            finished.code,
            finished.stderr
        );
    }
    assert_eq!((shell.read("x.json"), std::fs::read_dir(shell.0.path()).unwrap().count()), (b"kept".to_vec(), 2));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let shell = Shell::new();
    let mut child =
        shell.command("explain --data custom --rows 0").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop((child.stdout.take(), child.stderr.take()));
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_side_file_is_read_beside_the_model_but_not_through_a_link_that_leaves_its_folder() {
    let (shell, (model, side)) = (Shell::new(), with_side_file("m.onnx.data"));
    std::fs::create_dir(shell.0.path().join("inner")).unwrap();
    shell.write("t.csv", "a,b,c,d\n1,2,3,4\n0,1,0,1\n");
    shell.write("m.onnx.data", side);
    ["m.onnx", "inner/m.onnx"].iter().for_each(|name| shell.write(name, &model));
    shell.ok("explain --data t.csv --model m.onnx --baseline zero");
    let inner = || shell.run("explain --data t.csv --model inner/m.onnx --baseline zero").stderr;
    assert!(inner().contains("\"m.onnx.data\", which must lie beside it"));
    std::os::unix::fs::symlink("../m.onnx.data", shell.0.path().join("inner/m.onnx.data")).unwrap();
    assert!(inner().contains("own folder"));
}

#[test]
#[ignore = "slow; RELEASE=true scripts/test runs it"]
fn a_small_reproduction_resumes_where_it_stopped_and_refuses_another_seed() {
    let (shell, line) = (Shell::new(), "--device cpu reproduce --quick --only custom,three --out paper");
    let summary = shell.ok(line).stdout;
    assert!(summary.contains("Not run yet: Spiral and Brain.") && summary.contains("quick mode"));
    let (results, report) =
        (shell.json("paper/results.json"), String::from_utf8(shell.read("paper/report.html")).unwrap());
    for (set, measure) in [("custom", "accuracy"), ("custom", "f1"), ("three", "accuracy"), ("three", "f1")] {
        let [mean, std] = ["mean", "std"].map(|field| results["table1"][set][measure][field].as_f64().unwrap());
        assert!(mean > 0.95 && std < 0.02, "{set} {measure}: {mean} ± {std}");
    }
    for number in ["1", "2", "3", "4", "6a", "7a", "8", "9"] {
        assert!(shell.read(&format!("paper/figures/figure-{number}.svg")).len() > 10_000);
        assert!(report.contains(&format!("Figure {number}. ")));
    }
    let claims = results["experiments"]["three"]["claims"].as_array().unwrap();
    let failed: Vec<_> = claims.iter().filter(|claim| claim["holds"] == false).collect();
    assert!(!failed.is_empty() && failed.iter().all(|claim| summary.contains(claim["claim"].as_str().unwrap())));

    // As after an interruption in Three's last fold.
    ["three", "three-2"]
        .iter()
        .for_each(|name| std::fs::remove_file(shell.0.path().join(format!("paper/progress/{name}.json"))).unwrap());
    let log = shell.ok(line).stderr;
    assert!(log.contains("Custom: done already") && !log.contains("fold 2 of") && log.contains("Three, fold 3 of"));
    assert_eq!(shell.json("paper/results.json"), results);

    let other = shell.run(&format!("{line} --seed 1"));
    assert!(other.code == 2 && other.stderr.contains("--seed 0"));
}

#[test]
fn a_file_with_the_name_of_a_built_in_set_is_never_passed_over() {
    let shell = Shell::new();
    assert!(shell.ok("data cohort").stdout.starts_with("1,500 rows"));
    shell.write("cohort", "a,label\n1,x\n2,y\n");
    shell.fails("data cohort", "./cohort");
    assert!(shell.ok("data ./cohort").stdout.starts_with("2 rows"));
}
