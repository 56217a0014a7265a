"""Answers that are no class."""

from evalpipe import numbers
from evalpipe.analyses.analysis import Analysed, Analysis, Need
from evalpipe.evaluation.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.judgement import Finding

_NAMED = 5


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
    paste = f"If these are near misses, give the model `classes: {numbers.as_map(near)}`. "
    return Finding(
        code="unknown-labels",
        severity="warning",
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
