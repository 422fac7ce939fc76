"""A fitted scikit-learn model, converted to ONNX by skl2onnx."""

import copy
import numbers
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._core import Error
from ._onnx import with_names
from ._rows import Array, is_frame


def to_onnx(model: Any) -> bytes:
    try:
        import skl2onnx
        from skl2onnx.common.data_types import FloatTensorType, StringTensorType
    except ImportError as error:
        raise ImportError("a scikit-learn model needs skl2onnx: pip install 'skl2onnx>=1.20'") from error
    from sklearn.utils.validation import check_is_fitted

    model = copy.deepcopy(getattr(model, "best_estimator_", model))
    check_is_fitted(model)
    names, parts = getattr(model, "feature_names_in_", None), list(_parts(model))
    texts = {name for part in parts for name in _settle_texts(part)}
    inputs = [("x", FloatTensorType([None, model.n_features_in_]))]
    if names is not None and (texts or any(hasattr(part, "transformers_") for part in parts)):
        inputs = [(name, (StringTensorType if name in texts else FloatTensorType)([None, 1])) for name in names]
    try:
        onnx = skl2onnx.convert_sklearn(model, "model", inputs).SerializeToString()
    except (RuntimeError, NotImplementedError, TypeError, ValueError) as error:
        raise Error(f"skl2onnx cannot convert the model: {str(error).splitlines()[0]}") from error
    return onnx if names is None else with_names(onnx, "feature_names", names)


def _parts(model: Any) -> Iterator[Any]:
    yield model
    for _, part, *_ in getattr(model, "steps", None) or getattr(model, "transformers_", []):
        yield from _parts(part)


def _settle_texts(part: Any) -> list[str]:
    """The columns of an imputer or an encoder that has seen text. skl2onnx needs all that it knows to be text then."""
    fillings, categories = list(getattr(part, "statistics_", [])), getattr(part, "categories_", [])
    if not any(isinstance(value, str) for values in [fillings, *categories] for value in values):
        return []
    if fillings:
        part.statistics_, part.missing_values = _as_texts(fillings), _as_texts([part.missing_values])[0]
    else:
        part.categories_ = [_as_texts(own) for own in categories]
    return list(getattr(part, "feature_names_in_", []))


def _as_texts(values: Any) -> Array:
    """As the core writes a frame's cells."""

    def text(value: Any) -> str:
        if isinstance(value, numbers.Real | np.bool_):
            return "" if np.isnan(float(value)) else np.format_float_positional(float(value), trim="-")
        return "" if value is None else str(value)

    return np.array([text(value) for value in values], object)


def predictions(model: Any, rows: Any) -> tuple[str, Array | None]:
    """A method's name and what it gives, for the core to check the conversion by. `None` if it cannot tell."""
    from sklearn.base import is_regressor

    method = "predict" if is_regressor(model) else "predict_proba"
    if isinstance(rows, str) or not hasattr(model, method):
        return method, None
    try:
        if is_frame(rows) and hasattr(model, "feature_names_in_"):
            rows = rows[list(model.feature_names_in_)]
        with warnings.catch_warnings(action="ignore"):
            return method, getattr(model, method)(rows if is_frame(rows) else rows.reshape(-1, model.n_features_in_))
    except (KeyError, TypeError, ValueError):
        # The core says better what is wrong with such rows, or mends them.
        return method, None
