"""Measures as the records of the results document."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from evalpipe.evaluation.design import Design, Scope
from evalpipe.evaluation.measure import Measure
from evalpipe.metrics.sweep import Floats
from evalpipe.results.document import Band, Candidate, Column, Estimate


def column(values: Floats | None, size: int = 0) -> Column:
    """Flat, with null for what is undefined."""
    if values is None:
        return [None] * size
    return [value if math.isfinite(value) else None for value in np.ravel(values).tolist()]


def band(measure: Measure) -> Band:
    value, low, high = (column(part) for part in (measure.value, *measure.bounds()))
    return Band(value=value, low=low, high=high)


def places(measure: Measure, scope: Scope, candidate: Candidate) -> list[dict[str, Any]]:
    """The keys of each of a measure's values, in the order of its flattened arrays."""
    sliced = scope.role != "all"
    shared = {
        "model": candidate.model,
        "resampling": candidate.resampling,
        "threshold": measure.threshold.name if measure.threshold else None,
        "slice": scope.name if sliced else None,
        "metric": measure.metric.id,
    }
    return [
        shared | {"level": level if sliced else None, "class": name}
        for level in scope.levels
        for name in measure.classes
    ]


def estimates(
    measures: Iterable[Measure], scope: Scope, candidate: Candidate, design: Design
) -> list[Estimate]:
    return [record for m in measures for record in _estimates(m, scope, candidate, design)]


def _estimates(
    measure: Measure, scope: Scope, candidate: Candidate, design: Design
) -> Iterable[Estimate]:
    width, size = len(measure.classes), measure.value.size
    figures = (column(part, size) for part in (measure.value, measure.se, *measure.bounds()))
    rows = np.nan_to_num(measure.n).round().astype(int).ravel().tolist()
    for position, (keys, n, value, se, low, high) in enumerate(
        zip(places(measure, scope, candidate), rows, *figures, strict=True)
    ):
        note = measure.notes.get(divmod(position, width))
        if value is None:
            se = low = high = None
            note = _why_undefined(measure, keys["class"], design)
        elif measure.method and (low is None or high is None):
            low = high = None
            where = " lie where the classes overlap" * (measure.metric.interval == "student")
            note = f"Too few rows{where} to give an interval."
        yield Estimate(
            **keys,
            cutoff=measure.threshold.cutoff if measure.threshold else None,
            value=value,
            se=se,
            low=low,
            high=high,
            method=None if low is None else measure.method,
            n=n,
            note=note,
        )


def _why_undefined(measure: Measure, name: str | None, design: Design) -> str:
    if name is None and design.positive is not None:
        name = design.classes[design.positive]
    others = [other for other in design.classes if other != name]
    metric, reason = measure.metric, measure.reason
    if measure.fold_values is not None and metric.fold_mean:
        reason = "it is a mean over folds, and no fold has both {positive} and other rows"
    reason = (reason or metric.undefined).format(
        positive="each class" if name is None else f"“{name}”",
        negative=f"“{others[0]}”" if len(others) == 1 else "of another class",
    )
    return f"Undefined: {reason}."
