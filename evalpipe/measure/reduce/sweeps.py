"""The values of the metrics that read a sweep: exact from sorted rows, or else from a tally."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from evalpipe.intervals.auc import delong_variance
from evalpipe.measure.design import Design, Ranking, Scope
from evalpipe.measure.reduce.batches import Batch, ClassWeights
from evalpipe.measure.reduce.grid import EVERY_SCORE_ROWS
from evalpipe.measure.reduce.tally import NEG, POS, Tally, places
from evalpipe.metrics import Metric
from evalpipe.metrics.arrays import Floats, Integers
from evalpipe.metrics.sweep import Sweep, sweep_of_sorted, sweep_of_unweighted

_ROUND_UP = 1.05  # keeps a bound true when it is written to two digits
_FEW = 1 / 8  # as a share of the rows
_LONG_LEVEL = 1000  # rows, from which sorting each level apart is quicker


@dataclass
class SweepValues:
    """One ranking's figures for each level of one scope, by metric id."""

    values: dict[str, Floats] = field(default_factory=dict)
    bin_errors: dict[str, Floats] = field(default_factory=dict)
    delong_variance: Floats | None = None


def sweep_metrics(design: Design, ranking: Ranking) -> list[Metric]:
    """The metrics to compute from this ranking's sweep."""
    metrics = [form.metric for form in design.forms if bool(form.metric.pooled) == ranking.pooled]
    if ranking.balanced:
        return [m.base for m in metrics if m.base and m.averaging == "one-vs-one"]
    return [m for m in metrics if m.of_sweep and (m.kind == "ranking" or ranking.probability)]


def sweep_values(
    design: Design,
    rows: Batch | None,
    actual: ClassWeights,
    job: tuple[Ranking, Mapping[Scope, Tally]],
) -> dict[Scope, SweepValues]:
    """Rows that are in memory are sorted once. The tallies give the metrics that remain."""
    ranking, tallies = job
    metrics = sweep_metrics(design, ranking)
    found = {scope: SweepValues() for scope in design.measured_scopes}
    if rows:
        _add_exact(found, rows.seen_by(ranking), ranking, metrics, tallies, actual)
    for scope, own in found.items():
        if pending := [metric for metric in metrics if metric.id not in own.values]:
            (sweep, mixed), by_class = tallies[scope].sweep(), tallies[scope].sweep_by_class()
            for metric in pending:
                assert metric.of_sweep
                ranks = metric.kind == "ranking"
                own.values[metric.id] = metric.of_sweep(sweep if ranks else by_class)
                if metric.bin_error:
                    own.bin_errors[metric.id] = metric.bin_error(sweep, mixed) * _ROUND_UP
            if own.delong_variance is None:
                own.delong_variance = delong_variance(sweep)
    return found


def _add_exact(
    found: Mapping[Scope, SweepValues],
    rows: Batch,
    ranking: Ranking,
    metrics: list[Metric],
    tallies: Mapping[Scope, Tally],
    actual: ClassWeights,
) -> None:
    merge = len(rows) > EVERY_SCORE_ROWS or all(metric.kind == "ranking" for metric in metrics)
    if merge and all(_spares_a_sort(tallies[scope], len(rows)) for scope in found):
        sweeps: Iterator[tuple[Sweep, Integers]]
        sweeps = (_from_tally(rows, ranking, scope, tallies[scope], actual) for scope in found)
    else:
        sweeps = _from_rows(rows, ranking, found, actual, merge)
    for scope, (sweep, present) in zip(found, sweeps, strict=True):
        own = found[scope]
        for metric in metrics:
            if metric.of_sweep and (metric.kind == "ranking" or not merge):
                own.values[metric.id] = _fill(metric.of_sweep(sweep), present, scope.size)
        variance = delong_variance(sweep) * rows.design.times_tested(scope)
        own.delong_variance = _fill(variance, present, scope.size)


def _spares_a_sort(tally: Tally, rows: int) -> bool:
    """Whether the bins, and the rows in those that hold a positive, are both few."""
    total = tally.total
    if total.size > _FEW * rows:
        return False
    return bool(total.sum(where=tally.weight[..., POS] > 0) < _FEW * total.sum())


def _from_tally(
    rows: Batch, ranking: Ranking, scope: Scope, tally: Tally, actual: ClassWeights
) -> tuple[Sweep, Integers]:
    """For ranking metrics. The order within a bin matters only if the bin holds a positive.

    So only the rows of those bins are sorted, and each other bin stands as one heavy negative.
    """
    is_open, times = tally.weight[..., POS] > 0, rows.design.times_tested(scope)
    at = np.flatnonzero(is_open.repeat(2).take(places(rows, scope, tally.grid)))
    closed = np.nonzero(~is_open & (tally.weight[..., NEG] > 0))
    own = rows.weight_for(ranking, scope, actual)
    own = np.ones(len(at)) if own is None else own[at]
    score = np.append(rows.score(ranking)[at], tally.grid.edges[closed[1]])
    level = np.append(rows.level(scope)[at], closed[0])
    order = np.lexsort((-score, level))
    weight = np.append(own, tally.weight[..., NEG][closed] * times)[order]
    squares = np.append(own**2, tally.squares[..., NEG][closed] * times)[order]
    is_class = np.append(rows.is_class(ranking)[at], np.zeros(len(closed[0]), bool))[order]
    return sweep_of_sorted(score[order], is_class, weight, level[order], True, squares)


def _from_rows(
    rows: Batch, ranking: Ranking, scopes: Collection[Scope], actual: ClassWeights, merge: bool
) -> Iterator[tuple[Sweep, Integers]]:
    score, is_class = rows.score(ranking), rows.is_class(ranking)
    is_long = len(rows) > min(EVERY_SCORE_ROWS, _LONG_LEVEL * max(scope.size for scope in scopes))
    if merge and is_long and rows.weight is None and not ranking.balanced:
        flags = is_class.astype(bool, copy=False)
        yield from (sweep_of_unweighted(score, flags, rows.level(scope)) for scope in scopes)
        return
    order = np.argsort(score)[::-1].astype(np.uint32)
    score, is_class = score.take(order), is_class.take(order)
    for scope in scopes:
        weight = rows.weight_for(ranking, scope, actual)
        level = rows.level(scope)[order] if scope.size > 1 else rows.level(scope)
        # A stable sort of small integers takes linear time and keeps the scores in order.
        within = np.argsort(level, kind="stable") if scope.size > 1 else slice(None)
        weight = None if weight is None else weight.take(order)[within]
        yield sweep_of_sorted(score[within], is_class[within], weight, level[within], merge)


def _fill(values: Floats, present: Integers, levels: int) -> Floats:
    filled = np.full(levels, np.nan)
    filled[present] = values
    return filled
