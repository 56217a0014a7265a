"""Every metric's true value when each class's log odds are normal. None of evalpipe is used."""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

COSTS = {"fp": 1, "fn": 5}

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(120)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


@lru_cache
def true_values(
    prevalence: float, neg_mean: float, pos_mean: float, sd: float, cutoff: float
) -> dict[str, float]:
    p, q = prevalence, 1 - prevalence
    pos, neg = pos_mean + sd * _NODES, neg_mean + sd * _NODES

    def mean(of_positives: np.ndarray, of_negatives: np.ndarray) -> float:
        return float(_WEIGHTS @ (p * of_positives + q * of_negatives))

    recall, fpr = (ndtr((centre - logit(cutoff)) / sd) for centre in (pos_mean, neg_mean))
    tp, fn, fp, tn = p * recall, p * (1 - recall), q * fpr, q * (1 - fpr)
    flagged = tp + fp
    chance = p * flagged + q * (1 - flagged)
    separation = (pos_mean - neg_mean) / sd
    auc = ndtr(separation / np.sqrt(2))
    found, alarms = p * ndtr(-_NODES), q * ndtr(-_NODES - separation)
    return {
        "prevalence": p,
        "selection_rate": flagged,
        "accuracy": tp + tn,
        "error_rate": fp + fn,
        "balanced_accuracy": (recall + 1 - fpr) / 2,
        "precision": tp / flagged,
        "recall": recall,
        "specificity": 1 - fpr,
        "npv": tn / (tn + fn),
        "fpr": fpr,
        "fnr": 1 - recall,
        "f1": 2 * tp / (p + flagged),
        "kappa": (tp + tn - chance) / (1 - chance),
        "mcc": (tp - p * flagged) / np.sqrt(p * q * flagged * (1 - flagged)),
        "net_benefit": tp - fp * cutoff / (1 - cutoff),
        "expected_cost": COSTS["fp"] * fp + COSTS["fn"] * fn,
        "roc_auc": auc,
        "gini": 2 * auc - 1,
        "ks": abs(2 * ndtr(separation / 2) - 1),
        "average_precision": float(_WEIGHTS @ (found / (found + alarms))),
        "brier": mean(expit(-pos) ** 2, expit(neg) ** 2),
        "log_loss": mean(np.logaddexp(0, -pos), np.logaddexp(0, neg)),
        "calibration_intercept": brentq(
            lambda a: mean(expit(pos + a), expit(neg + a)) - p, -20, 20
        ),
        "calibration_slope": separation / sd,
        "oe_ratio": p / mean(expit(pos), expit(neg)),
    }
