"""The Bayesian bootstrap over buckets: Rubin (1981), doi:10.1214/aos/1176345338.

Each replicate gives every bucket an exponential weight. All models see the same weights, so their
replicates are paired, and no replicate ever loses a class.
"""

import zlib

import numpy as np

from evalpipe.intervals.effective_size import effective_count
from evalpipe.intervals.spread import t_over_z
from evalpipe.measure.design import Design, Scope
from evalpipe.measure.reduce.classes import ClassSums, TagSums
from evalpipe.metrics.arrays import Floats, Mask, defined_mean, divide
from evalpipe.workers import cached_property

_MOST_VALUES = 4_000_000  # replicates × levels × classes
# With fewer groups, raking would also take out some of their real differences.
_FEWEST_UNITS_TO_RAKE, _RAKING_STEPS = 40, 6


def draw_multipliers(design: Design, scope: Scope, actual: ClassSums) -> Floats:
    """Weights by [replicate, bucket], for the buckets that can hold a unit."""
    count = min(design.replicates, max(200, _MOST_VALUES // (scope.size * len(design.classes))))
    # A fold's own interval is never used, so two replicates are enough to keep the shapes.
    count = 2 if scope.role == "fold" else count
    drawn = design.random(1).standard_exponential((count, design.buckets_in_use(scope)))
    if design.class_rows and design.units >= _FEWEST_UNITS_TO_RAKE:
        return _raked(drawn, actual.buckets[: drawn.shape[1]].sum(axis=1))
    return drawn


def _raked(multipliers: Floats, weight: Floats) -> Floats:
    """Multipliers under which each class keeps its weight, from weights by [bucket, class].

    This stratifies the bootstrap by class, though a bucket holds both. Each is multiplied by
    exp(its bucket's shares of the classes · λ), and Newton's method finds each replicate's λ.
    """
    shares = weight / weight.sum(axis=0)
    mix = np.nan_to_num(divide(shares, shares.sum(axis=1, keepdims=True)))
    for _ in range(_RAKING_STEPS):
        slopes = np.tensordot(multipliers, shares[:, :, None] * mix[:, None, :], axes=1)
        step = np.linalg.pinv(slopes, 1e-9) @ (1 - multipliers @ shares)[..., None]
        multipliers = multipliers * np.exp(np.tanh(step[..., 0]) @ mix.T)
    return multipliers


class Bootstrap:
    """Replicates for the levels of one scope, and how much evidence each level holds.

    Arrays by level have the shape [level, 1], so that they broadcast over classes.
    """

    def __init__(
        self, design: Design, actual: ClassSums, multipliers: Floats, clustered: Mask
    ) -> None:
        self.clustered = clustered  # whether a level's units are groups
        self.design, self.actual, self.multipliers = design, actual, multipliers
        self.weight, self.whole = actual.weight, actual.whole
        self.total, self.rows = self.whole.weight, self.whole.rows
        self.overlaps = isinstance(actual, TagSums)  # a row may be in any number of classes
        self._for_rankings: dict[int, Floats] = {}

    def reweight(self, buckets: Floats) -> Floats:
        """Sums by [bucket, ...] as totals by [replicate, ...]."""
        in_use = buckets[: self.multipliers.shape[1]]
        # Replicates stay innermost in memory: numpy is slow along a short axis, as of two classes.
        return np.tensordot(in_use.T, self.multipliers.T, axes=1).T

    @cached_property
    def class_replicates(self) -> Floats:
        """Each class's weight, by [replicate, level, class]."""
        return self.reweight(self.actual.buckets)

    @cached_property
    def total_replicates(self) -> Floats:
        """The weight of all the rows, by [replicate, level, 1]."""
        return self.reweight(self.whole.buckets)

    def pseudo_rows(self, candidate: int, *shape: int) -> Floats:
        """Random amounts that average 1/K of a row: for two classes, Jeffreys' prior.

        They stand for the errors that a small sample happened not to contain. Each candidate has
        its own, so two perfect models are not found to be exactly equal.
        """
        who = self.design.candidates[candidate]
        random = self.design.random(2, zlib.crc32(repr((who.model, who.resampling)).encode()))
        drawn = random.gamma(1 / self.weight.shape[1], size=(len(self.multipliers), *shape))
        return np.asfortranarray(drawn)

    def rows_for_rankings(self, candidate: int) -> Floats:
        """Pseudo-rows by [replicate, class, NEG or POS]. All its rankings share one draw."""
        if (drawn := self._for_rankings.get(candidate)) is None:
            drawn = self.pseudo_rows(candidate, self.weight.shape[1], 2)
            self._for_rankings = {candidate: drawn}
        return drawn

    @cached_property
    def row_weight(self) -> Floats:
        """The weight of a typical row by [level, class]."""
        overall = divide(self.whole.squares, self.total)
        return np.where(self.weight > 0, divide(self.actual.squares, self.weight), overall)

    @cached_property
    def unit_weight(self) -> Floats:
        """The weight that counts as one independent row. It is larger where labels cluster."""
        if not self.design.grouped:
            return self.row_weight
        design_effect = np.fmax(self.actual.variance_ratio(self.whole), 1)
        return self.row_weight * np.where(self.clustered, design_effect, 1)

    @cached_property
    def independent_rows(self) -> Floats:
        """The effective sample size of each [level, class]."""
        return np.nan_to_num(divide(self.weight, self.unit_weight))

    @cached_property
    def independent_others(self) -> Floats:
        """The same, of the rows that are not of the class."""
        if self.overlaps:
            return np.nan_to_num(divide(self.total - self.weight, self.unit_weight))
        return np.asarray(self.independent_rows.sum(axis=1, keepdims=True) - self.independent_rows)

    @cached_property
    def typical_unit(self) -> Floats:
        """`unit_weight` over all the classes, by [level, 1]."""
        typical = defined_mean(self.unit_weight, self.weight, axis=1)[:, None]
        return np.where(np.isfinite(typical), typical, divide(self.whole.squares, self.total))

    def groups(self, buckets: Floats, rows: Floats) -> Floats:
        """About how many groups these rows come from; exact when each has its own bucket."""
        occupied: Floats = np.count_nonzero(buckets > 1e-12 * self.total, axis=0).astype(float)
        occupied = np.where(self.clustered, occupied, np.minimum(occupied, 1))
        if self.design.units <= len(buckets):
            return occupied
        return np.asarray(np.maximum(occupied, rows * self.design.units / self.design.rows))

    @cached_property
    def degrees(self) -> Floats:
        """Degrees of freedom: with groups, those of the rarer class; else unlimited."""
        if not self.design.grouped:
            return np.full_like(self.total, np.inf)
        buckets = self.actual.buckets
        if buckets.shape[2] > 2 or self.overlaps:
            buckets = self.whole.buckets
        fewest: Floats = np.fmin.reduce(effective_count(buckets), axis=1, keepdims=True)
        return np.where(self.clustered, np.fmax(fewest - 1, 1), np.inf)

    @cached_property
    def inflation(self) -> Floats:
        """With few groups, replicates vary less than the estimate does, by this factor."""
        return np.asarray(np.sqrt(1 + 2 / self.degrees))

    @cached_property
    def stretch(self) -> Floats:
        """How much wider few groups make an interval."""
        return self.inflation * t_over_z(self.degrees, self.design.confidence)
