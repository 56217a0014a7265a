"""A metric's formula with the headline's counts in it, as LaTeX."""

import math

import numpy as np

from evalpipe import numbers
from evalpipe.metrics import Metric
from evalpipe.metrics.engine import Form, one_vs_rest
from evalpipe.metrics.formula import COUNTS, written
from evalpipe.metrics.metric import Counts
from evalpipe.report.view import View


def filled(view: View, metric: Metric, value: float | None, counts: Counts | None) -> str | None:
    """The formula with the counts in it; None where they would not give the reported value."""
    form = view.task.form(metric)
    if not form or form.named or counts is None or metric.id in COUNTS:
        return None
    if form.classes and metric.formula:
        own = {name: float(count.item()) for name, count in form.own_counts(counts).items()}
        return _of_formula(view, metric, own, value)
    if metric.pooled and metric.pooled.formula:
        totals = {name: float(count.sum()) for name, count in counts.items()}
        return _of_formula(view, metric.pooled, totals, value)
    return None if value is None else _as_a_ratio(view, form, counts, value)


def unanswered_note(view: View, metric: Metric) -> str:
    """Says which of a formula's counts include unanswered rows, since metrics differ in that."""
    form, matrix = view.task.form(metric), view.confusion(view.headline)
    counts = counts_by_class(view) if form and form.unanswered else None
    if not (form and form.classes and metric.formula and counts and matrix):
        return ""
    own, at, answered = form.own_counts(counts), form.classes.start, matrix.counts
    cells = {"tp": (at, at), "fn": (at, 1 - at), "fp": (1 - at, at), "tn": (1 - at, 1 - at)}
    sums = [
        f"{name.upper()} is {numbers.count(plain)} + {numbers.count(more)} unanswered"
        for name, (actual, predicted) in cells.items()
        for plain in [answered[actual][predicted]]
        if name in metric.formula.counts and (more := round(own[name].item() - plain, 9)) > 0
    ]
    return f"Here {numbers.listed(sums)}." if sums else ""


def counts_by_class(view: View) -> Counts | None:
    """The headline's four counts for each class, if the results have them."""
    if matrix := view.confusion(view.headline):
        square = np.array(matrix.counts)
        actual, right = square.sum(axis=1) + (matrix.unanswered or 0), square.diagonal()
        return one_vs_rest(actual, actual - right, square.sum(axis=0) - right)
    found = {name: [view.get(name, class_=tag) for tag in view.classes] for name in COUNTS}
    if not all(map(all, found.values())):
        return None
    return {name: np.array([e and e.value for e in each]) for name, each in found.items()}


def _of_formula(
    view: View, metric: Metric, counts: dict[str, float], value: float | None
) -> str | None:
    assert metric.formula
    settings = {name: getattr(view.threshold, name) for name in metric.formula.settings}
    if None in settings.values():
        return None
    # Where each fold had its own cutoff, pooled counts do not give the value: show no false sum.
    result = float(metric.formula(counts | settings))
    agrees = math.isnan(result) if value is None else math.isclose(result, value, abs_tol=5e-5)
    return metric.filled(counts | settings) if agrees else None


def _as_a_ratio(view: View, form: Form, counts: Counts, value: float) -> str | None:
    metric, rows = form.metric, float(sum(count[0] for count in counts.values()))

    def ratio(part: float, whole: float) -> str:
        return rf"\frac{{{written(round(part, 9))}}}{{{written(round(whole, 9))}}}"

    if metric.against_chance:
        by_chance = form.penalty_by_chance(counts).item() * rows
        return f"1 - {ratio((1 - value) * by_chance, by_chance)}"
    if metric.of_answered:
        rows *= view.value("answer_rate") or 0
    elif metric.only_for == "tags" and metric.of_classes:
        rows *= len(view.classes)
    is_mean = metric.proportion or metric.penalty or (metric.only_for and metric.of_classes)
    return ratio(value * rows, rows) if is_mean else None
