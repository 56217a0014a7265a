"""Corrections for the number of tests, which bound the chance of any false alarm among them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from evalpipe.metrics.arrays import Floats


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment (1979), Scandinavian Journal of Statistics 6.

    The i-th smallest of m p-values becomes the largest (m − j + 1)·p(j) over j ≤ i, or 1 if less.

    >>> holm(np.array([0.01, 0.04, 0.03])).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def bonferroni(p: ArrayLike, tests: ArrayLike) -> Floats:
    """Bonferroni's adjustment of p-values that are among so many tests: min(tests·p, 1)."""
    return np.asarray(np.minimum(np.multiply(p, tests), 1))


def bonferroni_z(tail: float, tests: float) -> float:
    """The critical value Φ⁻¹(1 − tail / tests) of each of so many tests that share one `tail`.

    >>> round(bonferroni_z(0.025, 5), 3)
    2.576
    """
    return float(-ndtri(tail / max(tests, 1)))
