"""The findings about history on both sides of their limits, with earlier runs saved to disk."""

import numpy as np
import pytest
from scipy import stats

import evalpipe
from tests.measure.by_definition import QUICK, from_counts

SCORES = {"m": {"scores": "s"}}


def run(data, history=None, models=SCORES, **dataset):
    config = {
        "dataset": {"target": "y", **dataset},
        "models": models,
        "intervals": QUICK,
        "report": {"sections": ["summary"]},
    }
    return evalpipe.run(config, data, history=history)


def counted(tp, fp):
    """A thousand rows of each class."""
    return dict(zip("ys", from_counts(tp, 1000 - tp, fp, 1000 - fp), strict=True))


def severity(results, code):
    return dict(results.findings.select("code", "severity").rows()).get(code)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A poor run, and then one with a recall of 0.7 that flags half the rows."""
    folder = tmp_path_factory.mktemp("reports")
    run(counted(400, 100)).save(folder)
    run(counted(700, 300)).save(folder)
    return folder


@pytest.mark.parametrize(("errors", "expected"), [(-0.2, None), (0.2, "warning")])
def test_a_change_is_tested_at_half_a_percent_over_six_metrics(history, errors, expected):
    # On the arcsine-root scale, a share of n rows has a variance of 1 / 4n.
    fall = (stats.norm.isf(0.005 / 6 / 2) + errors) * np.sqrt(2 / 4000)
    found = round(1000 * np.sin(np.arcsin(0.7**0.5) - fall) ** 2)
    assert severity(run(counted(found, 300), history), "metric-changed") == expected


def test_a_fall_warns_even_when_another_metric_rises(history):
    assert severity(run(counted(850, 450), history), "metric-changed") == "warning"


def test_only_the_latest_run_is_the_previous_one(history):
    assert severity(run(counted(700, 300), history), "metric-changed") is None
    assert severity(run(counted(400, 100), history), "metric-changed") == "warning"


@pytest.mark.parametrize(("more", "expected"), [(150, None), (160, "warning")])
def test_drift_starts_at_a_psi_of_a_tenth(history, more, expected):
    # From half the rows flagged to 65%, PSI is 0.15 ln(65 / 35) = 0.093. To 66% it is 0.106.
    assert severity(run(counted(700 + more, 300 + more), history), "score-drift") == expected


@pytest.mark.parametrize(
    ("role", "column"),
    [("group", np.arange(2000) % 20), ("weight", np.where(np.arange(2000) % 100, 1, 1e4))],
)
def test_drift_is_noise_when_groups_or_weights_leave_few_independent_rows(history, role, column):
    results = run(counted(860, 460) | {"x": column}, history, **{role: "x"})
    assert severity(results, "score-drift") is None


def test_drift_in_one_of_three_classes_is_enough(tmp_path):
    y = np.arange(900) % 3
    scores = np.random.default_rng(0).normal(size=(3, 900)) + np.eye(3)[:, y]
    data = {"y": y, **dict(zip("abc", scores, strict=True))}
    models = {"m": {"scores": dict(zip("012", "abc", strict=True))}}
    run(data, models=models).save(tmp_path)
    assert severity(run(data | {"b": data["b"] + 1}, tmp_path, models), "score-drift") == "warning"
