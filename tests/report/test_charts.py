import pytest

from evalpipe.report.charts import plots
from evalpipe.report.charts.marks import wrapped
from evalpipe.report.charts.svg import to_svg
from evalpipe.report.formats.notebook import named_charts
from evalpipe.report.outline import SECTIONS
from evalpipe.report.view import View
from tests.report.cases import CJK, document


def plotted(case):
    view = View(document(case))
    built = filter(None, (build(view) for build in SECTIONS.values()))
    return {figure.name: figure.plot for section in built for figure in section.figures()}


def test_charts_are_valid_vega_lite_and_carry_their_data():
    charts = named_charts(document("main"))
    assert {"roc", "precision_recall", "reliability", "decision_curve"} <= set(charts)
    for name in ("roc", "score_differences"):
        specification = charts[name].to_dict(validate=True)
        assert specification["title"]["subtitle"] == "Positive class: malignant."
        assert all(specification["datasets"].values())


def test_thresholds_are_marked_exactly():
    marked = [(point.x, point.y) for point in plotted("main")["roc"].points if point.style]
    assert marked[:2] == [pytest.approx((1 / 108, 59 / 63)), pytest.approx((2 / 108, 61 / 63))]


def test_the_precision_recall_curve_is_steps_over_the_prevalence():
    curve, *_, chance = plotted("main")["precision_recall"].lines
    assert chance.path == [(0, pytest.approx(63 / 171)), (1, pytest.approx(63 / 171))]
    pairs = zip(curve.path, curve.path[1:], strict=False)
    area = sum((x0 - x1) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in pairs)
    assert area == pytest.approx(0.9949, abs=5e-5)  # scikit-learn's average precision


def test_a_model_keeps_a_colour_and_a_dash_of_its_own():
    charts = plotted("crowded")
    styles = [line.style for line in charts["roc"].lines[:8]]
    assert len({style.colour for style in styles}) == len({style.dash for style in styles}) == 8
    assert [line.style for line in charts["reliability"].lines[:8]] == styles


def test_more_models_and_levels_bring_no_more_charts():
    assert len(plotted("crowded")) <= len(plotted("three_models"))


def test_wide_characters_wrap_sooner():
    assert wrapped("ab " * 5, 6) == ["ab ab", "ab ab", "ab"]
    assert wrapped(CJK[:7], 6) == [CJK[:3], CJK[3:6], CJK[6]]


def test_steps():
    assert plots.stepped([(0, 1), (2, 3)]) == [(0, 1), (2, 1), (2, 3)]


def test_a_picture_does_not_depend_on_what_was_drawn_before():
    plot = plotted("main")["roc"]
    first = to_svg("roc", plot)
    to_svg("other", plot)
    assert to_svg("roc", plot) == first
