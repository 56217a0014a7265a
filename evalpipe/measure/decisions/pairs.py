"""The sums for the paired tests that look at single rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalpipe.intervals.auc import placements
from evalpipe.measure.decisions.decision import ByBudget, Decision
from evalpipe.measure.decisions.repeats import wrong_by_item
from evalpipe.measure.design import Design, Ranking, Scope
from evalpipe.measure.plan import Pair
from evalpipe.measure.reduce.accumulator import Accumulator, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.tally import Tally
from evalpipe.metrics.arrays import Floats, Integers, divide, total_by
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


class Placements:
    """The share of its pairs that a row orders rightly, less its class's mean."""

    def __init__(self, tally: Tally) -> None:
        self.grid, (neg, pos) = tally.grid, tally.weight[0].T
        sweep = Sweep(self.grid.edges, pos, neg, np.zeros(1, dtype=int))
        sides = zip(placements(sweep)[::-1], (neg, pos), strict=True)
        centred = [placed - divide((placed * own).sum(), own.sum()) for placed, own in sides]
        self._by_bin = np.stack(centred, axis=1)  # by [bin, NEG or POS]

    def of_rows(self, batch: Batch) -> Floats:
        """For each row of a batch."""
        return self._by_bin.take(self.grid.places(batch))


@dataclass(frozen=True)
class PlacementGaps(Accumulator[Floats]):
    """For DeLong's paired test: the squared differences of two rankings' placements, by class."""

    mine: Placements
    theirs: Placements

    @property
    def ranking(self) -> Ranking:
        """The first of the two."""
        return self.mine.grid.ranking

    def add(self, batch: Batch) -> Floats:
        gaps = self.mine.of_rows(batch) - self.theirs.of_rows(batch)
        return total_by(batch.is_class(self.ranking).view(np.uint8), gaps**2, 2)


@dataclass(frozen=True)
class Paired:
    """The accumulators for every pair of candidates that is compared."""

    gaps: dict[Pair, PlacementGaps]
    disagreements: dict[tuple[Pair, str], Disagreements]  # the second key is the threshold
    swaps: dict[tuple[Decision, Decision], Swaps]

    @staticmethod
    def of(
        design: Design,
        pairs: Sequence[Pair],
        decisions: Sequence[Decision],
        tallies: Mapping[Ranking, Mapping[Scope, Tally]],
    ) -> "Paired":
        """DeLong's and McNemar's tests get theirs only for independent, unweighted rows."""
        plain = () if design.weighted or design.grouped or design.folds > 1 else pairs
        placed = {
            at: Placements(tallies[design.ranked_by(at)[0]][design.overall])
            for at in {at for pair in plain for at in pair}
            if len(design.rankings_of(at)) == 1
        }
        rivals = [
            (pair, mine, theirs)
            for pair in pairs
            for mine in decisions
            if mine.candidate == pair[0]
            if (theirs := paired_threshold(mine, [d for d in decisions if d.candidate == pair[1]]))
        ]
        return Paired(
            gaps={
                pair: PlacementGaps(*(placed[at] for at in pair))
                for pair in plain
                if all(at in placed for at in pair)
            },
            disagreements={
                (pair, mine.record.name): Disagreements(mine, theirs)
                for pair, mine, theirs in rivals
                if pair in plain
                if not any(isinstance(x, ByBudget) or x.selection_bias for x in (mine, theirs))
            },
            swaps={
                (mine, theirs): Swaps(mine, theirs)
                for _, mine, theirs in rivals
                if mine.record.model != theirs.record.model
            },
        )
