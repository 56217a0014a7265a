"""The weight of each class, by bucket and level."""

from dataclasses import dataclass

import numpy as np

from evalpipe.evaluation.design import Scope
from evalpipe.evaluation.reduce.accumulator import Additive, ByScope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Integers, total_by


@dataclass(frozen=True)
class ClassSums(Additive):
    buckets: Floats  # weight by [bucket, level, class]
    squares: Floats  # squared weight by [level, class]
    rows: Floats  # by [level, class]

    @property
    def weight(self) -> Floats:
        return np.asarray(self.buckets.sum(axis=0))

    def reversed(self) -> "ClassSums":
        """The two classes swapped."""
        return ClassSums(self.buckets[..., ::-1], self.squares[:, ::-1], self.rows[:, ::-1])


def class_sums(
    scope: Scope,
    classes: int,
    slot: Integers,
    label: Integers,
    weight: Floats | None,
    share: Floats | None = None,
) -> ClassSums:
    """`share` is the part of each row that counts, where ties are split pro rata."""
    place, shape = slot * classes + label, (scope.buckets, scope.size, classes)
    counted = total_by(place, share, *shape)
    if weight is None:
        return ClassSums(counted, counted.sum(0), counted.sum(0))
    part = weight if share is None else weight * share
    squares = total_by(place, part * weight, *shape).sum(0)
    return ClassSums(total_by(place, part, *shape), squares, counted.sum(0))


class ActualClasses(ByScope[ClassSums]):
    def add(self, batch: Batch) -> dict[Scope, ClassSums]:
        classes = len(batch.design.classes)
        return {
            scope: class_sums(scope, classes, slot, batch.label, batch.weight)
            for scope, slot in batch.slots.items()
        }
