"""The benchmarks. scripts/bench installs what they need and starts this."""

import os
import sys

import counterfactuals
import defaults
import gpu
import outside
import package
import quality
import scans
import speed
import truth

PARTS = [speed.search, speed.mlp, speed.cnn, speed.training, speed.resnet, speed.vit, speed.volumes]
PARTS += [defaults.cohort, defaults.expected, defaults.refinement]
PARTS += [speed.contrast, speed.scaling, scans.scans, scans.cohorts, package.python, speed.browser]
PARTS += [quality.coverage, quality.baselines, truth.truth, quality.steadiness, quality.umap]
PARTS += [counterfactuals.dice, outside.outside]

if __name__ == "__main__":
    by_name = {part.__name__: part for part in [*PARTS, outside.tris, outside.shapley, outside.text, gpu.gpu]}
    names = [own for own in sys.argv[1:] if not own.endswith(".tsv")]
    for path in set(sys.argv[1:]) - set(names):
        os.environ["SST2"] = path
    if unknown := set(names) - set(by_name):
        sys.exit(f"there is no part {', '.join(unknown)}; the parts are {', '.join(by_name)}")
    for name in names or [part.__name__ for part in PARTS]:
        by_name[name]()
