"""A figure beside a gate's limits: the p-value of a miss, and the rows that would settle it."""

import math
from typing import NamedTuple

from scipy.special import ndtr

from evalpipe.config.gates import Gate
from evalpipe.intervals.proportion import binomial_tail
from evalpipe.metrics import Metric
from evalpipe.verdict.gates.figures import Observed

ROUNDING = 1e-12
_POWER = 0.81  # a little over four in five


class Limits(NamedTuple):
    """The range that a gate allows. An end that it leaves open is infinite."""

    least: float
    most: float

    @staticmethod
    def of(gate: Gate, metric: Metric) -> "Limits":
        """The limits on the figure that the gate judges: a value, difference, ratio or gap."""
        if gate.margin is not None:
            is_loss = metric.better == "lower"
            return Limits(-math.inf, gate.margin) if is_loss else Limits(-gate.margin, math.inf)
        least = gate.min_ratio if gate.min is None else gate.min
        most = gate.max_gap if gate.max is None else gate.max
        return Limits(-math.inf if least is None else least, math.inf if most is None else most)

    def hold(self, low: float, high: float) -> bool:
        """Whether the whole interval lies within the limits."""
        return self.least - ROUNDING <= low and high <= self.most + ROUNDING

    def exclude(self, low: float, high: float) -> bool:
        """Whether the whole interval lies outside the limits."""
        return high < self.least - ROUNDING or self.most + ROUNDING < low


class _Side(NamedTuple):
    """A bound, and the end of the interval that faces it."""

    value: float
    end: float
    bound: float
    z: float  # of the interval

    @property
    def effective_rows(self) -> float:
        """Of a proportion: the sample size at which Wilson's interval ends there."""
        return self.z**2 * self.end * (1 - self.end) / (self.end - self.value) ** 2

    def is_binomial(self, figure: Observed) -> bool:
        """Whether the figure is a proportion whose sample size this end reveals."""
        return figure.is_share and 0 < self.end < 1 and self.end != self.value


def _sides(figure: Observed, limits: Limits, z: float) -> list[_Side]:
    value, low, high = figure.value, figure.low, figure.high
    assert value is not None and low is not None and high is not None
    if value < limits.least:
        facing = [(high, limits.least)]
    elif value > limits.most:
        facing = [(low, limits.most)]
    else:
        facing = [pair for pair in ((low, limits.least), (high, limits.most)) if pair[0] != value]
    return [_Side(value, end, bound, z) for end, bound in facing if math.isfinite(bound)]


def p_value_of_miss(figure: Observed, limits: Limits, z: float) -> float:
    """The one-sided p-value of so wide a miss, were the true value right on the bound.

    It is the binomial tail for a proportion. Otherwise it is Φ(−|bound − value| / error), where
    the error is the interval's arm towards the bound, divided by `z`.
    """
    if figure.value is None or figure.low is None or figure.high is None:
        return 1.0
    if limits.hold(figure.value, figure.value):
        return 1.0
    (side,) = _sides(figure, limits, z)
    value, end, bound, _ = side
    if side.is_binomial(figure):
        seen, truth = (value, bound) if value > bound else (1 - value, 1 - bound)
        return float(binomial_tail(seen, side.effective_rows, truth))
    return float(ndtr(-z * abs(bound - value) / max(abs(end - value), ROUNDING)))


def growth_to_settle(figure: Observed, limits: Limits, z: float, needed_z: float) -> float | None:
    """The factor on the sample size that gives 80% power, if the true value is the estimate.

    Power is the chance that an interval of `needed_z` errors clears the bound, by the normal
    approximation. The factor is found by bisection. None if the estimate is on a bound.
    """
    sides, se = _sides(figure, limits, z), figure.se or 0.0
    if any(abs(side.bound - side.value) <= ROUNDING for side in sides):
        return None

    def unsettled(side: _Side, growth: float) -> float:
        value, end, bound, _ = side
        if side.is_binomial(figure):
            at_bound, error = (
                math.sqrt(x * (1 - x) / (side.effective_rows * growth)) for x in (bound, value)
            )
            reach = needed_z * at_bound
        else:
            # What an arm has beyond z errors is skew and bias, which shrink with the rows.
            error, beyond = se / math.sqrt(growth), max(abs(end - value) - z * se, 0) / growth
            reach = needed_z * error + beyond * needed_z / z
        return float(ndtr((reach - abs(bound - value)) / max(error, ROUNDING)))

    few, enough = 2.0**-10, 2.0**90
    for _ in range(40):
        growth = math.sqrt(few * enough)
        settles = sum(unsettled(side, growth) for side in sides) <= 1 - _POWER
        few, enough = (few, growth) if settles else (growth, enough)
    return enough
