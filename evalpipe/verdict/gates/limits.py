"""A figure beside a gate's limits, and the p-value of a miss."""

import math
from typing import NamedTuple

from scipy.special import ndtr

from evalpipe.config.gates import Gate
from evalpipe.intervals.proportion import binomial_tail
from evalpipe.metrics import Metric
from evalpipe.verdict.gates.figures import GateFigure

ROUNDING = 1e-12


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


class Side(NamedTuple):
    """A bound, and the end of the interval that faces it."""

    value: float
    end: float
    bound: float
    z: float  # of the interval

    @property
    def effective_rows(self) -> float:
        """Of a proportion: the sample size at which Wilson's interval ends there."""
        return self.z**2 * self.end * (1 - self.end) / (self.end - self.value) ** 2

    @property
    def shows_rows(self) -> bool:
        """Whether `effective_rows` is defined. Only for a figure that runs from 0 to 1."""
        return 0 < self.end < 1 and self.end != self.value


def sides_of(figure: GateFigure, limits: Limits, z: float) -> list[Side]:
    """The bound that the figure misses or, if it misses none, each that its interval faces."""
    value, low, high = figure.value, figure.low, figure.high
    assert value is not None and low is not None and high is not None
    if value < limits.least:
        facing = [(high, limits.least)]
    elif value > limits.most:
        facing = [(low, limits.most)]
    else:
        facing = [pair for pair in ((low, limits.least), (high, limits.most)) if pair[0] != value]
    return [Side(value, end, bound, z) for end, bound in facing if math.isfinite(bound)]


def p_value_of_miss(figure: GateFigure, limits: Limits, z: float) -> float:
    """The one-sided p-value of so wide a miss, were the true value right on the bound.

    It is the binomial tail for a proportion. Otherwise it is Φ(−|bound − value| / error), where
    the error is the interval's arm towards the bound, divided by `z`.
    """
    if figure.value is None or figure.low is None or figure.high is None:
        return 1.0
    if limits.hold(figure.value, figure.value):
        return 1.0
    (side,) = sides_of(figure, limits, z)
    value, end, bound, _ = side
    if figure.is_share and side.shows_rows:
        seen, truth = (value, bound) if value > bound else (1 - value, 1 - bound)
        return float(binomial_tail(seen, side.effective_rows, truth))
    return float(ndtr(-z * abs(bound - value) / max(abs(end - value), ROUNDING)))
