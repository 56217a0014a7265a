import numpy as np
import pytest
from sklearn.datasets import make_classification


@pytest.fixture(scope="module")
def data(scored):
    return scored(2000) | {"w": np.random.default_rng(1).integers(1, 4, 2000)}


@pytest.fixture(scope="module")
def document(assess, data):
    return assess(data, dataset={"weight": "w"}, costs={"fp": 1, "fn": 4})


def test_counts_and_costs_at_every_cutoff_are_exact(data, document):
    (curve,) = document.curves
    flagged = data["s"] >= np.array(curve.cutoff)[:, None]
    tp, fp = (flagged @ (data["w"] * (data["y"] == k)) for k in (1, 0))
    assert (curve.tp, curve.fp) == (tp.tolist(), fp.tolist())
    cost = (fp + 4 * (tp[-1] - tp)) / data["w"].sum()
    assert curve.metrics["expected_cost"].value == pytest.approx(cost)


def test_the_decision_curve_is_net_benefit_at_each_probability(data, document):
    (curve,) = document.decision_curves
    t = np.array(curve.probability)[:, None]
    worth = np.where(data["y"], 1, -t / (1 - t)) * data["w"] / data["w"].sum()
    assert curve.treat_all == pytest.approx(worth.sum(axis=1))
    assert curve.net_benefit.value == pytest.approx((worth * (data["s"] >= t)).sum(axis=1))


def test_gains_and_reliability_by_tenths(assess, scored):
    data = scored(1000)
    document, order = assess(data), np.argsort(data["s"])
    y, s = (data[name][order].reshape(10, 100) for name in "ys")
    (gains,), (calibration,) = document.gains, document.calibration
    found = y.sum(axis=1)[::-1].cumsum() / y.sum()
    assert gains.recall.value == pytest.approx(found)
    assert gains.lift.value == pytest.approx(found / np.linspace(0.1, 1, 10))
    assert calibration.observed.value == pytest.approx(y.mean(axis=1))
    assert calibration.predicted == pytest.approx(s.mean(axis=1))
    assert calibration.rows == [100] * 10
    bars = np.histogram(s[y == 1], np.linspace(0, 1, 21))[0]
    assert calibration.positive_histogram == pytest.approx(bars / y.sum())


def test_moving_the_threshold_matches_the_recall_that_resampling_bought(assess, pick):
    x, y = make_classification(1200, 5, weights=[0.9], flip_y=0.05, random_state=0)
    document = assess(
        {"y": y, **{f"x{i}": x[:, i] for i in range(5)}},
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        resampling=["none", "oversample"],
    )
    moved = pick(document.moved_thresholds, "recall")
    bought = pick(document.estimates, "recall", resampling="oversample")
    assert moved.value == pytest.approx(bought.value, abs=0.04)
    assert moved.cutoff < 0.3
    assert "resampling-hurts-calibration" in {finding.code for finding in document.findings}


def test_ties_leave_no_reliability_bin_with_a_few_rows(assess):
    scores = np.r_[np.full(66, 0.9), 0.8, np.full(31, 0.5), 0.1, 0.1]
    (calibration,) = assess({"y": np.arange(100) % 2, "s": scores}).calibration
    assert calibration.rows == [34, 66]


def test_the_interval_of_a_lift_is_never_negative(assess):
    """The only two positives rank last, so the first tenths have a lift of 0."""
    (gains,) = assess({"y": [1, 1] + [0] * 198, "s": np.linspace(0.01, 0.99, 200)}).gains
    assert gains.lift.value[0] == 0
    assert min(gains.lift.low) == 0
