"""Interval formulas. Arrays in, arrays out; docs/methods.md says when each is used."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtr, ndtri, stdtrit

from evalpipe.metrics.ranking import roc_auc
from evalpipe.metrics.sweep import Floats, Sweep, divide

Bounds = tuple[Floats, Floats]


def wilson(share: ArrayLike, n: ArrayLike, z: float) -> Bounds:
    """Wilson's score interval, with a Poisson bound within three events of 0 or n.

    The correction is that of Brown, Cai and DasGupta (2001), doi:10.1214/ss/1009213286.

    >>> [round(float(bound), 4) for bound in wilson(0.5, 100, 1.959964)]
    [0.4038, 0.5962]
    """
    n = np.asarray(n, dtype=float)

    def lower(p: Floats) -> Floats:
        events = p * n
        plain = (events + z * z / 2 - z * np.sqrt(events * (1 - p) + z * z / 4)) / (n + z * z)
        near = events < np.where(n > 50, 3.5, 2.5)
        poisson = divide(gammaincinv(np.where(near, events, np.nan), 2 * ndtr(-z)), n)
        return np.where(p == 0, 0.0, np.fmin(plain, poisson))

    share = np.clip(share, 0, 1)
    return lower(share), 1 - lower(1 - share)


def placements(sweep: Sweep) -> tuple[Floats, Floats]:
    """For a positive and a negative in each cell: the share of its pairs in the right order."""
    below = divide(sweep.fp - sweep.neg / 2, sweep.spread(sweep.negatives))
    return 1 - below, divide(sweep.tp - sweep.pos / 2, sweep.spread(sweep.positives))


def delong_variance(sweep: Sweep, pos_squares: Floats, neg_squares: Floats) -> Floats:
    """DeLong, DeLong and Clarke-Pearson (1988), doi:10.2307/2531595.

    Squared weights extend it to sampling weights. It is NaN when a class has one row.
    """
    auc = sweep.spread(roc_auc(sweep))
    sides = zip(
        placements(sweep),
        (pos_squares, neg_squares),
        (sweep.positives, sweep.negatives),
        strict=True,
    )
    of_positives, of_negatives = (
        divide(sweep.total(squares * (placed - auc) ** 2), total**2 - sweep.total(squares))
        for placed, squares, total in sides
    )
    return of_positives + of_negatives


def auc_bounds(auc: Floats, variance: Floats, pos: Floats, neg: Floats, z: Floats) -> Bounds:
    """A score interval for ROC AUC: the true values that this estimate is within z errors of.

    How the variance changes with the true value is Newcombe's model (2006, doi:10.1002/sim.2324),
    scaled to the measured variance. With few misordered pairs the measure is unreliable, and 0 for
    a perfect score, so the scale leans towards the model's own.
    """

    def modelled(theta: Floats) -> Floats:
        shape = (1 - theta) / (2 - theta) + theta / (1 + theta)
        return divide(theta * (1 - theta) * (1 + ((pos + neg) / 2 - 1) * shape), pos * neg)

    measured = divide(variance, modelled(auc))
    evidence = np.where(np.isnan(measured), 0, np.minimum(pos, neg) * np.minimum(auc, 1 - auc))
    scale = (evidence * np.nan_to_num(measured) + 1) / (evidence + 1)
    inside, outside = np.stack([auc, auc]), np.stack([auc * 0, auc * 0 + 1])
    for _ in range(30):
        middle = (inside + outside) / 2
        fits = (middle - auc) ** 2 <= z**2 * scale * modelled(middle)
        inside, outside = np.where(fits, middle, inside), np.where(fits, outside, middle)
    return outside[0], outside[1]


def percentiles(replicates: Floats, confidence: float) -> Bounds:
    """The central range of each column's defined replicates."""
    ordered = np.sort(replicates, axis=0)
    defined = np.isfinite(ordered).sum(axis=0)
    outside = (defined * (1 - confidence) / 2 - 0.5).clip(0).astype(int)
    low, high = (
        np.take_along_axis(ordered, rank[None], axis=0)[0]
        for rank in (outside, defined - 1 - outside)
    )
    return low, high


def spread(values: Floats) -> Floats:
    """The standard deviation of each column's defined values; NaN with fewer than two."""
    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    deviation = np.where(defined, values - defined_mean(values), 0)
    return np.sqrt(divide((deviation**2).sum(axis=0), np.maximum(count - 1, 0)))


def defined_mean(values: Floats, weights: ArrayLike = 1.0, axis: int = 0) -> Floats:
    counted = np.isfinite(values) * np.asarray(weights)
    return divide((np.nan_to_num(values) * counted).sum(axis), counted.sum(axis))


def corrected_fold_error(fold_values: Floats, folds: int, test_to_train: float) -> Floats:
    """The standard error of a cross-validated mean, allowing for overlapping training sets.

    Nadeau and Bengio (2003), doi:10.1023/A:1024068626366. `folds` is that of one repeat.
    """
    return np.asarray(spread(fold_values) * np.sqrt(1 / folds + test_to_train))


def t_over_z(degrees: ArrayLike, confidence: float) -> Floats:
    """How much wider an interval gets when its error rests on so few degrees of freedom."""
    upper = (1 + confidence) / 2
    return np.asarray(stdtrit(np.maximum(degrees, 1), upper) / ndtri(upper))
