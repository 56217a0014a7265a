"""Each model and resampling against the headline, on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

from evalpipe import numbers
from evalpipe.metrics.groups import NOT_COMPARED
from evalpipe.report.charts.plots import Axis, Dot, DotPlot, span
from evalpipe.report.parts import Cell, Figure, Figures, Folded, Part, Row, Section, Table
from evalpipe.report.sentences import capitalised, listed
from evalpipe.report.view import View, interval_cell, joined
from evalpipe.results.document import Comparison
from evalpipe.results.lookup import of

_STATUS = {"better": "pass", "worse": "fail"}
_MOST_DRAWN = 8


def _difference(record: Comparison) -> str:
    return numbers.with_interval(record.difference, record.low, record.high, signed=True)


def _deciding(view: View) -> list[str]:
    """Many metrics restate one another, so these speak for the rest."""
    return sorted(view.leading, key=lambda metric: metric != "expected_cost")


def _standing(view: View, records: Sequence[Comparison]) -> str:
    """`better on recall but worse on precision`; empty if nothing differs."""
    clauses = []
    for side in _STATUS:
        metrics = [record.metric for record in records if record.outcome == side]
        named = [metric for metric in _deciding(view) if metric in metrics] or metrics
        if len(view.leading) > 3 and set(view.leading) <= set(metrics):
            clauses.append(f"{side} on every metric in the summary")
        elif named:
            clauses.append(f"{side} on {listed([view.phrase(metric) for metric in named], 6)}")
    return " but ".join(clauses)


def _conclusion(view: View, records: Sequence[Comparison], where: str) -> str:
    headline = view.label(view.headline) + where
    compared = [other for other in view.candidates[1:] if of(other, records)]
    standings = {view.label(other): _standing(view, of(other, records)) for other in compared}
    alike = [name for name, standing in standings.items() if not standing]
    if len(alike) == len(compared):
        who = alike[0] if len(alike) == 1 else "any alternative"
        return f"These rows cannot tell whether {who} is better or worse than {headline}."
    groups: dict[str, list[str]] = {}
    for name, standing in standings.items():
        if standing:
            groups.setdefault(standing, []).append(name)
    if len(groups) > 2:
        groups = {}
        for other in compared:
            sides = [s for s in _STATUS if any(r.outcome == s for r in of(other, records))]
            if sides:
                standing = f"{sides[0]} on some metrics" + " but worse on others" * len(sides[1:])
                groups.setdefault(standing, []).append(view.label(other))
    if alike:
        groups["not clearly better or worse"] = alike
    clauses = [
        f"{listed(names) if len(names) < 4 else f'{len(names)} of the alternatives'} "
        f"{'are' if names[1:] else 'is'} {standing}"
        for standing, names in groups.items()
    ]
    return f"Compared with {headline}, {'; '.join(clauses)}."


def _on_cost(view: View, records: Sequence[Comparison]) -> str:
    """Where errors have a price, cost decides. So no difference in it is worth saying too."""
    priced = [record for record in records if record.metric == "expected_cost"]
    alike = [view.label(record) for record in priced if record.outcome not in _STATUS]
    if not alike or not any(record.outcome in _STATUS for record in records):
        return ""
    rivals = listed(alike, conjunction="or")
    return f"On expected cost, these rows cannot tell {view.label(view.headline)} from {rivals}."


def _figure(view: View, name: str, title: str, records: Sequence[Comparison]) -> Figure:
    groups: dict[str, list[Dot]] = {}
    for record in records:
        decided = record.outcome in _STATUS
        digits = numbers.digits_for(record.low, record.high)
        text = numbers.number(record.difference, digits, signed=True)
        lower = " (lower is better)" if view.catalogue[record.metric].better == "lower" else ""
        groups.setdefault(view.name(record.metric) + lower, []).append(
            Dot(
                record.difference or 0,
                record.low,
                record.high,
                replace(view.style(record), hollow=not decided),
                f"{text} {record.outcome}" if decided else text,
                f"{view.label(record)}: {_difference(record)}, {record.outcome}",
                reference=0,
            )
        )
    ends = [end for record in records for end in (record.low, record.difference, record.high)]
    plot = DotPlot(Axis("Difference", span([0, *ends])), list(groups.items()))
    return Figure(name, title, "", plot)


def _figures(view: View, records: Sequence[Comparison]) -> list[Part]:
    shown = view.candidates[1:] if len(view.candidates) <= _MOST_DRAWN else view.drawn[1:]
    charted = [r for candidate in shown for r in of(candidate, records)]
    figures = []
    roles = view.task.roles
    for name, title, wanted in (
        ("decision_differences", "Differences in the decisions made", roles.decision_differences),
        ("score_differences", "Differences in the quality of the scores", roles.score_differences),
        ("cost_differences", "Differences in cost per row", ("expected_cost",)),
    ):
        metrics = [metric for metric in wanted if any(r.metric == metric for r in charted)]
        chosen = [
            r for m in metrics[: 3 if len(shown) < 4 else 2] for r in charted if r.metric == m
        ]
        if chosen:
            figures.append(_figure(view, name, title, chosen))
    allowance = ", allowing for the number tried (Holm’s method)" if view.candidates[2:] else ""
    note = view.caption(
        f"Each model minus {view.label(view.headline)}, on the same rows",
        f"A hollow marker means that these rows cannot tell the two apart{allowance}. That does "
        "not show them to be equal.",
    )
    return [Figures(figures, view.legend(shown, line=False, marker=True), note)] if figures else []


def _table(view: View, records: Sequence[Comparison]) -> Table:
    rows: list[Row] = []
    order = {metric: place for place, metric in enumerate(view.catalogue)}
    for threshold in dict.fromkeys(record.threshold for record in records):
        rows.append([f"At threshold “{threshold}”" if threshold else "At any threshold"])
        group = [record for record in records if record.threshold == threshold]
        for record in sorted(group, key=lambda record: order.get(record.metric, 0)):
            rows.append(
                [
                    view.metric_cell(record.metric),
                    interval_cell(record.difference, record.low, record.high, signed=True),
                    Cell(numbers.p_value(record.p), "count"),
                    Cell(numbers.p_value(record.p_adjusted), "count"),
                    Cell(
                        capitalised(record.outcome or "–"),
                        status=_STATUS.get(record.outcome or ""),
                        note=None
                        if record.outcome or record.p is None
                        else "Neither direction is better as such.",
                    ),
                ]
            )
    subject = f"{view.label(records[0])} minus {view.label(view.headline)}"
    return Table(view.caption(subject), ["Metric", "Difference", "p", "Adjusted p", "Result"], rows)


def comparison(view: View) -> Section | None:
    overall = [
        record
        for record in view.document.comparisons
        if record.slice is record.class_ is None
        and record.baseline == view.headline.who
        and record.difference is not None
        and record.metric not in NOT_COMPARED
    ]
    main = [r for r in overall if r.threshold in (None, view.threshold and view.threshold.name)]
    if not main:
        return None
    parts = _figures(view, main)
    tabled = [r for r in overall if r in main or r.metric in _deciding(view)]
    for candidate in view.candidates[1:]:
        if own := of(candidate, tabled):
            standing = _standing(view, of(candidate, main)) or "no clear difference"
            parts.append(Folded(f"{view.label(candidate)}: {standing}", [_table(view, own)]))
    # Another threshold may tell a different story, which the sentence must not deny.
    told = {(r.who, r.metric): r.outcome for r in main}
    where = ""
    if view.threshold and any(told.get((r.who, r.metric)) != r.outcome for r in overall):
        where = f" at threshold “{view.threshold.name}”"
    return Section(
        "Comparison", joined(_conclusion(view, main, where), _on_cost(view, main)), parts
    )
