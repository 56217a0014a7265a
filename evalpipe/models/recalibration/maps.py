"""Fitting one map from scores to probabilities, on sums by score, and applying it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from evalpipe.intervals.logistic import fit_logistic
from evalpipe.metrics.arrays import Floats, divide, logit
from evalpipe.results.calibration import Recalibration


class ScoreSums(NamedTuple):
    """By [bin of rising score, negative or positive]."""

    weight: Floats
    moment: Floats  # the weighted sum of the map's input
    squares: Floats  # of the weights


def map_input(map: Recalibration, scores: Floats) -> Floats:
    """What the map reads: the scores, or their log odds."""
    return scores if map.clip is None else logit(scores.clip(map.clip, 1 - map.clip))


def apply_map(map: Recalibration, scores: Floats) -> Floats:
    """The probabilities, before any are normalised. A missing score stays missing."""
    if map.intercept is None or map.slope is None:
        return np.where(np.isnan(scores), np.nan, np.interp(scores, map.scores, map.probabilities))
    return np.asarray(expit(map.intercept + map.slope * map_input(map, scores)))


def fit_map(unfitted: Recalibration, sums: ScoreSums, *, increasing: bool) -> Recalibration:
    """The map with its parameters. `increasing` is whether a higher score means the class."""
    held = sums.weight.any(axis=1)
    sums = ScoreSums(*(each[held] for each in sums))
    if unfitted.method == "sigmoid":
        intercept, slope = _sigmoid(sums)
        return unfitted.model_copy(update={"intercept": intercept, "slope": slope})
    scores, probabilities = _isotonic(sums, increasing)
    table = {"scores": scores.tolist(), "probabilities": probabilities.tolist()}
    return unfitted.model_copy(update=table)


def _sigmoid(sums: ScoreSums) -> tuple[float, float]:
    """Maximum likelihood or, where that has no solution since the classes lie apart, Firth's."""
    bin, side = np.nonzero(sums.weight)
    weight = sums.weight[bin, side]
    x = sums.moment[bin, side] / weight
    centre = np.average(x, weights=weight)
    spread = np.sqrt(np.average((x - centre) ** 2, weights=weight)) if bin[-1] else np.inf
    negative, positive = bin[side == 0], bin[side == 1]
    overlap = side.any() and not side.all()
    overlap = overlap and positive[0] < negative[-1] and negative[0] < positive[-1]
    rows = np.eye(2)[side] * weight[:, None] * weight.sum() / sums.squares.sum()
    terms = np.column_stack([np.ones_like(x), (x - centre) / (spread or np.inf)])
    intercept, slope = fit_logistic(terms, rows, firth=not overlap)
    slope = slope / (spread or np.inf)
    return float(intercept - slope * centre), float(slope)


def _isotonic(sums: ScoreSums, increasing: bool) -> tuple[Floats, Floats]:
    """Centred isotonic regression: each step is a point at its mean score, so few rows tie.

    Half a row of the unexpected class at each end keeps the probabilities off 0 and 1.
    """
    from scipy.optimize import isotonic_regression

    weight, padded = sums.weight.sum(axis=1), sums.weight.copy()
    typical = divide(sums.squares.sum(axis=0), sums.weight.sum(axis=0))
    typical = np.nan_to_num(typical, nan=sums.squares.sum() / weight.sum())
    safest, riskiest = (0, -1) if increasing else (-1, 0)
    padded[safest, 1] += typical[1] / 2
    padded[riskiest, 0] += typical[0] / 2
    total = padded.sum(axis=1)
    fitted = isotonic_regression(padded[:, 1] / total, weights=total, increasing=increasing).x
    starts = np.flatnonzero(np.abs(np.diff(fitted, prepend=np.inf)) > 1e-9 * fitted)
    moment, size = (np.add.reduceat(each, starts) for each in (sums.moment.sum(axis=1), weight))
    return moment / size, fitted[starts]
