"""Which candidates beat the champion on the primary metric, and which to recommend."""

from evalpipe import numbers
from evalpipe.report.sentences import listed
from evalpipe.report.view import View, joined
from evalpipe.results.document import Candidate
from evalpipe.results.figures import Comparison
from evalpipe.results.judgement import WORST_FIRST, GateResult, Status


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


def status_of(view: View, who: Candidate) -> Status | None:
    """From its own gates and findings alone. None if nothing was asked of it."""
    document = view.document
    if any(
        each.code in document.failed_on and each.model == who.model for each in document.findings
    ):
        return "fail"
    own = [gate.status for gate in document.gates if gate.who == who.who and is_of_a_model(gate)]
    return min(own, key=WORST_FIRST.index, default=None)


def is_of_a_model(gate: GateResult) -> bool:
    return not (gate.rows and (gate.metric == "volume" or gate.column not in (None, gate.model)))


def recommendation(view: View) -> str:
    """Which model to take, or why these rows do not say."""
    document, champion = view.document, view.champion
    doubts = {each.model: each.code for each in document.findings if each.severity == "critical"}
    if any(gate.status == "fail" and not is_of_a_model(gate) for gate in document.gates) or any(
        each.code in document.failed_on and each.model is None for each in document.findings
    ):
        return joined(
            "No model is recommended, since the data fails a requirement.", standing(view)
        )
    if None in doubts:
        return joined(
            f"No model is recommended, because of the critical finding {doubts[None]}.",
            standing(view),
        )
    status = {each.who: status_of(view, each) for each in view.candidates}
    barred = {who for who in status if status[who] == "fail" or who.model in doubts}
    records = on_primary(view)
    records.sort(key=lambda each: abs(each.difference or 0) * (-1 if _is_ahead(view, each) else 1))
    better = [each for each in records if each.outcome == "better"]
    sound = [each for each in better if each.who not in barred]
    sound.sort(key=lambda each: status[each.who] == "inconclusive")
    if sound:
        return _switch(view, sound, status[sound[0].who])
    name, fault = view.label(champion), "fails a requirement or has a critical finding"
    if champion.who in barred:
        own = "fails a requirement" if status[champion.who] == "fail" else "has a critical finding"
        passing = [
            each for each in records if status[each.who] == "pass" and each.who not in barred
        ]
        if not passing:
            return (
                f"No model is recommended: {name} {own}, and no other is shown to meet one."
                if status[champion.who] == "fail"
                else f"No model is recommended: {name} {own}, and no other is shown to be better."
            )
        if passing[1:]:
            return f"{listed([view.label(each) for each in passing])} pass their gates, and {name} {own}."
        price = f", though it is worse on {view.phrase(passing[0].metric)}" * (
            passing[0].outcome == "worse"
        )
        return f"Choose {view.label(passing[0])}{price}: it passes its gates, and {name} {own}."
    all_judged = len(records) == len(view.candidates) - 1
    if not all_judged or any(
        x.outcome == "cannot tell apart" and x.who not in barred for x in records
    ):
        return standing(view)
    metric = view.phrase(str(view.primary))
    why = f"{'every alternative' if records[1:] else view.label(records[0])} is worse on {metric}"
    if rivals := [view.label(each) for each in records if each.outcome != "worse"]:
        why = (
            f"each that may be better on {metric} {fault}"
            if rivals[1:]
            else f"{rivals[0]} {'is' if better else 'may be'} better on {metric}, but {fault}"
        )
    if status[champion.who] == "inconclusive":
        return f"{name} is the best choice, but its gates are not settled: {why}."
    return f"Keep {name}: {why}."


def _is_ahead(view: View, record: Comparison) -> bool:
    return ((record.difference or 0) > 0) == (view.catalogue[record.metric].better == "higher")


def _switch(view: View, better: list[Comparison], status: Status | None) -> str:
    best, name = better[0], view.label(better[0])
    gap = numbers.with_interval(best.difference, best.low, best.high, signed=True)
    claim = f"better than {view.label(view.champion)} on {view.phrase(best.metric)}, at {gap}"
    if status == "inconclusive":
        return f"{name} is {claim}, but these rows do not settle its gates."
    # Rivals are tested against the champion, and not against each other.
    others = [view.label(each) for each in better[1:]]
    also = f" So {'are' if others[1:] else 'is'} {listed(others)}, which may be as good." * bool(
        others
    )
    unasked = " No gate is about it." * (status is None and bool(view.document.gates))
    return f"Choose {name}: it is {claim}{', and passes its gates' * (status == 'pass')}.{also}{unasked}"
