"""Whom the model fails: metrics for each level of each slice."""

from collections.abc import Sequence
from itertools import product

from evalpipe import numbers
from evalpipe.report.charts.plots import Axis, Dot, DotPlot, span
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
    folded_after,
)
from evalpipe.report.sentences import at_threshold, listed
from evalpipe.report.view import View, count_cell, figure_cell, interval_cell, joined
from evalpipe.results.figures import Gap, SliceSummary
from evalpipe.results.lookup import of

_MOST_DOTS = 18


def _metrics(view: View) -> list[str]:
    sliced = {e.metric for e in view.document.estimates if e.slice and e.class_ is None}
    return [metric for metric in view.defined(view.task.roles.slice_table) if metric in sliced][
        :6
    ] + view.defined(view.own_metrics)


def _figure(view: View, metric: str) -> Figure | None:
    """The levels that are most surely weak. A small level's wide interval does not make it so."""
    lower_is_better = view.catalogue[metric].better == "lower"
    best_cases = {
        (summary.name, level): -at.low if lower_is_better else at.high
        for summary in view.document.slices
        for level in summary.levels
        if (at := view.interval(metric, within=(summary.name, level)))
    }
    shown = sorted(best_cases, key=best_cases.__getitem__)[
        : min(8, max(3, _MOST_DOTS // len(view.leaders)))
    ]
    if not shown:
        return None
    groups = [
        (
            ": ".join(within),
            [
                Dot(
                    found.value,
                    found.low,
                    found.high,
                    view.style(model),
                    figure_cell(found).text,
                    f"{view.label(model)}, {': '.join(within)}: {numbers.estimate(found)}",
                    reference=view.value(metric, model),
                )
                for model in view.leaders
                if (found := view.get(metric, model, within=within)) and found.value is not None
            ],
        )
        for within in shown
    ]
    ends = [
        end for _, dots in groups for d in dots for end in (d.low, d.high, d.value, d.reference)
    ]
    axis = Axis(view.name(metric), span(ends, within=view.catalogue[metric].range))
    caption = joined(
        f"{'Lower' if lower_is_better else 'Higher'} is better.",
        f"{len(shown)} of {len(best_cases):,} levels are shown."
        if best_cases.keys() - shown
        else "",
    )
    title = f"{view.name(metric)} by level"
    return Figure(f"{metric}_by_slice", title, caption, DotPlot(axis, groups))


def _gaps(view: View, gaps: Sequence[Gap], which: str) -> Table:
    rows: list[Row] = []
    for name in dict.fromkeys(gap.slice for gap in gaps):
        rows.append([name])
        for gap in (gap for gap in gaps if gap.slice == name):
            digits = numbers.digits_for(gap.low, gap.high)
            lowest = Cell(numbers.number(gap.lowest, digits), detail=gap.lowest_level)
            highest = Cell(numbers.number(gap.highest, digits), detail=gap.highest_level)
            size = interval_cell(gap.difference, gap.low, gap.high)
            rows.append([view.metric_cell(gap.metric), size, lowest, highest])
    caption = view.caption(
        f"{which} for {view.label(gaps[0])}{at_threshold(view.threshold_of(gaps[0]))}",
        "The intervals allow for having picked the two extremes.",
    )
    return Table(caption, ["Metric", "Gap", "Lowest", "Highest"], rows)


def _levels(view: View, summary: SliceSummary, metrics: Sequence[str]) -> Folded:
    configured = (
        each
        for key in ("slices", "fairness")
        for each in view.document.config.get(key, ())
        if each.get("metrics")
    )
    own = (each["metrics"] for each in configured if " × ".join(each["columns"]) == summary.name)
    several, metrics = len(view.drawn) > 1, next(own, metrics)
    rows: list[Row] = []
    for at, model in product(range(len(summary.levels)), view.drawn):
        cells = view.cells(metrics, model, within=(summary.name, summary.levels[at]))
        sizes = [summary.rows[at], *([summary.positives[at]] if summary.positives else [])]
        if not several:
            rows.append([summary.levels[at], *map(count_cell, sizes), *cells])
            continue
        if model is view.headline:
            size = ", ".join(map(numbers.counted, sizes, ("row", "positive")))
            rows.append([f"{summary.levels[at]} ({size})"])
        rows.append([view.model_cell(model), *cells])
    heads = ["Level", "Rows", *(["Positives"] if summary.positives else [])]
    table = Table(
        view.caption(f"Metrics by {summary.name}"),
        [*(["Level and model"] if several else heads), *map(view.metric_cell, metrics)],
        rows,
    )
    levels = numbers.counted(len(summary.levels), "level")
    return Folded(f"Metrics by {summary.name} ({levels})", [table])


def _weak(view: View) -> list[Part]:
    several = len(view.models) > 1
    rows: list[Row] = [
        [
            Cell(numbers.condition(each.slice, each.level), detail=each.model * several),
            view.metric_cell(each.metric),
            *view.cells([each.metric], each, within=(each.slice, each.level)),
            Cell(numbers.number(each.elsewhere, 2), "figure"),
            count_cell(each.n),
        ]
        for each in view.document.weak_levels
    ]
    caption = view.caption("The levels that do clearly worse, the costliest first")
    return folded_after(
        Table(caption, ["Level", "Metric", "Here", "Elsewhere", "Out of"], rows), 8, "levels"
    )


def _conclusion(view: View, gaps: Sequence[Gap]) -> str:
    document = view.document
    levels = sum(len(summary.levels) for summary in document.slices)
    weak = {finding.model for finding in document.findings if finding.code == "weak-slice"}
    if not weak:
        if any(x.code == "weak-slice" and x.status == "skipped" for x in document.checks):
            return "No two levels can be compared."
        differ = (
            " Some figures differ by level, as they do when levels differ in score or class mix."
        )
        return (
            f"None of the {levels:,} levels does clearly worse than other rows like its own, "
            f"allowing for the number of comparisons.{differ * any(gap.low > 0 for gap in gaps)}"
        )
    if document.weak_levels:
        first = document.weak_levels[0]
        here = view.get(first.metric, first, within=(first.slice, first.level))
        others = [model for model in view.models if model in weak - {first.model}]
        return (
            f"{view.label(first)} is weakest where {numbers.condition(first.slice, first.level)}: "
            f"{view.phrase(first.metric)} is "
            f"{numbers.estimate(here) if here else numbers.UNDEFINED}, against "
            f"{numbers.number(first.elsewhere, 2)} elsewhere."
        ) + f" There are weak levels under {listed(others)} too." * bool(others)
    # Results stored by earlier versions have only the finding.
    who = listed([model for model in view.models if weak & {None, model}])
    return f"For {who}, at least one of the {levels:,} levels does clearly worse than the rest."


def slices(view: View) -> Section | None:
    document, metrics = view.document, _metrics(view)
    if not document.slices or not metrics:
        return None

    gaps = [
        [g for g in of(who, document.gaps) if view.is_main(g, g.threshold)] for who in view.drawn
    ]
    parts: list[Part] = []
    if figures := [figure for metric in metrics[:2] if (figure := _figure(view, metric))]:
        note = view.caption(
            "Values by level",
            f"Levels where {view.label(view.headline)} is most surely weak come first.",
            "The upright line is the model’s value on all rows.",
        )
        parts.append(Figures(figures, view.legend(view.leaders, line=False, marker=True), note))
    parts += _weak(view) if document.weak_levels else []
    clear = [gap for gap in gaps[0] if gap.low > 0]
    tables = [_gaps(view, own, "The largest gaps") for own in gaps[1:] if own]
    if unclear := [gap for gap in gaps[0] if gap not in clear]:
        tables.insert(0, _gaps(view, unclear, "Gaps that could be noise,"))
    if clear:
        tables.insert(0, _gaps(view, clear, "Gaps whose interval is above zero,"))
    if tables:
        parts.append(Folded("Gaps between levels", tables))
    parts += [Paragraph(each.caveat, aside=True) for each in document.slices if each.caveat]
    parts += [_levels(view, summary, metrics) for summary in document.slices]
    return Section("Slices", _conclusion(view, gaps[0]), parts)
