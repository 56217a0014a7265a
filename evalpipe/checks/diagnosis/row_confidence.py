"""Each row's likeliest answer, its confidence, and how strongly that contradicts the label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalpipe.measure.design import Design
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.answers import NO_CLASS
from evalpipe.metrics.arrays import Floats, Integers, side_by_side


class RowConfidence(NamedTuple):
    """By row. With tags: its confidence in the whole set, and its doubt of the worst tag."""

    answer: Integers
    confidence: Floats
    doubt: Floats  # from 0 to 1; above a half where it prefers another answer to the label


@dataclass(frozen=True)
class ConfidenceModel:
    """Reads any candidate's outputs as probabilities, well enough to put the rows in order."""

    candidate: int
    # Scores that are not probabilities are taken as the log odds (score - centre) / spread.
    centre: float = 0.0
    spread: float = 1.0

    @staticmethod
    def fitted(candidate: int, sample: Batch) -> "ConfidenceModel":
        """Scales a lone score so that it is above even odds as often as the class occurs."""
        rankings = sample.design.rankings_of(candidate)
        if len(rankings) != 1 or rankings[0].probability:
            return ConfidenceModel(candidate)
        score, share = sample.score(rankings[0]), sample.is_class(rankings[0]).mean()
        return ConfidenceModel(candidate, np.quantile(score, 1 - share), score.std() or 1)

    def of(self, batch: Batch) -> RowConfidence:
        """Each row's likeliest answer, which is no class where several tie, and its confidence.

        Doubt is (1 + the best other class's probability - that of the label) / 2.
        """
        outputs, label = batch.design.outputs(self.candidate), batch.label
        if batch.has_tags:
            table = self._probabilities(batch)
            sure = np.maximum(table, 1 - table).prod(axis=1)
            return RowConfidence(np.zeros(len(batch), int), sure, np.abs(table - label).max(axis=1))
        if outputs.candidate.output == "label":
            answer, sure = outputs.first_choices(batch.frame).answers, np.ones(len(batch))
            if outputs.candidate.has_confidence:
                sure = outputs.confidence(batch.frame).clip(0)
            side = np.where(answer == label, -1, 1) * (answer < len(batch.design.classes))
            return RowConfidence(answer, sure, (1 + side * sure) / 2)
        table, rows = self._probabilities(batch), np.arange(len(batch))
        sure, own = table.max(axis=1), table[rows, label]
        is_tie = (table == sure[:, None]).sum(axis=1) > 1
        answer = np.where(is_tie, table.shape[1] + NO_CLASS, table.argmax(axis=1))
        table[rows, label] = 0
        return RowConfidence(answer, sure, (1 + table.max(axis=1) - own) / 2)

    def _probabilities(self, batch: Batch) -> Floats:
        outputs, task = batch.design.outputs(self.candidate), batch.design.task
        if outputs.candidate.output == "label":
            return batch.frame.select(outputs.columns.values()).to_numpy().astype(float)
        scores = side_by_side(outputs.scores(batch.frame).values())
        if outputs.candidate.output == "score":
            scores = task.from_log_odds((scores - self.centre) / self.spread)
        return task.of_every_class(scores)


def best_informed(design: Design) -> int | None:
    """The first candidate that says how sure it is or, failing that, has scores."""
    graded = [at for at, who in enumerate(design.candidates) if not who.looks_like_labels]
    sure = [at for at in graded if design.candidates[at].says_how_sure]
    return next(iter(sure + [at for at in graded if design.rankings_of(at)]), None)
