"""Answers that are no class."""

import numpy as np

from evalpipe import numbers
from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import of

_NAMED = 5


def _is_in_another_coding(evaluation: Evaluation, who: Candidate) -> bool:
    """As when it answers 1 and 2 for 0 and 1, so that a class is never given."""
    if not (who.unknown_answers and who.unknown_answers[0].answer.lstrip("-").isdigit()):
        return False
    matrices = (np.array(each.counts) for each in of(who, evaluation.statistics.confusions))
    has_rows = evaluation.overall.bootstrap.weight[0] > 0
    return any((has_rows & ~counts.any(axis=0)).any() for counts in matrices)


def _finding(evaluation: Evaluation, who: Candidate) -> Finding:
    task, rows = evaluation.task, evaluation.predictions.dataset.summary.rows
    named = [f"“{each.answer}” ({each.rows:,})" for each in who.unknown_answers[:_NAMED]]
    near = {each.answer: each.near for each in who.unknown_answers if each.near}
    if task.exclusive:
        share = numbers.percent(min(who.unknown_rows / rows, 1), 1)
        answers = f"{numbers.counted(who.unknown_rows, 'answer')} of {who.model} ({share})"
        message = f"No row has the class given in {answers}. They count as wrong."
        advice = (
            "If they mean that it cannot tell, list them in its `abstain`, or set that to other."
        )
    else:
        message = f"{who.model} gave {numbers.counted(who.unknown_rows, 'tag')} that no row has."
        advice = "Those that are not among the report's tags are in no figure. To count one as "
        advice += "wrongly given, list it in `dataset.classes`."
    if _is_in_another_coding(evaluation, who):
        advice = "If it numbers the classes otherwise, say which is which in its `classes`."
    paste = f"If these are near misses, give the model `classes: {numbers.as_map(near)}`. "
    return Finding(
        code="unknown-labels",
        severity="critical" if _is_in_another_coding(evaluation, who) else "warning",
        model=who.model,
        message=message + f" The commonest: {', '.join(named)}." * bool(named),
        advice=paste * bool(near) + advice,
    )


def _run(evaluation: Evaluation) -> Analysed:
    candidates = evaluation.design.candidates
    return Analysed(findings=[_finding(evaluation, who) for who in candidates if who.unknown_rows])


_LABELS = Need[Evaluation](
    "labels",
    lambda e: any(who.kind == "predictions" for who in e.design.candidates),
    "No model's labels were read from the data.",
)
ANALYSIS = Analysis("unknown labels", _run, [_LABELS], ["unknown-labels"])
