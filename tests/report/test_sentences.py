import polars as pl
import pytest

from evalpipe.numbers import listed
from evalpipe.report.sections.failures.slices import slices
from evalpipe.report.view import View
from evalpipe.report.wording.mistakes import errors_sentence
from tests.report.cases import document, evaluated

ROWS = pl.DataFrame(
    {"y": [1, 1, 1, 0, 0, 0], "p": [0.9, 0.5, 0.2, 0.5, 0.1, 0.1], "w": [1, 1, 2, 3, 1, 1]}
)


def said(frame=ROWS, model=None, **config):
    return errors_sentence(View(evaluated(frame, models={"m": model or {"scores": "p"}}, **config)))


def test_plain_counts():
    assert said() == (
        "1 of 3 “y = 1” cases was missed, and 1 of 3 “y = 0” cases was wrongly flagged."
    )


def test_weights_are_not_passed_off_as_cases():
    assert said(dataset={"weight": "w"}) == (
        "By weight, 50.0% of “y = 1” cases were missed, and 60.0% of “y = 0” cases were wrongly "
        "flagged."
    )


def test_a_tie_for_the_last_place_is_shared():
    assert said(thresholds={"budget": {"top": 2}}).startswith(
        "50.0% of the 3 “y = 1” cases were missed"
    )


def test_repeats_are_averaged():
    assert errors_sentence(View(document("cross_validated"))).startswith(
        "On average over 2 repeats"
    )


def test_without_a_threshold_the_ranking_is_described():
    # Of nine pairs, seven are in order and one is tied.
    assert "83% of the time" in said(model={"scores": "p", "probability": False})


def test_several_classes():
    frame = pl.DataFrame({"y": list("aaabbcc"), "guess": list("abbbbca")})
    assert said(frame, {"predictions": "guess"}) == (
        "3 of 7 cases were misclassified; the commonest mistake was to take “a” for “b”."
    )


@pytest.mark.parametrize(
    ("items", "text"), [("a", "a"), ("ab", "a and b"), ("abcdef", "a, b, c and 3 more")]
)
def test_lists(items, text):
    assert listed(list(items)) == text


def test_a_slice_that_could_not_be_tested_is_not_said_to_be_sound():
    one_level = ROWS.with_columns(site=pl.lit("north"))
    view = View(evaluated(one_level, models={"m": {"scores": "p"}}, slices=["site"]))
    assert slices(view).conclusion == "No two levels can be compared."


def test_a_judges_correction_does_not_enter_the_count_of_unanswered_rows():
    answers = ["a"] * 6 + ["b"] * 6 + ["?"] * 8
    human = pl.DataFrame({"y": list("ab") * 10, "guess": answers})
    # Rows that only the judge labelled are nearly all unanswered.
    rest = pl.DataFrame({"y": [None] * 40, "guess": ["?"] * 38 + ["a", "b"]}, human.schema)
    frame = pl.concat([human, rest]).with_columns(judge=pl.Series(list("ab") * 30))
    model = {"predictions": "guess", "abstain": ["?"]}
    text = said(frame, model, dataset={"positive": "a", "proxy": "judge"})
    assert text.startswith("By human labels alone, 8 of 20 cases were left unanswered. ")


def test_each_level_that_falls_behind_is_named_with_its_metric():
    # The model misses most positive women, and flags most negative men.
    women = [("f", 1, 0.1)] * 150 + [("f", 1, 0.9)] * 50 + [("f", 0, 0.1)] * 200
    men = [("m", 0, 0.9)] * 150 + [("m", 0, 0.1)] * 50 + [("m", 1, 0.9)] * 200
    frame = pl.DataFrame(women + men, ["sex", "y", "p"], orient="row")
    lead = slices(View(evaluated(frame, models={"m": {"scores": "p"}}, slices=["sex"]))).conclusion
    assert "on recall where sex = f" in lead
    assert "on false positive rate where sex = m" in lead
