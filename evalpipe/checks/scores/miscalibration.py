"""The test of the whole calibration curve: is any part of it off by more than a tolerance?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalpipe.compare.multiplicity import bonferroni
from evalpipe.intervals.effective_size import kish, size_for_variance
from evalpipe.intervals.proportion import binomial_tail
from evalpipe.measure.design import Scope
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.risks import RiskSums
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.reliability import RISK_BINS, RISK_EDGES, TOLERANCE
from evalpipe.results.calibration import CalibrationTest

# How the chance of a false alarm is shared out.
_OF_ALL_ROWS, _OF_LEVELS = 0.6, 0.4
_OF_THE_MEAN, _OF_THE_TILT, _OF_RANGES = 0.3, 0.2, 0.5
_POOLED_ROWS = 5  # what a pooled ratio of weights counts for, beside a level's or a bin's own

_FIRST, _LAST = np.triu_indices(RISK_BINS)
_BINS = np.arange(RISK_BINS)
_RANGES = ((_FIRST[:, None] <= _BINS) & (_LAST[:, None] >= _BINS)) * 1.0  # by [range, bin]


def calibration_tests(evaluation: Evaluation, candidate: int) -> Iterator[CalibrationTest]:
    """A candidate's test on all the rows, then one for each level of a slice that is off.

    The p-values have a weighted Bonferroni correction for the models and the levels.
    """
    design, risks = evaluation.design, evaluation.reduced.risks
    scopes = [scope for scope in design.scopes if scope.role in ("all", "slice")]
    models = len({design.candidates[at].model for at in risks})
    levels = sum(scope.size for scope in scopes[1:])
    for scope in scopes:
        is_all = scope.role == "all"
        p, worst, of_mean = _test(evaluation, scope, risks[candidate][scope])
        p = bonferroni(p, models * (1 / _OF_ALL_ROWS if is_all else levels / _OF_LEVELS))
        off, sums = p < 1 - design.confidence, risks[candidate][scope]
        for level in np.flatnonzero((off | is_all) & ~evaluation.reduced.withheld(scope)):
            inside, weight = _RANGES[worst[level]], sums.weight[:, level].sum(axis=0)
            predicted = inside @ sums.predicted[level] / (inside @ weight)
            mean = sums.predicted[level].sum() / weight.sum()
            gap = sums.gap[:, level].sum() / weight.sum()
            leans = off[level] and of_mean[level] < 1 - design.confidence
            yield CalibrationTest(
                **design.candidates[candidate].who._asdict(),
                slice=None if is_all else scope.name,
                level=None if is_all else scope.levels[level],
                p_adjusted=p[level],
                off=off[level],
                lowest=RISK_EDGES[_FIRST[worst[level]]],
                highest=RISK_EDGES[_LAST[worst[level]] + 1],
                share=inside @ weight / weight.sum(),
                predicted=predicted,
                observed=max(predicted + inside @ sums.gap[:, level].sum(0) / (inside @ weight), 0),
                mean_predicted=mean,
                mean_observed=np.clip(mean + gap, 0, 1),
                on_average=("too low" if gap > 0 else "too high") if leans else None,
            )


def _test(evaluation: Evaluation, scope: Scope, sums: RiskSums) -> tuple[Floats, Floats, Floats]:
    """For each level: the p-value, the range that is furthest off, and the mean's own p-value.

    The null hypothesis is that each bin's true rate is within the tolerance of its mean prediction.
    Each contrast is tested on both sides: every range of bins, all the bins, and the low bins
    against the high. The smallest p-value has a weighted Bonferroni correction for them all.
    """
    weight = sums.weight.sum(axis=0)
    is_low = RISK_EDGES[1:] <= sums.predicted.sum() / weight.sum()
    contrasts = np.vstack([_RANGES, np.ones(RISK_BINS), is_low * 2.0 - 1])
    bins = _bins(sums, evaluation.design.weighted)
    empirical = _empirical_variance(evaluation, sums, bins, contrasts)
    stretch = evaluation.measurer(scope).bootstrap.stretch
    sides = [_one_side(bins, sign * contrasts, empirical, stretch) for sign in (1, -1)]
    p, z = np.minimum(sides[0][0], sides[1][0]), np.fmax(sides[0][1], sides[1][1])
    is_tight = (weight[:, _FIRST] > 0) & (weight[:, _LAST] > 0)
    of_ranges = np.where(is_tight, p[:, :-2], 1).min(axis=1) * is_tight.sum(axis=1).clip(1)
    parts = [of_ranges / _OF_RANGES, p[:, -2] / _OF_THE_MEAN, p[:, -1] / _OF_THE_TILT]
    worst = np.where(is_tight, np.nan_to_num(z[:, :-2], nan=-1e9), -np.inf).argmax(axis=1)
    return 2 * np.min(parts, axis=0), worst, 2 * p[:, -2]


class _RiskBins(NamedTuple):
    """Sums by [level, bin], in which a row weighs about the same whatever its outcome."""

    weight: Floats
    events: Floats
    squares: Floats  # of the weights
    lowest: Floats  # the rates of events that the null hypothesis allows
    highest: Floats
    scale: Floats  # by which the weights of rows without the event were multiplied


def _bins(sums: RiskSums, is_weighted: bool) -> _RiskBins:
    """Undo any sampling by outcome, under which a weighted rate is far from binomial.

    Multiplying the weights of rows without the event by k turns a rate p into p / (p + k(1 − p)),
    so the null hypothesis is moved likewise. In a case–control sample this tests the unweighted
    labels against the probabilities that the sampling implies.
    """
    weight = sums.weight.sum(axis=0)
    events = (sums.predicted + sums.gap.sum(axis=0)).clip(0, weight)
    others, other_squares = weight - events, (sums.squares - sums.event_squares).clip(0)
    scale = weight_ratios(sums)[0] if is_weighted else np.ones_like(weight)
    risk = np.nan_to_num(divide(sums.predicted, weight))
    # Where an outcome is rare, a fixed tolerance would let it be misstated many times over.
    means = np.array([sums.predicted.sum(), events.sum()]) / weight.sum()
    least = min(means.min(), 1 - means.max()) / 2
    # The rate of the rarer outcome may be off by a factor of 1.5, either way.
    down, up = np.minimum(risk / 3, (1 - risk) / 2), np.minimum(risk / 2, (1 - risk) / 3)
    down, up = (np.minimum(np.maximum(each, least), TOLERANCE) for each in (down, up))
    rates = (risk - down).clip(0, 1), (risk + up).clip(0, 1)
    lowest, highest = (p / (p + scale * (1 - p)) for p in rates)
    squares = sums.event_squares + scale**2 * other_squares
    return _RiskBins(events + scale * others, events, squares, lowest, highest, scale)


def weight_ratios(sums: RiskSums) -> tuple[Floats, Floats]:
    """A typical event's weight over a typical other row's, by [level, bin] and by level.

    It is taken within bins, since sampling by score is not sampling by outcome. A bin's log ratio
    is shrunk towards its level's, and that towards the mean of all, as few have many of both.
    """
    total = sums.weight.sum(axis=0)
    events = (sums.predicted + sums.gap.sum(axis=0)).clip(0, total)
    weight = np.stack([events, total - events])
    squares = np.stack([sums.event_squares, (sums.squares - sums.event_squares).clip(0)])
    has_both = (weight > 1e-9 * weight.sum(axis=0)).all(axis=0) & (squares > 0).all(axis=0)
    weight, squares = (np.where(has_both, each, 1) for each in (weight, squares))
    typical = np.log(squares / weight)
    rows = np.where(has_both, 1 / (1 / kish(weight, squares)).sum(axis=0), 0)
    evidence = rows * (typical[0] - typical[1])
    overall = np.nan_to_num(divide(evidence.sum(), rows.sum()))
    of_level = (evidence.sum(axis=1) + _POOLED_ROWS * overall) / (rows.sum(axis=1) + _POOLED_ROWS)
    of_bin = (evidence + _POOLED_ROWS * of_level[:, None]) / (rows + _POOLED_ROWS)
    return np.exp(of_bin), np.exp(of_level)


def _empirical_variance(
    evaluation: Evaluation, sums: RiskSums, bins: _RiskBins, contrasts: Floats
) -> Floats | float:
    """Each contrast's variance between buckets of rows, by [level, contrast].

    Groups, tags of one row, and uneven weights add noise that no probability shows.
    """
    design, weight = evaluation.design, sums.weight.sum(axis=0)
    if not (design.grouped or design.weighted or evaluation.overall.bootstrap.overlaps):
        return 0.0
    mean = np.nan_to_num(divide(sums.gap.sum(axis=0), weight))
    rescaled = np.nan_to_num(divide(bins.scale * weight, bins.weight))
    apart = np.moveaxis((sums.gap - mean * sums.weight) * rescaled, 0, 2)
    covariance = apart @ np.swapaxes(apart, 1, 2)
    return np.asarray(np.einsum("cb,lbd,cd->lc", contrasts, covariance, contrasts, optimize=True))


def _one_side(
    bins: _RiskBins, contrasts: Floats, empirical: Floats | float, stretch: Floats
) -> tuple[Floats, Floats]:
    """One-sided p and z by [level, contrast]: too many events in + bins, and too few in − bins.

    Events in the + bins and non-events in the − bins are counted together, and tested as a binomial
    with the same mean and variance.
    """
    weight, most, most_not = bins.weight, bins.highest, 1 - bins.lowest
    up, down = (contrasts > 0).T * 1.0, (contrasts < 0).T * 1.0
    total = weight @ (up + down)
    allowed = divide((weight * most) @ up + (weight * most_not) @ down, total)
    observed = divide(bins.events @ up + (weight - bins.events) @ down, total)
    noise = [bins.squares * x * (1 - x) for x in (most, most_not)]
    variance = divide(np.maximum(noise[0] @ up + noise[1] @ down, empirical) * stretch**2, total**2)
    p = binomial_tail(observed, size_for_variance(allowed, variance), allowed)
    return np.nan_to_num(p, nan=1), divide(observed - allowed, np.sqrt(variance))
