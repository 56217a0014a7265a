"""Whom the model fails: metrics for each level of each slice."""

from collections.abc import Sequence
from itertools import product

from evalpipe import numbers
from evalpipe.report.parts import Cell, Figure, Figures, Fold, Part, Row, Section, Table, Text
from evalpipe.report.plots import Axis, Dot, DotPlot, span
from evalpipe.report.sentences import at_threshold
from evalpipe.report.view import View, count_cell, figure_cell, interval_cell, of
from evalpipe.results import Gap, SliceSummary

_AT_THRESHOLD = ("recall", "fpr", "precision", "selection_rate", "accuracy", "f1_macro")
_OF_SCORES = ("balanced_accuracy", "roc_auc", "roc_auc_macro", "average_precision", "brier")
_MOST_DOTS = 18


def _metrics(view: View) -> list[str]:
    sliced = {e.metric for e in view.document.estimates if e.slice and e.class_ is None}
    wanted = (*_AT_THRESHOLD, *_OF_SCORES[1 if view.binary else 0 :])
    return [metric for metric in view.defined(wanted) if metric in sliced][:6]


def _figure(view: View, metric: str) -> Figure | None:
    """The levels that are most surely weak. A small level's wide interval does not make it so."""
    lower_is_better = view.catalogue[metric].better == "lower"
    best_cases = {
        (summary.name, level): -found.low if lower_is_better else found.high
        for summary in view.document.slices
        for level in summary.levels
        if (found := view.get(metric, within=(summary.name, level)))
        and found.low is not None
        and found.high is not None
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
    which = "each level" if len(shown) == len(best_cases) else f"the {len(shown)} weakest levels"
    caption = f"{'Lower' if lower_is_better else 'Higher'} is better."
    return Figure(
        f"{metric}_by_slice", f"{view.name(metric)} in {which}", caption, DotPlot(axis, groups)
    )


def _gaps(view: View, gaps: Sequence[Gap]) -> Table:
    rows: list[Row] = []
    for name in dict.fromkeys(gap.slice for gap in gaps):
        rows.append([name])
        for gap in (gap for gap in gaps if gap.slice == name):
            digits = numbers.digits_for(gap.low, gap.high)
            lowest = Cell(numbers.number(gap.lowest, digits), detail=gap.lowest_level)
            highest = Cell(numbers.number(gap.highest, digits), detail=gap.highest_level)
            size = interval_cell(gap.difference, gap.low, gap.high)
            rows.append([view.metric_cell(gap.metric), size, lowest, highest])
    subject = (
        f"The largest gaps for {view.label(gaps[0])}{at_threshold(view.threshold_of(gaps[0]))}"
    )
    caption = f"{view.caption(subject)} The intervals allow for having picked the two extremes."
    return Table(caption, ["Metric", "Gap", "Lowest", "Highest"], rows)


def _levels(view: View, summary: SliceSummary, metrics: Sequence[str]) -> Fold:
    several = len(view.drawn) > 1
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
    return Fold(f"{summary.name}: all {numbers.counted(len(summary.levels), 'level')}", [table])


def _conclusion(view: View, gaps: Sequence[Gap]) -> str:
    document = view.document
    levels = sum(len(summary.levels) for summary in document.slices)
    weak = {finding.model for finding in document.findings if finding.code == "weak-slice"}
    if not weak:
        return (
            "No level is clearly weaker than the other rows, allowing for the "
            f"{numbers.counted(levels, 'level')} tried."
        )
    sure = [gap for gap in gaps if gap.low > 0 and view.catalogue[gap.metric].better]
    if not sure or not weak & {None, view.headline.model}:
        return f"At least one of the {levels:,} levels is clearly weaker; the findings name it."
    gap = max(sure, key=lambda gap: gap.low)
    digits = numbers.digits_for(gap.low, gap.high)
    return (
        f"Results differ by {gap.slice}: {view.phrase(gap.metric)} runs from "
        f"{numbers.number(gap.lowest, digits)} for “{gap.lowest_level}” to "
        f"{numbers.number(gap.highest, digits)} for “{gap.highest_level}”."
    )


def slices(view: View) -> Section | None:
    document, metrics = view.document, _metrics(view)
    if not document.slices or not metrics:
        return None

    def gaps_of(at: int) -> list[Gap]:
        main = view.threshold_of(view.drawn[at])
        return [
            gap for gap in of(view.drawn[at], document.gaps) if main and gap.threshold == main.name
        ]

    parts: list[Part] = []
    if figures := [figure for metric in metrics[:2] if (figure := _figure(view, metric))]:
        note = (
            f"{view.caption('Levels, the most surely weak first')} "
            "The upright line is the model’s value on all rows."
        )
        legend = [view.key(model, line=False, marker=True) for model in view.leaders]
        parts += [Figures(figures, legend), Text(note, aside=True)]
    if gaps_of(0):
        parts.append(_gaps(view, gaps_of(0)))
    if others := [_gaps(view, gaps) for at in range(1, len(view.drawn)) if (gaps := gaps_of(at))]:
        parts.append(Fold("The largest gaps for the other models", others))
    parts += [_levels(view, summary, metrics) for summary in document.slices]
    return Section("Slices", _conclusion(view, gaps_of(0)), parts)
