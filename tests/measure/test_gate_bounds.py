"""Gates at their edges: upper bounds, exact ties, and which figure is read."""

import numpy as np
import pytest

import evalpipe
from tests.measure.by_definition import QUICK, from_counts, sample


def statuses(y, s, *gates, **options):
    results = evalpipe.evaluate(y, s, gates=list(gates), intervals=QUICK, **options)
    return results.gates["status"].to_list()


def test_an_upper_bound_is_judged_by_the_whole_interval():
    # Wilson's interval for 20 of 100 runs from 0.133 to 0.289.
    gates = [{"metric": "fpr", "max": most} for most in (0.13, 0.14, 0.28, 0.29)]
    found = statuses(*from_counts(40, 10, 20, 80), *gates)
    assert found == ["fail", "inconclusive", "inconclusive", "pass"]


def test_an_estimate_that_misses_its_bound_only_by_rounding_passes():
    # In floating point, 0.1 × 3 is more than 0.3.
    gate = {"metric": "own", "max": 0.3, "judge": "estimate"}
    assert statuses(*from_counts(40, 1, 3, 80), gate, metrics={"own": "0.1 * fp"}) == ["pass"]


def test_a_margin_lets_a_loss_rise_by_that_much():
    y = np.arange(2000) % 2
    # The Brier scores are 0.04 and 0.09, so the new model is worse by 0.05.
    scores = {"old": np.where(y, 0.8, 0.2), "new": np.where(y, 0.7, 0.3)}
    gate = {"metric": "brier", "model": "new", "versus": "old"}
    assert statuses(y, scores, *(gate | {"margin": m} for m in (0.06, 0.04))) == ["pass", "fail"]


@pytest.mark.parametrize(("resampling", "status"), [("none", "fail"), ("class_weight", "pass")])
def test_a_gate_reads_the_resampling_that_it_names(resampling, status):
    y, s = sample(80, 720, apart=0.8, step=0.01)
    config = {
        "dataset": {"target": "y"},
        "models": {"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        "resampling": ["none", "class_weight"],
        "gates": [{"metric": "recall", "min": 0.3, "resampling": resampling, "judge": "estimate"}],
        "intervals": QUICK,
    }
    gates = evalpipe.run(config, {"y": y, "x": s}, jobs=1).gates
    assert gates.select("resampling", "status").rows() == [(resampling, status)]
