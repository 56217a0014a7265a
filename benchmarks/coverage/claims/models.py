"""Which model is better, and how much of the best one's figure is selection bias."""

from functools import cache

import numpy as np
from scipy.special import expit, ndtr
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.running import measured
from benchmarks.coverage.shapes import separation
from evalpipe.results.document import Document

WRONG_WINNER = Event("A model is better", "or worse, among equal models", most=0.05)
RIGHT_WINNER = Event("A model is better", "when it is 3 errors better", least=0.8)
CORRECTED_COVERS = Event("`best-of-many`", "gives an interval that holds the winner's truth", 0.92)
EQUAL, _PREVALENCE = separation(0.8), 0.2  # the separation that gives a ROC AUC of 0.8


def scores(random: np.random.Generator, rows: int, ds: list[float]) -> dict[str, np.ndarray]:
    """Half the variance of each model's noise is shared."""
    label, shared = random.random(rows) < _PREVALENCE, random.normal(size=rows)
    noise = (shared + random.normal(size=(len(ds), rows))) / np.sqrt(2)
    return {"y": label} | {f"m{k}": expit(d * (label - 0.5) + noise[k]) for k, d in enumerate(ds)}


def _compared(columns: dict[str, np.ndarray], analysis: str, primary: str) -> Document:
    models = {name: {"scores": name} for name in columns if name != "y"}
    keys = {"models": models, "primary": primary, "intervals": {"replicates": 400}}
    return measured(columns, [analysis], **keys)


def _outcomes(columns: dict[str, np.ndarray], primary: str) -> set[str | None]:
    found = _compared(columns, "comparisons", primary).comparisons
    return {c.outcome for c in found if c.metric == primary and c.class_ is None}


def _equal(random: np.random.Generator, models: int, primary: str) -> Outcomes:
    columns = scores(random, 500, [EQUAL] * models)
    yield WRONG_WINNER, _outcomes(columns, primary) != {"cannot tell apart"}


@cache
def three_errors_better(primary: str) -> float:
    """The separation that it takes, by scikit-learn's figures on other samples."""
    random, d = np.random.default_rng(0), EQUAL

    def lead(rows: int, step: float) -> float:
        y, *drawn = scores(random, rows, [d, d + step]).values()
        worse, better = (
            f1_score(y, s >= 0.5) if primary == "f1" else roc_auc_score(y, s) for s in drawn
        )
        return better - worse

    error = np.std([lead(1000, 0.25) for _ in range(400)])
    return d + 0.25 * 3 * error / lead(1_000_000, 0.25)


def _better(random: np.random.Generator, primary: str) -> Outcomes:
    columns = scores(random, 1000, [EQUAL, three_errors_better(primary)])
    yield RIGHT_WINNER, _outcomes(columns, primary) == {"better"}


def _winner(random: np.random.Generator, models: int, spread: float) -> Outcomes:
    ds = EQUAL + spread * np.linspace(-1, 1, models)
    document = _compared(scores(random, 500, list(ds)), "best of many", "roc_auc")
    plain = max((e for e in document.estimates if e.metric == "roc_auc"), key=lambda e: e.value)
    best = next(iter(document.luck), plain)
    yield CORRECTED_COVERS, best.low <= ndtr(ds[int(best.model[1:])] / np.sqrt(2)) <= best.high


STUDIES = [
    Study("2 models, ROC AUC", _equal, (2, "roc_auc"), 0.4, quick=10),
    Study("2 models, F1", _equal, (2, "f1"), 0.4),
    Study("10 models, average precision", _equal, (10, "average_precision"), 0.15),
    Study("by ROC AUC", _better, ("roc_auc",), quick=8),
    Study("by F1", _better, ("f1",)),
    Study("20 equal models, 100 positives", _winner, (20, 0), 0.15, quick=3),
    Study("8 models from ROC AUC 0.75 to 0.84", _winner, (8, 0.23), 0.15),
]
