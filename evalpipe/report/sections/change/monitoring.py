"""Samples side by side, drift in the latest rows, and the performance to expect of them."""

from collections.abc import Sequence
from datetime import date

from evalpipe import numbers
from evalpipe.report.charts import plots
from evalpipe.report.charts.plots import Axis, Dot, DotPlot, Line, LinePlot, Point, span
from evalpipe.report.latest import (
    drift_name,
    drift_sentence,
    expected_sentence,
    fresh_drift,
    fresh_expected,
    reference_name,
)
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Folded,
    Paragraph,
    Part,
    Row,
    Section,
    Swatch,
    Table,
    folded_after,
)
from evalpipe.report.sections.change.trends import date_axis
from evalpipe.report.sentences import capitalised
from evalpipe.report.view import View, count_cell, figure_cell, interval_cell, joined
from evalpipe.results.figures import Estimate
from evalpipe.results.lookup import look_in
from evalpipe.results.monitoring import ColumnDrift, Distribution, Expected, Fresh

_MOST_DRAWN = 4
_BLIND = (
    "These are not measurements, and pass no gate. They assume that labels follow from scores and "
    "features as they did in the reference, so they cannot see a change in that."
)


def samples(view: View) -> Section | None:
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
    wanted = dict.fromkeys(
        [
            *gated,
            view.task.roles.ranking,
            *(view.leading or view.task.roles.by_level[:6]),
            "prevalence",
        ]
    )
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
        f"{numbers.estimate(found)} on {name}"
        for name, side in zip([*(f"“{x}”" for x in names), "these rows"], lookups, strict=False)
        if metric and (found := side.get(metric))
    ]
    lead = (
        f"The {view.phrase(metric)} of {view.label(view.headline)} is {'; '.join(said)}."
        if metric
        else ""
    )
    table = Table(
        view.caption("Each sample", "Samples are never pooled."), ["Metric", *heads], rows
    )
    return Section("Samples", lead, [table])


def _distribution(at: int, shown: Distribution) -> Figure:
    styles = [plots.nth_style(0, plots.GREY), plots.nth_style(1, plots.INK)]
    groups = [
        (
            name,
            [
                Dot(
                    x,
                    None,
                    None,
                    style,
                    numbers.percent(x, 1),
                    f"{who}, {name}: {numbers.percent(x, 1)}",
                    None,
                )
                for x, style, who in zip(shares, styles, ("Reference", "Latest"), strict=True)
            ],
        )
        for name, *shares in zip(shown.bins, shown.reference, shown.fresh, strict=True)
    ]
    if len(groups) > 6:
        kept = sorted(groups, key=lambda group: -abs(group[1][0].value - group[1][1].value))[:6]
        groups = [group for group in groups if group in kept]
    axis = Axis("Share of the rows", (0, span([*shown.reference, *shown.fresh], within=(0, 1))[1]))
    title = f"Output of {shown.column}" if shown.kind == "scores" else shown.column
    caption = "The values whose share moved most." if len(groups) < len(shown.bins) else ""
    return Figure(f"drift_{at + 1}", title, caption, DotPlot(axis, groups))


def _drift_row(
    view: View, fresh: Fresh, drift: ColumnDrift, gaps: dict[tuple[str, str], Cell]
) -> Row:
    own = [
        x
        for x in view.document.drift
        if (x.kind, x.column) == (drift.kind, drift.column) and x.period
    ]
    calm = max((str(x.period) for x in own if not x.drifted), default="")
    since = min((str(x.period) for x in own if str(x.period) > calm), default=None)
    verdict = Cell("Yes", status="warning", detail=f"since {since}" if since and calm else "")
    named = f": {', '.join(drift.new_levels)}" * bool(drift.new_levels)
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
        keys = zip((reference_name(fresh), "the latest rows"), (plots.GREY, plots.INK), strict=True)
        legend = [
            Swatch(x, plots.nth_style(at, colour), False, True)
            for at, (x, colour) in enumerate(keys)
        ]
        parts.append(
            Figures([_distribution(at, each) for at, each in enumerate(shown)], legend, "")
        )
    if ranked := fresh_drift(view):
        note = "Drift takes a PSI of 0.1, and more than chance gives among so many columns."
        columns: Row = ["Column", view.metric_cell("psi"), "Drifted", "Missing", "New values"]
        rows = [_drift_row(view, fresh, each, gaps) for each in ranked]
        shown_rows = min(max(sum(each.drifted for each in ranked), 4), 12)
        parts += folded_after(
            Table(view.caption("The most drifted first", note), columns, rows),
            shown_rows,
            "columns",
        )
    elif gaps:
        parts.append(
            Table(
                "Missing values",
                ["Column", "Missing"],
                [[name, x] for (_, name), x in gaps.items()],
            )
        )
    parts += [
        Paragraph(
            f"{x.column} flags {numbers.estimate(x)} of them at threshold “{x.threshold}”"
            + (
                "."
                if x.reference is None
                else f", and flagged {numbers.number(x.reference, 2)} of the reference."
            ),
            aside=True,
        )
        for x in {x.column: x for x in reversed(fresh.shares) if x.threshold and x.n}.values()
    ]
    if others := [each for each in view.document.drift if each.sample and each.drifted]:
        rows = [[str(x.sample), drift_name(x), interval_cell(x.psi, x.low, x.high)] for x in others]
        parts.append(
            Folded(
                "Drift in the other samples",
                [Table("Against the reference", ["Sample", "Column", "PSI"], rows)],
            )
        )
    if fresh.volume:
        rows = [
            [day, count_cell(n, n / max(fresh.volume.values()))] for day, n in fresh.volume.items()
        ]
        parts.append(
            Folded(
                f"Rows in each {fresh.unit}",
                [Table("Volume", [capitalised(str(fresh.unit)), "Rows"], rows[::-1])],
            )
        )
    return Section("Drift", drift_sentence(view), parts)


def _by_period(
    view: View, expected: Sequence[Expected], measured: dict[str | None, Estimate]
) -> Figure:
    moments = [
        (float(date.fromisoformat(str(x.period)).toordinal()), str(x.period)) for x in expected
    ]
    xs, style, metric = [x for x, _ in moments], plots.nth_style(1, plots.GREY), expected[0].metric
    own = view.style(view.candidate_of(expected[0].model))
    points = [
        Point(x, found.value, f"Measured, {day}: {numbers.estimate(found)}", own)
        for x, day in moments
        if (found := measured.get(day)) and found.value is not None
    ]
    lows, highs = (
        plots.trace(xs, [x.low for x in expected]),
        plots.trace(xs, [x.high for x in expected]),
    )
    y = Axis(
        view.name(metric),
        span([*(y for _, y in lows + highs), *(p.y for p in points)], within=(0, 1)),
    )
    line = Line("Expected", style, plots.trace(xs, [x.value for x in expected]))
    plot = LinePlot(
        date_axis("Period", moments, 3), y, [line], points, [plots.band(style, highs, lows)], 220
    )
    legend = [Swatch("Expected", style), *[Swatch("Measured", own, False, True)] * bool(points)]
    return Figure(
        "expected_by_period", f"{view.name(metric)} of {expected[0].model}", "", plot, legend
    )


def _track_record(view: View, pairs: Sequence[tuple[Expected, Estimate]], unit: str) -> str:
    if not pairs:
        return ""
    gaps = [abs((x.value or 0) - (e.value or 0)) for x, e in pairs]
    held = sum((x.low or 0) <= (e.value or 0) <= (x.high or 0) for x, e in pairs)
    return (
        f"Where labels have arrived, the expected {view.phrase(pairs[0][0].metric)} was off by "
        f"{sum(gaps) / len(gaps):.2g} on average, and its interval held the measured figure in "
        f"{held:,} of {numbers.counted(len(pairs), unit)}."
    )


def expected(view: View) -> Section | None:
    document, fresh, latest = view.document, view.document.fresh, fresh_expected(view)
    if not (fresh and latest):
        return None
    rows: list[Row] = [
        [
            view.metric_cell(x.metric, x.model * bool(view.models[1:])),
            interval_cell(x.value, x.low, x.high),
            Cell(numbers.number(x.reference, numbers.digits_for(x.low, x.high)), "figure"),
            Cell("A fall", status="warning") if x.dropped else "",
        ]
        for x in latest
    ]
    columns = ["Metric", "Expected", f"Measured on {reference_name(fresh)}", "Change"]
    parts: list[Part] = [
        Table(view.caption("For the latest rows"), columns, rows),
        Paragraph(_BLIND, aside=True),
    ]
    model, metric = latest[0].model, latest[0].metric
    along = [
        x
        for x in document.expected
        if x.period and x.value is not None and (x.model, x.metric) == (model, metric)
    ]
    measured = {
        e.level: e
        for e in document.periods
        if (e.model, e.metric) == (model, metric) and view.is_main(e, e.threshold)
    }
    if along[1:]:
        parts.insert(
            0,
            Figures(
                [_by_period(view, along, measured)],
                [],
                f"The shading is the {view.confidence} interval.",
            ),
        )
    # The reference's own periods taught it, and a period that is labelled in part is other rows.
    pairs = [
        (x, e)
        for x in along
        if fresh.reference and (e := measured.get(x.period)) and e.value is not None
        if (e.n or 0) >= 0.9 * fresh.volume.get(str(x.period), 0)
    ]
    whole = view.get(metric, view.candidate_of(model))
    if (
        not pairs
        and whole
        and whole.value is not None
        and fresh.reference
        and fresh.rows == document.majority.evaluated
    ):
        pairs = [(latest[0], whole)]
    record = _track_record(view, pairs, fresh.unit if along[1:] and fresh.unit else "batch")
    return Section("Expected performance", joined(expected_sentence(view), record), parts)
