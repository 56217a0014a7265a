"""Metrics of classes that run from lowest to highest, so that some errors are worse than others."""

import numpy as np

from evalpipe.metrics.arrays import Floats, Integers
from evalpipe.metrics.confusion import NO_ROWS
from evalpipe.metrics.metric import NON_NEGATIVE, Metric, Penalty

_ONE_GRADE = "all rows and all predictions are of one grade"


def steps(actual: Integers, taken_for: Integers, classes: int) -> Floats:
    """An answer that is no grade is as far off as any could be, so that declining never helps."""
    true = actual.astype(float)
    farthest = np.fmax(true, classes - 1 - true)
    return np.asarray(np.where(taken_for < classes, abs(true - taken_for), farthest))


def _kappa(how: str, penalty: Penalty, term: str, use: str, misleads: str) -> Metric:
    """Cohen (1968), doi:10.1037/h0026256."""
    return Metric(
        id=f"kappa_{how}",
        name=f"{how.capitalize()} kappa",
        synonyms=(f"{how} weighted kappa", f"{how[0].upper()}WK"),
        definition=f"Cohen’s kappa, with each error weighted by its {how} distance in grades.",
        plainly="how well the grades agree with the true ones, from 0 for guessing to 1. "
        "A far miss counts for more than a near one.",
        kind="confusion",
        range=(-1, 1),
        only_for="ordered",
        penalty=penalty,
        against_chance=True,
        notation=rf"1 - \frac{{\sum_{{j,k}} {term} \, n_{{jk}}}}"
        rf"{{\sum_{{j,k}} {term} \, a_j b_k / n}}",
        undefined=_ONE_GRADE,
        use=use,
        misleads=misleads,
        example="Guessing grades in their usual shares gives 0, and no error gives 1.",
    )


METRICS = (
    _kappa(
        "linear",
        steps,
        "|j - k|",
        "When an error of two grades is twice as bad as an error of one.",
        "It falls when most rows have one grade, though the errors are the same.",
    ),
    _kappa(
        "quadratic",
        lambda *mistakes: steps(*mistakes) ** 2,
        "(j - k)^2",
        "When far misses matter much more than near ones.",
        "It can be high for a model that is seldom exactly right.",
    ),
    Metric(
        id="mean_distance",
        definition="How many grades an answer is off, on average.",
        name="Mean distance",
        kind="confusion",
        better="lower",
        range=NON_NEGATIVE,
        only_for="ordered",
        penalty=steps,
        notation=r"\frac{1}{n} \sum_{j,k} |j - k| \, n_{jk}",
        undefined=NO_ROWS,
        use="To say how many grades off the model is, on average.",
        misleads="Always answering the middle grade does well on it.",
        example="Three rows that are right and one that is two grades off give 0.5.",
    ),
    Metric(
        id="within_one",
        definition="The share of rows that are at most one grade off.",
        name="Within one grade",
        kind="confusion",
        interval="wilson",
        only_for="ordered",
        penalty=lambda actual, taken_for, classes: (
            ((steps(actual, taken_for, classes) > 1) | (taken_for >= classes)) * 1.0
        ),
        notation=r"\frac{\text{rows at most one grade off}}{n}",
        undefined=NO_ROWS,
        use="When a neighbouring grade is good enough.",
        misleads="With few grades, nearly any answer is within one.",
        example="Of three grades, always answering the middle one gives 1.",
    ),
)
