"""Wilson's interval: plain, on the Jaccard index, with weights and with groups."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

import evalpipe
from tests.measure.by_definition import QUICK, Z, ends, from_counts, one, sample, wilson


def estimates(y, s, confidence=0.95, **options):
    intervals = QUICK | {"confidence": confidence}
    return evalpipe.evaluate(y, s, intervals=intervals, **options).estimates


def test_recall_has_the_interval_that_newcombe_published():
    """Statistics in Medicine 17 (1998), page 857: 81 of 263, by the score method."""
    recall = one(estimates(*from_counts(81, 182, 5, 20)), "recall")
    assert ends(recall) == pytest.approx((0.2553, 0.3662), abs=5e-5)


@pytest.mark.parametrize("confidence", [0.8, 0.99])
def test_each_proportion_rests_on_its_own_denominator(confidence):
    found = estimates(*from_counts(40, 10, 25, 125), confidence)
    fractions = {
        "recall": (40, 50),
        "fnr": (10, 50),
        "precision": (40, 65),
        "npv": (125, 135),
        "specificity": (125, 150),
        "fpr": (25, 150),
        "accuracy": (165, 200),
        "error_rate": (35, 200),
        "prevalence": (50, 200),
        "selection_rate": (65, 200),
    }
    for metric, (hits, rows) in fractions.items():
        expected = proportion_confint(hits, rows, 1 - confidence, "wilson")
        assert ends(one(found, metric)) == pytest.approx(expected), metric


@pytest.mark.parametrize(
    ("hits", "rows", "poisson"), [(2, 50, True), (3, 50, False), (3, 51, True), (4, 51, False)]
)
def test_the_bound_near_zero_is_poissons(hits, rows, poisson):
    low, high = proportion_confint(hits, rows, method="wilson")
    if poisson:
        low = stats.chi2.ppf(0.05, 2 * hits) / 2 / rows
    found = estimates(*from_counts(hits, rows - hits, 5, 20))
    assert ends(one(found, "recall")) == pytest.approx((low, high))
    assert ends(one(found, "fnr")) == pytest.approx((1 - high, 1 - low))


def test_f1_has_the_interval_of_the_jaccard_index():
    f1 = one(estimates(*from_counts(40, 10, 25, 125)), "f1")
    jaccard = np.array(proportion_confint(40, 75, method="wilson"))
    assert ends(f1) == pytest.approx(tuple(2 * jaccard / (1 + jaccard)))
    # The delta method on 2 TP / (2 TP + errors), with 40 and 35 as Poisson counts.
    assert f1["se"] == pytest.approx(np.sqrt(40 * 70**2 + 35 * 80**2) / 115**2)


def test_weights_give_the_sample_size_of_the_sandwich_variance():
    y, s = sample(200, 200)
    right = (s >= 0.5) == y
    # Errors weigh more, so Kish's sample size, which ignores the outcome, would be too large.
    weight = np.random.default_rng(2).lognormal(0, 0.6, 400) * np.where(right, 1, 3)
    fit = sm.WLS(right * 1.0, np.ones(400), weight).fit(cov_type="HC0")
    share, error = fit.params[0], fit.bse[0]
    accuracy = one(estimates(y, s, weight=weight), "accuracy")
    assert accuracy["se"] == pytest.approx(error, rel=0.02)
    reach = Z * error / (share * (1 - share))
    expected = special.expit(special.logit(share) + np.array([-reach, reach]))
    assert ends(accuracy) == pytest.approx(tuple(expected), abs=error / 10)


def test_groups_give_korn_and_graubards_sample_size():
    group = np.arange(12).repeat(20)
    right = np.arange(240) % 20 < np.repeat([19, 4, 17, 12, 18, 6, 15, 19, 9, 16, 13, 18], 20)
    y = np.arange(240) % 2
    fit = sm.OLS(right * 1.0, np.ones(240)).fit(cov_type="cluster", cov_kwds={"groups": group})
    share, error = fit.params[0], fit.bse[0]
    accuracy = one(estimates(y, np.where(right, y, 1 - y), group=group), "accuracy")
    assert accuracy["se"] == pytest.approx(error, rel=0.01)
    expected = wilson(share, share * (1 - share) / error**2, stats.t.ppf(0.975, 11))
    assert ends(accuracy) == pytest.approx(expected, abs=error / 30)


def test_with_no_error_in_any_group_each_group_counts_as_one_row():
    y = np.arange(400) % 2
    accuracy = one(estimates(y, y, group=np.arange(40).repeat(10)), "accuracy")
    assert ends(accuracy) == pytest.approx(wilson(1, 40))
