#!/usr/bin/env bash
#SBATCH --job-name footpoint
#SBATCH --ntasks 1
#SBATCH --requeue
#SBATCH --open-mode append
# One task of the array. scripts/slurm/submit gives the arguments.
set -euo pipefail
footpoint=$1 shards=$2 part="$3/part-$SLURM_ARRAY_TASK_ID.json"
shift 3

# A part appears only when it is whole.
[ ! -e "$part" ] || exit 0
export RAYON_NUM_THREADS="$SLURM_CPUS_PER_TASK"
exec "$footpoint" explain "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$part"
