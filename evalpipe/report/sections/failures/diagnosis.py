"""Where a model fails, which features it relies on, and whether the labels are to blame."""

import math
from collections.abc import Sequence

import yaml

from evalpipe import numbers
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, interval_cell, number_cell
from evalpipe.report.charts.plots import Dot, DotPlot
from evalpipe.report.parts import (
    Cell,
    Figure,
    Figures,
    Folded,
    Listing,
    Paragraph,
    Part,
    Row,
    Section,
    Table,
    folded_after,
)
from evalpipe.report.text import in_quotes, joined
from evalpipe.report.view import View
from evalpipe.report.wording import weaknesses
from evalpipe.results.lookup import grouped
from evalpipe.results.privacy import WITHHELD
from evalpipe.results.reviews import Importance, Segment

_MOST_DOTS = 10


def not_made(view: View, analysis: str, title: str) -> Section | None:
    """Says why an analysis gave nothing, if the config asked for it."""
    config = view.document.config
    if not (config.get(analysis) or analysis in config.get("diagnose", ())):
        return None
    return _skipped(view, analysis, title)


def _skipped(view: View, analysis: str, title: str) -> Section:
    why = (in_quotes(each.reason) for each in view.document.skipped if each.analysis == analysis)
    return Section(title, joined("This could not be worked out.", *why))


def _on_rows(view: View, analysis: str) -> str:
    rows = next(each.rows for each in view.document.examined if each.analysis == analysis)
    return f"a seeded sample of {rows:,} rows" if rows < view.rows else f"all {rows:,} rows"


def _as_slices(found: Sequence[Segment]) -> list[Part]:
    """YAML that gives every figure for each segment, with the model and the rows unchanged."""
    conditions = dict.fromkeys(x.where for x in found if WITHHELD not in x.where)
    slices = [{"column": f"segment {at}", "where": x} for at, x in enumerate(conditions, 1)]
    if not slices:
        return []
    how = (
        "Add this to the config. The run then trains and tests as before, and gives every figure "
        "for the rows inside and outside each segment. Do not put the condition in dataset.where: "
        "that would train the model on the segment alone."
    )
    text = yaml.safe_dump({"slices": slices}, allow_unicode=True, width=math.inf)
    return [Folded("How to look into a segment", [Paragraph(how, aside=True), Listing(text)])]


def segments(view: View) -> Section | None:
    """The segments in which a model does worse than its scores predict."""
    title, found = "Weak segments", view.document.segments
    searched = [each for each in view.document.examined if each.analysis == "segments"]
    if not searched:
        return not_made(view, "segments", title)
    method = (
        "A segment is a set of rows, found by a search, on which a model does worse than its own "
        f"scores suggest. The search tried {numbers.counted(searched[0].features, 'column')}, "
        f"singly and in pairs, on half of {_on_rows(view, 'segments')}. What stood out was "
        "measured on the other half. A small segment can be missed."
    )
    by_model = grouped(found, lambda each: each.model)
    none = ""
    if spared := [each.model for each in searched if each.model not in by_model]:
        # The slices may have named weak groups just above.
        further = "further " if any(weaknesses.has_weak_groups(view, x) for x in spared) else ""
        none = f"A search found no {further}weak spot for {listed(spared, conjunction='or')}."
    if not found:
        return Section(title, none, [Paragraph(method, aside=True)])
    rows: list[Row] = []
    for model, own in by_model.items():
        rows += [[model]] if searched[1:] else []
        rows += [
            [
                Cell(each.words, detail=f"Share that {each.event(view.task.term(view.positive))}"),
                *map(count_cell, (each.rows, each.n)),
                interval_cell(each.value, each.low, each.high),
                *map(number_cell, (each.expected, each.elsewhere)),
            ]
            for each in own
        ]
    heads = ["Segment", "Rows", "Measured on", "Observed", "Its scores suggest", "In other rows"]
    lead = found[0].in_a_sentence(view.task.term(view.positive))
    lead = joined(none, lead) if view.headline.model in spared else joined(lead, none)
    table = Table(view.caption(f"The segments of {listed([*by_model])}", method), heads, rows)
    return Section(title, lead, [table, *_as_slices(found)])


def _importance_figure(view: View, own: Sequence[Importance]) -> Figure:
    model, metric = view.candidate_of(own[0].model), view.phrase(own[0].metric)
    named = [(listed(x.features, 3), x) for x in own[:_MOST_DOTS] if x.value is not None]
    groups = [(name, [Dot.of(each, name, view.style(model), 0)]) for name, each in named]
    plot = DotPlot.spanning(f"How much worse {metric} becomes", groups)
    caption = f"The first {_MOST_DOTS} of {len(own):,}." if len(own) > _MOST_DOTS else ""
    return Figure(f"importance_{view.models.index(model.model)}", model.model, caption, plot)


def _importance_conclusion(view: View, top: Importance) -> str:
    metric = view.phrase(top.metric)
    leading = next((x for x in view.conclusions.leading_features if x.model == top.model), None)
    if top.value is None:
        return f"This could not be worked out: {metric} is undefined on these rows."
    if leading is None:
        return f"The {metric} of {top.model} does not depend significantly on any one feature."
    loss = view.catalogue[top.metric].spoken_gap_with_interval(top)
    rivals = listed([listed(features) for features in leading.rivals], 3)
    return joined(
        f"{top.model} relies most on {listed(leading.features)}. With those values shuffled among "
        f"the rows, its {metric} is worse by {loss}.",
        rivals and f"It may rely as much on {rivals}.",
    )


def importance(view: View) -> Section | None:
    """Each feature's permutation importance."""
    title, found = "Feature importance", view.document.importance
    if not found:
        return not_made(view, "importance", title)
    by_model = grouped(found, lambda each: each.model)
    lead, metric = _importance_conclusion(view, found[0]), view.phrase(found[0].metric)
    note = view.caption(
        f"The loss when a feature is shuffled among {_on_rows(view, 'importance')}",
        "Strongly related features are shuffled together. This shows what the model uses, and not "
        "what causes the outcome.",
        *(
            f"{m} gives only scores, so it cannot be tried."
            for m in view.models
            if m not in by_model
        ),
    )
    rows: list[Row] = [
        [", ".join(x.features), x.model, interval_cell(x.value, x.low, x.high)] for x in found
    ]
    figures = [_importance_figure(view, x) for x in by_model.values() if x[0].value is not None]
    table = Table(view.caption(f"Loss in {metric}"), ["Features", "Model", "Loss"], rows)
    parts: list[Part] = [Figures(figures, [], note)] if figures else []
    return Section(title, lead, [*parts, Folded("Every feature", [table])])


def labels(view: View) -> Section | None:
    """Whether the most confident predictions are contradicted often enough to doubt the labels."""
    title = "Doubtful labels"
    if not view.document.label_doubts:
        return not_made(view, "labels", title)
    (found,) = view.document.label_doubts
    share, low, high = (numbers.percent(x, 1) for x in (found.contradicted, found.low, found.high))
    sign = "There is no significant sign of labels that are wrong at random"
    if any(each.code == "doubtful-labels" for each in view.document.findings):
        sign = "Some labels look wrong"
    elif view.document.status_of("doubtful-labels") == "skipped":
        sign = f"{found.model} is wrong too often to show up wrong labels"
    lead = (
        f"{sign}. In the {found.n:,} rows where {found.model} is most confident, the label "
        f"contradicts it {share} of the time ({low} to {high})."
    )
    claimed = None if found.claimed is None else numbers.percent(found.claimed, 1)
    text = joined(
        claimed and f"By its own confidence, that would be {claimed}.",
        "Rows with an answer that is no class are left out." if view.task.unanswered else "",
        f"Among the next most confident it is {numbers.percent(found.less_sure, 1)}. On a task "
        "that is just hard, errors thin out as confidence rises; wrong labels leave them level.",
        f"This looked at {_on_rows(view, 'labels')}, and corrects no figure. To check single rows, "
        "export the predictions and sort them by “doubt”.",
    )
    return Section(title, lead, [Paragraph(text, aside=True)])


def examples(view: View) -> Section | None:
    """Rows that the model got wrong, where the config asks to show some."""
    title, found = "Example errors", view.document.examples
    if not view.document.config.get("report", {}).get("examples"):
        return None
    if not found and view.threshold:
        return Section(title, "No row is wrong.")
    if not found:
        return _skipped(view, "examples", title)
    rows: list[Row] = [
        [
            str(each.row),
            *(value or "" for value in each.columns.values()),
            each.label,
            each.answer,
            Cell("–" if each.score is None else numbers.cutoff(each.score), "count"),
        ]
        for each in found
    ]
    heads = ["Row", *found[0].columns, "Label", "Answer", view.task.score_name]
    caption = f"Errors of {found[0].model}. Rows are counted from 0, below the header."
    which = "first" if found[0].score is None else "most confident"
    lead = (
        f"Here are the {which} errors of {found[0].model}. They are rows of the data, so share "
        "this page as you would the data."
    )
    return Section(title, lead, folded_after(Table(caption, heads, rows), 10))
