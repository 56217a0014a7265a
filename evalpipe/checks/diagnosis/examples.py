"""The errors that the headline model was surest of. These are the only rows that a report holds."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evalpipe.checks.check import Check, Need, Result
from evalpipe.checks.diagnosis.beliefs import Believer
from evalpipe.checks.diagnosis.outcomes import decided, tags_in_words
from evalpipe.checks.diagnosis.sample import sample_of
from evalpipe.data.tables import KEY, ROW
from evalpipe.measure.decisions.decision import Decision
from evalpipe.measure.evaluate import Evaluation
from evalpipe.measure.reduce.batches import Batch
from evalpipe.results.figures import Records
from evalpipe.results.reviews import Example

_LONGEST = 300


def _errors(batch: Batch, decision: Decision, believer: Believer) -> pl.DataFrame:
    task, who = batch.design.task, batch.design.candidates[decision.candidate]
    (answer, outcome), belief = decided(batch, decision), believer.of(batch)
    shown = pl.Series(belief.doubt if not task.exclusive else belief.confidence)
    if task.takes_cutoffs and who.output != "label":
        shown = batch.frame[batch.design.rankings_of(decision.candidate)[0].column]
    elif not who.says_how_sure:
        shown = shown.clear(len(shown))
    label = (
        pl.Series(task.classes).gather(batch.label)
        if task.exclusive
        else tags_in_words(batch.label, task.classes)
    )
    return batch.frame.select(
        pl.col(f"^{KEY}.*$").cast(pl.String).str.head(_LONGEST),
        row=ROW,
        label=label,
        answer=answer,
        score=shown,
        doubt=np.asarray(belief.doubt),
    ).filter(outcome.is_in(["wrong", "FP", "FN"]))


def _run(evaluation: Evaluation) -> Iterator[Result]:
    config, design, decision = evaluation.config, evaluation.design, evaluation.reduced.decisions[0]
    believer, kept = (
        Believer.fitted(decision.candidate, sample_of(evaluation)),
        list[pl.DataFrame](),
    )
    for load in evaluation.predictions.partitions:
        if batch := Batch(load(), design):
            errors = pl.concat([*kept, _errors(batch, decision, believer)])
            errors = errors.sort("doubt", "row", descending=[True, False])
            kept = [
                errors.unique("row", keep="first", maintain_order=True).head(config.report.examples)
            ]
    yield Records(
        examples=[
            Example(
                model=decision.record.model,
                columns={name: row[KEY + name] for name in config.dataset.exported},
                **{key: row[key] for key in ("row", "label", "answer", "score")},
            )
            for row in kept[0].iter_rows(named=True)
        ]
    )


_ASKED = Need[Evaluation]("examples", lambda e: e.config.report.examples, "None was asked for.")
_DECIDES = Need[Evaluation](
    "thresholds", lambda e: e.reduced.decisions, "With no threshold, no row is an error."
)
CHECK = Check("examples", _run, [_ASKED, _DECIDES], records=["examples"])
