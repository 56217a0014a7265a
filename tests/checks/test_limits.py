"""Each finding on both sides of the limit that docs/findings.md gives it."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

import evalpipe
from evalpipe.checks.diagnosis.importance import _dominant
from evalpipe.checks.levels.stratified import _Strata
from evalpipe.metrics import Catalogue
from evalpipe.results.reviews import Importance
from tests.checks.test_multiplicity import copies, levels, one_sided, status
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
    ("right", "expected"), [(89, None), (87, "info"), (80, "info"), (77, "warning")]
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


@pytest.mark.parametrize(("missing", "expected"), [(0, None), (9, "info"), (10, "warning")])
def test_dropped_rows_are_a_warning_from_one_percent(missing, expected):
    scores = [None] * missing + [0.2, 0.8] * 500
    assert severity(evaluate([0, 1] * 500, scores[:1000]), "rows-dropped") == expected


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (39, "inverted-scores"),
        (45, "no-better-than-baseline"),
        (55, "no-better-than-baseline"),
        (61, None),
    ],
)
@pytest.mark.parametrize("output", ["scores", "predictions"])
def test_skill_is_judged_by_the_whole_interval(assess, output, right, expected):
    # Both ROC AUC and balanced accuracy are `right` percent, give or take 7.
    table = levels((100, right, 100 - right))
    document = assess(table, models={"m": {output: "said"}}, intervals=QUICK)
    critical = [each.code for each in document.findings if each.severity == "critical"]
    assert critical == ([expected] if expected else [])


def test_scores_with_no_cutoff_are_judged_by_the_whole_interval_of_roc_auc(assess):
    models = {"m": {"scores": "said", "probability": False}}
    document = assess(levels((100, 54, 46)), models=models, intervals=QUICK)
    assert not document.thresholds
    assert status(document, "no-better-than-baseline") == "raised"


@pytest.mark.parametrize(
    ("lowest", "positives", "separation", "expected"),
    [
        (0.5, 400, 0, "critical"),
        (0.49, 400, 0, None),
        (0.5, 580, 0, "critical"),
        (0.5, 620, 0, None),
        (0.5, 400, 0.05, "critical"),
        (0.5, 400, 0.14, None),
    ],
)
def test_a_confidence_is_never_under_half_too_high_and_ranks_badly(
    lowest, positives, separation, expected
):
    # The mean score is about 0.7. A separation of 0.05 gives ROC AUC 0.62, and 0.14 gives 0.79.
    sides = [np.linspace(0.5, 0.9 - separation, rows) for rows in (positives, 1000 - positives)]
    scores = np.r_[sides[0] + separation, lowest, sides[1][1:]]
    results = evaluate(np.repeat([1, 0], [positives, 1000 - positives]), scores)
    assert severity(results, "looks-like-confidence") == expected


@pytest.mark.parametrize(
    ("models", "expected_maximum", "expected"), [(3, 0.846, "info"), (10, 1.539, "warning")]
)
def test_selection_bias_among_equals_is_the_expected_maximum(
    assess, models, expected_maximum, expected
):
    # That of so many standard normal draws, in standard errors of an accuracy of 0.8.
    random, y = np.random.default_rng(7), np.arange(2000) % 2
    said = {f"m{k}": y ^ (random.permutation(2000) < 400) for k in range(models)}
    document = assess(
        {"y": y, **said}, models={name: {"predictions": name} for name in said}, primary="accuracy"
    )
    assert document.luck[0].luck == pytest.approx(expected_maximum * np.sqrt(0.16 / 2000), rel=0.12)
    assert document.luck[0].value == pytest.approx(0.8 - document.luck[0].luck)
    assert [x.severity for x in document.findings if x.code == "best-of-many"] == [expected]


def test_a_winner_far_ahead_has_no_selection_bias(assess):
    random, y = np.random.default_rng(7), np.arange(2000) % 2
    said = {f"m{errors}": y ^ (random.permutation(2000) < errors) for errors in (200, 400, 401)}
    models = {name: {"predictions": name} for name in said}
    assert (
        status(assess({"y": y, **said}, models=models, intervals=QUICK), "best-of-many") == "clear"
    )


@pytest.mark.parametrize(
    ("false_alarms", "expected"), [(2300, "close"), (2450, "inconclusive"), (2600, "differs")]
)
def test_a_significant_disparity_must_also_be_large(assess, pick, false_alarms, expected):
    # The reference's rate is 0.2. The limits are a gap of 0.05, or a ratio of 1.25.
    assert one_sided(2000, 10_000, false_alarms, 10_000) < 1e-6
    document = assess(
        levels((10_000, 8000, 2000), (10_000, 8000, false_alarms)),
        models=copies(1, predictions="said"),
        fairness=[{"column": "g", "reference": "0"}],
        intervals=QUICK,
    )
    assert pick(document.disparities, "fpr", level="1").outcome == expected


@pytest.mark.parametrize("reference", ["0", "1"])
def test_a_large_gap_is_not_close_on_either_side_though_its_ratio_is(assess, pick, reference):
    document = assess(
        levels((5000, 4750, 1000), (5000, 4100, 1000)),  # recall is 0.95 and 0.82
        models=copies(1, predictions="said"),
        fairness=[{"column": "g", "reference": reference}],
        intervals=QUICK,
    )
    other = "1" if reference == "0" else "0"
    assert pick(document.disparities, "recall", level=other).outcome == "differs"


@pytest.mark.parametrize(("prevalence", "expected"), [(0.46, "clear"), (0.35, "raised")])
def test_resampling_hurts_from_an_intercept_of_a_fifth(assess, scored, prevalence, expected):
    # Balancing the classes moves the intercept by the log odds of the prevalence: 0.16, or 0.62.
    document = assess(
        scored(20_000, prevalence),
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        resampling=["none", "class_weight"],
        intervals=QUICK,
    )
    assert status(document, "resampling-hurts-calibration") == expected


@pytest.mark.parametrize(
    ("surest", "next_surest", "expected"),
    [(10, 10, "raised"), (4, 4, "raised"), (3, 3, "clear"), (10, 19, "clear"), (26, 26, "skipped")],
)
def test_doubtful_labels_are_a_level_floor_of_errors(assess, surest, next_surest, expected):
    row = np.arange(8000)
    answer, sure = row % 2, np.linspace(0.999, 0.98, 8000)
    wrong = row // 2 * 37 % 100 < np.where(row < 2800, surest, next_surest)
    columns = {"y": answer ^ wrong, "s": np.where(answer, sure, 1 - sure)}
    document = assess(columns, diagnose=["labels"], intervals=QUICK)
    assert document.label_doubts[0].contradicted == pytest.approx(surest / 100)
    assert status(document, "doubtful-labels") == expected


@pytest.mark.parametrize(
    ("losses", "margin", "is_raised"),
    [
        ([0.21, 0.1, 0.05], 0.01, True),
        ([0.19, 0.1, 0.05], 0.01, False),
        ([0.21, 0.1, 0.1, 0.1, 0.05], 0.01, False),
        ([0.21, 0.1, 0.05], 0.06, False),
    ],
)
def test_a_dominant_feature_costs_twice_the_next_and_two_fifths_of_all(losses, margin, is_raised):
    ranked = [
        Importance(
            model="m", features=["x"], metric="roc_auc", value=x, low=x - margin, high=x + margin
        )
        for x in losses
    ]
    result = _dominant(SimpleNamespace(catalogue=Catalogue()), "m", ranked)
    assert hasattr(result, "severity") == is_raised


def test_like_rows_are_compared_as_by_mantel_and_haenszel():
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    # By [level, stratum, no event or event].
    counts = np.array([[[370, 130], [880, 120]], [[1570, 430], [455, 45]]], dtype=float)
    statistic = tables.StratifiedTable(counts.transpose(0, 2, 1)).test_null_odds(True).statistic
    p = _Strata(counts, counts).p_value_of_excess(1.0, np.ones(2))
    assert p[0] == pytest.approx(norm.sf(np.sqrt(statistic)), rel=0.005)


def test_a_band_of_low_scores_is_not_a_weak_level(assess, scored, pick):
    columns = scored(4000)
    columns["band"] = np.where(columns["s"] < 0.3, "low", "high")
    document = assess(columns, slices=["band"], intervals=QUICK)
    assert pick(document.estimates, "recall", level="low").value == 0
    assert status(document, "weak-slice") == "clear"


@pytest.mark.parametrize(("above", "expected"), [(10_600, None), (11_200, "critical")])
def test_selective_labels_need_a_gap_of_a_tenth_of_the_share(above, expected):
    # Half of all the rows score high. Of the labelled half, 53% or 56% do.
    scores = np.repeat([0.75, 0.25, 0.25, 0.75], [above, 20_000 - above] * 2)
    labels = [0, 1] * 10_000 + [None] * 20_000
    assert severity(evaluate(labels, scores), "selective-labels") == expected


@pytest.mark.parametrize(("answers", "expected"), [([1, 2], "critical"), ([0, 1, 0, 7], "warning")])
def test_unknown_labels_are_critical_when_a_class_is_never_given(assess, answers, expected):
    columns = {"y": [0, 1] * 100, "said": np.resize(answers, 200)}
    document = assess(columns, models=copies(1, predictions="said"), intervals=QUICK)
    assert [x.severity for x in document.findings if x.code == "unknown-labels"] == [expected]


@pytest.mark.parametrize(("errors", "expected"), [(24, "clear"), (32, "raised")])
def test_a_weak_segment_has_three_tenths_more_errors_than_expected(assess, errors, expected):
    # The other rows have 18% errors, so all have 19.5% or 21.5%: ratios of 1.23 and 1.49.
    row = np.arange(40_000)
    broken, y = row < 10_000, row % 2
    wrong = row // 2 % 100 < np.where(broken, errors, 18)
    document = assess(
        {"y": y, "said": y ^ wrong, "feed": np.where(broken, "new", "old")},
        models=copies(1, predictions="said"),
        diagnose=["segments"],
        intervals=QUICK,
    )
    assert status(document, "weak-segment") == expected


def test_the_page_does_not_clear_labels_that_could_not_be_checked(scored, tmp_path):
    columns = scored(1000, prevalence=0.5, d=0.3)
    page = evaluate(columns["y"], columns["s"], diagnose=["labels"]).save(tmp_path).read_text()
    assert "wrong too often to show up wrong labels. In the" in page
