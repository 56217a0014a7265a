"""The weight of each class, by bucket and level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Additive, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Integers, divide, over_classes, total_by


@dataclass(frozen=True)
class ClassSums(Additive):
    """Each class's weight, squared weight and rows, in each level of a scope."""

    buckets: Floats  # weight by [bucket, level, class]
    squares: Floats  # squared weight by [level, class]
    rows: Floats  # by [level, class]; under repeats, items

    @staticmethod
    def of_levels(parts: Sequence["ClassSums"]) -> "ClassSums":
        """The levels of all the parts, one part after another."""
        fields = zip(*(vars(each).values() for each in parts), strict=True)
        return ClassSums(*(np.concatenate(each, axis=-2) for each in fields))

    @property
    def weight(self) -> Floats:
        """The weight by [level, class]."""
        return np.asarray(self.buckets.sum(axis=0))

    @property
    def whole(self) -> "ClassSums":
        """All the rows, as one class."""
        parts = self.buckets, self.squares, self.rows
        return ClassSums(*map(over_classes, parts))

    def variance_ratio(self, whole: "ClassSums") -> Floats:
        """How much each [level, class]'s share of `whole` varies between buckets.

        It is about 1 for independent rows, and is the design effect where buckets hold groups.
        """
        share = divide(self.weight, whole.weight)
        between = ((self.buckets - share * whole.buckets) ** 2).sum(axis=0)
        others = whole.squares - self.squares
        return divide(between, self.squares * (1 - share) ** 2 + others * share**2)

    def first(self, classes: int) -> "ClassSums":
        """The sums of the first so many classes."""
        parts = self.buckets, self.squares, self.rows
        return ClassSums(*(part[..., :classes] for part in parts))

    def beside(self, other: "ClassSums") -> "ClassSums":
        """These classes, followed by the other's."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ClassSums(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def less(self, part: "ClassSums") -> "ClassSums":
        """What is only rounding becomes 0, or an undefined metric would get a value."""
        pairs = zip(vars(self).values(), vars(part).values(), strict=True)
        return ClassSums(*(np.where(a - b > 1e-12 * a, a - b, 0) for a, b in pairs))

    def reversed(self) -> "ClassSums":
        """The two classes swapped."""
        return ClassSums(self.buckets[..., ::-1], self.squares[:, ::-1], self.rows[:, ::-1])


@dataclass(frozen=True)
class TagSums(ClassSums):
    """A row may be in any number of these classes, so all the rows are summed apart."""

    everyone: ClassSums

    @property
    def whole(self) -> ClassSums:
        return self.everyone


def row_sums(batch: Batch, scope: Scope, share: Floats | None = None) -> ClassSums:
    """As one class."""
    return class_sums(batch, scope, 1, np.zeros(1, np.uint8), share=share)


def class_sums(
    batch: Batch,
    scope: Scope,
    classes: int,
    label: Integers,
    rows: Integers | slice = slice(None),
    share: Floats | None = None,
) -> ClassSums:
    """The sums of these rows. `share` is the part of each that counts, as where ties are split."""
    place, shape = batch.slots[scope][rows] * classes + label, (scope.buckets, scope.size, classes)
    if batch.weight is None:
        counted = total_by(place, share, *shape)
        return ClassSums(counted, counted.sum(0), counted.sum(0))
    weight = batch.weight[rows]
    part = weight if share is None else weight * share
    if batch.item_share is not None:
        share = batch.item_share[rows] * (1 if share is None else share)
    squares, counted = (total_by(place, each, *shape).sum(0) for each in (part * weight, share))
    # An item's shares add up to 1 only to within rounding.
    return ClassSums(total_by(place, part, *shape), squares, counted.round(9))


class ActualClasses(ByScope[ClassSums]):
    """Sums the true labels."""

    def add(self, batch: Batch) -> dict[Scope, ClassSums]:
        classes = len(batch.design.classes)
        if batch.has_tags:
            rows, tags = np.nonzero(batch.label)
            return {
                scope: TagSums(
                    **vars(class_sums(batch, scope, classes, tags, rows)),
                    everyone=row_sums(batch, scope),
                )
                for scope in batch.slots
            }
        return {scope: class_sums(batch, scope, classes, batch.label) for scope in batch.slots}
