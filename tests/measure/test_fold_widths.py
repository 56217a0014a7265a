"""How cross-validation widens an interval, from scikit-learn's folds and docs/methods.md."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import evalpipe
from tests.measure.by_definition import (
    Z,
    auc_interval,
    delong_variance,
    ends,
    near,
    one,
    ordered_pairs,
    sample,
    wilson,
)

FOLDS, WIDER = 5, 1.1
INFLATION = 1 + FOLDS / (FOLDS - 1)  # Nadeau and Bengio's variance over the naive one
Y, S = sample(60, 240)
RIVAL = (S + np.random.default_rng(1).normal(0, 0.15, 300)).clip(0.05, 0.95).round(1)
PART = np.arange(300) % 2
TESTED = [test for _, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(S, Y)]
CONFIG = {
    "dataset": {"target": "y"},
    "models": {"given": {"scores": "s"}, "rival": {"scores": "rival"}},
    "thresholds": [0.3],
    "slices": ["part"],
}
DATA = {"y": Y, "s": S, "rival": RIVAL, "part": PART, "x": np.sin(np.arange(300))}


@pytest.fixture(scope="module")
def pooled():
    return evalpipe.run(CONFIG, DATA)


@pytest.fixture(scope="module")
def folded():
    """A trained model brings the folds, and the given scores are then judged on them too."""
    models = CONFIG["models"] | {"fit": {"estimator": "sklearn.dummy.DummyClassifier"}}
    return evalpipe.run(CONFIG | {"models": models, "split": {"method": "kfold"}}, DATA, jobs=1)


def fold_variance(values):
    return stats.sem(values) ** 2 * INFLATION


def test_a_proportion_has_the_pooled_interval_a_little_widened(folded):
    right = (S >= 0.3) == Y
    for level, rows in ((None, right), ("1", right[PART == 1])):
        accuracy = one(folded.estimates, "accuracy", model="given", level=level)
        assert ends(accuracy) == pytest.approx(wilson(rows.mean(), len(rows), Z * WIDER))


def test_the_prevalence_owes_nothing_to_the_folds(folded):
    assert ends(one(folded.estimates, "prevalence", model="given")) == pytest.approx(
        wilson(0.2, 300)
    )


def test_roc_auc_has_the_widened_interval_about_the_mean_of_the_folds(folded):
    values = [roc_auc_score(Y[test], S[test]) for test in TESTED]
    variance = delong_variance(ordered_pairs(Y, S))
    expected = auc_interval(np.mean(values), variance, 60, 240, Z * WIDER)
    assert ends(one(folded.estimates, "roc_auc", model="given")) == pytest.approx(expected)


def test_average_precision_also_reaches_down_by_its_excess_over_the_pooled_value(pooled, folded):
    values = [average_precision_score(Y[test], S[test]) for test in TESTED]
    plain = one(pooled.estimates, "average_precision", model="given")
    arms = (np.array(ends(plain)) - plain["value"]) * WIDER
    found = one(folded.estimates, "average_precision", model="given")
    assert np.mean(values) - plain["value"] > plain["se"] / 4
    expected = plain["value"] + arms[0], np.mean(values) + arms[1]
    assert ends(found) == near(expected, plain["se"])


def test_a_difference_has_nadeau_and_bengios_t_interval(folded):
    gain = [((RIVAL - Y) ** 2 - (S - Y) ** 2)[test].mean() for test in TESTED]
    expected = stats.t.interval(0.95, FOLDS - 1, np.mean(gain), fold_variance(gain) ** 0.5)
    assert ends(one(folded.comparisons, "brier", model="rival")) == pytest.approx(expected)


def test_a_difference_within_a_level_is_widened_by_the_expected_variance(pooled, folded):
    plain, wide = (one(r.comparisons, "recall", model="rival", level="1") for r in (pooled, folded))
    assert wide["high"] - wide["low"] == pytest.approx(2 * Z * plain["se"] * INFLATION**0.5)
