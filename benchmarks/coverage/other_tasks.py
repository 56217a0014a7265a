"""Grades, top-k, confidence and tags: large tables whose true values are counted directly."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.running import measured
from benchmarks.coverage.shapes import separation
from evalpipe.results.document import Document

_ROWS = 200_000
_SURE, _WANTED = 0.8, 0.9
Truth = dict[str, float]
Population = tuple[dict[str, np.ndarray], dict[str, Any], Callable[[Document], Truth]]


def _grades(cell: Cell, random: np.random.Generator) -> Population:
    grades, need = cell.size, random.normal(size=_ROWS)
    edges = np.linspace(-1, 1.5, grades - 1)
    y = np.digitize(need, edges)
    seen = need[:, None] + random.standard_t(4, (_ROWS, 1)) / separation(cell.auc)
    risk = softmax(
        -2 * (seen - np.linspace(-1.4, 1.9, grades)) ** 2, axis=1
    ) + 1e-12 * random.random((_ROWS, grades))
    given, names = risk.argmax(axis=1), [f"g{k}" for k in range(grades)]
    truth = {
        "kappa_linear": metrics.cohen_kappa_score(y, given, weights="linear"),
        "kappa_quadratic": metrics.cohen_kappa_score(y, given, weights="quadratic"),
        "mean_distance": np.abs(y - given).mean(),
        "within_one": (np.abs(y - given) <= 1).mean(),
        "top_2_accuracy": metrics.top_k_accuracy_score(y, risk),
    }
    columns = {"y": np.array(names)[y], **dict(zip(names, risk.T, strict=True))}
    keys = {"dataset": {"classes": names, "ordered": True}, "top_k": [2]}
    return columns, keys | {"models": {"m": {"scores": {x: x for x in names}}}}, lambda _: truth


def _answers(cell: Cell, random: np.random.Generator) -> Population:
    """An overconfident model. The truth is what the printed cutoff does on new rows."""
    y, sure = random.integers(cell.size, size=_ROWS), random.beta(4, 1, _ROWS)
    right = random.random(_ROWS) < sure**1.3
    rule = {"maximize": "answer_rate", "subject_to": {"accuracy_answered": {"min": _WANTED}}}
    keys = {
        "models": {"m": {"predictions": "p", "confidence": "c"}},
        "thresholds": {"sure": rule if cell.goal else {"confidence": _SURE}},
    }
    ece = np.abs(np.bincount((sure * 10).astype(int), right - sure)).sum() / _ROWS

    def truth(document: Document) -> Truth:
        answered = sure >= document.thresholds[0].cutoff
        return {
            "answer_rate": answered.mean(),
            "accuracy_answered": right[answered].mean(),
            "ece": ece,
        }

    return {"y": y, "p": np.where(right, y, (y + 1) % cell.size), "c": sure}, keys, truth


def _tags(cell: Cell, random: np.random.Generator) -> Population:
    """A row's tags share half of their chance, so they are not independent."""
    d, shape = separation(cell.auc), (_ROWS, cell.size)
    base = np.linspace(-1, np.log(cell.prevalence), cell.size)
    risk = expit(base + d * (random.normal(size=shape) + random.normal(size=(_ROWS, 1))) / 1.4)
    y = expit(random.logistic(size=shape) * 0.7 + random.logistic(size=(_ROWS, 1)) * 0.7) < risk
    names = [f"t{k}" for k in range(cell.size)]
    columns = dict(zip([*names, *(f"p{x}" for x in names)], [*y.T, *risk.T], strict=True))
    keys = {"dataset": {"target": names}, "models": {"m": {"scores": {x: f"p{x}" for x in names}}}}
    ranking = {
        f"{id}_{how}": scorer(y, risk, average=how)
        for id, scorer in (
            ("roc_auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        )
        for how in ("micro", "macro")
    }

    def truth(document: Document) -> Truth:
        given = risk >= ([*document.thresholds[0].class_cutoffs.values()] or 0.5)
        tp, flagged, true = (x.sum(axis=0) for x in (y & given, given, y))
        return ranking | {
            "precision_micro": tp.sum() / flagged.sum(),
            "recall_micro": tp.sum() / true.sum(),
            "f1_micro": 2 * tp.sum() / (flagged + true).sum(),
            "f1_macro": np.mean(2 * tp / (flagged + true)),
            "hamming_loss": (y != given).mean(),
            "subset_accuracy": (y == given).all(axis=1).mean(),
        }

    return (
        columns,
        keys | ({"thresholds": {"rule": {"maximize": cell.goal}}} if cell.goal else {}),
        truth,
    )


POPULATIONS = {"grades": _grades, "answers": _answers, "tags": _tags}


@lru_cache(maxsize=1)
def _population(cell: Cell) -> Population:
    return POPULATIONS[cell.design](cell, np.random.default_rng(cell.size))


def evaluated(cell: Cell, random: np.random.Generator) -> tuple[Document, Truth]:
    (columns, keys, truth), taken = _population(cell), random.integers(_ROWS, size=cell.rows)
    document = measured({name: column[taken] for name, column in columns.items()}, **keys)
    return document, truth(document)
