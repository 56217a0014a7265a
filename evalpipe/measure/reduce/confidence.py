"""A model's first choice for each row, how sure it is of that, and a tally of the two."""

from dataclasses import dataclass

import numpy as np

from evalpipe.data.tables import confidence_column
from evalpipe.measure.design import CROSSFIT
from evalpipe.measure.reduce.accumulator import Accumulator, Additive
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.answers import ABSTAINED
from evalpipe.metrics.arrays import Floats, Integers, side_by_side, top_classes, total_by
from evalpipe.tasks.task import output_column

_SMALL = np.ravel(np.arange(10, 100) / 10.0 ** np.arange(4, 11)[:, None])
EDGES = np.r_[2, np.unique(np.round(np.r_[np.arange(1001) / 1000, _SMALL, 1 - _SMALL], 12))[::-1]]
"""The cutoffs that are tried, falling. They are short to write, and finer towards 0 and 1."""


def first_choices(batch: Batch, candidate: int) -> tuple[Integers, Integers, Floats | None]:
    """Rows, their answers, and where there is a tie each answer's share of its row."""
    scores, every = batch.scores(candidate), np.arange(len(batch))
    if not scores:
        return (
            every,
            batch.frame[output_column(*batch.design.candidates[candidate].who)].to_numpy(),
            None,
        )
    if len(scores) == 1:
        ((k, score),) = scores.items()
        return every, np.where(score >= 0.5, k, 1 - k), None
    rows, answers, share = top_classes(side_by_side(scores.values()))
    return rows, answers, share if len(rows) > len(batch) else None


def rightness(batch: Batch, candidate: int) -> Floats:
    rows, answers, share = first_choices(batch, candidate)
    right = answers == batch.label[rows]
    return total_by(rows[right], None if share is None else share[right], len(batch))


def confidence_of(batch: Batch, candidate: int) -> Floats:
    """The model's own, or its top probability. It is −1 for an abstention, or if it is missing."""
    if scores := list(batch.scores(candidate).values()):
        return np.asarray(np.maximum.reduce(scores if scores[1:] else [scores[0], 1 - scores[0]]))
    column = confidence_column(batch.design.candidates[candidate].model)
    declined = first_choices(batch, candidate)[1] == len(batch.design.classes) + ABSTAINED
    return np.where(declined, -1.0, batch.frame[column].fill_null(-1).to_numpy())


@dataclass(frozen=True)
class ByConfidence(Additive):
    """By [part of the rows, bin, wrong or right]. A last bin has the rows that no cutoff admits."""

    weight: Floats
    squares: Floats


@dataclass(frozen=True, eq=False)
class ConfidenceTally(Accumulator[ByConfidence]):
    candidate: int

    def add(self, batch: Batch) -> ByConfidence:
        bins = np.searchsorted(-EDGES, -confidence_of(batch, self.candidate))
        place = batch.level(CROSSFIT).astype(np.intp) * (len(EDGES) + 1) + bins
        right, weight = rightness(batch, self.candidate), batch.weight

        def summed(weight: Floats | float) -> Floats:
            sides = (
                total_by(place, x * weight, CROSSFIT.size, len(EDGES) + 1)
                for x in (1 - right, right)
            )
            return np.stack(list(sides), axis=-1)

        sums = summed(1.0 if weight is None else weight)
        return ByConfidence(sums, sums if weight is None else summed(weight**2))
