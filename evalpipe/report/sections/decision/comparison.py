"""Each model and resampling against the champion, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

from evalpipe import numbers
from evalpipe.metrics.catalogue import of_measure
from evalpipe.metrics.groups import NOT_COMPARED
from evalpipe.report.cells import difference_cell
from evalpipe.report.charts.plots import Dot, DotPlot
from evalpipe.report.first_page.overview import not_yet_said
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded,
    folded_after,
)
from evalpipe.report.text import capitalised, joined
from evalpipe.report.view import View
from evalpipe.report.wording.switching import (
    against_the_intervals,
    flip_tables,
    paired_note,
    swaps_in_words,
)
from evalpipe.results.figures import Comparison
from evalpipe.results.lookup import against_champion, grouped, of, on_primary
from evalpipe.verdict.standing import difference_in_words, random_training_caveat, standing

_STATUS = {"better": "pass", "worse": "fail"}
_MOST_DRAWN = 8
_NO_BETTER_SIDE = "Neither direction is better as such."


def _decides(view: View, record: Comparison) -> bool:
    return record.metric == view.primary and view.is_main(record, record.threshold)


def _hangs_on_missing_values(record: Comparison) -> bool:
    return record.p is None and record.low is not None


def _word(view: View, record: Comparison) -> str:
    """A verdict on the primary metric, and on any other a description."""
    if _hangs_on_missing_values(record):
        return "hangs on missing values"
    if _decides(view, record) or not record.outcome:
        return record.outcome or "–"
    if record.outcome not in _STATUS:
        return "could be chance"
    return "higher" if (record.difference or 0) > 0 else "lower"


def _figure(view: View, name: str, title: str, records: Sequence[Comparison]) -> Figure:
    groups: dict[str, list[Dot]] = {}
    digits = {
        metric: max(len(difference_cell(each).text.partition(".")[2]) for each in own)
        for metric, own in grouped(records, lambda each: each.metric).items()
    }
    for record in records:
        decided = record.outcome in _STATUS
        difference = difference_in_words(record, view.catalogue[record.metric])
        text = numbers.number(record.difference, digits[record.metric], signed=True)
        text += ", incomplete" if _hangs_on_missing_values(record) else ""
        lower = " (lower is better)" if view.catalogue[record.metric].better == "lower" else ""
        groups.setdefault(view.name(record.metric) + lower, []).append(
            Dot(
                record.difference or 0,
                record.low,
                record.high,
                replace(view.style(record), hollow=not decided),
                f"{text} {_word(view, record)}" if decided and _decides(view, record) else text,
                f"{view.label(record)}: {difference}, {_word(view, record)}",
                reference=0,
            )
        )
    plot = DotPlot.spanning("Difference", list(groups.items()))
    return Figure(name, title, "", plot)


def _figures(view: View, records: Sequence[Comparison]) -> list[Part]:
    shown = view.candidates if len(view.candidates) <= _MOST_DRAWN else view.drawn
    shown = [candidate for candidate in shown if candidate is not view.champion]
    charted = [r for candidate in shown for r in of(candidate, records)]
    roles, figures = view.task.roles, []
    kinds = {
        "decision_differences": ("Differences in the decisions made", roles.decision_differences),
        "score_differences": ("Differences in the quality of the scores", roles.score_differences),
        "cost_differences": ("Differences in cost per row", ("expected_cost",)),
    }
    for measure in view.task.measures:  # each has a unit, and so an axis, of its own
        own = [metric.id for metric in of_measure(measure)]
        kinds[f"differences_in_{measure}"] = f"Differences in {measure.replace('_', ' ')}", own
    if view.primary and not any(view.primary in wanted for _, wanted in kinds.values()):
        kinds["primary_differences"] = "Differences in the deciding metric", (view.primary,)
    for name in sorted(kinds, key=lambda name: view.primary not in kinds[name][1]):
        title, wanted = kinds[name]
        metrics = [metric for metric in wanted if any(r.metric == metric for r in charted)]
        metrics.sort(key=lambda metric: metric != view.primary)
        chosen = [
            r for m in metrics[: 3 if len(shown) < 4 else 2] for r in charted if r.metric == m
        ]
        if chosen:
            figures.append(_figure(view, name, title, chosen))
    allowance = ", allowing for the number tried (Holm’s method)" if view.candidates[2:] else ""
    note = view.caption(
        f"Each model minus {view.label(view.champion)}, on the same rows",
        f"A hollow marker means that these rows cannot tell the two apart{allowance}. That does "
        "not show them to be equal.",
        paired_note(view, [each for each in charted if each.outcome not in _STATUS]),
        "A difference is incomplete if the values that are missing could reverse it."
        if any(map(_hangs_on_missing_values, charted))
        else "",
        f"Only {view.phrase(view.primary)} decides: of many metrics, one may differ by chance."
        if view.primary
        else "",
    )
    return [Figures(figures, view.legend(shown, line=False, marker=True), note)] if figures else []


def _table(view: View, records: Sequence[Comparison]) -> Table:
    rows: list[Row] = []
    p_heads = ["p", "Adjusted p"] if any(x.p != x.p_adjusted for x in records) else ["p"]
    order = {metric: place for place, metric in enumerate(view.catalogue)}
    for threshold, own in grouped(records, lambda each: each.threshold).items():
        rows.append([f"At threshold “{threshold}”" if threshold else "At any threshold"])
        for record in sorted(own, key=lambda record: order.get(record.metric, 0)):
            status = _STATUS.get(record.outcome or "") if _decides(view, record) else None
            note = None if record.outcome or record.p is None else _NO_BETTER_SIDE
            note = note or against_the_intervals(view, record) or None
            result = Cell(capitalised(_word(view, record)), status=status, note=note)
            ps = (record.p, record.p_adjusted)[: len(p_heads)]
            p_values = [Cell(numbers.p_value(p), "count") for p in ps]
            name = view.metric_cell(record.metric)
            rows.append([name, difference_cell(record), *p_values, result])
    subject = f"{view.label(records[0])} minus {view.label(view.champion)}"
    return Table(view.caption(subject), ["Metric", "Difference", *p_heads, "Result"], rows)


def _swaps(view: View) -> list[Part]:
    """How many items a switch fixes and breaks and, if the config asks for examples, which."""
    parts: list[Part] = [Paragraph(text, aside=True)] if (text := swaps_in_words(view)) else []
    for caption, (heads, *rows) in flip_tables(view):
        parts += folded_after(Table(caption, [*heads], [[*row] for row in rows]), 10, "items")
    return parts


def comparison(view: View) -> Section | None:
    """The paired differences from the champion, and the rows that a switch fixes and breaks."""
    overall = [
        record
        for record in against_champion(view.document)
        if record.metric not in NOT_COMPARED or record.metric == view.primary
    ]
    main = [record for record in overall if view.is_main(record, record.threshold)]
    if not main:
        return None
    parts = [*_figures(view, main), *_swaps(view)]
    always = {*view.leading, view.primary}
    tabled = [r for r in overall if r.metric in always or view.is_main(r, r.threshold)]
    for candidate in view.candidates:
        if own := of(candidate, tabled):
            parts += folded(f"Every difference for {view.label(candidate)}", _table(view, own))
    # Another threshold may tell a different story, which the sentence must not deny.
    told = {record.who: record.outcome for record in on_primary(view.document)}
    differs = any(r.outcome != told.get(r.who) for r in overall if r.metric == view.primary)
    where = f"That is at threshold “{view.threshold.name}”." if differs and view.threshold else ""
    if caveat := not_yet_said(view, random_training_caveat(view.document)):
        parts.insert(0, Paragraph(caveat))
    return Section("Comparison", joined(standing(view.document), where), parts)
