"""Populations of two classes, by the shape of their scores."""

from functools import cache

import numpy as np
from scipy.special import logit, ndtr, ndtri, stdtr

from benchmarks.coverage.truth import Population

_EDGES = np.linspace(-9, 9, 36_001)  # so fine that samples have hardly a tie


def _shares(below: np.ndarray) -> np.ndarray:
    return np.diff(np.r_[0, below[1:-1], 1])


def separation(auc: float) -> float:
    return float(np.sqrt(2) * ndtri(auc))


@cache
def population(prevalence: float, auc: float, shape: str = "binormal") -> Population:
    """`auc` is that of the binormal shape, which the others depart from.

    Binormal scores and grades are calibrated, and the others are not.
    """
    d = separation(auc)
    neg, pos = ndtr(_EDGES + d / 2), ndtr(_EDGES - d / 2)
    if shape == "hard few":
        pos = 0.04 * neg + 0.96 * pos
    elif shape == "lopsided":
        pos = ndtr((_EDGES - d / 2) / 1.8)
    elif shape == "heavy tails":
        neg, pos = stdtr(3, _EDGES + d / 2), stdtr(3, _EDGES - d / 2)
    neg, pos = (1 - prevalence) * _shares(neg), prevalence * _shares(pos)
    if shape.endswith("grades"):
        grades = int(shape.split()[0])
        cuts = np.linspace(-1 - d / 2, 1 + d / 2, grades - 1)
        neg, pos = (np.add.reduceat(x, np.r_[0, np.searchsorted(_EDGES, cuts)]) for x in (neg, pos))
        return Population(np.log(pos / neg), neg, pos)
    # Far enough from 0 and 1 that no probability is clipped.
    odds = np.clip(logit(prevalence) + d * (_EDGES[1:] + _EDGES[:-1]) / 2, -30, 30)
    return Population(odds, neg, pos)


def of_fits(
    prevalence: float, fits: list[tuple[float, float, float]]
) -> tuple[Population, list[Population]]:
    """Pooled and one by one. A fit has the negatives' mean log odds, the positives' and an sd."""
    low, high = min(a - 6 * sd for a, _, sd in fits), max(b + 6 * sd for _, b, sd in fits)
    # The cutoff, which is the prevalence, lies on an edge.
    step = (high - low) / 1000
    edges = logit(prevalence) + step * (np.arange(1002) + (low - logit(prevalence)) // step)
    odds = (edges[1:] + edges[:-1]) / 2
    sides = [
        (
            (1 - prevalence) * _shares(ndtr((edges - neg) / sd)),
            prevalence * _shares(ndtr((edges - pos) / sd)),
        )
        for neg, pos, sd in fits
    ]
    return Population(odds, *np.mean(sides, axis=0)), [Population(odds, *x) for x in sides]
