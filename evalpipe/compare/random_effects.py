"""Random-effects meta-analysis of one figure across levels, on plain arrays."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from evalpipe.compare.differences import Interval
from evalpipe.metrics.arrays import Floats

FEWEST_TO_PREDICT = 5


class RandomEffects(NamedTuple):
    """The mean over levels like these, and how far a level's true figure may lie from it."""

    mean: Interval
    prediction: tuple[float, float] | None
    i2: float


def random_effects(values: Floats, variances: Floats, confidence: float) -> RandomEffects:
    """Pool k ≥ 2 independent estimates, with weights 1 / (variance + τ²).

    τ² is Paule and Mandel's: it brings Cochran's Q down to k − 1. The mean has t on k − 1 degrees
    of freedom, which is Hartung and Knapp's interval wherever τ² is above 0. The prediction is
    mean ± t √(τ² + the mean's variance), on k − 2. Few levels often give a τ² near 0 by chance, so
    there it is at least the standard error that it has among levels that do not differ.

    >>> pooled = random_effects(np.array([1.0, 3, 5]), np.ones(3), 0.95)
    >>> round(pooled.mean.value, 6), round(pooled.i2, 6)
    (3.0, 0.75)
    """
    from scipy.optimize import brentq

    degrees, tail = len(values) - 1, (1 + confidence) / 2

    def cochran_q(between: float) -> float:
        weights = 1 / (variances + between)
        return float(weights @ (values - np.average(values, weights=weights)) ** 2)

    q, between = cochran_q(0), 0.0
    if q > degrees:
        between = brentq(lambda x: cochran_q(x) - degrees, 0, 2 * values.var(ddof=1), xtol=1e-30)
    weights = 1 / (variances + between)
    mean, of_mean = float(np.average(values, weights=weights)), 1 / weights.sum()
    reach, prediction = float(stdtrit(degrees, tail)) * math.sqrt(of_mean), None
    if len(values) >= FEWEST_TO_PREDICT:
        precision = 1 / variances
        typical = degrees / (precision.sum() - (precision**2).sum() / precision.sum())
        spread = math.sqrt(max(between, typical * math.sqrt(2 / degrees)) + of_mean)
        arm = float(stdtrit(degrees - 1, tail)) * spread
        prediction = mean - arm, mean + arm
    i2 = 1 - degrees / q if q > degrees else 0.0
    return RandomEffects(Interval(mean, mean - reach, mean + reach), prediction, i2)
