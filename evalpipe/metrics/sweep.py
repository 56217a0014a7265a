"""The sweep: true and false positives at every cutoff. Ranking and calibration metrics read it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evalpipe.metrics.arrays import Floats, Integers, Mask, log_odds_of
from evalpipe.workers import cached_property


@dataclass(frozen=True)
class Sweep:
    """Positive and negative weight at each step of falling score, for several levels end to end.

    A step is one score or one bin. `pos` and `neg` may have leading axes, and one call gives a
    metric for all of them, as an array [..., level].
    """

    score: Floats
    pos: Floats
    neg: Floats
    starts: Integers  # each level's first step; every level has one
    mean_log_odds: Floats | None = None  # for steps too wide for the logit of their mean score
    squares: tuple[Floats, Floats] | None = None  # of the rows' weights, like `pos` and `neg`

    def total(self, steps: Floats) -> Floats:
        """The sum within each level."""
        return np.add.reduceat(steps, self.starts, axis=-1)

    def largest(self, steps: Floats) -> Floats:
        """The maximum within each level."""
        return np.maximum.reduceat(steps, self.starts, axis=-1)

    def spread(self, levels: Floats) -> Floats:
        """Each level's value, for each of its steps."""
        if len(self.starts) == 1:
            return levels
        return np.repeat(levels, np.diff(self.starts, append=len(self.score)), axis=-1)

    def running(self, steps: Floats) -> Floats:
        """The cumulative sum within each level."""
        sums = np.cumsum(steps, axis=-1)
        if len(self.starts) > 1:
            sums -= self.spread(sums[..., self.starts] - steps[..., self.starts])
        return sums

    def mean_replicate(self) -> "Sweep | None":
        """The mean of its bootstrap replicates, if it has any."""
        return None

    @cached_property
    def tp(self) -> Floats:
        """The positives' weight at or above each step."""
        return self.running(self.pos)

    @cached_property
    def fp(self) -> Floats:
        """The negatives' weight at or above each step."""
        return self.running(self.neg)

    @cached_property
    def positives(self) -> Floats:
        """The positives' weight in each level."""
        return self.total(self.pos)

    @cached_property
    def negatives(self) -> Floats:
        """The negatives' weight in each level."""
        return self.total(self.neg)

    @cached_property
    def log_odds(self) -> Floats:
        """The log odds of each step's score."""
        return log_odds_of(self.score) if self.mean_log_odds is None else self.mean_log_odds


class CellSweep(Sweep):
    """Sweeps side by side, by [cell, ..., replicate]. A metric's values are by [..., replicate]."""

    def total(self, steps: Floats) -> Floats:
        return np.asarray(steps.sum(axis=0))

    def largest(self, steps: Floats) -> Floats:
        return np.asarray(steps.max(axis=0))

    def running(self, steps: Floats) -> Floats:
        # Along the first axis, this is several times as fast as `cumsum`.
        sums = steps.copy()
        for before, own in pairwise(sums):
            own += before
        return sums

    def mean_replicate(self) -> Sweep | None:
        if self.pos.shape[-1] == 1:
            return None
        pos, neg = (side.mean(axis=-1, keepdims=True) for side in (self.pos, self.neg))
        return replace(self, pos=pos, neg=neg)


def sweep_of_sorted(
    score: Floats,
    is_class: Integers,
    weight: Floats | None,
    level: Integers,
    merge: bool = False,
    squares: Floats | None = None,
) -> tuple[Sweep, Integers]:
    """The sweep of rows that are sorted by level and falling score, and the levels that it holds.

    `merge` makes one step of a run of negatives. That saves memory and changes no ranking metric.
    `squares` are those of the weights, where an entry stands for several rows.
    """
    opens = np.r_[True, score[1:] != score[:-1]]
    if merge:
        untied = opens & np.r_[opens[1:], True] & ~is_class
        opens[1:] &= ~(untied[1:] & untied[:-1])
    opens[1:] |= level[1:] != level[:-1]
    first = np.flatnonzero(opens)
    if weight is None:
        pos = pos_squares = np.add.reduceat(is_class, first, dtype=np.uint32).astype(float)
        neg = neg_squares = np.diff(first, append=len(score)) - pos
    else:
        pos, neg, pos_squares, neg_squares = (
            np.add.reduceat(each * side, first)
            for each in (weight, weight * weight if squares is None else squares)
            for side in (is_class, ~is_class)
        )
    starts = np.flatnonzero(np.r_[True, np.diff(level[first]) != 0])
    sweep = Sweep(score[first], pos, neg, starts, None, (pos_squares, neg_squares))
    return sweep, level[first[starts]]


def sweep_of_rows(score: Floats, is_class: Integers, weight: Floats | None) -> Sweep:
    """The sweep of rows in any order, as one level."""
    at = np.argsort(-score, kind="stable")
    weight = None if weight is None else weight[at]
    return sweep_of_sorted(score[at], is_class[at], weight, np.zeros(len(at), np.uint8))[0]


def sweep_of_unweighted(score: Floats, is_class: Mask, level: Integers) -> tuple[Sweep, Integers]:
    """For ranking metrics, as `sweep_of_sorted` gives with `merge`, from rows in any order.

    Sorting each class's scores is several times as fast as finding the order of the rows.
    """
    sizes, steps = np.bincount(level) if level.any() else np.array([len(level)]), []
    if len(sizes) > 1:
        order = np.argsort(level, kind="stable")
        score, is_class = score[order], is_class[order]
    present, ends = np.flatnonzero(sizes), sizes.cumsum()
    for rows in (slice(ends[at] - sizes[at], ends[at]) for at in present):
        own, others = score[rows][is_class[rows]], score[rows][~is_class[rows]]
        others.sort()
        distinct, times = np.unique(own, return_counts=True)
        under = np.searchsorted(others, distinct)
        up_to = under.copy()
        if len(others):
            tied = others.take(under, mode="clip") == distinct
            up_to[tied] = np.searchsorted(others, distinct[tied], side="right")
        # Rising: the negatives under each positive score, then those tied with it, then the rest.
        pos, neg = np.zeros((2, 2 * len(distinct) + 1))
        neg[::2] = np.append(under, len(others)) - np.append(0, up_to)
        pos[1::2], neg[1::2] = times, up_to - under
        falling = np.flatnonzero(pos + neg > 0)[::-1]
        steps.append((pos[falling], neg[falling]))
    pos, neg = map(np.concatenate, zip(*steps, strict=True))
    starts = np.cumsum([0, *(len(each[0]) for each in steps[:-1])])
    return Sweep(np.zeros(len(pos)), pos, neg, starts, None, (pos, neg)), present
