"""The page that gets signed, on rows whose faults are planted."""

import re

import numpy as np
import polars as pl
import pytest

from evalpipe.report.formats.html import render
from tests.laws.first_page import left_off, text_of_summary
from tests.report.cases import evaluated, page, scored

ONE_MODEL = {"m": {"scores": "s"}}


def run(rows, sections=("summary",), **keys):
    keys = {"models": ONE_MODEL, "report": {"sections": list(sections)}, **keys}
    return evaluated(pl.DataFrame(rows), **keys)


def first_page(results):
    return text_of_summary(render(results))


def counted(*groups):
    """Rows from (how many, the values of their columns)."""
    return [values for size, values in groups for _ in range(size)]


def review(*gates, **keys):
    rows = scored(skills=(1.0, 2.5), classes=(0, 1))
    return run(
        rows, models={"old": {"scores": "p0"}, "new": {"scores": "p1"}}, gates=list(gates), **keys
    )


SOUND = {"metric": "roc_auc", "model": "each", "min": 0.88}


def test_the_banner_is_the_recommended_models_when_only_another_fails():
    results = review(SOUND)
    assert (results.verdict, results.recommendation.model) == ("fail", "new")
    text = first_page(results)
    assert "Pass for new. The gate passed: ROC AUC ≥ 0.88. The run as a whole fails" in text
    assert "A gate failed. Required: ROC AUC ≥ 0.88. Observed: 0.7" in text
    assert left_off(results, text.replace("for old", "")) == ["the gate on roc_auc for old"]


@pytest.mark.parametrize(
    "keys", [{"gates": [{"metric": "volume", "min": 10_000}]}, {"fail_on": ["rows-dropped"]}]
)
def test_a_fault_of_the_data_is_not_hidden_by_a_model_that_passes(keys):
    rows = scored(skills=(1.0, 2.5), classes=(0, 1))
    rows = rows.with_columns(y=pl.when(pl.int_range(600) > 9).then("y"))
    gates = [SOUND | {"model": "new"}, *keys.get("gates", ())]
    models = {"old": {"scores": "p0"}, "new": {"scores": "p1"}}
    results = run(rows, models=models, **keys | {"gates": gates})
    assert '<p class="verdict fail">' in render(results)
    assert "Fail for this run." in first_page(results)


def test_a_gap_is_given_even_where_the_scores_foresee_it():
    # Calibrated in both plans: 80% of the rows given 0.8 leave, and 10% of those given 0.1.
    rows = counted(
        *((n, {"plan": "monthly", "s": 0.8, "y": y}) for n, y in ((320, 1), (80, 0))),
        *((n, {"plan": "monthly", "s": 0.1, "y": y}) for n, y in ((80, 1), (720, 0))),
        *((n, {"plan": "yearly", "s": 0.1, "y": y}) for n, y in ((60, 1), (540, 0))),
    )
    results = run(rows, ("summary", "slices"), slices=["plan"])
    assert results.status_of("weak-slice") == "clear"
    said = "m does worst where plan = yearly: it finds 0% of the “y = 1” cases, against 80% else"
    assert said in first_page(results)
    assert '<span class="status warning">Groups</span>' in render(results)
    assert "m falls behind on recall where plan = yearly" in render(results)


def crossed(rare=0):
    """Each column selects 50% of either level, and their crossing 70% or 30%."""
    cells = [("f", "home", 70), ("f", "abroad", 30), ("m", "home", 30), ("m", "abroad", 70)]
    return counted(
        *(
            (2 * share, {"sex": sex, "born": born, "s": s, "y": y})
            for sex, born, flagged in cells
            for s, share in ((0.9, flagged), (0.1, 100 - flagged))
            for y in (0, 1)
        ),
        (rare, {"sex": "f", "born": "at sea", "s": 0.9, "y": 1}),
        (rare and 40, {"sex": "m", "born": "at sea", "s": 0.9, "y": 1}),
    )


PROTECTED = [{"column": "sex", "reference": "f"}, {"column": "born", "reference": "home"}]


@pytest.mark.parametrize("slices", [[], [["sex", "born"]]])
def test_a_disparity_that_only_a_crossing_shows_is_found(slices):
    results = run(crossed(), fairness=PROTECTED, slices=slices)
    assert {each.slice for each in results.disparities if each.outcome == "differs"} == {
        "sex × born"
    }
    assert results.status_of("disparity") == "raised"
    assert re.search("By sex × born, it flags (30% .* 70%|70% .* 30%)", first_page(results))


def test_a_crossing_does_not_give_a_lone_row_away():
    results = run(crossed(rare=1), fairness=PROTECTED)
    shown = {x.level for x in (*results.estimates, *results.disparities) if x.slice == "sex × born"}
    assert shown and not {"f × at sea", "m × at sea"} & shown


def test_too_many_groups_are_not_crossed():
    a, b = np.random.default_rng(0).integers(15, size=(2, 300))
    results = run({"a": a, "b": b, "s": a / 15, "y": b % 2}, fairness=["a", "b"])
    assert {each.slice for each in results.disparities} == {"a", "b"}
    assert "'a' and 'b' have too many levels to be crossed." in results.dataset.notes


def test_understated_grades_raise_a_finding_and_have_a_line():
    grades = [("A", 0.01, 10), ("B", 0.05, 100), ("C", 0.2, 200)]
    rows = counted(
        *(
            (n, {"g": name, "s": risk, "y": y})
            for name, risk, events in grades
            for n, y in ((events, 1), (1000 - events, 0))
        )
    )
    results = run(rows, grades={"column": "g"}, fail_on=["understated-grade"])
    assert results.failed_on == ["understated-grade"]
    assert "understates the risk in grade “B”: it predicted 5.0%, and 10.0% was" in first_page(
        results
    )


def test_a_filter_is_named_with_what_it_left_out():
    rows = scored(200, classes=(0, 1)).rename({"p0": "s"}).with_row_index("age")
    results = run(rows, dataset={"where": "age >= 74"})
    text = first_page(results)
    assert "74 of 200 rows (37%) were left out" in text
    assert left_off(results, text) == []
    assert left_off(results, text.replace("age >= 74", "")) == ["age >= 74"]


def test_a_warning_is_worded_once_and_the_law_sees_it_go():
    rows = scored(300, classes=(0, 1)).select(s="p0", y=pl.when(pl.int_range(300) > 29).then("y"))
    results = run(rows, ("summary", "findings"))
    (message,) = (each.message for each in results.findings if each.code == "rows-dropped")
    whole = render(results)
    assert whole.count("could not be evaluated:") == 1
    assert "`" not in whole[whole.index("<main>") : whole.index("</main>")]
    assert "rows-dropped for None" in left_off(results, text_of_summary(whole).replace(message, ""))
    assert "could not be evaluated:" in render(run(rows, ["findings"]))


def test_the_main_example_opens_in_plain_words():
    opening = re.split("resampling|ROC AUC", text_of_summary(page("main")))[0]
    # 59 of 63, with Wilson's interval.
    assert "looks for “malignant” cases, and finds 94% of them (its recall)" in opening
    assert "probably between 85% and 98% (the 95% interval)" in opening
    assert "A gate is a requirement" in opening
