"""A lasting fall in a series of estimates, beyond sampling error and period-to-period variation.

Each point is modelled as a level, plus a period effect of variance τ², plus its own sampling
error. Every split of the series is tried with a z-test of the two inverse-variance weighted means.
The constants were set by simulation, for six metrics looked at every day for months, and
docs/coverage.md has the error rates that they give.
"""

from typing import NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Floats

PRIOR_PERIOD_SD = 0.01  # τ, until the series shows its own
_PRIOR_POINTS = 6  # how many points that prior counts for
# Period effects are autocorrelated, so a mean of more points is taken to be no steadier than this.
_INDEPENDENT_PERIODS = 3
_CRITICAL_Z, _RECOVERY_Z = 4.1, 2.5
_SMALLEST_FALL = 0.02
_FEWEST_BEFORE = 2


class Fall(NamedTuple):
    """The index of a fall's first point, and the mean levels on either side."""

    at: int
    before: float
    after: float


def lasting_fall(values: Floats, errors: Floats) -> Fall | None:
    """The most significant fall that has not ended, from estimates and their standard errors."""
    falls = [_test_fall(values, errors, at) for at in _possible_starts(values, errors)]
    for strength, fall in sorted(falls, key=lambda each: -each[0]):
        if strength >= 1 and not has_ended(fall, values[fall.at :], errors[fall.at :]):
            return fall
    return None


def has_ended(fall: Fall, values: Floats, errors: Floats) -> bool:
    """Whether the last few points since a fall are two thirds back, and significantly above it."""
    variances = errors**2 + PRIOR_PERIOD_SD**2
    for count in range(1, len(values) + 1):
        level, variance = _weighted_mean(values[-count:], variances[-count:])
        is_back = level > fall.before - (fall.before - fall.after) / 3
        if is_back and level - fall.after > _RECOVERY_Z * np.sqrt(variance):
            return True
    return False


def _possible_starts(values: Floats, errors: Floats) -> list[int]:
    """A cheap screen: the splits after which the mean is lower by two standard errors."""
    starts, weights = np.arange(_FEWEST_BEFORE, len(values)), 1 / (errors**2 + PRIOR_PERIOD_SD**2)
    total, weight = (np.cumsum(each)[starts - 1] for each in (values * weights, weights))
    later_weight = weights.sum() - weight
    gap = total / weight - (values @ weights - total) / later_weight
    return list(starts[gap > np.maximum(_SMALLEST_FALL / 2, 2 / np.sqrt(later_weight))])


def _weighted_mean(values: Floats, variances: Floats) -> tuple[float, float]:
    """The inverse-variance weighted mean, and its variance."""
    return float(np.average(values, weights=1 / variances)), float(1 / (1 / variances).sum())


def _test_fall(values: Floats, errors: Floats, at: int) -> tuple[float, Fall]:
    """The fall that starts at this point, with its z as a multiple of the critical value."""
    earlier, sampling = values[:at], errors[:at] ** 2
    # Outliers are left out, or an earlier fall that has ended would inflate τ.
    deviation = np.abs(earlier - np.median(earlier))
    typical = np.maximum(sampling + PRIOR_PERIOD_SD**2, (1.5 * np.median(deviation)) ** 2)
    kept = deviation <= 4 * np.sqrt(typical)
    earlier, sampling = earlier[kept], sampling[kept]
    # A moment estimate of τ², shrunk towards the prior.
    weight, degrees = 1 / (sampling + PRIOR_PERIOD_SD**2), len(earlier) - 1 + _PRIOR_POINTS
    residuals = earlier - np.average(earlier, weights=weight)
    excess = max(np.average(residuals**2 - sampling, weights=weight**2), 0)
    tau_squared = (excess * (len(earlier) - 1) + PRIOR_PERIOD_SD**2 * _PRIOR_POINTS) / degrees
    before, before_variance = _weighted_mean(earlier, sampling + tau_squared)
    after, after_variance = _weighted_mean(values[at:], errors[at:] ** 2 + tau_squared)
    correlated = tau_squared * max(1 / _INDEPENDENT_PERIODS - 1 / (len(values) - at), 0)
    z = (before - after) / np.sqrt(before_variance + after_variance + correlated)
    critical = _CRITICAL_Z * (1 + 2 / degrees)  # as Student's t is wider than the normal
    return z / critical if before - after >= _SMALLEST_FALL else 0.0, Fall(at, before, after)
