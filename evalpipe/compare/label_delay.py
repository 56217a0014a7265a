"""Detects late labels: prevalence that falls towards the newest periods, as a delay would cause.

Prevalence at age t is modelled as p·(1 − u·exp(−(t/s)^k)): a share u of the positives is confirmed
after a Weibull delay. It is fitted by weighted least squares on a grid.
"""

from typing import NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Floats

# k and u. The last pair is a fixed wait.
_SHAPES = ((1, 1), (1, 0.75), (1, 0.5), (2, 1), (4, 1), (30, 1))
_MATURE, _MOST_AT_NEWEST = 0.95, 0.7  # shares of the positives that are confirmed
_PERIOD_VARIATION = 0.05  # of prevalence, as a share of it
_LEAST_GAIN, _STEP_ALLOWANCE = 20, 2  # in chi-square


class LabelDelay(NamedTuple):
    """A fitted delay."""

    days: float  # until 95% of the positives are confirmed
    prevalence: float  # once they all are


def label_delay(ages: Floats, prevalence: Floats, rows: Floats) -> LabelDelay | None:
    """The delay, if it fits far better than a constant, and about as well as any single step.

    A step to a level above zero is a change in the outcomes, and no delay. Periods are oldest
    first, and `ages` are in days.
    """
    mean = float(np.average(prevalence, weights=rows))
    if not 0 < mean < 1:
        return None
    weights = 1 / (mean * (1 - mean) / rows + (_PERIOD_VARIATION * mean) ** 2)

    def fit(shape: Floats) -> tuple[float, float]:
        level = (weights * shape) @ prevalence / max(float(weights @ shape**2), 1e-12)
        return float(weights @ (prevalence - level * shape) ** 2), float(level)

    def about_own_mean(part: slice) -> float:
        own = prevalence[part] - np.average(prevalence[part], weights=weights[part])
        return float(weights[part] @ own**2)

    scales, fits = np.geomspace(ages[-1], ages[0], 60), []
    for k, late in _SHAPES:
        for scale in scales:
            confirmed = 1 - late * np.exp(-((ages / scale) ** k))
            days = scale * np.log(late / (1 - _MATURE)) ** (1 / k)
            fits.append((*fit(confirmed), days, confirmed[-1]))
    misfit, level, days, at_newest = min(fits)
    dispersion = max(misfit / (len(ages) - 3), 1)
    step = min(
        about_own_mean(slice(at)) + about_own_mean(slice(at, None)) for at in range(1, len(ages))
    )
    gain = about_own_mean(slice(None)) - misfit
    is_delay = gain > _LEAST_GAIN * dispersion and misfit < step + _STEP_ALLOWANCE * dispersion
    return LabelDelay(float(days), level) if is_delay and at_newest < _MOST_AT_NEWEST else None
