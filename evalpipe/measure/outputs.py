"""Reading one candidate's outputs from any frame of predictions. No label is needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.data.tables import confidence_column
from evalpipe.measure.decisions.answers import Choices
from evalpipe.metrics.answers import ABSTAINED, NO_CLASS
from evalpipe.metrics.arrays import Floats, Mask, highest, top_classes
from evalpipe.results.document import Candidate
from evalpipe.tasks import Task
from evalpipe.tasks.task import output_column


@dataclass(frozen=True)
class ModelOutputs:
    """Where a candidate's scores or labels are, and what they mean."""

    candidate: Candidate
    task: Task

    @property
    def flipped(self) -> bool:
        """Whether a lower score means the class, as on a credit scorecard."""
        return self.candidate.higher == "negative"

    @cached_property
    def columns(self) -> dict[int, str]:
        """The column of each class that has a score or, with tags, a yes or no."""
        return self.task.score_columns(self.candidate.who)

    def known(self, frame: pl.DataFrame) -> Mask:
        """Whether each row has an output. Only monitored rows can lack one."""
        names = [name for name in self.columns.values() if name in frame]
        values = pl.col(names or output_column(*self.candidate.who)).cast(float).fill_nan(None)
        return frame.select(pl.all_horizontal(values.is_not_null())).to_series().to_numpy()

    def scores(self, frame: pl.DataFrame) -> dict[int, Floats]:
        """By class, negated if need be so that higher means the class. Empty for labels."""
        if self.candidate.output == "label":
            return {}
        scores = {k: frame[name].to_numpy() for k, name in self.columns.items()}
        return {k: -score for k, score in scores.items()} if self.flipped else scores

    def first_choices(self, frame: pl.DataFrame) -> Choices:
        """Each row's likeliest class, or the label that the model gave."""
        scores, classes = self.scores(frame), len(self.task.classes)
        if len(scores) > 1:
            rows, answers, share = top_classes(scores.values())
            return Choices(rows, answers, share if (share < 1).any() else None, len(frame), classes)
        if scores:
            ((positive, probability),) = scores.items()
            answers = np.where(probability >= 0.5, positive, 1 - positive)
        else:
            given = frame[output_column(*self.candidate.who)]
            answers = given.fill_null(classes + NO_CLASS).to_numpy()
        return Choices(np.arange(len(frame)), answers, None, len(frame), classes)

    def confidence(self, frame: pl.DataFrame) -> Floats:
        """The model's own, or its top probability. It is −1 for an abstention, or if missing."""
        if scores := list(self.scores(frame).values()):
            each = scores if len(scores) > 1 else [scores[0], 1 - scores[0]]
            return highest(each)
        declined = self.first_choices(frame).answers == len(self.task.classes) + ABSTAINED
        stated = frame[confidence_column(self.candidate.model)].fill_null(-1).to_numpy()
        return np.where(declined, -1.0, stated)
