"""Point estimates of the metrics that read a sweep: exact from sorted rows, or from a tally."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from evalpipe.evaluation.design import Design, Ranking, Scope
from evalpipe.evaluation.intervals import delong_variance
from evalpipe.evaluation.rows import Batch, Rows
from evalpipe.evaluation.tally import Tally
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.sweep import Floats, Integers, Sweep

ROW_BY_ROW = 200_000
"""Up to this many rows every distinct score is a cell. Beyond, runs of one class are merged."""

_ROUND_UP = 1.05  # keeps a bound true when it is written to two digits


@dataclass
class ScoreSummary:
    """One ranking's figures for each level of one scope."""

    values: dict[str, Floats] = field(default_factory=dict)
    bin_errors: dict[str, Floats] = field(default_factory=dict)
    delong_variance: Floats | None = None


def sweep_metrics(design: Design, ranking: Ranking) -> list[Metric]:
    """The metrics to compute from this ranking's sweep."""
    metrics = [metric for metric in Catalogue().values() if metric.of_sweep]
    if ranking.balanced:
        return [metric for metric in metrics if metric.id == "roc_auc"]
    if design.positive is None:
        return [metric for metric in metrics if metric.per_class]
    return [metric for metric in metrics if metric.kind == "ranking" or ranking.probability]


def summarise_scores(
    design: Design,
    whole: Batch | None,
    class_weights: Mapping[Scope, Floats],
    job: tuple[Ranking, Mapping[Scope, Tally]],
) -> dict[Scope, ScoreSummary]:
    """Sorts the rows once where they are in memory; the tallies give whatever that leaves."""
    ranking, tallies = job
    metrics = sweep_metrics(design, ranking)
    summaries = {scope: ScoreSummary() for scope in tallies}
    if whole:
        _add_exact(summaries, Rows(whole.load(), design), ranking, metrics, class_weights)
    for scope, summary in summaries.items():
        if pending := [metric for metric in metrics if metric.id not in summary.values]:
            sweep, squares, mixed = tallies[scope].sweep()
            by_class = tallies[scope].sweep_by_class()
            for metric in pending:
                assert metric.of_sweep
                ranks = metric.kind == "ranking"
                summary.values[metric.id] = metric.of_sweep(sweep if ranks else by_class)
                if metric.bin_error:
                    summary.bin_errors[metric.id] = metric.bin_error(sweep, mixed) * _ROUND_UP
            if summary.delong_variance is None:
                summary.delong_variance = delong_variance(sweep, squares[:, 1], squares[:, 0])
    return summaries


def _add_exact(
    summaries: Mapping[Scope, ScoreSummary],
    rows: Rows,
    ranking: Ranking,
    metrics: list[Metric],
    class_weights: Mapping[Scope, Floats],
) -> None:
    merge_runs = len(rows) > ROW_BY_ROW
    score = rows.score(ranking)
    order = np.argsort(score)[::-1].astype(np.uint32)
    score, is_class = score[order], (rows.label == ranking.class_index)[order]
    for scope, summary in summaries.items():
        weight = rows.weight_for(ranking, scope, class_weights[scope])
        weight = None if weight is None else weight[order]
        level = rows.level(scope)[order] if scope.size > 1 else rows.level(scope)
        # A stable sort of small integers takes linear time and keeps the scores in order.
        within = np.argsort(level, kind="stable") if scope.size > 1 else slice(None)
        sweep, pos_squares, neg_squares, present = _sweep_sorted(
            score[within],
            is_class[within],
            None if weight is None else weight[within],
            level[within],
            merge_runs,
        )
        del within, weight, level
        for metric in metrics:
            if metric.of_sweep and (metric.kind == "ranking" or not merge_runs):
                summary.values[metric.id] = _fill(metric.of_sweep(sweep), present, scope.size)
        variance = delong_variance(sweep, pos_squares, neg_squares)
        summary.delong_variance = _fill(variance, present, scope.size) * rows.design.times_tested(
            scope
        )


def _sweep_sorted(
    score: Floats, is_class: Integers, weight: Floats | None, level: Integers, merge_runs: bool
) -> tuple[Sweep, Floats, Floats, Integers]:
    """Rows sorted by level and falling score, as a sweep with its squared weights and levels."""
    opens = np.r_[True, score[1:] != score[:-1]]
    if merge_runs:
        # Neighbouring negatives, unless tied with another row, merge with no change to any rank.
        alone = opens & np.r_[opens[1:], True] & ~is_class
        opens[1:] &= ~(alone[1:] & alone[:-1])
    opens[1:] |= level[1:] != level[:-1]
    first = np.flatnonzero(opens)
    if weight is None:
        pos = pos_squares = np.add.reduceat(is_class, first, dtype=np.uint32).astype(float)
        neg = neg_squares = np.diff(first, append=len(score)) - pos
    else:
        pos, neg, pos_squares, neg_squares = (
            np.add.reduceat(weight**power * side, first)
            for power in (1, 2)
            for side in (is_class, ~is_class)
        )
    cell_level = level[first]
    starts = np.flatnonzero(np.r_[True, cell_level[1:] != cell_level[:-1]])
    return Sweep(score[first], pos, neg, starts), pos_squares, neg_squares, cell_level[starts]


def _fill(values: Floats, present: Integers, levels: int) -> Floats:
    filled = np.full(levels, np.nan)
    filled[present] = values
    return filled
