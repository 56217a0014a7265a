"""The tally: each class's weight in each score bin. Two tallies on one grid add."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalpipe.evaluation.grid import Grid
from evalpipe.evaluation.rows import total_by
from evalpipe.metrics.sweep import Floats, Integers, Sweep, divide

NEG, POS = 0, 1


@dataclass(frozen=True)
class Tally:
    grid: Grid
    stride: int  # bins of the ranking's full grid in each bin here
    weight: Floats  # [level, bin, NEG or POS]
    squares: Floats  # of the weights, likewise
    score_sum: Floats  # weighted, likewise

    def __add__(self, other: "Tally") -> "Tally":
        weight = self.weight + other.weight
        squares = weight if self.squares is self.weight else self.squares + other.squares
        return Tally(self.grid, self.stride, weight, squares, self.score_sum + other.score_sum)

    def __truediv__(self, times: int) -> "Tally":
        parts = (part / times for part in (self.weight, self.squares, self.score_sum))
        return Tally(self.grid, self.stride, *parts)

    def sweep(self) -> tuple[Sweep, Floats, Floats]:
        """The occupied bins as a sweep, their squared weights, and which may mix several scores."""
        kept, bin, starts = _occupied(self.weight[..., NEG] + self.weight[..., POS])
        neg, pos = self.weight[kept].T.copy()
        sweep = Sweep(self.grid.edges[bin], pos, neg, starts)
        return sweep, self.squares[kept], np.where(self.grid.single[bin], 0.0, 1.0)

    def sweep_by_class(self) -> Sweep:
        """Each class of each bin at its own mean score: for metrics of the scores' values."""
        levels = len(self.weight)
        kept, place, starts = _occupied(self.weight.reshape(levels, -1))
        weight, total = (x.reshape(levels, -1)[kept] for x in (self.weight, self.score_sum))
        pos = weight * (place % 2 == POS)
        return Sweep(np.nan_to_num(divide(total, weight)), pos, weight - pos, starts)


def _occupied(weight: Floats) -> tuple[NDArray[np.bool_], Integers, Integers]:
    """Of weights by [level, place]: which to keep, their places, and where each level starts."""
    kept = weight > 0
    kept[:, 0] = True  # so that an empty level still has a cell
    level, place = np.nonzero(kept)
    return kept, place, np.searchsorted(level, np.arange(len(weight)))


def merge_bins(bins: Integers, stride: int) -> Integers:
    return bins if stride == 1 else (bins + (stride - 1)) // stride


def tally_rows(
    grid: Grid,
    bins: Integers,
    score: Floats,
    is_class: Integers,
    weight: Floats | None,
    level: Integers,
    levels: int,
    most_bins: int,
) -> Tally:
    stride = -(-len(grid.edges) // most_bins)
    grid = grid.merged(stride)
    shape = levels, len(grid.edges), 2
    place = (level.astype(np.intp) * shape[1] + merge_bins(bins, stride)) * 2 + is_class
    weights = total_by(place, weight, *shape)
    squares = weights if weight is None else total_by(place, weight**2, *shape)
    score_sum = total_by(place, score if weight is None else score * weight, *shape)
    return Tally(grid, stride, weights, squares, score_sum)
