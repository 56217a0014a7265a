"""Intervals under `dataset.prevalence`, on fixed numbers of positives and negatives."""

from functools import cache

import numpy as np
from scipy.special import expit, logit
from sklearn import metrics

from benchmarks.coverage.claims.study import Event, Outcomes, Study
from benchmarks.coverage.real import CENSUS, census
from benchmarks.coverage.running import measured

CLAIM = "At a stated prevalence"
_POPULATION = 60_000
_BESIDE_THE_TABLE = ("npv", "log_loss", "oe_ratio")  # that of the other sampling designs


@cache
def _population(is_real: bool, prevalence: float) -> tuple[list[np.ndarray], float, dict]:
    """The scores of the negatives and of the positives, a cutoff, and every metric's truth."""
    random = np.random.default_rng(0)
    if is_real:
        rows = census(random, _POPULATION)
        label, log_odds = rows["y"] == 1, logit(rows["s"]) - logit(rows["y"].mean())
    else:
        label = np.arange(_POPULATION) % 2 == 1
        log_odds = 2 * random.normal(2 * (label - 0.5))
    score = expit(log_odds + logit(prevalence))
    weight = np.where(label, prevalence / label.sum(), (1 - prevalence) / (~label).sum())
    cutoff = round(float(np.quantile(score[label], 0.35)), 3)
    flagged, weighted = score >= cutoff, {"sample_weight": weight}
    truth = {
        "accuracy": metrics.accuracy_score(label, flagged, **weighted),
        "precision": metrics.precision_score(label, flagged, **weighted),
        "recall": metrics.recall_score(label, flagged, **weighted),
        "f1": metrics.f1_score(label, flagged, **weighted),
        "mcc": metrics.matthews_corrcoef(label, flagged, **weighted),
        "roc_auc": metrics.roc_auc_score(label, score, **weighted),
        "average_precision": metrics.average_precision_score(label, score, **weighted),
        "brier": metrics.brier_score_loss(label, score, **weighted),
        "npv": metrics.precision_score(~label, ~flagged, **weighted),
        "log_loss": metrics.log_loss(label, score, **weighted),
        "oe_ratio": prevalence / (weight @ score),
    }
    return [score[~label], score[label]], cutoff, truth


def _case_control(
    random: np.random.Generator, is_real: bool, prevalence: float, sizes: tuple[int, int]
) -> Outcomes:
    scores, cutoff, truth = _population(is_real, prevalence)
    columns = {
        "y": np.repeat([0, 1], sizes),
        "s": np.concatenate(list(map(random.choice, scores, sizes))),
    }
    document = measured(
        columns,
        dataset={"prevalence": prevalence},
        thresholds={"cut": cutoff},
        intervals={"replicates": 400},
    )
    found = {x.metric: x for x in document.estimates if x.class_ is None}
    for metric, value in truth.items():
        low, high = found[metric].low, found[metric].high
        if metric in _BESIDE_THE_TABLE:
            yield (
                Event(CLAIM, f"the interval of `{metric}` holds the truth", 0.92),
                low <= value <= high,
            )
        else:
            yield Event(CLAIM, f"`{metric}` covers", least=0.92), low <= value <= high
            yield Event(CLAIM, f"`{metric}` has this width"), high - low


STUDIES = [
    Study("300 of each class, 5% in use", _case_control, (False, 0.05, (300, 300)), 0.2, quick=6),
    Study("60 of each class, 10% in use", _case_control, (False, 0.1, (60, 60)), 0.2),
    Study("200 and 2,000, 0.5% in use", _case_control, (False, 0.005, (2000, 200)), 0.2),
    Study(
        "500 of each, census, 3% in use", _case_control, (True, 0.03, (500, 500)), 0.2, 0, CENSUS
    ),
]
