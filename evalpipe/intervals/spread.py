"""How much replicates and folds vary."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from evalpipe.metrics.arrays import Floats, defined_mean, divide

Ends = tuple[Floats, Floats]
"""The low and high ends of intervals."""


def percentiles(replicates: Floats, confidence: float) -> Ends:
    """The central range of each column's defined replicates."""
    ordered = np.sort(replicates, axis=0)
    defined = np.isfinite(ordered).sum(axis=0)
    outside = (defined * (1 - confidence) / 2 - 0.5).clip(0).astype(int)
    low, high = (
        np.take_along_axis(ordered, rank[None], axis=0)[0]
        for rank in (outside, defined - 1 - outside)
    )
    return low, high


def deviation(values: Floats) -> Floats:
    """The standard deviation of each column's defined values; NaN with fewer than two."""
    defined = np.isfinite(values)
    count = defined.sum(axis=0)
    apart = np.where(defined, values - defined_mean(values), 0)
    return np.sqrt(divide((apart**2).sum(axis=0), np.maximum(count - 1, 0)))


def t_over_z(degrees: ArrayLike, confidence: float) -> Floats:
    """How much wider an interval gets when its error rests on so few degrees of freedom."""
    t = stdtrit(np.maximum(degrees, 1), (1 + confidence) / 2)
    return np.asarray(t / critical_z(confidence))


def critical_z(confidence: float) -> float:
    """How many standard errors a two-sided normal interval reaches: Φ⁻¹((1 + confidence) / 2)."""
    return float(ndtri((1 + confidence) / 2))
