"""Intervals of a difference: between two models on the same rows, and between a slice's levels."""

import json

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

import evalpipe
from tests.measure.by_definition import (
    PRECISE,
    QUICK,
    delong_variance,
    ends,
    exponential_sums,
    near,
    one,
    ordered_pairs,
    sample,
)

Y, S = sample(80, 120, apart=1.8)
WORSE = (S + np.random.default_rng(1).normal(0, 0.4, 200)).clip(0.05, 0.95).round(1)


@pytest.fixture(scope="module")
def comparisons():
    intervals = PRECISE | {"confidence": 0.9}
    return evalpipe.evaluate(Y, {"first": S, "worse": WORSE}, intervals=intervals).comparisons


def test_roc_auc_and_gini_have_delongs_paired_interval(comparisons):
    gain = ordered_pairs(Y, WORSE) - ordered_pairs(Y, S)
    low, high = stats.norm.interval(0.9, gain.mean(), delong_variance(gain) ** 0.5)
    assert ends(one(comparisons, "roc_auc")) == pytest.approx((low, high))
    assert ends(one(comparisons, "gini")) == pytest.approx((2 * low, 2 * high))


def test_accuracy_has_agresti_and_mins_error(comparisons):
    gain = np.subtract((WORSE >= 0.5) == Y, (S >= 0.5) == Y, dtype=float)
    # Half a row is added to each of the four cells of the paired table.
    padded = np.cov(np.r_[gain, 1, -1, 0], aweights=np.r_[np.ones(200), 0.5, 0.5, 1], ddof=0)
    expected = stats.norm.interval(0.9, gain.mean(), np.sqrt(padded / 202))
    assert ends(one(comparisons, "accuracy")) == pytest.approx(expected)


def test_recall_has_the_error_of_the_paired_bootstrap(comparisons):
    weights = exponential_sums(np.ones(80))

    def recall(scores, seed):
        found, missed = exponential_sums([0.5, 0.5], seed).T
        return (weights @ (scores[Y == 1] >= 0.5) + found) / (weights.sum(axis=1) + found + missed)

    error = np.std(recall(WORSE, 2) - recall(S, 3))
    difference = np.mean(WORSE[Y == 1] >= 0.5) - np.mean(S[Y == 1] >= 0.5)
    expected = stats.norm.interval(0.9, difference, error)
    assert ends(one(comparisons, "recall")) == near(expected, error / 2)


def test_the_outcome_follows_the_adjusted_p_and_not_the_interval():
    y = np.arange(100) % 2
    flawed = np.where(np.arange(100) < 6, 1 - y, y)
    results = evalpipe.evaluate(y, {"perfect": y, "a": flawed, "b": flawed}, intervals=QUICK)
    found = one(results.comparisons, "accuracy", model="a")
    # Six rows differ, all one way: p is 2 / 2⁶, and there are two comparisons.
    assert (found["p"], found["p_adjusted"]) == pytest.approx((1 / 32, 1 / 16))
    assert found["high"] < 0
    assert found["outcome"] == "cannot tell apart"


def test_a_gap_has_newcombes_interval_corrected_for_every_pair_of_levels(tmp_path):
    # The level of 9 rows is too small to count, which leaves four levels and six pairs.
    levels = {"a": (90, 100), "b": (5, 10), "c": (30, 50), "d": (28, 40), "tiny": (0, 9)}
    found = np.concatenate([np.arange(rows) < hits for hits, rows in levels.values()])
    part = np.repeat(list(levels), [rows for _, rows in levels.values()])
    results = evalpipe.evaluate(
        np.ones(len(found), int),
        found * 1.0,
        slices={"part": part},
        intervals=QUICK,
        report={"sections": ["summary"]},
    )
    saved = json.loads(results.save(tmp_path).with_suffix(".json").read_text(encoding="utf-8"))
    (gap,) = [gap for gap in saved["gaps"] if gap["metric"] == "recall"]
    expected = confint_proportions_2indep(90, 100, 5, 10, method="newcomb", alpha=0.05 / 6)
    assert (gap["lowest_level"], gap["highest_level"]) == ("b", "a")
    assert ends(gap) == pytest.approx(expected)
