//! What is said of a model and of the data that it is fed is true, and its advice works when it is followed.

use image::{ImageFormat, Rgb, RgbImage};
use serde_json::Value;

use crate::graphs::Graph;
use crate::shell::Shell;
use crate::support::*;

const FROM_MEAN: &str = "--device cpu explain --model m.onnx --baseline mean";

/// 200 rows of `a` and `b`, each from −2 to 2.
fn points() -> impl Iterator<Item = (f32, f32)> {
    (0..200_u16).map(|row| (f32::from(row * 37 % 101) / 25.0 - 2.001, f32::from(row * 59 % 103) / 25.5 - 2.0))
}

fn table(label: impl Fn(f32, f32) -> String) -> String {
    format!("a,b,label\n{}", points().map(|(a, b)| format!("{a},{b},{}\n", label(a, b))).collect::<String>())
}

fn outcome(a: f32, b: f32) -> String {
    if a + b > 0.0 { "survived" } else { "died" }.into()
}

/// `m.onnx`, with `t.csv`, whose label follows from `a + b`, and the same rows without labels in `bare.csv`.
fn with_model(model: &[u8]) -> Shell {
    let shell = Shell::new();
    shell.write("m.onnx", model);
    shell.write("t.csv", table(outcome));
    shell.write("bare.csv", format!("a,b\n{}", points().map(|(a, b)| format!("{a},{b}\n")).collect::<String>()));
    shell
}

/// The log and the explanations of a run.
fn results(shell: &Shell, flags: &str) -> (String, Vec<Value>) {
    let log = shell.ok(&format!("{FROM_MEAN} {flags} --out x.json")).stderr;
    (log, shell.json("x.json")["explanations"].as_array().unwrap().clone())
}

fn attributions(explanation: &Value) -> Vec<f64> {
    serde_json::from_value(explanation["attributions"].clone()).unwrap()
}

#[track_caller]
fn assert_says(log: &str, fragment: &str) {
    assert!(log.contains(fragment), "{fragment:?} is not in: {log}");
}

#[test]
fn the_explained_output_is_named_and_one_in_doubt_must_be_chosen() {
    // The first head reads only `a`, and the second only `b`.
    let heads = |first: &str, second: &str| {
        let graph = Graph::linear(&[1.0, 0.0], 0.0).floats("v", &[2, 1], &[0.0, 1.0]);
        let graph = graph.nodes(&format!("{first} = Identity z; {second} = MatMul x v"));
        with_model(&graph.putting_out(&format!("{second} {first}")))
    };
    let unused = |shell: &Shell, flags: &str| {
        let (log, rows) = results(shell, &format!("--data bare.csv --rows 0 {flags}"));
        (log, attributions(&rows[0]).iter().position(|&value| value == 0.0))
    };
    for (main, side) in [("logits", "aux_logits"), ("class_probs", "features"), ("Probabilities", "problem")] {
        let shell = heads(main, side);
        let (log, feature) = unused(&shell, "");
        assert_says(&log, &format!("output \"{main}\" is explained"));
        assert_eq!((feature, unused(&shell, &format!("--output {side}")).1), (Some(1), Some(0)));
    }
    for (main, side) in [("output", "aux_logits"), ("logits_1", "logits_2"), ("logits", "probs"), ("7", "8")] {
        let shell = heads(main, side);
        shell.fails(&format!("{FROM_MEAN} --data t.csv"), &format!("add --output {main}"));
        shell.fails(&format!("{FROM_MEAN} --data t.csv --output typo"), &format!("it has \"{side}\", \"{main}\""));
        assert_eq!(unused(&shell, &format!("--output {main}")).1, Some(1));
    }
    let one_head = with_model(&Graph::linear(&[1.0, 0.0], 0.0).nodes("p = Sigmoid z").putting_out("z p"));
    assert_says(&unused(&one_head, "").0, "output \"p\" is explained");
    one_head.fails("explain --data t.csv --output x.json", "use --out");
    one_head.ok("--device cpu train --data t.csv --epochs 1 --out m.safetensors");
    one_head.fails("explain --data t.csv --model m.safetensors --output logits", "has only one");
}

#[test]
fn regression_is_called_so_and_a_cut_off_makes_it_explicable() {
    let shell = with_model(&Graph::linear(&[9.0, 4.0], 60.0).putting_out("z"));
    let age = |a: f32, b: f32| 60.0 + 9.0 * a + 4.0 * b;
    shell.write("ages.csv", table(|a, b| format!("{:.1}", age(a, b))));
    shell.write("years.csv", table(|a, b| format!("{:.0}", age(a, b))));
    shell.write("grades.csv", table(|a, _| format!("{:.0}", a + 3.0)));
    assert_says(&results(&shell, "--data years.csv --rows 0").0, "is read as a regression");
    shell.fails(&format!("{FROM_MEAN} --data grades.csv"), "looks like regression. If it is, add --regression");
    assert_says(&results(&shell, "--data grades.csv --rows 0 --regression").0, "no better than their mean");
    shell.fails("train --data ages.csv --out m.safetensors", "looks like regression");
    assert_says(&shell.ok("train --data years.csv --epochs 1 --out m.safetensors").stderr, "looks like regression");
    shell.fails(&format!("{FROM_MEAN} --data bare.csv"), "typically 60. So this looks like regression");
    shell.write("m.onnx", Graph::linear(&[0.5, 0.2], 2.0).putting_out("z"));
    shell.fails(&format!("{FROM_MEAN} --data bare.csv"), "above 0 for every row tried. So this looks like regression");

    shell.write("m.onnx", Graph::linear(&[9.0, 4.0], 0.0).putting_out("z"));
    shell.write("sides.csv", table(|a, b| u8::from(age(a, b) > 60.0).to_string()));
    let (log, rows) = results(&shell, "--data sides.csv --rows 0 --score logit");
    let [mean_a, mean_b] = points().fold([0.0; 2], |[x, y], (a, b)| [x + a / 200.0, y + b / 200.0]);
    assert_close(&[9.0 * (mean_a + 2.001), 4.0 * (mean_b + 2.0)], &attributions(&rows[0]), 1e-3);
    assert!(log.contains("Accuracy 1.000") && !log.contains("regression"), "{log}");
    shell.ok("train --data sides.csv --epochs 1 --out m.safetensors");
}

#[test]
fn classifiers_are_not_taken_for_regressions_or_for_probabilities() {
    let rare_outcome = Graph::linear(&[1.0, 1.0], -7.0).putting_out("z");
    let [sure, unsure] =
        [60.0, 0.5].map(|bias| Graph::linear(&[0.1, 0.1], bias).nodes("p = Sigmoid z").putting_out("p"));
    for model in [rare_outcome, sure, unsure] {
        let log = results(&with_model(&model), "--data bare.csv --rows 0").0;
        assert!(!log.contains("is read as a logit"), "{log}");
    }
    let shell = Shell::new();
    shell.write("t.csv", table(|a, _| format!("{:.0}", (a * 5.0 + 10.0).abs())));
    assert!(!shell.ok("train --data t.csv --epochs 1 --out m.safetensors").stderr.contains("regression"));
}

#[test]
fn a_threshold_is_for_the_class_that_it_names() {
    let shell = with_model(&Graph::linear(&[1.0, 1.0], 0.0).putting_out("z"));
    let called_dead = |above: f32| points().filter(|(a, b)| 1.0 / (1.0 + (a + b).exp()) > above).count();
    for (flag, class, above) in [
        ("died=0.15", "died", 0.15),
        ("Died=0.15", "died", 0.15),
        ("survived=0.15", "survived", 0.85),
        ("0.15", "survived", 0.85),
    ] {
        let (log, rows) = results(&shell, &format!("--data t.csv --threshold {flag}"));
        assert_eq!(rows.iter().filter(|row| row["predicted"] == 0).count(), called_dead(above), "{flag}");
        assert_says(&log, &format!("A row is called {class} if its probability of {class} is above 0.15"));
        assert_says(&log, &format!("of t.csv, at a threshold of 0.15 for {class}."));
    }
    shell.ok("explain --data t.csv --model m.onnx --threshold died=0.15 --target died --rows 0 --out x.json");
    assert_close(&[shell.json("x.json")["explanations"][0]["baseline_score"].as_f64().unwrap()], &[0.15], 1e-3);
    shell.fails(&format!("{FROM_MEAN} --data t.csv --threshold dead=0.15"), "the classes are \"died\", \"survived\"");
    shell.fails(&format!("{FROM_MEAN} --data t.csv --threshold died=15"), "between 0 and 1");
}

#[test]
fn accuracy_names_its_rows_and_labelled_samples_are_scored() {
    let shell = with_model(&Graph::linear(&[1.0, 1.0], 0.0).putting_out("z"));
    shell.write("s.csv", "a,b,label\n1,1,survived\n-1,-1,died\n2,1,died\n-2,0,died\n");
    let log = results(&shell, "--data t.csv --samples s.csv").0;
    assert_says(&log, "Accuracy 1.000, F1 of survived 1.000, on the 200 rows of t.csv.");
    assert_says(&log, "Accuracy 0.750, F1 of survived 0.667, on the 4 rows of s.csv.");
    assert_eq!(results(&shell, "--data t.csv --samples bare.csv").0.matches("Accuracy").count(), 1);

    shell.write("one.csv", "a,b,label\n2,1,died\n");
    let log = results(&shell, "--data t.csv --samples one.csv").0;
    assert!(!log.contains("The model's accuracy") && !log.contains("read as indices"), "{log}");
    shell.write("swapped.csv", table(|a, b| outcome(-a, -b)));
    assert_says(&results(&shell, "--data t.csv --samples swapped.csv").0, "other order, measured on swapped.csv");

    let log = shell.ok("explain --data t.csv --samples s.csv --baseline mean").stderr;
    assert_says(&log, "on the 30 held-out rows of t.csv.");
    assert_says(&log, "Accuracy 0.750, F1 of survived 0.667, on the 4 rows of s.csv.");
}

/// Four images in `pictures`, in one folder for each class.
fn write_pictures(shell: &Shell, [height, width]: [u32; 2], is_grey: bool) {
    for (number, class) in (0..4).zip(["cat", "dog"].iter().cycle()) {
        let shade =
            |x: u32, y: u32, channel: u32| (x * 31 + y * 17 + number * 53 + channel * 71 * u32::from(!is_grey)) as u8;
        let image = RgbImage::from_fn(width, height, |x, y| Rgb([0, 1, 2].map(|channel| shade(x, y, channel))));
        std::fs::create_dir_all(shell.path(&format!("pictures/{class}"))).unwrap();
        shell.write(&format!("pictures/{class}/{number}.png"), picture(image, ImageFormat::Png));
    }
}

/// A linear model of `size` values, which first applies `nodes` to make `t` of `x`.
fn of_images(shape: &[i64], size: u16, nodes: &str) -> Vec<u8> {
    let weights: Vec<f32> = (0..size).map(|index| f32::from(index * 7 % 13) / 60.0 - 0.1).collect();
    Graph::new(shape)
        .floats("w", &[size.into(), 1], &weights)
        .nodes(nodes)
        .nodes("f = Flatten t; z = MatMul f w")
        .putting_out("z")
}

#[test]
fn a_model_with_its_channels_last_takes_image_files() {
    let flags = "--data pictures --samples pictures/cat/0.png --mean 0.1,0.5,0.9 --std 1,2,4";
    for is_grey in [false, true] {
        let shell = with_model(&of_images(&[0, 3, 8, 6], 144, "t = Identity x"));
        write_pictures(&shell, [8, 6], is_grey);
        let first = attributions(&results(&shell, flags).1[0]);
        let turned: Vec<f64> = (0..144).map(|index| first[index % 3 * 48 + index / 3]).collect();
        for shape in [[0, 8, 6, 3], [0, 0, 0, 3]] {
            shell.write("m.onnx", of_images(&shape, 144, "t = Transpose x perm:0,3,1,2"));
            assert_close(&attributions(&results(&shell, flags).1[0]), &turned, 1e-6);
            assert_eq!(shell.json("x.json")["shape"], Value::from([8, 6, 3]));
        }
    }
}

#[test]
fn images_and_arrays_of_another_shape_are_told_what_would_fit() {
    let cases: [(&[i64], u16, bool, &str); 6] = [
        (&[0, 3, 8, 6], 144, false, "8x6"),
        (&[0, 8, 6, 3], 144, false, "8x6"),
        (&[0, 8, 6, 3], 144, true, "8x6"),
        (&[0, 8, 6, 1], 48, true, "8x6"),
        (&[0, 8, 6], 48, true, "8x6"),
        (&[0, 49], 49, true, "7x7"),
    ];
    for (shape, size, is_grey, resize) in cases {
        let shell = with_model(&of_images(shape, size, "t = Identity x"));
        write_pictures(&shell, [10, 10], is_grey);
        shell.fails(&format!("{FROM_MEAN} --data pictures"), &format!("--resize {resize} "));
        results(&shell, &format!("--data pictures --resize {resize}"));
        if size < 144 {
            write_pictures(&shell, [10, 10], false);
            shell.fails(&format!("{FROM_MEAN} --data pictures"), &format!("to grey, and add --resize {resize}"));
        }
    }
    for (own, wanted, order) in [
        ("8, 6, 3", &[0, 3, 8, 6][..], "3, 1, 2"),
        ("3, 8, 6", &[0, 8, 6, 3], "2, 3, 1"),
        ("48, 3", &[0, 3, 48], "2, 1"),
    ] {
        let shell = with_model(&of_images(wanted, 144, "t = Identity x"));
        shell.write("x.npy", npy_of(&format!("(1, {own})"), &[0.5; 144]));
        shell.fails(&format!("{FROM_MEAN} --data x.npy"), &format!("x.transpose(0, {order})"));
    }
}

#[test]
fn advice_on_labels_and_columns_suits_the_kind_of_data() {
    let shell = with_model(&Graph::linear(&[1.0; 3], 0.0).putting_out("z"));
    shell.fails(&format!("{FROM_MEAN} --data t.csv"), "every column that the model was trained on");
    shell.write("m.onnx", Graph::linear(&[1.0; 2], 0.0).putting_out("z"));
    shell.write("three.csv", table(|a, _| ["x", "y", "z"][a.abs() as usize].into()).replace("label", "kind"));
    shell.fails(&format!("{FROM_MEAN} --data three.csv --label kind"), "--ignore in place of --label");
    results(&shell, "--data three.csv --ignore kind");

    shell.write("m.onnx", of_images(&[0, 3, 8, 6], 144, "t = Identity x"));
    write_pictures(&shell, [8, 6], false);
    shell.fails("train --data pictures/cat --out m.safetensors", "one folder for each class");
    shell.ok("train --data pictures --epochs 1 --out m.safetensors");
    std::fs::create_dir(shell.path("pictures/eel")).unwrap();
    shell.write("pictures/eel/0.png", shell.read("pictures/cat/0.png"));
    shell.fails(&format!("{FROM_MEAN} --data pictures"), "put all images in a single folder");
    results(&shell, "--data pictures/cat --returns logits");

    let (x, y) = (npy_of("(4, 1)", &[0.0, 1.0, 2.0, 3.0]), npy_of("(4,)", &[0.0, 0.0, 1.0, 1.0]));
    shell.write("x.npy", &x);
    shell.fails("train --data x.npy --out m.safetensors", "x=x, y=y");
    shell.write("data.npz", npz(&[("x", &x), ("y", &y)]));
    shell.ok("train --data data.npz --epochs 1 --out m.safetensors");
}
