"""Every analysis of the predictions. Within a severity, findings keep this order."""

from importlib import import_module

from evalpipe.analyses.analysis import Analysis
from evalpipe.evaluation.evaluate import Evaluation

_MODULES = (
    "comparisons",
    "curves",
    "benefit",
    "confidence",
    "skill",
    "sample_size",
    "slices",
    "periods",
    "calibration",
    "resampling",
    "overfit",
    "balance",
)

ANALYSES: list[Analysis[Evaluation]] = [
    import_module(f"evalpipe.analyses.{name}").ANALYSIS for name in _MODULES
]
