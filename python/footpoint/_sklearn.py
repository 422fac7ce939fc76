"""A fitted scikit-learn model, converted to ONNX by skl2onnx."""

import copy
import numbers
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._core import Error
from ._onnx import with_names
from ._rows import Array, is_a, is_frame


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


def without_threshold(model: Any, settings: dict[str, Any]) -> Any:
    """The classifier inside one with a tuned or fixed threshold. That goes into the settings, unless they have one."""
    if isinstance(model, list | tuple):
        is_named = settings.get("threshold") is not None
        each = [{} if not is_named else settings for _ in model]
        models = [without_threshold(one, own) for one, own in zip(model, each, strict=True)]
        if any(own != each[0] for own in each):
            raise Error("the models have different thresholds. Name one for all of them with threshold=")
        settings |= each[0] if each else {}
        return models
    if not is_a(model, "sklearn.base", "BaseEstimator"):
        return model
    inner = getattr(model, "best_estimator_", model)
    if steps := getattr(inner, "steps", None):
        inner = copy.copy(inner)
        inner.steps = [*steps[:-1], (steps[-1][0], without_threshold(steps[-1][1], settings))]
        return model if inner.steps[-1][1] is steps[-1][1] else inner
    kinds = ("TunedThresholdClassifierCV", "FixedThresholdClassifier")
    if not any(is_a(inner, "sklearn.model_selection", kind) for kind in kinds):
        return model
    classifier: Any = getattr(inner, "estimator_", inner.estimator)
    classifier = classifier.estimator if type(classifier).__name__ == "FrozenEstimator" else classifier
    if settings.get("threshold") is None:
        if inner.response_method == "decision_function" or not hasattr(classifier, "predict_proba"):
            raise Error("the model's threshold is on its decision function. Give it as a probability, with threshold=")
        if hasattr(inner, "best_threshold_"):
            event, threshold = inner._curve_scorer._get_pos_label(), inner.best_threshold_
        else:
            event, threshold = inner.pos_label, 0.5 if inner.threshold == "auto" else inner.threshold
        settings["threshold"] = float(threshold) if event is None else {str(event): float(threshold)}
    return classifier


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


def predictions(model: Any, rows: Any, set_aside: list[str]) -> tuple[str, Array | None]:
    """A method's name and what it gives, for the core to check the conversion by. `None` if it cannot tell."""
    from sklearn.base import is_regressor

    method = "predict" if is_regressor(model) else "predict_proba"
    if isinstance(rows, str) or not hasattr(model, method):
        return method, None
    try:
        if is_frame(rows) and hasattr(model, "feature_names_in_"):
            rows = rows[list(model.feature_names_in_)]
        elif is_frame(rows):
            others = {name.casefold() for name in set_aside}
            rows = rows[[name for name in rows.columns if str(name).casefold() not in others]]
        with warnings.catch_warnings(action="ignore"):
            return method, getattr(model, method)(rows if is_frame(rows) else rows.reshape(-1, model.n_features_in_))
    except (KeyError, TypeError, ValueError):
        # The core says better what is wrong with such rows, or mends them.
        return method, None
