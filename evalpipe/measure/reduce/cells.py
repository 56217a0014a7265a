"""Gathering a tally's fine bins into the cells that curves show and the bootstrap reweights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.reduce.accumulator import ByScope
from evalpipe.measure.reduce.batches import Batch, ClassWeights
from evalpipe.measure.reduce.grid import Grid, just_above
from evalpipe.measure.reduce.tally import POS, Tally, both_sides, places
from evalpipe.metrics.arrays import Floats, Integers, divide, log_odds_of, total_by
from evalpipe.metrics.groups import RARE


@dataclass(frozen=True)
class Cells:
    """A division of a tally's bins into runs."""

    of_bin: Integers  # the cell of each [level, bin] of a tally
    grid: Grid  # that tally's
    count: int

    def gather(self, by_bin: Floats) -> Floats:
        """Sums by [level, bin] as sums by [level, cell]."""
        place = self.of_bin + np.arange(len(by_bin))[:, None] * self.count
        return total_by(place.ravel(), by_bin.ravel(), len(by_bin), self.count)


@dataclass(frozen=True, eq=False)
class CellWeights(ByScope[Floats]):
    """Weight by [bucket, level, cell, NEG or POS]."""

    ranking: Ranking
    cells: Mapping[Scope, Cells]
    actual: ClassWeights

    def add(self, batch: Batch) -> dict[Scope, Floats]:
        batch, sums = batch.seen_by(self.ranking), {}
        for scope, cells in self.cells.items():
            of_place = np.repeat(2 * cells.of_bin, 2)
            of_place[POS::2] += 1
            place = batch.slots[scope] * (2 * cells.count)
            place += of_place.take(places(batch, scope, cells.grid))
            weight = batch.weight_for(self.ranking, scope, self.actual)
            sums[scope] = total_by(place, weight, scope.buckets, scope.size, cells.count, 2)
        return sums


def even_cells(tally: Tally, most: int) -> Cells:
    """Each score gets a cell if there are few. Otherwise cells hold equal shares of the classes."""
    occupied = tally.total > 0
    count = max(1, min(most, int(occupied.sum(axis=1).max())))
    of_bin = np.maximum(occupied.cumsum(axis=1) - 1, 0)
    crowded = of_bin[:, -1] >= most
    if crowded.any():
        weight = tally.weight[crowded]
        sides = np.einsum("lbs->ls", weight)[:, None]  # several times as fast as `sum`
        share = both_sides(weight / np.where(sides > 0, sides, 1))
        middle = (share.cumsum(axis=1) - share / 2) / share.sum(axis=1, keepdims=True)
        of_bin[crowded] = np.minimum(np.round(middle * most, 9), most - 1)
    return Cells(of_bin.astype(np.uint8), tally.grid, count)


_TOP_STEPS = np.ravel(np.array([1, 1.5, 2, 3, 4, 5, 7]) / 10.0 ** np.arange(2, 5)[:, None])


def curve_bins(tally: Tally, most: int, marked: ArrayLike) -> Integers:
    """The bins whose edges a curve keeps: quantiles of the rows and positives, and the marked."""
    weight, total = tally.weight[0], tally.total[0]
    kept = np.flatnonzero(total)
    if len(kept) > most:
        quantiles = bins_at_shares(total, most // 2)
        of_positives = bins_at_shares(weight[:, POS], most // 4)
        kept = np.r_[kept[0], quantiles, of_positives, kept[-1]]
        if most >= 100 and is_rare(weight):
            kept = np.r_[kept, bins_at(total, _TOP_STEPS)]
        if not tally.grid.ranking.probability and most >= 100:
            # Both with a cutoff's own score and without, since a scorecard does not flag it.
            cutoffs = tally.round_cutoffs()
            kept = np.r_[kept, tally.last_bins(np.r_[cutoffs, just_above(cutoffs)]).clip(0)]
    # A scorecard's fitted cutoff may lie inside a bin, past its one score.
    ends = np.searchsorted(-tally.grid.edges[:-1], np.negative(marked))
    if tally.grid.ranking.flipped:
        # Where a marked cutoff lies between two scores, the empty bin after it ends that gap.
        after = (ends + 1)[ends + 1 < len(weight)]
        kept = np.r_[kept, after[total[after] == 0]]
    return np.unique(np.r_[0, kept, ends])


def bins_at_shares(weight: Floats, steps: int) -> Integers:
    """Where the running weight first reaches 1/steps of the total, 2/steps, and so on."""
    return bins_at(weight, np.arange(1, steps + 1) / steps)


def bins_at(weight: Floats, shares: Floats) -> Integers:
    """Where the running weight first reaches each of these shares of the total."""
    running = weight.cumsum()
    targets: Floats = running[-1] * (shares - 1e-12)
    return np.searchsorted(running, targets)


def is_rare(weight: Floats) -> bool:
    """Of weights by [bin, NEG or POS]: whether all that matters lies within the first tenth."""
    return bool(0 < weight[:, POS].sum() < RARE * weight.sum())


def curve_cells(tally: Tally, last_bins: Integers) -> Cells:
    """A cell for each point of a curve, ending at each of these bins."""
    of_bin = np.searchsorted(last_bins[:-1], np.arange(len(tally.grid.edges)))
    return Cells(of_bin[None].astype(np.uint16), tally.grid, len(last_bins))


def cell_scores(cells: Cells, tally: Tally) -> tuple[Floats, Floats]:
    """Each cell's mean score and mean log odds, by [level, cell]."""
    weight, score_sum = tally.total, both_sides(tally.score_sum)
    log_odds = log_odds_of(np.nan_to_num(divide(score_sum, weight)))
    total = cells.gather(weight)
    score, log_odds = (
        np.nan_to_num(divide(cells.gather(part), total)) for part in (score_sum, log_odds * weight)
    )
    return score, log_odds
