"""Answering only when confident: how much a model can take on, and how well."""

import math
from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.metrics.groups import ANSWERING
from evalpipe.report.cells import cutoff_cell, interval_cell
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Folded,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
)
from evalpipe.report.sections.quality.curves import band_tips, threshold_keys, threshold_style
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import cutoff_text
from evalpipe.results.curves import ConfidenceCurve
from evalpipe.results.figures import Threshold
from evalpipe.results.lookup import grouped, of

_RATE, _ACCURACY = ANSWERING
_TABLE_ROWS = 6


def answering_figure(view: View, curves: Sequence[ConfidenceCurve]) -> Figure:
    """The chart of accuracy against the share of rows that are answered."""
    lines, points = [], []
    for curve in curves:
        rate, accuracy, label = curve.answer_rate.value, curve.accuracy_answered, view.label(curve)
        lines.append(Line(label, view.style(curve), plots.trace(rate, accuracy.value)))
        leads = [
            f"{label}, from a confidence of {at:.12g}: {numbers.percent(x or 0)} answered, accuracy"
            for at, x in zip(curve.cutoff, rate, strict=True)
        ]
        points += band_tips(rate, accuracy, leads)
        points += [
            Point(x, y, _says(view, each), threshold_style(view, each, view.style(curve).colour))
            for each in of(curve, view.thresholds)
            if each.on_confidence
            if (x := view.value(_RATE, each)) and (y := view.value(_ACCURACY, each)) is not None
        ]
    rate, accuracy = curves[0].answer_rate.value, curves[0].accuracy_answered
    lowest = min((y for line in lines for _, y in line.path), default=0)
    floor = max(lowest - max(1 - lowest, 0.05) / 2, 0)
    low = [None if y is None else max(y, floor) for y in accuracy.low]
    area = plots.band(lines[0].style, plots.trace(rate, accuracy.high), plots.trace(rate, low))
    axes = Axis("Share answered"), Axis(view.name(_ACCURACY), (floor, 1))
    plot, title = LinePlot(*axes, lines, points, [area]), "Accuracy by the share answered"
    caption = "The most confident rows are answered first, and the rest go to people."
    legend = [*view.legend(curves), view.shading_of(curves[0])]
    return Figure("accuracy_by_share", title, caption, plot, legend)


def _round_stops(curve: ConfidenceCurve) -> list[int]:
    """In each sixth of the share answered, the place of the cutoff that is shortest to write."""
    rates = {at: rate for at, rate in enumerate(curve.answer_rate.value) if rate}
    sixths = grouped(rates, lambda at: math.ceil(round(rates[at] * _TABLE_ROWS, 9)))
    shortest = (
        min(reversed(own), key=lambda at: len(numbers.exact(curve.cutoff[at]).lstrip("0.")))
        for own in sixths.values()
    )
    return sorted(shortest, reverse=True)


def at_round_cutoffs(view: View, curves: Sequence[ConfidenceCurve]) -> Table:
    """The table of the share answered, and its accuracy, at round levels of confidence."""
    rows: list[Row] = []
    for curve in curves:
        rows += [[view.model_cell(curve)]] if view.whose else []
        bands = curve.answer_rate, curve.accuracy_answered
        rows += [
            [
                cutoff_cell(numbers.exact(curve.cutoff[at])),
                *(interval_cell(*x.at(at)) for x in bands),
            ]
            for at in _round_stops(curve)
        ]
    note = "A cutoff picked from this table would look better than it is; a rule picks one fairly."
    columns: Row = ["From a confidence of", *map(view.metric_cell, ANSWERING)]
    return Table(view.caption("Answering from each cutoff on", note), columns, rows)


def _says(view: View, threshold: Threshold) -> str:
    rate = view.interval(_RATE, threshold)
    if not rate or not rate.value:
        return f"At threshold “{threshold.name}”, {view.label(threshold)} answers no row."
    found = view.get(_ACCURACY, threshold)
    right = numbers.share_with_interval(found) if found else numbers.UNDEFINED
    return (
        f"Answering at {cutoff_text(threshold)}, {view.label(threshold)} is right in "
        f"{right} of its answers, and sends {numbers.percent(1 - rate.value)} "
        f"({numbers.percent(1 - rate.high)} to {numbers.percent(1 - rate.low)}) of the rows to "
        "people."
    )


def answering(view: View) -> Section | None:
    """What each threshold on confidence answers, and how accurately."""
    asked = [each for each in view.of_drawn(view.thresholds) if each.on_confidence]
    if not asked:
        return None
    rows: list[Row] = [
        [
            view.model_cell(each, each.name),
            Cell(cutoff_text(each).removeprefix("confidence "), "figure", note=each.note),
            *view.cells(ANSWERING, each),
        ]
        for each in asked
    ]
    columns: Row = ["Model and threshold", "Confidence", *map(view.metric_cell, ANSWERING)]
    parts: list[Part] = [Table(view.caption("The configured cutoffs"), columns, rows)]
    parts += [Paragraph(x, aside=True) for x in {t.description: 0 for t in asked if t.is_chosen}]
    if curves := view.of_drawn(view.document.confidence_curves):
        figure = answering_figure(view, curves)
        parts.insert(0, Figures([figure], threshold_keys(view, asked)))
        parts.append(Folded("At round cutoffs", [at_round_cutoffs(view, curves)]))
    return Section("When to answer", joined(_says(view, asked[0]), asked[0].note), parts)
