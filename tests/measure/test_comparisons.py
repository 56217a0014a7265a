import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

MODELS = {name: {"scores": name} for name in ("s", "close", "poor")}


@pytest.fixture(scope="module")
def rivals(scored):
    data, random = scored(800), np.random.default_rng(5)
    close = (data["s"] + random.normal(0, 0.02, 800)).clip(0.001, 0.999)
    return data | {"close": close, "poor": (data["s"] + 3 * random.random(800)) / 4}


@pytest.fixture(scope="module")
def comparisons(assess, rivals):
    return assess(rivals, models=MODELS).comparisons


def test_accuracy_gets_mcnemars_exact_test(rivals, comparisons, pick):
    right = [(rivals[name] >= 0.5) == rivals["y"] for name in ("s", "close")]
    found = pick(comparisons, "accuracy", model="close")
    assert found.p == pytest.approx(mcnemar(stats.contingency.crosstab(*right).count).pvalue)
    assert found.difference == pytest.approx(right[1].mean() - right[0].mean())


def test_roc_auc_gets_delongs_paired_test(rivals, comparisons, pick):
    y = rivals["y"] == 1
    gain = np.subtract(*(rivals[k][y, None] > rivals[k][~y] for k in ("poor", "s")), dtype=float)
    variance = sum(gain.mean(axis).var(ddof=1) / gain.shape[1 - axis] for axis in (0, 1))
    found = pick(comparisons, "roc_auc", model="poor")
    assert (found.difference, found.se) == pytest.approx((gain.mean(), variance**0.5))


def test_the_bootstrap_is_paired(rivals, comparisons, pick):
    losses = [(rivals[name] - rivals["y"]) ** 2 for name in ("s", "close")]
    found = pick(comparisons, "brier", model="close")
    assert found.se == pytest.approx(stats.sem(losses[1] - losses[0]), rel=0.12)
    assert found.se < stats.sem(losses[0]) / 5


def test_holm_adjusts_within_a_metric_and_decides_the_outcome(comparisons):
    for metric in ("roc_auc", "brier"):
        family = [c for c in comparisons if c.metric == metric]
        expected = multipletests([c.p for c in family], method="holm")[1]
        assert [c.p_adjusted for c in family] == pytest.approx(expected)
        assert [c.outcome for c in family] == ["cannot tell apart", "worse"]


def test_with_weights_or_groups_the_classical_tests_give_way(assess, rivals):
    for role in ("weight", "group"):
        document = assess(
            rivals | {"x": np.arange(800) // 4 + 1}, dataset={role: "x"}, models=MODELS
        )
        assert all("bootstrap" in c.method for c in document.comparisons)


def test_two_perfect_models_on_few_rows_are_not_proved_equal(assess):
    models = {"a": {"scores": "s"}, "b": {"scores": "t"}}
    document = assess({"y": [0, 1] * 10, "s": [0.1, 0.9] * 10, "t": [0.1, 0.9] * 10}, models=models)
    for c in document.comparisons:
        if c.metric in ("accuracy", "recall", "roc_auc", "f1"):
            assert (c.difference, c.p) == (0, 1)
            assert c.low < -0.03


def test_cross_validation_pools_counts_averages_auc_and_corrects_the_test(assess, pick):
    x, y = make_classification(200, 6, flip_y=0.2, random_state=0)
    document = assess(
        {"y": y, **{f"x{i}": x[:, i] for i in range(6)}},
        split={"method": "kfold", "folds": 5, "repeats": 2},
        models={
            "linear": {"estimator": "sklearn.linear_model.LogisticRegression"},
            "bayes": {"estimator": "sklearn.naive_bayes.GaussianNB"},
        },
    )
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    linear, bayes = (
        cross_validate(model, x, y, cv=folds, scoring=["roc_auc", "accuracy"])
        for model in (LogisticRegression(), GaussianNB())
    )
    accuracy = pick(document.estimates, "accuracy", model="linear")
    assert (accuracy.value, accuracy.n) == pytest.approx((linear["test_accuracy"].mean(), 200))
    auc = pick(document.estimates, "roc_auc", model="linear")
    assert auc.value == pytest.approx(linear["test_roc_auc"].mean())
    assert auc.se >= linear["test_roc_auc"].std(ddof=1) * (1 / 5 + 1 / 4) ** 0.5 - 1e-12
    gain = bayes["test_roc_auc"] - linear["test_roc_auc"]
    t = gain.mean() / (gain.std(ddof=1) * (1 / 10 + 1 / 4) ** 0.5)
    assert pick(document.comparisons, "roc_auc").p == pytest.approx(2 * stats.t.sf(abs(t), 9))


def test_folds_that_lack_a_class_are_no_evidence_of_a_difference(assess, pick):
    y = (np.arange(100) < 3).astype(int)
    x, s = np.random.default_rng(0).normal(size=(2, 100))
    document = assess(
        {"y": y, "x": x, "s": s},
        split={"method": "kfold", "folds": 10},
        models={"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}, "given": {"scores": "s"}},
    )
    first, second = (np.array(f.values, float) for f in document.folds if f.metric == "roc_auc")
    gain = (second - first)[np.isfinite(first)]
    t = gain.mean() / (gain.std(ddof=1) * (1 / 3 + 1 / 9) ** 0.5)
    assert len(gain) == 3
    assert pick(document.comparisons, "roc_auc").p == pytest.approx(2 * stats.t.sf(abs(t), 2))


def test_the_interval_of_a_difference_stays_within_what_is_possible(assess, pick):
    models = {"a": {"scores": "s"}, "b": {"scores": "t"}}
    document = assess({"y": [0, 1] * 5, "s": [0.9, 0.1] * 5, "t": [0.1, 0.9] * 5}, models=models)
    assert pick(document.comparisons, "recall").high == 1
    assert pick(document.comparisons, "error_rate").low == -1


def test_folds_of_one_class_each_are_named_as_the_reason_for_no_roc_auc(assess, pick):
    document = assess(
        {"y": np.arange(24) // 4 % 2, "g": np.arange(24) // 4, "x": np.sin(np.arange(24))},
        dataset={"group": "g"},
        split={"method": "kfold", "folds": 6, "stratify": False},
        models={"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}},
    )
    for metric in ("roc_auc", "average_precision"):
        assert "no fold has both" in pick(document.estimates, metric).note


def test_small_folds_do_not_flatter_ks_or_average_precision(assess, scored, pick):
    data = scored(600, prevalence=0.05, d=0.5)
    x, y = data["s"][:, None], data["y"]
    estimates = assess(
        data,
        split={"method": "kfold", "folds": 10},
        models={"m": {"estimator": "sklearn.naive_bayes.GaussianNB"}},
    ).estimates
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    p = cross_val_predict(GaussianNB(), x, y, cv=folds, method="predict_proba")[:, 1]
    assert pick(estimates, "ks").value == pytest.approx(stats.ks_2samp(p[y == 1], p[y == 0])[0])
    precision, pooled = pick(estimates, "average_precision"), average_precision_score(y, p)
    assert precision.low < pooled < precision.value
    assert f"pooled, it is {pooled:.2g}" in precision.note
