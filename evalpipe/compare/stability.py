"""The population stability index, with its interval and a test that nothing has moved."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from evalpipe.metrics.arrays import Floats

_FEWEST_EXPECTED = 8


class Stability(NamedTuple):
    psi: float
    by_chance: float  # what two samples of one population would give, on average
    se: float
    p: float


def stability(
    before: Floats, after: Floats, rows: tuple[float, float], worth: tuple[float, float]
) -> Stability:
    """From each bin's share in two samples of so many `rows`, `worth` so many independent ones.

    An empty bin counts as half a row.

    >>> round(stability(np.array([0.5, 0.5]), np.array([0.8, 0.2]), (99, 99), (99, 99)).psi, 4)
    0.4159
    """
    used = before + after > 0
    before, after = before[used], after[used]
    a, b = (np.where(x > 0, x, 0.5 / n) for x, n in zip((before, after), rows, strict=True))
    ratio = np.log(b / a)
    variance = sum(
        (share @ slope**2 - (share @ slope) ** 2) / n
        for share, slope, n in (
            (after, ratio - a / b, worth[1]),
            (before, -ratio - b / a, worth[0]),
        )
    )
    noise = 1 / worth[0] + 1 / worth[1]
    # Pearson's test is sound only once the bins that expect few rows are pooled.
    pooled = (before * worth[0] + after * worth[1]) / sum(worth)
    order = np.argsort(pooled)
    starts, held = [0], 0.0
    for at, share in enumerate(pooled[order][:-1], start=1):
        if (held := held + share) * min(worth) >= _FEWEST_EXPECTED:
            starts.append(at)
            held = 0.0
    gap, pooled = (np.add.reduceat(x[order], starts) for x in (after - before, pooled))
    p = chdtrc(len(gap) - 1, (gap**2 / pooled).sum() / noise) if len(gap) > 1 else 1.0
    return Stability(
        float((b - a) @ ratio), (len(a) - 1) * noise, float(np.sqrt(max(variance, 0))), float(p)
    )
