"""Shared bin edges for one score column, so that tallies of different batches add."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.reduce.accumulator import Accumulator
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import EPSILON, Floats, Integers, logit

EVERY_SCORE_ROWS = 200_000
"""Up to this many rows, each distinct score has a bin of its own."""
_SAMPLE_ROWS = 2**18
QUANTILES = 16_384
"""Edges for each class. No bin then holds much over 1/16,384 of a class, unless it is one score."""
_PLACES_PER_EDGE = 8  # at most, in the table that finds a probability's bin

PROBABILITY_STEPS = np.r_[0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, np.arange(2, 40) / 40, 0.99]
"""Where decision curves and histograms are read."""


def just_above(score: ArrayLike) -> Floats:
    """The next larger floating-point number."""
    return np.asarray(np.nextafter(score, np.inf))


def to_internal(cutoff: ArrayLike, flipped: bool) -> Floats:
    """The cutoff for `score >= cutoff`. A scorecard flags `score < cutoff`, so it is negated."""
    return just_above(np.negative(cutoff)) if flipped else np.asarray(cutoff, dtype=float)


def to_own_units(cutoff: ArrayLike, flipped: bool) -> Floats:
    """The inverse of `to_internal`: the cutoff as the model's user would apply it."""
    return just_above(np.negative(cutoff)) + 0.0 if flipped else np.asarray(cutoff, dtype=float)


def scorecard_cutoff(last: ArrayLike, in_points: bool) -> Floats:
    """The cutoff, in a scorecard's own units, that flags up to the score `last` and no further.

    If the scores are whole points, that for 620 is 621, rather than a number a hair over 620.
    """
    return np.asarray(np.maximum(just_above(last), np.add(last, 1 if in_points else 0)))


@dataclass(frozen=True, eq=False)
class Grid:
    """Bins of falling score. Bin i holds scores from `edges[i]` up to the edge before it.

    The first bin is empty, so that its edge is a cutoff that flags no row.
    """

    ranking: Ranking
    edges: Floats
    single: NDArray[np.bool_]  # whether the bin can hold only one distinct score
    finer: "tuple[Grid, Integers] | None" = None  # with this one's place for each of its places

    def places(self, batch: Batch) -> Integers:
        """Each row's place in an array [bin, NEG or POS]."""
        if self.finer:
            return self.finer[1].take(batch.keep(self.finer[0]._find))
        return batch.keep(self._find).astype(np.intp)

    def _find(self, batch: Batch) -> Integers:
        """In the smallest type that holds them."""
        find = _look_up if self.ranking.probability else _search
        bins = find(self.edges, batch.score(self.ranking))
        places = bins.astype(np.min_scalar_type(2 * len(self.edges)))
        places += places
        places += batch.is_class(self.ranking)
        return places

    def for_scopes(self, scopes: Sequence[Scope], apart: Floats) -> dict[Scope, "Grid"]:
        """For each scope, as many evenly spaced edges as it has room for. No other is kept.

        The scores `apart` keep their own bins too, or as many as add half to the edges.
        """
        last, held = len(self.edges) - 1, np.unique(np.searchsorted(-self.edges, -apart))
        strides = {scope: -(-len(self.edges) // scope.bins) for scope in scopes}
        kept = {stride: np.r_[0:last:stride, last] for stride in strides.values()}
        for stride in kept.keys() - {1} if len(held) else ():
            some = held[:: -(-4 * len(held) // len(kept[stride]))]
            kept[stride] = np.unique(np.r_[kept[stride], some - 1, some])
        finest, used = self, kept.get(1)
        if used is None:
            used = reduce(np.union1d, kept.values())
            finest = Grid(self.ranking, self.edges[used], np.zeros(len(used), dtype=bool))

        def coarser(own: Integers) -> Grid:
            if len(own) == len(used):
                return finest
            finer = finest, (2 * np.searchsorted(own, used)[:, None] + [0, 1]).ravel()
            return Grid(self.ranking, self.edges[own], np.zeros(len(own), dtype=bool), finer)

        grids = {stride: coarser(own) for stride, own in kept.items()}
        return {scope: grids[stride] for scope, stride in strides.items()}


def _search(edges: Floats, score: Floats) -> Integers:
    """How many of the falling edges are above each score."""
    return pl.Series(-edges).search_sorted(pl.Series(-score), side="left").to_numpy()


def _look_up(edges: Floats, probability: Floats) -> Integers:
    """The same as `_search`, several times as fast.

    A positive number's bits rise with it, so its leading bits index a table of the edges that are
    surely above it. Only where several edges share those bits is a search still needed.
    """
    edges = np.ascontiguousarray(edges)  # or each `take` would copy them
    lowest = min(max(edges[len(edges) * 99 // 100], EPSILON), 0.5)
    low, high = np.array([lowest, 1.0]).view(np.int64).tolist()
    shift = ((high - low) // (_PLACES_PER_EDGE * len(edges))).bit_length()

    def place(values: Floats) -> Integers:
        return np.asarray((high - values.view(np.int64).clip(low, high)) >> shift)

    held = np.bincount(place(edges))
    above: Integers = (held.cumsum() - held).take(place(probability))
    above += edges.take(above, mode="clip") > probability
    unsettled = np.flatnonzero(edges.take(above, mode="clip") > probability)
    above[unsettled] = np.searchsorted(-edges, -probability[unsettled])
    return above


@dataclass(frozen=True, eq=False)
class ScoreSample(Accumulator[list[tuple[Floats, ...]]]):
    """From each batch: every score or, with the extremes, some of each side of the ranking.

    Where every score is taken of rows that stream, those of the class are also given apart.
    """

    ranking: Ranking
    complete: bool
    streams: bool

    def add(self, batch: Batch) -> list[tuple[Floats, ...]]:
        design, rows, batch = batch.design, len(batch), batch.seen_by(self.ranking)
        score = batch.score(self.ranking)
        if self.complete:
            return [(score, score[batch.is_class(self.ranking) > 0] if self.streams else score[:0])]
        is_class, extremes = batch.is_class(self.ranking), [score.min(), score.max()]
        share = rows / (design.rows * design.repeats)
        share /= 1 if self.ranking.pooled else design.overall.rankings_per_model
        quota = max(256, int(_SAMPLE_ROWS * share))
        others, own = (
            np.r_[side[:: max(1, len(side) // quota)], extremes]
            for side in (score[~is_class], score[is_class])
        )
        return [(others, own)]


def make_grid(
    ranking: Ranking, samples: Iterable[Floats], complete: bool, cutoffs: ArrayLike
) -> Grid:
    """Edges from each class's sample of scores, which must hold the lowest and the highest.

    A `complete` sample has every score, and each gets a bin of its own. Otherwise edges are
    quantiles, since bins of equal width fail on scores crowded near 0 or 1.
    """
    ordered = [sample if complete else np.sort(sample) for sample in samples if len(sample)]
    lowest, highest = min(s.min() for s in ordered), max(s.max() for s in ordered)
    seen = np.concatenate([s if complete else s[:: max(1, len(s) // QUANTILES)] for s in ordered])
    # A scorecard flags scores strictly under the cutoff, so its edges sit just past each score.
    parts = [
        just_above(seen) if ranking.flipped else seen,
        np.r_[lowest, just_above(highest), cutoffs],
    ]
    if not complete:
        tied = np.intersect1d(seen, np.concatenate([s[1:][s[1:] == s[:-1]] for s in ordered]))
        parts += [tied, just_above(tied)]
    if ranking.probability:
        parts.append(PROBABILITY_STEPS)
    if ranking.probability and not complete:
        # Calibration is fitted on log odds. There the outer quantile bins are wide, so split them.
        least, most = logit(np.array([lowest, highest]))
        parts.append(1 / (1 + np.exp(-np.arange(least, most, 1 / 64))))
    rising = np.concatenate(parts)
    rising.sort()  # `unique` would copy it first
    edges = rising[np.append(True, rising[1:] != rising[:-1])][::-1]
    single = np.ones(len(edges), dtype=bool)
    if not complete:
        single[1:] = edges[:-1] == just_above(edges[1:])
    return Grid(ranking, edges, single)
