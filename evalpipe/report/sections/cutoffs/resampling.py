"""Class imbalance: what each resampling did to the training rows, to recall and to calibration."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.metrics import groups
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, figure_cell
from evalpipe.report.parts import (
    Cell,
    Folded,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded,
    folded_after,
)
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import cutoff_text
from evalpipe.results.document import Candidate
from evalpipe.results.lookup import of


def _counts(view: View, trained: Sequence[Candidate]) -> list[Part]:
    """The rows do not depend on the model, so one model's counts stand for all."""
    own = [candidate for candidate in trained if candidate.model == trained[0].model]
    columns = [("Before", own[0].counts_before or [])] + [
        (f"After {c.resampling}", c.counts_after)
        for c in own
        if c.resampling_method != "none" and c.counts_after
    ]
    most = max(max(counts) for _, counts in columns)
    rows: list[Row] = [
        [name, *(count_cell(counts[at], counts[at] / most) for _, counts in columns)]
        for at, name in enumerate(view.classes)
    ]
    caption = "Training rows of each class"
    caption += ", as means over folds." if view.cross_validated else "."
    if any(candidate.resampling_method == "class_weight" for candidate in own):
        caption += " Class weights change no row, so their total weight is shown."
    table = Table(f"{caption} Test rows are never resampled.", ["Class", *dict(columns)], rows)
    return folded_after(table, 10, "classes")


def _effects(view: View, trained: Sequence[Candidate]) -> Table:
    metrics = view.defined(view.task.roles.resampling_table, trained)
    rows: list[Row] = [[view.model_cell(c), *view.cells(metrics, c)] for c in trained]
    threshold = view.threshold_of(trained[0])
    where = f", at threshold “{threshold.name}”" if threshold and threshold.kind != "label" else ""
    caption = view.caption(f"What resampling did to decisions and to probabilities{where}")
    return Table(caption, ["Model", *map(view.metric_cell, metrics)], rows)


def _moved(view: View, trained: Sequence[Candidate]) -> list[Part]:
    rows: list[Row] = []
    metrics = groups.AT_MATCHED_RECALL
    for candidate in trained:
        moved = {each.metric: each for each in of(candidate, view.document.moved_thresholds)}
        if not moved:
            continue
        cutoff = next(iter(moved.values())).cutoff
        moved_to = "" if cutoff is None else f"cutoff moved to {numbers.cutoff(cutoff)}"
        resampled = view.model_cell(candidate, cutoff_text(view.threshold_of(candidate)))
        alone = Cell(f"{candidate.model} without {candidate.resampling}", detail=moved_to)
        rows.append([resampled, *view.cells(metrics, candidate)])
        rows.append([alone, *(figure_cell(moved.get(metric)) for metric in metrics)])
    table = Table(
        view.caption("Each resampling, then the plain model at the cutoff with the nearest recall"),
        ["Model", *map(view.metric_cell, metrics)],
        rows,
    )
    note = Paragraph(
        "Moving the threshold leaves the probabilities as they were, so where it does as well it "
        "is the safer choice. These cutoffs were matched on the test rows: they compare the two "
        "approaches and are not for deployment.",
        aside=True,
    )
    return [Folded("Would moving the threshold do as well?", [table, note])] if rows else []


def _conclusion(view: View, trained: Sequence[Candidate]) -> str:
    own = [candidate for candidate in trained if candidate.model == trained[0].model]
    plain = view.unresampled(own[0].model)
    resampled = [candidate for candidate in own if candidate is not plain]
    wanted = view.task.roles.resampling_lead
    metrics = view.defined(wanted, resampled) or view.defined([view.task.roles.ranking], resampled)
    clauses = []
    for metric in metrics:
        known = [e for c in resampled if (e := view.get(metric, c)) and e.value is not None]
        known.sort(key=lambda estimate: estimate.value or 0)
        after = " to ".join(dict.fromkeys(view.spoken(metric, e) for e in (known[0], known[-1])))
        before = f" ({view.spoken(metric, plain)} without)" if plain else ""
        clauses.append(f"{view.phrase(metric)} {after}{before}")
    how = "Depending on the resampling" if resampled[1:] else f"With {resampled[0].resampling}"
    text = f"{how}, {own[0].model} has {listed(clauses) or 'no defined metric'}"
    outcomes = {
        record.outcome
        for candidate in resampled
        for record in view.document.comparisons
        if plain
        and {record.who, record.baseline} == {candidate.who, plain.who}
        and record.metric in metrics
        and record.slice is record.class_ is None
        and view.is_main(record, record.threshold)
    }
    if outcomes == {"cannot tell apart"}:
        text += "; the differences could be chance"
    if any(
        finding.code == "resampling-hurts-calibration" and finding.model == own[0].model
        for finding in view.document.findings
    ):
        text += ". Resampling distorts its probabilities"
    return f"{text}."


def resampling(view: View) -> Section | None:
    """Each resampling's effect on the training rows, the decisions and the probabilities."""
    models = {c.model for c in view.candidates if c.resampling_method != "none"}
    trained = [candidate for candidate in view.candidates if candidate.model in models]
    if not trained:
        return None
    counts = folded("Training rows, before and after", *_counts(view, trained))
    parts = [_effects(view, trained), *counts, *_moved(view, trained)]
    return Section("Class imbalance", _conclusion(view, trained), parts)
