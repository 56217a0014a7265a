"""What acting on the model is worth: the decision curve, and gains and lift."""

import math
from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.report.cells import cutoff_cell, interval_cell
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Line, LinePlot, Point, Style
from evalpipe.report.parts import Figure, Figures, Folded, Part, Row, Section, Swatch, Table
from evalpipe.report.sections.quality.curves import band_tips
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import cases_of, counting, cutoff_text, printed_at
from evalpipe.results.curves import Band, Curve, DecisionCurve, Gains
from evalpipe.results.lookup import of

_NO_ONE = Style(plots.INK, width=1)
_VERBS = {"better": "beats", "worse": "does worse than", "cannot tell apart": "cannot be told from"}


def _traced(
    view: View, records: Sequence[tuple[DecisionCurve | Curve, list[float], Band]], tip: str
) -> tuple[list[Line], list[Point], list[Line]]:
    """A line and tooltips for each model, and a band for the first."""
    lines, points = [], []
    for who, xs, band in records:
        lines.append(Line(view.label(who), view.style(who), plots.trace(xs, band.value)))
        points += band_tips(xs, band, [f"{view.label(who)}: {tip.format(x)}" for x in xs])
    who, xs, band = records[0]
    area = plots.band(view.style(who), plots.trace(xs, band.high), plots.trace(xs, band.low))
    return lines, points, [area]


def _at_the_cutoff(view: View, curve: DecisionCurve) -> str:
    concluded = next(iter(of(curve, view.conclusions.net_benefit)), None)
    if not (concluded and curve.over_all):
        return ""
    at = curve.probability.index(concluded.cutoff)
    over_all, over_none = (
        numbers.with_interval(*x.at(at), signed=True) for x in (curve.over_all, curve.net_benefit)
    )
    return (
        f"At {cutoff_text(view.threshold_of(curve))}, the net benefit of {view.label(curve)} "
        f"{_VERBS[concluded.against_all]} flagging every row, a gap of {over_all}, and "
        f"{_VERBS[concluded.against_none]} flagging none, a gap of {over_none}."
    )


def _decision_curve(view: View, curves: Sequence[DecisionCurve]) -> Figure:
    records = [(curve, curve.probability, curve.net_benefit) for curve in curves]
    lines, points, areas = _traced(view, records, "net benefit at {:.3g} is")
    first = curves[0]
    end = max(first.probability)
    references = [
        Line("Flag all", plots.REFERENCE, plots.trace(first.probability, first.treat_all)),
        Line("Flag none", _NO_ONE, [(0, 0), (end, 0)]),
    ]
    # Treating everyone falls without limit, and only what is near or above zero matters.
    top = plots.span([0, *(y for line in [*lines, *areas] for _, y in line.path if y > 0)])[1]
    y = Axis("Net benefit", (-top / 5, top))
    if top < 0.01:  # such small figures would run into the title
        step = 10 ** math.floor(math.log10(top / 1.5))
        marks = [k * step for k in range(0, int(top / step) + 1, 1 + int(top / step / 5))]
        y = Axis("Net benefit per 1,000 rows", y.domain, {x: f"{x * 1000:g}" for x in marks})
    points = [point for point in points if point.y >= y.domain[0]]
    caption = joined(
        "Net benefit is cases found per row, less a charge for false alarms. A model helps where "
        "its line is above “Flag all” and “Flag none”.",
        _at_the_cutoff(view, first),
    )
    x = Axis("Risk at which one would act", (0, end), rooted=view.is_rare)
    plot = LinePlot(x, y, lines + references, points, areas)
    legend = [Swatch(line.label, line.style) for line in references]
    return Figure("decision_curve", "Decision curve", joined(caption, view.stretched), plot, legend)


def _gains_curve(view: View, gains: Sequence[Gains]) -> Figure:
    """From the curve's own points: a line between tenths would cut off the steep start."""
    records = [
        (curve, [x or 0 for x in curve.metrics["selection_rate"].value], curve.metrics["recall"])
        for record in gains
        for curve in of(record, view.document.curves)
    ]
    lines, points, areas = _traced(view, records, "recall in the top {:.2%} is")
    lines.append(Line("Chance", plots.REFERENCE, [(0, 0), (1, 1)]))
    caption = "What checking only the top-ranked rows would find. The dashed line is chance."
    if view.is_rare:
        lines = [Line(line.label, line.style, plots.bent(line.path)) for line in lines]
    x = Axis("Share of rows, top-ranked first", rooted=view.is_rare)
    plot = LinePlot(x, Axis("Share of positives found"), lines, points, areas)
    return Figure("gains", "Gains", joined(caption, view.stretched), plot)


def _steps(view: View, gains: Gains) -> list[tuple[Gains, int]]:
    """The rows of its table: any within the first tenth, then the tenths but for the last."""
    top = [
        (x, at)
        for x in of(gains, view.document.top_gains)
        for at, share in enumerate(x.share)
        if share < gains.share[0]
    ]
    return top + [
        (gains, at) for at, share in enumerate(gains.share) if at == 0 or not math.isclose(share, 1)
    ]


def _share(gains: Gains, at: int) -> str:
    return numbers.percent(gains.share[at], int(gains.share[at] < 0.095))


def _gains_table(view: View, gains: Gains) -> Table:
    rows: list[Row] = [
        [
            _share(own, at),
            cutoff_cell(printed_at(own, at)),
            *(interval_cell(*band.at(at)) for band in (own.recall, own.precision, own.lift)),
        ]
        for own, at in _steps(view, gains)
    ]
    rates = map(view.metric_cell, groups.GAINS)
    columns: Row = ["Top-ranked rows", "Cutoff", *rates, "Lift"]
    caption = view.caption(
        f"Gains and lift of {view.label(gains)}",
        f"KS is {view.written('ks', gains)} and Gini {view.written('gini', gains)}.",
    )
    return Table(caption, columns, rows)


def benefit(view: View) -> Section | None:
    """The gains chart and the decision curve, with the table of gains and lift."""
    document = view.document
    gains = [r for r in view.of_drawn(document.gains) if view.value("roc_auc", r) is not None]
    curves = [curve for record in gains for curve in of(record, document.decision_curves)]
    if not gains:
        return None
    figures = [_gains_curve(view, gains), *([_decision_curve(view, curves)] if curves else [])]
    first = gains[0]
    tables = [_gains_table(view, r) for r in gains if view.candidate(r) in view.leaders]
    parts: list[Part] = [
        Figures(figures, [*view.legend(gains), view.shading_of(first)]),
        Folded("Gains and lift, with KS and Gini", tables),
    ]
    first, at = next((x, at) for x, at in _steps(view, first) if x.share[at] > 0.0099)
    lift = numbers.with_interval(*first.lift.at(at))
    found = (
        f"the {_share(first, at)} of rows that {view.label(first)} ranks first "
        f"hold {numbers.percent(first.recall.value[at] or 0)} of the "
        f"{cases_of(view, view.positive).format('cases')}: {lift} times as many as a random pick "
        "would (the lift)."
    )
    lead = capitalised(", ".join([*counting(view), found]))
    return Section("Gains and net benefit", lead, parts)
