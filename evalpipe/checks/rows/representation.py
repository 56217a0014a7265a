"""Tests of whether the labelled rows, after their weights, are representative of all the rows."""

from dataclasses import dataclass

import numpy as np

from evalpipe.compare.multiplicity import bonferroni
from evalpipe.intervals.effective_size import effective_count, effective_rows
from evalpipe.intervals.proportion import two_sided_fisher
from evalpipe.intervals.spread import critical_z, t_over_z
from evalpipe.metrics.arrays import Floats, Integers, Mask, divide, total_by

# A gap matters from this ratio, and from this share of the rarest class.
_SMALLEST_RATIO, _SMALLEST_GAP = 1.1, 0.05
_FAR_TAIL = 0.999
_SMALLEST_MISCOUNT = 0.05  # of the pool


@dataclass(frozen=True)
class Gaps:
    """For each of some sets of rows: its share of the labelled rows and of all, and a p-value."""

    labelled: Floats
    of_all: Floats
    p: Floats

    def significant(self, alpha: float, rarest: float) -> Mask:
        """Which are both large, and significant after Bonferroni's correction."""
        gap = np.abs(self.labelled - self.of_all)
        smaller = np.min([self.labelled, self.of_all, 1 - self.labelled, 1 - self.of_all], axis=0)
        is_large = (gap >= (_SMALLEST_RATIO - 1) * smaller) & (gap >= _SMALLEST_GAP * rarest)
        return np.asarray(is_large & (bonferroni(self.p, len(self.p)) < alpha))


@dataclass(frozen=True)
class Population:
    """Samples of the labelled and of the unlabelled rows, as one table."""

    has_label: Mask
    stands_for: Floats  # how many rows each sampled row is
    weight: Floats | None
    group: Integers | None

    def take(self, rows: Mask) -> "Population":
        """Only these rows."""
        return Population(*(None if x is None else x[rows] for x in vars(self).values()))  # type: ignore[arg-type]

    def gaps(self, sets: Mask) -> list[Gaps]:
        """Test whether each set, by [set, row], has the same share of labelled rows as of others.

        There is a result for each way that the labels may be representative: they are missing
        completely at random, or the weights make up for those that are missing.
        """
        known, others = self.has_label.astype(float), (~self.has_label).astype(float)
        found = [self._compared(sets, known, others)]
        if self.weight is not None:
            found.append(self._compared(sets, known * self.weight, self.stands_for))
        return found

    def miscount(self, inclusion: Floats, alpha: float) -> float | None:
        """The Horvitz–Thompson estimate of the number of rows, if it is significantly wrong.

        Its variance is that of drawing each row or group by itself, which strata only lessen.
        """
        known = self.has_label
        weight = self.stands_for[known] / inclusion[known]
        spread = np.sqrt(weight * np.maximum(weight - 1, 0))
        if self.group is not None:
            spread = np.bincount(np.unique(self.group[known], return_inverse=True)[1], spread)
        rows = self.stands_for.sum()
        gap = abs(weight.sum() - rows)
        # A sample that is short of heavy rows by chance also lacks their part of the variance.
        variance = spread @ spread + max(rows - weight.sum(), 0) * spread.max()
        limit = max(critical_z(1 - alpha) * np.sqrt(variance), _SMALLEST_MISCOUNT * rows)
        return float(weight.sum()) if gap > limit else None

    def _compared(self, sets: Mask, ours: Floats, theirs: Floats) -> Gaps:
        """Fisher's exact test, two-sided, on the effective sizes of two weightings of the rows."""
        (share, rows), (other, other_rows) = (_share(sets, each) for each in (ours, theirs))
        if self.group is not None:
            design_effect = self._design_effect(sets, ours / ours.sum(), theirs / theirs.sum())
            rows, other_rows = rows / design_effect, other_rows / design_effect
        p = np.nan_to_num(two_sided_fisher(share, rows, other, other_rows), nan=1)
        return Gaps(share, _share(sets, self.stands_for)[0], p)

    def _design_effect(self, sets: Mask, ours: Floats, theirs: Floats) -> Floats:
        """Each set's design effect: the gap's variance summed by group, over that summed by row."""
        assert self.group is not None
        groups, group = np.unique(self.group, return_inverse=True)
        ratios = []
        for inside in sets:
            apart = [weight * (inside - weight @ inside) for weight in (ours, theirs)]
            together = (total_by(group, apart[0] - apart[1], len(groups)) ** 2).sum()
            ratios.append(divide(together, np.square(apart).sum()))
        fewest = min(effective_count(total_by(group, x, len(groups))) for x in (ours, theirs))
        return np.asarray(np.fmax(ratios, 1) * t_over_z(fewest - 1, _FAR_TAIL) ** 2)


def _share(sets: Mask, weight: Floats) -> tuple[Floats, Floats]:
    """Each set's share of the weight, and how many independent rows that rests on."""
    weights, squares = (
        np.array([[x[inside].sum(), x[~inside].sum()] for inside in sets]).T
        for x in (weight, weight**2)
    )
    typical = np.fmax(divide(squares, weights), squares.sum(axis=0) / weights.sum(axis=0))
    return weights[0] / weights.sum(axis=0), effective_rows(weights, squares, typical)
