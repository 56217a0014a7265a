"""Sums by bucket, level and class: what intervals need that a tally forgets."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from evalpipe.evaluation.design import Design, Ranking, Scope
from evalpipe.evaluation.grid import Grid
from evalpipe.evaluation.rows import Rows, Sums, total_by
from evalpipe.evaluation.tally import merge_bins
from evalpipe.evaluation.thresholds import Decision
from evalpipe.metrics import Catalogue
from evalpipe.metrics.sweep import Floats, Integers

Pair = tuple[int, int]
"""A candidate and the baseline it is compared with."""

CellsKey = tuple[str, Scope, Ranking]
"""Starts with "cells" for those that the bootstrap reweights, or "curve" for a curve's."""

CHECKED_ROWS = 100_000
WRONG = "__wrong"


@dataclass(frozen=True)
class ClassSums:
    buckets: Floats  # weight by [bucket, level, class]
    squares: Floats  # squared weight by [level, class]
    rows: Floats  # by [level, class]

    def __add__(self, other: "ClassSums") -> "ClassSums":
        return ClassSums(
            self.buckets + other.buckets, self.squares + other.squares, self.rows + other.rows
        )

    def __truediv__(self, times: float) -> "ClassSums":
        return ClassSums(self.buckets / times, self.squares / times, self.rows / times)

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


@dataclass(frozen=True)
class Cells:
    """A tally's bins gathered into a few cells."""

    of_bin: Integers  # [level, bin]
    stride: int
    count: int


@dataclass(frozen=True)
class BucketPass:
    """The last pass over the rows, once cutoffs and cells are known."""

    design: Design
    decisions: list[list[Decision]]  # by candidate
    grids: Mapping[Ranking, Grid]
    cells: Mapping[CellsKey, Cells]
    class_weights: Mapping[Scope, Floats]
    placements: Mapping[int, Floats]  # by candidate: [bin, class], for the paired DeLong test
    discordant: list[tuple[Pair, Decision, Decision]]  # for McNemar's test
    pairs: list[Pair]

    def __call__(self, rows: Rows) -> Sums:
        slots = {
            scope: rows.slot(scope) for scope in self.design.scopes if scope.role != "crossfit"
        }
        sums: Sums = {}
        placed: dict[int, Floats] = {}
        for ranking, grid in self.grids.items():
            bins = grid.bins(rows.score(ranking))
            is_class = (rows.label == ranking.class_index).view(np.uint8)
            sums |= self._cells(rows, slots, ranking, bins, is_class)
            if ranking.candidate in self.placements:
                placed[ranking.candidate] = self.placements[ranking.candidate].ravel()[
                    bins * 2 + is_class
                ]
                sides = is_class
        for one, other in self.pairs:
            if one in placed and other in placed:
                sums["delong", one, other] = total_by(sides, (placed[one] - placed[other]) ** 2, 2)
        wrong: dict[tuple[int, str], Floats] = {}
        for index, candidate in enumerate(self.design.candidates):
            output = rows.output(index)
            if candidate.output == "probability":
                sums |= self._losses(rows, slots, index, output)
            for decision in self.decisions[index]:
                wrong[index, decision.name], mistaken_for = decision.errors(rows, output)
                key = index, decision.name
                sums |= self._errors(rows, slots, key, wrong[key], mistaken_for)
        headline = next((wrong[0, decision.name] for decision in self.decisions[0]), None)
        sums["checked", 0] = [_rows_to_check(rows, headline)]
        for (one, other), mine, theirs in self.discordant:
            a, b = wrong[one, mine.name], wrong[other, theirs.name]
            counts = np.count_nonzero(a < b), np.count_nonzero(a > b)
            sums["mcnemar", one, other, mine.name] = np.array(counts)
        return sums

    def _cells(
        self,
        rows: Rows,
        slots: Mapping[Scope, Integers],
        ranking: Ranking,
        bins: Integers,
        is_class: Integers,
    ) -> Sums:
        sums: Sums = {}
        for key in product(("cells", "curve"), slots, [ranking]):
            if cells := self.cells.get(key):
                scope, place = key[1], merge_bins(bins, cells.stride)
                if scope.size > 1:
                    place = place + rows.level(scope).astype(np.uint32) * cells.of_bin.shape[1]
                place = (slots[scope] * cells.count + cells.of_bin.take(place)) * 2 + is_class
                weight = rows.weight_for(ranking, scope, self.class_weights[scope])
                sums[key] = total_by(place, weight, scope.buckets, scope.size, cells.count, 2)
        return sums

    def _losses(
        self, rows: Rows, slots: Mapping[Scope, Integers], index: int, probability: Floats
    ) -> Sums:
        design, sums = self.design, Sums()
        label = rows.label if design.positive is None else rows.label == design.positive
        few = slice(None, None, max(1, len(rows) // 4096))
        other = (label[few] + 1) % len(design.classes)
        for metric in Catalogue().values():
            if not metric.row_loss:
                continue
            loss = metric.row_loss(probability, label)
            loss = loss if rows.weight is None else loss * rows.weight
            for scope, slot in slots.items():
                sums["loss", scope, index, metric.id] = total_by(
                    slot, loss, scope.buckets, scope.size
                )
            mislabelled = metric.row_loss(probability[few], other)
            sums["mislabelled", index, metric.id] = np.array([mislabelled.sum(), len(other)])
        return sums

    def _errors(
        self,
        rows: Rows,
        slots: Mapping[Scope, Integers],
        key: tuple[int, str],
        wrong: Floats,
        mistaken_for: Integers,
    ) -> Sums:
        classes, at = len(self.design.classes), np.flatnonzero(wrong)
        label, mistaken_for = rows.label[at], mistaken_for[at]
        share = None if wrong.dtype == bool else wrong[at]
        weight = None if rows.weight is None else rows.weight[at]
        sums: Sums = {}
        for scope, slot in slots.items():
            sums["missed", scope, *key] = class_sums(scope, classes, slot[at], label, weight, share)
            if classes > 2:
                sums["mistaken", scope, *key] = class_sums(
                    scope, classes, slot[at], mistaken_for, weight
                )
        if classes > 2:
            place = label.astype(np.intp) * classes + mistaken_for
            sums["confused", self.design.overall, *key] = total_by(place, weight, classes, classes)
        return sums


def _rows_to_check(rows: Rows, wrong: Floats | None) -> pl.DataFrame:
    """This batch's part of the cross-check's seeded sample."""
    design, frame = rows.design, rows.frame
    if wrong is not None:
        frame = frame.with_columns(pl.Series(WRONG, wrong))
    quota = -(-len(rows) * CHECKED_ROWS // (design.rows * design.repeats))
    if quota >= len(rows):
        return frame
    return frame[np.sort(design.random(3, rows.offset).choice(len(rows), quota, replace=False))]
