"""Which candidates beat the champion on the primary metric."""

from evalpipe import numbers
from evalpipe.report.sentences import listed
from evalpipe.report.view import View
from evalpipe.results.figures import Comparison


def against_champion(view: View) -> list[Comparison]:
    """The differences on all the rows, for no class by name."""
    return [
        record
        for record in view.document.comparisons
        if record.slice is record.class_ is None
        and record.baseline == view.champion.who
        and record.difference is not None
    ]


def on_primary(view: View) -> list[Comparison]:
    return [
        record
        for record in against_champion(view)
        if record.metric == view.primary and record.outcome
        if view.is_main(record, record.threshold)
    ]


def standing(view: View) -> str:
    champion, records = view.label(view.champion), on_primary(view)
    if not view.primary or not records:
        lacking = view.phrase(view.primary) if view.primary else "one metric to decide by"
        return f"No model is called better or worse than {champion}: they do not share {lacking}."
    metric = view.phrase(view.primary)
    judged = {view.champion.who, *(record.who for record in records)}
    left = [view.label(each) for each in view.candidates if each.who not in judged]
    rest = f" {listed(left)} cannot be compared on it." if left else ""
    if len(records) == 1:
        (record,) = records
        gap = numbers.with_interval(record.difference, record.low, record.high, signed=True)
        claim = f"{view.label(record)} is {record.outcome} than {champion}"
        if record.outcome == "cannot tell apart":
            claim = f"these rows cannot tell whether {view.label(record)} is better or worse than "
            claim += champion
        return f"On {metric}, {claim}: the difference is {gap}.{rest}"
    words = {"better": "better", "worse": "worse", "cannot tell apart": "not clearly different"}
    groups = {side: [view.label(r) for r in records if r.outcome == side] for side in words}
    if not groups["better"] and not groups["worse"]:
        return (
            f"On {metric}, these rows cannot tell whether any alternative is better or worse than "
            f"{champion}.{rest}"
        )
    clauses = [
        f"{listed(names) if len(names) < 4 else f'{len(names)} of the alternatives'} "
        f"{'are' if names[1:] else 'is'} {words[side]}"
        for side, names in groups.items()
        if names
    ]
    return f"On {metric}, compared with {champion}, {'; '.join(clauses)}.{rest}"
