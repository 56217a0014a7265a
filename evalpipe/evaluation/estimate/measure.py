"""A metric's values for every level of a scope, with what is needed to put intervals on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from evalpipe.evaluation.estimate.bootstrap import Bootstrap
from evalpipe.evaluation.intervals.spread import Ends, deviation, percentiles
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, defined_mean, divide
from evalpipe.metrics.engine import Form
from evalpipe.results.document import Threshold, WhyUndefined


@dataclass(frozen=True)
class Measure:
    """Arrays are by [level, column of the form]. Replicates have one more axis in front."""

    form: Form
    value: Floats  # NaN where it is undefined
    n: Floats
    threshold: Threshold | None = None
    method: str | None = None
    se: Floats | None = None
    # The interval, with the normal quantile multiplied by the argument.
    ends_at: Callable[[Floats], Ends] | None = None
    stretch: Floats | float = 1.0  # that argument, at the report's confidence level
    excess: Floats | float = 0.0  # a known upward bias, which is taken off the low end
    shared_error: Floats | float = 0.0  # under cross-validation, the error common to all the fits
    replicates: Floats | None = None
    effective_rows: Floats | None = None  # of a proportion: as many independent rows as it is worth
    denominator: Floats | None = None  # of a proportion, weighted
    fold_values: Floats | None = None  # [fold, column]
    averaged_over: Floats | None = None  # of an average: whether each [level, class] is in it
    undefined: WhyUndefined = "these-rows"  # the reason wherever the value is NaN
    notes: dict[tuple[int, int], str] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        return self.form.metric

    @property
    def threshold_name(self) -> str | None:
        return self.threshold.name if self.threshold else None

    def ends(self, wider: float = 1.0) -> Ends:
        """The interval, which holds the value and stays inside the metric's range."""
        if self.ends_at is None:
            return self.value * np.nan, self.value * np.nan
        with np.errstate(all="ignore"):
            low, high = self.ends_at(np.ones_like(self.value) * self.stretch * wider)
        least, most = self.metric.range
        low, high = np.maximum(low - self.excess, least), np.minimum(high, most)
        return np.minimum(low, self.value), np.maximum(high, self.value)


Measures = dict[tuple[Form, str | None], Measure]
"""One candidate's in one scope, by form and threshold."""


def with_bootstrap_interval(measure: Measure, bootstrap: Bootstrap) -> Measure:
    assert measure.replicates is not None
    value, replicates, design = measure.value, measure.replicates, bootstrap.design
    error = deviation(replicates)
    if measure.metric.interval in ("normal", "student"):
        method, below, above = "Bayesian bootstrap (normal)", design.z * error, design.z * error
    else:
        low, high = percentiles(replicates, design.confidence)
        method, below, above = "Bayesian bootstrap", value - low, high - value
        if measure.metric.interval == "debiased":
            # These metrics run high on small samples, and the replicates show only part of that.
            # The rest shrinks like the bias of a maximum. Its factor was set by simulation.
            bias = np.maximum(defined_mean(replicates) - value, 0)
            unseen = 1.5 * error * np.cbrt(np.nan_to_num(divide(error, np.maximum(value, error))))
            below, above = below + 2 * bias + unseen, above - bias
            method = "Bayesian bootstrap (bias allowed for)"
        # Near a perfect score every replicate can be worse than the value. Keep both arms open.
        below, above = np.maximum(below, error / 2), np.maximum(above, error / 2)
    return replace(
        measure,
        method=method + (" over groups" if design.grouped else ""),
        se=error * bootstrap.inflation,
        ends_at=lambda stretch: (value - stretch * below, value + stretch * above),
        stretch=bootstrap.stretch,
    )


def averaged(form: Form, by_class: Measure, bootstrap: Bootstrap) -> Measure:
    """The mean over the classes for which the measure is defined. A note names the others."""
    assert by_class.replicates is not None
    defined, classes = np.isfinite(by_class.value), bootstrap.design.classes
    notes = {
        (int(level), 0): "Leaves out the classes for which it is undefined: "
        f"{', '.join(compress(classes, ~defined[level]))}."
        for level in np.flatnonzero(~defined.all(axis=1))
    }
    replicates = np.where(defined, by_class.replicates, np.nan)
    measure = Measure(
        form,
        form.average(by_class.value, bootstrap.weight),
        bootstrap.rows,
        by_class.threshold,
        replicates=form.average(replicates, bootstrap.class_replicates),
        excess=form.average(by_class.excess + 0 * by_class.value, bootstrap.weight),
        averaged_over=defined,
        notes=notes,
    )
    return with_bootstrap_interval(measure, bootstrap)
