"""Logistic regression on sums, and the restricted cubic spline of a calibration curve."""

import numpy as np
from scipy.special import expit

from evalpipe.metrics.arrays import Floats

_MOST_STEPS, _TOLERANCE = 200, 1e-9
_LONGEST_STEP = 4  # in the fitted log odds, as a root mean square over the rows
# The outermost knots' quantile, for each number of knots. The others are evenly spaced.
_OUTER_QUANTILE = {2: 0.1, 3: 0.1, 4: 0.05, 5: 0.05, 7: 0.025}
_KNOTS_FROM = {0: 2, 15: 3, 60: 4, 200: 5, 2000: 7}  # by the rows of the rarer outcome


def fit_logistic(terms: Floats, weight: Floats, *, firth: bool) -> Floats:
    """The coefficients of terms by [cell, term], from weights by [cell, negative or positive].

    Firth's penalty adds half of a cell's leverage to each outcome, which keeps the fit finite
    where the classes do not overlap. A weight of 1 must then be about one row.

    >>> terms, weight = np.array([[1.0, 0], [1, 1]]), np.array([[2.0, 2], [1, 3]])
    >>> np.exp(fit_logistic(terms, weight, firth=False)).round(6).tolist()
    [1.0, 3.0]
    """
    total, coefficients = weight.sum(axis=1), np.zeros(terms.shape[1])
    for _ in range(_MOST_STEPS):
        fitted = expit(terms @ coefficients)
        spread = fitted * (1 - fitted)
        added = np.zeros_like(total)
        if firth:
            added = total * spread * quadratic(terms, inverse_information(terms, total * spread))
        residual = weight[:, 1] + added / 2 - (total + added) * fitted
        step = inverse_information(terms, (total + added) * spread) @ (terms.T @ residual)
        length = np.sqrt(np.average((terms @ step) ** 2, weights=total))
        coefficients = coefficients + step / max(length / _LONGEST_STEP, 1)
        if length < _TOLERANCE:
            break
    return coefficients


def inverse_information(terms: Floats, weight: Floats) -> Floats:
    """The inverse of XᵀWX. A term that the others determine gets no coefficient of its own."""
    return np.asarray(np.linalg.pinv((terms.T * weight) @ terms, 1e-13, hermitian=True))


def quadratic(terms: Floats, covariance: Floats) -> Floats:
    """xᵀVx for each row x of the terms: the variance of its fitted value."""
    return np.asarray(((terms @ covariance) * terms).sum(axis=1))


def knot_quantiles(rarer_rows: float) -> Floats:
    """Where a spline's knots go. More rows of the rarer outcome can show a finer shape."""
    count = max(knots for least, knots in _KNOTS_FROM.items() if rarer_rows >= least)
    return np.linspace(_OUTER_QUANTILE[count], 1 - _OUTER_QUANTILE[count], count)


def spline_terms(x: Floats, knots: Floats) -> Floats:
    """By [x, term]: a basis of the cubic splines that are straight beyond their outer knots.

    Two knots give a straight line. With one, x is only moved so that the knot is at 0.
    """
    width = np.ptp(knots) or 1
    x, knots = (x - knots[0]) / width, (knots - knots[0]) / width
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones_like(x), x, slopes[:, :-1] - slopes[:, -1:]])
