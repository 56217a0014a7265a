"""Findings follow the sampling design: neither a false alarm nor a miss, on cases of each kind."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom

import evalpipe
from benchmarks.coverage.running import FEW_REPLICATES, judged, measured, raises, watched


def calibration(columns, **keys):
    return measured(columns, ["calibration"], **keys, **FEW_REPLICATES)


@pytest.mark.parametrize(("positives", "expected"), [(68, False), (95, True)])
def test_a_case_control_sample_is_tested_on_its_unweighted_labels(positives, expected):
    # A risk of 0.1 is 20 · 0.1 / (20 · 0.1 + 0.9) = 0.69 among the rows kept.
    label = np.arange(100) < positives
    columns = {"y": label, "s": np.full(100, 0.1), "w": np.where(label, 1, 20)}
    document = calibration(columns, dataset={"weight": "w"})
    assert raises(document, "miscalibrated") == expected


def test_a_few_positives_with_no_sampled_negative_are_no_evidence():
    assert binom.sf(9, 10, 20 * 0.32 / (20 * 0.32 + 0.68)) > 0.3
    label = np.r_[np.arange(1000) < 513, np.ones(10, dtype=bool)]
    columns = {"y": label, "s": np.repeat([0.05, 0.3], [1000, 10]), "w": np.where(label, 1, 20)}
    assert not raises(calibration(columns, dataset={"weight": "w"}), "miscalibrated")


@pytest.mark.parametrize("is_common", [False, True])
@pytest.mark.parametrize(
    ("events", "expected"), [(60, False), (80, False), (180, True), (10, True)]
)
def test_a_rare_outcome_is_judged_by_its_ratio(events, expected, is_common):
    label, risk = np.arange(30_000) < events, np.full(30_000, 0.002)
    columns = {"y": ~label, "s": 1 - risk} if is_common else {"y": label, "s": risk}
    assert raises(calibration(columns), "miscalibrated") == expected


@pytest.mark.parametrize(("claimed", "expected"), [(0.6, False), (0.9, True)])
def test_a_hard_level_is_weak_only_if_its_scores_deny_it(claimed, expected):
    # Level a is right in 60% of its rows, so its ROC AUC is 0.6. Level b's scores are all true.
    cells = [("a", claimed, 0.6), ("b", 0.9, 0.9), ("b", 0.6, 0.6), ("b", 0.9, 0.9)]
    table = pl.concat(
        pl.DataFrame({"y": (np.arange(500) < right * 500) == high, "g": level}).with_columns(
            s=score if high else 1 - score
        )
        for level, score, right in cells
        for high in (True, False)
    )
    document = measured(table.to_dict(), ["slices"], slices=["g"], **FEW_REPLICATES)
    assert raises(document, "weak-slice") == expected


@pytest.mark.parametrize(("first", "expected"), [(0, False), (960, True)])
def test_postcodes_drift_only_if_they_are_other_postcodes(first, expected):
    random = np.random.default_rng(0)
    document = watched(
        *(
            {
                "s": random.random(4000),
                "code": [f"P{x}" for x in random.integers(960, size=4000) + k],
            }
            for k in (0, first)
        )
    )
    (drift,) = (each for each in document.drift if each.column == "code")
    assert drift.drifted == expected
    assert drift.low > 0.25 if expected else drift.high < 0.25


@pytest.mark.parametrize("model", [{}, {"higher": "negative"}])
@pytest.mark.parametrize("order", [1, -1])
def test_thirds_stored_to_five_decimals_have_not_moved(model, order):
    full = np.repeat([1 / 3, 2 / 3], [600, 400])
    days = [{"y": np.arange(1000) % 3 == 0, "s": each} for each in (full, full.round(5))[::order]]
    keys = {"models": {"m": {"scores": "s", **model}}, "thresholds": [0.5], **FEW_REPLICATES}
    before, after = (measured(day, ["curves"], **keys) for day in days)
    assert judged(after, [before]).history.drift[0].psi == 0
    assert watched(*days).drift[0].psi == 0


@pytest.mark.parametrize("sampled", [3000, 2500])
def test_the_order_of_a_large_reference_changes_no_expectation(monkeypatch, sampled):
    monkeypatch.setattr("evalpipe.checks.drift.row_sample.SAMPLED_ROWS", sampled)
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 3000)).round(1)
    rows = {"y": random.random(3000) < expit(x.sum(axis=0)), "s": expit(x[0]), "x": x[1]}
    latest = {"s": rows["s"][:500], "x": rows["x"][:500] + 1}
    one, other = (
        [each.value for each in watched({k: v[order] for k, v in rows.items()}, latest).expected]
        for order in (np.arange(3000), random.permutation(3000))
    )
    assert one
    assert one == pytest.approx(other, abs=1e-12)


def tree(seed):
    params = {"splitter": "random", "max_depth": 2, "random_state": seed}
    return {"estimator": "sklearn.tree.DecisionTreeClassifier", "params": params}


def logistic(strength):
    return {"estimator": "sklearn.linear_model.LogisticRegression", "params": {"C": strength}}


@pytest.mark.parametrize(("model", "is_random"), [(tree, True), (logistic, False)])
def test_two_random_fits_are_not_called_two_methods(model, is_random):
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    table = pl.DataFrame({"y": random.random(300) < expit(2 * x), "x": x})
    config = {"dataset": {"target": "y"}, "models": {"a": model(1), "b": model(2)}}
    results = evalpipe.run(config | FEW_REPLICATES, table)
    sentence = "is partly random, so training afresh may change the result"
    assert (sentence in results.recommendation.reason) == is_random
    assert (sentence in results._repr_html_()) == is_random
