"""Measures of the confusion matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalpipe.evaluation.bootstrap import Bootstrap, effective_count
from evalpipe.evaluation.bucket_sums import ClassSums
from evalpipe.evaluation.intervals import Bounds, t_over_z, wilson
from evalpipe.evaluation.measure import ALL_CLASSES, Classes, Measure, with_bootstrap_interval
from evalpipe.metrics import Metric
from evalpipe.metrics.formula import COUNTS, Formula
from evalpipe.metrics.metric import Counts
from evalpipe.metrics.sweep import Floats, divide
from evalpipe.results.document import Threshold

# F1 is 2J / (1 + J), and J is a plain proportion.
_JACCARD = Formula("tp / (tp + fp + fn)")


def one_vs_rest(actual: Floats, missed: Floats, mistaken: Floats) -> Counts:
    """The four counts of each class, from its weight, its misses, and others taken for it."""
    total = actual.sum(axis=-1, keepdims=True)
    counts = actual - missed, mistaken, missed, total - actual - mistaken
    # A difference that is only rounding must be 0, or an undefined metric would get a value.
    return {
        name: np.where(count > 1e-12 * total, count, 0.0)
        for name, count in zip(COUNTS, counts, strict=True)
    }


@dataclass(frozen=True)
class Confusion:
    """One candidate's errors at one threshold, for every level."""

    bootstrap: Bootstrap
    missed: ClassSums
    mistaken: ClassSums
    candidate: int
    threshold: Threshold | None = None
    settings: Mapping[str, Floats | float] | None = None  # the cutoff and costs in formulas
    scale: Floats | float = 1.0  # puts a fold's totals on the scale of all the rows

    def _counts(self, part: Callable[[ClassSums], Floats]) -> Counts:
        return one_vs_rest(*map(part, (self.bootstrap.actual, self.missed, self.mistaken)))

    @cached_property
    def weights(self) -> Counts:
        return self._counts(lambda sums: sums.weight * self.scale)

    @cached_property
    def rows(self) -> Counts:
        return self._counts(lambda sums: sums.rows)

    @cached_property
    def squares(self) -> Counts:
        return self._counts(lambda sums: sums.squares)

    @cached_property
    def buckets(self) -> Counts:
        return self._counts(lambda sums: sums.buckets)

    @cached_property
    def typical_row(self) -> Counts:
        own, squares = self.bootstrap.row_weight, self.bootstrap.actual.squares
        rest = divide(
            squares.sum(axis=1, keepdims=True) - squares,
            self.bootstrap.total - self.bootstrap.weight,
        )
        rest = np.where(rest > 0, rest, own)
        return {"tp": own, "fn": own, "fp": rest, "tn": rest}

    @cached_property
    def replicates(self) -> Counts:
        bootstrap, classes = self.bootstrap, self.bootstrap.weight.shape[1]
        present = bootstrap.weight > 0
        # Where one class is alone, only rows of another could lower its precision.
        unit = bootstrap.unit_weight * (present | (present.sum(axis=1, keepdims=True) < 2))
        right, wrong = np.moveaxis(
            bootstrap.pseudo_rows(self.candidate, 2, 1, classes) * unit, 1, 0
        )
        actual = bootstrap.class_replicates + right + wrong
        missed = bootstrap.reweight(self.missed.buckets) + wrong
        if classes == 2:
            mistaken = missed[..., ::-1]
        else:
            shared_out = (wrong.sum(axis=-1, keepdims=True) - wrong) / (classes - 1)
            mistaken = bootstrap.reweight(self.mistaken.buckets) + shared_out
        # Every replicate has the sample's size, so that a total such as a profit varies rightly.
        size = divide(bootstrap.total, actual.sum(axis=-1, keepdims=True))
        return one_vs_rest(actual * size, missed * size, mistaken * size)

    def of_class(self, metric: Metric, index: int, replicate: bool = False) -> Measure:
        """For two classes: the metric with this class as the positive one."""
        return self._measure(metric, lambda x: x[..., index : index + 1], ALL_CLASSES, replicate)

    def by_class(self, metric: Metric, classes: Classes, replicate: bool) -> Measure:
        return self._measure(metric, lambda x: x, classes, replicate)

    def across_classes(self, metric: Metric) -> Measure:
        """For three or more classes: the metric's own form over all of them."""
        assert metric.of_classes
        value, replicates = (
            metric.of_classes(c)[..., None] for c in (self.weights, self.replicates)
        )
        measure = Measure(metric, value, self.bootstrap.rows, self.threshold, replicates=replicates)
        if not metric.proportion:
            return with_bootstrap_interval(measure, self.bootstrap)

        def right_or_wrong(counts: Counts) -> Counts:
            tp, fn = (counts[name].sum(axis=-1, keepdims=True) for name in ("tp", "fn"))
            return {"tp": tp, "fn": fn, "fp": tp * 0, "tn": tp * 0}

        return self._with_wilson_interval(measure, right_or_wrong)

    def _measure(
        self, metric: Metric, pick: Callable[[Floats], Floats], classes: Classes, replicate: bool
    ) -> Measure:
        def view(counts: Counts) -> Counts:
            return {name: pick(count) for name, count in counts.items()}

        def compute(counts: Counts) -> Floats:
            assert metric.formula
            return metric.formula({**view(counts), **(self.settings or {})})

        value = compute(self.weights)
        n = np.broadcast_to(self.bootstrap.rows, value.shape)
        measure = Measure(metric, value, n, self.threshold, classes)
        if metric.interval == "none":
            return measure
        wilson_type = metric.interval in ("wilson", "wilson_f1")
        if replicate or not wilson_type:
            measure = replace(measure, replicates=compute(self.replicates))
        if wilson_type:
            return self._with_wilson_interval(measure, view)
        return with_bootstrap_interval(measure, self.bootstrap)

    def _with_wilson_interval(self, measure: Measure, view: Callable[[Counts], Counts]) -> Measure:
        design, is_f1 = self.bootstrap.design, measure.metric.interval == "wilson_f1"
        formula = _JACCARD if is_f1 else measure.metric.formula
        assert formula

        def sides(counts: Counts) -> Floats:
            """What counts for the proportion and what against it, stacked."""
            yes, both = formula.fraction(view(counts))
            return np.stack([yes, np.maximum(both - yes, 0)])

        weights, rows = sides(self.weights), sides(self.rows).sum(axis=0)
        share, effective, method = divide(weights[0], weights.sum(axis=0)), rows, "Wilson"
        stretch: Floats | float = 1.0
        if design.weighted:
            ones = {name: np.ones_like(count) for name, count in self.weights.items()}
            typical = divide(sides(self.typical_row), sides(ones))
            effective = _weighted_rows(weights, sides(self.squares), typical)
            method = "Wilson, effective sample size"
        if design.grouped:
            buckets = sides(self.buckets)
            groups = effective_count(buckets.sum(axis=0))
            effective = effective / self._clustering(buckets, share, effective, rows, groups)
            # The variance rests on the groups that hold the rarer outcome.
            holding = np.minimum(*map(effective_count, buckets))
            stretch = t_over_z(np.fmin(groups - 1, holding + 3), design.confidence)
            method = "Wilson, effective sample size over groups"

        def bounds_at(stretch: Floats) -> Bounds:
            low, high = wilson(share, effective / stretch**2, design.z)
            return (2 * low / (1 + low), 2 * high / (1 + high)) if is_f1 else (low, high)

        error = np.sqrt(divide(share * (1 - share), effective))
        return replace(
            measure,
            n=rows,
            method=method + (" (on the Jaccard index)" if is_f1 else ""),
            se=error * 2 / (1 + share) ** 2 if is_f1 else error,
            bounds_at=bounds_at,
            stretch=stretch,
            effective_rows=effective,
            denominator=weights.sum(axis=0),
        )

    def _clustering(
        self, buckets: Floats, share: Floats, effective: Floats, rows: Floats, groups: Floats
    ) -> Floats:
        """The design effect of the groups: Korn and Graubard (1998), Survey Methodology 24.

        When hardly any group has the rarer outcome, the data cannot show how it clusters, and each
        group counts as one observation.
        """
        both = buckets.sum(axis=0)
        variance = divide(((buckets[0] - share * both) ** 2).sum(axis=0), both.sum(axis=0) ** 2)
        variance = variance * divide(groups, groups - 1)
        measured = np.fmax(divide(variance * effective, share * (1 - share)), 1)
        complete = np.fmax(divide(effective, self.bootstrap.groups(both, rows)), 1)
        evidence = np.count_nonzero(buckets > 1e-12 * self.bootstrap.total, axis=1).min(axis=0)
        doubt = 1 / (1 + evidence) ** 2
        return np.asarray(measured ** (1 - doubt) * complete**doubt)


def _weighted_rows(weights: Floats, squares: Floats, typical: Floats) -> Floats:
    """How many unweighted rows would give a proportion this variance.

    Half a typical row on each side keeps the answer steady when one side is empty.
    """
    kish = divide(weights.sum(axis=0) ** 2, squares.sum(axis=0))
    weights, squares = weights + typical / 2, squares + typical**2 / 2
    total = weights.sum(axis=0)
    share = divide(weights[0], total)
    variance = divide(squares[0] * (1 - share) ** 2 + squares[1] * share**2, total**2)
    return divide(share * (1 - share), variance) * kish / (kish + 1)
