"""One input's or one channel's share of a result's arrays."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._core import kind_of
from ._rows import Array

BY_FEATURE = (
    *("sample", "baseline", "delta", "cumulated_gradients", "attributions"),
    *("path_gradient", "reference", "opposing", "from_mean", "filled"),
)


def of_input(arrays: Mapping[str, Array], header: dict[str, Any], own: dict[str, Any]) -> tuple[dict[str, Array], Any]:
    """The arrays and the header of a result with only this input. The others count toward its baseline's score."""
    first, end = own["first"], own["first"] + math.prod(own["shape"])

    def column_at(feature: int) -> int:
        return feature - sum(
            len(one["features"]) - 1 for one in header.get("groups", []) if one["features"][0] < feature
        )

    groups = [one for one in header.get("groups", []) if first <= one["features"][0] < end]
    groups = [one | {"features": [feature - first for feature in one["features"]]} for one in groups]
    columns, part = slice(column_at(first), column_at(end)) if groups else slice(0), {}
    for name, values in arrays.items():
        is_by_column = name.startswith("column_")
        part[name] = values[..., first:end] if name in BY_FEATURE else values[:, columns] if is_by_column else values
    part["baseline_score"] = arrays["score"] - np.nansum(part["attributions"], 1)
    if "from_mean" in arrays:
        others = np.nansum(arrays["from_mean"], 1) - np.nansum(part["from_mean"], 1)
        part["from_mean_baseline_score"] = arrays["from_mean_baseline_score"] + others
    part.pop("shares", None)
    names = {"features": header["features"][first:end], "columns": header.get("columns", [])[columns], "groups": groups}
    kind = kind_of(own["shape"], own["space"] is None)
    about = {"shape": own["shape"], "kind": kind, "space": own["space"] or {}, "inputs": [], "input": own}
    return part, header | names | about
