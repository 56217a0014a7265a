import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evalpipe
from evalpipe.checks.catalogue import CODES
from evalpipe.checks.check import Check, Code, Need, Unmet
from evalpipe.checks.summary import with_checks
from evalpipe.errors import InputError
from evalpipe.results.statistics import Records
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def inverted(scored):
    columns = scored(600)
    return columns | {"s": 1 - columns["s"]}


@pytest.mark.parametrize(
    ("fail_on", "failed_on"),
    [
        (["critical"], {"inverted-scores"}),
        (["warning"], {"inverted-scores", "miscalibrated"}),
        (["miscalibrated", "overfit"], {"miscalibrated"}),
        (["overfit"], set()),
    ],
)
def test_fail_on_takes_codes_and_severities(assess, inverted, fail_on, failed_on):
    document = assess(inverted, fail_on=fail_on)
    assert set(document.failed_on) == failed_on
    # No model was trained, so `overfit` could not be checked.
    assert document.verdict == ("fail" if failed_on else "inconclusive")


def test_a_misspelt_code_is_refused(assess, inverted):
    with pytest.raises(InputError, match="weak-slice"):
        assess(inverted, fail_on=["weak_slices"])


def test_every_check_is_raised_clear_or_skipped(assess, inverted):
    status = {check.code: check.status for check in assess(inverted).checks}
    assert list(status) == [code.name for code in CODES]
    assert (status["inverted-scores"], status["few-positives"]) == ("raised", "clear")
    unseen = "target-leak duplicate-rows weak-slice overfit metric-changed score-drift best-of-many"
    assert {status[code] for code in unseen.split()} == {"skipped"}


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"split": {"method": "kfold"}}, "split"),
        ({"resampling": ["smote"]}, "resampling"),
        ({"gates": [{"metric": "auc", "min": 0, "threshold": "default"}]}, "gates[0].threshold"),
    ],
)
def test_a_key_with_no_effect_is_named(assess, scored, keys, named):
    (finding,) = [f for f in assess(scored(300), **keys).findings if f.code == "ignored-key"]
    assert f"config key {named} has" in finding.message


FIRST, SECOND = Code("first", "one fault"), Code("second", "another")


@pytest.mark.parametrize(
    ("results", "named"),
    [
        ([FIRST.clear()], "second"),
        ([FIRST.clear(), SECOND.clear(), Code("third", "").clear()], "third"),
        ([FIRST.clear(), SECOND.clear(), Records(curves=[])], "curves"),
    ],
)
def test_a_check_may_neither_stay_silent_nor_report_what_it_does_not_declare(results, named):
    with pytest.raises(RuntimeError, match=named):
        Check("trial", iter, codes=[FIRST, SECOND])(results)


@pytest.mark.parametrize("needs", [[], [Need("rows", lambda given: False, "No rows.")]])
def test_a_check_that_cannot_run_skips_each_of_its_codes(needs):
    given = [] if needs else [Unmet("rows", "No rows.")]
    checked = Check("trial", iter, needs, [FIRST, SECOND])(given)
    assert checked.check_results == [FIRST.skipped("No rows."), SECOND.skipped("No rows.")]
    assert [(each.analysis, each.lacks) for each in checked.skipped] == [("trial", "rows")]


def test_a_code_that_no_check_reports_on_is_an_error(assess, inverted):
    document = assess(inverted)
    rest = [each for each in document.check_results if each.code != "overfit"]
    with pytest.raises(RuntimeError, match="overfit"):
        with_checks(document.model_copy(update={"check_results": rest}))


def test_each_code_is_declared_once_and_has_a_section_in_the_manual():
    documented = re.findall(r"^## `(.+)`$", (ROOT / "docs/findings.md").read_text(), re.MULTILINE)
    assert sorted(code.name for code in CODES) == sorted(documented)


def test_a_result_says_which_candidate_it_is_about(assess, scored):
    columns = scored(600)
    columns |= {"turned": 1 - columns["s"], "said": (columns["s"] > 0.5) * 1}
    models = {"good": {"scores": "s"}, "bad": {"scores": "turned"}, "hard": {"predictions": "said"}}
    document = assess(columns, models=models)

    def statuses(code):
        own = [each for each in document.check_results if each.code == code]
        return [[each.status for each in own if each.covers(who)] for who in document.candidates]

    assert statuses("inverted-scores") == [["clear"], ["raised"], ["clear"]]
    assert statuses("no-better-than-baseline") == [["clear"], ["skipped"], ["clear"]]
    assert statuses("miscalibrated") == [["clear"], ["raised"], ["skipped"]]
    assert statuses("few-positives") == [["clear"]] * 3
    (summary,) = [each for each in document.checks if each.code == "unknown-labels"]
    assert (summary.status, summary.reason[-29:]) == ("clear", "Not checked for good and bad.")


def test_a_candidate_that_was_not_examined_is_named(assess, scored):
    document = assess(
        scored(600),
        models={"m": {"estimator": "sklearn.linear_model.LogisticRegression"}},
        resampling=["none", "class_weight"],
    )
    (summary,) = [each for each in document.checks if each.code == "overfit"]
    assert summary.reason.endswith("Not checked for m + class_weight.")


def test_with_one_class_there_is_no_balance_or_skill_to_check(assess):
    document = assess({"y": [1] * 60, "s": np.linspace(0.6, 0.9, 60)})
    skipped = {each.code for each in document.checks if each.status == "skipped"}
    assert {"class-imbalance", "inverted-scores", "looks-like-confidence"} <= skipped


def test_with_no_labels_only_the_checks_that_need_none_run(assess, scored):
    columns = scored(1200) | {"part": np.arange(1200) % 2}
    columns["y"] = [
        None if part else y for y, part in zip(columns["y"].tolist(), columns["part"], strict=True)
    ]
    words = ["alpha", "beta", "gamma", "delta", "omega", "kappa", "sigma"]
    drawn = np.random.default_rng(0).choice(words, (1200, 8))
    document = assess(
        columns | {"note": [" ".join(each) for each in drawn]},
        dataset={"where": "part = 1", "features": ["note"]},
        samples={"reference": {"where": "part = 0"}},
    )
    ran = {each.code for each in document.checks if each.status != "skipped"}
    # The only feature is prose. It can turn null, but is not compared for `feature-drift`.
    assert ran == {"score-drift", "expected-drop", "broken-feature", "ignored-key"}


@pytest.mark.parametrize(("encoders", "expected"), [([OneHotEncoder()], "clear"), ([], "skipped")])
def test_unknown_levels_are_clear_only_if_the_model_records_some(encoders, expected):
    rows = pd.DataFrame({"y": [0, 1, 1] * 40, "code": [1, 2, 3] * 40})
    model = make_pipeline(*encoders, LogisticRegression()).fit(rows[["code"]], rows["y"])
    results = evalpipe.run({"dataset": {"target": "y"}}, rows, fitted={"m": model})
    assert results.checks.filter(code="unknown-levels")["status"].item() == expected
