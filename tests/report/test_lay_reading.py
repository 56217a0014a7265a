"""What the first page must say so that a reader with no statistics is not misled."""

import re

import numpy as np
import polars as pl
import pytest

from evalpipe.metrics import Catalogue
from evalpipe.report.formats.html import render
from evalpipe.report.formats.markdown import render_markdown
from tests.laws.first_page import left_off, text_of_summary
from tests.report.cases import LOGISTIC, evaluated, page, scored
from tests.report.test_first_page import counted, first_page, run

# Recall is 80 of 100, and 90 of the 900 others are flagged.
ROWS = counted(
    *(
        (size, {"y": y, "s": s})
        for size, y, s in ((80, 1, 0.9), (20, 1, 0.1), (90, 0, 0.9), (810, 0, 0.1))
    )
)
WAIVER = {"reason": "Agreed.", "by": "Risk"}


@pytest.mark.parametrize("is_waived", [False, True])
def test_a_leak_is_told_before_the_figures_until_it_is_waived(is_waived):
    rows = scored(300, classes=(0, 1)).with_columns(outcome=pl.col("y"))
    results = run(
        rows,
        models={"m": LOGISTIC},
        gates=[{"metric": "roc_auc", "min": 0.6}],
        waivers=[{"finding": "target-leak", **WAIVER}] if is_waived else [],
    )
    text = first_page(results)
    caution = "Caution: the checks found a feature that may give the answer away. The model"
    assert (caution in text, "See the caution above" in text) == (not is_waived, not is_waived)
    assert ("Pass with waiver for m." in text) == is_waived
    assert "may be seeing the answer" in text


def test_a_pass_with_a_waiver_does_not_look_like_a_plain_one():
    gates = [{"name": "finds", "metric": "recall", "min": 0.95}, {"metric": "roc_auc", "min": 0.6}]
    results = run(ROWS, gates=gates, waivers=[{"gate": "finds", **WAIVER}])
    assert results.verdict == "pass"
    assert '<p class="verdict waived">' in render(results)
    assert (
        "Pass with waiver for m. Of 2 gates, 1 failed but is waived and 1 passed. Required: recall "
        "≥ 95% (gate “finds”). Observed: 80% (71% to 87%). Passed: ROC AUC ≥ 0.6."
    ) in first_page(results)
    assert "**Verdict: pass with waiver**" in render_markdown([results])


def test_a_waiver_that_was_not_needed_leaves_a_plain_pass():
    gates = [{"name": "finds", "metric": "recall", "min": 0.5}]
    results = run(ROWS, gates=gates, waivers=[{"gate": "finds", **WAIVER}])
    assert "Pass for m." in first_page(results)


def test_an_inconclusive_gate_says_why_and_what_would_settle_it():
    results = run(ROWS, gates=[{"metric": "recall", "min": 0.75}])
    text = first_page(results)
    assert "The true figure could be on either side of the requirement." in text
    assert f"About {results.gates[0].rows_needed:,} rows in all may settle it." in text
    assert "looks for “y = 1” cases" in text
    assert "A case is flagged as such if its score reaches the cutoff." in text


def test_a_gates_metric_is_explained_unless_the_lead_has_done_so():
    gates = [{"metric": "recall", "min": 0.5}, {"metric": "specificity", "min": 0.5}]
    text = first_page(run(ROWS, gates=gates))
    assert "Specificity: the share of the negative cases" in text
    assert "Recall: the share" not in text


def test_a_margin_on_a_share_is_in_percentage_points():
    # The new model misses 30 of the 80 cases that the old one finds.
    rows = pl.DataFrame(ROWS).with_columns(
        t=pl.when(pl.int_range(1000) < 30).then(0.1).otherwise("s")
    )
    gates = [{"metric": "recall", "model": "new", "versus": "old", "margin": 0.02}]
    text = first_page(
        run(rows, models={"old": {"scores": "s"}, "new": {"scores": "t"}}, gates=gates)
    )
    assert "recall at most 2 percentage points worse than old" in text
    assert re.search(r"Observed difference: −30 percentage points \(−\d+ to −\d+\)", text)


def test_the_errors_lead_says_how_far_each_answer_can_be_trusted():
    assert (
        "80 of 170 flagged cases were really “y = 1” (precision), and 810 of 830 unflagged cases "
        "were really “y = 0” (negative predictive value)."
    ) in render(run(ROWS, ("summary", "errors")))


def test_low_accuracy_beside_accurate_answers_is_explained():
    cells = [(40, "a", "a"), (40, "b", "b"), (40, "c", "c"), (60, "a", "?")]
    rows = counted(*((size, {"y": y, "said": said}) for size, y, said in cells))
    text = first_page(run(rows, models={"m": {"predictions": "said", "abstain": ["?"]}}))
    assert "is right in 100% of the cases that it answers" in text
    assert "Accuracy counts an unanswered case as wrong." in text


def test_the_constant_that_a_model_is_set_against_is_said_to_find_nothing():
    rows = scored(prevalence=0.3, classes=(0, 1)).rename({"p0": "s"})
    assert "always answering “0”, which would find no “y = 1” case." in render(
        run(rows, ["metrics"])
    )


def test_a_note_on_a_resampled_model_names_the_resampling():
    said = "a winner whose lead is partly selection bias, for forest + smote."
    assert said in text_of_summary(page("main"))


def test_a_gate_on_every_class_shows_its_lowest_figure():
    cells = [(40, "a", "a"), (30, "b", "b"), (10, "b", "a"), (40, "c", "c")]
    results = run(
        counted(*((size, {"y": y, "said": said}) for size, y, said in cells)),
        models={"m": {"predictions": "said"}},
        gates=[{"metric": "recall", "class": "each", "min": 0.5}],
    )
    text = first_page(results)
    assert "by class (the lowest is 75%, for “b”)" in text
    assert "Only 40 of the 120 rows evaluated are in each of 3 classes" in text


def two_models(skills, change):
    return scored(2000, skills=skills, classes=(0, 1)).with_columns(p1=change)


def test_more_errors_are_split_into_misses_and_false_alarms():
    rows = two_models((1.5, 2.0), pl.col("p1") ** 0.2)
    results = run(rows, models={"old": {"scores": "p0"}, "new": {"scores": "p1"}})
    y, old, new = rows["y"] == 1, rows["p0"] >= 0.5, rows["p1"] >= 0.5
    found, alarms = ((new & side).sum() - (old & side).sum() for side in (y, ~y))
    said = f"That is {found} fewer missed cases and {alarms} more false alarms."
    assert said in first_page(results)


@pytest.mark.parametrize("power", [1, 4])
def test_a_tie_in_ranking_does_not_hide_a_gap_at_the_cutoffs(power):
    rows = two_models((2.0, 2.0), pl.col("p1") ** power)
    results = run(rows, models={"old": {"scores": "p0"}, "new": {"scores": "p1"}})
    assert results.recommendation.action == "undecided"
    old, new = ((rows.filter(y=1)[name] >= 0.5).mean() for name in ("p0", "p1"))
    text = first_page(results)
    assert ("not interchangeable" in text) == (power == 4)
    assert (f"new differs from old: recall {new:.0%} against {old:.0%}" in text) == (power == 4)


def test_each_models_miscalibration_has_its_direction():
    rows = two_models((2.0, 2.0), pl.col("p1") ** 4).with_columns(pl.col("p0") ** 0.3)
    results = run(rows, models={"old": {"scores": "p0"}, "new": {"scores": "p1"}})
    text = first_page(results)
    assert "too high on average" in text and "too low on average" in text
    assert "probabilities that are off, for old and new" in text
    assert left_off(results, text) == []


def test_the_harm_of_resampling_is_told_apart_from_the_plain_models_calibration():
    rows = scored(1500, prevalence=0.1, classes=(0, 1))
    text = first_page(run(rows, models={"m": LOGISTIC}, resampling=["none", "oversample"]))
    assert re.search(r"on average they are about [\d.]+ times too high with oversample", text)
    assert "That is without resampling." in text


def test_a_recommended_scorecard_says_which_side_is_flagged():
    rows = scored(skills=(1.0, 2.5), classes=(0, 1))
    rows = rows.with_columns(pl.col("p0", "p1") * -400 + 800)
    models = {name: {"scores": name, "higher": "negative"} for name in ("p0", "p1")}
    results = run(rows, models=models, thresholds=[600])
    assert "Choose p1 at cutoff 600 (scores below it are flagged):" in first_page(results)
    assert "reaches the cutoff" not in first_page(results)


def test_a_filter_follows_the_lead():
    rows = pl.DataFrame(ROWS).with_columns(age=np.arange(1000) % 50)
    text = first_page(run(rows, dataset={"where": "age >= 10"}))
    assert "(its recall). This holds only for rows where age >= 10." in text


def test_every_metric_but_a_count_has_a_meaning_in_words():
    rates = [each for each in Catalogue().values() if each.kind != "count"]
    assert [each.id for each in rates if not (each.plainly or each.in_words)] == []
    text = first_page(run(ROWS, gates=[{"metric": "mcc", "min": 0.1}]))
    assert "Matthews correlation: how closely the answers follow the truth" in text


def test_the_summary_says_that_its_figures_are_weighted():
    rows = pl.DataFrame(ROWS).with_columns(size=pl.col("y") + 1)
    text = first_page(run(rows, dataset={"weight": "size"}))
    assert "on 1,000 rows of rows.parquet, weighted by “size”." in text


@pytest.mark.parametrize(("kept", "is_said"), [(600, True), (900, False)])
def test_the_summary_says_when_far_fewer_rows_arrived(kept, is_said):
    rows, config = scored(1000, classes=(0, 1)), {"models": {"m": {"scores": "p0"}}}
    text = first_page(evaluated(rows.head(kept), past=[evaluated(rows, **config)], **config))
    said = f"This run has only {kept} rows, where the previous one had 1,000."
    assert (said in text) == is_said


def graded(*groups, **keys):
    """A run on rows from (how many, their grade, their probabilities of low, mid and high)."""
    names = ["low", "mid", "high"]
    rows = counted(*((n, {"y": y, **dict(zip(names, p, strict=True))}) for n, y, p in groups))
    models = {"m": {"scores": {name: name for name in names}}}
    return run(rows, dataset={"classes": names, "ordered": True}, models=models, **keys)


def test_rows_shared_by_a_tie_are_explained_and_worded_alike():
    """Of 100 rows, 10 are graded too high. Five tie, so 2.5 are graded too low."""
    groups = [(40, "low", (0.8, 0.1, 0.1)), (10, "low", (0.1, 0.8, 0.1))]
    groups += [(45, "high", (0.1, 0.1, 0.8)), (5, "mid", (0.45, 0.45, 0.1))]
    html = render(graded(*groups, sections=("summary", "errors")))
    assert (
        "10.0% of the 100 cases were graded too high, and 2.5% of the 100 cases were graded too low"
    ) in text_of_summary(html)
    assert "A row whose top scores tie is shared among those classes." in html


def test_only_a_first_choice_is_called_too_probable_among_many_classes():
    """The probabilities of a row add up to 1, so they cannot all be too high."""
    groups = [(size, y, (0.9, 0.05, 0.05)) for size, y in ((600, "low"), (200, "mid"))]
    text = first_page(graded(*groups, (200, "high", (0.9, 0.05, 0.05))))
    assert (
        "The probabilities that m gives to its first choices are about 1.5 times too high" in text
    )
