"""The test of the whole calibration curve: is any part of it off by more than a tolerance?"""

from collections.abc import Iterator

import numpy as np

from evalpipe.compare.multiplicity import bonferroni
from evalpipe.intervals.effective_size import size_for_variance
from evalpipe.intervals.proportion import chance_of_at_least
from evalpipe.measure.design import Scope
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.risks import RiskSums
from evalpipe.metrics.arrays import Floats, divide
from evalpipe.metrics.reliability import RISK_BINS, RISK_EDGES, TOLERANCE
from evalpipe.results.figures import CalibrationTest

# How the chance of a false alarm is shared out.
_OF_ALL_ROWS, _OF_LEVELS = 0.6, 0.4
_OF_THE_MEAN, _OF_THE_TILT, _OF_RANGES = 0.3, 0.2, 0.5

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
        p, worst = _test(evaluation, scope, risks[candidate][scope])
        p = bonferroni(p, models * (1 / _OF_ALL_ROWS if is_all else levels / _OF_LEVELS))
        off, sums = p < 1 - design.confidence, risks[candidate][scope]
        for level in np.flatnonzero((off | is_all) & ~evaluation.reduced.withheld(scope)):
            inside, weight = _RANGES[worst[level]], sums.weight[:, level].sum(axis=0)
            predicted = inside @ sums.predicted[level] / (inside @ weight)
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
            )


def _test(evaluation: Evaluation, scope: Scope, sums: RiskSums) -> tuple[Floats, Floats]:
    """For each level: the p-value, and the range of probabilities that is furthest off.

    The null hypothesis is that each bin's true rate is within the tolerance of its mean prediction.
    Each contrast is tested on both sides: every range of bins, all the bins, and the low bins
    against the high. The smallest p-value has a weighted Bonferroni correction for them all.
    """
    weight = sums.weight.sum(axis=0)
    risk = np.nan_to_num(divide(sums.predicted, weight))
    is_low = RISK_EDGES[1:] <= sums.predicted.sum() / weight.sum()
    contrasts = np.vstack([_RANGES, np.ones(RISK_BINS), is_low * 2.0 - 1])
    # Where the event is rare, a fixed tolerance would let it be overstated many times over.
    common = max(sums.predicted.sum(), sums.predicted.sum() + sums.gap.sum()) / weight.sum()
    tolerance = np.minimum(TOLERANCE, np.maximum(2 * common, risk / 2))
    empirical = _empirical_variance(evaluation, sums, contrasts)
    stretch = evaluation.measurer(scope).bootstrap.stretch
    sides = [_one_side(sums, sign * contrasts, tolerance, empirical, stretch) for sign in (1, -1)]
    p, z = np.minimum(sides[0][0], sides[1][0]), np.fmax(sides[0][1], sides[1][1])
    is_tight = (weight[:, _FIRST] > 0) & (weight[:, _LAST] > 0)
    of_ranges = np.where(is_tight, p[:, :-2], 1).min(axis=1) * is_tight.sum(axis=1).clip(1)
    parts = [of_ranges / _OF_RANGES, p[:, -2] / _OF_THE_MEAN, p[:, -1] / _OF_THE_TILT]
    worst = np.where(is_tight, np.nan_to_num(z[:, :-2], nan=-1e9), -np.inf).argmax(axis=1)
    return 2 * np.min(parts, axis=0), worst


def _empirical_variance(
    evaluation: Evaluation, sums: RiskSums, contrasts: Floats
) -> Floats | float:
    """Each contrast's variance between buckets of rows, by [level, contrast].

    Groups, tags of one row, and weights by class add noise that no probability shows.
    """
    design = evaluation.design
    if not (design.grouped or design.weighted or evaluation.overall.bootstrap.overlaps):
        return 0.0
    mean = np.nan_to_num(divide(sums.gap.sum(axis=0), sums.weight.sum(axis=0)))
    apart = np.moveaxis(sums.gap - mean * sums.weight, 0, 2)
    covariance = apart @ np.swapaxes(apart, 1, 2)
    return np.asarray(np.einsum("cb,lbd,cd->lc", contrasts, covariance, contrasts, optimize=True))


def _one_side(
    sums: RiskSums, contrasts: Floats, tolerance: Floats, empirical: Floats | float, stretch: Floats
) -> tuple[Floats, Floats]:
    """A p and a z by [level, contrast], for too many events in its + bins and too few in its −.

    The count of those surprises is taken as a binomial with their mean and variance.
    """
    weight, gap = sums.weight.sum(axis=0), sums.gap.sum(axis=0)
    risk, came_true = np.nan_to_num(divide(sums.predicted, weight)), sums.predicted + gap
    up, down = (contrasts > 0).T * 1.0, (contrasts < 0).T * 1.0
    most, most_not = (np.minimum(x + tolerance, 1) for x in (risk, 1 - risk))
    total = weight @ (up + down)
    allowed = divide((weight * most) @ up + (weight * most_not) @ down, total)
    observed = divide(came_true @ up + (weight - came_true) @ down, total)
    noise = [sums.squares * x * (1 - x) for x in (most, most_not)]
    variance = divide(np.maximum(noise[0] @ up + noise[1] @ down, empirical) * stretch**2, total**2)
    p = chance_of_at_least(observed, size_for_variance(allowed, variance), allowed)
    return np.nan_to_num(p, nan=1), divide(observed - allowed, np.sqrt(variance))
