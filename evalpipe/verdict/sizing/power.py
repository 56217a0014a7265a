"""The chance that an interval settles a gate, were the true value a given figure.

The page and `evalpipe size` both use it: one on a measured figure, the other on an assumed one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import ndtr

from evalpipe import numbers
from evalpipe.config.gates import Gate
from evalpipe.intervals.proportion import binomial_tail
from evalpipe.metrics import Metric
from evalpipe.verdict.gates.figures import GateFigure
from evalpipe.verdict.gates.limits import ROUNDING, Limits, Side, sides_of

POWER = 0.81  # a little over four in five
OUT_OF_REACH = 10  # times the rows at hand


@dataclass(frozen=True)
class Power:
    """A figure whose interval reaches `z` errors out, and a gate that needs `needed_z` of them."""

    gate: Gate
    metric: Metric
    figure: GateFigure
    z: float
    needed_z: float

    @property
    def sides(self) -> list[Side]:
        """The bounds that the interval has to clear."""
        return sides_of(self.figure, Limits.of(self.gate, self.metric), self.z)

    def at(self, growth: float) -> float:
        """The chance that so many times the rows settle the gate."""
        return max(1 - sum(1 - self._clears(side, growth) for side in self.sides), 0)

    def growth(self, power: float = POWER) -> float | None:
        """The factor on the rows that gives this power. None if the figure is on a bound."""
        if any(abs(side.bound - side.value) <= ROUNDING for side in self.sides):
            return None
        return _least(lambda growth: self.at(growth) >= power, 2.0**-30, 2.0**90)

    def bound_within_reach(self, power: float = POWER) -> float | None:
        """The strictest `min`, `max` or `margin` that as many rows would pass with this power."""
        value, low, high = self.figure.value, self.figure.low, self.figure.high
        assert value is not None and low is not None and high is not None
        least, most = Limits.of(self.gate, self.metric)
        sign, end = (-1, low) if abs(value - least) <= abs(value - most) else (1, high)

        def passes(room: float) -> bool:
            return self._clears(Side(value, end, value + sign * room, self.z), 1) >= power

        room = _least(passes, ROUNDING, 2.0**60)
        scale = 10 ** numbers.digits_for(0, room)
        outward: float = math.ceil((sign * value + room) * scale) / scale
        if self.gate.versus:
            return outward
        floor, ceiling = (0, 1) if self.gate.compares_levels else self.metric.range
        return sign * outward if floor < sign * outward < ceiling else None

    def _clears(self, side: Side, growth: float) -> float:
        """The chance that the interval ends short of one bound."""
        is_plain = not (self.gate.versus or self.gate.compares_levels)
        interval, is_share = self.metric.interval if is_plain else None, self.figure.is_share
        if interval == "wilson_f1":  # F1 is 2J / (1 + J), and J is a plain proportion
            value, end, bound = (x / (2 - x) if x < 1 else 1 for x in side[:3])
            side, is_share = Side(value, end, bound, side.z), True
        elif interval == "delong":  # Gini is ROC AUC on another scale
            floor, ceiling = self.metric.range
            value, end, bound = ((x - floor) / (ceiling - floor) for x in side[:3])
            side = Side(value, end, bound, side.z)
        if side.shows_rows and is_share:
            return _share_clears(side, growth, self.needed_z)
        if side.shows_rows and interval == "delong":
            # A score interval: its arm is z errors at its own end.
            unit = abs(side.end - side.value) / self.z / _auc_error(side.end) / math.sqrt(growth)
            error = unit * _auc_error(side.value)
            reach = self.needed_z * unit * _auc_error(side.bound)
        else:
            # What an arm has beyond z errors is skew and bias, which shrink with the rows.
            arm = abs(side.end - side.value)
            se = arm / self.z if self.figure.se is None else self.figure.se
            error = se / math.sqrt(growth)
            reach = self.needed_z * (error + max(arm / self.z - se, 0) / growth)
        return float(ndtr((abs(side.bound - side.value) - reach) / max(error, ROUNDING)))


def _share_clears(side: Side, growth: float, z: float) -> float:
    """The binomial chance that Wilson's interval clears the bound, smoothed over whole counts."""
    value, bound, rows = side.value, min(max(side.bound, 0), 1), side.effective_rows * growth
    if value < bound:
        value, bound = 1 - value, 1 - bound
    needed = bound + z * math.sqrt(bound * (1 - bound) / rows)
    return float(binomial_tail(needed + 0.5 / rows, rows, value)) if needed <= 1 else 0.0


def _auc_error(auc: float) -> float:
    """How the standard error changes with the true value, in the model of `auc_ends`."""
    auc = min(max(auc, 0), 1)
    return math.sqrt(auc * (1 - auc) * ((1 - auc) / (2 - auc) + auc / (1 + auc)))


def _least(suffices: Callable[[float], bool], few: float, enough: float) -> float:
    """The least positive number that suffices, by bisection of its logarithm."""
    for _ in range(30):
        middle = math.sqrt(few * enough)
        few, enough = (few, middle) if suffices(middle) else (middle, enough)
    return enough


def rounded_up(rows: float) -> int:
    """To two significant digits: the figure is rough."""
    step = int(10 ** max(math.floor(math.log10(rows)) - 1, 0))
    return math.ceil(rows / step) * step
