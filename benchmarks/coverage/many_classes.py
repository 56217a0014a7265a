"""Populations of three or more classes: large tables, whose true values scikit-learn gives."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import metrics

from benchmarks.coverage.cases import Cell
from benchmarks.coverage.shapes import separation

_ROWS = 100_000


def draw(
    rows: int, shares: np.ndarray, auc: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and calibrated probabilities. Some classes are harder than others."""
    label = random.choice(len(shares), rows, p=shares)
    d = separation(auc) * np.linspace(0.7, 1.3, len(shares))
    evidence = random.normal(d * (label[:, None] == np.arange(len(shares))))
    return label, softmax(np.log(shares) + d * evidence - d**2 / 2, axis=1)


def as_input(label: np.ndarray, risk: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Columns, and the config's keys that read them."""
    names = [f"c{k}" for k in range(risk.shape[1])]
    columns = {"y": np.array(names)[label], **dict(zip(names, risk.T, strict=True))}
    models = {"m": {"scores": {name: name for name in names}}}
    return columns, {"dataset": {"classes": names}, "models": models}


@dataclass(frozen=True, eq=False)
class Table:
    label: np.ndarray
    risk: np.ndarray

    def draw(self, rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        taken = random.integers(len(self.label), size=rows)
        return self.label[taken], self.risk[taken]

    @cached_property
    def truth(self) -> dict[str, float]:
        y, risk, answer = self.label, self.risk, self.risk.argmax(axis=1)
        is_class, top = y[:, None] == np.arange(risk.shape[1]), risk.max(axis=1)
        gaps = np.bincount(np.minimum(top * 10, 9).astype(int), (answer == y) - top)
        return {
            "accuracy": metrics.accuracy_score(y, answer),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, answer),
            "precision_macro": metrics.precision_score(y, answer, average="macro"),
            "f1_macro": metrics.f1_score(y, answer, average="macro"),
            "f1_weighted": metrics.f1_score(y, answer, average="weighted"),
            "kappa": metrics.cohen_kappa_score(y, answer),
            "mcc": metrics.matthews_corrcoef(y, answer),
            "roc_auc_macro": metrics.roc_auc_score(is_class, risk),
            "average_precision_macro": metrics.average_precision_score(is_class, risk),
            "brier": metrics.brier_score_loss(y, risk),
            "log_loss": metrics.log_loss(y, risk),
            "ece": np.abs(gaps).sum() / len(y),
        }


@lru_cache(maxsize=1)
def table(cell: Cell) -> Table:
    shares = np.ones(cell.size)
    if cell.shape == "long-tailed":
        shares = np.geomspace(35, 1, cell.size)
    return Table(*draw(_ROWS, shares / shares.sum(), cell.auc, np.random.default_rng(cell.size)))
