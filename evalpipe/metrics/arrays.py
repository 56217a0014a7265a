"""Array arithmetic in which NaN means undefined."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
ByClass = Collection[Floats]
"""A column of scores for each class or, of two classes, for the positive one alone."""

EPSILON = float(np.finfo(float).eps)


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, or NaN where the denominator is zero: undefined is never 0."""
    with np.errstate(all="ignore"):
        return np.asarray(
            np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))
        )


def logit(probability: Floats) -> Floats:
    """Log odds, with 0 and 1 moved in by the same margin that log loss uses."""
    clipped = np.clip(probability, EPSILON, 1 - EPSILON)
    return np.asarray(np.log(clipped / (1 - clipped)))


def log_odds_of(probabilities: Floats) -> Floats:
    """Log odds of a whole column, in which 0 and 1 are taken as rounded, not as certain.

    They are put at a quarter of the distance of the next nearest value: the middle of what rounds
    to them.

    >>> log_odds_of(np.array([0, 0.01, 0.5])).round(2).tolist()
    [-5.99, -4.6, 0.0]
    """
    margin = rounding_margin(probabilities)
    return logit(np.clip(probabilities, margin, 1 - margin))


def rounding_margin(probabilities: Floats) -> float:
    """How far from 0 or 1 a probability that was rounded to it is taken to be."""
    distance = np.minimum(probabilities, 1 - probabilities)
    return float(np.min(distance, where=distance > 64 * EPSILON, initial=0.1) / 4)


def side_by_side(columns: Iterable[Floats]) -> Floats:
    """By [row, column]. Each column stays in one piece, which is far quicker to copy."""
    return np.array(list(columns)).T


def of_true_class(columns: ByClass, label: Integers) -> Floats:
    """Each row's value in the column of its own class."""
    ends, own = np.bincount(label, minlength=len(columns)).cumsum(), np.empty(len(label))
    by_class = np.split(np.argsort(label, kind="stable"), ends[:-1])
    for column, rows in zip(columns, by_class, strict=True):
        own[rows] = column[rows]
    return own


def highest(columns: Iterable[Floats]) -> Floats:
    """Each row's largest value."""
    first, *others = columns
    top = first.copy()
    for column in others:
        np.maximum(top, column, out=top)
    return top


def top_classes(columns: ByClass) -> tuple[Integers, Integers, Floats]:
    """From each class's scores: each row and class that is on top, and its share of the row."""
    top = highest(columns)
    by_class = [np.flatnonzero(column == top) for column in columns]
    rows = np.concatenate(by_class)
    order = np.argsort(rows, kind="stable")
    classes = np.repeat(np.arange(len(columns)), [len(each) for each in by_class])[order]
    return rows[order], classes, 1 / np.bincount(rows)[rows[order]]


def over_classes(sums: Floats) -> Floats:
    """The sum along the last axis, which is kept. For two, adding is far quicker than `sum`."""
    if sums.shape[-1] == 2:
        return sums[..., :1] + sums[..., 1:]
    return np.asarray(sums.sum(axis=-1, keepdims=True))


def defined_mean(values: Floats, weights: ArrayLike = 1.0, axis: int = 0) -> Floats:
    """The weighted mean of the finite values; NaN if there are none."""
    counted = np.isfinite(values) * np.asarray(weights)
    return divide((np.nan_to_num(values) * counted).sum(axis), counted.sum(axis))


def total_by(index: Integers, weight: Floats | None, *shape: int) -> Floats:
    """The weight at each flat index, as an array of this shape. With no weight, a row counts 1."""
    totals = np.bincount(index, weight, minlength=math.prod(shape))
    return totals.astype(float, copy=False).reshape(shape)


def isotonic_fit(score: Floats, outcome: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The distinct scores, rising, and the outcome's weighted isotonic regression at each."""
    from scipy.optimize import isotonic_regression

    distinct, place = np.unique(score, return_inverse=True)
    total, events = (total_by(place, each, len(distinct)) for each in (weight, weight * outcome))
    return distinct, isotonic_regression(events / total, weights=total).x


def hash_uniform(numbers: ArrayLike, seed: int) -> Floats:
    """A draw from 0 to 1 for each number, the same however the rows are cut up (SplitMix64)."""
    state = np.asarray(numbers).astype(np.uint64) + np.uint64(seed)
    mixed = state * np.uint64(0x9E3779B97F4A7C15)
    for shift, times in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(times)
    return np.asarray(mixed / 2.0**64)
