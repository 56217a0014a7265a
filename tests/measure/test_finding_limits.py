"""Each finding on both sides of the limit that docs/findings.md gives it."""

import numpy as np
import pytest

import evalpipe
from tests.measure.by_definition import QUICK, from_counts


def severity(results, code):
    return dict(results.findings.select("code", "severity").rows()).get(code)


def evaluate(y, s, **options):
    return evalpipe.evaluate(y, s, intervals=QUICK, **options)


@pytest.mark.parametrize(
    ("positives", "expected"), [(9, "critical"), (10, "warning"), (49, "warning"), (50, None)]
)
def test_few_positives_are_under_fifty_and_critical_under_ten(positives, expected):
    assert severity(evaluate(*from_counts(positives, 0, 0, 100)), "few-positives") == expected


@pytest.mark.parametrize(("groups", "expected"), [(19, "warning"), (20, None)])
def test_few_groups_are_under_twenty(groups, expected):
    y = np.arange(groups * 10) % 2
    results = evaluate(y, y, group=np.arange(groups).repeat(10))
    assert severity(results, "few-positives") == expected


@pytest.mark.parametrize(("negatives", "expected"), [(90, None), (91, "info")])
def test_imbalance_is_more_than_nine_to_one(negatives, expected):
    assert severity(evaluate(*from_counts(10, 0, 0, negatives)), "class-imbalance") == expected


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.22, 0.82, None),
        (0.18, 0.78, None),
        (0.18, 0.82, None),
        (0.23, 0.83, "warning"),
        (0.17, 0.77, "warning"),
        (0.17, 0.83, "warning"),
        (0.2, 0.76, "warning"),
    ],
)
def test_miscalibration_is_a_gap_of_clearly_more_than_two_points(low, high, expected):
    # The risks are exactly 0.2 and 0.8, and each has a standard error of 0.003.
    y = np.repeat([1, 0, 1, 0], [12_000, 3000, 3000, 12_000])
    assert severity(evaluate(y, np.repeat([high, low], 15_000)), "miscalibrated") == expected


@pytest.mark.parametrize(
    ("weak", "others", "expected"),
    [(600, 615, None), (600, 625, "warning"), (972, 980, None), (968, 980, "warning")],
)
def test_a_weak_level_is_worse_by_two_points_or_by_half_as_many_errors(weak, others, expected):
    # With this many rows, each of these differences is far beyond chance.
    found = np.arange(100_000) % 1000 < np.repeat([weak, others], 50_000)
    part = np.repeat([0, 1], 50_000)
    results = evaluate(np.ones(100_000, int), found * 1.0, slices={"part": part})
    assert severity(results, "weak-slice") == expected


@pytest.mark.parametrize(
    ("right", "expected"), [(90, None), (87, "info"), (80, "info"), (77, "warning")]
)
def test_overfit_is_measured_from_the_top_of_the_interval(right, expected):
    # The tree is perfect in training. Its ROC AUC on test rows is `right` percent, ± 0.02.
    rows = np.arange(2200)
    y, tested = rows // 100 % 2, rows >= 200
    x = np.where(tested & (rows % 100 >= right), 1 - y, y)
    config = {
        "dataset": {"target": "y"},
        "models": {"m": {"estimator": "sklearn.tree.DecisionTreeClassifier"}},
        "split": {"method": "column", "column": "part", "test": "test"},
        "intervals": QUICK,
    }
    data = {"y": y, "x": x, "part": np.where(tested, "test", "train")}
    assert severity(evalpipe.run(config, data, jobs=1), "overfit") == expected
