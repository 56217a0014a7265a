"""Night after night: falls that last, labels that come late, and a gate that is judged again."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises
from evalpipe.compare.change_point import Points, find_falls
from evalpipe.compare.differences import Interval
from evalpipe.compare.sequential import sequence_interval
from evalpipe.intervals.proportion import wilson
from evalpipe.results.document import Document

_SHIFTED, _IMMATURE, _NIGHTLY = "`metric-shifted`", "`immature-labels`", "A gate on growing rows"
FALSE_SHIFT = Event(_SHIFTED, "is raised in 90 days in which nothing lasts", most=0.05)
WANDER = Event(_SHIFTED, "is raised in 90 days of slow wander", most=0.15)
WEEKLY = Event(_SHIFTED, "is raised in four weeks with a dip on the same days", most=0.05)
SHIFT = Event(_SHIFTED, "finds a fall of 0.07 in recall within three days", 0.95)
STAYS = Event(_SHIFTED, "still shows it 30 days on", 0.95)
DECLINE = Event(_SHIFTED, "calls a loss of 0.002 a day a slow decline, 60 days on", 0.9)
DELAY = Event(_IMMATURE, "is raised in place of `metric-shifted` when positives come late", 0.9)
FALSE_DELAY = Event(_IMMATURE, "is raised when labels are final", most=0.05)
FALSE_PASS = Event(_NIGHTLY, "passes in 90 nights with the truth on the bound", most=0.05)
PASS = Event(_NIGHTLY, "passes in 30 nights with the truth 0.03 above it", 0.9)
_BEFORE, _ROWS, _Z = 30, 5000, 1.959964


def _wobble(random: np.random.Generator, days: int, memory: float = 0) -> np.ndarray:
    wobble = random.normal(0, 0.01, days)
    for day in range(1, days):
        wobble[day] = memory * wobble[day - 1] + np.sqrt(1 - memory**2) * wobble[day]
    return wobble


def _metrics(random: np.random.Generator, recalls: np.ndarray, shares: np.ndarray) -> list[Points]:
    """Recall, precision, specificity, accuracy, F1 and ROC AUC, from the counts of each day."""
    positives = random.binomial(_ROWS, shares)
    tp, fp = random.binomial(positives, recalls), random.binomial(_ROWS - positives, 0.1)
    tn, days = _ROWS - positives - fp, np.arange(len(tp)) + 1
    pairs = (tp, positives), (tp, tp + fp), (tn, tn + fp), (tp + tn, _ROWS), (tp, positives + fp)
    figures = [(a / n, np.sqrt(a / n * (1 - a / n) / n)) for a, n in pairs]
    (recall, of_recall), _, (specificity, of_specificity), _, (jaccard, of_jaccard) = figures
    figures[-1] = 2 * jaccard / (1 + jaccard), 2 * of_jaccard / (1 + jaccard) ** 2
    figures.append(((recall + specificity) / 2, np.hypot(of_recall, of_specificity) / 2))
    return [Points(values, errors, days) for values, errors in figures]


def _is_down(metrics: list[Points], days: int) -> bool:
    falls = (fall for each in metrics for fall in find_falls(each.at(slice(days))))
    return any(fall.end is None for fall in falls)


def _steady(random: np.random.Generator, memory: float) -> Outcomes:
    """The series is read oldest first, so its falls are those that any night would have shown."""
    recalls, shares = (level + _wobble(random, _BEFORE + 90, memory) for level in (0.8, 0.2))
    yield WANDER if memory else FALSE_SHIFT, any(map(find_falls, _metrics(random, recalls, shares)))


def _weekly(random: np.random.Generator, low_days: tuple[int, ...]) -> Outcomes:
    recalls = np.where(np.isin(np.arange(35) % 7, low_days), 0.75, 0.87) + _wobble(random, 35)
    start = int(random.integers(7))
    metrics = _metrics(random, recalls, np.full(35, 0.2))
    yield WEEKLY, any(find_falls(each.at(slice(start, start + 28))) for each in metrics)


def _falling(random: np.random.Generator, recall: float) -> Outcomes:
    recalls = recall + _wobble(random, _BEFORE + 30) - 0.07 * (np.arange(_BEFORE + 30) >= _BEFORE)
    metrics = _metrics(random, recalls, 0.2 + _wobble(random, _BEFORE + 30))
    yield SHIFT, any(_is_down(metrics, _BEFORE + days) for days in (3, 2, 1))
    yield STAYS, _is_down(metrics, _BEFORE + 30)


def _declining(random: np.random.Generator) -> Outcomes:
    recalls = 0.85 + _wobble(random, 90) - 0.002 * (np.arange(90) - _BEFORE).clip(0)
    falls = find_falls(_metrics(random, recalls, np.full(90, 0.2))[0])
    yield DECLINE, any(fall.end is None and fall.is_gradual for fall in falls)


def _month(day: np.ndarray, label: np.ndarray, score: np.ndarray) -> Document:
    days = pl.Series([date(2024, 1, 1) + timedelta(k) for k in range(day.max() + 1)])
    columns = {"y": label, "s": score, "day": days.gather(day)}
    keys = {"dataset": {"time": "day", "period": "day"}, **FEW_REPLICATES}
    return judged(measured(columns, ["periods"], **keys))


def _labels(random: np.random.Generator, case: str) -> Outcomes:
    day = np.arange(40).repeat(500)
    age = 39.5 - day
    shares = 0.2 * (1 - np.exp(-age / 7)) if case == "fewer positives" else 0.2
    y = random.random(len(day)) < shares
    score = (random.random(len(day)) + (random.random(len(day)) < np.where(y, 0.8, 0.1))) / 2
    is_known = {
        "exponential": random.exponential(7, len(day)) < age,
        "uniform": random.uniform(3, 14, len(day)) < age,
        "a break": (age > 10) | (random.random(len(day)) < 0.5),
    }
    document = _month(day, y & is_known.get(case, True), score)
    if case in ("exponential", "uniform"):
        yield DELAY, raises(document, "immature-labels") and not document.shifts
    else:
        yield FALSE_DELAY, raises(document, "immature-labels")


def _nightly(random: np.random.Generator, truth: float, nights: int) -> Outcomes:
    """100 rows a night, and a bound of 0.83. The first night has its plain interval."""
    rows = np.arange(1, nights + 1) * 100
    values = random.binomial(100, truth, nights).cumsum() / rows
    low, high = wilson(values, rows, _Z)
    passes = (
        night == 0
        or sequence_interval(
            Interval(values[night], low[night], high[night]), night + 1, 0.95, True
        ).low
        >= 0.83
        for night in np.flatnonzero(low >= 0.83)
    )
    yield PASS if truth > 0.83 else FALSE_PASS, any(passes)


STUDIES = [
    Study("days that vary independently", _steady, (0,), 0.2, quick=4),
    Study("each day keeps 0.9 of the last one's wobble", _steady, (0.9,), 0.2, quick=4),
    Study("recall is 0.12 lower at weekends", _weekly, ((5, 6),), 0.2, quick=10),
    Study("recall is 0.12 lower on Mondays", _weekly, ((0,),), 0.2),
    Study("recall is 0.12 lower on Fridays and Saturdays", _weekly, ((4, 5),), 0.2),
    Study("recall falls from 0.8", _falling, (0.8,), 0.4, quick=10),
    Study("recall falls from 0.6", _falling, (0.6,), 0.4),
    Study("recall declines from 0.85", _declining, (), 0.1, quick=5),
    Study("positives take 7 days on average", _labels, ("exponential",), 0.04, quick=3),
    Study("positives take from 3 to 14 days", _labels, ("uniform",), 0.04),
    Study("labels are final", _labels, ("steady",), 0.03),
    Study("positives really grow rarer", _labels, ("fewer positives",), 0.03, quick=3),
    Study("half of the positives are lost from one day on", _labels, ("a break",), 0.03),
    Study("an accuracy of 0.83", _nightly, (0.83, 90), 4, quick=400),
    Study("an accuracy of 0.86", _nightly, (0.86, 30), 4, quick=400),
]
