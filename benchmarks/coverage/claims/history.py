"""Runs day after day: `versus: previous`, `metric-changed` and `score-drift`."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises
from benchmarks.coverage.shapes import population
from evalpipe.results.document import Document

_CLAIM = "`versus: previous`"
ABSORBED = Event(_CLAIM, "passes after a lasting fall beyond the margin", most=0.05)
CAUGHT = Event(_CLAIM, "fails within a week, and from then on, when a model turns random", 0.95)
WRONG_FAIL = Event(_CLAIM, "fails an unchanged model", most=0.01)
MORE_DOUBT = Event(_CLAIM, "is inconclusive where the last run as baseline is not (net)", -1, 0.05)
ALARMS = {
    code: Event(f"`{code}`", "is raised when nothing changed", most=0.01)
    for code in ("metric-changed", "score-drift")
}
_WINDOW, _FIRST_DAY = 30, datetime(2024, 1, 1)


def _in_turn(runs: Iterable[Document]) -> list[Document]:
    past: list[Document] = []
    for run in runs:
        past.insert(0, judged(run, past))
    return past[::-1]


def _of_recall(random: np.random.Generator, recall: float, margin: float) -> Document:
    label = np.arange(1200) < 1000
    return measured(
        {"y": label, "s": label & (random.random(1200) < recall)},
        models={"m": {"predictions": "s"}},
        gates=[{"metric": "recall", "versus": "previous", "margin": margin}],
        **FEW_REPLICATES,
    )


def _lasting_fall(random: np.random.Generator, before: float, after: float) -> Outcomes:
    runs = _in_turn(_of_recall(random, x, 0.05) for x in [before] * 2 + [after] * 8)
    return ((ABSORBED, run.verdict == "pass") for run in runs[2:])


def _against_the_last_run(runs: list[Document]) -> Outcomes:
    """Beside the simplest rule: the baseline is the latest run that did not fail."""
    baseline = runs[0]
    for run, ours in zip(runs[1:], _in_turn(runs)[1:], strict=True):
        simple = judged(run, baseline=baseline).verdict
        baseline = baseline if simple == "fail" else run
        yield WRONG_FAIL, ours.verdict == "fail"
        yield MORE_DOUBT, (ours.verdict == "inconclusive") - (simple == "inconclusive")


def _unchanged(random: np.random.Generator, errors: float) -> Outcomes:
    margin = errors * math.sqrt(2 * 0.85 * 0.15 / 1000)
    return _against_the_last_run([_of_recall(random, 0.85, margin) for _ in range(21)])


def _windows(random: np.random.Generator, days: list[float], margin: float) -> Iterator[Document]:
    """A run for each day after the first window. `days` holds each day's true ROC AUC."""
    frame = pl.concat(
        pl.DataFrame(population(0.2, auc).draw(100, random)).with_columns(
            s=pl.col("s") if auc > 0.5 else pl.Series(population(0.2, 0.9).draw(100, random)["s"]),
            day=pl.lit(_FIRST_DAY + timedelta(day)),
        )
        for day, auc in enumerate(days)
    )
    for day in range(_WINDOW, len(days) + 1):
        yield measured(
            frame.to_dict(),
            as_of=_FIRST_DAY + timedelta(day),
            dataset={"time": "day", "period": "month", "window": {"last": f"{_WINDOW}d"}},
            gates=[{"metric": "roc_auc", "versus": "previous", "margin": margin}],
            **FEW_REPLICATES,
        )


def _turning_random(random: np.random.Generator, good_days: int, bad_days: int) -> Outcomes:
    runs = _in_turn(_windows(random, [0.9] * (_WINDOW + good_days) + [0.5] * bad_days, 0.03))
    yield CAUGHT, all(run.verdict == "fail" for run in runs[good_days + 7 :])


def _unchanged_window(random: np.random.Generator, margin: float) -> Outcomes:
    return _against_the_last_run(list(_windows(random, [0.9] * (_WINDOW + 50), margin)))


def _alarms(random: np.random.Generator, rows: int, prevalence: float) -> Outcomes:
    source = population(prevalence, 0.9)
    runs = [
        measured(source.draw(rows, random), ["curves"], thresholds=[prevalence]) for _ in range(11)
    ]
    for before, run in pairwise(runs):
        compared = judged(run, [before])
        yield from ((event, raises(compared, code)) for code, event in ALARMS.items())


STUDIES = [
    Study("recall from 0.90 to 0.83, margin 0.05", _lasting_fall, (0.9, 0.83), 0.06, quick=3),
    Study("recall from 0.75 to 0.67, margin 0.05", _lasting_fall, (0.75, 0.67), 0.06),
    Study("30-day window, margin 0.03", _turning_random, (3, 35), 0.02, quick=2),
    Study("a margin of 2 errors", _unchanged, (2,), 0.03, quick=1),
    Study("a margin of 3 errors", _unchanged, (3,), 0.03),
    Study("a margin of 4 errors", _unchanged, (4,), 0.03),
    Study("30-day window, a margin of 2 errors", _unchanged_window, (0.02,), 0.012),
    Study("30-day window, a margin of 3 errors", _unchanged_window, (0.03,), 0.012),
    Study("100 rows, prevalence 0.5", _alarms, (100, 0.5), 0.05, quick=1),
    Study("500 rows, prevalence 0.1", _alarms, (500, 0.1), 0.05),
    Study("5,000 rows, prevalence 0.02", _alarms, (5000, 0.02), 0.05),
]
