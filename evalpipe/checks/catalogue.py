"""Every analysis of the predictions. Within a severity, findings keep this order."""

from importlib import import_module

from evalpipe.checks.analysis import Analysis
from evalpipe.measure.evaluate import Evaluation

_MODULES = (
    "rows.selective_labels",
    "rows.unpredicted",
    "rows.unknown_levels",
    "rows.unknown_labels",
    "rows.undeclared_text",
    "comparisons",
    "swaps",
    "curves",
    "benefit",
    "confidence",
    "skill",
    "best_of_many",
    "rows.sample_size",
    "levels.slices",
    "levels.periods",
    "levels.grades",
    "diagnosis.segments",
    "diagnosis.importance",
    "diagnosis.labels",
    "diagnosis.examples",
    "calibration",
    "answering",
    "resampling",
    "overfit",
    "rows.balance",
)

ANALYSES: list[Analysis[Evaluation]] = [
    import_module(f"evalpipe.checks.{name}").ANALYSIS for name in _MODULES
]
