"""Intervals under cross-validation: for the mean performance, on new rows, of the fitted models.

Each row is tested by a model that has not seen it, so the pooled interval nearly holds as it is:
Bayle, Bayle, Janson and Mackey (2020), arXiv:2007.12671.
"""

from dataclasses import replace

from evalpipe.measure.design import Design
from evalpipe.measure.estimate.measure import Measure
from evalpipe.metrics.arrays import Floats


def widened_for_folds(measure: Measure, design: Design, fold_values: Floats | None) -> Measure:
    """The measure with its interval widened for the training rows that the folds share."""
    if design.folds == 1 or measure.se is None:
        return measure
    wider = 1 if measure.metric.of_labels_alone else design.shared_rows
    return replace(
        measure,
        method=f"{measure.method}, pooled over folds",
        se=measure.se * wider,
        stretch=measure.stretch * wider,
        fold_values=fold_values,
    )
