#!/usr/bin/env bash
#SBATCH --job-name footpoint-merge
#SBATCH --ntasks 1
# Joins the parts. scripts/slurm/submit gives the arguments.
set -euo pipefail
footpoint=$1 folder=$2 out=$3

"$footpoint" merge "$folder"/part-*.json --out "$out"
# Parts that stayed would pass for those of a later run on changed files.
rm "$folder"/part-*.json "$folder/command"
