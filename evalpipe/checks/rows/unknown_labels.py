"""Answers that are no class."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Need, Result
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import of

UNKNOWN_LABELS = Code("unknown-labels", "answers that are not a class")
_NAMED = 5


def _is_in_another_coding(evaluation: Evaluation, who: Candidate) -> bool:
    """Whether the model numbers the classes differently, as 1 and 2 for 0 and 1."""
    if not (who.unknown_answers and who.unknown_answers[0].answer.lstrip("-").isdigit()):
        return False
    matrices = (np.array(each.counts) for each in of(who, evaluation.statistics.confusions))
    has_rows = evaluation.overall.bootstrap.weight[0] > 0
    return any((has_rows & ~counts.any(axis=0)).any() for counts in matrices)


def _finding(evaluation: Evaluation, who: Candidate) -> Finding:
    task, data = evaluation.task, evaluation.predictions.dataset.summary
    # Answers are counted on the whole pool, and not only on its labelled rows.
    rows = who.own_file.runs if who.own_file else data.pool or data.rows
    named = [f"“{each.answer}” ({each.rows:,})" for each in who.unknown_answers[:_NAMED]]
    near = {each.answer: each.near for each in who.unknown_answers if each.near}
    message, advice = task.unknown_answers(who, rows)
    if is_miscoded := _is_in_another_coding(evaluation, who):
        advice = "If it numbers the classes otherwise, say which is which in its `classes`."
    if named:
        message += f" The commonest: {', '.join(named)}."
    if near:
        paste = f"`classes: {numbers.as_map(near)}`"
        advice = f"If these are near misses, give the model {paste}. {advice}"
    return UNKNOWN_LABELS.raised(
        who,
        severity="critical" if is_miscoded else "warning",
        message=message,
        advice=advice,
    )


def _may_say_anything(who: Candidate) -> bool:
    return who.output == "label" and who.kind in ("predictions", "function")


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for who in evaluation.design.candidates:
        if who.unknown_rows:
            yield _finding(evaluation, who)
        elif _may_say_anything(who):
            yield UNKNOWN_LABELS.clear(who)


_LABELS = Need[Evaluation](
    "labels",
    lambda e: any(who.unknown_rows or _may_say_anything(who) for who in e.design.candidates),
    "No model's labels were read from the data.",
)
CHECK = Check("unknown labels", _run, [_LABELS], [UNKNOWN_LABELS])
