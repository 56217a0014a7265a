"""Each model and resampling against the headline, on the same rows."""

from collections import Counter
from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.report.parts import Cell, Figure, Figures, Fold, Part, Row, Section, Table, Text
from evalpipe.report.plots import Axis, Dot, DotPlot, span
from evalpipe.report.sentences import capitalised, listed
from evalpipe.report.view import COUNTS, View, identity, interval_cell, of
from evalpipe.results import Comparison

_STATUS = {"better": "pass", "worse": "fail"}
_DECISIONS = ("recall", "precision", "accuracy", "f1_macro")
_SCORES = ("roc_auc", "average_precision", "roc_auc_macro", "average_precision_macro", "brier")
# These restate another metric, or are the same for every model.
_LEFT_OUT = (*COUNTS, "prevalence", "error_rate", "fpr", "fnr", "gini")
_MOST_DRAWN = 8


def _difference(record: Comparison) -> str:
    return numbers.with_interval(record.difference, record.low, record.high, signed=True)


def _standing(view: View, records: Sequence[Comparison]) -> str:
    """`better on recall but worse on precision`; empty if nothing differs."""
    leading = [estimate.metric for estimate in view.headline_estimates()]
    clauses = []
    for side in _STATUS:
        metrics = [record.metric for record in records if record.outcome == side]
        # Many metrics restate one another, so the headline ones speak for the rest.
        if named := [metric for metric in leading if metric in metrics] or metrics:
            clauses.append(f"{side} on {listed([view.phrase(metric) for metric in named], 6)}")
    return " but ".join(clauses)


def _conclusion(view: View, records: Sequence[Comparison]) -> str:
    headline, others = view.label(view.headline), view.candidates[1:]
    compared = [other for other in others if of(other, records)]
    apart = [(c, standing) for c in compared if (standing := _standing(view, of(c, records)))]
    if not apart:
        who = view.label(compared[0]) if len(compared) == 1 else "any alternative"
        return f"These rows cannot tell whether {who} is better or worse than {headline}."
    alike = len(compared) - len(apart)
    rest = (
        f"; {numbers.counted(alike, 'other is', 'others are')} not clearly either" if alike else ""
    )
    if len(apart) > 2:
        sides = Counter(
            "better on some metrics but worse on others"
            if len(found := {r.outcome for r in of(c, records)} & set(_STATUS)) > 1
            else f"{found.pop()} on some metrics"
            for c, _ in apart
        )
        clauses = [
            f"{numbers.counted(n, 'alternative is', 'alternatives are')} {side}"
            for side, n in sides.items()
        ]
        return f"Against {headline}, {'; '.join(clauses)}{rest}."
    clauses = [f"{view.label(candidate)} is {standing}" for candidate, standing in apart]
    return f"Against {headline}, {'; '.join(clauses)}{rest}."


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
                view.style(record),
                f"{text} {record.outcome}" if decided else text,
                f"{view.label(record)}: {_difference(record)}, {record.outcome}",
                reference=0,
                filled=decided,
            )
        )
    ends = [end for record in records for end in (record.low, record.difference, record.high)]
    plot = DotPlot(Axis("Difference from the headline", span([0, *ends])), list(groups.items()))
    return Figure(name, title, "", plot)


def _figures(view: View, records: Sequence[Comparison]) -> list[Part]:
    shown = view.candidates[1:] if len(view.candidates) <= _MOST_DRAWN else view.drawn[1:]
    charted = [r for candidate in shown for r in of(candidate, records)]
    figures = []
    for name, title, wanted in (
        ("decision_differences", "Differences in decisions", _DECISIONS),
        ("score_differences", "Differences in scores", _SCORES),
    ):
        metrics = [metric for metric in wanted if any(r.metric == metric for r in charted)]
        chosen = [
            r for m in metrics[: 3 if len(shown) < 4 else 2] for r in charted if r.metric == m
        ]
        if chosen:
            figures.append(_figure(view, name, title, chosen))
    legend = [view.key(candidate, line=False, marker=True) for candidate in shown]
    return [Figures(figures, legend)] if figures else []


def _table(view: View, records: Sequence[Comparison]) -> Table:
    rows: list[Row] = []
    order = {metric: place for place, metric in enumerate(view.catalogue)}
    for threshold in dict.fromkeys(record.threshold for record in records):
        rows.append([f"At threshold “{threshold}”" if threshold else "Whatever the threshold"])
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
        and (record.baseline_model, record.baseline_resampling) == identity(view.headline)
        and record.difference is not None
        and record.metric not in _LEFT_OUT
    ]
    main = [r for r in overall if r.threshold in (None, view.threshold and view.threshold.name)]
    if not main:
        return None
    parts = _figures(view, main)
    parts.append(
        Text(
            f"{view.caption(f'Each model minus {view.label(view.headline)}, on the same rows')} "
            "A hollow marker means that the two cannot be told apart, once Holm’s method has "
            "allowed for the number of models tried. That is not proof that they are equal.",
            aside=True,
        )
    )
    for candidate in view.candidates[1:]:
        if own := of(candidate, overall):
            standing = _standing(view, of(candidate, main)) or "cannot tell apart"
            parts.append(Fold(f"{view.label(candidate)}: {standing}", [_table(view, own)]))
    conclusion = _conclusion(view, main)
    # Another threshold may tell a different story, which the sentence must not deny.
    told = {(identity(r), r.metric): r.outcome for r in main}
    if view.threshold and any(told.get((identity(r), r.metric)) != r.outcome for r in overall):
        conclusion = (
            f"At threshold “{view.threshold.name}”, {conclusion[0].lower()}{conclusion[1:]}"
        )
    return Section("Comparison", conclusion, parts)
