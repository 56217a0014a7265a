"""Change-point detection: when a series of estimates fell, and when it recovered.

A point is a level, plus a period effect, a slow wander, an effect of its weekday and its own
sampling error. The sizes of those effects are unknown, so several Gaussian models are averaged,
each by how well it explains the points before a split. The points after the split are tested
against the forecast from those before it. The series is read oldest first, as a nightly job would
meet it. The constants were set by simulation, and docs/coverage.md has the error rates.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from evalpipe.compare import false_alarms
from evalpipe.metrics.arrays import Floats, Integers

TYPICAL_PERIOD_SD = 0.01
# The standard deviations of the period effect and of the wander, then their prior probability.
_VARIATIONS = (
    (0.004, 0, 0.2),
    (0.009, 0, 0.32),
    (0.014, 0, 0.22),
    (0.022, 0, 0.025),
    (0.045, 0, 0.02),
    (0.005, 0.012, 0.2),
    (0.007, 0.025, 0.01),
    (0.015, 0.05, 0.005),
)
# The same for the effect of the weekend, and for that of each weekday.
_WEEKS = ((0, 0, 0.8), (0.07, 0, 0.15), (0.07, 0.04, 0.05))
_MEMORY = 0.9  # the share of the wander that the next point keeps
_SMALLEST_FALL, _GRAVE_FALL, _RECOVERY_Z = 0.02, 0.045, 3
_FEWEST_BEFORE, _WEEK, _STEP_POINTS = 2, 7, 3


class Points(NamedTuple):
    """Estimates, oldest first, with their standard errors and their days as ordinals."""

    values: Floats
    errors: Floats
    days: Integers

    def at(self, places: Integers | slice) -> "Points":
        """Some of the points."""
        return Points(self.values[places], self.errors[places], self.days[places])

    @property
    def weights(self) -> Floats:
        """Each point's inverse variance."""
        return 1 / (self.errors**2 + TYPICAL_PERIOD_SD**2)

    def mean(self, start: int, stop: int | None = None) -> float:
        """The inverse-variance weighted mean of a stretch."""
        return float(np.average(self.values[start:stop], weights=self.weights[start:stop]))


class Fall(NamedTuple):
    """The index of a fall's first point, and the mean levels before it and at its last points."""

    at: int
    before: float
    after: float
    end: int | None = None  # the first point that was back
    is_gradual: bool = False


class _Models:
    """Each model's Cholesky factor L. The innovations e = L⁻¹y give every forecast at once."""

    def __init__(self, points: Points) -> None:
        self.points, steps = points, np.arange(len(points.values))
        weekday = (points.days - 1) % _WEEK
        is_daily = np.median(np.diff(points.days)) <= 3
        weekend, same_day = np.outer(weekday > 4, weekday > 4), weekday[:, None] == weekday
        wander = _MEMORY ** np.abs(steps[:, None] - steps)
        grid = list(product(_VARIATIONS, _WEEKS if is_daily else _WEEKS[:1]))
        self.weekly = np.array([end**2 * weekend + day**2 * same_day for _, (end, day, _) in grid])
        others = [np.diag(points.errors**2 + sd**2) + slow**2 * wander for (sd, slow, _), _ in grid]
        self.covariance = 1 + self.weekly + others  # the 1 leaves the level free
        self.factor = np.linalg.cholesky(self.covariance)
        self.centred = points.values - points.values[0]
        self.innovations = np.linalg.solve(self.factor, self.centred[:, None])[..., 0]
        fit = -(self.innovations**2) / 2 - np.log(np.diagonal(self.factor, axis1=1, axis2=2))
        prior = np.log([[variation[2] * week[2]] for variation, week in grid])
        # By [model, split], from the points before the split.
        self.posterior = softmax(prior + np.cumsum(np.c_[0 * prior, fit], axis=1), axis=0)

    def first_break(self, earliest: int) -> tuple[int, int, bool] | None:
        """Where the first significant step starts, the point that proves it, and if it is down."""
        weights, posterior = self.points.weights, self.posterior[:, None, :-1]
        loads = np.cumsum(self.factor * weights[:, None], axis=1)
        # By [model, last point, split]: the weighted sum of forecast errors.
        excess = _from_each_split(loads * self.innovations[:, None])
        weight = _from_each_split(np.tri(len(weights)) * weights)
        size = np.abs((posterior * excess).sum(axis=0)) / np.maximum(weight, 1e-12)
        is_large = (size >= _SMALLEST_FALL) & (np.arange(len(weights)) >= earliest)
        if not is_large.any():
            return None
        z = excess / np.sqrt(np.maximum(_from_each_split(loads**2), 1e-12))
        is_grave = (size >= _GRAVE_FALL) & np.tri(len(weights), k=1 - _STEP_POINTS, dtype=bool)
        level = np.where(is_grave, false_alarms.GRAVE_FALL, false_alarms.ANY_FALL)
        lower = (posterior * ndtr(z)).sum(axis=0)
        is_break = is_large & (np.minimum(lower, 1 - lower) < level)
        if not is_break.any():
            return None
        last = int(is_break.any(axis=1).argmax())
        is_down = bool(lower[last, is_break[last].argmax()] < 0.5)
        strength = (posterior[:, 0] * z[:, last]).sum(axis=0)[earliest : last + 1]
        return earliest + int(strength.argmin() if is_down else strength.argmax()), last, is_down

    def weekday_effects(self, split: int) -> Floats:
        """Each point's effect, as the likeliest model learns it from the points before a split."""
        best = self.posterior[:, split].argmax()
        learnt = np.linalg.solve(self.covariance[best, :split, :split], self.centred[:split])
        effects = self.weekly[best, :, :split] @ learnt
        return np.asarray(effects - effects.mean())


def _from_each_split(terms: Floats) -> Floats:
    return np.cumsum(terms[..., ::-1], axis=-1)[..., ::-1]


def weekday_step(points: Points) -> float:
    """How far the last point should lie above the one before it, by their weekdays alone."""
    effects = _Models(points).weekday_effects(len(points.values) - 1)
    return float(effects[-1] - effects[-2])


def find_falls(points: Points, known: Fall | None = None) -> list[Fall]:
    """Every fall, oldest first. Only the last may have no end.

    `known` is one that was found by other means, or before the series begins. A stretch that has
    ended is left out of later tests, unless it comes back a week later. A rise that lasts a week
    is the new level.
    """
    kept, falls, earliest = np.arange(len(points.values)), list[Fall](), _FEWEST_BEFORE
    brief: dict[int, Integers] = {}  # the stretches that were left out, by their first day
    while len(kept) > earliest or known:
        some = points.at(kept)
        models = _Models(some) if len(kept) > 1 else None
        found = models and models.first_break(earliest)
        if known and not (found and kept[found[1]] < known.at):
            at = min(int(np.searchsorted(kept, known.at)), len(kept) - 1)
            fall = _with_end(_without_weekday_effects(some, models, at), known._replace(at=at), at)
            known, is_down = None, True
        elif found:
            at, proof, is_down = found
            if (again := brief.pop(int(some.days[at]) - _WEEK, None)) is not None:
                falls = [each for each in falls if each.at != again[0]]
                kept = np.union1d(kept, again)
                earliest = int(np.searchsorted(kept, again[-1])) + 1
                continue
            like = _without_weekday_effects(some, models, at)
            like = like if is_down else like._replace(values=-like.values)
            fall = _with_end(like, Fall(at, like.mean(0, at), like.mean(at, proof + 1)), proof)
            fall = fall._replace(is_gradual=_is_gradual(like, fall))
        else:
            break
        at, end = fall.at, fall.end
        if is_down and end != at:
            falls.append(fall._replace(at=int(kept[at]), end=end and int(kept[end])))
        if not is_down and (end or len(kept)) - at >= _WEEK:
            kept, earliest = kept[at:], _FEWEST_BEFORE
        elif end is None:
            break
        else:
            if 0 < end - at <= _STEP_POINTS:
                brief[int(some.days[at])] = kept[at:end]
            kept, earliest = np.delete(kept, slice(at, end)), max(at, _FEWEST_BEFORE)
    return falls


def _without_weekday_effects(points: Points, models: _Models | None, split: int) -> Points:
    if models is None or split < _WEEK:
        return points
    return points._replace(values=points.values - models.weekday_effects(split))


def _with_end(points: Points, fall: Fall, proof: int) -> Fall:
    """The fall, with the point at which it recovered and its latest level.

    It ends with the first stretch after its proof that is two thirds back, and significantly above
    the fall, or with a week that is all but back.
    """
    depth, weights = fall.before - fall.after, points.weights
    for stop in range(proof + 1, len(weights) + 1):
        since = slice(fall.at, stop)
        rises = _from_each_split((points.values[since] - fall.after) * weights[since])
        weight = _from_each_split(weights[since])
        rise, z = rises / weight, rises / np.sqrt(weight)
        is_back = (rise > depth * 2 / 3) & (z > _RECOVERY_Z)
        is_back[:-_WEEK] |= depth - rise[:-_WEEK] < _SMALLEST_FALL / 2
        if is_back.any():
            end = fall.at + int(np.where(is_back, z, -np.inf).argmax())
            return fall._replace(
                end=end, after=points.mean(fall.at, end) if end > fall.at else fall.after
            )
    return fall._replace(after=points.mean(max(fall.at, len(weights) - _WEEK)))


def _is_gradual(points: Points, fall: Fall) -> bool:
    """Whether the few points on either side of its start show under half of the fall."""
    before = points.mean(max(fall.at - _STEP_POINTS, 0), fall.at)
    after = points.mean(fall.at, min(fall.at + _STEP_POINTS, fall.end or len(points.values)))
    return before - after < (fall.before - fall.after) / 2
