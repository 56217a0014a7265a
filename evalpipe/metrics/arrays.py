"""Array arithmetic in which NaN means undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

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


def defined_mean(values: Floats, weights: ArrayLike = 1.0, axis: int = 0) -> Floats:
    counted = np.isfinite(values) * np.asarray(weights)
    return divide((np.nan_to_num(values) * counted).sum(axis), counted.sum(axis))


def total_by(index: Integers, weight: Floats | None, *shape: int) -> Floats:
    """The weight at each flat index, as an array of this shape. With no weight, a row counts 1."""
    totals = np.bincount(index, weight, minlength=int(np.prod(shape)))
    return totals.astype(float, copy=False).reshape(shape)
