"""What a model believes of each row: its answer, how sure it is, and its doubt of the label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from evalpipe.measure.design import Design
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Floats, Integers


class Belief(NamedTuple):
    """By row. With tags, of the tag that it is least sure of, and the one that it doubts most."""

    answer: Integers
    confidence: Floats
    doubt: Floats  # from 0 to 1; above a half where it prefers another answer to the label


@dataclass(frozen=True)
class Believer:
    candidate: int
    # Scores in other units are put in order on the scale of probabilities, by a slope and a centre.
    scale: tuple[float, float] = (1.0, 0.0)

    @staticmethod
    def fitted(candidate: int, sample: Batch) -> "Believer":
        design = sample.design
        if not (design.task.takes_cutoffs and design.candidates[candidate].output == "score"):
            return Believer(candidate)
        (ranking,) = design.rankings_of(candidate)
        score, share = sample.score(ranking), sample.is_class(ranking).mean()
        return Believer(candidate, (1 / (score.std() or 1), np.quantile(score, 1 - share)))

    def of(self, batch: Batch) -> Belief:
        who, label = batch.design.candidates[self.candidate], batch.label
        if not batch.design.task.exclusive:
            table = self._table(batch)
            sure = np.maximum(table, 1 - table).prod(axis=1)
            return Belief(np.zeros(len(batch), int), sure, np.abs(table - label).max(axis=1))
        if who.output == "label":
            answer = batch.design.outputs(self.candidate).first_choices(batch.frame).answers
            sure = (
                batch.design.outputs(self.candidate).confidence(batch.frame).clip(0)
                if who.has_confidence
                else answer * 0.0 + 1
            )
            side = np.where(answer == label, -1, 1) * (answer < len(batch.design.classes))
            return Belief(answer, sure, (1 + side * sure) / 2)
        table, rows = self._table(batch), np.arange(len(batch))
        answer, sure, own = table.argmax(axis=1), table.max(axis=1), table[rows, label]
        table[rows, label] = 0
        return Belief(answer, sure, (1 + table.max(axis=1) - own) / 2)

    def _table(self, batch: Batch) -> Floats:
        task, who = batch.design.task, batch.design.candidates[self.candidate]
        if who.output == "label":
            return batch.frame.select(task.score_columns(who.who).values()).to_numpy().astype(float)
        table = np.column_stack(list(batch.scores(self.candidate).values()))
        if who.output == "score":
            alone = task.takes_cutoffs or not task.exclusive
            table = expit((table - self.scale[1]) * self.scale[0]) if alone else softmax(table, 1)
        if task.takes_cutoffs:
            return np.hstack([1 - table, table] if task.scored[0] else [table, 1 - table])
        return table


def best_informed(design: Design) -> int | None:
    """The first candidate that says how sure it is or, failing that, has scores."""
    graded = [at for at, who in enumerate(design.candidates) if not who.looks_like_labels]
    sure = [at for at in graded if design.candidates[at].says_how_sure]
    return next(iter(sure + [at for at in graded if design.rankings_of(at)]), None)
