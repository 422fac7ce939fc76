"""Runs the binary and the peers, and times them."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(_SCRATCH.name)
MODELS = Path(__file__).parent.parent / "www" / "models"


@dataclass
class Usage:
    seconds: float
    megabytes: float
    log: str


def footpoint(line: str, repeats: int = 1) -> Usage:
    """The fastest of some runs of the whole process. Only the first has its memory watched, which takes CPU time."""
    runs: list[Usage] = []
    for _ in range(repeats):
        # Replacing a file also frees the old one, which a first run does not.
        (FOLDER / "out.npz").unlink(missing_ok=True)
        start, peak = time.perf_counter(), 0.0
        command = [os.environ["FOOTPOINT"], *line.split()]
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(command, cwd=FOLDER, stdout=log, stderr=log)
            # A child's own accounting starts from this large process's peak, so the kernel's mark is read instead.
            while not runs and not ended(process):
                peak = max(peak, high_water_mark(process.pid))
            process.wait()
            log.seek(0)
            runs.append(Usage(time.perf_counter() - start, peak, log.read()))
        if process.returncode:
            raise RuntimeError(runs[-1].log)
    return Usage(min(run.seconds for run in runs), runs[0].megabytes, runs[0].log)


def ended(process: subprocess.Popen[bytes]) -> bool:
    time.sleep(0.002)
    return process.poll() is not None


def high_water_mark(pid: int) -> float:
    """In megabytes, on Linux. Elsewhere 0."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0.0
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))


def result(name: str = "out.npz") -> dict[str, Array]:
    return dict(np.load(FOLDER / name))


def fastest(*variants: Callable[[], Any], repeats: int = 2) -> tuple[float, Any]:
    """The best time of any variant, without imports or loading, and what that run returned."""
    runs = []
    for variant in variants * repeats:
        start = time.perf_counter()
        value = variant()
        runs.append((time.perf_counter() - start, value))
    return min(runs, key=lambda run: run[0])


def need_agreement(ours: Array, theirs: Array, limit: float) -> float:
    error = float(np.linalg.norm(ours.ravel() - theirs.ravel()) / np.linalg.norm(theirs))
    if not error <= limit:
        raise AssertionError(f"the results differ by {error:.1e}, past {limit:.0e}")
    return error


def report(work: str, ours: float, unit: str, peers: dict[str, float], remark: str) -> None:
    ratios = "; ".join(f"{peer} {time:.3g} {unit}, ratio {time / ours:.3g}" for peer, time in peers.items())
    print(f"{work}: footpoint {ours:.3g} {unit}; {ratios}. {remark}", flush=True)
