"""The sums for the paired tests that look at single rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpipe.intervals.auc import placements
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.decisions.repeats import wrong_by_item
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Accumulator, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.grid import Grid
from evalpipe.measure.reduce.tally import NEG, POS, Tally
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.metrics.sweep import Sweep


def paired_threshold(mine: Decision, theirs: Sequence[Decision]) -> Decision | None:
    """The baseline's threshold of the same name. Hard labels have only one, so it meets any."""
    same = next((each for each in theirs if each.record.name == mine.record.name), None)
    if same is None and theirs and "label" in (mine.record.kind, theirs[0].record.kind):
        return theirs[0]
    return same


@dataclass(frozen=True)
class Disagreements(Accumulator[Integers]):
    """For McNemar's test: the rows that only the first gets right, and only the second.

    A third count is of the rows that are wrong in part, for which the test does not hold.
    """

    mine: Decision
    theirs: Decision

    def add(self, batch: Batch) -> Integers:
        both = [batch.once(each.mistakes) for each in (self.mine, self.theirs)]
        mine, theirs = (each.by_row(len(batch)) for each in both)
        tied = sum(np.count_nonzero(each.share < 1) for each in both if each.share is not None)
        return np.array([np.count_nonzero(mine < theirs), np.count_nonzero(mine > theirs), tied])


@dataclass(frozen=True)
class Swaps(ByScope[Floats]):
    """By [fixed or broken, level]: the items that only the first gets right, or only the second."""

    mine: Decision
    theirs: Decision

    def add(self, batch: Batch) -> dict[Scope, Floats]:
        mine, theirs = (wrong_by_item(each, batch)[batch.item] for each in (self.mine, self.theirs))
        rows = np.flatnonzero(mine != theirs)
        gain = (theirs - mine)[rows] * (1 if batch.weight is None else batch.weight[rows])
        return {
            scope: total_by(
                (gain < 0) * scope.size + batch.level(scope)[rows], abs(gain), 2, scope.size
            )
            for scope in batch.design.scopes
            if scope.role in ("all", "slice")
        }


class PlacementGaps(Accumulator[Floats]):
    """For DeLong's paired test: the squared differences of two rankings' placements, by class."""

    def __init__(self, *sides: tuple[Grid, Tally]) -> None:
        self._sides = [(grid, _centred_placements(tally)) for grid, tally in sides]

    def add(self, batch: Batch) -> Floats:
        is_class = batch.is_class(self._sides[0][0].ranking).view(np.uint8)
        mine, theirs = (
            placed[batch.once(grid.bins) * 2 + is_class] for grid, placed in self._sides
        )
        return total_by(is_class, (mine - theirs) ** 2, 2)


def _centred_placements(tally: Tally) -> Floats:
    """By [bin, NEG or POS], flattened, with their class's mean taken off."""
    weight = tally.weight[0]
    sweep = Sweep(tally.grid.edges, weight[:, POS], weight[:, NEG], np.zeros(1, dtype=int))
    placed = np.stack(placements(sweep)[::-1], axis=1)
    with np.errstate(all="ignore"):
        return np.ravel(placed - (placed * weight).sum(axis=0) / weight.sum(axis=0))
