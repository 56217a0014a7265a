"""A metric's values for every level of a scope, with what is needed to put intervals on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from evalpipe.evaluation.bootstrap import Bootstrap
from evalpipe.evaluation.design import Design
from evalpipe.evaluation.intervals import (
    Bounds,
    corrected_fold_error,
    defined_mean,
    percentiles,
    spread,
    t_over_z,
)
from evalpipe.metrics import Metric
from evalpipe.metrics.sweep import Floats, divide
from evalpipe.results.document import Threshold

_EXPECTED_DEGREES = 4  # how many folds' worth of evidence the expected fold error counts for

ALL_CLASSES = (None,)
Classes = Sequence[str | None]
MeasureKey = tuple[str, str | None, bool]


@dataclass(frozen=True)
class Measure:
    """Arrays are by [level, class]; NaN is undefined. Replicates have one more axis in front."""

    metric: Metric
    value: Floats
    n: Floats
    threshold: Threshold | None = None
    classes: Classes = ALL_CLASSES
    method: str | None = None
    se: Floats | None = None
    # The interval when the normal quantile is multiplied by the argument.
    bounds_at: Callable[[Floats], Bounds] | None = None
    stretch: Floats | float = 1.0
    excess: Floats | float = 0.0  # how far the value may run high, beyond its noise
    shared_error: Floats | float = 0.0  # under cross-validation, what all the fits have in common
    replicates: Floats | None = None
    effective_rows: Floats | None = None  # of a proportion: independent rows that say as much
    denominator: Floats | None = None  # of a proportion, weighted
    fold_values: Floats | None = None  # [fold, class]
    reason: str | None = None  # why it is undefined, if not the metric's usual reason
    notes: dict[tuple[int, int], str] = field(default_factory=dict)

    @property
    def key(self) -> MeasureKey:
        threshold = self.threshold.name if self.threshold else None
        return self.metric.id, threshold, self.classes[0] is not None

    def bounds(self, wider: float = 1.0) -> Bounds:
        """The interval, which holds the value and stays inside the metric's range."""
        if self.bounds_at is None:
            return self.value * np.nan, self.value * np.nan
        with np.errstate(all="ignore"):
            low, high = self.bounds_at(np.ones_like(self.value) * self.stretch * wider)
        least, most = self.metric.range
        return np.minimum(np.maximum(low - self.excess, least), self.value), np.maximum(
            np.minimum(high, most), self.value
        )


def with_bootstrap_interval(measure: Measure, bootstrap: Bootstrap) -> Measure:
    assert measure.replicates is not None
    value, replicates, design = measure.value, measure.replicates, bootstrap.design
    error = spread(replicates)
    if measure.metric.interval in ("normal", "student"):
        method, below, above = "Bayesian bootstrap (normal)", design.z * error, design.z * error
    else:
        low, high = percentiles(replicates, design.confidence)
        method, below, above = "Bayesian bootstrap", value - low, high - value
        if measure.metric.interval == "debiased":
            # These run high on small samples. The replicates show only part of that; the rest
            # shrinks as the bias of a maximum does, and its factor was set by simulation.
            bias = np.maximum(defined_mean(replicates) - value, 0)
            unseen = 1.5 * error * np.cbrt(np.nan_to_num(divide(error, np.maximum(value, error))))
            below, above = below + 2 * bias + unseen, above - bias
            method = "Bayesian bootstrap (bias allowed for)"
        # Near a perfect score, pseudo-rows can put every replicate on the worse side of the value.
        below, above = np.maximum(below, error / 2), np.maximum(above, error / 2)
    return replace(
        measure,
        method=method + (" over groups" if design.grouped else ""),
        se=error * bootstrap.inflation,
        bounds_at=lambda stretch: (value - stretch * below, value + stretch * above),
        stretch=bootstrap.stretch,
    )


def averaged(metric: Metric, by_class: Measure, bootstrap: Bootstrap) -> Measure:
    """The mean over the classes for which the measure is defined. The others are named."""
    assert metric.averages and by_class.replicates is not None
    weighted, defined = metric.averages[1] == "weighted", np.isfinite(by_class.value)
    weights = bootstrap.weight if weighted else 1.0
    replicate_weights = bootstrap.class_replicates if weighted else 1.0
    notes = {
        (int(level), 0): "Leaves out the classes for which it is undefined: "
        + ", ".join(str(name) for name in compress(by_class.classes, ~defined[level]))
        + "."
        for level in np.flatnonzero(~defined.all(axis=1))
    }
    replicates = np.where(defined, by_class.replicates, np.nan)
    measure = Measure(
        metric,
        defined_mean(by_class.value, weights, axis=-1)[..., None],
        bootstrap.rows,
        by_class.threshold,
        replicates=defined_mean(replicates, replicate_weights, axis=-1)[..., None],
        excess=defined_mean(by_class.excess + 0 * by_class.value, weights, axis=-1)[..., None],
        notes=notes,
    )
    return with_bootstrap_interval(measure, bootstrap)


def widened_for_folds(measure: Measure, design: Design, fold_values: Floats | None) -> Measure:
    """Allows for the fits varying too, which an interval from pooled predictions ignores.

    The corrected fold error is expected to be the pooled error times a known factor. A few folds
    measure it poorly, so the interval uses both, and is never narrower than the pooled one. A
    slice has no fold values, and uses the expected error alone. What the folds share is added.
    """
    if design.folds == 1 or measure.se is None:
        return measure
    shared = np.nan_to_num(divide(measure.shared_error, measure.se)) ** 2
    factor = np.full_like(measure.value, np.sqrt(design.fold_inflation))
    stretch = np.sqrt(factor**2 + shared)
    how = "widened for cross-validation"
    if fold_values is not None:
        error = corrected_fold_error(fold_values, design.folds, design.test_to_train)
        factor = np.where(np.isnan(error), factor, np.nan_to_num(divide(error, measure.se)))
        degrees = design.folds - 1 + _EXPECTED_DEGREES
        variance = (design.folds - 1) * factor**2 + _EXPECTED_DEGREES * design.fold_inflation
        stretch = np.sqrt(variance / degrees + shared) * t_over_z(degrees, design.confidence)
        how = "corrected fold variance"
    return replace(
        measure,
        method=f"{measure.method}, {how}",
        se=measure.se * np.maximum(factor, 1),
        stretch=measure.stretch * np.maximum(stretch, 1),
        fold_values=fold_values,
    )
