"""A confidence sequence: an interval that holds at every look, while rows accumulate."""

import math

from scipy.special import chdtri

from evalpipe.compare.differences import Interval
from evalpipe.intervals.spread import critical_z


def sequence_interval(
    plain: Interval, growth: float, confidence: float, is_share: bool
) -> Interval:
    """One look's interval, widened to √(a² + ln growth) standard errors.

    `growth` is the rows over those of the first look. With Z the usual statistic on n rows,
    exp(Z²/2)/√n is a martingale: the likelihood ratio under a flat prior. By Ville's inequality, Z
    ever crosses the bound with a probability of at most P(χ²₃ > a²), of which each side gets
    1 − `confidence`. A share is widened on the arcsine scale.

    >>> round(sequence_interval(Interval(0, -1.96, 1.96), 30, 0.95, False).high, 2)
    3.11
    """
    z = math.sqrt(chdtri(3, min(2 * (1 - confidence), 1)) + math.log(growth))
    return plain.widened(max(z / critical_z(confidence), 1), is_share)
