"""Each stored conclusion, on records small enough to be judged by hand."""

import polars as pl
import pytest

from evalpipe.checks.conclusions import with_conclusions
from evalpipe.results.curves import Band, DecisionCurve
from evalpipe.results.figures import Estimate
from evalpipe.results.monitoring import ColumnDrift, Expected, Fresh
from evalpipe.results.reviews import Disparity, Grade, Importance
from tests.report.cases import document, evaluated

LIVE = {"model": "live", "resampling": "none"}
DAYS = ["2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04"]


def concluded(case="with_history", **lists):
    return with_conclusions(document(case).model_copy(update=lists)).conclusions


def estimate(metric, low, high, **keys):
    return Estimate(**LIVE | keys, metric=metric, value=(low + high) / 2, low=low, high=high)


@pytest.mark.parametrize(
    ("off", "ratio", "error", "outcome"),
    [
        (True, (0.9, 1.1), 0.01, "miscalibrated"),
        (False, (0.5, 0.79), 0.01, "too high"),
        (False, (1.26, 1.9), 0.01, "too low"),
        (False, (0.6, 0.81), 0.05, "within tolerance"),
        (False, (1.24, 1.9), 0.05, "within tolerance"),
        (False, (0.9, 1.1), 0.051, "inconclusive"),
        (False, (0.9, 2.1), 0.01, "inconclusive"),
        (False, (0.49, 1.1), 0.01, "inconclusive"),
    ],
)
def test_calibration(off, ratio, error, outcome):
    tests = [document("with_history").calibration_tests[0].model_copy(update={"off": off})]
    estimates = [estimate("oe_ratio", *ratio), estimate("ece", 0, error)]
    (found,) = concluded(calibration_tests=tests, estimates=estimates).calibration
    assert found.outcome == outcome


@pytest.mark.parametrize(("upper", "singled_out"), [(0.69, 1), (0.71, 0)])
def test_a_class_is_weakest_by_its_upper_bound_and_only_if_another_is_above_it(upper, singled_out):
    bounds = {"Adelie": (0.0, 0.95), "Chinstrap": (0.5, upper), "Gentoo": (0.7, 0.9)}
    estimates = [estimate("recall", *ends, model="net", class_=x) for x, ends in bounds.items()]
    (ranking,) = concluded("multiclass", estimates=estimates).class_rankings
    assert ranking.classes == ["Chinstrap", "Gentoo", "Adelie"]
    assert ranking.singled_out == singled_out


@pytest.mark.parametrize(("ordered", "misses"), [(True, [(1, 1, 2), (2, 0, 1)]), (False, [])])
def test_only_ordered_grades_are_missed_by_a_distance(ordered, misses):
    frame = pl.DataFrame({"y": list("aaaabbc"), "guess": list("abbcabc")})
    dataset = {"classes": list("abc"), "ordered": ordered}
    found = evaluated(frame, dataset=dataset, models={"m": {"predictions": "guess"}}).conclusions
    assert [(x.steps, x.too_low, x.too_high) for x in found.grade_misses] == misses


@pytest.mark.parametrize(
    ("ends", "outcome"),
    [((0.01, 0.2), "better"), ((-0.01, 0.2), "cannot tell apart"), ((-0.2, -0.01), "worse")],
)
def test_net_benefit_is_judged_at_the_fixed_cutoff(ends, outcome):
    gain = Band(value=[0, sum(ends) / 2], low=[-1, ends[0]], high=[1, ends[1]])
    own = Band(value=[0, 0.2], low=[-1, 0.1], high=[1, 0.3])
    curve = DecisionCurve(
        **LIVE, probability=[0.1, 0.5], net_benefit=own, treat_all=[0, 0], over_all=gain
    )
    (found,) = concluded(decision_curves=[curve]).net_benefit
    assert (found.cutoff, found.against_all, found.against_none) == (0.5, outcome, "better")


def test_a_leading_feature_is_significant_and_names_those_that_overlap_it():
    bounds = [
        ("live", "age", 0.2, 0.4),
        ("live", "income", 0.1, 0.21),
        ("live", "noise", -0.1, 0.3),
        ("live", "region", 0.1, 0.19),
        ("idle", "age", -0.01, 0.4),
    ]
    importance = [
        Importance(model=model, features=[name], metric="roc_auc", value=high, low=low, high=high)
        for model, name, low, high in bounds
    ]
    (found,) = concluded(importance=importance).leading_features
    assert (found.model, found.features, found.rivals) == ("live", ["age"], [["income"]])


def test_the_largest_disparity_is_the_one_furthest_from_zero_at_its_nearer_end():
    def disparity(level, low, high, outcome="differs", threshold="default"):
        return Disparity(
            **LIVE,
            **dict.fromkeys(["ratio", "ratio_low", "ratio_high"]),
            slice="s",
            level=level,
            reference="r",
            metric="recall",
            difference=(low + high) / 2,
            difference_low=low,
            difference_high=high,
            threshold=threshold,
            outcome=outcome,
        )

    records = [
        disparity("wide", 0.05, 0.9),
        disparity("below", -0.3, -0.2),
        disparity("not significant", 0.4, 0.9, outcome="inconclusive"),
        disparity("of the scores", 0.5, 0.9, threshold=None),
    ]
    assert [x.level for x in concluded(disparities=records).largest_disparities] == ["below"]


def test_a_protected_column_that_is_a_feature_is_named():
    config = document("with_history").config
    config = config | {"dataset": {"features": ["SEX"]}, "fairness": [{"columns": ["sex", "age"]}]}
    assert concluded(config=config).protected_features == ["sex"]


def test_grades_rise_only_if_every_observed_risk_does():
    risks = {"rising": [0.1, None, 0.2], "level": [0.1, 0.1], "falling": [0.1, 0.3, 0.2]}
    grades = [
        Grade(model=model, grade=str(at), rows=1, events=0, observed=risk)
        for model, own in risks.items()
        for at, risk in enumerate(own)
    ]
    assert concluded(grades=grades).rising_grades == ["rising"]


@pytest.mark.parametrize(("upper", "extremes"), [(0.69, [(DAYS[1], DAYS[2])]), (0.71, [])])
def test_periods_differ_only_where_their_intervals_do_not_overlap(upper, extremes):
    bounds = [(0.0, 0.8), (0.5, upper), (0.7, 0.9), (0.65, 1.0)]
    periods = [
        estimate("roc_auc", *ends, slice="day", level=day)
        for day, ends in zip(DAYS, bounds, strict=True)
    ]
    assert [(x.lowest, x.highest) for x in concluded(periods=periods).period_ranges] == extremes


@pytest.mark.parametrize(
    ("drifted", "onsets"),
    [((1, 0, 1, 1), [(DAYS[2], True)]), ((1, 1, 1, 1), [(DAYS[0], False)]), ((0, 1, 1, 0), [])],
)
def test_drift_dates_from_the_start_of_its_unbroken_run(drifted, onsets):
    drift = [
        ColumnDrift(sample=None, period=day, column="age", psi=0.2, drifted=flag)
        for day, flag in zip(DAYS, drifted, strict=True)
    ]
    assert [(x.since, x.was_stable) for x in concluded(drift=drift).drift_onsets] == onsets


def test_the_track_record_takes_labelled_periods_that_the_expectation_was_not_fitted_on():
    fresh = Fresh(
        rows=400,
        first_time=None,
        last_time=None,
        reference_rows=400,
        reference="development",
        unit="day",
        volume=dict.fromkeys(DAYS, 100),
    )
    expected = [
        Expected(model="live", period=day, metric="roc_auc", value=0.8, low=0.75, high=0.85)
        for day in DAYS
    ]
    periods = [
        estimate("roc_auc", value, value, slice="day", level=day, n=rows)
        for day, value, rows in zip(DAYS, (0.82, 0.7, 0.1), (100, 90, 89), strict=False)
    ]
    (found,) = concluded(fresh=fresh, expected=expected, periods=periods).track_records
    assert (found.unit, found.compared, found.covered) == ("day", 2, 1)
    assert found.mean_absolute_error == pytest.approx((0.02 + 0.1) / 2)
    own_rows = fresh.model_copy(update={"reference": None})
    assert concluded(fresh=own_rows, expected=expected, periods=periods).track_records == []


def test_a_bound_of_zero_is_a_bound_and_a_missing_one_is_not():
    def ranges(*bounds):
        periods = [
            estimate("mcc", 0, 0, slice="day", level=day).model_copy(update=ends)
            for day, ends in zip(DAYS, bounds, strict=False)
        ]
        return [(x.lowest, x.highest) for x in concluded(periods=periods).period_ranges]

    assert ranges({"low": -0.2, "high": 0}, {"low": 0.3, "high": 0.5}) == [(DAYS[0], DAYS[1])]
    assert ranges({"low": -0.4, "high": -0.2}, {"low": None, "high": None}) == []
