"""footpoint's arrays against NumPy's own reader and writer. FOOTPOINT names the binary."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np


class NumPyFiles(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def footpoint(self, line):
        done = subprocess.run([os.environ["FOOTPOINT"], *line.split()], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def as_read(self, name):
        self.footpoint(f"data {name} --out read.npz")
        return dict(np.load(self.folder / "read.npz"))

    def test_every_number_type_and_order(self):
        x = np.arange(60).reshape(5, 2, 3, 2) * 7 % 100
        for kind in ["f2", "f4", "f8", ">f4", ">f8", "i1", "i2", ">i4", "i8", "u1", ">u2", "u4", "u8", "?"]:
            for order in "CF":
                with self.subTest(kind=kind, order=order):
                    np.save(self.folder / "x.npy", x.astype(kind, order=order))
                    np.testing.assert_array_equal(self.as_read("x.npy")["x"], x.astype(kind))

    def test_every_form_of_labels(self):
        y, texts = np.array([2, 0, 1, 2]), np.array(["é", "b", "ab", "é"])
        forms = [
            (y, y),
            (y.astype(float), y),
            (y[:, None], y),
            (np.eye(3)[y], y),
            (y > 0, [1, 0, 1, 1]),
            (texts, texts),
        ]
        for saved, wanted in [*forms, (np.array([b"a", b"bc", b"a", b"a"]), ["a", "bc", "a", "a"])]:
            with self.subTest(saved=saved):
                np.savez_compressed(self.folder / "d.npz", X=np.ones((4, 2)), y=saved)
                np.testing.assert_array_equal(self.as_read("d.npz")["y"], wanted)

    def test_a_result_holds_the_same_numbers_as_its_json(self):
        for ending in ["json", "npz"]:
            self.footpoint(f"explain --data three --fix x1,x2 --path-points 3 --out x.{ending}")
        arrays, result = np.load(self.folder / "x.npz"), json.loads((self.folder / "x.json").read_text())
        rows = result["explanations"]
        self.assertEqual(arrays["status"].tolist(), [row["status"] for row in rows])
        self.assertEqual(set(arrays["status"]), {"ok", "no_boundary"})
        self.assertEqual([arrays[name].tolist() for name in ["features", "classes"]], [["x1", "x2", "x3"], ["0", "1"]])
        self.assertEqual(json.loads(arrays["settings"].item())["data_sha256"], result["settings"]["data_sha256"])
        is_ok = arrays["status"] == "ok"
        names = "row target against sample baseline delta cumulated_gradients attributions score baseline_score"
        for name in [*names.split(), "completeness_gap", "distance", "crossings", "probabilities"]:
            wanted = np.array([row[name] for row in rows if row["status"] == "ok"], dtype=arrays[name].dtype)
            np.testing.assert_array_equal(arrays[name][is_ok], wanted, err_msg=name)
        self.assertTrue(np.isnan(arrays["attributions"][~is_ok]).all() and (arrays["target"][~is_ok] == -1).all())
        np.testing.assert_allclose(arrays["path_score"][:, 0], arrays["baseline_score"])

    def test_boundary_samples(self):
        self.footpoint("boundary --data cancer --count 40 --out b.npz")
        arrays = np.load(self.folder / "b.npz")
        self.assertEqual(arrays["baselines"].shape, (40, 30))
        np.testing.assert_allclose(arrays["score"], 0.5, atol=0.001)
