"""Whether the probabilities can be taken at face value."""

from collections.abc import Iterable, Sequence

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.numbers import listed
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point, Style
from evalpipe.report.first_page.overview import not_yet_said
from evalpipe.report.parts import (
    Figure,
    Figures,
    Folded,
    Heading,
    Part,
    Row,
    Section,
    Swatch,
    Table,
)
from evalpipe.report.sections.cutoffs.answering import answering_figure, at_round_cutoffs
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.weaknesses import worst_miscalibration
from evalpipe.results.calibration import Calibration
from evalpipe.results.calibration import SmoothCalibration as Smooth
from evalpipe.results.lookup import of
from evalpipe.results.record import Keyed
from evalpipe.tasks.wording import how_far_off

_HISTOGRAM_HEIGHT = 0.14  # of its tallest bar, as a share of the plot's


def _top(ends: Iterable[float | None]) -> float:
    top = plots.span(list(ends), within=(0, 1))[1]
    return 1 if top > 0.6 else top


def _plot(
    view: View, whom: Sequence[Keyed], lines: list[Line], points: list[Point], curve: Smooth | None
) -> LinePlot:
    """Lines and points against the diagonal, with the band and the histogram of one curve."""
    ends = [end for point in points for end in (point.x, point.y, *(point.bar or ()))]
    top, areas = _top([*ends, *(end for line in lines for at in line.path for end in at)]), []
    if curve:
        style, band = view.style(curve), curve.observed
        bounds = (plots.trace(curve.predicted, each) for each in (band.high, band.low))
        areas.append(plots.band(style, *bounds))
        # A rooted axis takes the cube root, so the bars are drawn at the cube of their height.
        power, tallest = 3 if view.is_rare else 1, max(curve.shares, default=0) or 1
        heights = [top * (_HISTOGRAM_HEIGHT * share / tallest) ** power for share in curve.shares]
        bars = plots.stepped(list(zip(curve.edges, [*heights, 0], strict=True)))
        areas.append(Line("", Style(plots.INK), [(0, 0), *bars]))
    lines = [*lines, Line("Perfect calibration", plots.REFERENCE, [(0, 0), (top, top)])]
    titles = view.task.reliability_axes
    if all(view.candidate(who).has_confidence for who in whom):
        titles = "Confidence in the answer", "Share of answers that are right"
    x, y = (Axis(title, (0, top), rooted=view.is_rare) for title in titles)
    return LinePlot(x, y, lines, points, areas)


def _line(view: View, record: Calibration | Smooth) -> Line:
    path = plots.trace(record.predicted, record.observed.value)
    return Line(view.label(record), view.style(record), path)


def _reliability(view: View, records: Sequence[Calibration]) -> Figure:
    smooth = {x.who: x for x in view.document.smooth_calibration if x.slice is None}
    lines, points = [_line(view, smooth.get(each.who, each)) for each in records], []
    for record in records:
        style, observed = view.style(record), record.observed
        bins = zip(
            record.predicted, observed.value, observed.low, observed.high, record.rows, strict=True
        )
        for predicted, value, low, high, rows in bins:
            if value is None:
                continue
            tip = (
                f"{view.label(record)}: {numbers.counted(rows, 'row')} predicted at "
                f"{numbers.number(predicted)}, observed {numbers.with_interval(value, low, high)}"
            )
            has_bar = record is records[0] and record.who not in smooth
            bar = (low, high) if has_bar and low is not None and high is not None else None
            points.append(Point(predicted, value, tip, style, bar))
    curve = smooth.get(records[0].who)
    caption = joined(
        "On the diagonal, probabilities mean what they say. Above it they are too low.",
        "Markers are groups of rows, and the grey bars show where the rows lie."
        if curve
        else f"Bars are the {view.confidence} intervals of {view.label(records[0])}.",
        view.stretched,
    )
    plot, legend = _plot(view, records, lines, points, curve), view.legend(records, marker=True)
    legend += [view.shading_of(curve)] if curve else []
    return Figure("reliability", "Predicted against observed (reliability)", caption, plot, legend)


def _levels(view: View) -> list[Part]:
    """A picture of each level in which a drawn candidate's probabilities are off."""
    tests = {(x.who, x.slice, x.level): x for x in view.document.calibration_tests if x.slice}
    figures: list[Figure] = []
    for curve in view.of_drawn(view.document.smooth_calibration):
        if test := tests.get((curve.who, curve.slice or "", curve.level)):
            level, name = numbers.condition(str(test.slice), str(test.level)), view.label(curve)
            said = view.task.miscalibration(name, [test], view.candidate(curve).has_confidence)
            # The test's own figures, which a smooth curve may pass by.
            point = Point(test.predicted, test.observed, said, view.style(curve))
            plot = _plot(view, [curve], [_line(view, curve)], [point], curve)
            figures.append(
                Figure(f"reliability_{len(figures) + 1}", f"{name}, {level}", said, plot)
            )
    if not figures:
        return []
    note = "The marker is the range of probabilities that is furthest off."
    off = [each for each in view.of_drawn(view.document.calibration_tests) if each.slice]
    if len(off) > len(figures):
        note += f" Of the {len(off):,} levels that are off, the results file lists the others."
    legend = [view.shading("the observed share", plots.GREY)]
    return [Heading("Levels in which the probabilities are off"), Figures(figures, legend, note)]


def _distribution(view: View, record: Calibration) -> Figure:
    lines, points, end = [], [], record.histogram_end
    histograms = {
        view.positive: record.positive_histogram,
        view.negative: record.negative_histogram,
    }
    for at, (name, shares) in enumerate(histograms.items()):
        style, step = plots.nth_style(at), end / len(shares)
        path = plots.stepped([(place * step, share) for place, share in enumerate([*shares, 0])])
        lines.append(Line(f"“{name}”", style, [(0, 0), *path]))
        for place, share in enumerate(shares):
            if share:
                top = (place + 1) * step if place + 1 < len(shares) else 1
                span = f"from {place * step:.3g} to {top:.3g}"
                tip = f"{numbers.percent(share, 1)} of “{name}” is {span}"
                points.append(Point((place + 0.5) * step, share, tip))
    y = Axis("Share of the class", (0, plots.span([0, *(point.y for point in points)])[1]))
    return Figure(
        "score_distribution",
        f"Scores of each class, for {view.label(record)}",
        joined(
            "The less the classes overlap, the better.",
            f"The last bar also holds any score over {end:g}." if end < 1 else "",
        ),
        LinePlot(Axis("Predicted probability", (0, end)), y, lines, points, areas=lines),
        [Swatch(line.label, line.style) for line in lines],
    )


def _in_points(share: float) -> str:
    return numbers.number(share * 100, 1)


def _conclusion(view: View, who: Keyed) -> str:
    name, (concluded,) = view.label(who), of(who, view.conclusions.calibration)
    ratio = f"the ratio of observed to expected positives is {view.written('oe_ratio', who)}"
    error = ""
    if (gap := view.interval("ece", who)) and "ece" not in view.own_metrics:
        error = (
            f" Here they are off by {_in_points(gap.value)} percentage points on average "
            f"(the expected calibration error). The true gap is probably {_in_points(gap.low)} to "
            f"{_in_points(gap.high)} points."
        )
    match concluded.outcome:
        case "miscalibrated":
            off = [test for test in of(who, view.document.calibration_tests) if test.off]
            if not_yet_said(view, worst_miscalibration(view, view.candidate(who))):
                return view.task.miscalibration(name, off, view.candidate(who).has_confidence)
            # The summary has the figures. A small mean error would seem to deny those of a level.
            if off[0].slice is None:
                return f"The probabilities of {name} cannot be taken at face value.{error}"
            return f"The probabilities of {name} cannot be taken at face value in some groups."
        case "too high" | "too low":
            size = how_far_off(1, view.value("oe_ratio", who) or 0)
            return f"The probabilities of {name} run {size} on average: {ratio}."
        case "within tolerance":
            return f"Overall, the probabilities of {name} are close to the rates observed.{error}"
        case "inconclusive":
            doubt = f"These rows cannot tell whether the probabilities of {name} are right."
            return doubt + error
        case "untested":
            slope = view.written("calibration_slope", who)
            return f"For {name}, {ratio} and the slope is {slope}, where 1 is ideal."


def calibration(view: View) -> Section | None:
    """The reliability diagram and the calibration metrics, led by the stored conclusion."""
    records = view.of_drawn(view.document.calibration)
    probable = (each for each in view.leaders if each.output == "probability")
    like_labels = [view.label(each) for each in probable if each.looks_like_labels]
    undefined = like_labels and (
        f"The scores of {listed(like_labels)} are all 0 or 1, so they look like labels: the "
        "calibration intercept, slope and plot are undefined."
    )
    if not records:
        return Section("Calibration", undefined) if undefined else None
    metrics = [id for id in groups.CALIBRATION if id in view.metrics and view.get(id, records[0])]
    rows: list[Row] = [[view.model_cell(r), *view.cells(metrics, r)] for r in records]
    figures = [_reliability(view, records)]
    if records[0].positive_histogram:
        figures.append(_distribution(view, records[0]))
    by_confidence = view.of_drawn(view.document.confidence_curves)
    is_asked = any(each.on_confidence for each in view.thresholds)
    figures += [answering_figure(view, by_confidence)] if by_confidence and not is_asked else []
    parts: list[Part] = [
        Figures(figures, []),
        Table(view.caption("Calibration"), ["Model", *map(view.metric_cell, metrics)], rows),
    ]
    if len(view.models) == 1 and len(rows) > 1:
        parts[1:] = [Folded("Calibration figures for each resampling", parts[1:])]
    parts += _levels(view)
    if by_confidence and not is_asked:
        parts.append(
            Folded("Answering only when confident", [at_round_cutoffs(view, by_confidence)])
        )
    return Section("Calibration", joined(_conclusion(view, records[0]), undefined or ""), parts)
