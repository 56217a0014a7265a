"""Drift, and the performance to expect."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import raises, watched

FALSE_DRIFT = Event("`feature-drift`", "is raised when none of 100 features moved", most=0.05)
DRIFT = Event("`feature-drift`", "names one of 100 features that moved by 0.7 deviations", 0.8)
FALSE_DROP = Event("`expected-drop`", "is raised for a drift that does no harm", most=0.05)
DROP = Event("`expected-drop`", "is raised when the rows move to where the model fails", 0.9)
HOLDS = Event(
    "`expected`", "has an interval that holds the ROC AUC which the labels then show", 0.9
)
HOLDS_RECALL = Event("`expected`", "from picked labels has an interval that holds the recall", 0.9)


def _features(random: np.random.Generator, rows: int, shift: float) -> dict[str, np.ndarray]:
    """Smooth, tied, skewed, categorical and gappy columns."""
    kinds = (
        lambda: random.normal(size=rows),
        lambda: random.poisson(0.7, rows),
        lambda: np.where(random.random(rows) < 0.1, np.nan, random.lognormal(size=rows)),
        lambda: np.char.add("c", random.zipf(1.7, rows).clip(max=40).astype(str)),
    )
    columns = {f"x{k}": kinds[k % 4]() for k in range(100)}
    return columns | {"x0": columns["x0"] + shift, "s": random.random(rows)}


def _drift(random: np.random.Generator, reference: int, rows: int, shift: float) -> Outcomes:
    document = watched(_features(random, reference, 0), _features(random, rows, shift))
    if shift:
        yield DRIFT, any(each.drifted for each in document.drift if each.column == "x0")
    else:
        yield FALSE_DRIFT, raises(document, "feature-drift")


def _population(
    random: np.random.Generator, rows: int, blind: float, idle: float
) -> dict[str, np.ndarray]:
    """In a `blind` share of the rows, the score says nothing, and looks just the same."""
    kind, seen = random.random(rows) < blind, random.normal(size=rows)
    y = random.random(rows) < expit(np.where(kind, random.normal(size=rows), seen) * 2 - 1)
    return {"y": y, "s": expit(seen * 2 - 1), "kind": kind, "idle": random.normal(idle, 1, rows)}


def _expectation(random: np.random.Generator, blind: float, idle: float) -> Outcomes:
    now = _population(random, 3000, blind, idle)
    document = watched(
        _population(random, 20_000, 0.1, 0), {k: x for k, x in now.items() if k != "y"}
    )
    yield (DROP if blind > 0.1 else FALSE_DROP), raises(document, "expected-drop")
    (auc,) = (each for each in document.expected if each.metric == "roc_auc")
    yield HOLDS, auc.low <= roc_auc_score(now["y"], now["s"]) <= auc.high


def _picked_reference(random: np.random.Generator, unflagged: float) -> Outcomes:
    """Half of the reference's flagged rows have labels, and this share of the others."""
    reference, now = (_population(random, 20_000, 0.1, 0) for _ in range(2))
    chance = np.where(reference["s"] >= 0.5, 0.5, unflagged)
    labels = pl.Series(reference["y"]).set(pl.Series(random.random(len(chance)) >= chance), None)
    unlabelled = {k: x for k, x in now.items() if k != "y"}
    document = watched(reference | {"y": labels, "p": chance}, unlabelled, inclusion="p")
    yield FALSE_DROP, raises(document, "expected-drop")
    (recall,) = (each for each in document.expected if each.metric == "recall")
    yield HOLDS_RECALL, recall.low <= recall_score(now["y"], now["s"] >= 0.5) <= recall.high


def _small_days(random: np.random.Generator, rows: int) -> Outcomes:
    now = {k: x for k, x in _population(random, 60 * rows, 0.1, 0).items() if k != "y"}
    days = pl.date_range(date(2024, 1, 1), date(2024, 2, 29), eager=True)
    reference = _population(random, 1500, 0.1, 0) | {"day": days.gather([0] * 1500)}
    now["day"] = days.gather(np.arange(60).repeat(rows))
    yield FALSE_DROP, raises(watched(reference, now, time="day", period="day"), "expected-drop")


STUDIES = [
    Study("200 rows against 200", _drift, (200, 200, 0), 0.15, quick=4),
    Study("200 rows against 5,000", _drift, (5000, 200, 0), 0.15),
    Study("100,000 rows against 100,000", _drift, (100_000, 100_000, 0), 0.005),
    Study("200 rows against 5,000, one moved", _drift, (5000, 200, 0.7), 0.05, quick=4),
    Study("a feature that does not matter moves", _expectation, (0.1, 1), 0.06, quick=4),
    Study("blind rows go from 10% to 40%", _expectation, (0.4, 0), 0.06, quick=4),
    Study("a reference with 3% of its unflagged rows picked", _picked_reference, (0.03,), 0.06),
    Study("a reference with 10% of its unflagged rows picked", _picked_reference, (0.1,), 0.06),
    Study("60 unchanged days of 150 rows", _small_days, (150,), 0.03, quick=4),
]
