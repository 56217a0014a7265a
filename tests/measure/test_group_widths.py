"""The bootstrap over groups, against the sandwich variance and t on the groups."""

import numpy as np
import pytest
from scipy import stats

import evalpipe
from tests.measure.by_definition import PRECISE, auc_interval, ends, one, ordered_pairs

GROUPS, EACH = 10, 40
T = stats.t.ppf(0.975, GROUPS - 1)


@pytest.fixture(scope="module")
def clustered():
    """Each group is half positive, and each model is much better in some groups than in others."""
    random = np.random.default_rng(0)
    group, y = np.arange(GROUPS).repeat(EACH), np.arange(GROUPS * EACH) % 2
    skill = np.linspace(0.35, 0.95, GROUPS)
    scores = {
        name: np.where((random.random(len(y)) < chance[group]) == y, 0.8, 0.2)
        for name, chance in (("a", skill), ("b", random.permutation(skill)))
    }
    return y, scores, evalpipe.evaluate(y, scores, group=group, intervals=PRECISE)


def group_means(values):
    return values.reshape(GROUPS, EACH).mean(axis=1)


def test_percentiles_widen_to_the_t_interval_of_the_group_means(clustered):
    y, scores, results = clustered
    s = scores["a"]
    for metric, of_row in (("brier", (s - y) ** 2), ("balanced_accuracy", (s > 0.5) == y)):
        found, error = one(results.estimates, metric, model="a"), stats.sem(group_means(of_row))
        assert found["se"] == pytest.approx(error, rel=0.03), metric
        assert found["high"] - found["low"] == pytest.approx(2 * T * error, rel=0.04), metric


def test_roc_auc_has_the_score_interval_of_the_variance_between_groups(clustered):
    y, scores, results = clustered
    pairs = ordered_pairs(y, scores["a"])
    placed = (pairs.mean(axis=0) + pairs.mean(axis=1)).reshape(GROUPS, -1).mean(axis=1)
    error, auc = stats.sem(placed), one(results.estimates, "roc_auc", model="a")
    assert auc["se"] == pytest.approx(error, rel=0.03)
    expected = auc_interval(pairs.mean(), error**2, 200, 200, T)
    assert ends(auc) == pytest.approx(expected, abs=error / 10)


def test_a_difference_has_the_paired_t_interval_of_the_group_means(clustered):
    y, scores, results = clustered
    test = stats.ttest_rel(*(group_means((scores[name] - y) ** 2) for name in "ba"))
    low, high = test.confidence_interval()
    found = one(results.comparisons, "brier")
    assert ends(found) == pytest.approx((low, high), abs=(high - low) / 60)
