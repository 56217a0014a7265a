"""The tally: each class's weight in each score bin. Two tallies on one grid add."""

from dataclasses import dataclass

import numpy as np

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
    score_sum: Floats  # [level, bin], weighted

    def __add__(self, other: "Tally") -> "Tally":
        weight = self.weight + other.weight
        squares = weight if self.squares is self.weight else self.squares + other.squares
        return Tally(self.grid, self.stride, weight, squares, self.score_sum + other.score_sum)

    def __truediv__(self, times: int) -> "Tally":
        parts = (part / times for part in (self.weight, self.squares, self.score_sum))
        return Tally(self.grid, self.stride, *parts)

    def sweep(self) -> tuple[Sweep, Floats, Floats]:
        """The occupied bins as a sweep, their squared weights, and which may mix several scores."""
        total = self.weight[..., NEG] + self.weight[..., POS]
        kept = total > 0
        kept[:, 0] = True  # so that an empty level still has a cell
        level, bin = np.nonzero(kept)
        score = np.nan_to_num(divide(self.score_sum[kept], total[kept]))
        starts = np.searchsorted(level, np.arange(len(total)))
        weight = self.weight[kept]
        sweep = Sweep(score, weight[:, POS].copy(), weight[:, NEG].copy(), starts)
        return sweep, self.squares[kept], 1.0 - self.grid.single[bin]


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
    shape = levels, len(grid.edges)
    place = level.astype(np.intp) * shape[1] + merge_bins(bins, stride)
    score_sum = total_by(place, score if weight is None else score * weight, *shape)
    place = place * 2 + is_class
    weights = total_by(place, weight, *shape, 2)
    squares = weights if weight is None else total_by(place, weight**2, *shape, 2)
    return Tally(grid, stride, weights, squares, score_sum)
