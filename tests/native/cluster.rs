//! The scripts for clusters, with stand-ins for Slurm's and NVIDIA's programs.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::shell::Shell;

/// What a line of bash prints, with these scripts as programs. `$REPO` is the repository.
fn printed(programs: &[(&str, &str)], line: &str) -> String {
    let shell = Shell::new();
    for (name, script) in programs {
        shell.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(shell.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(shell.0.path()).env_clear();
    bash.env("PATH", format!("{}:/usr/bin:/bin", shell.0.path().display())).env("HOME", shell.0.path());
    String::from_utf8(bash.env("REPO", env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout).unwrap()
}

#[test]
fn the_merge_asks_for_a_gpu_only_if_its_binary_needs_the_driver() {
    let sbatch = r#"echo "[$SBATCH_PARTITION $SBATCH_GRES $(echo "$@" | grep -o '[a-z]*-build')]" >&2; echo 7"#;
    for (variables, wanted) in [
        ("", "[gpu gpu:1 cuda-build]\n[gpu gpu:1 cuda-build]"),
        ("MERGE_FOOTPOINT=cpu-build", "[gpu gpu:1 cuda-build]\n[  cpu-build]"),
        (
            "SBATCH_GRES=gpu:a:1 MERGE_FOOTPOINT=cpu-build MERGE_PARTITION=day",
            "[gpu gpu:a:1 cuda-build]\n[day  cpu-build]",
        ),
        ("DEVICE=cpu FOOTPOINT=cpu-build", "[gpu  cpu-build]\n[gpu  cpu-build]"),
        ("MERGE_FOOTPOINT=absent", "absent is not a program; set MERGE_FOOTPOINT"),
    ] {
        let line = format!(
            "SBATCH_PARTITION=gpu FOOTPOINT=cuda-build {variables} $REPO/scripts/slurm/submit 2 x.npz --data d"
        );
        let log = printed(&[("sbatch", sbatch), ("cuda-build", ""), ("cpu-build", "")], &line);
        assert!(log.starts_with(wanted), "{variables}: {log}");
    }
}

#[test]
fn the_toolkit_is_chosen_by_the_driver_and_the_card() {
    let smi = |driver: &str, card: &str| {
        format!(
            "case $1 in --query*) echo {card};; *) echo '| Driver Version: 550.1   CUDA Version: {driver}  |';; esac"
        )
    };
    let run = |programs: &[(&str, &str)], function: &str| {
        printed(programs, &format!("set -euo pipefail; source $REPO/scripts/tools.sh; {function}"))
    };
    for (driver, card, wanted) in [
        ("12.4", "8.0", "12.4"),
        ("12.7", "9.0", "12.6"),
        ("13.2", "10.0", "13.0"),
        ("13.0", "7.0", "12.9"),
        ("11.8", "8.0", "supports only CUDA 11.8"),
    ] {
        let log = run(&[("nvidia-smi", &smi(driver, card))], "cuda_for_this_machine");
        assert!(log.contains(wanted), "{driver}, {card}: {log}");
    }
    let nvcc = "echo 'Cuda compilation tools, release 12.8, V12.8.93'";
    let log = run(&[("nvidia-smi", &smi("12.4", "8.0")), ("nvcc", nvcc)], "need_cuda");
    assert!(log.contains("CUDA 12.8, whose kernels this driver cannot run: it supports only 12.4"), "{log}");
}
