"""Samples, and interval formulas written from their definitions with no help from evalpipe."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

Z = stats.norm.ppf(0.975)
DRAWS = 20_000  # enough to fix the end of an interval to a few hundredths of an error
PRECISE = {"replicates": DRAWS}
QUICK = {"replicates": 100}


def one(frame, metric, **keys):
    """The only record with these keys. Level and class are null unless given."""
    keys = {"metric": metric, "level": None, "class": None, **keys}
    (found,) = frame.filter(pl.col(k).eq_missing(v) for k, v in keys.items()).to_dicts()
    return found


def ends(record):
    return record["low"], record["high"]


def near(expected, error):
    """Equal to within the noise of two bootstraps: a tenth of a standard error."""
    return pytest.approx(tuple(expected), abs=error / 10)


def from_counts(tp, fn, fp, tn):
    """Labels and scores that give this confusion matrix at a cutoff of 0.5."""
    counts = [tp, fn, fp, tn]
    return np.repeat([1, 1, 0, 0], counts), np.repeat([0.9, 0.1, 0.9, 0.1], counts)


def sample(positives, negatives, apart=1.2, step=0.05, seed=0):
    """Labels, and about calibrated probabilities that are multiples of `step`."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat([1, 0], [positives, negatives]))
    odds = np.log(positives / negatives) + apart * random.normal(apart * (y - 0.5))
    return y, (np.round(special.expit(odds) / step) * step).clip(step, 1 - step).round(4)


def wilson(share, rows, z=Z):
    """The two true shares from which the observed one lies z errors away."""
    k = z**2 / rows
    return tuple(np.sort(np.roots([1 + k, -2 * share - k, share**2])))


def ordered_pairs(y, s):
    """By [positive, negative]: 1 for a pair in the right order and a half for a tie."""
    return (np.sign(s[y == 1, None] - s[y == 0]) + 1) / 2


def delong_variance(pairs):
    return sum(stats.sem(pairs.mean(axis)) ** 2 for axis in (0, 1))


def auc_interval(auc, variance, positives, negatives, z=Z):
    """Newcombe's (2006) score interval, with his variance scaled towards the measured one."""

    def newcombe(theta):
        others = (positives + negatives) / 2 - 1
        shared = 1 + others * (1 - theta) / (2 - theta) + others * theta / (1 + theta)
        return theta * (1 - theta) * shared / (positives * negatives)

    # The model's variance counts for as much as one misordered row.
    misordered = min(positives, negatives) * min(auc, 1 - auc)
    scale = np.average([variance / newcombe(auc), 1], weights=[misordered, 1])

    def beyond(theta):
        return abs(theta - auc) - z * np.sqrt(scale * newcombe(theta))

    return optimize.brentq(beyond, 0, auc), optimize.brentq(beyond, auc, 1)


def exponential_sums(counts, seed=1):
    """Rubin's bootstrap: in each draw, the sum of so many exponential weights."""
    return np.random.default_rng(seed).gamma(counts, size=(DRAWS, *np.shape(counts)))


def central(draws, confidence=0.95):
    return np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2])
