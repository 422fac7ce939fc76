//! What a reader refuses or doubts, and that its advice works when it is followed.

use footpoint::data::{Builtin, Metric, Missing, ReadOptions};
use footpoint::job::{DataRows, Job, Output, Request, Step, Task};
use footpoint::report::Format;
use footpoint::{Limits, Result};

use crate::shell::Shell;
use crate::support::*;

fn read(text: &str, change: impl FnOnce(&mut ReadOptions)) -> Result<DataRows> {
    read_data(&[("t.csv", text.as_bytes())], "t.csv", change)
}

/// The notes on a file, as the command line prints them.
fn told(name: &str, bytes: impl AsRef<[u8]>, change: impl FnOnce(&mut ReadOptions)) -> String {
    let mut request = Request::new(name, Task::Data);
    change(&mut request.data.options);
    let (mut job, mut notes) =
        (Job::new(&workspace(&[(name, bytes.as_ref())], Limits::NATIVE), request), String::new());
    loop {
        match job.step().unwrap() {
            Step::Note(note) => notes += &format!("{note}\n"),
            Step::Done(_) => return notes,
            _ => {}
        }
    }
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|row| line(row) + "\n").collect()
}

fn coded(codes: &[&str], missing: Missing) -> impl FnOnce(&mut ReadOptions) {
    move |options| (options.missing_codes, options.missing) = (codes.iter().map(|&code| code.into()).collect(), missing)
}

#[test]
fn a_stray_quote_never_swallows_rows_in_silence() {
    let table = |delimiter: &str, notes: &[(usize, &str)]| {
        let note = |row| notes.iter().find(|note| note.0 == row).map_or("plain", |note| note.1);
        format!("a|b|note\n{}", lines(200, |row| format!("{row}|{}|{}", row % 7, note(row)))).replace('|', delimiter)
    };
    for delimiter in [",", ";", "\t"] {
        assert_fails(read(&table(delimiter, &[(99, "\"6 ft")]), |_| {}), &["line 101:", "quote"]);
        assert_fails(read(&table(delimiter, &[(0, "\"6 ft"), (150, "\"5 ft")]), |_| {}), &["line 2:", "quote"]);
        let dittos = read(&table(delimiter, &[(9, "\""), (12, "\"")]), |_| {});
        assert_fails(dittos, &["a quoted cell spans the lines 11 to 14"]);
        let honest =
            table(delimiter, &[(3, "6 ft"), (4, "5\" wide"), (5, "\"two\nlines, \"\"quoted\"\"\""), (6, "\"a\" b")]);
        assert_eq!(read(&honest, |_| {}).unwrap().rows.len(), 200);
        assert!(!told("t.csv", honest, |_| {}).contains("warning"));
    }
    assert_fails(read("a,label\r\n1,\"ill\"\r\n\r\n2,\"we", |_| {}), &["line 4:", "quote"]);
}

fn bare_rows() -> String {
    lines(60, |row| {
        let (kind, arm) = (["own", "rent"][row % 2], ["drug", "sham", "none given"][row % 3]);
        format!("{},{kind},{arm},{}", (row * 37 % 61) as f32 / 10.0, if row * 37 % 61 < 30 { "y" } else { "n" })
    })
}

#[test]
fn a_table_without_a_header_is_told_so_and_keeps_its_first_row() {
    let arff =
        format!("% It's a trial\n@relation t\n{}@DATA\n% rows\n{}", "@attribute a {x,y}\n".repeat(120), bare_rows());
    let words =
        lines(60, |row| format!("{},{},{}", ["p", "e"][row % 2], ["x", "b", "e"][row % 3], ["s", "p"][row / 30]));
    let named = lines(60, |row| format!("animal{row},{},big,fur", row % 5));
    let first_has_gap = bare_rows().replacen("0,own", "?,own", 1);
    for text in [bare_rows(), arff.replace("none given", "'none, given'"), words, named, first_has_gap] {
        assert_fails(read(&text, |_| {}), &["no header", "--no-header"]);
        let data = read(&text, |options| {
            (options.no_header, options.missing) = (true, Missing::Fill);
            options.id = text.starts_with("animal").then(|| "x1".into());
        });
        assert_eq!(data.unwrap().rows.len(), 60);
    }
    let data = read(&bare_rows(), |options| (options.no_header, options.label) = (true, Some("x4".into()))).unwrap();
    assert_eq!(data.schema.features[..3], ["x1", "x2=own", "x2=rent"]);
    assert_eq!((data.classes, data.labels[0]), (vec!["n".into(), "y".into()], 1));
    assert_fails(
        read(&patients(), |options| options.no_header = true),
        &["line 1 is a header", "Leave out --no-header"],
    );
}

#[test]
fn headers_that_resemble_data_stay_headers() {
    let years =
        format!("site,arm,2019\n{}", lines(30, |row| format!("s{0},a{0},{1}", row % 2, 2000 + row)).replace('0', "1"));
    let smokers = format!("age,smoker\n{}", lines(30, |row| format!("{row},{}", ["smoker", "never"][row % 2])));
    for text in [years, smokers, format!("0,1,label\n{}", lines(30, |row| format!("{row},1,c{}", row % 2)))] {
        assert_eq!(read(&text, |_| {}).unwrap().rows.len(), 30);
    }
    assert!(told("t.csv", "0,1\n1,1\n", |_| {}).contains("If they are data, add --no-header"));
    assert_fails(read("site,arm\na,b\nc,d\nsite,arm\na,d\n", |_| {}), &["line 4 repeats the header"]);
}

#[test]
fn a_labels_value_does_not_make_its_row_the_header() {
    let label_y = |options: &mut ReadOptions| options.label = Some("y".into());
    assert_fails(read(&format!("a,kind,arm,answer\n{}", bare_rows()), label_y), &["value in the column \"answer\""]);
    assert_fails(read(&bare_rows(), label_y), &["no header"]);
    assert_eq!(read(&format!("A,long,full,title\na,kind,arm,y\n{}", bare_rows()), label_y).unwrap().rows.len(), 60);
}

#[test]
fn a_table_without_a_header_feeds_models_and_samples_by_place() {
    let shell = Shell::new();
    shell.write("bare.csv", bare_rows());
    shell.write("named.csv", format!("a,kind,arm,label\n{}", bare_rows()));
    shell.ok("train --data named.csv --epochs 2 --out m.safetensors");
    let explained = |flags: &str| {
        let _ = std::fs::remove_file(shell.path("r.json"));
        shell.ok(&format!("explain {flags} --model m.safetensors --baseline mean --out r.json"));
        shell.json("r.json")["explanations"][1]["attributions"].clone()
    };
    let wanted = explained("--data named.csv");
    assert!(wanted.is_array());
    assert_eq!(explained("--data bare.csv --no-header --label x4"), wanted);
    shell.write("new.csv", "0,own,drug\n3.7,rent,sham\n");
    assert_eq!(explained("--data bare.csv --no-header --label x4 --samples new.csv"), wanted);
    assert_eq!(explained("--data bare.csv --no-header --label x4 --samples named.csv"), wanted);
    shell
        .fails("explain --data named.csv --model m.safetensors --samples bare.csv", "Add a header row with the data's");
    // With the first column gone too, the places would name the wrong columns.
    shell.fails(
        "explain --data bare.csv --no-header --ignore x1 --label x4 --epochs 1 --samples new.csv",
        "fewer columns",
    );
}

#[test]
fn ignoring_the_label_leaves_the_rows_unlabelled() {
    let data = read("a,label\n1,x\n2,\n", |options| options.ignore = vec!["label".into()]).unwrap();
    assert!(data.labels.is_empty() && data.schema.features == ["a"] && data.rows.len() == 2);
    let file = npz(&[("x", &npy_of("(2,)", &[1.0, 2.0])), ("y", &npy_of("(2,)", &[0.0, 1.0]))]);
    assert!(
        read_data(&[("d.npz", &file)], "d.npz", |options| options.ignore = vec!["y".into()]).unwrap().labels.is_empty()
    );
}

#[test]
fn a_column_of_ids_is_no_feature_unless_it_is_kept() {
    let features = |name: &str, value: fn(usize) -> usize, keeps: bool| {
        let text = format!("{name},b\n{}", lines(120, |row| format!("{},{}", value(row), row % 2)));
        read(&text, |options| options.keep_codes = keeps).map(|data| data.schema.features.len())
    };
    let is_left_out =
        |name, value| (features(name, value, false).unwrap(), features(name, value, true).unwrap()) == (1, 2);
    assert!(is_left_out("CustomerId", |row| 500 + 3 * row) && is_left_out("patient_no", |row| 9 * row));
    assert!(is_left_out("k", |row| row * 7 % 120));
    assert!(!is_left_out("amount", |row| 1169 + 7 * row) && !is_left_out("site_id", |row| row % 9));
    assert_fails(features("k", |row| 842_302 + 811 * row, false), &["looks like an id", "--id k", "--keep-codes"]);
    assert_fails(features("subject", |row| row / 3, false), &["looks like an id", "--id subject"]);
    assert_eq!(features("subject", |row| row / 3, true).unwrap(), 2);
}

#[test]
fn one_word_is_one_class_however_it_is_encoded_or_guarded() {
    let text = "cafe\u{301},-b,label\nb\u{e9}b\u{e9},1,+ve\nbe\u{301}be\u{301},2,-ve\nb\u{e9}b\u{e9},3,+ve\n";
    let data = read(text, |options| options.categories = vec!["caf\u{e9}".into()]).unwrap();
    assert_eq!(data.schema.features.len(), 2);
    let ours = written(&Output::Data(data.clone()), Format::Csv);
    assert!(ours.contains("'+ve"));
    let again = read(&ours, |_| {}).unwrap();
    assert_eq!((again.classes, again.schema.features), (vec!["+ve".into(), "-ve".into()], data.schema.features));
}

#[test]
fn missing_codes_hold_in_every_column_or_in_one() {
    let text = "age,dose,site,label\n999,1,a,x\n40,999.0,b,y\n50,2,Unknown,x\n60,n.d.,a,y\n70,3,b,9.0\n80,4,a,y\n";
    let ages = |codes: &[&str]| {
        let data = read(text, coded(codes, Missing::Drop)).unwrap();
        data.rows.rows().map(|row| row[0]).collect::<Vec<_>>()
    };
    assert_fails(read(text, |_| {}), &["\"n.d.\" is not a number", "--missing-codes n.d. with --missing drop"]);
    assert_eq!(ages(&["n.d."]), [999.0, 40.0, 50.0, 70.0, 80.0]);
    assert_eq!(ages(&["n.d.", "age=999"]), [40.0, 50.0, 70.0, 80.0]);
    assert_eq!(ages(&["n.d.", "9.99e2", "unknown", "label=9"]), [80.0]);
    assert_eq!(read(text, coded(&["n.d.", "999"], Missing::Fill)).unwrap().rows.row(0)[0], 60.0);
    assert_fails(
        read(text, coded(&["n.d.", "999"], Missing::Refuse)),
        &["line 2", "--missing-codes", "--missing drop"],
    );
    assert_fails(read(text, coded(&["weight=999"], Missing::Drop)), &["no column \"weight\""]);

    let bytes = |values: [f32; 6]| values.map(f32::to_le_bytes).concat();
    let by_rows = npy("<f4", false, "(3, 2)", &bytes([-9.0, 1.0, 2.0, -9.0, 3.0, 4.0]));
    let by_columns = npy("<f4", true, "(3, 2)", &bytes([-9.0, 2.0, 3.0, 1.0, -9.0, 4.0]));
    for file in [by_rows, by_columns] {
        let left = |code| read_data(&[("d.npy", &file)], "d.npy", coded(&[code], Missing::Drop)).unwrap().rows;
        assert_eq!(left("-9").values(), [3.0, 4.0]);
        assert_eq!(left("x2=-9").values(), [-9.0, 1.0, 3.0, 4.0]);
    }
}

/// The cancer table, and the same with 999 for one row's `mean texture`.
fn cancer_tables() -> [String; 2] {
    let mut data = read_data(&[], "cancer", |_| {}).unwrap();
    let clean = written(&Output::Data(data.clone()), Format::Csv);
    let mut values = data.rows.values().to_vec();
    values[500 * 30 + 1] = 999.0;
    data.rows = footpoint::Matrix::new(30, values).unwrap();
    [clean, written(&Output::Data(data), Format::Csv)]
}

#[test]
fn a_wild_cell_is_a_warning_whose_advice_removes_it() {
    let [clean, wild] = cancer_tables();
    assert!(!told("t.csv", &clean, |_| {}).contains("warning"));
    let warning = told("t.csv", &wild, |_| {});
    for part in
        ["warning: t.csv", "row 500 (line 502), column \"mean texture\" has 999,", "--missing-codes 'mean texture=999'"]
    {
        assert!(warning.contains(part), "{warning}");
    }
    for missing in [Missing::Drop, Missing::Fill] {
        assert!(!told("t.csv", &wild, coded(&["mean texture=999"], missing)).contains("warning"));
    }
    let values: Vec<f32> = (0..50).map(|row| if row == 7 { -999.0 } else { row as f32 }).collect();
    assert!(told("d.npy", npy_of("(50, 1)", &values), |_| {}).contains("row 7, column \"x1\" has -999,"));

    let shell = Shell::new();
    shell.write("t.csv", wild);
    let quotes_cell = |flags: &str, out: &str| {
        shell.ok(&format!("explain --data t.csv --epochs 2 --baseline mean --rows 0-39 {flags} --out {out}"));
        String::from_utf8(shell.read(out)).unwrap().contains("line 502")
    };
    assert!(quotes_cell("", "all.html") && !quotes_cell("--aggregate", "aggregate.html"));
}

#[test]
fn one_hot_features_are_grouped_as_if_they_were_named() {
    let shell = Shell::new();
    let told = |header: &str, flags_of: fn(usize) -> [bool; 3], groups: &str| {
        let line = |row: usize| {
            let flags = flags_of(row).map(|flag| u8::from(flag).to_string()).join(",");
            format!("{},{flags},{}\n", row % 17, u8::from(row % 17 > 8))
        };
        shell.write("t.csv", format!("dose,{header},label\n{}", (0..120).map(line).collect::<String>()));
        shell.ok("train --data t.csv --epochs 40 --out m.safetensors");
        shell.ok(&format!("explain --data t.csv --model m.safetensors --rows 0 {groups} --out r.json"));
        let result = shell.json("r.json");
        (result["columns"].clone(), result["explanations"].clone())
    };
    let (whole, dropped) = (|row| [0, 1, 2].map(|own| row % 3 == own), |row| [0, 1, 2].map(|own| row % 4 == own));
    for (header, flags_of, group) in [
        ("home_site_a,home_site_b,home_site_c", whole as fn(usize) -> [bool; 3], "home_site=home_site_*"),
        ("site=a,site=b,site=c", dropped, "site=site=*"),
        ("north,south,west", whole, "category=north,south,west"),
    ] {
        let (found, named) = (told(header, flags_of, ""), told(header, flags_of, &format!("--group {group}")));
        assert_eq!(found.0[1], group.split('=').next().unwrap().replace("category", "north to west"));
        assert_eq!(found.1[0]["column_attributions"], named.1[0]["column_attributions"]);
    }
    let (unrelated, rare) = (|row| [2, 3, 5].map(|own| row % own == 0), |row| [0, 1, 2].map(|own| row % 40 == own));
    assert!([unrelated, rare].into_iter().all(|flags_of| told("has_a,has_b,has_c", flags_of, "").0.is_null()));
}

#[test]
fn under_the_robust_metric_a_wild_cell_leaves_other_rows_alone() {
    let (model, tables) = (trained(Builtin::Cancer).1.to_bytes().unwrap(), cancer_tables());
    let mean_change = |metric| {
        let [clean, wild] = tables.each_ref().map(|table| {
            run_explain(&[("t.csv", table.as_bytes()), ("m.safetensors", &model)], "t.csv", |request, task| {
                request.model.file = Some("m.safetensors".into());
                (task.metric, task.rows) = (Some(metric), Some(vec![0..=39]));
            })
            .unwrap()
        });
        let change = |(clean, wild)| {
            let (clean, wild) = (&numbers(clean).attributions, &numbers(wild).attributions);
            clean.iter().zip(wild).map(|(a, b)| (a - b).abs()).sum::<f32>() / clean.iter().map(|a| a.abs()).sum::<f32>()
        };
        clean.explanations.iter().zip(&wild.explanations).map(change).sum::<f32>() / 40.0
    };
    let (standardized, robust) = (mean_change(Metric::Standardized), mean_change(Metric::Robust));
    assert!(standardized > 0.25 && robust < 0.002, "{standardized} {robust}");
}

#[test]
fn a_spread_that_float32_erases_stops_the_run() {
    let table = |value: fn(f64) -> f64| format!("time,b\n{}", lines(50, |row| format!("{},0.1", value(row as f64))));
    assert_fails(read(&table(|row| 1.7e9 + 3.0 * row), |_| {}), &["float32, which is too coarse for \"time\":"]);
    assert_fails(read(&table(|row| 1e-60 * row), |_| {}), &["float32"]);
    for fine in
        [table(|row| (row - 24.5) / 14.4), table(|row| 1.7e9 + 86_401.0 * row), table(|row| 0.3 + row % 2.0 * 6e-17)]
    {
        assert!(!told("t.csv", fine, |_| {}).contains("float32"));
    }
    let stamps: Vec<u8> = (0..50).flat_map(|row| [row, 1_700_000_000 + row]).flat_map(i64::to_le_bytes).collect();
    let stamps = npy("<i8", false, "(50, 2)", &stamps);
    assert_fails(read_data(&[("d.npy", &stamps)], "d.npy", |_| {}), &["too coarse for \"x2\":"]);
}

#[test]
fn other_formats_are_named_for_what_they_are() {
    let marked = |at: usize, mark: &[u8]| [&vec![0; at], mark, &[0; 16]].concat();
    let cases = [
        ("scan", marked(344, b"n+1\0"), "NIfTI", "the ending .nii"),
        ("scan.mgz", marked(0, b"\x1f\x8b"), "FreeSurfer", "nibabel"),
        ("IM0001", marked(128, b"DICM"), "DICOM", "dcm2niix"),
        ("scan.png", marked(128, b"DICM"), "DICOM", "dcm2niix"),
        ("t.xlsx", marked(0, b"PK\x03\x04"), "Excel", "CSV UTF-8"),
        ("t.csv", marked(0, b"PAR1"), "Parquet", "pandas.read_parquet"),
        ("t.csv.gz", marked(0, b"\x1f\x8b"), "compressed", "Unpack"),
        ("t.json", b"[{\"a\": 1, \"b\": 2},\n{\"a\": 3, \"b\": 4}]".to_vec(), "JSON", "pandas.read_json"),
        ("d.bin", npy_of("(1,)", &[1.0]), "NumPy", "ending .npy"),
    ];
    for (name, bytes, what, advice) in cases {
        assert_fails(read_data(&[(name, &bytes)], name, |_| {}), &[name, what, advice]);
    }
    let model = workspace(&[("m.onnx", &fixture("onnx/relu.default.onnx"))], Limits::NATIVE);
    let explained = Job::new(&model, Request::new("m.onnx", Task::Explain(Default::default()))).step();
    assert_fails(explained.map(drop), &["m.onnx", "a model", "--model"]);
    assert_fails(read_data(&[("scans/ill/1.dcm", b"")], "scans", |_| {}), &["ill/1.dcm", "DICOM"]);
    assert_fails(read_data(&[("d/t.csv", b"")], "d", |_| {}), &["\"t.csv\"", "name the file itself"]);
    read_data(&[("text.xls", b"PAR1\tb\n1\t2\n")], "text.xls", |_| {}).unwrap();
}

#[test]
fn the_advice_on_a_column_fits_what_it_is_read_for() {
    let shell = Shell::new();
    shell.write("t.csv", format!("a,b,c,label\n{}", lines(30, |row| format!("{row},{},,{}", row % 4, row / 15))));
    shell.fails("data t.csv --missing drop", "or remove it. To train without it, add --ignore c");
    shell.ok("train --data t.csv --ignore c --epochs 1 --out m.safetensors");
    shell.write("new.csv", "a,b,label\n1,2,\n3,few,\n");
    let line = "explain --data new.csv --model m.safetensors --baseline zero";
    let error = shell.run(line).stderr.lines().nth(1).unwrap().to_owned();
    assert!(
        error.contains("--missing-codes few with") && !error.contains("--category") && !error.contains("--ignore"),
        "{error}"
    );
    shell.fails(&format!("{line} --missing-codes few --missing fill"), "leave the label column out with --ignore");
    shell.ok(&format!("{line} --missing-codes few --missing fill --ignore label"));
}
