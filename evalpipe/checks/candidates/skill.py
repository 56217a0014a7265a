"""Whether each model does better than guessing."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result
from evalpipe.checks.needs import SEVERAL_CLASSES
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Threshold
from evalpipe.results.judgement import Finding
from evalpipe.results.lookup import of

INVERTED = Code("inverted-scores", "a model that does worse than guessing")
NO_BETTER = Code("no-better-than-baseline", "a model that cannot be told from guessing")
_INCLUDES = "that range includes the"


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for who in evaluation.examined:
        skill = _Skill(evaluation, who)
        if not (skill.auc or skill.balanced):
            reason = "The model has neither a ROC AUC nor a balanced accuracy."
            yield from (INVERTED.skipped(reason, who), NO_BETTER.skipped(reason, who))
        elif finding := skill.inverted():
            yield from (finding, NO_BETTER.skipped("The model does worse than guessing.", who))
        else:
            yield from (INVERTED.clear(who), skill.no_better() or NO_BETTER.clear(who))


class _Skill:
    """A candidate's ROC AUC and balanced accuracy, beside what guessing would score."""

    def __init__(self, evaluation: Evaluation, who: Candidate) -> None:
        lookup, self.task, self.who = evaluation.lookup, evaluation.task, who
        threshold = next((x for x in of(who, lookup.thresholds) if not x.on_confidence), None)
        self.auc = lookup.interval(self.task.roles.ranking, who)
        self.balanced = lookup.interval("balanced_accuracy", threshold) if threshold else None
        # Declining to answer lowers balanced accuracy too, so guessing is done on as many rows.
        self.answered = _answered(evaluation, threshold) if threshold else 1
        self.chance = self.answered / np.count_nonzero(evaluation.overall.bootstrap.weight)

    def inverted(self) -> Finding | None:
        """The finding, if the whole interval lies below chance."""
        who, auc, balanced = self.who, self.auc, self.balanced
        if auc and auc.high < 0.5:
            return INVERTED.raised(
                who,
                severity="critical",
                message=f"{who.who.label} ranks the classes the wrong way round: its ROC AUC is "
                f"{numbers.estimate(auc)}, and chance is 0.5. Its scores may have been read "
                "backwards, and then none of its figures holds.",
                advice="Check `dataset.positive` and which class the scores are for. If a higher "
                "score means safer, set `higher: negative`.",
            )
        if balanced and balanced.high < self.chance and who.output == "label":
            return INVERTED.raised(
                who,
                severity="critical",
                message=f"{who.who.label} does worse than guessing: its balanced accuracy is "
                f"{numbers.estimate(balanced)}, and chance is {self.chance:.2g}.",
                advice="Check that its labels name the classes as the target does.",
            )
        return None

    def no_better(self) -> Finding | None:
        """The finding, unless both intervals lie wholly above chance."""
        who, auc, balanced = self.who, self.auc, self.balanced
        if auc and auc.low <= 0.5:
            evidence = f"its ROC AUC is {numbers.estimate(auc)}, and {_INCLUDES} 0.5 of guessing"
            message = f"{who.who.label} cannot be told from guessing: {evidence}."
        elif balanced and balanced.low <= self.chance:
            does = "does worse than" if balanced.high < self.chance else "cannot be told from"
            guess = "always giving one answer" if self.answered == 1 else "guessing as many rows"
            against = f"{guess} scores {self.chance:.2g}"
            if balanced.high >= self.chance:
                against = f"{_INCLUDES} {self.chance:.2g} of {guess}"
            message = (
                f"{who.who.label} {does} guessing: its balanced accuracy is "
                f"{numbers.estimate(balanced)}, and {against}."
            )
        else:
            return None
        if auc and auc.low > 0.5:
            message = f"{self.task.when_deciding}, {message}"
            advice = f"Its scores do rank the rows, so {self.task.to_decide_better}."
            return NO_BETTER.raised(who, severity="warning", message=message, advice=advice)
        advice = "Do not ship it on this evidence. Try better features, or test on more rows."
        return NO_BETTER.raised(who, severity="critical", message=message, advice=advice)


def _answered(evaluation: Evaluation, threshold: Threshold) -> float:
    """The share of each class that is given a class at all, on average."""
    weight = evaluation.overall.bootstrap.weight[0]
    for each in of(threshold, evaluation.statistics.confusions):
        if each.threshold == threshold.name:
            return float(1 - np.mean(np.array(each.unanswered)[weight > 0] / weight[weight > 0]))
    return 1.0


CHECK = Check("skill", _run, [SEVERAL_CLASSES], [INVERTED, NO_BETTER])
