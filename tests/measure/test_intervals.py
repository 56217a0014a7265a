import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from evalpipe.intervals.proportion import wilson
from evalpipe.metrics import Catalogue

Z = stats.norm.ppf(0.975)


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize(("hits", "n"), [(59, 63), (0, 10), (10, 10), (5, 20), (900, 1000)])
def test_wilson_matches_statsmodels(hits, n):
    assert wilson(hits / n, n, Z) == pytest.approx(proportion_confint(hits, n, method="wilson"))


def test_one_event_gets_the_poisson_bound():
    assert wilson(1 / 25, 25, Z)[0] == pytest.approx(-np.log(0.95) / 25)
    assert wilson(24 / 25, 25, Z)[1] == pytest.approx(1 + np.log(0.95) / 25)


def test_wilson_covers_near_the_boundary():
    hits = np.arange(26)
    low, high = wilson(hits / 25, 25, Z)
    assert stats.binom.pmf(hits, 25, 0.995) @ ((low <= 0.995) & (high >= 0.995)) > 0.95


def test_delong_matches_the_pairwise_definition(assess, scored, pick):
    data = scored(120)
    y, s = data["y"], data["s"].round(1)
    right = (np.sign(s[y == 1, None] - s[y == 0]) + 1) / 2
    variance = sum(right.mean(axis).var(ddof=1) / right.shape[1 - axis] for axis in (0, 1))
    assert pick(assess({"y": y, "s": s}).estimates, "roc_auc").se == pytest.approx(variance**0.5)


def test_the_confidence_level_is_used(assess, pick):
    data = {"y": [1] * 40 + [0] * 40, "s": [0.9] * 30 + [0.1] * 50}
    recall = pick(assess(data, intervals={"confidence": 0.8}).estimates, "recall")
    assert (recall.low, recall.high) == pytest.approx(proportion_confint(30, 40, 0.2, "wilson"))
    assert recall.n == 40


def test_bootstrap_errors_match_closed_forms(assess, scored, pick):
    data = scored(20_000)
    y, s, estimates = data["y"], data["s"], assess(data).estimates
    assert pick(estimates, "brier").se == pytest.approx(stats.sem((s - y) ** 2), rel=0.12)
    halves = [stats.sem((s >= 0.5)[y == k]) / 2 for k in (0, 1)]
    assert pick(estimates, "balanced_accuracy").se == pytest.approx(np.hypot(*halves), rel=0.12)


def test_a_perfect_score_on_few_rows_has_a_wide_interval(assess):
    estimates = assess({"y": [0, 1] * 8, "s": [0.0, 1.0] * 8}).estimates
    defined = [
        e for e in estimates if e.value is not None and Catalogue()[e.metric].kind != "count"
    ]
    assert len(defined) > 20
    assert [e.metric for e in defined if width(e) < 0.03] == []


def test_copies_of_a_row_in_one_group_add_no_certainty(assess, scored):
    data = scored(300)
    copies = {name: column.repeat(8) for name, column in (data | {"g": np.arange(300)}).items()}
    grouped = assess(copies, dataset={"group": "g"}).estimates
    for once, many in zip(assess(data).estimates, grouped, strict=True):
        if once.method:
            assert 0.85 < width(many) / width(once) < 1.2, once


def test_equal_weights_give_the_unweighted_intervals(assess, scored):
    data = scored(200)
    weighted = assess(data | {"w": np.full(200, 7.0)}, dataset={"weight": "w"}).estimates
    for plain, same in zip(assess(data).estimates, weighted, strict=True):
        assert (same.low, same.high) == pytest.approx((plain.low, plain.high)), plain


def test_a_custom_total_has_the_error_of_a_sum(assess, scored, pick):
    data = scored(4000)
    document = assess(data, metrics={"profit": "100 * tp - 10 * fp"})
    earned = (data["s"] >= 0.5) * np.where(data["y"], 100, -10)
    profit = pick(document.estimates, "profit")
    assert profit.value == earned.sum()
    assert profit.se == pytest.approx(earned.std() * 4000**0.5, rel=0.12)


def test_a_curve_agrees_with_the_estimate_at_a_configured_cutoff(assess, scored, pick):
    document = assess(scored(3000), thresholds=[0.3137])
    (curve,) = document.curves
    at = curve.cutoff.index(0.3137)
    assert 150 < len(curve.cutoff) < 230
    assert (curve.tp[0], curve.fp[0], curve.fn[-1], curve.tn[-1]) == (0, 0, 0, 0)
    for id, band in curve.metrics.items():
        e = pick(document.estimates, id)
        assert (band.value[at], band.low[at], band.high[at]) == pytest.approx(
            (e.value, e.low, e.high)
        )


def test_one_positive_row_does_not_pin_down_a_slope_or_a_ranking(assess, scored, pick):
    scores = np.sort(scored(100, prevalence=0.02)["s"])
    estimates = assess({"y": np.arange(100) == 60, "s": scores}).estimates
    slope = pick(estimates, "calibration_slope")
    assert slope.high - slope.value == pytest.approx(stats.t.ppf(0.975, 1) * slope.se)
    assert pick(estimates, "ks").low == 0


def test_a_level_of_one_class_has_no_certain_precision(assess, pick):
    labels = ["a", "b", "c"] * 4 + ["a"] * 6
    document = assess(
        {"y": labels, "p": labels, "site": ["mixed"] * 12 + ["pure"] * 6},
        models={"m": {"predictions": "p"}},
        slices=["site"],
    )
    precision = pick(document.estimates, "precision_macro", level="pure")
    assert precision.low < 0.95 < precision.value == 1


def test_weighted_precision_is_undefined_if_only_an_absent_class_is_predicted(assess, pick):
    scores = {name: [0.7 if name == "d" else 0.1] * 6 for name in "abcd"}
    model = {"scores": {name: name for name in scores}}
    document = assess({"y": list("abcabc"), **scores}, models={"m": model})
    assert pick(document.estimates, "precision_weighted").value is None
