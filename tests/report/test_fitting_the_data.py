"""Tables, axes and stops that fit the data, and figures that do not seem to contradict."""

import re

import numpy as np
import polars as pl
import pytest

from evalpipe.checks.conclusions import with_conclusions
from evalpipe.report.cells import interval_cell
from evalpipe.report.first_page.topics import direction
from evalpipe.report.parts import Cell, Table
from evalpipe.report.sections.cutoffs.answering import at_round_cutoffs
from evalpipe.report.sections.cutoffs.thresholds import thresholds
from evalpipe.report.sections.failures.groups import grades
from evalpipe.report.sections.quality.errors import Heat, errors
from evalpipe.report.sections.record.worked import unanswered_note
from evalpipe.report.view import View
from evalpipe.report.wording.switching import against_the_intervals
from evalpipe.results.lookup import on_primary
from tests.report.cases import LOGISTIC, evaluated, scored

SCORED = {"m": {"scores": "p"}}


def tables(section):
    parts = (x for part in section.parts for x in getattr(part, "parts", [part]))
    return [part for part in parts if isinstance(part, Table)]


def texts(row):
    return [getattr(cell, "text", cell) for cell in row]


def test_decimals_agree_within_a_column():
    rows = [["a", interval_cell(0.5, 0.3, 0.7)], ["b", interval_cell(0.8123, 0.8, 0.82)]]
    first, second = (row[1] for row in Table("", ["Level", "Recall"], rows).rows)
    assert (first.text, first.detail, second.text) == ("0.500", "0.300–0.700", "0.812")


@pytest.mark.parametrize(
    ("figure", "written"),
    [
        ((0.99998, 0.975, 1), (">0.999", "0.975–1.000")),
        ((0.0002, 0, 0.02), ("<0.001", "0.000–0.020")),
        ((1.05, 0.997, 1.1), ("1.050", "0.997–1.100")),
    ],
)
def test_a_figure_near_0_or_1_has_its_columns_decimals(figure, written):
    rows = [["a", interval_cell(*figure)], ["b", interval_cell(0.5, 0.3, 0.7)]]
    first, second = (row[1] for row in Table("", ["Level", "Figure"], rows).rows)
    assert ((first.text, first.detail), second.text) == (written, "0.500")


def test_a_metric_on_another_scale_keeps_its_own_decimals():
    figures = {"recall": (0.94, 0.85, 0.98), "roc_auc": (0.997, 0.96, 1), "ms": (812.4, 790, 830)}
    rows = [[Cell(id, metric=id), interval_cell(*each)] for id, each in figures.items()]
    assert [row[1].text for row in Table("", ["", ""], rows).rows] == ["0.940", "0.997", "812"]


@pytest.mark.parametrize("outlier", [None, 0.99])
def test_small_probabilities_fill_the_axis_and_the_histogram(outlier):
    random = np.random.default_rng(0)
    p = random.uniform(0, 0.12, 3000)
    p[0] = outlier or p[0]
    y = random.random(3000) < p
    document = evaluated(pl.DataFrame({"y": y, "p": p}), models=SCORED, thresholds=[0.05])
    (figure,) = thresholds(View(document)).figures()
    assert 0.119 < figure.plot.x.domain[1] < 0.14
    assert bool(figure.caption) == bool(outlier)
    (calibration,) = document.calibration
    assert calibration.histogram_end == 0.2
    bars = np.histogram(p[y].clip(max=0.2), np.linspace(0, 0.2, 21))[0]
    assert calibration.positive_histogram == pytest.approx(bars / y.sum())


@pytest.mark.parametrize("higher", ["positive", "negative"])
@pytest.mark.parametrize("decimals", [0, 6])
def test_a_scorecard_has_exact_figures_at_round_cutoffs(higher, decimals):
    random = np.random.default_rng(1)
    points, y = random.normal(620, 70, 5000).round(decimals), random.random(5000) < 0.3
    model = {"m": {"scores": "p", "higher": higher}}
    (curve,) = evaluated(pl.DataFrame({"y": y, "p": points}), models=model).curves
    assert {*range(500, 760, 10)} <= {*curve.printed}
    for cutoff, tp, fp in zip(curve.printed, curve.tp, curve.fp, strict=True):
        flagged = points < cutoff if higher == "negative" else points >= cutoff
        assert (tp, fp) == ((flagged & y).sum(), (flagged & ~y).sum())


def test_a_cutoff_to_deploy_says_which_side_is_flagged():
    frame = scored(300, classes=(0, 1)).with_columns(p=800 - 400 * pl.col("p0"))
    model = {"m": {"scores": "p", "higher": "negative"}}
    view = View(evaluated(frame, models=model, thresholds={"best": {"maximize": "f1"}}))
    assert "Scores below it" in tables(thresholds(view))[-1].rows[0]
    assert "scores below the cutoff are flagged" in next(direction(view)).text


def test_every_threshold_of_tags_is_on_the_page():
    random = np.random.default_rng(2)
    a, b = random.random((2, 400))
    has = random.random((2, 400)) < [a, b]
    frame = pl.DataFrame({"a": has[0], "b": has[1], "pa": a, "pb": b})
    document = evaluated(
        frame,
        dataset={"target": ["a", "b"]},
        models={"m": {"scores": {"a": "pa", "b": "pb"}}},
        thresholds={"even": 0.5, "tuned": {"maximize": "f1"}, "strict": 0.8},
    )
    side_by_side, by_tag = tables(thresholds(View(document)))
    assert [texts(row)[:2] for row in side_by_side.rows] == [
        ["even", "0.5"],
        ["tuned", "by tag"],
        ["strict", "0.8"],
    ]
    assert {row[0]: float(row[1].text) for row in by_tag.rows} == document.thresholds[
        1
    ].class_cutoffs


def test_a_matrix_of_many_classes_shows_a_weak_classs_main_confusions_and_every_row():
    # Class 39 is small and always wrong. The large classes make far more mistakes in all.
    pairs = [(k, k if n < 80 else (k + 1) % 30) for k in range(37) for n in range(100)]
    pairs += [(k, k) for k in (37, 38) for _ in range(100)]
    pairs += [(39, 38)] * 9 + [(39, 37)] * 6 + [(39, 0)]
    names = [[f"c{k:02}" for k in pair] for pair in pairs]
    frame = pl.DataFrame(names, ["y", "guess"], orient="row")
    section = errors(View(evaluated(frame, models={"m": {"predictions": "guess"}})))
    heat = next(part for part in section.parts if isinstance(part, Heat))
    rows = {
        x: [int(s.count) for s in row] for x, row in zip(heat.classes, heat.squares, strict=True)
    }
    weak = dict(zip([*heat.classes, *heat.further], rows.pop("c39"), strict=True))
    assert (weak["c38"], weak["c37"]) == (9, 6)
    assert {sum(row) for row in rows.values()} == {100}


def test_a_formula_says_which_counts_include_unanswered_rows():
    answers = ["yes"] * 8 + ["no"] * 2 + ["?"] * 3 + ["yes"] * 2 + ["no"] * 10 + ["?"] * 5
    frame = pl.DataFrame({"y": ["yes"] * 13 + ["no"] * 17, "guess": answers})
    view = View(
        evaluated(
            frame,
            dataset={"positive": "yes"},
            models={"m": {"predictions": "guess", "abstain": ["?"]}},
        )
    )
    notes = [
        unanswered_note(view, view.catalogue[x]) for x in ("precision", "recall", "specificity")
    ]
    assert notes == ["", "Here FN is 2 + 3 unanswered.", "Here FP is 2 + 5 unanswered."]


def test_round_cutoffs_on_confidence_come_from_the_data():
    random = np.random.default_rng(3)
    y, guess = random.choice(list("abc"), (2, 900))
    frame = pl.DataFrame({"y": y, "guess": guess, "sure": random.uniform(0, 0.06, 900)})
    view = View(evaluated(frame, models={"m": {"predictions": "guess", "confidence": "sure"}}))
    rows = [texts(row) for row in at_round_cutoffs(view, view.document.confidence_curves).rows]
    assert len(rows) == 6
    for cutoff, rate, _ in rows:
        assert float(rate) == pytest.approx((frame["sure"] >= float(cutoff)).mean(), abs=0.001)


def test_a_missing_grade_stands_outside_the_order():
    frame = scored(900, classes=(0, 1)).with_columns(
        grade=pl.when(pl.int_range(900) % 9 > 0).then((pl.col("p0") * 3).floor().cast(pl.String))
    )
    config = {"models": {"m": {"scores": "p0"}}, "grades": {"column": "grade"}}
    section = grades(View(evaluated(frame, **config)))
    assert "Risk rises grade by grade." in section.conclusion
    last = tables(section)[0].rows[-1][0]
    assert (last.text, last.detail) == ("(missing)", "outside the order")


def test_a_result_that_the_intervals_seem_to_contradict_is_explained():
    frame = scored(400, skills=(2.0, 0.5), classes=(0, 1))
    models = {"old": {"scores": "p1"}, "new": LOGISTIC}
    split = {"method": "kfold", "folds": 3}
    view = View(evaluated(frame, dataset={"features": ["p0"]}, models=models, split=split))
    (record,) = on_primary(view.document)
    assert against_the_intervals(view, record) == ""
    unsettled = record.model_copy(update={"outcome": "cannot tell apart", "low": -0.01})
    view = View(with_conclusions(view.document.model_copy(update={"comparisons": [unsettled]})))
    assert re.search("less certain .* training again", against_the_intervals(view, unsettled))
