"""Effective sample sizes: how many independent, unweighted rows would be as precise."""

import numpy as np
from numpy.typing import ArrayLike

from evalpipe.metrics.arrays import Floats, divide


def kish(total: ArrayLike, squares: ArrayLike) -> Floats:
    """Kish's effective sample size (Σw)² / Σw², from those two sums: Survey Sampling (1965).

    >>> float(kish(1 + 1 + 4, 1 + 1 + 16))
    2.0
    """
    return divide(np.square(total), squares)


def effective_count(weights: Floats) -> Floats:
    """Kish's effective number of rows or groups, from their weights along the first axis."""
    return kish(weights.sum(axis=0), (weights**2).sum(axis=0))


def effective_sample_ratio(groups: float | None, rows: float) -> float:
    """What one row counts for if the rows of a group are all alike: groups / rows, at most 1.

    This is the cautious choice where the correlation within groups has not been measured.
    """
    return min(groups / max(rows, 1), 1) if groups else 1.0


def size_for_variance(share: ArrayLike, variance: ArrayLike) -> Floats:
    """The n at which a binomial proportion p has this variance: p(1 − p) / variance."""
    return divide(np.multiply(share, np.subtract(1, share)), variance)


def size_for_wilson(low: float, high: float, z: float) -> float:
    """The n at which Wilson's interval has these ends.

    They satisfy √(low · high) + √((1 − low)(1 − high)) = 1 / √(1 + z² / n).

    >>> round(size_for_wilson(0.40383, 0.59617, 1.959964))
    100
    """
    overlap = (low * high) ** 0.5 + ((1 - low) * (1 - high)) ** 0.5
    return float(z**2 * overlap**2 / (1 - overlap**2))


def effective_rows(weights: Floats, squares: Floats, typical: Floats) -> Floats:
    """The effective sample size of a weighted proportion, from its linearised variance.

    That is Σ w²(y − p)² / (Σw)². The first axis of the sums of weights and of their squares is
    y = 1, then y = 0. Half a row of `typical` weight is added to each, since one may be empty, and
    the result is scaled back by that one row.
    """
    rows = kish(weights.sum(axis=0), squares.sum(axis=0))
    weights, squares = weights + typical / 2, squares + typical**2 / 2
    total = weights.sum(axis=0)
    share = divide(weights[0], total)
    variance = divide(squares[0] * (1 - share) ** 2 + squares[1] * share**2, total**2)
    return size_for_variance(share, variance) * rows / (rows + 1)
