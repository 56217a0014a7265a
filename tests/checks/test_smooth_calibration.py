"""The smooth calibration curve, and the words for how far off it is."""

import numpy as np
import polars as pl
import pytest
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from evalpipe.report.first_page import topics
from evalpipe.report.sections.quality.calibration import calibration
from evalpipe.report.view import View
from evalpipe.tasks.wording import how_far_off


def natural_spline_fit(label, risk, at):
    """Maximum likelihood on the rows, with SciPy's natural splines at Harrell's five knots."""
    knots = np.quantile(logit(risk), [0.05, 0.275, 0.5, 0.725, 0.95])
    spline = CubicSpline(knots, np.eye(5), bc_type="natural")

    def basis(p):
        inside = logit(p).clip(knots[0], knots[-1])
        return spline(inside) + spline(inside, 1) * (logit(p) - inside)[:, None]

    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-10, max_iter=5000)
    fitted = model.fit(basis(risk), label).predict_proba(basis(risk))[:, 1]
    covariance = np.linalg.inv((basis(risk).T * fitted * (1 - fitted)) @ basis(risk))
    error = np.sqrt(np.einsum("ij,jk,ik->i", basis(at), covariance, basis(at)))
    return [expit(model.decision_function(basis(at)) + z * error) for z in (0, -1.96, 1.96)]


def test_the_curve_and_band_of_adnex_are_those_of_an_independent_fit(assess, shared_data):
    rows = pl.read_csv(shared_data / "adnex.csv").rename({"Outcome1": "y", "pmalwo": "s"})
    document = assess(rows)
    (curve,) = document.smooth_calibration
    expected = natural_spline_fit(rows["y"], rows["s"].to_numpy(), np.array(curve.predicted))
    assert curve.observed.value == pytest.approx(expected[0], abs=0.01)
    band = np.array([curve.observed.low, curve.observed.high])
    assert band == pytest.approx(np.array(expected[1:]), abs=0.02)
    # The risks average 39.5%, and 434 of 894 tumours were malignant.
    (finding,) = (each for each in document.findings if each.code == "miscalibrated")
    assert "about a fifth too low on average: 49% of the rows" in finding.message


def test_streaming_draws_the_same_curve(assess, scored):
    held, streamed = (
        assess(scored(3000), options={"streaming": x}).smooth_calibration[0] for x in (False, True)
    )
    assert streamed.observed.low == pytest.approx(held.observed.low)


def test_weights_bend_the_curve_as_copies_would(assess):
    random = np.random.default_rng(0)
    risk = random.uniform(0.05, 0.95, 30_000)
    label = (random.random(len(risk)) < risk).astype(int)
    weight = 1 + random.poisson(4 * risk * label)
    document = assess({"y": label, "s": risk, "w": weight}, dataset={"weight": "w"})
    (curve,) = document.smooth_calibration
    at = np.array(curve.predicted)
    assert curve.observed.value == pytest.approx(expit(logit(at) + np.log1p(4 * at)), abs=0.025)


def test_copies_within_a_group_do_not_narrow_the_band(assess, scored):
    rows = scored(500) | {"g": np.arange(500)}
    copied = {name: np.repeat(values, 6) for name, values in rows.items()}

    def width(columns, **dataset):
        band = assess(columns, dataset=dataset).smooth_calibration[0].observed
        return np.subtract(band.high, band.low)[10:-10].mean()

    assert width(copied, group="g") > 0.9 * width(rows) > 1.5 * width(copied)


def test_each_level_that_is_off_has_its_own_picture_and_direction(assess):
    random = np.random.default_rng(0)
    risk, site = random.uniform(0.05, 0.6, 9000), np.repeat(["Oslo", "Rome", "Bern"], 3000)
    label = random.random(9000) < risk * np.repeat([1, 1.5, 0.5], 3000)
    document = assess({"y": label, "s": risk, "site": site}, slices=["site"])
    curves = {each.level: each for each in document.smooth_calibration}
    assert set(curves) == {None, "Rome", "Bern"}
    rome, own = curves["Rome"], site == "Rome"
    expected = natural_spline_fit(label[own], risk[own], np.array(rome.predicted))[0]
    assert rome.observed.value == pytest.approx(expected, abs=0.01)
    section = calibration(View(document))
    captions = " ".join(each.caption for each in section.figures())
    assert section.conclusion.endswith("cannot be taken at face value in some groups.")
    assert "a third too low on average where site = Rome" in captions
    assert "times too high on average where site = Bern" in captions
    assert {"m, site = Rome", "m, site = Bern"} < {each.title for each in section.figures()}


def at_three_sites(assess, times):
    random = np.random.default_rng(0)
    risk, site = random.uniform(0.05, 0.5, 9000), np.repeat(["Bern", "Oslo", "Rome"], 3000)
    label = random.random(9000) < risk * np.repeat(times, 3000)
    return assess({"y": label, "s": risk, "site": site}, slices=["site"])


@pytest.mark.parametrize(("times", "worst"), [([1.3, 1.3, 0.4], "Rome"), ([0.4, 1.3, 1.3], "Bern")])
def test_the_first_page_names_the_level_that_is_most_clearly_off(assess, times, worst):
    (line,) = topics.calibration(View(at_three_sites(assess, times)))
    assert f"too high on average where site = {worst}" in line.text


@pytest.mark.parametrize(("times", "opposite"), [([1.9, 1.9, 0.5], True), ([1.5] * 3, False)])
def test_one_map_is_not_offered_as_a_cure_for_opposite_levels(assess, times, opposite):
    (advice,) = (
        x.advice for x in at_three_sites(assess, times).findings if x.code == "miscalibrated"
    )
    assert "`calibrate`" in advice
    assert ("opposite directions" in advice) == opposite


def test_a_rare_event_is_drawn_where_its_risks_lie(assess):
    random = np.random.default_rng(0)
    risk = 0.001 * random.lognormal(size=60_000)
    document = assess({"y": random.random(60_000) < 3 * risk, "s": risk})
    (curve,) = document.smooth_calibration
    truth = np.multiply(curve.predicted, 3)
    assert np.mean((curve.observed.low <= truth) & (truth <= curve.observed.high)) > 0.8
    assert next(calibration(View(document)).figures()).plot.x.domain[1] < 0.2
    assert max(curve.shares) < 0.3


def test_a_rare_event_s_error_does_not_read_as_none(assess):
    risk = np.repeat([0.001, 0.005], 20_000)
    label = np.r_[np.arange(20_000) < 21, np.arange(20_000) < 103]
    # The gaps are 1 and 3 in 20,000, which is 0.01 percentage points on average.
    section = calibration(View(assess({"y": label, "s": risk})))
    assert "off by 0.01 percentage points" in section.conclusion


def test_a_wrong_slope_is_not_called_wrong_on_average(assess):
    random = np.random.default_rng(0)
    log_odds = random.normal(size=5000)
    document = assess({"y": random.random(5000) < expit(log_odds), "s": expit(2 * log_odds)})
    (test,) = document.calibration_tests
    assert (test.off, test.on_average, test.spread) == (True, None, "too extreme")


@pytest.mark.parametrize(
    ("predicted", "observed", "words"),
    [
        (0.2, 0.3, "about a third too low"),
        (0.25, 0.2, "about a quarter too high"),
        (0.1, 0.2, "about 2 times too low"),
        (0.3, 0, "far too high"),
        (0, 0.3, "far too low"),
    ],
)
def test_the_size_is_relative_to_the_observed_rate(predicted, observed, words):
    assert how_far_off(predicted, observed) == words
