"""The score interval of ROC AUC and Gini."""

import numpy as np
import pytest
from scipy import stats

import evalpipe
from tests.measure.by_definition import (
    QUICK,
    auc_interval,
    delong_variance,
    ends,
    one,
    ordered_pairs,
    sample,
)


@pytest.mark.parametrize(("apart", "confidence"), [(0.8, 0.95), (2.5, 0.95), (1.2, 0.8)])
def test_roc_auc_and_gini_have_the_score_interval_of_delongs_variance(apart, confidence):
    y, s = sample(30, 90, apart)
    pairs = ordered_pairs(y, s)
    variance, z = delong_variance(pairs), stats.norm.ppf((1 + confidence) / 2)
    low, high = auc_interval(pairs.mean(), variance, 30, 90, z)
    found = evalpipe.evaluate(y, s, intervals=QUICK | {"confidence": confidence}).estimates
    auc, gini = one(found, "roc_auc"), one(found, "gini")
    assert ends(auc) == pytest.approx((low, high))
    assert ends(gini) == pytest.approx((2 * low - 1, 2 * high - 1))
    assert (auc["se"], gini["se"]) == pytest.approx((variance**0.5, 2 * variance**0.5))


def test_a_perfect_ranking_has_newcombes_own_interval():
    y = np.arange(40) % 2
    auc = one(evalpipe.evaluate(y, y, intervals=QUICK).estimates, "roc_auc")
    low = auc["low"]
    variance = low * (1 - low) * (1 + 19 * (1 - low) / (2 - low) + 19 * low / (1 + low)) / 400
    assert (1 - low) / variance**0.5 == pytest.approx(stats.norm.ppf(0.975))
    assert auc["high"] == 1


def test_weights_enter_delongs_variance_squared():
    y, s = sample(40, 80)
    weight = np.random.default_rng(2).lognormal(0, 0.7, 120)
    pos, neg = (weight[y == k] / weight[y == k].sum() for k in (1, 0))
    pairs = ordered_pairs(y, s)
    auc = pos @ pairs @ neg
    variance = sum(
        share**2 @ (placed - auc) ** 2 / (1 - share @ share)
        for share, placed in ((pos, pairs @ neg), (neg, pos @ pairs))
    )
    found = one(evalpipe.evaluate(y, s, weight=weight, intervals=QUICK).estimates, "roc_auc")
    assert found["se"] == pytest.approx(variance**0.5)
    assert ends(found) == pytest.approx(
        auc_interval(auc, variance, 1 / pos.dot(pos), 1 / neg.dot(neg))
    )
