"""A metric's values for every level of a scope, with what is needed to put intervals on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from evalpipe.intervals.spread import Ends, deviation, percentiles
from evalpipe.measure.estimate.bootstrap import Bootstrap
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, Mask, defined_mean, divide
from evalpipe.metrics.engine import Form
from evalpipe.results.figures import Threshold, WhyUndefined
from evalpipe.tasks import Task

_NO_ERROR = 1e-9
# For averages over classes. Both were set by simulation.
_LOST_DEGREES = 2
_LONE_ROW = 1.0  # a class of one row has a variance of an eighth of this


@dataclass(frozen=True)
class Proxied:
    """What a judge's labels did to a measure."""

    weight: Floats  # 0 where they are not used
    worth: Floats  # the variance without them, over that with them
    human: "Measure"  # from people's labels alone
    trusted: "Measure"  # from the judge's alone, on every row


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
    period_widening: Floats | None = None  # the factor in it that allows for periods that differ
    excess: Floats | float = 0.0  # a known upward bias, which is taken off the low end
    # A bias that is itself estimated: the end on its side moves by all of it, the other by half.
    shift: Floats | float = 0.0
    only_widens: bool = False  # that other end stays where it is
    possible_bias: Floats | float = 0.0  # one that may be there, which a comparison allows for
    curvature: Floats | float = 0.0  # the replicates' mean, less the value at their mean counts
    as_counted: Floats | None = None  # where `value` has been corrected: what it was
    proxied: Proxied | None = None
    replicates: Floats | None = None
    effective_rows: Floats | None = None  # of a proportion: its effective sample size
    denominator: Floats | None = None  # of a proportion, weighted
    fold_values: Floats | None = None  # [fold, column]
    averaged_over: Mask | None = None  # of an average: whether each [level, class] is in it
    undefined: WhyUndefined = "these-rows"  # the reason wherever the value is NaN
    # Of one of the `measures`: each bucket's part in a mean's error, the degrees of freedom, the
    # rows that lack a value, and how far those could move the figure down and up.
    influence: Floats | None = None
    degrees: Floats | float = np.inf
    missing_rows: Floats | None = None
    if_missing: Ends | None = None
    notes: dict[tuple[int, int], str] = field(default_factory=dict)
    bin_error: Floats | float = 0.0  # the most that binning the scores can have moved the value
    withheld: frozenset[int] = frozenset()  # the levels that show only their size
    with_every_level: "Measure | None" = None  # where some are withheld; only to total them

    @property
    def metric(self) -> Metric:
        """The metric that is measured."""
        return self.form.metric

    @property
    def threshold_name(self) -> str | None:
        """The name of its threshold; None if it needs none."""
        return self.threshold.name if self.threshold else None

    @property
    def uses_proxy(self) -> bool:
        """Whether a judge's labels have a part in any of its values."""
        return self.proxied is not None and bool(self.proxied.weight.any())

    def withholding(self, levels: Mask, rows: Floats) -> "Measure":
        """With no figure for these levels, so that no record, test or gate can show one.

        Their `n` becomes their rows, since a denominator would give away labels or answers.
        """
        if not levels.any():
            return self

        def blank(values: Floats | None) -> Floats | None:
            return None if values is None else np.where(levels[:, None], np.nan, values)

        return replace(
            self,
            value=np.where(levels[:, None], np.nan, self.value),
            n=np.where(levels[:, None], rows, self.n),
            se=blank(self.se),
            replicates=blank(self.replicates),
            withheld=frozenset(np.flatnonzero(levels).tolist()),
            with_every_level=self,
        )

    def ends(self, wider: Floats | float = 1.0) -> Ends:
        """The interval, which holds the value and stays inside the metric's range."""
        if self.ends_at is None:
            return self.value * np.nan, self.value * np.nan
        with np.errstate(all="ignore"):
            low, high = self.ends_at(np.ones_like(self.value) * self.stretch * wider)
        least, most = self.metric.range
        far_end = 0 if self.only_widens else self.shift / 2
        low = np.maximum(low + np.minimum(self.shift, far_end) - self.excess, least)
        high = np.minimum(high + np.maximum(self.shift, far_end), most)
        return np.minimum(low, self.value), np.maximum(high, self.value)


Measures = dict[tuple[Form, str | None], Measure]
"""One candidate's in one scope, by form and threshold."""


def with_bootstrap_interval(
    measure: Measure, bootstrap: Bootstrap, unseen_error: Floats | float = 0.0
) -> Measure:
    """`unseen_error` is a further one, that the replicates cannot show."""
    assert measure.replicates is not None
    value, replicates, design = measure.value, measure.replicates, bootstrap.design
    error = deviation(replicates)
    if measure.metric.interval == "student":
        # It has no pseudo-rows, so groups that are copies of each other would leave it no error.
        error = np.where(bootstrap.clustered & (error < _NO_ERROR), np.nan, error)
    if measure.metric.interval in ("normal", "student"):
        method, below, above = "Bayesian bootstrap (normal)", design.z * error, design.z * error
    else:
        low, high = percentiles(replicates, design.confidence)
        method, below, above = "Bayesian bootstrap", value - low, high - value
        if measure.metric.interval == "debiased":
            # These metrics run high on small samples, and the replicates show only part of that.
            # The rest shrinks with the rows, slowly for a maximum. Set by simulation.
            bias = np.maximum(defined_mean(replicates) - value, 0)
            power, times = (1 / 3, 2) if measure.metric.is_maximum else (2 / 3, 1)
            unseen = 1.5 * error * np.nan_to_num(divide(error, np.maximum(value, error))) ** power
            below, above = below + 2 * bias + unseen, above - times * bias
            method = "Bayesian bootstrap (bias allowed for)"
        # Near a perfect score every replicate can be worse than the value. Keep both arms open.
        below, above = np.maximum(below, error / 2), np.maximum(above, error / 2)
    below, above = (np.hypot(arm, design.z * unseen_error) for arm in (below, above))
    return replace(
        measure,
        method=method + (" over groups" if design.grouped else ""),
        se=np.hypot(error, unseen_error) * bootstrap.inflation,
        ends_at=lambda stretch: (value - stretch * below, value + stretch * above),
        stretch=bootstrap.stretch,
    )


def averaged(form: Form, by_class: Measure, bootstrap: Bootstrap) -> Measure:
    """The mean over the classes that occur and have a value. A note names the others.

    A class of few rows has a biased value, and replicates that vary too little. Averaging many such
    classes shrinks the noise and keeps both faults, so both are allowed for.
    """
    if by_class.replicates is None:
        return Measure(form, form.average(by_class.value, bootstrap.weight), bootstrap.rows)
    defined, weight = np.isfinite(by_class.value), bootstrap.weight
    counted, rows = defined & (weight > 0), bootstrap.independent_rows
    centre = by_class.value + by_class.curvature
    wider = np.sqrt(1 + _LOST_DEGREES / np.maximum(rows - 1, 1))
    replicates = np.where(counted, centre + (by_class.replicates - centre) * wider, np.nan)

    def mean(of_classes: Floats | float) -> Floats:
        return form.average(of_classes + 0 * by_class.value, weight)

    shares = counted * (weight if form.metric.averaging == "weighted" else 1.0)
    shares = np.nan_to_num(divide(shares, shares.sum(axis=1, keepdims=True)))
    lone_rows = (shares**2 * _LONE_ROW / (rows + 1) ** 3).sum(axis=1, keepdims=True)
    # The replicates have the bias once more, on top of the value's own.
    bias = mean(by_class.curvature * (1 + wider**2))
    drawn = form.average(replicates, bootstrap.class_replicates)
    if form.metric.averaging == "weighted":
        # A class that happens to have more rows gets both more weight and a better precision.
        bias = bias + 2 * np.nan_to_num(defined_mean(drawn - form.average(replicates, weight)))
    notes = _left_out(bootstrap.design.task, ~defined, defined & ~counted)
    for at, note in binned_notes(mean(by_class.bin_error)).items():
        notes[at] = f"{notes.get(at, '')} {note}".strip()
    measure = Measure(
        form,
        mean(by_class.value),
        bootstrap.rows,
        by_class.threshold,
        replicates=drawn - bias,
        excess=mean(by_class.excess),
        averaged_over=counted,
        notes=notes,
    )
    return with_bootstrap_interval(measure, bootstrap, np.sqrt(lone_rows))


def binned_notes(error: Floats) -> dict[tuple[int, int], str]:
    """A note for each [level, column] whose value may be off by this much."""
    return {
        (level, k): f"From binned scores: within {error[level, k]:.2g} of the exact value."
        for level, k in np.argwhere(error > 0).tolist()
    }


def _left_out(task: Task, undefined: Mask, absent: Mask) -> dict[tuple[int, int], str]:
    whys = {"for which it is undefined": undefined, "that no row has": absent}
    return {
        (int(level), 0): " ".join(
            f"Leaves out the {task.nouns} {why}: {', '.join(compress(task.classes, which[level]))}."
            for why, which in whys.items()
            if which[level].any()
        )
        for level in np.flatnonzero((undefined + absent).any(axis=1))
    }
