"""Protected groups against their reference, and rating grades against their predictions."""

from collections.abc import Sequence
from itertools import pairwise

from evalpipe import numbers
from evalpipe.report.parts import Cell, Folded, Paragraph, Part, Row, Section, Table, folded_after
from evalpipe.report.sections.failures.diagnosis import not_made
from evalpipe.report.sentences import at_threshold, counts_note, listed
from evalpipe.report.view import View, count_cell, figure_cell, interval_cell, joined
from evalpipe.results.reviews import CLOSE_GAP, CLOSE_RATIO, Disparity, Grade

_TONES = {"differs": "warning", "close": "pass", "inconclusive": "inconclusive"}
_MOST_ROWS = 12
_URGENCY = ("differs", "inconclusive", "undefined", "close")


def _ratio(record: Disparity) -> Cell:
    if record.ratio is not None and record.ratio_high is None:
        return Cell(numbers.number(record.ratio, 2), "figure", f"{record.ratio_low:.2f} or more")
    return interval_cell(record.ratio, record.ratio_low, record.ratio_high)


def _by_level(records: Sequence[Disparity]) -> list[list[Disparity]]:
    levels: dict[tuple[str, str], list[Disparity]] = {}
    for each in records:
        levels.setdefault((each.slice, each.level), []).append(each)
    return sorted(levels.values(), key=lambda own: min(_URGENCY.index(x.outcome) for x in own))


def _disparities(view: View, levels: Sequence[list[Disparity]]) -> Table:
    rows: list[Row] = []
    for own in levels:
        first = own[0]
        sides = [(first.slice, level) for level in (first.level, first.reference)]
        rows.append([f"{first.slice}: “{first.level}” against “{first.reference}”"])
        if view.binary:
            rates = (figure_cell(view.get("prevalence", first, within=side)) for side in sides)
            rows.append(["Base rate", *rates, "", "", ""])
        rows += [
            [
                view.metric_cell(each.metric, f"of “{each.class_}”" * bool(each.class_)),
                *(
                    figure_cell(view.get(each.metric, each, class_=each.class_, within=side))
                    for side in sides
                ),
                interval_cell(
                    each.difference, each.difference_low, each.difference_high, signed=True
                ),
                _ratio(each),
                Cell(each.outcome.capitalize(), status=_TONES.get(each.outcome)),
            ]
            for each in (
                own
                if len(own) <= _MOST_ROWS
                else sorted(own, key=lambda x: _URGENCY.index(x.outcome))[:_MOST_ROWS]
            )
        ]
    who = levels[0][0]
    cut = f"Only the {_MOST_ROWS} most pressing figures of each are shown." * (
        len(levels[0]) > _MOST_ROWS
    )
    caption = view.caption(
        f"Each group under {who.model}{at_threshold(view.threshold_of(who))}", cut
    )
    return Table(caption, ["Metric", "Group", "Reference", "Difference", "Ratio", "Result"], rows)


def _standing(view: View, records: Sequence[Disparity]) -> str:
    model = records[0].model
    if differing := [each for each in records if each.outcome == "differs"]:
        worst = max(
            differing,
            key=lambda x: (
                max(x.difference_low or 0, -(x.difference_high or 0)) * (x.threshold is not None)
            ),
        )
        own, theirs = (
            figure_cell(
                view.get(worst.metric, worst, class_=worst.class_, within=(worst.slice, level))
            ).text
            for level in (worst.level, worst.reference)
        )
        name = view.phrase(worst.metric) + f" of “{worst.class_}”" * bool(worst.class_)
        return (
            f"Under {model}, groups differ by {worst.slice}: {name} is {own} "
            f"for “{worst.level}” and {theirs} for “{worst.reference}”."
        )
    unsure = [
        f"“{own[0].level}”"
        for own in _by_level(records)
        if own and any(x.outcome != "close" for x in own)
    ]
    if unsure:
        return (
            f"Under {model}, no group clearly differs, but these rows cannot show that "
            f"{listed(unsure)} {'are' if unsure[1:] else 'is'} treated like the reference."
        )
    return f"Under {model}, every group is close to its reference."


def fairness(view: View) -> Section | None:
    document = view.document
    if not document.disparities:
        return not_made(view, "fairness", "Fairness") if document.config.get("fairness") else None
    models = dict.fromkeys(each.model for each in document.disparities)
    by_model = [[each for each in document.disparities if each.model == model] for model in models]
    first = _by_level(by_model[0])
    parts: list[Part] = [_disparities(view, first[:2])]
    if first[2:]:
        parts.append(
            Folded(numbers.counted(len(first) - 2, "more group"), [_disparities(view, first[2:])])
        )
    parts += [
        Folded(_standing(view, own), [_disparities(view, _by_level(own))]) for own in by_model[1:]
    ]
    features = {
        name.casefold()
        for name in (*document.dataset.features, *(document.config["dataset"]["features"] or ()))
    }
    protected = dict.fromkeys(x for each in document.config["fairness"] for x in each["columns"])
    if used := [name for name in protected if name.casefold() in features]:
        parts.append(
            Paragraph(
                f"{listed(used)} {'are' if used[1:] else 'is'} also among the model’s features."
            )
        )
    caveat = (
        "Where base rates differ, no useful model can be equal on all of these at once: which "
        "matters depends on the use. Nothing here is a legal conclusion. “Differs” allows for the "
        f"number of comparisons. “Close” needs the whole difference within {CLOSE_GAP:g}, and the "
        f"whole ratio from {CLOSE_RATIO:g} to {1 / CLOSE_RATIO:g}."
    )
    others = [own[0].model for own in by_model[1:] if any(x.outcome == "differs" for x in own)]
    lead = joined(
        _standing(view, by_model[0]), f"Under {listed(others)}, some group differs." * bool(others)
    )
    return Section("Fairness", lead, [*parts, Paragraph(caveat, aside=True)])


def _grade_table(view: View, own: Sequence[Grade]) -> Table:
    rows: list[Row] = []
    for each in own:
        digits = max(numbers.digits_for(each.low, each.high), 3)
        faults = ["Understated"] * each.understated + ["Out of order"] * each.out_of_order
        rows.append(
            [
                each.grade,
                count_cell(each.rows),
                count_cell(each.events),
                Cell(
                    "–" if each.predicted is None else numbers.number(each.predicted, digits),
                    "figure",
                ),
                Cell(
                    numbers.number(each.observed, digits),
                    "figure",
                    numbers.interval(each.low, each.high, digits),
                ),
                Cell("–" if each.p is None else numbers.p_value(each.p), "count"),
                Cell(", ".join(faults), status="warning" if faults else None),
            ]
        )
    caption = view.caption(
        f"The grades under {own[0].model}, safest first",
        "p is from Jeffreys’ one-sided test that the risk is understated. One grade in twenty is "
        "under 0.05 by chance, so a grade is marked only after allowing for their number."
        * any(each.p is not None for each in own),
        counts_note(view).replace("Counts", "Events"),
    )
    return Table(caption, ["Grade", "Rows", "Events", "Predicted", "Observed", "p", "Result"], rows)


def _of_grades(own: Sequence[Grade]) -> str:
    under, falling = (
        [f"“{x.grade}”" for x in own if getattr(x, key)] for key in ("understated", "out_of_order")
    )
    level = (
        f"the risk is understated in {listed(under)}"
        if under
        else "no grade’s risk is clearly understated"
    )
    if all(each.p is None for each in own):
        level = "the scores are not probabilities, so no grade’s level can be tested"
    rates = [each.observed for each in own if each.observed is not None]
    order = (
        "Risk rises grade by grade."
        if all(a < b for a, b in pairwise(rates))
        else "Risk does not rise at every step, but chance could explain that."
    )
    if falling:
        order = f"Risk clearly falls at {listed(falling)}."
    return f"Under {own[0].model}, {level}. {order if rates[1:] else ''}".strip()


def grades(view: View) -> Section | None:
    title, found = "Rating grades", view.document.grades
    if not found:
        return not_made(view, "grades", title) if view.document.config.get("grades") else None
    first, *rest = (
        [x for x in found if x.model == m] for m in dict.fromkeys(x.model for x in found)
    )
    parts = folded_after(_grade_table(view, first), 20, "grades")
    return Section(
        title,
        _of_grades(first),
        [*parts, *(Folded(_of_grades(x), [_grade_table(view, x)]) for x in rest)],
    )
