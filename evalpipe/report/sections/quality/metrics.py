"""Every metric with its interval: overall, for each class and across folds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.metrics.formula import COUNTS
from evalpipe.report.cells import count_cell, figure_cell, number_cell
from evalpipe.report.parts import Cell, Folded, Part, Row, Section, Table, folded, folded_after
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.mistakes import abstaining
from evalpipe.report.wording.sentences import counts_note, cutoff_text
from evalpipe.results.document import Candidate

_GROUPS = {
    "count": "Counts",
    "confusion": "Decisions",
    "ranking": "Ranking, over all cutoffs",
    "probability": "Probabilities",
    "measure": "Measures",
}
_IN_ORDER = 14  # of more classes, the weakest come first
_MOST_COLUMNS = 8
_USUAL_COLUMNS = 6


def _conclusion(view: View) -> str:
    name, ranking = view.label(view.headline), view.task.roles.ranking
    if decisions := view.task.against_baseline(view, view.document.majority):
        return joined(f"{name} {decisions}.", abstaining(view))
    if view.defined([ranking]):
        figure = f"The {view.phrase(ranking)} of {name} is {view.written(ranking)}"
        return f"{figure}, against 0.5 for chance."
    return "Most metrics are undefined on these rows; the table says why."


def _best(view: View, metric: str) -> str:
    entry = view.catalogue[metric]
    return entry.better or ("–" if entry.ideal is None else f"near {entry.ideal:g}")


def _name(view: View, metric: str, shown: Sequence[Candidate]) -> Cell:
    cell = view.metric_cell(metric)
    cutoffs = {cutoff_text(view.threshold_of(candidate)) for candidate in shown}
    if view.catalogue[metric].priced_by_cutoff and len(cutoffs) > 1:
        note = "Each cutoff prices errors differently, so these figures do not compare."
        return replace(cell, note=note)
    return cell


def _heading(view: View, who: Candidate) -> Cell:
    threshold = view.threshold_of(who)
    takes_top_class = threshold and threshold.kind == "label" and who.output != "label"
    return view.model_cell(who, "" if takes_top_class else cutoff_text(threshold))


def _overall(view: View, shown: Sequence[Candidate], ids: Sequence[str], subject: str) -> Table:
    rows: list[Row] = []
    for kind, title in _GROUPS.items():
        metrics = [
            metric
            for metric in ids
            if view.catalogue[metric].kind == kind and any(view.get(metric, c) for c in shown)
        ]
        # One model's counts are in its confusion matrix.
        if metrics and (kind != "count" or len(view.candidates) > 1):
            rows.append([title])
            rows += [
                [
                    _name(view, metric, shown),
                    Cell("", detail=_best(view, metric)),
                    *(figure_cell(view.get(metric, candidate)) for candidate in shown),
                ]
                for metric in metrics
            ]
    heads = [_heading(view, candidate) for candidate in shown]
    counts = [view.value(count, candidate) or 0 for count in COUNTS for candidate in shown]
    note = counts_note(view, counts) if any(counts) and len(view.candidates) > 1 else ""
    return Table(view.caption(subject, note), ["Metric", "Better", *heads], rows)


def _class_table(view: View, shown: Sequence[Candidate], metrics: Sequence[str]) -> Table:
    sizes = dict(zip(view.classes, view.document.majority.class_counts, strict=True))
    rows: list[Row] = []
    names = view.classes
    if len(names) > _IN_ORDER:
        names = view.task.table_order([str(each.class_) for each in view.weakest_first()])
    for name, candidate in product(names, shown):
        cells = view.cells(metrics, candidate, class_=name)
        if len(shown) == 1:
            rows.append([name, count_cell(sizes[name]), *cells])
            continue
        if candidate is shown[0]:
            rows.append([f"{name}: {numbers.counted(sizes[name], 'row')}"])
        rows.append([view.model_cell(candidate), *cells])
    noun = view.task.noun
    heads, whose = [f"{noun.capitalize()} and model"], ""
    if len(shown) == 1:
        heads, whose = [noun.capitalize(), "Rows"], f" of {view.label(shown[0])}"
    how = f"Each {noun} in turn is the positive one."
    caption = view.caption(f"Metrics{whose} for each {noun}", how)
    return Table(caption, [*heads, *map(view.metric_cell, metrics)], rows)


def _per_class(view: View) -> list[Part]:
    metrics = [
        id for id in (*groups.PER_CLASS, *view.own_metrics) if view.get(id, class_=view.classes[0])
    ]
    if not metrics:
        return []
    parts = folded_after(_class_table(view, [view.headline], metrics), 12, view.task.nouns)
    if view.get(metrics[0]):  # the tables above have given the positive class's
        parts = [Folded("With each class as the positive one", parts)]
    if len(view.drawn) > 1:
        table = _class_table(view, view.drawn, metrics)
        parts += folded(f"Each {view.task.noun}, model by model", table)
    return parts


def _folds(view: View) -> list[Part]:
    rows: list[Row] = []
    for metric in view.leading:
        spreads = [
            (fold, known)
            for fold in view.document.folds
            if fold.metric == metric
            and view.is_main(fold, fold.threshold)
            and (known := [value for value in fold.values if value is not None])
        ]
        if spreads and len(view.candidates) > 1:
            rows.append([view.metric_cell(metric)])
        for fold, known in spreads:
            digits = view.digits(metric)
            missing = len(fold.values) - len(known)
            note = f"Undefined in {numbers.counted(missing, 'fold')}." if missing else None
            rows.append(
                [
                    view.model_cell(fold) if len(view.candidates) > 1 else view.metric_cell(metric),
                    figure_cell(view.get(metric, fold)),
                    *(number_cell(extreme(known), digits) for extreme in (min, max)),
                    Cell("", detail=", ".join(numbers.number(v, digits) for v in known), note=note),
                ]
            )
    columns = ["Metric", "Overall", "Lowest fold", "Highest fold", "Each fold"]
    table = Table("Each fold’s figure, beside the overall one", columns, rows)
    return folded("The spread across folds", table)


def metrics(view: View) -> Section:
    """Every metric of every candidate, with the lesser ones folded away."""
    # Tables of a few columns each still fit a printed page.
    ordered = [*view.drawn, *(c for c in view.candidates if c not in view.drawn)]
    width = len(ordered) if len(ordered) <= _MOST_COLUMNS else _USUAL_COLUMNS
    width = max(width, min(len(view.drawn), _MOST_COLUMNS))
    first = {*view.asked_for, *view.task.advice(view.document.majority).suited}
    main, more = ([id for id in view.metrics if (id in first) is side] for side in (True, False))
    tables = [
        _overall(view, ordered[:width], *each)
        for each in ((main, "The main metrics"), (more, "The other metrics"))
    ]
    parts: list[Part] = [table for table in tables if table.rows]
    if parts[1:]:
        hidden = sum(len(row) > 1 for row in tables[1].rows)
        parts[1] = Folded(numbers.counted(hidden, "more metric"), parts[1:])
    others = [
        _overall(view, ordered[at : at + width], view.metrics, "All metrics")
        for at in range(width, len(ordered), width)
    ]
    parts += folded(f"The other {len(ordered) - width} models", *others)
    parts += [*_per_class(view), *_folds(view)]
    return Section("Metrics", _conclusion(view), parts)
