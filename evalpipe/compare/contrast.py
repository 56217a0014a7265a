"""Differences and ratios of two independent estimates, from their own intervals.

This is the method of variance estimates recovery (MOVER), which keeps their asymmetry: Donner and
Zou (2012), doi:10.1177/0962280210384643.
"""

import math
from typing import NamedTuple


class Ranged(NamedTuple):
    value: float
    low: float
    high: float


def difference(a: Ranged, b: Ranged) -> Ranged:
    """
    >>> [round(x, 6) for x in difference(Ranged(9, 6, 14), Ranged(5, -7, 9))]
    [4, -1.0, 17.0]
    """
    apart = a.value - b.value
    down = math.hypot(a.value - a.low, b.high - b.value)
    return Ranged(apart, apart - down, apart + math.hypot(a.high - a.value, b.value - b.low))


def ratio(a: Ranged, b: Ranged) -> Ranged | None:
    """Of figures that are never negative. None if `b` is 0; with no upper end if it may be."""
    if b.value <= 0:
        return None

    def least(over: Ranged, under: Ranged) -> float:
        near, far = (
            over.low * (2 * over.value - over.low),
            under.high * (2 * under.value - under.high),
        )
        product = over.value * under.value
        return near / (product + math.sqrt(max(product**2 - near * far, 0))) if near > 0 else 0.0

    inverse = least(b, a)
    return Ranged(a.value / b.value, least(a, b), 1 / inverse if inverse else math.inf)
