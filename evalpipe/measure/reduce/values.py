"""The values of one of a model's `measures`: their distribution, and then their sums by bucket."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalpipe.data.tables import measure_column, weights_of
from evalpipe.intervals.skewed import EmpiricalDistribution
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Accumulator, Additive, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.classes import ClassSums, class_sums
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.metrics.catalogue import QUANTILES

_STREAMED_VALUES, _STREAMED_IN_A_LEVEL = 2**18, 2**12  # the most that a scope and a level keep

Distributions = dict[Scope, list[EmpiricalDistribution]]
"""One for each level."""


def _values(batch: Batch, model: str, name: str) -> Floats:
    return batch.frame[measure_column(model, name)].to_numpy()


def _known_rows(batch: Batch, scope: Scope, values: Floats) -> list[Integers]:
    """Each level's rows that have a value."""
    known = np.flatnonzero(~np.isnan(values))
    level = batch.level(scope)[known]
    ends = np.cumsum(np.bincount(level, minlength=scope.size))
    return np.split(known[np.argsort(level, kind="stable")], ends[:-1])


@dataclass(frozen=True)
class ValueTally(Accumulator[Distributions]):
    """Every value is kept, unless the rows stream and have too many."""

    model: str
    name: str
    streams: bool

    def add(self, batch: Batch) -> Distributions:
        values, weight = _values(batch, self.model, self.name), weights_of(batch.frame)
        return {
            scope: [
                EmpiricalDistribution.of(values[rows], weight[rows])
                for rows in _known_rows(batch, scope, values)
            ]
            for scope in batch.slots
        }

    def merge(self, first: Distributions, second: Distributions) -> Distributions:
        def joined(
            scope: Scope, a: EmpiricalDistribution, b: EmpiricalDistribution
        ) -> EmpiricalDistribution:
            both = EmpiricalDistribution.of(np.r_[a.values, b.values], np.r_[a.weights, b.weights])
            most = max(_STREAMED_IN_A_LEVEL, _STREAMED_VALUES // scope.size)
            return both.thinned(most) if self.streams else both

        return {
            scope: [joined(scope, *pair) for pair in zip(own, second[scope], strict=True)]
            for scope, own in first.items()
        }


@dataclass(frozen=True)
class ValueSums(Additive):
    """What the intervals of a mean and of quantiles need."""

    rows: ClassSums  # as two classes: with a value, and without
    totals: Floats  # weight times value, by [bucket, level]
    cells: Floats  # the weight up to each edge from the one before, by [bucket, level, cell]


@dataclass(frozen=True, eq=False)
class BucketedValues(ByScope[ValueSums]):
    """Sums by bucket. `edges` are by [level, cell]; the last is the level's largest value."""

    model: str
    name: str
    edges: Mapping[Scope, Floats]

    def add(self, batch: Batch) -> dict[Scope, ValueSums]:
        values, weight = _values(batch, self.model, self.name), weights_of(batch.frame)
        is_missing, found = np.isnan(values), {}
        for scope, slot in batch.slots.items():
            cell, cells = np.zeros(len(batch), int), self.edges[scope].shape[1]
            for edges, rows in zip(
                self.edges[scope], _known_rows(batch, scope, values), strict=True
            ):
                cell[rows] = np.searchsorted(edges[:-1], values[rows])
            shape = scope.buckets, scope.size
            found[scope] = ValueSums(
                class_sums(batch, scope, 2, is_missing.astype(int)),
                total_by(slot, weight * np.nan_to_num(values), *shape),
                total_by(slot * cells + cell, np.where(is_missing, 0, weight), *shape, cells),
            )
        return found


def cell_edges(scope: Scope, distributions: list[EmpiricalDistribution], rows: Floats) -> Floats:
    """Edges by [level, cell], which crowd around each quantile, where its replicates fall."""
    found, steps = [], np.linspace(0, 1, scope.cells)
    for distribution, n in zip(distributions, np.maximum(rows[:, 0], 1), strict=True):
        shares = []
        for share in QUANTILES.values():
            error = np.sqrt(share * (1 - share) / n)
            first, last = np.arcsinh(np.array([-share, 1 - share]) / error)
            shares.append(share + error * np.sinh(first + steps * (last - first)))
        found.append(distribution.quantiles(np.sort(np.concatenate(shares))))
    return np.array(found)


@dataclass(frozen=True)
class SummedValues:
    """All that the passes leave of one measure in one scope."""

    distributions: list[EmpiricalDistribution]
    edges: Floats
    sums: ValueSums
