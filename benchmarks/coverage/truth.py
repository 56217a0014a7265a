"""Every metric's true value in a population of two classes. None of evalpipe is used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

COSTS = {"fp": 1, "fn": 5}


@dataclass(frozen=True, eq=False)
class Population:
    """The share of all rows that is negative, and positive, at each of some rising log odds."""

    odds: np.ndarray
    neg: np.ndarray
    pos: np.ndarray

    @cached_property
    def score(self) -> np.ndarray:
        return expit(self.odds)

    def scores(self, label: np.ndarray, rank: np.ndarray) -> np.ndarray:
        """For rows whose rank, from 0 to 1, within their class is given."""
        neg, pos = (np.searchsorted(x.cumsum() / x.sum(), rank) for x in (self.neg, self.pos))
        return self.score[np.minimum(np.where(label, pos, neg), len(self.odds) - 1)]

    def draw(self, rows: int, random: np.random.Generator) -> dict[str, np.ndarray]:
        label = random.random(rows) < self.pos.sum()
        return {"y": label, "s": self.scores(label, random.random(rows))}

    def at(self, cutoff: float) -> dict[str, float]:
        p, q = self.pos.sum(), self.neg.sum()
        tp, fp = (side[self.score >= cutoff].sum() for side in (self.pos, self.neg))
        fn, tn, flagged = p - tp, q - fp, tp + fp
        chance = p * flagged + q * (1 - flagged)
        return {
            "prevalence": p,
            "selection_rate": flagged,
            "accuracy": tp + tn,
            "error_rate": fp + fn,
            "balanced_accuracy": (tp / p + tn / q) / 2,
            "precision": tp / flagged,
            "recall": tp / p,
            "specificity": tn / q,
            "npv": tn / (tn + fn),
            "fpr": fp / q,
            "fnr": fn / p,
            "f1": 2 * tp / (p + flagged),
            "kappa": (tp + tn - chance) / (1 - chance),
            "mcc": (tp - p * flagged) / np.sqrt(p * q * flagged * (1 - flagged)),
            "net_benefit": tp - fp * cutoff / (1 - cutoff),
            "expected_cost": COSTS["fp"] * fp + COSTS["fn"] * fn,
        }

    @cached_property
    def ranking(self) -> dict[str, float]:
        pos, neg = self.pos / self.pos.sum(), self.neg / self.neg.sum()
        auc = pos @ (neg.cumsum() - neg / 2)
        found, flagged = (x[::-1].cumsum()[::-1] for x in (self.pos, self.pos + self.neg))
        return {
            "roc_auc": auc,
            "gini": 2 * auc - 1,
            "average_precision": pos @ (found / np.maximum(flagged, 1e-300)),
        }

    @cached_property
    def of_scores(self) -> dict[str, float]:
        odds, score, neg, pos = self.odds, self.score, self.neg, self.pos
        both, p = neg + pos, pos.sum()
        tenth = np.minimum(score * 10, 9).astype(int)

        def intercept(slope: float) -> float:
            return brentq(lambda a: both @ expit(a + slope * odds) - p, -99, 99)

        def tilt(slope: float) -> float:
            return odds @ (pos - both * expit(intercept(slope) + slope * odds))

        return self.ranking | {
            "ks": np.abs((pos / p - neg / neg.sum()).cumsum()).max(),
            "brier": pos @ (1 - score) ** 2 + neg @ score**2,
            "log_loss": pos @ np.logaddexp(0, -odds) + neg @ np.logaddexp(0, odds),
            "ece": np.abs(np.bincount(tenth, pos - both * score)).sum().round(5),
            "calibration_intercept": intercept(1),
            "calibration_slope": brentq(tilt, -3, 9, xtol=1e-6),
            "oe_ratio": p / (both @ score),
        }

    def truth(self, cutoff: float) -> dict[str, float]:
        return self.at(cutoff) | self.of_scores
