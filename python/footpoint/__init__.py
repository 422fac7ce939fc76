"""Explains a classifier with Integrated Gradients from its decision boundary.

result = footpoint.explain(model, data, samples)
result.plot()
"""

from ._core import VERSION, Error
from ._explainer import Explainer, baselines, compare, explain
from ._playground import Playground, playground
from ._report import Report, report
from ._results import Comparison, Doubt, Result, concat, load

__version__ = VERSION
__all__ = [
    "Comparison",
    "Doubt",
    "Error",
    "Explainer",
    "Playground",
    "Report",
    "Result",
    "baselines",
    "compare",
    "concat",
    "explain",
    "load",
    "playground",
    "report",
]
