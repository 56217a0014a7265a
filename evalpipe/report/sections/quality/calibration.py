"""Whether the probabilities can be taken at face value."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.metrics.reliability import TOLERANCE
from evalpipe.numbers import listed
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point
from evalpipe.report.parts import (
    Figure,
    Figures,
    Folded,
    Part,
    Row,
    Section,
    Swatch,
    Table,
)
from evalpipe.report.sections.cutoffs.answering import answering_figure, at_round_cutoffs
from evalpipe.report.view import (
    View,
    joined,
)
from evalpipe.results.figures import Calibration
from evalpipe.results.lookup import of
from evalpipe.results.record import Keyed


def _reliability(view: View, records: Sequence[Calibration]) -> Figure:
    lines, points = [], []
    for record in records:
        style, observed = view.style(record), record.observed
        lines.append(Line(view.label(record), style, plots.trace(record.predicted, observed.value)))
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
            bar = None if record is not records[0] or low is None or high is None else (low, high)
            points.append(Point(predicted, value, tip, style, bar))
    ends = [end for point in points for end in (point.x, point.y, *(point.bar or ()))]
    top = plots.span(ends, within=(0, 1))[1]
    top = 1 if top > 0.6 else top
    lines.append(Line("Perfect calibration", plots.REFERENCE, [(0, 0), (top, top)]))
    titles = view.task.reliability_axes
    if all(view.candidate(record).has_confidence for record in records):
        titles = "Confidence in the answer", "Share of answers that are right"
    x, y = (Axis(title, (0, top), rooted=view.is_rare) for title in titles)
    caption = joined("On the diagonal, probabilities mean what they say.", view.stretched)
    legend = view.legend(records, marker=True)
    return Figure("reliability", "Reliability", caption, LinePlot(x, y, lines, points), legend)


def _distribution(view: View, record: Calibration) -> Figure:
    lines, points = [], []
    histograms = {
        view.positive: record.positive_histogram,
        view.negative: record.negative_histogram,
    }
    for at, (name, shares) in enumerate(histograms.items()):
        style, step = plots.nth_style(at), 1 / len(shares)
        path = plots.stepped([(place * step, share) for place, share in enumerate([*shares, 0])])
        lines.append(Line(f"“{name}”", style, [(0, 0), *path]))
        for place, share in enumerate(shares):
            if share:
                span = f"from {place * step:.3g} to {(place + 1) * step:.3g}"
                tip = f"{numbers.percent(share, 1)} of “{name}” is {span}"
                points.append(Point((place + 0.5) * step, share, tip))
    y = Axis("Share of the class", (0, plots.span([0, *(point.y for point in points)])[1]))
    return Figure(
        "score_distribution",
        f"Scores of each class, for {view.label(record)}",
        "The less the classes overlap, the better.",
        LinePlot(Axis("Predicted probability"), y, lines, points, areas=lines),
        [Swatch(line.label, line.style) for line in lines],
    )


def _conclusion(view: View, who: Keyed) -> str:
    name, (concluded,) = view.label(who), of(who, view.conclusions.calibration)
    ratio = f"the ratio of observed to expected positives is {view.written('oe_ratio', who)}"
    error = ""
    if view.interval("ece", who) and "ece" not in view.own_metrics:
        error = f": the expected calibration error is {view.written('ece', who)}"
    match concluded.outcome:
        case "miscalibrated":
            off = [test for test in of(who, view.document.calibration_tests) if test.off]
            return view.task.miscalibration(name, off, view.candidate(who).has_confidence)
        case "too high" | "too low":
            return f"The probabilities of {name} run {concluded.outcome} on average: {ratio}."
        case "within tolerance":
            off_by = f"significantly off by more than {TOLERANCE:g}"
            return f"No probability of {name} is {off_by}{error}."
        case "inconclusive":
            return f"These rows cannot tell whether {name} is well calibrated{error}."
        case "untested":
            slope = view.written("calibration_slope", who)
            return f"For {name}, {ratio} and the slope is {slope}, where 1 is ideal."


def calibration(view: View) -> Section | None:
    """The reliability diagram and the calibration metrics, led by the stored conclusion."""
    records = view.of_drawn(view.document.calibration)
    like_labels = [view.label(each) for each in view.leaders if each.looks_like_labels]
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
    bars = f"Bars are the {view.confidence} intervals of {view.label(records[0])}."
    parts: list[Part] = [
        Figures(figures, [], joined(view.about, bars)),
        Table(view.caption("Calibration"), ["Model", *map(view.metric_cell, metrics)], rows),
    ]
    if len(view.models) == 1 and len(rows) > 1:
        parts[1:] = [Folded("Calibration figures for each resampling", parts[1:])]
    if by_confidence and not is_asked:
        parts.append(
            Folded("Answering only when confident", [at_round_cutoffs(view, by_confidence)])
        )
    return Section("Calibration", joined(_conclusion(view, records[0]), undefined or ""), parts)
