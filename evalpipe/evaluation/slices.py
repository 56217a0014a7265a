"""Differences between a slice's levels: the widest gaps, and levels worse than the other rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from evalpipe.evaluation.design import Design, Scope
from evalpipe.evaluation.measure import Measure
from evalpipe.evaluation.measuring import Measures
from evalpipe.metrics import Metric
from evalpipe.metrics.sweep import Floats, divide
from evalpipe.results.document import Candidate, Gap

_GAP_METRICS = ("recall", "fpr", "precision", "selection_rate")
_TESTED = ("recall", "fpr", "precision")
_FEWEST_ROWS = 10
_SMALLEST_SHORTFALL = 0.02
_SMALLEST_ERROR_RATIO = 1.5


@dataclass(frozen=True)
class Shortfall:
    """A level that may be worse than the other rows."""

    candidate: Candidate
    slice: str
    level: str
    metric: Metric
    value: float
    others: float
    rows: int
    p: float


def gaps(measures: Measures, scope: Scope, candidate: Candidate, design: Design) -> Iterator[Gap]:
    """The interval holds for all pairs of levels at once, since the extremes were picked."""
    ids = _GAP_METRICS if design.positive is not None else ("accuracy",)
    for (id, threshold, by_class), measure in measures.items():
        usable = np.flatnonzero(measure.n[:, 0] >= _FEWEST_ROWS)
        if id not in ids or by_class or threshold is None or len(usable) < 2:
            continue
        value, pairs = measure.value[:, 0], len(usable) * (len(usable) - 1) / 2
        order = usable[np.argsort(value[usable], kind="stable")]
        least, most = order[0], order[-1]
        wider = -ndtri((1 - design.confidence) / 2 / pairs) / design.z
        low, high = (bound[:, 0] - value for bound in measure.bounds(wider))
        difference = value[most] - value[least]
        yield Gap(
            model=candidate.model,
            resampling=candidate.resampling,
            threshold=threshold,
            slice=scope.name,
            metric=id,
            lowest_level=scope.levels[least],
            highest_level=scope.levels[most],
            lowest=value[least],
            highest=value[most],
            difference=difference,
            # Newcombe's method for a difference: Statistics in Medicine 17 (1998).
            low=difference - np.hypot(low[most], high[least]),
            high=difference + np.hypot(high[most], low[least]),
        )


def shortfalls(
    measures: Measures, scope: Scope, candidate: Candidate, design: Design
) -> tuple[list[Shortfall], int]:
    """Levels materially worse than the rest at the first threshold, and the number of tests."""
    threshold = next((name for _, name, _ in measures if name is not None), None)
    ids = _TESTED if design.positive is not None else ("accuracy",)
    found, tests = [], 0
    for id in ids if threshold else ("roc_auc",):
        measure = measures[id, threshold, False]
        others, p = _fisher(measure) if threshold else _auc_test(measure, design)
        tests += int(np.isfinite(p).sum())
        errors, other_errors = measure.value[:, 0], others
        if measure.metric.better == "higher":
            errors, other_errors = 1 - errors, 1 - other_errors
        matters = (errors >= other_errors + _SMALLEST_SHORTFALL) | (
            errors > other_errors * _SMALLEST_ERROR_RATIO
        )
        found += [
            Shortfall(
                candidate,
                scope.name,
                scope.levels[level],
                measure.metric,
                measure.value[level, 0],
                others[level],
                round(measure.n[level, 0]),
                p[level],
            )
            for level in np.flatnonzero(matters & (p < 1 - design.confidence))
        ]
    return found, tests


def _mean_of_others(value: Floats, weight: Floats) -> Floats:
    weight = np.where(np.isfinite(value), weight, 0)
    sums = np.nan_to_num(value) * weight
    return divide(sums.sum() - sums, weight.sum() - weight)


def _fisher(measure: Measure) -> tuple[Floats, Floats]:
    """Fisher's exact test, one-sided, on effective counts rounded against a finding."""
    from scipy.stats import hypergeom

    assert measure.effective_rows is not None and measure.denominator is not None
    value = measure.value[:, 0]
    others = _mean_of_others(value, measure.denominator[:, 0])
    rows = np.nan_to_num(measure.effective_rows / np.square(measure.stretch))[:, 0]
    # Effective rows do not add: a few heavy rows make the others' mean as noisy as they are.
    weight = measure.denominator[:, 0]
    noise = np.nan_to_num(divide(weight**2, rows))
    rest = divide((weight.sum() - weight) ** 2, noise.sum() - noise)
    rest = np.minimum(np.nan_to_num(rest), rows.sum() - rows)
    rows, rest = np.floor(rows + 1e-9), np.floor(rest + 1e-6)
    errors, other_errors = (
        1 - x if measure.metric.better == "higher" else x for x in (value, others)
    )
    bad, other_bad = np.floor(errors * rows + 1e-9), np.ceil(other_errors * rest - 1e-9)
    p = hypergeom.sf(bad - 1, rows + rest, bad + other_bad, rows)
    return others, np.where((rows > 0) & (rest > 0), p, np.nan)


def _auc_test(measure: Measure, design: Design) -> tuple[Floats, Floats]:
    """A level's ROC AUC against the mean of the others', with errors read off the intervals."""
    value, rows = measure.value[:, 0], np.where(np.isfinite(measure.value), measure.n, 0)[:, 0]
    # Far-out bounds, since a corrected test looks at the far tail.
    low, high = (bound[:, 0] for bound in measure.bounds(3 / design.z))
    others = _mean_of_others(value, rows)
    spread = np.nan_to_num(rows * (value - low) / 3) ** 2
    theirs = divide(np.sqrt(spread.sum() - spread), rows.sum() - rows)
    return others, ndtr(divide(value - others, np.hypot((high - value) / 3, theirs)))
