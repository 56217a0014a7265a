"""Sentences use a reader's units, name their subject, and are said once."""

import html
import re

import polars as pl
import pytest

from evalpipe.report.cells import interval_cell
from evalpipe.report.formats.html import render
from evalpipe.report.parts import Table
from tests.report.cases import page, scored
from tests.report.test_first_page import counted, first_page, run
from tests.report.test_lay_reading import ROWS

TWO_MODELS = {"old": {"scores": "s"}, "new": {"scores": "t"}}
# The new model misses 30 of the 80 cases that the old one finds.
WITH_A_WORSE_MODEL = pl.DataFrame(ROWS).with_columns(
    t=pl.when(pl.int_range(1000) < 30).then(0.1).otherwise("s")
)


def text_of(results, section):
    found = re.search(rf'(?s)<section id="{section}">.*?</section>', render(results))[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", found)).split())


def test_the_gates_table_has_the_units_of_the_summary():
    gates = [
        {"metric": "recall", "model": "old", "min": 0.5},
        {"metric": "recall", "model": "new", "versus": "old", "margin": 0.02},
    ]
    text = text_of(run(WITH_A_WORSE_MODEL, ["gates"], models=TWO_MODELS, gates=gates), "gates")
    assert "Recall ≥ 50% for old Pass 80% 71% to 87%" in text
    assert "Recall at most 2 percentage points worse than old for new Fail −30 points" in text


def test_a_percentage_shows_which_side_of_its_bound_it_is_on():
    # Wilson's interval for 80 of 100 starts at 71.1%.
    results = run(ROWS, ["gates"], gates=[{"metric": "recall", "min": 0.71}])
    assert "Recall ≥ 71% Pass 80.0% 71.1% to 86.7%" in text_of(results, "gates")


def test_the_recommendation_words_a_gate_as_the_page_does():
    gates = [{"metric": "recall", "model": "each", "min": 0.95}]
    results = run(WITH_A_WORSE_MODEL, models=TWO_MODELS, gates=gates)
    assert "old fails the gate “recall ≥ 95%”" in results.recommendation.summary


def test_a_gate_with_no_figure_says_why():
    gates = [{"metric": "recall", "versus": "previous", "margin": 0.1}]
    assert (
        "worse than in the previous run. There is no figure to judge. There is no earlier "
        "comparable run"
    ) in first_page(run(ROWS, gates=gates))


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes")])
def test_a_label_that_is_a_bare_code_comes_with_its_column(labels):
    rows = [{"churned": labels[each["y"]], "s": each["s"]} for each in ROWS]
    text = first_page(run(rows, dataset={"target": "churned", "positive": labels[1]}))
    no, yes = (f"“churned = {str(each).lower()}”" for each in labels)
    assert f"20 of 100 {yes} cases were missed, and 90 of 900 {no} cases were wrongly" in text


def test_grades_are_counted_among_the_cases_that_got_one():
    cells = [(40, "a", "a"), (30, "b", "b"), (10, "b", "c"), (20, "c", "c"), (50, "c", "?")]
    results = run(
        counted(*((size, {"y": y, "said": said}) for size, y, said in cells)),
        dataset={"classes": ["a", "b", "c"], "ordered": True},
        models={"m": {"predictions": "said", "abstain": ["?"]}},
    )
    assert "unanswered. 10 of 100 remaining cases were graded too high" in first_page(results)


def test_a_tiny_difference_has_the_decimals_of_its_column_and_keeps_its_sign():
    figures = [(0.012, 0.002, 0.022), (0.0002, -0.002, 0.0004), (0, -0.0001, 0.02)]
    table = Table("", ["", ""], [["", interval_cell(*each, signed=True)] for each in figures])
    assert [(cell.text, cell.detail) for _, cell in table.rows] == [
        ("+0.0120", "+0.0020 to +0.0220"),
        ("+0.0002", "−0.0020 to +0.0004"),
        ("0.0000", "−0.0001 to +0.0200"),
    ]
    figures[1] = (0.0002, -0.02, 0.02)
    table = Table("", ["", ""], [["", interval_cell(*each, signed=True)] for each in figures])
    assert [(cell.text, cell.detail) for _, cell in table.rows] == [
        ("+0.012", "+0.002 to +0.022"),
        ("+0.000", "−0.020 to +0.020"),
        ("0.000", "−0.000 to +0.020"),
    ]


def test_shading_is_a_key_in_the_legend_and_no_sentence():
    assert "The shading" not in page("main")
    assert len(re.findall(r"</svg>95% interval of [^<]*</li>", page("main"))) == 4


def unfair(*sections):
    """Scores that are far too low for everyone, and lower still for women."""
    rows = scored(4000, classes=(0, 1)).with_columns(
        sex=pl.when(pl.int_range(4000) % 2 == 0).then(pl.lit("female")).otherwise(pl.lit("male")),
        grade=(pl.col("p0") * 3).floor().cast(int).cast(str),
    )
    power = pl.when(pl.col("sex") == "female").then(8).otherwise(2)
    rows = rows.with_columns(s=pl.col("p0") ** power)
    return run(rows, sections, fairness=["sex"], grades={"column": "grade"})


def test_findings_and_sections_do_not_repeat_the_figures_of_the_summary():
    results = unfair("summary", "findings", "grades", "calibration")
    codes = {each.code for each in results.findings}
    assert codes >= {"disparity", "understated-grade", "miscalibrated"}
    findings = text_of(results, "findings")
    assert findings.count("For m, the checks found") == len(results.findings)
    assert "understates the risk" in text_of(results, "summary")
    assert "understates the risk" not in findings + text_of(results, "grades")
    assert "m cannot be taken at face value. Here they are off" in text_of(results, "calibration")


def test_without_a_summary_they_give_the_figures_themselves():
    results = unfair("findings", "grades", "calibration")
    findings = text_of(results, "findings")
    assert all(each.message in findings for each in results.findings)
    assert "m understates the risk" in text_of(results, "grades")
    assert "too low on average" in text_of(results, "calibration")


def test_a_fault_of_every_level_is_not_blamed_on_each_in_turn():
    assert "The probabilities of m are off in every group by sex." in first_page(unfair("summary"))


def test_a_good_figure_that_cannot_be_told_from_guessing_points_to_its_range():
    rows = counted((2, {"y": 1, "s": 0.9}), (1, {"y": 1, "s": 0.2}), (3, {"y": 0, "s": 0.3}))
    assert "and that range includes the 0.5 of guessing." in first_page(run(rows))
