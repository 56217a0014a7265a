"""Each row's decision and outcome, for exports."""

from dataclasses import dataclass

import polars as pl

from evalpipe.checks.candidates.flips import Rivals, changes, rivals
from evalpipe.checks.diagnosis.row_confidence import ConfidenceModel, best_informed
from evalpipe.checks.diagnosis.sample import sample_of
from evalpipe.data.tables import LABEL
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Design
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch


@dataclass(frozen=True)
class Outcomes:
    """Gives a partition's further columns: decisions, outcomes, flips and, if asked for, doubt."""

    design: Design
    decisions: list[Decision]
    rivals: list[Rivals]
    confidence_model: ConfidenceModel | None

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        # A `top` rule keeps rows with no label too. They have a decision, and no outcome.
        batch, rows = Batch(frame, self.design), frame[LABEL].is_not_null().arg_true()

        def where_labelled(values: pl.Series) -> pl.Series:
            return values.clear(frame.height).scatter(rows, values)

        columns, seen = [], set()
        for each in self.decisions:
            name = each.record.who.label
            which = f": {each.record.name}" if name in seen else ""
            answer = each.apply(frame).in_words(self.design.classes)
            outcome = each.apply(batch.frame).outcomes(batch.label)
            outcome = where_labelled(self.design.task.name_outcomes(answer[rows], outcome))
            columns.append(answer.alias(f"{name} decision{which}"))
            columns.append(outcome.alias(f"{name} outcome{which}"))
            seen.add(name)
        for mine, theirs in self.rivals:
            name = f"{mine.record.who.label} versus {theirs.record.who.label}"
            columns.append(where_labelled(changes(batch, mine, theirs)).alias(name))
        if self.confidence_model:
            columns.append(
                where_labelled(pl.Series("doubt", self.confidence_model.of(batch).doubt))
            )
        return columns


def outcomes_of(evaluation: Evaluation) -> Outcomes:
    """The export's columns, from the very decisions that the report counted."""
    design, confidence_model = evaluation.design, None
    if "labels" in evaluation.config.diagnose and (at := best_informed(design)) is not None:
        confidence_model = ConfidenceModel.fitted(at, sample_of(evaluation))
    return Outcomes(design, evaluation.reduced.decisions, rivals(evaluation), confidence_model)
