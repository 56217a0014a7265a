"""A tally of right and wrong first choices, by how sure the model was of them."""

from dataclasses import dataclass

import numpy as np

from evalpipe.measure.design import CROSSFIT
from evalpipe.measure.reduce.accumulator import Accumulator, Additive
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, total_by

_SMALL = np.ravel(np.arange(10, 100) / 10.0 ** np.arange(4, 11)[:, None])
EDGES = np.r_[2, np.unique(np.round(np.r_[np.arange(1001) / 1000, _SMALL, 1 - _SMALL], 12))[::-1]]
"""The cutoffs that are tried, falling. They are short to write, and finer towards 0 and 1."""


@dataclass(frozen=True)
class ByConfidence(Additive):
    """By [part of the rows, bin, wrong or right]. A last bin has the rows that no cutoff admits."""

    weight: Floats
    squares: Floats


@dataclass(frozen=True, eq=False)
class ConfidenceTally(Accumulator[ByConfidence]):
    """Sums one candidate's right and wrong answers by bin of its confidence."""

    candidate: int

    def add(self, batch: Batch) -> ByConfidence:
        (confidence, right), weight = batch.first_choice(self.candidate), batch.weight
        bins = np.searchsorted(-EDGES, -confidence)
        place = batch.level(CROSSFIT).astype(np.intp) * (len(EDGES) + 1) + bins

        def summed(weight: Floats | float) -> Floats:
            sides = (
                total_by(place, x * weight, CROSSFIT.size, len(EDGES) + 1)
                for x in (1 - right, right)
            )
            return np.stack(list(sides), axis=-1)

        sums = summed(1.0 if weight is None else weight)
        return ByConfidence(sums, sums if weight is None else summed(weight**2))
