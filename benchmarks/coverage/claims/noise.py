"""The noise budget: how often a whole report warns of a healthy model, with every check on."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, calibrated_census
from benchmarks.coverage.running import reported
from evalpipe.results.document import Document

WARNS = Event("A healthy report", "on real rows has any warning, with every check on", most=0.1)
_DAYS = 14


def healthy_report(random: np.random.Generator, rows: int) -> Document:
    """Two weeks of census rows against as many earlier ones, with labels drawn from the scores.

    The protected column is dealt at random, since the real ones have real disparities.
    """
    days = pl.Series([date(2024, 1, 1) + timedelta(k) for k in range(2 * _DAYS)])
    day = np.arange(2 * rows) * _DAYS // rows
    columns = calibrated_census(random, 2 * rows)
    features = [name for name in columns if name.isupper()]
    columns |= {"id": np.arange(2 * rows), "day": days.gather(day), "is_new": day >= _DAYS}
    columns["protected"] = random.choice(["a", "b", "c"], 2 * rows, p=[0.6, 0.3, 0.1])
    roles = {"target": "y", "id": "id", "time": "day", "period": "day", "features": features}
    return reported(
        columns,
        dataset=roles | {"where": "is_new"},
        samples={"reference": {"where": "not is_new"}},
        slices=["MAR", "SEX", "DIS"],
        fairness=[{"column": "protected"}],
        grades={"edges": [0.05, 0.2, 0.5, 0.8]},
        diagnose=["segments", "labels"],
    )


def _warns(random: np.random.Generator, rows: int) -> Outcomes:
    yield WARNS, any(each.severity != "info" for each in healthy_report(random, rows).findings)


STUDIES = [
    Study("1,500 healthy rows", _warns, (1500,), 0.1, quick=4, table=CENSUS),
    Study("5,000 healthy rows", _warns, (5000,), 0.05, table=CENSUS),
]
