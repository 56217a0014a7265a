"""Whether each model does better than guessing."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.analysis import Analysed, Analysis, Need
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Threshold
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import of


def _check(evaluation: Evaluation, who: Candidate) -> Iterator[Finding]:
    lookup, task, name = evaluation.lookup, evaluation.task, who.in_words
    chance = 1 / np.count_nonzero(evaluation.overall.bootstrap.weight)
    auc = lookup.interval(task.roles.ranking, who)
    deciding = [each for each in of(who, lookup.thresholds) if not each.on_confidence]
    balanced = lookup.interval("balanced_accuracy", deciding[0]) if deciding else None
    # Declining to answer lowers it too, so guessing is done on as many rows.
    answered = _answered(evaluation, deciding[0]) if deciding else 1
    chance *= answered
    one_answer = "always giving one answer" if answered == 1 else "guessing as many rows"
    worse = balanced is not None and balanced.high < chance
    ranks = auc is not None and auc.low > 0.5
    if auc and auc.high < 0.5:
        yield Finding(
            code="inverted-scores",
            severity="critical",
            model=who.model,
            message=f"{name} ranks the classes the wrong way round: its ROC AUC is "
            f"{numbers.estimate(auc)}, and chance is 0.5.",
            advice="Check `dataset.positive` and which class the scores are for. If a higher "
            "score means safer, set `higher: negative`.",
        )
    elif balanced and worse and who.output == "label":
        yield Finding(
            code="inverted-scores",
            severity="critical",
            model=who.model,
            message=f"{name} does worse than guessing: its balanced accuracy is "
            f"{numbers.estimate(balanced)}, and chance is {chance:.2g}.",
            advice="Check that its labels name the classes as the target does.",
        )
    elif auc and not ranks:
        evidence = f"its ROC AUC is {numbers.estimate(auc)}, and chance is 0.5"
        yield _no_better(who, f"{name} cannot be told from guessing: {evidence}.")
    elif balanced and balanced.low <= chance:
        message = (
            f"{name} {'does worse than' if worse else 'cannot be told from'} guessing: its "
            f"balanced accuracy is {numbers.estimate(balanced)}, and {one_answer} "
            f"scores {chance:.2g}."
        )
        if ranks:
            yield _no_better(who, f"{task.when_deciding}, {message}", task.to_decide_better)
        else:
            yield _no_better(who, message)


def _answered(evaluation: Evaluation, threshold: Threshold) -> float:
    """The share of each class that is given a class at all, on average."""
    weight = evaluation.overall.bootstrap.weight[0]
    for each in of(threshold, evaluation.statistics.confusions):
        if each.threshold == threshold.name:
            return float(1 - np.mean(np.array(each.unanswered)[weight > 0] / weight[weight > 0]))
    return 1.0


def _no_better(who: Candidate, message: str, cure: str | None = None) -> Finding:
    return Finding(
        code="no-better-than-baseline",
        severity="warning" if cure else "critical",
        model=who.model,
        message=message,
        advice=f"Its scores do rank the rows, so {cure}."
        if cure
        else "Do not ship it on this evidence. Try better features, or test on more rows.",
    )


def _run(evaluation: Evaluation) -> Analysed:
    leaders = evaluation.lookup.leaders
    return Analysed(findings=[finding for who in leaders for finding in _check(evaluation, who)])


_RIVAL_CLASS = Need[Evaluation](
    "two-classes",
    lambda e: np.count_nonzero(e.overall.bootstrap.weight) > 1,
    "The rows are all of one class.",
)
ANALYSIS = Analysis("skill", _run, [_RIVAL_CLASS], ["inverted-scores", "no-better-than-baseline"])
