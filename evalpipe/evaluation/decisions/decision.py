"""A decision about every row, and the sums of its errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evalpipe.evaluation.decisions.budget import Budget
from evalpipe.evaluation.design import Ranking, Scope
from evalpipe.evaluation.reduce.accumulator import Additive, ByScope
from evalpipe.evaluation.reduce.batches import Batch
from evalpipe.evaluation.reduce.classes import ClassSums, class_sums
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.results.document import Threshold
from evalpipe.tasks.task import output_column


@dataclass(frozen=True, eq=False)
class Decision(ABC):
    candidate: int
    record: Threshold

    @abstractmethod
    def errors(self, batch: Batch) -> tuple[Floats, Integers]:
        """Whether (or in what share) each row is wrong, and the class that it is then taken for."""


class ByTopClass(Decision):
    def errors(self, batch: Batch) -> tuple[Floats, Integers]:
        if scores := batch.scores(self.candidate):
            predicted = np.column_stack(list(scores.values())).argmax(axis=1)
        else:
            predicted = batch.frame[output_column(*self.record.who)].to_numpy()
        return predicted != batch.label, predicted


@dataclass(frozen=True, eq=False)
class ByCutoff(Decision):
    ranking: Ranking
    cutoffs: Floats  # for `score >= cutoff`; one for each level of `by`
    by: Scope | None = None

    def errors(self, batch: Batch) -> tuple[Floats, Integers]:
        cutoff = self.cutoffs[batch.level(self.by)] if self.by else self.cutoffs[0]
        flagged = batch.score(self.ranking) >= cutoff
        return flagged != batch.is_class(self.ranking), 1 - batch.label


@dataclass(frozen=True, eq=False)
class ByBudget(Decision):
    ranking: Ranking
    budget: Budget

    def errors(self, batch: Batch) -> tuple[Floats, Integers]:
        flagged = self.budget.flagged(batch.frame, batch.score(self.ranking))
        return np.abs(flagged - batch.is_class(self.ranking)), 1 - batch.label


@dataclass(frozen=True)
class ErrorSums(Additive):
    missed: ClassSums  # by actual class
    mistaken: ClassSums  # by the class that the rows were taken for
    confused: Floats  # all levels' weight by [actual class, class taken for]


@dataclass(frozen=True, eq=False)
class Errors(ByScope[ErrorSums]):
    decision: Decision

    def add(self, batch: Batch) -> dict[Scope, ErrorSums]:
        wrong, taken_for = batch.once(self.decision.errors)
        classes, at = len(batch.design.classes), np.flatnonzero(wrong)
        sides = batch.label[at], taken_for[at]
        share = None if wrong.dtype == bool else wrong[at]
        weight = None if batch.weight is None else batch.weight[at]
        part = wrong[at] * (1.0 if weight is None else weight)
        confused = total_by(sides[0].astype(np.intp) * classes + sides[1], part, classes, classes)
        sums = {}
        for scope, slot in batch.slots.items():
            missed, mistaken = (
                class_sums(scope, classes, slot[at], k, weight, share) for k in sides
            )
            sums[scope] = ErrorSums(missed, mistaken, confused)
        return sums
