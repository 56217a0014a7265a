"""Where a model fails, what it leans on, and whether the labels are to blame."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.report.charts.plots import Axis, Dot, DotPlot, span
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
    folded_after,
)
from evalpipe.report.sentences import listed
from evalpipe.report.view import View, count_cell, interval_cell, joined
from evalpipe.results.reviews import Importance

_MOST_DOTS = 10


def not_made(view: View, analysis: str, title: str) -> Section:
    """For an analysis that was asked for."""
    why = (each.reason for each in view.document.skipped if each.analysis == analysis)
    return Section(title, joined("This could not be worked out.", *why))


def _asked(view: View, analysis: str) -> bool:
    return analysis in view.document.config.get("diagnose", ())


def _on_rows(view: View, analysis: str) -> str:
    rows = next(each.rows for each in view.document.examined if each.analysis == analysis)
    return f"a seeded sample of {rows:,} rows" if rows < view.rows else f"all {rows:,} rows"


def segments(view: View) -> Section | None:
    title, found = "Weak segments", view.document.segments
    searched = [each for each in view.document.examined if each.analysis == "segments"]
    if not searched:
        return not_made(view, "segments", title) if _asked(view, "segments") else None
    method = (
        f"{numbers.counted(searched[0].features, 'feature was', 'features were')} searched, one "
        f"and two at a time, in half of {_on_rows(view, 'segments')}. What stood out was measured "
        "on the other half."
    )
    if not found:
        lead = "No segment clearly turns out worse than its scores admit."
        return Section(title, lead, [Paragraph(f"{method} A small one can be missed.", aside=True)])
    rows: list[Row] = []
    for model in dict.fromkeys(each.model for each in found):
        rows += [[model]] * (len(searched) > 1)
        rows += [
            [
                Cell(each.words, detail=view.name(each.metric)),
                count_cell(each.rows),
                interval_cell(each.value, each.low, each.high),
                *(Cell(numbers.number(x, 2), "figure") for x in (each.expected, each.elsewhere)),
                Cell(each.where, "code"),
            ]
            for each in found
            if each.model == model
        ]
    heads = ["Segment", "Rows", "Here", "Like scores", "Elsewhere", "For dataset.where"]
    like = "“Like scores” is the figure for all rows with the same scores."
    first, spared = found[0], [x.model for x in searched if all(x.model != s.model for s in found)]
    lead = first.in_a_sentence(
        view.positive
    ) + f" No segment was found for {listed(spared)}." * bool(spared)
    return Section(title, lead, [Table(view.caption("The segments", like, method), heads, rows)])


def _leaning(view: View, own: Sequence[Importance]) -> Figure:
    model, metric = view.candidate_of(own[0].model), view.phrase(own[0].metric)
    groups = [
        (
            name,
            [
                Dot(
                    x.value,
                    x.low,
                    x.high,
                    view.style(model),
                    text,
                    f"{name}: {numbers.estimate(x)}",
                    0,
                )
            ],
        )
        for x in own[:_MOST_DOTS]
        if x.value is not None
        for name, text in [(listed(x.features, 3), interval_cell(x.value, x.low, x.high).text)]
    ]
    ends = [0.0, *(end for _, (dot,) in groups for end in (dot.low, dot.high))]
    plot = DotPlot(Axis(f"How much worse {metric} becomes", span(ends)), groups)
    caption = f"The first {_MOST_DOTS} of {len(own):,}." * (len(own) > _MOST_DOTS)
    return Figure(f"importance_{view.models.index(model.model)}", model.model, caption, plot)


def importance(view: View) -> Section | None:
    title, found = "What it leans on", view.document.importance
    if not found:
        return not_made(view, "importance", title) if _asked(view, "importance") else None
    by_model = [[x for x in found if x.model == m] for m in dict.fromkeys(x.model for x in found)]
    top, *rest = by_model[0]
    metric, name = view.phrase(top.metric), listed(top.features)
    rivals = [
        listed(x.features) for x in rest if (x.low or 0) > 0 and (x.high or 0) >= (top.low or 0)
    ]
    loss = numbers.estimate(top)
    lead = f"{top.model} leans most on {name}: shuffled, that costs {loss} in {metric}."
    if top.value is None:
        lead = f"This could not be worked out: {metric} is undefined on these rows."
    elif (top.low or 0) <= 0:
        lead = f"Shuffling any one feature does not clearly change the {metric} of {top.model}."
    elif rivals:
        lead += f" It may lean as much on {listed(rivals, 3)}."
    note = view.caption(
        f"The loss when a feature is shuffled among {_on_rows(view, 'importance')}",
        "Strongly related features are shuffled together. This shows what the model uses, and not "
        "what causes the outcome.",
        *(
            f"{m} gives only scores, so it cannot be tried."
            for m in view.models
            if all(x.model != m for x in found)
        ),
    )
    rows: list[Row] = [
        [", ".join(x.features), x.model, interval_cell(x.value, x.low, x.high)] for x in found
    ]
    figures = [_leaning(view, own) for own in by_model if own[0].value is not None]
    table = Table(view.caption(f"Loss in {metric}"), ["Features", "Model", "Loss"], rows)
    parts: list[Part] = [Figures(figures, [], note)] if figures else []
    return Section(title, lead, [*parts, Folded("Every feature", [table])])


def labels(view: View) -> Section | None:
    title = "Doubtful labels"
    if not view.document.label_doubts:
        return not_made(view, "labels", title) if _asked(view, "labels") else None
    (found,) = view.document.label_doubts
    raised = any(each.code == "doubtful-labels" for each in view.document.findings)
    share, low, high = (numbers.percent(x, 1) for x in (found.contradicted, found.low, found.high))
    lead = (
        "Some labels look wrong"
        if raised
        else "There is no clear sign of labels that are wrong at random"
    )
    lead += f": of the {found.n:,} rows that {found.model} is surest of, "
    lead += f"the label contradicts {share} ({low} to {high})."
    claimed = (
        ""
        if found.claimed is None
        else f"By its own confidence, that would be {numbers.percent(found.claimed, 1)}."
    )
    text = joined(
        claimed,
        "Rows with an answer that is no class are left out." * view.task.unanswered,
        f"Among the next surest it is {numbers.percent(found.less_sure, 1)}. On a task that is "
        "just "
        "hard, errors thin out as confidence rises; wrong labels leave them level.",
        f"This looked at {_on_rows(view, 'labels')}, and corrects no figure. To check single rows, "
        "export the predictions and sort them by “doubt”.",
    )
    return Section(title, lead, [Paragraph(text, aside=True)])


def examples(view: View) -> Section | None:
    title, found = "Example errors", view.document.examples
    if not view.document.config.get("report", {}).get("examples"):
        return None
    if not found:
        return (
            Section(title, "No row is wrong.")
            if view.threshold
            else not_made(view, "examples", title)
        )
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
    heads = ["Row", *found[0].columns, "Label", "Answer", "Score" if view.binary else "Confidence"]
    caption = joined("Rows are counted from 0, below the header.", view.about)
    which = "was surest of" if found[0].score is not None else "made first"
    lead = (
        f"The {numbers.counted(len(found), 'error')} that {found[0].model} {which}. These are rows "
        "of the data, so share this page as you would the data."
    )
    return Section(title, lead, folded_after(Table(caption, heads, rows), 10))
