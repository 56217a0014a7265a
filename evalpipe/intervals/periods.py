"""How much wider an interval is because periods differ by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from evalpipe.intervals.effective_size import effective_count
from evalpipe.intervals.spread import t_over_z
from evalpipe.metrics.arrays import Floats, defined_mean, divide


class Heterogeneity(NamedTuple):
    """How much a figure varies between periods, against what chance would give."""

    design_effect: Floats  # the variance with periods as clusters, over that by chance
    degrees: Floats
    p: Floats

    def widening(self, confidence: float, level: float) -> Floats:
        """The factor on the interval: √(design effect) · t / z, or 1 unless p is under `level`."""
        differ = (self.design_effect > 1) & (self.p < level)
        return np.where(
            differ, np.sqrt(self.design_effect) * t_over_z(self.degrees, confidence), 1.0
        )


def heterogeneity(
    values: Floats, errors: Floats, sizes: Floats, pooled_error: Floats
) -> Heterogeneity:
    """A χ² test of a figure's values, given with their errors and sizes by [period, column].

    With periods as clusters, the pooled figure's variance is V = K / (K − 1) · Σ u²(value − mean)²,
    where u is a period's share of the sizes and K = 1 / Σu². By chance alone it is V₀: the pooled
    variance, or Σ u²·error² if that is more. (K − 1) V / V₀ is then about χ² on K − 1 degrees.
    """
    sizes = np.where(np.isfinite(values) & np.isfinite(errors), sizes, 0)
    shares, periods = divide(sizes, sizes.sum(axis=0)), effective_count(sizes)
    apart = shares * (values - defined_mean(values, sizes))
    between = np.nansum(apart**2, axis=0) * divide(periods, periods - 1)
    by_chance = np.fmax(np.nansum((shares * errors) ** 2, axis=0), pooled_error**2)
    degrees = np.fmax(periods - 1, 1)
    ratio = divide(between, by_chance)
    return Heterogeneity(ratio, degrees, chdtrc(degrees, degrees * ratio))
