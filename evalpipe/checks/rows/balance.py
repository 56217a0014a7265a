"""Whether one class is so common that accuracy says little."""

import numpy as np

from evalpipe import numbers
from evalpipe.checks.analysis import ONE_CLASS_A_ROW, Analysed, Analysis
from evalpipe.measure.evaluate import Evaluation
from evalpipe.results.judgement import Finding

RARE_CLASS_RATIO = 9


def _run(evaluation: Evaluation) -> Analysed:
    weight, majority = evaluation.overall.bootstrap.weight[0], evaluation.statistics.majority
    k = int(np.where(weight > 0, weight, np.inf).argmin())
    if weight.max() <= RARE_CLASS_RATIO * weight[k]:
        return Analysed()
    finding = Finding(
        code="class-imbalance",
        severity="info",
        message=f"{numbers.percent(weight[k] / weight.sum(), 1)} of rows"
        f"{', by weight,' * evaluation.design.weighted} are “{evaluation.task.classes[k]}”. "
        f"Always answering “{majority.class_}” is {numbers.percent(majority.accuracy, 1)} "
        "accurate.",
        advice=f"Judge the model by {evaluation.task.instead_of_accuracy}, not by accuracy.",
    )
    return Analysed(findings=[finding])


ANALYSIS = Analysis("class balance", _run, [ONE_CLASS_A_ROW], ["class-imbalance"])
