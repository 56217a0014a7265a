"""Whether one class is so common that accuracy says little."""

from collections.abc import Iterator

import numpy as np

from evalpipe import numbers
from evalpipe.checks.check import Check, Code, Result
from evalpipe.checks.needs import ONE_CLASS_A_ROW, SEVERAL_CLASSES
from evalpipe.measure.evaluate import Evaluation

CLASS_IMBALANCE = Code("class-imbalance", "a class so common that accuracy says little")
_RARE_CLASS_RATIO = 9


def _run(evaluation: Evaluation) -> Iterator[Result]:
    weight, majority = evaluation.overall.bootstrap.weight[0], evaluation.statistics.majority
    k = int(np.where(weight > 0, weight, np.inf).argmin())
    if weight.max() <= _RARE_CLASS_RATIO * weight[k]:
        yield CLASS_IMBALANCE.clear()
        return
    by_weight = ", by weight," if evaluation.design.weighted else ""
    assert majority.accuracy is not None
    yield CLASS_IMBALANCE.raised(
        severity="info",
        message=f"{numbers.percent(weight[k] / weight.sum(), 1)} of rows"
        f"{by_weight} are {evaluation.task.term(evaluation.task.classes[k])}. "
        f"Always answering “{majority.class_}” is {numbers.percent(majority.accuracy, 1)} "
        "accurate.",
        advice=f"Judge the model by {evaluation.task.instead_of_accuracy}, not by accuracy.",
    )


CHECK = Check("class balance", _run, [ONE_CLASS_A_ROW, SEVERAL_CLASSES], [CLASS_IMBALANCE])
