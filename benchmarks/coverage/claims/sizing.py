"""The rows that `evalpipe size` asks for, drawn from a population and put through the gates."""

import json
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn import metrics

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS
from benchmarks.coverage.running import judged, measured
from benchmarks.coverage.shapes import separation
from evalpipe.config.loading import load_config
from evalpipe.verdict.sizing.planning import GateSize, size_gates

SETTLED = Event("`evalpipe size` gives rows", "that settle the gate", 0.75, 0.9)
IN_REACH = Event("The bound within reach", "is passed by as many new rows", 0.75, 0.97)
_ROWS = 200_000
_ORACLES = {
    "accuracy": metrics.accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "mcc": metrics.matthews_corrcoef,
}


@cache
def _population(source: str | tuple[float, float]) -> pl.DataFrame:
    """Labels `y`, and two models' scores. `source` is the census, or a prevalence and ROC AUC."""
    random = np.random.default_rng(0)
    if isinstance(source, str):
        table = pl.read_parquet(CENSUS).filter(pl.col("batch") < 28)
        label = table["employed"].to_numpy()
        odds = logit(table["predicted_probability"].to_numpy().clip(1e-6, 1 - 1e-6))
        other = odds + random.normal(0, 0.5, len(odds))
    else:
        label = (random.random(_ROWS) < source[0]).astype(int)
        noise = random.multivariate_normal([0, 0], [[1, 0.85], [0.85, 1]], _ROWS).T
        odds, other = noise + separation(source[1]) * (label - 0.5)
    return pl.DataFrame({"y": label, "new": expit(odds), "old": expit(other)})


@cache
def _truth(source: Any) -> dict[tuple[str | None, str], float]:
    table = _population(source)
    label, new, old = (column.to_numpy() for column in table)
    by_class = table.group_by("y").agg(pl.corr("new", "old", method="spearman"))
    truth = {
        (None, "prevalence"): label.mean(),
        (None, "disagreement"): np.mean((new >= 0.5) != (old >= 0.5)),
        (None, "correlation"): by_class["new"].mean(),
    }
    for model, scores in (("new", new), ("old", old)):
        truth |= {(model, id): oracle(label, scores >= 0.5) for id, oracle in _ORACLES.items()}
        truth[model, "roc_auc"] = metrics.roc_auc_score(label, scores)
    return truth


def _keys(source: Any, metric: str, room: float, kind: str) -> dict[str, Any]:
    """A gate whose bound is `room` under the truth."""
    truth, gate = _truth(source), {"metric": metric, "model": "new"}
    if kind == "versus":
        gate |= {"versus": "old", "margin": room + truth["old", metric] - truth["new", metric]}
    else:
        gate |= {"min": truth["new", metric] - room} | ({"slice": kind} if kind else {})
    models = ("new", "old") if kind == "versus" else ("new",)
    keys = {"models": {name: {"scores": name} for name in models}, "gates": [gate]}
    keys["slices"] = [{"column": "site", "order": list("abcd")}] if kind == "site" else []
    return json.loads(json.dumps(keys | {"intervals": {"replicates": 300}}))


@cache
def _size(*case: Any) -> GateSize:
    config = load_config({"dataset": {"target": "y"}, **_keys(*case)}).config
    return size_gates(config, _truth(case[0]), None)[0]


def _run(random: np.random.Generator, source: Any, rows: int, keys: dict[str, Any]) -> Any:
    table = _population(source)
    drawn = table[random.integers(table.height, size=rows)].to_dict()
    drawn["site"] = pl.Series(random.choice(list("abcd"), rows))
    return judged(measured(drawn, ["comparisons", "slices"], **keys))


def _settles(random: np.random.Generator, source: Any, *gate: Any) -> Outcomes:
    size = _size(source, *gate)
    yield SETTLED, _run(random, source, size.rows, _keys(source, *gate)).verdict == size.settles_as


def _in_reach(random: np.random.Generator, source: Any, metric: str, kind: str) -> Outcomes:
    """The bound lies as far from the truth as the one offered did from the estimate."""
    (first,) = _run(random, source, 600, _keys(source, metric, 0, kind)).gates
    if (bound := first.bound_within_reach) is not None:
        room = first.value + bound if kind == "versus" else first.value - bound
        yield (
            IN_REACH,
            _run(random, source, 600, _keys(source, metric, room, kind)).verdict == "pass",
        )


def _study(case: str, source: Any, metric: str, room: float, kind: str = "", **more: Any) -> Study:
    table = CENSUS if source == "census" else None
    return Study(
        f"size of {case}", _settles, (source, metric, room, kind), 0.2, table=table, **more
    )


STUDIES = [
    _study("recall, 5% positive", (0.05, 0.9), "recall", 0.08, quick=12),
    _study("a recall of 0.97", (0.3, 0.996), "recall", 0.07),
    _study("precision, to fail", (0.2, 0.85), "precision", -0.06),
    _study("F1", (0.2, 0.93), "f1", 0.06),
    _study("MCC", (0.3, 0.85), "mcc", 0.08),
    _study("a ROC AUC of 0.75", (0.1, 0.75), "roc_auc", 0.05),
    _study("a ROC AUC of 0.97", (0.2, 0.97), "roc_auc", 0.04),
    _study("recall at four sites", (0.3, 0.9), "recall", 0.1, "site"),
    _study("accuracy against a model", (0.3, 0.9), "accuracy", 0.03, "versus"),
    _study("recall against a model", (0.2, 0.9), "recall", 0.07, "versus"),
    _study("F1 against a model", (0.2, 0.9), "f1", 0.05, "versus", quick=8),
    _study("ROC AUC against a model", (0.2, 0.85), "roc_auc", 0.025, "versus"),
    _study("accuracy, census", "census", "accuracy", 0.04),
    _study("F1, census", "census", "f1", 0.04),
    _study("ROC AUC, census", "census", "roc_auc", 0.03),
    _study("F1 against a model, census", "census", "f1", 0.02, "versus"),
    _study("ROC AUC against a model, census", "census", "roc_auc", 0.01, "versus"),
    Study("reach of recall", _in_reach, ((0.2, 0.9), "recall", ""), 0.2),
    Study("reach of F1 against a model", _in_reach, ((0.2, 0.9), "f1", "versus"), 0.2),
]
