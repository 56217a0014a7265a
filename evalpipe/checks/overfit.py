"""Whether a model does much better on its training rows than on the test rows."""

from evalpipe import numbers
from evalpipe.checks.analysis import SCORES, TRAINED, Analysed, Analysis
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import Finding

OVERFIT_GAP = 0.1


def _run(evaluation: Evaluation) -> Analysed:
    findings = [
        Finding(
            code="overfit",
            severity="warning" if who.train_roc_auc - auc.high > 2 * OVERFIT_GAP else "info",
            model=who.model,
            message=f"{who.in_words} has ROC AUC {numbers.number(who.train_roc_auc, 2)} on its "
            f"training rows and {numbers.estimate(auc)} on test rows.",
            advice="The figures here come from test rows and stand. A more constrained model "
            "may do better: try `search`.",
        )
        for who in evaluation.lookup.leaders
        if (auc := evaluation.lookup.interval(evaluation.task.roles.ranking, who))
        if who.train_roc_auc is not None and who.train_roc_auc - auc.high > OVERFIT_GAP
    ]
    return Analysed(findings=findings)


ANALYSIS = Analysis("overfit", _run, [TRAINED, SCORES], ["overfit"])
