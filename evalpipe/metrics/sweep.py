"""The sweep: true and false positives at every cutoff. Ranking and calibration metrics read it."""

from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True)
class Sweep:
    """Positive and negative weight in cells of falling score, for several levels end to end.

    `pos` and `neg` may have a leading axis of bootstrap replicates. So one function gives a metric
    for every level and replicate, as an array [..., level].
    """

    score: Floats
    pos: Floats
    neg: Floats
    starts: Integers  # each level's first cell; every level has one
    cell_log_odds: Floats | None = None  # for cells too wide for the logit of their mean score

    def total(self, cells: Floats) -> Floats:
        return np.add.reduceat(cells, self.starts, axis=-1)

    def largest(self, cells: Floats) -> Floats:
        return np.maximum.reduceat(cells, self.starts, axis=-1)

    def spread(self, levels: Floats) -> Floats:
        """Each level's value, for each of its cells."""
        if len(self.starts) == 1:
            return levels
        return np.repeat(levels, np.diff(self.starts, append=len(self.score)), axis=-1)

    def running(self, cells: Floats) -> Floats:
        """The cumulative sum within each level."""
        sums = np.cumsum(cells, axis=-1)
        if len(self.starts) > 1:
            sums -= self.spread(sums[..., self.starts] - cells[..., self.starts])
        return sums

    @cached_property
    def tp(self) -> Floats:
        return self.running(self.pos)

    @cached_property
    def fp(self) -> Floats:
        return self.running(self.neg)

    @cached_property
    def positives(self) -> Floats:
        return self.total(self.pos)

    @cached_property
    def negatives(self) -> Floats:
        return self.total(self.neg)

    @cached_property
    def log_odds(self) -> Floats:
        return logit(self.score) if self.cell_log_odds is None else self.cell_log_odds
