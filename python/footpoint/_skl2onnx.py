"""Converts a scikit-learn model to ONNX."""

import copy
import warnings
from typing import Any

from ._core import Error
from ._onnx import with_names
from ._pipelines import as_texts, parts


def to_onnx(model: Any) -> bytes:
    try:
        import skl2onnx
        from skl2onnx.common.data_types import FloatTensorType, StringTensorType
    except ImportError as error:
        raise ImportError("a scikit-learn model needs skl2onnx for that: pip install 'skl2onnx>=1.20'") from error

    model = copy.deepcopy(model)
    names, all_parts = getattr(model, "feature_names_in_", None), list(parts(model))
    texts = {name for part in all_parts for name in _settle_texts(part)}
    inputs = [("x", FloatTensorType([None, model.n_features_in_]))]
    if names is not None and (texts or any(hasattr(part, "transformers_") for part in all_parts)):
        inputs = [(name, (StringTensorType if name in texts else FloatTensorType)([None, 1])) for name in names]
    try:
        with warnings.catch_warnings(action="ignore"):
            onnx = skl2onnx.convert_sklearn(model, "model", inputs).SerializeToString()
    # Its converters fail with errors of every kind.
    except Exception as error:
        raise Error(f"skl2onnx cannot convert the model: {str(error).partition(chr(10))[0]}") from error
    return onnx if names is None else with_names(onnx, "feature_names", names)


def _settle_texts(part: Any) -> list[str]:
    """The columns of an imputer or an encoder that has seen text. skl2onnx needs all that it knows to be text then."""
    fillings, categories = list(getattr(part, "statistics_", [])), getattr(part, "categories_", [])
    if not any(isinstance(value, str) for values in [fillings, *categories] for value in values):
        return []
    if fillings:
        part.statistics_, part.missing_values = as_texts(fillings), as_texts([part.missing_values])[0]
    else:
        part.categories_ = [as_texts(own) for own in categories]
    return list(getattr(part, "feature_names_in_", []))
