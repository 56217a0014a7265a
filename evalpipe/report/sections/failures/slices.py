"""Whom the model fails: metrics for each level of each slice."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, interval_cell, number_cell
from evalpipe.report.charts.plots import Dot, DotPlot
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
    folded,
    folded_after,
)
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording import weaknesses
from evalpipe.report.wording.sentences import at_threshold
from evalpipe.results.levels import Gap, SliceSummary
from evalpipe.results.lookup import grouped, of

_MOST_DOTS = 18
_WEAK = "Worse even than other rows with the same scores"
_BEHIND = "These may just be harder cases"


def _metrics(view: View) -> list[str]:
    sliced = {e.metric for e in view.document.estimates if e.slice and e.class_ is None}
    usual = [metric for metric in view.defined(view.task.roles.slice_table) if metric in sliced]
    return usual[:6] + view.defined(view.own_metrics) + view.measured


def _figure(view: View, metric: str) -> Figure | None:
    """The levels whose best case is worst, so that a small level is not weak by chance."""
    lower_is_better = view.catalogue[metric].better == "lower"
    best_cases = {
        (summary.name, level): -at.low if lower_is_better else at.high
        for summary in view.document.slices
        for level in summary.levels
        if (at := view.interval(metric, within=(summary.name, level)))
    }
    room = min(8, max(3, _MOST_DOTS // len(view.leaders)))
    groups = []
    for within in sorted(best_cases, key=best_cases.__getitem__)[:room]:
        level = ": ".join(within)
        dots = [
            Dot.of(found, f"{view.label(who)}, {level}", view.style(who), view.value(metric, who))
            for who in view.leaders
            if (found := view.get(metric, who, within=within)) and found.value is not None
        ]
        groups.append((level, dots))
    if not groups:
        return None
    caption = f"{'Lower' if lower_is_better else 'Higher'} is better."
    if len(best_cases) > room:
        caption += f" {room} of {len(best_cases):,} levels are shown."
    plot = DotPlot.spanning(view.name(metric), groups, view.catalogue[metric].range)
    return Figure(f"{metric}_by_slice", f"{view.name(metric)} by level", caption, plot)


def _gaps(view: View, gaps: Sequence[Gap], which: str) -> Table:
    rows: list[Row] = []
    for name, own in grouped(gaps, lambda each: each.slice).items():
        rows.append([name])
        for gap in own:
            digits = numbers.digits_for(gap.low, gap.high)
            lowest, highest = (
                replace(number_cell(value, digits, level), kind="text")  # so that names wrap
                for value, level in (
                    (gap.lowest, gap.lowest_level),
                    (gap.highest, gap.highest_level),
                )
            )
            size = interval_cell(gap.difference, gap.low, gap.high)
            rows.append([view.metric_cell(gap.metric), size, lowest, highest])
    caption = view.caption(
        f"{which} for {view.label(gaps[0])}{at_threshold(view.threshold_of(gaps[0]))}",
    )
    return Table(caption, ["Metric", "Gap", "Lowest", "Highest"], rows)


def _levels(view: View, summary: SliceSummary, metrics: Sequence[str]) -> Folded:
    config = view.document.config
    configured = (x for x in (*config["slices"], *config.get("fairness", ())) if x.get("metrics"))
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
            known = (each for each in sizes if each is not None)
            size = ", ".join(map(numbers.counted, known, ("row", "positive")))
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
    """One table of the levels that do worse, and of those whose probabilities are off."""
    rows: list[Row] = []
    for model in view.models:
        name = model if view.models[1:] else ""
        rows += [
            [
                Cell(weaknesses.place(each), detail=name),
                view.metric_cell(each.metric),
                *view.cells([each.metric], each, within=(each.slice, each.level)),
                number_cell(each.elsewhere, detail="elsewhere"),
                _WEAK if weaknesses.is_weak(view, each) else _BEHIND,
            ]
            for each in weaknesses.lagging_levels(view, model)
        ]
        rows += [
            [
                Cell(weaknesses.place(each), detail=name),
                Cell(
                    "Observed rate",
                    detail=f"at probabilities of {each.lowest:g} to {each.highest:g}",
                ),
                number_cell(each.observed),
                number_cell(each.predicted, detail="predicted"),
                "The probabilities are off",
            ]
            for each in weaknesses.miscalibrated_levels(view, model)
        ]
    who = "a model" if view.models[1:] else view.label(view.headline)
    caption = view.caption(f"Where {who} does significantly worse")
    columns = ["Level", "Metric", "Here", "Against", "What it means"]
    return folded_after(Table(caption, columns, rows), 8, "levels")


def _conclusion(view: View) -> str:
    """Names every weak place of the headline, whichever analysis found it."""
    document, lead = view.document, view.headline.model
    behind = [name for name in view.models if weaknesses.has_weak_groups(view, name)]
    withheld = len({(e.slice, e.level) for e in document.estimates if e.undefined == "withheld"})
    if lead in behind:
        own = "; ".join(weaknesses.places(view, lead))
        said = joined(own and f"{lead} falls behind {own}.", weaknesses.off_in_levels(view, lead))
    elif document.status_of("weak-slice") == "skipped":
        return "No two levels can be compared."
    elif not document.worst_levels and any(gap.is_significant for gap in document.gaps):
        said = f"Some figures of {lead} differ from group to group."
    else:
        levels = sum(len(summary.levels) for summary in document.slices) - withheld
        said = f"{lead} shows no weak group among the {levels:,} compared: {weaknesses.NO_GAP}."
    too_small = (
        f"{numbers.counted(withheld, 'more level is', 'more levels are')} too small to show."
    )
    others = listed([name for name in behind if name != lead])
    return joined(
        said,
        others and weaknesses.have_weak_groups(others, too=lead in behind),
        too_small if withheld else "",
    )


def slices(view: View) -> Section | None:
    """The weakest levels, the gaps between levels, and every level's figures."""
    document, metrics = view.document, _metrics(view)
    if not document.slices or not metrics:
        return None

    gaps = [
        [g for g in of(who, document.gaps) if view.is_main(g, g.threshold)] for who in view.drawn
    ]
    parts = _weak(view)
    if figures := [figure for metric in metrics[:2] if (figure := _figure(view, metric))]:
        note = view.caption(
            f"The weakest levels for {view.label(view.headline)} come first",
            "The upright line is the model’s value on all rows.",
        )
        parts.append(Figures(figures, view.legend(view.leaders, line=False, marker=True), note))
    kinds = [
        ([gap for gap in gaps[0] if gap.is_significant], "Gaps beyond chance,"),
        ([gap for gap in gaps[0] if not gap.is_significant], "Gaps that could be chance,"),
        *((own, "The largest gaps") for own in gaps[1:]),
    ]
    tables = [_gaps(view, own, which) for own, which in kinds if own]
    picked = Paragraph("The intervals allow for having picked the two extremes.", aside=True)
    parts += folded("Gaps between levels", *tables, picked) if tables else []
    parts += [Paragraph(each.caveat, aside=True) for each in document.slices if each.caveat]
    parts += [_levels(view, summary, metrics) for summary in document.slices]
    return Section("Slices", _conclusion(view), parts)
