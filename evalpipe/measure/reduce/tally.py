"""The tally: each class's weight in each score bin. Two tallies on one grid add."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalpipe import numbers
from evalpipe.intervals.unseen_rows import cuts_a_thin_stratum
from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.reduce.accumulator import ByScope
from evalpipe.measure.reduce.batches import Batch, ClassWeights
from evalpipe.measure.reduce.grid import Grid, just_above, scorecard_cutoff
from evalpipe.metrics.arrays import Floats, Integers, divide, over_classes, total_by
from evalpipe.metrics.sweep import Sweep

NEG, POS = 0, 1


def both_sides(sums: Floats) -> Floats:
    """The sum over a last axis of NEG and POS."""
    return over_classes(sums)[..., 0]


@dataclass(frozen=True)
class Tally:
    """Each class's weight in each fine bin of a score."""

    grid: Grid
    weight: Floats  # [level, bin, NEG or POS]
    squares: Floats  # of the weights, likewise
    score_sum: Floats  # weighted, likewise

    def __add__(self, other: "Tally") -> "Tally":
        weight = self.weight + other.weight
        squares = weight if self.squares is self.weight else self.squares + other.squares
        return Tally(self.grid, weight, squares, self.score_sum + other.score_sum)

    def __truediv__(self, times: int) -> "Tally":
        parts = (part / times for part in (self.weight, self.squares, self.score_sum))
        return Tally(self.grid, *parts)

    @property
    def total(self) -> Floats:
        """The weight of both sides, by [level, bin]."""
        return both_sides(self.weight)

    def printed(self, cutoffs: Iterable[float]) -> list[float]:
        """Short cutoffs that flag the same rows as these. All are in the model's own units."""
        if not self.grid.single.all():
            return list(cutoffs)
        scores = self._scores()
        scores = np.r_[-np.inf, -scores[::-1] if self.grid.ranking.flipped else scores, np.inf]
        return [
            numbers.shortest_within(cutoff, scores[at - 1], scores[at])
            for cutoff in cutoffs
            for at in [np.searchsorted(scores, cutoff)]
        ]

    def round_cutoffs(self) -> Floats:
        """About 50 round numbers or fewer across the scores, oriented as the grid's edges are."""
        weight = self.weight[0].sum(axis=1)
        bulk = np.searchsorted(weight.cumsum(), weight.sum() * np.array([0.005, 0.995]))
        high, low = divide(self.score_sum[0].sum(axis=1), weight)[bulk]
        if not high - low > 1e-9 * max(abs(low), abs(high), 1e-9):
            return np.array([])
        least = (high - low) / 50 * (1 - 1e-9)
        unit = 10.0 ** np.floor(np.log10(least))
        step = next(unit * x for x in (1, 2, 5, 10) if unit * x >= least)
        multiples = np.arange(np.floor(round(low / step, 6)), np.ceil(round(high / step, 6)) + 1)
        return np.array([float(f"{each * step:.12g}") for each in multiples])

    def last_bins(self, cutoffs: Floats) -> Integers:
        """The last bin that each of these flags; −1 where it splits a bin of several scores."""
        edges, weight = self.grid.edges, self.weight[0].sum(axis=1)
        inside = np.searchsorted(-edges, -cutoffs).clip(max=len(edges) - 1)
        score = divide(self.score_sum[0].sum(axis=1), weight)[inside]
        is_edge = edges[inside] >= cutoffs
        last = np.where(is_edge | ~(score < cutoffs), inside, inside - 1)
        return np.where(is_edge | self.grid.single[inside] | (weight[inside] == 0), last, -1)

    def last_flagged(self, edges: Floats) -> Floats:
        """The last score that each of the grid's edges flags, in the model's own units.

        It is the edge itself where that flags no row, or where a bin may hold several scores.
        """
        if self.grid.single.all():
            scores = np.r_[self._scores(), np.inf]
            last = scores[np.searchsorted(scores, edges)]
            edges = np.where(np.isfinite(last), last, edges)
        return -edges if self.grid.ranking.flipped else edges

    def cutoffs_at(self, edges: Floats) -> Floats:
        """Cutoffs in the model's own units that flag what these edges do, and stop there.

        So a rule treats other rows, which may score in the gap, alike in either direction.
        """
        if not self.grid.ranking.flipped:
            return edges
        last = self.last_flagged(edges)
        in_points = bool(self.grid.single.all()) and not (self._scores() % 1).any()
        # The edge that flags no row is a hair from a score, and so is not a whole number.
        return np.where(last % 1 == 0, scorecard_cutoff(last, in_points), just_above(last) + 0.0)

    def _scores(self) -> Floats:
        """The distinct scores, rising and oriented, of a grid that has a bin for each."""
        edges, held = self.grid.edges, np.flatnonzero(self.total.any(axis=0))[::-1]
        return np.nextafter(edges[held - 1], -np.inf) if self.grid.ranking.flipped else edges[held]

    def cuts_a_thin_stratum(self, edges: Floats) -> NDArray[np.bool_]:
        """For each of the grid's edges, by [edge, 1]: see the function of this name."""
        sums = self.weight, self.squares, self.score_sum
        weight, squares, total = (each.sum(axis=(0, 2))[::-1] for each in sums)
        lows, held = self.grid.edges[::-1], weight > 0
        # Each bin's mean score, which rounding must not take into the next bin.
        scores = divide(total, weight).clip(lows, np.nextafter(np.r_[lows[1:], np.inf], -np.inf))
        return cuts_a_thin_stratum(scores[held], weight[held], squares[held], edges)[:, None]

    def sweep(self) -> tuple[Sweep, Floats]:
        """The occupied bins as a sweep, and a 1 for each of them that may mix several scores."""
        kept, bin, starts = _occupied(self.total)
        neg, pos = self.weight[kept].T.copy()
        squares = self.squares[kept][:, POS], self.squares[kept][:, NEG]
        sweep = Sweep(self.grid.edges[bin], pos, neg, starts, squares=squares)
        return sweep, np.where(self.grid.single[bin], 0.0, 1.0)

    def sweep_by_class(self) -> Sweep:
        """A step for each class in each bin, at its mean score. Calibration needs those means."""
        levels = len(self.weight)
        kept, place, starts = _occupied(self.weight.reshape(levels, -1))
        weight, total = (x.reshape(levels, -1)[kept] for x in (self.weight, self.score_sum))
        pos = weight * (place % 2 == POS)
        return Sweep(np.nan_to_num(divide(total, weight)), pos, weight - pos, starts)


def _occupied(weight: Floats) -> tuple[NDArray[np.bool_], Integers, Integers]:
    """Of weights by [level, place]: which to keep, their places, and where each level starts."""
    kept = weight > 0
    kept[:, 0] = True  # so that an empty level still has a step
    level, place = np.nonzero(kept)
    return kept, place, np.searchsorted(level, np.arange(len(weight)))


def places(batch: Batch, scope: Scope, grid: Grid) -> Integers:
    """Each row's place in an array [level, bin, NEG or POS]."""
    within = grid.places(batch)
    if scope.size == 1:
        return within
    return batch.level(scope).astype(np.intp) * (2 * len(grid.edges)) + within


@dataclass(frozen=True, eq=False)
class Tallies(ByScope[Tally]):
    """Tallies one ranking in every scope.

    Nothing reads a balanced ranking's scores or, unless the rows have weights, its squares, so
    those sums are left at 0.
    """

    ranking: Ranking
    grids: Mapping[Scope, Grid]
    actual: ClassWeights

    def add(self, batch: Batch) -> dict[Scope, Tally]:
        batch = batch.seen_by(self.ranking)
        score, is_balanced, tallies = batch.score(self.ranking), self.ranking.balanced, {}
        for scope, grid in self.grids.items():
            weight = batch.weight_for(self.ranking, scope, self.actual)
            place, shape = places(batch, scope, grid), (scope.size, len(grid.edges), 2)
            weights, unread = total_by(place, weight, *shape), np.broadcast_to(0.0, shape)
            squares, score_sum = unread if is_balanced else weights, unread
            if weight is not None and batch.design.weighted:
                squares = total_by(place, weight**2, *shape)
            if not is_balanced:
                score_sum = total_by(place, score if weight is None else score * weight, *shape)
            tallies[scope] = Tally(grid, weights, squares, score_sum)
        return tallies
