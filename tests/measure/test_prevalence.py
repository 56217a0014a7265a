"""`dataset.prevalence`: rows that were sampled by outcome, reported at the share in use."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from evalpipe.errors import InputError
from evalpipe.report.first_page.evidence import prevalence
from evalpipe.report.view import View

# Sensitivity 0.9 and specificity 0.95, on 400 rows of each class.
TABLE = {"y": np.repeat([1, 0], 400), "s": np.repeat([0.9, 0.1, 0.9, 0.1], [360, 40, 20, 380])}


@pytest.fixture(scope="module")
def in_use(assess):
    return assess(TABLE, dataset={"prevalence": 0.04})


def case_control(scored, rows, prevalence=0.05):
    """As many rows of each class, with scores that are calibrated at this prevalence."""
    columns = scored(rows, 0.5)
    return columns | {"s": expit(logit(columns["s"]) + logit(prevalence))}


def test_precision_follows_bayes_rule_with_the_logit_interval(in_use, pick):
    """The error of its log odds is that of a likelihood ratio: both classes are binomial."""
    value = 0.9 * 0.04 / (0.9 * 0.04 + 0.05 * 0.96)
    error = np.sqrt(0.1 / 360 + 0.95 / 20)
    found = pick(in_use.estimates, "precision")
    assert found.value == pytest.approx(value)
    ends = expit(logit(value) + np.array([-1.96, 1.96]) * error)
    assert [found.low, found.high] == pytest.approx(ends, abs=0.006)


def test_a_metric_of_one_class_keeps_its_value_and_interval(in_use, assess, pick):
    plain = assess(TABLE)
    for metric in ("recall", "specificity"):
        ours, theirs = (pick(each.estimates, metric) for each in (in_use, plain))
        expected = pytest.approx([theirs.value, theirs.low, theirs.high], abs=1e-6)
        assert [ours.value, ours.low, ours.high] == expected


def test_the_classes_shares_add_no_error(assess, pick):
    """The share of rows that are flagged varies only by each class's own binomial error."""
    document = assess(TABLE, dataset={"prevalence": 0.5})
    error = np.sqrt(0.9 * 0.1 / 400 + 0.05 * 0.95 / 400) / 2
    flagged, ratio = (pick(document.estimates, x) for x in ("selection_rate", "oe_ratio"))
    assert flagged.high - flagged.low == pytest.approx(2 * 1.96 * error, rel=0.05)
    # The mean score is 0.1 + 0.8 × that share, which is 0.48.
    assert ratio.high - ratio.low == pytest.approx(2 * 1.96 * error * 0.8 * 0.5 / 0.48**2, rel=0.15)
    given = pick(document.estimates, "prevalence")
    assert (given.value, given.low) == (pytest.approx(0.5), None)


def test_the_first_page_says_so(in_use):
    (line,) = prevalence(View(in_use))
    assert "4% of cases" in line.text and "50%" in line.text


@pytest.mark.parametrize("streaming", [False, True])
def test_own_weights_hold_within_each_class(assess, pick, streaming):
    weight = np.repeat([1, 9, 1, 1], [360, 40, 20, 380])
    dataset = {"prevalence": 0.1, "weight": "w", "positive": 1}
    document = assess(TABLE | {"w": weight}, dataset=dataset, options={"streaming": streaming})
    assert pick(document.estimates, "precision").value == pytest.approx(0.05 / (0.05 + 0.045))


def test_the_test_rows_of_a_split_have_the_prevalence(assess, scored, pick):
    columns = scored(300) | {"side": np.repeat(["train", "test"], 150)}
    document = assess(
        columns,
        dataset={"prevalence": 0.02},
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        split={"method": "column", "column": "side", "test": "test"},
    )
    assert pick(document.estimates, "prevalence").value == pytest.approx(0.02)


def test_the_advice_asks_about_sampling_first_and_the_key_settles_it(assess, scored):
    columns = case_control(scored, 2000)
    (finding,) = (each for each in assess(columns).findings if each.code == "miscalibrated")
    assert finding.advice.index("dataset.prevalence") < finding.advice.index("calibrate")
    implied = float(finding.advice.split("about ")[1].split("%")[0])
    assert implied == pytest.approx(5, abs=0.7)
    weighted = assess(columns, dataset={"prevalence": 0.05})
    assert "miscalibrated" not in {each.code for each in weighted.findings}


def test_a_reference_sampled_in_other_shares_has_not_drifted(assess, scored):
    rows = pl.DataFrame(case_control(scored, 6000)).with_row_index("at")
    rows = rows.filter((pl.col("at") < 3000) | (pl.col("y") == 0) | (pl.col("at") % 4 == 0))
    document = assess(
        rows,
        dataset={"prevalence": 0.05, "where": "at >= 3000", "exclude": ["at"]},
        samples={"reference": {"where": "at < 3000"}},
    )
    assert document.drift and max(each.psi for each in document.drift) < 0.05


@pytest.mark.parametrize(
    ("labels", "keys", "cause"),
    [
        ([0, 1, 2] * 4, {"models": {"m": {"predictions": "p"}}}, "exactly two classes"),
        ([0, 1] * 6, {"for_each": "p"}, "every level"),
        ([1] * 12, {}, "one class"),
    ],
)
def test_it_is_refused_where_it_has_no_meaning(assess, labels, keys, cause):
    columns = {"y": labels, "s": np.linspace(0.1, 0.9, 12), "p": [0, 1, 2] * 4}
    with pytest.raises(InputError, match=cause):
        assess(columns, dataset={"prevalence": 0.1}, **keys)
