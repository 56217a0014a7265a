"""Allowing for the number of tests made."""

import numpy as np

from evalpipe.metrics.arrays import Floats


def holm(p: Floats) -> Floats:
    """Holm's step-down adjustment (1979), Scandinavian Journal of Statistics 6.

    >>> holm(np.array([0.01, 0.04, 0.03])).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
