"""A lasting fall in a series of estimates, beyond both their noise and their usual wobble."""

from typing import NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Floats

# All were set by simulation, for half a dozen metrics looked at every day for months.
_BAR = 4.1
_USUAL_WOBBLE, _ITS_WEIGHT = 0.01, 6  # what is assumed until the series shows its own, in points
_RUNS_OF = 3  # wobble drifts, so a mean of more points is taken to be no steadier than of these
_SMALLEST, _BACK = 0.02, 2.5
_FEWEST_BEFORE = 2


class Fall(NamedTuple):
    at: int  # the first point of it
    before: float
    after: float


def lasting_fall(values: Floats, errors: Floats) -> Fall | None:
    """The clearest one that has not ended."""
    starts = np.arange(_FEWEST_BEFORE, len(values))
    # Only a point after which the plain mean is lower by enough can be the start of one.
    sums = (
        np.cumsum(values / (errors**2 + _USUAL_WOBBLE**2)),
        np.cumsum(1 / (errors**2 + _USUAL_WOBBLE**2)),
    )
    total, weight = (each[starts - 1] for each in sums)
    gap = total / weight - (sums[0][-1] - total) / (sums[1][-1] - weight)
    least = np.maximum(_SMALLEST / 2, 2 / np.sqrt(sums[1][-1] - weight))
    falls = [_clarity(values, errors, at) for at in starts[gap > least]]
    for z, fall in sorted(falls, key=lambda each: -each[0]):
        if z >= 1 and not has_ended(fall, values[fall.at :], errors[fall.at :]):
            return fall
    return None


def _mean(values: Floats, variances: Floats) -> tuple[float, float]:
    return float(np.average(values, weights=1 / variances)), float(1 / (1 / variances).sum())


def _clarity(values: Floats, errors: Floats, at: int) -> tuple[float, Fall]:
    """How far past the bar a fall at this point is."""
    was, noise = values[:at], errors[:at] ** 2
    # An earlier fall that ended must not pass for wobble.
    apart = np.abs(was - np.median(was))
    usual = apart <= 4 * np.sqrt(
        np.maximum(noise + _USUAL_WOBBLE**2, (1.5 * np.median(apart)) ** 2)
    )
    was, noise = was[usual], noise[usual]
    weight = 1 / (noise + _USUAL_WOBBLE**2)
    excess = np.average((was - np.average(was, weights=weight)) ** 2 - noise, weights=weight**2)
    seen = len(was) - 1
    wobble = (max(excess, 0) * seen + _USUAL_WOBBLE**2 * _ITS_WEIGHT) / (seen + _ITS_WEIGHT)
    before, of_before = _mean(was, noise + wobble)
    after, of_after = _mean(values[at:], errors[at:] ** 2 + wobble)
    drifting = wobble * max(1 / _RUNS_OF - 1 / (len(values) - at), 0)
    bar = _BAR * (1 + 2 / (seen + _ITS_WEIGHT))
    z = (before - after) / np.sqrt(of_before + of_after + drifting) / bar
    return z if before - after >= _SMALLEST else 0.0, Fall(at, before, after)


def has_ended(fall: Fall, values: Floats, errors: Floats) -> bool:
    """Whether the latest of the points since are clearly back, nearer to the old level."""
    variances = errors**2 + _USUAL_WOBBLE**2
    for count in range(1, len(values) + 1):
        level, variance = _mean(values[-count:], variances[-count:])
        is_nearer = level > fall.before - (fall.before - fall.after) / 3
        if is_nearer and level - fall.after > _BACK * np.sqrt(variance):
            return True
    return False
