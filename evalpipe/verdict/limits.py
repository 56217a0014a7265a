"""A figure beside a gate's limits: how surely it misses them, and how many rows would tell."""

import math
from typing import NamedTuple

from scipy.special import ndtr, ndtri

from evalpipe.config.schema import Gate
from evalpipe.intervals.proportion import chance_of_at_least
from evalpipe.metrics import Metric
from evalpipe.verdict.figures import Observed

ROUNDING = 1e-12
_UNSETTLED = 0.19  # a little under one in five


class Limits(NamedTuple):
    least: float
    most: float

    @staticmethod
    def of(gate: Gate, metric: Metric) -> "Limits":
        if gate.margin is not None:
            is_loss = metric.better == "lower"
            return Limits(-math.inf, gate.margin) if is_loss else Limits(-gate.margin, math.inf)
        least = gate.min_ratio if gate.min is None else gate.min
        most = gate.max_gap if gate.max is None else gate.max
        return Limits(-math.inf if least is None else least, math.inf if most is None else most)

    def hold(self, low: float, high: float) -> bool:
        return self.least - ROUNDING <= low and high <= self.most + ROUNDING

    def exclude(self, low: float, high: float) -> bool:
        return high < self.least - ROUNDING or self.most + ROUNDING < low


class _Side(NamedTuple):
    """A bound, and the end of the interval that faces it."""

    value: float
    end: float
    bound: float
    z: float  # of the interval

    @property
    def rows(self) -> float:
        """Of a share: the independent rows for which Wilson's interval ends there."""
        return self.z**2 * self.end * (1 - self.end) / (self.end - self.value) ** 2

    def is_binomial(self, figure: Observed) -> bool:
        return figure.is_share and 0 < self.end < 1 and self.end != self.value


def _sides(figure: Observed, limits: Limits, z: float) -> list[_Side]:
    value, low, high = figure.value, figure.low, figure.high
    assert value is not None and low is not None and high is not None
    if value < limits.least:
        facing = [(high, limits.least)]
    elif value > limits.most:
        facing = [(low, limits.most)]
    else:
        facing = [(low, limits.least)] * (low < value) + [(high, limits.most)] * (high > value)
    return [_Side(value, end, bound, z) for end, bound in facing if math.isfinite(bound)]


def chance_if_met(figure: Observed, limits: Limits, z: float) -> float:
    """The one-sided p-value of so wide a miss, were the truth right on the bound."""
    if figure.value is None or figure.low is None or figure.high is None:
        return 1.0
    if limits.hold(figure.value, figure.value):
        return 1.0
    (side,) = _sides(figure, limits, z)
    value, end, bound, _ = side
    if side.is_binomial(figure):
        seen, truth = (value, bound) if value > bound else (1 - value, 1 - bound)
        return float(chance_of_at_least(seen, side.rows, truth))
    return float(ndtr(-z * abs(bound - value) / max(abs(end - value), ROUNDING)))


def growth_to_settle(figure: Observed, limits: Limits, z: float, needed_z: float) -> float | None:
    """How many times the rows settle it in four samples of five, if the truth is the estimate."""
    sides, se = _sides(figure, limits, z), figure.se or 0.0
    if any(abs(side.bound - side.value) <= ROUNDING for side in sides):
        return None

    def unsettled(side: _Side, growth: float) -> float:
        value, end, bound, _ = side
        if side.is_binomial(figure):
            at_bound, error = (
                math.sqrt(x * (1 - x) / (side.rows * growth)) for x in (bound, value)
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
        settles = sum(unsettled(side, growth) for side in sides) <= _UNSETTLED
        few, enough = (few, growth) if settles else (growth, enough)
    return enough


def z_of(one_sided_chance: float) -> float:
    return float(-ndtri(one_sided_chance))
