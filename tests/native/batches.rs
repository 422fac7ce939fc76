//! Long runs: interrupted and resumed, or split into shards and merged.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::shell::Shell;
use crate::support::fixture;

/// Slow enough for a checkpoint on any machine, and of many rounds.
const LONG: &str =
    "--device cpu explain --data custom --size 6000 --model m.safetensors --baseline gaussian --steps 6000";
const SHARDED: &str = "--device cpu explain --data three --rows 0-49,70,90-199 --model m.safetensors";

fn with_model(set: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("--device cpu train --data {set} --out m.safetensors"));
    shell
}

#[cfg(unix)]
fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// A run that has saved a checkpoint, and is held still. It spends most of its time held, so it cannot finish first.
#[cfg(unix)]
fn held_at_checkpoint(shell: &Shell, out: &str) -> Child {
    let mut command = shell.command(&format!("{LONG} --out {out}"));
    let mut child = command.env("RAYON_NUM_THREADS", "1").stderr(Stdio::piped()).spawn().unwrap();
    loop {
        std::thread::sleep(Duration::from_millis(40));
        signal(&child, "STOP");
        if shell.path(&format!("{out}.partial/checkpoint.json")).exists() {
            return child;
        }
        assert!(child.try_wait().unwrap().is_none(), "the run ended before its first checkpoint");
        std::thread::sleep(Duration::from_millis(200));
        signal(&child, "CONT");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes_to_the_same_bytes_in_every_format() {
    let shell = with_model("custom");
    for (ending, interruption) in [("json", "KILL"), ("csv", "TERM"), ("npz", "KILL"), ("html", "KILL")] {
        let out = format!("x.{ending}");
        let mut child = held_at_checkpoint(&shell, &out);
        shell.fails(&format!("{LONG} --out {out}"), "another run is writing");
        [interruption, "CONT"].into_iter().for_each(|name| signal(&child, name));
        assert!(!child.wait().unwrap().success() && !shell.path(&out).exists());
        // As if it had died in the middle of a row.
        let spool = format!("{out}.partial/rows-0");
        shell.write(&spool, [shell.read(&spool), b"{\"row\": 12".to_vec()].concat());

        assert!(shell.ok(&format!("{LONG} --out {out}")).stderr.contains("Resuming after"));
        shell.ok(&format!("{LONG} --out whole.{ending}"));
        assert!(shell.read(&out) == shell.read(&format!("whole.{ending}")), "{out}");
        assert!(!shell.path(&format!("{out}.partial")).exists());
    }
}

#[cfg(unix)]
#[test]
fn other_inputs_cannot_resume_a_run_and_a_full_disk_loses_nothing() {
    let shell = with_model("custom");
    let mut child = held_at_checkpoint(&shell, "x.json");
    child.kill().and_then(|()| child.wait()).unwrap();
    shell.fails(&format!("{LONG} --score logit --out x.json"), "score is \"probability\" in one and \"logit\"");
    shell.fails(&format!("{LONG} --seed 1 --out x.json"), "seed is 0 in one and 1");
    let model = shell.read("m.safetensors");
    shell.ok("--device cpu train --data custom --epochs 1 --out m.safetensors");
    shell.fails(&format!("{LONG} --out x.json"), "model_sha256");
    shell.write("m.safetensors", model);

    // A limit on a file's size, in blocks of 512 bytes, fails writes as a full disk does.
    let blocks = shell.read("x.json.partial/rows-0").len() / 512 + 20;
    let line = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {LONG} --out x.json");
    let full =
        Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_footpoint")]).current_dir(shell.0.path()).output();
    let (status, message) = full.map(|full| (full.status, String::from_utf8(full.stderr).unwrap())).unwrap();
    assert!(status.code() == Some(1) && message.contains("goes on from the last checkpoint"), "{message}");

    assert!(shell.ok(&format!("{LONG} --out x.json")).stderr.contains("Resuming after"));
    shell.ok(&format!("{LONG} --out whole.json"));
    assert!(shell.read("x.json") == shell.read("whole.json"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_says_how_to_resume_and_damaged_rows_are_not_resumed() {
    use std::os::unix::process::ExitStatusExt;

    let shell = with_model("custom");
    for (out, spool) in [("x.csv", "x.csv.partial/rows-0"), ("x.npz", "x.npz.partial/rows-2")] {
        let child = held_at_checkpoint(&shell, out);
        ["INT", "CONT"].into_iter().for_each(|name| signal(&child, name));
        let ended = child.wait_with_output().unwrap();
        let log = String::from_utf8(ended.stderr).unwrap();
        assert!(log.contains(&format!("kept in {out}.partial. Repeat the same command to resume")), "{log}");
        assert_eq!(ended.status.signal(), Some(2));

        let (line, whole) = (format!("{LONG} --out {out}"), shell.read(spool));
        let mut damaged = whole.clone();
        damaged[3] ^= 1;
        shell.write(spool, damaged);
        shell.fails(&line, "its rows are damaged");
        assert!(!shell.path(out).exists());
        match out {
            "x.csv" => shell.write(spool, whole),
            _ => std::fs::remove_dir_all(shell.path("x.npz.partial")).unwrap(),
        }
        assert_eq!(shell.ok(&line).stderr.contains("Resuming after"), out == "x.csv");
    }
}

#[test]
fn replacing_a_finished_result_is_said_before_and_after() {
    let shell = with_model("three");
    shell.ok(&format!("{SHARDED} --shard 0/1 --out part.json"));
    for (line, out) in [(SHARDED, "x.json"), ("merge part.json", "merged.csv"), ("data three", "d.csv")] {
        let [first, second] = [(); 2].map(|()| shell.ok(&format!("{line} --out {out}")).stderr);
        assert!(!first.contains("replac"), "{first}");
        assert!(second.contains(&format!("{out} exists, and will be replaced")), "{second}");
        assert!(second.ends_with("replacing the earlier file.\n"), "{second}");
    }
}

#[test]
fn merged_shards_equal_a_single_run_in_every_format() {
    let shell = with_model("three");
    for options in ["", "--baseline optimal", "--baseline gaussian --method shapley:5"] {
        (0..3).for_each(|index| drop(shell.ok(&format!("{SHARDED} {options} --shard {index}/3 --out {index}.json"))));
        for ending in ["json", "csv", "npz", "html"] {
            shell.ok(&format!("{SHARDED} {options} --out whole.{ending}"));
            shell.ok(&format!("merge 2.json 0.json 1.json --out merged.{ending}"));
            // An .npz records its request, and that of a shard asks for sentences too.
            let [whole, merged] = ["whole", "merged"].map(|name| shell.read(&format!("{name}.{ending}")));
            match ending {
                "npz" => assert_eq!(arrays(&whole), arrays(&merged)),
                _ => assert!(whole == merged, "{options}: .{ending}"),
            }
        }
        assert_eq!(shell.json("merged.json")["explanations"].as_array().unwrap().len(), 161);
    }
}

/// The names and checksums of all arrays but the settings.
fn arrays(npz: &[u8]) -> Vec<(String, u32)> {
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(npz)).unwrap();
    let entry = |index| archive.by_index(index).map(|file| (file.name().unwrap().to_string(), file.crc32())).unwrap();
    let entries: Vec<_> = (0..zip::ZipArchive::new(std::io::Cursor::new(npz)).unwrap().len()).map(entry).collect();
    assert!(entries.iter().any(|(name, _)| name == "attributions.npy"));
    entries.into_iter().filter(|(name, _)| name != "settings.npy").collect()
}

#[test]
fn missing_repeated_and_mismatched_shards_are_refused() {
    let shell = with_model("three");
    let parts = [
        ("a", "--shard 0/2"),
        ("b", "--shard 1/2"),
        ("third", "--shard 1/3"),
        ("mean", "--shard 1/2 --baseline mean"),
        ("whole", ""),
    ];
    parts.into_iter().for_each(|(name, options)| drop(shell.ok(&format!("{SHARDED} {options} --out {name}.json"))));
    let mut cut = shell.json("b.json");
    cut["explanations"].as_array_mut().unwrap().pop();
    shell.write("cut.json", cut.to_string());
    for (parts, fragment) in [
        ("a.json", "a shard is missing: 1/2"),
        ("a.json b.json a.json", "the shard 0/2 is repeated"),
        ("a.json third.json", "count is 2 in one and 3"),
        ("a.json mean.json", "baseline is \"contrast\" in one and \"mean\""),
        ("a.json whole.json", "made without --shard"),
        ("a.json cut.json", "cut.json: it holds 80 rows, and its shard has 81"),
    ] {
        shell.fails(&format!("merge {parts} --out x.json"), fragment);
    }
    assert!(!shell.path("x.json").exists());
    shell.fails("explain --data three --shard 0/2 --out x.json", "--model");
    shell.fails(&format!("{SHARDED} --shard 2/2 --out x.json"), "from 0 to N − 1");
}

#[test]
fn more_shards_than_rows_still_merge() {
    let (shell, line) = (with_model("three"), "--device cpu explain --data three --rows 4,9 --model m.safetensors");
    (0..3).for_each(|index| drop(shell.ok(&format!("{line} --shard {index}/3 --out {index}.json"))));
    shell.ok("merge 0.json 1.json 2.json --out merged.json");
    shell.ok(&format!("{line} --out whole.json"));
    assert!(shell.read("merged.json") == shell.read("whole.json"));
}

#[test]
fn a_row_that_the_model_fails_on_does_not_end_the_run() {
    let shell = Shell::new();
    shell.write("m.onnx", fixture("methods/relu.onnx"));
    shell.write("data.csv", "a,b,c,d,e\n1,0,1,0,1\n0,1,0,1,0\n");
    shell.write("rows.csv", "a,b,c,d,e\n1,2,3,4,5\n3e38,3e38,3e38,3e38,3e38\n5,4,3,2,1\n");
    shell.ok("explain --data data.csv --model m.onnx --std 0.001 --samples rows.csv --baseline zero --out x.json");
    let statuses = [0, 1, 2].map(|row| shell.json("x.json")["explanations"][row]["status"].clone());
    assert_eq!(statuses, ["ok", "failed", "ok"]);
}
