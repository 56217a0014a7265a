"""Intervals of a share of rows, with or without weights and groups."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaincinv, ndtr

from evalpipe.intervals.spread import Ends
from evalpipe.metrics.arrays import Floats, divide


class Share(NamedTuple):
    """A proportion with its effective sample size."""

    value: float
    rows: float


def wilson(share: ArrayLike, n: ArrayLike, z: float) -> Ends:
    """Wilson's score interval, with a Poisson bound within three events of 0 or n.

    The ends are (x + z²/2 ± z √(x(1 − p) + z²/4)) / (n + z²), for x = np events.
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


def weighted_wilson(weights: Floats, own: Floats, grown: Floats, scale: Floats, z: float) -> Ends:
    """Wilson's interval for a share of weight. The first axis is the share's rows, then the rest.

    A side of total weight W and typical weight w varies as w times a Poisson count of W / w rows.
    Given both counts, the first is binomial. Each end of its interval, q, gives the share
    q·w₁ / (q·w₁ + (1 − q)·w₂). With equal weights this is `wilson`.

    Towards each end one side shrinks, by rows of its `own` typical weight, and the other grows, by
    rows of the `grown` one. Both counts are multiplied by `scale`.
    """

    def lower(side: int) -> Floats:
        shrinking, growing = own[side], grown[1 - side]
        count = divide(weights[side], shrinking)
        both = count + divide(weights[1 - side], growing)
        low = wilson(divide(count, both), both * scale, z)[0]
        return divide(low * shrinking, low * shrinking + (1 - low) * growing)

    return lower(0), 1 - lower(1)


def binomial_tail(share: ArrayLike, n: ArrayLike, truth: ArrayLike) -> Floats:
    """P(X ≥ share·n) for X ~ Binomial(n, truth). The counts need not be whole.

    >>> round(float(binomial_tail(1, 29, 0.9)), 4)
    0.0471
    """
    events = np.clip(share, 0, 1) * np.asarray(n)
    return np.where(events == 0, 1.0, betainc(events, n - events + 1, np.clip(truth, 0, 1)))


def fisher(share: Floats, rows: Floats, other_share: Floats, other_rows: Floats) -> Floats:
    """Fisher's exact test that the first share is the higher, on effective counts.

    Rounding never favours a finding. It is NaN where a side has no row.
    """
    from scipy.stats import hypergeom

    rows, other_rows = (np.floor(np.nan_to_num(n) + 1e-6) for n in (rows, other_rows))
    events, others = np.floor(share * rows + 1e-9), np.ceil(other_share * other_rows - 1e-9)
    p = hypergeom.sf(events - 1, rows + other_rows, events + others, rows)
    return np.where((rows > 0) & (other_rows > 0), p, np.nan)


def two_sided_fisher(share: Floats, rows: Floats, other: Floats, other_rows: Floats) -> Floats:
    """Twice the smaller of Fisher's two one-sided p-values."""
    higher, lower = fisher(share, rows, other, other_rows), fisher(other, other_rows, share, rows)
    return np.asarray(2 * np.minimum(higher, lower))
