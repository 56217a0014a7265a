"""Intervals of the mean and the quantiles of skewed numbers, such as costs and waiting times."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from evalpipe.intervals.spread import Ends
from evalpipe.metrics.arrays import Floats, divide, total_by

_ROUNDING = 1e-12  # of a running total of weights
_NO_SKEW = 1e-6


class Spread(NamedTuple):
    """The standard error and the skewness of an estimate."""

    se: Floats
    skewness: Floats

    @staticmethod
    def of(influence: Floats, units: Floats) -> "Spread":
        """From each independent unit's part in the estimate's error, along the first axis."""
        variance = (influence**2).sum(axis=0)
        skewness = np.nan_to_num(divide((influence**3).sum(axis=0), variance**1.5))
        return Spread(np.sqrt(variance * divide(units, units - 1)), skewness)

    def arms(self, critical: Floats) -> Ends:
        """How many standard errors an interval reaches below and above the estimate.

        Hall's (1992) transformation of Student's statistic, t + g·t²/3 + g²·t³/27 + g/6 for a
        skewness g, is set to ± `critical`. It lengthens the arm towards the tail. The other is
        never shortened, since a sample's skewness is too noisy for that.
        """
        g = np.where(np.abs(self.skewness) < _NO_SKEW, _NO_SKEW, self.skewness)
        below, above = (
            side * 3 / g * (np.cbrt(1 + g * (side * critical - g / 6)) - 1) for side in (1, -1)
        )
        return np.maximum(below, critical), np.maximum(above, critical)


def quantile_shares(share: float, n: Floats, z: Floats) -> Ends:
    """The shares of n rows that lie under the two ends of a quantile's interval.

    They are quantiles of Beta((n + 1)·share, (n + 1)(1 − share)), the distribution of a fractional
    order statistic, whatever the shape of the data: Hutson (1999), doi:10.1080/02664769922458.
    """
    a, b = (n + 1) * share, (n + 1) * (1 - share)
    return betaincinv(a, b, ndtr(-z)), betaincinv(a, b, ndtr(z))


@dataclass(frozen=True)
class EmpiricalDistribution:
    """Distinct values in rising order, each with its weight."""

    values: Floats
    weights: Floats

    @staticmethod
    def of(values: Floats, weights: Floats) -> "EmpiricalDistribution":
        """From values in any order, which may repeat."""
        distinct, place = np.unique(values, return_inverse=True)
        return EmpiricalDistribution(distinct, total_by(place, weights, len(distinct)))

    def quantiles(self, shares: ArrayLike) -> Floats:
        """The value under which each share of the weight lies; NaN if there is no value.

        A share that falls between two values gives their mean, as a median does.

        >>> values = EmpiricalDistribution.of(np.array([4.0, 1, 2, 9]), np.ones(4))
        >>> values.quantiles([0.5, 0.95]).tolist()
        [3.0, 9.0]
        """
        if not self.values.size:
            return np.full(np.shape(shares), np.nan)
        under = np.cumsum(self.weights)[:-1] / self.weights.sum()
        low, high = (np.searchsorted(under, np.add(shares, x)) for x in (-_ROUNDING, _ROUNDING))
        return np.asarray((self.values[low] + self.values[high]) / 2)

    def order_statistics(self, shares: Floats, n: float) -> Floats:
        """The values of rank (n + 1)·share among n, interpolated; NaN beyond the first and last."""
        rank = (n + 1) * shares
        under, over = self.quantiles((np.floor(rank) + np.array([[-0.5], [0.5]])) / n)
        return np.where((rank >= 1) & (rank <= n), under + (over - under) * (rank % 1), np.nan)

    def thinned(self, most: int) -> "EmpiricalDistribution":
        """With at most so many values: evenly spaced quantiles, which move no rank by a step."""
        if self.values.size <= most:
            return self
        values = self.quantiles((np.arange(most) + 0.5) / most)
        return EmpiricalDistribution.of(values, np.full(most, self.weights.sum() / most))
