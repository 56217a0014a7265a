"""Whether the probabilities can be taken at face value."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point
from evalpipe.report.parts import Figure, Figures, Part, Row, Section, Swatch, Table
from evalpipe.report.view import View
from evalpipe.results.document import Calibration, Keyed

# An interval that reaches past half or double the ideal leaves a serious bias open.
_SERIOUS = 2


def _reliability(view: View, records: Sequence[Calibration]) -> Figure:
    lines, points = [], []
    for record in records:
        style, observed = view.style(record), record.observed
        lines.append(Line(view.label(record), style, plots.trace(record.predicted, observed.value)))
        bins = zip(
            record.predicted, observed.value, observed.low, observed.high, record.rows, strict=True
        )
        points += [
            Point(
                predicted,
                value,
                f"{view.label(record)}: {numbers.counted(rows, 'row')} predicted at "
                f"{numbers.number(predicted)}, observed {numbers.with_interval(value, low, high)}",
                style,
                (low, high)
                if record is records[0] and low is not None and high is not None
                else None,
            )
            for predicted, value, low, high, rows in bins
            if value is not None
        ]
    ends = [end for point in points for end in (point.x, point.y, *(point.bar or ()))]
    top = plots.span(ends, within=(0, 1))[1]
    top = 1 if top > 0.6 else top
    lines.append(Line("Perfect calibration", plots.REFERENCE, [(0, 0), (top, top)]))
    axes = Axis("Predicted probability", (0, top)), Axis("Observed share of positives", (0, top))
    caption = "On the diagonal, probabilities mean what they say."
    legend = view.legend(records, marker=True)
    return Figure("reliability", "Reliability", caption, LinePlot(*axes, lines, points), legend)


def _distribution(view: View, record: Calibration) -> Figure:
    lines, areas, points = [], [], []
    histograms = {
        view.positive: record.positive_histogram,
        view.negative: record.negative_histogram,
    }
    for at, (name, shares) in enumerate(histograms.items()):
        style, step = plots.nth_style(at), 1 / len(shares)
        path = plots.stepped([(place * step, share) for place, share in enumerate([*shares, 0])])
        lines.append(Line(f"“{name}”", style, [(0, 0), *path]))
        areas.append(lines[-1])
        points += [
            Point(
                (place + 0.5) * step,
                share,
                f"{numbers.percent(share, 1)} of “{name}” is from {place * step:.3g} to "
                f"{(place + 1) * step:.3g}",
            )
            for place, share in enumerate(shares)
            if share
        ]
    y = Axis("Share of the class", (0, plots.span([0, *(point.y for point in points)])[1]))
    return Figure(
        "score_distribution",
        f"Scores of each class, for {view.label(record)}",
        "The less the classes overlap, the better.",
        LinePlot(Axis("Predicted probability"), y, lines, points, areas),
        [Swatch(line.label, line.style) for line in lines],
    )


def _conclusion(view: View, who: Keyed) -> str:
    def fault(metric: str, under: str, over: str) -> str:
        found = view.interval(metric, who)
        return "" if not found else under if found.high < 1 else over if found.low > 1 else ""

    def pinned_down(metric: str) -> bool:
        found = view.interval(metric, who)
        return bool(found and found.low > 1 / _SERIOUS and found.high < _SERIOUS)

    faults = [
        fault("oe_ratio", "too high on average", "too low on average"),
        fault("calibration_slope", "too extreme", "not extreme enough"),
    ]
    figures = (
        f"the ratio of observed to expected positives is {view.written('oe_ratio', who)} and the "
        f"slope is {view.written('calibration_slope', who)}, where 1 is ideal"
    )
    # The finding weighs the size of a bias too, so it decides how firmly this is put.
    raised = any(
        f.code == "miscalibrated" and f.model in (None, who.model) for f in view.document.findings
    )
    if any(faults):
        state = " and ".join(filter(None, faults))
        verb = "are" if raised else "show signs of being"
        return f"The probabilities of {view.label(who)} {verb} {state}: {figures}."
    if raised:
        return f"For {view.label(who)}, {figures}; see the findings on calibration."
    if not all(map(pinned_down, groups.BIASES)):
        return f"These rows cannot tell whether {view.label(who)} is well calibrated: {figures}."
    return f"These rows show no clear bias in the probabilities of {view.label(who)}: {figures}."


def calibration(view: View) -> Section | None:
    records = view.of_drawn(view.document.calibration)
    if not records:
        return None
    rows: list[Row] = [[view.model_cell(r), *view.cells(groups.CALIBRATION, r)] for r in records]
    figures = [_reliability(view, records), _distribution(view, records[0])]
    note = f"{view.about} Bars are the {view.confidence} intervals of {view.label(records[0])}."
    parts: list[Part] = [
        Figures(figures, [], note),
        Table(
            view.caption("Calibration"), ["Model", *map(view.metric_cell, groups.CALIBRATION)], rows
        ),
    ]
    return Section("Calibration", _conclusion(view, records[0]), parts)
