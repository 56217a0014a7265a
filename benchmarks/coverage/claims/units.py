"""Rows that share an `id`."""

from functools import cache

import numpy as np
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import measured, raises

FALSE_ALARM = Event("`repeated-ids`", "is raised when every id is unique", most=0)
FOUND = Event("`repeated-ids`", "is raised when ids repeat", least=1)
COVERS = Event("Rows that share an `id`", "give an interval that holds the accuracy", least=0.92)
WIDTH = Event("Rows that share an `id`", "give this share of one copy's width", 0.9, 1.1)


@cache
def _population(table: str) -> tuple[np.ndarray, np.ndarray]:
    """Labels and scores: the breast cancer table by its mean radius, or simulated rows."""
    if table == "real":
        features, benign = load_breast_cancer(return_X_y=True)
        return 1 - benign, expit(features[:, 0] - 14.5)
    random = np.random.default_rng(0)
    scores = expit(random.normal(-1, 2, 100_000))
    return (random.random(len(scores)) < scores).astype(int), scores


def _copies(random: np.random.Generator, table: str, items: int, most_copies: int) -> Outcomes:
    labels, scores = _population(table)
    drawn = random.integers(len(labels), size=items)
    copies = np.repeat(np.arange(items), random.integers(2, most_copies + 1, items))
    once, repeated = (
        measured(
            {"id": ids, "y": labels[drawn[ids]], "s": scores[drawn[ids]]}, dataset={"id": "id"}
        )
        for ids in (np.arange(items), copies)
    )
    plain, accuracy = (
        next(each for each in run.estimates if each.metric == "accuracy")
        for run in (once, repeated)
    )
    yield FALSE_ALARM, raises(once, "repeated-ids")
    yield FOUND, raises(repeated, "repeated-ids")
    yield COVERS, accuracy.low <= np.mean(labels == (scores >= 0.5)) <= accuracy.high
    if most_copies == 2:
        yield WIDTH, (accuracy.high - accuracy.low) / (plain.high - plain.low)


STUDIES = [
    Study("300 real rows, each twice", _copies, ("real", 300, 2), 0.2, quick=6),
    Study("40 real rows, 2 to 10 times", _copies, ("real", 40, 10), 0.2),
    Study("100 rows, 2 to 10 times", _copies, ("simulated", 100, 10), 0.2),
]
