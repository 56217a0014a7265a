"""A decision about every row: which are wrong, and what they are taken for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from evalpipe.measure.decisions.budget import Budget
from evalpipe.measure.design import Ranking, Scope
from evalpipe.measure.reduce.batches import Batch
from evalpipe.measure.reduce.confidence import confidence_of, first_choices
from evalpipe.metrics.answers import ABSTAINED, NO_CLASS
from evalpipe.metrics.arrays import Floats, Integers, total_by
from evalpipe.results.figures import Threshold


@dataclass(frozen=True)
class Mistakes:
    """The rows of a batch that are wrong. A tie makes a row wrong in part, or in several ways.

    So do tags: one that is missed is taken for no class, and one wrongly given is truly of none.
    """

    rows: Integers
    actual: Integers
    taken_for: Integers
    share: Floats | None = None

    @staticmethod
    def of_two_classes(wrong: Floats, label: Integers) -> "Mistakes":
        rows = np.flatnonzero(wrong)
        share = None if wrong.dtype == bool else wrong[rows]
        return Mistakes(rows, label[rows], 1 - label[rows], share)

    def by_row(self, rows: int, size: Floats | None = None) -> Floats:
        """How much of each row is wrong, with each mistake counting for its `size`."""
        parts = size if self.share is None else self.share * (1 if size is None else size)
        return np.minimum(total_by(self.rows, parts, rows), 1)


@dataclass(frozen=True, eq=False)
class Decision(ABC):
    candidate: int
    record: Threshold
    by: Scope | None = field(default=None, kw_only=True)  # if its levels have cutoffs of their own

    @abstractmethod
    def mistakes(self, batch: Batch) -> Mistakes: ...

    def levels(self, batch: Batch) -> Integers | int:
        return batch.level(self.by) if self.by else 0


class ByTopClass(Decision):
    def mistakes(self, batch: Batch) -> Mistakes:
        rows, answers, share = first_choices(batch, self.candidate)
        wrong = answers != batch.label[rows]
        at, share = rows[wrong], None if share is None else share[wrong]
        return Mistakes(at, batch.label[at], answers[wrong], share)


@dataclass(frozen=True, eq=False)
class WhenSure(Decision):
    """The first choice from a confidence on, and otherwise an abstention."""

    cutoffs: Floats  # one for each level of `by`

    def mistakes(self, batch: Batch) -> Mistakes:
        unsure = confidence_of(batch, self.candidate) < self.cutoffs[self.levels(batch)]
        rows, answers, share = first_choices(batch, self.candidate)
        wrong, declined = (answers != batch.label[rows]) & ~unsure[rows], np.flatnonzero(unsure)
        at, none = np.r_[rows[wrong], declined], len(batch.design.classes) + ABSTAINED
        share = None if share is None else np.r_[share[wrong], np.ones(len(declined))]
        return Mistakes(at, batch.label[at], np.r_[answers[wrong], declined * 0 + none], share)


@dataclass(frozen=True, eq=False)
class ByTags(Decision):
    cutoffs: Floats | None = None  # by [level of `by`, tag]; None if the model gives the tags

    def mistakes(self, batch: Batch) -> Mistakes:
        if self.cutoffs is None:
            given = batch.frame.select(batch.design.task.score_columns(self.record.who).values())
            flagged = given.to_numpy()
        else:
            scores = np.column_stack(list(batch.scores(self.candidate).values()))
            flagged = scores >= self.cutoffs[self.levels(batch)]
        rows, tags = np.nonzero(flagged != batch.label)
        has, none = batch.label[rows, tags], len(batch.design.classes) + NO_CLASS
        return Mistakes(rows, np.where(has, tags, none), np.where(has, none, tags))


@dataclass(frozen=True, eq=False)
class ByCutoff(Decision):
    ranking: Ranking
    cutoffs: Floats  # for `score >= cutoff`; one for each level of `by`

    def mistakes(self, batch: Batch) -> Mistakes:
        flagged = batch.score(self.ranking) >= self.cutoffs[self.levels(batch)]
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
