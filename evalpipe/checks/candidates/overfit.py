"""Whether a model does much better on its training rows than on the test rows."""

from collections.abc import Iterator

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result
from evalpipe.checks.needs import SCORES, TRAINED
from evalpipe.measure.evaluate import Evaluation

OVERFIT = Code("overfit", "a model that does far better on its training rows")
_NOTED_GAP, _WARNING_GAP = 0.1, 0.2  # training ROC AUC less the upper limit on the test rows


def _run(evaluation: Evaluation) -> Iterator[Result]:
    for who in evaluation.examined:
        auc = evaluation.lookup.interval(evaluation.task.roles.ranking, who)
        if auc is None or who.train_roc_auc is None:
            yield OVERFIT.skipped("It needs a ROC AUC on both the training and the test rows.", who)
        elif (gap := who.train_roc_auc - auc.high) <= _NOTED_GAP:
            yield OVERFIT.clear(who)
        else:
            yield OVERFIT.raised(
                who,
                severity="warning" if gap > _WARNING_GAP else "info",
                message=f"{who.who.label} has ROC AUC {numbers.number(who.train_roc_auc, 2)} on "
                f"its training rows and {numbers.estimate(auc)} on test rows.",
                advice="The figures here come from test rows and stand. A more constrained model "
                "may do better: try `search`.",
            )


CHECK = Check("overfit", _run, [TRAINED, SCORES], [OVERFIT])
