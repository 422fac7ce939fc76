//! The commands.

use clap::{CommandFactory, Parser, Subcommand};

use super::{device, flags, jobs};
use crate::settings::SEED;

/// Explain a neural classifier with Integrated Gradients from a point of its decision boundary
#[derive(Parser)]
#[command(name = "footpoint", version, max_term_width = 120)]
#[command(after_help = "Examples:
  footpoint explain --data cancer --baseline contrast --rows 7
  footpoint report --data table.csv --label diagnosis --model model.onnx --out report.html
  footpoint map --data spiral --row 0 --out spiral.svg")]
pub(super) struct Arguments {
    /// cpu, cuda or cuda:N [default: the GPU in a CUDA build]
    #[arg(long, global = true, help_heading = "General")]
    pub device: Option<device::Choice>,
    #[command(subcommand)]
    pub command: Option<OtherCommand>,
}

pub(super) fn command() -> clap::Command {
    let others = Arguments::command().mut_subcommands(|other| other.display_order(100));
    others.arg(flags::flag(&SEED, &0_u64).global(true)).subcommands(jobs::commands())
}

/// The commands that are not one job.
#[derive(Subcommand)]
pub(super) enum OtherCommand {
    /// Describe a model's file: its inputs, outputs, classes and size, and all that is not supported in it
    #[command(after_help = "Examples:
  footpoint model model.onnx")]
    Model(super::inspect::Inspecting),
    /// Reproduce the paper on Informed Baseline Search: its table, figures and claims
    #[command(after_help = "Examples:
  footpoint reproduce --quick --out quick
  footpoint reproduce --out paper
  footpoint reproduce --only custom,spiral --out paper")]
    Reproduce(super::reproduce::Reproducing),
    /// Join the shards of explain into one result
    #[command(after_help = "Examples:
  footpoint explain --data table.csv --model model.onnx --shard 0/2 --out part-0.json
  footpoint explain --data table.csv --model model.onnx --shard 1/2 --out part-1.json
  footpoint merge part-*.json --out result.npz")]
    Merge(super::merge::Merging),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Examples:
  footpoint completions bash > ~/.local/share/bash-completion/completions/footpoint
  footpoint completions fish > ~/.config/fish/completions/footpoint.fish")]
    Completions {
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
}
