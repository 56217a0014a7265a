"""Intervals under a sampling design: strata, levels of few groups, periods and repeated folds."""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import measured
from evalpipe.results.document import Document

Rows = dict[str, np.ndarray]

_SHOWN = ("precision", "recall", "f1", "accuracy", "mcc", "roc_auc", "average_precision", "brier")
_SETTINGS = {"thresholds": [0.5], "intervals": {"replicates": 300}}
_POPULATION = 200_000


def _truth(rows: Rows) -> dict[str, float]:
    y, s = rows["y"], rows["s"]
    return {
        "precision": metrics.precision_score(y, s >= 0.5),
        "recall": metrics.recall_score(y, s >= 0.5),
        "f1": metrics.f1_score(y, s >= 0.5),
        "accuracy": metrics.accuracy_score(y, s >= 0.5),
        "mcc": metrics.matthews_corrcoef(y, s >= 0.5),
        "roc_auc": metrics.roc_auc_score(y, s),
        "average_precision": metrics.average_precision_score(y, s),
        "brier": metrics.brier_score_loss(y, s),
    }


def _calibrated(random: np.random.Generator, rows: int, centre: float = -1) -> Rows:
    s = expit(random.normal(centre, 2, rows))
    return {"y": random.random(rows) < s, "s": s}


@cache
def _population(name: str) -> Rows:
    if name == "census":
        table = pl.read_parquet(CENSUS)
        y, s = table["employed"].to_numpy() == 1, table["predicted_probability"].to_numpy()
        return {"y": y, "s": s}
    return _calibrated(np.random.default_rng(1), _POPULATION, {"common": -1, "rare": -5.5}[name])


def _drawn(random: np.random.Generator, name: str, rows: int, spread: float, size: int) -> Rows:
    """Each run of `size` rows shares a shift in its log odds, whose deviation is `spread`."""
    source = _population(name)
    at = random.integers(len(source["y"]), size=rows)
    shift = random.normal(0, spread, -(-rows // size)).repeat(size)[:rows]
    return {"y": source["y"][at], "s": expit(logit(source["s"][at]) + shift)}


@cache
def _long_run(name: str, spread: float) -> dict[str, float]:
    if not spread:
        return _truth(_population(name))
    return _truth(_drawn(np.random.default_rng(2), name, 3 * _POPULATION, spread, 1))


def _intervals(document: Document, level: str | None = None) -> dict[str, tuple[float, float]]:
    found = (e for e in document.estimates if e.level == level and e.metric in _SHOWN)
    return {e.metric: (e.low, e.high) for e in found if e.low is not None and e.high is not None}


def _covered(design: str, found: Mapping[str, tuple], truth: Mapping[str, float]) -> Outcomes:
    for metric, (low, high) in found.items():
        yield Event(design, f"`{metric}` covers", least=0.92), low <= truth[metric] <= high
        yield Event(design, f"`{metric}` has this width"), high - low


def _stratified(random: np.random.Generator, name: str, edge: float, rest: int) -> Outcomes:
    """300 rows that score `edge` or more, and so many of the rest."""
    source = _population(name)
    strata = np.flatnonzero(source["s"] >= edge), np.flatnonzero(source["s"] < edge)
    at = np.r_[random.choice(strata[0], 300), random.choice(strata[1], rest)]
    weight = np.repeat([len(strata[0]) / 300, len(strata[1]) / rest], [300, rest])
    columns = {key: values[at] for key, values in source.items()} | {"w": weight}
    document = measured(columns, dataset={"weight": "w"}, **_SETTINGS)
    yield from _covered("In strata", _intervals(document), _long_run(name, 0))


def _by_inclusion(random: np.random.Generator, name: str) -> Outcomes:
    """About 600 rows, each picked with a chance that follows the root of its score."""
    source = _population(name)
    chance = np.sqrt(source["s"]) + 0.01
    chance *= 600 / chance.sum()
    picked = random.random(len(chance)) < chance
    columns = {key: values[picked] for key, values in source.items()} | {"w": 1 / chance[picked]}
    document = measured(columns, dataset={"weight": "w"}, **_SETTINGS)
    yield from _covered("In strata", _intervals(document), _long_run(name, 0))


def _few_groups(random: np.random.Generator, name: str) -> Outcomes:
    """Levels of one, two and three centres. The truth of the first is that centre's own."""
    parts: Iterable[Rows] = (_drawn(random, name, 300, 0.3 * bool(at), 300) for at in range(6))
    columns = pl.concat(map(pl.DataFrame, parts)).with_columns(
        centre=np.arange(6).repeat(300), level=np.repeat(["one", "two", "three"], [300, 600, 900])
    )
    keys = {"dataset": {"group": "centre"}, "slices": ["level"], **_SETTINGS}
    document = measured(columns.to_dict(), ["slices"], **keys)
    for level, spread in (("one", 0), ("two", 0.3), ("three", 0.3)):
        found = _intervals(document, level)
        yield from _covered(
            f"In a level with {level} of the groups", found, _long_run(name, spread)
        )


def _days(random: np.random.Generator, name: str, days: int, spread: float) -> Outcomes:
    columns = _drawn(random, name, days * 500, spread, 500)
    day = np.datetime64("2024-03-01") + np.arange(days).repeat(500)
    found = _intervals(measured(columns | {"t": day}, dataset={"time": "t"}, **_SETTINGS))
    if spread:
        yield from _covered("Over days that differ", found, _long_run(name, spread))
        return
    for metric, (low, high) in _intervals(measured(columns, **_SETTINGS)).items():
        wider = (found[metric][1] - found[metric][0]) / (high - low)
        yield Event("Over like days", "an interval is so many times as wide", most=1.03), wider


class OneFeature(GaussianNB):
    """Naive Bayes on the column at one position."""

    def __init__(self, column: int = 0) -> None:
        super().__init__()
        self.column = column

    def fit(self, X, y):
        return super().fit(np.asarray(X)[:, [self.column]], y)

    def predict_proba(self, X):
        return super().predict_proba(np.asarray(X)[:, [self.column]])

    def predict(self, X):
        return super().predict(np.asarray(X)[:, [self.column]])


def _repeated_folds(random: np.random.Generator, gain: float) -> Outcomes:
    """Two like learners, each with a feature of its own. `gain` strengthens the second's."""
    y = random.random(300) < 0.4
    columns = {"y": y, "a": random.normal(y * 1.0), "b": random.normal(y * (1 + gain))}
    learner = {"estimator": f"{__name__}.OneFeature"}
    document = measured(
        columns,
        ["comparisons"],
        models={name: learner | {"params": {"column": at}} for at, name in enumerate("ab")},
        split={"method": "kfold", "folds": 5, "repeats": 10},
        intervals={"replicates": 100},
    )
    (found,) = (each for each in document.comparisons if each.metric == "roc_auc")
    if gain:
        yield Event("Repeated folds", "find the better model", least=0.8), found.outcome == "better"
    else:
        event = Event("Repeated folds", "tell equal models apart", most=0.05)
        yield event, found.outcome != "cannot tell apart"


STUDIES = [
    Study("strata at the cutoff", _stratified, ("rare", 0.5, 300), 0.2, quick=20),
    Study("strata below the cutoff", _stratified, ("rare", 0.2, 300), 0.2),
    Study("strata above the cutoff", _stratified, ("rare", 0.7, 300), 0.2),
    Study("strata, with 60 of the rest", _stratified, ("rare", 0.5, 60), 0.2),
    Study("strata of the census", _stratified, ("census", 0.9, 150), 0.2, table=CENSUS),
    Study("unequal inclusion", _by_inclusion, ("rare",), 0.2),
    Study("unequal inclusion, census", _by_inclusion, ("census",), 0.2, table=CENSUS),
    Study("few centres", _few_groups, ("common",), 0.15, quick=8),
    Study("few centres, census", _few_groups, ("census",), 0.15, table=CENSUS),
    Study("14 days that differ", _days, ("common", 14, 0.3), 0.15, quick=12),
    Study("14 days that differ, census", _days, ("census", 14, 0.3), 0.15, table=CENSUS),
    Study("5 days that differ", _days, ("common", 5, 0.3), 0.15),
    Study("14 like days", _days, ("common", 14, 0), 0.06, quick=25),
    Study("14 like days, census", _days, ("census", 14, 0), 0.06, table=CENSUS),
    Study("5 folds × 10, equal", _repeated_folds, (0,), 0.06),
    Study("5 folds × 10, unequal", _repeated_folds, (0.7,), 0.02),
]
