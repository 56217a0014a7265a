"""Each metric's formula with this run's counts in it, and when to rely on the metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from markupsafe import Markup

from evalpipe import numbers
from evalpipe.metrics import Metric
from evalpipe.metrics.formula import COUNTS
from evalpipe.metrics.groups import ANSWERING
from evalpipe.numbers import listed
from evalpipe.report.parts import Cell, Folded, Paragraph, Part, Section
from evalpipe.report.sections.record.worked import counts_by_class, filled, unanswered_note
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import at_threshold
from evalpipe.results.figures import Estimate

_CHECK_DIGITS = 4  # more than the intervals support, since here arithmetic is being checked


@dataclass(frozen=True)
class Worked:
    """One metric's formula, the same with counts in it, its value and the checks on that."""

    metric: Metric
    formula: Markup
    filled: Markup | None
    value: Cell
    checks: Sequence[str]


@dataclass(frozen=True)
class Formulas(Part):
    """A table of worked formulas."""

    kind = "formulas"
    caption: str
    check_columns: Sequence[str]
    rows: Sequence[Worked]


@dataclass(frozen=True)
class Guidance(Part):
    """The metrics that suit or flatter this data, and when to use each metric."""

    kind = "guidance"
    suited: Sequence[str]
    flattering: Sequence[str]
    metrics: Sequence[Metric]
    main: Sequence[str]  # the others are folded


def explained(view: View) -> list[Metric]:
    """Every metric that the report can name."""
    named = {e.metric for e in view.document.estimates if e.value is not None}
    named |= {*view.metrics, *(gate.metric for gate in view.document.gates)}
    named |= {metric for curve in view.document.curves for metric in curve.metrics}
    named |= {"psi"} if view.document.drift else set()
    named |= {each.metric for each in view.document.expected}
    named |= set(ANSWERING if view.document.confidence_curves else ())
    return [metric for metric in view.catalogue.values() if metric.id in named]


@lru_cache(maxsize=1024)
def _mathml(latex: str) -> Markup:
    from latex2mathml.converter import convert  # late, so that the charts are started first

    # Safe as markup: formulas are the catalogue's own, or typeset from parsed arithmetic.
    return Markup(
        convert(latex, display="block").replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    )


def _as_counted(found: Estimate | None) -> float | None:
    if found is None:
        return None
    return found.value if found.as_counted is None else found.as_counted


def _written(metric: str, value: float | None) -> str:
    if metric in COUNTS and value is not None:
        return numbers.count(value)
    return numbers.number(value, _CHECK_DIGITS)


def formulas(view: View) -> Section:
    """Each metric's formula and value, beside scikit-learn's."""
    check = view.document.cross_check
    if check and check.who != view.headline.who:  # an earlier release checked the first model
        check = None
    checked = [metric for metric in (check.sklearn if check else ()) if metric in view.catalogue]
    # On a sample, or pooled over folds, the figure that was checked is not the one reported.
    apart = check is not None and any(
        _written(metric, check.ours.get(metric)) != _written(metric, _as_counted(view.get(metric)))
        for metric in checked
    )
    sources = [] if check is None else [check.ours, check.sklearn] if apart else [check.sklearn]
    rows, counts = [], counts_by_class(view)
    # Those with a value for each class come last.
    for metric in sorted(explained(view), key=lambda metric: view.get(metric.id) is None):
        found = view.get(metric.id)
        form = view.task.form(metric)
        latex = found and filled(view, metric, _as_counted(found), counts)
        value = Cell(f"per {view.task.noun}" if form and form.named else "–")
        if found:
            note = found.note or ""
            if found.as_counted is not None and not note:
                counted = _written(metric.id, found.as_counted)
                note = f"With the judge’s labels: the counts give {counted}."
            note = joined(note, unanswered_note(view, metric))
            value = Cell(_written(metric.id, found.value), detail=note)
        formula = _mathml(view.task.notation(metric) if found else metric.latex)
        checks = [_written(metric.id, s[metric.id]) if metric.id in s else "–" for s in sources]
        rows.append(Worked(metric, formula, _mathml(latex) if latex else None, value, checks))
    conclusion = f"Every figure{view.whose} comes from one of these formulas."
    notes = ["Values have four decimals here so that the arithmetic can be checked."]
    if check:
        rows_used = f"a seeded sample of {check.rows:,} rows" if check.sampled else "the same rows"
        conclusion = (
            f"scikit-learn, working independently from {rows_used}, agrees on all "
            f"{numbers.counted(len(checked), 'figure')}{view.whose} checked."
        )
        notes += [check.note or "", "A dash marks a figure that was not checked."]
    notes.append(view.task.symbols)
    ours = "evalpipe, sample" if check and check.sampled else "evalpipe, as checked"
    table = Formulas(
        f"Formulas for {view.label(view.headline)}{at_threshold(view.threshold)}.",
        [ours, "scikit-learn"][2 - len(sources) :],
        rows,
    )
    main = [row for row in rows if row.metric.id in view.asked_for]
    more = [row for row in rows if row.metric.id not in view.asked_for]
    parts: list[Part] = [replace(table, rows=each) for each in (main, more) if each]
    if parts[1:]:
        title = f"The formulas of the other {numbers.counted(len(more), 'metric')}"
        parts[1] = Folded(title, parts[1:])
    return Section("Formulas", conclusion, [*parts, Paragraph(joined(*notes), aside=True)])


def guidance(view: View) -> Section:
    """Which metrics to judge by, given the class balance."""
    majority = view.document.majority
    given = view.task.advice(majority)
    advice = Guidance(
        view.defined(given.suited),
        view.defined(given.flattering),
        explained(view),
        [*view.leading, *given.suited, *given.flattering, *view.own_metrics],
    )
    baseline = view.task.baseline(majority)
    lead = listed([view.phrase(metric) for metric in advice.suited], 5)
    conclusion = f"{given.balance} ({baseline})" + (f", so judge by {lead}." if lead else ".")
    return Section("Guidance", conclusion, [advice])
