"""A decision about every row, and the sums of its errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evalpipe.evaluation.decisions.budget import Budget
from evalpipe.evaluation.design import Ranking, Scope
from evalpipe.evaluation.reduce.accumulator import Additive, ByScope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.evaluation.reduce.classes import ClassSums, class_sums
from evalpipe.metrics.arrays import Floats, Integers, top_classes, total_by
from evalpipe.results.figures import Threshold
from evalpipe.tasks.task import output_column


@dataclass(frozen=True)
class Mistakes:
    """The rows of a batch that are wrong. A tie makes a row wrong in part, or in several ways."""

    rows: Integers
    taken_for: Integers
    share: Floats | None = None

    @staticmethod
    def of_two_classes(wrong: Floats, label: Integers) -> "Mistakes":
        rows = np.flatnonzero(wrong)
        return Mistakes(rows, 1 - label[rows], None if wrong.dtype == bool else wrong[rows])

    def by_row(self, rows: int) -> Floats:
        return total_by(self.rows, self.share, rows)


@dataclass(frozen=True, eq=False)
class Decision(ABC):
    candidate: int
    record: Threshold

    @abstractmethod
    def mistakes(self, batch: Batch) -> Mistakes: ...


class ByTopClass(Decision):
    def mistakes(self, batch: Batch) -> Mistakes:
        if scores := batch.scores(self.candidate):
            rows, predicted, share = top_classes(np.column_stack(list(scores.values())))
            wrong, has_ties = predicted != batch.label[rows], len(rows) > len(batch)
            return Mistakes(rows[wrong], predicted[wrong], share[wrong] if has_ties else None)
        predicted = batch.frame[output_column(*self.record.who)].to_numpy()
        rows = np.flatnonzero(predicted != batch.label)
        return Mistakes(rows, predicted[rows])


@dataclass(frozen=True, eq=False)
class ByCutoff(Decision):
    ranking: Ranking
    cutoffs: Floats  # for `score >= cutoff`; one for each level of `by`
    by: Scope | None = None

    def mistakes(self, batch: Batch) -> Mistakes:
        cutoff = self.cutoffs[batch.level(self.by)] if self.by else self.cutoffs[0]
        flagged = batch.score(self.ranking) >= cutoff
        return Mistakes.of_two_classes(flagged != batch.is_class(self.ranking), batch.label)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByOwnCutoff(ByCutoff):
    """A cutoff that these very rows chose."""

    goal: str  # the id of the metric that it was chosen for
    optimism: Floats  # by class: the further share that will be wrong among new rows


@dataclass(frozen=True, eq=False)
class ByBudget(Decision):
    ranking: Ranking
    budget: Budget

    def mistakes(self, batch: Batch) -> Mistakes:
        flagged = self.budget.flagged(batch.frame, batch.score(self.ranking))
        return Mistakes.of_two_classes(np.abs(flagged - batch.is_class(self.ranking)), batch.label)


@dataclass(frozen=True)
class ErrorSums(Additive):
    missed: ClassSums  # by actual class
    mistaken: ClassSums  # by the class that the rows were taken for
    confused: Floats  # all levels' weight by [actual class, class taken for]
    cost: Floats  # by [bucket, level]; empty without a matrix of prices


@dataclass(frozen=True, eq=False)
class Errors(ByScope[ErrorSums]):
    decision: Decision

    def add(self, batch: Batch) -> dict[Scope, ErrorSums]:
        wrong, task = batch.once(self.decision.mistakes), batch.design.task
        classes, at, share = len(task.classes), wrong.rows, wrong.share
        sides = batch.label[at], wrong.taken_for
        weight = None if batch.weight is None else batch.weight[at]
        part = (
            np.ones(len(at)) * (1 if share is None else share) * (1 if weight is None else weight)
        )
        confused = total_by(sides[0].astype(np.intp) * classes + sides[1], part, classes, classes)
        sums, cost = {}, np.zeros(0)
        for scope, slot in batch.slots.items():
            missed, mistaken = (
                class_sums(scope, classes, slot[at], k, weight, share) for k in sides
            )
            if task.prices:
                priced = part * np.array(task.prices)[sides]
                cost = total_by(slot[at], priced, scope.buckets, scope.size)
            sums[scope] = ErrorSums(missed, mistaken, confused, cost)
        return sums
