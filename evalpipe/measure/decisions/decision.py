"""Fitted thresholds. `Decision.apply` is the only place where an output becomes an answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalpipe.data.tables import FOLD
from evalpipe.measure.decisions.answers import Choices, Flags, GivenAnswers, Mistakes, Tags
from evalpipe.measure.decisions.budget import Budget
from evalpipe.measure.decisions.selection import CutoffBias
from evalpipe.measure.outputs import ModelOutputs
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, side_by_side
from evalpipe.results.figures import Threshold


@dataclass(frozen=True, eq=False)
class Decision(ABC):
    """One candidate's threshold of one name, ready to be applied to any rows."""

    candidate: int
    outputs: ModelOutputs
    record: Threshold
    # Only where the rows being measured chose the cutoff themselves.
    selection_bias: CutoffBias | None = field(default=None, kw_only=True)

    @abstractmethod
    def apply(self, frame: pl.DataFrame) -> GivenAnswers:
        """The answer for each row of a frame of predictions. It reads no label."""

    def mistakes(self, batch: Batch) -> Mistakes:
        """The labelled rows that are given a wrong answer."""
        return self.apply(batch.frame).mistakes(batch.label)


class ByTopClass(Decision):
    """The label that the model gave, or its top-scoring class."""

    def apply(self, frame: pl.DataFrame) -> Choices:
        return self.outputs.first_choices(frame)


class ByGivenTags(Decision):
    """The tags that the model gave."""

    def apply(self, frame: pl.DataFrame) -> Tags:
        return Tags(frame.select(self.outputs.columns.values()).to_numpy() == 1)


@dataclass(frozen=True, eq=False)
class AtCutoffs(Decision):
    """A decision with one set of cutoffs, or with one for each fold of a cross-validation."""

    cutoffs: Floats  # by fold first; for `score >= cutoff`, where higher means the class

    def cutoffs_of(self, frame: pl.DataFrame) -> Floats:
        """The cutoffs that hold for each row, in a shape that broadcasts over the rows."""
        return self.cutoffs[frame[FOLD].to_numpy()] if len(self.cutoffs) > 1 else self.cutoffs


class ByCutoff(AtCutoffs):
    """Flags the rows whose score reaches the cutoff."""

    def apply(self, frame: pl.DataFrame) -> Flags:
        ((positive, score),) = self.outputs.scores(frame).items()
        return Flags(score >= self.cutoffs_of(frame), positive)


class ByTagCutoffs(AtCutoffs):
    """Gives each tag whose score reaches that tag's cutoff."""

    def apply(self, frame: pl.DataFrame) -> Tags:
        return Tags(side_by_side(self.outputs.scores(frame).values()) >= self.cutoffs_of(frame))


class ByConfidenceCutoff(AtCutoffs):
    """The first choice where the confidence reaches the cutoff, and otherwise an abstention."""

    def apply(self, frame: pl.DataFrame) -> Choices:
        unsure = np.asarray(self.outputs.confidence(frame) < self.cutoffs_of(frame))
        return self.outputs.first_choices(frame).abstaining(unsure)


@dataclass(frozen=True, eq=False)
class ByBudget(Decision):
    """Flags the top-scoring rows, up to a budget."""

    budget: Budget

    def apply(self, frame: pl.DataFrame) -> Flags:
        ((positive, score),) = self.outputs.scores(frame).items()
        return Flags(self.budget.flagged(frame, score), positive)
