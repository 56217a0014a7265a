"""Differences and ratios of two independent estimates, from their own intervals.

This is the method of variance estimates recovery (MOVER), which keeps the intervals' asymmetry:
Donner and Zou (2012), doi:10.1177/0962280210384643. For the Wilson intervals of two proportions it
is Newcombe's hybrid score interval.
"""

import math
from typing import NamedTuple

from scipy.special import ndtr

# A corrected test depends on the far tail, so it takes intervals of this many standard errors.
FAR_TAIL_Z = 3


class Interval(NamedTuple):
    """An estimate with the two ends of its confidence interval."""

    value: float
    low: float
    high: float

    def widened(self, factor: float, is_share: bool = False) -> "Interval":
        """Each end `factor` times as far from the estimate; for a share, on the arcsine scale."""
        if is_share:
            _, *angles = self.on_arcsine_scale().widened(factor)
            ends = (math.sin(min(max(each, 0), math.pi / 2)) ** 2 for each in angles)
            return Interval(self.value, *ends)
        value, low, high = self
        return Interval(value, value - factor * (value - low), value + factor * (high - value))

    def on_arcsine_scale(self) -> "Interval":
        """A proportion p as asin(√p), whose variance does not depend on p.

        On this scale a 95% interval can be widened to the far tail even near 0 and 1.
        """
        return Interval(*(math.asin(math.sqrt(min(max(each, 0), 1))) for each in self))


def difference(a: Interval, b: Interval) -> Interval:
    """d = a − b, from d − √((a − a.low)² + (b.high − b)²) to d + √((a.high − a)² + (b − b.low)²).

    >>> difference(Interval(9, 6, 14), Interval(5, -7, 9))
    Interval(value=4, low=-1.0, high=17.0)
    """
    value = a.value - b.value
    below = math.hypot(a.value - a.low, b.high - b.value)
    above = math.hypot(a.high - a.value, b.value - b.low)
    return Interval(value, value - below, value + above)


def p_value_of_lower(a: Interval, b: Interval, z: float) -> float:
    """The one-sided p-value for a < b: Φ(d / se), where se = (d.high − d) / z and d = a − b.

    Both intervals must reach `z` standard errors out.
    """
    gap = difference(a, b)
    statistic = z * gap.value / max(gap.high - gap.value, 1e-12)
    return float(ndtr(statistic))


def p_value_of_difference(a: Interval, b: Interval, z: float) -> float:
    """The two-sided p-value for a = b: twice the smaller one-sided one."""
    return 2 * min(p_value_of_lower(a, b, z), p_value_of_lower(b, a, z))


def ratio(a: Interval, b: Interval) -> Interval | None:
    """a / b, of figures that are never negative. None if b is 0; with no upper end if it may be.

    Each end is the r at which the interval of the difference a − r·b just reaches 0.

    >>> tuple(ratio(Interval(0.0, 0.0, 0.0), Interval(0.5, 0.4, 0.6)))
    (0.0, 0.0, 0.0)
    """
    if b.value <= 0:
        return None

    def lower_end(over: Interval, under: Interval) -> float:
        near = over.low * (2 * over.value - over.low)
        far = under.high * (2 * under.value - under.high)
        product = over.value * under.value
        if near <= 0:
            return 0.0
        root = product + math.sqrt(max(product**2 - near * far, 0))
        return near / root if root else math.inf

    inverse = lower_end(b, a)
    return Interval(a.value / b.value, lower_end(a, b), 1 / inverse if inverse else math.inf)
