"""A scan for the latest stretch of periods in which a share is far above the reference's."""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from evalpipe.intervals.proportion import Share
from evalpipe.metrics.arrays import Floats

NOTABLE_RISE = 0.1
_FEWEST_ROWS = 10
_RECOVERY_G = 10  # about three standard errors


class Stretch(NamedTuple):
    """Consecutive periods with a raised share. `stop` is the index after the last of them."""

    start: int
    stop: int
    share: float
    has_ended: bool


def _g_statistic(share: Floats | float, rows: Floats | float, other: Share) -> Floats:
    """The likelihood-ratio statistic for two shares: 2 Σ observed · ln(observed / expected)."""
    pooled = (share * rows + other.value * other.rows) / (rows + other.rows)
    sides = ((share, rows), other)
    return np.asarray(
        2 * sum(n * (rel_entr(p, pooled) + rel_entr(1 - p, 1 - pooled)) for p, n in sides)
    )


def raised_stretch(
    shares: Floats, rows: Floats, reference: Share, least: float, critical: float
) -> Stretch | None:
    """The stretch with the largest G statistic, or any later one that stands without it.

    Its share must be `least` or more, or else all of its rows, and G must exceed `critical`. It has
    ended if the rows after it are significantly lower, and over halfway back.
    """
    sizes, counts = (np.r_[0, np.cumsum(each)] for each in (rows, shares * rows))
    starts, stops = np.nonzero(sizes - sizes[:, None] >= _FEWEST_ROWS)
    size = sizes[stops] - sizes[starts]
    share = np.round((counts[stops] - counts[starts]) / size, 9)
    is_raised = (share >= min(least, 1)) & (share > reference.value)
    strength = np.where(is_raised, _g_statistic(share, size, reference), 0)
    if not (strength > critical).any():
        return None
    best = strength.argmax()
    start, stop, level = int(starts[best]), int(stops[best]), float(share[best])
    if later := raised_stretch(shares[stop:], rows[stop:], reference, least, critical):
        return later._replace(
            start=stop + later.start if later.start else start, stop=stop + later.stop
        )
    if not (left := sizes[-1] - sizes[stop]):
        return Stretch(start, len(rows), level, False)
    since = Share(min((counts[-1] - counts[stop]) / left, 1), left)
    is_back = since.value < (level + reference.value) / 2
    if is_back and _g_statistic(level, size[best], since) > _RECOVERY_G:
        return Stretch(start, stop, level, True)
    return Stretch(start, len(rows), level, False)
