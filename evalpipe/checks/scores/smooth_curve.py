"""The smooth calibration curve and its band, from sums.

The label is regressed on a restricted cubic spline of the predicted log odds.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from evalpipe.checks.scores.miscalibration import weight_ratios
from evalpipe.intervals.effective_size import kish
from evalpipe.intervals.logistic import (
    fit_logistic,
    inverse_information,
    knot_quantiles,
    quadratic,
    spline_terms,
)
from evalpipe.measure.design import Scope
from evalpipe.measure.estimate.records import column
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.cells import bins_at, cell_scores
from evalpipe.measure.reduce.tally import both_sides
from evalpipe.metrics.arrays import Floats, divide, log_odds_of
from evalpipe.metrics.groups import RARE
from evalpipe.results.calibration import SmoothCalibration
from evalpipe.results.curves import Band

_STEP = 1 / 32  # log odds that are this close are fitted as one
_POINTS, _BARS = 41, 20
_TAIL = 0.01  # the share of the scores at each end over which no curve is drawn
_FEWEST_SCORES = 8  # with fewer, the reliability bins say all that there is to say


class _Cells(NamedTuple):
    """Rows with about the same predicted log odds. The last axis is negative, then positive."""

    log_odds: Floats
    weight: Floats
    squares: Floats


class _Buckets(NamedTuple):
    """The same rows in fewer cells, with their weight by [bucket, cell, negative or positive]."""

    log_odds: Floats
    weight: Floats


def smooth_curve(
    evaluation: Evaluation, candidate: int, scope: Scope, level: int
) -> SmoothCalibration | None:
    """One level's curve, with a pointwise band. None for all the rows if they have few scores."""
    design, bootstrap = evaluation.design, evaluation.measurer(scope).bootstrap
    is_clustered = bootstrap.clustered[level, 0] or bootstrap.overlaps
    cells, buckets = _sums(evaluation, candidate, scope, level, is_clustered)
    if (is_all := scope.role == "all") and len(cells.log_odds) < _FEWEST_SCORES:
        return None
    # Each class counts for half, so that knots and points go where rare events are.
    mixed = np.nan_to_num(divide(cells.weight, cells.weight.sum(axis=0))).sum(axis=1)
    rarer = np.nan_to_num(kish(cells.weight.sum(axis=0), cells.squares.sum(axis=0))).min()
    knots = np.unique(cells.log_odds[bins_at(mixed, knot_quantiles(rarer))])
    ends = cells.log_odds[bins_at(mixed, np.array([_TAIL, 1 - _TAIL]))]
    drawn = np.unique(np.linspace(ends[0], ends[1], _POINTS))

    # Scaling one class's weights only shifts the true log odds. So any sampling by outcome is
    # undone for the fit, which then has even weights, and its shift is put back afterwards.
    ratio = 1.0
    if design.weighted:
        ratio = weight_ratios(evaluation.reduced.risks[candidate][scope])[1][level]
    scale = np.array([ratio, 1])
    scale = scale * (cells.weight @ scale).sum() / (cells.squares @ scale**2).sum()
    even = _Cells(cells.log_odds, cells.weight * scale, cells.squares * scale**2)
    coefficients = fit_logistic(spline_terms(even.log_odds, knots), even.weight, firth=True)

    terms = spline_terms(drawn, knots)
    by_group = buckets and _Buckets(buckets.log_odds, buckets.weight * scale)
    covariances = _covariances(even, by_group, knots, coefficients)
    variance = np.max([quadratic(terms, each) for each in covariances], axis=0)
    stretch = bootstrap.stretch[level, 0] * (design.shared_rows if design.folds > 1 else 1)
    reach = np.hypot(design.z * stretch * np.sqrt(variance), _long_run(evaluation, candidate))
    fitted = terms @ coefficients + np.log(ratio)

    risk, weight = expit(cells.log_odds), cells.weight.sum(axis=1)
    # The bars are of equal width on the plot, whose axis is a cube root where positives are rare.
    power = 3 if 0 < (evaluation.lookup.value("prevalence") or 0) < RARE else 1
    edges = np.linspace(0, 1, _BARS + 1) ** power * (1 if ends[1] > 0 else expit(ends[1]))
    # A score on an edge may come back from its log odds just under it.
    bins = np.append(edges[:-1] * (1 - 1e-9), edges[-1])
    return SmoothCalibration(
        **design.candidates[candidate].who._asdict(),
        slice=None if is_all else scope.name,
        level=None if is_all else scope.levels[level],
        predicted=expit(drawn).tolist(),
        observed=Band(
            value=column(expit(fitted)),
            low=column(expit(fitted - reach)),
            high=column(expit(fitted + reach)),
        ),
        edges=edges.tolist(),
        shares=(np.histogram(risk, bins, weights=weight)[0] / weight.sum()).tolist(),
    )


def _sums(
    evaluation: Evaluation, candidate: int, scope: Scope, level: int, by_bucket: bool
) -> tuple[_Cells, _Buckets | None]:
    """From the tally of one score column or, for a top class or tags, from the bins of risk."""
    reduced, rankings = evaluation.reduced, evaluation.design.rankings_of(candidate)
    buckets = None
    if len(rankings) == 1:
        tally = reduced.tallies[rankings[0]][scope]
        weight, squares = tally.weight[level], tally.squares[level]
        predicted = both_sides(tally.score_sum[level])
        if by_bucket:
            _, coarse = cell_scores(reduced.cells[rankings[0]][scope], tally)
            own = reduced.cell_weights[rankings[0]][scope][:, level]
            buckets = _Buckets(coarse[level], own)
    else:
        sums = reduced.risks[candidate][scope]
        predicted, both = sums.predicted[level], sums.weight[:, level]
        risk = np.nan_to_num(divide(predicted, both.sum(axis=0)))
        events = sums.gap[:, level] + both * risk
        buckets = _Buckets(log_odds_of(risk), np.stack([both - events, events], axis=-1))
        weight, event_squares = buckets.weight.sum(axis=0).clip(0), sums.event_squares[level]
        squares = np.stack([sums.squares[level] - event_squares, event_squares], axis=-1).clip(0)
    held = np.flatnonzero(both_sides(weight))
    weight, squares = weight.take(held, axis=0), squares.take(held, axis=0)
    total = both_sides(weight)
    log_odds = log_odds_of(predicted[held] / total)
    step = min(_STEP, 2 ** np.floor(np.log2(np.ptp(log_odds) / 128 + 1e-9)))
    cell = np.round(log_odds / step).astype(np.intp)
    cell -= cell.min()
    occupied = np.flatnonzero(np.bincount(cell))

    def summed(values: Floats) -> Floats:
        return np.stack([np.bincount(cell, each)[occupied] for each in values.T], axis=-1)

    moment, size = summed(np.c_[log_odds * total, total]).T
    return _Cells(moment / size, summed(weight), summed(squares)), buckets if by_bucket else None


def _covariances(
    cells: _Cells, buckets: _Buckets | None, knots: Floats, coefficients: Floats
) -> list[Floats]:
    """Sandwich estimates: from the fitted rates, from the residuals, and from those of groups."""
    terms = spline_terms(cells.log_odds, knots)
    fitted = expit(terms @ coefficients)
    spread = fitted * (1 - fitted)
    bread = inverse_information(terms, cells.weight.sum(axis=1) * spread)
    seen = cells.squares[:, 0] * fitted**2 + cells.squares[:, 1] * (1 - fitted) ** 2
    meats = [(terms.T * each) @ terms for each in (cells.squares.sum(axis=1) * spread, seen)]
    if buckets is not None:
        terms, weight = spline_terms(buckets.log_odds, knots), buckets.weight.sum(axis=2)
        scores = (buckets.weight[..., 1] - weight * expit(terms @ coefficients)) @ terms
        scores -= np.outer(weight.sum(axis=1) / weight.sum(), scores.sum(axis=0))
        meats.append(scores.T @ scores)
    return [bread @ meat @ bread for meat in meats]


def _long_run(evaluation: Evaluation, candidate: int) -> float:
    """How far the whole curve may shift, in log odds, since periods differ by more than chance."""
    if evaluation.by_period is None:
        return 0.0
    for key, widened in evaluation.measures[candidate].items():
        if widened.metric.of_log_odds and widened.metric.ideal == 0:  # the intercept
            pooled = evaluation.by_period.pooled[candidate][key]
            wide, plain = (np.ptp(each.ends()) / 2 for each in (widened, pooled))
            return float(np.sqrt(np.fmax(wide**2 - plain**2, 0)))
    return 0.0
