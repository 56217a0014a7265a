"""The values of the metrics that read a sweep: exact from sorted rows, or else from a tally."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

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
    has_intervals: bool,
    column: Mapping[Ranking, Mapping[Scope, Tally]],
) -> dict[Ranking, dict[Scope, SweepValues]]:
    """Of one score column's rankings. Rows in memory are sorted, and tallies give what remains."""
    found = {ranking: {s: SweepValues() for s in design.measured_scopes} for ranking in column}
    open_bins: dict[Scope, _OpenBins] = {}
    for ranking, tallies in column.items():
        metrics = sweep_metrics(design, ranking)
        # A balanced ranking is only averaged, and an average's interval is the bootstrap's.
        with_variance = has_intervals and not ranking.balanced
        if rows:
            seen = rows.seen_by(ranking)
            merge = len(seen) > EVERY_SCORE_ROWS or all(x.kind == "ranking" for x in metrics)
            exact = [x for x in metrics if x.kind == "ranking" or not merge]
            sweeps = _exact_sweeps(seen, ranking, tallies, actual, merge, open_bins)
            _add_exact(found[ranking], sweeps, exact, design, with_variance)
        for scope, own in found[ranking].items():
            if pending := [metric for metric in metrics if metric.id not in own.values]:
                _add_binned(own, tallies[scope], pending, with_variance and not rows)
    return found


def _add_exact(
    found: Mapping[Scope, SweepValues],
    sweeps: Iterator[tuple[Sweep, Integers]],
    metrics: list[Metric],
    design: Design,
    with_variance: bool,
) -> None:
    for (scope, own), (sweep, present) in zip(found.items(), sweeps, strict=True):
        for metric in metrics:
            assert metric.of_sweep
            own.values[metric.id] = _fill(metric.of_sweep(sweep), present, scope.size)
        if with_variance:
            variance = delong_variance(sweep) * design.times_tested(scope)
            own.delong_variance = _fill(variance, present, scope.size)


def _add_binned(own: SweepValues, tally: Tally, metrics: list[Metric], with_variance: bool) -> None:
    sweep, mixed = tally.sweep()
    by_class = cache(tally.sweep_by_class)
    for metric in metrics:
        assert metric.of_sweep
        own.values[metric.id] = metric.of_sweep(sweep if metric.kind == "ranking" else by_class())
        if metric.bin_error:
            own.bin_errors[metric.id] = metric.bin_error(sweep, mixed) * _ROUND_UP
    if with_variance:
        own.delong_variance = delong_variance(sweep)


class _OpenBins:
    """For ranking metrics. The order within a bin matters only if the bin holds a positive.

    So only the rows of those bins are sorted, and each run of other bins is one heavy negative.
    """

    def __init__(self, rows: Batch, ranking: Ranking, scope: Scope, tally: Tally) -> None:
        is_open, bins = tally.weight[..., POS].ravel() > 0, len(tally.grid.edges)
        self._times = rows.design.times_tested(scope)
        self._rows = np.flatnonzero(is_open.repeat(2).take(places(rows, scope, tally.grid)))
        is_first = is_open.copy()
        is_first[1:] |= is_open[:-1]
        is_first[::bins] = True
        self._runs = np.flatnonzero(is_first)
        self._closed = ~is_open[self._runs] & (self._by_run(tally.weight) > 0)
        level, bin = np.divmod(self._runs[self._closed], bins)
        score = np.concatenate([rows.score(ranking)[self._rows], tally.grid.edges[bin]])
        is_class = np.concatenate([rows.is_class(ranking)[self._rows], np.zeros(len(bin), bool)])
        level = np.concatenate([rows.level(scope)[self._rows], level])
        order = np.argsort(score)[::-1]
        self._order = order[np.argsort(level[order], kind="stable")] if scope.size > 1 else order
        self._score, self._level = score[self._order], level[self._order]
        self._is_class = is_class[self._order]

    def sweep(self, weight: Floats | None, tally: Tally) -> tuple[Sweep, Integers]:
        """Under any weights of the rows, given with their tally."""
        own = np.ones(len(self._rows)) if weight is None else weight[self._rows]
        weight, squares = (
            np.concatenate([of_rows, self._by_run(of_bins)[self._closed]])[self._order]
            for of_rows, of_bins in ((own, tally.weight), (own**2, tally.squares))
        )
        return sweep_of_sorted(self._score, self._is_class, weight, self._level, True, squares)

    def _by_run(self, sums: Floats) -> Floats:
        return np.add.reduceat(sums[..., NEG].ravel(), self._runs) * self._times


def _exact_sweeps(
    rows: Batch,
    ranking: Ranking,
    tallies: Mapping[Scope, Tally],
    actual: ClassWeights,
    merge: bool,
    open_bins: dict[Scope, _OpenBins],
) -> Iterator[tuple[Sweep, Integers]]:
    """One for each measured scope. A column's rankings share `open_bins`, which the first fills."""
    scopes = rows.design.measured_scopes
    if merge and not open_bins and all(_spares_a_sort(tallies[s], len(rows)) for s in scopes):
        open_bins |= {s: _OpenBins(rows, ranking, s, tallies[s]) for s in scopes}
    if merge and open_bins:
        return (open_bins[s].sweep(rows.weight_for(ranking, s, actual), tallies[s]) for s in scopes)
    return _from_rows(rows, ranking, scopes, actual, merge)


def _spares_a_sort(tally: Tally, rows: int) -> bool:
    """Whether the bins, and the rows in those that hold a positive, are both few."""
    if tally.weight[..., POS].size > _FEW * rows:
        return False
    total = tally.total
    return bool(total[tally.weight[..., POS] > 0].sum() < _FEW * total.sum())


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
