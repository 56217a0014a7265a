"""Each bootstrap interval, against a bootstrap written from docs/methods.md.

Samples have at most 512 rows and 64 distinct scores, so that the product approximates nothing.
"""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats

import evalpipe
from tests.measure.by_definition import (
    DRAWS,
    PRECISE,
    Z,
    central,
    ends,
    exponential_sums,
    from_counts,
    near,
    one,
    ordered_pairs,
    sample,
)


def by_score(y, s):
    """The distinct scores from the highest down, and the positives and negatives at each."""
    scores = np.unique(s)[::-1]
    return scores, *((s[y == k, None] == scores).sum(axis=0) for k in (1, 0))


def redrawn(pos, neg):
    """Each class gains half a row on average, which has the other class's scores."""
    added = exponential_sums([[0.5], [0.5]], seed=3)
    return (
        exponential_sums(pos, seed=1) + added[:, 0] * neg / neg.sum(),
        exponential_sums(neg, seed=2) + added[:, 1] * pos / pos.sum(),
    )


def ks(pos, neg):
    recall, fpr = (x.cumsum(-1) / x.sum(-1, keepdims=True) for x in (pos, neg))
    return np.abs(recall - fpr).max(-1)


def average_precision(pos, neg):
    return (pos * pos.cumsum(-1) / (pos + neg).cumsum(-1)).sum(-1) / pos.sum(-1)


def recalibrations(y, s):
    """The intercept and the slope, each with its sandwich error."""
    odds, ones, logistic = special.logit(s), np.ones(len(y)), sm.families.Binomial()
    models = sm.GLM(y, ones, logistic, offset=odds), sm.GLM(y, np.c_[ones, odds], logistic)
    fits = [model.fit(cov_type="HC0") for model in models]
    return [(fit.params[-1], fit.bse[-1]) for fit in fits]


@pytest.mark.parametrize("confidence", [0.95, 0.8])
def test_metrics_of_the_confusion_matrix_have_the_percentiles_of_jeffreys_posterior(confidence):
    counts = np.array([14, 2, 9, 35])
    found = evalpipe.evaluate(
        *from_counts(*counts),
        metrics={"profit": "10 * tp - 3 * fp"},
        costs={"fp": 1, "fn": 5},
        thresholds=0.5,
        intervals=PRECISE | {"confidence": confidence},
    ).estimates
    tp, fn, fp, tn = stats.dirichlet.rvs(counts + 0.5, 5 * DRAWS, random_state=1).T
    chance = (tp + fn) * (tp + fp) + (tn + fp) * (tn + fn)
    posterior = {
        "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "kappa": (tp + tn - chance) / (1 - chance),
        "net_benefit": tp - fp,
        "expected_cost": fp + 5 * fn,
        "profit": 60 * (10 * tp - 3 * fp),
    }
    for metric, draws in posterior.items():
        assert ends(one(found, metric)) == near(central(draws, confidence), draws.std()), metric
        assert one(found, metric)["se"] == pytest.approx(draws.std(), rel=0.03), metric


def test_an_interval_reaches_half_an_error_past_a_value_that_no_replicate_reaches():
    found = evalpipe.evaluate(
        *from_counts(20, 0, 0, 20), metrics={"net": "tp + tn - fp - fn"}, intervals=PRECISE
    )
    # The share of errors is Beta(1, 41), and each error costs 2.
    error = 2 * 40 * stats.beta.std(1, 41)
    assert one(found.estimates, "net")["high"] - 40 == pytest.approx(error / 2, rel=0.05)


@pytest.mark.parametrize(
    ("statistic", "positives", "negatives", "apart"),
    [(ks, 10, 150, 0.5), (average_precision, 15, 30, 0.3)],
)
def test_ks_and_average_precision_allow_for_their_bias(statistic, positives, negatives, apart):
    y, s = sample(positives, negatives, apart, step=0.005)
    _, pos, neg = by_score(y, s)
    value, draws = statistic(pos, neg), statistic(*redrawn(pos, neg))
    bias, error = draws.mean() - value, draws.std()
    assert bias > error / 5, "the sample must have a bias that the tolerance cannot hide"
    power, times = (1 / 3, 2) if statistic is ks else (2 / 3, 1)
    low, high = central(draws) - [2 * bias + 1.5 * error * (error / value) ** power, times * bias]
    expected = value + (np.array([low, high]) - value) * stats.t.ppf(0.975, positives - 1) / Z
    expected[0] -= 0.5 / positives * (statistic is ks)  # half of one of its steps
    found = evalpipe.evaluate(y, s, intervals=PRECISE).estimates
    assert ends(one(found, statistic.__name__)) == near(expected, error)


@pytest.fixture(scope="module")
def strong():
    y, s = sample(12, 48, apart=1.5, seed=1)
    return y, s, evalpipe.evaluate(y, s, intervals=PRECISE).estimates


def test_observed_over_expected_has_plain_percentiles(strong):
    y, s, found = strong
    scores, *counts = by_score(y, s)
    pos, neg = redrawn(*counts)
    draws = pos.sum(axis=1) / ((pos + neg) @ scores)
    assert ends(one(found, "oe_ratio")) == near(central(draws), draws.std())


def test_the_calibration_intercept_and_slope_have_the_errors_of_a_logistic_regression():
    y, s = sample(200, 300, step=0.1)
    found = evalpipe.evaluate(y, s, intervals=PRECISE).estimates
    for name, (_, error) in zip(("intercept", "slope"), recalibrations(y, s), strict=True):
        assert one(found, f"calibration_{name}")["se"] == pytest.approx(error, rel=0.03), name


def test_the_calibration_intercept_and_slope_are_within_t_errors(strong):
    y, s, found = strong
    # The intercept rests on the 12 positives, and the slope on those among the negatives' scores.
    degrees = {"intercept": 11, "slope": 2 + 4 * 12 * (1 - ordered_pairs(y, s).mean())}
    for name, (value, _) in zip(degrees, recalibrations(y, s), strict=True):
        estimate = one(found, f"calibration_{name}")
        expected = stats.t.interval(0.95, degrees[name], value, estimate["se"])
        assert ends(estimate) == pytest.approx(expected, abs=1e-6), name


@pytest.mark.parametrize(
    ("metric", "loss"),
    [("brier", lambda y, s: (y - s) ** 2), ("log_loss", lambda y, s: -np.log(abs(1 - y - s)))],
)
def test_a_loss_gains_half_a_row_with_a_wrong_label_and_half_a_row_with_no_loss(
    strong, metric, loss
):
    y, s, found = strong
    weights = exponential_sums(np.r_[np.ones(60), 0.5, 0.5])
    draws = weights @ np.r_[loss(y, s), loss(1 - y, s).mean(), 0] / weights.sum(axis=1)
    assert ends(one(found, metric)) == near(central(draws), draws.std())


def test_averages_over_large_classes_have_the_percentiles_of_the_averaged_draws():
    matrix = np.array([[150, 20, 10], [15, 40, 5], [8, 7, 15]]) * 10
    actual, predicted = (index.ravel().repeat(matrix.ravel()) for index in np.indices((3, 3)))
    config = {"dataset": {"target": "y"}, "models": {"m": {"predictions": "p"}}}
    found = evalpipe.run(config | {"intervals": PRECISE}, {"y": actual, "p": predicted}).estimates
    # Each class gains a third of a right row, and a third of a wrong one.
    drawn = exponential_sums(matrix + (1 + np.eye(3)) / 6)
    right, rows, flagged = drawn.diagonal(axis1=1, axis2=2), drawn.sum(axis=2), drawn.sum(axis=1)
    by_class = {"precision": right / flagged, "recall": right / rows}
    by_class["f1"] = 2 * right / (rows + flagged)
    for metric, values in by_class.items():
        for how, weights in (("macro", None), ("weighted", rows)):
            draws = np.average(values, axis=1, weights=weights)
            name = f"{metric}_{how}"
            # Which rows share a bucket moves each end by about a tenth of an error.
            expected = pytest.approx(central(draws), abs=0.15 * draws.std())
            assert ends(one(found, name)) == expected, name


def test_macro_roc_auc_has_the_error_of_the_mean_of_its_classes():
    random = np.random.default_rng(0)
    y = np.arange(450) % 3
    s = (random.normal(size=(450, 3)) + np.eye(3)[y]).round()
    influence, aucs = np.zeros(450), []
    for k in range(3):
        pairs = ordered_pairs(y == k, s[:, k])
        aucs.append(pairs.mean())
        influence[y == k] += (pairs.mean(axis=1) - aucs[k]) / 150 / 3
        influence[y != k] += (pairs.mean(axis=0) - aucs[k]) / 300 / 3
    found = evalpipe.evaluate(y, s, classes=[0, 1, 2], intervals={"replicates": 5000}).estimates
    low, high = ends(one(found, "roc_auc_macro"))
    assert low < np.mean(aucs) < high
    assert high - low == pytest.approx(2 * Z * np.linalg.norm(influence), rel=0.05)
