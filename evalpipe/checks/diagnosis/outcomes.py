"""Each row's decision and outcome, for exports."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.checks.diagnosis.beliefs import Believer, best_informed
from evalpipe.checks.diagnosis.sample import sample_of
from evalpipe.data.tables import LABEL
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.design import Design
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.metrics.arrays import Integers

_TIE = "(tie)"


@dataclass(frozen=True)
class Outcomes:
    design: Design
    decisions: list[Decision]
    doubter: Believer | None

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        # A `top` rule decides about rows with no label too. They have no outcome.
        batch = Batch(frame.with_columns(pl.col(LABEL).fill_null(0)), self.design)
        columns, unknown, seen = [], frame[LABEL].is_null(), set()
        for each in self.decisions:
            name = each.record.who.label
            which = f": {each.record.name}" if name in seen else ""
            answer, outcome = decided(batch, each)
            columns.append(answer.alias(f"{name} decision{which}"))
            columns.append(outcome.set(unknown, None).alias(f"{name} outcome{which}"))
            seen.add(name)
        if self.doubter:
            columns.append(pl.Series("doubt", self.doubter.of(batch).doubt).set(unknown, None))
        return columns


def outcomes_of(evaluation: Evaluation) -> Outcomes:
    design, doubter = evaluation.design, None
    if "labels" in evaluation.config.diagnose and (at := best_informed(design)) is not None:
        is_plain = design.candidates[at].says_how_sure
        doubter = Believer(at) if is_plain else Believer.fitted(at, sample_of(evaluation))
    return Outcomes(design, evaluation.reduced.decisions, doubter)


def decided(batch: Batch, decision: Decision) -> tuple[pl.Series, pl.Series]:
    """Each row's answer, and how it turned out, in words."""
    task, mistakes = batch.design.task, decision.mistakes(batch)
    classes, wrong = len(task.classes), mistakes.by_row(len(batch))
    outcome = (wrong > 0).astype(int)
    if not task.exclusive:
        given = batch.label.copy()
        given[mistakes.rows, np.minimum(mistakes.actual, mistakes.taken_for)] ^= True
        return tags_in_words(given, task.classes), pl.Series(["correct", "wrong"]).gather(outcome)
    answer = batch.label.astype(int)
    answer[mistakes.rows] = mistakes.taken_for
    if task.takes_cutoffs:
        outcome = np.where(answer < classes, 4 + 2 * (answer == task.scored[0]) + outcome, outcome)
    outcome[answer == classes] = 2
    if mistakes.share is not None:
        answer[mistakes.rows[mistakes.share < 1]] = classes + 2
        outcome[(wrong > 0) & (wrong < 1 - 1e-9)] = 3
    answers = [*task.classes, "(abstained)", "(no class)", _TIE]
    outcomes = ["correct", "wrong", "abstained", "tie", "TN", "FN", "TP", "FP"]
    return pl.Series(answers).gather(answer), pl.Series(outcomes).gather(outcome)


def tags_in_words(held: Integers, tags: list[str]) -> pl.Series:
    each = (
        pl.when(pl.Series(column)).then(pl.lit(tag))
        for column, tag in zip(held.T, tags, strict=True)
    )
    return pl.select(pl.concat_str(each, separator="; ", ignore_nulls=True)).to_series()
