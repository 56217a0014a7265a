import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import vl_convert
from PIL import Image

from evalpipe.report.charts import plots
from evalpipe.report.charts.axes import Scale, upright_axis
from evalpipe.report.charts.marks import specification, wrapped
from evalpipe.report.charts.plots import Axis
from evalpipe.report.charts.svg import to_svg
from evalpipe.report.formats.notebook import _standalone, named_charts
from evalpipe.report.outline import SECTIONS
from evalpipe.report.parts import Figure, Swatch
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


def legend_of(chart):
    """Each label that Vega draws, with the colour of its symbol."""
    drawn = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))
    labels, symbols = (
        [each[0] for each in drawn.iter() if f"role-legend-{part}" in each.get("class", "")]
        for part in ("label", "symbol")
    )
    return [(x.text.strip(), y.get("stroke")) for x, y in zip(labels, symbols, strict=True)]


def test_a_chart_that_stands_alone_says_which_line_is_whose():
    charts, lines = named_charts(document("main")), plotted("main")["roc"].lines
    assert legend_of(charts["roc"])[:4] == [(x.label, x.style.colour) for x in lines[:4]]
    assert len(legend_of(charts["score_differences"])) == 3


def test_equal_labels_in_a_legend_keep_their_own_colours():
    keys = [("a", "#111111"), ("a", "#222222"), ("b", "#333333")]
    figure = Figure("roc", "ROC", "", plotted("main")["roc"])
    legend = [Swatch(label, plots.Style(colour)) for label, colour in keys]
    assert legend_of(_standalone(figure, legend, "")) == keys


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


def by_vega(plot):
    return vl_convert.vegalite_to_svg(specification(plot), allowed_base_urls=[])


def words(svg):
    """Every visible text and tooltip. Vega hides a crowded label, and has tooltips as labels."""
    elements = [x for x in ElementTree.fromstring(svg).iter() if x.get("opacity") != "0"]
    texts = [x.text for x in elements if x.tag.endswith(("text", "title"))]
    tips = [x.get("aria-label") for x in elements if x.tag.endswith("path")]
    return sorted(filter(None, texts + tips))


def pixels(svg):
    if "xmlns" not in svg:
        svg = svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
    svg = re.sub(r' font-family="[^"]*"', "", svg).replace("<svg", '<svg font-family="sans-serif"')
    return np.asarray(Image.open(io.BytesIO(vl_convert.svg_to_png(svg))), dtype=int)


def assert_drawn_as_by_vega(plot):
    ours, theirs = to_svg("chart", plot), by_vega(plot)
    assert words(ours) == words(theirs)
    # Edges are smoothed in steps of a quarter pixel, so rounding a place may move one by a step.
    differing = (np.abs(pixels(ours) - pixels(theirs)) > 255 / 3).any(axis=2)
    assert differing.sum() <= 3


@pytest.mark.parametrize("case", ["main", "with_history"])
def test_the_page_draws_a_chart_as_vega_does(case):
    for plot in plotted(case).values():
        assert_drawn_as_by_vega(plot)


@pytest.mark.parametrize(
    "axis",
    [
        Axis("negative", (-0.13, 2.2)),
        Axis("narrow", (0.99991, 0.99998)),
        Axis("tiny", (0, 0.00042)),
        Axis("endless", (0, 1e-60)),
        Axis("thousands", (-1500, 9000)),
        Axis("millions", (0, 2_600_000)),
        Axis("crowded", (1_234_567, 1_234_572)),
        Axis("rooted", (0, 0.3), rooted=True),
        Axis("<dates> & 'all'", (0, 9), {day: f"2025-03-1{day}" for day in range(12)}),
    ],
    ids=lambda axis: axis.title,
)
def test_an_axis_has_the_ticks_that_vega_gives_it(axis):
    (low, high), style = axis.domain, plots.nth_style(2)
    line = plots.Line("<b>", style, [(low, low), (high, high)])
    assert_drawn_as_by_vega(plots.LinePlot(replace(axis, title=""), axis, [line]))
    if not (axis.ticks or axis.rooted):  # no dot plot has such an axis
        dot = plots.Dot(high, low, high, style, "text", "tip", reference=low)
        assert_drawn_as_by_vega(plots.DotPlot(axis, [("a", [dot]), ("all", [dot])], totals=1))


@pytest.mark.parametrize("domain", [(0, 5e-324), (-1.7e308, 1.7e308), (-np.inf, np.inf)])
def test_an_axis_at_the_limits_of_a_float_has_no_ticks(domain):
    line = plots.Line("", plots.REFERENCE, [(domain[0], 0), (domain[1], 1)])
    svg = to_svg("chart", plots.LinePlot(Axis("x", domain), Axis("y", ticks={0: "no"}), [line]))
    assert words(svg) == ["no", "x", "y"]
    assert not re.search("nan|inf", svg)


@pytest.mark.parametrize("size", [1.2345678e-5, 0.0012345, 0.4321, 1234.5678, 1_234_568.8])
@pytest.mark.parametrize("spread", [1e-4, 0.3])
def test_an_upright_axis_has_short_labels_that_say_its_values(size, spread):
    axis = upright_axis("Cost", [size, size * (1 + spread)])
    factor, scale = float(axis.title.partition("×")[2].replace(",", "") or 1), Scale(axis, 170, 0)
    ticks = [tick for tick in scale.ticks(5) if tick.label]
    assert len(ticks) >= 2
    for place, label in ticks:
        assert len(label) <= 7
        value = float(label.replace(",", "").replace("k", "e3").replace("M", "e6")) / factor
        assert scale.place(value) == pytest.approx(place, abs=0.01)
