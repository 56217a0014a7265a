"""The figure and interval that a number of rows would give, under assumed true values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq, least_squares
from scipy.special import ndtri

from evalpipe.errors import InputError
from evalpipe.intervals.auc import auc_ends
from evalpipe.intervals.proportion import wilson
from evalpipe.metrics import Catalogue, Metric
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.groups import BY_ACTUAL_CLASS, FIX_THE_MATRIX
from evalpipe.numbers import listed
from evalpipe.verdict.gates.figures import GateFigure

_CELLS = [name for pair in BY_ACTUAL_CLASS for name in pair]
_TYPICAL = np.array([0.23, 0.71, 0.87])  # rates at which no two metrics coincide
_ROUNDED = 0.006  # how far assumptions of two decimals may miss each other
_EDGE = 1e-9


@dataclass(frozen=True)
class Sampling:
    """A true value, and how its estimate varies: by `variance` / rows."""

    value: float
    variance: float
    unseen: float = 0.0  # over rows²: the room that an interval leaves for errors it has not met
    prevalence: float | None = None

    def observed(self, rows: float, z: float, metric: Metric | None) -> GateFigure:
        """What so many rows would show. `metric` is None for a difference."""
        value, se = self.value, math.sqrt(self.variance / rows)
        arm = z * math.hypot(se, math.sqrt(self.unseen) / rows)
        low, high, interval = value - arm, value + arm, metric and metric.interval
        if interval == "wilson":
            low, high = map(float, wilson(value, value * (1 - value) / se**2, z))
        elif interval == "wilson_f1":
            share, error = value / (2 - value), 2 * se / (2 - value) ** 2
            ends = wilson(share, share * (1 - share) / error**2, z)
            low, high = (float(2 * end / (1 + end)) for end in ends)
        elif metric and interval == "delong" and self.prevalence:
            floor, span = metric.range[0], metric.range[1] - metric.range[0]
            classes = rows * self.prevalence, rows * (1 - self.prevalence)
            given = np.array([(value - floor) / span, (se / span) ** 2, *classes, z])
            low, high = (floor + span * float(end) for end in auc_ends(*given))
        return GateFigure(value, low, high, se, interval == "wilson")


def _cells(rates: Floats) -> Floats:
    """The confusion matrix as shares, from prevalence, recall and specificity."""
    positive, recall, specificity = rates
    by_class = [recall, 1 - recall, 1 - specificity, specificity]
    return np.asarray(np.repeat([positive, 1 - positive], 2) * by_class)


def _value(metric: Metric, cells: Floats) -> float:
    assert metric.formula
    return float(metric.formula(dict(zip(_CELLS, cells, strict=True))))


def _gradient(function: Callable[[Floats], float], at: Floats, step: float) -> Floats:
    moves = np.eye(len(at)) * step
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in moves])


def _influence(metric: Metric, cells: Floats) -> Floats:
    """What a row in each cell adds to the metric, times the rows: the delta method."""
    return _gradient(lambda shares: _value(metric, shares), cells, 1e-5 * cells[:2].sum())


def _variance(metric: Metric, cells: Floats) -> float:
    return float(cells @ _influence(metric, cells) ** 2)


def is_rate(metric: Metric) -> bool:
    """Whether the confusion matrix alone gives it, whatever the number of rows."""
    if not metric.formula or metric.formula.settings or metric.only_for:
        return False
    return math.isclose(*(_value(metric, _cells(_TYPICAL) * rows) for rows in (1, 2)))


def _determine(metrics: Sequence[Metric], gated: Metric, whole: bool) -> bool:
    """Whether their values determine the gated metric and its variance, or the `whole` matrix.

    They do if no change of the matrix moves what is wanted while it leaves them as they are.
    """

    def slope(of: Callable[[Metric, Floats], float], metric: Metric) -> Floats:
        found = _gradient(lambda rates: of(metric, _cells(rates)), _TYPICAL, 1e-3)
        return np.asarray(found / np.linalg.norm(found))

    known = [np.zeros(3), *(slope(_value, each) for each in metrics)]
    wanted = np.eye(3) if whole else [slope(_value, gated), slope(_variance, gated)]
    ranks = [np.linalg.matrix_rank(np.array(x), tol=1e-4) for x in (known, [*known, *wanted])]
    return bool(ranks[0] == ranks[1])


def basis(gated: Metric, given: Sequence[str], catalogue: Catalogue, whole: bool) -> list[str]:
    """The fewest metrics that fix a gate's figure, with as few as can be outside the `given`."""
    rates = [id for id in given if id in catalogue and is_rate(catalogue[id])]
    usual = [id for id in (gated.id, *FIX_THE_MATRIX) if id in rates]
    names = list(dict.fromkeys([*usual, *rates, gated.id, *FIX_THE_MATRIX]))
    subsets = [list(each) for size in (1, 2, 3) for each in combinations(names, size)]
    if whole:  # two models share their rows, and so their prevalence
        subsets = [ids for ids in subsets if "prevalence" in ids]
    subsets.sort(key=lambda ids: (len({*ids} - {*given}), gated.id not in ids))
    return next(ids for ids in subsets if _determine([catalogue[id] for id in ids], gated, whole))


def matrix(values: Mapping[str, float], catalogue: Catalogue) -> Floats:
    """The shares of a confusion matrix that has these values."""

    def misses(rates: Floats) -> list[float]:
        return [_value(catalogue[id], _cells(rates)) - value for id, value in values.items()]

    start = [min(max(values.get("prevalence", _TYPICAL[0]), _EDGE), 1 - _EDGE), *_TYPICAL[1:]]
    fit = least_squares(misses, start, bounds=(_EDGE, 1 - _EDGE), xtol=1e-14, gtol=1e-14)
    if np.abs(fit.fun).max() > _ROUNDED:
        said = listed([f"{id}={value:g}" for id, value in values.items()], 9)
        raise InputError(f"No model can have {said} at once. Change one of them.")
    return _cells(fit.x)


def of_matrix(metric: Metric, cells: Floats) -> Sampling:
    """A metric of the confusion matrix. Its bootstrap adds half a row to each cell."""
    unseen = float((_influence(metric, cells) ** 2).sum() / 2)
    return Sampling(_value(metric, cells), _variance(metric, cells), unseen)


def _normal_covariance(share: float, other: float, correlation: float) -> float:
    """Of two events with these chances, each a normal variable's lying under a cutoff."""
    a, b = ndtri(np.clip([share, other], _EDGE, 1 - _EDGE))

    def density(angle: float) -> float:
        return math.exp(-(a * a + b * b - 2 * a * b * math.sin(angle)) / (2 * math.cos(angle) ** 2))

    return float(quad(density, 0, math.asin(correlation))[0] / (2 * math.pi))


def of_two_matrices(metric: Metric, own: Floats, other: Floats, disagreement: float) -> Sampling:
    """The paired difference of two models that answer differently on this share of the rows.

    The disagreements are shared between the classes as if the models' scores were normal, with
    one correlation in both classes.
    """
    classes = own.reshape(2, 2).sum(axis=1)
    flagged = [cells[::2] / classes for cells in (own, other)]

    def joint(correlation: float) -> Floats:
        """By [class, own answer, other's answer]."""
        tables = []
        for share, a, b in zip(classes, *flagged, strict=True):
            both = a * b + _normal_covariance(a, b, correlation)
            tables.append(share * np.array([[both, a - both], [b - both, 1 - a - b + both]]))
        return np.array(tables)

    def differing(correlation: float) -> float:
        return float(joint(correlation)[:, [0, 1], [1, 0]].sum())

    _check_disagreement(disagreement, differing(1), differing(-1))
    within = min(max(disagreement, differing(1)), differing(-1))
    table = joint(brentq(lambda correlation: differing(correlation) - within, -1, 1))
    mine, theirs = (_influence(metric, cells).reshape(2, 2) for cells in (own, other))
    variance = float((table * (mine[:, :, None] - theirs[:, None, :]) ** 2).sum())
    one, two = of_matrix(metric, own), of_matrix(metric, other)
    return Sampling(one.value - two.value, max(variance, 0), one.unseen + two.unseen)


def of_two_accuracies(own: float, other: float, disagreement: float) -> Sampling:
    """McNemar's difference, where only one of the models is right on this share of the rows."""
    _check_disagreement(disagreement, abs(own - other), min(own + other, 2 - own - other))
    return Sampling(own - other, max(disagreement - (own - other) ** 2, 0), unseen=1)


def _check_disagreement(disagreement: float, least: float, most: float) -> None:
    if not least - 1e-4 <= disagreement <= most + 1e-4:
        raise InputError(
            f"Two such models disagree on {max(least, 0):.4f} to {most:.4f} of the rows, so not "
            f"on {disagreement:g}. Change `disagreement`."
        )


def of_scores(
    metric: Metric,
    prevalence: float,
    own: float,
    other: float | None = None,
    correlation: float = 0,
) -> Sampling:
    """ROC AUC, or its paired difference from the `other`, for normal scores of equal spread."""
    floor, span = metric.range[0], metric.range[1] - metric.range[0]

    def covariance(one: float, two: float, correlation: float = 1) -> float:
        # Two pairs that share a row have half of its correlation.
        of_pairs = _normal_covariance((one - floor) / span, (two - floor) / span, correlation / 2)
        return span**2 * of_pairs / (prevalence * (1 - prevalence))

    if other is None:
        return Sampling(own, covariance(own, own), prevalence=prevalence)
    apart = covariance(own, own) + covariance(other, other)
    return Sampling(own - other, max(apart - 2 * covariance(own, other, correlation), 0))
