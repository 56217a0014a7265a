"""Samples side by side, drift in the latest rows, and the performance to expect of them."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.report.cells import count_cell, figure_cell, interval_cell, number_cell
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Dot, DotPlot, Line, LinePlot, Point, span
from evalpipe.report.first_page.overview import not_yet_said
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Paragraph,
    Part,
    Row,
    Section,
    Swatch,
    Table,
    folded,
    folded_after,
)
from evalpipe.report.sections.change.trends import date_axis, day_moment
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.latest import (
    drift_name,
    drift_onset,
    drift_sentence,
    expected_sentence,
    fresh_drift,
    fresh_expected,
    reference_name,
)
from evalpipe.results.conclusions import TrackRecord
from evalpipe.results.lookup import look_in
from evalpipe.results.monitoring import ColumnDrift, Distribution, Expected

_MOST_DRAWN = 4
_REFERENCE, _NOW = plots.nth_style(0, plots.GREY), plots.nth_style(1, plots.INK)
_BLIND = (
    "These are not measurements, and pass no gate. They assume that labels follow from scores and "
    "features as they did in the reference, so they cannot see a change in that."
)


def samples(view: View) -> Section | None:
    """The main metrics on each named sample, beside those on the dataset."""
    document = view.document
    names = list(dict.fromkeys(each.sample for each in document.sample_estimates))
    if not names:
        return None
    sides = {
        x: look_in(document, (e for e in document.sample_estimates if e.sample == x)) for x in names
    }
    sizes = {each.name: sum(each.class_counts.values()) for each in document.samples}
    heads: list[Cell | str] = [Cell(x, detail=numbers.counted(sizes[x], "row")) for x in names]
    lookups = list(sides.values())
    if document.has_labels:
        heads.append(Cell("These rows", detail=numbers.counted(document.majority.evaluated, "row")))
        lookups.append(view)
    gated = [gate.metric for gate in document.gates if gate.versus in names and not gate.class_]
    leading = view.leading or view.task.roles.by_level[:6]
    wanted = dict.fromkeys([*gated, view.task.roles.ranking, *leading, "prevalence"])
    rows: list[Row] = []
    for who in view.leaders:
        rows += [[view.model_cell(who)]] if view.leaders[1:] else []
        rows += [
            [view.metric_cell(id), *(figure_cell(side.get(id, who)) for side in lookups)]
            for id in wanted
            if lookups[0].value(id, who) is not None
        ]
    metric = next((id for id in wanted if lookups[0].value(id) is not None), None)
    said = [
        f"{view.spoken_with_interval(found)} on {name}"
        for name, side in zip([*(f"“{x}”" for x in names), "these rows"], lookups, strict=False)
        if metric and (found := side.get(metric))
    ]
    lead = ""
    if metric:
        figure = f"The {view.phrase(metric)} of {view.label(view.headline)}"
        lead = f"{figure} is {numbers.listed(said, 12)}."
    caption = view.caption("Each sample", "Samples are never pooled.")
    return Section("Samples", lead, [Table(caption, ["Metric", *heads], rows)])


def _share_dot(share: float, style: plots.Style, name: str) -> Dot:
    text = numbers.percent(share, 1)
    return Dot(share, None, None, style, text, f"{name}: {text}")


def _distribution(at: int, shown: Distribution) -> Figure:
    groups = [
        (x, [_share_dot(was, _REFERENCE, f"Reference, {x}"), _share_dot(now, _NOW, f"Latest, {x}")])
        for x, was, now in zip(shown.bins, shown.reference, shown.fresh, strict=True)
    ]
    if len(groups) > 6:
        kept = sorted(groups, key=lambda group: -abs(group[1][0].value - group[1][1].value))[:6]
        groups = [group for group in groups if group in kept]
    axis = Axis("Share of the rows", (0, span([*shown.reference, *shown.fresh], within=(0, 1))[1]))
    title = f"Output of {shown.column}" if shown.kind == "scores" else shown.column
    caption = "The values whose share moved most." if len(groups) < len(shown.bins) else ""
    return Figure(f"drift_{at + 1}", title, caption, DotPlot(axis, groups))


def _drift_row(view: View, drift: ColumnDrift, gaps: dict[tuple[str, str], Cell]) -> Row:
    onset = drift_onset(view, drift)
    since = f"since {onset.since}" if onset and onset.was_stable else ""
    verdict = Cell("Yes", status="warning", detail=since)
    if drift.ended:
        verdict = Cell("Ended", detail=f"on {drift.ended}")
    named = f": {', '.join(drift.new_levels)}" if drift.new_levels else ""
    return [
        capitalised(drift_name(drift)) if drift.kind == "scores" else drift.column,
        Cell("–", "figure", note=drift.reason)
        if drift.reason
        else interval_cell(drift.psi, drift.low, drift.high),
        verdict if drift.drifted else "No" if drift.psi is not None else "–",
        gaps.get((drift.kind, drift.column), "–"),
        f"{numbers.percent(drift.new_share, 1)}{named}" if drift.new_share else "–",
    ]


def drift(view: View) -> Section | None:
    """How far each column of the latest rows has moved from the reference."""
    if (fresh := view.document.fresh) is None:
        return None
    gaps: dict[tuple[str, str], Cell] = {
        (x.kind, x.column): Cell(
            numbers.percent(x.value, 1),
            "count",
            "" if x.reference is None else f"was {numbers.percent(x.reference, 1)}",
        )
        for x in fresh.shares
        if x.metric == "missing_rate" and x.value is not None and (x.value or x.reference)
    }
    parts: list[Part] = []
    if shown := view.document.distributions[:_MOST_DRAWN]:
        keys = [(reference_name(fresh), _REFERENCE), ("the latest rows", _NOW)]
        legend = [Swatch(name, style, line=False, marker=True) for name, style in keys]
        parts.append(Figures([_distribution(at, x) for at, x in enumerate(shown)], legend))
    if ranked := fresh_drift(view):
        note = (
            "The PSI measures how far a column’s values have shifted. A column has drifted if "
            "that is at least 0.1, and more than chance would give among so many columns."
        )
        columns: Row = ["Column", view.metric_cell("psi"), "Drifted", "Missing", "New values"]
        rows = [_drift_row(view, each, gaps) for each in ranked]
        shown_rows = min(max(sum(each.drifted for each in ranked), 4), 12)
        table = Table(view.caption("The most drifted first", note), columns, rows)
        parts += folded_after(table, shown_rows, "columns")
    elif gaps:
        rows = [[name, missing] for (_, name), missing in gaps.items()]
        parts.append(Table("Missing values", ["Column", "Missing"], rows))
    for x in {x.column: x for x in reversed(fresh.shares) if x.threshold and x.n}.values():
        text = f"At threshold “{x.threshold}”, {x.column} flags {numbers.share_with_interval(x)}"
        text += " of the latest rows"
        if x.reference is not None:
            was = view.catalogue[x.metric].spoken(x.reference, numbers.digits_for(x.low, x.high))
            text += f", against {was} of {reference_name(fresh)}"
        parts.append(Paragraph(f"{text}.", aside=True))
    others = (each for each in view.document.drift if each.sample and each.drifted)
    rows = [[str(x.sample), drift_name(x), interval_cell(x.psi, x.low, x.high)] for x in others]
    table = Table("Against the reference", ["Sample", "Column", "PSI"], rows)
    parts += folded("Drift in the other samples", table)
    most = max(fresh.volume.values(), default=0)
    rows = [[day, count_cell(n, n / most)] for day, n in reversed(fresh.volume.items())]
    table = Table("Volume", [capitalised(str(fresh.unit)), "Rows"], rows)
    parts += folded(f"Rows in each {fresh.unit}", table)
    broken = (each.message for each in view.document.findings if each.code == "broken-feature")
    lead = [*broken, drift_sentence(view)]
    return Section("Drift", not_yet_said(view, *lead) if parts else joined(*lead), parts)


def _by_period(view: View, expected: Sequence[Expected]) -> Figure:
    moments = [day_moment(str(each.period)) for each in expected]
    xs, style, metric = [x for x, _ in moments], plots.nth_style(1, plots.GREY), expected[0].metric
    who, measured = (
        view.candidate_of(expected[0].model),
        look_in(view.document, view.document.periods),
    )
    unit = str(view.document.fresh and view.document.fresh.unit)
    points = [
        Point(x, found.value, f"Measured, {day}: {numbers.estimate(found)}", view.style(who))
        for x, day in moments
        if (found := measured.get(metric, who, within=(unit, day))) and found.value is not None
    ]
    lows, highs = [each.low for each in expected], [each.high for each in expected]
    area = plots.band(style, plots.trace(xs, highs), plots.trace(xs, lows))
    y = Axis(view.name(metric), span([*lows, *highs, *(p.y for p in points)], within=(0, 1)))
    line = Line("Expected", style, plots.trace(xs, [each.value for each in expected]))
    plot = LinePlot(date_axis("Period", moments, 3), y, [line], points, [area], 220)
    legend = [Swatch("Expected", style), view.shading("the forecast", style.colour)]
    if points:
        legend.append(Swatch("Measured", view.style(who), line=False, marker=True))
    return Figure("expected_by_period", f"{view.name(metric)} of {who.model}", "", plot, legend)


def _expected_change(figure: Expected) -> Cell | str:
    if figure.dropped and figure.ended:
        return Cell("A fall that ended", detail=f"on {figure.ended}")
    return Cell("A fall", status="warning") if figure.dropped else ""


def _track_record(view: View, record: TrackRecord) -> str:
    metric, error = view.catalogue[record.metric], record.mean_absolute_error
    return (
        f"Where labels have arrived, the expected {metric.name_in_list} of {record.model} was off "
        f"by {metric.spoken_gap(error, 3)} on average, and its interval held the measured figure "
        f"in {record.covered:,} of {numbers.counted(record.compared, record.unit)}."
    )


def expected(view: View) -> Section | None:
    """The performance to expect of the latest rows, and how such expectations have held."""
    document, fresh, latest = view.document, view.document.fresh, fresh_expected(view)
    if not (fresh and latest):
        why_not = expected_sentence(view)
        return Section("Expected performance", why_not, []) if why_not else None
    rows: list[Row] = [
        [
            view.metric_cell(x.metric, x.model if view.models[1:] else ""),
            interval_cell(x.value, x.low, x.high),
            number_cell(x.reference, numbers.digits_for(x.low, x.high)),
            _expected_change(x),
        ]
        for x in latest
    ]
    columns = ["Metric", "Expected", f"Measured on {reference_name(fresh)}", "Change"]
    table = Table(view.caption("For the latest rows"), columns, rows)
    parts: list[Part] = [table, Paragraph(_BLIND, aside=True)]
    shown = latest[0].model, latest[0].metric
    own = (each for each in document.expected if (each.model, each.metric) == shown)
    if len(along := [each for each in own if each.period and each.value is not None]) > 1:
        parts.insert(0, Figures([_by_period(view, along)], []))
    records = (x for x in view.conclusions.track_records if (x.model, x.metric) == shown)
    parts += [Paragraph(_track_record(view, each)) for each in records]
    return Section("Expected performance", expected_sentence(view), parts)
