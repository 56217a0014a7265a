"""`guarantee`, and what cross-validation buys."""

import numpy as np

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import FEW_REPLICATES, measured
from benchmarks.coverage.samples import draw, roles
from benchmarks.coverage.shapes import population

BROKEN = Event("`guarantee: 0.95`", "is given, and new rows break it", most=0.05)
GIVEN = Event("`guarantee: 0.95`", "is given, on rows that suffice", least=0.9)
PRICE = Event("`guarantee: 0.95`", "of a recall of 0.9 on 200 positives averages", most=0.945)
WIDTH = Event("Cross-validation", "gives this share of a 25% holdout's width", most=0.7)


def _guaranteed(random: np.random.Generator, cell: Cell, metric: str, least: float) -> Outcomes:
    columns, goal = draw(cell, random), "specificity" if metric == "recall" else "recall"
    rule = {"maximize": goal, "subject_to": {metric: {"min": least}}, "guarantee": 0.95}
    keys = {"dataset": roles(columns), "thresholds": {"rule": rule}}
    (threshold,) = measured(columns, **keys, **FEW_REPLICATES).thresholds
    truth = population(cell.prevalence, cell.auc, cell.shape).at(threshold.cutoff)[metric]
    yield GIVEN, not threshold.note
    yield BROKEN, not threshold.note and truth < least
    if cell == _OF_200:
        yield PRICE, truth


def _widths(random: np.random.Generator, rows: int, features: int) -> Outcomes:
    label = random.random(rows) < 0.3
    columns = {f"x{k}": random.normal(label * 1.5 / np.sqrt(features)) for k in range(features)}
    model = {"estimator": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"}
    folds, holdout = (
        {
            e.metric: e.high - e.low
            for e in measured({"y": label, **columns}, models={"m": model}, split=split).estimates
            if e.metric in ("recall", "accuracy", "roc_auc", "brier") and e.class_ is None
        }
        for split in ({"method": "kfold"}, {"method": "holdout"})
    )
    return ((WIDTH, folds[metric] / holdout[metric]) for metric in folds)


_OF_200 = Cell("plain", 1000, 0.2, 0.85)
STUDIES = [
    Study("recall 0.9, 200 positives", _guaranteed, (_OF_200, "recall", 0.9), 0.5, quick=25),
    Study(
        "recall 0.8, 20 grades",
        _guaranteed,
        (Cell("plain", 800, 0.3, 0.8, shape="20 grades"), "recall", 0.8),
    ),
    Study("recall 0.8, weights", _guaranteed, (Cell("weighted", 600, 0.1, 0.8), "recall", 0.8)),
    Study("recall 0.8, groups", _guaranteed, (Cell("grouped", 2000, 0.3, 0.8, 10), "recall", 0.8)),
    Study(
        "specificity 0.95",
        _guaranteed,
        (Cell("plain", 600, 0.3, 0.8, shape="heavy tails"), "specificity", 0.95),
        0.5,
    ),
    Study(
        "precision 0.7",
        _guaranteed,
        (Cell("plain", 3000, 0.25, 0.88), "precision", 0.7),
        0.5,
        quick=8,
    ),
    Study("1,000 rows, 5 features", _widths, (1000, 5), 0.02, quick=2),
    Study("250 rows, 30 features", _widths, (250, 30), 0.02),
]
