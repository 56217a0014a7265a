"""Metrics of a model that may decline to answer, offers several classes or is run again."""

import re
from functools import cache

import numpy as np

from evalpipe.metrics.arrays import ByClass, Floats, Integers, of_true_class
from evalpipe.metrics.confusion import NO_ROWS
from evalpipe.metrics.metric import Metric

# An answer is a class's number or, counting on from the last class, one of these.
ABSTAINED, NO_CLASS = 0, 1
NON_ANSWERS = 2

# Where a row is flagged if it is answered, and positive if that answer is right.
ALONG_CONFIDENCE = {"answer_rate": "(tp + fp) / {rows}", "accuracy_answered": "tp / (tp + fp)"}

_TOP_K = re.compile(r"top_([1-9]\d{0,3})_accuracy")

METRICS = (
    Metric(
        id="answer_rate",
        definition="The share of rows that are given an answer.",
        name="Answer rate",
        kind="confusion",
        interval="wilson",
        only_for="abstaining",
        penalty=lambda actual, taken_for, classes: (taken_for == classes + ABSTAINED) * 1.0,
        notation=r"\frac{\text{answered}}{n}",
        undefined=NO_ROWS,
        use="To see how much work the model takes on. The rest goes to people.",
        misleads="Answering everything gives 1, however wrong the answers are.",
        example="A rate of 0.77 on 10,000 tickets leaves 2,300 to read.",
    ),
    Metric(
        id="accuracy_answered",
        definition="The share of the answers given that are right.",
        name="Accuracy when answering",
        kind="confusion",
        interval="wilson",
        counted_over="answered row",
        only_for="abstaining",
        penalty=lambda actual, taken_for, classes: (taken_for != classes + ABSTAINED) * 1.0,
        of_answered=True,
        notation=r"\frac{\text{right}}{\text{answered}}",
        undefined="no row was answered",
        use="To see how far the answers that the model does give can be trusted.",
        misleads="Declining every hard row raises it. Read it beside the answer rate.",
        example="One right answer and 999 abstentions give 1.",
    ),
    Metric(
        id="consistency",
        definition="The share of items on which all runs give the same answer.",
        name="Consistency",
        kind="confusion",
        interval="wilson",
        counted_over="item",
        only_for="repeats",
        of_runs=True,
        notation=r"\frac{\text{items whose runs all agree}}{n}",
        undefined="most items were run only once",
        use="To see whether a model that samples its answers can be relied on to repeat them.",
        misleads="Being wrong in the same way every time gives 1, and more runs lower it.",
        example="If 30 of 200 items get more than one answer in five runs, it is 0.85.",
    ),
)


def k_of(id: str) -> int | None:
    """The k of an id such as `top_3_accuracy`."""
    return int(found[1]) if (found := _TOP_K.fullmatch(id)) else None


@cache
def top_k(k: int) -> Metric:
    """The metric `top_K_accuracy` for this k."""

    def row_miss(scores: ByClass, label: Integers) -> Floats:
        """Classes that tie across the k-th place share what is left of the places."""
        own, (ahead, tied) = of_true_class(scores, label), np.zeros((2, len(label)), np.int32)
        for column in scores:
            ahead += column > own
            tied += column == own
        return np.asarray(1 - np.clip((k - ahead) / tied, 0, 1))

    return Metric(
        id=f"top_{k}_accuracy",
        definition=f"The share of rows whose class is among the {k} highest scores.",
        name=f"Top-{k} accuracy",
        kind="ranking",
        interval="wilson",
        only_for="top-k",
        row_miss=row_miss,
        notation=rf"\frac{{\text{{rows whose class is in the top {k}}}}}{{n}}",
        undefined=NO_ROWS,
        use=f"When a person picks from the {k} likeliest classes. Any k can be set in `top_k`.",
        misleads="With few classes, even guessing scores well.",
        example=f"Guessing among {2 * k} classes gives 0.5.",
    )
