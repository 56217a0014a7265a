"""Protected groups against their reference, and rating grades against their predictions."""

from collections.abc import Sequence

from evalpipe import numbers
from evalpipe.compare.false_alarms import UNDERSTATED_GRADE
from evalpipe.numbers import listed
from evalpipe.report.cells import count_cell, figure_cell, interval_cell, number_cell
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
from evalpipe.report.sections.failures.diagnosis import not_made
from evalpipe.report.text import joined
from evalpipe.report.view import View
from evalpipe.report.wording.sentences import at_threshold, counts_note
from evalpipe.report.wording.weaknesses import examined
from evalpipe.results.lookup import grouped, of
from evalpipe.results.reviews import CLOSE_GAP, CLOSE_RATIO, Disparity, Grade

_TONES = {"differs": "warning", "close": "pass", "inconclusive": "inconclusive"}
_MOST_ROWS = 12
_MOST_TOLD = 3
_URGENCY = ("differs", "inconclusive", "undefined", "close")


def _ratio(record: Disparity) -> Cell:
    if record.ratio is not None and record.ratio_high is None:
        return number_cell(record.ratio, 2, f"{record.ratio_low:.2f} or more")
    return interval_cell(record.ratio, record.ratio_low, record.ratio_high)


def _by_level(records: Sequence[Disparity]) -> list[list[Disparity]]:
    levels = grouped(records, lambda each: (each.slice, each.level))
    return sorted(levels.values(), key=lambda own: min(_URGENCY.index(x.outcome) for x in own))


def _both_sides(view: View, metric: str, each: Disparity, class_: str | None) -> list[Cell]:
    sides = ((each.slice, level) for level in (each.level, each.reference))
    return [figure_cell(view.get(metric, each, class_=class_, within=side)) for side in sides]


def _disparity_row(view: View, each: Disparity) -> Row:
    return [
        view.metric_cell(each.metric, f"of “{each.class_}”" if each.class_ else ""),
        *_both_sides(view, each.metric, each, each.class_),
        interval_cell(each.difference, each.difference_low, each.difference_high, signed=True),
        _ratio(each),
        Cell(each.outcome.capitalize(), status=_TONES.get(each.outcome)),
    ]


def _disparities(view: View, levels: Sequence[list[Disparity]]) -> Table:
    rows: list[Row] = []
    for own in levels:
        first = own[0]
        rows.append([f"{first.slice}: “{first.level}” against “{first.reference}”"])
        if view.get("prevalence"):
            rows.append(
                [
                    Cell("Base rate", metric="prevalence"),
                    *_both_sides(view, "prevalence", first, None),
                    "",
                    "",
                    "",
                ]
            )
        if len(own) > _MOST_ROWS:
            own = sorted(own, key=lambda x: _URGENCY.index(x.outcome))[:_MOST_ROWS]
        rows += [_disparity_row(view, each) for each in own]
    who = levels[0][0]
    caption = view.caption(f"Each group, for {who.model}{at_threshold(view.threshold_of(who))}")
    if len(levels[0]) > _MOST_ROWS:
        caption += f" Only the {_MOST_ROWS} most pressing figures of each are shown."
    return Table(caption, ["Metric", "Group", "Reference", "Difference", "Ratio", "Result"], rows)


def _disparity(view: View, each: Disparity) -> str:
    """`By sex, it finds 61% of the “ill” cases for “female”, against 80% for “male” (recall).`"""
    sides = ((each.slice, level) for level in (each.level, each.reference))
    found = (view.get(each.metric, each, class_=each.class_, within=side) for side in sides)
    own, theirs = ((estimate and estimate.value) or 0 for estimate in found)
    places = f" for “{each.level}”", f" for “{each.reference}”"
    contrast = view.task.contrast(view.catalogue[each.metric], own, theirs, places, each.class_)
    return f"By {each.slice}, {contrast}."


def fairness_sentence(view: View, model: str, is_brief: bool = False) -> str:
    """A model's standing in every protected column and crossing, with the largest disparities.

    A crossing's figures are given only where its gap is wider than in either of its columns.
    """
    who = examined(view, model)
    largest = of(who, view.conclusions.largest_disparities)
    columns = grouped(of(who, view.document.disparities), lambda each: each.slice)
    told = [
        each
        for at, each in enumerate(largest)
        if not any(wider.slice in each.slice.split(" × ") for wider in largest[:at])
    ][: 1 if is_brief else _MOST_TOLD]
    name = view.label(who)
    text = joined(f"{name} treats some groups differently.", *(_disparity(view, x) for x in told))
    if is_brief:
        return text if told else ""
    also = [each.slice for each in largest if each not in told]
    outcomes = {name: {each.outcome for each in own} for name, own in columns.items()}
    close = [name for name, seen in outcomes.items() if seen == {"close"}]
    undefined = [name for name, seen in outcomes.items() if seen == {"undefined"}]
    unsettled = [x for x in outcomes if "differs" not in outcomes[x] and x not in close + undefined]
    gates = grouped((x for x in view.document.gates if x.who == who.who), lambda each: each.slice)
    passed = [x for x in unsettled if {each.status for each in gates.get(x, ())} == {"pass"}]
    unsettled = [x for x in unsettled if x not in passed]
    sentences = {
        "Its figures also differ by {columns}.": also,
        "By {columns}, {name} treats groups nearly alike.": close,
        "{name} passes its gate by {columns}, but these rows cannot tell whether it treats those "
        "groups alike in every way.": passed,
        "These rows cannot tell whether {name} treats groups alike by {columns}.": unsettled,
        "The groups by {columns} could not be compared for {name}.": undefined,
    }
    rest = (how.format(name=name, columns=listed(x, 12)) for how, x in sentences.items() if x)
    return joined(text if told else "", *rest)


def fairness(view: View) -> Section | None:
    """Each protected group's figures beside its reference's, the most pressing first."""
    document = view.document
    if not document.disparities:
        return not_made(view, "fairness", "Fairness")
    by_model = grouped(document.disparities, lambda each: each.model)
    first, *others = (of(examined(view, model), own) for model, own in by_model.items())
    levels = _by_level(first)
    parts: list[Part] = [_disparities(view, levels[:2])]
    if more := levels[2:]:
        parts += folded(numbers.counted(len(more), "more group"), _disparities(view, more))
    for own in others:
        parts += folded(f"The groups, for {view.label(own[0])}", _disparities(view, _by_level(own)))
    if used := view.conclusions.protected_features:
        verb = "are" if used[1:] else "is"
        parts.append(Paragraph(f"{listed(used)} {verb} also among the model’s features."))
    caveat = (
        "Where base rates differ, no useful model can be equal on all of these at once: which "
        "matters depends on the use. Nothing here is a legal conclusion. “Differs” allows for the "
        f"number of comparisons. “Close” needs the whole difference within {CLOSE_GAP:g}, and the "
        f"whole ratio from {CLOSE_RATIO:g} to {1 / CLOSE_RATIO:g}."
    )
    largest = view.conclusions.largest_disparities
    differing = {name: [x.slice for x in of(examined(view, name), largest)] for name in by_model}
    sentences = []
    for columns, models in grouped(differing, lambda name: listed(differing[name])).items():
        who, verb = listed(models), "treat" if models[1:] else "treats"
        sentences.append(
            f"{who} {verb} groups differently by {columns}."
            if columns
            else f"The checks found no group that {who} {verb} differently. Where a result is "
            "inconclusive, there may still be one."
        )
    lead = joined(*sentences[:_MOST_TOLD])
    return Section("Fairness", lead, [*parts, Paragraph(caveat, aside=True)])


def _grade_row(each: Grade) -> Row:
    digits = max(numbers.digits_for(each.low, each.high), 3)
    marks = {"Understated": each.understated, "Out of order": each.out_of_order}
    faults = ", ".join(fault for fault, is_marked in marks.items() if is_marked)
    observed = interval_cell(each.observed, each.low, each.high)
    return [
        Cell(each.grade, detail="outside the order" if each.grade == "(missing)" else ""),
        count_cell(each.rows),
        count_cell(each.events),
        Cell("–", "figure") if each.predicted is None else number_cell(each.predicted, digits),
        observed.to_digits(digits) if observed.measured else Cell("–", "figure"),
        Cell("–" if each.p_adjusted is None else numbers.p_value(each.p_adjusted), "count"),
        Cell(faults, status="warning" if faults else None),
    ]


def _grade_table(view: View, own: Sequence[Grade]) -> Table:
    rows = [_grade_row(x) for x in sorted(own, key=lambda each: each.grade == "(missing)")]
    models = len({each.model for each in view.document.grades if each.p is not None})
    caption = view.caption(
        f"The grades of {own[0].model}, safest first",
        "p is from Jeffreys’ one-sided test that the risk is understated, adjusted for the number "
        f"of grades. A grade is marked when p is under {UNDERSTATED_GRADE / max(models, 1):.2g}."
        if any(each.p is not None for each in own)
        else "",
        counts_note(view).replace("Counts", "Events"),
    )
    return Table(
        caption, ["Grade", "Rows", "Events", "Predicted", "Observed", "Adjusted p", "Result"], rows
    )


def grades_sentence(view: View, own: Sequence[Grade]) -> str:
    """Whether one model's grades have the risks that it predicts, and rise in risk."""
    level = "does not significantly understate the risk of any grade"
    if all(each.p is None for each in own):
        level = "gives no probabilities, so the risk that it predicts for a grade cannot be tested"
    elif understated := [f"“{each.grade}”" for each in own if each.understated]:
        worst = min((each for each in own if each.understated), key=lambda each: each.p or 0)
        seen, predicted = (numbers.percent(x or 0, 1) for x in (worst.observed, worst.predicted))
        where = f" for “{worst.grade}”" if understated[1:] else ""
        level = (
            f"understates the risk in grade{'s' if where else ''} {listed(understated, 6)}: "
            f"it predicted {predicted}{where}, and {seen} was observed"
        )
    order = "Risk does not rise at every step, but chance could explain that."
    if sum(each.observed is not None for each in own) < 2:
        order = ""
    elif falling := [f"“{each.grade}”" for each in own if each.out_of_order]:
        order = f"Risk falls significantly at {listed(falling)}."
    elif own[0].model in view.conclusions.rising_grades:
        order = "Risk rises grade by grade."
    return joined(f"{own[0].model} {level}.", order)


def grades(view: View) -> Section | None:
    """Each rating grade's observed risk against its predicted risk."""
    title, found = "Rating grades", view.document.grades
    if not found:
        return not_made(view, "grades", title)
    first, *others = grouped(found, lambda each: each.model).values()
    parts = folded_after(_grade_table(view, first), 20, "grades")
    parts += [Folded(grades_sentence(view, own), [_grade_table(view, own)]) for own in others]
    return Section(title, grades_sentence(view, first), parts)
