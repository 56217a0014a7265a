"""The sums of a decision's errors."""

from dataclasses import dataclass

import numpy as np

from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Scope
from evalpipe.measure.reduce.accumulator import Additive, ByScope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.classes import ClassSums, class_sums, row_sums
from evalpipe.metrics import Metric
from evalpipe.metrics.answers import NON_ANSWERS
from evalpipe.metrics.arrays import Floats, total_by


@dataclass(frozen=True)
class ErrorSums(Additive):
    """One decision's mistakes in one scope."""

    missed: ClassSums  # by actual class
    mistaken: ClassSums  # by the class that the rows were taken for
    confused: Floats  # by [actual class, answer]; only for all the rows, with one class to a row
    cost: Floats  # by [bucket, level]; empty without a matrix of prices


@dataclass(frozen=True)
class Errors(ByScope[ErrorSums]):
    """One decision's mistakes, by what the rows are and by what they are taken for."""

    decision: Decision

    def add(self, batch: Batch) -> dict[Scope, ErrorSums]:
        wrong, task = batch.once(self.decision.mistakes), batch.design.task
        classes, at, share = len(task.classes), wrong.rows, wrong.share
        sides, answers = (wrong.actual, wrong.taken_for), classes + NON_ANSWERS
        weight = None if batch.weight is None else batch.weight[at]
        part = (
            np.ones(len(at)) * (1 if share is None else share) * (1 if weight is None else weight)
        )
        prices = task.price_table()
        priced = part * np.array(prices)[sides] if prices else None
        sums, cost = {}, np.zeros(0)
        for scope, slot in batch.slots.items():
            missed, mistaken = (
                class_sums(batch, scope, answers, k, at, share).first(classes) for k in sides
            )
            if prices:
                cost = total_by(slot[at], priced, scope.buckets, scope.size)
            confused = np.zeros(0)
            if scope.role == "all" and not batch.has_tags:
                place = sides[0].astype(np.intp) * answers + sides[1]
                confused = total_by(place, part, classes, answers)
            sums[scope] = ErrorSums(missed, mistaken, confused, cost)
        return sums


@dataclass(frozen=True)
class Penalties(ByScope[ClassSums]):
    """What the mistakes add to one metric, as the sums of one class."""

    decision: Decision
    metric_id: str

    def add(self, batch: Batch) -> dict[Scope, ClassSums]:
        wrong, task = batch.once(self.decision.mistakes), batch.design.task
        metric: Metric = task.catalogue()[self.metric_id]
        assert metric.penalty
        size = metric.penalty(wrong.actual, wrong.taken_for, len(task.classes))
        if metric.proportion:
            size = wrong.by_row(len(batch), size)
        else:
            size = total_by(
                wrong.rows, size * (1 if wrong.share is None else wrong.share), len(batch)
            )
        return {scope: row_sums(batch, scope, size) for scope in batch.slots}
